//! Keeps recursion within the stack. Our own grows it as it goes, and DataFusion's gets room or a refusal.

use std::sync::Arc;

use datafusion::physical_plan::ExecutionPlan;

use crate::Failure;

const PLANNING_BYTES: usize = 8 << 20;
const MAX_PLAN_LEVELS: usize = 1500;

pub(crate) fn with_room<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(PLANNING_BYTES, 2 * PLANNING_BYTES, work)
}

pub(crate) fn too_complex(what: &str, limit: usize) -> Failure {
    Failure::new(
        "54001",
        format_args!("the statement is too complex: it has more than {limit} {what}"),
    )
}

/// A chain of `WITH` queries makes a plan deeper than anything in its text.
pub(crate) fn check_depth(plan: &Arc<dyn ExecutionPlan>) -> Result<(), Failure> {
    let mut nodes = vec![(plan, 1)];
    while let Some((node, level)) = nodes.pop() {
        if level > MAX_PLAN_LEVELS {
            return Err(too_complex("levels in its plan", MAX_PLAN_LEVELS));
        }
        nodes.extend(node.children().into_iter().map(|child| (child, level + 1)));
    }
    Ok(())
}

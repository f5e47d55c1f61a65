//! Keeps recursion within the stack.
//!
//! Parsing and planning can need far more than a thread has, and get a stack of their own while
//! they run. Executing needs much less, on any thread, and a plan that is too deep for it is refused.

use std::pin::Pin;
use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::ExecutionPlan;
use pgsluice_base::remedy;
use pgsluice_io::HostMemory;

use crate::error::OUT_OF_MEMORY;
use crate::syntax::too_complex;
use crate::{Failure, Statement};

/// Twice what a chain of casts takes in a build that is not optimised.
const PLANNING_BYTES_PER_LINK: usize = 64 << 10;
const MIN_PLANNING_BYTES: usize = 2 << 20;
/// The deepest statement that is allowed needs this much.
const MAX_PLANNING_BYTES: usize = 256 << 20;
const MAX_PLAN_LEVELS: usize = 1500;
const MAX_EXPRESSION_LEVELS: usize = 2000;

/// What a cancel leaves of the work is as deep as the statement, and so is dropped with room too.
struct Planning<F> {
    work: Option<Pin<Box<F>>>,
    stack_bytes: usize,
}

impl<F> Drop for Planning<F> {
    fn drop(&mut self) {
        if let Some(work) = self.work.take() {
            stacker::maybe_grow(self.stack_bytes, self.stack_bytes, || drop(work));
        }
    }
}

pub(crate) async fn with_room_for<T>(
    statement: &Statement,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let stack_bytes = (MIN_PLANNING_BYTES + statement.link_count() * PLANNING_BYTES_PER_LINK)
        .min(MAX_PLANNING_BYTES);
    if stacker::remaining_stack().is_none_or(|left| left < stack_bytes)
        && HostMemory::usable_bytes().is_some_and(|usable| usable < stack_bytes as u64)
    {
        let message = format!("planning the statement needs a stack of {} MB", stack_bytes >> 20);
        return Err(Failure::new(OUT_OF_MEMORY, message).with_hint(remedy![
            "shorten it, lower ",
            PoolSize,
            ", or raise ulimit -v and -d"
        ]));
    }
    let mut planning = Planning { work: Some(Box::pin(work)), stack_bytes };
    let result = std::future::poll_fn(|context| {
        let work = planning.work.as_mut().expect("it has not ended");
        stacker::maybe_grow(stack_bytes, stack_bytes, || work.as_mut().poll(context))
    })
    .await;
    planning.work = None;
    result
}

/// A chain of `WITH` queries makes a plan or an expression deeper than anything in its text.
pub(crate) fn check_depth(plan: &Arc<dyn ExecutionPlan>) -> Result<(), Failure> {
    let mut nodes = vec![(plan, 1)];
    while let Some((node, level)) = nodes.pop() {
        if level > MAX_PLAN_LEVELS {
            return Err(too_complex("levels in its plan", MAX_PLAN_LEVELS));
        }
        node.apply_expressions(&mut |expression| {
            check_expression(expression)?;
            Ok(TreeNodeRecursion::Continue)
        })?;
        nodes.extend(node.children().into_iter().map(|child| (child, level + 1)));
    }
    Ok(())
}

fn check_expression(root: &Arc<dyn PhysicalExpr>) -> Result<(), Failure> {
    let mut nodes = vec![(root, 1)];
    while let Some((node, level)) = nodes.pop() {
        if level > MAX_EXPRESSION_LEVELS {
            return Err(too_complex("levels of expressions in its plan", MAX_EXPRESSION_LEVELS));
        }
        nodes.extend(node.children().into_iter().map(|child| (child, level + 1)));
    }
    Ok(())
}

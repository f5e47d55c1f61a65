//! Tells a scan which keys a hash join above it can match.
//!
//! ```text
//!  hash join ─┬─ build side ─► tap ┄┄ keys ┄┄┐
//!             └─ probe side ─► … ─► scan ◄┄┄┄┘
//! ```
//!
//! A join reads its build side before it asks its probe side for a row. The scan then drops the rows
//! with other keys, or looks few keys up in an index. It never waits: keys that are not complete when
//! it starts are not used.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{JoinType, NullEquality, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::{CastExpr, Column};
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::{StreamExt, TryStreamExt};

use super::built_keys::JoinKeys;
use super::exec::ScanExec;

type Plan = Arc<dyn ExecutionPlan>;

pub(crate) fn pass_to_scans(plan: Plan) -> Result<Plan> {
    let tap = |node: Plan| {
        // Its input is only shown here. Those who share its rows have it as it is.
        if node.name() == "CteExec" {
            return Ok(Transformed::new(node, false, TreeNodeRecursion::Jump));
        }
        let Some(join) = node.downcast_ref::<HashJoinExec>() else {
            return Ok(Transformed::no(node));
        };
        // A partition can end while others still take their rows from a repartitioning.
        let dealer = Some(join.left()).filter(|left| left.name() == "RepartitionExec");
        let (input, mut columns) = (dealer.map_or(join.left(), |it| it.children()[0]), Vec::new());
        for (built, probing) in join.on().iter().filter(|_| needs_a_match(join)) {
            let source =
                integer_column(probing, join.right()).and_then(|at| origin(join.right(), at));
            if let Some((column, (scan, field))) = integer_column(built, join.left()).zip(source) {
                let keys =
                    Arc::new(JoinKeys::new(input.properties().partitioning.partition_count()));
                scan.use_keys(field, keys.clone());
                columns.push((column, keys));
            }
        }
        if columns.is_empty() {
            return Ok(Transformed::no(node));
        }
        let tap: Plan = Arc::new(Tap { input: input.clone(), columns: columns.into() });
        let left = match dealer {
            Some(dealer) => {
                dealer.clone().map_children(|_| Ok(Transformed::yes(tap.clone())))?.data
            }
            None => tap,
        };
        let tapped = join.builder().with_new_children(vec![left, join.right().clone()])?;
        tapped.build_exec().map(Transformed::yes)
    };
    Ok(plan.transform_down(tap)?.data)
}

/// Whether a row of the probe side with no partner, or with a null for a key, has no effect.
fn needs_a_match(join: &HashJoinExec) -> bool {
    use JoinType::*;
    matches!(join.join_type(), Inner | Left | LeftSemi | LeftAnti | RightSemi)
        && join.null_equality() == NullEquality::NullEqualsNothing
        && !join.null_aware
}

fn column(expr: &Arc<dyn PhysicalExpr>) -> Option<usize> {
    expr.downcast_ref::<Column>().map(Column::index)
}

/// The column of integers that `expr` is, or that it widens.
fn integer_column(expr: &Arc<dyn PhysicalExpr>, input: &Plan) -> Option<usize> {
    let schema = input.schema();
    let at = column(expr.downcast_ref::<CastExpr>().map_or(expr, CastExpr::expr))?;
    let (from, to) = (schema.field(at).data_type(), expr.data_type(&schema).ok()?);
    let widens = to.is_signed_integer() && from.primitive_width() <= to.primitive_width();
    (from.is_signed_integer() && widens).then_some(at)
}

/// The scan and field that a column comes from, if dropping rows there by its value drops just the
/// rows with that value here.
fn origin(plan: &Plan, at: usize) -> Option<(&ScanExec, usize)> {
    let projected = |projection: &Option<Arc<[usize]>>| projection.as_ref().map_or(at, |it| it[at]);
    if plan.fetch().is_some() {
        None
    } else if let Some(scan) = plan.downcast_ref::<ScanExec>() {
        Some((scan, at))
    } else if let Some(filter) = plan.downcast_ref::<FilterExec>() {
        origin(filter.input(), projected(filter.projection()))
    } else if let Some(projection) = plan.downcast_ref::<ProjectionExec>() {
        origin(projection.input(), integer_column(&projection.expr()[at].expr, projection.input())?)
    } else if let Some(aggregate) = plan.downcast_ref::<AggregateExec>() {
        let groups = aggregate.group_expr();
        let is_plain = groups.is_single() && aggregate.limit_options().is_none();
        origin(aggregate.input(), column(&groups.expr().get(at).filter(|_| is_plain)?.0)?)
    } else if let Some(join) = plan.downcast_ref::<HashJoinExec>().filter(|join| !join.null_aware) {
        use JoinType::*;
        let at = projected(&join.projection);
        match (join.join_type(), at.checked_sub(join.left().schema().fields().len())) {
            (RightSemi | RightAnti, _) => origin(join.right(), at),
            (Inner | Left | LeftSemi | LeftAnti, None) => origin(join.left(), at),
            (Inner | Right, Some(at)) => origin(join.right(), at),
            _ => None,
        }
    } else {
        let passes_rows_on =
            ["RepartitionExec", "CoalescePartitionsExec", "CooperativeExec", Tap::NAME];
        origin(plan.children().pop().filter(|_| passes_rows_on.contains(&plan.name()))?, at)
    }
}

/// Passes a build side on, and notes its keys. It starts its input only when asked for a batch: until
/// then the keys of a join above may not be complete.
#[derive(Clone)]
struct Tap {
    input: Plan,
    columns: Arc<[(usize, Arc<JoinKeys>)]>,
}

impl Tap {
    const NAME: &str = "JoinKeysExec";
}

impl ExecutionPlan for Tap {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(Self { input: children.remove(0), columns: self.columns.clone() }))
    }

    fn execute(
        &self,
        partition: usize,
        task: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let next = async |(mut input, tap): (SendableRecordBatchStream, Self)| {
            let batch = input.next().await.transpose()?;
            for (column, keys) in tap.columns.iter() {
                match &batch {
                    Some(batch) => keys.add(batch, *column)?,
                    None => keys.end_partition(),
                }
            }
            Ok(batch.map(|batch| (batch, (input, tap))))
        };
        let tap = self.clone();
        let start = async move {
            let input = tap.input.execute(partition, task);
            input.map(|input| futures::stream::try_unfold((input, tap), next))
        };
        let batches = futures::stream::once(start).try_flatten();
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}

impl DisplayAs for Tap {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let schema = self.schema();
        let names: Vec<_> =
            self.columns.iter().map(|(at, _)| schema.field(*at).name().as_str()).collect();
        write!(f, "{}: keys=[{}]", Self::NAME, names.join(", "))
    }
}

impl fmt::Debug for Tap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}

//! The scan as a node of a physical plan.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties, StatisticsArgs,
};
use pgsluice_cluster::scan::PartScan;

use super::join_keys::JoinKeys;
use super::plan::{Heap, Plan};
use super::worker::{Share, Worker};
use super::{Form, MAX_BATCH_ROWS, Source, blocking};
use crate::error::external;

/// A task sees a cancel only when it yields.
const MAX_TIME_UNYIELDING: Duration = Duration::from_millis(50);

pub(crate) struct ScanExec {
    plan: Arc<Plan>,
    shares: Arc<[Share]>,
}

impl ScanExec {
    pub(super) fn new(plan: Arc<Plan>) -> pgsluice_cluster::Result<Self> {
        Ok(Self { shares: plan.heaps.iter().map(Share::new).collect::<Result<_, _>>()?, plan })
    }

    /// Rows whose integer in `field` is not among `keys` may be left out.
    pub(super) fn use_keys(&self, field: usize, keys: Arc<JoinKeys>) {
        // A limit counts the rows before the join.
        if let (Source::Column(at, Form::Value), None) =
            (self.plan.layout.sources[field], self.plan.order.limit)
        {
            self.plan.join_keys.lock().push((at, keys));
        }
    }

    /// The most that its partitions hold of the pool at one time.
    pub(crate) fn pins(&self) -> usize {
        let has_keys = !self.plan.join_keys.lock().is_empty();
        let pins = self.plan.heaps.iter().flat_map(|Heap { opened, by_index, .. }| {
            let may_use_index = by_index.is_some() || has_keys && opened.may_look_up_join_keys();
            let pins =
                if may_use_index { PartScan::indexed_pins } else { PartScan::sequential_pins };
            opened.table.parts().iter().map(move |part| pins(part))
        });
        pins.max().unwrap_or(0) * self.plan.properties.partitioning.partition_count()
    }
}

impl ExecutionPlan for ScanExec {
    fn name(&self) -> &str {
        "PgScanExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.plan.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        _: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn reset_state(self: Arc<Self>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self::new(self.plan.clone()).map_err(external)?))
    }

    fn statistics_from_inputs(
        &self,
        _: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        Ok(self.plan.statistics.clone())
    }

    fn execute(&self, _: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let max_batch_rows = task.session_config().batch_size().min(MAX_BATCH_ROWS);
        let worker = Worker::new(&self.plan, &self.shares, max_batch_rows);
        // A worker that is done goes at once, and its pins with it.
        let step = async |worker: Option<Box<Worker>>| {
            let Some(mut worker) = worker else { return Ok(None) };
            if worker.yielded_at.elapsed() > MAX_TIME_UNYIELDING {
                tokio::task::yield_now().await;
                worker.yielded_at = Instant::now();
            }
            blocking(move || {
                Ok(Some((
                    worker.next_batch().map_err(external)?,
                    Some(worker).filter(|worker| !worker.is_done()),
                )))
            })
            .await
        };
        let batches = futures::stream::try_unfold(Some(Box::new(worker)), step);
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.plan.layout.schema.clone(), batches)))
    }
}

impl DisplayAs for ScanExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.plan)
    }
}

impl fmt::Debug for ScanExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}

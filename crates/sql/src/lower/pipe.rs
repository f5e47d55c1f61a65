//! The one operator behind all the steps that DataFusion lacks.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties,
};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};

use super::{Exec, Expr, Step};

pub(super) type Stream = BoxStream<'static, Result<RecordBatch>>;
type Start = dyn Fn(&[Exec], usize, Arc<TaskContext>) -> Result<Stream> + Send + Sync;

#[derive(Clone)]
struct Pipe {
    /// Its name, and after a colon any details.
    label: String,
    inputs: Vec<Exec>,
    properties: Arc<PlanProperties>,
    start: Arc<Start>,
}

/// `start` is given the inputs and the number of a partition.
pub(super) fn pipe(
    label: String,
    inputs: Vec<Exec>,
    schema: SchemaRef,
    partitions: usize,
    start: impl Fn(&[Exec], usize, Arc<TaskContext>) -> Result<Stream> + Send + Sync + 'static,
) -> Exec {
    let properties = PlanProperties::new(
        EquivalenceProperties::new(schema),
        Partitioning::UnknownPartitioning(partitions),
        EmissionType::Incremental,
        Boundedness::Bounded,
    );
    Arc::new(Pipe { label, inputs, properties: properties.into(), start: Arc::new(start) })
}

pub(super) fn batch_of(
    schema: &SchemaRef,
    columns: Vec<ArrayRef>,
    len: usize,
) -> Result<RecordBatch> {
    Ok(RecordBatch::try_new_with_options(
        schema.clone(),
        columns,
        &RecordBatchOptions::new().with_row_count(Some(len)),
    )?)
}

/// The rows of each in turn. Each has one partition.
pub(super) fn chained(inputs: Vec<Exec>) -> Exec {
    let schema = inputs[0].schema();
    pipe("AppendExec".into(), inputs, schema, 1, |inputs, _, task| {
        Ok(futures::stream::iter(inputs.to_vec())
            .map(move |input| input.execute(0, task.clone()))
            .try_flatten()
            .boxed())
    })
}

/// Turns one partition's batches into others.
pub(super) trait Stage: Send + 'static {
    /// None at the end. It is called only once `next` has nothing more.
    fn take(&mut self, batch: Option<RecordBatch>) -> Result<()>;

    fn next(&mut self) -> Result<Option<RecordBatch>>;
}

pub(super) fn staged<S: Stage>(
    label: String,
    input: &Step,
    schema: SchemaRef,
    new: impl Fn(&TaskContext) -> S + Send + Sync + 'static,
) -> Exec {
    let step = async |(mut input, mut stage): (Option<SendableRecordBatchStream>, S)| loop {
        // A task sees a cancel only when it yields.
        tokio::task::coop::consume_budget().await;
        if let Some(batch) = stage.next()? {
            return Ok(Some((batch, (input, stage))));
        }
        let Some(batches) = &mut input else { return Ok(None) };
        let batch = batches.try_next().await?;
        input.take_if(|_| batch.is_none());
        stage.take(batch)?;
    };
    pipe(
        label,
        vec![input.exec.clone()],
        schema,
        input.partitions(),
        move |inputs, partition, task| {
            let stage = new(&task);
            Ok(futures::stream::try_unfold(
                (Some(inputs[0].execute(partition, task)?), stage),
                step,
            )
            .boxed())
        },
    )
}

impl ExecutionPlan for Pipe {
    fn name(&self) -> &str {
        self.label.split(':').next().unwrap_or_default()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Exec> {
        self.inputs.iter().collect()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Expr) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Exec>) -> Result<Exec> {
        Ok(Arc::new(Self { inputs, ..Arc::unwrap_or_clone(self) }))
    }

    fn execute(
        &self,
        partition: usize,
        task: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            (self.start)(&self.inputs, partition, task)?,
        )))
    }
}

impl DisplayAs for Pipe {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

impl fmt::Debug for Pipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

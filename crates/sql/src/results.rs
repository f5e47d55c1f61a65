//! A statement's rows, as they come.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, StringArray};
use datafusion::arrow::datatypes::{Field, Schema};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};

use crate::values::text;
use crate::{Failure, OutputColumn};

/// Dropping it stops the query.
pub struct ResultStream {
    pub columns: Vec<OutputColumn>,
    pub(crate) batches: BoxStream<'static, Result<RecordBatch, Failure>>,
}

impl ResultStream {
    pub(crate) fn of_text(names: &[&str], rows: &[Vec<Option<String>>]) -> Self {
        let column = |at: usize| {
            (
                format!("column_{at}"),
                Arc::new(rows.iter().map(|row| row[at].as_deref()).collect::<StringArray>())
                    as ArrayRef,
            )
        };
        let batch = RecordBatch::try_from_iter((0..names.len()).map(column)).map_err(Failure::from);
        Self {
            columns: names.iter().copied().map(OutputColumn::text).collect(),
            batches: futures::stream::iter([batch]).boxed(),
        }
    }

    /// In the usual types. There is always a first, though it may have no rows.
    pub async fn next(&mut self) -> Result<Option<RecordBatch>, Failure> {
        let Some(batch) = self.batches.try_next().await? else { return Ok(None) };
        let columns = batch.columns().iter().map(text::usual).collect::<Result<Vec<_>, _>>()?;
        let fields = columns.iter().map(|values| Field::new("", values.data_type().clone(), true));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok(Some(RecordBatch::try_new_with_options(schema, columns, &options)?))
    }
}

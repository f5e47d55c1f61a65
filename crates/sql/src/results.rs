//! A statement's rows, as they come.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, StringArray};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};

use crate::{Failure, OutputColumn};

/// Dropping it stops the query.
pub struct Rows {
    pub columns: Vec<OutputColumn>,
    pub(crate) batches: BoxStream<'static, Result<RecordBatch, Failure>>,
}

impl Rows {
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

    /// There is always a first, though it may have no rows.
    pub async fn next(&mut self) -> Result<Option<RecordBatch>, Failure> {
        self.batches.try_next().await
    }
}

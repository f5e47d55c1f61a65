//! The two ways to take a result: row by row, or into a file.

use std::io::Write;

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch};
use pgsluice_base::Result;
use pgsluice_export::{Compression, Format, Results};

use super::Running;
use crate::Form;

/// A result as text. Dropping it stops the query.
#[derive(Debug)]
pub struct Rows {
    running: Running,
    /// With the number of its next row.
    batch: Option<(RecordBatch, usize)>,
}

impl Rows {
    pub(super) fn new(running: Running) -> Self {
        Self { running, batch: None }
    }

    /// The names of the columns, in their order.
    pub fn column_names(&self) -> Vec<String> {
        self.running.stream.columns.iter().map(|column| column.name.clone()).collect()
    }

    /// Whether psql would align the column to the right. Panics on a number beyond the columns.
    pub fn is_number(&self, column: usize) -> bool {
        self.running.stream.columns[column].is_number()
    }

    /// The next row, in which a null is `None`, or `None` at the end.
    pub fn next_row(&mut self) -> Result<Option<Vec<Option<String>>>> {
        loop {
            if let Some((batch, row)) = self.batch.as_mut().filter(|(it, row)| *row < it.num_rows())
            {
                let at = std::mem::replace(row, *row + 1);
                let text = |values: &ArrayRef| {
                    values.is_valid(at).then(|| values.as_string::<i32>().value(at).to_owned())
                };
                return Ok(Some(batch.columns().iter().map(text).collect()));
            }
            let Some(batch) = self.running.next()? else { return Ok(None) };
            self.batch = Some((self.running.present(Form::Text, &batch)?, 0));
        }
    }
}

/// A result that is ready to be written. Dropping it stops the query.
#[derive(Debug)]
#[must_use = "nothing is written before to_writer"]
pub struct Output {
    running: Running,
    format: Format,
    form: Form,
    compression: Option<Compression>,
    has_header: bool,
}

impl Output {
    pub(super) fn new(running: Running, format: Format, form: Form) -> Self {
        Self { running, format, form, compression: None, has_header: true }
    }

    /// Of Parquet's columns, by default [`Compression::Snappy`]. Of any other output as a whole.
    pub fn compression(mut self, compression: Compression) -> Self {
        self.compression = Some(compression);
        self
    }

    /// Whether CSV begins with the columns' names. Default: yes.
    pub fn header(mut self, yes: bool) -> Self {
        self.has_header = yes;
        self
    }

    /// Returns the count of rows. After an error, what was written is not whole.
    pub fn to_writer(self, mut out: impl Write + Send) -> Result<u64> {
        let Self { mut running, format, form, compression, has_header } = self;
        let (first, mut columns) = (running.next()?.expect("there is always a first"), Vec::new());
        let env = &running.stream.env;
        for (column, values) in running.stream.columns.iter().zip(first.columns()) {
            let name = format!("column {}", column.name);
            if form == Form::Json
                && let Some(note) =
                    env.definitions.catalog.note_on_json_cast(name, column.ty.oid)?
            {
                tracing::warn!("{note}");
            }
            columns.push((column.name.clone(), column.carried(env, form, values.data_type())?));
        }
        let mut first = Some(first);
        let batches = std::iter::from_fn(|| {
            let batch = first.take().map(Ok).or_else(|| running.next().transpose())?;
            Some(batch.and_then(|batch| running.present(form, &batch)))
        });
        Results { columns, batches, format, compression, has_header }.write(&mut out)
    }
}

//! Results in the formats of `export`.

use std::io::{self, Write};
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, RecordBatch, RecordBatchWriter};
use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::arrow::error::ArrowError;
use datafusion::arrow::ipc::writer::FileWriter;
use datafusion::logical_expr::{Expr, LogicalPlan};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use pgsluice_base::Error;
use pgsluice_catalog::Catalog;
use pgsluice_format::Oid;
use pgsluice_values::copy::{self, Dialect};
use pgsluice_values::{Encoding, json};

use crate::conform::Scope;
use crate::syntax::shown_name;
use crate::values::{binary, text};
use crate::{Blocking, Failure, OutputColumn, Rows};

pub fn cannot_write(error: io::Error) -> Failure {
    Error::writing_output(error).into()
}

/// Some rows of a result.
pub struct Batch {
    columns: Vec<ArrayRef>,
    pub row_count: usize,
}

impl Batch {
    pub fn new(batch: &RecordBatch) -> Result<Self, Failure> {
        Ok(Self {
            columns: batch.columns().iter().map(text::usual).collect::<Result<_, _>>()?,
            row_count: batch.num_rows(),
        })
    }

    pub fn text(&self, column: usize, row: usize) -> Result<Option<String>, Failure> {
        self.columns[column]
            .is_valid(row)
            .then(|| text::string(&self.columns[column], row).map_err(Failure::from))
            .transpose()
    }

    pub fn write_delimited(&self, is_csv: bool, out: &mut Vec<u8>) -> Result<(), Failure> {
        let dialect = Dialect::new(is_csv, self.columns.len());
        for row in 0..self.row_count {
            for (index, values) in self.columns.iter().enumerate() {
                out.extend((index > 0).then_some(dialect.delimiter()));
                let start = out.len();
                if values.is_valid(row) {
                    text::write(values, row, out)?;
                    dialect.escape(out, start);
                } else {
                    dialect.write_null(out);
                }
            }
            out.push(b'\n');
        }
        Ok(())
    }

    /// One row's values, each after its length, in their text or binary forms.
    pub fn write_for_client(
        &self,
        row: usize,
        columns: &[OutputColumn],
        is_binary: impl Fn(usize) -> bool,
        out: &mut Vec<u8>,
    ) -> Result<(), Failure> {
        for (index, (values, column)) in self.columns.iter().zip(columns).enumerate() {
            let write = |out: &mut Vec<u8>| match is_binary(index) {
                true => binary::write(values, row, column.type_oid, out),
                false => text::write(values, row, out),
            };
            binary::with_length(out, values.is_null(row), write)?;
        }
        Ok(())
    }

    pub fn write_json(&self, columns: &[OutputColumn], out: &mut Vec<u8>) -> Result<(), Failure> {
        for row in 0..self.row_count {
            out.push(b'{');
            for (index, (column, values)) in columns.iter().zip(&self.columns).enumerate() {
                out.extend((index > 0).then_some(b','));
                json::write_string(column.name.as_bytes(), Encoding::UTF8, out)
                    .expect("UTF-8 needs no conversion");
                out.push(b':');
                match self.text(index, row).ok().flatten().filter(|_| column.is_json) {
                    Some(json) => out.extend_from_slice(json.replace(['\n', '\r'], " ").as_bytes()),
                    None => text::write_json(values, row, out)?,
                }
            }
            out.extend_from_slice(b"}\n");
        }
        Ok(())
    }

    /// With the names and types that a file gets. What no such type holds is refused or made text.
    fn for_file(&self, columns: &[OutputColumn], is_parquet: bool) -> Result<RecordBatch, Failure> {
        use datafusion::arrow::array::{AsArray, StringArray};
        use datafusion::arrow::datatypes::{Date32Type, TimestampMicrosecondType};
        let is_infinite = |values: &ArrayRef| {
            values.as_primitive_opt::<Date32Type>().is_some_and(|days| {
                days.iter().flatten().any(|days| matches!(days, i32::MIN | i32::MAX))
            }) || values.as_primitive_opt::<TimestampMicrosecondType>().is_some_and(|all| {
                all.iter().flatten().any(|micros| matches!(micros, i64::MIN | i64::MAX))
            })
        };
        let unfit = columns.iter().zip(&self.columns).filter(|(_, values)| is_infinite(values));
        let unfit: Vec<_> = unfit.map(|(column, _)| format!("column {}", column.name)).collect();
        if !unfit.is_empty() {
            let verb = if unfit.len() == 1 { "holds" } else { "each hold" };
            return Err(Failure::unsupported(format_args!(
                "{} {verb} an infinity, which its Arrow type cannot",
                unfit.join(" and ")
            ))
            .with_hint("cast it to text"));
        }
        let (mut fields, mut arrays) = (Vec::new(), Vec::new());
        for (index, (column, values)) in columns.iter().zip(&self.columns).enumerate() {
            let values = match values.data_type() {
                DataType::Interval(_) | DataType::Duration(_) if is_parquet => Arc::new(
                    (0..self.row_count)
                        .map(|row| self.text(index, row))
                        .collect::<Result<StringArray, _>>()?,
                ),
                _ => values.clone(),
            };
            fields.push(Field::new(&column.name, values.data_type().clone(), true));
            arrays.push(values);
        }
        Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays)?)
    }
}

/// For a plan whose rows become JSON.
pub(crate) fn warn_of_json_casts(catalog: &Catalog, plan: &LogicalPlan) -> Result<(), Failure> {
    let scope = Scope::over(vec![plan.clone()]);
    for column in plan.schema().columns() {
        let name = format!("column {}", shown_name(&column.name));
        if let Some(tag) = scope.tag(&Expr::Column(column))
            && let Some(note) = catalog.note_on_json_cast(name, Oid(tag.oid))?
        {
            tracing::warn!("{note}");
        }
    }
    Ok(())
}

pub fn csv_header(columns: &[OutputColumn]) -> Vec<u8> {
    copy::csv_header(columns.iter().map(|column| column.name.as_bytes()))
}

pub fn write_columnar(
    client: &Blocking,
    rows: &mut Rows,
    is_parquet: bool,
    out: impl Write + Send,
) -> Result<(), Failure> {
    fn drain(
        mut writer: impl RecordBatchWriter,
        mut batches: impl Iterator<Item = Result<RecordBatch, Failure>>,
    ) -> Result<(), Failure> {
        let failed = |error: ArrowError| {
            if let ArrowError::IoError(_, error) = error {
                cannot_write(error)
            } else {
                error.into()
            }
        };
        batches.try_for_each(|batch| writer.write(&batch?).map_err(failed))?;
        writer.close().map_err(failed)
    }
    let columns = rows.columns.clone();
    let mut batches = std::iter::from_fn(|| client.next(rows).transpose())
        .map(|batch| batch?.for_file(&columns, is_parquet))
        .peekable();
    let schema =
        batches.peek().expect("there is always a first").as_ref().map_err(Failure::clone)?.schema();
    if !is_parquet {
        return drain(FileWriter::try_new(out, &schema)?, batches);
    }
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    drain(
        ArrowWriter::try_new(out, schema, Some(properties)).map_err(Failure::unsupported)?,
        batches,
    )
}

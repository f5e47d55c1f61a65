//! Rows as Arrow record batches.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Schema, SchemaRef};
use pgsluice_access::{RowSink, Slot, Slots};
use pgsluice_base::Result;
use pgsluice_cluster::{Column, ColumnInternals, Scan, ScanInternals};
use pgsluice_values::Encoding;
use pgsluice_values::columnar::{self, ColumnBuilder, Mapping};

const MAX_BATCH_ROWS: usize = 8192;
const MAX_BATCH_BYTES: usize = 2 << 20;
/// Adding up the columns' sizes is too slow to do for every ordinary row.
const ROWS_PER_SIZE_CHECK: usize = 64;
const LARGE_ROW_BYTES: usize = 16 << 10;

/// A scan's rows as Arrow batches, each of at most 8192 rows and of about 2 MiB at most.
///
/// A value that its Arrow type cannot hold, such as an infinite date, is an error that names the row.
/// [`as_text`](Self::as_text) keeps such a column exactly. After an error there are no more batches.
pub struct Batches {
    scan: Option<Scan>,
    builder: BatchBuilder,
}

impl Batches {
    /// Fails if a column has a type that pgsluice does not know.
    pub fn new(scan: Scan) -> Result<Self> {
        Self::as_text(scan, [""; 0])
    }

    /// Like [`new`](Self::new), with the named columns as PostgreSQL's text.
    pub fn as_text(scan: Scan, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let names: Vec<_> = columns.into_iter().collect();
        if let Some(name) = names
            .iter()
            .find(|name| scan.columns().iter().all(|column| column.name() != name.as_ref()))
        {
            return Err(pgsluice_base::Error::invalid(format_args!(
                "the scan has no column {:?}",
                name.as_ref()
            )));
        }
        if let Some((column, ty)) =
            scan.columns().iter().find_map(|c| Some((c, c.unknown_types().first()?)))
        {
            return Err(column.refuse_unknown(ty));
        }
        let is_named = |column: &Column| names.iter().any(|name| name.as_ref() == column.name());
        let mapping = |column| Mapping { as_text: is_named(column), ..Mapping::default() };
        let schema = schema(scan.columns().iter().map(|column| (column, mapping(column))));
        Ok(Self {
            builder: BatchBuilder::new(scan.columns(), schema, scan.encoding()),
            scan: Some(scan),
        })
    }

    /// The schema of every batch.
    pub fn schema(&self) -> SchemaRef {
        self.builder.schema.clone()
    }

    fn fill(&mut self) -> Result<Option<RecordBatch>> {
        if let Some(scan) = &mut self.scan
            && !scan.feed(&mut self.builder)?
        {
            self.scan = None;
        }
        Ok(self.builder.finish())
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.scan.as_ref()?;
        self.fill().inspect_err(|_| self.scan = None).transpose()
    }
}

impl std::fmt::Debug for Batches {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Batches").field("scan", &self.scan).finish_non_exhaustive()
    }
}

pub(crate) fn schema<'a>(columns: impl Iterator<Item = (&'a Column, Mapping)>) -> SchemaRef {
    let fields =
        columns.map(|(column, mapping)| columnar::field(column.name(), column.ty(), mapping));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

pub(crate) struct BatchBuilder {
    schema: SchemaRef,
    columns: Vec<ColumnBuilder>,
    rows: usize,
    is_full: bool,
}

impl BatchBuilder {
    pub(crate) fn new(columns: &[Column], schema: SchemaRef, encoding: Encoding) -> Self {
        let builders = columns
            .iter()
            .zip(schema.fields())
            .map(|(column, field)| ColumnBuilder::new(column.ty(), field, encoding));
        Self { columns: builders.collect(), schema, rows: 0, is_full: false }
    }

    pub(crate) fn extend(&mut self, rows: &Slots<'_>) -> Result<()> {
        for (index, column) in self.columns.iter_mut().enumerate() {
            let extended = column.extend(rows.stored(index));
            extended.map_err(|(row, error)| rows.value_error(row, index, error))?;
        }
        self.rows += rows.count();
        self.check_size();
        Ok(())
    }

    fn check_size(&mut self) {
        let bytes: usize = self.columns.iter().map(ColumnBuilder::size_bytes).sum();
        self.is_full = self.rows >= MAX_BATCH_ROWS || bytes >= MAX_BATCH_BYTES;
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.is_full
    }

    /// None if there are no rows.
    pub(crate) fn finish(&mut self) -> Option<RecordBatch> {
        self.is_full = false;
        let rows = Some(std::mem::take(&mut self.rows)).filter(|rows| *rows > 0)?;
        let columns = self.columns.iter_mut().map(ColumnBuilder::finish).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Some(
            RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)
                .expect("the columns fit the schema"),
        )
    }
}

impl RowSink for BatchBuilder {
    #[inline]
    fn room(&mut self) -> usize {
        if self.is_full { 0 } else { MAX_BATCH_ROWS - self.rows }
    }

    fn take_many(&mut self, rows: &mut Slots<'_>) -> Result<()> {
        self.extend(rows)
    }

    #[inline]
    fn take_one(&mut self, row: &Slot<'_>) -> Result<()> {
        for (index, column) in self.columns.iter_mut().enumerate() {
            column.push(row.stored(index)).map_err(|error| row.value_error(index, error))?;
        }
        self.rows += 1;
        if self.rows.is_multiple_of(ROWS_PER_SIZE_CHECK) || row.size_bytes() > LARGE_ROW_BYTES {
            self.check_size();
        }
        Ok(())
    }
}

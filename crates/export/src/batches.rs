//! Rows as Arrow record batches.

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use pgsluice_base::Result;
use pgsluice_cluster::{Column, ColumnInternals, Scan, ScanInternals};
use pgsluice_values::columnar::Mapping;

use crate::sink::batch::{BatchBuilder, schema};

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
            return Err(pgsluice_cluster::refuse_unknown(column.identifier(), ty));
        }
        let is_named = |column: &Column| names.iter().any(|name| name.as_ref() == column.name());
        let mapping = |column| Mapping { as_text: is_named(column), ..Mapping::default() };
        let schema = schema(scan.columns().iter().map(|column| (column, mapping(column))));
        Ok(Self {
            builder: BatchBuilder::new(
                scan.columns().iter().map(Column::ty),
                schema,
                scan.encoding(),
            ),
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

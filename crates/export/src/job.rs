//! One table of an export: its columns, checked before anything is written.

use std::sync::Arc;

use pgsluice_access::Search;
use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_catalog::{Pattern, QualifiedName};
use pgsluice_cluster::{ColumnInternals, Projection, Table, TableInternals};
use pgsluice_format::PAGE_SIZE;

use crate::Format;
use crate::sink::Layout;

#[derive(Clone)]
pub(crate) struct Job {
    pub(crate) table: Table,
    pub(crate) projection: Arc<Projection>,
    /// Where the rows come through an index.
    pub(crate) search: Option<Arc<Search>>,
    /// In Parquet and Arrow, one for each column.
    #[cfg(feature = "arrow")]
    pub(crate) mappings: Vec<pgsluice_values::columnar::Mapping>,
}

impl Job {
    pub(crate) fn new(table: Table, format: Format, raw_types: &[Pattern]) -> Result<Self> {
        let is_like_copy = matches!(format, Format::Csv | Format::Copy);
        let positions = (0..table.columns().len())
            .filter(|at| !(is_like_copy && table.columns()[*at].is_generated()));
        let projection = Projection::new(&table, positions.collect());
        for column in &projection.columns {
            let is_refused = |ty: &&QualifiedName| {
                !raw_types.iter().any(|pattern| pattern.matches_in_any_schema(ty))
            };
            if let Some(ty) = column.unknown_types().iter().find(is_refused) {
                return Err(column.refuse_unknown(ty).in_relation("table", &table.relation().name));
            }
        }
        if format == Format::Parquet && projection.columns.is_empty() {
            return Err(Error::unsupported("Parquet cannot hold rows with no columns")
                .with_hint("use another format")
                .in_relation("table", &table.relation().name));
        }
        Ok(Self::of(table, projection))
    }

    pub(crate) fn of(table: Table, projection: Arc<Projection>) -> Self {
        Self {
            table,
            projection,
            search: None,
            #[cfg(feature = "arrow")]
            mappings: Vec::new(),
        }
    }

    pub(crate) fn source_bytes(&self) -> u64 {
        source_bytes(&self.table)
    }

    pub(crate) fn layout(&self) -> Layout {
        let columns = &self.projection.columns;
        Layout {
            names: columns.iter().map(|column| column.identifier().clone()).collect(),
            types: columns.iter().map(|column| column.ty().clone()).collect(),
            encoding: self.projection.encoding,
            has_header: true,
            source_bytes: self.source_bytes(),
            #[cfg(feature = "arrow")]
            schema: crate::sink::batch::schema(columns.iter().zip(self.mappings.iter().copied())),
        }
    }
}

pub(crate) fn source_bytes(table: &Table) -> u64 {
    let pages = table
        .parts()
        .iter()
        .map(|part| u64::from(part.page_count()) + u64::from(part.toast_page_count()));
    pages.sum::<u64>() * PAGE_SIZE as u64
}

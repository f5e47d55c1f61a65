//! B-tree indexes.
//!
//! ```text
//!  conditions ─► search ─► cursor ─► entries ─► the table's read stream ─► visible rows
//!                  │         ▲         ▲ or, sorted by TID, through a bitmap
//!                  └─► coming leaves ─► the index's read stream
//! ```

mod bitmap;
mod check;
mod coming_leaves;
mod condition;
mod cursor;
mod definition;
mod key_column;
mod search;
pub(crate) mod tree;

use std::fmt;
use std::sync::Arc;

pub(crate) use bitmap::Bitmap;
pub use check::IndexCheck;
pub use condition::Condition;
pub(crate) use cursor::Cursor;
pub use definition::Definition;
pub(crate) use definition::order;
pub use key_column::KeyColumn;
use pgsluice_base::{Error, ErrorInternals, Result, list_names};
use pgsluice_format::Oid;
pub use search::Search;

use crate::catalog::Catalog;
use crate::catalog::rows::IndexRow;
use crate::relation::place;
use crate::scan::{Plan, Projection, Scan, ScanOptions};
use crate::{Pattern, QualifiedName, Table};

/// A B-tree index that holds every row of its table. Clones are cheap.
#[derive(Clone)]
pub struct Index {
    table: Table,
    definition: Arc<Definition>,
}

/// How a scan uses an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Ordered,
    IndexOnly,
    Bitmap { max_tids: usize },
}

impl Access {
    pub const BITMAP: Self = Self::Bitmap { max_tids: bitmap::MAX_TIDS };
}

impl Table {
    /// The names of the table's own indexes, of every kind, as [`index`](Self::index) takes them.
    pub fn index_names(&self) -> Result<Vec<String>> {
        Ok(self.named_indexes()?.into_iter().map(|(name, _)| name.name.to_string()).collect())
    }

    /// One of the table's indexes, by its name as in SQL. An index that cannot give exact answers,
    /// such as a partial one, is [`Unsupported`](crate::ErrorKind::Unsupported), and the error says why.
    pub fn index(&self, name: &str) -> Result<Index> {
        let (pattern, indexes) = (Pattern::parse(name)?, self.named_indexes()?);
        let is_meant = |index: &&(QualifiedName, usize)| {
            !pattern.has_wildcards() && pattern.matches_in_any_schema(&index.0)
        };
        let Some((name, at)) = indexes.iter().find(is_meant) else {
            let error =
                Error::invalid(format_args!("{} has no index {name}", place(self.relation())));
            return Err(match list_names(self.index_names()?) {
                names if names.is_empty() => error.with_hint("it has none"),
                names => error.with_hint(format!("it has: {names}")),
            });
        };
        let definition = match self.parts() {
            _ if !self.database().catalog.storage.trusts_indexes => {
                Err(Error::unsupported("salvage trusts no index")
                    .with_hint("read the table without it"))
            }
            [part] if part.relation.oid == self.relation().oid => Definition::read(
                self,
                part,
                &self.database().catalog.indexes(part.relation.oid)?[*at],
            ),
            _ => Err(Error::unsupported("it does not hold the rows of partitions or children")
                .with_hint("take each of those by its own index")),
        };
        let definition = definition.map_err(|error| error.in_relation("index", name))?;
        Ok(Index { table: self.clone(), definition: Arc::new(definition) })
    }

    fn named_indexes(&self) -> Result<Vec<(QualifiedName, usize)>> {
        let catalog = &self.database().catalog;
        let named = catalog.indexes(self.relation().oid)?.iter().enumerate().map(|(at, row)| {
            let class = catalog.class(row.oid)?;
            Ok((catalog.qualified(class.schema, &class.name)?, at))
        });
        let mut named = named.collect::<Result<Vec<_>>>()?;
        named.sort();
        Ok(named)
    }
}

impl Index {
    /// The index's name, without quotes.
    pub fn name(&self) -> &str {
        self.definition.name.name.as_str()
    }

    /// The rows that pass all `conditions`, in the index's order. A condition on a column whose order
    /// is not known, such as text under a language's collation, is
    /// [`Unsupported`](crate::ErrorKind::Unsupported).
    pub fn scan(
        &self,
        conditions: impl IntoIterator<Item = Condition>,
        options: ScanOptions,
    ) -> Result<Scan> {
        self.scan_by(Access::Ordered, Search::new(self, conditions)?.into(), options)
    }

    /// Like [`scan`](Self::scan), for columns that are all in the index. It reads only those pages
    /// of the table that the visibility map does not vouch for. A row's TID is that in the index,
    /// which after an update within the page is an earlier version's.
    pub fn index_only_scan(
        &self,
        conditions: impl IntoIterator<Item = Condition>,
        options: ScanOptions,
    ) -> Result<Scan> {
        self.scan_by(Access::IndexOnly, Search::new(self, conditions)?.into(), options)
    }

    /// Like [`scan`](Self::scan), in the order of the table's pages, each of which is read once.
    pub fn bitmap_scan(
        &self,
        conditions: impl IntoIterator<Item = Condition>,
        options: ScanOptions,
    ) -> Result<Scan> {
        self.scan_by(Access::BITMAP, Search::new(self, conditions)?.into(), options)
    }
}

#[doc(hidden)]
impl Index {
    pub fn definition(&self) -> &Definition {
        &self.definition
    }

    pub fn page_count(&self) -> u32 {
        self.definition.file.page_count()
    }

    /// Whether it holds the table's column in that place.
    pub fn holds(&self, position: usize) -> bool {
        self.definition.positions.contains(&Some(position))
    }

    pub fn scan_by(
        &self,
        access: Access,
        search: Arc<Search>,
        options: ScanOptions,
    ) -> Result<Scan> {
        let projection = Projection::of(&self.table, &options)?;
        let is_lacking = |position: &&usize| {
            access == Access::IndexOnly && !self.definition.positions.contains(&Some(**position))
        };
        if let Some(position) = projection.positions.iter().find(is_lacking) {
            let name = self.table.columns()[*position].identifier();
            return Err(self
                .definition
                .place(Error::invalid(format_args!("it lacks the column {name}"))));
        }
        Ok(Scan::new(self.table.clone(), projection, options, Plan::Indexed(access, search)))
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Index").field(&self.definition.name.to_string()).finish()
    }
}

/// An index's table, and its row of `pg_index`.
pub(crate) fn row_of(catalog: &Catalog, index: Oid) -> Result<(Oid, &IndexRow)> {
    let table = catalog.owners()?.get(&index).copied().unwrap_or_default();
    let row = catalog.indexes(table)?.iter().find(|row| row.oid == index);
    row.map(|row| (table, row))
        .ok_or_else(|| Error::damaged(format_args!("pg_index has no row for OID {index}")))
}

/// Whether a collation orders text by its bytes. All of the built-in provider's do. The C library's
/// `C.UTF-8` does so only in some versions, which the files do not tell apart.
pub(crate) fn sorts_bytewise(provider: u8, locale: &str) -> bool {
    provider == b'b' || provider == b'c' && matches!(locale, "C" | "POSIX")
}

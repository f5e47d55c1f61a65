//! Opens the files that `pg_class` gives for a relation.

mod shortfall;

use std::sync::Arc;

use pgsluice_access::{Directory, Finder, Toast};
use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_format::Oid;
use pgsluice_format::catalog::{BTREE_METHOD, HEAP_HANDLER, HEAP_METHOD};
use pgsluice_format::relation::{Fork, Locator};
use pgsluice_io::File;
use pgsluice_storage::{RelationFile, Witnesses};

use super::Catalog;
use crate::{ClassRow, IndexRow, Persistence, Relation, RelationKind};

impl Catalog {
    pub fn refuse_unless_heap(&self, class: &ClassRow) -> Result<()> {
        let (reason, hint) = match class.kind {
            RelationKind::View => ("a view stores no rows".into(), "name the tables that it reads"),
            RelationKind::ForeignTable => (
                "a foreign table's rows are elsewhere".into(),
                "name the other tables or partitions",
            ),
            _ if !class.is_populated => {
                ("it has not been populated".into(), "name the tables that it reads")
            }
            RelationKind::Sequence => return Ok(()),
            _ if class.access_method == HEAP_METHOD => return Ok(()),
            _ => match self.access_method(class.access_method)? {
                method if method.handler == HEAP_HANDLER => return Ok(()),
                method => (
                    format!("it is stored by {}, and only heaps can be read", method.name),
                    "read it with a server",
                ),
            },
        };
        Err(Error::unsupported(reason).with_hint(hint))
    }

    pub fn main_fork(&self, class: &ClassRow) -> Result<Arc<RelationFile>> {
        let locator = self.required_locator(class)?;
        let file = self.storage.relation(locator, Fork::Main)?;
        shortfall::warn(&self.storage, class, locator, file.page_count());
        Ok(file)
    }

    /// None if there is nothing in it.
    pub fn toast(&self, oid: Oid) -> Result<Option<Toast>> {
        let open = || {
            let chunks = self.main_fork(self.class(oid)?)?;
            if chunks.page_count() == 0 {
                return Ok(None);
            }
            if !matches!(self.source, super::Source::Own) {
                let finder = Finder::Directory(Arc::new(Directory::scan(&self.storage, &chunks)?));
                return Ok(Some(Toast { oid, chunks, finder }));
            }
            // A failed `REINDEX CONCURRENTLY` leaves a second index.
            let index = self.indexes(oid)?.iter().find(|index| index.is_valid);
            let index = index.ok_or_else(|| Error::damaged("it has no valid index"));
            let index = index.and_then(|index| self.main_fork(self.class(index.oid)?));
            let storage = &self.storage;
            let finder =
                match storage.salvage(index, "the TOAST table is searched without its index")? {
                    Some(index) if storage.trusts_indexes => Finder::Index(index),
                    _ => Finder::Directory(Arc::new(Directory::scan(storage, &chunks)?)),
                };
            Ok(Some(Toast { oid, chunks, finder }))
        };
        open().map_err(|error: Error| error.within("its TOAST table"))
    }

    /// A table can be read without its indexes, so a fault in their catalogs only costs the witness.
    pub fn witnesses(&self, class: &ClassRow) -> Witnesses {
        let b_tree = |row: &IndexRow| {
            let class = self.class(row.oid).ok()?;
            let is_fit = row.is_valid && class.access_method == BTREE_METHOD;
            Some(((row.is_partial, class.estimated_pages), self.locator(class).filter(|_| is_fit)?))
        };
        let indexes = self.indexes(class.oid).unwrap_or_default();
        // A crash empties an unlogged table, and leaves its counts.
        let had_rows = class.estimated_rows > 0.0 && class.persistence == Persistence::Permanent;
        Witnesses {
            counted: had_rows.then_some((class.estimated_pages, class.estimated_rows)),
            index: indexes.iter().filter_map(b_tree).min().map(|(_, locator)| locator),
        }
    }

    pub fn heap_file(&self, class: &ClassRow) -> Result<Arc<RelationFile>> {
        let file = self.main_fork(class)?;
        file.call_witnesses(|| self.witnesses(class));
        Ok(file)
    }

    /// The main fork as it is stored. Unlike asking for the size of replayed files, it replays nothing.
    pub fn stored_segments(&self, relation: &Relation) -> Result<Vec<Arc<dyn File>>> {
        let stored = |locator: Locator| self.storage.stored_segments(locator, Fork::Main);
        relation.locator.map_or(Ok(Vec::new()), stored)
    }

    /// The files of one fork, after replay.
    pub fn segments(&self, relation: &Relation, fork: Fork) -> Result<Vec<Arc<dyn File>>> {
        relation.locator.map_or(Ok(Vec::new()), |locator| self.storage.segments(locator, fork))
    }
}

//! Whether a B-tree is in order, agrees with its table, and has no unique key twice.
//!
//! The table's live rows are summed up a stretch at a time, as much as fits in memory. For each
//! stretch the tree is walked from its root, and every entry that points into it is ticked off.

mod key;
mod live_rows;
mod stretch;
mod unique;
mod walk;

use std::fmt::Display;
use std::sync::Arc;

use pgsluice_base::{Error, Result};
use pgsluice_catalog::Relation;
use pgsluice_cluster::{Database, DatabaseInternals, Definition, Part, Table, TableInternals};
use pgsluice_format::Tid;
use pgsluice_format::catalog::BTREE_METHOD;
use pgsluice_storage::Storage;

use self::stretch::Stretch;
use self::unique::Uniqueness;
use self::walk::Entry;

/// Faults go to the cluster's losses.
pub(crate) struct IndexCheck {
    relation: Relation,
    definition: Definition,
    table: Table,
    is_partial: bool,
    are_nulls_equal: bool,
}

impl IndexCheck {
    /// For a valid index. None if its table is a materialized view that was never filled.
    pub(crate) fn open(database: &Database, index: &Relation) -> Result<Option<Self>> {
        let catalog = database.catalog();
        let (table, row) = catalog.index_row(index.oid)?;
        let (table, method) =
            (database.catalog().relation(table)?, catalog.class(index.oid)?.access_method);
        if method != BTREE_METHOD {
            let name = &catalog.access_method(method)?.name;
            return Err(Error::unsupported(format_args!("it is a {name} index")));
        }
        if !table.is_populated {
            return Ok(None);
        }
        let table = Table::open(database.catalog(), &table, false)?;
        let [part] = table.parts() else {
            return Err(Error::damaged("pg_index gives it a table that stores no rows"));
        };
        Ok(Some(Self {
            relation: index.clone(),
            definition: Definition::of_b_tree(&table, part, row)?,
            table,
            is_partial: row.is_partial,
            are_nulls_equal: row.are_nulls_equal,
        }))
    }

    /// What cannot be known of this index without a server.
    pub(crate) fn blind_spots(&self) -> Vec<String> {
        let (name, keys) = (&self.definition.name, &self.definition.tree.keys);
        let mut spots = Vec::new();
        if self.is_partial {
            spots.push(format!("whether index {name} lacks rows, as it is partial"));
        }
        let and_doubles = match self.definition.is_unique {
            true => ", and doubled keys that differ in their bytes",
            false => "",
        };
        for (key, key_name) in keys.iter().zip(&self.definition.key_names) {
            match (&key.order, key.position) {
                (Ok(_), _) => {}
                (Err(why), Some(_)) => spots.push(format!(
                    "the order of index {name} by {}{and_doubles}, as {why}",
                    key_name
                )),
                (Err(why), None) => spots.push(format!(
                    "the values and the order of {} in index {name}{and_doubles}, as {why}",
                    key_name
                )),
            }
        }
        spots
    }

    /// Fails with the damage that kept it from going on, if that is not in the index itself.
    pub(crate) fn run(&self, memory_bytes: usize) -> Result<()> {
        let mut first = 0;
        loop {
            let mut stretch = Stretch::read(self, first, memory_bytes)?;
            let (is_first, is_last) = (first == 0, stretch.end() == self.part().page_count());
            let mut uniqueness = (is_first && self.definition.is_unique).then(Uniqueness::default);
            let walked = walk::entries(self, is_first, |entry, rows| {
                if is_first && entry.row.block.0 >= self.part().page_count() {
                    return self.note_entry(entry, "lies past the end of the table");
                }
                if let Some(fault) = stretch.tick_off(self, entry) {
                    self.note_entry(entry, fault)?;
                }
                uniqueness.iter_mut().try_for_each(|it| it.meet(self, entry, rows))
            });
            // The rest of the tree is then out of reach, and its rows would all seem to be missing.
            if let Err(error) = walked {
                return self.note(error);
            }
            if !self.is_partial {
                stretch.unticked().try_for_each(|row| self.note_missing(row))?;
            }
            first = stretch.end();
            drop(stretch);
            if let Some(uniqueness) = uniqueness {
                uniqueness.find_scattered(self, memory_bytes)?;
            }
            if is_last {
                return Ok(());
            }
        }
    }

    fn part(&self) -> &Arc<Part> {
        &self.table.parts()[0]
    }

    fn storage(&self) -> &Arc<Storage> {
        &self.part().heap().storage
    }

    fn note(&self, error: Error) -> Result<()> {
        crate::structure::note(self.storage(), error, &self.relation)
    }

    fn note_entry(&self, entry: &Entry<'_>, fault: impl Display) -> Result<()> {
        let what = format_args!("its entry for {} {fault}", self.describe(entry.row));
        self.note(self.definition.tree.file.damage(entry.leaf, what))
    }

    fn note_missing(&self, row: Tid) -> Result<()> {
        self.note(Error::damaged(format_args!("it has no entry for {}", self.describe(row))))
    }

    fn describe(&self, row: Tid) -> String {
        let path = self.part().heap().file.path_of(row.block);
        format!("row {row} of {} in {}", self.table.relation().name, path.display())
    }
}

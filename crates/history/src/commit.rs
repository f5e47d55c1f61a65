//! A commit, as it is listed.

use std::collections::BTreeSet;
use std::time::SystemTime;

use pgsluice_catalog::past::Change;
use pgsluice_format::Lsn;

/// What one transaction did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Commit {
    /// Its ID, without the epoch.
    pub xid: u32,
    /// Where its commit record is.
    pub lsn: Lsn,
    /// When it committed.
    pub time: SystemTime,
    /// The tables whose rows or files it changed.
    pub tables: Vec<TableChange>,
    /// What it created, altered, renamed or dropped.
    pub definitions: Vec<Definition>,
    /// Whether it changed a catalog, as any change of the schema does.
    pub changes_catalogs: bool,
    /// The names of the databases' own catalogs among them.
    pub catalogs: BTreeSet<String>,
}

/// What a commit did to a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TableChange {
    /// The table's database.
    pub database: String,
    /// The name that it had then, or else the number of its file.
    pub table: String,
    /// The rows that were inserted.
    pub inserted: u64,
    /// The rows that were updated.
    pub updated: u64,
    /// The rows that were deleted.
    pub deleted: u64,
    /// What became of its file.
    pub fate: Option<Fate>,
}

/// What became of a table's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fate {
    /// It came with a new table.
    Created,
    /// An empty one took its place.
    Truncated,
    /// It was copied to a new one, as by `VACUUM FULL` or `ALTER TABLE`.
    Rewritten,
    /// It went with its table.
    Dropped,
}

/// What a commit did to something that has a name.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Definition {
    /// None for a database, a role or a tablespace.
    pub database: Option<String>,
    /// As `table`, `column` or `role`.
    pub kind: &'static str,
    /// With its schema or its table.
    pub name: String,
    /// What was done.
    pub change: Change,
    /// An index, a constraint or the like, which is nothing without its table.
    pub is_accessory: bool,
}

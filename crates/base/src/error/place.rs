//! Where an error happened.

use std::path::PathBuf;

use pgsluice_format::Lsn;

/// As much as is known of where an [`Error`](crate::Error) happened. Names are quoted as in SQL, where they must be.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The database.
    pub database: Option<String>,
    /// The table, partition or index, with its schema.
    pub relation: Option<String>,
    /// The column.
    pub column: Option<String>,
    /// The file.
    pub file: Option<PathBuf>,
    /// The block, counted from the start of the fork.
    pub block: Option<u32>,
    /// The row's line pointer in that block, as in its `ctid`.
    pub offset: Option<u16>,
    /// The position in the WAL.
    pub lsn: Option<Lsn>,
}

//! Internal to pgsluice, which re-exports the stable part: a data directory as databases, tables
//! and scans. Items marked `#[doc(hidden)]` are for the other crates of this workspace alone.
//!
//! ```text
//!  Cluster ──► Database ──► Table ──► Scan ──► Row
//!     │           │           │         │
//!  storage     catalog      parts    a source of visible tuples, a decoder, TOAST
//! ```

#![forbid(unsafe_code)]

mod catalog;
mod cluster;
pub mod commits;
mod database;
pub mod index;
mod name;
mod pattern;
mod relation;
pub mod scan;
pub mod schema;
mod structure;
mod table;

pub use catalog::rows::DatabaseInfo;
pub use catalog::{Catalog, CatalogRow, ColumnStatistics};
pub use cluster::{Cluster, ClusterInternals};
pub use database::{Database, DatabaseInternals};
pub use name::{Name, QualifiedName};
pub use pattern::Pattern;
pub use pgsluice_base::{Error, ErrorKind, Progress, Result, list_names, threads};
pub use pgsluice_source::output;
pub use pgsluice_storage::{Files, Loss, Losses, OpenOptions, RelationFile, Replayed, StoredFork};
pub use relation::{Persistence, Relation, RelationKind};
pub use structure::Structure;
pub use table::{Column, ColumnInternals, Part, Table, TableInternals};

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
mod database;
mod error;
pub mod index;
mod name;
pub mod output;
mod pattern;
mod progress;
mod relation;
pub mod scan;
pub mod schema;
mod storage;
mod table;
mod visibility;

pub use cluster::{Cluster, DatabaseInfo, OpenOptions};
pub use database::Database;
pub use error::{Error, ErrorKind, Result};
pub use name::{Name, QualifiedName, list_names};
pub use pattern::Pattern;
pub use progress::Progress;
pub use relation::{Persistence, Relation, RelationKind};
pub use storage::{Files, RelationFile, StoredFork};
pub use table::{Column, Part, Table};

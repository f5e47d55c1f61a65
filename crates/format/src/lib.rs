//! Internal to pgsluice, with no stable interface: typed views of PostgreSQL's bytes.
//!
//! All that differs between major versions is here, and nothing here does I/O. The layouts are those
//! of 64-bit little-endian servers with 8 kB pages; the control file tells any other apart. Bad
//! bytes give a [`Malformed`], never a panic.

pub mod backup_label;
pub mod btree;
mod bytes;
pub mod catalog;
pub mod checksum;
pub mod compression;
pub mod control;
mod error;
pub mod heap;
mod ids;
pub mod keywords;
pub mod page;
pub mod relation;
pub mod relmap;
pub mod slru;
pub mod tuple;
pub mod type_oid;
pub mod varlena;
mod version;
pub mod visibility_map;
pub mod wal;

pub use bytes::{Reader, Scalar, read_at};
pub use error::Malformed;
pub use ids::{BlockNumber, Lsn, MultiXactId, Oid, Tid, Xid};
pub use version::{Version, WAL_FOLDERS};

/// The size of a block in bytes.
pub const PAGE_SIZE: usize = 8192;
/// The strictest alignment that anything on a page has.
pub const MAX_ALIGN: usize = 8;

pub type PageBytes = [u8; PAGE_SIZE];

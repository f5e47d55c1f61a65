//! One module for each command.

pub mod backups;
pub mod cache;
pub mod dump;
pub mod export;
pub mod history;
pub mod info;
pub mod ls;
pub mod manuals;
pub mod prewarm;
#[cfg(feature = "sql")]
pub mod query;
#[cfg(feature = "sql")]
pub mod serve;
pub mod verify;
pub mod wal;

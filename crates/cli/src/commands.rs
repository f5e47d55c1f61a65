//! One module for each command.

pub mod cache;
pub mod export;
pub mod info;
pub mod ls;
pub mod prewarm;
pub mod wal;

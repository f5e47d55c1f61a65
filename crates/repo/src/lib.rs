//! Internal to pgsluice, with no stable interface: the sets of a backup repository, each as a data
//! directory, and its WAL.
//!
//! 1. A repository is known by the names at its top. Its tool's `Layout` lists the sets.
//! 2. `choice` puts them in the order in which to try them.
//! 3. An open set is a `Store`. Its files have their sizes at once, and are fetched and decoded
//!    when they are read.
//! 4. The archive is listed from the set's start on, and not as a whole.

#![forbid(unsafe_code)]

mod barman;
mod choice;
pub mod incremental;
mod layers;
pub mod pgbackrest;
mod repository;
mod set;
pub mod walg;

pub use choice::{Until, Wish};
pub use repository::{Keys, Opened, Repository};
pub use set::{Kind, Set, Span};

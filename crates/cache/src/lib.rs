//! Internal to pgsluice, which re-exports the stable part: prewarming, residency and hot sets.
//!
//! ```text
//!  names, or a hot set ──► Selection ──► targets: runs of blocks in forks ──► extents of files
//!                                                     prewarm, status, advice, a new hot set ◄─┘
//! ```
//!
//! A server may be at work on the files. One that has gone or shrunk is therefore no error.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod advice;
mod autoprewarm;
mod hot_set;
mod prewarm;
mod selection;
mod status;
mod target;

pub use autoprewarm::Autoprewarm;
pub use hot_set::{HotSet, HotSetInternals};
pub use pgsluice_io::Advice;
pub use prewarm::{Mode, Prewarm, Prewarmed};
pub use selection::{Selection, SelectionInternals};
pub use status::{Pages, Residency, Status};

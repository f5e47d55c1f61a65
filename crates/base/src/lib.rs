//! Internal to pgsluice, with no stable interface: what all long jobs share, whatever they work on.

#![forbid(unsafe_code)]

mod error;
mod progress;
mod scratch;
pub mod threads;

pub use error::{Error, ErrorKind, Result, shell_word};
pub use progress::Progress;
pub use scratch::Scratch;

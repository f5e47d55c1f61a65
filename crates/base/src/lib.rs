//! Internal to pgsluice, with no stable interface: what all long jobs share, whatever they work on.

#![forbid(unsafe_code)]

mod error;
mod progress;
mod scratch;
pub mod threads;
mod words;

pub use error::{Error, ErrorKind, Result};
pub use progress::Progress;
pub use scratch::Scratch;
pub use words::{list_names, shell_word};

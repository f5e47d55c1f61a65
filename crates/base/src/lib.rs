//! Internal to pgsluice, with no stable interface: what all long jobs share, whatever they work on.

#![forbid(unsafe_code)]

mod error;
mod progress;
mod remedy;
mod scratch;
pub mod setting;
pub mod sort;
pub mod threads;
mod words;

pub use error::{Error, ErrorInternals, ErrorKind, Place, Result};
pub use progress::{Progress, ProgressInternals};
pub use remedy::Remedy;
pub use scratch::Scratch;
pub use setting::Setting;
pub use words::{list_names, shell_word};

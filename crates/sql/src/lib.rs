//! Internal to pgsluice, which re-exports the stable part: SQL on a cluster's files, by DataFusion.
//!
//! ```text
//!  text ─► syntax ─► DataFusion's plan ─► conform ─► present ─► DataFusion's optimizer ─► scan
//!          names,                         PostgreSQL's  stored text                       access path,
//!          limits                         semantics     for output                        batches
//! ```
//!
//! The server and the command line's shell both drive a [`Session`].

#![forbid(unsafe_code)]

mod blocking;
mod catalog;
mod conform;
pub mod describe;
mod engine;
mod error;
mod functions;
mod memory;
pub mod output;
mod present;
mod results;
pub mod runtime;
mod scan;
mod session;
mod settings;
mod spill;
mod stack;
mod syntax;
mod tables;
mod values;

pub use blocking::Blocking;
pub use catalog::catalog;
pub use datafusion;
pub use engine::{Engine, EngineOptions};
pub use error::Failure;
pub use present::{OutputColumn, Sink};
pub use results::Rows;
pub use session::{Outcome, Session, Transaction};
pub use syntax::Statement;

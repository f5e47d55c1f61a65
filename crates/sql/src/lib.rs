//! Internal to pgsluice, which re-exports the stable part: SQL on a cluster's files, by DataFusion.
//!
//! ```text
//!  text ─► syntax ─► DataFusion's plan ─► conform ─► present ─► DataFusion's optimizer ─► scan
//!          names,                         PostgreSQL's  stored text                       access path,
//!          limits                         semantics     for output                        batches
//! ```
//!
//! The server and a [`Connection`] both drive a [`Session`].

#![forbid(unsafe_code)]

mod catalog;
mod conform;
mod connection;
mod describe;
mod engine;
mod error;
mod functions;
mod memory;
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

pub use catalog::catalog;
pub use connection::{Command, Connection, Description, Output, Rows};
pub use datafusion;
pub use engine::{Engine, EngineOptions, Resources};
pub use error::Failure;
pub use present::{Destination, OutputColumn};
pub use results::ResultStream;
pub use session::{Outcome, Session, Transaction};
pub use syntax::Statement;

//! What an export did, and did not.

use std::path::{Path, PathBuf};

use pgsluice_base::{Error, Result};
use pgsluice_cluster::TableInternals;

use crate::job::Job;
use crate::sink::Stop;

/// The outcome of an [`Export`](super::Export).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[must_use = "tables may have failed"]
pub struct Summary {
    /// The tables that were written whole.
    pub written: Vec<WrittenTable>,
    /// The tables that were not.
    pub failed: Vec<FailedTable>,
    /// For people: what else was left out, and older files that still lie in the folder.
    pub notes: Vec<String>,
}

/// A table that was written whole.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WrittenTable {
    /// `schema.table`, quoted where it has to be.
    pub name: String,
    /// How many rows it had.
    pub rows: u64,
    /// The file that holds it, unless it went to a stream.
    pub path: Option<PathBuf>,
}

/// A table that could not be written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FailedTable {
    /// `schema.table`, quoted where it has to be.
    pub name: String,
    /// The cause.
    pub error: Error,
}

impl Summary {
    /// Whether every table that was asked for was written.
    pub fn is_complete(&self) -> bool {
        self.failed.is_empty()
    }

    /// Returns whether the table was written. A failure of the output ends the whole export.
    pub(crate) fn record(
        &mut self,
        job: &Job,
        outcome: Result<u64, Stop>,
        path: Option<&Path>,
    ) -> Result<bool> {
        let name = job.table.relation().name.to_string();
        match outcome {
            Ok(rows) => {
                self.written.push(WrittenTable { name, rows, path: path.map(Path::to_owned) })
            }
            Err(Stop::Table(error)) => {
                self.failed.push(FailedTable { name, error });
                return Ok(false);
            }
            Err(Stop::Export(error)) => return Err(error),
        }
        Ok(true)
    }
}

//! How a list of changes, or a script that undoes them, came out.

use pgsluice_base::Error;

/// The faults of single rows that are told.
const MAX_TOLD: u64 = 20;

/// What was written, and what could not be.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[must_use = "rows may be missing"]
pub struct Outcome {
    /// The rows that were written.
    pub rows: u64,
    /// The rows that could not be rebuilt.
    pub lost_rows: u64,
    /// Why it is not complete. The first of the lost rows are among them.
    pub faults: Vec<Error>,
    /// For people.
    pub notes: Vec<String>,
}

impl Outcome {
    /// Whether nothing is missing.
    pub fn is_complete(&self) -> bool {
        self.faults.is_empty()
    }

    pub(crate) fn lose_row(&mut self, fault: impl FnOnce() -> Error) {
        self.lost_rows += 1;
        self.faults.extend((self.lost_rows <= MAX_TOLD).then(fault));
    }
}

//! What is wrong, each thing once.

use std::collections::BTreeMap;
use std::fmt;

use parking_lot::{Mutex, MutexGuard};
use pgsluice_base::{Error, ErrorInternals, Place, Result};
use pgsluice_format::Tid;

use crate::Verified;

const MAX_LISTED: usize = 100_000;

/// One piece of damage, with as much of its place as is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Finding {
    /// The database.
    pub database: Option<String>,
    /// The table or index, with its schema.
    pub relation: Option<String>,
    /// The file.
    pub file: Option<String>,
    /// The block, counted from the start of the fork.
    pub block: Option<u32>,
    /// The row, as `ctid` shows it.
    pub row: Option<Tid>,
    /// What is wrong. It names the file, block and row too.
    pub message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.database.iter().try_for_each(|name| write!(f, "database {name}: "))?;
        self.relation.iter().try_for_each(|name| write!(f, "{name}: "))?;
        f.write_str(&self.message)
    }
}

#[derive(Default)]
pub(crate) struct Findings(Mutex<Found>);

#[derive(Default)]
struct Found {
    /// Several stages meet one bad page, so a page is known by its place alone.
    listed: BTreeMap<String, Finding>,
    unlisted: u64,
}

impl Findings {
    fn lock(&self) -> MutexGuard<'_, Found> {
        self.0.lock()
    }

    /// None if it was damage, which is then a finding at `place`.
    pub(crate) fn keep<T>(&self, result: Result<T>, place: Finding) -> Result<Option<T>> {
        match result {
            Err(error) if error.is_loss() => {
                self.add(&error, place);
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    pub(crate) fn add(&self, error: &Error, place: Finding) {
        let Place { block, offset, .. } = *error.place();
        let row = block.zip(offset).map(|(block, offset)| Tid::new(block, offset));
        let message = error.to_string();
        let key = match (&place.file, block, row) {
            (Some(file), Some(block), None) => format!("{file} {block}"),
            _ => message.clone(),
        };
        let mut found = self.lock();
        if found.listed.len() < MAX_LISTED {
            found.listed.entry(key).or_insert(Finding { block, row, message, ..place });
        } else {
            found.unlisted += 1;
        }
    }

    pub(crate) fn add_unlisted(&self, count: u64) {
        self.lock().unlisted += count;
    }

    pub(crate) fn move_to(self, verified: &mut Verified) {
        let found = std::mem::take(&mut *self.lock());
        verified.findings = found.listed.into_values().collect();
        verified.findings.sort();
        verified.unlisted_findings = found.unlisted;
    }
}

//! The damage that salvage and verification went past.

use std::collections::HashSet;
use std::fmt;

use parking_lot::Mutex;
use pgsluice_base::{Error, Result};
use pgsluice_format::relation::Locator;

/// Beyond this many they are only counted, so that a ruined file cannot take all memory.
const MAX_LISTED: usize = 100_000;

/// Something that was left out or assumed. It shows as one line: the damage, and what was done.
#[derive(Clone, Debug)]
pub struct Loss {
    #[doc(hidden)]
    pub error: Error,
    #[doc(hidden)]
    pub subject: Option<Subject>,
    consequence: &'static str,
}

/// The relation that a loss is in.
#[derive(Clone, Debug)]
pub struct Subject {
    /// Its kind and its name.
    pub place: String,
    pub locator: Option<Locator>,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(subject) = &self.subject {
            write!(f, "{}: ", subject.place)?;
        }
        write!(f, "{}; {}", self.error, self.consequence)
    }
}

/// What [`OpenOptions::salvage`](crate::OpenOptions::salvage) has gone past so far.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Losses {
    /// Each once, in the order in which they were met.
    pub listed: Vec<Loss>,
    /// How many came after the first 100,000.
    pub unlisted: u64,
}

#[derive(Default)]
pub struct Ledger(Mutex<(Losses, HashSet<String>)>);

impl Ledger {
    /// Hands back an error that is no loss.
    #[cold]
    pub fn note(
        &self,
        error: Error,
        subject: Option<Subject>,
        consequence: &'static str,
    ) -> Result<()> {
        if !error.is_loss() {
            return Err(error);
        }
        let (losses, seen) = &mut *self.0.lock();
        if losses.listed.len() == MAX_LISTED {
            losses.unlisted += 1;
        } else if seen.insert(error.to_string()) {
            losses.listed.push(Loss { error, subject, consequence });
        }
        Ok(())
    }

    pub fn read(&self) -> Losses {
        self.0.lock().0.clone()
    }
}

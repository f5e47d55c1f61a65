//! The damage that salvage and verification went past.

use std::collections::HashSet;
use std::fmt;

use easy_ext::ext;
use parking_lot::Mutex;
use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_format::relation::Locator;

/// Beyond this many they are only counted, so that a ruined file cannot take all memory.
const MAX_LISTED: usize = 100_000;

/// Something that was left out or assumed. It shows as one line: the damage, and what was done.
#[derive(Clone, Debug)]
pub struct Loss {
    error: Error,
    subject: Option<Subject>,
    consequence: &'static str,
}

impl Loss {
    /// The damage, with its place.
    pub fn error(&self) -> &Error {
        &self.error
    }
}

#[ext(LossInternals)]
pub impl Loss {
    fn locator(&self) -> Option<Locator> {
        self.subject.as_ref()?.locator
    }
}

/// The relation that an error or a loss is in, for code that knows no catalog.
#[derive(Clone, Debug)]
pub struct Subject {
    pub kind: &'static str,
    pub name: String,
    pub database: String,
    pub locator: Option<Locator>,
}

impl Subject {
    #[cold]
    pub fn blame(&self, error: Error) -> Error {
        error.in_relation(self.kind, &self.name).at_database(&self.database)
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(subject) = &self.subject {
            write!(f, "{} {}: ", subject.kind, subject.name)?;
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
            let error = subject.iter().fold(error, |error, it| error.at_relation(&it.name));
            losses.listed.push(Loss { error, subject, consequence });
        }
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.0.lock().0.listed.len()
    }

    pub fn read(&self) -> Losses {
        self.0.lock().0.clone()
    }
}

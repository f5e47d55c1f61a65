//! The damage that salvage and verification went past.

use std::collections::HashSet;
use std::fmt;

use parking_lot::Mutex;

use crate::table::place;
use crate::{Error, Relation, Result};

/// Beyond this many they are only counted, so that a ruined file cannot take all memory.
const MAX_LISTED: usize = 100_000;

/// Something that was left out or assumed. It shows as one line: the damage, and what was done.
#[derive(Clone, Debug)]
pub struct Loss {
    #[doc(hidden)]
    pub error: Error,
    #[doc(hidden)]
    pub relation: Option<Relation>,
    consequence: &'static str,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(relation) = &self.relation {
            write!(f, "{}: ", place(relation))?;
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
pub(crate) struct Ledger(Mutex<(Losses, HashSet<String>)>);

impl Ledger {
    /// Hands back an error that is no loss.
    #[cold]
    pub(crate) fn note(
        &self,
        error: Error,
        relation: Option<&Relation>,
        consequence: &'static str,
    ) -> Result<()> {
        if !error.is_loss() {
            return Err(error);
        }
        let (losses, seen) = &mut *self.0.lock();
        if losses.listed.len() == MAX_LISTED {
            losses.unlisted += 1;
        } else if seen.insert(error.to_string()) {
            losses.listed.push(Loss { error, relation: relation.cloned(), consequence });
        }
        Ok(())
    }

    pub(crate) fn read(&self) -> Losses {
        self.0.lock().0.clone()
    }
}

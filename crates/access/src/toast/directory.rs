//! Where the chunks of a TOAST table are, found by reading it all. It stands in for the index in salvage.

use std::sync::Arc;

use pgsluice_base::{ErrorInternals, Result};
use pgsluice_format::{Oid, Tid};
use pgsluice_storage::{RelationFile, Storage};

use super::{Course, chunk_of};
use crate::Tuples;

/// Value, chunk number and place, sorted: 16 bytes for each chunk of 2 kB.
pub struct Directory(Vec<(Oid, u32, Tid)>);

impl Directory {
    /// What cannot be read is left out. It shows as a lost value if a row needs it.
    pub fn scan(storage: &Arc<Storage>, chunks: &Arc<RelationFile>) -> Result<Self> {
        let (mut scan, mut transactions) =
            Tuples::open(storage, chunks, None, &Course::once_through())?;
        let mut found = Vec::new();
        loop {
            scan.pass_over_damage();
            match scan.advance(&mut transactions) {
                Ok(None) => break,
                Ok(Some(tid)) => found.extend(
                    scan.tuple().and_then(chunk_of).map(|(value, number, _)| (value, number, tid)),
                ),
                Err(error) if error.is_loss() => {}
                Err(error) => return Err(error),
            }
        }
        found.sort_unstable();
        Ok(Self(found))
    }

    pub(crate) fn chunks(&self, value: Oid) -> impl Iterator<Item = Tid> {
        let first = self.0.partition_point(|(other, ..)| *other < value);
        self.0[first..].iter().take_while(move |(other, ..)| *other == value).map(|(.., tid)| *tid)
    }
}

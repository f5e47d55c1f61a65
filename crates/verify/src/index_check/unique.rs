//! Finds a unique key that two live rows have. Dead versions of a row may share it.

use std::cmp::Ordering;
use std::hash::{DefaultHasher, Hash, Hasher};

use pgsluice_base::{Error, Result};
use pgsluice_format::Tid;

use super::IndexCheck;
use super::key::Key;
use super::live_rows::LiveRows;
use super::walk::{self, Entry};

/// The low bits of a number that has a key's hash in the other 80.
const ROW_BITS: u32 = 48;

/// The rows that have one key. Most keys have one row, which then need not be looked up.
struct SameKey {
    unjudged: Option<Tid>,
    live: Option<Tid>,
}

impl SameKey {
    fn new(first: Tid) -> Self {
        Self { unjudged: Some(first), live: None }
    }

    fn add(&mut self, check: &IndexCheck, row: Tid, rows: &mut LiveRows) -> Result<()> {
        for root in self.unjudged.take().into_iter().chain([row]) {
            let Some(live) = rows.live_version(check, root)? else { continue };
            if let Some(other) = self.live.replace(live).filter(|other| *other != live) {
                let (first, second) = (live.min(other), check.describe(live.max(other)));
                check.note(Error::damaged(format_args!(
                    "a unique key is doubled: row {first} has the same as {second}"
                )))?;
            }
        }
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct Uniqueness {
    last: Option<(Key<'static>, SameKey)>,
    entries: usize,
}

fn must_be_unique(check: &IndexCheck, entry: &Entry<'_>) -> bool {
    let mut keys = entry.key.values.iter().take(check.definition.tree.keys.len());
    entry.row.block.0 < check.part().page_count()
        && (check.are_nulls_equal || keys.all(Option::is_some))
}

impl Uniqueness {
    /// Entries come in the index's order, in which equal keys are neighbours.
    pub(super) fn meet(
        &mut self,
        check: &IndexCheck,
        entry: &Entry<'_>,
        rows: &mut LiveRows,
    ) -> Result<()> {
        if !must_be_unique(check, entry) {
            return Ok(());
        }
        self.entries += 1;
        if let Some((key, same)) = &mut self.last
            && key.compare_values(entry.key, &check.definition.tree) == Some(Ordering::Equal)
        {
            return same.add(check, entry.row, rows);
        }
        self.last = Some((entry.key.kept(), SameKey::new(entry.row)));
        Ok(())
    }

    /// Where the order cannot be checked, equal keys may lie apart: that is how a changed collation
    /// lets a key in twice. They are found by their hashes, as many at a time as fit in memory.
    pub(super) fn find_scattered(self, check: &IndexCheck, memory_bytes: usize) -> Result<()> {
        let keys = &check.definition.tree.keys;
        if keys.iter().all(|key| key.order.is_ok()) {
            return Ok(());
        }
        let shares = (self.entries * size_of::<u128>()).div_ceil(memory_bytes) as u64;
        for share in 0..shares {
            let mut hashed: Vec<u128> = Vec::new();
            walk::entries(check, false, |entry, _| {
                let mut hasher = DefaultHasher::new();
                entry.key.values.iter().take(keys.len()).for_each(|value| value.hash(&mut hasher));
                let high = hasher.finish();
                if high % shares == share && must_be_unique(check, entry) {
                    hasher.write_u8(0);
                    let low = hasher.finish() << ROW_BITS | entry.row.number();
                    hashed.push(u128::from(high) << 64 | u128::from(low));
                }
                Ok(())
            })?;
            hashed.sort_unstable();
            let mut rows = LiveRows::new(check, &mut check.storage().pool.reserve(LiveRows::PINS)?);
            let row_of = |number: u128| Tid::new((number >> 16) as u32, number as u16);
            for group in hashed.chunk_by(|a, b| a >> ROW_BITS == b >> ROW_BITS) {
                let mut same = SameKey::new(row_of(group[0]));
                group[1..].iter().try_for_each(|it| same.add(check, row_of(*it), &mut rows))?;
            }
        }
        Ok(())
    }
}

//! The rows of a search in the order of the table, in bounded memory.
//!
//! A pass through the index keeps the lowest TIDs that have not been given out. If they do not all
//! fit, another pass follows. No page is ever taken whole, so no row has to be tested again.

use pgsluice_base::Result;
use pgsluice_format::Tid;

use super::Cursor;
use crate::Direction;

/// 64 MB, of which a pass gives out at least half.
pub(crate) const MAX_TIDS: usize = 8 << 20;

pub(crate) struct Bitmap {
    capacity: usize,
    /// All ones for a backward scan, whose ranks are the TIDs' complements.
    inversion: u64,
    /// The next is the last.
    ranks: Vec<u64>,
    /// The lowest rank that the last pass had no room for.
    next_pass_from: Option<u64>,
}

impl Bitmap {
    pub(crate) fn new(capacity: usize, direction: Direction) -> Self {
        let inversion = if direction == Direction::Forward { 0 } else { u64::MAX };
        Self { capacity: capacity.max(2), inversion, ranks: Vec::new(), next_pass_from: Some(0) }
    }

    /// Gives out up to `count` rows, and returns whether there were any.
    pub(crate) fn take(
        &mut self,
        cursor: &mut Cursor,
        count: usize,
        mut visit: impl FnMut(Tid),
    ) -> Result<bool> {
        if self.ranks.is_empty()
            && let Some(from) = self.next_pass_from.take()
        {
            self.collect(cursor, from).inspect_err(|_| self.ranks.clear())?;
        }
        let has_more = !self.ranks.is_empty();
        for rank in self.ranks.drain(self.ranks.len().saturating_sub(count)..).rev() {
            let number = rank ^ self.inversion;
            visit(Tid::new((number >> 16) as u32, number as u16));
        }
        Ok(has_more)
    }

    fn collect(&mut self, cursor: &mut Cursor, from: u64) -> Result<()> {
        let mut left_out: Option<u64> = None;
        cursor.rewind();
        while cursor.next_leaf(|tuple| {
            for tid in tuple.rows()? {
                let rank = tid.number() ^ self.inversion;
                if rank < from || left_out.is_some_and(|limit| rank >= limit) {
                    continue;
                }
                self.ranks.push(rank);
                if self.ranks.len() >= self.capacity {
                    left_out = Some(*self.ranks.select_nth_unstable(self.capacity / 2).1);
                    self.ranks.retain(|rank| Some(*rank) < left_out);
                }
            }
            Ok(())
        })? {}
        self.ranks.sort_unstable_by(|a, b| b.cmp(a));
        self.next_pass_from = left_out;
        Ok(())
    }
}

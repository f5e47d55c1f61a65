//! A scan that several threads share, by taking ranges of blocks as they need them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use pgsluice_base::Result;

use super::{BlockRanges, Projection, Scan, ScanOptions, Way};
use crate::{Table, TableInternals};

/// Long ranges keep each worker's reads sequential.
const MAX_RANGE_PAGES: u32 = 2048;
const MIN_RANGE_PAGES: u32 = 32;
/// A range is this part of what is left, so ranges shrink and the workers finish together.
const RANGES_AHEAD: u32 = 64;

/// For each part, the next block that nobody has taken, and the end.
pub(crate) struct Shares(Vec<(AtomicU32, u32)>);

impl Shares {
    pub(super) fn ranges_of(self: &Arc<Self>, part: usize) -> BlockRanges {
        let shares = self.clone();
        Box::new(std::iter::from_fn(move || shares.take(part)))
    }

    fn take(&self, part: usize) -> Option<Range<u32>> {
        let (next, end) = &self.0[part];
        let end_of_range = |start: u32| {
            let pages = ((end - start) / RANGES_AHEAD).clamp(MIN_RANGE_PAGES, MAX_RANGE_PAGES);
            start + (pages - pages % MIN_RANGE_PAGES).min(end - start)
        };
        let start = next
            .fetch_update(Relaxed, Relaxed, |start| (start < *end).then(|| end_of_range(start)))
            .ok()?;
        Some(start..end_of_range(start))
    }
}

/// Hands out workers that between them give each row once, in no particular order.
pub struct ParallelScan {
    table: Table,
    projection: Arc<Projection>,
    options: ScanOptions,
    shares: Arc<Shares>,
}

impl Table {
    /// Prepares a scan for several threads.
    pub fn parallel_scan(&self, options: ScanOptions) -> Result<ParallelScan> {
        let blocks = self.parts().iter().map(|part| options.course.tids.blocks(part.page_count()));
        let shares = Arc::new(Shares(
            blocks.map(|blocks| (AtomicU32::new(blocks.start), blocks.end)).collect(),
        ));
        Ok(ParallelScan {
            table: self.clone(),
            projection: Projection::of(self, &options)?,
            options,
            shares,
        })
    }
}

impl ParallelScan {
    /// One more worker. Each must be run to its end, or the rows that it had taken are lost.
    pub fn worker(&self) -> Scan {
        Scan::new(
            self.table.clone(),
            self.projection.clone(),
            self.options.clone(),
            Way::Shared(self.shares.clone()),
        )
    }
}

impl fmt::Debug for ParallelScan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ParallelScan").field("table", &self.table).finish_non_exhaustive()
    }
}

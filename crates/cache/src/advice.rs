//! `posix_fadvise` on a selection, and eviction.

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use pgsluice_base::Result;

use crate::target::{Extent, Target};
use crate::{Advice, Pages, Selection};

/// How long eviction waits for pages that are being written.
const WRITEBACK_WAIT: Duration = Duration::from_secs(2);

impl Selection {
    /// Gives the kernel one piece of advice on each file's part of the selection. The kernel cuts a
    /// large [`Advice::WillNeed`] short; [`Prewarm`](crate::Prewarm) loads all of a range.
    pub fn advise(&self, advice: Advice) -> Result<()> {
        self.advise_by_range(advice, NonZeroU32::MAX)
    }

    /// Like [`advise`](Self::advise), with one request for every so many blocks.
    pub fn advise_by_range(&self, advice: Advice, range_blocks: NonZeroU32) -> Result<()> {
        let resolved = self.resolve()?;
        let extents = resolved.targets.iter().flat_map(Target::extents);
        advise(extents.flat_map(|extent| extent.pieces(range_blocks.get())), advice)?;
        resolved.failures.into_iter().next().map_or(Ok(()), Err)
    }

    /// Drops the selection from the OS cache. Pages that are changed meanwhile or mapped stay, and
    /// so does a large folio that a range covers only in part; [`status`](Self::status) shows them.
    pub fn evict(&self) -> Result<()> {
        let resolved = self.resolve()?;
        let mut extents: Vec<_> = resolved.targets.iter().flat_map(Target::extents).collect();
        let mut deadline = None;
        // The advice starts the writing of dirty pages, and can drop them only when that is over.
        // An fsync would wait for it, but could take an I/O error that the server has to see.
        loop {
            extents.retain(|extent| {
                Pages::of([extent.clone()].into_iter())
                    .map_or(deadline.is_none(), |pages| pages.cached > 0)
            });
            let is_unwritten = |extent: &Extent<'_>| {
                Pages::of([extent.clone()].into_iter()).is_ok_and(|pages| {
                    pages.dirty.or(Some(0)) != Some(0) || pages.writeback > Some(0)
                })
            };
            let must_wait = extents.iter().any(is_unwritten);
            advise(extents.iter().cloned(), Advice::DontNeed)?;
            if !must_wait
                || Instant::now() > *deadline.get_or_insert_with(|| Instant::now() + WRITEBACK_WAIT)
            {
                return resolved.failures.first().cloned().map_or(Ok(()), Err);
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

fn advise<'a>(mut extents: impl Iterator<Item = Extent<'a>>, advice: Advice) -> Result<()> {
    extents.try_for_each(|extent| {
        extent.unless_gone(extent.file.advise(extent.bytes(), advice)).map(drop)
    })
}

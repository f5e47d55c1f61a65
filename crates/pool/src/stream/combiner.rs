//! Gathers missed blocks into runs, each of which becomes one read.
//!
//! Several runs are open at once. A block extends a run at either end or bridges two, so ascending,
//! descending and slightly shuffled blocks all combine. A run closes when it is full, or when it has
//! stopped growing.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use crate::pool::files::Layout;
use crate::protocol::Tag;

pub(super) struct Run {
    pub(super) layout: Arc<Layout>,
    pub(super) blocks: Range<u32>,
    /// The stream's count of pages when the run last grew.
    grown_at: u64,
    /// It cannot grow up to this block, which is in the next segment.
    segment_end: u32,
}

impl Run {
    fn holds(&self, page: Tag) -> bool {
        self.blocks.contains(&page.block()) && self.layout.id.0 == page.file()
    }
}

/// Which way the last two misses went that were neighbours.
#[derive(Default)]
pub(super) struct Trend {
    pub(super) is_descending: bool,
    last_block: u32,
}

impl Trend {
    #[inline]
    pub(super) fn note(&mut self, block: u32) {
        if block.abs_diff(self.last_block) == 1 {
            self.is_descending = block < self.last_block;
        }
        self.last_block = block;
    }
}

pub(super) struct Combiner {
    pub(super) max_pages: usize,
    combines_descending: bool,
    /// The one that grew longest ago comes first.
    open: VecDeque<Run>,
    closed: VecDeque<Run>,
}

impl Combiner {
    pub(super) fn new(max_pages: usize, combines_descending: bool) -> Self {
        Self { max_pages, combines_descending, open: VecDeque::new(), closed: VecDeque::new() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.open.is_empty() && self.closed.is_empty()
    }

    pub(super) fn closed_count(&self) -> usize {
        self.closed.len()
    }

    pub(super) fn holds(&self, page: Tag) -> bool {
        self.open.iter().rev().chain(self.closed.iter().rev()).any(|run| run.holds(page))
    }

    #[inline]
    pub(super) fn add(&mut self, layout: &Arc<Layout>, block: u32, now: u64) {
        // A scan in order has one run, which it extends.
        if let (1, Some(run)) = (self.open.len(), self.open.front_mut())
            && (run.blocks.end == block && block < run.segment_end && run.layout.id == layout.id)
            && run.blocks.len() + 1 < self.max_pages
        {
            (run.blocks.end, run.grown_at) = (block + 1, now);
        } else {
            self.add_anywhere(layout, block, now);
        }
    }

    fn add_anywhere(&mut self, layout: &Arc<Layout>, block: u32, now: u64) {
        let segment = layout.segment_blocks(block);
        let mut blocks = block..block + 1;
        let mut owned_layout = None;
        let mut absorb = |blocks: &mut Range<u32>, touches: &dyn Fn(&Range<u32>) -> bool| {
            let fits = |run: &Run| run.blocks.len() + blocks.len() <= self.max_pages;
            let found = (self.open.iter())
                .rposition(|run| touches(&run.blocks) && run.layout.id == layout.id && fits(run));
            if let Some(run) = found.and_then(|index| self.open.remove(index)) {
                *blocks = run.blocks.start.min(blocks.start)..run.blocks.end.max(blocks.end);
                owned_layout = Some(run.layout);
            }
        };
        if block > segment.start {
            absorb(&mut blocks, &|run| run.end == block);
        }
        if block + 1 < segment.end && self.combines_descending {
            absorb(&mut blocks, &|run| run.start == block + 1);
        }
        let runs = if blocks.len() == self.max_pages { &mut self.closed } else { &mut self.open };
        runs.push_back(Run {
            layout: owned_layout.unwrap_or_else(|| layout.clone()),
            blocks,
            grown_at: now,
            segment_end: segment.end,
        });
    }

    /// Closes the runs that last grew before `time`.
    pub(super) fn close_older_than(&mut self, time: u64) {
        while let Some(run) = self.open.pop_front_if(|run| run.grown_at < time) {
            self.closed.push_back(run);
        }
    }

    pub(super) fn pop_closed(&mut self) -> Option<Run> {
        self.closed.pop_front()
    }

    /// Takes out the run that holds `page`, which the reader needs now.
    pub(super) fn remove(&mut self, page: Tag) -> Option<Run> {
        [&mut self.closed, &mut self.open].into_iter().find_map(|runs| {
            let index = runs.iter().position(|run| run.holds(page))?;
            runs.remove(index)
        })
    }

    pub(super) fn clear(&mut self) {
        self.open.clear();
        self.closed.clear();
    }
}

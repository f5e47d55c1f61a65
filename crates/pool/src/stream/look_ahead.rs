//! The part of a stream that knows no payloads: it pins blocks, starts their reads, and waits.

use std::sync::Arc;

use pgsluice_io::Read;

use super::PREFETCH_PAGES;
use super::combiner::{Combiner, Run, Trend};
use super::distance::Distance;
use super::loan::Loan;
use super::ring::Ring;
use crate::copiers::Copies;
use crate::loader::Loader;
use crate::options::COMBINE_BYTES;
use crate::protocol::frames::Pin;
use crate::protocol::{Phase, Tag};
use crate::{Error, PoolOptions, Reservation, Stats, StreamOptions, Switches};

/// The kernel's limit on the iovecs of one read.
const MAX_COMBINE_PAGES: usize = 1024;
/// Enough in flight to keep a fast disk busy, unless the reads are so large that four need more.
const MAX_WINDOW_BYTES: usize = 8 << 20;
/// A request over a network takes a thousand times as long, so filling the link takes more.
const REMOTE_COMBINE_BYTES: usize = 2 << 20;
const MAX_REMOTE_WINDOW_BYTES: usize = 64 << 20;
/// A run that this many later pages have not extended is read as it is.
const MAX_RUN_IDLE_PAGES: usize = 16;
/// When reads in flight are at their limit, new ones wait to be submitted this many at a time.
const SUBMIT_BATCH_READS: usize = 8;

/// A smaller copy takes less time than waking a thread for it.
const MIN_HANDED_OVER_BYTES: usize = 128 << 10;
/// A stream that hands copies over keeps this many reads ahead.
const COPIES_AHEAD: usize = 8;

/// A place in the queue.
pub(super) struct Slot {
    pub(super) page: Tag,
    /// None for a block that does not exist. The reader gets the error when it comes to it.
    pin: Option<Pin>,
    found: Found,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Found {
    Hit,
    Join,
    Miss,
}

pub(super) struct LookAhead {
    pub(super) switches: Switches,
    loader: Loader,
    distance: Distance,
    combiner: Combiner,
    trend: Trend,
    loan: Loan,
    ring: Option<Ring>,
    max_recycled_pages: u64,
    max_reads: usize,
    combine_bytes: usize,
    has_met_remote_file: bool,
    in_flight: Vec<Arc<Read>>,
    /// From the first read that only copies.
    copies: Option<Copies>,
    /// Counts the pages pinned off the fast path. It is the combiner's clock.
    pages_pinned: u64,
    /// Hits since the last miss or join. They earn the depth that prefetching needs.
    hits_in_a_row: usize,
}

/// The most pages in one read, and ahead of the reader.
fn limits(
    pool: &PoolOptions,
    max_reads: usize,
    combine_bytes: usize,
    window_bytes: usize,
) -> (usize, usize) {
    let max_combine = (combine_bytes / pool.page_size).clamp(1, MAX_COMBINE_PAGES);
    let max_window = (window_bytes / pool.page_size).max(4 * max_combine);
    // One read more than may be in flight: the reader is working through that one.
    let max_read_ahead = match max_reads {
        0 => 1,
        reads => reads.saturating_add(1).saturating_mul(max_combine).min(max_window),
    };
    (if pool.switches.combining { max_combine } else { 1 }, max_read_ahead)
}

impl LookAhead {
    pub(super) fn new(reservation: Reservation, options: &StreamOptions) -> Self {
        let loader = Loader::new(reservation, options);
        let defaults = &loader.shared().options;
        let switches = defaults.switches;
        let combine_bytes = options.io_combine_bytes.unwrap_or(defaults.io_combine_bytes);
        let concurrency = options.io_concurrency.unwrap_or(defaults.io_concurrency);
        let max_reads = if switches.look_ahead { concurrency } else { 0 };
        let (max_combine, max_read_ahead) =
            limits(defaults, max_reads, combine_bytes, MAX_WINDOW_BYTES);
        Self {
            switches,
            distance: Distance::new(max_combine, max_read_ahead, options.reads_everything),
            combiner: Combiner::new(max_combine, switches.descending_combining),
            trend: Trend::default(),
            loan: Loan::default(),
            ring: options.recycles_frames.then(Ring::default),
            max_recycled_pages: options.max_recycled_pages.unwrap_or(u64::MAX),
            max_reads,
            combine_bytes,
            has_met_remote_file: false,
            in_flight: Vec::new(),
            copies: None,
            pages_pinned: 0,
            hits_in_a_row: 0,
            loader,
        }
    }

    #[inline(always)]
    pub(super) fn pin_if_valid(&mut self, page: Tag) -> Option<Slot> {
        let frames = &self.loader.memory.frames;
        let (pin, phase) = frames.pin(page, self.ring.is_none())?;
        if phase != Phase::Valid {
            frames.unpin(pin);
            return None;
        }
        self.loader.stats.hits += 1;
        Some(Slot { page, pin: Some(pin), found: Found::Hit })
    }

    /// Pins a frame for `page`, and sees to it that the page will be read if it must be.
    pub(super) fn pin(&mut self, page: Tag, queued: usize) -> Slot {
        self.pages_pinned += 1;
        let Some((pin, found)) = self.pin_and_combine(page, queued) else {
            return Slot { page, pin: None, found: Found::Miss };
        };
        *self.counter(found) += 1;
        self.hits_in_a_row = if found == Found::Hit { self.hits_in_a_row + 1 } else { 0 };
        let patience = (self.distance.pages() / 2).min(MAX_RUN_IDLE_PAGES);
        self.combiner.close_older_than(self.pages_pinned.saturating_sub(patience as u64));
        Slot { page, pin: Some(pin), found }
    }

    fn pin_and_combine(&mut self, page: Tag, queued: usize) -> Option<(Pin, Found)> {
        let counts_as_use = self.ring.is_none();
        let existing = self.loader.memory.frames.pin(page, counts_as_use);
        let was_mapped = existing.is_some();
        let (pin, phase) = match existing {
            Some(found) => found,
            None => {
                if self.loader.layout(page).ok()?.is_remote && !self.has_met_remote_file {
                    self.widen_for_remote_files();
                }
                if self.switches.descending_frames {
                    self.trend.note(page.block());
                }
                let frames = &self.loader.memory.frames;
                let recycled = self.ring.as_mut().and_then(|ring| ring.take(frames));
                frames.pin_or_insert(
                    page,
                    recycled.unwrap_or_else(|| self.loader.take_frame(self.trend.is_descending)),
                    counts_as_use,
                )
            }
        };
        let found = match phase {
            Phase::Empty if !was_mapped || !self.combiner.holds(page) => {
                if let Ok(layout) = self.loader.layout(page) {
                    self.combiner.add(layout, page.block(), self.pages_pinned);
                }
                Found::Miss
            }
            Phase::Empty | Phase::Reading => {
                self.join(page, queued);
                Found::Join
            }
            _ => Found::Hit,
        };
        Some((pin, found))
    }

    #[cold]
    fn widen_for_remote_files(&mut self) {
        let is_default = self.combine_bytes == COMBINE_BYTES;
        let combine_bytes = if is_default { REMOTE_COMBINE_BYTES } else { self.combine_bytes };
        let pool = &self.loader.shared().options;
        let (max_combine, max_read_ahead) =
            limits(pool, self.max_reads, combine_bytes, MAX_REMOTE_WINDOW_BYTES);
        self.distance.widen(max_combine, max_read_ahead);
        self.combiner.max_pages = max_combine;
        self.has_met_remote_file = true;
    }

    /// Rule 6. With joining switched off the stream stands still until the page has arrived.
    fn join(&mut self, page: Tag, queued: usize) {
        self.distance.note_join();
        if !self.switches.joining {
            self.start_run_holding(page, queued);
            self.loader.await_read_of(page);
        }
    }

    fn counter(&mut self, found: Found) -> &mut u64 {
        match found {
            Found::Hit => &mut self.loader.stats.hits,
            Found::Join => &mut self.loader.stats.joins,
            Found::Miss => &mut self.loader.stats.misses,
        }
    }

    /// How long the queue may grow now. Zero while there is too little room to be worth a pass.
    pub(super) fn queue_limit(&mut self, queued: usize, head_is_unread: bool) -> usize {
        let wanted = self.distance.pages().max((1 + self.hits_in_a_row).min(self.prefetch_depth()));
        let limit = self.allowed_pins(wanted, queued);
        let batch = (limit / 8).clamp(1, 32);
        if queued + batch > limit && !head_is_unread {
            return 0;
        }
        if let Some(mut ring) =
            self.ring.take_if(|_| self.loader.stats.misses > self.max_recycled_pages)
        {
            ring.trim(&self.loader.memory.frames, 0);
        }
        if let Some(ring) = &mut self.ring {
            ring.trim(&self.loader.memory.frames, limit.saturating_sub(queued) + batch);
        }
        self.forget_finished_reads();
        let free_reads = self.max_reads.saturating_sub(self.in_flight.len());
        let is_worthwhile = free_reads >= (self.max_reads / 4).min(SUBMIT_BATCH_READS);
        if is_worthwhile || head_is_unread { limit } else { 0 }
    }

    pub(super) fn allowed_pins(&mut self, wanted: usize, in_use: usize) -> usize {
        self.loan.fit(&self.loader.shared().budget, wanted, in_use)
    }

    pub(super) fn prefetch_depth(&self) -> usize {
        if self.switches.header_prefetch || self.switches.tuple_prefetch {
            PREFETCH_PAGES
        } else {
            1
        }
    }

    pub(super) fn may_start_more(&self) -> bool {
        self.in_flight.len() + self.combiner.closed_count() < self.max_reads.max(1)
    }

    fn forget_finished_reads(&mut self) {
        if let Some(oldest) = self.in_flight.first() {
            self.loader.shared().engine.poll(oldest);
            // Reads end roughly in order, and looking at them all for each page would be slow.
            if oldest.is_done() {
                self.in_flight.retain(|read| !read.is_done());
            }
        }
    }

    /// Submits the closed runs as one batch; the open ones too if nothing more can extend them.
    pub(super) fn submit(&mut self, queued: usize, producer_is_done: bool) {
        if producer_is_done {
            self.combiner.close_older_than(u64::MAX);
        }
        let first_new = self.in_flight.len();
        while self.in_flight.len() < self.max_reads {
            let Some(run) = self.combiner.pop_closed() else { break };
            self.begin(run, queued);
        }
        self.submit_from(first_new);
    }

    fn start_run_holding(&mut self, page: Tag, queued: usize) {
        let Some(run) = self.combiner.remove(page) else { return };
        let first_new = self.in_flight.len();
        self.begin(run, queued);
        if first_new < self.max_reads {
            self.submit_from(first_new);
        } else {
            // Over the limit: it stays queued, and the reader performs it when it comes to wait.
            self.distance.note_read(false);
        }
    }

    fn begin(&mut self, run: Run, queued: usize) {
        let (first_new, pages) = (self.in_flight.len(), run.blocks.len());
        if !self.loader.begin_reads(&run.layout, run.blocks, queued, &mut self.in_flight) {
            return;
        }
        if self.copies.is_none() && self.max_reads > 0 {
            self.copies = self.loader.shared().copiers.as_ref().map(|copiers| copiers.enrol());
        }
        let is_large = pages * self.loader.memory.page_size() >= MIN_HANDED_OVER_BYTES;
        let copies = self.copies.as_mut().filter(|_| is_large);
        let is_handed_over = copies.is_some_and(|it| it.hand_over(&self.in_flight[first_new..]));
        for read in self.in_flight.drain(first_new..) {
            if !is_handed_over {
                // Only a copy from the OS cache, and no engine does that faster than this thread.
                self.loader.shared().engine.wait(&read);
            }
            self.distance.note_read(is_handed_over);
        }
        if is_handed_over && self.distance.pages() < COPIES_AHEAD * pages {
            self.distance.note_wait();
        }
    }

    fn submit_from(&mut self, first_new: usize) {
        let batch = &self.in_flight[first_new..];
        if !batch.is_empty() {
            let shared = self.loader.shared();
            let is_remote = |read: &Arc<Read>| read.request().file.is_remote();
            let engine = match self.has_met_remote_file && batch.iter().any(is_remote) {
                true => &shared.fetchers,
                false => &shared.engine,
            };
            engine.submit(batch);
            batch.iter().for_each(|read| self.distance.note_read(!read.is_done()));
        }
    }

    /// Makes the page at the head of the queue valid.
    pub(super) fn deliver(&mut self, slot: &mut Slot, queued: usize) -> Result<(), Error> {
        self.distance.note_delivery();
        let Some(pin) = &mut slot.pin else {
            return self
                .loader
                .layout(slot.page)
                .map(|_| unreachable!("files do not grow or reopen"));
        };
        if self.loader.memory.frames.phase(pin) == Phase::Empty {
            self.start_run_holding(slot.page, queued);
        }
        if let Some(copies) = &self.copies {
            copies.help_while(|| self.loader.memory.frames.phase(pin) == Phase::Reading);
        }
        if self.loader.make_valid(slot.page, pin)? {
            self.distance.note_wait();
        }
        Ok(())
    }

    /// Whether the stream has had nothing but hits for so long that the fast path would serve.
    pub(super) fn is_idle(&self) -> bool {
        self.switches.fast_path
            && self.hits_in_a_row > 0
            && self.distance.is_at_rest()
            && self.in_flight.is_empty()
            && self.combiner.is_empty()
    }

    #[inline(always)]
    pub(super) fn release(&mut self, slot: Slot) {
        let Some(pin) = slot.pin else { return };
        if let (Found::Miss, Some(ring)) = (slot.found, &mut self.ring) {
            ring.push(pin.frame());
        }
        self.loader.memory.frames.unpin(pin);
    }

    /// Releases a page that will be pinned, and so counted, again.
    pub(super) fn release_unseen(&mut self, slot: Slot) {
        if slot.pin.is_some() {
            *self.counter(slot.found) -= 1;
        }
        self.release(slot);
    }

    /// Reads that have started run on and own their frames (rule 5). Whoever has joined one that has
    /// not started reads the page itself (rule 6).
    pub(super) fn abandon_reads(&mut self) {
        self.combiner.clear();
        self.copies = None;
        self.in_flight.drain(..).for_each(|read| read.cancel());
    }

    pub(super) fn restart(&mut self) {
        self.distance.restart();
        self.hits_in_a_row = 0;
    }

    pub(super) fn reservation(&mut self) -> &mut Reservation {
        &mut self.loader.reservation
    }

    pub(super) fn repay_loan(&mut self) {
        self.loan.repay(&self.loader.shared().budget);
    }

    #[inline]
    pub(super) fn valid_page<'a>(&'a self, slot: &'a Slot) -> Option<&'a [u8]> {
        self.loader.memory.valid_page(slot.pin.as_ref()?)
    }

    pub(super) fn phase(&self, slot: &Slot) -> Option<Phase> {
        Some(self.loader.memory.frames.phase(slot.pin.as_ref()?))
    }

    #[inline]
    pub(super) fn prefetch_header(&self, slot: &Slot) {
        if let Some(pin) = slot.pin.as_ref().filter(|_| self.switches.header_prefetch) {
            self.loader.memory.prefetch_header(pin);
        }
    }

    pub(super) fn stats(&self) -> Stats {
        self.loader.stats.clone()
    }
}

impl Drop for LookAhead {
    fn drop(&mut self) {
        self.repay_loan();
        if let Some(ring) = &mut self.ring {
            ring.trim(&self.loader.memory.frames, 0);
        }
    }
}

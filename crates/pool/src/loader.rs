//! Brings pages in for one stream or reader: finds frames, makes reads, and sees pages to validity.

use std::io::ErrorKind::UnexpectedEof;
use std::io::{self};
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use pgsluice_io::{CacheMode, Outcome, Read, Request};

use crate::cache_policy::CachePolicy;
use crate::error::Cause;
use crate::memory::{ClaimedFrames, Memory};
use crate::pool::Shared;
use crate::pool::files::Layout;
use crate::protocol::frames::{Blank, Pin};
use crate::protocol::{Phase, Tag, lock};
use crate::{Error, FileId, Reservation, Stats, StreamOptions};

pub(crate) struct Loader {
    /// Our own reference, which spares every hit two steps through the pool.
    pub(crate) memory: Arc<Memory>,
    pub(crate) stats: Stats,
    pub(crate) reservation: Reservation,
    policy: CachePolicy,
    last_file: Option<Arc<Layout>>,
    after_last_read: Option<Tag>,
    /// A file that could not be prepared. Trying again for each of its pages could take hours.
    unprepared: Option<(FileId, Arc<io::Error>)>,
}

impl Loader {
    pub(crate) fn new(reservation: Reservation, options: &StreamOptions) -> Self {
        let shared = &reservation.pool.shared;
        let os_cache = options.os_cache.unwrap_or(shared.options.os_cache);
        let is_large = options.recycles_frames && options.max_recycled_pages.is_none();
        Self {
            memory: shared.memory.clone(),
            stats: Stats::default(),
            policy: CachePolicy::new(os_cache, shared.engine.method(), is_large),
            reservation,
            last_file: None,
            after_last_read: None,
            unprepared: None,
        }
    }

    #[inline]
    pub(crate) fn shared(&self) -> &Shared {
        &self.reservation.pool.shared
    }

    /// The file of `page`, which is known to have that block.
    #[inline]
    pub(crate) fn layout(&mut self, page: Tag) -> Result<&Arc<Layout>, Error> {
        let id = FileId(page.file());
        if self.last_file.as_ref().is_none_or(|layout| layout.id != id) {
            self.last_file = Some(self.reservation.pool.layout(id)?);
        }
        let layout = self.last_file.as_ref().expect("it was just set");
        if page.block() < layout.page_count {
            Ok(layout)
        } else {
            Err(layout.past_end(page.block()))
        }
    }

    /// A frame for a pin that the budget has granted. There are no more pins than frames, so what
    /// stands in the way is a read that its stream has left behind, or another thread passing by.
    pub(crate) fn take_frame(&self, is_descending: bool) -> Blank {
        loop {
            if let Some(blank) = self.memory.frames.take_any(is_descending) {
                return blank;
            }
            match self.memory.flights.any() {
                Some(read) => _ = self.shared().engine.wait(&read),
                None => std::thread::yield_now(),
            }
        }
    }

    /// Appends to `reads` what it takes to read those of `blocks` that nobody has begun. Returns
    /// whether the OS cache holds them all. `distance` is only for the statistics.
    pub(crate) fn begin_reads(
        &mut self,
        layout: &Layout,
        blocks: Range<u32>,
        distance: usize,
        reads: &mut Vec<Arc<Read>>,
    ) -> bool {
        // The pages stay empty, and whoever comes to one of them gets the error.
        if self.prepare(layout, blocks.start).is_err() {
            return false;
        }
        let file = layout.id.0;
        let previous_end = self.after_last_read.replace(Tag::new(file, blocks.end));
        let sequential = previous_end == Some(Tag::new(file, blocks.start));
        let (segment, bytes) = layout.locate(blocks.start, blocks.len());
        let choice = self.policy.choose(segment, bytes, sequential);
        let Self { memory, stats, .. } = self;
        memory.flights.begin(&memory.frames, file, blocks, |first_page, claims| {
            let (_, bytes) = layout.locate(first_page.block(), claims.len());
            stats.reads += 1;
            stats.direct_reads += u64::from(choice.mode == CacheMode::Direct);
            stats.read_bytes += bytes.end - bytes.start;
            stats.largest_read_bytes = stats.largest_read_bytes.max(bytes.end - bytes.start);
            stats.distance_sum += distance as u64;
            stats.max_distance = stats.max_distance.max(distance as u64);
            let request = Request { file: segment.clone(), bytes, mode: choice.mode, sequential };
            let frames = ClaimedFrames { memory: memory.clone(), first_page, claims };
            let read = Read::new(request, Box::new(frames));
            reads.push(read.clone());
            read
        });
        choice.is_cached
    }

    fn prepare(&mut self, layout: &Layout, block: u32) -> Result<(), Arc<io::Error>> {
        if let Some((_, error)) = self.unprepared.as_ref().filter(|(id, _)| *id == layout.id) {
            return Err(error.clone());
        }
        let prepared = layout.segment(block).prepare();
        prepared.map_err(|error| self.unprepared.insert((layout.id, error.into())).1.clone())
    }

    /// Blocks until the pinned page is valid. Returns whether a read in flight kept us waiting.
    pub(crate) fn make_valid(&mut self, page: Tag, pin: &mut Pin) -> Result<bool, Error> {
        let mut waited = false;
        loop {
            match self.memory.frames.phase(pin) {
                Phase::Valid => return Ok(waited),
                Phase::Loaded => self.check(page, pin)?,
                Phase::Reading => waited |= self.await_read_of(page),
                Phase::Empty => self.read_alone(page)?,
                Phase::Detached => unreachable!("a pinned frame stays in the map"),
            }
        }
    }

    /// Returns whether the page's read was still under way.
    pub(crate) fn await_read_of(&mut self, page: Tag) -> bool {
        let Some(read) = self.memory.flights.find(page) else { return false };
        self.shared().engine.poll(&read);
        let is_pending = !read.is_done();
        if is_pending {
            self.wait(&read);
        }
        is_pending
    }

    /// The first reader checks a page just before it uses it, when that also warms the CPU's cache.
    fn check(&mut self, page: Tag, pin: &mut Pin) -> Result<(), Error> {
        self.layout(page)?;
        let (Some(layout), Some(bytes)) = (&self.last_file, self.memory.unchecked_page(pin)) else {
            return Ok(());
        };
        let verdict = layout.check(page.block(), bytes);
        match verdict {
            Ok(()) => self.memory.frames.mark_valid(pin),
            Err(_) => self.memory.frames.discard(pin),
        }
        verdict
    }

    /// Rule 6. A failure is reported only from here, so it always names the very block at fault.
    fn read_alone(&mut self, page: Tag) -> Result<(), Error> {
        let (layout, block) = (self.layout(page)?.clone(), page.block());
        let unreadable = |error: Arc<io::Error>| {
            Cause::Read { file: layout.segment(block).name().to_owned(), block, error }.into_error()
        };
        self.prepare(&layout, block).map_err(unreadable)?;
        let mut reads = Vec::with_capacity(1);
        self.begin_reads(&layout, block..block + 1, 1, &mut reads);
        match reads.first().and_then(|read| self.wait(read).error.as_ref()) {
            None => Ok(()),
            Some(error) if error.kind() == UnexpectedEof => Err(layout.past_end(block)),
            Some(error) => Err(unreadable(error.clone())),
        }
    }

    fn wait<'read>(&mut self, read: &'read Arc<Read>) -> &'read Outcome {
        let start = Instant::now();
        let outcome = self.shared().engine.wait(read);
        self.stats.waits += 1;
        self.stats.wait_time += start.elapsed();
        outcome
    }
}

impl Drop for Loader {
    fn drop(&mut self) {
        *lock(&self.shared().totals) += &self.stats;
    }
}

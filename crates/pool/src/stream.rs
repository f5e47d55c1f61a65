//! The read stream: block numbers in, pinned pages out, in the same order.
//!
//! ```text
//!  producer ──► queue of pinned frames, up to the distance ──► reader
//!                  │ misses                       ▲
//!                  ▼                              │ done
//!               open runs ──► closed runs ──► reads in flight
//! ```
//!
//! Looking ahead pins a frame for each block at once, and `LookAhead` sees to the reads. A page is
//! waited for and checked only when it reaches the head of the queue.
//!
//! While every page is a hit the stream is on its **fast path**: it keeps just enough pages pinned
//! to prefetch them into the CPU's cache, and does no other bookkeeping. A new stream starts there.

mod combiner;
mod distance;
mod loan;
mod look_ahead;
mod ring;

use std::collections::VecDeque;
use std::fmt;
use std::ops::Deref;

use self::look_ahead::{LookAhead, Slot};
use crate::protocol::{Phase, Tag};
use crate::{Error, FileId, PinHolder, Pool, Reservation, Stats, StreamOptions};

/// How far ahead a page's header is prefetched: enough pages to cover the latency of memory.
const PREFETCH_PAGES: usize = 16;
/// The fast path looks this often whether the pool wants its pins back.
const FAST_PAGES_PER_CHECK: u32 = 256;

/// A page that its stream keeps pinned until it is asked for the next.
#[derive(Clone, Copy, Debug)]
pub struct Page<'stream> {
    bytes: &'stream [u8],
    tag: Tag,
}

impl<'stream> Page<'stream> {
    /// The page's contents.
    #[inline]
    pub fn bytes(&self) -> &'stream [u8] {
        self.bytes
    }

    /// The file that it came from.
    #[inline]
    pub fn file(&self) -> FileId {
        FileId(self.tag.file())
    }

    /// Its number in that file.
    #[inline]
    pub fn block(&self) -> u32 {
        self.tag.block()
    }
}

impl Deref for Page<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.bytes
    }
}

/// Delivers the pages that a producer names, each with its payload, and reads them ahead of time.
///
/// The producer is an iterator of (file, block, payload). When it returns `None` the stream pauses:
/// it delivers what it has, and asks for more only after [`resume`](Self::resume) or
/// [`reset`](Self::reset).
pub struct ReadStream<P, T> {
    producer: P,
    is_paused: bool,
    /// Taken from the producer and not pinned. These come before its next.
    put_back: VecDeque<(Tag, T)>,
    queue: VecDeque<(Slot, T)>,
    current: Option<Slot>,
    /// What was current when the stream was parked.
    parked_on: Option<Tag>,
    /// How many pages the fast path keeps pinned. None when off the fast path.
    fast_depth: Option<usize>,
    fast_pages_until_check: u32,
    ahead: LookAhead,
}

impl<P: Iterator<Item = (FileId, u32, T)>, T> ReadStream<P, T> {
    pub(crate) fn new(reservation: Reservation, producer: P, options: StreamOptions) -> Self {
        let ahead = LookAhead::new(reservation, &options);
        Self {
            producer,
            is_paused: false,
            put_back: VecDeque::new(),
            queue: VecDeque::new(),
            current: None,
            parked_on: None,
            fast_depth: ahead.switches.fast_path.then_some(0),
            fast_pages_until_check: 0,
            ahead,
        }
    }

    /// The next page and its payload, or `None` when the producer has paused and all is delivered.
    ///
    /// An error stands for one page. The stream can go on with the page after it.
    #[inline(always)]
    pub fn next_page(&mut self) -> Result<Option<(Page<'_>, T)>, Error> {
        if let Some(slot) = self.current.take() {
            self.ahead.release(slot);
        }
        if !self.top_up_with_hits() {
            self.look_ahead();
            if let Some((slot, _)) = self.queue.get(PREFETCH_PAGES - 1).or(self.queue.back()) {
                self.ahead.prefetch_header(slot);
            }
        }
        let Some((slot, payload)) = self.queue.pop_front() else { return Ok(None) };
        let slot = self.current.insert(slot);
        if self.fast_depth.is_none() {
            self.ahead.deliver(slot, self.queue.len() + 1)?;
        }
        let bytes = self.ahead.valid_page(slot).expect("a delivered page is valid");
        Ok(Some((Page { bytes, tag: slot.page }, payload)))
    }

    /// The fast path. Returns false if the stream is off it, or has just met a miss.
    #[inline(always)]
    fn top_up_with_hits(&mut self) -> bool {
        let Some(mut depth) = self.fast_depth else { return false };
        if self.fast_pages_until_check == 0 {
            depth = self.adjust_fast_depth(depth);
        }
        self.fast_pages_until_check -= 1;
        while self.queue.len() < depth {
            let Some((page, payload)) = self.pull() else { break };
            let Some(slot) = self.ahead.pin_if_valid(page) else {
                self.put_back.push_front((page, payload));
                self.fast_depth = None;
                return false;
            };
            self.ahead.prefetch_header(&slot);
            self.queue.push_back((slot, payload));
        }
        true
    }

    /// Grows by one for each page delivered, so that a reader who stops early pays for little.
    #[cold]
    fn adjust_fast_depth(&mut self, depth: usize) -> usize {
        let wanted = (depth + 1).min(self.ahead.prefetch_depth());
        let granted = self.ahead.allowed_pins(wanted, self.queue.len());
        let is_settled = granted <= depth && self.queue.len() < granted;
        self.fast_pages_until_check = if is_settled { FAST_PAGES_PER_CHECK } else { 1 };
        *self.fast_depth.insert(granted)
    }

    #[inline(never)]
    fn look_ahead(&mut self) {
        let head_is_unread =
            self.queue.front().is_none_or(|(slot, _)| self.ahead.phase(slot) == Some(Phase::Empty));
        let limit = self.ahead.queue_limit(self.queue.len(), head_is_unread);
        if limit == 0 {
            return;
        }
        while self.queue.len() < limit && (self.queue.is_empty() || self.ahead.may_start_more()) {
            let Some((page, payload)) = self.pull() else { break };
            let slot = self.ahead.pin(page, self.queue.len());
            self.queue.push_back((slot, payload));
        }
        self.ahead.submit(self.queue.len(), self.is_paused && self.put_back.is_empty());

        let all_valid = || self.queue.iter().all(|(slot, _)| self.ahead.valid_page(slot).is_some());
        if self.ahead.is_idle() && all_valid() {
            self.ahead.restart();
            self.fast_depth = Some(self.queue.len());
            self.fast_pages_until_check = 0;
        }
    }

    #[inline(always)]
    fn pull(&mut self) -> Option<(Tag, T)> {
        if !self.put_back.is_empty() || self.is_paused {
            return self.put_back.pop_front();
        }
        let next = self.producer.next();
        self.is_paused = next.is_none();
        next.map(|(file, block, payload)| (Tag::new(file.0, block), payload))
    }
}

impl<P, T> ReadStream<P, T> {
    /// The page that was delivered last, unless the stream has since moved on or been reset.
    #[inline]
    pub fn current(&self) -> Option<Page<'_>> {
        self.page_in(self.current.as_ref()?)
    }

    /// The page that comes `skip` places after the next, with its payload, if it is ready now.
    /// Meant for prefetching parts of it into the CPU's cache.
    #[inline]
    pub fn peek(&self, skip: usize) -> Option<(Page<'_>, &T)> {
        let (slot, payload) = self.queue.get(skip)?;
        Some((self.page_in(slot)?, payload))
    }

    #[inline]
    fn page_in<'a>(&'a self, slot: &'a Slot) -> Option<Page<'a>> {
        Some(Page { bytes: self.ahead.valid_page(slot)?, tag: slot.page })
    }

    /// The producer, which has already given out the blocks that the stream holds ahead.
    #[inline]
    pub fn producer(&self) -> &P {
        &self.producer
    }

    /// Lets the caller give the producer more work, before [`resume`](Self::resume) or
    /// [`reset`](Self::reset).
    #[inline]
    pub fn producer_mut(&mut self) -> &mut P {
        &mut self.producer
    }

    /// Asks a paused producer again. What the stream has learned about the distance is kept.
    #[inline]
    pub fn resume(&mut self) {
        self.is_paused = false;
    }

    /// Forgets every block that was looked ahead to, unpins all, and starts afresh with whatever the
    /// producer gives next.
    pub fn reset(&mut self) {
        self.put_back.clear();
        self.parked_on = None;
        for slot in
            self.current.take().into_iter().chain(self.queue.drain(..).map(|(slot, _)| slot))
        {
            self.ahead.release(slot);
        }
        self.ahead.abandon_reads();
        self.ahead.restart();
        self.is_paused = false;
        self.fast_depth = self.ahead.switches.fast_path.then_some(0);
        self.fast_pages_until_check = 0;
    }

    /// Gives the pins of the look-ahead back to the pool, and loses no block. Call it before leaving
    /// the stream idle for long, as when waiting for a slow consumer.
    pub fn release_look_ahead(&mut self) {
        while let Some((slot, payload)) = self.queue.pop_back() {
            self.put_back.push_front((slot.page, payload));
            self.ahead.release_unseen(slot);
        }
        self.ahead.abandon_reads();
        self.ahead.repay_loan();
        self.fast_pages_until_check = 0;
    }

    /// What this stream has done so far.
    pub fn stats(&self) -> Stats {
        self.ahead.stats()
    }
}

impl<P, T> PinHolder for ReadStream<P, T> {
    fn park(&mut self) {
        self.release_look_ahead();
        if let Some(slot) = self.current.take() {
            self.parked_on = self.ahead.valid_page(&slot).map(|_| slot.page);
            self.ahead.release_unseen(slot);
        }
        self.ahead.reservation().give_back();
    }

    fn unpark(&mut self, pins: &mut Reservation) -> Result<(), Error> {
        *self.ahead.reservation() = pins.take_one();
        let Some(page) = self.parked_on.take() else { return Ok(()) };
        self.current = self.ahead.pin_if_valid(page);
        if self.current.is_none() {
            self.fast_depth = None;
            let slot = self.current.insert(self.ahead.pin(page, 0));
            self.ahead.deliver(slot, 1)?;
        }
        Ok(())
    }
}

impl<P, T> Drop for ReadStream<P, T> {
    fn drop(&mut self) {
        self.reset();
    }
}

impl<P, T> fmt::Debug for ReadStream<P, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReadStream").field("pages_ahead", &self.queue.len()).finish_non_exhaustive()
    }
}

impl Pool {
    /// Opens a stream that stands alone. See [`Pool::reserve`] for several that work together.
    pub fn stream<P, T>(&self, producer: P, options: StreamOptions) -> ReadStream<P, T>
    where
        P: Iterator<Item = (FileId, u32, T)>,
    {
        Reservation::empty(self).stream(producer, options)
    }
}

impl Reservation {
    /// Opens a stream of the pages that `producer` names.
    pub fn stream<P, T>(&mut self, producer: P, options: StreamOptions) -> ReadStream<P, T>
    where
        P: Iterator<Item = (FileId, u32, T)>,
    {
        ReadStream::new(self.take_one(), producer, options)
    }
}

//! Sorts records by the bytes of their keys, in bounded memory.
//!
//! Each thread fills a [`Feeder`], which sorts what it holds into a run. Runs stay in memory while
//! there is room, and go to scratch after that. [`Sorted`] merges them.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Result, Scratch};

const RUN_BYTES: usize = 8 << 20;
/// The lengths of the key and of the value.
const HEADER_BYTES: usize = 12;
/// For reading all the runs that are in scratch.
const MERGE_BYTES: usize = 32 << 20;
const READ_BYTES: Range<usize> = 8 << 10..256 << 10;

pub struct Sorter {
    scratch: Arc<Scratch>,
    /// With the memory that more of them may take.
    runs: Mutex<(Vec<Run>, usize)>,
}

#[derive(Default)]
struct Run {
    /// Begins with the next record, from `start` on.
    bytes: Vec<u8>,
    start: usize,
    /// What is yet to be read from scratch.
    rest: Range<u64>,
}

/// The key and the value of the record that `bytes` begin with.
#[inline]
fn record(bytes: &[u8]) -> (&[u8], &[u8]) {
    let (key_len, len) = lengths(bytes);
    bytes[HEADER_BYTES..len].split_at(key_len)
}

/// Of the key, and of the whole record.
#[inline]
fn lengths(bytes: &[u8]) -> (usize, usize) {
    let [a, b, c, d, value @ ..] = *bytes.first_chunk::<HEADER_BYTES>().expect("we wrote it");
    let key = u32::from_le_bytes([a, b, c, d]) as usize;
    (key, HEADER_BYTES + key + u64::from_le_bytes(value) as usize)
}

/// It decides most comparisons.
#[inline]
fn prefix(key: &[u8]) -> u128 {
    let (mut bytes, len) = ([0; 16], key.len().min(16));
    bytes[..len].copy_from_slice(&key[..len]);
    u128::from_be_bytes(bytes)
}

impl Sorter {
    pub fn new(scratch: Arc<Scratch>, memory_bytes: usize) -> Self {
        Self { scratch, runs: Mutex::new((Vec::new(), memory_bytes)) }
    }

    pub fn feeder(&self) -> Feeder<'_> {
        Feeder { sorter: self, bytes: Vec::new(), places: Vec::new(), sorted: Vec::new() }
    }

    /// Records of one key come in no particular order.
    pub fn finish(self) -> Result<Sorted> {
        let (scratch, (runs, _)) = (self.scratch, self.runs.into_inner());
        let read_bytes = (MERGE_BYTES / runs.len().max(1)).clamp(READ_BYTES.start, READ_BYTES.end);
        let mut sorted = Sorted { scratch, heads: BinaryHeap::new(), read_bytes, has_begun: false };
        for run in runs {
            let mut head = Head { prefix: 0, run: Box::new(run) };
            if head.load(&sorted.scratch, read_bytes, false)? {
                sorted.heads.push(Reverse(head));
            }
        }
        Ok(sorted)
    }
}

/// What it still holds is lost unless it is flushed.
pub struct Feeder<'a> {
    sorter: &'a Sorter,
    bytes: Vec<u8>,
    places: Vec<(u128, usize)>,
    sorted: Vec<u8>,
}

impl Feeder<'_> {
    /// The value is its parts together.
    #[inline]
    pub fn push(&mut self, key: &[u8], parts: &[&[u8]]) -> Result<()> {
        let len: usize = parts.iter().map(|part| part.len()).sum();
        self.places.push((prefix(key), self.bytes.len()));
        self.bytes.extend_from_slice(&(key.len() as u32).to_le_bytes());
        self.bytes.extend_from_slice(&(len as u64).to_le_bytes());
        self.bytes.extend_from_slice(key);
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
        if self.bytes.len() >= RUN_BYTES { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        let Self { sorter, bytes, places, sorted } = self;
        if places.is_empty() {
            return Ok(());
        }
        let key = |at: usize| record(&bytes[at..]).0;
        // This sort is quick on what is in order already, as much of it is.
        places.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| key(a.1).cmp(key(b.1))));
        sorted.clear();
        sorted.reserve(bytes.len());
        for (_, at) in places.drain(..) {
            sorted.extend_from_slice(&bytes[at..][..lengths(&bytes[at..]).1]);
        }
        bytes.clear();
        {
            let (runs, room) = &mut *sorter.runs.lock();
            if let Some(left) = room.checked_sub(sorted.capacity()) {
                *room = left;
                runs.push(Run { bytes: std::mem::take(sorted), ..Run::default() });
                return Ok(());
            }
        }
        let start = sorter.scratch.allocate(sorted.len() as u64);
        sorter.scratch.write_at(sorted, start)?;
        let rest = start..start + sorted.len() as u64;
        sorter.runs.lock().0.push(Run { rest, ..Run::default() });
        Ok(())
    }
}

struct Head {
    prefix: u128,
    run: Box<Run>,
}

impl Head {
    #[inline]
    fn held(&self) -> &[u8] {
        &self.run.bytes[self.run.start..]
    }

    #[inline]
    fn key(&self) -> &[u8] {
        &self.held()[HEADER_BYTES..][..lengths(self.held()).0]
    }

    /// Reads the next record's key, or all of it. False if there is none.
    #[inline]
    fn load(&mut self, scratch: &Scratch, read_bytes: usize, is_whole: bool) -> Result<bool> {
        let run = &mut *self.run;
        loop {
            let held = &run.bytes[run.start..];
            let (key, whole) = if held.len() < HEADER_BYTES { (0, 0) } else { lengths(held) };
            let needed = if is_whole { whole } else { HEADER_BYTES + key };
            if held.len() >= needed {
                self.prefix = prefix(&held[HEADER_BYTES..][..key]);
                return Ok(true);
            } else if run.rest.is_empty() {
                return Ok(false);
            }
            let (kept, left) = (held.len(), (run.rest.end - run.rest.start) as usize);
            let more = (needed.max(read_bytes) - kept).min(left);
            run.bytes.copy_within(std::mem::take(&mut run.start).., 0);
            run.bytes.resize(kept + more, 0);
            run.bytes.shrink_to(read_bytes);
            scratch.read_exact_at(&mut run.bytes[kept..], run.rest.start)?;
            run.rest.start += more as u64;
        }
    }
}

impl Ord for Head {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.prefix.cmp(&other.prefix).then_with(|| self.key().cmp(other.key()))
    }
}

impl PartialOrd for Head {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Head {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Head {}

pub struct Sorted {
    scratch: Arc<Scratch>,
    heads: BinaryHeap<Reverse<Head>>,
    read_bytes: usize,
    has_begun: bool,
}

impl Sorted {
    /// The next key and its value.
    #[inline]
    pub fn advance(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        if std::mem::replace(&mut self.has_begun, true)
            && let Some(mut first) = self.heads.peek_mut()
        {
            let head = &mut first.0;
            head.run.start += lengths(&head.run.bytes[head.run.start..]).1;
            if !head.load(&self.scratch, self.read_bytes, false)? {
                PeekMut::pop(first);
            }
        }
        // Only the first run holds a long value, or all of them together might not fit.
        if let Some(mut first) = self.heads.peek_mut()
            && first.0.held().len() < lengths(first.0.held()).1
        {
            first.0.load(&self.scratch, self.read_bytes, true)?;
        }
        Ok(self.heads.peek().map(|head| record(head.0.held())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merges_runs_from_memory_and_from_scratch() {
        let sorter = Sorter::new(Arc::new(Scratch::new(None)), RUN_BYTES * 3 / 2);
        let key = |number: u64| format!("a prefix that all keys share {}", number * 7919 % 50_021);
        let value = |key: &str| key.repeat(if key.ends_with("0000") { 20_000 } else { 20 });
        let mut feeder = sorter.feeder();
        for key in (0..50_000).map(key) {
            feeder.push(key.as_bytes(), &[value(&key).as_bytes(), b"."]).unwrap();
        }
        feeder.flush().unwrap();
        let (mut sorted, mut keys) =
            (sorter.finish().unwrap(), Vec::from_iter((0..50_000).map(key)));
        keys.sort();
        for key in keys {
            let value = value(&key) + ".";
            assert!(sorted.advance().unwrap() == Some((key.as_bytes(), value.as_bytes())), "{key}");
        }
        assert!(sorted.advance().unwrap().is_none());
    }
}

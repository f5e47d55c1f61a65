//! The reads in flight, by the pages that they cover, so that others can join them (rule 6).
//!
//! Frames enter and leave `Reading` under this table's lock. So whoever sees a frame being read
//! and then takes the lock finds either its read, or the frame finished.

use std::collections::BTreeMap;
use std::ops::Range;

use super::frames::{Claim, Frames};
use super::{Tag, lock};
use crate::sync::Mutex;

pub(crate) struct Flights<R> {
    by_first_page: Mutex<BTreeMap<Tag, Flight<R>>>,
}

struct Flight<R> {
    last_page: Tag,
    read: R,
}

impl<R: Clone> Flights<R> {
    pub(crate) fn new() -> Self {
        Self { by_first_page: Mutex::new(BTreeMap::new()) }
    }

    /// Claims those of `blocks` that wait to be read, and makes one read of each unbroken stretch.
    /// `make_read` runs under the lock, and must not block.
    pub(crate) fn begin(
        &self,
        frames: &Frames,
        file: u32,
        mut blocks: Range<u32>,
        mut make_read: impl FnMut(Tag, Vec<Claim>) -> R,
    ) {
        let mut flights = lock(&self.by_first_page);
        while !blocks.is_empty() {
            let first = blocks.start;
            let mut claims = Vec::with_capacity(blocks.len());
            claims.extend(blocks.by_ref().map_while(|block| frames.claim(Tag::new(file, block))));
            if !claims.is_empty() {
                let last_page = Tag::new(file, first + (claims.len() as u32 - 1));
                let read = make_read(Tag::new(file, first), claims);
                flights.insert(Tag::new(file, first), Flight { last_page, read });
            }
        }
    }

    /// Ends the read that began at `first_page`, of which `filled_pages` arrived.
    pub(crate) fn end(
        &self,
        frames: &Frames,
        first_page: Tag,
        claims: Vec<Claim>,
        filled_pages: usize,
    ) {
        let mut flights = lock(&self.by_first_page);
        for (index, claim) in claims.into_iter().enumerate() {
            frames.finish(claim, index < filled_pages);
        }
        flights.remove(&first_page);
    }

    pub(crate) fn find(&self, page: Tag) -> Option<R> {
        let flights = lock(&self.by_first_page);
        let (_, flight) = flights.range(..=page).next_back()?;
        (page <= flight.last_page).then(|| flight.read.clone())
    }

    pub(crate) fn any(&self) -> Option<R> {
        lock(&self.by_first_page).values().next().map(|flight| flight.read.clone())
    }
}

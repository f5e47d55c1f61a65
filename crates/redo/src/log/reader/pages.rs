//! The WAL's pages by their addresses.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use pgsluice_base::{ProgressInternals, Result};
use pgsluice_format::wal::{PAGE_BYTES, PageStart};
use pgsluice_format::{Lsn, Malformed};
use pgsluice_pool::{FileId, ReadStream, StreamOptions};

use crate::log::{Log, Segment};

/// How far to read ahead where a record leaves the plan.
const UNPLANNED_PAGES: u64 = 4;

/// Pauses at a page that there is no file for.
struct Plan<'log> {
    log: &'log Log,
    /// Of page numbers, ascending.
    ranges: VecDeque<Range<u64>>,
    current: Option<(u64, Arc<Segment>)>,
    is_confined_to_current: bool,
}

impl Plan<'_> {
    fn locate(&mut self, page: u64) -> Result<Option<(FileId, u32)>> {
        let per_segment = self.log.geometry.segment_bytes / PAGE_BYTES;
        let (number, block) = (page / per_segment, (page % per_segment) as u32);
        if !self.is_confined_to_current
            && self.current.as_ref().is_none_or(|(current, _)| *current != number)
        {
            self.current = self.log.segment(number)?.map(|segment| (number, segment));
        }
        let segment = self
            .current
            .as_ref()
            .filter(|(current, segment)| *current == number && block < segment.pages.page_count());
        Ok(segment.map(|(_, segment)| (segment.pages.id(), block)))
    }
}

impl Iterator for Plan<'_> {
    type Item = (FileId, u32, u64);

    fn next(&mut self) -> Option<Self::Item> {
        while self.ranges.pop_front_if(|range| range.is_empty()).is_some() {}
        let page = self.ranges.front_mut()?.next()?;
        // An error comes up again if the page is ever needed.
        let (file, block) = self.locate(page).ok()??;
        Some((file, block, page))
    }
}

pub(super) struct Pages<'log> {
    stream: ReadStream<Plan<'log>, u64>,
    current: Option<u64>,
    pub(super) last_sound: Lsn,
}

impl<'log> Pages<'log> {
    pub(super) fn new(
        log: &'log Log,
        only: Option<(u64, Arc<Segment>)>,
        plan: impl IntoIterator<Item = Range<Lsn>>,
    ) -> Self {
        let mut ranges: VecDeque<Range<u64>> = VecDeque::new();
        for bytes in plan {
            let start = (bytes.start.0 / PAGE_BYTES).max(ranges.back().map_or(0, |last| last.end));
            ranges.extend(
                Some(start..bytes.end.0.div_ceil(PAGE_BYTES)).filter(|range| !range.is_empty()),
            );
        }
        let plan = Plan { log, ranges, is_confined_to_current: only.is_some(), current: only };
        let stream = log.pool.stream(plan, StreamOptions::new().recycles_frames(true));
        Self { stream, current: None, last_sound: Lsn(0) }
    }

    /// The inner error says why the page is no part of the log.
    #[inline]
    pub(super) fn get(&mut self, address: Lsn) -> Result<Result<(&[u8], PageStart), Malformed>> {
        let number = address.0 / PAGE_BYTES;
        if self.current != Some(number) && !self.advance_to(number)? {
            return Ok(Err(Malformed::Truncated("the WAL")));
        }
        let page = self.stream.current().expect("it was just delivered").bytes();
        let start = self.stream.producer().log.check_page(page, address);
        self.last_sound = if start.is_ok() { address } else { self.last_sound };
        Ok(start.map(|start| (page, start)))
    }

    fn advance_to(&mut self, number: u64) -> Result<bool> {
        self.stream.producer().log.progress.check()?;
        self.current = self.stream.next_page().ok().flatten().map(|(_, number)| number);
        if self.current != Some(number) {
            let plan = self.stream.producer_mut();
            if plan.locate(number)?.is_none() {
                return Ok(false);
            }
            let end = number + UNPLANNED_PAGES;
            plan.ranges
                .iter_mut()
                .take_while(|range| range.start < end)
                .for_each(|range| range.start = end);
            plan.ranges.push_front(number..end);
            self.stream.reset();
            self.current = self.stream.next_page()?.map(|(_, number)| number);
        }
        Ok(self.current == Some(number))
    }
}

//! The visible tuples of a heap, in the order of its pages.

use std::ops::Range;
use std::sync::Arc;

use pgsluice_base::{Error, Result};
use pgsluice_format::heap::{self, HeapTuple};
use pgsluice_format::page::{HEADER_BYTES, LINE_POINTER_BYTES, LinePointer, LineState, Page};
use pgsluice_format::{BlockNumber, Malformed, Tid};
use pgsluice_pool::{FileId, PinHolder, ReadStream, Reservation, prefetch};
use pgsluice_storage::{RelationFile, Storage, Transactions};

use super::Course;
use crate::visible::Visible;
use crate::{Direction, TidRange};

/// Far enough to hide the latency of memory, and a miss in the TLB, where a page has a single row.
const PREFETCH_PAGES_AHEAD: usize = 12;
/// Of each page. Where there are more, the CPU soon sees their order.
const MAX_PREFETCHED_TUPLES: usize = 16;

/// The blocks that one of several scans is to read.
pub type BlockRanges = Box<dyn Iterator<Item = Range<u32>> + Send>;

struct Blocks {
    file: FileId,
    direction: Direction,
    current: Range<u32>,
    /// Asked only when `current` is used up: in a parallel scan, asking takes the range.
    later: Option<BlockRanges>,
}

impl Iterator for Blocks {
    type Item = (FileId, u32, ());

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        while self.current.is_empty() {
            self.current = self.later.as_mut()?.next()?;
        }
        let block = if self.direction == Direction::Forward {
            self.current.next()
        } else {
            self.current.next_back()
        };
        Some((self.file, block?, ()))
    }
}

pub struct SeqScan {
    file: Arc<RelationFile>,
    stream: ReadStream<Blocks, ()>,
    tids: TidRange,
    pub(crate) prefetches_tuples: bool,
    pub(crate) visible: Visible,
    /// If present, a bad tuple goes here and costs only itself. Otherwise it fails its page.
    pub(crate) passed_over: Option<Vec<Error>>,
}

impl SeqScan {
    /// Reads the blocks of the course, or else those of `ranges`.
    pub(crate) fn new(
        storage: &Storage,
        file: &Arc<RelationFile>,
        course: &Course,
        ranges: Option<BlockRanges>,
        pins: &mut Reservation,
    ) -> Self {
        let (Course { tids, direction, .. }, options) = (*course, course.sweep(storage, file));
        let current = if ranges.is_some() { 0..0 } else { tids.blocks(file.page_count()) };
        Self {
            stream: pins
                .stream(Blocks { file: file.id(), direction, current, later: ranges }, options),
            file: file.clone(),
            tids,
            prefetches_tuples: false,
            visible: Visible::default(),
            passed_over: None,
        }
    }

    pub(crate) fn restart(&mut self, tids: TidRange, direction: Direction) {
        let current = tids.blocks(self.file.page_count());
        *self.stream.producer_mut() =
            Blocks { file: self.file.id(), direction, current, later: None };
        self.stream.reset();
        self.visible.clear();
        self.tids = tids;
    }

    #[inline]
    pub(crate) fn advance(&mut self, transactions: &mut Transactions) -> Result<Option<Tid>> {
        self.gather(transactions)?;
        Ok(self.visible.advance())
    }

    /// Goes on to a page that has tuples left, if there is one.
    #[inline(always)]
    pub(crate) fn gather(&mut self, transactions: &mut Transactions) -> Result<()> {
        while self.visible.left().is_empty() && self.next_page(transactions)? {}
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn page(&self) -> Page<'_> {
        Page::new(self.stream.current().expect("the scan stands on a page").bytes())
    }

    /// The tuples of the next page, if they are worth prefetching whole.
    #[inline]
    pub(crate) fn coming_tuples(&self) -> &[u8] {
        let is_dense = self.prefetches_tuples && self.visible.lines.len() > MAX_PREFETCHED_TUPLES;
        let coming = self.stream.peek(0).filter(|_| is_dense && self.visible.delivered == 0);
        coming
            .and_then(|(page, ())| page.bytes().get(Page::new(page.bytes()).upper()..))
            .unwrap_or_default()
    }

    /// The tuple that `advance` came to.
    #[inline(always)]
    pub(crate) fn tuple(&self) -> Result<HeapTuple<'_>, Malformed> {
        HeapTuple::new(self.page().item(self.visible.current())?)
    }

    /// Counts the tuples that are left, or whole pages of them until there are `enough`.
    pub(crate) fn count(&mut self, transactions: &mut Transactions, enough: u64) -> Result<u64> {
        let mut count = self.visible.left().len() as u64;
        while count < enough && self.next_page(transactions)? {
            count += self.visible.lines.len() as u64;
        }
        self.visible.clear();
        Ok(count)
    }

    #[inline(always)]
    fn next_page(&mut self, transactions: &mut Transactions) -> Result<bool> {
        self.visible.clear();
        let Some((page, ())) = self.stream.next_page()? else { return Ok(false) };
        let (block, page) = (BlockNumber(page.block()), Page::new(page.bytes()));
        match lone_line(page, block, &self.tids) {
            Some(line) => {
                self.visible.block = block;
                self.visible.lines.push((1, line));
                self.prefetch_like([line]);
            }
            None => self.list_visible(transactions)?,
        }
        Ok(true)
    }

    /// Goes on through pages that each have a lone tuple, while `visit` returns true. There, listing
    /// the tuple would cost as much as reading it. The scan's own faults pass through `explain`.
    #[inline(always)]
    pub(crate) fn visit_lone_tuples(
        &mut self,
        transactions: &mut Transactions,
        explain: impl Fn(Error) -> Error,
        mut visit: impl FnMut(Tid, Page<'_>, LinePointer) -> Result<bool>,
    ) -> Result<()> {
        self.visible.clear();
        while let Some((page, ())) = self.stream.next_page().map_err(|it| explain(it.into()))? {
            let (block, page) = (BlockNumber(page.block()), Page::new(page.bytes()));
            let Some(line) = lone_line(page, block, &self.tids) else {
                return self.list_visible(transactions).map_err(explain);
            };
            let goes_on = visit(Tid { block, offset: 1 }, page, line)?;
            self.prefetch_like([line]);
            if !goes_on {
                break;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn list_visible(&mut self, transactions: &mut Transactions) -> Result<()> {
        let page = self.stream.current().expect("it was just delivered");
        let (block, page) = (BlockNumber(page.block()), Page::new(page.bytes()));
        self.visible.block = block;
        let is_plain = page.is_all_visible()
            && self.tids.covers(block)
            && page.lines().fold(true, |all, (_, line)| all & (line.state() == LineState::Normal));
        if is_plain {
            self.visible.lines.extend(page.lines());
        } else {
            self.pick_visible(transactions).inspect_err(|_| self.visible.clear())?;
        }
        if self.stream.producer().direction == Direction::Backward {
            self.visible.lines.reverse();
        }
        self.prefetch_like(self.visible.lines.iter().take(MAX_PREFETCHED_TUPLES).map(|it| it.1));
        Ok(())
    }

    /// A table's pages are much alike, so this page's places stand in for those of a coming one.
    #[inline(always)]
    fn prefetch_like(&self, lines: impl IntoIterator<Item = LinePointer>) {
        if self.prefetches_tuples
            && let Some((ahead, ())) = self.stream.peek(PREFETCH_PAGES_AHEAD)
        {
            lines.into_iter().for_each(|line| prefetch_tuple(Page::new(ahead.bytes()), line));
        }
    }

    #[inline(never)]
    fn pick_visible(&mut self, transactions: &mut Transactions) -> Result<()> {
        let page = Page::new(self.stream.current().expect("it was just delivered").bytes());
        if page.is_new() {
            return self.file.check_zeros(transactions.storage(), self.visible.block);
        }
        for (offset, line) in page.lines() {
            let tid = Tid { block: self.visible.block, offset };
            if line.state() != LineState::Normal || !self.tids.contains(tid) {
                continue;
            }
            if !page.is_all_visible() {
                match (is_visible(&self.file, page, tid, line, transactions), &mut self.passed_over)
                {
                    (Ok(true), _) => {}
                    (Ok(false), _) => continue,
                    (Err(error), Some(passed_over)) => {
                        passed_over.push(error);
                        continue;
                    }
                    (Err(error), None) => return Err(error),
                }
            }
            self.visible.lines.push((offset, line));
        }
        Ok(())
    }

    pub(crate) fn visit_holders(&mut self, visit: &mut impl FnMut(&mut dyn PinHolder)) {
        visit(&mut self.stream);
    }

    pub(crate) fn release_look_ahead(&mut self) {
        self.stream.release_look_ahead();
    }

    pub(crate) fn stats(&self) -> pgsluice_pool::Stats {
        self.stream.stats()
    }
}

/// Of a page that has one tuple, which is wanted and visible to all.
#[inline(always)]
fn lone_line(page: Page<'_>, block: BlockNumber, tids: &TidRange) -> Option<LinePointer> {
    let is_lone = page.lower() == HEADER_BYTES + LINE_POINTER_BYTES
        && page.is_all_visible()
        && tids.contains(Tid { block, offset: 1 });
    is_lone.then(|| page.line(1))?.filter(|line| line.state() == LineState::Normal)
}

fn is_visible(
    file: &RelationFile,
    page: Page<'_>,
    tid: Tid,
    line: LinePointer,
    transactions: &mut Transactions,
) -> Result<bool> {
    let tuple = page
        .item(line)
        .and_then(HeapTuple::new)
        .map_err(|error| file.locate(tid, Error::damaged(error)))?;
    transactions.is_visible(tuple).map_err(|error| file.locate(tid, error))
}

#[inline]
fn prefetch_tuple(page: Page<'_>, line: LinePointer) {
    prefetch(&page.bytes()[(line.offset() + heap::at::INFOMASK2) % pgsluice_format::PAGE_SIZE]);
}

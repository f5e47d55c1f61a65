//! The tuples that a heap's records made and removed.
//!
//! A record names the tuple that it removes, and does not hold it. So its page is replayed, and the
//! tuple is taken from there just after the change. Where the WAL has no image of the page, the stored
//! one stands in. That may be of a later time, so a tuple counts only if it bears the record's XID.

use std::ops::ControlFlow;
use std::sync::Arc;

use pgsluice_base::{ProgressInternals, Result, threads};
use pgsluice_format::heap::{HeapTuple, at};
use pgsluice_format::page::{LineState, Page};
use pgsluice_format::relation::{Fork, Locator};
use pgsluice_format::wal::Layout;
use pgsluice_format::wal::heap::{HeapRecord, flags, offsets};
use pgsluice_format::wal::opcodes::{RM_HEAP_ID, RM_HEAP2_ID};
use pgsluice_format::{Lsn, PageBytes, Reader, Tid, Xid};
use rustc_hash::FxHashMap;

use super::rebuild::Watcher;
use super::{Base, changed};
use crate::Replay;
use crate::change::{Action, Change, NO_BLOCK};
use crate::journal::Span;
use crate::log::reader::{self, Cursor, Stop};

const SPANS_PER_TASK: usize = 64;
/// What a record has of a tuple's header.
const LOGGED_HEADER_BYTES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Inserted,
    /// The new version, in an update.
    Replacing,
    Deleted,
    Replaced,
    /// An update deleted it, to insert it into another partition.
    MovedAway,
}

impl Role {
    pub const ALL: [Self; 5] =
        [Self::Inserted, Self::Replacing, Self::Deleted, Self::Replaced, Self::MovedAway];

    #[inline]
    pub fn is_removal(self) -> bool {
        !matches!(self, Self::Inserted | Self::Replacing)
    }
}

/// What a record did to one tuple.
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    /// The end of the record.
    pub lsn: Lsn,
    /// Its place among the record's.
    pub order: u16,
    pub xid: Xid,
    pub tid: Tid,
    pub role: Role,
    /// What it left as the `xmax` of a tuple that it removed.
    xmax: u32,
}

#[derive(Clone, Copy)]
pub struct Tuple<'a> {
    pub xmin: Xid,
    /// From `infomask2` on.
    pub packed: &'a [u8],
}

impl<'a> From<HeapTuple<'a>> for Tuple<'a> {
    #[inline]
    fn from(tuple: HeapTuple<'a>) -> Self {
        Self { xmin: tuple.xmin(), packed: &tuple.bytes()[at::INFOMASK2..] }
    }
}

/// Takes one thread's share, in no order.
pub trait TupleSink: Send {
    /// With no tuple if neither the WAL nor the files have it any more.
    fn take(&mut self, touch: &Touch, tuple: Option<Tuple<'_>>) -> Result<()>;
}

pub type Wanted<'a> = &'a (dyn Fn(Xid) -> bool + Sync);

/// A speculative insertion counts when it is confirmed.
#[inline(always)]
fn for_each_touch(
    record: HeapRecord<'_>,
    (lsn, xid): (Lsn, Xid),
    [block, old_block]: [u32; 2],
    mut visit: impl FnMut(Touch),
) {
    let mut touch = |order: u16, tid: Tid, role: Role, xmax: u32| {
        visit(Touch { lsn, order, xid, tid, role, xmax })
    };
    match record {
        HeapRecord::Insert { flags, .. } if flags & flags::INSERT_IS_SPECULATIVE != 0 => {}
        HeapRecord::Delete { flags, .. } if flags & flags::DELETE_IS_RETRACTION != 0 => {}
        HeapRecord::Insert { offset, .. } | HeapRecord::Confirm { offset } => {
            touch(0, Tid::new(block, offset), Role::Inserted, 0)
        }
        HeapRecord::InsertMany { count, offsets: listed, .. } => {
            let mut listed = offsets(listed);
            for order in 0..count {
                touch(
                    order,
                    Tid::new(block, listed.next().unwrap_or(order + 1)),
                    Role::Inserted,
                    0,
                );
            }
        }
        HeapRecord::Delete { mark, flags } => {
            let moves = flags & flags::DELETE_MOVES_PARTITION != 0;
            let role = if moves { Role::MovedAway } else { Role::Deleted };
            touch(0, Tid::new(block, mark.offset), role, mark.xmax)
        }
        HeapRecord::Update { old, new_offset, .. } => {
            let old_block = if old_block == NO_BLOCK { block } else { old_block };
            touch(0, Tid::new(old_block, old.offset), Role::Replaced, old.xmax);
            touch(1, Tid::new(block, new_offset), Role::Replacing, 0);
        }
        _ => {}
    }
}

impl Replay {
    /// What the wanted transactions did in a heap, with no page read. There is one sum for each thread.
    pub fn fold_touches<Sum: Default + Send>(
        &self,
        locator: Locator,
        is_wanted: Wanted<'_>,
        add: impl Fn(&mut Sum, Touch) + Sync,
    ) -> Result<Vec<Sum>> {
        let spans = self.journal.forks.get(&(locator, Fork::Main)).map_or(&[][..], |it| &it.spans);
        let work = |tasks: &mut dyn Iterator<Item = &[Span]>| {
            let mut sum = Sum::default();
            for spans in tasks {
                self.read_touches(locator, spans, is_wanted, |touch| add(&mut sum, touch))?;
            }
            Ok(sum)
        };
        threads::share(self.threads, spans.chunks(SPANS_PER_TASK).collect(), work)
            .into_iter()
            .collect()
    }

    fn read_touches(
        &self,
        locator: Locator,
        spans: &[Span],
        is_wanted: Wanted<'_>,
        mut visit: impl FnMut(Touch),
    ) -> Result<()> {
        let (log, mut layout, mut verdict) = (&*self.log, Layout::default(), (Xid(0), false));
        let mut reader = reader::Reader::new(log, spans.iter().map(|span| span.lsns.clone()));
        for span in spans {
            log.progress.check()?;
            let mut cursor = Cursor { next: span.lsns.start, last: None };
            // The survey found all this sound.
            let stop = reader.read(&mut cursor, span.lsns.end, |record| {
                let (xid, manager) = (record.xid(), record.manager());
                if !matches!(manager, RM_HEAP_ID | RM_HEAP2_ID) {
                    return Ok(ControlFlow::Continue(()));
                } else if verdict.0 != xid {
                    verdict = (xid, is_wanted(xid));
                }
                if !verdict.1 {
                    return Ok(ControlFlow::Continue(()));
                }
                let parsed = layout.parse(&record, log.geometry.version).and_then(|body| {
                    Ok((body, HeapRecord::parse(manager, record.info(), body.main)?))
                });
                let Ok((body, heap)) = parsed else { return Ok(ControlFlow::Break(Stop::Asked)) };
                if let Some(first) = body.block(0).filter(|block| block.locator == locator) {
                    let blocks = [first.block.0, body.block(1).map_or(NO_BLOCK, |it| it.block.0)];
                    for_each_touch(heap, (record.end, xid), blocks, &mut visit);
                }
                Ok(ControlFlow::Continue(()))
            })?;
            if stop != Stop::Bound {
                return Err(changed(&log.name_at(cursor.next)));
            }
        }
        Ok(())
    }

    /// Gives the sinks what the wanted transactions did in a heap, with the tuples.
    pub fn tuple_changes<S: TupleSink>(
        self: &Arc<Self>,
        (locator, base): (Locator, &dyn Base),
        is_wanted: Wanted<'_>,
        new_sink: impl Fn() -> S,
    ) -> Result<Vec<S>> {
        let note = |pages: &mut FxHashMap<u32, Lsn>, block: u32, lsn: Lsn| {
            let last = pages.entry(block).or_default();
            *last = lsn.max(*last);
        };
        let shares =
            self.fold_touches(locator, is_wanted, |pages, it| note(pages, it.tid.block.0, it.lsn))?;
        let mut pages = FxHashMap::default();
        pages.reserve(shares.iter().map(|share: &FxHashMap<_, _>| share.len()).sum());
        shares.into_iter().flatten().for_each(|(block, lsn)| note(&mut pages, block, lsn));
        if pages.is_empty() {
            return Ok(Vec::new());
        }
        let new_picker = || Picker { sink: new_sink(), is_wanted, verdict: (Xid(0), false) };
        let pickers = self.plan_until_dropped(locator, base)?.watch(pages, new_picker)?;
        Ok(pickers.into_iter().map(|picker| picker.sink).collect())
    }

    /// Where the WAL cuts a main fork down to nothing.
    pub fn emptyings(&self, locator: Locator) -> impl Iterator<Item = Lsn> {
        let records = self.journal.forks.get(&(locator, Fork::Main));
        let cuts = records.into_iter().flat_map(|records| &records.truncations);
        cuts.filter(|(_, blocks)| *blocks == 0).map(|(lsn, _)| *lsn)
    }
}

struct Picker<'a, S> {
    sink: S,
    is_wanted: Wanted<'a>,
    verdict: (Xid, bool),
}

impl<S: TupleSink> Watcher for Picker<'_, S> {
    #[inline]
    fn after(&mut self, block: u32, page: Option<&PageBytes>, change: &Change<'_>) -> Result<()> {
        if change.action == Action::Image || !matches!(change.manager, RM_HEAP_ID | RM_HEAP2_ID) {
            return Ok(());
        } else if self.verdict.0 != change.xid {
            self.verdict = (change.xid, (self.is_wanted)(change.xid));
        }
        let record = HeapRecord::parse(change.manager, change.info, change.main);
        let (Ok(record), true) = (record, self.verdict.1) else { return Ok(()) };
        let (blocks, mut outcome) = ([change.blocks[0], change.blocks[1]], Ok(()));
        for_each_touch(record, (change.lsn, change.xid), blocks, |touch| {
            if touch.tid.block.0 == block && outcome.is_ok() {
                let stored = page.and_then(|page| on_page(Page::new(page), &touch));
                let tuple = stored.or_else(|| in_record(record, change.data, &touch));
                outcome = self.sink.take(&touch, tuple);
            }
        });
        outcome
    }
}

#[inline]
fn on_page<'a>(page: Page<'a>, touch: &Touch) -> Option<Tuple<'a>> {
    let line = page.line(touch.tid.offset).filter(|line| line.state() == LineState::Normal)?;
    let tuple = page.item(line).and_then(HeapTuple::new).ok()?;
    let is_the_one = match touch.role.is_removal() {
        // Freezing puts the updater in the place of its multixact.
        true => [touch.xmax, touch.xid.0].contains(&tuple.raw_xmax()),
        false => tuple.xmin() == touch.xid,
    };
    is_the_one.then(|| tuple.into())
}

#[cold]
fn in_record<'a>(record: HeapRecord<'_>, data: &'a [u8], touch: &Touch) -> Option<Tuple<'a>> {
    const KEEPS_PART: u8 = flags::UPDATE_KEEPS_PREFIX | flags::UPDATE_KEEPS_SUFFIX;
    let packed = match (record, touch.role) {
        (HeapRecord::Insert { .. }, _) => data,
        (HeapRecord::Update { flags, .. }, Role::Replacing) if flags & KEEPS_PART == 0 => data,
        (HeapRecord::InsertMany { .. }, _) => {
            let mut reader = Reader::new(data, "a heap record");
            let mut next = || {
                let len: u16 = reader.member().ok()?;
                reader.take(LOGGED_HEADER_BYTES + usize::from(len)).ok()
            };
            std::iter::from_fn(&mut next).nth(touch.order.into())?
        }
        _ => return None,
    };
    (packed.len() >= LOGGED_HEADER_BYTES).then_some(Tuple { xmin: touch.xid, packed })
}

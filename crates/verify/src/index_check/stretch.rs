//! What an index must hold for some blocks of its table, in four bytes for each line pointer.

use std::hash::{DefaultHasher, Hash, Hasher};

use pgsluice_access::{Course, HeapScan, TidRange};
use pgsluice_base::{ProgressInternals, Result};
use pgsluice_cluster::Projection;
use pgsluice_format::heap::HeapTuple;
use pgsluice_format::page::{LineState, Page};
use pgsluice_format::tuple::Length;
use pgsluice_format::{BlockNumber, Tid};
use pgsluice_pool::StreamOptions;
use pgsluice_storage::{Transactions, visible_version};
use pgsluice_values::stored;

use super::IndexCheck;
use super::walk::Entry;

/// No entry may point here: it is unused, or a later version of a row that began elsewhere.
const NO_ROW: u32 = 0;
/// An entry may outlive its row, with any key.
const DEAD_ROW: u32 = 1;
const TICKED_OFF: u32 = 2;
/// From here on, a slot is the hash of the values that a live row's entry must have.
const FIRST_HASH: u32 = 3;

pub(super) struct Stretch {
    first: u32,
    /// Where each block's slots begin, and where the last one's end.
    starts: Vec<u32>,
    slots: Vec<u32>,
}

fn hash<'a>(values: impl Iterator<Item = Option<&'a [u8]>>) -> u32 {
    let mut hasher = DefaultHasher::new();
    values.for_each(|value| value.hash(&mut hasher));
    (hasher.finish() as u32).max(FIRST_HASH)
}

impl Stretch {
    /// Takes blocks from `first` on until the memory is full, and at least one.
    pub(super) fn read(check: &IndexCheck, first: u32, memory_bytes: usize) -> Result<Self> {
        let (part, index) = (check.part(), &check.definition.tree);
        let mut stretch = Self { first, starts: vec![0], slots: Vec::new() };
        let mut pins =
            part.heap().storage.pool.reserve(HeapScan::sequential_pins(part.heap()) + 2)?;
        let projection =
            Projection::new(&check.table, index.positions.iter().flatten().copied().collect());
        let course = Course {
            tids: TidRange::new(Tid::new(first, 0)..),
            keeps_pages: None,
            ..Course::once_through()
        };
        let mut rows = projection.scan(part, &course, None, &mut pins);
        rows.stop_at_damage();
        // An index holds a `name` without its padding.
        let is_name: Vec<_> = (index.positions.iter().zip(&index.attributes))
            .filter_map(|(at, attribute)| at.map(|_| attribute.storage.length == Length::CString))
            .collect();
        // The scan knows only live rows, so the same pages are read beside it for their line pointers.
        let blocks = (first..part.page_count()).map(|block| (part.heap().file.id(), block, ()));
        let mut pages = pins.stream(blocks, StreamOptions::new().recycles_frames(true));
        let mut transactions = Transactions::new(part.heap().storage.clone(), pins.reader());
        let (mut next_row, mut roots) = (rows.advance()?, Vec::new());
        while let Some((page, ())) = pages.next_page()? {
            part.heap().storage.root.workspace().progress.check()?;
            let (block, page) = (BlockNumber(page.block()), Page::new(page.bytes()));
            let start = stretch.slots.len();
            roots.clear();
            roots.extend(0..=page.line_count());
            for (offset, line) in page.lines() {
                let is_root = match line.state() {
                    LineState::Unused => false,
                    LineState::Normal => {
                        !page.item(line).and_then(HeapTuple::new).is_ok_and(HeapTuple::is_heap_only)
                    }
                    LineState::Redirect | LineState::Dead => true,
                };
                stretch.slots.push(if is_root { DEAD_ROW } else { NO_ROW });
                let live = visible_version(page, offset, &mut transactions);
                let live =
                    live.map_err(|error| part.heap().file.locate(Tid { block, offset }, error))?;
                live.into_iter().for_each(|(live, _)| roots[usize::from(live)] = offset);
            }
            while let Some(tid) = next_row.filter(|tid| tid.block == block) {
                let row = rows.slot()?;
                let values = is_name.iter().enumerate().map(|(at, is_name)| {
                    row.stored(at).map(|value| if *is_name { stored::name(value) } else { value })
                });
                let root = usize::from(roots[usize::from(tid.offset)]);
                stretch.slots[start + root - 1] = hash(values);
                next_row = rows.advance()?;
            }
            stretch.starts.push(stretch.slots.len() as u32);
            let held = stretch.slots.len() + stretch.starts.len();
            if held >= (memory_bytes / size_of::<u32>()).min(i32::MAX as usize) {
                break;
            }
        }
        Ok(stretch)
    }

    /// The block after its last.
    pub(super) fn end(&self) -> u32 {
        self.first + (self.starts.len() - 1) as u32
    }

    /// Returns what is wrong with the entry.
    pub(super) fn tick_off(
        &mut self,
        check: &IndexCheck,
        entry: &Entry<'_>,
    ) -> Option<&'static str> {
        let at = entry.row.block.0.checked_sub(self.first)? as usize;
        let [start, end] = *self.starts.get(at..)?.first_chunk()?;
        let slots = &mut self.slots[start as usize..end as usize];
        let slot = slots.get_mut(usize::from(entry.row.offset).wrapping_sub(1));
        let Some(slot) = slot.filter(|slot| **slot != NO_ROW) else {
            return Some("points where no row begins");
        };
        if *slot == DEAD_ROW {
            return None;
        }
        let columns = entry.key.values.iter().zip(&check.definition.tree.positions);
        let values = columns.filter_map(|(value, position)| position.map(|_| value.as_deref()));
        match std::mem::replace(slot, TICKED_OFF) {
            TICKED_OFF => Some("is not the only one"),
            due => (due != hash(values)).then_some("has other values than the row"),
        }
    }

    /// The live rows that no entry pointed at.
    pub(super) fn unticked(&self) -> impl Iterator<Item = Tid> {
        (self.first..).zip(self.starts.windows(2)).flat_map(|(block, bounds)| {
            let slots = (1..).zip(&self.slots[bounds[0] as usize..bounds[1] as usize]);
            let unticked = slots.filter(|(_, slot)| **slot >= FIRST_HASH);
            unticked.map(move |(offset, _)| Tid::new(block, offset))
        })
    }
}

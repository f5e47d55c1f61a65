//! Finds the wanted values of many tuples on one page, a column at a time.
//!
//! Within a tuple each value's place depends on the one before. Across tuples nothing does, so these
//! loops keep the CPU busy where a walk through one tuple would wait. They handle plain values only,
//! and give up on anything else, damage included: the decoder then takes each row by itself.

use pgsluice_format::heap::{HeapTuple, MAX_TUPLES_PER_PAGE};
use pgsluice_format::page::{LinePointer, Page};
use pgsluice_format::tuple::{Length, Storage};
use pgsluice_format::varlena::Form;
use pgsluice_format::{PAGE_SIZE, PageBytes};
use pgsluice_pool::{CACHE_LINE_BYTES, prefetch};

use super::attribute::StoredAttribute;

pub(crate) const MAX_ROWS: usize = MAX_TUPLES_PER_PAGE;
/// The null bits of this many attributes are at hand at a time.
const WORD_BITS: usize = u32::BITS as usize;

/// Where a value lies in its page. No value begins at 0, so that stands for a null.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span(u32);

impl Span {
    #[inline]
    fn new(start: u32, len: u32) -> Self {
        Self(start | len << 16)
    }

    #[inline]
    pub(crate) fn of(self, page: &PageBytes) -> Option<&[u8]> {
        let (start, len) = (usize::from(self.0 as u16), (self.0 >> 16) as usize);
        (start != 0).then(|| &page[start..start + len])
    }
}

struct Step {
    storage: Storage,
    /// Its place in `spans`, if it is wanted.
    slot: Option<usize>,
}

pub(crate) struct PageDeformer {
    /// One for each attribute up to the last that is wanted.
    steps: Vec<Step>,
    /// A tuple with fewer attributes needs a value from the catalog, and one with more is damaged.
    usual_counts: std::ops::RangeInclusive<usize>,
    /// For each wanted column, its slot.
    slots: Vec<usize>,
    /// The last takes those that are not wanted.
    spans: Vec<[Span; MAX_ROWS]>,
    /// For each tuple: how far the walk has come, where it must end, and which values are not null.
    cursors: [u32; MAX_ROWS],
    ends: [u32; MAX_ROWS],
    present: [u32; MAX_ROWS],
}

impl PageDeformer {
    pub(crate) fn new(attributes: &[StoredAttribute], outputs: &[usize]) -> Box<Self> {
        let step_count = outputs.iter().max().map_or(0, |last| last + 1);
        let slot = |step: usize| outputs.iter().position(|output| *output == step);
        let steps =
            (0..step_count).map(|at| Step { storage: attributes[at].storage, slot: slot(at) });
        let with_default = outputs.iter().filter(|at| attributes[**at].missing.is_some());
        Box::new(Self {
            steps: steps.collect(),
            usual_counts: with_default.max().map_or(0, |last| last + 1)..=attributes.len(),
            slots: outputs.iter().filter_map(|output| slot(*output)).collect(),
            spans: vec![[Span::default(); MAX_ROWS]; outputs.len() + 1],
            cursors: [0; MAX_ROWS],
            ends: [0; MAX_ROWS],
            present: [0; MAX_ROWS],
        })
    }

    #[inline]
    pub(crate) fn column(&self, column: usize) -> &[Span; MAX_ROWS] {
        &self.spans[self.slots[column]]
    }

    /// Returns the tuples' size, or None if it gives up. Meanwhile `coming` is prefetched, a part
    /// with each column: the CPU would drop most of it if asked for all at once.
    pub(crate) fn locate(
        &mut self,
        page: Page<'_>,
        lines: &[(u16, LinePointer)],
        coming: &[u8],
    ) -> Option<usize> {
        let mut coming = coming.iter().step_by(CACHE_LINE_BYTES);
        let lines_per_step = coming.len().div_ceil(self.steps.len().max(1));
        let (cursors, ends) = (&mut self.cursors[..lines.len()], &mut self.ends[..lines.len()]);
        let present = &mut self.present[..lines.len()];
        let (mut always_present, mut bytes) = (u32::MAX, 0);
        for (row, (_, line)) in lines.iter().enumerate() {
            let fields = HeapTuple::new(page.item(*line).ok()?).ok()?.fields().ok()?;
            if !self.usual_counts.contains(&fields.count) {
                return None;
            }
            ends[row] = line.bytes().end as u32;
            cursors[row] = ends[row] - fields.data.len() as u32;
            present[row] = fields.present_bits(0);
            always_present &= present[row];
            bytes += fields.data.len();
        }
        for (index, step) in self.steps.iter().enumerate() {
            coming.by_ref().take(lines_per_step).for_each(prefetch);
            if index > 0 && index % WORD_BITS == 0 {
                always_present = load_present_bits(page, lines, index, present)?;
            }
            let (bit, unwanted) = (1 << (index % WORD_BITS), self.spans.len() - 1);
            let spans = &mut self.spans[step.slot.unwrap_or(unwanted)][..lines.len()];
            let rows = cursors.iter_mut().zip(spans);
            if always_present & bit != 0 {
                step.take(page.bytes(), rows)?;
            } else {
                let not_null = rows.zip(&*present).filter_map(|((cursor, span), present)| {
                    *span = Span::default();
                    (present & bit != 0).then_some((cursor, span))
                });
                step.take(page.bytes(), not_null)?;
            }
        }
        // A cursor only moves forward, so this one check covers every value.
        let overruns = cursors.iter().zip(ends).fold(false, |any, (at, end)| any | (*at > *end));
        (!overruns).then_some(bytes)
    }
}

#[inline(never)]
fn load_present_bits(
    page: Page<'_>,
    lines: &[(u16, LinePointer)],
    first: usize,
    present: &mut [u32],
) -> Option<u32> {
    lines.iter().zip(present).try_fold(u32::MAX, |always, ((_, line), present)| {
        *present = HeapTuple::new(page.item(*line).ok()?).ok()?.fields().ok()?.present_bits(first);
        Some(always & *present)
    })
}

impl Step {
    /// Moves each cursor past this attribute. Tuples are aligned, so places in the page are as theirs.
    #[inline(never)]
    fn take<'a>(
        &self,
        page: &PageBytes,
        rows: impl Iterator<Item = (&'a mut u32, &'a mut Span)>,
    ) -> Option<()> {
        match self.storage.length {
            Length::Fixed(len) => {
                let padding = u32::from(self.storage.alignment) - 1;
                for (cursor, span) in rows {
                    let start = (*cursor + padding) & !padding;
                    (*cursor, *span) = (start + u32::from(len), Span::new(start, len.into()));
                }
            }
            Length::Varlena => {
                for (cursor, span) in rows {
                    let header = u32::from(page[*cursor as usize % PAGE_SIZE]);
                    if header & 1 == 1 && header != 1 {
                        *span = Span::new(*cursor + 1, (header >> 1) - 1);
                        *cursor += header >> 1;
                    } else {
                        *span = self.take_long(page, cursor)?;
                    }
                }
            }
            Length::CString => return None,
        }
        Some(())
    }

    #[cold]
    fn take_long(&self, page: &PageBytes, cursor: &mut u32) -> Option<Span> {
        let mut offset = *cursor as usize;
        let (form, range) = self.storage.locate(page, &mut offset).ok()?;
        *cursor = offset as u32;
        let is_ready = form == Form::Plain || self.slot.is_none();
        is_ready.then(|| Span::new(range.start as u32, range.len() as u32))
    }
}

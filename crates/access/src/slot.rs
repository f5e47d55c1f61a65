//! What a scan hands out: one row's stored values, or those of many rows a column at a time.

use pgsluice_base::{Error, Result};
use pgsluice_format::page::LinePointer;
use pgsluice_format::{BlockNumber, PageBytes, Tid};
use pgsluice_values::ValueError;

use super::decoder::{Decoder, Place};
use super::deform::PageDeformer;
use super::heap::Origin;

/// Takes a scan's rows, many at a time where they are plain enough.
pub trait RowSink {
    /// The most rows that it wants in the next step. With 0 the scan pauses.
    fn room(&mut self) -> usize;

    fn take_many(&mut self, rows: &mut Slots<'_>) -> Result<()>;

    fn take_one(&mut self, row: &Slot<'_>) -> Result<()>;
}

/// The row that a scan stands on.
pub struct Slot<'scan> {
    pub(crate) tid: Tid,
    pub(crate) data: &'scan [u8],
    pub(crate) decoder: &'scan Decoder,
    pub(crate) origin: &'scan Origin,
}

impl<'scan> Slot<'scan> {
    #[inline]
    pub fn tid(&self) -> Tid {
        self.tid
    }

    /// The value's bytes, out of TOAST and decompressed, without a header.
    #[inline(always)]
    pub fn stored(&self, column: usize) -> Option<&'scan [u8]> {
        match self.decoder.places[self.decoder.outputs[column]] {
            Place::Null => None,
            Place::Tuple { start, end } => Some(&self.data[start as usize..end as usize]),
            Place::Scratch { start, end } => Some(&self.decoder.scratch[start..end]),
        }
    }

    /// About what its values take, decompressed.
    #[inline]
    pub fn size_bytes(&self) -> usize {
        self.data.len() + self.decoder.scratch.len()
    }

    #[cold]
    pub fn value_error(&self, column: usize, cause: ValueError) -> Error {
        self.origin.value_error(self.tid, column, cause)
    }
}

/// Rows of one page.
pub struct Slots<'scan> {
    pub(crate) page: &'scan PageBytes,
    pub(crate) block: BlockNumber,
    pub(crate) lines: &'scan [(u16, LinePointer)],
    pub(crate) deformer: &'scan PageDeformer,
    /// Those of `lines` that are still wanted.
    pub(crate) kept: &'scan mut Vec<u16>,
    pub(crate) size_bytes: usize,
    pub(crate) origin: &'scan Origin,
}

impl Slots<'_> {
    #[inline]
    pub fn count(&self) -> usize {
        self.kept.len()
    }

    /// At least what their values take.
    #[inline]
    pub fn size_bytes(&self) -> usize {
        if self.count() == self.lines.len() {
            return self.size_bytes;
        }
        self.kept.iter().map(|row| self.lines[usize::from(*row)].1.size()).sum()
    }

    /// For each row, what [`Slot::stored`] would give.
    #[inline]
    pub fn stored(&self, column: usize) -> impl ExactSizeIterator<Item = Option<&[u8]>> + Clone {
        let (spans, page) = (self.deformer.column(column), self.page);
        self.kept.iter().map(move |row| spans[usize::from(*row)].of(page))
    }

    /// Drops the rows whose value in `column` fails `test`.
    #[inline]
    pub fn retain(&mut self, column: usize, test: impl Fn(Option<&[u8]>) -> bool) {
        let (spans, kept, mut count) = (self.deformer.column(column), &mut self.kept[..], 0);
        // Unlike `Vec::retain`, this has no branch to mispredict.
        for at in 0..kept.len() {
            let row = kept[at];
            kept[count] = row;
            count += usize::from(test(spans[usize::from(row)].of(self.page)));
        }
        self.kept.truncate(count);
    }

    #[cold]
    pub fn value_error(&self, row: usize, column: usize, cause: ValueError) -> Error {
        let tid = Tid { block: self.block, offset: self.lines[usize::from(self.kept[row])].0 };
        self.origin.value_error(tid, column, cause)
    }
}

//! Rows of one page, for a reader that takes them a column at a time.

use pgsluice_base::{Error, Result};
use pgsluice_format::page::LinePointer;
use pgsluice_format::{BlockNumber, PageBytes, Tid};
use pgsluice_values::ValueError;

use super::deform::PageDeformer;
use super::row::value_error;
use super::{Projection, Row};
use crate::Part;

/// Takes a scan's rows, many at a time where they are plain enough.
pub trait RowSink {
    /// The most rows that it wants in the next step. With 0 the scan pauses.
    fn room(&mut self) -> usize;

    fn take_many(&mut self, rows: &mut Rows<'_>) -> Result<()>;

    fn take_one(&mut self, row: &Row<'_>) -> Result<()>;
}

/// The visible tuples of the page that a scan stands on, in the order of the scan.
#[derive(Default)]
pub(super) struct Visible {
    pub(super) block: BlockNumber,
    pub(super) lines: Vec<(u16, LinePointer)>,
    pub(super) delivered: usize,
}

impl Visible {
    #[inline]
    pub(super) fn clear(&mut self) {
        self.lines.clear();
        self.delivered = 0;
    }

    #[inline]
    pub(super) fn left(&self) -> &[(u16, LinePointer)] {
        &self.lines[self.delivered..]
    }

    #[inline]
    pub(super) fn advance(&mut self) -> Option<Tid> {
        let (offset, _) = *self.lines.get(self.delivered)?;
        self.delivered += 1;
        Some(Tid { block: self.block, offset })
    }

    /// Of the tuple that `advance` came to.
    #[inline]
    pub(super) fn current(&self) -> LinePointer {
        self.lines[self.delivered - 1].1
    }
}

pub struct Rows<'scan> {
    pub(super) page: &'scan PageBytes,
    pub(super) block: BlockNumber,
    pub(super) lines: &'scan [(u16, LinePointer)],
    pub(super) deformer: &'scan PageDeformer,
    /// Those of `lines` that are still wanted.
    pub(super) kept: &'scan mut Vec<u16>,
    pub(super) size_bytes: usize,
    pub(super) projection: &'scan Projection,
    pub(super) part: &'scan Part,
}

impl Rows<'_> {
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

    /// For each row, what [`Row::stored`] would give.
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
        value_error(self.part, tid, &self.projection.columns[column], cause)
    }
}

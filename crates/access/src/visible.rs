//! The visible tuples of the page that a scan stands on, in the order of the scan.

use pgsluice_format::page::LinePointer;
use pgsluice_format::{BlockNumber, Tid};

#[derive(Default)]
pub(crate) struct Visible {
    pub(crate) block: BlockNumber,
    pub(crate) lines: Vec<(u16, LinePointer)>,
    pub(crate) delivered: usize,
}

impl Visible {
    #[inline]
    pub(crate) fn clear(&mut self) {
        self.lines.clear();
        self.delivered = 0;
    }

    #[inline]
    pub(crate) fn left(&self) -> &[(u16, LinePointer)] {
        &self.lines[self.delivered..]
    }

    #[inline]
    pub(crate) fn advance(&mut self) -> Option<Tid> {
        let (offset, _) = *self.lines.get(self.delivered)?;
        self.delivered += 1;
        Some(Tid { block: self.block, offset })
    }

    /// Of the tuple that `advance` came to.
    #[inline]
    pub(crate) fn current(&self) -> LinePointer {
        self.lines[self.delivered - 1].1
    }
}

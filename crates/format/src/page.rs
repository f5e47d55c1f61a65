//! The slotted page that tables and indexes share.
//!
//! ```text
//! 0        24             lower      upper           special    8192
//! │ header │ line pointers │   free   │ items, last first │ special │
//! ```

use std::ops::Range;

use crate::checksum::page_checksum;
use crate::{BlockNumber, Lsn, MAX_ALIGN, Malformed, PAGE_SIZE, PageBytes};

pub const HEADER_BYTES: usize = 24;
pub const LINE_POINTER_BYTES: usize = 4;

/// Where the header's fields are.
pub mod at {
    pub const CHECKSUM: usize = 8;
    pub const FLAGS: usize = 10;
    pub const LOWER: usize = 12;
    pub const UPPER: usize = 14;
    pub const SPECIAL: usize = 16;
    pub const SIZE_AND_VERSION: usize = 18;
    pub const PRUNE_XID: usize = 20;
}

pub const HAS_FREE_LINES: u16 = 0x1;
pub const FULL: u16 = 0x2;
pub const ALL_VISIBLE: u16 = 0x4;
/// The page size, and layout version 4.
pub const SIZE_AND_VERSION: u16 = PAGE_SIZE as u16 | 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineState {
    Unused,
    Normal,
    /// The root of a HOT chain whose first tuples are gone. Its offset names another line pointer.
    Redirect,
    Dead,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LinePointer(pub u32);

impl From<[u8; LINE_POINTER_BYTES]> for LinePointer {
    #[inline]
    fn from(bytes: [u8; LINE_POINTER_BYTES]) -> Self {
        Self(u32::from_le_bytes(bytes))
    }
}

impl LinePointer {
    #[inline]
    pub fn new(state: LineState, offset: usize, len: usize) -> Self {
        Self(offset as u32 | (state as u32) << 15 | (len as u32) << 17)
    }

    #[inline]
    pub fn state(self) -> LineState {
        match self.0 >> 15 & 3 {
            0 => LineState::Unused,
            1 => LineState::Normal,
            2 => LineState::Redirect,
            _ => LineState::Dead,
        }
    }

    #[inline]
    pub fn offset(self) -> usize {
        (self.0 & 0x7FFF) as usize
    }

    #[inline]
    pub fn size(self) -> usize {
        (self.0 >> 17) as usize
    }

    #[inline]
    pub fn bytes(self) -> Range<usize> {
        self.offset()..self.offset() + self.size()
    }
}

#[derive(Clone, Copy)]
pub struct Page<'a>(&'a PageBytes);

impl<'a> Page<'a> {
    /// Panics unless `bytes` is one page long: its length never comes from stored data.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes.try_into().expect("a page has 8192 bytes"))
    }

    #[inline]
    pub fn bytes(self) -> &'a PageBytes {
        self.0
    }

    #[inline]
    pub fn field(self, at: usize) -> u16 {
        u16::from_le_bytes([self.0[at], self.0[at + 1]])
    }

    /// Stored as two halves, the high one first.
    #[inline]
    pub fn lsn(self) -> Lsn {
        Lsn(u64::from_le_bytes(self.0.as_chunks().0[0]).rotate_left(32))
    }

    #[inline]
    pub fn lower(self) -> usize {
        self.field(at::LOWER).into()
    }

    #[inline]
    pub fn upper(self) -> usize {
        self.field(at::UPPER).into()
    }

    #[inline]
    pub fn special(self) -> &'a [u8] {
        self.0.get(self.field(at::SPECIAL).into()..).unwrap_or_default()
    }

    /// The file was extended by this page, and nothing was written to it.
    #[inline]
    pub fn is_new(self) -> bool {
        self.upper() == 0
    }

    #[inline]
    pub fn is_all_visible(self) -> bool {
        self.field(at::FLAGS) & ALL_VISIBLE != 0
    }

    /// What PostgreSQL checks when it reads a page in, and the layout version.
    pub fn verify(self, block: BlockNumber, has_checksum: bool) -> Result<(), Malformed> {
        if self.is_new() {
            return Malformed::unless(*self.0 == [0; PAGE_SIZE], "the page header");
        }
        if has_checksum {
            Malformed::check_crc(
                self.field(at::CHECKSUM).into(),
                page_checksum(self.0, block).into(),
            )?;
        }
        self.check_header()
    }

    pub fn check_header(self) -> Result<(), Malformed> {
        let special = usize::from(self.field(at::SPECIAL));
        let is_sane = [HEADER_BYTES, self.lower(), self.upper(), special, PAGE_SIZE].is_sorted()
            && special.is_multiple_of(MAX_ALIGN)
            && self.field(at::FLAGS) & !(HAS_FREE_LINES | FULL | ALL_VISIBLE) == 0
            && self.field(at::SIZE_AND_VERSION) == SIZE_AND_VERSION;
        Malformed::unless(is_sane, "the page header")
    }

    #[inline]
    fn line_array(self) -> &'a [[u8; LINE_POINTER_BYTES]] {
        self.0.get(HEADER_BYTES..self.lower()).unwrap_or_default().as_chunks().0
    }

    #[inline]
    pub fn line_count(self) -> u16 {
        self.line_array().len() as u16
    }

    /// Offsets count from 1.
    #[inline]
    pub fn line(self, offset: u16) -> Option<LinePointer> {
        let bytes = self.line_array().get(usize::from(offset).wrapping_sub(1))?;
        Some(LinePointer::from(*bytes))
    }

    #[inline]
    pub fn lines(self) -> impl DoubleEndedIterator<Item = (u16, LinePointer)> + 'a {
        let lines = self.line_array().iter().enumerate();
        lines.map(|(index, bytes)| (index as u16 + 1, LinePointer::from(*bytes)))
    }

    /// The line pointers at `offsets`, or none unless the page has them all.
    #[inline]
    pub fn lines_at(self, offsets: Range<u16>) -> &'a [[u8; LINE_POINTER_BYTES]] {
        let [start, end] = [offsets.start, offsets.end].map(|at| usize::from(at).wrapping_sub(1));
        self.line_array().get(start..end).unwrap_or_default()
    }

    #[inline]
    pub fn item(self, line: LinePointer) -> Result<&'a [u8], Malformed> {
        let is_placed = line.offset() >= self.upper() && line.offset().is_multiple_of(MAX_ALIGN);
        self.0.get(line.bytes()).filter(|_| is_placed).ok_or(Malformed::Invalid("a line pointer"))
    }
}

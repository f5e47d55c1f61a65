//! Changing a slotted page. Items end up where the server would put them.
//!
//! Every method leaves the header sound, and trusts no line pointer.

use std::ops::Range;

use pgsluice_format::page::{
    self, HEADER_BYTES, LINE_POINTER_BYTES, LinePointer, LineState, Page, at,
};
use pgsluice_format::{Lsn, MAX_ALIGN, Malformed, PAGE_SIZE, PageBytes};

pub(super) const BAD_LINE: Malformed = Malformed::Invalid("a line pointer");
const NO_ROOM: Malformed = Malformed::Truncated("the page's free space");

pub(super) struct PageMut<'a>(pub(super) &'a mut PageBytes);

#[inline]
pub(super) fn put<const N: usize>(bytes: &mut [u8], at: usize, value: [u8; N]) {
    bytes[at..at + N].copy_from_slice(&value);
}

#[inline]
pub(super) fn tid_bytes(block: u32, offset: u16) -> [u8; 6] {
    let ([a, b, c, d], [e, f]) = (block.to_le_bytes(), offset.to_le_bytes());
    [c, d, a, b, e, f]
}

#[inline]
fn padded(len: usize) -> usize {
    len.next_multiple_of(MAX_ALIGN)
}

#[inline]
fn line_at(offset: u16) -> usize {
    HEADER_BYTES + (usize::from(offset) - 1) * LINE_POINTER_BYTES
}

impl PageMut<'_> {
    #[inline]
    pub(super) fn view(&self) -> Page<'_> {
        Page::new(self.0)
    }

    pub(super) fn init(&mut self, special_bytes: usize) {
        self.0.fill(0);
        self.set(at::LOWER, HEADER_BYTES);
        self.set(at::UPPER, PAGE_SIZE - special_bytes);
        self.set(at::SPECIAL, PAGE_SIZE - special_bytes);
        self.set(at::SIZE_AND_VERSION, page::SIZE_AND_VERSION.into());
    }

    #[inline]
    pub(super) fn set(&mut self, at: usize, value: usize) {
        put(self.0, at, (value as u16).to_le_bytes());
    }

    #[inline]
    pub(super) fn set_bits(&mut self, at: usize, bits: u16, is_set: bool) {
        let others = self.view().field(at) & !bits;
        self.set(at, (others | if is_set { bits } else { 0 }).into());
    }

    #[inline]
    pub(super) fn set_lsn(&mut self, lsn: Lsn) {
        put(self.0, 0, lsn.0.rotate_left(32).to_le_bytes());
    }

    #[inline]
    fn special_start(&self) -> usize {
        self.view().field(at::SPECIAL).into()
    }

    #[inline]
    pub(super) fn set_line(&mut self, offset: u16, line: LinePointer) -> Result<(), Malformed> {
        self.view().line(offset).ok_or(BAD_LINE)?;
        put(self.0, line_at(offset), line.0.to_le_bytes());
        Ok(())
    }

    /// Where an item lies that has at least `min_len` bytes.
    #[inline]
    pub(super) fn locate(&self, offset: u16, min_len: usize) -> Result<Range<usize>, Malformed> {
        let line = self.view().line(offset).ok_or(BAD_LINE)?;
        let is_placed = line.offset() >= self.view().upper()
            && line.offset() + padded(line.size()) <= self.special_start();
        if is_placed && line.size() >= min_len { Ok(line.bytes()) } else { Err(BAD_LINE) }
    }

    /// Takes room for an item of `len` bytes, and for `new_lines` more line pointers.
    #[inline]
    fn take_room(&mut self, len: usize, new_lines: usize) -> Result<usize, Malformed> {
        let lower = self.view().lower() + new_lines * LINE_POINTER_BYTES;
        let upper = self
            .view()
            .upper()
            .checked_sub(padded(len))
            .filter(|upper| *upper >= lower)
            .ok_or(NO_ROOM)?;
        self.set(at::LOWER, lower);
        self.set(at::UPPER, upper);
        Ok(upper)
    }

    /// Where replay has put off defragmenting the page.
    #[cold]
    fn make_room(&mut self, len: usize, new_lines: usize) -> Result<usize, Malformed> {
        self.defragment(&mut [0; PAGE_SIZE])?;
        self.take_room(len, new_lines)
    }

    /// As a heap does: under an unused line pointer, or a new last one. Returns the item's start.
    #[inline]
    pub(super) fn place(&mut self, offset: u16, len: usize) -> Result<usize, Malformed> {
        let is_new = offset == self.view().line_count() + 1;
        if !is_new && self.view().line(offset).is_none_or(|line| line.state() != LineState::Unused)
        {
            return Err(BAD_LINE);
        }
        let start = match self.take_room(len, is_new.into()) {
            Err(_) => self.make_room(len, is_new.into())?,
            Ok(start) => start,
        };
        self.set_line(offset, LinePointer::new(LineState::Normal, start, len))?;
        Ok(start)
    }

    /// As an index does: the later line pointers move up.
    pub(super) fn insert(&mut self, offset: u16, item: &[u8]) -> Result<(), Malformed> {
        let lower = self.view().lower();
        if !(1..=self.view().line_count() + 1).contains(&offset) {
            return Err(BAD_LINE);
        }
        let start = self.take_room(item.len(), 1)?;
        self.0.copy_within(line_at(offset)..lower, line_at(offset) + LINE_POINTER_BYTES);
        self.0[start..start + item.len()].copy_from_slice(item);
        self.set_line(offset, LinePointer::new(LineState::Normal, start, item.len()))
    }

    pub(super) fn push(&mut self, item: &[u8]) -> Result<(), Malformed> {
        self.insert(self.view().line_count() + 1, item)
    }

    /// Puts an item that is no larger in the place of another; the items below close the gap.
    pub(super) fn shrink(&mut self, offset: u16, item: &[u8]) -> Result<(), Malformed> {
        let (old, upper) = (self.locate(offset, item.len())?, self.view().upper());
        let gap = padded(old.len()) - padded(item.len());
        self.0.copy_within(upper..old.start, upper + gap);
        self.set(at::UPPER, upper + gap);
        for other in 1..=self.view().line_count() {
            let line = self.view().line(other).ok_or(BAD_LINE)?;
            if line.size() > 0 && line.offset() <= old.start {
                let len = if other == offset { item.len() } else { line.size() };
                self.set_line(other, LinePointer::new(line.state(), line.offset() + gap, len))?;
            }
        }
        self.0[old.start + gap..][..item.len()].copy_from_slice(item);
        Ok(())
    }

    /// Removes index items with their line pointers. `offsets` ascend.
    pub(super) fn remove(
        &mut self,
        offsets: impl DoubleEndedIterator<Item = u16> + ExactSizeIterator,
        spare: &mut PageBytes,
    ) -> Result<(), Malformed> {
        let are_few = offsets.len() <= 2;
        for offset in offsets.rev() {
            if are_few {
                self.shrink(offset, &[])?;
            }
            self.view().line(offset).ok_or(BAD_LINE)?;
            let lower = self.view().lower();
            self.0.copy_within(line_at(offset) + LINE_POINTER_BYTES..lower, line_at(offset));
            self.set(at::LOWER, lower - LINE_POINTER_BYTES);
        }
        if are_few { Ok(()) } else { self.defragment(spare).map(drop) }
    }

    /// Packs the items against the end, in the order of their line pointers. Returns how many line
    /// pointers are unused.
    ///
    /// Most items already follow each other in that order. Each such run is moved by one copy, out
    /// of a copy of the page.
    pub(super) fn defragment(&mut self, spare: &mut PageBytes) -> Result<usize, Malformed> {
        let (lower, upper, special) =
            (self.view().lower(), self.view().upper(), self.special_start());
        spare[upper..special].copy_from_slice(&self.0[upper..special]);
        let (head, items) = self.0[..special].split_at_mut(lower);
        let mut flush = |from: Range<usize>, to: usize| {
            if from.start < upper || from.end > special || to < lower || to > special {
                return Err(BAD_LINE);
            }
            if to != from.start {
                items[to - lower..][..from.len()].copy_from_slice(&spare[from]);
            }
            Ok(())
        };
        // The run grows downward, and `to` is where its start belongs.
        let (mut run, mut to, mut unused) = (special..special, special, 0);
        for slot in head[HEADER_BYTES..].as_chunks_mut().0 {
            let line = LinePointer::from(*slot);
            if line.size() == 0 {
                unused += usize::from(line.state() == LineState::Unused);
                continue;
            }
            let end = line.offset() + padded(line.size());
            if end != run.start {
                flush(run, to)?;
                run = end..end;
            }
            (run.start, to) = (line.offset(), to.wrapping_sub(padded(line.size())));
            *slot = (line.0 & !0x7FFF | to as u32 & 0x7FFF).to_le_bytes();
        }
        flush(run, to)?;
        self.set(at::UPPER, to);
        Ok(unused)
    }

    /// Drops the unused line pointers at the end, but for the first `keep`. Returns how many went.
    pub(super) fn trim(&mut self, keep: u16) -> usize {
        let unused = self
            .view()
            .lines()
            .rev()
            .take_while(|(offset, line)| *offset > keep && line.state() == LineState::Unused)
            .count();
        self.set(at::LOWER, self.view().lower() - unused * LINE_POINTER_BYTES);
        unused
    }
}

//! B-tree pages and their tuples.
//!
//! Every page but the rightmost of its level begins with a high key. On an inner page the first
//! tuple after it has no key and stands for minus infinity. Such pivot tuples may lack their last
//! columns, which count as minus infinity too. A leaf tuple points at one row, or holds a posting
//! list of rows with equal keys.

use std::ops::Range;

use crate::page::{HEADER_BYTES, LineState, Page};
use crate::tuple::Fields;
use crate::{BlockNumber, Malformed, Reader, Scalar, Tid, read_at};

pub const META_BLOCK: BlockNumber = BlockNumber(0);
pub const META_MAGIC: u32 = 0x05_3162;
pub const SPECIAL_BYTES: usize = 16;
pub const TUPLE_HEADER_BYTES: usize = 8;

pub mod flags {
    pub const LEAF: u16 = 1;
    pub const ROOT: u16 = 2;
    pub const DELETED: u16 = 4;
    pub const META: u16 = 8;
    pub const HALF_DEAD: u16 = 16;
    pub const HAS_GARBAGE: u16 = 64;
    pub const INCOMPLETE_SPLIT: u16 = 128;
    pub const HAS_FULL_XID: u16 = 256;
}

/// The bits of a tuple's last header word.
pub mod info {
    pub const SIZE: u16 = 0x1FFF;
    /// The TID field holds other things: see [`super::alternative`].
    pub const ALTERNATIVE_TID: u16 = 0x2000;
    pub const HAS_NULLS: u16 = 0x8000;
}

/// The bits of the offset in an alternative TID.
pub mod alternative {
    /// Of key columns in a pivot, or of rows in a posting list.
    pub const COUNT: u16 = 0x0FFF;
    /// A pivot ends with a row's TID.
    pub const PIVOT_HAS_ROW: u16 = 0x1000;
    pub const IS_POSTING: u16 = 0x2000;
}

/// Where a search starts: the lowest page that is alone on its level. None in an empty index.
pub fn root(meta: Page<'_>) -> Result<Option<(BlockNumber, u32)>, Malformed> {
    let mut reader = Reader::new(&meta.bytes()[HEADER_BYTES..], "the meta page");
    let (magic, version): (u32, u32) = (reader.read()?, reader.read()?);
    Malformed::unless(magic == META_MAGIC && (2..=4).contains(&version), "the meta page")?;
    let (_true_root, _true_level): (u32, u32) = (reader.read()?, reader.read()?);
    let (root, level) = (reader.read()?, reader.read()?);
    Ok((root != META_BLOCK).then_some((root, level)))
}

/// Equal keys are in the order of their rows, except in an index that `pg_upgrade` kept from before 12.
pub fn orders_by_row(meta: Page<'_>) -> bool {
    u32::read(&meta.bytes()[HEADER_BYTES + 4..]) >= Some(4)
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub page: Page<'a>,
    pub left: Option<BlockNumber>,
    pub right: Option<BlockNumber>,
    /// Leaves are at 0.
    pub level: u32,
    pub flags: u16,
}

impl<'a> Node<'a> {
    #[inline]
    pub fn new(page: Page<'a>) -> Result<Self, Malformed> {
        const WHAT: &str = "a B-tree page";
        Malformed::unless(page.special().len() == SPECIAL_BYTES, WHAT)?;
        let mut reader = Reader::new(page.special(), WHAT);
        let mut link =
            || reader.read().map(|block| Some(block).filter(|block| *block != META_BLOCK));
        let node = Self {
            page,
            left: link()?,
            right: link()?,
            level: reader.read()?,
            flags: reader.read()?,
        };
        let is_consistent =
            node.is_ignored() || (node.flags & flags::LEAF != 0) == (node.level == 0);
        Malformed::unless(is_consistent && node.flags & flags::META == 0, WHAT)?;
        Ok(node)
    }

    /// Deleted or on the way to it. Its keys belong to the page on its right.
    #[inline]
    pub fn is_ignored(&self) -> bool {
        self.flags & (flags::DELETED | flags::HALF_DEAD) != 0
    }

    /// The line pointers of the tuples, without the high key.
    #[inline]
    pub fn offsets(&self) -> Range<u16> {
        let first = 1 + u16::from(self.right.is_some());
        first..if self.is_ignored() { first } else { first.max(self.page.line_count() + 1) }
    }

    /// No key on this page is greater, and none on the next is less.
    pub fn high_key(&self) -> Result<Option<IndexTuple<'a>>, Malformed> {
        self.right.map(|_| self.tuple(1)).transpose()
    }

    #[inline]
    pub fn tuple(&self, offset: u16) -> Result<IndexTuple<'a>, Malformed> {
        IndexTuple::new(
            self.page.item(self.page.line(offset).ok_or(Malformed::Invalid("a B-tree page"))?)?,
        )
    }

    /// A scan found that no transaction can see the tuple's rows any more.
    #[inline]
    pub fn is_killed(&self, offset: u16) -> bool {
        self.page.line(offset).is_some_and(|line| line.state() == LineState::Dead)
    }
}

#[derive(Clone, Copy)]
pub struct IndexTuple<'a> {
    bytes: &'a [u8],
    tid: Tid,
    info: u16,
}

const BAD_TUPLE: Malformed = Malformed::Invalid("an index tuple");

impl<'a> IndexTuple<'a> {
    /// Takes the tuple at the start of `bytes`.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let info: u16 = read_at(bytes, Tid::SIZE, "an index tuple")?;
        let bytes = bytes.get(..usize::from(info & info::SIZE)).ok_or(BAD_TUPLE)?;
        Malformed::unless(bytes.len() >= TUPLE_HEADER_BYTES, "an index tuple")?;
        Ok(Self { bytes, tid: Tid::read(bytes).ok_or(BAD_TUPLE)?, info })
    }

    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    #[inline]
    pub fn is_posting(&self) -> bool {
        self.info & info::ALTERNATIVE_TID != 0 && self.tid.offset & alternative::IS_POSTING != 0
    }

    /// Of a pivot tuple.
    #[inline]
    pub fn child(&self) -> BlockNumber {
        self.tid.block
    }

    /// Of a pivot tuple that parts equal keys: the last row on its left.
    pub fn pivot_row(&self) -> Option<Tid> {
        let has_row = self.info & info::ALTERNATIVE_TID != 0
            && self.tid.offset & alternative::PIVOT_HAS_ROW != 0;
        has_row.then(|| Tid::read(&self.bytes[self.bytes.len() - Tid::SIZE..]))?
    }

    /// The header and the fields, without any posting list.
    #[inline]
    pub fn key_bytes(&self) -> Result<&'a [u8], Malformed> {
        let len = if self.is_posting() { self.tid.block.0 as usize } else { self.bytes.len() };
        self.bytes.get(..len).filter(|key| key.len() >= TUPLE_HEADER_BYTES).ok_or(BAD_TUPLE)
    }

    /// The rows that a leaf tuple points at, as stored, in ascending order.
    #[inline]
    pub fn row_bytes(&self) -> Result<&'a [[u8; Tid::SIZE]], Malformed> {
        let (start, count) = match self.is_posting() {
            true => (self.tid.block.0 as usize, usize::from(self.tid.offset & alternative::COUNT)),
            false if self.info & info::ALTERNATIVE_TID == 0 => (0, 1),
            false => return Err(BAD_TUPLE),
        };
        Ok(self.bytes.get(start..start + count * Tid::SIZE).ok_or(BAD_TUPLE)?.as_chunks().0)
    }

    #[inline]
    pub fn rows(&self) -> Result<impl DoubleEndedIterator<Item = Tid> + use<'a>, Malformed> {
        Ok(self.row_bytes()?.iter().filter_map(|bytes| Tid::read(bytes)))
    }

    /// Of the index's `column_count` columns, a pivot tuple may hold fewer.
    #[inline]
    pub fn fields(&self, column_count: usize) -> Result<Fields<'a>, Malformed> {
        let is_pivot = self.info & info::ALTERNATIVE_TID != 0 && !self.is_posting();
        let count =
            if is_pivot { usize::from(self.tid.offset & alternative::COUNT) } else { column_count };
        // The bitmap always has room for 32 columns, and is padded.
        let bitmap_len = if self.info & info::HAS_NULLS != 0 { 8 } else { 0 };
        let rest = &self.key_bytes()?[TUPLE_HEADER_BYTES..];
        let (null_bitmap, data) = rest.split_at_checked(bitmap_len).ok_or(BAD_TUPLE)?;
        Ok(Fields { null_bitmap, count, data })
    }
}

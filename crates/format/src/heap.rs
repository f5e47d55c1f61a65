//! Heap tuples.
//!
//! ```text
//! 0      4      8     12     18          20         22     23            hoff
//! │ xmin │ xmax │ cid │ ctid │ infomask2 │ infomask │ hoff │ null bitmap │ fields
//! ```
//!
//! Up to version 11 an OID may lie just before the fields, and `pg_upgrade` keeps such rows.

use crate::page::{LineState, Page};
use crate::tuple::Fields;
use crate::{Malformed, MultiXactId, Oid, Scalar, Tid, Xid, type_oid};

pub const HEADER_BYTES: usize = 23;
/// As many as fit when each is a bare header.
pub const MAX_TUPLES_PER_PAGE: usize = 291;

/// With their types. The first has the number -1, the next -2, and so on.
#[rustfmt::skip]
pub const SYSTEM_COLUMNS: [(&str, u32); 7] = [
    ("ctid", type_oid::TID), ("xmin", type_oid::XID), ("cmin", type_oid::CID), ("xmax", type_oid::XID),
    ("cmax", type_oid::CID), ("tableoid", type_oid::OID), ("oid", type_oid::OID),
];
/// Ours for the system column that the versions with it had as their second.
pub const OID_COLUMN: i16 = -7;

pub fn system_column_name(number: i16) -> Option<&'static str> {
    SYSTEM_COLUMNS.get((-1 - i32::from(number)) as usize).map(|(name, _)| *name)
}

/// Where the header's fields are.
pub mod at {
    pub const XMIN: usize = 0;
    pub const XMAX: usize = 4;
    pub const COMMAND: usize = 8;
    pub const CTID: usize = 12;
    pub const INFOMASK2: usize = 18;
    pub const INFOMASK: usize = 20;
    pub const DATA_OFFSET: usize = 22;
}

pub mod infomask {
    pub const HAS_NULLS: u16 = 0x0001;
    pub const HAS_EXTERNAL: u16 = 0x0004;
    pub const HAS_OID: u16 = 0x0008;
    pub const XMAX_KEY_SHARE_LOCK: u16 = 0x0010;
    pub const COMBO_COMMAND: u16 = 0x0020;
    pub const XMAX_EXCLUSIVE_LOCK: u16 = 0x0040;
    pub const XMAX_LOCK_ONLY: u16 = 0x0080;
    pub const XMIN_COMMITTED: u16 = 0x0100;
    pub const XMIN_INVALID: u16 = 0x0200;
    pub const XMAX_COMMITTED: u16 = 0x0400;
    pub const XMAX_INVALID: u16 = 0x0800;
    pub const XMAX_IS_MULTI: u16 = 0x1000;
    /// It is a new version of another tuple.
    pub const UPDATED: u16 = 0x2000;
    pub const MOVED_OFF: u16 = 0x4000;
    pub const MOVED_IN: u16 = 0x8000;

    pub const XMIN_FROZEN: u16 = XMIN_COMMITTED | XMIN_INVALID;
    pub const XMAX_LOCKS: u16 = XMAX_KEY_SHARE_LOCK | XMAX_EXCLUSIVE_LOCK;
}

pub mod infomask2 {
    pub const FIELD_COUNT: u16 = 0x07FF;
    pub const KEYS_UPDATED: u16 = 0x2000;
    pub const HOT_UPDATED: u16 = 0x4000;
    pub const HEAP_ONLY: u16 = 0x8000;
}

/// What the header alone says about whether the tuple came to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Creation {
    Committed,
    Aborted,
    IfCommitted(Xid),
    /// Moved away by the `VACUUM FULL` of a server before 9.0, and kept since by `pg_upgrade`.
    UnlessCommitted(Xid),
}

/// What the header alone says about whether the tuple was deleted or updated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removal {
    Never,
    Committed,
    IfCommitted(Xid),
    IfUpdaterCommitted(MultiXactId),
}

#[derive(Clone, Copy)]
pub struct HeapTuple<'a> {
    header: &'a [u8; HEADER_BYTES],
    bytes: &'a [u8],
}

impl<'a> HeapTuple<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Result<Self, Malformed> {
        Ok(Self {
            header: bytes.first_chunk().ok_or(Malformed::Truncated("a row's header"))?,
            bytes,
        })
    }

    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    #[inline]
    fn field<T: Scalar>(self, at: usize) -> T {
        T::read(&self.header[at..]).expect("the field lies in the header")
    }

    #[inline]
    pub fn xmin(self) -> Xid {
        self.field(at::XMIN)
    }

    /// A transaction or a multixact; one that deleted the tuple or only locked it.
    #[inline]
    pub fn raw_xmax(self) -> u32 {
        self.field(at::XMAX)
    }

    /// The tuple's own place, or that of its next version.
    #[inline]
    pub fn ctid(self) -> Tid {
        self.field(at::CTID)
    }

    #[inline]
    pub fn infomask(self) -> u16 {
        self.field(at::INFOMASK)
    }

    #[inline]
    pub fn infomask2(self) -> u16 {
        self.field(at::INFOMASK2)
    }

    #[inline]
    pub fn has_external(self) -> bool {
        self.infomask() & infomask::HAS_EXTERNAL != 0
    }

    /// No index points at this tuple; it is reached through its HOT chain.
    #[inline]
    pub fn is_heap_only(self) -> bool {
        self.infomask2() & infomask2::HEAP_ONLY != 0
    }

    #[inline]
    pub fn is_hot_updated(self) -> bool {
        self.infomask2() & infomask2::HOT_UPDATED != 0
            && self.infomask() & infomask::XMAX_INVALID == 0
            && self.creation() != Creation::Aborted
    }

    /// Its `xmin` is then only a memory, and may be of any age.
    #[inline]
    pub fn is_frozen(self) -> bool {
        self.infomask() & infomask::XMIN_FROZEN == infomask::XMIN_FROZEN
    }

    /// Its `xmin`, if a hint bit calls that committed and it is not frozen.
    #[inline]
    pub fn hinted_creator(self) -> Option<Xid> {
        (self.infomask() & infomask::XMIN_FROZEN == infomask::XMIN_COMMITTED).then(|| self.xmin())
    }

    /// None if `xmax` means nothing, as in a share lock that `pg_upgrade` kept from before 9.3.
    pub fn xmax_is_multi(self) -> Option<bool> {
        let mask = self.infomask();
        let is_multi = mask & infomask::XMAX_IS_MULTI != 0;
        let is_upgraded = is_multi && is_lock_only(mask) && mask & infomask::XMAX_LOCKS == 0;
        (mask & infomask::XMAX_INVALID == 0 && !is_upgraded).then_some(is_multi)
    }

    #[inline]
    pub fn creation(self) -> Creation {
        match self.infomask() {
            mask if mask & infomask::XMIN_COMMITTED != 0 => Creation::Committed,
            mask if mask & infomask::XMIN_INVALID != 0 => Creation::Aborted,
            mask if mask & infomask::MOVED_OFF != 0 => {
                Creation::UnlessCommitted(self.field(at::COMMAND))
            }
            mask if mask & infomask::MOVED_IN != 0 => {
                Creation::IfCommitted(self.field(at::COMMAND))
            }
            // The loser of an `ON CONFLICT` race clears its own xmin.
            _ if self.xmin() == Xid(0) => Creation::Aborted,
            _ => Creation::IfCommitted(self.xmin()),
        }
    }

    #[inline]
    pub fn removal(self) -> Removal {
        match self.infomask() {
            mask if mask & infomask::XMAX_INVALID != 0 || is_lock_only(mask) => Removal::Never,
            mask if mask & infomask::XMAX_IS_MULTI != 0 => {
                Removal::IfUpdaterCommitted(self.field(at::XMAX))
            }
            mask if mask & infomask::XMAX_COMMITTED != 0 => Removal::Committed,
            _ => Removal::IfCommitted(self.field(at::XMAX)),
        }
    }

    pub fn oid(self) -> Option<Oid> {
        let start = usize::from(self.header[at::DATA_OFFSET]).checked_sub(Oid::SIZE)?;
        Oid::read(self.bytes.get(start..)?).filter(|_| self.infomask() & infomask::HAS_OID != 0)
    }

    #[inline]
    pub fn fields(self) -> Result<Fields<'a>, Malformed> {
        packed_fields(&self.bytes[at::INFOMASK2..])
    }
}

/// A server before 9.3 marked a row lock by the exclusive bit alone.
#[inline]
pub fn is_lock_only(mask: u16) -> bool {
    mask & infomask::XMAX_LOCK_ONLY != 0
        || mask & (infomask::XMAX_IS_MULTI | infomask::XMAX_LOCKS) == infomask::XMAX_EXCLUSIVE_LOCK
}

/// A composite value is a heap tuple whose first four bytes have become its varlena header.
pub fn composite_fields(contents: &[u8]) -> Result<Fields<'_>, Malformed> {
    packed_fields(contents.get(at::INFOMASK2 - 4..).unwrap_or_default())
}

/// `bytes` begins at `infomask2`, as a tuple in a WAL record does.
#[inline(always)]
pub fn packed_fields(bytes: &[u8]) -> Result<Fields<'_>, Malformed> {
    const BAD: Malformed = Malformed::Invalid("a row's header");
    let ([count_low, count_high, mask_low, _, data_offset], rest) =
        bytes.split_first_chunk().ok_or(BAD)?;
    let count = usize::from(u16::from_le_bytes([*count_low, *count_high]) & infomask2::FIELD_COUNT);
    let bitmap_len =
        if u16::from(*mask_low) & infomask::HAS_NULLS != 0 { count.div_ceil(8) } else { 0 };
    let oid_len = if u16::from(*mask_low) & infomask::HAS_OID != 0 { Oid::SIZE } else { 0 };
    if usize::from(*data_offset)
        != (HEADER_BYTES + bitmap_len + oid_len).next_multiple_of(crate::MAX_ALIGN)
    {
        return Err(BAD);
    }
    let (bitmap_and_padding, data) =
        rest.split_at_checked(usize::from(*data_offset) - HEADER_BYTES).ok_or(BAD)?;
    Ok(Fields { null_bitmap: &bitmap_and_padding[..bitmap_len], count, data })
}

impl<'a> Page<'a> {
    /// Live or dead, each with its offset. What is not whole is passed over.
    pub fn heap_tuples(self) -> impl Iterator<Item = (u16, HeapTuple<'a>)> {
        let lines = self.lines().filter(|(_, line)| line.state() == LineState::Normal);
        lines.filter_map(move |(offset, line)| {
            Some((offset, self.item(line).and_then(HeapTuple::new).ok()?))
        })
    }
}

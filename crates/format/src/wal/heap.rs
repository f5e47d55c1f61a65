//! Records that change heap pages, in one form for all versions.

use super::opcodes::*;
use crate::visibility_map::{ALL_FROZEN, ALL_VISIBLE};
use crate::{Malformed, Reader, Version, read_at};

const WHAT: &str = "a heap record";

/// A transaction's mark on a tuple that it deletes, updates or locks.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub xmax: u32,
    pub offset: u16,
    /// Multixact, lock only, exclusive, key share, keys updated; from the lowest bit up.
    pub bits: u8,
}

impl Mark {
    #[inline(always)]
    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(Self { xmax: reader.read()?, offset: reader.read()?, bits: reader.read()? })
    }
}

#[derive(Clone, Copy, Debug)]
pub enum HeapRecord<'a> {
    Insert {
        offset: u16,
        flags: u8,
    },
    /// No offsets if the page is new.
    InsertMany {
        count: u16,
        offsets: &'a [u8],
        flags: u8,
    },
    Delete {
        mark: Mark,
        flags: u8,
    },
    Update {
        old: Mark,
        is_hot: bool,
        flags: u8,
        new_xmax: u32,
        new_offset: u16,
    },
    Lock {
        mark: Mark,
        is_of_later_version: bool,
        unfreezes: bool,
    },
    Confirm {
        offset: u16,
    },
    InPlace {
        offset: u16,
    },
    /// See [`Cleanup`].
    Cleanup,
    Visible {
        map_bits: u8,
    },
    /// For logical decoding alone.
    Nothing,
}

pub mod flags {
    /// Of the one page, or the old page of an update.
    pub const CLEARS_VISIBLE: u8 = 1;
    pub const UPDATE_CLEARS_NEW_VISIBLE: u8 = 2;
    pub const UPDATE_KEEPS_PREFIX: u8 = 0x20;
    pub const UPDATE_KEEPS_SUFFIX: u8 = 0x40;
    pub const INSERT_IS_SPECULATIVE: u8 = 4;
    pub const INSERT_IS_FROZEN: u8 = 0x20;
    /// Takes back a speculative insertion.
    pub const DELETE_IS_RETRACTION: u8 = 8;
    pub const DELETE_MOVES_PARTITION: u8 = 0x10;
}

impl<'a> HeapRecord<'a> {
    /// Only for the two heap managers.
    #[inline(always)]
    pub fn parse(manager: u8, info: u8, main: &'a [u8]) -> Result<Self, Malformed> {
        let reader = &mut Reader::new(main, WHAT);
        Ok(match (manager, info & XLOG_HEAP_OPMASK) {
            (RM_HEAP_ID, XLOG_HEAP_INSERT) => {
                Self::Insert { offset: reader.read()?, flags: reader.read()? }
            }
            (RM_HEAP_ID, XLOG_HEAP_DELETE) => {
                Self::Delete { mark: Mark::read(reader)?, flags: reader.read()? }
            }
            (RM_HEAP_ID, kind @ (XLOG_HEAP_UPDATE | XLOG_HEAP_HOT_UPDATE)) => Self::Update {
                old: Mark::read(reader)?,
                is_hot: kind == XLOG_HEAP_HOT_UPDATE,
                flags: reader.read()?,
                new_xmax: reader.read()?,
                new_offset: reader.read()?,
            },
            (RM_HEAP_ID, XLOG_HEAP_CONFIRM) => Self::Confirm { offset: reader.read()? },
            (RM_HEAP_ID, XLOG_HEAP_LOCK) | (RM_HEAP2_ID, XLOG_HEAP2_LOCK_UPDATED) => Self::Lock {
                mark: Mark::read(reader)?,
                is_of_later_version: manager == RM_HEAP2_ID,
                unfreezes: reader.read::<u8>()? & 1 != 0,
            },
            (RM_HEAP_ID, XLOG_HEAP_INPLACE) => Self::InPlace { offset: reader.read()? },
            (RM_HEAP2_ID, XLOG_HEAP2_PRUNE..=XLOG_HEAP2_FREEZE_PAGE) => Self::Cleanup,
            (RM_HEAP2_ID, XLOG_HEAP2_VISIBLE) => Self::Visible {
                map_bits: read_at::<u8>(main, 4, WHAT)? & (ALL_VISIBLE | ALL_FROZEN),
            },
            (RM_HEAP2_ID, XLOG_HEAP2_MULTI_INSERT) => {
                let (flags, count): (u8, u16) = (reader.read()?, reader.member()?);
                let offsets = reader.take(if info & XLOG_HEAP_INIT_PAGE != 0 {
                    0
                } else {
                    2 * usize::from(count)
                })?;
                Self::InsertMany { count, offsets, flags }
            }
            _ => Self::Nothing,
        })
    }

    /// The bits that it clears in the visibility map: for its page, or for an update's new page and
    /// its old one.
    #[inline]
    pub fn cleared_map_bits(&self) -> [u8; 2] {
        let both =
            |flags: u8, flag: u8| if flags & flag != 0 { ALL_VISIBLE | ALL_FROZEN } else { 0 };
        match *self {
            Self::Insert { flags, .. }
            | Self::InsertMany { flags, .. }
            | Self::Delete { flags, .. } => [both(flags, flags::CLEARS_VISIBLE), 0],
            Self::Update { flags, .. } => {
                [both(flags, flags::UPDATE_CLEARS_NEW_VISIBLE), both(flags, flags::CLEARS_VISIBLE)]
            }
            Self::Lock { unfreezes: true, .. } => [ALL_FROZEN, 0],
            _ => [0, 0],
        }
    }
}

/// Pruning, the second pass of vacuum, and freezing: three records before 17, and one since.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cleanup<'a> {
    /// Pairs of offsets.
    pub redirected: &'a [u8],
    pub dead: &'a [u8],
    pub unused: &'a [u8],
    pub tidying: Tidying,
    freeze_plans: &'a [u8],
    /// None before 16, where each plan has one offset inside it.
    frozen_offsets: Option<&'a [u8]>,
}

/// What follows the changes to the line pointers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tidying {
    #[default]
    None,
    /// Unused line pointers at the end go.
    Trim,
    Defragment,
    DefragmentAndTrim,
}

#[derive(Clone, Copy, Debug)]
pub struct Freeze {
    pub xmax: u32,
    pub infomask2: u16,
    pub infomask: u16,
    /// For a tuple that a server before 9.0 moved.
    pub xvac: Option<u32>,
}

const PLAN_BYTES: usize = 12;

#[inline]
pub fn offsets(bytes: &[u8]) -> impl DoubleEndedIterator<Item = u16> + ExactSizeIterator + Clone {
    bytes.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair))
}

impl<'a> Cleanup<'a> {
    #[inline]
    pub fn parse(
        info: u8,
        main: &[u8],
        data: &'a [u8],
        version: Version,
    ) -> Result<Self, Malformed> {
        let (mut reader, mut cleanup) = (Reader::new(data, WHAT), Self::default());
        let count = |at: usize| read_at::<u16>(main, at, WHAT).map(usize::from);
        match info & XLOG_HEAP_OPMASK {
            _ if version >= Version::V17 => {
                return Self::parse_combined(read_at(main, 1, WHAT)?, reader);
            }
            XLOG_HEAP2_PRUNE => {
                (cleanup.redirected, cleanup.dead) =
                    (reader.take(4 * count(4)?)?, reader.take(2 * count(6)?)?);
                cleanup.unused = reader.rest();
                cleanup.tidying = if version <= Version::V14 {
                    Tidying::Defragment
                } else {
                    Tidying::DefragmentAndTrim
                };
            }
            XLOG_HEAP2_OLD_FREEZE_PAGE if version <= Version::V13 => {
                cleanup.freeze_plans = reader.take(PLAN_BYTES * count(4)?)?
            }
            XLOG_HEAP2_VACUUM => {
                (cleanup.unused, cleanup.tidying) = (reader.take(2 * count(0)?)?, Tidying::Trim)
            }
            _ => {
                cleanup.freeze_plans = reader.take(PLAN_BYTES * count(4)?)?;
                cleanup.frozen_offsets = (version == Version::V16).then(|| reader.rest());
            }
        }
        Ok(cleanup)
    }

    #[inline]
    fn parse_combined(flags: u8, mut reader: Reader<'a>) -> Result<Self, Malformed> {
        let mut list = |bit: u8, padding: usize, item_bytes: usize| {
            if flags & bit == 0 {
                return Ok(&[][..]);
            }
            let count: u16 = reader.read()?;
            reader.take(padding).and_then(|_| reader.take(usize::from(count) * item_bytes))
        };
        let freeze_plans = list(XLHP_HAS_FREEZE_PLANS, 2, PLAN_BYTES)?;
        let (redirected, dead, unused) = (
            list(XLHP_HAS_REDIRECTIONS, 0, 4)?,
            list(XLHP_HAS_DEAD_ITEMS, 0, 2)?,
            list(XLHP_HAS_NOW_UNUSED_ITEMS, 0, 2)?,
        );
        let prunes = XLHP_HAS_REDIRECTIONS | XLHP_HAS_DEAD_ITEMS | XLHP_HAS_NOW_UNUSED_ITEMS;
        let tidying = match (flags & prunes, flags & XLHP_CLEANUP_LOCK) {
            (0, _) => Tidying::None,
            (_, 0) => Tidying::Trim,
            _ => Tidying::DefragmentAndTrim,
        };
        Ok(Self {
            redirected,
            dead,
            unused,
            tidying,
            freeze_plans,
            frozen_offsets: Some(reader.rest()),
        })
    }

    #[inline]
    pub fn for_each_freeze(
        &self,
        mut freeze: impl FnMut(u16, Freeze) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        let mut shared = self.frozen_offsets.map(|bytes| Reader::new(bytes, WHAT));
        for plan in self.freeze_plans.chunks_exact(PLAN_BYTES) {
            let mut reader = Reader::new(plan, WHAT);
            let (xmax, own_offset) =
                (reader.read()?, reader.take(if shared.is_some() { 0 } else { 2 })?);
            let (infomask2, infomask, flags): (u16, u16, u8) =
                (reader.read()?, reader.read()?, reader.read()?);
            let xvac = if flags & 4 != 0 { Some(0) } else { (flags & 2 != 0).then_some(2) };
            let tuples = match &mut shared {
                Some(shared) => shared.take(2 * usize::from(reader.member::<u16>()?))?,
                None => own_offset,
            };
            offsets(tuples).try_for_each(|offset| {
                freeze(offset, Freeze { xmax, infomask2, infomask, xvac })
            })?;
        }
        Ok(())
    }
}

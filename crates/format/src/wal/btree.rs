//! Records that change B-tree pages, where the versions differ in them.

use super::opcodes::*;
use super::{Body, Record};
use crate::btree::{IndexTuple, META_MAGIC};
use crate::{MAX_ALIGN, Malformed, Reader, Version, read_at};

const WHAT: &str = "a B-tree record";

/// As the newest version numbers it. Up to 11 a split has two more kinds, which replay alike.
#[inline]
pub fn kind(info: u8, version: Version) -> u8 {
    match info {
        XLOG_BTREE_INSERT_POST if version <= Version::V11 => XLOG_BTREE_SPLIT_L,
        XLOG_BTREE_DEDUP if version <= Version::V11 => XLOG_BTREE_SPLIT_R,
        same => same,
    }
}

pub fn take_tuple<'a>(reader: &mut Reader<'a>) -> Result<&'a [u8], Malformed> {
    reader.take(IndexTuple::new(reader.rest())?.bytes().len().next_multiple_of(MAX_ALIGN))
}

/// Tuples as they lay on a page, and so the last first.
pub fn tuples(bytes: &[u8]) -> Result<Vec<&[u8]>, Malformed> {
    let (mut reader, mut tuples) = (Reader::new(bytes, WHAT), Vec::new());
    while !reader.rest().is_empty() {
        tuples.push(take_tuple(&mut reader)?);
    }
    Ok(tuples)
}

/// Up to version 11, the split of a leaf may leave out the left page's high key, as that is the right
/// page's first key. This gives it, to follow whatever the record has for the left page.
#[inline]
pub fn implied_high_key<'a>(record: &Record<'_>, body: &Body<'a>, version: Version) -> &'a [u8] {
    let first_on_right = || {
        let tuples = tuples(body.data(body.block(1)?)).ok()?;
        tuples.into_iter().nth_back(usize::from(body.block(2).is_some()))
    };
    let may_lack_it = version <= Version::V11
        && record.manager() == RM_BTREE_ID
        && matches!(kind(record.info(), version), XLOG_BTREE_SPLIT_L | XLOG_BTREE_SPLIT_R);
    may_lack_it.then(first_on_right).flatten().unwrap_or_default()
}

pub struct Split {
    pub level: u32,
    pub first_right: u16,
    pub new_offset: u16,
    /// Where the new row goes within a posting list, if it does.
    pub position: u16,
}

impl Split {
    pub fn parse(main: &[u8], version: Version) -> Result<Self, Malformed> {
        let mut main = Reader::new(main, WHAT);
        Ok(Self {
            level: main.read()?,
            first_right: main.read()?,
            new_offset: main.read()?,
            position: if version >= Version::V13 { main.read()? } else { 0 },
        })
    }
}

/// What a vacuum or a deletion takes off a page.
pub struct Removal<'a> {
    /// Offsets of tuples.
    pub deleted: &'a [u8],
    /// Offsets of posting lists.
    pub updated: &'a [u8],
    /// For each of those a count, and the places of the rows that go.
    pub rows: Reader<'a>,
}

impl<'a> Removal<'a> {
    pub fn parse(
        kind: u8,
        (main, data): (&'a [u8], &'a [u8]),
        version: Version,
    ) -> Result<Self, Malformed> {
        let (mut rows, is_vacuum) = (Reader::new(data, WHAT), kind == XLOG_BTREE_VACUUM);
        if version <= Version::V12 {
            let start = if version == Version::V12 { 8 } else { 16 };
            let deleted = if is_vacuum { Some(data) } else { main.get(start..) };
            return Ok(Self {
                deleted: deleted.ok_or(Malformed::Truncated(WHAT))?,
                updated: &[],
                rows,
            });
        }
        let mut offsets = |index: usize| {
            let at = 2 * index + if is_vacuum { 0 } else { 4 };
            rows.take(2 * usize::from(read_at::<u16>(main, at, WHAT)?))
        };
        Ok(Self { deleted: offsets(0)?, updated: offsets(1)?, rows })
    }
}

/// A page that is taken out of its level.
pub struct Unlink {
    pub siblings: [u32; 2],
    pub stamp: Stamp,
    /// The siblings of the leaf below it, and the next page of that branch.
    pub leaf: [u32; 3],
}

/// Says when a deleted page may be used again.
pub enum Stamp {
    /// Up to version 13, a transaction in the place of its level.
    Short(u32),
    Full {
        level: u32,
        xid: [u8; 8],
    },
}

impl Unlink {
    pub fn parse(main: &[u8], version: Version) -> Result<Self, Malformed> {
        let word = |index: usize| read_at::<u32>(main, 4 * index, WHAT);
        let (stamp, leaf) = match version <= Version::V13 {
            true => (Stamp::Short(word(5)?), 2),
            false => (Stamp::Full { level: word(2)?, xid: read_at(main, 16, WHAT)? }, 6),
        };
        let leaf = [word(leaf)?, word(leaf + 1)?, word(leaf + 2)?];
        Ok(Self { siblings: [word(0)?, word(1)?], stamp, leaf })
    }
}

/// What the meta page holds after its header.
pub fn meta_contents(data: &[u8], version: Version) -> Result<Vec<u8>, Malformed> {
    let (mut data, mut meta) = (Reader::new(data, WHAT), META_MAGIC.to_le_bytes().to_vec());
    let format: u32 = match version {
        Version::V9_6 | Version::V10 => 2,
        Version::V11 => 3,
        _ => data.read()?,
    };
    meta.extend(format.to_le_bytes());
    let roots = data.take(16)?;
    meta.extend(roots);
    if version >= Version::V11 {
        let for_cleanup: [u8; 4] = data.read()?;
        let heap_tuples: f64 = if version <= Version::V13 { data.member()? } else { -1.0 };
        meta.extend(for_cleanup.into_iter().chain([0; 4]).chain(heap_tuples.to_le_bytes()));
    }
    if version >= Version::V13 {
        let all_equal_image: u8 = data.read()?;
        meta.extend(u64::from(all_equal_image).to_le_bytes());
    }
    Ok(meta)
}

/// The one tuple of a half-dead leaf has no columns, and from version 11 on says so.
pub fn marks_empty_pivots(version: Version) -> bool {
    version >= Version::V11
}

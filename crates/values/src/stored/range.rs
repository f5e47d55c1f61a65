//! Ranges and multiranges. Each range has a byte of flags, and up to two values.

use std::borrow::Cow;

use pgsluice_format::tuple::Storage;
use pgsluice_format::varlena::HEADER_BYTES;
use pgsluice_format::{Malformed, Oid, Reader};

use super::{Result, inner_value};

const EMPTY: u8 = 0x01;
const LOWER_INCLUSIVE: u8 = 0x02;
const UPPER_INCLUSIVE: u8 = 0x04;
const LOWER_UNBOUNDED: u8 = 0x08;
const UPPER_UNBOUNDED: u8 = 0x10;

pub struct Bound<'a> {
    /// None if the range is empty, or has no end on this side.
    pub value: Option<Cow<'a, [u8]>>,
    pub is_inclusive: bool,
}

pub struct Range<'a> {
    pub is_empty: bool,
    pub lower: Bound<'a>,
    pub upper: Bound<'a>,
}

impl<'a> Range<'a> {
    /// The type's OID comes first, and the flags last.
    pub fn parse(bytes: &'a [u8], storage: Storage) -> Result<Self> {
        let [_, _, _, _, data @ .., flags] = bytes else {
            return Err(Malformed::Truncated("a range"));
        };
        Self::read(*flags, storage, data, &mut 0)
    }

    fn read(flags: u8, storage: Storage, data: &'a [u8], offset: &mut usize) -> Result<Self> {
        let mut bound = |unbounded: u8, inclusive: u8| {
            let value =
                (flags & (EMPTY | unbounded) == 0).then(|| inner_value(storage, data, offset));
            Ok(Bound { value: value.transpose()?, is_inclusive: flags & inclusive != 0 })
        };
        Ok(Self {
            is_empty: flags & EMPTY != 0,
            lower: bound(LOWER_UNBOUNDED, LOWER_INCLUSIVE)?,
            upper: bound(UPPER_UNBOUNDED, UPPER_INCLUSIVE)?,
        })
    }
}

pub fn multirange(
    bytes: &[u8],
    storage: Storage,
) -> Result<impl Iterator<Item = Result<Range<'_>>>> {
    let mut reader = Reader::new(bytes, "a multirange");
    let (_type, count): (Oid, u32) = (reader.read()?, reader.read()?);
    // A table of offsets, which only a search needs.
    reader.take(count.saturating_sub(1) as usize * 4)?;
    let flags = reader.take(count as usize)?;
    let data = bytes
        .get(storage.align(reader.position() + HEADER_BYTES) - HEADER_BYTES..)
        .unwrap_or_default();
    let mut offset = 0;
    Ok(flags.iter().map(move |flags| {
        offset = storage.align(offset);
        Range::read(*flags, storage, data, &mut offset)
    }))
}

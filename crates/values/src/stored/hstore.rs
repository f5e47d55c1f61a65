//! `hstore`: a count, where each key and each value ends, then all the strings.

use pgsluice_format::{Malformed, Reader};

use super::Result;

const WHAT: &str = "an hstore";
const COUNT_MASK: u32 = 0x0FFF_FFFF;
/// Unset only in values written before PostgreSQL 9.0, which have another layout.
const NEW_LAYOUT: u32 = 0x8000_0000;
const IS_NULL: u32 = 0x4000_0000;
const END_MASK: u32 = 0x3FFF_FFFF;

type Pair<'a> = (&'a [u8], Option<&'a [u8]>);

pub fn hstore_pairs(bytes: &[u8]) -> Result<impl Iterator<Item = Result<Pair<'_>>>> {
    let mut reader = Reader::new(bytes, WHAT);
    let header: u32 = reader.read()?;
    Malformed::unless(header == 0 || header & NEW_LAYOUT != 0, WHAT)?;
    let mut entries = Reader::new(reader.take((header & COUNT_MASK) as usize * 8)?, WHAT);
    let (strings, mut start) = (reader.rest(), 0);
    let mut next_string = move || {
        let entry: u32 = entries.read()?;
        let string =
            strings.get(start..(entry & END_MASK) as usize).ok_or(Malformed::Invalid(WHAT))?;
        start += string.len();
        Ok((entry & IS_NULL == 0).then_some(string))
    };
    Ok((0..header & COUNT_MASK)
        .map(move |_| Ok((next_string()?.ok_or(Malformed::Invalid(WHAT))?, next_string()?))))
}

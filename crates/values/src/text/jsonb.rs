//! `jsonb`. A container is a header, an entry for each child (all keys before all values), then the
//! children. An entry gives its child's kind, and either its length or where it ends.
//!
//! The walk keeps its own stack, since documents may nest deeper than ours would allow.

use pgsluice_format::varlena::{self, Form};
use pgsluice_format::{Malformed, Reader};

use super::{json_string, numeric};
use crate::{Encoding, Result};

const WHAT: &str = "a jsonb value";
const COUNT_MASK: u32 = 0x0FFF_FFFF;
const ENDS_AT: u32 = 0x8000_0000;

/// A run of children: an array's elements, or an object's keys, or its values.
#[derive(Clone, Copy)]
struct Children<'a> {
    entries: &'a [[u8; 4]],
    data: &'a [u8],
    offset: usize,
}

impl<'a> Children<'a> {
    /// The next child's kind and bytes. Numbers and containers begin at a multiple of four.
    fn next(&mut self) -> Result<Option<(u32, &'a [u8])>> {
        let Some(entry) = self.entries.split_off_first().copied().map(u32::from_le_bytes) else {
            return Ok(None);
        };
        let kind = entry >> 28 & 7;
        let start = if kind == NUMBER || kind == CONTAINER {
            self.offset.next_multiple_of(4)
        } else {
            self.offset
        };
        self.offset =
            (entry & COUNT_MASK) as usize + if entry & ENDS_AT == 0 { self.offset } else { 0 };
        Ok(Some((kind, self.data.get(start..self.offset).ok_or(Malformed::Invalid(WHAT))?)))
    }
}

const STRING: u32 = 0;
const NUMBER: u32 = 1;
const FALSE: u32 = 2;
const TRUE: u32 = 3;
const NULL: u32 = 4;
const CONTAINER: u32 = 5;

struct Container<'a> {
    keys: Option<Children<'a>>,
    values: Children<'a>,
    closer: &'static [u8],
    is_at_start: bool,
}

impl<'a> Container<'a> {
    fn open(bytes: &'a [u8], out: &mut Vec<u8>) -> Result<Self> {
        let mut reader = Reader::new(bytes, WHAT);
        let header: u32 = reader.read()?;
        let (opener, closer): (&[u8], &[u8]) = match header >> 28 {
            2 => (b"{", b"}"),
            4 => (b"[", b"]"),
            // A bare scalar is kept in an array of one.
            5 => (b"", b""),
            _ => return Err(Malformed::Invalid(WHAT).into()),
        };
        out.extend_from_slice(opener);
        let entry_bytes = (header & COUNT_MASK) as usize * 4;
        let key_entries = (opener == b"{").then(|| reader.take(entry_bytes)).transpose()?;
        let entries = reader.take(entry_bytes)?.as_chunks().0;
        let mut values = Children { entries, data: reader.rest(), offset: 0 };
        let keys = key_entries.map(|entries| Children { entries: entries.as_chunks().0, ..values });
        if let Some(mut passed) = keys {
            while passed.next()?.is_some() {}
            values.offset = passed.offset;
        }
        Ok(Self { keys, values, closer, is_at_start: true })
    }
}

pub(super) fn write(bytes: &[u8], encoding: Encoding, out: &mut Vec<u8>) -> Result {
    let mut enclosing = Vec::new();
    let mut container = Container::open(bytes, out)?;
    loop {
        let Some((kind, value)) = container.values.next()? else {
            out.extend_from_slice(container.closer);
            let Some(outer) = enclosing.pop() else { return Ok(()) };
            container = outer;
            continue;
        };
        if !std::mem::take(&mut container.is_at_start) {
            out.extend_from_slice(b", ");
        }
        if let Some(keys) = &mut container.keys {
            let Some((STRING, key)) = keys.next()? else {
                return Err(Malformed::Invalid(WHAT).into());
            };
            json_string::write_string(key, encoding, out)?;
            out.extend_from_slice(b": ");
        }
        match kind {
            STRING => json_string::write_string(value, encoding, out)?,
            NUMBER => {
                let header = varlena::Header::parse(value)?;
                Malformed::unless(header.form == Form::Plain, WHAT)?;
                numeric::write(&value[header.header_len..header.total_len], out)?;
            }
            FALSE => out.extend_from_slice(b"false"),
            TRUE => out.extend_from_slice(b"true"),
            NULL => out.extend_from_slice(b"null"),
            CONTAINER => {
                enclosing.push(std::mem::replace(&mut container, Container::open(value, out)?))
            }
            _ => return Err(Malformed::Invalid(WHAT).into()),
        }
    }
}

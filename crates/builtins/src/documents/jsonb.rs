//! `jsonb` values, read in place and written as they are stored.
//!
//! A container is a header, an entry for each child (all keys before all values), then the children.
//! An entry gives its child's kind, and its length or, now and then, where it ends.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::Range;

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Argument, Returned};
use pgsluice_format::varlena::HEADER_BYTES;
use pgsluice_values::{Encoding, Type, stored, text};

use super::json::write_string;
use crate::numbers::Numeric;

const SIZE_MASK: u32 = 0x0FFF_FFFF;
const SCALAR_FLAG: u32 = 0x1000_0000;
pub(super) const OBJECT_FLAG: u32 = 0x2000_0000;
pub(super) const ARRAY_FLAG: u32 = 0x4000_0000;
const ENDS_AT: u32 = 0x8000_0000;
const ENDS_AT_STRIDE: usize = 32;

const STRING: u32 = 0;
const NUMBER: u32 = 1;
const FALSE: u32 = 2;
const TRUE: u32 = 3;
const NULL: u32 = 4;
const CONTAINER: u32 = 5;

pub(super) type Text<'a> = Cow<'a, [u8]>;

#[derive(Clone)]
pub(super) enum Jsonb<'a> {
    Null,
    Bool(bool),
    /// A stored `numeric`.
    Number(Cow<'a, [u8]>),
    String(Text<'a>),
    Array(Container<'a>),
    Object(Container<'a>),
}

/// Its children borrow what it borrows, and are copies if it owns its bytes.
#[derive(Clone)]
pub(super) struct Container<'a> {
    bytes: Cow<'a, [u8]>,
    /// Of elements or pairs.
    pub len: usize,
    /// Of pairs, and so zero for an array.
    key_count: usize,
    /// Where it lies in its document, which `.keyvalue()` shows.
    pub position: u64,
}

fn damaged() -> Error {
    Error::damaged("a jsonb value is invalid")
}

fn key_order(a: &[u8], b: &[u8]) -> Ordering {
    (a.len(), a).cmp(&(b.len(), b))
}

pub(super) fn compare_numbers(a: &[u8], b: &[u8]) -> Result<Ordering> {
    let read = |bytes| stored::Numeric::parse(bytes).map_err(Error::damaged);
    Ok(read(a)?.cmp(&read(b)?))
}

impl<'a> Jsonb<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        Self::open(bytes.into(), 0)
    }

    fn open(bytes: Cow<'a, [u8]>, position: u64) -> Result<Self> {
        let header = u32::from_le_bytes(*bytes.first_chunk().ok_or_else(damaged)?);
        let len = (header & SIZE_MASK) as usize;
        let key_count = if header & OBJECT_FLAG == 0 { 0 } else { len };
        let container = Container { bytes, len, key_count, position };
        match header & !SIZE_MASK {
            _ if container.data_start() > container.bytes.len() => Err(damaged()),
            OBJECT_FLAG => Ok(Self::Object(container)),
            ARRAY_FLAG => Ok(Self::Array(container)),
            flags
                if flags == ARRAY_FLAG | SCALAR_FLAG
                    && container.entry(0) >> 28 & 7 != CONTAINER =>
            {
                container.get(0)?.ok_or_else(damaged)
            }
            _ => Err(damaged()),
        }
    }

    pub fn string(text: impl Into<Vec<u8>>) -> Self {
        Self::String(text.into().into())
    }

    pub fn integer(number: i64) -> Self {
        let mut stored = Vec::new();
        Datum::write_decimal(number.into(), 0, &mut stored);
        Self::Number(stored.into())
    }

    pub fn numeric(number: &Numeric) -> Self {
        Self::Number(number.to_stored().into())
    }

    pub fn array(elements: &[Jsonb<'_>]) -> Result<Self> {
        Self::open(write_container(ARRAY_FLAG, elements.len(), elements)?.into(), 0)
    }

    /// Of pairs with one key the last counts.
    pub fn object(mut pairs: Vec<(Text<'_>, Jsonb<'_>)>) -> Result<Self> {
        pairs.reverse();
        pairs.sort_by(|a, b| key_order(&a.0, &b.0));
        pairs.dedup_by(|a, b| a.0 == b.0);
        let keys = pairs.iter().map(|(key, _)| Jsonb::String(key[..].into()));
        let children: Vec<_> = keys.chain(pairs.iter().map(|(_, it)| it.borrowed())).collect();
        Self::open(write_container(OBJECT_FLAG, pairs.len(), &children)?.into(), 0)
    }

    pub fn container(&self) -> Option<&Container<'a>> {
        if let Self::Array(it) | Self::Object(it) = self { Some(it) } else { None }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The same document, with this as its start.
    pub fn at(mut self, position: u64) -> Self {
        if let Self::Array(it) | Self::Object(it) = &mut self {
            it.position = position;
        }
        self
    }

    pub fn borrowed(&self) -> Jsonb<'_> {
        self.with_bytes(Cow::Borrowed)
    }

    pub fn to_owned(&self) -> Jsonb<'static> {
        self.with_bytes(|bytes| bytes.to_vec().into())
    }

    fn with_bytes<'s, 'b>(&'s self, keep: impl Fn(&'s [u8]) -> Cow<'b, [u8]>) -> Jsonb<'b> {
        let container = |it: &'s Container<'_>| Container {
            bytes: keep(&it.bytes),
            len: it.len,
            key_count: it.key_count,
            position: it.position,
        };
        match self {
            Self::Null => Jsonb::Null,
            Self::Bool(truth) => Jsonb::Bool(*truth),
            Self::Number(bytes) => Jsonb::Number(keep(bytes)),
            Self::String(bytes) => Jsonb::String(keep(bytes)),
            Self::Array(it) => Jsonb::Array(container(it)),
            Self::Object(it) => Jsonb::Object(container(it)),
        }
    }

    pub fn into_datum(self) -> Result<Datum> {
        let bytes = match self {
            Self::Array(it) | Self::Object(it) => it.bytes.into_owned(),
            scalar => write_container(ARRAY_FLAG | SCALAR_FLAG, 1, &[scalar])?,
        };
        Ok(Datum::Bytes(bytes.into()))
    }

    pub fn write_json(&self, out: &mut Vec<u8>) -> Result<()> {
        let mut write =
            |ty, bytes| text::write(&ty, bytes, Encoding::UTF8, out).map_err(Error::damaged);
        match self {
            Self::Array(it) | Self::Object(it) => write(Type::Jsonb, &it.bytes)?,
            Self::Number(bytes) => write(Type::Numeric(None), bytes)?,
            Self::Null => out.extend(b"null"),
            Self::Bool(truth) => out.extend(if *truth { "true" } else { "false" }.bytes()),
            Self::String(text) => write_string(text, out)?,
        }
        check_size(out.len())
    }

    pub fn to_json(&self) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        self.write_json(&mut text).map(|()| text)
    }
}

impl<'a> Container<'a> {
    fn data_start(&self) -> usize {
        4 + 4 * (self.key_count + self.len)
    }

    fn entry(&self, index: usize) -> u32 {
        self.bytes.as_chunks().0.get(1 + index).copied().map_or(0, u32::from_le_bytes)
    }

    fn start_of(&self, index: usize) -> usize {
        let mut start = 0;
        for entry in (0..index).rev().map(|earlier| self.entry(earlier)) {
            start += (entry & SIZE_MASK) as usize;
            if entry & ENDS_AT != 0 {
                break;
            }
        }
        start
    }

    /// The kind and place of each of these children.
    fn spans(&self, indices: Range<usize>) -> impl Iterator<Item = (u32, Range<usize>)> {
        let (data, mut end) = (self.data_start(), self.start_of(indices.start));
        indices.map(move |index| {
            let (entry, start) = (self.entry(index), end);
            end = (entry & SIZE_MASK) as usize + if entry & ENDS_AT == 0 { start } else { 0 };
            (entry >> 28 & 7, data + start..data + end)
        })
    }

    fn part(&self, place: Range<usize>) -> Result<Cow<'a, [u8]>> {
        let part = match &self.bytes {
            Cow::Borrowed(bytes) => bytes.get(place).map(Cow::Borrowed),
            Cow::Owned(bytes) => bytes.get(place).map(|part| part.to_vec().into()),
        };
        part.ok_or_else(damaged)
    }

    fn child(&self, (kind, place): (u32, Range<usize>)) -> Result<Jsonb<'a>> {
        let aligned = place.start.next_multiple_of(4);
        match kind {
            STRING => self.part(place).map(Jsonb::String),
            NUMBER => self.part(aligned + HEADER_BYTES..place.end).map(Jsonb::Number),
            FALSE | TRUE => Ok(Jsonb::Bool(kind == TRUE)),
            NULL => Ok(Jsonb::Null),
            CONTAINER => {
                Jsonb::open(self.part(aligned..place.end)?, self.position + aligned as u64)
            }
            _ => Err(damaged()),
        }
    }

    /// An array's elements, or an object's values.
    pub fn values(&self) -> impl Iterator<Item = Result<Jsonb<'a>>> {
        self.spans(self.key_count..self.key_count + self.len).map(|span| self.child(span))
    }

    pub fn pairs(&self) -> impl Iterator<Item = Result<(Text<'a>, Jsonb<'a>)>> {
        let keys = self.spans(0..self.key_count).map(|(_, place)| self.part(place));
        keys.zip(self.values()).map(|(key, value)| Ok((key?, value?)))
    }

    pub fn get(&self, index: usize) -> Result<Option<Jsonb<'a>>> {
        if index >= self.len {
            return Ok(None);
        }
        let index = self.key_count + index;
        self.spans(index..index + 1).next().map(|span| self.child(span)).transpose()
    }

    pub fn find(&self, key: &[u8]) -> Result<Option<Jsonb<'a>>> {
        let mut range = 0..self.key_count;
        while let Some((_, place)) = self.spans(range.start.midpoint(range.end)..range.end).next() {
            let middle = range.start.midpoint(range.end);
            match key_order(self.bytes.get(place).ok_or_else(damaged)?, key) {
                Ordering::Less => range.start = middle + 1,
                Ordering::Equal => return self.get(middle),
                Ordering::Greater => range.end = middle,
            }
        }
        Ok(None)
    }
}

fn write_container(flags: u32, len: usize, children: &[Jsonb<'_>]) -> Result<Vec<u8>> {
    let data_start = 4 + 4 * children.len();
    let mut out = Vec::with_capacity(data_start + 16 * children.len());
    out.extend((flags | len as u32).to_le_bytes());
    out.resize(data_start, 0);
    for (index, child) in children.iter().enumerate() {
        let start = out.len();
        let (kind, bytes): (_, &[u8]) = match child {
            Jsonb::Null => (NULL, &[]),
            Jsonb::Bool(truth) => (if *truth { TRUE } else { FALSE }, &[]),
            Jsonb::String(text) => (STRING, text),
            Jsonb::Number(bytes) => (NUMBER, bytes),
            Jsonb::Array(it) | Jsonb::Object(it) => (CONTAINER, &it.bytes),
        };
        if kind == NUMBER || kind == CONTAINER {
            out.resize(start.next_multiple_of(4), 0);
        }
        if kind == NUMBER {
            out.extend((((bytes.len() + HEADER_BYTES) as u32) << 2).to_le_bytes());
        }
        if out.len() + bytes.len() > SIZE_MASK as usize {
            let what = if flags == OBJECT_FLAG { "object" } else { "array" };
            return Err(error!(
                "54000",
                "total size of jsonb {what} elements exceeds the maximum of {SIZE_MASK} bytes"
            ));
        }
        out.extend_from_slice(bytes);
        let size = match index % ENDS_AT_STRIDE {
            0 => (out.len() - data_start) as u32 | ENDS_AT,
            _ => (out.len() - start) as u32,
        };
        out[4 + 4 * index..][..4].copy_from_slice(&(kind << 28 | size).to_le_bytes());
    }
    Ok(out)
}

impl<'a> Argument<'a> for Jsonb<'a> {
    fn read(_: &Call<'_>, datum: &'a Datum) -> Result<Self> {
        Self::read(datum.bytes()?)
    }
}

impl Returned for Jsonb<'_> {
    fn give(self, _: &Call<'_>) -> Result<Datum> {
        self.into_datum()
    }
}

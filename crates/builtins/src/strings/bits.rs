//! `bit` and `bit varying`.

use std::ops::Range;

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Argument, Returned, append_delimited};

use super::{checked_bit, checked_index, difference, overlaid_range, substring_range};

const MAX_BITS: usize = i32::MAX as usize - 7;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "bit_in" (text: &str, _ty: Datum, modifier: Option<i32>) => parse(text)?.fixed(modifier, false);
        "varbit_in" (text: &str, _ty: Datum, modifier: Option<i32>) => parse(text)?.limited(modifier, false);
        "bit_recv" (bytes: &[u8], _ty: Datum, modifier: Option<i32>) => receive(bytes)?.fixed(modifier, false);
        "varbit_recv" (bytes: &[u8], _ty: Datum, modifier: Option<i32>) => receive(bytes)?.limited(modifier, false);
        "bit_send" | "varbit_send" (bits: Bits) => [&(bits.len as u32).to_be_bytes()[..], &bits.bytes].concat();
        "bit" (bits: Bits, modifier: Option<i32>, is_explicit: bool) => bits.fixed(modifier, is_explicit);
        "varbit" (bits: Bits, modifier: Option<i32>, is_explicit: bool) => bits.limited(modifier, is_explicit);
        "key:bit" | "key:varbit" (bits: Bits) => {
            let mut key = Vec::new();
            append_delimited(&bits.bytes, &mut key);
            key.extend((bits.len as u32).to_be_bytes());
            key
        };
        "bitcmp" (a: Bits, b: Bits) => match difference(&a.bytes, &b.bytes) {
            0 => a.len.cmp(&b.len) as i32,
            other => other,
        };

        "bitlength" (bits: Bits) => bits.len as i32;
        "bitoctetlength" (bits: Bits) => bits.bytes.len() as i32;
        "bit_bit_count" (bits: Bits) => bits.bytes.iter().map(|it| i64::from(it.count_ones())).sum::<i64>();
        "bitcat" (a: Bits, b: Bits) => Bits::new(a.all().chain(b.all()));
        "bitsubstr" | "bitsubstr_no_len" (bits: Bits, start: i32, count: Option<i32>) =>
            Bits::new(bits.within(substring_range(start, count)?));
        "bitoverlay" | "bitoverlay_no_len" (bits: Bits, placed: Bits, start: i32, count: Option<i32>) => {
            let gap = overlaid_range(start, count.unwrap_or(placed.len as i32))?;
            Bits::new(bits.within(0..gap.start).chain(placed.all()).chain(bits.within(gap.end..bits.len)))
        };
        "bitposition" (bits: Bits, wanted: Bits) => {
            let (bits, wanted) = (Vec::from_iter(bits.all().map(u8::from)), Vec::from_iter(wanted.all().map(u8::from)));
            memchr::memmem::find(&bits, &wanted).filter(|_| !bits.is_empty()).map_or(0, |at| at as i32 + 1)
        };
        "bitgetbit" (bits: Bits, index: i64) => i32::from(bits.get(checked_index("bit index", index, bits.len)?));
        "bitsetbit" (bits: Bits, index: i64, bit: i32) => {
            let (index, bit) = (checked_index("bit index", index, bits.len)?, checked_bit(bit)?);
            Bits::new((0..bits.len).map(|at| if at == index { bit } else { bits.get(at) }))
        };
        "bit_and" (a: Bits, b: Bits) => a.combine(&b, "AND", |a, b| a & b);
        "bit_or" (a: Bits, b: Bits) => a.combine(&b, "OR", |a, b| a | b);
        "bitxor" (a: Bits, b: Bits) => a.combine(&b, "XOR", |a, b| a ^ b);
        "bitnot" (bits: Bits) => Bits::new(bits.all().map(|bit| !bit));
        "bitshiftleft" (bits: Bits, places: i64) => bits.shifted(places);
        "bitshiftright" (bits: Bits, places: i64) => bits.shifted(-places);
        "bitfromint4" | "bitfromint8" (number: i64, modifier: Option<i32>) =>
            Bits::new((0..length(modifier).unwrap_or(1)).rev().map(|place| number >> place.min(63) & 1 == 1));
        "bittoint4" (bits: Bits) => bits.to_integer(32, "integer")? as i32;
        "bittoint8" (bits: Bits) => bits.to_integer(64, "bigint");
    }
}

/// The first is the highest of its byte, and the last byte is filled with zeros.
struct Bits {
    len: usize,
    bytes: Vec<u8>,
}

impl Argument<'_> for Bits {
    fn read(_: &Call<'_>, datum: &Datum) -> Result<Self> {
        let bits = datum.bytes()?.split_first_chunk().map(|(len, bytes)| Self {
            len: u32::from_le_bytes(*len) as usize,
            bytes: bytes.to_vec(),
        });
        bits.filter(Self::is_whole).ok_or_else(|| Error::damaged("a bit string is invalid"))
    }
}

impl Returned for Bits {
    fn give(self, call: &Call<'_>) -> Result<Datum> {
        if self.len > MAX_BITS {
            return Err(error!(
                "54000",
                "bit string length exceeds the maximum allowed ({MAX_BITS})"
            ));
        }
        [&(self.len as u32).to_le_bytes()[..], &self.bytes].concat().give(call)
    }
}

fn length(modifier: Option<i32>) -> Option<usize> {
    usize::try_from(modifier?).ok().filter(|len| (1..=MAX_BITS).contains(len))
}

impl Bits {
    fn new(bits: impl Iterator<Item = bool>) -> Self {
        let (mut len, mut bytes) = (0, Vec::new());
        for bit in bits {
            bytes.extend((len % 8 == 0).then_some(0));
            bytes[len / 8] |= u8::from(bit) << (7 - len % 8);
            len += 1;
        }
        Self { len, bytes }
    }

    fn is_whole(&self) -> bool {
        self.len.div_ceil(8) == self.bytes.len()
    }

    /// Those past the end are zeros.
    fn get(&self, index: usize) -> bool {
        index < self.len && self.bytes[index / 8] >> (7 - index % 8) & 1 == 1
    }

    fn within(&self, range: Range<usize>) -> impl Iterator<Item = bool> {
        (range.start..range.end.min(self.len)).map(|index| self.get(index))
    }

    fn all(&self) -> impl Iterator<Item = bool> {
        self.within(0..self.len)
    }

    fn fixed(self, modifier: Option<i32>, is_explicit: bool) -> Result<Self> {
        match length(modifier).filter(|len| *len != self.len) {
            None => Ok(self),
            Some(len) if is_explicit => Ok(Self::new((0..len).map(|index| self.get(index)))),
            Some(len) => Err(error!(
                "22026",
                "bit string length {} does not match type bit({len})", self.len
            )),
        }
    }

    fn limited(self, modifier: Option<i32>, is_explicit: bool) -> Result<Self> {
        match length(modifier).filter(|len| *len < self.len) {
            None => Ok(self),
            Some(len) if is_explicit => Ok(Self::new(self.within(0..len))),
            Some(len) => Err(error!("22001", "bit string too long for type bit varying({len})")),
        }
    }

    fn combine(mut self, other: &Self, name: &str, operation: fn(u8, u8) -> u8) -> Result<Self> {
        if self.len != other.len {
            return Err(error!("22026", "cannot {name} bit strings of different sizes"));
        }
        self.bytes.iter_mut().zip(&other.bytes).for_each(|(a, b)| *a = operation(*a, *b));
        Ok(self)
    }

    fn shifted(&self, left: i64) -> Self {
        let sources = (0..self.len).map(|index| index.checked_add_signed(left as isize));
        Self::new(sources.map(|source| source.is_some_and(|index| self.get(index))))
    }

    fn to_integer(&self, width: usize, ty: &str) -> Result<i64> {
        if self.len > width {
            return Err(error!("22003", "{ty} out of range"));
        }
        Ok(self.all().fold(0, |number, bit| number << 1 | i64::from(bit)))
    }
}

fn parse(text: &str) -> Result<Bits> {
    let (digits, width, name) = match text.strip_prefix(['x', 'X']) {
        Some(digits) => (digits, 4, "hexadecimal"),
        None => (text.strip_prefix(['b', 'B']).unwrap_or(text), 1, "binary"),
    };
    if let Some(wrong) = digits.chars().find(|it| !it.is_digit(1 << width)) {
        return Err(error!("22P02", "\"{wrong}\" is not a valid {name} digit"));
    }
    let values = digits.chars().filter_map(|it| it.to_digit(16));
    Ok(Bits::new(values.flat_map(|it| (0..width).rev().map(move |place| it >> place & 1 == 1))))
}

fn receive(bytes: &[u8]) -> Result<Bits> {
    let bits = bytes
        .split_first_chunk()
        .map(|(len, bytes)| Bits { len: u32::from_be_bytes(*len) as usize, bytes: bytes.to_vec() });
    let bits = bits.filter(Bits::is_whole);
    let bits = bits.ok_or_else(|| error!("22P03", "invalid length in external bit string"))?;
    // The sender may have filled the last byte with anything.
    Ok(Bits::new(bits.all()))
}

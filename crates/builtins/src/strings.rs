//! Text, bytes and bits, the patterns that match them, and identifiers and addresses.

mod ascii;
mod bits;
mod bytea;
mod citext;
mod encoding;
mod format;
mod inet;
mod letters;
mod like;
mod mac;
mod quote;
mod regex;
mod regexp;
mod search;
mod text;
mod types;
mod unicode;
mod uuid;

use std::ops::Range;

use pgsluice_datum::prelude::*;

pub(crate) use self::quote::quote_identifier;
pub(crate) use self::regex::{Flavor, Options, Regex};

pub(crate) fn register(kernels: &mut Kernels) {
    ascii::register(kernels);
    bits::register(kernels);
    bytea::register(kernels);
    citext::register(kernels);
    encoding::register(kernels);
    format::register(kernels);
    inet::register(kernels);
    letters::register(kernels);
    like::register(kernels);
    mac::register(kernels);
    quote::register(kernels);
    regexp::register(kernels);
    search::register(kernels);
    text::register(kernels);
    types::register(kernels);
    unicode::register(kernels);
    uuid::register(kernels);
}

/// What `isspace` takes under the C locale.
fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t'..='\r')
}

fn invalid_input(ty: &str, text: &str) -> Error {
    error!("22P02", "invalid input syntax for type {ty}: \"{text}\"")
}

/// Without a copy. Unless it is empty, `part` must be borrowed from `whole`.
fn part(whole: &Datum, part: impl AsRef<[u8]>) -> Result<Datum> {
    Ok(Datum::Bytes(whole.bytes()?.slice_ref(part.as_ref())))
}

/// What PostgreSQL's functions that compare bytes give, with the C library's `memcmp` on Linux.
fn difference(a: &[u8], b: &[u8]) -> i32 {
    let unequal = a.iter().zip(b).find(|(a, b)| a != b);
    unequal.map_or(a.len().cmp(&b.len()) as i32, |(a, b)| i32::from(*a) - i32::from(*b))
}

fn negative_length() -> Error {
    error!("22011", "negative substring length not allowed")
}

/// From SQL's start, which counts from 1 and may lie before that. It may pass the end.
fn substring_range(start: i32, count: Option<i32>) -> Result<Range<usize>> {
    let index = |position: i64| usize::try_from(position - 1).unwrap_or(0);
    let end = match count {
        Some(..0) => return Err(negative_length()),
        Some(count) => index(i64::from(start) + i64::from(count)),
        None => usize::MAX,
    };
    Ok(index(start.into())..end)
}

/// What `overlay` leaves out. Its end may lie before its start.
fn overlaid_range(start: i32, count: i32) -> Result<Range<usize>> {
    if start <= 0 {
        return Err(negative_length());
    }
    let end = start.checked_add(count).ok_or_else(|| error!("22003", "integer out of range"))?;
    Ok(start as usize - 1..end.max(1) as usize - 1)
}

fn checked_index(what: &str, index: i64, len: usize) -> Result<usize> {
    let valid = usize::try_from(index).ok().filter(|index| *index < len);
    valid.ok_or_else(|| error!("2202E", "{what} {index} out of valid range, 0..{}", len as i64 - 1))
}

fn checked_bit(bit: i32) -> Result<bool> {
    matches!(bit, 0 | 1)
        .then_some(bit == 1)
        .ok_or_else(|| error!("22023", "new bit must be 0 or 1"))
}

fn fixed_size<const N: usize>(bytes: &[u8]) -> Result<[u8; N]> {
    bytes.try_into().map_err(|_| error!("22P03", "incorrect binary data format"))
}

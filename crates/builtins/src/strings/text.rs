//! Measuring, cutting, padding and comparing text.

use std::cmp::Ordering;
use std::ops::Range;

use pgsluice_datum::Purpose;
use pgsluice_datum::prelude::*;
use pgsluice_values::Encoding;
use pgsluice_values::key::without_padding;

use super::encoding::{self, check_characters, length, offset, stored};
use super::{part, substring_range};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "textlen" (text: &[u8]) => length(call, text) as i32;
        "bpcharlen" (text: &[u8]) => length(call, without_padding(text)) as i32;
        "textoctetlen" | "bpcharoctetlen" (text: &[u8]) => stored(call, text)?.len() as i32;
        "text_substr" | "text_substr_no_len" (text: &Datum, start: i32, count: Option<i32>) =>
            slice(call, text, substring_range(start, count)?);
        "text_left" (text: &Datum, count: i32) => slice(call, text, 0..kept(call, text, count)?);
        "text_right" (text: &Datum, count: i32) => {
            // The least integer has no negation, and PostgreSQL then skips nothing.
            let skipped = match count {
                ..0 => count.checked_neg().unwrap_or(0) as usize,
                _ => length(call, text.bytes()?).saturating_sub(count as usize),
            };
            slice(call, text, skipped..usize::MAX)
        };
        "textoverlay" | "textoverlay_no_len" (text: &str, placed: &str, start: i32, count: Option<i32>) => {
            check_characters(call, text)?;
            let gap = super::overlaid_range(start, count.unwrap_or(length(call, placed.as_bytes()) as i32))?;
            check_size(text.len() + placed.len())?;
            [&text[..offset(text, gap.start)], placed, &text[offset(text, gap.end)..]].concat()
        };
        "text_reverse" (text: &str) => check_characters(call, text).map(|()| String::from_iter(text.chars().rev()));
        "lpad" (text: &str, width: i32, fill: &str) => pad(call, text, width, fill).map(|(text, fill)| fill + text);
        "rpad" (text: &str, width: i32, fill: &str) => pad(call, text, width, fill).map(|(text, fill)| [text, &fill].concat());
        "btrim" | "btrim1" (text: &Datum, set: Option<&str>) => part(text, text.str()?.trim_matches(member(call, set)?));
        "ltrim" | "ltrim1" (text: &Datum, set: Option<&str>) => part(text, text.str()?.trim_start_matches(member(call, set)?));
        "rtrim" (text: &Datum, set: Option<&str>) => part(text, text.str()?.trim_end_matches(member(call, set)?));
        "translate" (text: &str, from: &str, to: &str) => translate(call, text, from, to);
        "repeat" (text: &[u8], count: i32) => {
            let count = usize::try_from(count).unwrap_or(0);
            check_size(text.len() * count).map_err(too_large).map(|()| text.repeat(count))
        };
        "ascii" (text: &str) => match text.chars().next() {
            Some(first) if encoding::of(call) == Encoding::UTF8 => first as i32,
            Some('\u{80}'..) if encoding::of(call).is_euc() => return Err(error!("54000", "requested character too large")),
            _ => stored(call, text.as_bytes())?.first().map_or(0, |byte| i32::from(*byte)),
        };
        "chr" (code: i32) => character(call, code);
        "to_bin32" (number: i32) => format!("{number:b}");
        "to_bin64" (number: i64) => format!("{number:b}");
        "to_oct32" (number: i32) => format!("{number:o}");
        "to_oct64" (number: i64) => format!("{number:o}");
        "to_hex32" (number: i32) => format!("{number:x}");
        "to_hex64" (number: i64) => format!("{number:x}");

        "bttextcmp" | "btnamecmp" | "btnametextcmp" | "bttextnamecmp" (a: &str, b: &str) => compare(call, a, b);
        "bpcharcmp" (a: &str, b: &str) => compare(call, unpadded(a), unpadded(b));
        "text_larger" (a: &str, b: &str) => if compare(call, a, b)? > 0 { a } else { b };
        "text_smaller" (a: &str, b: &str) => if compare(call, a, b)? < 0 { a } else { b };
        "bpchar_larger" (a: &str, b: &str) => if compare(call, unpadded(a), unpadded(b))? >= 0 { a } else { b };
        "bpchar_smaller" (a: &str, b: &str) => if compare(call, unpadded(a), unpadded(b))? <= 0 { a } else { b };
        "bttext_pattern_cmp" (a: &str, b: &str) => compare_bytes(call, a, b);
        "text_pattern_lt" (a: &str, b: &str) => compare_bytes(call, a, b)? < 0;
        "text_pattern_le" (a: &str, b: &str) => compare_bytes(call, a, b)? <= 0;
        "text_pattern_ge" (a: &str, b: &str) => compare_bytes(call, a, b)? >= 0;
        "text_pattern_gt" (a: &str, b: &str) => compare_bytes(call, a, b)? > 0;
        "btbpchar_pattern_cmp" (a: &str, b: &str) => compare_bytes(call, unpadded(a), unpadded(b));
        "bpchar_pattern_lt" (a: &str, b: &str) => compare_bytes(call, unpadded(a), unpadded(b))? < 0;
        "bpchar_pattern_le" (a: &str, b: &str) => compare_bytes(call, unpadded(a), unpadded(b))? <= 0;
        "bpchar_pattern_ge" (a: &str, b: &str) => compare_bytes(call, unpadded(a), unpadded(b))? >= 0;
        "bpchar_pattern_gt" (a: &str, b: &str) => compare_bytes(call, unpadded(a), unpadded(b))? > 0;
    }
}

fn too_large(_: Error) -> Error {
    error!("54000", "requested length too large")
}

fn unpadded(text: &str) -> &str {
    text.trim_end_matches(' ')
}

pub(super) fn compare(call: &Call<'_>, a: &str, b: &str) -> Result<i32> {
    match call.is_own_key(call.collation_oid(), Purpose::Order)? {
        true => compare_bytes(call, a, b),
        false => call.input_collation()?.compare(call, a, b).map(|order: Ordering| order as i32),
    }
}

pub(super) fn compare_bytes(env: &Env, a: &str, b: &str) -> Result<i32> {
    Ok(super::difference(&stored(env, a.as_bytes())?, &stored(env, b.as_bytes())?))
}

/// By characters, counted from 0.
fn slice(env: &Env, value: &Datum, range: Range<usize>) -> Result<Datum> {
    let text = value.str()?;
    check_characters(env, text)?;
    let rest = &text[offset(text, range.start)..];
    let len = if range.len() < rest.len() { offset(rest, range.len()) } else { rest.len() };
    part(value, &rest[..len])
}

/// How many characters `left` keeps.
fn kept(env: &Env, text: &Datum, count: i32) -> Result<usize> {
    let magnitude = count.unsigned_abs() as usize;
    Ok(if count < 0 { length(env, text.bytes()?).saturating_sub(magnitude) } else { magnitude })
}

/// What is kept of the text, and what is added to it.
fn pad<'a>(env: &Env, text: &'a str, width: i32, fill: &str) -> Result<(&'a str, String)> {
    check_characters(env, text).and(check_characters(env, fill))?;
    let width = usize::try_from(width).unwrap_or(0);
    let text = &text[..offset(text, width)];
    let lacking = if fill.is_empty() { 0 } else { width - text.chars().count() };
    check_size(4 * lacking + text.len()).map_err(too_large)?;
    Ok((text, fill.chars().cycle().take(lacking).collect()))
}

fn member(env: &Env, set: Option<&str>) -> Result<impl Fn(char) -> bool> {
    let set = set.unwrap_or(" ");
    check_characters(env, set).map(|()| move |character| set.contains(character))
}

fn translate(env: &Env, text: &str, from: &str, to: &str) -> Result<String> {
    check_characters(env, from).and(check_characters(env, to))?;
    let targets = to.chars().map(Some).chain(std::iter::repeat(None));
    let mut pairs = Vec::from_iter(from.chars().zip(targets));
    pairs.sort_by_key(|pair| pair.0);
    pairs.dedup_by_key(|pair| pair.0);
    let target =
        |it| pairs.binary_search_by_key(&it, |pair| pair.0).map_or(Some(it), |at| pairs[at].1);
    check_size(text.chars().filter_map(target).map(char::len_utf8).sum())?;
    Ok(text.chars().filter_map(target).collect())
}

fn character(env: &Env, code: i32) -> Result<Vec<u8>> {
    let too_large = || error!("54000", "requested character too large for encoding: {code}");
    match code {
        ..0 if env.version() >= Version::V15 => {
            Err(error!("22023", "character number must be positive"))
        }
        0 => Err(error!("54000", "null character not permitted")),
        ..0 | 0x11_0000.. => Err(too_large()),
        0x80.. if encoding::of(env).is_euc() => Err(too_large()),
        _ if encoding::of(env) == Encoding::UTF8 => char::from_u32(code as u32)
            .map(|it| it.to_string().into())
            .ok_or_else(|| error!("54000", "requested character not valid for encoding: {code}")),
        _ => encoding::decode(encoding::of(env), &[u8::try_from(code).map_err(|_| too_large())?]),
    }
}

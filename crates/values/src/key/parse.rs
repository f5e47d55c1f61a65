//! A key's text to its stored bytes. It takes what PostgreSQL prints, and rounds nothing silently.

use std::str::FromStr;

use super::datetime;
use crate::{Encoding, Type};

/// The error says how such a value is written.
pub fn parse(ty: &Type, text: &str, encoding: Encoding) -> Result<Vec<u8>, String> {
    let word = text.trim();
    let (stored, example): (Option<Vec<u8>>, &str) = match ty {
        Type::Bool => (boolean(word).map(|value| vec![value.into()]), "true or false"),
        Type::Int2 => (number(word, i16::to_le_bytes), "a whole number that fits a smallint"),
        Type::Int4 => (number(word, i32::to_le_bytes), "a whole number that fits an integer"),
        Type::Int8 => (number(word, i64::to_le_bytes), "a whole number that fits a bigint"),
        Type::UInt4 => (number(word, u32::to_le_bytes), "a whole number that fits an oid"),
        Type::Float4 => (number(word, f32::to_le_bytes), "a number, as in 1.5"),
        Type::Float8 => (number(word, f64::to_le_bytes), "a number, as in 1.5"),
        Type::Numeric(_) => (numeric_from_text(word), "a number, as in 1.5"),
        Type::Bytea => (word.strip_prefix("\\x").and_then(hex), "hex digits, as in \\xc0ffee"),
        Type::Uuid => (uuid(word), "a UUID"),
        Type::Date => (datetime::date(word), "a date, as in 2024-01-31"),
        Type::Time => (datetime::time(word), "a time, as in 14:30:00"),
        Type::TimeTz => (datetime::time_with_zone(word), "a time, as in 14:30:00+02"),
        Type::Timestamp => {
            (datetime::timestamp(word, false), "a time with no zone, as in 2024-01-31 14:30:00")
        }
        Type::TimestampTz => {
            (datetime::timestamp(word, true), "a time, as in 2024-01-31 14:30:00+02")
        }
        Type::Interval { has_infinity } => {
            (datetime::interval(word, *has_infinity), "an interval, as in 1 mon 2 days 03:00:00")
        }
        Type::Enum(labels) => {
            let wanted = encoding.encode(text);
            let label = labels.iter().find(|label| Some(&*label.label) == wanted.as_deref());
            (label.map(|label| label.oid.0.to_le_bytes().into()), "one of the enum's labels")
        }
        _ => (encoding.encode(text), "text that the database's encoding can hold"),
    };
    stored.ok_or_else(|| format!("write {example}"))
}

fn boolean(word: &str) -> Option<bool> {
    match word.to_ascii_lowercase().as_str() {
        "t" | "true" | "yes" | "on" | "1" => Some(true),
        "f" | "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

fn number<T: FromStr, const N: usize>(word: &str, store: fn(T) -> [u8; N]) -> Option<Vec<u8>> {
    word.parse().ok().map(|number| store(number).into())
}

fn hex(digits: &str) -> Option<Vec<u8>> {
    let value = |digit: u8| char::from(digit).to_digit(16).map(|value| value as u8);
    let (pairs, []) = digits.as_bytes().as_chunks() else { return None };
    pairs.iter().map(|[high, low]| Some(value(*high)? << 4 | value(*low)?)).collect()
}

fn uuid(word: &str) -> Option<Vec<u8>> {
    let bare = word.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(word);
    hex(&bare.replace('-', "")).filter(|bytes| bytes.len() == 16)
}

/// In the long form, which can hold any value.
pub fn numeric_from_text(word: &str) -> Option<Vec<u8>> {
    let word = word.to_ascii_lowercase();
    let (is_negative, magnitude) = match word.strip_prefix('-') {
        Some(magnitude) => (true, magnitude),
        None => (false, word.strip_prefix('+').unwrap_or(&word)),
    };
    match (is_negative, magnitude) {
        (false, "nan") => return Some(0xC000u16.to_le_bytes().into()),
        (false, "inf" | "infinity") => return Some(0xD000u16.to_le_bytes().into()),
        (true, "inf" | "infinity") => return Some(0xF000u16.to_le_bytes().into()),
        _ => {}
    }
    let (mantissa, exponent) = magnitude.split_once('e').unwrap_or((magnitude, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = format!("{whole}{fraction}");
    if all.is_empty() || !all.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let exponent = i64::from(exponent.parse::<i32>().ok()?);
    let significant = all.trim_start_matches('0');
    // How many of the significant digits stand before the point.
    let point = significant.len() as i64 - fraction.len() as i64 + exponent;
    let padded = "0".repeat((-point).rem_euclid(4) as usize) + significant.trim_end_matches('0');
    let digits = padded.as_bytes().chunks(4).filter(|_| !significant.is_empty()).map(|group| {
        (0..4).fold(0, |sum, at| sum * 10 + group.get(at).map_or(0, |d| u16::from(d - b'0')))
    });
    let weight = if significant.is_empty() { 0 } else { (point - 1).div_euclid(4) };
    let scale = (fraction.len() as i64 - exponent).clamp(0, 0x3FFF) as u16;
    let sign = if is_negative && !significant.is_empty() { 0x4000 } else { 0 };
    let header = [sign | scale, i16::try_from(weight).ok()? as u16];
    Some(header.into_iter().chain(digits).flat_map(u16::to_le_bytes).collect())
}

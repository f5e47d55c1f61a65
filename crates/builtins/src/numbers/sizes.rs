//! Counts of bytes, to and from text with a unit.

use pgsluice_datum::prelude::*;

use super::input::split_sign;
use super::{Numeric, is_space};

const UNITS: [&str; 6] = ["bytes", "kB", "MB", "GB", "TB", "PB"];

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "pg_size_pretty" (bytes: i64) => pretty(&bytes.into(), call.version());
        "pg_size_pretty_numeric" (bytes: Numeric) => pretty(&bytes, call.version());
        "pg_size_bytes" (text: &str) => parse(text, call.version());
    }
}

fn units(version: Version) -> &'static [&'static str] {
    &UNITS[..if version < Version::V15 { 5 } else { 6 }]
}

/// In the first unit that brings it below 10,240.
fn pretty(bytes: &Numeric, version: Version) -> Result<String> {
    let (mut size, mut unit) = (bytes.clone(), 0);
    while size.abs() >= 10_240.into() && unit + 1 < units(version).len() {
        unit += 1;
        size = bytes.divide(&(1 << (10 * unit)).into(), |a, b| a.rounded_quotient(b, 0))?;
    }
    Ok(format!("{size} {}", UNITS[unit]))
}

fn parse(text: &str, version: Version) -> Result<i64> {
    fn after_digits(text: &str) -> &str {
        text.trim_start_matches(|it: char| it.is_ascii_digit())
    }
    let invalid = || error!("22023", "invalid size: \"{text}\"");
    let trimmed = text.trim_matches(is_space);
    let rest = after_digits(split_sign(trimmed).1);
    let rest = rest.strip_prefix('.').map_or(rest, after_digits);
    if !trimmed[..trimmed.len() - rest.len()].contains(|it: char| it.is_ascii_digit()) {
        return Err(invalid());
    }
    let exponent = rest.strip_prefix(['e', 'E']).map(|it| split_sign(it).1);
    let rest = exponent.filter(|it| after_digits(it) != *it).map_or(rest, after_digits);
    let number = Numeric::parse(&trimmed[..trimmed.len() - rest.len()])?;
    let unit = match rest.trim_start_matches(is_space) {
        "" => Some(0),
        "B" | "b" if version >= Version::V16 => Some(0),
        name => units(version).iter().position(|it| it.eq_ignore_ascii_case(name)),
    };
    number.mul(&(1 << (10 * unit.ok_or_else(invalid)?)).into())?.to_i64()
}

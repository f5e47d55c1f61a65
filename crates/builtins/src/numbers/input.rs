//! Booleans and numbers from their text.

use std::str::FromStr;

use pgsluice_datum::prelude::*;

use super::decimal::{Decimal, MAX_SCALE, MAX_WHOLE_DIGITS};
use super::numeric::overflow;
use super::whole::Whole;
use super::{Numeric, Width, invalid_syntax, is_space};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "boolin" (text: &str) => boolean(text);
        "int2in" (text: &str) => integer::<i16>(text, call.version());
        "int4in" (text: &str) => integer::<i32>(text, call.version());
        "int8in" (text: &str) => integer::<i64>(text, call.version());
        "oidin" (text: &str) => unsigned_32(text, "oid", if call.version() < Version::V16 { 10 } else { 0 });
        "xidin" (text: &str) => unsigned_32(text, "xid", 0);
        "cidin" (text: &str) => unsigned_32(text, "cid", 0);
        "xid8in" (text: &str) => unsigned_64(text, "xid8", 0);
        "float4in" (text: &str) => float::<f32>(text);
        "float8in" (text: &str) => float::<f64>(text);
        "numeric_in" (text: &str, _ty: Option<Oid>, modifier: Option<i32>) =>
            numeric(text, modifier.unwrap_or(-1), call.version());
    }
}

fn boolean(text: &str) -> Result<bool> {
    let word = text.trim_matches(is_space).to_ascii_lowercase();
    let begins = |words: [&str; 4]| words.iter().any(|it| it.starts_with(&word));
    match (begins(["true", "yes", "on", "1"]), begins(["false", "no", "off", "0"])) {
        (is_true, is_false) if is_true != is_false => Ok(is_true),
        _ => Err(invalid_syntax("boolean", text)),
    }
}

/// Whether it is negative, and what follows the sign.
pub(super) fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['+', '-']).unwrap_or(text))
}

fn split_radix(text: &str, version: Version) -> (u32, &str) {
    let radix = match text.as_bytes() {
        _ if version < Version::V16 => return (10, text),
        [b'0', b'x' | b'X', ..] => 16,
        [b'0', b'o' | b'O', ..] => 8,
        [b'0', b'b' | b'B', ..] => 2,
        _ => return (10, text),
    };
    (radix, text[2..].strip_prefix('_').unwrap_or(&text[2..]))
}

/// The digits at the start, with any single underscores between them, and the rest.
fn split_digits(text: &str, radix: u32, version: Version) -> (&str, &str) {
    let is_digit =
        |at: usize| text.as_bytes().get(at).is_some_and(|it| char::from(*it).is_digit(radix));
    let joins = |at: usize| {
        version >= Version::V16 && at > 0 && text.as_bytes()[at] == b'_' && is_digit(at + 1)
    };
    text.split_at((0..text.len()).find(|at| !is_digit(*at) && !joins(*at)).unwrap_or(text.len()))
}

/// Too large a value is given as the largest.
pub(super) fn value_of(digits: &str, radix: u32) -> i128 {
    let digits = digits.chars().filter_map(|it| it.to_digit(radix));
    digits.fold(0, |sum: i128, it| sum.saturating_mul(radix.into()).saturating_add(it.into()))
}

pub(super) fn out_of_range(ty: &str, text: &str) -> Error {
    error!("22003", "value \"{text}\" is out of range for type {ty}")
}

pub(super) fn integer<T: Width + FromStr>(text: &str, version: Version) -> Result<T> {
    if let Ok(plain) = text.parse() {
        return Ok(plain);
    }
    let (is_negative, rest) = split_sign(text.trim_matches(is_space));
    let (radix, rest) = split_radix(rest, version);
    let (digits, rest) = split_digits(rest, radix, version);
    let magnitude = value_of(digits, radix);
    match T::try_from(if is_negative { -magnitude } else { magnitude }) {
        Ok(number) if rest.is_empty() && !digits.is_empty() => Ok(number),
        Err(_) if rest.is_empty() || T::try_from(magnitude / 10 * 9).is_err() => {
            Err(out_of_range(T::NAME, text))
        }
        _ => Err(invalid_syntax(T::NAME, text)),
    }
}

/// As C's `strtoul`, where a radix of zero lets a prefix choose, and a negative number wraps.
pub(super) fn unsigned_64(text: &str, ty: &str, radix: u32) -> Result<u64> {
    let (is_negative, rest) = split_sign(text.trim_matches(is_space));
    let (radix, rest) = match rest.as_bytes() {
        _ if radix != 0 => (radix, rest),
        [b'0', b'x' | b'X', ..] => (16, &rest[2..]),
        [b'0', ..] => (8, rest),
        _ => (10, rest),
    };
    let (digits, rest) = split_digits(rest, radix, Version::V14);
    let magnitude = u64::try_from(value_of(digits, radix)).map_err(|_| out_of_range(ty, text))?;
    if digits.is_empty() || !rest.is_empty() {
        return Err(invalid_syntax(ty, text));
    }
    Ok(if is_negative { magnitude.wrapping_neg() } else { magnitude })
}

pub(super) fn unsigned_32(text: &str, ty: &str, radix: u32) -> Result<u32> {
    let wide = unsigned_64(text, ty, radix)?;
    let narrow = u32::try_from(wide).or_else(|_| i32::try_from(wide as i64).map(|it| it as u32));
    narrow.map_err(|_| out_of_range(ty, text))
}

pub(super) trait Float: num_traits::Float + FromStr {
    const NAME: &str;
}

impl Float for f32 {
    const NAME: &str = "real";
}

impl Float for f64 {
    const NAME: &str = "double precision";
}

pub(super) fn float<F: Float>(text: &str) -> Result<F> {
    match leading_float(text)? {
        Some((number, "")) => Ok(number),
        _ => Err(invalid_syntax(F::NAME, text)),
    }
}

fn strip_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(word.len())?;
    start.eq_ignore_ascii_case(word).then_some(rest)
}

/// The parts of `1.5e3`, or of the same in hexadecimal.
struct Scientific<'a> {
    whole: &'a str,
    fraction: &'a str,
    exponent: i128,
    rest: &'a str,
}

impl<'a> Scientific<'a> {
    fn scan(text: &'a str, radix: u32, version: Version) -> Option<Self> {
        let (whole, rest) = split_digits(text, radix, version);
        let (fraction, mut rest) =
            rest.strip_prefix('.').map_or(("", rest), |it| split_digits(it, radix, version));
        let mut exponent = 0;
        if let Some((is_negative, after)) =
            strip_word(rest, if radix == 16 { "p" } else { "e" }).map(split_sign)
            && let (digits, after) = split_digits(after, 10, version)
            && !digits.is_empty()
        {
            let magnitude = value_of(digits, 10).min(i64::MAX.into());
            (exponent, rest) = (if is_negative { -magnitude } else { magnitude }, after);
        }
        (whole.len() + fraction.len() > 0).then_some(Self { whole, fraction, exponent, rest })
    }

    fn digits(&self) -> impl Iterator<Item = char> {
        self.whole.chars().chain(self.fraction.chars()).filter(|it| *it != '_')
    }

    fn hexadecimal_value(&self) -> f64 {
        let digits: String = self.digits().skip_while(|it| *it == '0').collect();
        let (kept, dropped) = digits.split_at(digits.len().min(30));
        let mantissa = value_of(kept, 16) | i128::from(dropped.contains(|it| it != '0'));
        let exponent = self.exponent + 4 * (dropped.len() as i128 - self.fraction.len() as i128);
        libm::scalbn(mantissa as f64, exponent.clamp(-9999, 9999) as i32)
    }
}

/// What C's `strtod` takes from the start, if anything, and what follows the spaces after it.
pub(super) fn leading_float<F: Float>(text: &str) -> Result<Option<(F, &str)>> {
    let signed = text.trim_start_matches(is_space);
    let (is_negative, text) = split_sign(signed);
    let hexadecimal = strip_word(text, "0x").and_then(|it| Scientific::scan(it, 16, Version::V14));
    let is_hexadecimal = hexadecimal.is_some();
    let (magnitude, rest) = if let Some(parts) =
        hexadecimal.or_else(|| Scientific::scan(text, 10, Version::V14))
    {
        let taken = &signed[..signed.len() - parts.rest.len()];
        let number = if is_hexadecimal {
            F::from(parts.hexadecimal_value())
        } else {
            split_sign(taken).1.parse().ok()
        };
        let number = number.filter(|it| {
            it.is_finite() && (!it.is_zero() || parts.digits().all(|digit| digit == '0'))
        });
        (
            number.ok_or_else(|| {
                error!("22003", "\"{taken}\" is out of range for type {}", F::NAME)
            })?,
            parts.rest,
        )
    } else if let Some(rest) = strip_word(text, "infinity").or_else(|| strip_word(text, "inf")) {
        (F::infinity(), rest)
    } else if let Some(rest) = strip_word(text, "nan") {
        let payload = rest
            .strip_prefix('(')
            .map(|it| it.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_'));
        (F::nan(), payload.and_then(|it| it.strip_prefix(')')).unwrap_or(rest))
    } else {
        return Ok(None);
    };
    Ok(Some((if is_negative { -magnitude } else { magnitude }, rest.trim_start_matches(is_space))))
}

pub(super) fn numeric(text: &str, modifier: i32, version: Version) -> Result<Numeric> {
    let signed = text.trim_matches(is_space);
    let (is_negative, unsigned) = split_sign(signed);
    let magnitude = match split_radix(unsigned, version) {
        _ if signed.eq_ignore_ascii_case("nan") => Numeric::NaN,
        _ if ["inf", "infinity"].iter().any(|it| unsigned.eq_ignore_ascii_case(it)) => {
            Numeric::Infinity
        }
        (10, _) => {
            let parts = Scientific::scan(unsigned, 10, version).filter(|it| it.rest.is_empty());
            Numeric::Finite(decimal(
                &parts.ok_or_else(|| invalid_syntax("numeric", text))?,
                modifier,
            )?)
        }
        (radix, rest) => match split_digits(rest, radix, version) {
            (digits, "")
                if digits.trim_start_matches('0').len() > 8 * MAX_WHOLE_DIGITS as usize =>
            {
                return Err(overflow());
            }
            (digits, "") if !digits.is_empty() => Numeric::Finite(Decimal::with_scale(
                Whole::from_digits(&digits.replace('_', ""), radix),
                0,
            )),
            _ => return Err(invalid_syntax("numeric", text)),
        },
    };
    let number = if is_negative { magnitude.neg() } else { magnitude };
    match number.with_modifier(modifier)? {
        Numeric::Finite(number) => Numeric::checked(number),
        special => Ok(special),
    }
}

fn decimal(parts: &Scientific<'_>, modifier: i32) -> Result<Decimal> {
    let mut digits: String = parts.digits().skip_while(|it| *it == '0').collect();
    let mut scale =
        parts.fraction.bytes().filter(u8::is_ascii_digit).count() as i128 - parts.exponent;
    if parts.exponent.abs() > (i32::MAX / 2).into()
        || !digits.is_empty() && digits.len() as i128 - scale > MAX_WHOLE_DIGITS.into()
        || modifier < 0 && scale > MAX_SCALE.into()
    {
        return Err(overflow());
    }
    // The modifier would round these places away.
    let surplus = (scale - i128::from(MAX_SCALE)).max(0);
    digits.truncate(digits.len().saturating_sub(surplus as usize));
    scale -= surplus;
    Ok(Decimal::with_scale(Whole::from_digits(&digits, 10), scale as i32))
}

//! Floats, in the fewest digits that read back as the same number.
//!
//! `zmij` finds those digits, but differs from PostgreSQL in one case. It takes a decimal that lies
//! exactly halfway to the next float, trusting the reader to round to even: `1e23`. PostgreSQL never
//! does, and shows `9.999999999999999e+22`.

use std::fmt::LowerExp;
use std::str::FromStr;

use super::digits::{append_format, fraction_of_million, unsigned};

pub(super) trait Float: zmij::Float + Into<f64> + LowerExp + FromStr + PartialEq {
    /// From ten to this power on, the text has an exponent.
    const EXPONENT_FROM: i32;
    const PLAIN_MAGNITUDES: std::ops::Range<f64>;

    fn magnitude(self) -> Self;

    fn neighbours(self) -> [Self; 2];
}

macro_rules! floats {
    ($($float:ty, $exponent_from:literal, $plain_below:literal;)*) => {$(
        impl Float for $float {
            const EXPONENT_FROM: i32 = $exponent_from;
            const PLAIN_MAGNITUDES: std::ops::Range<f64> = 1e-4..$plain_below;

            fn magnitude(self) -> Self {
                self.abs()
            }

            fn neighbours(self) -> [Self; 2] {
                [self.next_down(), self.next_up()]
            }
        }
    )*};
}

floats! { f32, 6, 1e6; f64, 15, 1e15; }

#[inline]
pub(super) fn write<F: Float>(number: F, out: &mut Vec<u8>) {
    if F::PLAIN_MAGNITUDES.contains(&number.into().abs()) {
        let mut buffer = zmij::Buffer::new();
        let text = buffer.format_finite(number);
        out.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
    } else {
        write_extreme(number, out);
    }
}

/// Most stored doubles were typed with a few decimal places. A decimal of up to 15 digits is the only
/// one that short which reads as its double, so if one does, the search for the shortest is spared.
#[inline(always)]
pub(super) fn write_double(number: f64, out: &mut Vec<u8>) {
    const UNIT: u32 = 10_000;
    let (magnitude, unit) = (number.abs(), f64::from(UNIT));
    let scaled = (magnitude * unit + 0.5) as i64;
    if !(magnitude < 1e11 && scaled as f64 / unit == magnitude) {
        return write(number, out);
    }
    if number.is_sign_negative() {
        out.push(b'-');
    }
    let (whole, fraction) = (scaled as u64 / u64::from(UNIT), scaled as u64 % u64::from(UNIT));
    unsigned(whole, out);
    fraction_of_million(fraction * 100, out);
}

pub(super) fn list<F: Float>(
    numbers: impl Iterator<Item = F>,
    [open, close]: [&str; 2],
    out: &mut Vec<u8>,
) {
    out.extend_from_slice(open.as_bytes());
    for (index, number) in numbers.enumerate() {
        out.extend((index > 0).then_some(b','));
        write(number, out);
    }
    out.extend_from_slice(close.as_bytes());
}

fn write_extreme<F: Float>(number: F, out: &mut Vec<u8>) {
    let wide: f64 = number.into();
    if wide.is_nan() {
        return out.extend_from_slice(b"NaN");
    }
    out.extend(wide.is_sign_negative().then_some(b'-'));
    if wide.is_infinite() || wide == 0.0 {
        return out.extend_from_slice(if wide == 0.0 { b"0" } else { b"Infinity" });
    }
    let Decimal { digits, power } = shortest(number.magnitude());
    let mut buffer = itoa::Buffer::new();
    let (first, rest) = buffer.format(digits).split_at(1);
    let exponent = power + rest.len() as i32;
    if (-4..F::EXPONENT_FROM).contains(&exponent) {
        // Only a number that is just under 0.0001, and is shown as that, comes here.
        return append_format(out, format_args!("0.000{first}{rest}"));
    }
    let point = if rest.is_empty() { "" } else { "." };
    append_format(out, format_args!("{first}{point}{rest}e{exponent:+03}"));
}

/// `digits` times ten to the `power`, with no zero at the end of the digits.
#[derive(Clone, Copy)]
struct Decimal {
    digits: u64,
    power: i32,
}

fn shortest<F: Float>(number: F) -> Decimal {
    let found = Decimal::parse(zmij::Buffer::new().format_finite(number));
    if !found.is_halfway_from(number) {
        return found;
    }
    (found.digits.ilog10() as usize..17)
        .map(|places| format!("{number:.places$e}"))
        .filter(|text| text.parse::<F>().is_ok_and(|read_back| read_back == number))
        .map(|text| Decimal::parse(&text))
        .find(|decimal| !decimal.is_halfway_from(number))
        .unwrap_or(found)
}

impl Decimal {
    /// Takes our own rendering of a positive number.
    fn parse(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
        let digits = mantissa
            .bytes()
            .filter(u8::is_ascii_digit)
            .fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0'));
        let mut decimal = Self { digits, power: exponent.parse().unwrap_or(0) - places };
        while decimal.digits.is_multiple_of(10) {
            decimal = Self { digits: decimal.digits / 10, power: decimal.power + 1 };
        }
        decimal
    }

    /// Compares exactly, with both sides as an odd number times a power of two. A halfway point that
    /// has a fraction has more digits than the float needs, and so is never the shortest.
    fn is_halfway_from<F: Float>(self, number: F) -> bool {
        let fives = u32::try_from(self.power).ok().and_then(|power| 5u128.checked_pow(power));
        let Some(product) = fives.and_then(|fives| fives.checked_mul(self.digits.into())) else {
            return false;
        };
        let ours = odd_and_power(product, self.power);
        let (mantissa, exponent) = mantissa_and_exponent(number.into());
        number.neighbours().into_iter().filter(|neighbour| (*neighbour).into().is_finite()).any(
            |neighbour| {
                let (other_mantissa, other_exponent) = mantissa_and_exponent(neighbour.into());
                let low = exponent.min(other_exponent);
                let sum =
                    (mantissa << (exponent - low)) + (other_mantissa << (other_exponent - low));
                odd_and_power(sum, low - 1) == ours
            },
        )
    }
}

fn mantissa_and_exponent(number: f64) -> (u128, i32) {
    let bits = number.to_bits();
    ((bits & ((1 << 52) - 1) | 1 << 52).into(), (bits >> 52) as i32 - 1075)
}

fn odd_and_power(number: u128, power_of_two: i32) -> (u128, i32) {
    (number >> number.trailing_zeros(), power_of_two + number.trailing_zeros() as i32)
}

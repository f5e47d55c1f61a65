//! `numeric` with no declared precision: 46 digits before the point and 30 after.

use arrow::datatypes::{DataType, i256};
use pgsluice_base::{Error, ErrorInternals, Result};

use crate::stored::Numeric;

pub const SCALE: i32 = 30;
pub const UNBOUNDED: DataType = DataType::Decimal256(76, SCALE as i8);
const SIGNIFICANT_DIGITS: i32 = 16;

/// `digits` over ten to the power `scale`.
#[derive(Clone, Copy, Debug)]
pub struct Number {
    pub digits: i256,
    pub scale: i32,
}

#[inline]
fn power(exponent: i32) -> Option<i256> {
    static POWERS: std::sync::LazyLock<Vec<i256>> = std::sync::LazyLock::new(|| {
        (0..=76).map(|exponent| i256::from(10).wrapping_pow(exponent)).collect()
    });
    POWERS.get(usize::try_from(exponent).ok()?).copied()
}

fn too_large() -> Error {
    Error::out_of_range("numeric value").with_hint(
        "a computed numeric has up to 46 digits before the point; cast to float8 for more",
    )
}

fn too_small() -> Error {
    Error::out_of_range("numeric value").with_hint(
        "a computed numeric has up to 30 digits after the point; cast to float8 for more",
    )
}

/// Halves go away from zero.
fn divide_rounding(dividend: i256, divisor: i256) -> (i256, bool) {
    let (quotient, rest) =
        (dividend.wrapping_div(divisor), dividend.wrapping_rem(divisor).wrapping_abs());
    let away =
        if dividend.is_negative() == divisor.is_negative() { i256::ONE } else { i256::MINUS_ONE };
    (
        if rest >= divisor.wrapping_abs().wrapping_sub(rest) {
            quotient.wrapping_add(away)
        } else {
            quotient
        },
        rest == i256::ZERO,
    )
}

impl Number {
    /// None for NaN, the infinities, and what has too many digits.
    #[inline]
    pub fn from_stored(numeric: Numeric<'_>) -> Option<Self> {
        let Numeric::Finite(decimal) = numeric else { return None };
        if let Some(digits) = decimal.scaled(decimal.scale) {
            return Some(Self { digits: i256::from_i128(digits), scale: decimal.scale.into() });
        }
        let groups = i32::from(decimal.scale.div_ceil(4));
        let append = |sum: i256, weight: i32| {
            sum.checked_mul(10_000.into())?.checked_add(i32::from(decimal.digit(weight)).into())
        };
        let magnitude = (-groups..=decimal.weight).rev().try_fold(i256::ZERO, append)?;
        Some(Self {
            digits: if decimal.is_negative { magnitude.wrapping_neg() } else { magnitude },
            scale: 4 * groups,
        })
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::from_stored(Numeric::parse(&crate::key::numeric_from_text(text.trim())?).ok()?)
    }

    /// Without the zeros at the end of its fraction.
    pub fn trimmed(mut self) -> Self {
        for step in [32, 16, 8, 4, 2, 1] {
            if self.scale >= step
                && let Some(unit) = power(step)
                && self.digits.wrapping_rem(unit) == i256::ZERO
            {
                self = Self { digits: self.digits.wrapping_div(unit), scale: self.scale - step };
            }
        }
        self
    }

    /// The digits at another scale, and whether nothing was rounded away. None if they are too many.
    #[inline]
    pub fn at_scale(self, scale: i32) -> Option<(i256, bool)> {
        let scaled = match power(self.scale - scale).filter(|_| self.scale > scale) {
            Some(unit) => divide_rounding(self.digits, unit),
            None if self.scale > scale => (i256::ZERO, self.digits == i256::ZERO),
            None => (self.digits.checked_mul(power(scale - self.scale)?)?, true),
        };
        Some(scaled).filter(|(digits, _)| Some(digits.wrapping_abs()) < power(76))
    }

    /// Rounds only what has enough digits left.
    pub fn unbounded(self) -> Result<i256> {
        match self.at_scale(SCALE).ok_or_else(too_large)? {
            (digits, false) if Some(digits.wrapping_abs()) < power(SIGNIFICANT_DIGITS - 1) => {
                Err(too_small())
            }
            (digits, _) => Ok(digits),
        }
    }

    pub fn times(self, other: Self) -> Result<i256> {
        let product = |a: Self, b: Self| {
            Some(Self { digits: a.digits.checked_mul(b.digits)?, scale: a.scale + b.scale })
        };
        product(self, other)
            .or_else(|| product(self.trimmed(), other.trimmed()))
            .ok_or_else(too_large)?
            .unbounded()
    }

    /// The place and the value of the first digit in base 10,000.
    fn leading(self) -> (i32, i256) {
        let magnitude = self.digits.wrapping_abs();
        let count =
            (0..=76).take_while(|exponent| power(*exponent) <= Some(magnitude)).count() as i32;
        let weight = if count == 0 { 0 } else { (count - 1 - self.scale).div_euclid(4) };
        let shift = self.scale + 4 * weight;
        (
            weight,
            power(shift).map_or_else(
                || magnitude.wrapping_mul(power(-shift).unwrap_or(i256::ONE)),
                |unit| magnitude.wrapping_div(unit),
            ),
        )
    }

    /// PostgreSQL keeps at least 16 significant digits, and no fewer places than either side shows.
    pub fn quotient_scale(self, divisor: Self) -> i32 {
        let ((weight, first), (divisor_weight, divisor_first)) =
            (self.leading(), divisor.leading());
        let quotient_weight = weight - divisor_weight - i32::from(first <= divisor_first);
        (SIGNIFICANT_DIGITS - 4 * quotient_weight).max(self.scale).max(divisor.scale).max(0)
    }

    pub fn over(self, divisor: Self) -> Result<i256> {
        if divisor.digits == i256::ZERO {
            return Err(Error::division_by_zero());
        }
        let scale = self.quotient_scale(divisor).min(SCALE + 4).max(self.scale - divisor.scale);
        let dividend = power(scale + divisor.scale - self.scale)
            .and_then(|unit| self.digits.checked_mul(unit))
            .ok_or_else(too_large)?;
        match divide_rounding(dividend, divisor.digits) {
            (digits, false) if Some(digits.wrapping_abs()) < power(SIGNIFICANT_DIGITS - 1) => {
                Err(too_small())
            }
            (digits, _) => Self { digits, scale }.unbounded(),
        }
    }

    /// With at least `places` after the point.
    pub fn write(self, places: i32, out: &mut Vec<u8>) {
        let number = if self.scale > places { self.trimmed() } else { self };
        let magnitude = number.digits.wrapping_abs();
        let digits =
            magnitude.to_i128().map_or_else(|| magnitude.to_string(), |small| small.to_string());
        let scale = number.scale.max(0) as usize;
        let padded = format!(
            "{digits:0>width$}{}",
            "0".repeat(if magnitude == i256::ZERO { 0 } else { (-number.scale).max(0) as usize }),
            width = scale + 1
        );
        let (whole, fraction) = padded.split_at(padded.len() - scale);
        out.extend(number.digits.is_negative().then_some(b'-'));
        out.extend_from_slice(whole.as_bytes());
        if scale > 0 || places > 0 {
            out.extend_from_slice(
                format!(".{fraction:0<width$}", width = places.max(0) as usize).as_bytes(),
            );
        }
    }
}

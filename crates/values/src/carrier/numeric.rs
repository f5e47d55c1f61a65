//! `numeric` with no declared precision: 46 digits before the point and 30 after.

use arrow::datatypes::{DataType, i256};

use crate::stored::Numeric;

pub const SCALE: i32 = 30;
pub const UNBOUNDED: DataType = DataType::Decimal256(76, SCALE as i8);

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

    /// The digits at a scale that is no smaller. None if they are too many, or it is.
    #[inline]
    pub fn at_scale(self, scale: i32) -> Option<i256> {
        let number = if self.scale > scale { self.trimmed() } else { self };
        number
            .digits
            .checked_mul(power(scale - number.scale)?)
            .filter(|digits| Some(digits.wrapping_abs()) < power(76))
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

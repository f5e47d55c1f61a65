//! A `numeric`: its stored form, its conversions, and arithmetic with NaN and the infinities.

use std::fmt;

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Argument, Returned};
use pgsluice_values::stored;

use super::decimal::{Decimal, MAX_SCALE, MAX_WHOLE_DIGITS};
use super::whole::Whole;
use super::{Width, division_by_zero, floats, input};

const MAX_SHORT_SCALE: u32 = 63;

/// Ordered as PostgreSQL orders them. Every one can be stored.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Numeric {
    NegativeInfinity,
    Finite(Decimal),
    Infinity,
    NaN,
}

use Numeric::{Finite, Infinity, NaN, NegativeInfinity};

pub(super) fn overflow() -> Error {
    error!("22003", "value overflows numeric format")
}

impl Numeric {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        input::numeric(text, -1, Version::V18)
    }

    #[inline]
    pub(super) fn checked(number: Decimal) -> Result<Self> {
        let surely_fits = match &number.digits {
            Whole::Small(_) => true,
            Whole::Big(big) => big.bits() < 3 * MAX_WHOLE_DIGITS as u64,
        };
        if number.scale > MAX_SCALE || !surely_fits && number.exponent() >= MAX_WHOLE_DIGITS {
            return Err(overflow());
        }
        Ok(Finite(number))
    }

    /// `digits` over ten to the power `scale`.
    pub(crate) fn from_scaled(digits: i128, scale: u8) -> Self {
        Finite(Decimal::new(digits, scale.into()))
    }

    pub(crate) fn from_stored(bytes: &[u8]) -> Result<Self> {
        let number = match stored::Numeric::parse(bytes).map_err(Error::damaged)? {
            stored::Numeric::NegativeInfinity => return Ok(NegativeInfinity),
            stored::Numeric::Infinity => return Ok(Infinity),
            stored::Numeric::NaN => return Ok(NaN),
            stored::Numeric::Finite(number) => number,
        };
        let scale = number.scale.into();
        Ok(Finite(number.scaled(number.scale).map(|it| Decimal::new(it, scale)).unwrap_or_else(
            || {
                let groups = (0..bytes.len() as i32 / 2).map(|at| number.digit(number.weight - at));
                let magnitude = Decimal::from_groups(groups, number.weight, scale);
                if number.is_negative { -&magnitude } else { magnitude }
            },
        )))
    }

    pub(crate) fn to_stored(&self) -> Vec<u8> {
        let number = match self {
            NaN => return vec![0, 0xC0],
            Infinity => return vec![0, 0xD0],
            NegativeInfinity => return vec![0, 0xF0],
            Finite(number) => number,
        };
        let mut stored = Vec::with_capacity(24);
        if let (Some(digits), ..=MAX_SHORT_SCALE) = (number.digits.small(), number.scale) {
            Datum::write_decimal(digits, number.scale as u8, &mut stored);
            return stored;
        }
        let (groups, weight) = number.groups();
        let (sign, scale) = (u16::from(number.signum() < 0), number.scale as u16);
        let header: &[u16] = if number.scale <= MAX_SHORT_SCALE && (-64..64).contains(&weight) {
            &[0x8000 | sign << 13 | scale << 7 | weight as u16 & 0x7F]
        } else {
            &[sign << 14 | scale, weight as u16]
        };
        stored.extend(header.iter().chain(&groups).flat_map(|word| word.to_le_bytes()));
        stored
    }

    /// As the cast does, to 15 significant digits.
    pub(crate) fn from_f64(number: f64) -> Self {
        Self::from_float(number, f64::DIGITS as usize)
    }

    pub(super) fn from_float(number: f64, significant_digits: usize) -> Self {
        if !number.is_finite() {
            return if number.is_nan() { NaN } else { Self::infinity(number.signum() as i32) };
        }
        let (mantissa, exponent) = floats::scientific(number.abs(), significant_digits - 1);
        let digits = mantissa.trim_end_matches('0').replace('.', "");
        let scale = digits.len() as i32 - 1 - exponent;
        let magnitude = Decimal::with_scale(Whole::from_digits(&digits, 10), scale);
        Finite(if number < 0.0 { -&magnitude } else { magnitude })
    }

    /// As the cast does, which fails beyond the range of `float8`.
    pub(crate) fn to_f64(&self) -> Result<f64> {
        if let Finite(Decimal { digits: Whole::Small(digits), scale: scale @ ..=18 }) = self
            && digits.unsigned_abs() < 1 << f64::MANTISSA_DIGITS
        {
            return Ok(*digits as i64 as f64 / 10i64.pow(*scale) as f64);
        }
        input::float(&self.to_string())
    }

    /// Rounded, as the cast does.
    pub(crate) fn to_i64(&self) -> Result<i64> {
        self.to_integer()
    }

    pub(super) fn to_integer<T: Width>(&self) -> Result<T> {
        let number = self.finite_for(T::NAME)?.round(0).digits.small();
        number.and_then(|it| T::try_from(it).ok()).ok_or_else(T::out_of_range)
    }

    pub(super) fn finite_for(&self, target: &str) -> Result<&Decimal> {
        match self {
            Finite(number) => Ok(number),
            NaN => Err(error!("0A000", "cannot convert NaN to {target}")),
            _ => Err(error!("0A000", "cannot convert infinity to {target}")),
        }
    }

    /// Rounded and checked for `numeric(precision, scale)`, if the modifier is one.
    pub(crate) fn with_modifier(self, modifier: i32) -> Result<Self> {
        if modifier < 4 {
            return Ok(self);
        }
        let (precision, scale) = ((modifier - 4) >> 16, (modifier - 4) << 21 >> 21);
        let rounded = match &self {
            NaN => return Ok(NaN),
            Finite(number) => Some(number.round(scale)),
            _ => None,
        };
        let fitting = rounded.filter(|it| it.signum() == 0 || it.exponent() < precision - scale);
        fitting.map(Finite).ok_or_else(|| error!("22003", "numeric field overflow"))
    }

    /// NaN for a sign of zero.
    pub(super) fn infinity(sign: i32) -> Self {
        match sign {
            ..0 => NegativeInfinity,
            0 => NaN,
            _ => Infinity,
        }
    }

    /// Zero for NaN.
    pub(crate) fn signum(&self) -> i32 {
        match self {
            NegativeInfinity => -1,
            Finite(number) => number.signum(),
            Infinity => 1,
            NaN => 0,
        }
    }

    pub(super) fn finite(&self) -> Option<&Decimal> {
        if let Finite(number) = self { Some(number) } else { None }
    }

    pub(crate) fn is_finite(&self) -> bool {
        matches!(self, Finite(_))
    }

    pub(crate) fn add(&self, other: &Self) -> Result<Self> {
        match (self, other) {
            (Finite(a), Finite(b)) => Self::checked(a + b),
            (Finite(_), special) | (special, Finite(_)) => Ok(special.clone()),
            _ => Ok(if self == other { self.clone() } else { NaN }),
        }
    }

    pub(crate) fn sub(&self, other: &Self) -> Result<Self> {
        self.add(&other.neg())
    }

    pub(crate) fn mul(&self, other: &Self) -> Result<Self> {
        let (Finite(a), Finite(b)) = (self, other) else {
            return Ok(Self::infinity(self.signum() * other.signum()));
        };
        let exact = a * b;
        Self::checked(if exact.scale > MAX_SCALE { exact.round(MAX_SCALE as i32) } else { exact })
    }

    pub(crate) fn div(&self, other: &Self) -> Result<Self> {
        self.divide(other, Decimal::quotient)
    }

    pub(super) fn divide(
        &self,
        other: &Self,
        finite: fn(&Decimal, &Decimal) -> Result<Decimal>,
    ) -> Result<Self> {
        match (self, other) {
            (Finite(a), Finite(b)) => Self::checked(finite(a, b)?),
            (NaN, _) | (_, NaN) => Ok(NaN),
            (Finite(_), _) => Ok(0.into()),
            (_, Finite(b)) if b.signum() == 0 => Err(division_by_zero()),
            (_, Finite(b)) => Ok(Self::infinity(self.signum() * b.signum())),
            _ => Ok(NaN),
        }
    }

    pub(crate) fn rem(&self, other: &Self) -> Result<Self> {
        match (self, other) {
            (Finite(a), Finite(b)) => a.remainder(b).map(Finite),
            (Finite(_), Infinity | NegativeInfinity) => Ok(self.clone()),
            (Infinity | NegativeInfinity, Finite(b)) if b.signum() == 0 => Err(division_by_zero()),
            _ => Ok(NaN),
        }
    }

    pub(crate) fn neg(&self) -> Self {
        if let Finite(number) = self { Finite(-number) } else { Self::infinity(-self.signum()) }
    }

    pub(crate) fn abs(&self) -> Self {
        if self.signum() < 0 { self.neg() } else { self.clone() }
    }

    /// What is not finite stays as it is.
    pub(super) fn map(&self, change: impl FnOnce(&Decimal) -> Decimal) -> Result<Self> {
        if let Finite(number) = self { Self::checked(change(number)) } else { Ok(self.clone()) }
    }

    pub(crate) fn round(&self, scale: i32) -> Result<Self> {
        self.map(|it| it.round(scale.clamp(-MAX_WHOLE_DIGITS - 1, MAX_SCALE as i32)))
    }

    pub(crate) fn trunc(&self, scale: i32) -> Result<Self> {
        self.map(|it| it.trunc(scale.clamp(-MAX_WHOLE_DIGITS, MAX_SCALE as i32)))
    }

    pub(crate) fn floor(&self) -> Result<Self> {
        self.map(Decimal::floor)
    }

    pub(crate) fn ceil(&self) -> Result<Self> {
        self.map(|it| -&(-it).floor())
    }
}

impl From<i64> for Numeric {
    fn from(number: i64) -> Self {
        Self::from_scaled(number.into(), 0)
    }
}

impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            NegativeInfinity => f.write_str("-Infinity"),
            Finite(number) => number.fmt(f),
            Infinity => f.write_str("Infinity"),
            NaN => f.write_str("NaN"),
        }
    }
}

impl Argument<'_> for Numeric {
    fn read(_: &Call<'_>, datum: &Datum) -> Result<Self> {
        Self::from_stored(datum.bytes()?)
    }
}

impl From<Numeric> for Datum {
    fn from(number: Numeric) -> Self {
        Self::Bytes(number.to_stored().into())
    }
}

impl Returned for Numeric {
    fn give(self, _: &Call<'_>) -> Result<Datum> {
        Ok(self.into())
    }
}

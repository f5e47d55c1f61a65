//! The finite values of `numeric`, and their exact arithmetic.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Mul, Neg, Sub};

use pgsluice_datum::prelude::*;

use super::division_by_zero;
use super::whole::Whole;

pub(super) const MAX_SCALE: u32 = 16_383;
pub(super) const MAX_WHOLE_DIGITS: i32 = 131_072;
/// An inexact result has at least this many significant digits, within the next limit.
pub(super) const MIN_SIGNIFICANT_DIGITS: i32 = 16;
pub(super) const MAX_INEXACT_SCALE: i32 = 1000;

/// `digits` over ten to the power `scale`, shown with as many places.
#[derive(Clone, Debug)]
pub(crate) struct Decimal {
    pub(super) digits: Whole,
    pub(super) scale: u32,
}

impl Decimal {
    pub(super) const fn new(digits: i128, scale: u32) -> Self {
        Self { digits: Whole::Small(digits), scale }
    }

    /// Without places if `scale` is negative.
    pub(super) fn with_scale(digits: Whole, scale: i32) -> Self {
        match u32::try_from(scale) {
            Ok(scale) => Self { digits, scale },
            Err(_) => Self { digits: digits.shifted(scale.unsigned_abs()).into_owned(), scale: 0 },
        }
    }

    pub(super) fn signum(&self) -> i32 {
        self.digits.signum()
    }

    pub(super) fn abs(&self) -> Self {
        Self { digits: self.digits.abs(), scale: self.scale }
    }

    /// The power of ten that its first digit counts, or zero.
    pub(super) fn exponent(&self) -> i32 {
        if self.signum() == 0 {
            0
        } else {
            self.digits.digit_count() as i32 - 1 - self.scale as i32
        }
    }

    /// The power of 10,000 that its first stored digit counts, and that digit.
    pub(super) fn leading_group(&self) -> (i32, i128) {
        let weight = self.exponent().div_euclid(4);
        (weight, self.truncated_digits(-4 * weight).small().unwrap_or_default().abs())
    }

    /// Both over the same power of ten.
    #[inline]
    pub(super) fn align<'a>(&'a self, other: &'a Self) -> (Cow<'a, Whole>, Cow<'a, Whole>, u32) {
        let scale = self.scale.max(other.scale);
        (self.digits.shifted(scale - self.scale), other.digits.shifted(scale - other.scale), scale)
    }

    fn digits_at(&self, scale: i32, divide: fn(&Whole, &Whole) -> Whole) -> Whole {
        match scale - self.scale as i32 {
            more @ 0.. => self.digits.shifted(more as u32).into_owned(),
            fewer => divide(&self.digits, &Whole::power_of_ten(fewer.unsigned_abs())),
        }
    }

    /// The whole part of its product with ten to the power `scale`.
    pub(super) fn truncated_digits(&self, scale: i32) -> Whole {
        self.digits_at(scale, |a, b| a / b)
    }

    pub(super) fn round(&self, scale: i32) -> Self {
        Self::with_scale(self.digits_at(scale, Whole::rounded_quotient), scale)
    }

    pub(super) fn trunc(&self, scale: i32) -> Self {
        Self::with_scale(self.truncated_digits(scale), scale)
    }

    pub(super) fn floor(&self) -> Self {
        let whole = self.trunc(0);
        if whole > *self { &whole - &Self::new(1, 0) } else { whole }
    }

    fn quotient_by(
        &self,
        divisor: &Self,
        scale: i32,
        divide: fn(&Whole, &Whole) -> Whole,
    ) -> Result<Self> {
        if divisor.signum() == 0 {
            return Err(division_by_zero());
        }
        let places = scale + divisor.scale as i32 - self.scale as i32;
        let above = self.digits.shifted(places.max(0) as u32);
        let below = divisor.digits.shifted((-places).max(0) as u32);
        Ok(Self::with_scale(divide(&above, &below), scale))
    }

    pub(super) fn rounded_quotient(&self, divisor: &Self, scale: i32) -> Result<Self> {
        self.quotient_by(divisor, scale, Whole::rounded_quotient)
    }

    pub(super) fn whole_quotient(&self, divisor: &Self) -> Result<Self> {
        self.quotient_by(divisor, 0, |a, b| a / b)
    }

    /// The scale of `/`, which goes by the first stored digit of each side.
    pub(super) fn quotient_scale(&self, divisor: &Self) -> i32 {
        let ((weight, first), (other_weight, other_first)) =
            (self.leading_group(), divisor.leading_group());
        let weight = weight - other_weight - i32::from(first <= other_first);
        let shown = self.scale.max(divisor.scale) as i32;
        (MIN_SIGNIFICANT_DIGITS - 4 * weight).max(shown).min(MAX_INEXACT_SCALE)
    }

    pub(super) fn quotient(&self, divisor: &Self) -> Result<Self> {
        self.rounded_quotient(divisor, self.quotient_scale(divisor))
    }

    pub(super) fn remainder(&self, divisor: &Self) -> Result<Self> {
        if divisor.signum() == 0 {
            return Err(division_by_zero());
        }
        let (a, b, scale) = self.align(divisor);
        Ok(Self { digits: &*a % &*b, scale })
    }

    /// Its digits in base 10,000 with no zero at either end, and the power that the first counts.
    pub(super) fn groups(&self) -> (Vec<u16>, i32) {
        if self.signum() == 0 {
            return (Vec::new(), 0);
        }
        let places = self.scale.next_multiple_of(4);
        let text = self.digits.abs().shifted(places - self.scale).to_string();
        let group =
            |digits: &[u8]| digits.iter().fold(0, |sum, it| sum * 10 + u16::from(it - b'0'));
        let mut groups: Vec<_> = text.as_bytes().rchunks(4).rev().map(group).collect();
        let weight = groups.len() as i32 - 1 - places as i32 / 4;
        groups.truncate(groups.iter().rposition(|it| *it != 0).map_or(0, |last| last + 1));
        (groups, weight)
    }

    /// Digits that the scale hides are dropped.
    pub(super) fn from_groups(
        groups: impl ExactSizeIterator<Item = u16>,
        weight: i32,
        scale: u32,
    ) -> Self {
        let places = 4 * (groups.len() as i32 - 1 - weight);
        let text: String = groups.map(|group| format!("{group:04}")).collect();
        Self::with_scale(Whole::from_digits(&text, 10), places).trunc(scale as i32)
    }
}

impl Add for &Decimal {
    type Output = Decimal;

    #[inline]
    fn add(self, other: Self) -> Decimal {
        let (a, b, scale) = self.align(other);
        Decimal { digits: &*a + &*b, scale }
    }
}

impl Sub for &Decimal {
    type Output = Decimal;

    #[inline]
    fn sub(self, other: Self) -> Decimal {
        let (a, b, scale) = self.align(other);
        Decimal { digits: &*a - &*b, scale }
    }
}

impl Mul for &Decimal {
    type Output = Decimal;

    #[inline]
    fn mul(self, other: Self) -> Decimal {
        Decimal { digits: &self.digits * &other.digits, scale: u32::add(self.scale, other.scale) }
    }
}

impl Neg for &Decimal {
    type Output = Decimal;

    fn neg(self) -> Decimal {
        Decimal { digits: -&self.digits, scale: self.scale }
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let (a, b, _) = self.align(other);
        a.cmp(&b)
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (digits, places) = (self.digits.abs().to_string(), self.scale as usize);
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
        f.write_str(if self.signum() < 0 { "-" } else { "" })?;
        f.write_str(if whole.is_empty() { "0" } else { whole })?;
        if places > 0 {
            write!(f, ".{}{fraction}", "0".repeat(places - fraction.len()))
        } else {
            Ok(())
        }
    }
}

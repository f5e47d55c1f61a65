//! Integers of any size, which allocate only beyond 128 bits.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Whole {
    Small(i128),
    /// Only what does not fit the other.
    Big(BigInt),
}

const POWERS_OF_TEN: [i128; 39] = {
    let (mut powers, mut at) = ([1; 39], 1);
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10;
        at += 1;
    }
    powers
};

impl Whole {
    pub const ZERO: Self = Self::Small(0);

    pub fn power_of_ten(exponent: u32) -> Self {
        match POWERS_OF_TEN.get(exponent as usize) {
            Some(power) => Self::Small(*power),
            None => Self::Big(BigInt::from(10).pow(exponent)),
        }
    }

    /// They must be valid in that radix.
    pub fn from_digits(digits: &str, radix: u32) -> Self {
        i128::from_str_radix(digits, radix).map(Self::Small).unwrap_or_else(|_| {
            BigInt::parse_bytes(digits.as_bytes(), radix).unwrap_or_default().into()
        })
    }

    pub fn big(&self) -> Cow<'_, BigInt> {
        match self {
            Self::Small(small) => Cow::Owned((*small).into()),
            Self::Big(big) => Cow::Borrowed(big),
        }
    }

    pub fn small(&self) -> Option<i128> {
        if let Self::Small(small) = self { Some(*small) } else { None }
    }

    pub fn signum(&self) -> i32 {
        match self {
            Self::Small(small) => i128::signum(*small) as i32,
            Self::Big(big) if big.is_negative() => -1,
            Self::Big(_) => 1,
        }
    }

    pub fn abs(&self) -> Self {
        if self.signum() < 0 { -self } else { self.clone() }
    }

    /// Zero has none.
    pub fn digit_count(&self) -> u32 {
        match self {
            Self::Small(small) => small.unsigned_abs().checked_ilog10().map_or(0, |log| log + 1),
            Self::Big(big) => {
                let least = ((big.bits() - 1) as f64 * std::f64::consts::LOG10_2) as u32 + 1;
                least + u32::from(self.abs() >= Self::power_of_ten(least))
            }
        }
    }

    /// Times ten to the power `places`.
    #[inline]
    pub fn shifted(&self, places: u32) -> Cow<'_, Self> {
        if places == 0 || self.signum() == 0 {
            Cow::Borrowed(self)
        } else {
            Cow::Owned(self * &Self::power_of_ten(places))
        }
    }

    /// A half goes away from zero. The divisor is not zero.
    pub fn rounded_quotient(&self, divisor: &Self) -> Self {
        let quotient = self / divisor;
        let rest = (self - &(&quotient * divisor)).abs();
        if &rest + &rest < divisor.abs() {
            return quotient;
        }
        &quotient + &Self::Small((self.signum() * divisor.signum()).into())
    }
}

impl From<BigInt> for Whole {
    fn from(big: BigInt) -> Self {
        big.to_i128().map_or(Self::Big(big), Self::Small)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $checked:ident;)*) => {$(
        impl $operator for &Whole {
            type Output = Whole;

            #[inline]
            fn $method(self, other: Self) -> Whole {
                if let (Whole::Small(a), Whole::Small(b)) = (self, other)
                    && let Some(small) = a.$checked(*b)
                {
                    return Whole::Small(small);
                }
                self.big().as_ref().$method(other.big().as_ref()).into()
            }
        }
    )*};
}

operators! {
    Add add checked_add;
    Sub sub checked_sub;
    Mul mul checked_mul;
    Div div checked_div;
    Rem rem checked_rem;
}

impl Neg for &Whole {
    type Output = Whole;

    fn neg(self) -> Whole {
        &Whole::ZERO - self
    }
}

impl Ord for Whole {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Small(a), Self::Small(b)) => a.cmp(b),
            _ => self.big().cmp(&other.big()),
        }
    }
}

impl PartialOrd for Whole {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Whole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Small(small) => f.write_str(itoa::Buffer::new().format(*small)),
            Self::Big(big) => big.fmt(f),
        }
    }
}

//! Roots, logarithms and powers of `numeric`.
//!
//! A result is the true value, rounded. Its scale follows from the server's estimate of its size, so
//! that estimate is reproduced with all its roughness.

use std::f64::consts::{LN_10, LOG2_10};

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, Zero};
use pgsluice_datum::prelude::*;

use super::Numeric::{self, Finite, Infinity, NaN, NegativeInfinity};
use super::decimal::{Decimal, MAX_INEXACT_SCALE, MAX_WHOLE_DIGITS, MIN_SIGNIFICANT_DIGITS};
use super::numeric::overflow;
use super::whole::Whole;

const ONE: Decimal = Decimal::new(1, 0);
const GUARD_DIGITS: i32 = 20;
/// `exp` overflows or vanishes from here on.
const EXP_LIMIT: f64 = 6000.0;
/// `log10(e)`, to the digits that the server uses.
const DIGITS_PER_E: f64 = 434_294_481_903_252.0 / 1e15;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "numeric_sqrt" (x: Numeric) => match x {
            _ if x.signum() < 0 => Err(negative_root()),
            _ => x.map(|x| square_root(x, scale_for(2 * x.leading_group().0 + 1, &[x]))),
        };
        "numeric_exp" (x: Numeric) => match x {
            Finite(x) => {
                let weight = (approximate(&x) * DIGITS_PER_E).clamp(-EXP_LIMIT, EXP_LIMIT) as i32;
                Finite(exp(&x, scale_for(weight, &[&x]))?)
            }
            NegativeInfinity => 0.into(),
            special => special,
        };
        "numeric_ln" (x: Numeric) => match positive(x)? {
            Finite(x) => Finite(ln(call, &x, scale_for(ln_weight(&x), &[&x]))?),
            special => special,
        };
        "numeric_log" (base: Numeric, x: Numeric) => logarithm(call, base, x);
        "numeric_power" (base: Numeric, exponent: Numeric) => power(call, &base, &exponent);
    }
}

pub(super) fn negative_root() -> Error {
    error!("2201F", "cannot take square root of a negative number")
}

pub(super) fn logarithm_of(sign: i32) -> Error {
    error!(
        "2201E",
        "cannot take logarithm of {}",
        if sign < 0 { "a negative number" } else { "zero" }
    )
}

pub(super) fn zero_to_negative_power() -> Error {
    error!("2201F", "zero raised to a negative power is undefined")
}

pub(super) fn complex_result() -> Error {
    error!("2201F", "a negative number raised to a non-integer power yields a complex result")
}

fn positive(x: Numeric) -> Result<Numeric> {
    if x == NaN || x.signum() > 0 { Ok(x) } else { Err(logarithm_of(x.signum())) }
}

/// For a result of about ten to the power `weight`.
fn scale_for(weight: i32, arguments: &[&Decimal]) -> i32 {
    let scales = arguments.iter().map(|it| it.scale as i32);
    scales.fold(MIN_SIGNIFICANT_DIGITS - weight, i32::max).min(MAX_INEXACT_SCALE)
}

fn approximate(x: &Decimal) -> f64 {
    x.to_string().parse().unwrap_or_default()
}

/// Its magnitude as its first stored digits, of which there are at most `count`, and a power of ten.
fn leading_digits(x: &Decimal, count: usize) -> (f64, f64) {
    let (mut groups, weight) = x.groups();
    groups.truncate(count);
    let digits = groups.iter().fold(0.0, |sum, group| sum * 1e4 + f64::from(*group));
    (digits, f64::from(4 * (weight + 1 - groups.len() as i32)))
}

/// About the power of ten of its natural logarithm.
fn ln_weight(x: &Decimal) -> i32 {
    let excess = x - &ONE;
    if excess.abs() <= Decimal::new(1, 1) {
        return excess.exponent();
    }
    let (digits, power) = leading_digits(x, 2);
    (digits.ln() + power * LN_10).abs().log10() as i32
}

pub(super) fn square_root(x: &Decimal, scale: i32) -> Decimal {
    let root = x.truncated_digits(2 * (scale + 1)).big().sqrt();
    Decimal::with_scale(root.into(), scale + 1).round(scale)
}

/// Numbers as integers over two to this power.
#[derive(Clone, Copy)]
struct FixedPoint(usize);

impl FixedPoint {
    fn for_digits(digits: i32) -> Self {
        Self((f64::from(digits.max(0) + GUARD_DIGITS) * LOG2_10) as usize)
    }

    fn one(self) -> BigInt {
        BigInt::from(1) << self.0
    }

    fn to_decimal(self, number: BigInt, scale: i32) -> Decimal {
        let scaled = Whole::from(number).shifted(scale as u32).rounded_quotient(&self.one().into());
        Decimal::with_scale(scaled, scale)
    }

    /// Of `a / b`, by the series of the inverse hyperbolic tangent.
    fn ln_of_ratio(self, env: &Env, a: &BigInt, b: &BigInt) -> Result<BigInt> {
        let mut power = ((a - b).abs() << self.0) / (a + b);
        let square = (&power * &power) >> self.0;
        let (mut sum, mut odd) = (BigInt::ZERO, 1u32);
        while !power.is_zero() {
            env.check_cancelled()?;
            sum += &power / odd;
            (power, odd) = ((power * &square) >> self.0, odd + 2);
        }
        Ok(sum * if a < b { -2 } else { 2 })
    }
}

/// Of a positive number.
fn ln(env: &Env, x: &Decimal, scale: i32) -> Result<Decimal> {
    let fixed = FixedPoint::for_digits(scale);
    let (above, below) = (x.digits.big(), Whole::power_of_ten(x.scale).big().into_owned());
    let twos = above.bits() as i64 - below.bits() as i64;
    let mut sum = fixed.ln_of_ratio(env, &(&*above << (-twos).max(0)), &(below << twos.max(0)))?;
    if twos != 0 {
        sum += fixed.ln_of_ratio(env, &2.into(), &1.into())? * twos;
    }
    Ok(fixed.to_decimal(sum, scale))
}

fn exp(x: &Decimal, scale: i32) -> Result<Decimal> {
    let size = approximate(x);
    if size.abs() >= EXP_LIMIT {
        return if size > 0.0 { Err(overflow()) } else { Ok(Decimal::new(0, scale as u32)) };
    }
    let halvings = (size.abs() * 64.0 + 1.0).log2().ceil() as usize;
    let fixed = FixedPoint::for_digits(scale + (size.max(0.0) * DIGITS_PER_E) as i32 + 8);
    let small = (&*x.digits.big() << (fixed.0 - halvings)) / &*Whole::power_of_ten(x.scale).big();
    let (mut sum, mut term, mut index) = (BigInt::ZERO, fixed.one(), 1u32);
    while !term.is_zero() {
        sum += &term;
        (term, index) = (((term * &small) >> fixed.0) / index, index + 1);
    }
    Ok(fixed.to_decimal((0..halvings).fold(sum, |it, _| (&it * &it) >> fixed.0), scale))
}

fn logarithm(env: &Env, base: Numeric, x: Numeric) -> Result<Numeric> {
    if base == NaN || x == NaN {
        return Ok(NaN);
    }
    let (base, x) = match (positive(base)?, positive(x)?) {
        (Finite(base), Finite(x)) => (base, x),
        (Finite(_), _) => return Ok(Infinity),
        (_, Finite(_)) => return Ok(0.into()),
        _ => return Ok(NaN),
    };
    let (base_weight, weight) = (ln_weight(&base), ln_weight(&x));
    let scale = scale_for(weight - base_weight, &[&base, &x]);
    let digits = scale + weight - base_weight + GUARD_DIGITS;
    let below = ln(env, &base, (digits - base_weight).max(0))?;
    Numeric::checked(ln(env, &x, (digits - weight).max(0))?.rounded_quotient(&below, scale)?)
}

fn power(env: &Env, base: &Numeric, exponent: &Numeric) -> Result<Numeric> {
    let (zero, one) = (Numeric::from(0), Numeric::from(1));
    if *base == zero && exponent.signum() < 0 {
        return Err(zero_to_negative_power());
    }
    if base.signum() < 0 && exponent.trunc(0)? != *exponent {
        return Err(complex_result());
    }
    let is_negative = base.signum() < 0
        && exponent.finite().is_some_and(|it| it.truncated_digits(0).big().is_odd());
    let magnitude = match (base.abs(), exponent) {
        (Finite(base), Finite(exponent)) => {
            let whole = exponent.truncated_digits(0).small().and_then(|it| i32::try_from(it).ok());
            Numeric::checked(match whole.filter(|it| Decimal::new((*it).into(), 0) == *exponent) {
                Some(whole) => whole_power(env, &base, whole, exponent)?,
                None => real_power(env, &base, exponent)?,
            })?
        }
        _ if *base == one || *exponent == zero => one,
        (NaN, _) | (_, NaN) => NaN,
        (base, _) if base == one => one,
        (base, _) if (base > one) == (exponent.signum() > 0) => Infinity,
        _ => zero,
    };
    Ok(if is_negative { magnitude.neg() } else { magnitude })
}

fn real_power(env: &Env, base: &Decimal, exponent: &Decimal) -> Result<Decimal> {
    if base.signum() == 0 {
        return Ok(Decimal::new(0, MIN_SIGNIFICANT_DIGITS as u32));
    }
    let base_weight = ln_weight(base);
    let rough_scale = (8 - base_weight).max(0);
    let size = approximate(&(&ln(env, base, rough_scale)? * exponent).round(rough_scale));
    if size.abs() > EXP_LIMIT + 20.0 {
        return if size > 0.0 {
            Err(overflow())
        } else {
            Ok(Decimal::new(0, MAX_INEXACT_SCALE as u32))
        };
    }
    let weight = (size * DIGITS_PER_E) as i32;
    let scale = scale_for(weight, &[base, exponent]);
    let digits = (scale + weight).max(0) + GUARD_DIGITS;
    exp(&(&ln(env, base, (digits - base_weight).max(0))? * exponent).round(digits), scale)
}

fn whole_power(env: &Env, base: &Decimal, count: i32, exponent: &Decimal) -> Result<Decimal> {
    let (digits, power) = leading_digits(base, 4);
    let size = if base.signum() == 0 { 0.0 } else { f64::from(count) * (digits.log10() + power) };
    if size > MAX_WHOLE_DIGITS.into() {
        return Err(overflow());
    }
    let scale = match env.version() {
        version if version <= Version::V15 => scale_for(0, &[base]),
        _ => scale_for(size.max(-EXP_LIMIT) as i32, &[base, exponent]),
    };
    if size + 1.0 < (-MAX_INEXACT_SCALE).into() {
        return Ok(Decimal::new(0, scale as u32));
    }
    // Products stay exact while they are short, so that a tie is seen as one.
    let kept_digits =
        (scale + size as i32).max(0) + count.unsigned_abs().max(1).ilog10() as i32 + GUARD_DIGITS;
    let shorten = |it: Decimal| it.round((kept_digits - it.exponent()).clamp(0, it.scale as i32));
    let mut product = ONE;
    for bit in (0..u32::BITS - count.unsigned_abs().leading_zeros()).rev() {
        env.check_cancelled()?;
        product = shorten(&product * &product);
        if count.unsigned_abs() >> bit & 1 == 1 {
            product = shorten(&product * base);
        }
    }
    if count < 0 { ONE.rounded_quotient(&product, scale) } else { Ok(product.round(scale)) }
}

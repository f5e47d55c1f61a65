//! Arithmetic on floats, which fails where it overflows or underflows, and their text.

use num_traits::Float;
use pgsluice_datum::prelude::*;
use pgsluice_values::{Encoding, Type, text};

use super::division_by_zero;
use super::powers::{complex_result, logarithm_of, negative_root, zero_to_negative_power};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "float4pl" (a: f32, b: f32) => add(a, b);
        "float4mi" (a: f32, b: f32) => sub(a, b);
        "float4mul" (a: f32, b: f32) => mul(a, b);
        "float4div" (a: f32, b: f32) => div(a, b);
        "float8pl" | "float48pl" | "float84pl" (a: f64, b: f64) => add(a, b);
        "float8mi" | "float48mi" | "float84mi" (a: f64, b: f64) => sub(a, b);
        "float8mul" | "float48mul" | "float84mul" (a: f64, b: f64) => mul(a, b);
        "float8div" | "float48div" | "float84div" (a: f64, b: f64) => div(a, b);
        "float4up" | "float8up" (x: f64) => x;
        "float4um" | "float8um" (x: f64) => -x;
        "float4abs" | "float8abs" (x: f64) => x.abs();

        "dround" (x: f64) => x.round_ties_even();
        "dceil" (x: f64) => x.ceil();
        "dfloor" (x: f64) => x.floor();
        "dtrunc" (x: f64) => x.trunc();
        "dsign" (x: f64) => f64::from(sign(x));
        "dsqrt" (x: f64) => if x < 0.0 { Err(negative_root()) } else { Ok(x.sqrt()) };
        "dcbrt" (x: f64) => libm::cbrt(x);
        "dpow" (base: f64, exponent: f64) => power(base, exponent);
        "dexp" (x: f64) => in_range(x.exp(), x.is_infinite(), x.is_infinite());
        "dlog1" (x: f64) => if x <= 0.0 { Err(logarithm_of(sign(x))) } else { Ok(x.ln()) };
        "dlog10" (x: f64) => if x <= 0.0 { Err(logarithm_of(sign(x))) } else { Ok(x.log10()) };
        "derf" (x: f64) => libm::erf(x);
        "derfc" (x: f64) => libm::erfc(x);
        "dgamma" (x: f64) => match libm::tgamma(x) {
            undefined if undefined.is_nan() && !x.is_nan() => Err(overflow()),
            gamma => in_range(gamma, x.is_infinite(), false),
        };
        "dlgamma" (x: f64) => in_range(libm::lgamma(x), x.is_infinite(), true);

        "float4out" (x: f32) => Style::of(call)?.text(x.into(), &Type::Float4);
        "float8out" (x: f64) => Style::of(call)?.text(x, &Type::Float8);
        "check:extra_float_digits" (value: &str) => check_extra_digits(value);
    }
}

#[cold]
pub(super) fn overflow() -> Error {
    error!("22003", "value out of range: overflow")
}

/// An infinity or a zero is an error unless the arguments account for it.
#[inline]
pub(super) fn in_range<F: Float>(result: F, may_be_infinite: bool, may_be_zero: bool) -> Result<F> {
    if result.is_infinite() && !may_be_infinite {
        Err(overflow())
    } else if result.is_zero() && !may_be_zero {
        Err(error!("22003", "value out of range: underflow"))
    } else {
        Ok(result)
    }
}

pub(super) fn add<F: Float>(a: F, b: F) -> Result<F> {
    in_range(a + b, a.is_infinite() || b.is_infinite(), true)
}

pub(super) fn sub<F: Float>(a: F, b: F) -> Result<F> {
    in_range(a - b, a.is_infinite() || b.is_infinite(), true)
}

pub(super) fn mul<F: Float>(a: F, b: F) -> Result<F> {
    in_range(a * b, a.is_infinite() || b.is_infinite(), a.is_zero() || b.is_zero())
}

pub(super) fn div<F: Float>(a: F, b: F) -> Result<F> {
    if b.is_zero() && !a.is_nan() {
        return Err(division_by_zero());
    }
    in_range(a / b, a.is_infinite(), a.is_zero() || b.is_infinite())
}

fn sign(number: f64) -> i32 {
    i32::from(number > 0.0) - i32::from(number < 0.0)
}

fn power(base: f64, exponent: f64) -> Result<f64> {
    if base == 0.0 && exponent < 0.0 {
        return Err(zero_to_negative_power());
    }
    if base < 0.0 && exponent.fract().abs() > 0.0 {
        return Err(complex_result());
    }
    let is_limit = base.is_infinite() || exponent.is_infinite();
    in_range(base.powf(exponent), is_limit, is_limit || base == 0.0)
}

fn check_extra_digits(value: &str) -> Result<String> {
    let name = "parameter \"extra_float_digits\"";
    let number = value.trim().parse().ok().map(f64::round_ties_even).filter(|it| it.abs() < 2e9);
    match number.map(|it| it as i32) {
        Some(digits @ -15..=3) => Ok(digits.to_string()),
        Some(digits) => {
            Err(error!("22023", "{digits} is outside the valid range for {name} (-15 .. 3)"))
        }
        None => Err(error!("22023", "invalid value for {name}: \"{value}\"")),
    }
}

/// The mantissa and the exponent of C's `%e`, for a finite number.
pub(super) fn scientific(number: f64, places: usize) -> (String, i32) {
    let text = format!("{number:.places$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
    (mantissa.into(), exponent.parse().unwrap_or(0))
}

/// How a session shows floats.
#[derive(Clone, Copy)]
pub(super) struct Style {
    extra_digits: i32,
}

impl Style {
    pub fn of(env: &Env) -> Result<Self> {
        let read =
            || Ok(Self { extra_digits: env.setting("extra_float_digits").parse().unwrap_or(1) });
        env.cached(read).map(|style| *style)
    }

    pub fn text(self, number: f64, ty: &Type) -> Result<String> {
        let (single, double) = ((number as f32).to_le_bytes(), number.to_le_bytes());
        let (stored, digits): (&[u8], _) =
            if *ty == Type::Float4 { (&single, f32::DIGITS) } else { (&double, f64::DIGITS) };
        if self.extra_digits <= 0 && number.is_finite() {
            return Ok(general(number, (digits as i32 + self.extra_digits).max(1)));
        }
        let mut shortest = Vec::with_capacity(24);
        text::write(ty, stored, Encoding::UTF8, &mut shortest).map_err(Error::damaged)?;
        String::from_utf8(shortest).map_err(Error::damaged)
    }
}

/// C's `%g`.
fn general(number: f64, digits: i32) -> String {
    fn without_zeros(text: &str) -> &str {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }
    }
    let (mantissa, exponent) = scientific(number, digits as usize - 1);
    if (-4..digits).contains(&exponent) {
        without_zeros(&format!("{number:.*}", (digits - 1 - exponent) as usize)).into()
    } else {
        format!("{}e{exponent:+03}", without_zeros(&mantissa))
    }
}

//! Circular functions in radians and in degrees, and hyperbolic ones.

use std::f64::consts::{LN_2, PI};
use std::hint::black_box;

use pgsluice_datum::prelude::*;

use super::floats::{div, mul};

const RADIANS_PER_DEGREE: f64 = PI / 180.0;
/// From here on, adding one to the square of a number changes nothing.
const LARGE: f64 = (1 << 28) as f64;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "dpi" () => PI;
        "degrees" (x: f64) => div(x, RADIANS_PER_DEGREE);
        "radians" (x: f64) => mul(x, RADIANS_PER_DEGREE);
        "dsin" (x: f64) => angle(x)?.sin();
        "dcos" (x: f64) => angle(x)?.cos();
        "dtan" (x: f64) => angle(x)?.tan();
        "dcot" (x: f64) => angle(x)?.tan().recip();
        "dasin" (x: f64) => within_one(x)?.asin();
        "dacos" (x: f64) => within_one(x)?.acos();
        "datan" (x: f64) => x.atan();
        "datan2" (y: f64, x: f64) => y.atan2(x);

        "dsind" (x: f64) => sine_and_cosine(x)?.0;
        "dcosd" (x: f64) => sine_and_cosine(x)?.1;
        "dtand" (x: f64) => sine_and_cosine(x).map(|(sine, cosine)| tangent(sine, cosine, |a, b| a / b))?;
        "dcotd" (x: f64) => sine_and_cosine(x).map(|(sine, cosine)| tangent(sine, cosine, |a, b| b / a))?;
        "dasind" (x: f64) => inverse_sine_and_cosine(within_one(x)?.abs()).0.copysign(x);
        "dacosd" (x: f64) => match inverse_sine_and_cosine(within_one(x)?.abs()) {
            (inverse_sine, _) if x < 0.0 => 90.0 + inverse_sine,
            (_, inverse_cosine) => inverse_cosine,
        };
        "datand" (x: f64) => x.atan() / black_box(1f64).atan() * 45.0;
        "datan2d" (y: f64, x: f64) => y.atan2(x) / black_box(1f64).atan() * 45.0;

        "dsinh" (x: f64) => x.sinh();
        "dcosh" (x: f64) => x.cosh();
        "dtanh" (x: f64) => x.tanh();
        "dasinh" (x: f64) => asinh(x.abs()).copysign(x);
        "dacosh" (x: f64) => acosh(unless(x < 1.0, x)?);
        "datanh" (x: f64) => atanh(within_one(x)?.abs()).copysign(x);
    }
}

fn unless(is_out_of_range: bool, x: f64) -> Result<f64> {
    if is_out_of_range { Err(error!("22003", "input is out of range")) } else { Ok(x) }
}

fn angle(x: f64) -> Result<f64> {
    unless(x.is_infinite(), x)
}

fn within_one(x: f64) -> Result<f64> {
    unless(x.abs() > 1.0, x)
}

/// Scaled so that 30 and 60 degrees give exactly a half. The scales must come from the same library
/// as the values, and not from the compiler.
fn sine_and_cosine(degrees: f64) -> Result<(f64, f64)> {
    let sine = |x: f64| (black_box(x) * RADIANS_PER_DEGREE).sin();
    let versine = |x: f64| 1.0 - (black_box(x) * RADIANS_PER_DEGREE).cos();
    let low_sine = |x| sine(x) / sine(30.0) / 2.0;
    let high_cosine = |x| 1.0 - versine(x) / versine(60.0) / 2.0;
    let negated_if = |condition: bool, x: f64| if condition { -x } else { x };

    let turn = angle(degrees)? % 360.0;
    let full = negated_if(turn < 0.0, turn);
    let half = if full > 180.0 { 360.0 - full } else { full };
    let acute = if half > 90.0 { 180.0 - half } else { half };
    let sine = if acute <= 30.0 { low_sine(acute) } else { high_cosine(90.0 - acute) };
    let cosine = if acute <= 60.0 { high_cosine(acute) } else { low_sine(90.0 - acute) };
    Ok((negated_if((turn < 0.0) != (full > 180.0), sine), negated_if(half > 90.0, cosine)))
}

/// Exactly one at 45 degrees, and never a negative zero.
fn tangent(sine: f64, cosine: f64, ratio: fn(f64, f64) -> f64) -> Result<f64> {
    let diagonal = sine_and_cosine(45.0)?;
    Ok(ratio(sine, cosine) / ratio(diagonal.0, diagonal.1) + 0.0)
}

/// In degrees, for a number that is not negative.
fn inverse_sine_and_cosine(x: f64) -> (f64, f64) {
    if x <= 0.5 {
        let degrees = x.asin() / black_box(0.5f64).asin() * 30.0;
        (degrees, 90.0 - degrees)
    } else {
        let degrees = x.acos() / black_box(0.5f64).acos() * 60.0;
        (90.0 - degrees, degrees)
    }
}

// Rust's own inverse hyperbolic functions differ from the C library's in the last digit. These are
// the classic identities, over its logarithms.

fn asinh(x: f64) -> f64 {
    match x {
        ..=2.0 => (x + x * x / (1.0 + (1.0 + x * x).sqrt())).ln_1p(),
        ..=LARGE => (2.0 * x + 1.0 / ((x * x + 1.0).sqrt() + x)).ln(),
        _ => x.ln() + LN_2,
    }
}

fn acosh(x: f64) -> f64 {
    let excess = x - 1.0;
    match x {
        ..=2.0 => (excess + (2.0 * excess + excess * excess).sqrt()).ln_1p(),
        ..LARGE => (2.0 * x - 1.0 / (x + (x * x - 1.0).sqrt())).ln(),
        _ => x.ln() + LN_2,
    }
}

fn atanh(x: f64) -> f64 {
    match x {
        _ if x < LARGE.recip() => x,
        ..0.5 => 0.5 * (2.0 * x + 2.0 * x * x / (1.0 - x)).ln_1p(),
        _ => 0.5 * (2.0 * x / (1.0 - x)).ln_1p(),
    }
}

//! Random numbers. There is no `setseed`, so no sequence can be repeated.

use std::f64::consts::TAU;

use num_bigint::{BigInt, BigUint};
use pgsluice_datum::prelude::*;

use super::Numeric;
use super::decimal::Decimal;
use super::series::finite;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "drandom" () => fastrand::f64();
        "drandom_normal" (mean: f64, deviation: f64) => {
            let radius = (-2.0 * (1.0 - fastrand::f64()).ln()).sqrt();
            mean + deviation * radius * (TAU * fastrand::f64()).sin()
        };
        "int4random" | "int8random" (low: i64, high: i64) =>
            check_bounds(&low, &high).map(|()| fastrand::i64(low..=high));
        "numeric_random" (low: Numeric, high: Numeric) =>
            between(&finite(low, "lower bound")?, &finite(high, "upper bound")?);
    }
}

fn check_bounds<T: Ord>(low: &T, high: &T) -> Result<()> {
    let reversed = || error!("22023", "lower bound must be less than or equal to upper bound");
    (low <= high).then_some(()).ok_or_else(reversed)
}

fn between(low: &Decimal, high: &Decimal) -> Result<Numeric> {
    check_bounds(low, high)?;
    let Decimal { digits, scale } = high - low;
    let choices = &*digits.big() + 1u8;
    // With 128 bits to spare, the remainder has no bias that could be seen.
    let words = (0..choices.bits() / 32 + 5).map(|_| fastrand::u32(..)).collect();
    let offset = BigInt::from(BigUint::new(words)) % choices;
    Ok(Numeric::Finite(low + &Decimal { digits: offset.into(), scale }))
}

//! The exact functions of `numeric`.

use num_bigint::BigInt;
use num_integer::Integer;
use pgsluice_datum::Array;
use pgsluice_datum::prelude::*;

use super::Numeric::{self, Finite, NaN};
use super::decimal::Decimal;
use super::input;
use super::numeric::overflow;
use super::whole::Whole;

const MAX_PRECISION: i32 = 1000;
const MAX_FACTORIAL: i64 = 32_177;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "numeric_add" (a: Numeric, b: Numeric) => a.add(&b);
        "numeric_sub" (a: Numeric, b: Numeric) => a.sub(&b);
        "numeric_mul" (a: Numeric, b: Numeric) => a.mul(&b);
        "numeric_div" (a: Numeric, b: Numeric) => a.div(&b);
        "numeric_div_trunc" (a: Numeric, b: Numeric) => a.divide(&b, Decimal::whole_quotient);
        "numeric_mod" (a: Numeric, b: Numeric) => a.rem(&b);
        "numeric_inc" (x: Numeric) => x.add(&1.into());
        "numeric_uplus" (x: Datum) => x;
        "numeric_uminus" (x: Numeric) => x.neg();
        "numeric_abs" (x: Numeric) => x.abs();
        "numeric_sign" (x: Numeric) => if x == NaN { NaN } else { i64::from(x.signum()).into() };
        "numeric_round" (x: Numeric, scale: i32) => x.round(scale);
        "numeric_trunc" (x: Numeric, scale: i32) => x.trunc(scale);
        "numeric_ceil" (x: Numeric) => x.ceil();
        "numeric_floor" (x: Numeric) => x.floor();
        "numeric_scale" (x: Numeric) => x.finite().map(|it| it.scale);
        "numeric_min_scale" (x: Numeric) => x.finite().map(least_scale);
        "numeric_trim_scale" (x: Numeric) => x.map(|it| it.trunc(least_scale(it)));
        "numeric_gcd" (a: Numeric, b: Numeric) => on_digits(&a, &b, Integer::gcd);
        "numeric_lcm" (a: Numeric, b: Numeric) => on_digits(&a, &b, Integer::lcm);
        "numeric_fac" (number: i64) => factorial(call, number);
        "numerictypmodin" (words: Array) => modifier(call, &words.items);
    }
}

fn modifier(env: &Env, words: &[Datum]) -> Result<i32> {
    let numbers = words.iter().map(|it| input::integer(it.str()?, env.version()));
    let (precision, scale) = match numbers.collect::<Result<Vec<i32>>>()?[..] {
        [precision] => (precision, 0),
        [precision, scale] => (precision, scale),
        _ => return Err(error!("22023", "invalid NUMERIC type modifier")),
    };
    let check =
        |what: &str, number: i32, least: i32| match (least..=MAX_PRECISION).contains(&number) {
            true => Ok(number),
            false => Err(error!(
                "22023",
                "NUMERIC {what} {number} must be between {least} and {MAX_PRECISION}"
            )),
        };
    Ok((check("precision", precision, 1)? << 16 | check("scale", scale, -MAX_PRECISION)? & 0x7FF)
        + 4)
}

fn least_scale(number: &Decimal) -> i32 {
    let text = number.to_string();
    text.split_once('.').map_or(0, |(_, fraction)| fraction.trim_end_matches('0').len() as i32)
}

fn on_digits(
    a: &Numeric,
    b: &Numeric,
    operation: fn(&BigInt, &BigInt) -> BigInt,
) -> Result<Numeric> {
    let (Finite(a), Finite(b)) = (a, b) else { return Ok(NaN) };
    let (a, b, scale) = a.align(b);
    Numeric::checked(Decimal { digits: operation(&a.big(), &b.big()).into(), scale })
}

fn factorial(env: &Env, number: i64) -> Result<Numeric> {
    let digits = match number {
        ..0 => return Err(error!("22003", "factorial of a negative number is undefined")),
        0..=MAX_FACTORIAL => (2..=number as u32).try_fold(BigInt::from(1), |product, it| {
            env.check_cancelled().map(|()| product * it)
        })?,
        _ => return Err(overflow()),
    };
    Ok(Finite(Decimal::with_scale(Whole::from(digits), 0)))
}

//! Functions that place a number among others: comparisons, window frames and buckets.

use std::cmp::Ordering;

use pgsluice_datum::prelude::*;

use super::Numeric::{self, Finite, NaN};
use super::Width;
use super::decimal::Decimal;
use super::identifiers::Tid;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "booleq" (a: bool, b: bool) => a == b;
        "boolne" (a: bool, b: bool) => a != b;
        "int2eq" | "int4eq" | "int8eq" | "oideq" (a: i64, b: i64) => a == b;
        "int2ne" | "int4ne" | "int8ne" | "oidne" (a: i64, b: i64) => a != b;
        "int2lt" | "int4lt" | "int8lt" | "oidlt" (a: i64, b: i64) => a < b;
        "int2le" | "int4le" | "int8le" | "oidle" (a: i64, b: i64) => a <= b;
        "int2gt" | "int4gt" | "int8gt" | "oidgt" (a: i64, b: i64) => a > b;
        "int2ge" | "int4ge" | "int8ge" | "oidge" (a: i64, b: i64) => a >= b;

        "btboolcmp" (a: bool, b: bool) => a.cmp(&b) as i32;
        "btint2cmp" (a: i32, b: i32) => a.wrapping_sub(b);
        "btint4cmp" | "btint8cmp" | "btint24cmp" | "btint42cmp" | "btint28cmp" | "btint82cmp"
            | "btint48cmp" | "btint84cmp" | "btoidcmp" | "cash_cmp" (a: i64, b: i64) => a.cmp(&b) as i32;
        "xid8cmp" | "pg_lsn_cmp" (a: u64, b: u64) => a.cmp(&b) as i32;
        "btfloat4cmp" | "btfloat8cmp" | "btfloat48cmp" | "btfloat84cmp" (a: f64, b: f64) =>
            float_order(a, b) as i32;
        "numeric_cmp" (a: Numeric, b: Numeric) => a.cmp(&b) as i32;
        "bttidcmp" (a: Tid, b: Tid) => a.cmp(&b) as i32;

        "int2larger" | "int4larger" | "int8larger" | "oidlarger" | "cashlarger" (a: i64, b: i64) => a.max(b);
        "int2smaller" | "int4smaller" | "int8smaller" | "oidsmaller" | "cashsmaller" (a: i64, b: i64) =>
            a.min(b);
        "xid8_larger" | "pg_lsn_larger" (a: u64, b: u64) => a.max(b);
        "xid8_smaller" | "pg_lsn_smaller" (a: u64, b: u64) => a.min(b);
        "float4larger" | "float8larger" (a: f64, b: f64) => if float_order(a, b).is_gt() { a } else { b };
        "float4smaller" | "float8smaller" (a: f64, b: f64) => if float_order(a, b).is_lt() { a } else { b };
        "numeric_larger" (a: Numeric, b: Numeric) => a.max(b);
        "numeric_smaller" (a: Numeric, b: Numeric) => b.min(a);
        "tidlarger" (a: Tid, b: Tid) => a.max(b);
        "tidsmaller" (a: Tid, b: Tid) => a.min(b);

        "in_range_int2_int2" | "in_range_int2_int4" | "in_range_int2_int8" | "in_range_int4_int2"
            | "in_range_int4_int4" | "in_range_int4_int8" | "in_range_int8_int8"
            (value: i64, base: i64, offset: i64, subtracts: bool, is_less: bool) => {
            check_offset(offset >= 0)?;
            let edge = i128::from(base) + i128::from(if subtracts { -offset } else { offset });
            is_within(i128::from(value).cmp(&edge), is_less)
        };
        "in_range_float4_float8" | "in_range_float8_float8"
            (value: f64, base: f64, offset: f64, subtracts: bool, is_less: bool) => {
            check_offset(offset >= 0.0)?;
            let edge = if subtracts { base - offset } else { base + offset };
            let is_unbounded = edge.is_nan() && !base.is_nan();
            if is_unbounded { !value.is_nan() || !is_less } else { is_within(float_order(value, edge), is_less) }
        };
        "in_range_numeric_numeric"
            (value: Numeric, base: Numeric, offset: Numeric, subtracts: bool, is_less: bool) => {
            check_offset(offset != NaN && offset.signum() >= 0)?;
            let edge = match (&base, if subtracts { offset.neg() } else { offset }) {
                (Finite(base), Finite(offset)) => Finite(base + &offset),
                (_, offset) => base.add(&offset)?,
            };
            let is_unbounded = edge == NaN && base != NaN;
            if is_unbounded { value != NaN || !is_less } else { is_within(value.cmp(&edge), is_less) }
        };

        "width_bucket_float8" (x: f64, from: f64, to: f64, count: i32) => float_bucket(x, from, to, count);
        "width_bucket_numeric" (x: Numeric, from: Numeric, to: Numeric, count: i32) =>
            numeric_bucket(&x, &from, &to, count);
    }
}

/// NaN lies above all else.
pub(super) fn float_order(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
}

fn check_offset(is_valid: bool) -> Result<()> {
    let invalid = || error!("22013", "invalid preceding or following size in window function");
    is_valid.then_some(()).ok_or_else(invalid)
}

fn is_within(to_edge: Ordering, is_less: bool) -> bool {
    if is_less { to_edge.is_le() } else { to_edge.is_ge() }
}

/// The number of the bucket, unless `x` lies between the bounds.
fn outer_bucket<T: PartialOrd>(
    [x, from, to]: [T; 3],
    count: i32,
    has_nan: bool,
    has_finite_bounds: bool,
) -> Result<Option<i32>> {
    let fault = match () {
        _ if count <= 0 => "count must be greater than zero",
        _ if has_nan => "operand, lower bound, and upper bound cannot be NaN",
        _ if !has_finite_bounds => "lower and upper bounds must be finite",
        _ if from == to => "lower bound cannot equal upper bound",
        _ if x.partial_cmp(&from) == from.partial_cmp(&to) => return Ok(Some(0)),
        _ if x.partial_cmp(&to) == from.partial_cmp(&to) => return Ok(None),
        _ => return i32::fit(i64::from(count) + 1).map(Some),
    };
    Err(error!("2201G", "{fault}"))
}

fn float_bucket(x: f64, from: f64, to: f64, count: i32) -> Result<i32> {
    let has_nan = [x, from, to].iter().any(|it| it.is_nan());
    let outer = outer_bucket([x, from, to], count, has_nan, from.is_finite() && to.is_finite())?;
    Ok(outer.unwrap_or_else(|| {
        let [x, from, to] =
            [x, from, to].map(|it| if (to - from).is_finite() { it } else { it / 2.0 });
        ((f64::from(count) * ((x - from) / (to - from))) as i32).min(count - 1) + 1
    }))
}

fn numeric_bucket(x: &Numeric, from: &Numeric, to: &Numeric, count: i32) -> Result<i32> {
    let has_nan = [x, from, to].contains(&&NaN);
    match (
        outer_bucket([x, from, to], count, has_nan, from.is_finite() && to.is_finite())?,
        x,
        from,
        to,
    ) {
        (None, Finite(x), Finite(from), Finite(to)) => {
            let before =
                (&(x - from) * &Decimal::new(count.into(), 0)).whole_quotient(&(to - from))?;
            Ok(Finite(before).to_integer::<i32>()? + 1)
        }
        (outer, ..) => Ok(outer.unwrap_or_default()),
    }
}

//! The functions that `conform` puts in the place of DataFusion's operators.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, Decimal128Array, Decimal256Array, Int32Array, StringBuilder,
};
use datafusion::arrow::compute::kernels::numeric;
use datafusion::arrow::datatypes::*;
use datafusion::arrow::error::ArrowError;
use datafusion::logical_expr::{Expr, Operator, ScalarUDF, Volatility};
use pgsluice_values::stored::MICROS_PER_DAY;

use super::function::{Function, Outcome, call};
use crate::Failure;
use crate::scan::with_one_nan;
use crate::values::numeric::{Number, UNBOUNDED};
use crate::values::text::{self, cast_strictly, number};

pub(crate) const PRODUCT: &str = "numeric_mul";
pub(crate) const QUOTIENT: &str = "numeric_div";
pub(crate) const MEAN: &str = "mean_of";
pub(crate) const ROUND: &str = "numeric_round";
pub(crate) const PADDED: &str = "bpchar";

/// On two integers or two floats of one type.
pub(crate) fn checked(op: Operator, operands: [Expr; 2], result: DataType) -> Expr {
    let (name, kernel): (_, fn(&_, &_) -> _) = match op {
        Operator::Plus => ("add", |a: &ArrayRef, b: &ArrayRef| numeric::add(a, b)),
        Operator::Minus => ("subtract", |a, b| numeric::sub(a, b)),
        Operator::Multiply => ("multiply", |a, b| numeric::mul(a, b)),
        Operator::Divide => ("divide", |a, b| numeric::div(a, b)),
        _ => ("modulo", |a, b| numeric::rem(a, b)),
    };
    call(name, result, operands.into(), move |args| match kernel(&args[0], &args[1]) {
        Ok(floats) if floats.data_type().is_floating() => check_floats(floats, args, op),
        Err(ArrowError::ArithmeticOverflow(_)) => {
            Err(Failure::out_of_range(integer_name(args[0].data_type())))
        }
        other => Ok(other?),
    })
}

pub(super) fn integer_name(data_type: &DataType) -> &'static str {
    match data_type {
        DataType::Int16 => "smallint",
        DataType::Int32 => "integer",
        _ => "bigint",
    }
}

fn doubles(array: &ArrayRef) -> Result<datafusion::arrow::array::Float64Array, Failure> {
    Ok(cast_strictly(array, &DataType::Float64)?.as_primitive().clone())
}

fn check_floats(results: ArrayRef, args: &[ArrayRef], op: Operator) -> Outcome {
    let values = doubles(&results)?;
    if values.values().iter().all(|value| value.is_finite()) {
        return Ok(results);
    }
    let (left, right) = (doubles(&args[0])?, doubles(&args[1])?);
    for row in (0..values.len()).filter(|row| values.is_valid(*row)) {
        let (a, b) = (left.value(row), right.value(row));
        if op == Operator::Divide && b == 0.0 && !a.is_nan() {
            return Err(Failure::division_by_zero());
        } else if values.value(row).is_infinite() && a.is_finite() && b.is_finite() {
            return Err(Failure::out_of_range("value"));
        }
    }
    Ok(with_one_nan(results))
}

fn on_numbers<T, A: FromIterator<Option<T>>>(
    args: &[ArrayRef],
    work: impl Fn(Number, Number) -> Result<T, Failure>,
) -> Result<A, Failure> {
    let operand = |array: &ArrayRef, row: usize| number(array, row).filter(|_| array.is_valid(row));
    (0..args[0].len())
        .map(|row| {
            operand(&args[0], row).zip(operand(&args[1], row)).map(|(a, b)| work(a, b)).transpose()
        })
        .collect()
}

fn unbounded(args: &[ArrayRef], work: impl Fn(Number, Number) -> Result<i256, Failure>) -> Outcome {
    Ok(Arc::new(on_numbers::<_, Decimal256Array>(args, work)?.with_data_type(UNBOUNDED)))
}

pub(crate) fn product(left: Expr, right: Expr) -> Expr {
    call(PRODUCT, UNBOUNDED, vec![left, right], |args| unbounded(args, Number::times))
}

pub(crate) fn quotient(left: Expr, right: Expr) -> Expr {
    call(QUOTIENT, UNBOUNDED, vec![left, right], |args| unbounded(args, Number::over))
}

pub(crate) fn quotient_scale(left: Expr, right: Expr) -> Expr {
    call("numeric_div_scale", DataType::Int32, vec![left, right], |args| {
        Ok(Arc::new(on_numbers::<_, Int32Array>(args, |a, b| {
            Ok(a.quotient_scale(b).min(crate::values::numeric::SCALE))
        })?))
    })
}

/// Of a sum and a count. Every `avg` is turned into this.
pub(super) fn mean() -> ScalarUDF {
    let result = |args: &[DataType]| match args.first().map(text::usual_type) {
        Some(sum) if sum.is_floating() => DataType::Float64,
        Some(sum @ DataType::Duration(_)) => sum,
        _ => UNBOUNDED,
    };
    let body = |args: &[ArrayRef]| match args[0].data_type() {
        sum if sum.is_floating() => {
            Ok(with_one_nan(numeric::div(&doubles(&args[0])?, &doubles(&args[1])?)?))
        }
        sum @ DataType::Duration(_) => cast_strictly(
            &numeric::div(&cast_strictly(&args[0], &DataType::Int64)?, &args[1])?,
            sum,
        ),
        sum if sum.is_numeric() => unbounded(args, Number::over),
        _ => Err(Failure::unsupported("avg is for numbers and differences of timestamps")),
    };
    Function::generic_udf(MEAN, result, body)
}

/// The cast to `char(n)`, whose values are held without their padding.
pub(super) fn padded() -> ScalarUDF {
    Function::udf(PADDED, DataType::Utf8, Volatility::Immutable, |args| {
        let texts = args
            .first()
            .and_then(|texts| texts.as_string_opt::<i32>())
            .ok_or_else(|| Failure::unsupported("bpchar needs text"))?;
        Ok(Arc::new(
            texts
                .iter()
                .map(|text| Some(text?.trim_end_matches(' ')))
                .collect::<datafusion::arrow::array::StringArray>(),
        ))
    })
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Rounding {
    Nearest,
    Inward,
    Up,
    Down,
}

pub(crate) fn round(rounding: Rounding, value: Expr, places: Expr) -> Expr {
    let work = move |value: Number, places: Number| {
        let scale = (places.digits.as_i128().clamp(-76, 76) as i32).min(value.scale);
        let (nearest, is_exact) =
            value.at_scale(scale).ok_or_else(|| Failure::out_of_range("numeric value"))?;
        let went_up = Number { digits: nearest, scale }
            .at_scale(value.scale)
            .is_some_and(|(back, _)| back > value.digits);
        let goes_up = match rounding {
            Rounding::Nearest => went_up,
            Rounding::Inward => value.digits.is_negative(),
            Rounding::Up => true,
            Rounding::Down => false,
        };
        let step = if is_exact { 0 } else { i32::from(goes_up) - i32::from(went_up) };
        Number { digits: nearest.wrapping_add(step.into()), scale }.unbounded()
    };
    call(format!("{ROUND}_{rounding:?}"), UNBOUNDED, vec![value, places], move |args| {
        unbounded(args, work)
    })
}

pub(super) fn to_even(array: &ArrayRef) -> Outcome {
    Ok(Arc::new(doubles(array)?.unary::<_, Float64Type>(f64::round_ties_even)))
}

pub(crate) fn round_to_even(value: Expr) -> Expr {
    call("rint", DataType::Float64, vec![value], |args| to_even(&args[0]))
}

/// An interval's length in nanoseconds, with months of 30 days.
pub(crate) fn span(value: Expr) -> Expr {
    const NANOSECONDS: DataType = DataType::Decimal128(38, 0);
    call("interval_span", NANOSECONDS, vec![value], |args| {
        let spans: Decimal128Array = match args[0].as_primitive_opt::<IntervalMonthDayNanoType>() {
            Some(intervals) => intervals.unary(|it| {
                (i128::from(it.months) * 30 + i128::from(it.days))
                    * i128::from(MICROS_PER_DAY)
                    * 1000
                    + i128::from(it.nanoseconds)
            }),
            None => args[0]
                .as_primitive::<DurationMicrosecondType>()
                .unary(|micros| i128::from(micros) * 1000),
        };
        Ok(Arc::new(spans.with_data_type(NANOSECONDS)))
    })
}

/// Of a value, and perhaps the decimal places to show.
pub(crate) fn text(args: Vec<Expr>) -> Expr {
    call("text_of", DataType::Utf8, args, |args| {
        let (values, mut texts, mut text) = (&args[0], StringBuilder::new(), Vec::new());
        for row in 0..values.len() {
            text.clear();
            let places = args
                .get(1)
                .filter(|places| places.is_valid(row))
                .and_then(|places| number(places, row));
            match places.and_then(|places| Some((places, number(values, row)?))) {
                _ if values.is_null(row) => {}
                Some((places, number)) => number.write(places.digits.as_i128() as i32, &mut text),
                None => text::write(values, row, &mut text)?,
            }
            texts.append_option(values.is_valid(row).then(|| String::from_utf8_lossy(&text)));
        }
        Ok(Arc::new(texts.finish()))
    })
}

//! Arithmetic that fails, rounds and treats NaN as PostgreSQL's does.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Datum, Decimal128Array, Decimal256Array, Float64Array, Int32Array,
};
use arrow::compute::kernels::numeric;
use arrow::datatypes::*;
use arrow::error::ArrowError;
use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_values::carrier::numeric::{Number, SCALE, UNBOUNDED};
use pgsluice_values::carrier::text::{cast_strictly, number};
use pgsluice_values::carrier::{arrow_error, with_one_nan};
use pgsluice_values::stored::MICROS_PER_DAY;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

/// On two integers or two floats of one type.
pub fn checked(operation: Operation, args: &[ArrayRef]) -> Result<ArrayRef> {
    let kernel = match operation {
        Operation::Add => numeric::add,
        Operation::Subtract => numeric::sub,
        Operation::Multiply => numeric::mul,
        Operation::Divide => numeric::div,
        Operation::Modulo => numeric::rem,
    };
    match kernel(&args[0], &args[1]) {
        Ok(floats) if floats.data_type().is_floating() => check_floats(floats, args, operation),
        Err(ArrowError::ArithmeticOverflow(_)) => {
            Err(Error::out_of_range(integer_name(args[0].data_type())))
        }
        other => other.map_err(|error| arrow_error(&error)),
    }
}

pub fn integer_name(data_type: &DataType) -> &'static str {
    match data_type {
        DataType::Int16 => "smallint",
        DataType::Int32 => "integer",
        _ => "bigint",
    }
}

fn doubles(array: &ArrayRef) -> Result<Float64Array> {
    Ok(cast_strictly(array, &DataType::Float64)?.as_primitive().clone())
}

fn check_floats(results: ArrayRef, args: &[ArrayRef], op: Operation) -> Result<ArrayRef> {
    let values = doubles(&results)?;
    if values.values().iter().all(|value| value.is_finite()) {
        return Ok(results);
    }
    let (left, right) = (doubles(&args[0])?, doubles(&args[1])?);
    for row in (0..values.len()).filter(|row| values.is_valid(*row)) {
        let (a, b) = (left.value(row), right.value(row));
        if op == Operation::Divide && b == 0.0 && !a.is_nan() {
            return Err(Error::division_by_zero());
        } else if values.value(row).is_infinite() && a.is_finite() && b.is_finite() {
            return Err(Error::out_of_range("value"));
        }
    }
    Ok(with_one_nan(results))
}

fn on_numbers<T, A: FromIterator<Option<T>>>(
    args: &[ArrayRef],
    work: impl Fn(Number, Number) -> Result<T>,
) -> Result<A> {
    let operand = |array: &ArrayRef, row: usize| number(array, row).filter(|_| array.is_valid(row));
    (0..args[0].len())
        .map(|row| {
            operand(&args[0], row).zip(operand(&args[1], row)).map(|(a, b)| work(a, b)).transpose()
        })
        .collect()
}

pub fn unbounded(
    args: &[ArrayRef],
    work: impl Fn(Number, Number) -> Result<i256>,
) -> Result<ArrayRef> {
    Ok(Arc::new(on_numbers::<_, Decimal256Array>(args, work)?.with_data_type(UNBOUNDED)))
}

#[derive(Clone, Copy, Debug)]
pub enum Rounding {
    Nearest,
    Inward,
    Up,
    Down,
}

pub fn to_even(array: &ArrayRef) -> Result<ArrayRef> {
    Ok(Arc::new(doubles(array)?.unary::<_, Float64Type>(f64::round_ties_even)))
}

pub fn quotient_scale(args: &[ArrayRef]) -> Result<ArrayRef> {
    Ok(Arc::new(on_numbers::<_, Int32Array>(args, |a, b| Ok(a.quotient_scale(b).min(SCALE)))?))
}

/// Of a sum and a count.
pub fn mean(args: &[ArrayRef]) -> Result<ArrayRef> {
    let divide =
        |a: &dyn Datum, b: &dyn Datum| numeric::div(a, b).map_err(|error| arrow_error(&error));
    match args[0].data_type() {
        sum if sum.is_floating() => {
            Ok(with_one_nan(divide(&doubles(&args[0])?, &doubles(&args[1])?)?))
        }
        sum @ DataType::Duration(_) => {
            cast_strictly(&divide(&cast_strictly(&args[0], &DataType::Int64)?, &args[1])?, sum)
        }
        sum if sum.is_numeric() => unbounded(args, Number::over),
        _ => Err(Error::unsupported("avg is for numbers and differences of timestamps")),
    }
}

/// Of a `numeric` and the places to keep.
pub fn round(rounding: Rounding, args: &[ArrayRef]) -> Result<ArrayRef> {
    let work = move |value: Number, places: Number| {
        let scale = (places.digits.as_i128().clamp(-76, 76) as i32).min(value.scale);
        let (nearest, is_exact) =
            value.at_scale(scale).ok_or_else(|| Error::out_of_range("numeric value"))?;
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
    unbounded(args, work)
}

pub const NANOSECONDS: DataType = DataType::Decimal128(38, 0);

/// An interval's length, with months of 30 days.
pub fn span(args: &[ArrayRef]) -> Result<ArrayRef> {
    let spans: Decimal128Array = match args[0].as_primitive_opt::<IntervalMonthDayNanoType>() {
        Some(intervals) => intervals.unary(|it| {
            (i128::from(it.months) * 30 + i128::from(it.days)) * i128::from(MICROS_PER_DAY) * 1000
                + i128::from(it.nanoseconds)
        }),
        None => args[0]
            .as_primitive::<DurationMicrosecondType>()
            .unary(|micros| i128::from(micros) * 1000),
    };
    Ok(Arc::new(spans.with_data_type(NANOSECONDS)))
}

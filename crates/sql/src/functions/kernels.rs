//! The functions that `conform` puts in the place of DataFusion's operators and casts.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, Decimal128Array, Decimal256Array, Int32Array, StringBuilder,
    new_empty_array,
};
use datafusion::arrow::compute::kernels::numeric;
use datafusion::arrow::datatypes::*;
use datafusion::arrow::error::ArrowError;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{
    ColumnarValue, Expr, Operator, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility,
};
use pgsluice_values::stored::MICROS_PER_DAY;

use crate::Failure;
use crate::scan::with_one_nan;
use crate::values::numeric::{Number, UNBOUNDED};
use crate::values::text::{self, cast_strictly, number, usual};
use crate::values::{TIMESTAMP, literal};

pub(crate) const PRODUCT: &str = "numeric_mul";
pub(crate) const QUOTIENT: &str = "numeric_div";
pub(crate) const MEAN: &str = "mean_of";
pub(crate) const ROUND: &str = "numeric_round";
pub(crate) const PADDED: &str = "bpchar";

type Outcome = std::result::Result<ArrayRef, Failure>;
type Body = dyn Fn(&[ArrayRef]) -> Outcome + Send + Sync;

/// Two with one name and type do the same.
pub(super) struct Function {
    name: String,
    result: std::result::Result<DataType, fn(&[DataType]) -> DataType>,
    signature: Signature,
    body: Box<Body>,
}

impl Function {
    pub(super) fn udf(
        name: impl Into<String>,
        result: DataType,
        volatility: Volatility,
        body: impl Fn(&[ArrayRef]) -> Outcome + Send + Sync + 'static,
    ) -> ScalarUDF {
        use datafusion::logical_expr::TypeSignature::{Nullary, VariadicAny};
        Self {
            name: name.into(),
            result: Ok(result),
            signature: Signature::one_of(vec![VariadicAny, Nullary], volatility),
            body: Box::new(body),
        }
        .into()
    }
}

fn call(
    name: impl Into<String>,
    result: DataType,
    args: Vec<Expr>,
    body: impl Fn(&[ArrayRef]) -> Outcome + Send + Sync + 'static,
) -> Expr {
    Function::udf(name, result, Volatility::Immutable, body).call(args)
}

impl std::fmt::Debug for Function {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.result.as_ref().ok() == other.result.as_ref().ok()
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl ScalarUDFImpl for Function {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, args: &[DataType]) -> Result<DataType> {
        Ok(self.result.clone().unwrap_or_else(|of| of(args)))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let is_constant = call.args.iter().all(|arg| matches!(arg, ColumnarValue::Scalar(_)));
        let args = ColumnarValue::values_to_arrays(&call.args)?
            .iter()
            .map(usual)
            .collect::<std::result::Result<Vec<_>, _>>()?;
        let result = (self.body)(&args)?;
        Ok(if is_constant {
            ColumnarValue::Scalar(ScalarValue::try_from_array(&result, 0)?)
        } else {
            ColumnarValue::Array(result)
        })
    }
}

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

fn integer_name(data_type: &DataType) -> &'static str {
    match data_type {
        DataType::Int16 => "smallint",
        DataType::Int32 => "integer",
        _ => "bigint",
    }
}

fn doubles(
    array: &ArrayRef,
) -> std::result::Result<datafusion::arrow::array::Float64Array, Failure> {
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
    work: impl Fn(Number, Number) -> std::result::Result<T, Failure>,
) -> std::result::Result<A, Failure> {
    let operand = |array: &ArrayRef, row: usize| number(array, row).filter(|_| array.is_valid(row));
    (0..args[0].len())
        .map(|row| {
            operand(&args[0], row).zip(operand(&args[1], row)).map(|(a, b)| work(a, b)).transpose()
        })
        .collect()
}

fn unbounded(
    args: &[ArrayRef],
    work: impl Fn(Number, Number) -> std::result::Result<i256, Failure>,
) -> Outcome {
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
    Function {
        name: MEAN.into(),
        result: Err(result),
        signature: Signature::any(2, Volatility::Immutable),
        body: Box::new(body),
    }
    .into()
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

fn to_even(array: &ArrayRef) -> Outcome {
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

/// Whether Arrow's cast would round, parse or treat infinity otherwise than PostgreSQL's.
pub(crate) fn casts_otherwise(from: &DataType, to: &DataType) -> bool {
    match (text::usual_type(from), to) {
        _ if from == to => false,
        (DataType::Utf8, _)
        | (DataType::Date32, DataType::Timestamp(..))
        | (DataType::Timestamp(..), DataType::Date32) => true,
        (from, _) => {
            (from.is_floating() || from.is_decimal()) && to.is_integer()
                || from.is_floating() && to.is_decimal()
                || from.is_decimal() && to.is_floating()
        }
    }
}

/// With at least `precision` digits. Arrow's own cast would check each value. None for a literal, or
/// what is no signed integer.
pub(crate) fn integer_as_decimal(value: &Expr, from: &DataType, precision: u8) -> Option<Expr> {
    fn widen<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &ArrayRef) -> Decimal128Array {
        array.as_primitive::<T>().unary(Into::into)
    }
    let (digits, kernel): (u8, fn(&ArrayRef) -> Decimal128Array) = match from {
        DataType::Int16 => (5, widen::<Int16Type>),
        DataType::Int32 => (10, widen::<Int32Type>),
        DataType::Int64 => (20, widen::<Int64Type>),
        _ => return None,
    };
    let to = DataType::Decimal128(precision.max(digits), 0);
    let (name, result) = (format!("cast_to_{to}"), to.clone());
    let body =
        move |args: &[ArrayRef]| Ok(Arc::new(kernel(&args[0]).with_data_type(to.clone())) as _);
    value.as_literal().is_none().then(|| call(name, result, vec![value.clone()], body))
}

pub(crate) fn cast(value: Expr, to: &DataType) -> Expr {
    let result = to.clone();
    let body = move |args: &[ArrayRef]| convert(&args[0], &result);
    match value.as_literal().and_then(|value| {
        ScalarValue::try_from_array(&body(&[usual(&value.to_array().ok()?).ok()?]).ok()?, 0).ok()
    }) {
        Some(constant) => Expr::Literal(constant, None),
        None => call(format!("cast_to_{to}"), to.clone(), vec![value], body),
    }
}

fn convert(array: &ArrayRef, to: &DataType) -> Outcome {
    let too_large = |_: Failure| Failure::out_of_range(integer_name(to));
    match array.data_type() {
        DataType::Date32 => {
            let micros = array
                .as_primitive::<Date32Type>()
                .try_unary::<_, TimestampMicrosecondType, _>(|days| match days {
                    i32::MIN => Ok(i64::MIN),
                    i32::MAX => Ok(i64::MAX),
                    _ => i64::from(days)
                        .checked_mul(MICROS_PER_DAY)
                        .ok_or_else(|| Failure::out_of_range("date")),
                });
            Ok(Arc::new(micros?.with_data_type(if matches!(to, DataType::Timestamp(..)) {
                to.clone()
            } else {
                TIMESTAMP
            })))
        }
        DataType::Timestamp(..) => {
            Ok(Arc::new(array.as_primitive::<TimestampMicrosecondType>().unary::<_, Date32Type>(
                |micros| match micros {
                    i64::MIN => i32::MIN,
                    i64::MAX => i32::MAX,
                    _ => micros.div_euclid(MICROS_PER_DAY) as i32,
                },
            )))
        }
        from if from.is_floating() && to.is_integer() => {
            cast_strictly(&to_even(array)?, to).map_err(too_large)
        }
        from if from.is_decimal() && to.is_integer() => {
            cast_strictly(&cast_strictly(array, &DataType::Decimal128(38, 0))?, to)
                .map_err(too_large)
        }
        _ if array.is_empty() => Ok(new_empty_array(to)),
        _ => {
            let values = (0..array.len()).map(|row| {
                if array.is_null(row) {
                    Ok(ScalarValue::try_from(to)?)
                } else {
                    through_text(array, row, to)
                }
            });
            Ok(ScalarValue::iter_to_array(values.collect::<std::result::Result<Vec<_>, _>>()?)?)
        }
    }
}

/// A float becomes a `numeric` by the digits that are sure to be right.
fn through_text(
    array: &ArrayRef,
    row: usize,
    to: &DataType,
) -> std::result::Result<ScalarValue, Failure> {
    let text = match array.data_type() {
        DataType::Float64 => format!("{:.14e}", array.as_primitive::<Float64Type>().value(row)),
        DataType::Float32 => format!("{:.5e}", array.as_primitive::<Float32Type>().value(row)),
        _ => text::string(array, row)?,
    };
    Ok(literal::parse(&text, to, None)?.cast_to(to)?)
}

//! The casts that `conform` puts in the place of Arrow's.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, new_empty_array};
use datafusion::arrow::datatypes::*;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::Expr;
use pgsluice_base::Error;
use pgsluice_functions::casts;

use super::function::call;
use crate::Failure;
use crate::values::text::usual;
use crate::values::{literal, text};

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
    let body = move |args: &[ArrayRef]| convert(&args[0], &result).map_err(Error::from);
    match value.as_literal().and_then(|value| {
        ScalarValue::try_from_array(&body(&[usual(&value.to_array().ok()?).ok()?]).ok()?, 0).ok()
    }) {
        Some(constant) => Expr::Literal(constant, None),
        None => call(format!("cast_to_{to}"), to.clone(), vec![value], body),
    }
}

fn convert(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, Failure> {
    match casts::convert(array, to)? {
        Some(converted) => Ok(converted),
        None if array.is_empty() => Ok(new_empty_array(to)),
        None => {
            let values = (0..array.len()).map(|row| {
                if array.is_null(row) {
                    Ok(ScalarValue::try_from(to)?)
                } else {
                    through_text(array, row, to)
                }
            });
            Ok(ScalarValue::iter_to_array(values.collect::<Result<Vec<_>, _>>()?)?)
        }
    }
}

/// A float becomes a `numeric` by the digits that are sure to be right.
fn through_text(array: &ArrayRef, row: usize, to: &DataType) -> Result<ScalarValue, Failure> {
    let text = match array.data_type() {
        DataType::Float64 => format!("{:.14e}", array.as_primitive::<Float64Type>().value(row)),
        DataType::Float32 => format!("{:.5e}", array.as_primitive::<Float32Type>().value(row)),
        _ => text::string(array, row)?,
    };
    Ok(literal::parse(&text, to, None)?.cast_to(to)?)
}

//! The functions that `conform` puts in the place of DataFusion's operators.

use datafusion::arrow::datatypes::*;
use datafusion::logical_expr::{Expr, Operator, ScalarUDF, Volatility};
pub(crate) use pgsluice_functions::arithmetic::Rounding;
use pgsluice_functions::arithmetic::{self, Operation, to_even, unbounded};
use pgsluice_functions::strings;

use super::function::{Function, call};
use crate::values::numeric::{Number, UNBOUNDED};
use crate::values::text;

pub(crate) const PRODUCT: &str = "numeric_mul";
pub(crate) const QUOTIENT: &str = "numeric_div";
pub(crate) const MEAN: &str = "mean_of";
pub(crate) const ROUND: &str = "numeric_round";
pub(crate) const PADDED: &str = "bpchar";

/// On two integers or two floats of one type.
pub(crate) fn checked(op: Operator, operands: [Expr; 2], result: DataType) -> Expr {
    let operation = match op {
        Operator::Plus => Operation::Add,
        Operator::Minus => Operation::Subtract,
        Operator::Multiply => Operation::Multiply,
        Operator::Divide => Operation::Divide,
        _ => Operation::Modulo,
    };
    let name = format!("{operation:?}").to_lowercase();
    call(name, result, operands.into(), move |args| arithmetic::checked(operation, args))
}

pub(crate) fn product(left: Expr, right: Expr) -> Expr {
    call(PRODUCT, UNBOUNDED, vec![left, right], |args| unbounded(args, Number::times))
}

pub(crate) fn quotient(left: Expr, right: Expr) -> Expr {
    call(QUOTIENT, UNBOUNDED, vec![left, right], |args| unbounded(args, Number::over))
}

pub(crate) fn quotient_scale(left: Expr, right: Expr) -> Expr {
    call("numeric_div_scale", DataType::Int32, vec![left, right], arithmetic::quotient_scale)
}

/// Of a sum and a count. Every `avg` is turned into this.
pub(super) fn mean() -> ScalarUDF {
    let result = |args: &[DataType]| match args.first().map(text::usual_type) {
        Some(sum) if sum.is_floating() => DataType::Float64,
        Some(sum @ DataType::Duration(_)) => sum,
        _ => UNBOUNDED,
    };
    Function::generic_udf(MEAN, result, arithmetic::mean)
}

/// The cast to `char(n)`, whose values are held without their padding.
pub(super) fn padded() -> ScalarUDF {
    Function::udf(PADDED, DataType::Utf8, Volatility::Immutable, strings::unpadded)
}

pub(crate) fn round(rounding: Rounding, value: Expr, places: Expr) -> Expr {
    call(format!("{ROUND}_{rounding:?}"), UNBOUNDED, vec![value, places], move |args| {
        arithmetic::round(rounding, args)
    })
}

pub(crate) fn round_to_even(value: Expr) -> Expr {
    call("rint", DataType::Float64, vec![value], |args| to_even(&args[0]))
}

pub(crate) fn span(value: Expr) -> Expr {
    call("interval_span", arithmetic::NANOSECONDS, vec![value], arithmetic::span)
}

/// Of a value, and perhaps the decimal places to show.
pub(crate) fn text(args: Vec<Expr>) -> Expr {
    call("text_of", DataType::Utf8, args, strings::text_of)
}

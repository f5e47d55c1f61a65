//! Arithmetic that fails on overflow, and divides as PostgreSQL does.

use datafusion::arrow::compute::kernels::numeric;
use datafusion::arrow::datatypes::{DataType, IntervalUnit};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{Expr, Operator, binary_expr, lit};

use super::{Scope, quoted};
use crate::functions::{casts, kernels};
use crate::values::TIMESTAMP;
use crate::values::numeric::UNBOUNDED;

/// A product with more decimal places would leave too few digits before the point.
const MAX_NARROW_PRODUCT_SCALE: i8 = 18;

/// To DataFusion every integer literal is a `bigint`.
pub(super) fn narrowed(expr: Expr) -> Expr {
    match expr.as_literal() {
        Some(ScalarValue::Int64(Some(value))) => i32::try_from(*value).map_or(expr.clone(), lit),
        _ => expr,
    }
}

fn signed(data_type: &DataType) -> DataType {
    match data_type.primitive_width() {
        Some(..=2) if data_type.is_signed_integer() => DataType::Int16,
        _ if *data_type == DataType::Int32 => DataType::Int32,
        _ => DataType::Int64,
    }
}

fn scale(data_type: &DataType) -> i8 {
    if let DataType::Decimal128(_, scale) | DataType::Decimal256(_, scale) = data_type {
        *scale
    } else {
        0
    }
}

impl Scope {
    pub(super) fn arithmetic(&self, left: Expr, op: Operator, right: Expr) -> Result<Expr> {
        let typed = |operand: Expr, other: &Expr| match (quoted(&operand), self.type_of(other)?) {
            (Some(_), other) if other.is_numeric() => {
                self.cast(operand, if other.is_decimal() { &UNBOUNDED } else { &other })
            }
            (Some(_), other) if other.is_temporal() && op == Operator::Plus => {
                self.cast(operand, &DataType::Interval(IntervalUnit::MonthDayNano))
            }
            _ => Ok(operand),
        };
        let (left, right) = (typed(left.clone(), &right)?, typed(right, &left)?);
        let (a, b) = (self.type_of(&left)?, self.type_of(&right)?);
        if !a.is_numeric() || !b.is_numeric() {
            return self.temporal(left, op, right);
        }
        let both = |to: &DataType| {
            Ok::<_, datafusion::error::DataFusionError>([
                self.promote(left.clone(), to)?,
                self.promote(right.clone(), to)?,
            ])
        };
        if a.is_floating() || b.is_floating() {
            let to = if (&a, &b) == (&DataType::Float32, &DataType::Float32) {
                a
            } else {
                DataType::Float64
            };
            return Ok(kernels::checked(op, both(&to)?, to));
        }
        if a.is_integer() && b.is_integer() {
            let to = [signed(&a), signed(&b)]
                .into_iter()
                .max_by_key(DataType::primitive_width)
                .expect("there are two");
            return Ok(kernels::checked(op, both(&to)?, to));
        }
        let is_unbounded = a == UNBOUNDED || b == UNBOUNDED;
        Ok(match op {
            Operator::Divide => kernels::quotient(left, right),
            Operator::Multiply
                if is_unbounded || scale(&a) + scale(&b) > MAX_NARROW_PRODUCT_SCALE =>
            {
                kernels::product(left, right)
            }
            _ if is_unbounded => {
                both(&UNBOUNDED).map(|[left, right]| binary_expr(left, op, right))?
            }
            _ => {
                let decimal = |operand: Expr, from: &DataType| {
                    casts::integer_as_decimal(&operand, from, 0).unwrap_or(operand)
                };
                binary_expr(decimal(left, &a), op, decimal(right, &b))
            }
        })
    }

    /// To a type that holds the value, or is the float that PostgreSQL would use.
    pub(super) fn promote(&self, expr: Expr, to: &DataType) -> Result<Expr> {
        if to.is_floating() { self.cast(expr, to) } else { self.widen(expr, to) }
    }

    fn temporal(&self, left: Expr, op: Operator, right: Expr) -> Result<Expr> {
        let is_span = |expr: &Expr| {
            matches!(self.type_of(expr), Ok(DataType::Interval(_) | DataType::Duration(_)))
        };
        // A date and an interval make a timestamp.
        let lifted = |operand: Expr, other: &Expr| {
            if is_span(other) && self.type_of(&operand)? == DataType::Date32 {
                self.cast(operand, &TIMESTAMP)
            } else {
                Ok(operand)
            }
        };
        let (left, right) = (lifted(left.clone(), &right)?, lifted(right, &left)?);
        if let (Some(moment), Some(span), Operator::Plus | Operator::Minus) =
            (left.as_literal(), right.as_literal().filter(|_| is_span(&right)), op)
        {
            let apply = if op == Operator::Plus { numeric::add } else { numeric::sub };
            return Ok(lit(ScalarValue::try_from_array(
                &apply(&moment.to_array()?, &span.to_array()?)?,
                0,
            )?));
        }
        let are_dates = [&left, &right]
            .iter()
            .all(|operand| self.type_of(operand).is_ok_and(|ty| ty == DataType::Date32));
        let result = binary_expr(left, op, right);
        if are_dates && op == Operator::Minus {
            self.widen(result, &DataType::Int32)
        } else {
            Ok(result)
        }
    }
}

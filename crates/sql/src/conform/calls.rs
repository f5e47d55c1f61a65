//! Calls of DataFusion's functions whose arguments or results need mending.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::functions_aggregate::first_last::first_value_udaf;
use datafusion::logical_expr::expr::{AggregateFunction, ScalarFunction, WindowFunction};
use datafusion::logical_expr::{Expr, lit};

use super::{Scope, is_text};
use crate::Failure;
use crate::functions::casts;
use crate::functions::kernels::{self, Rounding};
use crate::values::numeric::UNBOUNDED;
use crate::values::{Kind, timestamptz};

/// These give one of their arguments.
pub(super) const CHOOSERS: [&str; 4] = ["coalesce", "nullif", "greatest", "least"];

impl Scope {
    pub(super) fn scalar_call(&self, mut call: ScalarFunction) -> Result<Expr> {
        let (name, args) = (call.func.name(), &mut call.args);
        let first_type = args.first().map_or(Ok(DataType::Null), |first| self.type_of(first))?;
        let rounding = [
            ("round", Rounding::Nearest),
            ("trunc", Rounding::Inward),
            ("ceil", Rounding::Up),
            ("floor", Rounding::Down),
        ];
        match (name, rounding.into_iter().find(|(known, _)| *known == name)) {
            (_, Some((_, rounding)))
                if first_type.is_decimal() || args.len() == 2 && first_type.is_integer() =>
            {
                return Ok(kernels::round(
                    rounding,
                    args[0].clone(),
                    self.widen(args.get(1).cloned().unwrap_or(lit(0)), &DataType::Int32)?,
                ));
            }
            ("round", _) if args.len() == 1 => {
                return Ok(kernels::round_to_even(self.cast(args[0].clone(), &DataType::Float64)?));
            }
            _ if CHOOSERS.contains(&name) => {
                self.unify(args)?;
                if matches!(name, "greatest" | "least") {
                    args.iter().try_for_each(|arg| self.refuse_other_order(arg, name))?;
                }
            }
            ("concat" | "concat_ws", _) => {
                for arg in args {
                    *arg = self.text(arg.clone())?;
                }
            }
            ("octet_length", _) if is_text(&first_type) => args[0] = self.padded(args[0].clone()),
            ("date_trunc", _) if args.len() == 2 && self.type_of(&args[1])? == DataType::Date32 => {
                args[1] = self.cast(args[1].clone(), &timestamptz())?
            }
            ("power" | "sqrt" | "exp" | "ln" | "log" | "log10", _) => {
                for arg in args {
                    *arg = self.cast(arg.clone(), &DataType::Float64)?;
                }
            }
            ("make_array" | "array_has", _) => {}
            _ => {
                for arg in
                    args.iter_mut().filter(|arg| matches!(self.kind(arg), Kind::Enum | Kind::Tid))
                {
                    *arg = kernels::text(vec![arg.clone()]);
                }
            }
        }
        Ok(Expr::ScalarFunction(call))
    }

    fn refuse_other_order(&self, arg: &Expr, function: &str) -> Result<()> {
        if self.sort_key(arg.clone())? == *arg {
            return Ok(());
        }
        Err(Failure::unsupported(format_args!(
            "{function} cannot order intervals or citext in this place"
        ))
        .with_hint("use ORDER BY")
        .into())
    }

    /// DataFusion's sums wrap around, so they get a type in which no table can make them.
    fn summand(&self, arg: Expr) -> Result<Expr> {
        match self.type_of(&arg)? {
            from @ (DataType::Int64 | DataType::UInt64) => {
                casts::integer_as_decimal(&arg, &from, 28)
                    .map_or_else(|| self.widen(arg, &DataType::Decimal128(28, 0)), Ok)
            }
            DataType::Decimal128(29.., ..=30) if arg.try_as_col().is_some() => {
                self.widen(arg, &UNBOUNDED)
            }
            _ => Ok(arg),
        }
    }

    pub(super) fn aggregate_call(&self, mut call: AggregateFunction) -> Result<Expr> {
        self.sort_keys(&mut call.params.order_by)?;
        match (call.func.name(), &mut call.params.args[..]) {
            ("sum", [arg]) => *arg = self.summand(arg.clone())?,
            (name @ ("min" | "max"), [arg]) => {
                let key = self.sort_key(arg.clone())?;
                if key != *arg {
                    (call.params.order_by, call.params.distinct) =
                        (vec![key.sort(name == "min", false)], false);
                    call.func = first_value_udaf();
                }
            }
            _ => {}
        }
        Ok(Expr::AggregateFunction(call))
    }

    pub(super) fn window_call(&self, mut call: WindowFunction) -> Result<Expr> {
        self.sort_keys(&mut call.params.order_by)?;
        match (call.fun.name(), &mut call.params.args[..]) {
            ("sum", [arg]) => *arg = self.summand(arg.clone())?,
            (name @ ("min" | "max"), [arg]) => self.refuse_other_order(arg, name)?,
            _ => {}
        }
        Ok(Expr::WindowFunction(Box::new(call)))
    }
}

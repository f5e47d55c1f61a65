//! `generate_series` of numbers.

use std::cmp::Ordering;
use std::iter::successors;

use pgsluice_datum::prelude::*;

use super::Numeric;
use super::decimal::Decimal;

pub(super) fn register(kernels: &mut Kernels) {
    set_kernels! { kernels, call;
        "generate_series_int4" | "generate_series_step_int4" | "generate_series_int8"
            | "generate_series_step_int8" (start: i64, stop: i64, step: Option<i64>) => {
            let step = step.unwrap_or(1);
            let beyond = direction(step.cmp(&0))?;
            successors(Some(start), move |it| it.checked_add(step))
                .take_while(move |it| it.cmp(&stop) != beyond)
                .map(|it| Ok(Datum::Int(it)))
        };
        "generate_series_numeric" | "generate_series_step_numeric"
            (start: Numeric, stop: Numeric, step: Option<Numeric>) => {
            let (start, stop) = (finite(start, "start value")?, finite(stop, "stop value")?);
            let step = finite(step.unwrap_or_else(|| 1.into()), "step size")?;
            let beyond = direction(step.signum().cmp(&0))?;
            successors(Some(start), move |it| Some(it + &step))
                .take_while(move |it| it.cmp(&stop) != beyond)
                .map(|it| Ok(Numeric::Finite(it).into()))
        };
    }
}

fn direction(step: Ordering) -> Result<Ordering> {
    if step.is_eq() { Err(error!("22023", "step size cannot equal zero")) } else { Ok(step) }
}

pub(super) fn finite(number: Numeric, role: &str) -> Result<Decimal> {
    match number {
        Numeric::Finite(number) => Ok(number),
        Numeric::NaN => Err(error!("22023", "{role} cannot be NaN")),
        _ => Err(error!("22023", "{role} cannot be infinity")),
    }
}

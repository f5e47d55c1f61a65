//! Arithmetic of intervals.

use pgsluice_datum::prelude::*;

use super::calendar::{DAY, SECOND, SECONDS_PER_DAY};
use super::values::{Infinity, Interval, Span, out_of_range};

const DAYS_PER_MONTH: i64 = 30;

impl Interval {
    pub fn negated(self) -> Result<Self> {
        Self::Finite(Span::default()).minus(self)
    }

    pub fn plus(self, other: Self) -> Result<Self> {
        self.combined(other.infinity(), other.span(), 1)
    }

    fn minus(self, other: Self) -> Result<Self> {
        self.combined(other.infinity().map(Infinity::opposite), other.span(), -1)
    }

    fn combined(self, infinity: Option<Infinity>, other: Span, sign: i64) -> Result<Self> {
        if let Some(sign) = Infinity::of_sum(self.infinity(), infinity, "interval")? {
            return Ok(Self::Infinite(sign));
        }
        let (a, b) = (self.span().widened(), other.widened());
        Span::new(a.0 + sign * b.0, a.1 + sign * b.1, a.2 + i128::from(sign) * b.2)
            .map(Self::Finite)
    }

    fn times(self, factor: f64) -> Result<Self> {
        if self.infinity().is_some() || factor.is_infinite() {
            return infinite_like(self.span().length().signum() as f64 * factor);
        }
        self.map(|span| scaled(span, |field| field * factor))
    }

    pub fn divided(self, divisor: f64) -> Result<Self> {
        if divisor == 0.0 {
            return Err(Error::division_by_zero());
        }
        if self.infinity().is_some() {
            return infinite_like(self.span().length().signum() as f64 / divisor);
        }
        self.map(|span| scaled(span, |field| field / divisor))
    }
}

fn infinite_like(number: f64) -> Result<Interval> {
    match number {
        _ if number < 0.0 => Ok(Interval::Infinite(Infinity::Negative)),
        _ if number > 0.0 => Ok(Interval::Infinite(Infinity::Positive)),
        _ => Err(out_of_range("interval")),
    }
}

/// What is left of a month goes to the days, and of a day to the time. Nothing moves up but whole
/// days that those remainders add up to.
fn scaled(span: Span, scale: impl Fn(f64) -> f64) -> Result<Span> {
    let to_micros = |number: f64| (number * SECOND as f64).round_ties_even() / SECOND as f64;
    let (months, days) = (scale(span.months.into()), scale(span.days.into()));
    let spare_days = to_micros(months.fract() * DAYS_PER_MONTH as f64);
    let day = SECONDS_PER_DAY as f64;
    let spare_seconds = to_micros((days.fract() + spare_days - spare_days.trunc()) * day);
    let carried = (spare_seconds / day).trunc();
    let micros = scale(span.micros as f64) + (spare_seconds - carried * day) * SECOND as f64;
    let fits = |number: f64| (f64::from(i32::MIN)..-f64::from(i32::MIN)).contains(&number);
    if !fits(months) || !fits(days) || micros.is_nan() {
        return Err(out_of_range("interval"));
    }
    Span::new(
        months as i64,
        days as i64 + carried as i64 + spare_days as i64,
        micros.round_ties_even() as i128,
    )
}

/// Moves whole multiples of `size` from the small field to the large one, which must hold them.
fn carry(large: i64, small: i64, size: i64) -> Result<(i64, i64)> {
    let large = i32::try_from(large + small / size).map_err(|_| out_of_range("interval"))?;
    Ok((large.into(), small % size))
}

/// Gives the small field the sign of the large one, if `trend` is against that.
fn borrow(large: i64, small: i64, size: i64, trend: i64) -> (i64, i64) {
    let lent = if large.signum() == -trend.signum() { large.signum() } else { 0 };
    (large - lent, small + lent * size)
}

fn justify_hours(span: Span) -> Result<Span> {
    let (days, micros) = carry(span.days.into(), span.micros, DAY)?;
    let (days, micros) = borrow(days, micros, DAY, micros);
    Ok(Span { days: days as i32, micros, ..span })
}

fn justify_days(span: Span) -> Result<Span> {
    let (months, days) = carry(span.months.into(), span.days.into(), DAYS_PER_MONTH)?;
    let (months, days) = borrow(months, days, DAYS_PER_MONTH, days);
    Span::new(months, days, span.micros.into())
}

fn justify(span: Span) -> Result<Span> {
    let (days, micros) = (i64::from(span.days) + span.micros / DAY, span.micros % DAY);
    let (months, days) = carry(span.months.into(), days, DAYS_PER_MONTH)?;
    let (months, days) =
        borrow(months, days, DAYS_PER_MONTH, if days == 0 { micros } else { days });
    let (days, micros) = borrow(days, micros, DAY, micros);
    Span::new(months, days, micros.into())
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "interval_um" (interval: Interval) => interval.negated();
        "interval_pl" (a: Interval, b: Interval) => a.plus(b);
        "interval_mi" (a: Interval, b: Interval) => a.minus(b);
        "interval_mul" (interval: Interval, factor: f64) => interval.times(factor);
        "mul_d_interval" (factor: f64, interval: Interval) => interval.times(factor);
        "interval_div" (interval: Interval, divisor: f64) => interval.divided(divisor);
        "interval_justify_hours" (interval: Interval) => interval.map(justify_hours);
        "interval_justify_days" (interval: Interval) => interval.map(justify_days);
        "interval_justify_interval" (interval: Interval) => interval.map(justify);
    }
}

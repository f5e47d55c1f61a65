//! Sums and differences of dates, times and timestamps, and series of them.

use std::sync::Arc;

use pgsluice_datum::prelude::*;

use super::calendar::{DAY, Local};
use super::casts::midnight;
use super::session::{session_zone, zone_argument};
use super::values::{Infinity, Interval, Span, Time, TimeTz, out_of_range, timestamp, valid_date};
use super::zone::{UTC, Zone};

/// Months and then days move the local date. The rest is time that passes.
pub(super) fn add_interval(start: i64, interval: Interval, zone: &Zone) -> Result<i64> {
    if let Some(sign) =
        Infinity::of_sum(Infinity::of_timestamp(start), interval.infinity(), "timestamp")?
    {
        return Ok(sign.timestamp());
    }
    let (months, days, micros) = interval.span().widened();
    let mut moved = start;
    if months != 0 {
        let local = zone.local(moved);
        moved = timestamp(
            zone.instant(Local { days: local.date().plus_months(months).days(), ..local }),
        )?;
    }
    if days != 0 {
        let local = zone.local(moved);
        moved = timestamp(zone.instant(Local { days: local.days + days, ..local }))?;
    }
    timestamp(i128::from(moved) + micros)
}

fn add_days(date: i32, days: i64) -> Result<i32> {
    if Infinity::of_date(date).is_some() {
        return Ok(date);
    }
    valid_date(i64::from(date) + days).ok_or_else(|| out_of_range("date"))
}

fn add_to_time(time: i64, interval: Interval) -> Result<i64> {
    match interval {
        Interval::Finite(span) => Ok(time.wrapping_add(span.micros).rem_euclid(DAY)),
        Interval::Infinite(_) => Err(error!("22008", "cannot add infinite interval to time")),
    }
}

fn subtract_from_time(time: i64, interval: Interval) -> Result<i64> {
    match interval {
        Interval::Finite(span) => Ok(time.wrapping_sub(span.micros).rem_euclid(DAY)),
        Interval::Infinite(_) => {
            Err(error!("22008", "cannot subtract infinite interval from time"))
        }
    }
}

fn infinite_difference(env: &Env, a: i64, b: i64) -> Result<Option<Interval>> {
    let (a, b) = (Infinity::of_timestamp(a), Infinity::of_timestamp(b));
    if a.or(b).is_some() && !Interval::can_be_infinite(env) {
        return Err(error!("22008", "cannot subtract infinite timestamps"));
    }
    Ok(Infinity::of_sum(a, b.map(Infinity::opposite), "interval")?.map(Interval::Infinite))
}

fn difference(env: &Env, a: i64, b: i64) -> Result<Interval> {
    if let Some(infinite) = infinite_difference(env, a, b)? {
        return Ok(infinite);
    }
    let micros = a.checked_sub(b).ok_or_else(|| out_of_range("interval"))?;
    Span::new(0, micros / DAY, (micros % DAY).into()).map(Interval::Finite)
}

/// Field by field. A borrowed month is as long as that of the earlier date.
fn age(env: &Env, a: i64, b: i64, zone: &Zone) -> Result<Interval> {
    if let Some(infinite) = infinite_difference(env, a, b)? {
        return Ok(infinite);
    }
    let (earlier, later) = (zone.local(a.min(b)), zone.local(a.max(b)));
    let (from, until, time) = (earlier.date(), later.date(), later.time - earlier.time);
    let days = until.day - from.day + time.div_euclid(DAY);
    let borrowed = days.div_euclid(from.month_length()).min(0);
    let months = 12 * (until.year - from.year) + until.month - from.month + borrowed;
    let age =
        Span::new(months, days - borrowed * from.month_length(), time.rem_euclid(DAY).into())?;
    if a < b { Interval::Finite(age).negated() } else { Ok(Interval::Finite(age)) }
}

fn series(
    start: i64,
    stop: i64,
    step: Interval,
    zone: Arc<Zone>,
) -> Result<impl Iterator<Item = Result<Datum>>> {
    let direction = step.span().length().cmp(&0);
    if direction.is_eq() {
        return Err(error!("22023", "step size cannot equal zero"));
    }
    if step.infinity().is_some() {
        return Err(error!("22023", "step size cannot be infinite"));
    }
    let mut next = Some(start);
    Ok(std::iter::from_fn(move || {
        let current = next.take().filter(|current| current.cmp(&stop) != direction)?;
        let following = add_interval(current, step, &zone).inspect(|it| next = Some(*it));
        Some(following.map(|_| Datum::Int(current)))
    }))
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "date_pli" (date: i32, days: i64) => add_days(date, days);
        "date_mii" (date: i32, days: i64) => add_days(date, -days);
        "date_mi" (a: i32, b: i32) => match Infinity::of_date(a).or(Infinity::of_date(b)) {
            Some(_) => Err(error!("22008", "cannot subtract infinite dates")),
            None => a.checked_sub(b).ok_or_else(|| out_of_range("date")),
        };
        "date_pl_interval" (date: i32, interval: Interval) => add_interval(midnight(date, &UTC)?, interval, &UTC);
        "date_mi_interval" (date: i32, interval: Interval) =>
            add_interval(midnight(date, &UTC)?, interval.negated()?, &UTC);
        "timestamp_pl_interval" (start: i64, interval: Interval) => add_interval(start, interval, &UTC);
        "timestamp_mi_interval" (start: i64, interval: Interval) => add_interval(start, interval.negated()?, &UTC);
        "timestamptz_pl_interval" | "timestamptz_pl_interval_at_zone"
            (start: i64, interval: Interval, zone: Option<&Datum>) =>
            add_interval(start, interval, &*zone_argument(call, zone)?);
        "timestamptz_mi_interval" | "timestamptz_mi_interval_at_zone"
            (start: i64, interval: Interval, zone: Option<&Datum>) =>
            add_interval(start, interval.negated()?, &*zone_argument(call, zone)?);
        "timestamp_mi" (a: i64, b: i64) => difference(call, a, b);
        "timestamp_age" (a: i64, b: i64) => age(call, a, b, &UTC);
        "timestamptz_age" (a: i64, b: i64) => age(call, a, b, &*session_zone(call)?);
        "time_mi_time" (a: Time, b: Time) => Interval::Finite(Span::of_time(a.0 - b.0));
        "time_pl_interval" (time: Time, interval: Interval) => add_to_time(time.0, interval);
        "time_mi_interval" (time: Time, interval: Interval) => subtract_from_time(time.0, interval);
        "timetz_pl_interval" (start: TimeTz, interval: Interval) =>
            TimeTz { time: add_to_time(start.time, interval)?, ..start };
        "timetz_mi_interval" (start: TimeTz, interval: Interval) =>
            TimeTz { time: subtract_from_time(start.time, interval)?, ..start };
    }
    set_kernels! { kernels, call;
        "generate_series_timestamp" (start: i64, stop: i64, step: Interval) => series(start, stop, step, UTC.clone())?;
        "generate_series_timestamptz" | "generate_series_timestamptz_at_zone"
            (start: i64, stop: i64, step: Interval, zone: Option<&Datum>) =>
            series(start, stop, step, zone_argument(call, zone)?)?;
    }
}

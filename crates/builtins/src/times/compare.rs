//! Comparisons, `OVERLAPS`, and the bounds of window frames.

use std::cmp::Ordering;
use std::sync::Arc;

use pgsluice_datum::Body;
use pgsluice_datum::prelude::*;

use super::arithmetic::add_interval;
use super::calendar::Local;
use super::casts::midnight;
use super::session::session_zone;
use super::values::{Infinity, Interval, Time, TimeTz, is_finite};
use super::zone::{UTC, Zone};

/// A value's place on one line of time, which has room for dates past the last timestamp.
type Place = fn(&Zone, i64) -> i128;

fn instant(_: &Zone, value: i64) -> i128 {
    match Infinity::of_timestamp(value) {
        Some(Infinity::Negative) => i128::MIN,
        Some(Infinity::Positive) => i128::MAX,
        None => value.into(),
    }
}

fn wall_clock(zone: &Zone, value: i64) -> i128 {
    if is_finite(value) { zone.instant(Local::of(value, 0)) } else { instant(zone, value) }
}

fn day(zone: &Zone, days: i64) -> i128 {
    match Infinity::of_date(days as i32) {
        Some(sign) => instant(zone, sign.timestamp()),
        None => zone.instant(Local { days, time: 0 }),
    }
}

fn mixed(kernels: &mut Kernels, names: [&'static str; 7], left: Place, right: Place) {
    let answers: [fn(Ordering) -> Datum; 7] = [
        |order| Datum::Int(order as i64),
        |order| Datum::Bool(order.is_eq()),
        |order| Datum::Bool(order.is_ne()),
        |order| Datum::Bool(order.is_lt()),
        |order| Datum::Bool(order.is_le()),
        |order| Datum::Bool(order.is_gt()),
        |order| Datum::Bool(order.is_ge()),
    ];
    for (name, answer) in names.into_iter().zip(answers) {
        let has_zone = name.contains("timestamptz");
        let body = move |call: &Call<'_>, arguments: &[Datum]| {
            let zone = if has_zone { &session_zone(call)? } else { &*UTC };
            let value = |at: usize| arguments.get(at).unwrap_or(&Datum::Null).int();
            Ok(answer(left(zone, value(0)?).cmp(&right(zone, value(1)?))))
        };
        kernels.add(&[name], Body::Scalar(Arc::new(body)));
    }
}

macro_rules! names {
    ($left:literal, $right:literal) => {
        names!($left, $right: "cmp" "eq" "ne" "lt" "le" "gt" "ge")
    };
    ($left:literal, $right:literal: $($test:literal)*) => {
        [$(concat!($left, "_", $test, "_", $right)),*]
    };
}

/// Each period has its ends in any order. With one end null, the other is its start.
fn overlaps<T: Ord + Copy>([a, b, c, d]: [Option<T>; 4]) -> Option<bool> {
    let period = |a: Option<T>, b: Option<T>| match (a, b) {
        (Some(a), Some(b)) => Some((a.min(b), Some(a.max(b)))),
        _ => Some((a.or(b)?, None)),
    };
    let (one, other) = (period(a, b)?, period(c, d)?);
    let (earlier, later) = if one.0 <= other.0 { (one, other) } else { (other, one) };
    if earlier.0 == later.0 {
        return earlier.1.and(later.1).map(|_| true);
    }
    if later.0 < earlier.1? { Some(true) } else { later.1.map(|_| false) }
}

/// Where a frame ends, as seen from the current row.
struct Reach {
    offset: Interval,
    is_back: bool,
    is_upper: bool,
}

impl Reach {
    fn of(call: &Call<'_>, mut rest: &[Datum]) -> Result<Self> {
        use pgsluice_datum::Argument;
        let offset = Interval::take(call, &mut rest)?;
        Ok(Self {
            offset,
            is_back: bool::take(call, &mut rest)?,
            is_upper: bool::take(call, &mut rest)?,
        })
    }

    fn check(size: i128) -> Result<()> {
        if size < 0 {
            return Err(error!("22013", "invalid preceding or following size in window function"));
        }
        Ok(())
    }

    fn admits<T: Ord>(&self, value: T, bound: T) -> bool {
        if self.is_upper { value <= bound } else { value >= bound }
    }

    /// None if it is infinite and cancels an infinite base. Then all values are within reach.
    fn step(&self, base: Option<Infinity>) -> Result<Option<Interval>> {
        Self::check(self.offset.span().length())?;
        let step = if self.is_back { self.offset.negated()? } else { self.offset };
        Ok(Infinity::of_sum(base, step.infinity(), "").is_ok().then_some(step))
    }

    fn has_timestamp(&self, value: i64, base: i64, zone: &Zone) -> Result<bool> {
        let Some(step) = self.step(Infinity::of_timestamp(base))? else { return Ok(true) };
        Ok(self.admits(value, add_interval(base, step, zone)?))
    }

    fn has_interval(&self, value: Interval, base: Interval) -> Result<bool> {
        let Some(step) = self.step(base.infinity())? else { return Ok(true) };
        Ok(self.admits(value.span().length(), base.plus(step)?.span().length()))
    }

    /// Times do not wrap around here, and days and months do not count.
    fn has_time(&self, value: (i64, i64), base: (i64, i64)) -> Result<bool> {
        let size = i128::from(self.offset.span().micros);
        Self::check(size)?;
        let bound = i128::from(base.0) + if self.is_back { -size } else { size };
        Ok(self.admits((value.0.into(), value.1), (bound, base.1)))
    }
}

pub(super) fn register(kernels: &mut Kernels) {
    mixed(kernels, names!("date", "timestamp"), day, instant);
    mixed(kernels, names!("date", "timestamptz"), day, instant);
    mixed(kernels, names!("timestamp", "date"), instant, day);
    mixed(kernels, names!("timestamp", "timestamptz"), wall_clock, instant);
    mixed(kernels, names!("timestamptz", "date"), instant, day);
    mixed(kernels, names!("timestamptz", "timestamp"), instant, wall_clock);
    kernels! { kernels, call;
        "date_cmp" | "time_cmp" | "timestamp_cmp" (a: i64, b: i64) => a.cmp(&b) as i32;
        "date_larger" | "time_larger" | "timestamp_larger" (a: i64, b: i64) => a.max(b);
        "date_smaller" | "time_smaller" | "timestamp_smaller" (a: i64, b: i64) => a.min(b);
        "timetz_cmp" (a: TimeTz, b: TimeTz) => a.sort_key().cmp(&b.sort_key()) as i32;
        "timetz_larger" (a: TimeTz, b: TimeTz) => if a.sort_key() > b.sort_key() { a } else { b };
        "timetz_smaller" (a: TimeTz, b: TimeTz) => if a.sort_key() < b.sort_key() { a } else { b };
        "interval_cmp" (a: Interval, b: Interval) => a.span().length().cmp(&b.span().length()) as i32;
        "interval_larger" (a: Interval, b: Interval) => if a.span().length() > b.span().length() { a } else { b };
        "interval_smaller" (a: Interval, b: Interval) => if a.span().length() < b.span().length() { a } else { b };
        "date_finite" (date: i32) => Infinity::of_date(date).is_none();
        "timestamp_finite" (timestamp: i64) => is_finite(timestamp);
        "interval_finite" (interval: Interval) => interval.infinity().is_none();
        "overlaps_time" | "overlaps_timestamp" (a: Option<i64>, b: Option<i64>, c: Option<i64>, d: Option<i64>) =>
            overlaps([a, b, c, d]);
        "overlaps_timetz" (a: Option<TimeTz>, b: Option<TimeTz>, c: Option<TimeTz>, d: Option<TimeTz>) =>
            overlaps([a, b, c, d].map(|end| end.map(TimeTz::sort_key)));
        "in_range_date_interval" (value: i32, base: i32, rest: &[Datum]) =>
            Reach::of(call, rest)?.has_timestamp(midnight(value, &UTC)?, midnight(base, &UTC)?, &UTC);
        "in_range_timestamp_interval" (value: i64, base: i64, rest: &[Datum]) =>
            Reach::of(call, rest)?.has_timestamp(value, base, &UTC);
        "in_range_timestamptz_interval" (value: i64, base: i64, rest: &[Datum]) =>
            Reach::of(call, rest)?.has_timestamp(value, base, &*session_zone(call)?);
        "in_range_interval_interval" (value: Interval, base: Interval, rest: &[Datum]) =>
            Reach::of(call, rest)?.has_interval(value, base);
        "in_range_time_interval" (value: Time, base: Time, rest: &[Datum]) =>
            Reach::of(call, rest)?.has_time((value.0, 0), (base.0, 0));
        "in_range_timetz_interval" (value: TimeTz, base: TimeTz, rest: &[Datum]) =>
            Reach::of(call, rest)?.has_time(value.sort_key(), base.sort_key());
    }
}

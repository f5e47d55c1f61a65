//! Values from their fields, and from Unix time.

use pgsluice_datum::Argument;
use pgsluice_datum::prelude::*;

use super::calendar::{Civil, Clock, HOUR, Local, MINUTE, SECOND, SECONDS_PER_DAY, UNIX_EPOCH_DAY};
use super::casts::to_instant;
use super::input::{Fault, numeric_offset};
use super::scanner::is_digit;
use super::session::{designation, session_zone};
use super::values::{
    Infinity, Interval, Span, out_of_range, timestamp, valid_date, valid_timestamp,
};

fn micros(seconds: f64) -> f64 {
    (seconds * SECOND as f64).round_ties_even()
}

/// A negative year is BC.
fn date(year: i64, month: i64, day: i64) -> Result<i32> {
    let date = Civil { year: year + i64::from(year < 0), month, day };
    let what = if year != 0 && date.exists() { "date" } else { "date field value" };
    let days = (what == "date").then(|| date.days()).and_then(valid_date);
    days.ok_or_else(|| error!("22008", "{what} out of range: {year}-{month:02}-{day:02}"))
}

fn time(hour: i64, minute: i64, seconds: f64) -> Result<i64> {
    let fraction = Some(micros(seconds)).filter(|it| (0.0..=MINUTE as f64).contains(it));
    let time = fraction
        .and_then(|it| Clock { hour, minute, second: 0, fraction: it as i64 }.time_of_day());
    time.ok_or_else(|| {
        error!("22008", "time field value out of range: {hour}:{minute:02}:{seconds:02}")
    })
}

/// Takes six arguments.
fn local_timestamp(call: &Call<'_>, rest: &mut &[Datum]) -> Result<i64> {
    let mut next = || i64::take(call, rest);
    let [year, month, day, hour, minute] = [next()?, next()?, next()?, next()?, next()?];
    let seconds = f64::take(call, rest)?;
    let local = Local { days: date(year, month, day)?.into(), time: time(hour, minute, seconds)? };
    valid_timestamp(local.instant(0)).ok_or_else(|| {
        error!(
            "22008",
            "timestamp out of range: {year}-{month:02}-{day:02} {hour}:{minute:02}:{seconds:02}"
        )
    })
}

/// Here a number with a sign is an offset to the east, not a POSIX zone.
fn timestamp_in_zone(call: &Call<'_>, mut arguments: &[Datum]) -> Result<i64> {
    let local = Local::of(local_timestamp(call, &mut arguments)?, 0);
    let zone = <&Datum>::take(call, &mut arguments)?;
    let name = zone.str()?;
    let offset = match numeric_offset(name) {
        Ok(offset) => offset,
        Err(Fault::Displacement) => {
            return Err(error!("22023", "numeric time zone \"{name}\" out of range"));
        }
        Err(_) if name.starts_with(is_digit) => {
            return Err(error!(
                "22023",
                "invalid input syntax for type numeric time zone: \"{name}\""
            )
            .with_hint("Numeric time zones must have \"-\" or \"+\" as first character."));
        }
        Err(_) => designation(call, zone)?.offset_of(local),
    };
    timestamp(local.instant(offset))
}

fn interval(call: &Call<'_>, mut rest: &[Datum]) -> Result<Interval> {
    let mut next = || i64::take(call, &mut rest);
    let [years, months, weeks, days, hours, minutes] =
        [next()?, next()?, next()?, next()?, next()?, next()?];
    let seconds = f64::take(call, &mut rest)?;
    if !seconds.is_finite() {
        return Err(out_of_range("interval"));
    }
    if micros(seconds).is_infinite() {
        return Err(error!("22003", "value out of range: overflow"));
    }
    let (large_months, large_days, fraction) =
        Span::new(12 * years, 7 * weeks, micros(seconds) as i128)?.widened();
    let time = i128::from(hours * HOUR + minutes * MINUTE) + fraction;
    Span::new(large_months + months, large_days + days, time).map(Interval::Finite)
}

fn from_unix(seconds: f64) -> Result<i64> {
    match seconds {
        f64::INFINITY => Ok(Infinity::Positive.timestamp()),
        f64::NEG_INFINITY => Ok(Infinity::Negative.timestamp()),
        _ if seconds.is_nan() => Err(error!("22008", "timestamp cannot be NaN")),
        _ => valid_timestamp(micros(seconds + (UNIX_EPOCH_DAY * SECONDS_PER_DAY) as f64) as i128)
            .ok_or_else(|| error!("22008", "timestamp out of range: \"{seconds:e}\"")),
    }
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "make_date" (year: i64, month: i64, day: i64) => date(year, month, day);
        "make_time" (hour: i64, minute: i64, seconds: f64) => time(hour, minute, seconds);
        "make_timestamp" (fields: &[Datum]) => local_timestamp(call, &mut { fields });
        "make_timestamptz" (fields: &[Datum]) =>
            to_instant(local_timestamp(call, &mut { fields })?, &*session_zone(call)?);
        "make_timestamptz_at_timezone" (fields: &[Datum]) => timestamp_in_zone(call, fields);
        "make_interval" (fields: &[Datum]) => interval(call, fields);
        "float8_timestamptz" (seconds: f64) => from_unix(seconds);
    }
}

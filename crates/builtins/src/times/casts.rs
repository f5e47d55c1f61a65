//! From one type to another, and a date with a time.

use pgsluice_datum::prelude::*;

use super::calendar::{DAY, Local};
use super::session::{Session, session_zone};
use super::values::{
    Infinity, Interval, Span, TIMESTAMP_DAYS, Time, TimeTz, is_finite, timestamp, valid_timestamp,
};
use super::zone::{UTC, Zone};

/// Gives `instant` the day, if it is finite.
fn within_day(date: i32, instant: impl FnOnce(i64) -> i128) -> Result<i64> {
    if let Some(sign) = Infinity::of_date(date) {
        return Ok(sign.timestamp());
    }
    let found = Some(i64::from(date)).filter(|days| *days < TIMESTAMP_DAYS.end).map(instant);
    found
        .and_then(valid_timestamp)
        .ok_or_else(|| error!("22008", "date out of range for timestamp"))
}

pub(super) fn midnight(date: i32, zone: &Zone) -> Result<i64> {
    within_day(date, |days| zone.instant(Local { days, time: 0 }))
}

pub(super) fn date_with_time(date: i32, time: i64) -> Result<i64> {
    if_finite(midnight(date, &UTC)?, |midnight| i128::from(midnight) + i128::from(time))
}

/// An infinite timestamp stays as it is.
pub(super) fn if_finite(value: i64, change: impl FnOnce(i64) -> i128) -> Result<i64> {
    if is_finite(value) { timestamp(change(value)) } else { Ok(value) }
}

pub(super) fn to_instant(value: i64, zone: &Zone) -> Result<i64> {
    if_finite(value, |value| zone.instant(Local::of(value, 0)))
}

fn date_of(timestamp: i64, zone: &Zone) -> i32 {
    Infinity::of_timestamp(timestamp)
        .map_or_else(|| zone.local(timestamp).days as i32, Infinity::date)
}

fn time_of(timestamp: i64, zone: &Zone) -> Option<TimeTz> {
    let offset = zone.period_at(timestamp).offset;
    is_finite(timestamp).then(|| TimeTz { time: Local::of(timestamp, offset).time, offset })
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "date_timestamp" (date: i32) => midnight(date, &UTC);
        "date_timestamptz" (date: i32) => midnight(date, &*session_zone(call)?);
        "datetime_timestamp" (date: i32, time: Time) => date_with_time(date, time.0);
        "datetimetz_timestamptz" (date: i32, time: TimeTz) =>
            within_day(date, |days| Local { days, time: time.time }.instant(time.offset));
        "timestamp_date" (value: i64) => date_of(value, &UTC);
        "timestamptz_date" (value: i64) => date_of(value, &*session_zone(call)?);
        "timestamp_time" (value: i64) => time_of(value, &UTC).map(|it| it.time);
        "timestamptz_time" (value: i64) => time_of(value, &*session_zone(call)?).map(|it| it.time);
        "timestamptz_timetz" (value: i64) => time_of(value, &*session_zone(call)?);
        "timestamp_timestamptz" | "timestamp_at_local" (value: i64) => to_instant(value, &*session_zone(call)?);
        "timestamptz_timestamp" | "timestamptz_at_local" (value: i64) => {
            let zone = session_zone(call)?;
            if_finite(value, |value| zone.local(value).instant(0))
        };
        "timetz_time" (value: TimeTz) => value.time;
        "time_timetz" (time: Time) => {
            let session = Session::of(call)?;
            TimeTz { time: time.0, offset: session.zone.offset_of(Local { time: time.0, ..session.now(call) }) }
        };
        "time_interval" (time: Time) => Interval::Finite(Span::of_time(time.0));
        "interval_time" (interval: Interval) => match interval {
            Interval::Finite(span) => Ok(span.micros.rem_euclid(DAY)),
            Interval::Infinite(_) => Err(error!("22008", "cannot convert infinite interval to time")),
        };
    }
}

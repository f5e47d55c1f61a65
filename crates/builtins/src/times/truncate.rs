//! `date_trunc` and `date_bin`.

use pgsluice_datum::prelude::*;

use super::calendar::{Civil, Local, monday, new_year};
use super::extract::Request;
use super::session::zone_argument;
use super::values::{Interval, Span, is_finite, out_of_range, timestamp};
use super::words::Unit;
use super::zone::{UTC, Zone};

impl Span {
    /// Towards zero. None if intervals have no such unit.
    pub fn truncated(self, unit: Unit) -> Option<Self> {
        let months = match unit {
            Unit::Day => return Some(Self { micros: 0, ..self }),
            Unit::Month => 1,
            Unit::Quarter => 3,
            _ => match unit.micros() {
                Some(size) => return Some(Self { micros: self.micros / size * size, ..self }),
                None => 12 * unit.years()? as i32,
            },
        };
        Some(Self { months: self.months / months * months, days: 0, micros: 0 })
    }
}

fn first_day(days: i64, unit: Unit) -> Option<i64> {
    let date = Civil::of(days);
    Some(match unit {
        Unit::Day => days,
        Unit::Week => monday(days),
        Unit::Month => days + 1 - date.day,
        Unit::Quarter => Civil { month: (date.month - 1) / 3 * 3 + 1, day: 1, ..date }.days(),
        Unit::Decade => new_year(date.year - date.year.rem_euclid(10)),
        // Centuries and millennia begin with a year 1.
        _ => new_year(date.year - (date.year - 1).rem_euclid(unit.years()?)),
    })
}

fn truncate(request: Request<'_>, value: i64, zone: &Zone) -> Result<i64> {
    let (unit, offset) = (request.unit()?, zone.period_at(value).offset);
    let local = Local::of(value, offset);
    let instant = match unit.micros() {
        Some(size) => Local { time: local.time / size * size, ..local }.instant(offset),
        None => zone.instant(Local {
            days: first_day(local.days, unit).ok_or_else(|| request.unsupported())?,
            time: 0,
        }),
    };
    if is_finite(value) { timestamp(instant) } else { Ok(value) }
}

fn bin(stride: Interval, value: i64, origin: i64) -> Result<i64> {
    if !is_finite(value) {
        return Ok(value);
    }
    let stride = match stride {
        _ if !is_finite(origin) => Err(out_of_range("origin")),
        Interval::Infinite(_) => {
            Err(error!("22008", "timestamps cannot be binned into infinite intervals"))
        }
        Interval::Finite(span) if span.months != 0 => Err(error!(
            "0A000",
            "timestamps cannot be binned into intervals containing months or years"
        )),
        Interval::Finite(span) => {
            i64::try_from(span.length()).map_err(|_| out_of_range("interval"))
        }
    }?;
    if stride <= 0 {
        return Err(error!("22008", "stride must be greater than zero"));
    }
    let elapsed = value.checked_sub(origin).ok_or_else(|| out_of_range("interval"))?;
    timestamp(i128::from(value) - i128::from(elapsed.rem_euclid(stride)))
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "timestamp_trunc" (name: &str, value: i64) =>
            truncate(Request { name, ty: "timestamp without time zone" }, value, &UTC);
        "timestamptz_trunc" | "timestamptz_trunc_zone" (name: &str, value: i64, zone: Option<&Datum>) =>
            truncate(Request { name, ty: "timestamp with time zone" }, value, &*zone_argument(call, zone)?);
        "interval_trunc" (name: &str, value: Interval) => {
            let request = Request { name, ty: "interval" };
            let truncated = value.span().truncated(request.unit()?).ok_or_else(|| request.unsupported())?;
            value.map(|_| Ok(truncated))
        };
        "timestamp_bin" | "timestamptz_bin" (stride: Interval, value: i64, origin: i64) => bin(stride, value, origin);
    }
}

//! `extract`, which gives a `numeric`, and `date_part`, which gives a float.

use std::borrow::Cow;

use pgsluice_datum::prelude::*;

use super::calendar::{
    Civil, Clock, DAY, JULIAN_2000, Local, MINUTE, SECOND, SECONDS_PER_DAY, UNIX_EPOCH_DAY,
    iso_week, iso_weekday, iso_year, weekday,
};
use super::session::session_zone;
use super::values::{Infinity, Interval, Span, Time, TimeTz};
use super::words::{Special, Unit, Word};

/// A unit as the user named it, and the type that it is asked of.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub name: &'a str,
    pub ty: &'static str,
}

impl Request<'_> {
    fn word(&self) -> Cow<'_, str> {
        match self.name.bytes().any(|byte| byte.is_ascii_uppercase()) {
            true => self.name.to_ascii_lowercase().into(),
            false => self.name.into(),
        }
    }

    pub fn unsupported(self) -> Error {
        error!("0A000", "unit \"{}\" not supported for type {}", self.word(), self.ty)
    }

    fn unknown(self) -> Error {
        error!("22023", "unit \"{}\" not recognized for type {}", self.word(), self.ty)
    }

    pub fn unit(self) -> Result<Unit> {
        Unit::named(&self.word()).ok_or_else(|| self.unknown())
    }

    /// Some types know words such as `today`, and do not support them.
    fn field(self, knows_specials: bool) -> Result<Unit> {
        let word = self.word();
        Unit::named(&word).map(Ok).unwrap_or_else(|| match Word::named(&word) {
            Some(Word::Label(unit)) => Ok(unit),
            Some(Word::Special(Special::Epoch)) => Ok(Unit::Epoch),
            Some(Word::Special(_)) if knows_specials => Err(self.unsupported()),
            _ => Err(self.unknown()),
        })
    }
}

enum Part {
    Null,
    Whole(i64),
    Infinite(Infinity),
    /// The float is not always the nearest to the exact number.
    Decimal {
        digits: i128,
        scale: u8,
        float: f64,
    },
    Julian(Local),
    /// Microseconds since 1970 that are too many for 64 bits.
    LateEpoch(i64),
}

const UNIX_EPOCH: i64 = UNIX_EPOCH_DAY * DAY;

fn seconds(micros: i64) -> f64 {
    micros as f64 / SECOND as f64
}

impl Part {
    fn float(self) -> Option<f64> {
        Some(match self {
            Self::Null => return None,
            Self::Whole(number) => number as f64,
            Self::Infinite(Infinity::Negative) => f64::NEG_INFINITY,
            Self::Infinite(Infinity::Positive) => f64::INFINITY,
            Self::Decimal { float, .. } => float,
            Self::Julian(Local { days, time }) => {
                let time = (time / SECOND) as f64 + seconds(time % SECOND);
                (days + JULIAN_2000) as f64 + time / SECONDS_PER_DAY as f64
            }
            Self::LateEpoch(timestamp) => (timestamp as f64 - UNIX_EPOCH as f64) / SECOND as f64,
        })
    }

    fn numeric(self, call: &Call<'_>) -> Result<Datum> {
        let whole = |number: i64| Datum::from_decimal(number.into(), 0);
        let spelled = |text| call.input(&call.ty(type_oid::NUMERIC)?, text, -1);
        match self {
            Self::Null => Ok(Datum::Null),
            Self::Whole(number) => Ok(whole(number)),
            Self::Infinite(Infinity::Negative) => spelled("-Infinity"),
            Self::Infinite(Infinity::Positive) => spelled("Infinity"),
            Self::Decimal { digits, scale, .. } => Ok(Datum::from_decimal(digits, scale)),
            Self::Julian(Local { days, time }) => {
                let fraction = call.invoke("numeric_div", &[whole(time), whole(DAY)])?;
                call.invoke("numeric_add", &[whole(days + JULIAN_2000), fraction])
            }
            Self::LateEpoch(timestamp) => {
                let micros = Datum::from_decimal(i128::from(timestamp) - i128::from(UNIX_EPOCH), 0);
                let seconds = call.invoke("numeric_div", &[micros, whole(SECOND)])?;
                call.invoke("numeric_round", &[seconds, Datum::Int(6)])
            }
        }
    }

    /// Of an infinite value: a field that only ever grows is infinite, and one that cycles is null.
    fn unless_infinite(self, infinity: Option<Infinity>, grows: bool) -> Self {
        infinity.map_or(self, |sign| if grows { Self::Infinite(sign) } else { Self::Null })
    }
}

fn clock_part(unit: Unit, micros: i64) -> Option<Part> {
    let Clock { hour, minute, second, fraction } = Clock::of(micros);
    let digits = (micros % MINUTE).into();
    Some(match unit {
        Unit::Microsecond => Part::Whole(micros % MINUTE),
        Unit::Millisecond => Part::Decimal {
            digits,
            scale: 3,
            float: second as f64 * 1000.0 + fraction as f64 / 1000.0,
        },
        Unit::Second => {
            Part::Decimal { digits, scale: 6, float: second as f64 + seconds(fraction) }
        }
        Unit::Minute => Part::Whole(minute),
        Unit::Hour => Part::Whole(hour),
        _ => return None,
    })
}

fn zone_part(unit: Unit, offset: i64) -> Option<Part> {
    match unit {
        Unit::Zone => Some(Part::Whole(offset)),
        Unit::ZoneHour => Some(Part::Whole(offset / 3600)),
        Unit::ZoneMinute => Some(Part::Whole(offset / 60 % 60)),
        _ => None,
    }
}

fn calendar_part(unit: Unit, days: i64) -> Option<Part> {
    let date = Civil::of(days);
    let skipping_zero = |number: i64| number - i64::from(number <= 0);
    Some(Part::Whole(match unit {
        Unit::Day => date.day,
        Unit::Week => iso_week(days),
        Unit::Month => date.month,
        Unit::Quarter => (date.month + 2) / 3,
        Unit::Decade => date.year.div_euclid(10),
        Unit::Weekday => weekday(days),
        Unit::IsoWeekday => iso_weekday(days),
        Unit::DayOfYear => date.day_of_year(),
        Unit::IsoYear => skipping_zero(iso_year(days)),
        Unit::Julian => days + JULIAN_2000,
        Unit::Epoch => (days - UNIX_EPOCH_DAY) * SECONDS_PER_DAY,
        _ => skipping_zero((date.year - 1).div_euclid(unit.years()?) + 1),
    }))
}

fn grows(unit: Unit) -> bool {
    unit.years().is_some() || matches!(unit, Unit::IsoYear | Unit::Julian | Unit::Epoch)
}

fn of_date(name: &str, date: i32) -> Result<Part> {
    let request = Request { name, ty: "date" };
    let unit = request.field(true)?;
    let part = calendar_part(unit, date.into()).ok_or_else(|| request.unsupported())?;
    Ok(part.unless_infinite(Infinity::of_date(date), grows(unit)))
}

fn of_timestamp(name: &str, value: i64, offset: Option<i64>) -> Result<Part> {
    let ty =
        if offset.is_some() { "timestamp with time zone" } else { "timestamp without time zone" };
    let (request, infinity) = (Request { name, ty }, Infinity::of_timestamp(value));
    let (unit, local) = (request.field(true)?, Local::of(value, offset.unwrap_or(0)));
    let part = match unit {
        _ if infinity.is_some() => Some(Part::Null.unless_infinite(infinity, grows(unit))),
        Unit::Julian => Some(Part::Julian(local)),
        Unit::Epoch if value >= i64::MAX + UNIX_EPOCH => Some(Part::LateEpoch(value)),
        Unit::Epoch => {
            let micros = value - UNIX_EPOCH;
            Some(Part::Decimal { digits: micros.into(), scale: 6, float: seconds(micros) })
        }
        _ => clock_part(unit, local.time)
            .or_else(|| calendar_part(unit, local.days))
            .or_else(|| zone_part(unit, offset?)),
    };
    part.ok_or_else(|| request.unsupported())
}

fn of_instant(env: &Env, name: &str, value: i64) -> Result<Part> {
    of_timestamp(name, value, Some(session_zone(env)?.period_at(value).offset))
}

fn of_time(name: &str, time: i64, offset: Option<i64>) -> Result<Part> {
    let request = Request {
        name,
        ty: if offset.is_some() { "time with time zone" } else { "time without time zone" },
    };
    match request.field(false)? {
        Unit::Epoch => {
            let east = offset.unwrap_or(0);
            Ok(Part::Decimal {
                digits: (time - east * SECOND).into(),
                scale: 6,
                float: seconds(time) - east as f64,
            })
        }
        unit => clock_part(unit, time)
            .or_else(|| zone_part(unit, offset?))
            .ok_or_else(|| request.unsupported()),
    }
}

fn span_part(env: &Env, unit: Unit, span: Span) -> Option<Part> {
    const SECONDS_PER_YEAR: i64 = 1461 * SECONDS_PER_DAY / 4;
    let ((months, days, micros), is_recent) = (span.widened(), env.version() >= Version::V18);
    Some(Part::Whole(match unit {
        Unit::Day => days,
        Unit::Week if is_recent => days / 7,
        Unit::Month => months % 12,
        Unit::Quarter => months % 12 / 3 + if months < 0 && is_recent { -1 } else { 1 },
        Unit::Epoch => {
            let whole = [
                months / 12 * SECONDS_PER_YEAR,
                months % 12 * 30 * SECONDS_PER_DAY,
                days * SECONDS_PER_DAY,
            ];
            let digits = i128::from(whole.iter().sum::<i64>()) * i128::from(SECOND) + micros;
            let float = whole.iter().fold(seconds(span.micros), |sum, part| sum + *part as f64);
            return Some(Part::Decimal { digits, scale: 6, float });
        }
        _ => match unit.years() {
            Some(years) => months / 12 / years,
            None => return clock_part(unit, span.micros),
        },
    }))
}

fn of_interval(env: &Env, name: &str, interval: Interval) -> Result<Part> {
    let request = Request { name, ty: "interval" };
    let unit = request.field(interval.infinity().is_some())?;
    let part = span_part(env, unit, interval.span()).ok_or_else(|| request.unsupported())?;
    Ok(part.unless_infinite(
        interval.infinity(),
        grows(unit) || matches!(unit, Unit::Hour | Unit::Day),
    ))
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "extract_date" (name: &str, date: i32) => of_date(name, date)?.numeric(call);
        "extract_time" (name: &str, time: Time) => of_time(name, time.0, None)?.numeric(call);
        "extract_timetz" (name: &str, value: TimeTz) => of_time(name, value.time, Some(value.offset))?.numeric(call);
        "extract_timestamp" (name: &str, value: i64) => of_timestamp(name, value, None)?.numeric(call);
        "extract_timestamptz" (name: &str, value: i64) => of_instant(call, name, value)?.numeric(call);
        "extract_interval" (name: &str, value: Interval) => of_interval(call, name, value)?.numeric(call);
        "time_part" (name: &str, time: Time) => of_time(name, time.0, None)?.float();
        "timetz_part" (name: &str, value: TimeTz) => of_time(name, value.time, Some(value.offset))?.float();
        "timestamp_part" (name: &str, value: i64) => of_timestamp(name, value, None)?.float();
        "timestamptz_part" (name: &str, value: i64) => of_instant(call, name, value)?.float();
        "interval_part" (name: &str, value: Interval) => of_interval(call, name, value)?.float();
    }
}

//! Type modifiers: a precision, and the fields of an interval.

use pgsluice_datum::Array;
use pgsluice_datum::prelude::*;

use super::values::{Interval, Span, Time, TimeTz, is_finite, out_of_range};
use super::words::Unit;

const MAX_PRECISION: i32 = 6;
const ALL_FIELDS: i32 = 0x7FFF;
const FULL_PRECISION: i32 = 0xFFFF;
const MONTH: i32 = 1 << 1;
const YEAR: i32 = 1 << 2;
const DAY: i32 = 1 << 3;
const HOUR: i32 = 1 << 10;
const MINUTE: i32 = 1 << 11;
const SECOND: i32 = 1 << 12;

/// The fields that an interval may be limited to, their words, and the least of them.
const FIELDS: [(i32, &str, Unit); 14] = [
    (ALL_FIELDS, "", Unit::Second),
    (YEAR, " year", Unit::Year),
    (MONTH, " month", Unit::Month),
    (DAY, " day", Unit::Day),
    (HOUR, " hour", Unit::Hour),
    (MINUTE, " minute", Unit::Minute),
    (SECOND, " second", Unit::Second),
    (YEAR | MONTH, " year to month", Unit::Month),
    (DAY | HOUR, " day to hour", Unit::Hour),
    (DAY | HOUR | MINUTE, " day to minute", Unit::Minute),
    (DAY | HOUR | MINUTE | SECOND, " day to second", Unit::Second),
    (HOUR | MINUTE, " hour to minute", Unit::Minute),
    (HOUR | MINUTE | SECOND, " hour to second", Unit::Second),
    (MINUTE | SECOND, " minute to second", Unit::Second),
];

/// A half goes away from zero. None if there is no such precision.
fn round(micros: i64, precision: i32) -> Option<i128> {
    let dropped = (0..=MAX_PRECISION).contains(&precision).then(|| MAX_PRECISION - precision)?;
    let step = 10u64.pow(dropped as u32);
    Some(i128::from((micros.unsigned_abs() + step / 2) / step * step) * i128::from(micros.signum()))
}

fn round_strictly(ty: &str, micros: i64, precision: i32) -> Result<i64> {
    let rounded = round(micros, precision);
    let rounded = rounded.ok_or_else(|| {
        error!("22023", "{ty}({precision}) precision must be between 0 and {MAX_PRECISION}")
    })?;
    rounded.try_into().map_err(|_| out_of_range(ty))
}

pub(super) fn round_time(time: i64, precision: i32) -> i64 {
    round(time, precision).map_or(time, |rounded| rounded as i64)
}

pub(super) fn round_timestamp(timestamp: i64, precision: i32) -> Result<i64> {
    if precision == -1 || !is_finite(timestamp) {
        return Ok(timestamp);
    }
    round_strictly("timestamp", timestamp, precision)
}

#[derive(Clone, Copy)]
pub(super) struct IntervalModifier {
    fields: &'static (i32, &'static str, Unit),
    precision: Option<i32>,
}

impl IntervalModifier {
    pub fn of(modifier: i32) -> Result<Self> {
        let modifier = if modifier < 0 { i32::MAX } else { modifier };
        let fields = FIELDS.iter().find(|(bits, ..)| *bits == modifier >> 16);
        let fields =
            fields.ok_or_else(|| error!("XX000", "invalid INTERVAL typmod: 0x{modifier:x}"))?;
        Ok(Self {
            fields,
            precision: Some(modifier & FULL_PRECISION).filter(|it| *it != FULL_PRECISION),
        })
    }

    pub fn least_unit(self) -> Unit {
        self.fields.2
    }

    pub fn is_minute_to_second(self) -> bool {
        self.fields.0 == MINUTE | SECOND
    }

    pub fn apply(self, interval: Interval) -> Result<Interval> {
        interval.map(|span| {
            let cut =
                span.truncated(self.least_unit()).filter(|_| self.least_unit() != Unit::Second);
            let span = cut.unwrap_or(span);
            let micros =
                round_strictly("interval", span.micros, self.precision.unwrap_or(MAX_PRECISION))?;
            Ok(Span { micros, ..span })
        })
    }
}

fn integers(env: &Env, words: &Array) -> Result<Vec<i32>> {
    let integer = env.ty(type_oid::INT4)?;
    words.items.iter().map(|word| Ok(env.input(&integer, word.str()?, -1)?.int()? as i32)).collect()
}

fn checked_precision(env: &Env, precision: i32, ty: &str, zone: &str) -> Result<i32> {
    let subject = format!("{ty}({precision}){zone} precision");
    if precision < 0 {
        return Err(error!("22023", "{subject} must not be negative"));
    }
    if precision > MAX_PRECISION {
        env.host.warn(&format!("{subject} reduced to maximum allowed, {MAX_PRECISION}"));
    }
    Ok(precision.min(MAX_PRECISION))
}

fn precision_in(env: &Env, words: &Array, ty: &str, zone: &str) -> Result<i32> {
    match integers(env, words)?[..] {
        [precision] => checked_precision(env, precision, ty, zone),
        _ => Err(error!("22023", "invalid type modifier")),
    }
}

fn interval_modifier_in(env: &Env, words: &Array) -> Result<i32> {
    let is_known = |fields| FIELDS.iter().any(|(bits, ..)| *bits == fields);
    match integers(env, words)?[..] {
        [ALL_FIELDS] => Ok(-1),
        [fields] if is_known(fields) => Ok(fields << 16 | FULL_PRECISION),
        [fields, precision] if is_known(fields) => {
            Ok(fields << 16 | checked_precision(env, precision, "INTERVAL", "")?)
        }
        _ => Err(error!("22023", "invalid INTERVAL type modifier")),
    }
}

fn precision_out(precision: i32) -> String {
    if precision < 0 { String::new() } else { format!("({precision})") }
}

pub(super) fn register(kernels: &mut Kernels) {
    const ZONED: &str = " WITH TIME ZONE";
    kernels! { kernels, call;
        "time_scale" (time: Time, precision: i32) => round_time(time.0, precision);
        "timetz_scale" (time: TimeTz, precision: i32) => TimeTz { time: round_time(time.time, precision), ..time };
        "timestamp_scale" | "timestamptz_scale" (timestamp: i64, precision: i32) =>
            round_timestamp(timestamp, precision);
        "interval_scale" (interval: Interval, modifier: i32) => IntervalModifier::of(modifier)?.apply(interval);
        "timetypmodin" (words: Array) => precision_in(call, &words, "TIME", "");
        "timetztypmodin" (words: Array) => precision_in(call, &words, "TIME", ZONED);
        "timestamptypmodin" (words: Array) => precision_in(call, &words, "TIMESTAMP", "");
        "timestamptztypmodin" (words: Array) => precision_in(call, &words, "TIMESTAMP", ZONED);
        "intervaltypmodin" (words: Array) => interval_modifier_in(call, &words);
        "timetypmodout" | "timestamptypmodout" (precision: i32) => precision_out(precision) + " without time zone";
        "timetztypmodout" | "timestamptztypmodout" (precision: i32) => precision_out(precision) + " with time zone";
        "intervaltypmodout" (modifier: i32) => {
            let IntervalModifier { fields, precision } = IntervalModifier::of(modifier)?;
            format!("{}{}", fields.1, precision_out(precision.unwrap_or(-1)))
        };
    }
}

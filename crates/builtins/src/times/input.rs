//! The input functions, and the parts of the text that dates and intervals share.

mod fields;
mod iso_duration;
mod moment;
mod quantities;
mod tokens;

use pgsluice_datum::prelude::*;

use self::moment::Moment;
use super::calendar::{Clock, SECOND};
use super::modifiers::{IntervalModifier, round_time, round_timestamp};
use super::scanner::{Scanner, is_digit};
use super::session::{IntervalStyle, Session, unknown_zone};
use super::values::{Interval, OFFSET_LIMIT, Span, TimeTz, valid_date, valid_timestamp};

/// How many bytes the tokens of each type may have, with one more for each token.
const DATE_OR_TIME_BYTES: usize = 129;
const TIMESTAMP_BYTES: usize = 153;
const INTERVAL_BYTES: usize = 256;

pub(super) enum Fault {
    Syntax,
    Field,
    MonthOrDay,
    Displacement,
    Zone(String),
    Unsupported,
}

type Parsed<T = ()> = Result<T, Fault>;

impl Fault {
    pub fn error(self, ty: &str, text: &str) -> Error {
        match self {
            Self::Syntax => error!("22007", "invalid input syntax for type {ty}: \"{text}\""),
            Self::Field if ty == "interval" => {
                error!("22015", "interval field value out of range: \"{text}\"")
            }
            Self::Field => error!("22008", "date/time field value out of range: \"{text}\""),
            Self::MonthOrDay => Self::Field
                .error(ty, text)
                .with_hint("Perhaps you need a different \"DateStyle\" setting."),
            Self::Displacement => {
                error!("22009", "time zone displacement out of range: \"{text}\"")
            }
            Self::Zone(name) => unknown_zone(&name),
            Self::Unsupported => error!(
                "0A000",
                "labelled fields in input of type {ty} are not supported: \"{text}\""
            ),
        }
    }
}

fn require(holds: bool, fault: Fault) -> Parsed {
    if holds { Ok(()) } else { Err(fault) }
}

/// Missing digits count as zero.
fn field<T: TryFrom<i128>>(text: &mut Scanner<'_>) -> Parsed<T> {
    text.integer().unwrap_or(0).try_into().map_err(|_| Fault::Field)
}

fn small_field(text: &mut Scanner<'_>) -> Parsed<i64> {
    field::<i32>(text).map(Into::into)
}

/// Of the rest of a token, which is nothing, or a point and any digits.
fn fraction(rest: &str) -> Parsed<f64> {
    match rest.strip_prefix('.') {
        _ if matches!(rest, "" | ".") => Ok(0.0),
        Some(digits) if digits.chars().all(is_digit) => rest.parse().map_err(|_| Fault::Syntax),
        _ => Err(Fault::Syntax),
    }
}

fn fraction_in_micros(rest: &str) -> Parsed<i64> {
    Ok((fraction(rest)? * SECOND as f64).round_ties_even() as i64)
}

/// Two numbers are hours and minutes, unless a fraction follows them or `has_no_hours`.
fn clock(token: &str, has_no_hours: bool) -> Parsed<Clock> {
    let text = &mut Scanner(token);
    let first = field(text)?;
    require(text.eat(':'), Fault::Syntax)?;
    let middle = small_field(text)?;
    let (hour, minute, second) = match text.eat(':') {
        true => (first, middle, small_field(text)?),
        false if has_no_hours || !text.is_done() => (0, first, middle),
        false => (first, middle, 0),
    };
    let fraction = fraction_in_micros(text.0)?;
    require(hour >= 0 && (0..60).contains(&minute) && (0..=60).contains(&second), Fault::Field)?;
    Ok(Clock { hour, minute, second, fraction })
}

/// As `+05`, `-0330` or `+05:45:10`.
pub(super) fn numeric_offset(token: &str) -> Parsed<i64> {
    require(token.starts_with(['+', '-']), Fault::Syntax)?;
    let text = &mut Scanner(token);
    let is_west = text.sign();
    let mut parts = [text.integer().unwrap_or(0), 0, 0];
    if text.is_done() && token.len() > 3 {
        parts = [parts[0] / 100, parts[0] % 100, 0];
    }
    for part in &mut parts[1..] {
        if text.eat(':') {
            *part = text.integer().unwrap_or(0);
        }
    }
    let limits = [i128::from(OFFSET_LIMIT / 3600), 60, 60];
    require(
        parts.iter().zip(limits).all(|(part, limit)| (0..limit).contains(part)),
        Fault::Displacement,
    )?;
    require(text.is_done(), Fault::Syntax)?;
    let seconds = parts.iter().fold(0, |sum, part| 60 * sum + *part as i64);
    Ok(if is_west { -seconds } else { seconds })
}

fn date(env: &Env, text: &str) -> Result<i32> {
    let moment = moment::dated(env, &*Session::of(env)?, text, DATE_OR_TIME_BYTES);
    match moment.map_err(|fault| fault.error("date", text))? {
        Moment::Infinite(sign) => Ok(sign.date()),
        Moment::Finite(local, _) => {
            valid_date(local.days).ok_or_else(|| error!("22008", "date out of range: \"{text}\""))
        }
    }
}

fn timestamp(env: &Env, text: &str, has_zone: bool) -> Result<i64> {
    let ty = if has_zone { "timestamp with time zone" } else { "timestamp" };
    let moment = moment::dated(env, &*Session::of(env)?, text, TIMESTAMP_BYTES);
    match moment.map_err(|fault| fault.error(ty, text))? {
        Moment::Infinite(sign) => Ok(sign.timestamp()),
        Moment::Finite(local, offset) => {
            valid_timestamp(local.instant(if has_zone { offset } else { 0 }))
                .ok_or_else(|| error!("22008", "timestamp out of range: \"{text}\""))
        }
    }
}

fn time(env: &Env, text: &str, ty: &str, modifier: Option<i32>) -> Result<TimeTz> {
    let parsed = moment::time_of_day(env, &*Session::of(env)?, text, DATE_OR_TIME_BYTES);
    let parsed = parsed.map_err(|fault| fault.error(ty, text))?;
    Ok(TimeTz { time: round_time(parsed.time, modifier.unwrap_or(-1)), ..parsed })
}

pub(super) fn interval(env: &Env, text: &str, modifier: i32) -> Result<Interval> {
    let modifier = IntervalModifier::of(modifier)?;
    let is_standard = Session::of(env)?.interval_style == IntervalStyle::SqlStandard;
    let sum = match quantities::parse(env, text, modifier, is_standard) {
        Err(Fault::Syntax) => iso_duration::parse(env, text),
        other => other,
    };
    let sum = sum.map_err(|fault| fault.error("interval", text))?;
    if let Some(sign) = sum.infinity {
        return Ok(Interval::Infinite(sign));
    }
    let months = 12 * i64::from(sum.years) + i64::from(sum.months);
    modifier.apply(Interval::of(env, Span::new(months, sum.days.into(), sum.micros.into())?))
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "date_in" (text: &str) => date(call, text);
        "time_in" (text: &str, _ty: Option<Oid>, modifier: Option<i32>) => time(call, text, "time", modifier)?.time;
        "timetz_in" (text: &str, _ty: Option<Oid>, modifier: Option<i32>) =>
            time(call, text, "time with time zone", modifier);
        "timestamp_in" (text: &str, _ty: Option<Oid>, modifier: Option<i32>) =>
            round_timestamp(timestamp(call, text, false)?, modifier.unwrap_or(-1));
        "timestamptz_in" (text: &str, _ty: Option<Oid>, modifier: Option<i32>) =>
            round_timestamp(timestamp(call, text, true)?, modifier.unwrap_or(-1));
        "interval_in" (text: &str, _ty: Option<Oid>, modifier: Option<i32>) =>
            interval(call, text, modifier.unwrap_or(-1));
    }
}

//! The text of each type, in each style.

use pgsluice_datum::prelude::*;
use pgsluice_values::text::datetime::{self as iso, Style};

use super::calendar::{Civil, Clock, Local, MONTHS, SECOND, WEEKDAYS, weekday, year_of_era};
use super::session::{DateOrder, DateStyle, IntervalStyle, Session, session_zone};
use super::values::{
    Infinity, Interval, Span, TIMESTAMPS, Time, TimeTz, is_finite, out_of_range, stored_time,
};
use super::zone::Period;

const MAX_ABBREVIATION_LETTERS: usize = 10;

/// With no sign, and no zeros at the end of the fraction.
fn seconds(clock: Clock, width: usize) -> String {
    let text = format!("{:0width$}.{:06}", clock.second.abs(), clock.fraction.abs());
    text.trim_end_matches('0').trim_end_matches('.').into()
}

/// With no sign.
fn clock(micros: i64, hour_width: usize) -> String {
    let clock = Clock::of(micros);
    format!("{:0hour_width$}:{:02}:{}", clock.hour.abs(), clock.minute.abs(), seconds(clock, 2))
}

fn time(micros: i64) -> String {
    clock(micros, 2)
}

fn offset(offset: i64, always_has_minutes: bool) -> String {
    let text = format!("{}{}", if offset < 0 { '-' } else { '+' }, time(offset * SECOND));
    let short = if always_has_minutes {
        text.strip_suffix(":00")
    } else {
        Some(text.trim_end_matches(":00"))
    };
    short.unwrap_or(&text).into()
}

fn era(date: Civil) -> &'static str {
    if date.year > 0 { "" } else { " BC" }
}

fn day(date: Civil, style: DateStyle, order: DateOrder) -> String {
    let (year, Civil { month, day, .. }) = (year_of_era(date.year), date);
    let (first, second) = if order == DateOrder::Dmy { (day, month) } else { (month, day) };
    match style {
        DateStyle::Iso => format!("{year:04}-{month:02}-{day:02}"),
        DateStyle::Sql => format!("{first:02}/{second:02}/{year:04}"),
        DateStyle::Postgres => format!("{first:02}-{second:02}-{year:04}"),
        DateStyle::German => format!("{day:02}.{month:02}.{year:04}"),
    }
}

fn iso_date(days: i32) -> Vec<u8> {
    let mut text = Vec::with_capacity(10);
    iso::date(days, &mut text);
    text
}

fn date(session: &Session, days: i32) -> Vec<u8> {
    if session.style == DateStyle::Iso || Infinity::of_date(days).is_some() {
        return iso_date(days);
    }
    let date = Civil::of(days.into());
    (day(date, session.style, session.order) + era(date)).into()
}

fn iso_timestamp(timestamp: i64, style: Style) -> Vec<u8> {
    let mut text = Vec::with_capacity(32);
    iso::timestamp(timestamp, style, &mut text);
    text
}

fn iso_at_offset(timestamp: i64, east: i64, is_xsd: bool) -> Vec<u8> {
    if east == 0 || !is_finite(timestamp) {
        return iso_timestamp(timestamp, if is_xsd { Style::JSON_UTC } else { Style::UTC });
    }
    let style = if is_xsd { Style::JSON_PLAIN } else { Style::PLAIN };
    let mut text = iso_timestamp(timestamp.saturating_add(east * SECOND), style);
    let end = text.strip_suffix(b" BC").unwrap_or(&text).len();
    text.splice(end..end, offset(east, is_xsd).into_bytes());
    text
}

fn printable(timestamp: i64) -> Result<i64> {
    if timestamp < TIMESTAMPS.start && is_finite(timestamp) {
        return Err(out_of_range("timestamp"));
    }
    Ok(timestamp)
}

fn timestamp(session: &Session, timestamp: i64, period: Option<&Period>) -> Vec<u8> {
    if session.style == DateStyle::Iso || !is_finite(timestamp) {
        return match period {
            Some(period) => iso_at_offset(timestamp, period.offset, false),
            None => iso_timestamp(timestamp, Style::PLAIN),
        };
    }
    let local = Local::of(timestamp, period.map_or(0, |period| period.offset));
    let (date, time) = (local.date(), time(local.time));
    let mut text = if session.style == DateStyle::Postgres {
        let (month, day) = (&MONTHS[date.month as usize - 1][..3], &format!("{:02}", date.day)[..]);
        let (first, second) =
            if session.order == DateOrder::Dmy { (day, month) } else { (month, day) };
        let weekday = &WEEKDAYS[weekday(local.days) as usize][..3];
        format!("{weekday} {first} {second} {time} {:04}", year_of_era(date.year))
    } else {
        format!("{} {time}", day(date, session.style, session.order))
    };
    if let Some(period) = period {
        text += &format!(" {:.MAX_ABBREVIATION_LETTERS$}", period.abbreviation);
    }
    (text + era(date)).into()
}

/// The form of XML Schema, which JSON uses. A `timestamptz` is shown at `east`, or else in the
/// session's zone.
pub(crate) fn xsd(env: &Env, value: &Datum, ty: u32, east: Option<i64>) -> Result<String> {
    let text = match ty {
        type_oid::DATE => iso_date(value.int()? as i32),
        type_oid::TIME => return Ok(time(stored_time(value.int()?)?)),
        type_oid::TIMETZ => {
            let value = TimeTz::from_datum(value)?;
            return Ok(time(value.time) + &offset(value.offset, true));
        }
        type_oid::TIMESTAMP => iso_timestamp(printable(value.int()?)?, Style::JSON_PLAIN),
        _ => {
            let (timestamp, zone) = (printable(value.int()?)?, session_zone(env)?);
            iso_at_offset(timestamp, east.unwrap_or_else(|| zone.period_at(timestamp).offset), true)
        }
    };
    Ok(text.into_iter().map(char::from).collect())
}

/// Years, months, days, hours and minutes, each with its two names. Those that are zero are left out.
fn counts(span: Span) -> impl Iterator<Item = (i64, &'static str, char)> {
    let ((months, days, _), Clock { hour, minute, .. }) = (span.widened(), Clock::of(span.micros));
    let all = [
        (months / 12, "year", 'Y'),
        (months % 12, "mon", 'M'),
        (days, "day", 'D'),
        (hour, "hour", 'H'),
        (minute, "min", 'M'),
    ];
    all.into_iter().filter(|(count, ..)| *count != 0)
}

fn with_unit(count: i64, unit: &str) -> String {
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}

fn minus(is_negative: bool) -> &'static str {
    if is_negative { "-" } else { "" }
}

fn postgres_interval(span: Span) -> String {
    let (mut parts, mut plus) = (Vec::new(), "");
    for (count, unit, _) in counts(Span { micros: 0, ..span }) {
        parts.push(format!("{}{}", if count > 0 { plus } else { "" }, with_unit(count, unit)));
        plus = if count < 0 { "+" } else { "" };
    }
    if span.micros != 0 || parts.is_empty() {
        parts.push(format!("{}{}", if span.micros < 0 { "-" } else { plus }, time(span.micros)));
    }
    parts.join(" ")
}

/// If its first part is negative, all signs are turned and `ago` follows.
fn verbose_interval(span: Span) -> String {
    let clock = Clock::of(span.micros);
    let rest = clock.second * SECOND + clock.fraction;
    let sign = counts(span).next().map_or(rest, |(count, ..)| count).signum();
    let mut parts = vec!["@".to_owned()];
    parts.extend(counts(span).map(|(count, unit, _)| with_unit(sign * count, unit)));
    if rest != 0 {
        let unit = if rest.abs() == SECOND { "sec" } else { "secs" };
        parts.push(format!("{}{} {unit}", minus(sign * rest < 0), seconds(clock, 1)));
    }
    parts.extend((sign <= 0).then(|| if sign == 0 { "0" } else { "ago" }.into()));
    parts.join(" ")
}

/// One that the standard does not allow shows all three groups, each with its sign.
fn standard_interval(Span { months, days, micros }: Span) -> String {
    let sign = |is_negative| if is_negative { '-' } else { '+' };
    let year_month = format!("{}-{}", months.unsigned_abs() / 12, months.unsigned_abs() % 12);
    let time = clock(micros, 1);
    match (months, days, micros) {
        (0, 0, 0) => "0".into(),
        (_, 0, 0) => format!("{}{year_month}", minus(months < 0)),
        (0, 0, _) => format!("{}{time}", minus(micros < 0)),
        (0, 1.., 0..) | (0, ..0, ..=0) => format!("{days} {time}"),
        _ => format!("{}{year_month} {days:+} {}{time}", sign(months < 0), sign(micros < 0)),
    }
}

fn iso_interval(span: Span) -> String {
    let designated = |span| counts(span).map(|(count, _, letter)| format!("{count}{letter}"));
    let (mut text, clock) = (String::from("P"), Clock::of(span.micros));
    text.extend(designated(Span { micros: 0, ..span }));
    let is_zero = span == Span::default();
    text.extend((span.micros != 0 || is_zero).then_some('T'));
    text.extend(designated(Span::of_time(span.micros)));
    if clock.second != 0 || clock.fraction != 0 || is_zero {
        text += &format!("{}{}S", minus(span.micros < 0), seconds(clock, 1));
    }
    text
}

pub(super) fn interval(env: &Env, interval: Interval) -> Result<String> {
    let span = match interval {
        Interval::Finite(span) => span,
        Interval::Infinite(sign) => {
            return Ok(format!("{}infinity", minus(sign == Infinity::Negative)));
        }
    };
    Ok(match Session::of(env)?.interval_style {
        IntervalStyle::Postgres => postgres_interval(span),
        IntervalStyle::Verbose => verbose_interval(span),
        IntervalStyle::SqlStandard => standard_interval(span),
        IntervalStyle::Iso8601 => iso_interval(span),
    })
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "date_out" (days: i32) => date(&*Session::of(call)?, days);
        "time_out" (value: Time) => time(value.0);
        "timetz_out" (value: TimeTz) => time(value.time) + &offset(value.offset, false);
        "timestamp_out" (value: i64) => timestamp(&*Session::of(call)?, printable(value)?, None);
        "timestamptz_out" (value: i64) => {
            let session = Session::of(call)?;
            timestamp(&session, printable(value)?, Some(session.zone.period_at(value)))
        };
        "interval_out" (value: Interval) => interval(call, value);

    }
}

//! Dates, times and intervals. PostgreSQL's years run far past 9999, where date libraries end.

use pgsluice_format::{Malformed, read_at};

use super::digits::{
    append_format, append_pattern, four_digits, fraction_of_million, two_digits, unsigned,
};
use crate::stored::{Interval, MICROS_PER_DAY, MICROS_PER_SECOND};

/// What stands between a timestamp's date and time, and what follows them.
#[derive(Clone, Copy)]
pub struct Style {
    separator: u8,
    zone: &'static [u8],
}

impl Style {
    pub const PLAIN: Self = Self { separator: b' ', zone: b"" };
    pub const UTC: Self = Self { separator: b' ', zone: b"+00" };
    pub const JSON_PLAIN: Self = Self { separator: b'T', zone: b"" };
    pub const JSON_UTC: Self = Self { separator: b'T', zone: b"+00:00" };
}

#[inline(always)]
pub fn date(days: i32, out: &mut Vec<u8>) {
    if days == i32::MIN || days == i32::MAX {
        return infinity(days < 0, out);
    }
    if calendar_date(days.into(), out) == Era::BeforeChrist {
        out.extend_from_slice(b" BC");
    }
}

#[inline(always)]
pub fn timestamp(micros: i64, style: Style, out: &mut Vec<u8>) {
    if micros == i64::MIN || micros == i64::MAX {
        return infinity(micros < 0, out);
    }
    let era = calendar_date(micros.div_euclid(MICROS_PER_DAY), out);
    out.push(style.separator);
    clock(micros.rem_euclid(MICROS_PER_DAY) as u64, out);
    out.extend_from_slice(style.zone);
    if era == Era::BeforeChrist {
        out.extend_from_slice(b" BC");
    }
}

pub(super) fn time(bytes: &[u8], out: &mut Vec<u8>) -> Result<(), Malformed> {
    let micros: u64 = read_at(bytes, 0, "a time")?;
    Malformed::unless(micros <= MICROS_PER_DAY as u64, "a time")?;
    clock(micros, out);
    Ok(())
}

pub(super) fn time_with_zone(bytes: &[u8], out: &mut Vec<u8>) -> Result<(), Malformed> {
    time(bytes, out)?;
    let seconds_west: i32 = read_at(bytes, 8, "a time")?;
    let seconds = seconds_west.unsigned_abs();
    append_format(
        out,
        format_args!("{}{:02}", if seconds_west > 0 { '-' } else { '+' }, seconds / 3600),
    );
    for (part, unit) in [(seconds / 60 % 60, 3600), (seconds % 60, 60)] {
        if !seconds.is_multiple_of(unit) {
            append_format(out, format_args!(":{part:02}"));
        }
    }
    Ok(())
}

/// A positive part that follows a negative one shows its sign.
pub(super) fn interval(interval: Interval, out: &mut Vec<u8>) {
    let Interval::Finite { months, days, micros } = interval else {
        return infinity(interval == Interval::NegativeInfinity, out);
    };
    let mut previous: Option<i64> = None;
    let mut begin_part = |count: i64, out: &mut Vec<u8>| {
        out.extend(previous.map(|_| b' '));
        let follows_negative = previous.replace(count).is_some_and(|previous| previous < 0);
        out.extend(if count < 0 { Some(b'-') } else { follows_negative.then_some(b'+') });
    };
    for (count, unit) in [(months / 12, "year"), (months % 12, "mon"), (days, "day")] {
        if count != 0 {
            begin_part(count.into(), out);
            append_format(
                out,
                format_args!(
                    "{} {unit}{}",
                    count.unsigned_abs(),
                    if count == 1 { "" } else { "s" }
                ),
            );
        }
    }
    if micros != 0 || months == 0 && days == 0 {
        begin_part(micros, out);
        clock(micros.unsigned_abs(), out);
    }
}

#[cold]
fn infinity(is_negative: bool, out: &mut Vec<u8>) {
    out.extend_from_slice(if is_negative { b"-infinity" } else { b"infinity" });
}

#[inline(always)]
fn clock(micros: u64, out: &mut Vec<u8>) {
    const HUNDRED_HOURS: u64 = 100 * 3600;
    let seconds = micros / MICROS_PER_SECOND as u64;
    if seconds >= HUNDRED_HOURS {
        unsigned(seconds / HUNDRED_HOURS, out);
    }
    let seconds = (seconds % HUNDRED_HOURS) as u32;
    let text = append_pattern(out, b"hh:mm:ss");
    text[..2].copy_from_slice(&two_digits(seconds / 3600));
    text[3..5].copy_from_slice(&two_digits(seconds % 3600 / 60));
    text[6..].copy_from_slice(&two_digits(seconds % 60));
    fraction_of_million(micros % MICROS_PER_SECOND as u64, out);
}

#[derive(PartialEq)]
enum Era {
    BeforeChrist,
    AnnoDomini,
}

/// Counts in years that begin on 1 March, so that the leap day comes last. The Gregorian calendar
/// repeats every 400 years, and starting many such cycles back keeps all numbers positive.
#[inline(always)]
fn calendar_date(days_from_2000: i64, out: &mut Vec<u8>) -> Era {
    const CYCLE_DAYS: u64 = 146_097;
    const FOUR_YEAR_DAYS: u32 = 1461;
    const CYCLES_BACK: i64 = 15_000;
    let days = (days_from_2000 - 60 + CYCLES_BACK * CYCLE_DAYS as i64) as u64;
    let (century, day_of_century) =
        ((4 * days + 3) / CYCLE_DAYS, ((4 * days + 3) % CYCLE_DAYS / 4) as u32);
    let quarters = 4 * day_of_century + 3;
    let (year_of_century, day_of_year) = (quarters / FOUR_YEAR_DAYS, quarters % FOUR_YEAR_DAYS / 4);
    let is_next_year = day_of_year >= DAYS_FROM_MARCH_TO_JANUARY;
    let year = 2000 - 400 * CYCLES_BACK
        + 100 * century as i64
        + i64::from(year_of_century)
        + i64::from(is_next_year);

    let mut shown_year = if year > 0 { year } else { 1 - year } as u32;
    if shown_year >= 10_000 {
        unsigned((shown_year / 10_000).into(), out);
        shown_year %= 10_000;
    }
    let text = append_pattern(out, b"yyyy-mm-dd");
    text[..4].copy_from_slice(&four_digits(shown_year));
    text[4..].copy_from_slice(&DAYS_FROM_MARCH[day_of_year as usize]);
    if year > 0 { Era::AnnoDomini } else { Era::BeforeChrist }
}

const DAYS_FROM_MARCH_TO_JANUARY: u32 = 306;

/// From `-03-01` to `-02-29`. From March on, five months take 153 days.
static DAYS_FROM_MARCH: [[u8; 6]; 366] = {
    let (mut texts, mut at) = ([[0; 6]; _], 0);
    while at < texts.len() {
        let (month, day) =
            ((((5 * at + 2) / 153 + 2) % 12 + 1) as u8, ((5 * at + 2) % 153 / 5 + 1) as u8);
        texts[at] =
            [b'-', b'0' + month / 10, b'0' + month % 10, b'-', b'0' + day / 10, b'0' + day % 10];
        at += 1;
    }
    texts
};

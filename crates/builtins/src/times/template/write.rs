//! Fills a template with the fields of a timestamp or an interval.

use std::iter::repeat_n;

use pgsluice_datum::prelude::*;

use super::{Case, Field, Item, Pattern, ROMAN_MONTHS, Template, era_words, meridiem_words};
use crate::times::calendar::{
    Civil, Clock, JULIAN_2000, Local, MONTHS, WEEKDAYS, iso_day_of_year, iso_week, iso_weekday,
    iso_year, weekday, year_of_era,
};
use crate::times::values::Span;
use crate::times::zone::Period;

const LONGEST_NAME: usize = 9;
const LONGEST_ROMAN_MONTH: usize = 4;

pub(super) struct Subject<'a> {
    /// An interval's fields may be zero or negative.
    date: Civil,
    clock: Clock,
    period: Option<&'a Period>,
    is_interval: bool,
}

enum Shown<'a> {
    /// Zeros fill it to a width, of which a minus takes one place.
    Number(i64, usize),
    /// The same, whatever `FM` says.
    Digits(i64, usize),
    /// Spaces fill it to a width. It takes the pattern's letter case.
    Word(&'a str, usize),
    Text(String),
    Nothing,
}

fn with_room_for_sign(number: i64, digits: usize, whole: i64) -> Shown<'static> {
    Shown::Number(number, digits + usize::from(whole < 0))
}

fn push_number(number: i64, width: usize, out: &mut String) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number.unsigned_abs());
    out.extend((number < 0).then_some('-'));
    out.extend(repeat_n('0', width.saturating_sub(digits.len() + usize::from(number < 0))));
    out.push_str(digits);
}

fn ordinal_suffix(number: i64) -> &'static str {
    match (number.unsigned_abs() / 10 % 10, number.unsigned_abs() % 10) {
        (1, _) | (_, 0 | 4..) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
    }
}

/// The server's answers for such intervals are accidents of its arithmetic.
fn too_long() -> Error {
    error!("0A000", "Julian days and ISO weeks of so long an interval are not supported")
}

impl<'a> Subject<'a> {
    pub fn of_timestamp(value: i64, period: Option<&'a Period>) -> Self {
        let local = Local::of(value, period.map_or(0, |period| period.offset));
        Self { date: local.date(), clock: Clock::of(local.time), period, is_interval: false }
    }

    pub fn of_interval(span: Span) -> Self {
        let (months, day, _) = span.widened();
        let date = Civil { year: months / 12, month: months % 12, day };
        Self { date, clock: Clock::of(span.micros), period: None, is_interval: true }
    }

    fn days(&self) -> Result<i64> {
        let Civil { year, day, .. } = self.date;
        let is_modest = (-4_000..1_000_000).contains(&year) && (-250_000..1 << 30).contains(&day);
        if is_modest || !self.is_interval { Ok(self.date.days()) } else { Err(too_long()) }
    }

    fn iso_days(&self) -> Result<i64> {
        let days = self.days()?;
        if iso_year(days).abs_diff(self.date.year) <= 1 { Ok(days) } else { Err(too_long()) }
    }

    fn day_of_year(&self) -> i64 {
        let Civil { year, month, day } = self.date;
        if self.is_interval {
            ((30 * (12 * year + month) + day) as i32).into()
        } else {
            self.date.day_of_year()
        }
    }

    fn shown_year(&self, year: i64) -> i64 {
        if self.is_interval { year } else { year_of_era(year) }
    }

    fn year(&self, year: i64, digits: usize) -> Shown<'a> {
        let (year, own) = (self.shown_year(year), self.shown_year(self.date.year));
        match digits {
            1 => Shown::Number(year % 10, 1),
            2 | 3 => with_room_for_sign(year % 10i64.pow(digits as u32), digits, own),
            _ => with_room_for_sign(year, digits, own),
        }
    }

    fn show(&self, pattern: Pattern) -> Result<Shown<'a>> {
        use Shown::*;
        let (Civil { year, month, day }, Clock { hour, minute, second, fraction }) =
            (self.date, self.clock);
        let field = pattern.field;
        let needs_date = field.is_name()
            || matches!(field, Field::Era { .. } | Field::Weekday | Field::IsoWeekday);
        if self.is_interval && (needs_date || field.is_of_zone()) {
            return Err(error!("22007", "invalid format specification for an interval value")
                .with_hint("Intervals are not tied to specific calendar dates."));
        }
        let name = |name: &'static str, is_short| match is_short {
            true => Word(&name[..3], 0),
            false => Word(name, if pattern.is_translated { 0 } else { LONGEST_NAME }),
        };
        let offset = self.period.map_or(0, |period| period.offset);
        let (zone_sign, zone_hour, zone_minute) =
            (if offset < 0 { '-' } else { '+' }, offset.abs() / 3600, offset.abs() / 60 % 60);
        Ok(match field {
            Field::Hour12 => {
                with_room_for_sign(if hour % 12 == 0 { 12 } else { hour % 12 }, 2, hour)
            }
            Field::Hour24 => with_room_for_sign(hour, 2, hour),
            Field::Minute => with_room_for_sign(minute, 2, minute),
            Field::Second => with_room_for_sign(second, 2, second),
            Field::Millisecond => Digits(fraction / 1000, 3),
            Field::Microsecond => Digits(fraction, 6),
            Field::Fraction(digits) => Digits(fraction / 10i64.pow(6 - digits as u32), digits),
            Field::SecondOfDay => Number(3600 * hour + 60 * minute + second, 0),
            Field::Meridiem { has_dots } => {
                Word(meridiem_words(has_dots)[usize::from(hour % 24 >= 12)], 0)
            }
            Field::Era { has_dots } => Word(era_words(has_dots)[usize::from(year <= 0)], 0),
            Field::Century => {
                let century = match year {
                    _ if self.is_interval => year / 100,
                    1.. => (year + 99) / 100,
                    _ => year / 100 - 1,
                };
                with_room_for_sign(century, 2, century)
            }
            Field::Year(digits) => self.year(year, digits),
            Field::IsoYear(digits) => self.year(iso_year(self.iso_days()?), digits),
            Field::YearWithComma => {
                let year = self.shown_year(year);
                let suffix =
                    pattern.ordinal.iter().flat_map(|case| case.letters(ordinal_suffix(year)));
                Text(format!("{},{:03}{}", year / 1000, year % 1000, suffix.collect::<String>()))
            }
            Field::Quarter if month == 0 => Nothing,
            Field::Quarter => Number((month - 1) / 3 + 1, 0),
            Field::Month => with_room_for_sign(month, 2, month),
            Field::MonthName { is_short } => name(MONTHS[month as usize - 1], is_short),
            Field::RomanMonth => match (year, month) {
                (0, 0) => Nothing,
                (1.., 0) | (_, 1..) => {
                    Word(ROMAN_MONTHS[(month as usize + 11) % 12], LONGEST_ROMAN_MONTH)
                }
                _ => Word(ROMAN_MONTHS[month.rem_euclid(12) as usize], LONGEST_ROMAN_MONTH),
            },
            Field::WeekOfYear => Number((self.day_of_year() - 1) / 7 + 1, 2),
            Field::WeekOfMonth => Number((day - 1) / 7 + 1, 0),
            Field::IsoWeek => Number(iso_week(self.iso_days()?), 2),
            Field::Day => Number(day, 2),
            Field::DayOfYear => Number(self.day_of_year(), 3),
            Field::IsoDayOfYear => Number(iso_day_of_year(self.iso_days()?), 3),
            Field::Weekday => Number(weekday(self.days()?) + 1, 0),
            Field::IsoWeekday => Number(iso_weekday(self.days()?), 0),
            Field::WeekdayName { is_short } => {
                name(WEEKDAYS[weekday(self.days()?) as usize], is_short)
            }
            Field::Julian => Number(self.days()? + JULIAN_2000, 0),
            Field::Zone => self.period.map_or(Nothing, |period| Word(&period.abbreviation, 0)),
            Field::ZoneHour => Text(format!("{zone_sign}{zone_hour:02}")),
            Field::ZoneMinute => Text(format!("{zone_minute:02}")),
            Field::Offset => {
                let width = if pattern.is_unpadded { 0 } else { 2 };
                let minutes =
                    if offset % 3600 == 0 { String::new() } else { format!(":{zone_minute:02}") };
                Text(format!("{zone_sign}{zone_hour:0width$}{minutes}"))
            }
            Field::FixedFormat => Nothing,
        })
    }

    fn write_pattern(&self, pattern: Pattern, out: &mut String) -> Result<()> {
        let padded = |width| if pattern.is_unpadded { 0 } else { width };
        let mut number = |number, width| {
            push_number(number, width, out);
            out.extend(
                pattern
                    .ordinal
                    .into_iter()
                    .flat_map(|case: Case| case.letters(ordinal_suffix(number))),
            );
        };
        match self.show(pattern)? {
            Shown::Number(value, width) => number(value, padded(width)),
            Shown::Digits(value, width) => number(value, width),
            Shown::Word(word, width) => {
                out.extend(
                    pattern
                        .case
                        .letters(word)
                        .chain(repeat_n(' ', padded(width).saturating_sub(word.len()))),
                );
            }
            Shown::Text(text) => out.push_str(&text),
            Shown::Nothing => {}
        }
        check_size(out.len())
    }

    pub fn write(&self, template: &Template) -> Result<String> {
        let mut out = String::with_capacity(32);
        for item in &template.items {
            match *item {
                Item::Pattern(pattern) => self.write_pattern(pattern, &mut out)?,
                Item::Separator(letter) | Item::Literal(letter) => out.push(letter),
            }
        }
        Ok(out)
    }
}

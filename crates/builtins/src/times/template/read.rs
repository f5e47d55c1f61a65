//! Matches text against a template, and gathers its fields.

use pgsluice_datum::prelude::*;

use super::resolve::Gathered;
use super::{
    Field, Item, Pattern, ROMAN_MONTHS, Template, era_words, is_separator, meridiem_words,
};
use crate::times::calendar::{MONTHS, WEEKDAYS};
use crate::times::scanner::{Scanner, is_digit, is_space};
use crate::times::session::Session;
use crate::times::zone::Designation;

const MAX_ABBREVIATION_LETTERS: usize = 10;

impl Field {
    fn begins_with_digit(self) -> bool {
        use Field::*;
        !self.is_name()
            && !matches!(
                self,
                Era { .. } | Meridiem { .. } | RomanMonth | Zone | ZoneHour | Offset | FixedFormat
            )
    }

    /// None if it goes with both kinds of date.
    fn is_of_iso_weeks(self) -> Option<bool> {
        use Field::*;
        match self {
            IsoYear(_) | IsoWeek | IsoWeekday | IsoDayOfYear => Some(true),
            Year(_) | YearWithComma | Month | MonthName { .. } | RomanMonth => Some(false),
            WeekOfYear | WeekOfMonth | Day | DayOfYear | Weekday => Some(false),
            _ => None,
        }
    }
}

/// One pattern, at its place in the text.
struct Match<'a, 't> {
    text: &'a mut Scanner<'t>,
    pattern: Pattern,
    /// No digit is expected after it, so a number may have any width.
    is_delimited: bool,
}

impl Match<'_, '_> {
    fn invalid(&self, value: &str) -> Error {
        error!("22007", "invalid value \"{value}\" for \"{}\"", self.pattern.spelling())
    }

    fn in_range(&self, number: i128) -> Result<i64> {
        let fault = |_| {
            error!(
                "22008",
                "value for \"{}\" in source string is out of range",
                self.pattern.spelling()
            )
        };
        i32::try_from(number).map(Into::into).map_err(fault)
    }

    /// A field may be given again, but not with another value.
    fn store(&self, slot: &mut i64, value: i64) -> Result<()> {
        if ![0, value].contains(&std::mem::replace(slot, value)) {
            let name = self.pattern.spelling();
            return Err(error!(
                "22007",
                "conflicting values for \"{name}\" field in formatting string"
            ));
        }
        Ok(())
    }

    /// Returns how many bytes it took.
    fn number(&mut self, slot: &mut i64, width: usize) -> Result<usize> {
        let start = *self.text;
        self.text.take_while(is_space);
        let rest = self.text.0;
        let (window, after) =
            rest.split_at((0..=width).rfind(|end| rest.is_char_boundary(*end)).unwrap_or(0));
        let number = if self.is_delimited {
            self.text.integer()
        } else if rest.len() < width {
            let name = self.pattern.spelling();
            return Err(error!("22007", "source string too short for \"{name}\" formatting field")
                .with_hint(
                    "If your source string is not fixed-width, try using the \"FM\" modifier.",
                ));
        } else {
            self.text.0 = after;
            window.parse().ok().filter(|_| window.len() == width)
        };
        self.store(slot, self.in_range(number.ok_or_else(|| self.invalid(window))?)?)?;
        Ok(self.text.since(start).len())
    }

    /// Missing digits at the end are zeros.
    fn fraction(&mut self, slot: &mut i64, width: usize, places: usize) -> Result<usize> {
        let taken = self.number(slot, width)?;
        *slot = slot.saturating_mul(10i64.pow(places.saturating_sub(taken) as u32));
        Ok(taken)
    }

    /// The index of the longest that matches.
    fn word(&mut self, words: &[&str], is_short: bool) -> Result<i64> {
        let matching = words.iter().zip(0..).filter_map(|(word, index)| {
            let mut rest = *self.text;
            rest.eat_in_any_case(if is_short { &word[..3] } else { word }).then_some((rest, index))
        });
        let Some((rest, index)) = matching.min_by_key(|(rest, _)| rest.0.len()) else {
            return Err(self.invalid({ *self.text }.take_while(|letter| !is_space(letter))));
        };
        *self.text = rest;
        Ok(index)
    }

    fn choice(&mut self, slot: &mut i64, words: &[&str], is_short: bool, first: i64) -> Result<()> {
        let index = self.word(words, is_short)?;
        self.store(slot, first + index)
    }

    fn year_with_comma(&mut self) -> Result<i64> {
        let whole = self.text.0;
        let thousands = self.text.integer().filter(|_| self.text.eat(','));
        self.text.take_while(is_space);
        let start = Scanner(self.text.0.get(..3).unwrap_or(self.text.0));
        let mut window = start;
        let (Some(thousands), Some(rest)) = (thousands, window.integer()) else {
            return Err(self.invalid(whole));
        };
        self.text.eat_text(window.since(start));
        self.in_range(1000 * thousands + rest)
    }

    /// The longest that the text begins with.
    fn abbreviation(&mut self, env: &Env) -> Result<Option<Designation>> {
        let (session, letters) =
            (Session::of(env)?, { *self.text }.take_while(|it| it.is_ascii_alphabetic()));
        for word in
            (1..=letters.len().min(MAX_ABBREVIATION_LETTERS)).rev().map(|end| &letters[..end])
        {
            if let Some(meaning) = session.abbreviation(env, word) {
                self.text.eat_text(word);
                return Ok(Some(meaning));
            }
        }
        if letters.is_empty() { Ok(None) } else { Err(self.invalid(self.text.0)) }
    }

    fn zone(&mut self, env: &Env, found: &mut Gathered, follows_minus: bool) -> Result<()> {
        let field = self.pattern.field;
        if field != Field::ZoneHour && env.version() < Version::V17 {
            let name = self.pattern.spelling();
            return Err(error!(
                "0A000",
                "formatting field \"{name}\" is only supported in to_char"
            ));
        }
        if field == Field::Zone
            && let Some(meaning) = self.abbreviation(env)?
        {
            (found.zone, found.zone_sign) = (Some(meaning), 0);
            return Ok(());
        }
        let is_west =
            self.text.take_if(|it| "+- ".contains(it)).map_or(follows_minus, |sign| sign == '-');
        found.zone_sign = if is_west { -1 } else { 1 };
        self.number(&mut found.zone_hour, 2)?;
        if field != Field::ZoneHour && self.text.eat(':') {
            self.number(&mut found.zone_minute, 2)?;
        }
        Ok(())
    }

    fn take(&mut self, env: &Env, found: &mut Gathered, follows_minus: bool) -> Result<()> {
        let (field, width) = (self.pattern.field, self.pattern.name.len());
        found.has_12_hours |= matches!(field, Field::Hour12 | Field::Meridiem { .. });
        match field {
            Field::FixedFormat => return Ok(()),
            Field::Zone | Field::Offset | Field::ZoneHour => {
                return self.zone(env, found, follows_minus);
            }
            Field::ZoneMinute => {
                found.zone_sign = if found.zone_sign < 0 { -1 } else { 1 };
                return self.number(&mut found.zone_minute, 2).map(drop);
            }
            Field::Meridiem { has_dots } => {
                return self.choice(&mut found.pm, &meridiem_words(has_dots), false, 0);
            }
            Field::Era { has_dots } => {
                return self.choice(&mut found.bc, &era_words(has_dots), false, 0);
            }
            Field::MonthName { is_short } => {
                return self.choice(&mut found.month, &MONTHS, is_short, 1);
            }
            Field::RomanMonth => return self.choice(&mut found.month, &ROMAN_MONTHS, false, 1),
            Field::WeekdayName { is_short } => {
                self.choice(&mut found.weekday, &WEEKDAYS, is_short, 0)?;
                found.weekday += 1;
                return Ok(());
            }
            Field::Hour12 | Field::Hour24 => self.number(&mut found.hour, 2),
            Field::Minute => self.number(&mut found.minute, width),
            Field::Second => self.number(&mut found.second, width),
            Field::SecondOfDay => self.number(&mut found.second_of_day, width),
            Field::Millisecond => self.fraction(&mut found.millis, 3, 3),
            Field::Microsecond => self.fraction(&mut found.micros, 6, 6),
            Field::Fraction(digits) => {
                found.precision = Some(digits as i32);
                self.fraction(&mut found.micros, digits, 6)
            }
            Field::Century => self.number(&mut found.century, width),
            Field::Year(digits) | Field::IsoYear(digits) => {
                self.number(&mut found.year, digits).inspect(|taken| {
                    found.has_short_year = digits <= 2;
                    if digits < 4 && *taken < 4 {
                        found.year = near_2020(found.year);
                    }
                })
            }
            Field::YearWithComma => {
                found.has_short_year = false;
                self.year_with_comma()
                    .and_then(|year| self.store(&mut found.year, year))
                    .map(|()| width)
            }
            Field::Quarter => self.number(&mut 0, width),
            Field::Month => self.number(&mut found.month, width),
            Field::WeekOfYear | Field::IsoWeek => self.number(&mut found.week, width),
            Field::WeekOfMonth => self.number(&mut found.week_of_month, width),
            Field::Day => self.number(&mut found.day, width),
            Field::DayOfYear | Field::IsoDayOfYear => self.number(&mut found.day_of_year, 3),
            Field::Weekday => self.number(&mut found.weekday, width),
            Field::IsoWeekday => self.number(&mut found.weekday, 1).inspect(|_| {
                found.weekday = if found.weekday >= 7 { 1 } else { found.weekday + 1 };
            }),
            Field::Julian => self.number(&mut found.julian, width),
        }?;
        if self.pattern.ordinal.is_some() {
            self.text.take_any();
            self.text.take_any();
        }
        Ok(())
    }
}

fn near_2020(year: i64) -> i64 {
    year + match year {
        ..70 | 100..520 => 2000,
        70..100 => 1900,
        520..1000 => 1000,
        _ => 0,
    }
}

fn is_delimited(pattern: Pattern, next: Option<&Item>) -> bool {
    let digit_follows = match next {
        Some(Item::Pattern(next)) => next.field.begins_with_digit(),
        Some(Item::Literal(letter)) => is_digit(*letter),
        _ => false,
    };
    pattern.is_unpadded || pattern.ordinal.is_some() || !digit_follows
}

pub(super) fn read(env: &Env, template: &Template, whole: &str) -> Result<Gathered> {
    let (mut found, text, is_standard) =
        (Gathered::default(), &mut Scanner(whole), template.is_standard);
    // `surplus` counts the spaces and separators that were skipped beyond those of the template.
    let (mut is_fixed, mut surplus) = (is_standard, 0);
    for (index, item) in template.items.iter().enumerate() {
        if text.is_done() && is_standard {
            return Err(error!("22007", "input string is too short for datetime format"));
        } else if text.is_done() {
            break;
        }
        let field = if let Item::Pattern(pattern) = item { Some(pattern.field) } else { None };
        is_fixed |= field == Some(Field::FixedFormat);
        if !is_fixed && (index == 0 || field.is_some()) {
            surplus += text.take_while(is_space).len() as i64;
        }
        match *item {
            Item::Separator(letter) | Item::Literal(letter) if is_standard => {
                let what =
                    if matches!(item, Item::Separator(_)) { "separator" } else { "character" };
                text.take_if(|it| it == letter)
                    .ok_or_else(|| error!("22007", "unmatched format {what} \"{letter}\""))?;
            }
            Item::Separator(_) if !is_fixed => {
                surplus -= i64::from(text.take_if(is_separator).is_none())
            }
            Item::Literal(_) if !is_fixed && surplus > 0 => surplus -= 1,
            Item::Separator(_) | Item::Literal(_) => _ = text.take_any(),
            Item::Pattern(pattern) => {
                if pattern
                    .field
                    .is_of_iso_weeks()
                    .is_some_and(|is_iso| *found.has_iso_weeks.get_or_insert(is_iso) != is_iso)
                {
                    return Err(error!("22007", "invalid combination of date conventions")
                        .with_hint("Do not mix Gregorian and ISO week date conventions in a formatting template."));
                }
                let follows_minus = surplus > 0 && text.since(Scanner(whole)).ends_with('-');
                let is_delimited = is_delimited(pattern, template.items.get(index + 1));
                Match { text, pattern, is_delimited }.take(env, &mut found, follows_minus)?;
                if !is_fixed {
                    surplus = text.take_while(is_space).len() as i64;
                }
            }
        }
    }
    if is_standard && !text.0.chars().all(is_space) {
        return Err(error!(
            "22007",
            "trailing characters remain in input string after datetime format"
        ));
    }
    Ok(found)
}

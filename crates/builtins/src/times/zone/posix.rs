//! Zones in the POSIX form, as `CET-1CEST,M3.5.0,M10.5.0/3`. It allows more than jiff's does.

use std::ops::RangeInclusive;

use super::{Period, Zone};
use crate::times::calendar::{Civil, SECONDS_PER_DAY, is_leap, new_year, weekday};
use crate::times::scanner::{Scanner, is_digit};

const DEFAULT_RULES: &str = ",M3.2.0,M11.1.0";
/// The cycle into which a zone folds times, and a year on each side.
const YEARS: RangeInclusive<i64> = 2099..=2500;

enum Day {
    IgnoringLeap(i64),
    FromZero(i64),
    InMonth { month: i64, week: i64, weekday: i64 },
}

struct Rule {
    day: Day,
    time: i64,
}

impl Rule {
    fn parse(text: &mut Scanner<'_>) -> Option<Self> {
        let day = if text.eat('J') {
            Day::IgnoringLeap(number(text, 1..=365)?)
        } else if text.eat('M') {
            let month = number(text, 1..=12)?;
            let mut part = |range| text.eat('.').then(|| number(text, range))?;
            Day::InMonth { month, week: part(1..=5)?, weekday: part(0..=6)? }
        } else {
            Day::FromZero(number(text, 0..=365)?)
        };
        Some(Self { day, time: if text.eat('/') { seconds(text)? } else { 2 * 3600 } })
    }

    fn local_second(&self, year: i64) -> i64 {
        let days = match self.day {
            Day::IgnoringLeap(day) => {
                new_year(year) + day - 1 + i64::from(day >= 60 && is_leap(year))
            }
            Day::FromZero(day) => new_year(year) + day,
            Day::InMonth { month, week, weekday: wanted } => {
                let first = Civil { year, month, day: 1 };
                let later = (wanted - weekday(first.days())).rem_euclid(7) + 7 * (week - 1);
                first.days() + if later < first.month_length() { later } else { later - 7 }
            }
        };
        days * SECONDS_PER_DAY + self.time
    }
}

fn number(text: &mut Scanner<'_>, range: RangeInclusive<i64>) -> Option<i64> {
    text.digits()?.try_into().ok().filter(|number| range.contains(number))
}

fn seconds(text: &mut Scanner<'_>) -> Option<i64> {
    let (is_negative, mut total) = (text.sign(), number(text, 0..=167)? * 3600);
    for (unit, most) in [(60, 59), (1, 60)] {
        if text.eat(':') {
            total += unit * number(text, 0..=most)?;
        }
    }
    Some(if is_negative { -total } else { total })
}

fn abbreviation(text: &mut Scanner<'_>) -> Option<String> {
    if text.eat('<') {
        let quoted = text.take_while(|letter| letter != '>');
        return text.eat('>').then(|| quoted.into());
    }
    Some(text.take_while(|letter| !is_digit(letter) && !",+-".contains(letter)).into())
}

pub(super) fn parse(name: &str) -> Option<Zone> {
    if name.starts_with(':') {
        return None;
    }
    let text = &mut Scanner(name);
    let standard =
        Period { abbreviation: abbreviation(text)?, offset: -seconds(text)?, is_dst: false };
    if text.is_done() {
        return Some(Zone::new(name, standard));
    }
    let begins_rules = |letter| matches!(letter, ',' | ';');
    let abbreviation = abbreviation(text).filter(|it| !it.is_empty())?;
    let has_offset = !text.is_done() && !text.sees(begins_rules);
    let offset = if has_offset { -seconds(text)? } else { standard.offset + 3600 };
    let summer = Period { offset, is_dst: true, abbreviation };
    if text.is_done() {
        text.0 = DEFAULT_RULES;
    }
    let start = text.take_if(begins_rules).and_then(|_| Rule::parse(text))?;
    let end = text.eat(',').then(|| Rule::parse(text))?.filter(|_| text.is_done())?;

    let mut changes = Vec::new();
    for year in YEARS {
        let from = start.local_second(year) - standard.offset;
        let until = end.local_second(year) - summer.offset;
        let whole_year = (new_year(year + 1) - new_year(year)) * SECONDS_PER_DAY;
        if until < from
            || (1..whole_year + summer.offset - standard.offset).contains(&(until - from))
        {
            changes.extend([(from, &summer), (until, &standard)]);
        }
    }
    changes.sort_by_key(|(second, _)| *second);
    let mut zone = Zone::new(name, if changes.is_empty() { &summer } else { &standard }.clone());
    changes.into_iter().for_each(|(second, period)| zone.begin(second, period));
    Some(Zone { has_no_history: true, ..zone })
}

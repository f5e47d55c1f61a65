//! The templates of `to_char`, `to_date` and `to_timestamp`.

mod read;
mod resolve;
mod write;

use std::sync::Arc;

use pgsluice_datum::prelude::*;

use self::write::Subject;
use super::modifiers::{round_time, round_timestamp};
use super::scanner::{Scanner, is_space};
use super::session::session_zone;
use super::values::{Interval, TimeTz, is_finite, timestamp};

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Hour12,
    Hour24,
    Minute,
    Second,
    Millisecond,
    Microsecond,
    Fraction(usize),
    SecondOfDay,
    Meridiem {
        has_dots: bool,
    },
    Era {
        has_dots: bool,
    },
    Century,
    /// With that many digits.
    Year(usize),
    IsoYear(usize),
    YearWithComma,
    Quarter,
    Month,
    MonthName {
        is_short: bool,
    },
    RomanMonth,
    WeekOfYear,
    WeekOfMonth,
    IsoWeek,
    Day,
    DayOfYear,
    IsoDayOfYear,
    Weekday,
    IsoWeekday,
    WeekdayName {
        is_short: bool,
    },
    Julian,
    Zone,
    ZoneHour,
    ZoneMinute,
    Offset,
    FixedFormat,
}

/// A name comes before any that it begins with.
const FIELDS: [(&str, Field); 54] = [
    ("A.D.", Field::Era { has_dots: true }),
    ("A.M.", Field::Meridiem { has_dots: true }),
    ("AD", Field::Era { has_dots: false }),
    ("AM", Field::Meridiem { has_dots: false }),
    ("B.C.", Field::Era { has_dots: true }),
    ("BC", Field::Era { has_dots: false }),
    ("CC", Field::Century),
    ("DAY", Field::WeekdayName { is_short: false }),
    ("DDD", Field::DayOfYear),
    ("DD", Field::Day),
    ("DY", Field::WeekdayName { is_short: true }),
    ("D", Field::Weekday),
    ("FF1", Field::Fraction(1)),
    ("FF2", Field::Fraction(2)),
    ("FF3", Field::Fraction(3)),
    ("FF4", Field::Fraction(4)),
    ("FF5", Field::Fraction(5)),
    ("FF6", Field::Fraction(6)),
    ("FX", Field::FixedFormat),
    ("HH24", Field::Hour24),
    ("HH12", Field::Hour12),
    ("HH", Field::Hour12),
    ("IDDD", Field::IsoDayOfYear),
    ("ID", Field::IsoWeekday),
    ("IW", Field::IsoWeek),
    ("IYYY", Field::IsoYear(4)),
    ("IYY", Field::IsoYear(3)),
    ("IY", Field::IsoYear(2)),
    ("I", Field::IsoYear(1)),
    ("J", Field::Julian),
    ("MI", Field::Minute),
    ("MM", Field::Month),
    ("MONTH", Field::MonthName { is_short: false }),
    ("MON", Field::MonthName { is_short: true }),
    ("MS", Field::Millisecond),
    ("OF", Field::Offset),
    ("P.M.", Field::Meridiem { has_dots: true }),
    ("PM", Field::Meridiem { has_dots: false }),
    ("Q", Field::Quarter),
    ("RM", Field::RomanMonth),
    ("SSSSS", Field::SecondOfDay),
    ("SSSS", Field::SecondOfDay),
    ("SS", Field::Second),
    ("TZH", Field::ZoneHour),
    ("TZM", Field::ZoneMinute),
    ("TZ", Field::Zone),
    ("US", Field::Microsecond),
    ("WW", Field::WeekOfYear),
    ("W", Field::WeekOfMonth),
    ("Y,YYY", Field::YearWithComma),
    ("YYYY", Field::Year(4)),
    ("YYY", Field::Year(3)),
    ("YY", Field::Year(2)),
    ("Y", Field::Year(1)),
];

const ROMAN_MONTHS: [&str; 12] =
    ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"];

/// For false and for true.
fn meridiem_words(has_dots: bool) -> [&'static str; 2] {
    if has_dots { ["A.M.", "P.M."] } else { ["AM", "PM"] }
}

fn era_words(has_dots: bool) -> [&'static str; 2] {
    if has_dots { ["A.D.", "B.C."] } else { ["AD", "BC"] }
}

impl Field {
    fn is_name(self) -> bool {
        matches!(self, Self::MonthName { .. } | Self::WeekdayName { .. })
    }

    fn is_of_zone(self) -> bool {
        matches!(self, Self::Zone | Self::ZoneHour | Self::ZoneMinute | Self::Offset)
    }

    fn is_of_time(self) -> bool {
        use Field::*;
        matches!(
            self,
            Hour12
                | Hour24
                | Minute
                | Second
                | Millisecond
                | Microsecond
                | Fraction(_)
                | SecondOfDay
                | Meridiem { .. }
        )
    }

    fn is_of_date(self) -> bool {
        !self.is_of_time()
            && !self.is_of_zone()
            && !matches!(self, Self::FixedFormat | Self::IsoWeek)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Case {
    Upper,
    Lower,
    Capitalized,
}

impl Case {
    fn letters(self, word: &str) -> impl Iterator<Item = char> {
        word.chars().enumerate().map(move |(index, letter)| match (self, index) {
            (Self::Upper, _) | (Self::Capitalized, 0) => letter.to_ascii_uppercase(),
            _ => letter.to_ascii_lowercase(),
        })
    }
}

#[derive(Clone, Copy)]
struct Pattern {
    field: Field,
    name: &'static str,
    case: Case,
    /// `FM`.
    is_unpadded: bool,
    /// `TM`.
    is_translated: bool,
    /// `TH` or `th`.
    ordinal: Option<Case>,
}

impl Pattern {
    fn take(env: &Env, text: &mut Scanner<'_>) -> Result<Option<Self>> {
        let is_unpadded = text.eat_text("FM") || text.eat_text("fm");
        let is_translated = !is_unpadded && (text.eat_text("TM") || text.eat_text("tm"));
        let spelling = |(name, field): (&'static str, Field)| {
            let start =
                text.0.get(..name.len()).filter(|start| start.eq_ignore_ascii_case(name))?;
            let case = [Case::Upper, Case::Lower, Case::Capitalized]
                .into_iter()
                .find(|case| case.letters(name).eq(start.chars()))?;
            let is_known = match case {
                Case::Upper => true,
                Case::Lower => {
                    env.version() >= Version::V15 || !field.is_of_zone() || field == Field::Zone
                }
                Case::Capitalized => field.is_name(),
            };
            is_known.then_some((name, field, case))
        };
        let Some((name, field, case)) = FIELDS.into_iter().find_map(spelling) else {
            return Ok(None);
        };
        text.eat_in_any_case(name);
        let suffixes = [("TH", Some(Case::Upper)), ("th", Some(Case::Lower)), ("SP", None)];
        let ordinal =
            suffixes.into_iter().find(|(suffix, _)| text.eat_text(suffix)).and_then(|it| it.1);
        let locale = env.setting("lc_time");
        let is_english = matches!(locale.split(['_', '.']).next(), Some("" | "C" | "POSIX" | "en"));
        if is_translated && field.is_name() && !is_english {
            return Err(error!(
                "0A000",
                "names of days and months in locale \"{locale}\" are not supported"
            ));
        }
        Ok(Some(Self { field, name, case, is_unpadded, is_translated, ordinal }))
    }

    fn spelling(self) -> String {
        self.case.letters(self.name).collect()
    }
}

#[derive(Clone, Copy)]
enum Item {
    Pattern(Pattern),
    /// A space or punctuation.
    Separator(char),
    Literal(char),
}

fn is_separator(letter: char) -> bool {
    letter.is_ascii_punctuation() || is_space(letter)
}

struct Template {
    items: Vec<Item>,
    /// The text must match exactly, as the SQL standard has it.
    is_standard: bool,
}

impl Template {
    fn parse(env: &Env, template: &str, is_standard: bool) -> Result<Self> {
        check_size(template.len().saturating_mul(size_of::<Item>()))?;
        let (mut items, text) = (Vec::new(), &mut Scanner(template));
        while !text.is_done() {
            env.check_cancelled()?;
            if let Some(pattern) = Pattern::take(env, text)? {
                items.push(Item::Pattern(pattern));
                continue;
            }
            match text.take_any() {
                None => {}
                Some('"') => {
                    while let Some(letter) = text.take_any().filter(|letter| *letter != '"') {
                        let escaped = if letter == '\\' { text.take_any() } else { None };
                        items.push(Item::Literal(escaped.unwrap_or(letter)));
                    }
                }
                Some(letter) if is_standard && !"-./,':; ".contains(letter) => {
                    return Err(error!("22007", "invalid datetime format separator: \"{letter}\""));
                }
                Some('\\') if text.eat('"') => items.push(Item::Separator('"')),
                Some(letter) if is_separator(letter) => items.push(Item::Separator(letter)),
                Some(letter) => items.push(Item::Literal(letter)),
            }
        }
        Ok(Self { items, is_standard })
    }

    fn of(call: &Call<'_>, template: &Datum) -> Result<Arc<Self>> {
        call.memo(std::slice::from_ref(template), || Self::parse(call, template.str()?, false))
    }

    fn has(&self, is_wanted: fn(Field) -> bool) -> bool {
        self.items.iter().any(|item| matches!(item, Item::Pattern(it) if is_wanted(it.field)))
    }
}

/// A value of the type that its template's fields call for.
pub(crate) struct Templated {
    pub ty: u32,
    pub value: Datum,
    /// In seconds east of Greenwich, if the type has a zone.
    pub offset: Option<i64>,
}

/// In the SQL standard's strict way, which JSON paths use.
pub(crate) fn parse_by_template(env: &Env, text: &str, template: &str) -> Result<Templated> {
    let template = Template::parse(env, template, true)?;
    let found = read::read(env, &template, text)?.resolve(text)?;
    let (modifier, offset) = (found.precision, found.offset);
    let stamp =
        |offset| round_timestamp(timestamp(found.local.instant(offset))?, modifier).map(Datum::Int);
    let time = round_time(found.local.time, modifier);
    let (ty, value) =
        match (template.has(Field::is_of_date), template.has(Field::is_of_time), offset) {
            (true, true, Some(offset)) => (type_oid::TIMESTAMPTZ, stamp(offset)?),
            (true, true, None) => (type_oid::TIMESTAMP, stamp(0)?),
            (true, false, None) => (type_oid::DATE, Datum::Int(found.date(text)?.into())),
            (false, true, Some(offset)) => (type_oid::TIMETZ, TimeTz { time, offset }.stored()),
            (false, true, None) => (type_oid::TIME, Datum::Int(time)),
            (true, false, Some(_)) => {
                return Err(error!("22007", "datetime format is zoned but not timed"));
            }
            (false, false, _) => {
                return Err(error!("22007", "datetime format is not dated and not timed"));
            }
        };
    Ok(Templated { ty, value, offset })
}

/// Null for an infinite value, and for an empty template.
fn to_char(
    call: &Call<'_>,
    subject: Option<Subject<'_>>,
    template: &Datum,
) -> Result<Option<String>> {
    match subject {
        Some(subject) if !template.bytes()?.is_empty() => {
            subject.write(&*Template::of(call, template)?).map(Some)
        }
        _ => Ok(None),
    }
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "timestamp_to_char" (value: i64, template: &Datum) =>
            to_char(call, is_finite(value).then(|| Subject::of_timestamp(value, None)), template);
        "timestamptz_to_char" (value: i64, template: &Datum) => {
            let zone = session_zone(call)?;
            to_char(call, is_finite(value).then(|| Subject::of_timestamp(value, Some(zone.period_at(value)))), template)?
        };
        "interval_to_char" (value: Interval, template: &Datum) =>
            to_char(call, value.infinity().is_none().then(|| Subject::of_interval(value.span())), template);
        "to_date" (text: &str, template: &Datum) =>
            read::read(call, &*Template::of(call, template)?, text)?.resolve(text)?.date(text);
        "to_timestamp" (text: &str, template: &Datum) => {
            let found = read::read(call, &*Template::of(call, template)?, text)?.resolve(text)?;
            let zone = session_zone(call)?;
            let offset = found.offset.unwrap_or_else(|| zone.offset_of(found.local));
            round_timestamp(timestamp(found.local.instant(offset))?, found.precision)
        };
    }
}

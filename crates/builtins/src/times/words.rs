//! The words in dates and intervals, and the names of units. All are looked up in lower case.

use super::calendar::{MONTHS, WEEKDAYS};
use super::values::Infinity;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Unit {
    Microsecond,
    Millisecond,
    Second,
    Minute,
    Hour,
    Day,
    Week,
    Month,
    Quarter,
    Year,
    Decade,
    Century,
    Millennium,
    Zone,
    ZoneHour,
    ZoneMinute,
    Weekday,
    IsoWeekday,
    DayOfYear,
    IsoYear,
    Julian,
    Epoch,
}

impl Unit {
    /// Those of intervals and of `date_trunc`. Only the first ten letters count.
    pub fn named(word: &str) -> Option<Self> {
        Some(match word.get(..10).unwrap_or(word) {
            "us" | "usec" | "usecs" | "usecond" | "useconds" | "microsecon" => Self::Microsecond,
            "ms" | "msec" | "msecs" | "msecond" | "mseconds" | "millisecon" => Self::Millisecond,
            "s" | "sec" | "secs" | "second" | "seconds" => Self::Second,
            "m" | "min" | "mins" | "minute" | "minutes" => Self::Minute,
            "h" | "hr" | "hrs" | "hour" | "hours" => Self::Hour,
            "d" | "day" | "days" => Self::Day,
            "w" | "week" | "weeks" => Self::Week,
            "mon" | "mons" | "month" | "months" => Self::Month,
            "qtr" | "quarter" => Self::Quarter,
            "y" | "yr" | "yrs" | "year" | "years" => Self::Year,
            "dec" | "decs" | "decade" | "decades" => Self::Decade,
            "c" | "cent" | "century" | "centuries" => Self::Century,
            "mil" | "mils" | "millennium" | "millennia" => Self::Millennium,
            "timezone" => Self::Zone,
            "timezone_h" => Self::ZoneHour,
            "timezone_m" => Self::ZoneMinute,
            _ => return None,
        })
    }

    /// If it is a whole number of them.
    pub fn years(self) -> Option<i64> {
        match self {
            Self::Year => Some(1),
            Self::Decade => Some(10),
            Self::Century => Some(100),
            Self::Millennium => Some(1000),
            _ => None,
        }
    }

    /// If it is shorter than a day.
    pub fn micros(self) -> Option<i64> {
        use super::calendar::{HOUR, MINUTE, SECOND};
        match self {
            Self::Microsecond => Some(1),
            Self::Millisecond => Some(1000),
            Self::Second => Some(SECOND),
            Self::Minute => Some(MINUTE),
            Self::Hour => Some(HOUR),
            _ => None,
        }
    }
}

/// A word that stands for a value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Special {
    Now,
    DaysFromToday(i64),
    Midnight,
    Epoch,
    Infinite(Infinity),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Word {
    Special(Special),
    Month(i64),
    Weekday,
    Meridiem { is_pm: bool },
    Era { is_bc: bool },
    DaylightSaving,
    Label(Unit),
    TimeFollows,
    Noise,
}

impl Word {
    pub fn named(word: &str) -> Option<Self> {
        let is_meant =
            |name: &&str| word.eq_ignore_ascii_case(name) || word.eq_ignore_ascii_case(&name[..3]);
        Some(match word {
            "now" => Self::Special(Special::Now),
            "yesterday" => Self::Special(Special::DaysFromToday(-1)),
            "today" => Self::Special(Special::DaysFromToday(0)),
            "tomorrow" => Self::Special(Special::DaysFromToday(1)),
            "allballs" => Self::Special(Special::Midnight),
            "epoch" => Self::Special(Special::Epoch),
            "infinity" | "+infinity" => Self::Special(Special::Infinite(Infinity::Positive)),
            "-infinity" => Self::Special(Special::Infinite(Infinity::Negative)),
            "am" | "pm" => Self::Meridiem { is_pm: word == "pm" },
            "ad" | "bc" => Self::Era { is_bc: word == "bc" },
            "dst" => Self::DaylightSaving,
            "t" => Self::TimeFollows,
            "at" | "on" => Self::Noise,
            "y" => Self::Label(Unit::Year),
            "m" => Self::Label(Unit::Month),
            "d" => Self::Label(Unit::Day),
            "h" => Self::Label(Unit::Hour),
            "mm" => Self::Label(Unit::Minute),
            "s" => Self::Label(Unit::Second),
            "dow" => Self::Label(Unit::Weekday),
            "isodow" => Self::Label(Unit::IsoWeekday),
            "doy" => Self::Label(Unit::DayOfYear),
            "isoyear" => Self::Label(Unit::IsoYear),
            "j" | "jd" | "julian" => Self::Label(Unit::Julian),
            "sept" => Self::Month(9),
            "tues" | "weds" | "thur" | "thurs" => Self::Weekday,
            _ if WEEKDAYS.iter().any(is_meant) => Self::Weekday,
            _ => Self::Month(MONTHS.iter().position(is_meant)? as i64 + 1),
        })
    }
}

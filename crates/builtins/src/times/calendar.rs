//! The Gregorian calendar and the clock, with no limit on years.

pub(super) use pgsluice_values::stored::{MICROS_PER_DAY as DAY, MICROS_PER_SECOND as SECOND};

pub(super) const MINUTE: i64 = 60 * SECOND;
pub(super) const HOUR: i64 = 60 * MINUTE;
pub(super) const SECONDS_PER_DAY: i64 = DAY / SECOND;
/// The calendar repeats after 400 years, and so do the days of the week.
pub(super) const CYCLE_DAYS: i64 = 146_097;
pub(super) const JULIAN_2000: i64 = 2_451_545;
pub(super) const UNIX_EPOCH_DAY: i64 = -(pgsluice_values::stored::EPOCH_UNIX_DAYS as i64);
const JANUARY_AND_FEBRUARY_2000: i64 = 60;

pub(super) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(super) const WEEKDAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

#[derive(Clone, Copy)]
pub(super) struct Civil {
    pub year: i64,
    pub month: i64,
    pub day: i64,
}

/// The sums count in years that begin on 1 March: the leap day is last, and five months take 153 days.
impl Civil {
    pub fn of(days: i64) -> Self {
        let quarters = 4 * (days - JANUARY_AND_FEBRUARY_2000) + 3;
        let century = quarters.div_euclid(CYCLE_DAYS);
        let quarters = quarters.rem_euclid(CYCLE_DAYS) | 3;
        let (year, fifths) = (2000 + 100 * century + quarters / 1461, quarters % 1461 / 4 * 5 + 2);
        let from_january = fifths / 153 + 2;
        Self {
            year: year + from_january / 12,
            month: from_january % 12 + 1,
            day: fifths % 153 / 5 + 1,
        }
    }

    /// A day past the end of its month runs into the next.
    pub fn days(self) -> i64 {
        let is_early = i64::from(self.month <= 2);
        let (year, month) = (self.year - 2000 - is_early, self.month - 3 + 12 * is_early);
        let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
        365 * year + leap_days + (153 * month + 2).div_euclid(5) + self.day - 1
            + JANUARY_AND_FEBRUARY_2000
    }

    pub fn month_length(self) -> i64 {
        match self.month {
            2 => 28 + i64::from(is_leap(self.year)),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        }
    }

    pub fn exists(self) -> bool {
        (1..=12).contains(&self.month) && (1..=self.month_length()).contains(&self.day)
    }

    /// It stops at the last day of a shorter month.
    pub fn plus_months(self, months: i64) -> Self {
        let months = self.month - 1 + months;
        let moved = Self {
            year: self.year + months.div_euclid(12),
            month: months.rem_euclid(12) + 1,
            ..self
        };
        Self { day: self.day.min(moved.month_length()), ..moved }
    }

    pub fn day_of_year(self) -> i64 {
        self.days() - new_year(self.year) + 1
    }
}

pub(super) fn is_leap(year: i64) -> bool {
    year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)
}

pub(super) fn new_year(year: i64) -> i64 {
    Civil { year, month: 1, day: 1 }.days()
}

/// As it is written beside AD or BC.
pub(super) fn year_of_era(year: i64) -> i64 {
    if year > 0 { year } else { 1 - year }
}

/// Sunday is 0.
pub(super) fn weekday(days: i64) -> i64 {
    (days + 6).rem_euclid(7)
}

/// Sunday is 7.
pub(super) fn iso_weekday(days: i64) -> i64 {
    (days + 5).rem_euclid(7) + 1
}

pub(super) fn monday(days: i64) -> i64 {
    days + 1 - iso_weekday(days)
}

pub(super) fn iso_new_year(year: i64) -> i64 {
    monday(new_year(year) + 3)
}

/// A week belongs to the year of its Thursday.
pub(super) fn iso_year(days: i64) -> i64 {
    Civil::of(monday(days) + 3).year
}

pub(super) fn iso_day_of_year(days: i64) -> i64 {
    days - iso_new_year(iso_year(days)) + 1
}

pub(super) fn iso_week(days: i64) -> i64 {
    (iso_day_of_year(days) + 6) / 7
}

/// All parts of a negative time are negative.
#[derive(Clone, Copy, Default)]
pub(super) struct Clock {
    pub hour: i64,
    pub minute: i64,
    pub second: i64,
    pub fraction: i64,
}

impl Clock {
    pub fn of(micros: i64) -> Self {
        Self {
            hour: micros / HOUR,
            minute: micros / MINUTE % 60,
            second: micros / SECOND % 60,
            fraction: micros % SECOND,
        }
    }

    pub fn micros(self) -> i128 {
        let parts =
            [(self.hour, HOUR), (self.minute, MINUTE), (self.second, SECOND), (self.fraction, 1)];
        parts.into_iter().map(|(count, unit)| i128::from(count) * i128::from(unit)).sum()
    }

    /// None unless it is a time of day. A leap second and 24:00 are.
    pub fn time_of_day(self) -> Option<i64> {
        let is_sound =
            self.hour >= 0 && (0..60).contains(&self.minute) && (0..=60).contains(&self.second);
        i64::try_from(self.micros()).ok().filter(|micros| is_sound && *micros <= DAY)
    }
}

/// What a wall clock and a calendar show.
#[derive(Clone, Copy)]
pub(super) struct Local {
    pub days: i64,
    pub time: i64,
}

impl Local {
    pub fn of(timestamp: i64, offset: i64) -> Self {
        let time = timestamp.rem_euclid(DAY) + offset * SECOND;
        Self { days: timestamp.div_euclid(DAY) + time.div_euclid(DAY), time: time.rem_euclid(DAY) }
    }

    pub fn date(self) -> Civil {
        Civil::of(self.days)
    }

    pub fn seconds(self) -> i64 {
        self.days * SECONDS_PER_DAY + self.time / SECOND
    }

    /// It may lie outside the range of timestamps.
    pub fn instant(self, offset: i64) -> i128 {
        i128::from(self.days) * i128::from(DAY) + i128::from(self.time - offset * SECOND)
    }
}

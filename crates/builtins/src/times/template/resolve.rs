//! Makes a date and a time of the fields that a template found.

use pgsluice_datum::prelude::*;

use crate::times::calendar::{Civil, Clock, JULIAN_2000, Local, SECOND, iso_new_year, new_year};
use crate::times::input::Fault;
use crate::times::values::{OFFSET_LIMIT, valid_date};
use crate::times::zone::Designation;

/// A field that is zero counts as missing.
#[derive(Default)]
pub(super) struct Gathered {
    pub bc: i64,
    pub century: i64,
    pub year: i64,
    pub has_short_year: bool,
    pub month: i64,
    pub week: i64,
    pub week_of_month: i64,
    pub day: i64,
    pub day_of_year: i64,
    /// Sunday is 1.
    pub weekday: i64,
    pub julian: i64,
    pub has_iso_weeks: Option<bool>,
    pub has_12_hours: bool,
    pub pm: i64,
    pub hour: i64,
    pub minute: i64,
    pub second: i64,
    pub second_of_day: i64,
    pub millis: i64,
    pub micros: i64,
    pub precision: Option<i32>,
    pub zone_sign: i64,
    pub zone_hour: i64,
    pub zone_minute: i64,
    pub zone: Option<Designation>,
}

pub(super) struct Resolved {
    pub local: Local,
    pub offset: Option<i64>,
    /// As a type modifier.
    pub precision: i32,
}

impl Resolved {
    pub fn date(&self, text: &str) -> Result<i32> {
        valid_date(self.local.days).ok_or_else(|| error!("22008", "date out of range: \"{text}\""))
    }
}

fn given(field: i64) -> Option<i64> {
    (field != 0).then_some(field)
}

impl Gathered {
    fn clock(&self) -> Result<Clock> {
        let whole = Clock::of(self.second_of_day * SECOND);
        let mut hour = given(self.hour).unwrap_or(whole.hour);
        if self.has_12_hours {
            if !(1..=12).contains(&hour) {
                return Err(error!("22007", "hour \"{hour}\" is invalid for the 12-hour clock")
                    .with_hint("Use the 24-hour clock, or give an hour between 1 and 12."));
            }
            hour = hour % 12 + 12 * self.pm;
        }
        let (minute, second) = (
            given(self.minute).unwrap_or(whole.minute),
            given(self.second).unwrap_or(whole.second),
        );
        Ok(Clock { hour, minute, second, fraction: 1000 * self.millis + self.micros })
    }

    fn year(&self) -> Option<i64> {
        let sign = 1 - 2 * self.bc;
        let (century, in_century) = (sign * self.century, self.year % 100);
        let year = match (given(self.year), given(century)) {
            (None, None) => return None,
            (None, Some(1..)) => 100 * (century - 1) + 1,
            (None, Some(_)) => 100 * century,
            (Some(_), Some(_)) if self.has_short_year => match in_century {
                0 => 100 * century,
                _ => 100 * century + century.signum() * (in_century - 100),
            },
            (Some(year), _) => sign * year,
        };
        Some(year + i64::from(year < 0))
    }

    /// None if a field is out of range.
    fn days(&self) -> Result<Option<i64>> {
        let is_iso = self.has_iso_weeks == Some(true);
        let mut date = Civil { year: self.year().unwrap_or(0), month: 1, day: 1 };
        let mut day_of_year = given(self.day_of_year);
        let mut is_counted = self.julian != 0;
        if is_counted {
            date = Civil::of(self.julian - JULIAN_2000);
        }
        match given(self.week).map(|week| 7 * (week - 1)) {
            Some(passed) if is_iso => {
                let from_monday = given(self.weekday)
                    .map_or(0, |weekday| if weekday > 1 { weekday - 2 } else { 6 });
                (date, is_counted) =
                    (Civil::of(iso_new_year(date.year) + passed + from_monday), true);
            }
            Some(passed) => day_of_year = Some(passed + 1),
            None => {}
        }
        date.day = given(self.week_of_month)
            .map(|week| 7 * week - 6)
            .or(given(self.day))
            .unwrap_or(date.day);
        date.month = given(self.month).unwrap_or(date.month);
        if let Some(day) = day_of_year.filter(|_| date.month <= 1 || date.day <= 1) {
            if date.year == 0 && self.bc == 0 {
                return Err(error!(
                    "22007",
                    "cannot calculate day of year without year information"
                ));
            }
            date = match is_iso {
                true => Civil::of(iso_new_year(date.year) + day - 1),
                false => completed(date, day),
            };
        }
        // With no year, the end of February is not checked, nor that of any other month.
        let has_year = is_counted || self.year().is_some();
        let is_sound = (1..=12).contains(&date.month)
            && (1..=31).contains(&date.day)
            && (!has_year || date.exists());
        Ok((is_sound && i32::try_from(date.year).is_ok()).then(|| date.days()))
    }

    pub fn resolve(self, text: &str) -> Result<Resolved> {
        let (clock, days) = (self.clock()?, self.days()?);
        let is_sound =
            clock.hour < 24 && clock.second < 60 && (0..SECOND).contains(&clock.fraction);
        let (Some(days), Some(time)) = (days, clock.time_of_day().filter(|_| is_sound)) else {
            return Err(Fault::Field.error("timestamp", text));
        };
        let local = Local { days, time };
        let offset = match given(self.zone_sign) {
            None => self.zone.map(|zone| zone.offset_of(local)),
            Some(sign)
                if (0..OFFSET_LIMIT / 3600).contains(&self.zone_hour)
                    && (0..60).contains(&self.zone_minute) =>
            {
                Some(sign * (3600 * self.zone_hour + 60 * self.zone_minute))
            }
            Some(_) => return Err(Fault::Displacement.error("timestamp", text)),
        };
        Ok(Resolved { local, offset, precision: self.precision.unwrap_or(-1) })
    }
}

/// The day of the year gives the month and the day, unless they are known to be past the first.
fn completed(date: Civil, day_of_year: i64) -> Civil {
    let counted = Civil::of(new_year(date.year) + day_of_year - 1);
    let (month, day) = match counted.year.cmp(&date.year) {
        std::cmp::Ordering::Less => (1, day_of_year),
        std::cmp::Ordering::Equal => (counted.month, counted.day),
        std::cmp::Ordering::Greater => (13, counted.days() - new_year(date.year + 1) + 1),
    };
    Civil {
        month: if date.month > 1 { date.month } else { month },
        day: if date.day > 1 { date.day } else { day },
        ..date
    }
}

//! The fields of a date and a time, and which of them a bare number is.

use super::{Fault, Parsed, fraction, fraction_in_micros, require, small_field};
use crate::times::calendar::{Civil, Clock, DAY, JULIAN_2000, new_year};
use crate::times::scanner::{Scanner, is_digit};
use crate::times::session::DateOrder;
use crate::times::words::Word;

/// No field may be given twice.
pub(super) fn fill<T>(slot: &mut Option<T>, value: T) -> Parsed {
    require(slot.replace(value).is_none(), Fault::Syntax)
}

#[derive(Clone, Copy, Default, PartialEq)]
enum YearForm {
    #[default]
    Full,
    TwoDigits,
    /// It comes from a Julian day, and no era applies.
    Astronomical,
}

#[derive(Default)]
pub(super) struct Fields {
    year: Option<i64>,
    year_form: YearForm,
    month: Option<i64>,
    day: Option<i64>,
    day_of_year: Option<i64>,
    pub has_month_name: bool,
    pub is_bc: Option<bool>,
    pub is_pm: Option<bool>,
    /// The hour, the minute and the second.
    time: Option<[i64; 3]>,
    fraction: i64,
}

impl Fields {
    pub fn has_any_date(&self) -> bool {
        self.year.or(self.month).or(self.day).is_some()
    }

    pub fn has_month_and_day(&self) -> bool {
        self.month.and(self.day).is_some()
    }

    pub fn has_date(&self) -> bool {
        self.year.is_some() && self.has_month_and_day()
    }

    pub fn has_time(&self) -> bool {
        self.time.is_some()
    }

    pub fn set_date(&mut self, Civil { year, month, day }: Civil) -> Parsed {
        require(!self.has_any_date(), Fault::Syntax)?;
        (self.year, self.month, self.day) = (Some(year), Some(month), Some(day));
        Ok(())
    }

    pub fn set_time(&mut self, Clock { hour, minute, second, fraction }: Clock) -> Parsed {
        self.fraction = fraction;
        fill(&mut self.time, [hour, minute, second])
    }

    pub fn set_julian_day(&mut self, day: i64) -> Parsed {
        self.year_form = YearForm::Astronomical;
        self.set_date(Civil::of(day - JULIAN_2000))
    }

    /// A fraction is the time of day.
    pub fn julian(&mut self, token: &str) -> Parsed {
        let text = &mut Scanner(token);
        self.set_julian_day(small_field(text)?)?;
        if text.is_done() {
            return Ok(());
        }
        self.set_time(Clock::of((fraction(text.0)? * DAY as f64) as i64))
    }

    /// A number that was taken for the month turns out to be the day.
    pub fn month_name(&mut self, month: i64) -> Parsed {
        if !self.has_month_name && self.day.is_none() {
            self.day = self.month.take_if(|number| (1..=31).contains(number));
        }
        self.has_month_name = true;
        fill(&mut self.month, month)
    }

    /// As `2024-02-29` or `29-feb-24`. It must complete the date.
    pub fn joined_date(&mut self, token: &str, order: DateOrder) -> Parsed {
        let (mut numbers, mut has_month_name, text) = (Vec::new(), false, &mut Scanner(token));
        while !text.is_done() {
            text.take_while(|it| !it.is_ascii_alphanumeric());
            if text.sees(is_digit) {
                numbers.push(text.take_while(is_digit));
            } else {
                let Some(Word::Month(month)) =
                    Word::named(text.take_while(|it| it.is_ascii_alphabetic()))
                else {
                    return Err(Fault::Syntax);
                };
                fill(&mut self.month, month)?;
                has_month_name = true;
            }
            // Even a letter or a digit ends a part of the other kind, and is lost.
            text.take_any();
        }
        let had_time = self.has_time();
        numbers.into_iter().try_for_each(|number| self.number(number, order, has_month_name))?;
        require(self.has_date() && !had_time && !self.has_time(), Fault::Syntax)
    }

    /// It is the next field that is missing.
    pub fn number(&mut self, token: &str, order: DateOrder, has_month_name: bool) -> Parsed {
        let text = &mut Scanner(token);
        let value = small_field(text)?;
        require(token.starts_with(is_digit), Fault::Syntax)?;
        if !text.is_done() {
            self.fraction = fraction_in_micros(text.0)?;
        }
        let is_long = token.len() > 2;
        let is_year = is_long || order == DateOrder::Ymd;
        match (self.year, self.month, self.day) {
            (Some(_), None, None) if token.len() == 3 && (1..=366).contains(&value) => {
                (self.day_of_year, self.month, self.day) = (Some(value), Some(1), Some(1));
            }
            (None, None, None) if is_year => self.set_year(value, is_long),
            (None, None, None) if order == DateOrder::Dmy => self.day = Some(value),
            (None, None, _) | (Some(_), None, None) => self.month = Some(value),
            (None, Some(_), None) if has_month_name && is_year => self.set_year(value, is_long),
            (Some(day), Some(_), None)
                if has_month_name && is_long && self.year_form == YearForm::TwoDigits =>
            {
                self.day = Some(day);
                self.set_year(value, is_long);
            }
            (_, Some(_), None) => self.day = Some(value),
            (None, Some(_), Some(_)) => self.set_year(value, is_long),
            (Some(_), Some(_), Some(_)) => self.packed_time(token)?,
            (Some(_), None, Some(_)) => return Err(Fault::Syntax),
        }
        Ok(())
    }

    fn set_year(&mut self, year: i64, is_long: bool) {
        self.year = Some(year);
        self.year_form = if is_long { YearForm::Full } else { YearForm::TwoDigits };
    }

    /// Digits that run together: the date if it is still missing, or else the time.
    pub fn packed(&mut self, token: &str) -> Parsed {
        if self.has_date() || token.len() < 6 || !token.chars().all(is_digit) {
            return self.packed_time(token);
        }
        let (year, rest) = token.split_at(token.len() - 4);
        let [year, month, day] =
            [year, &rest[..2], &rest[2..]].map(|it| small_field(&mut Scanner(it)));
        if token.len() == 6 {
            self.year_form = YearForm::TwoDigits;
        }
        self.set_date(Civil { year: year?, month: month?, day: day? })
    }

    /// `hhmm` or `hhmmss`, and any fraction.
    pub fn packed_time(&mut self, token: &str) -> Parsed {
        let text = &mut Scanner(token);
        let digits = text.take_while(is_digit);
        require(matches!(digits.len(), 4 | 6), Fault::Syntax)?;
        if !text.is_done() {
            self.fraction = fraction_in_micros(text.0)?;
        }
        let pair = |at: usize| digits.get(at..at + 2).and_then(|it| it.parse().ok()).unwrap_or(0);
        fill(&mut self.time, [0, 2, 4].map(pair))
    }

    /// None if a field is missing. Those that are there must be in range all the same.
    pub fn date(&self) -> Parsed<Option<i64>> {
        let year = self.year.map(|year| match self.year_form {
            YearForm::Astronomical => Ok(year),
            _ if self.is_bc == Some(true) => require(year > 0, Fault::Field).map(|()| 1 - year),
            YearForm::TwoDigits => Ok(year + if year < 70 { 2000 } else { 1900 }),
            YearForm::Full => require(year > 0, Fault::Field).map(|()| year),
        });
        let year = year.transpose()?;
        if let (Some(year), Some(day)) = (year, self.day_of_year) {
            return Ok(Some(new_year(year) + day - 1));
        }
        let is_within = |field: Option<i64>, most| field.is_none_or(|it| (1..=most).contains(&it));
        require(is_within(self.month, 12) && is_within(self.day, 31), Fault::MonthOrDay)?;
        let (Some(year), Some(month), Some(day)) = (year, self.month, self.day) else {
            return Ok(None);
        };
        let date = Civil { year, month, day };
        require(date.exists(), Fault::Field).map(|()| Some(date.days()))
    }

    pub fn clock(&self) -> Parsed<Clock> {
        let [mut hour, minute, second] = self.time.unwrap_or_default();
        if let Some(is_pm) = self.is_pm {
            require(hour <= 12, Fault::Field)?;
            hour = hour % 12 + if is_pm { 12 } else { 0 };
        }
        Ok(Clock { hour, minute, second, fraction: self.fraction })
    }
}

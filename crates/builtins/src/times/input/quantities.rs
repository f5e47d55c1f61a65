//! An interval as numbers with units, or in the form of the SQL standard.

use pgsluice_datum::prelude::*;

use super::tokens::{Kind, Token, split};
use super::{Fault, INTERVAL_BYTES, Parsed, clock, field, fraction, require, small_field};
use crate::times::calendar::DAY;
use crate::times::modifiers::IntervalModifier;
use crate::times::scanner::Scanner;
use crate::times::values::{Infinity, Interval};
use crate::times::words::{Special, Unit, Word};

/// Both parts have the same sign.
#[derive(Clone, Copy)]
pub(super) struct Quantity {
    pub whole: i64,
    pub fraction: f64,
}

#[derive(Default)]
pub(super) struct Sum {
    pub years: i32,
    pub months: i32,
    pub days: i32,
    pub micros: i64,
    pub infinity: Option<Infinity>,
}

/// Both the product and the new total must fit.
fn add_to<T: TryFrom<i128> + Into<i128> + Copy>(total: &mut T, count: i64, size: i64) -> Parsed {
    let fit = |number: i128| T::try_from(number).map_err(|_| Fault::Field);
    *total = fit(fit(i128::from(count) * i128::from(size))?.into() + (*total).into())?;
    Ok(())
}

impl Sum {
    /// A fraction spills into the smaller units, but that of a year no further than months.
    pub fn add(&mut self, env: &Env, Quantity { whole, fraction }: Quantity, unit: Unit) -> Parsed {
        if let Some(size) = unit.micros() {
            add_to(&mut self.micros, whole, size)?;
            return self.add_micros(fraction * size as f64);
        }
        if let Some(size) = unit.years() {
            let months = fraction * size as f64 * 12.0;
            let months =
                if env.version() >= Version::V15 { months.round_ties_even() } else { months };
            add_to(&mut self.years, whole, size)?;
            return add_to(&mut self.months, months as i64, 1);
        }
        let days = match unit {
            Unit::Day => add_to(&mut self.days, whole, 1).map(|()| fraction),
            Unit::Week => add_to(&mut self.days, whole, 7).map(|()| fraction * 7.0),
            Unit::Month => add_to(&mut self.months, whole, 1).map(|()| fraction * 30.0),
            _ => Err(Fault::Syntax),
        }?;
        add_to(&mut self.days, days as i64, 1)?;
        self.add_micros(days.fract() * DAY as f64)
    }

    /// A half goes towards zero.
    fn add_micros(&mut self, micros: f64) -> Parsed {
        let rounded = if micros.fract().abs() > 0.5 { micros.round() } else { micros };
        add_to(&mut self.micros, rounded as i64, 1)
    }

    fn negated(self) -> Option<Self> {
        let [years, months, days] = [self.years, self.months, self.days].map(i32::checked_neg);
        Some(Self {
            years: years?,
            months: months?,
            days: days?,
            micros: self.micros.checked_neg()?,
            ..self
        })
    }
}

/// What the tokens to the right make of a number.
#[derive(Clone, Copy, PartialEq)]
enum Expected {
    Default,
    Implied(Unit),
    /// The unit is written, and still lacks its number.
    Named(Unit),
    NoNumber,
}

struct Reader<'a> {
    env: &'a Env,
    modifier: IntervalModifier,
    /// In the SQL standard, a leading minus with no other sign applies to all fields.
    is_all_negative: bool,
    sum: Sum,
    expected: Expected,
    /// A bit for each unit.
    seen: u32,
    is_ago: bool,
}

impl Reader<'_> {
    fn claim(&mut self, least: Unit, most: Unit) -> Parsed {
        let bits = (2 << most as u32) - (1 << least as u32);
        require(self.seen & bits == 0, Fault::Syntax)?;
        self.seen |= bits;
        Ok(())
    }

    fn clock_micros(&self, text: &str) -> Parsed<i64> {
        let clock = clock(text, self.modifier.is_minute_to_second())?;
        clock.micros().try_into().map_err(|_| Fault::Field)
    }

    /// It takes the place of any fraction of a day to its right.
    fn set_clock(&mut self, micros: i64, is_negative: bool) -> Parsed {
        self.sum.micros = if is_negative || self.is_all_negative { -micros } else { micros };
        self.expected = Expected::Implied(Unit::Day);
        self.claim(Unit::Microsecond, Unit::Hour)
    }

    fn number(&mut self, token: &str) -> Parsed {
        let (text, is_negative) = (&mut Scanner(token), token.starts_with('-'));
        let mut whole: i64 = field(text)?;
        let mut unit = match self.expected {
            Expected::Default => Some(self.modifier.least_unit()),
            Expected::Implied(unit) | Expected::Named(unit) => Some(unit),
            Expected::NoNumber => None,
        };
        if text.eat('-') {
            let months = small_field(text)?;
            require((0..12).contains(&months), Fault::Field)?;
            require(text.is_done(), Fault::Syntax)?;
            let years = std::mem::replace(&mut whole, if is_negative { -months } else { months });
            add_to(&mut whole, years, 12)?;
            unit = Some(Unit::Month);
        }
        let mut fraction = fraction(text.0)?;
        if is_negative || self.is_all_negative {
            (whole, fraction) = (if whole > 0 { -whole } else { whole }, -fraction);
        }
        let unit = unit.ok_or(Fault::Syntax)?;
        self.sum.add(self.env, Quantity { whole, fraction }, unit)?;
        self.expected = Expected::Implied(if unit == Unit::Hour { Unit::Day } else { unit });
        self.claim(
            if unit == Unit::Second && fraction != 0.0 { Unit::Microsecond } else { unit },
            unit,
        )
    }

    /// Before version 17, spare units and an early `ago` pass.
    fn is_lenient(&self) -> bool {
        self.env.version() < Version::V17
    }

    fn lacks_number(&self) -> bool {
        matches!(self.expected, Expected::Named(_)) && !self.is_lenient()
    }

    fn word(&mut self, text: &str, is_last: bool) -> Parsed {
        require(!self.lacks_number(), Fault::Syntax)?;
        self.expected = match (Unit::named(text), Word::named(text)) {
            (Some(unit), _) | (_, Some(Word::Label(unit))) => Expected::Named(unit),
            (_, Some(Word::Noise)) => Expected::Default,
            (_, Some(Word::Special(Special::Infinite(sign))))
                if is_last && Interval::can_be_infinite(self.env) =>
            {
                self.sum.infinity = Some(sign);
                self.claim(Unit::Microsecond, Unit::Millennium)?;
                Expected::NoNumber
            }
            _ if text == "ago" && (is_last || self.is_lenient()) => {
                self.is_ago = true;
                Expected::NoNumber
            }
            _ => return Err(Fault::Syntax),
        };
        Ok(())
    }
}

pub(super) fn parse(
    env: &Env,
    text: &str,
    modifier: IntervalModifier,
    is_standard: bool,
) -> Parsed<Sum> {
    let tokens = split(text, INTERVAL_BYTES)?;
    let (first, rest) = tokens.split_first().ok_or(Fault::Syntax)?;
    let is_all_negative = is_standard
        && first.text.starts_with('-')
        && !rest.iter().any(|it| it.text.starts_with(['+', '-']));
    let (sum, expected) = (Sum::default(), Expected::Default);
    let mut reader =
        Reader { env, modifier, is_all_negative, sum, expected, seen: 0, is_ago: false };
    // A unit follows its number, so the tokens are read from the right.
    for (index, Token { kind, text }) in tokens.iter().rev().enumerate() {
        match kind {
            Kind::Word => reader.word(text, index == 0),
            Kind::Clock => reader.set_clock(reader.clock_micros(text)?, false),
            Kind::Signed => match reader.clock_micros(&text[1..]) {
                Ok(micros) => reader.set_clock(micros, text.starts_with('-')),
                Err(_) => reader.number(text),
            },
            Kind::Number | Kind::Compound => reader.number(text),
        }?;
    }
    require(reader.seen != 0 && !reader.lacks_number(), Fault::Syntax)?;
    if reader.is_ago { reader.sum.negated().ok_or(Fault::Field) } else { Ok(reader.sum) }
}

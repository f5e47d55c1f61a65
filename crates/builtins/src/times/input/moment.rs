//! Gives a meaning to each token of a date, a time or a timestamp.

use pgsluice_datum::prelude::*;

use super::fields::{Fields, fill};
use super::tokens::{Kind, Token, split};
use super::{Fault, Parsed, clock, numeric_offset, require, small_field};
use crate::times::calendar::{Civil, Clock, Local, UNIX_EPOCH_DAY};
use crate::times::scanner::{Scanner, is_digit};
use crate::times::session::Session;
use crate::times::values::{Infinity, TimeTz};
use crate::times::words::{Special, Unit, Word};
use crate::times::zone::{Designation, Zone};

#[derive(Clone, Copy)]
pub(super) enum Moment {
    /// With its offset.
    Finite(Local, i64),
    Infinite(Infinity),
}

struct Reader<'a> {
    env: &'a Env,
    session: &'a Session,
    is_time_only: bool,
    fields: Fields,
    zone: Option<Designation>,
    /// A word that says what the next number is.
    label: Option<Word>,
    /// What a word stands for all by itself.
    whole: Option<Moment>,
    has_dst_word: bool,
    /// A word other than a month's name was taken, and no joined date may follow that.
    has_qualifier: bool,
    weekday: Option<()>,
}

impl<'a> Reader<'a> {
    fn new(env: &'a Env, session: &'a Session, is_time_only: bool) -> Self {
        Self {
            env,
            session,
            is_time_only,
            fields: Fields::default(),
            zone: None,
            label: None,
            whole: None,
            has_dst_word: false,
            has_qualifier: false,
            weekday: None,
        }
    }

    fn read(&mut self, tokens: &[Token<'_>]) -> Parsed {
        tokens.iter().try_for_each(|token| self.token(token))?;
        require(self.label.is_none(), Fault::Syntax)
    }

    fn token(&mut self, Token { kind, text }: &Token<'_>) -> Parsed {
        if let Some(label) = self.label.take_if(|_| !matches!(kind, Kind::Word | Kind::Signed)) {
            return self.labelled(label, *kind, text);
        }
        match kind {
            Kind::Word => self.word(text),
            Kind::Signed => self.set_offset(numeric_offset(text)?),
            Kind::Clock => self.clock(text),
            Kind::Number => self.number(text),
            Kind::Compound if !self.is_time_only && !self.fields.has_month_and_day() => {
                self.joined_date(text)
            }
            Kind::Compound if text.starts_with(is_digit) => self.packed_with_offset(text),
            Kind::Compound => {
                let zone = Zone::named(text).ok_or_else(|| Fault::Zone(text.to_string()))?;
                fill(&mut self.zone, Designation::Zone(zone))
            }
        }
    }

    fn labelled(&mut self, label: Word, kind: Kind, text: &str) -> Parsed {
        match (label, kind) {
            (Word::TimeFollows, Kind::Clock) => self.clock(text),
            (Word::TimeFollows, Kind::Number) => {
                small_field(&mut Scanner(text))?;
                self.fields.packed_time(text)
            }
            (Word::Label(Unit::Julian), Kind::Number) => self.fields.julian(text),
            (Word::Label(_), Kind::Number) if self.env.version() < Version::V16 => {
                Err(Fault::Unsupported)
            }
            _ if self.is_time_only => Err(Fault::Syntax),
            (Word::TimeFollows, _) => self.packed_with_offset(text),
            (Word::Label(Unit::Julian), Kind::Compound) => {
                let text = &mut Scanner(text);
                self.fields.set_julian_day(small_field(text)?)?;
                self.set_offset(numeric_offset(text.0)?)?;
                self.fields.set_time(Clock::default())
            }
            _ => Err(Fault::Syntax),
        }
    }

    fn set_offset(&mut self, offset: i64) -> Parsed {
        fill(&mut self.zone, Designation::offset(offset))
    }

    fn joined_date(&mut self, text: &str) -> Parsed {
        self.fields.joined_date(text, self.session.order)?;
        require(!self.has_qualifier, Fault::Syntax)
    }

    fn clock(&mut self, text: &str) -> Parsed {
        let clock = clock(text, false)?;
        require(self.is_time_only || clock.time_of_day().is_some(), Fault::Field)?;
        self.fields.set_time(clock)
    }

    /// As `040506-08`.
    fn packed_with_offset(&mut self, text: &str) -> Parsed {
        let at = text.find('-').filter(|_| !self.fields.has_time()).ok_or(Fault::Syntax)?;
        self.set_offset(numeric_offset(&text[at..])?)?;
        if self.is_time_only {
            self.fields.packed_time(&text[..at])
        } else {
            self.fields.packed(&text[..at])
        }
    }

    fn number(&mut self, text: &str) -> Parsed {
        let fields = &mut self.fields;
        match text.find('.') {
            _ if self.is_time_only => fields.packed_time(text),
            Some(_) if !fields.has_any_date() => self.joined_date(text),
            Some(3..) => fields.packed(text),
            _ if text.len() >= 6 && !(fields.has_any_date() && fields.has_time()) => {
                fields.packed(text)
            }
            _ => fields.number(text, self.session.order, fields.has_month_name),
        }
    }

    fn word(&mut self, text: &str) -> Parsed {
        if let Some(meaning) = self.session.abbreviation(self.env, text) {
            let is_dst = matches!(meaning, Designation::Offset { is_dst: true, .. });
            require(!(is_dst && self.has_dst_word), Fault::Syntax)?;
            self.has_qualifier |= is_dst || matches!(meaning, Designation::Abbreviation(..));
            return fill(&mut self.zone, meaning);
        }
        let Some(word) = Word::named(text) else {
            return fill(
                &mut self.zone,
                Designation::Zone(Zone::named(text).ok_or(Fault::Syntax)?),
            );
        };
        self.has_qualifier |= matches!(
            word,
            Word::Weekday | Word::Meridiem { .. } | Word::Era { .. } | Word::DaylightSaving
        );
        match word {
            Word::Noise => Ok(()),
            Word::Special(special) => self.special(special),
            Word::Month(_) | Word::Weekday if self.is_time_only => Err(Fault::Syntax),
            Word::Month(month) => self.fields.month_name(month),
            Word::Weekday => fill(&mut self.weekday, ()),
            Word::Meridiem { is_pm } => fill(&mut self.fields.is_pm, is_pm),
            Word::Era { is_bc } => fill(&mut self.fields.is_bc, is_bc),
            Word::DaylightSaving => self.daylight_saving(),
            Word::TimeFollows if !self.is_time_only && !self.fields.has_date() => {
                Err(Fault::Syntax)
            }
            Word::TimeFollows | Word::Label(_) => fill(&mut self.label, word),
        }
    }

    fn daylight_saving(&mut self) -> Parsed {
        require(!std::mem::replace(&mut self.has_dst_word, true), Fault::Syntax)?;
        if let Some(Designation::Offset { offset, is_dst }) = &mut self.zone {
            require(!*is_dst, Fault::Syntax)?;
            *offset += 3600;
        }
        Ok(())
    }

    fn special(&mut self, special: Special) -> Parsed {
        let now = self.session.now(self.env);
        match special {
            Special::Midnight => self.fields.set_time(Clock::default()).and(self.set_offset(0)),
            Special::Now if self.is_time_only => self.fields.set_time(Clock::of(now.time)),
            _ if self.is_time_only => Err(Fault::Syntax),
            Special::DaysFromToday(days) => self.fields.set_date(Civil::of(now.days + days)),
            Special::Now | Special::Epoch | Special::Infinite(_) => {
                self.whole = match special {
                    Special::Epoch => {
                        Some(Moment::Finite(Local { days: UNIX_EPOCH_DAY, time: 0 }, 0))
                    }
                    Special::Infinite(sign) => Some(Moment::Infinite(sign)),
                    _ => None,
                };
                // Each of these leaves room for no other field.
                self.fields.set_date(now.date())?;
                self.fields.set_time(Clock::of(now.time))?;
                self.set_offset(self.session.zone.period_at(self.env.transaction_start).offset)
            }
        }
    }

    fn offset_of(&self, local: Local) -> Parsed<i64> {
        match &self.zone {
            Some(Designation::Offset { offset, .. }) => Ok(*offset),
            _ if self.has_dst_word => Err(Fault::Syntax),
            Some(zone) => Ok(zone.offset_of(local)),
            None => Ok(self.session.zone.offset_of(local)),
        }
    }
}

pub(super) fn dated(env: &Env, session: &Session, text: &str, room: usize) -> Parsed<Moment> {
    let mut reader = Reader::new(env, session, false);
    reader.read(&split(text, room)?)?;
    if let Some(whole) = reader.whole {
        return Ok(whole);
    }
    let (days, clock) = (reader.fields.date()?, reader.fields.clock()?);
    let local = Local { days: days.ok_or(Fault::Syntax)?, time: clock.micros() as i64 };
    Ok(Moment::Finite(local, reader.offset_of(local)?))
}

/// A date may come first. It serves only to find the offset.
pub(super) fn time_of_day(env: &Env, session: &Session, text: &str, room: usize) -> Parsed<TimeTz> {
    let (mut reader, tokens) = (Reader::new(env, session, true), split(text, room)?);
    let ends_in_compound = tokens.last().is_some_and(|last| last.kind == Kind::Compound);
    let has_date = match &tokens[..] {
        [first, second, ..] if first.kind == Kind::Compound => {
            ends_in_compound || second.kind == Kind::Clock
        }
        [first, _, ..] => {
            first.kind == Kind::Number && first.text.contains('.') && ends_in_compound
        }
        _ => false,
    };
    let (date, rest) = tokens.split_at(has_date.into());
    date.iter().try_for_each(|date| reader.joined_date(&date.text))?;
    reader.read(rest)?;

    let days = reader.fields.date()?;
    let time = reader.fields.clock()?.time_of_day().ok_or(Fault::Field)?;
    let needs_date =
        matches!(&reader.zone, Some(Designation::Zone(zone)) if zone.constant_offset().is_none());
    require(reader.fields.has_time() && (days.is_some() || !needs_date), Fault::Syntax)?;
    let days = days.unwrap_or_else(|| session.now(env).days);
    Ok(TimeTz { time, offset: reader.offset_of(Local { days, time })? })
}

//! `to_char` for numbers, in the C locale.

use pgsluice_datum::prelude::*;

use super::decimal::{Decimal, MAX_SCALE, MAX_WHOLE_DIGITS};
use super::numeric::overflow;
use super::template::Item::{self, *};
use super::template::{MAX_ROMAN_LETTERS, Template, roman};
use super::{Numeric, Width, casts, floats};

/// The server's `printf` gives zeros after as many places.
const MAX_FLOAT_PLACES: usize = 350;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "int4_to_char" (x: i32, template: &Datum) => format(&*Template::of(call, template)?, &Value::Int4(x));
        "int8_to_char" (x: i64, template: &Datum) => format(&*Template::of(call, template)?, &Value::Int8(x));
        "float4_to_char" (x: f32, template: &Datum) => format(&*Template::of(call, template)?, &Value::Float4(x));
        "float8_to_char" (x: f64, template: &Datum) => format(&*Template::of(call, template)?, &Value::Float8(x));
        "numeric_to_char" (x: Numeric, template: &Datum) =>
            format(&*Template::of(call, template)?, &Value::Numeric(x));
    }
}

enum Value {
    Int4(i32),
    Int8(i64),
    Float4(f32),
    Float8(f64),
    Numeric(Numeric),
}

impl Value {
    fn rounded(&self) -> Result<i32> {
        match self {
            Self::Int4(x) => Ok(*x),
            Self::Int8(x) => i32::fit(*x),
            Self::Float4(x) => casts::rounded((*x).into()),
            Self::Float8(x) => casts::rounded(*x),
            Self::Numeric(x) => x.to_integer(),
        }
    }

    /// The mantissa and the exponent, if it is finite.
    fn scientific(&self, places: usize) -> Option<(String, i32)> {
        let float = |x: f64| {
            let (mantissa, exponent) = floats::scientific(x, places.min(MAX_FLOAT_PLACES));
            x.is_finite().then(|| {
                (mantissa + &"0".repeat(places.saturating_sub(MAX_FLOAT_PLACES)), exponent)
            })
        };
        let exact = |x: &Decimal| {
            let mantissa = Decimal::with_scale(x.digits.clone(), x.scale as i32 + x.exponent());
            (
                with_places(
                    mantissa.round(places.min(mantissa.scale as usize) as i32).to_string(),
                    places,
                ),
                x.exponent(),
            )
        };
        match self {
            Self::Int4(x) => float((*x).into()),
            Self::Int8(x) => Some(exact(&Decimal::new((*x).into(), 0))),
            Self::Float4(x) => float((*x).into()),
            Self::Float8(x) => float(*x),
            Self::Numeric(x) => x.finite().map(exact),
        }
    }

    /// Its text after `V` has shifted it, and its count of places, which for a float may be fewer.
    fn fixed(&self, &Template { shift, places, .. }: &Template) -> Result<(String, usize)> {
        let factor = 10f64.powf(shift as f64);
        let float = |x: f64, digits: u32| {
            if !x.is_finite() {
                let name = Numeric::from_f64(x).to_string();
                let places = places
                    .min((digits as usize).saturating_sub(name.trim_start_matches('-').len()));
                return (name, places);
            }
            let places =
                places.min((digits as usize).saturating_sub(format!("{:.0}", x.abs()).len()));
            (format!("{x:.places$}"), places)
        };
        let whole = |x: i64| (with_places(x.to_string(), places), places);
        Ok(match self {
            // It wraps around, as on the server.
            Self::Int4(x) => {
                whole(x.wrapping_mul(casts::rounded(factor).unwrap_or(i32::MIN)).into())
            }
            Self::Int8(x) => {
                whole(x.checked_mul(casts::rounded(factor)?).ok_or_else(i64::out_of_range)?)
            }
            Self::Float4(x) => float((x * factor as f32).into(), f32::DIGITS),
            Self::Float8(x) => float(x * factor, f64::DIGITS),
            Self::Numeric(_) if shift >= MAX_WHOLE_DIGITS as usize => return Err(overflow()),
            Self::Numeric(x) => {
                let shifted = x.map(|x| {
                    Decimal::with_scale(x.digits.clone(), x.scale as i32 - shift as i32)
                })?;
                (shifted.round(places.min(MAX_SCALE as usize) as i32)?.to_string(), places)
            }
        })
    }
}

fn with_places(mut number: String, places: usize) -> String {
    let present = number.split_once('.').map(|(_, fraction)| fraction.len());
    number.extend((present.is_none() && places > 0).then_some('.'));
    number + &"0".repeat(places - present.unwrap_or(0))
}

fn hashes(whole_digits: usize, places: usize) -> String {
    format!("{}.{}", "#".repeat(whole_digits), "#".repeat(places))
}

fn format(template: &Template, value: &Value) -> Result<String> {
    if template.has(Exponent) {
        return Ok(match value.scientific(template.places) {
            Some((mantissa, exponent)) if mantissa.starts_with('-') => {
                format!("{mantissa}e{exponent:+03}")
            }
            Some((mantissa, exponent)) => format!(" {mantissa}e{exponent:+03}"),
            None => format!(" {}", hashes(template.whole_digits, template.places + 4)),
        });
    }
    if template.is_roman() {
        let numeral = value.rounded().ok().and_then(roman);
        return Ok(format_roman(
            template,
            &numeral.unwrap_or_else(|| "#".repeat(MAX_ROMAN_LETTERS)),
        ));
    }
    let (text, places) = value.fixed(template)?;
    let (is_negative, digits) = (text.starts_with('-'), text.trim_start_matches('-'));
    let width = template.whole_digits + template.shift;
    match width.checked_sub(digits.find('.').unwrap_or(digits.len())) {
        Some(padding) => Layout::new(template, digits, is_negative, padding, places).write(),
        None => Layout::new(template, &hashes(width, places), is_negative, 0, places).write(),
    }
}

fn format_roman(template: &Template, numeral: &str) -> String {
    let is_compact = template.has(FillMode);
    let width = if is_compact { 0 } else { MAX_ROMAN_LETTERS };
    let pieces = template.items.iter().map(|item| match *item {
        Literal(character) => character.into(),
        Roman { is_upper: true } => format!("{numeral:>width$}"),
        Roman { .. } => format!("{numeral:>width$}").to_ascii_lowercase(),
        Separator if is_compact => String::new(),
        Separator | Currency => " ".into(),
        _ => String::new(),
    });
    pieces.collect()
}

/// How a number falls on the slots of a template: its digits and its point, counted from zero.
struct Layout<'a> {
    template: &'a Template,
    number: &'a str,
    is_negative: bool,
    is_compact: bool,
    /// The slots before the number's first digit.
    padding: usize,
    /// Under `FM`, the index in the number after which zeros are left out.
    last_shown: Option<usize>,
    /// A zero alone before the point is not shown.
    hides_zero: bool,
    /// What goes just before the first digit, and just after the last.
    opening: Option<char>,
    closing: Option<char>,
    closing_slot: Option<usize>,
}

impl<'a> Layout<'a> {
    fn new(
        template: &'a Template,
        number: &'a str,
        is_negative: bool,
        padding: usize,
        places: usize,
    ) -> Self {
        let (is_compact, has_point) = (template.has(FillMode), template.has(Point));
        let width = template.whole_digits + template.shift;
        let sign = if is_negative { '-' } else { '+' };
        let has_own_minus = template.has_any(&[Minus, Sign]);
        let is_bare = is_compact && !is_negative && !template.has_any(&[Plus, AnchoredSign]);
        let has_brackets = template.has(Brackets);
        let brackets = if is_negative { ['<', '>'] } else { [' ', ' '] };
        let (opening, closing) = match template.digits_before_sign {
            Some(count) if count != width => (Some(sign), None),
            _ if template.has(AnchoredSign) => (None, Some(sign)),
            _ if has_own_minus => (None, has_brackets.then_some(brackets[1])),
            _ if is_bare => (None, None),
            _ if has_brackets => (Some(brackets[0]), Some(brackets[1])),
            _ if is_negative => (Some('-'), None),
            _ => ((!is_compact).then_some(' '), None),
        };
        let slots = width + places + usize::from(has_point);
        let falls_short = (has_own_minus || is_bare) && padding == 0;
        let last_shown = (is_compact && has_point && number.contains('.')).then(|| {
            let forced = template.zeros_end.saturating_sub(padding).min(number.len() - 1);
            forced.max(number.trim_end_matches('0').len() - 1)
        });
        Self {
            template,
            number,
            is_negative,
            is_compact,
            padding,
            last_shown,
            hides_zero: template.first_zero.is_none() && number.starts_with('0') && places > 0,
            opening,
            closing,
            closing_slot: slots.checked_sub(1 + usize::from(falls_short)),
        }
    }

    fn blank(&self) -> Option<char> {
        (!self.is_compact).then_some(' ')
    }

    fn has_no_fraction(&self) -> bool {
        self.last_shown.is_some_and(|at| self.number.as_bytes()[at] == b'.')
    }

    /// Whether the sign may stand before this slot.
    fn takes_opening(&self, slot: usize) -> bool {
        (slot >= self.padding || self.template.first_zero == Some(slot))
            && (!self.hides_zero || slot > self.padding || self.has_no_fraction())
    }

    /// What a slot shows, and whether that counts as a digit. None if the number has run out, where
    /// the server's text ends.
    fn fill(&self, slot: usize, item: Item) -> Option<(Option<char>, bool)> {
        let Some(at) = slot.checked_sub(self.padding) else {
            let is_zero = self.template.first_zero.is_some_and(|first| first <= slot);
            return Some((if is_zero { Some('0') } else { self.blank() }, is_zero));
        };
        let character = self.number.as_bytes().get(at).copied().map(char::from);
        Some(match character {
            Some('.') => (character, false),
            _ if item != Zero && self.last_shown.is_some_and(|last| at > last) => (None, false),
            _ if self.hides_zero && at == 0 => {
                (self.blank().or(self.has_no_fraction().then_some('0')), false)
            }
            _ => (Some(character?), true),
        })
    }

    fn takes_closing(&self, slot: usize) -> bool {
        let next = (slot + 1).saturating_sub(self.padding);
        self.closing_slot == Some(slot) && self.last_shown != Some(next)
    }

    fn ordinal_suffix(&self) -> Result<&'static str> {
        Ok(match self.number.as_bytes() {
            _ if self.is_negative || self.template.has(Point) => "",
            [b'#', ..] => "",
            [.., last] if !last.is_ascii_digit() => {
                return Err(error!("22P02", "\"{}\" is not a number", self.number));
            }
            [.., b'1', _] => "th",
            [.., b'1'] => "st",
            [.., b'2'] => "nd",
            [.., b'3'] => "rd",
            _ => "th",
        })
    }

    fn write(&self) -> Result<String> {
        let (mut out, mut opening) = (String::new(), self.opening);
        let (mut slot, mut follows_digit) = (0, false);
        for item in &self.template.items {
            match *item {
                Nine | Zero | Point => {
                    out.extend(opening.take_if(|_| self.takes_opening(slot)));
                    let Some((character, is_digit)) = self.fill(slot, *item) else { break };
                    out.extend(character);
                    out.extend(
                        self.closing.filter(|_| opening.is_none() && self.takes_closing(slot)),
                    );
                    (slot, follows_digit) = (slot + 1, is_digit);
                }
                Literal(character) => out.push(character),
                Separator if follows_digit => out.push(','),
                Minus | Sign if self.is_negative => out.push('-'),
                Plus | Sign if !self.is_negative => out.push('+'),
                Separator | Minus | Plus => out.extend(self.blank()),
                Currency => out.push(' '),
                Ordinal { is_upper: true } => out += &self.ordinal_suffix()?.to_ascii_uppercase(),
                Ordinal { .. } => out += self.ordinal_suffix()?,
                _ => {}
            }
        }
        Ok(out)
    }
}

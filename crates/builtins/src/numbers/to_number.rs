//! `to_number`, in the C locale.

use pgsluice_datum::prelude::*;

use super::decimal::{Decimal, MAX_INEXACT_SCALE, MIN_SIGNIFICANT_DIGITS};
use super::template::Item::{self, *};
use super::template::{MAX_ROMAN_LETTERS, NUMERALS, Template, roman};
use super::{Numeric, input, is_space};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "numeric_to_number" (text: &str, template: &Datum) => match template.bytes()?.is_empty() {
            true => None,
            false => Some(read(text, &*Template::of(call, template)?, call.version())?),
        };
    }
}

fn read(text: &str, template: &Template, version: Version) -> Result<Numeric> {
    if template.has(Exponent) {
        return Err(error!("0A000", "\"EEEE\" not supported for input"));
    }
    if template.is_roman() && version < Version::V18 {
        return Err(error!("0A000", "\"RN\" not supported for input"));
    }
    let mut scanner =
        Scanner { template, rest: text, sign: None, digits: String::new(), places: None };
    for item in &template.items {
        if !scanner.rest.is_empty() {
            scanner.take(*item)?;
        }
    }
    let Scanner { sign, digits, places, .. } = scanner;
    let (places, shift) = (places.unwrap_or(0) as i32, template.shift as i32);
    let width = if template.is_roman() { digits.len() } else { template.whole_digits } as i32;
    let text = format!("{}{}", sign.unwrap_or(' '), digits.trim_end_matches('.'));
    let modifier = ((width + shift + places).min(i16::MAX.into()) << 16 | places) + 4;
    let number = input::numeric(&text, modifier, version)?;
    if !template.has(Shift) {
        return Ok(number);
    }
    // The server multiplies by a power of ten, which brings its own scale.
    let scale = MIN_SIGNIFICANT_DIGITS + if version < Version::V16 { 0 } else { shift };
    let factor = Decimal::new(1, shift as u32).round(scale.min(MAX_INEXACT_SCALE));
    number.mul(&Numeric::Finite(factor))
}

struct Scanner<'a> {
    template: &'a Template,
    rest: &'a str,
    sign: Option<char>,
    /// With any point.
    digits: String,
    /// The digits read since the point.
    places: Option<usize>,
}

impl Scanner<'_> {
    fn next_if(&mut self, is_wanted: impl FnOnce(char) -> bool) -> Option<char> {
        let next = self.rest.chars().next().filter(|it| is_wanted(*it))?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn next_of(&mut self, wanted: &str) -> Option<char> {
        self.next_if(|it| wanted.contains(it))
    }

    fn skip_decoration(&mut self) {
        self.next_if(|it| !it.is_ascii_digit() && !".,+-".contains(it));
    }

    fn take_sign(&mut self, signs: &str) {
        match self.next_of(signs) {
            None => self.skip_decoration(),
            sign => self.sign = sign,
        }
    }

    fn take(&mut self, item: Item) -> Result<()> {
        match item {
            Nine | Zero | Point => self.take_slot(item),
            Literal(_) => _ = self.next_if(|_| true),
            Separator if !self.template.has(FillMode) => _ = self.next_of(","),
            Currency => self.skip_decoration(),
            Ordinal { .. } if !self.template.is_roman() && !self.template.has(Point) => {
                (0..2).for_each(|_| self.skip_decoration());
            }
            Minus => self.take_sign("-"),
            Plus => self.take_sign("+"),
            Sign => self.take_sign("+-"),
            Roman { .. } => {
                let number =
                    self.take_roman().ok_or_else(|| error!("22P02", "invalid Roman numeral"))?;
                self.digits += &number.to_string();
            }
            _ => {}
        }
        Ok(())
    }

    fn has_digits(&self) -> bool {
        !matches!(&self.digits[..], "" | ".")
    }

    /// A slot takes one character, whatever it is, with a space and a sign before it or a sign after.
    fn take_slot(&mut self, item: Item) {
        let template = self.template;
        self.next_of(" ");
        if self.sign.is_none() && item != Point && !self.has_digits() {
            let signs = if template.has(Brackets) { "+-<" } else { "+-" };
            self.sign = self.next_of(signs).map(|it| if it == '<' { '-' } else { it });
        }
        let Some(character) = self.rest.chars().next() else { return };
        self.rest = &self.rest[character.len_utf8()..];
        match (character, self.places) {
            ('0'..='9', Some(places)) if places == template.places => return,
            ('0'..='9', places) => self.places = places.map(|it| it + 1),
            ('.', None) if template.has(Point) => self.places = Some(0),
            ('+' | '-', _) if self.has_digits() && template.has_any(&[Minus, Plus, Sign]) => {
                self.sign.get_or_insert(character);
                return;
            }
            _ => return,
        }
        self.digits.push(character);
        if self.sign.is_none() && self.has_digits() && template.has(AnchoredSign) {
            self.sign = self.next_of("+-");
        }
    }

    /// Only the usual spelling of a number is valid.
    fn take_roman(&mut self) -> Option<i32> {
        self.rest = self.rest.trim_start_matches(is_space);
        let letters = std::iter::from_fn(|| self.next_of("IVXLCDMivxlcdm")).take(MAX_ROMAN_LETTERS);
        let numeral = letters.collect::<String>().to_ascii_uppercase();
        let (mut rest, mut number) = (&numeral[..], 0);
        for (letters, value) in NUMERALS {
            while let Some(after) = rest.strip_prefix(letters) {
                (rest, number) = (after, number + value);
            }
        }
        (roman(number)? == numeral).then_some(number)
    }
}

//! The text of JSON: its parser, and its strings.

use pgsluice_datum::prelude::*;
use pgsluice_values::Encoding;
use rustc_hash::FxHashSet;

use super::document::Kind;
use super::jsonb::{Jsonb, Text};
use super::{nested, utf8};
use crate::numbers::Numeric;

/// The text of one value, with no space around it.
#[derive(Clone, Copy)]
pub(super) struct Json<'a>(pub &'a [u8]);

/// `json` may hold escapes that stand for no character, until a function needs its strings.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Escapes {
    Unread,
    Read,
}

pub(super) struct Parser<'a> {
    rest: &'a [u8],
    escapes: Escapes,
}

fn invalid() -> Error {
    error!("22P02", "invalid input syntax for type json")
}

pub(super) fn write_string(text: &[u8], out: &mut Vec<u8>) -> Result<()> {
    pgsluice_values::json::write_string(text, Encoding::UTF8, out).map_err(Error::damaged)?;
    check_size(out.len())
}

pub(super) fn parse_jsonb(text: &[u8]) -> Result<Jsonb<'_>> {
    Parser::whole(text, Escapes::Read, Parser::jsonb)
}

impl<'a> Json<'a> {
    pub fn parse(text: &'a [u8], escapes: Escapes) -> Result<Self> {
        Parser::whole(text, escapes, Parser::value)
    }
}

impl<'a> Parser<'a> {
    /// `read` must take one value, and nothing may follow it.
    pub fn whole<T>(
        text: &'a [u8],
        escapes: Escapes,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut parser = Self { rest: text, escapes };
        let value = read(&mut parser)?;
        parser.skip_space();
        if parser.rest.is_empty() { Ok(value) } else { Err(invalid()) }
    }

    fn skip_while(&mut self, accepts: impl Fn(u8) -> bool) -> &'a [u8] {
        let len = self.rest.iter().take_while(|byte| accepts(**byte)).count();
        self.rest.split_off(..len).unwrap_or_default()
    }

    fn skip_space(&mut self) {
        self.skip_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'));
    }

    fn take(&mut self, word: &[u8]) -> bool {
        self.rest.strip_prefix(word).map(|rest| self.rest = rest).is_some()
    }

    fn take_sign(&mut self, sign: u8) -> bool {
        self.skip_space();
        self.take(&[sign])
    }

    fn expect(&mut self, sign: u8) -> Result<()> {
        if self.take_sign(sign) { Ok(()) } else { Err(invalid()) }
    }

    /// Of the value that comes next.
    pub fn kind(&mut self) -> Kind {
        self.skip_space();
        Kind::starting_with(self.rest)
    }

    /// The text of the value that `read` takes.
    pub fn spanned(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<Json<'a>> {
        self.skip_space();
        let start = self.rest;
        read(self)?;
        Ok(Json(&start[..start.len() - self.rest.len()]))
    }

    pub fn value(&mut self) -> Result<Json<'a>> {
        self.spanned(|this| match this.kind() {
            Kind::Object => this.members(|this, _| this.value().map(drop)),
            Kind::Array => this.elements(|this| this.value().map(drop)),
            Kind::String => this.string().map(drop),
            Kind::Number => this.number().ok_or_else(invalid),
            Kind::Bool | Kind::Null => {
                let is_word = this.take(b"true") || this.take(b"false") || this.take(b"null");
                is_word.then_some(()).ok_or_else(invalid)
            }
        })
    }

    fn list(
        &mut self,
        signs: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.expect(signs[0])?;
        if self.take_sign(signs[1]) {
            return Ok(());
        }
        nested(|| {
            item(self)?;
            while self.take_sign(b',') {
                item(self)?;
            }
            self.expect(signs[1])
        })
    }

    /// `read` must take each element.
    pub fn elements(&mut self, read: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.list(*b"[]", read)
    }

    /// `read` is given each key, and must take its value.
    pub fn members(
        &mut self,
        mut read: impl FnMut(&mut Self, Text<'a>) -> Result<()>,
    ) -> Result<()> {
        self.list(*b"{}", |this| {
            let key = this.string()?;
            this.expect(b':')?;
            read(this, key)
        })
    }

    fn digits(&mut self) -> Option<()> {
        self.skip_while(|byte| byte.is_ascii_digit()).first().map(drop)
    }

    fn number(&mut self) -> Option<()> {
        self.take(b"-");
        if !self.take(b"0") {
            self.digits()?;
        }
        if self.take(b".") {
            self.digits()?;
        }
        if self.take(b"e") || self.take(b"E") {
            _ = self.take(b"+") || self.take(b"-");
            self.digits()?;
        }
        Some(())
    }

    pub fn string(&mut self) -> Result<Text<'a>> {
        let is_plain = |byte| byte >= b' ' && byte != b'"' && byte != b'\\';
        self.expect(b'"')?;
        let mut text = Text::from(self.skip_while(is_plain));
        while self.take(b"\\") {
            let character = match self.rest.split_off_first() {
                Some(b'u') => self.code_point()?,
                Some(sign @ (b'"' | b'\\' | b'/')) => char::from(*sign),
                Some(b'b') => '\u{8}',
                Some(b'f') => '\u{c}',
                Some(b'n') => '\n',
                Some(b'r') => '\r',
                Some(b't') => '\t',
                _ => return Err(invalid()),
            };
            let plain = self.skip_while(is_plain);
            if self.escapes == Escapes::Read {
                text.to_mut().extend(character.encode_utf8(&mut [0; 4]).bytes());
                text.to_mut().extend_from_slice(plain);
            }
        }
        if self.take(b"\"") { Ok(text) } else { Err(invalid()) }
    }

    fn code_unit(&mut self) -> Result<u16> {
        let add = |unit: u16, digit: &u8| Some(unit << 4 | char::from(*digit).to_digit(16)? as u16);
        self.rest
            .split_off(..4)
            .and_then(|digits| digits.iter().try_fold(0, add))
            .ok_or_else(invalid)
    }

    fn code_point(&mut self) -> Result<char> {
        let first = self.code_unit()?;
        if self.escapes == Escapes::Unread {
            return Ok(char::REPLACEMENT_CHARACTER);
        } else if first == 0 {
            return Err(error!("22P05", "unsupported Unicode escape sequence"));
        }
        let is_paired = (0xD800..0xDC00).contains(&first) && self.take(b"\\u");
        let second = is_paired.then(|| self.code_unit()).transpose()?;
        let mut characters = char::decode_utf16([first].into_iter().chain(second));
        characters.next().and_then(Result::ok).ok_or_else(invalid)
    }

    fn jsonb(&mut self) -> Result<Jsonb<'a>> {
        match self.kind() {
            Kind::Object => {
                let mut pairs = Vec::new();
                self.members(|this, key| this.jsonb().map(|value| pairs.push((key, value))))?;
                Jsonb::object(pairs)
            }
            Kind::Array => {
                let mut elements = Vec::new();
                self.elements(|this| this.jsonb().map(|element| elements.push(element)))?;
                Jsonb::array(&elements)
            }
            Kind::String => self.string().map(Jsonb::String),
            Kind::Number => parse_number(utf8(self.value()?.0)?),
            Kind::Bool => Ok(Jsonb::Bool(self.value()?.0 == b"true")),
            Kind::Null => self.value().map(|_| Jsonb::Null),
        }
    }

    /// Takes a value, and fails if an object in it has a key twice.
    pub fn unique_keys(&mut self) -> Result<()> {
        let mut keys = FxHashSet::default();
        match self.kind() {
            Kind::Object => self.members(|this, key| match keys.insert(key) {
                true => this.unique_keys(),
                false => Err(error!("22030", "duplicate JSON object key value")),
            }),
            Kind::Array => self.elements(Self::unique_keys),
            _ => self.value().map(drop),
        }
    }
}

pub(super) fn parse_number(text: &str) -> Result<Jsonb<'static>> {
    match text.parse() {
        Ok(integer) => Ok(Jsonb::integer(integer)),
        Err(_) => Ok(Jsonb::numeric(&Numeric::parse(text)?)),
    }
}

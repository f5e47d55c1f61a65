//! The tokens of a path.

use pgsluice_datum::prelude::*;

#[rustfmt::skip]
const SIGNS: [&str; 32] = [
    "&&", "||", "**", "<=", ">=", "==", "<>", "!=", "?", "%", "$", ".", "[", "]", "{", "}", "(", ")", "|", "&",
    "!", "=", "<", ">", "@", "#", ",", "*", ":", "-", "+", "/",
];
const BLANKS: [char; 5] = [' ', '\t', '\n', '\r', '\x0c'];

#[derive(PartialEq)]
pub(super) enum Token<'a> {
    Sign(&'a str),
    Word(String),
    String(String),
    Variable(String),
    Integer(&'a str),
    Decimal(&'a str),
    End,
}

pub(super) struct Lexer<'a> {
    rest: &'a str,
    /// What was left before the last token.
    token_start: &'a str,
}

fn is_word_character(character: char) -> bool {
    !"?%$.[]{}()|&!=<>@#,*:-+/\\\"".contains(character) && !BLANKS.contains(&character)
}

fn word_len(text: &str) -> usize {
    text.len() - text.trim_start_matches(is_word_character).len()
}

/// What follows digits that single underscores may separate. None if there are no digits.
fn after_digits(text: &str, radix: u32) -> Option<&str> {
    let is_digit = |character: char| character.is_digit(radix);
    let mut rest = text.strip_prefix(is_digit)?;
    while let Some(after) = rest.strip_prefix('_').unwrap_or(rest).strip_prefix(is_digit) {
        rest = after;
    }
    Some(rest)
}

/// What follows the number that begins the text, and whether that is an integer.
fn after_number(text: &str) -> Option<(&str, bool)> {
    for (letters, radix) in [(['x', 'X'], 16), (['o', 'O'], 8), (['b', 'B'], 2)] {
        let digits = text.strip_prefix('0').and_then(|rest| rest.strip_prefix(letters));
        if let Some(rest) = digits.and_then(|digits| after_digits(digits, radix)) {
            return Some((rest, true));
        }
    }
    let whole = text.strip_prefix('0').or_else(|| after_digits(text, 10));
    let mantissa = match whole.unwrap_or(text).strip_prefix('.') {
        Some(fraction) => after_digits(fraction, 10).or(whole.and(Some(fraction)))?,
        None => whole?,
    };
    let exponent =
        mantissa.strip_prefix(['e', 'E']).map(|it| it.strip_prefix(['+', '-']).unwrap_or(it));
    let rest = exponent.and_then(|digits| after_digits(digits, 10)).unwrap_or(mantissa);
    Some((rest, whole.map(str::len) == Some(rest.len())))
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, token_start: text }
    }

    pub fn error(&self, what: &str) -> Error {
        match &self.token_start[..self.token_start.len() - self.rest.len()] {
            "" => error!("42601", "{what} at end of jsonpath input"),
            token => error!("42601", "{what} at or near \"{token}\" of jsonpath input"),
        }
    }

    fn advance(&mut self, len: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(len);
        taken
    }

    fn take(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    pub fn next(&mut self) -> Result<Token<'a>> {
        loop {
            self.rest = self.rest.trim_start_matches(BLANKS);
            self.token_start = self.rest;
            if self.take("/*") {
                let comment = self.rest.split_once("*/");
                self.rest = comment.ok_or_else(|| self.error("unexpected end of comment"))?.1;
                continue;
            }
            match self.token()? {
                // PostgreSQL loses a word that a comment touches.
                Token::Word(_) if self.rest.starts_with("/*") => {}
                token => return Ok(token),
            }
        }
    }

    fn token(&mut self) -> Result<Token<'a>> {
        if let Some((rest, is_integer)) = after_number(self.rest) {
            let len = self.rest.len() - rest.len();
            if word_len(rest) == 0 {
                return Ok(if is_integer { Token::Integer } else { Token::Decimal }(
                    self.advance(len),
                ));
            } else if word_len(self.rest) <= len + 1 {
                self.advance(len + word_len(rest));
                return Err(self.error("trailing junk after numeric literal"));
            }
        }
        Ok(if self.rest.is_empty() {
            Token::End
        } else if self.take("\"") {
            Token::String(self.quoted()?)
        } else if self.take("$\"") {
            Token::Variable(self.quoted()?)
        } else if let Some(len @ 1..) = self.rest.strip_prefix('$').map(word_len) {
            Token::Variable(self.advance(1 + len)[1..].into())
        } else if let Some(sign) = SIGNS.iter().find(|sign| self.rest.starts_with(**sign)) {
            Token::Sign(self.advance(sign.len()))
        } else {
            Token::Word(self.characters(is_word_character)?)
        })
    }

    fn quoted(&mut self) -> Result<String> {
        let text = self.characters(|character| character != '"' && character != '\\')?;
        if self.take("\"") { Ok(text) } else { Err(self.error("unterminated quoted string")) }
    }

    fn characters(&mut self, is_plain: fn(char) -> bool) -> Result<String> {
        let mut text = String::new();
        loop {
            text.push_str(
                self.advance(self.rest.len() - self.rest.trim_start_matches(is_plain).len()),
            );
            if !self.take("\\") {
                return Ok(text);
            }
            let letter = self.rest.chars().next().filter(|letter| *letter != '\n');
            let letter = letter.ok_or_else(|| self.error("unexpected end after backslash"))?;
            self.advance(letter.len_utf8());
            text.push(match letter {
                'b' => '\x08',
                'f' => '\x0c',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'v' => '\x0b',
                'x' => {
                    let code = self.hexadecimal(2);
                    character(
                        code.ok_or_else(|| self.error("invalid hexadecimal character sequence"))?,
                    )?
                }
                'u' => self.unicode()?,
                other => other,
            });
        }
    }

    fn hexadecimal(&mut self, len: usize) -> Option<u32> {
        self.rest.get(..len).filter(|digits| digits.bytes().all(|it| it.is_ascii_hexdigit()))?;
        u32::from_str_radix(self.advance(len), 16).ok()
    }

    fn code_unit(&mut self) -> Result<u32> {
        let code = match self.take("{") {
            true => {
                let len = self.rest.bytes().take(6).take_while(u8::is_ascii_hexdigit).count();
                self.hexadecimal(len).filter(|_| self.take("}"))
            }
            false => self.hexadecimal(4),
        };
        code.ok_or_else(|| self.error("invalid Unicode escape sequence"))
    }

    fn unicode(&mut self) -> Result<char> {
        let first = self.code_unit()?;
        let is_paired = (0xD800..0xDC00).contains(&first) && self.take("\\u");
        match (first, is_paired.then(|| self.code_unit()).transpose()?) {
            (high, Some(low @ 0xDC00..0xE000)) => {
                character(0x10000 + ((high & 0x3FF) << 10 | low & 0x3FF))
            }
            (0xD800..0xE000, _) => Err(error!("22P02", "invalid input syntax for type jsonpath")),
            (code, _) => character(code),
        }
    }
}

fn character(code: u32) -> Result<char> {
    match char::from_u32(code) {
        Some('\0') => Err(error!("22P05", "unsupported Unicode escape sequence")),
        other => other.ok_or_else(|| error!("42601", "invalid Unicode code point")),
    }
}

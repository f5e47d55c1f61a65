//! What the text and binary forms of all containers share.

use pgsluice_datum::Shape;
use pgsluice_datum::prelude::*;

pub(crate) fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t'..='\r')
}

/// The text of a literal that is yet to be read.
pub(crate) struct Scanner<'a>(pub &'a str);

impl Iterator for Scanner<'_> {
    type Item = char;

    fn next(&mut self) -> Option<char> {
        let mut chars = self.0.chars();
        let first = chars.next();
        self.0 = chars.as_str();
        first
    }
}

impl<'a> Scanner<'a> {
    pub fn peek(&self) -> Option<char> {
        self.0.chars().next()
    }

    pub fn eat(&mut self, wanted: char) -> bool {
        self.0.strip_prefix(wanted).map(|rest| self.0 = rest).is_some()
    }

    /// In either case.
    pub fn eat_word(&mut self, word: &str) -> bool {
        let split = self.0.split_at_checked(word.len());
        split.filter(|(head, _)| head.eq_ignore_ascii_case(word)).map(|it| self.0 = it.1).is_some()
    }

    pub fn span(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let (head, rest) = self.0.split_at(self.0.find(|c| !belongs(c)).unwrap_or(self.0.len()));
        self.0 = rest;
        head
    }

    pub fn past_space(&mut self) -> &mut Self {
        self.span(is_space);
        self
    }

    /// Digits after any sign, or nothing.
    pub fn integer(&mut self) -> &'a str {
        let whole = self.0;
        let _ = self.eat('-') || self.eat('+');
        if self.span(|c| c.is_ascii_digit()).is_empty() {
            self.0 = whole;
        }
        &whole[..whole.len() - self.0.len()]
    }

    /// A field of a row or a bound of a range, which is null if empty. None if the text ends first.
    pub fn member(&mut self, ends: &[char]) -> Option<Option<String>> {
        if ends.contains(&self.peek()?) {
            return Some(None);
        }
        let (mut text, mut is_quoted) = (String::new(), false);
        while is_quoted || !ends.contains(&self.peek()?) {
            match self.next()? {
                '\\' => text.push(self.next()?),
                '"' if is_quoted && self.eat('"') => text.push('"'),
                '"' => is_quoted = !is_quoted,
                c => text.push(c),
            }
        }
        Some(Some(text))
    }
}

/// The way back from [`Scanner::member`].
pub(super) fn push_member(text: &str, specials: &str, out: &mut String) -> Result<()> {
    check_size(out.len() + text.len())?;
    if !text.is_empty() && !text.contains(|c| is_space(c) || specials.contains(c)) {
        out.push_str(text);
        return Ok(());
    }
    out.push('"');
    for c in text.chars() {
        out.extend(matches!(c, '"' | '\\').then_some(c));
        out.push(c);
    }
    out.push('"');
    Ok(())
}

/// A domain may forbid a null.
pub(super) fn input(env: &Env, ty: &Ty, text: Option<&str>, modifier: i32) -> Result<Datum> {
    match (text, &ty.shape) {
        (Some(text), _) => env.input(ty, text, modifier),
        (None, Shape::Domain(below)) => {
            input(env, below, None, -1)?;
            env.host.check_domain(env, ty, &Datum::Null).map(|()| Datum::Null)
        }
        (None, _) => Ok(Datum::Null),
    }
}

/// The binary form that is yet to be read.
pub(crate) struct Message<'a>(pub &'a [u8]);

impl<'a> Message<'a> {
    pub fn bytes(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or_else(|| error!("08P01", "insufficient data left in message"))
    }

    /// One without a sign, of at most four bytes.
    pub fn number(&mut self, width: usize) -> Result<u32> {
        Ok(self.bytes(width)?.iter().fold(0, |all, byte| all << 8 | u32::from(*byte)))
    }

    /// One that ends with a zero.
    pub fn string(&mut self) -> Result<&'a str> {
        let text = std::ffi::CStr::from_bytes_until_nul(self.0)
            .map_err(|_| error!("08P01", "invalid string in message"))?;
        self.bytes(text.count_bytes() + 1)?;
        text.to_str().map_err(|_| error!("22021", "invalid byte sequence for encoding \"UTF8\""))
    }

    pub fn int(&mut self) -> Result<i32> {
        Ok(self.number(4)? as i32)
    }

    /// The bytes after a length, or none for a null.
    pub fn counted(&mut self) -> Result<Option<&'a [u8]>> {
        match self.int()? {
            -1 => Ok(None),
            len => self
                .0
                .split_off(..len as u32 as usize)
                .map(Some)
                .ok_or_else(|| error!("22P03", "insufficient data left in message")),
        }
    }

    pub fn member(&mut self, env: &Env, ty: &Ty, modifier: i32) -> Result<Datum> {
        match self.counted()? {
            Some(bytes) => env.receive(ty, bytes, modifier),
            None => input(env, ty, None, modifier),
        }
    }

    pub fn finish<T>(self, value: T) -> Result<T> {
        if self.0.is_empty() {
            Ok(value)
        } else {
            Err(error!("22P03", "incorrect binary data format"))
        }
    }
}

/// The way back from [`Message::member`].
pub(super) fn send(env: &Env, ty: &Ty, value: &Datum, out: &mut Vec<u8>) -> Result<()> {
    out.extend((-1i32).to_be_bytes());
    if !value.is_null() {
        let start = out.len();
        env.send(ty, value, out)?;
        check_size(out.len())?;
        let len = (out.len() - start) as i32;
        out[start - 4..start].copy_from_slice(&len.to_be_bytes());
    }
    Ok(())
}

//! The escapes of `E'...'` and `U&'...'`.

use pgsluice_base::{Error, Result};

use crate::errors::{SYNTAX, error};

/// Bytes, some of which are given as code points or as halves of surrogate pairs.
struct Output {
    bytes: Vec<u8>,
    high_half: Option<u32>,
    at: usize,
}

impl Output {
    fn new(at: usize) -> Self {
        Self { bytes: Vec::new(), high_half: None, at }
    }

    fn bad_pair(&self) -> Error {
        error(self.at, SYNTAX, "invalid Unicode surrogate pair")
    }

    fn push(&mut self, byte: u8) -> Result<()> {
        self.bytes.push(byte);
        self.high_half.map_or(Ok(()), |_| Err(self.bad_pair()))
    }

    fn push_code(&mut self, code: u32) -> Result<()> {
        let code = match (self.high_half.take(), code) {
            (None, 0xD800..0xDC00) => {
                self.high_half = Some(code);
                return Ok(());
            }
            (Some(high), 0xDC00..0xE000) => 0x10000 + ((high & 0x3FF) << 10) + (code & 0x3FF),
            (Some(_), _) | (None, 0xDC00..0xE000) => return Err(self.bad_pair()),
            (None, _) => code,
        };
        let character = char::from_u32(code).filter(|it| *it != '\0');
        let character =
            character.ok_or_else(|| error(self.at, SYNTAX, "invalid Unicode escape value"))?;
        self.bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
        Ok(())
    }

    fn finish(self) -> Result<String> {
        if self.high_half.is_some() {
            return Err(self.bad_pair());
        }
        let bad = match std::str::from_utf8(&self.bytes) {
            Ok(text) if !text.contains('\0') => return Ok(text.into()),
            Ok(_) => &[0][..],
            Err(it) => &self.bytes[it.valid_up_to()..],
        };
        let len = bad.first().map_or(1, |it| it.leading_ones() as usize);
        let shown = bad.iter().take(if (2..=4).contains(&len) { len } else { 1 });
        let shown: String = shown.map(|it| format!(" 0x{it:02x}")).collect();
        Err(error(
            self.at,
            "22021",
            format_args!("invalid byte sequence for encoding \"UTF8\":{shown}"),
        ))
    }
}

/// The value of the first digits, of which at most `most` are read, and their count.
fn digits(text: &[u8], radix: u32, most: usize) -> (u32, usize) {
    let digits = text.iter().take(most).map_while(|it| char::from(*it).to_digit(radix));
    digits.fold((0, 0), |(value, count), digit| (value * radix + digit, count + 1))
}

pub(super) fn backslashes(parts: &[&str], at: usize) -> Result<String> {
    let mut output = Output::new(at);
    for part in parts {
        let mut rest = part.as_bytes();
        loop {
            let (byte, len) = match rest {
                [] => break,
                [b'\\', letter @ (b'u' | b'U'), tail @ ..] => {
                    let wanted = if *letter == b'u' { 4 } else { 8 };
                    let (code, len) = digits(tail, 16, wanted);
                    if len < wanted {
                        let error = error(at, "22025", "invalid Unicode escape");
                        return Err(
                            error.with_hint("Unicode escapes must be \\uXXXX or \\UXXXXXXXX")
                        );
                    }
                    output.push_code(code)?;
                    rest = &tail[len..];
                    continue;
                }
                [b'\\', b'0'..=b'7', ..] => {
                    let (value, len) = digits(&rest[1..], 8, 3);
                    (value as u8, len + 1)
                }
                [b'\\', b'x', digit, ..] if digit.is_ascii_hexdigit() => {
                    let (value, len) = digits(&rest[2..], 16, 2);
                    (value as u8, len + 2)
                }
                [b'\\', letter, ..] => {
                    let control = b"btnvfr".iter().zip(8..).find(|(it, _)| *it == letter);
                    (control.map_or(*letter, |(_, code)| code), 2)
                }
                [b'\'', b'\'', ..] => (b'\'', 2),
                [byte, ..] => (*byte, 1),
            };
            output.push(byte)?;
            rest = &rest[len..];
        }
    }
    output.finish()
}

pub(super) fn unicode(text: &str, escape: char, at: usize) -> Result<String> {
    let (mut output, mut rest) = (Output::new(at), text.as_bytes());
    while let [first, tail @ ..] = rest {
        let is_escape = char::from(*first) == escape;
        if !is_escape || tail.first() == Some(first) {
            output.push(*first)?;
            rest = &tail[usize::from(is_escape)..];
            continue;
        }
        let (tail, wanted) = tail.strip_prefix(b"+").map_or((tail, 4), |tail| (tail, 6));
        let (code, len) = digits(tail, 16, wanted);
        if len < wanted {
            let error = error(at, SYNTAX, "invalid Unicode escape");
            return Err(error.with_hint("Unicode escapes must be \\XXXX or \\+XXXXXX"));
        }
        output.push_code(code)?;
        rest = &tail[len..];
    }
    output.finish()
}

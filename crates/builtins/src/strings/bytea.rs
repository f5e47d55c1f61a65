//! `bytea`, and the ways to write bytes as text.

use pgsluice_datum::prelude::*;

use super::encoding;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "byteain" (text: &str) => match text.strip_prefix("\\x") {
            Some(digits) => from_hex(digits),
            None => unescape(&encoding::stored(call, text.as_bytes())?),
        };
        "bytearecv" | "byteasend" (bytes: Datum) => bytes;
    }
}

fn from_hex(text: &str) -> Result<Vec<u8>> {
    let digit = |it: char| {
        it.to_digit(16).ok_or_else(|| error!("22023", "invalid hexadecimal digit: \"{it}\""))
    };
    let (mut bytes, mut characters) = (Vec::with_capacity(text.len() / 2), text.chars());
    while let Some(high) = characters.find(|it| !matches!(it, ' ' | '\n' | '\t' | '\r')) {
        let high = digit(high)?;
        let odd = || error!("22023", "invalid hexadecimal data: odd number of digits");
        bytes.push((high << 4 | digit(characters.next().ok_or_else(odd)?)?) as u8);
    }
    Ok(bytes)
}

fn unescape(mut text: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        let (byte, rest) = match text {
            [] => return Ok(bytes),
            [b'\\', b'\\', rest @ ..] => (b'\\', rest),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', rest @ ..] => {
                ((high & 3) << 6 | (middle & 7) << 3 | low & 7, rest)
            }
            [b'\\', ..] => return Err(error!("22P02", "invalid input syntax for type bytea")),
            [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
        text = rest;
    }
}

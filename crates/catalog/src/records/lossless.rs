//! Any bytes as a `String`, and back. Names and bodies under `SQL_ASCII` need not be UTF-8.
//!
//! A stray byte becomes one of the last 128 code points, which are for private use. Where those
//! themselves occur, each of their bytes is treated so.

use std::borrow::Cow;

const BASE: u32 = 0x10_FF00;
/// The first byte of each of those code points.
const LEAD: u8 = 0xF4;

fn escaped_byte(character: char) -> Option<u8> {
    u32::from(character).checked_sub(BASE).map(|byte| byte as u8).filter(|byte| !byte.is_ascii())
}

pub fn decode(bytes: Vec<u8>) -> String {
    let bytes = match String::from_utf8(bytes) {
        Ok(text) if !text.as_bytes().contains(&LEAD) => return text,
        Ok(text) => text.into_bytes(),
        Err(error) => error.into_bytes(),
    };
    let escape = |byte: &u8| char::from_u32(BASE + u32::from(*byte));
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match escaped_byte(character) {
                Some(_) => text.extend(character.to_string().as_bytes().iter().filter_map(escape)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(escape));
    }
    text
}

pub fn encode(text: &str) -> Cow<'_, [u8]> {
    if !text.as_bytes().contains(&LEAD) {
        return text.as_bytes().into();
    }
    let mut bytes = Vec::new();
    for character in text.chars() {
        match escaped_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_comes_back() {
        for bytes in [&b"caf\xe9 '\xf4\x8f"[..], "\u{10FFE9}\u{10FF41}é".as_bytes(), b"\xff\x80"] {
            assert_eq!(encode(&decode(bytes.into())), bytes);
        }
        assert_eq!(decode("café".into()), "café");
    }
}

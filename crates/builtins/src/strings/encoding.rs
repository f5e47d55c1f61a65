//! Text as the database's encoding holds it, and in other encodings.

use std::borrow::Cow;

use pgsluice_datum::prelude::*;
use pgsluice_values::{Encoding, ValueError};

pub(super) fn of(env: &Env) -> Encoding {
    env.definitions.catalog.encoding
}

/// The bytes that a server would hold.
pub(super) fn stored<'a>(env: &Env, text: &'a [u8]) -> Result<Cow<'a, [u8]>> {
    encode(of(env), text)
}

fn encode(target: Encoding, text: &[u8]) -> Result<Cow<'_, [u8]>> {
    if target.is_passed_on() || text.is_ascii() {
        return Ok(text.into());
    }
    let text = utf8(text)?;
    target.encode(text).map(Cow::Owned).ok_or_else(|| {
        let mut characters = text.chars().map(String::from);
        let lacking = characters.find(|it| target.encode(it).is_none()).unwrap_or_default();
        no_equivalent(lacking.as_bytes(), Encoding::UTF8, target)
    })
}

/// Checks the bytes, and gives them in UTF-8.
pub(super) fn decode(source: Encoding, bytes: &[u8]) -> Result<Vec<u8>> {
    if source == Encoding::UTF8 {
        utf8(bytes)?;
    }
    if bytes.contains(&0) {
        return Err(invalid_bytes(source, &[0]));
    }
    let mut text = Vec::with_capacity(bytes.len());
    source.convert(bytes, &mut text).map_err(|cause| match cause {
        ValueError::Unconvertible { byte, .. } => no_equivalent(&[byte], source, Encoding::UTF8),
        _ => Error::damaged(cause),
    })?;
    Ok(text)
}

fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|cause| {
        let rest = &bytes[cause.valid_up_to()..];
        let len = rest.first().map_or(0, |lead| lead.leading_ones() as usize);
        let len = if (2..=4).contains(&len) { len } else { 1 };
        invalid_bytes(Encoding::UTF8, &rest[..len.min(rest.len())])
    })
}

fn shown(bytes: &[u8]) -> String {
    Vec::from_iter(bytes.iter().map(|byte| format!("{byte:#04x}"))).join(" ")
}

fn invalid_bytes(encoding: Encoding, bytes: &[u8]) -> Error {
    error!("22021", "invalid byte sequence for encoding \"{}\": {}", encoding.name(), shown(bytes))
}

fn no_equivalent(bytes: &[u8], source: Encoding, target: Encoding) -> Error {
    let (bytes, source, target) = (shown(bytes), source.name(), target.name());
    error!(
        "22P05",
        "character with byte sequence {bytes} in encoding \"{source}\" has no equivalent in encoding \"{target}\""
    )
}

/// For a function that goes by characters. Under `SQL_ASCII` a server would cut ours into bytes.
pub(super) fn check_characters(env: &Env, text: &str) -> Result<()> {
    if of(env) == Encoding::SQL_ASCII && !text.is_ascii() {
        return Err(error!(
            "0A000",
            "working on the characters of text that is not ASCII is not supported in encoding SQL_ASCII"
        ));
    }
    Ok(())
}

/// In characters.
pub(super) fn length(env: &Env, text: &[u8]) -> usize {
    match of(env) == Encoding::SQL_ASCII {
        true => text.len(),
        false => text.iter().filter(|byte| **byte as i8 >= -0x40).count(),
    }
}

/// Where the character with this number, from 0, begins; or else the end.
pub(super) fn offset(text: &str, characters: usize) -> usize {
    let at = characters.min(text.len());
    if text.as_bytes()[..at].is_ascii() {
        return at;
    }
    text.char_indices().nth(characters).map_or(text.len(), |(at, _)| at)
}

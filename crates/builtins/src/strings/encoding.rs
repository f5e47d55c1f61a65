//! Text as the database's encoding holds it, and in other encodings.

use std::borrow::Cow;

use pgsluice_datum::prelude::*;
use pgsluice_values::{Encoding, ValueError};

/// They are numbered after those that a database can have.
const CLIENT_ENCODINGS: [&str; 7] =
    ["SJIS", "BIG5", "GBK", "UHC", "GB18030", "JOHAB", "SHIFT_JIS_2004"];
const FIRST_CLIENT_ENCODING: i32 = 35;

/// Without punctuation, as names are compared. `WINDOWS` is shortened to `WIN` before.
#[rustfmt::skip]
const ALIASES: [(&str, &str); 24] = [
    ("ABC", "WIN1258"), ("ALT", "WIN866"), ("ISO88591", "LATIN1"), ("ISO885910", "LATIN6"),
    ("ISO885913", "LATIN7"), ("ISO885914", "LATIN8"), ("ISO885915", "LATIN9"), ("ISO885916", "LATIN10"),
    ("ISO88592", "LATIN2"), ("ISO88593", "LATIN3"), ("ISO88594", "LATIN4"), ("ISO88599", "LATIN5"),
    ("KOI8", "KOI8R"), ("MSKANJI", "SJIS"), ("SHIFTJIS", "SJIS"), ("TCVN", "WIN1258"), ("TCVN5712", "WIN1258"),
    ("UNICODE", "UTF8"), ("VSCII", "WIN1258"), ("WIN", "WIN1251"), ("WIN932", "SJIS"), ("WIN936", "GBK"),
    ("WIN949", "UHC"), ("WIN950", "BIG5"),
];

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "pg_convert_to" (text: &[u8], target: &str) =>
            convert(&stored(call, text)?, of(call), named(target, "destination ")?);
        "pg_convert_from" (bytes: &[u8], source: &str) =>
            decode(of(call), &convert(bytes, named(source, "source ")?, of(call))?);
        "pg_convert" (bytes: &[u8], source: &str, target: &str) =>
            convert(bytes, named(source, "source ")?, named(target, "destination ")?);
        "length_in_encoding" (bytes: &[u8], source: &str) => {
            let source = named(source, "")?;
            check(source, bytes)?;
            (if source == Encoding::UTF8 { utf8(bytes)?.chars().count() } else { bytes.len() }) as i32
        };
        "getdatabaseencoding" () => of(call).name();
        "pg_client_encoding" () => call.settings.get("client_encoding").unwrap_or("UTF8");
        "PG_char_to_encoding" (name: &str) => number_of(name).unwrap_or(-1);
        "PG_encoding_to_char" (number: i32) => name_of(number).unwrap_or_default();
        "pg_encoding_max_length_sql" (number: i32) => name_of(number).map(|name| match name {
            "UTF8" | "EUC_TW" | "MULE_INTERNAL" | "GB18030" => 4,
            "EUC_JP" | "EUC_CN" | "EUC_KR" | "EUC_JIS_2004" | "JOHAB" => 3,
            _ if number >= FIRST_CLIENT_ENCODING => 2,
            _ => 1,
        });
    }
}

pub(super) fn name_of(number: i32) -> Option<&'static str> {
    match number {
        ..0 => None,
        0..FIRST_CLIENT_ENCODING => Some(Encoding::name_of(number)),
        _ => CLIENT_ENCODINGS.get((number - FIRST_CLIENT_ENCODING) as usize).copied(),
    }
}

pub(super) fn number_of(name: &str) -> Option<i32> {
    let letters = |name: &str| name.replace(|it: char| !it.is_ascii_alphanumeric(), "");
    let name = letters(name).to_ascii_uppercase().replace("WINDOWS", "WIN");
    let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(&name[..], |it| it.1);
    (0..).map_while(name_of).position(|known| letters(known) == name).map(|it| it as i32)
}

fn named(name: &str, role: &str) -> Result<Encoding> {
    let known = number_of(name).and_then(name_of);
    let known = known.ok_or_else(|| error!("22023", "invalid {role}encoding name \"{name}\""))?;
    Encoding::named(known).ok_or_else(|| error!("0A000", "encoding {known} is not supported"))
}

fn convert(bytes: &[u8], source: Encoding, target: Encoding) -> Result<Vec<u8>> {
    if source == target || bytes.is_empty() || [source, target].contains(&Encoding::SQL_ASCII) {
        check(source, bytes).and(check(target, bytes))?;
        return Ok(bytes.to_vec());
    } else if ![source, target].contains(&Encoding::UTF8) {
        let (source, target) = (source.name(), target.name());
        return Err(error!("0A000", "conversion from {source} to {target} is not supported"));
    }
    Ok(encode(target, &decode(source, bytes)?)?.into_owned())
}

pub(super) fn require_utf8(env: &Env, purpose: &str) -> Result<()> {
    if of(env) != Encoding::UTF8 {
        return Err(error!("42601", "{purpose} can only be performed if server encoding is UTF8"));
    }
    Ok(())
}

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

fn check(source: Encoding, bytes: &[u8]) -> Result<()> {
    if source == Encoding::UTF8 {
        utf8(bytes)?;
    }
    if bytes.contains(&0) { Err(invalid_bytes(source, &[0])) } else { Ok(()) }
}

/// Checks the bytes, and gives them in UTF-8.
pub(super) fn decode(source: Encoding, bytes: &[u8]) -> Result<Vec<u8>> {
    check(source, bytes)?;
    let mut text = Vec::with_capacity(bytes.len());
    source.convert(bytes, &mut text).map_err(|cause| match cause {
        ValueError::Unconvertible { byte, .. } => no_equivalent(&[byte], source, Encoding::UTF8),
        ValueError::NoConversion(_) => Error::unsupported(cause),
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

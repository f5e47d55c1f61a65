//! The character types: their input, their binary form, and the casts between them.

use pgsluice_datum::prelude::*;
use pgsluice_values::Encoding;
use pgsluice_values::key::without_padding;

use super::encoding::{self, check_characters, offset};

const MAX_NAME_BYTES: usize = 63;
/// A type modifier is the length and this.
const HEADER: i32 = 4;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "textin" | "unknownin" | "cstring_in" | "textout" | "unknownout" | "cstring_out" | "varcharout"
            | "bpcharout" | "nameout" | "name_text" | "name_bpchar" (text: Datum) => text;
        "varcharin" (text: &Datum, _ty: Datum, modifier: Option<i32>) => varchar(call, text, modifier, false);
        "bpcharin" (text: &Datum, _ty: Datum, modifier: Option<i32>) => bpchar(call, text, modifier, false);
        "varchar" (text: &Datum, modifier: Option<i32>, is_explicit: bool) => varchar(call, text, modifier, is_explicit);
        "bpchar" (text: &Datum, modifier: Option<i32>, is_explicit: bool) => bpchar(call, text, modifier, is_explicit);
        "namein" | "text_name" (text: &str) => name(call, text);
        "bpchar_name" (text: &str) => name(call, text).trim_end_matches(' ');
        "nameconcatoid" (text: &str, oid: u32) => {
            let suffix = format!("_{oid}");
            format!("{}{suffix}", clip(call, text, MAX_NAME_BYTES - suffix.len()))
        };
        "rtrim1" (text: &Datum) => text.bytes().map(|it| Datum::Bytes(it.slice(..without_padding(it).len())))?;
        "charin" | "text_char" (text: &[u8]) => read_char(call, text);
        "charout" | "char_text" (byte: u8) => show_char(call, byte);
        "char_bpchar" (byte: u8) => encoding::decode(encoding::of(call), &[byte]);
        "chartoi4" (byte: u8) => i32::from(byte as i8);
        "i4tochar" (number: i32) => i8::try_from(number).map_err(|_| error!("22003", "\"char\" out of range"))? as u8;
        "void_in" | "void_recv" | "void_out" | "void_send" () => "";
        "textcat" | "byteacat" (left: &[u8], right: &[u8]) => {
            check_size(left.len() + right.len())?;
            [left, right].concat()
        };

        "textsend" | "varcharsend" | "bpcharsend" | "namesend" | "unknownsend" | "cstring_send" (text: Datum) => text;
        "textrecv" | "unknownrecv" | "cstring_recv" (bytes: &[u8]) => receive(bytes);
        "varcharrecv" (bytes: &[u8], _ty: Datum, modifier: Option<i32>) => varchar(call, &receive(bytes)?, modifier, false);
        "bpcharrecv" (bytes: &[u8], _ty: Datum, modifier: Option<i32>) => bpchar(call, &receive(bytes)?, modifier, false);
        "namerecv" (bytes: &[u8]) => {
            let text = receive(bytes)?;
            let fits = name(call, text.str()?).len() == bytes.len();
            fits.then_some(text).ok_or_else(|| error!("42622", "identifier too long"))
        };
        "charsend" (byte: u8) => vec![byte];
        "charrecv" (bytes: &[u8]) => super::fixed_size::<1>(bytes)?[0];
    }
}

fn receive(bytes: &[u8]) -> Result<Datum> {
    Ok(Datum::Bytes(encoding::decode(Encoding::UTF8, bytes)?.into()))
}

fn limit(modifier: Option<i32>) -> Option<usize> {
    usize::try_from(modifier?.checked_sub(HEADER)?).ok()
}

/// Only spaces are cut off, unless the cast is explicit.
fn cut(env: &Env, value: &Datum, limit: usize, is_explicit: bool, ty: &str) -> Result<Datum> {
    if value.bytes()?.len() <= limit {
        return Ok(value.clone());
    }
    let text = value.str()?;
    check_characters(env, text)?;
    let end = offset(text, limit);
    if !is_explicit && text[end..].bytes().any(|byte| byte != b' ') {
        return Err(error!("22001", "value too long for type {ty}({limit})"));
    }
    Ok(Datum::Bytes(value.bytes()?.slice(..end)))
}

fn varchar(env: &Env, value: &Datum, modifier: Option<i32>, is_explicit: bool) -> Result<Datum> {
    let Some(limit) = limit(modifier) else { return Ok(value.clone()) };
    cut(env, value, limit, is_explicit, "character varying")
}

fn bpchar(env: &Env, value: &Datum, modifier: Option<i32>, is_explicit: bool) -> Result<Datum> {
    let Some(limit) = limit(modifier) else { return Ok(value.clone()) };
    let bytes = value.bytes()?;
    let Some(lacking @ 1..) = limit.checked_sub(encoding::length(env, bytes)) else {
        return cut(env, value, limit, is_explicit, "character");
    };
    check_size(bytes.len() + lacking)?;
    let mut padded = bytes.to_vec();
    padded.resize(bytes.len() + lacking, b' ');
    Ok(Datum::Bytes(padded.into()))
}

fn name<'a>(env: &Env, text: &'a str) -> &'a str {
    clip(env, text, MAX_NAME_BYTES)
}

/// To so many bytes of the database's encoding.
fn clip<'a>(env: &Env, text: &'a str, bytes: usize) -> &'a str {
    if encoding::of(env).is_passed_on() {
        return &text[..text.floor_char_boundary(bytes)];
    }
    let mut used = 0;
    let beyond = text.char_indices().find(|(at, it)| {
        let character = &text.as_bytes()[*at..][..it.len_utf8()];
        used += encoding::stored(env, character).map_or(1, |stored| stored.len());
        used > bytes
    });
    &text[..beyond.map_or(text.len(), |(at, _)| at)]
}

fn read_char(env: &Env, text: &[u8]) -> Result<u8> {
    Ok(match *encoding::stored(env, text)? {
        [b'\\', high @ b'0'..=b'7', middle @ b'0'..=b'7', low @ b'0'..=b'7']
            if env.version() >= Version::V15 =>
        {
            (high & 3) << 6 | (middle & 7) << 3 | low & 7
        }
        [first, ..] => first,
        [] => 0,
    })
}

fn show_char(env: &Env, byte: u8) -> Result<Vec<u8>> {
    match byte {
        0 => Ok(Vec::new()),
        128.. if env.version() >= Version::V15 => Ok(format!("\\{byte:03o}").into()),
        _ => encoding::decode(encoding::of(env), &[byte]),
    }
}

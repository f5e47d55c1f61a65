//! `bytea`, and the ways to write bytes as text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::{Digest as _, Md5};
use pgsluice_datum::prelude::*;
use pgsluice_values::{Encoding, Type};
use sha2::{Digest as _, Sha224, Sha256, Sha384, Sha512};

use super::encoding::stored;
use super::{checked_index, difference, overlaid_range, part, substring_range};

/// So many bytes fill a line of base64.
const LINE_BYTES: usize = 57;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "byteain" (text: &str) => match text.strip_prefix("\\x") {
            Some(digits) => from_hex(digits),
            None => unescape(&stored(call, text.as_bytes())?),
        };
        "byteaout" (bytes: &[u8]) => match call.setting("bytea_output") {
            "escape" => escape(bytes, |byte| matches!(byte, b' '..=b'~')),
            _ => prefixed_hex(bytes),
        };
        "check:bytea_output" (value: &str) => {
            let known = ["escape", "hex"].into_iter().find(|it| it.eq_ignore_ascii_case(value));
            known.ok_or_else(|| {
                error!("22023", "invalid value for parameter \"bytea_output\": \"{value}\"")
                    .with_hint("Available values: escape, hex.")
            })
        };
        "bytearecv" | "byteasend" (bytes: Datum) => bytes;
        "binary_encode" (bytes: &[u8], format: &str) => match format.to_ascii_lowercase().as_str() {
            "hex" => to_hex(bytes),
            "base64" => to_base64(bytes),
            "escape" => escape(bytes, |byte| matches!(byte, 1..128)),
            _ => Err(unknown_format(format)),
        };
        "binary_decode" (text: &str, format: &str) => match format.to_ascii_lowercase().as_str() {
            "hex" => from_hex(text),
            "base64" => from_base64(text),
            "escape" => unescape(&stored(call, text.as_bytes())?),
            _ => Err(unknown_format(format)),
        };

        "byteaoctetlen" (bytes: &[u8]) => bytes.len() as i32;
        "bytea_substr" | "bytea_substr_no_len" (value: &Datum, start: i32, count: Option<i32>) => {
            let (bytes, range) = (value.bytes()?, substring_range(start, count)?);
            Datum::Bytes(bytes.slice(range.start.min(bytes.len())..range.end.min(bytes.len())))
        };
        "byteaoverlay" | "byteaoverlay_no_len" (bytes: &[u8], placed: &[u8], start: i32, count: Option<i32>) => {
            let gap = overlaid_range(start, count.unwrap_or(placed.len() as i32))?;
            check_size(bytes.len() + placed.len())?;
            [bytes.get(..gap.start).unwrap_or(bytes), placed, bytes.get(gap.end..).unwrap_or_default()].concat()
        };
        "byteapos" (bytes: &[u8], wanted: &[u8]) => memchr::memmem::find(bytes, wanted).map_or(0, |at| at as i32 + 1);
        "byteatrim" (value: &Datum, set: &[u8]) => part(value, trim_end(trim_start(value.bytes()?, set), set));
        "bytealtrim" (value: &Datum, set: &[u8]) => part(value, trim_start(value.bytes()?, set));
        "byteartrim" (value: &Datum, set: &[u8]) => part(value, trim_end(value.bytes()?, set));
        "bytea_reverse" (bytes: &[u8]) => Vec::from_iter(bytes.iter().rev().copied());
        "bytea_bit_count" (bytes: &[u8]) => bytes.iter().map(|it| i64::from(it.count_ones())).sum::<i64>();
        "byteaGetByte" (bytes: &[u8], index: i64) => i32::from(bytes[checked_index("index", index, bytes.len())?]);
        "byteaGetBit" (bytes: &[u8], index: i64) => {
            let index = checked_index("index", index, 8 * bytes.len())?;
            i32::from(bytes[index / 8] >> (index % 8) & 1)
        };
        "byteaSetByte" (bytes: Vec<u8>, index: i64, byte: i32) => {
            let (index, mut bytes) = (checked_index("index", index, bytes.len())?, bytes);
            bytes[index] = byte as u8;
            bytes
        };
        "byteaSetBit" (bytes: Vec<u8>, index: i64, bit: i32) => {
            let (index, mut bytes) = (checked_index("index", index, 8 * bytes.len())?, bytes);
            let bit = u8::from(super::checked_bit(bit)?);
            bytes[index / 8] = bytes[index / 8] & !(1 << (index % 8)) | bit << (index % 8);
            bytes
        };
        "byteacmp" | "uuid_cmp" (a: &[u8], b: &[u8]) => difference(a, b);
        "bytea_larger" (a: &[u8], b: &[u8]) => a.max(b);
        "bytea_smaller" (a: &[u8], b: &[u8]) => a.min(b);
        "bytea_int2" (bytes: &[u8]) => widened(bytes, "smallint").map(i16::from_be_bytes);
        "bytea_int4" (bytes: &[u8]) => widened(bytes, "integer").map(i32::from_be_bytes);
        "bytea_int8" (bytes: &[u8]) => widened(bytes, "bigint").map(i64::from_be_bytes);
        "int2_bytea" (number: i16) => number.to_be_bytes().to_vec();
        "int4_bytea" (number: i32) => number.to_be_bytes().to_vec();
        "int8_bytea" (number: i64) => number.to_be_bytes().to_vec();

        "md5_text" (text: &[u8]) => to_hex(&Md5::digest(stored(call, text)?));
        "md5_bytea" (bytes: &[u8]) => to_hex(&Md5::digest(bytes));
        "sha224_bytea" (bytes: &[u8]) => Sha224::digest(bytes).to_vec();
        "sha256_bytea" (bytes: &[u8]) => Sha256::digest(bytes).to_vec();
        "sha384_bytea" (bytes: &[u8]) => Sha384::digest(bytes).to_vec();
        "sha512_bytea" (bytes: &[u8]) => Sha512::digest(bytes).to_vec();
        "crc32_bytea" (bytes: &[u8]) => crc32fast::hash(bytes);
        "crc32c_bytea" (bytes: &[u8]) => crc32c::crc32c(bytes);
    }
}

fn unknown_format(name: &str) -> Error {
    error!("22023", "unrecognized encoding: \"{name}\"")
}

fn trim_start<'a>(bytes: &'a [u8], set: &[u8]) -> &'a [u8] {
    &bytes[bytes.iter().take_while(|it| set.contains(it)).count()..]
}

fn trim_end<'a>(bytes: &'a [u8], set: &[u8]) -> &'a [u8] {
    &bytes[..bytes.iter().rposition(|it| !set.contains(it)).map_or(0, |last| last + 1)]
}

fn widened<const N: usize>(bytes: &[u8], ty: &str) -> Result<[u8; N]> {
    let zeros = N.checked_sub(bytes.len()).ok_or_else(|| error!("22003", "{ty} out of range"))?;
    let mut wide = [0; N];
    wide[zeros..].copy_from_slice(bytes);
    Ok(wide)
}

fn prefixed_hex(bytes: &[u8]) -> Result<Vec<u8>> {
    check_size(2 * bytes.len())?;
    let mut text = Vec::new();
    pgsluice_values::text::write(&Type::Bytea, bytes, Encoding::UTF8, &mut text)
        .map_err(Error::damaged)?;
    Ok(text)
}

fn to_hex(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut text = prefixed_hex(bytes)?;
    text.drain(..2);
    Ok(text)
}

fn to_base64(bytes: &[u8]) -> Result<Vec<u8>> {
    check_size(bytes.len() / LINE_BYTES * 77)?;
    let mut text = String::new();
    for line in bytes.chunks(LINE_BYTES) {
        STANDARD.encode_string(line, &mut text);
        text.extend((line.len() == LINE_BYTES).then_some('\n'));
    }
    Ok(text.into())
}

/// More may follow the padding, and then every group is as short as the padded one.
fn from_base64(text: &str) -> Result<Vec<u8>> {
    let (mut bytes, mut group, mut filled, mut kept) = (Vec::new(), 0u32, 0, 3);
    for symbol in text.chars().filter(|it| !matches!(it, ' ' | '\n' | '\t' | '\r')) {
        let value = match symbol {
            'A'..='Z' => symbol as u32 - 'A' as u32,
            'a'..='z' => symbol as u32 - 'a' as u32 + 26,
            '0'..='9' => symbol as u32 - '0' as u32 + 52,
            '+' => 62,
            '/' => 63,
            '=' if kept < 3 => 0,
            '=' if filled >= 2 => {
                kept = filled - 1;
                0
            }
            '=' => return Err(error!("22023", "unexpected \"=\" while decoding base64 sequence")),
            _ => {
                return Err(error!(
                    "22023",
                    "invalid symbol \"{symbol}\" found while decoding base64 sequence"
                ));
            }
        };
        (group, filled) = (group << 6 | value, (filled + 1) % 4);
        if filled == 0 {
            bytes.extend_from_slice(&group.to_be_bytes()[1..=kept]);
        }
    }
    if filled > 0 {
        return Err(error!("22023", "invalid base64 end sequence")
            .with_hint("Input data is missing padding, is truncated, or is otherwise corrupted."));
    }
    Ok(bytes)
}

fn escape(bytes: &[u8], is_plain: fn(u8) -> bool) -> Result<Vec<u8>> {
    let mut text = Vec::with_capacity(bytes.len());
    for &byte in bytes {
        match byte {
            b'\\' => text.extend(b"\\\\"),
            _ if is_plain(byte) => text.push(byte),
            _ => {
                text.extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)])
            }
        }
        check_size(text.len())?;
    }
    Ok(text)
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

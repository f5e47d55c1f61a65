//! The wire protocol's binary forms: of results, and of parameters.

use arrow::array::{Array, AsArray};
use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_format::{Oid, Scalar, Version, type_oid};

use super::{text, type_oid_of};
use crate::{Encoding, Type, key};

/// Types whose binary form is their text.
fn is_text(oid: u32) -> bool {
    [
        type_oid::TEXT,
        type_oid::VARCHAR,
        type_oid::BPCHAR,
        type_oid::JSON,
        type_oid::CHAR,
        type_oid::NAME,
        type_oid::XML,
        type_oid::UNKNOWN,
    ]
    .contains(&oid)
}

fn no_binary_form(oid: u32) -> Error {
    Error::unsupported(format_args!("the type with OID {oid} has no binary form here"))
        .with_hint("ask for text, or cast it to text")
}

/// Between the stored and the sent form of a simple type. It is its own inverse.
fn swap_bytes(ty: &Type, bytes: &[u8]) -> Vec<u8> {
    let mut swapped = bytes.to_vec();
    match ty {
        Type::Text | Type::Bytea | Type::Uuid => {}
        Type::Interval { .. } if bytes.len() == 16 => {
            [0..8, 8..12, 12..16].into_iter().for_each(|field| swapped[field].reverse())
        }
        _ => swapped.reverse(),
    }
    swapped
}

pub fn write(array: &dyn Array, row: usize, type_oid: u32, out: &mut Vec<u8>) -> Result<()> {
    match type_oid {
        _ if is_text(type_oid) => text::write(array, row, out)?,
        type_oid::JSONB => {
            out.push(1);
            text::write(array, row, out)?;
        }
        type_oid::UUID => out.extend(
            key::parse(&Type::Uuid, &text::string(array, row)?, Encoding::UTF8)
                .map_err(|_| no_binary_form(type_oid))?,
        ),
        type_oid::NUMERIC => {
            let stored = key::numeric_from_text(&text::string(array, row)?)
                .ok_or_else(|| no_binary_form(type_oid))?;
            let words: Vec<u16> = stored.chunks_exact(2).filter_map(u16::read).collect();
            let header = match words[..] {
                [first, weight, ref digits @ ..] => {
                    [digits.len() as u16, weight, first & 0xC000, first & 0x3FFF]
                }
                _ => [0, 0, words[0], 0],
            };
            out.extend(
                header.iter().chain(words.iter().skip(2)).flat_map(|word| word.to_be_bytes()),
            );
        }
        type_oid::OID | type_oid::XID | type_oid::CID => out.extend(
            text::string(array, row)?
                .parse::<u32>()
                .map_err(|_| no_binary_form(type_oid))?
                .to_be_bytes(),
        ),
        _ if type_oid_of(array.data_type()) != type_oid => return Err(no_binary_form(type_oid)),
        _ => match array.as_list_opt::<i32>() {
            Some(lists) => write_array(&*lists.value(row), out)?,
            None => text::with_stored(array, row, |ty, bytes| out.extend(swap_bytes(ty, bytes)))
                .ok_or_else(|| no_binary_form(type_oid))?,
        },
    }
    Ok(())
}

fn write_array(items: &dyn Array, out: &mut Vec<u8>) -> Result<()> {
    let item_oid = type_oid_of(items.data_type());
    if items.data_type().is_nested() {
        return Err(no_binary_form(item_oid));
    }
    let header = [
        (!items.is_empty()).into(),
        (items.null_count() > 0).into(),
        item_oid,
        items.len() as u32,
        1,
    ];
    out.extend(
        header[..if items.is_empty() { 3 } else { 5 }].iter().flat_map(|word| word.to_be_bytes()),
    );
    (0..items.len()).try_for_each(|index| {
        with_length(out, items.is_null(index), |out| write(items, index, item_oid, out))
    })
}

/// A field of a row, or an item of an array.
pub fn with_length(
    out: &mut Vec<u8>,
    is_null: bool,
    write: impl FnOnce(&mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    let start = out.len();
    out.extend((-1i32).to_be_bytes());
    if !is_null {
        write(out)?;
        let len = (out.len() - start - 4) as u32;
        out[start..start + 4].copy_from_slice(&len.to_be_bytes());
    }
    Ok(())
}

/// A parameter's text.
pub fn read(bytes: &[u8], type_oid: u32) -> Result<String> {
    let malformed = || Error::coded("22P03", "a parameter has an incorrect binary form");
    let utf8 = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).map_err(|_| malformed());
    let (ty, stored) = match (type_oid, Type::built_in(Oid(type_oid), -1, Version::V18)) {
        _ if is_text(type_oid) => return utf8(bytes),
        (type_oid::JSONB, _) => return utf8(bytes.get(1..).ok_or_else(malformed)?),
        (_, Some(ty @ Type::Numeric(_))) => {
            let words: Vec<u16> =
                bytes.as_chunks().0.iter().map(|word| u16::from_be_bytes(*word)).collect();
            let [_, weight, sign, scale, ref digits @ ..] = words[..] else {
                return Err(malformed());
            };
            let header = if sign >= 0xC000 { [sign, 0] } else { [sign | scale & 0x3FFF, weight] };
            (ty, header.iter().chain(digits).flat_map(|word| word.to_le_bytes()).collect())
        }
        (
            type_oid::BOOL
            | type_oid::BYTEA
            | type_oid::INT8
            | type_oid::INT2
            | type_oid::INT4
            | type_oid::OID
            | type_oid::FLOAT4
            | type_oid::FLOAT8
            | type_oid::DATE
            | type_oid::TIME
            | type_oid::TIMESTAMP
            | type_oid::TIMESTAMPTZ
            | type_oid::INTERVAL
            | type_oid::UUID,
            Some(ty),
        ) => (ty.clone(), swap_bytes(&ty, bytes)),
        (_, None) => return read_array(bytes).ok_or_else(|| no_binary_form(type_oid)),
        _ => return Err(no_binary_form(type_oid)),
    };
    let mut text = Vec::new();
    crate::text::write(&ty, &stored, Encoding::UTF8, &mut text).map_err(|_| malformed())?;
    utf8(&text)
}

fn read_array(mut bytes: &[u8]) -> Option<String> {
    let word = |bytes: &mut &[u8]| Some(i32::from_be_bytes(bytes.split_off(..4)?.try_into().ok()?));
    let (dimensions, _has_nulls, item_oid) =
        (word(&mut bytes)?, word(&mut bytes)?, word(&mut bytes)? as u32);
    Type::built_in(Oid(item_oid), -1, Version::V18).filter(|_| (0..=1).contains(&dimensions))?;
    let count = if dimensions == 0 { 0 } else { word(&mut bytes).zip(word(&mut bytes))?.0 };
    let item = |_: i32| match usize::try_from(word(&mut bytes)?) {
        Ok(len) => Some(format!(
            "\"{}\"",
            read(bytes.split_off(..len)?, item_oid)
                .ok()?
                .replace('\\', "\\\\")
                .replace('"', "\\\"")
        )),
        Err(_) => Some("NULL".to_owned()),
    };
    Some(format!("{{{}}}", (0..count).map(item).collect::<Option<Vec<_>>>()?.join(",")))
}

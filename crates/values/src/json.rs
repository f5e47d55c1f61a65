//! A value as PostgreSQL's `to_json` gives it, but always on one line.

use crate::stored::{self, Array, scalar};
use crate::text::datetime::{self, Style};
use crate::text::json_string::string;
pub use crate::text::json_string::write_string;
use crate::{CompositeField, Element, Encoding, Result, Type, text};

pub fn write(ty: &Type, value: Option<&[u8]>, encoding: Encoding, out: &mut Vec<u8>) -> Result {
    let Some(bytes) = value else {
        out.extend_from_slice(b"null");
        return Ok(());
    };
    let start = out.len();
    match ty {
        Type::Bool => out.extend_from_slice(if scalar(bytes)? { b"true" } else { b"false" }),
        Type::Int2 | Type::Int4 | Type::Int8 | Type::Float4 | Type::Float8 | Type::Numeric(_) => {
            text::write(ty, bytes, encoding, out)?;
            // JSON has no numbers for NaN and the infinities.
            if out.last().is_some_and(u8::is_ascii_alphabetic) {
                out.insert(start, b'"');
                out.push(b'"');
            }
        }
        Type::Timestamp | Type::TimestampTz => {
            let style = if *ty == Type::Timestamp { Style::JSON_PLAIN } else { Style::JSON_UTC };
            out.push(b'"');
            datetime::timestamp(scalar(bytes)?, style, out);
            out.push(b'"');
        }
        Type::Json => {
            text::write(ty, bytes, encoding, out)?;
            // In valid JSON a line break can only be white space.
            out[start..]
                .iter_mut()
                .filter(|byte| matches!(byte, b'\n' | b'\r'))
                .for_each(|byte| *byte = b' ');
        }
        Type::Jsonb => text::write(ty, bytes, encoding, out)?,
        Type::Hstore => hstore(bytes, encoding, out)?,
        Type::Array(element) | Type::CatalogVector(element) => {
            array(element, bytes, encoding, out)?
        }
        Type::Composite(fields) => object(fields, bytes, encoding, out)?,
        _ => string(out, |out| text::write(ty, bytes, encoding, out))?,
    }
    Ok(())
}

fn array(element: &Element, bytes: &[u8], encoding: Encoding, out: &mut Vec<u8>) -> Result {
    text::nested(&Array::parse(bytes)?, element, *b"[,]", out, |value, out| {
        write(&element.ty, value, encoding, out)
    })
}

fn object(
    fields: &[CompositeField],
    bytes: &[u8],
    encoding: Encoding,
    out: &mut Vec<u8>,
) -> Result {
    out.push(b'{');
    for (index, field) in stored::composite_fields(fields, bytes)?.enumerate() {
        let (name, ty, value) = field?;
        out.extend((index > 0).then_some(b','));
        write_string(name.as_bytes(), Encoding::UTF8, out)?;
        out.push(b':');
        write(ty, value.as_deref(), encoding, out)?;
    }
    out.push(b'}');
    Ok(())
}

fn hstore(bytes: &[u8], encoding: Encoding, out: &mut Vec<u8>) -> Result {
    out.push(b'{');
    for (index, pair) in stored::hstore_pairs(bytes)?.enumerate() {
        let (key, value) = pair?;
        out.extend_from_slice(if index > 0 { b", " } else { b"" });
        write_string(key, encoding, out)?;
        out.extend_from_slice(b": ");
        write(&Type::Text, value, encoding, out)?;
    }
    out.push(b'}');
    Ok(())
}

//! Values that hold other values. Each kind quotes what it holds by rules of its own.

use super::{append_format, contains, quote_from, write};
use crate::stored::{self, Array, Bound, Range};
use crate::{CompositeField, Element, Encoding, Result, Type};

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn backslashed(byte: u8) -> Option<u8> {
    matches!(byte, b'"' | b'\\').then_some(b'\\')
}

fn doubled(byte: u8) -> Option<u8> {
    matches!(byte, b'"' | b'\\').then_some(byte)
}

/// Writes the elements with `write_element`, nested in brackets by their dimensions.
pub(crate) fn nested(
    array: &Array<'_>,
    element: &Element,
    [open, delimiter, close]: [u8; 3],
    out: &mut Vec<u8>,
    mut write_element: impl FnMut(Option<&[u8]>, &mut Vec<u8>) -> Result,
) -> Result {
    let depth = array.lengths().len().max(1);
    out.extend(std::iter::repeat_n(open, depth));
    for (index, value) in array.elements(element.storage).enumerate() {
        if index > 0 {
            let mut size = 1;
            let sizes = array.lengths().iter().rev().map(|length| {
                size *= *length as usize;
                size
            });
            let ended = sizes.take_while(|size| index.is_multiple_of(*size)).count();
            out.extend(std::iter::repeat_n(close, ended));
            out.push(delimiter);
            out.extend(std::iter::repeat_n(open, ended));
        }
        write_element(value?.as_deref(), out)?;
    }
    out.extend(std::iter::repeat_n(close, depth));
    Ok(())
}

pub(super) fn array(
    element: &Element,
    bytes: &[u8],
    encoding: Encoding,
    out: &mut Vec<u8>,
) -> Result {
    let array = Array::parse(bytes)?;
    if array.lower_bounds().iter().any(|bound| *bound != 1) {
        for (&lower, &length) in array.lower_bounds().iter().zip(array.lengths()) {
            append_format(
                out,
                format_args!("[{lower}:{}]", i64::from(lower) + i64::from(length) - 1),
            );
        }
        out.push(b'=');
    }
    let is_special = |byte: u8| {
        matches!(byte, b'"' | b'\\' | b'{' | b'}') | is_space(byte) | (byte == element.delimiter)
    };
    nested(&array, element, [b'{', element.delimiter, b'}'], out, |value, out| {
        let Some(value) = value else {
            out.extend_from_slice(b"NULL");
            return Ok(());
        };
        let start = out.len();
        write(&element.ty, value, encoding, out)?;
        let text = &out[start..];
        if text.is_empty() || text.eq_ignore_ascii_case(b"NULL") || contains(text, is_special) {
            quote_from(out, start, b'"', backslashed);
        }
        Ok(())
    })
}

pub(super) fn catalog_vector(element: &Element, bytes: &[u8], out: &mut Vec<u8>) -> Result {
    for (index, value) in Array::parse(bytes)?.elements(element.storage).enumerate() {
        out.extend((index > 0).then_some(b' '));
        write(&element.ty, &value?.unwrap_or_default(), Encoding::UTF8, out)?;
    }
    Ok(())
}

/// A field of a composite or a bound of a range. A null is nothing at all.
fn member(
    ty: &Type,
    value: Option<&[u8]>,
    brackets: &[u8],
    encoding: Encoding,
    out: &mut Vec<u8>,
) -> Result {
    let Some(value) = value else { return Ok(()) };
    let start = out.len();
    write(ty, value, encoding, out)?;
    let is_special = |byte: u8| {
        matches!(byte, b'"' | b'\\' | b',') || is_space(byte) || brackets.contains(&byte)
    };
    if out.len() == start || contains(&out[start..], is_special) {
        quote_from(out, start, b'"', doubled);
    }
    Ok(())
}

pub(super) fn composite(
    fields: &[CompositeField],
    bytes: &[u8],
    encoding: Encoding,
    out: &mut Vec<u8>,
) -> Result {
    out.push(b'(');
    for (index, field) in stored::composite_fields(fields, bytes)?.enumerate() {
        let (_, ty, value) = field?;
        out.extend((index > 0).then_some(b','));
        member(ty, value.as_deref(), b"()", encoding, out)?;
    }
    out.push(b')');
    Ok(())
}

pub(super) fn range(
    element: &Element,
    bytes: &[u8],
    encoding: Encoding,
    out: &mut Vec<u8>,
) -> Result {
    bounds(element, &Range::parse(bytes, element.storage)?, encoding, out)
}

pub(super) fn multirange(
    element: &Element,
    bytes: &[u8],
    encoding: Encoding,
    out: &mut Vec<u8>,
) -> Result {
    out.push(b'{');
    for (index, range) in stored::multirange(bytes, element.storage)?.enumerate() {
        out.extend((index > 0).then_some(b','));
        bounds(element, &range?, encoding, out)?;
    }
    out.push(b'}');
    Ok(())
}

fn bounds(element: &Element, range: &Range<'_>, encoding: Encoding, out: &mut Vec<u8>) -> Result {
    if range.is_empty {
        out.extend_from_slice(b"empty");
        return Ok(());
    }
    let bound = |bound: &Bound<'_>, out: &mut Vec<u8>| {
        member(&element.ty, bound.value.as_deref(), b"()[]", encoding, out)
    };
    out.push(if range.lower.is_inclusive { b'[' } else { b'(' });
    bound(&range.lower, out)?;
    out.push(b',');
    bound(&range.upper, out)?;
    out.push(if range.upper.is_inclusive { b']' } else { b')' });
    Ok(())
}

pub(super) fn hstore(bytes: &[u8], encoding: Encoding, out: &mut Vec<u8>) -> Result {
    let string = |text: &[u8], out: &mut Vec<u8>| {
        let start = out.len();
        encoding.convert(text, out).map(|()| quote_from(out, start, b'"', backslashed))
    };
    for (index, pair) in stored::hstore_pairs(bytes)?.enumerate() {
        let (key, value) = pair?;
        out.extend_from_slice(if index > 0 { b", " } else { b"" });
        string(key, out)?;
        out.extend_from_slice(b"=>");
        match value {
            Some(value) => string(value, out)?,
            None => out.extend_from_slice(b"NULL"),
        }
    }
    Ok(())
}

//! `xml` is stored as it was typed. On output its declaration loses the encoding, and is dropped
//! altogether, with the newline after it, unless it says something else.

use super::append_format;
use crate::{Encoding, Result};

pub(super) fn write(bytes: &[u8], encoding: Encoding, out: &mut Vec<u8>) -> Result {
    let mut rest = bytes;
    match declaration(&mut rest) {
        Some((version, standalone)) if version != b"1.0" || standalone.is_some() => {
            out.extend_from_slice(b"<?xml version=\"");
            encoding.convert(version, out)?;
            if let Some(standalone) = standalone {
                append_format(out, format_args!("\" standalone=\"{}", standalone.escape_ascii()));
            }
            out.extend_from_slice(b"\"?>");
        }
        _ => rest = rest.strip_prefix(b"\n").unwrap_or(rest),
    }
    encoding.convert(rest, out)
}

/// Takes the declaration off the front of `text`, and returns its version and `standalone`.
fn declaration<'a>(text: &mut &'a [u8]) -> Option<(&'a [u8], Option<&'a [u8]>)> {
    let mut rest = text
        .strip_prefix(b"<?xml")
        .filter(|rest| rest.first().is_some_and(u8::is_ascii_whitespace))?;
    let version = attribute(&mut rest, b"version")?;
    attribute(&mut rest, b"encoding");
    let standalone = attribute(&mut rest, b"standalone");
    *text = rest.trim_ascii_start().strip_prefix(b"?>")?;
    Some((version, standalone))
}

fn attribute<'a>(text: &mut &'a [u8], name: &[u8]) -> Option<&'a [u8]> {
    let after_sign =
        text.trim_ascii_start().strip_prefix(name)?.trim_ascii_start().strip_prefix(b"=")?;
    let (quote, rest) = after_sign.trim_ascii_start().split_first()?;
    let (value, rest) = rest.split_at(rest.iter().position(|byte| byte == quote)?);
    *text = &rest[1..];
    Some(value)
}

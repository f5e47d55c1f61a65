//! The two ways in which `COPY` sets a value's text apart from its neighbours.
//!
//! The text is written first, at `out[start..]`, and is rewritten only if it needs to be.

use crate::text::{contains, quote_from};

/// `is_alone`: the line has no other field, so `\.` would read as the end of the data.
#[inline]
pub fn quote_csv(out: &mut Vec<u8>, start: usize, is_alone: bool) {
    let text = &out[start..];
    let is_special = |byte: u8| (byte == b',') | (byte == b'"') | (byte == b'\n') | (byte == b'\r');
    if text.is_empty() || contains(text, is_special) || is_alone && text == b"\\." {
        quote_from(out, start, b'"', |byte| (byte == b'"').then_some(byte));
    }
}

#[inline]
pub fn escape_text(out: &mut Vec<u8>, start: usize) {
    if contains(&out[start..], needs_backslash) {
        add_backslashes(out, start);
    }
}

#[inline]
fn needs_backslash(byte: u8) -> bool {
    (byte == b'\\') | (8..=13).contains(&byte)
}

fn add_backslashes(out: &mut Vec<u8>, start: usize) {
    for piece in out.split_off(start).split_inclusive(|byte| needs_backslash(*byte)) {
        out.extend_from_slice(piece);
        if let Some(last) = out.last_mut().filter(|last| needs_backslash(**last)) {
            let letter = b"btnvfr".get(usize::from(*last) - 8).copied().unwrap_or(b'\\');
            *last = b'\\';
            out.push(letter);
        }
    }
}

//! Text as a JSON string.

use crate::text::{append_format, contains};
use crate::{Encoding, Result};

pub fn write_string(text: &[u8], encoding: Encoding, out: &mut Vec<u8>) -> Result {
    string(out, |out| encoding.convert(text, out))
}

#[inline]
pub(crate) fn string(out: &mut Vec<u8>, write_text: impl FnOnce(&mut Vec<u8>) -> Result) -> Result {
    out.push(b'"');
    let start = out.len();
    write_text(out)?;
    if contains(&out[start..], needs_escape) {
        escape(out, start);
    }
    out.push(b'"');
    Ok(())
}

#[inline]
fn needs_escape(byte: u8) -> bool {
    (byte < b' ') | (byte == b'"') | (byte == b'\\')
}

fn escape(out: &mut Vec<u8>, start: usize) {
    for piece in out.split_off(start).split_inclusive(|byte| needs_escape(*byte)) {
        out.extend_from_slice(piece);
        match out.pop_if(|last| needs_escape(*last)) {
            None => {}
            Some(byte @ (b'"' | b'\\')) => out.extend_from_slice(&[b'\\', byte]),
            Some(byte @ (8..=10 | 12..=13)) => {
                out.extend_from_slice(&[b'\\', b"btnvfr"[usize::from(byte) - 8]])
            }
            Some(byte) => append_format(out, format_args!("\\u{byte:04x}")),
        }
    }
}

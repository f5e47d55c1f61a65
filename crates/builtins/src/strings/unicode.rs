//! Normal forms, and escapes for code points.

use std::borrow::Cow;

use icu_normalizer::{ComposingNormalizer, DecomposingNormalizer};
use pgsluice_datum::prelude::*;

use super::encoding;
use super::letters::{is_assigned, unicode_version};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "unicode_normalize_func" (text: &str, form: &str) => normalize(call, text, form)?.into_owned();
        "unicode_is_normalized" (text: &str, form: &str) => normalize(call, text, form)? == text;
        "unicode_version" () => unicode_version(call.version());
        "unicode_assigned" (text: &str) => {
            encoding::require_utf8(call, "Unicode categorization")?;
            text.chars().all(|it| is_assigned(call.version(), it))
        };
        "unistr" (text: &str) => {
            let text = unescape(text)?;
            encoding::stored(call, text.as_bytes())?;
            text
        };
    }
}

fn normalize<'a>(env: &Env, text: &'a str, form: &str) -> Result<Cow<'a, str>> {
    encoding::require_utf8(env, "Unicode normalization")?;
    Ok(match form.to_ascii_uppercase().as_str() {
        "NFC" => ComposingNormalizer::new_nfc().normalize(text),
        "NFKC" => ComposingNormalizer::new_nfkc().normalize(text),
        "NFD" => DecomposingNormalizer::new_nfd().normalize(text),
        "NFKD" => DecomposingNormalizer::new_nfkd().normalize(text),
        _ => return Err(error!("22023", "invalid normalization form: {form}")),
    })
}

/// Reads what follows a backslash.
fn code_point(text: &str) -> Result<(u32, &str)> {
    let (skipped, len) = match text.bytes().next() {
        Some(b'u') => (1, 4),
        Some(b'+') => (1, 6),
        Some(b'U') => (1, 8),
        _ => (0, 4),
    };
    let digits = text.get(skipped..skipped + len).filter(|it| !it.starts_with('+'));
    match digits.and_then(|digits| u32::from_str_radix(digits, 16).ok()) {
        Some(code @ 1..=0x10_FFFF) => Ok((code, &text[skipped + len..])),
        Some(code) => Err(error!("22023", "invalid Unicode code point: {code:04X}")),
        None => Err(error!("42601", "invalid Unicode escape")
            .with_hint("Unicode escapes must be \\XXXX, \\+XXXXXX, \\uXXXX, or \\UXXXXXXXX.")),
    }
}

fn unescape(mut text: &str) -> Result<String> {
    let unpaired = || error!("42601", "invalid Unicode surrogate pair");
    let mut out = String::with_capacity(text.len());
    while let Some((literal, rest)) = text.split_once('\\') {
        let (mut code, mut rest) = match rest.strip_prefix('\\') {
            Some(rest) => ('\\'.into(), rest),
            None => code_point(rest)?,
        };
        if let 0xD800..0xDC00 = code {
            let second = code_point(rest.strip_prefix('\\').ok_or_else(unpaired)?)?;
            let (low @ 0xDC00..0xE000, after) = second else { return Err(unpaired()) };
            (code, rest) = (0x1_0000 + ((code & 0x3FF) << 10 | low & 0x3FF), after);
        }
        out += literal;
        out.push(char::from_u32(code).ok_or_else(unpaired)?);
        text = rest;
    }
    Ok(out + text)
}

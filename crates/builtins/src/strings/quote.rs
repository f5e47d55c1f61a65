//! Identifiers and literals as SQL writes them.

use pgsluice_datum::Array;
use pgsluice_datum::prelude::*;

use super::is_space;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "quote_ident" (name: &str) => quote_identifier(call, name);
        "quote_literal" (text: &str) => quote_literal(text);
        "quote_nullable" (text: Option<&str>) => text.map_or("NULL".into(), quote_literal);
        "parse_ident" (text: &str, is_strict: bool) => {
            let names = split_name(text, is_strict);
            let names = names.ok_or_else(|| error!("22023", "string is not a valid identifier: \"{text}\""))?;
            Array::list(call.ty(type_oid::TEXT)?, names)
        };
    }
}

/// Quoted only where it must be.
pub(crate) fn quote_identifier(env: &Env, name: &str) -> String {
    let is_plain = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        && !pgsluice_format::keywords::is_keyword(name, env.version())
        && env.setting("quote_all_identifiers") != "on";
    if is_plain { name.into() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

pub(crate) fn quote_literal(text: &str) -> String {
    let prefix = if text.contains('\\') { "E" } else { "" };
    format!("{prefix}'{}'", text.replace('\'', "''").replace('\\', "\\\\"))
}

fn split_name(mut text: &str, is_strict: bool) -> Option<Vec<Datum>> {
    let mut names = Vec::new();
    loop {
        let mut name = String::new();
        text = text.trim_start_matches(is_space);
        if text.starts_with('"') {
            while let Some(quoted) = text.strip_prefix('"') {
                let (piece, rest) = quoted.split_once('"')?;
                name.extend([piece, if rest.starts_with('"') { "\"" } else { "" }]);
                text = rest;
            }
        } else if !text.starts_with(|first: char| first.is_ascii_digit() || first == '$') {
            let ends =
                |it: char| it.is_ascii() && !it.is_ascii_alphanumeric() && !"_$".contains(it);
            let (word, rest) = text.split_at(text.find(ends).unwrap_or(text.len()));
            (name, text) = (word.to_ascii_lowercase(), rest);
        }
        names.push((!name.is_empty()).then(|| Datum::text(name))?);
        text = text.trim_start_matches(is_space);
        match text.strip_prefix('.') {
            Some(rest) => text = rest,
            None => return (text.is_empty() || !is_strict).then_some(names),
        }
    }
}

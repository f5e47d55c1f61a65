//! Names and texts as SQL, so that they stay text for the server and for psql alike.

use pgsluice_base::{Error, Result};
use pgsluice_format::keywords::KEYWORDS;

const MAX_NAME_BYTES: usize = 63;

pub(crate) fn identifier(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| first.is_ascii_lowercase() || first == '_')
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        && KEYWORDS.binary_search(&name).is_err();
    if is_plain { name.into() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

/// Under `standard_conforming_strings`, which every script sets.
pub fn string(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// For a body of code, which stays readable so.
pub(crate) fn dollar_quoted(text: &str) -> String {
    let mut tag = String::from("$");
    while text.contains(&tag) {
        tag.push('_');
    }
    format!("{tag}${text}{tag}$")
}

/// An operator's name has no quotes, so one that no server would have taken is refused.
pub(crate) fn operator(name: &str) -> Result<&str> {
    let is_sound = !name.is_empty()
        && name.bytes().all(|byte| b"+-*/<>=~!@#%^&|`?".contains(&byte))
        && !name.contains("--")
        && !name.contains("/*");
    is_sound.then_some(name).ok_or_else(|| Error::damaged(format_args!("{name:?} is no operator")))
}

pub(crate) fn identifiers(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    list(names.into_iter().map(|name| identifier(name.as_ref())))
}

pub(crate) fn list(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

pub(crate) fn try_list(items: impl IntoIterator<Item = Result<String>>) -> Result<String> {
    Ok(items.into_iter().collect::<Result<Vec<_>>>()?.join(", "))
}

/// `words` if the condition holds.
pub(crate) fn when(condition: bool, words: &str) -> &str {
    if condition { words } else { "" }
}

/// Nothing at all if `text` is empty.
pub(crate) fn around(before: &str, text: &str, after: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{before}{text}{after}") }
}

/// `name`, or else the first of `name_1`, `name_2` and so on that is free. It is cut to fit.
pub fn unique(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let candidate = |count: usize| {
        let suffix = if count == 0 { String::new() } else { format!("_{count}") };
        format!("{}{suffix}", &name[..name.floor_char_boundary(MAX_NAME_BYTES - suffix.len())])
    };
    // A name from the catalogs fits in its own encoding, whatever it takes in ours.
    [name.to_owned()]
        .into_iter()
        .chain((1..).map(candidate))
        .find(|it| !is_taken(it))
        .expect("it has no end")
}

pub(crate) fn fits(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES
}

/// Stored as `name=value`.
pub(crate) fn options(stored: &[String], prefix: &str, sign: &str) -> String {
    list(stored.iter().map(|option| {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        format!("{prefix}{}{sign}{}", identifier(name), string(value))
    }))
}

/// What a catalog's one-letter code stands for.
pub(crate) fn word<'a>(code: u8, words: &[(u8, &'a str)], column: &str) -> Result<&'a str> {
    let found = words.iter().find(|(known, _)| *known == code).map(|(_, word)| *word);
    found.ok_or_else(|| {
        Error::unsupported(format_args!(
            "its {column} is {:?}, which is not known",
            char::from(code)
        ))
    })
}

//! The settings that functions, roles and databases carry.

use crate::quote::{identifier, list, string};

/// Their values are lists of names, which `SET` takes one by one and quotes again.
const LISTS: [&str; 7] = [
    "local_preload_libraries",
    "oauth_validator_libraries",
    "search_path",
    "session_preload_libraries",
    "shared_preload_libraries",
    "temp_tablespaces",
    "unix_socket_directories",
];

/// From `name=value`.
pub(crate) fn set_clause(stored: &str) -> String {
    let (name, value) = stored.split_once('=').unwrap_or((stored, ""));
    let value = list(setting_values(name, value, true).iter().map(|it| string(it)));
    format!("SET {} TO {value}", identifier(name))
}

/// As `SET` takes them, and never none. `SET ... FROM CURRENT` may have stored names that are not in lower case yet.
pub fn setting_values(setting: &str, value: &str, folds_case: bool) -> Vec<String> {
    if !LISTS.contains(&setting.to_ascii_lowercase().as_str()) {
        return vec![value.into()];
    }
    let (mut names, mut name, mut is_quoted) = (Vec::new(), String::new(), false);
    let mut characters = value.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' if is_quoted && characters.next_if_eq(&'"').is_some() => name.push('"'),
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => name.push(character),
            ',' => names.push(std::mem::take(&mut name)),
            _ if character.is_ascii_whitespace() => {}
            _ if folds_case => name.push(character.to_ascii_lowercase()),
            _ => name.push(character),
        }
    }
    names.push(name);
    names
}

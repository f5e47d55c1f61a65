//! A session's settings, as text.

use std::collections::BTreeMap;

/// What a setting is until it is set. Those that change no result are the session's to add.
const DEFAULTS: [(&str, &str); 9] = [
    ("bytea_output", "hex"),
    ("DateStyle", "ISO, MDY"),
    ("extra_float_digits", "1"),
    ("IntervalStyle", "postgres"),
    ("lc_monetary", "C"),
    ("search_path", "\"$user\", public"),
    ("session_authorization", "pgsluice"),
    ("standard_conforming_strings", "on"),
    ("TimeZone", "UTC"),
];

/// Letter case does not count in a name. A value is as `SHOW` gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings(BTreeMap<String, (String, String)>);

impl Default for Settings {
    fn default() -> Self {
        let mut settings = Self(BTreeMap::new());
        DEFAULTS.iter().for_each(|(name, value)| settings.define(name, *value));
        settings
    }
}

impl Settings {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.entry(name).map(|(_, value)| value)
    }

    /// With its name as it is spelled.
    pub fn entry(&self, name: &str) -> Option<(&str, &str)> {
        self.0.get(&name.to_ascii_lowercase()).map(|(name, value)| (&name[..], &value[..]))
    }

    /// The value must have passed [`crate::Env::check_setting`].
    pub fn define(&mut self, name: &str, value: impl Into<String>) {
        let entry = self.0.entry(name.to_ascii_lowercase());
        entry.or_insert_with(|| (name.to_owned(), String::new())).1 = value.into();
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.values().map(|(name, value)| (&name[..], &value[..]))
    }

    /// The names in a list such as `search_path`.
    pub fn names_in(list: &str) -> Vec<String> {
        let (mut names, mut is_quoted) = (vec![String::new()], false);
        let mut characters = list.chars().peekable();
        while let (Some(character), Some(name)) = (characters.next(), names.last_mut()) {
            match character {
                '"' if is_quoted && characters.next_if_eq(&'"').is_some() => name.push('"'),
                '"' => is_quoted = !is_quoted,
                _ if is_quoted => name.push(character),
                ',' => names.push(String::new()),
                _ if character.is_whitespace() => {}
                _ => name.push(character.to_ascii_lowercase()),
            }
        }
        names.retain(|name| !name.is_empty());
        names
    }
}

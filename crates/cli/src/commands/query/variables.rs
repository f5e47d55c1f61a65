//! psql's variables, and the words of `\set` and `\echo`.

use std::collections::BTreeMap;

use pgsluice::{Error, Result};

#[derive(Default)]
pub struct Variables(pub BTreeMap<String, String>);

impl Variables {
    /// From `NAME=VALUE`.
    pub fn new(assignments: &[String]) -> Result<Self> {
        let pair = |text: &String| {
            let (name, value) = text.split_once('=').ok_or_else(|| {
                Error::invalid(format_args!("-v {text} gives no value"))
                    .with_hint("write -v NAME=VALUE")
            })?;
            Ok((name.to_owned(), value.to_owned()))
        };
        assignments.iter().map(pair).collect::<Result<_>>().map(Self)
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.0.get(name).cloned()
    }

    /// Spaces part them, single quotes keep them together, and variables are put in.
    pub fn words(&self, mut text: &str) -> Result<Vec<String>> {
        let mut words = Vec::<String>::new();
        let mut starts_word = true;
        while let Some(first) = text.chars().next() {
            let (piece, len) = match first {
                '\'' => quoted(text)?,
                ':' => self.variable(text).unwrap_or((":".into(), 1)),
                _ => (first.to_string(), first.len_utf8()),
            };
            match words.last_mut() {
                _ if first.is_whitespace() => {}
                Some(word) if !starts_word => *word += &piece,
                _ => words.push(piece),
            }
            (text, starts_word) = (&text[len..], first.is_whitespace());
        }
        Ok(words)
    }

    /// What `:name`, `:'name'` or `:"name"` at the start stands for, and its length.
    fn variable(&self, text: &str) -> Option<(String, usize)> {
        let quote = text[1..]
            .chars()
            .next()
            .filter(|it| "'\"".contains(*it))
            .map(String::from)
            .unwrap_or_default();
        let rest = &text[1 + quote.len()..];
        let name = rest
            .split(|it: char| !it.is_alphanumeric() && it != '_')
            .next()
            .filter(|name| rest[name.len()..].starts_with(&quote))?;
        let value = self.get(name)?;
        let value = if quote.is_empty() {
            value
        } else {
            format!("{quote}{}{quote}", value.replace(&quote, &quote.repeat(2)))
        };
        Some((value, 1 + name.len() + 2 * quote.len()))
    }
}

/// The text within the quotes at the start, and their length.
fn quoted(text: &str) -> Result<(String, usize)> {
    let (mut inner, mut characters) = (String::new(), text.char_indices().skip(1).peekable());
    while let Some((at, character)) = characters.next() {
        match character {
            '\'' if characters.next_if(|(_, next)| *next == '\'').is_none() => {
                return Ok((inner, at + 1));
            }
            '\\' => inner.extend(characters.next().map(|(_, next)| {
                [('n', '\n'), ('t', '\t'), ('r', '\r')]
                    .into_iter()
                    .find(|it| it.0 == next)
                    .map_or(next, |it| it.1)
            })),
            other => inner.push(other),
        }
    }
    Err(Error::invalid("a quoted string has no end").with_hint("close it on the same line"))
}

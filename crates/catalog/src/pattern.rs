//! Finds relations by name, as `pg_dump -t` does.

use pgsluice_base::{Error, Result, list_names};
use regex_lite::Regex;

use crate::QualifiedName;

/// `name` or `schema.name`. Outside double quotes, letters fold to lower case, `*` and `?` are
/// wildcards, and the rest of a regular expression's signs keep their meaning.
pub struct Pattern {
    text: String,
    schema: Option<Piece>,
    name: Piece,
}

enum Piece {
    Exact(String),
    Wild(Regex),
}

impl Piece {
    fn matches(&self, name: &str) -> bool {
        match self {
            Self::Exact(exact) => exact == name,
            Self::Wild(regex) => regex.is_match(name),
        }
    }
}

#[derive(Default)]
struct PieceBuilder {
    literal: String,
    regex: String,
    is_wild: bool,
}

impl PieceBuilder {
    fn push_literal(&mut self, character: char) {
        self.literal.push(character);
        self.regex.push_str(&regex_lite::escape(character.encode_utf8(&mut [0; 4])));
    }

    fn push_sign(&mut self, sign: &str) {
        self.regex.push_str(sign);
        self.is_wild = true;
    }

    fn finish(self) -> Option<Piece> {
        if self.is_wild {
            return Regex::new(&format!("(?s)^(?:{})$", self.regex)).ok().map(Piece::Wild);
        }
        (!self.literal.is_empty()).then_some(Piece::Exact(self.literal))
    }
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self> {
        let (mut pieces, mut piece) = (Vec::new(), PieceBuilder::default());
        let (mut characters, mut is_quoted) = (text.chars().peekable(), false);
        while let Some(character) = characters.next() {
            match character {
                '"' if is_quoted && characters.next_if_eq(&'"').is_some() => {
                    piece.push_literal('"')
                }
                '"' => is_quoted = !is_quoted,
                _ if is_quoted => piece.push_literal(character),
                '.' => pieces.push(std::mem::take(&mut piece).finish()),
                '*' => piece.push_sign(".*"),
                '?' => piece.push_sign("."),
                '[' | ']' | '(' | ')' | '|' | '+' | '{' | '}' | '^' | '\\' => {
                    piece.push_sign(&character.to_string())
                }
                // It makes a range between brackets, and is itself elsewhere.
                '-' if piece.is_wild => piece.push_sign("-"),
                _ => piece.push_literal(character.to_ascii_lowercase()),
            }
        }
        match (piece.finish(), pieces.pop(), pieces.is_empty() && !is_quoted) {
            (Some(name), schema @ (None | Some(Some(_))), true) => {
                Ok(Self { text: text.to_owned(), schema: schema.flatten(), name })
            }
            _ => Err(Error::invalid(format_args!("{text} is not a name or a pattern"))
                .with_hint("write name or schema.name, with double quotes around any part that has capitals or signs")),
        }
    }

    /// Without its schema. None if it has wildcards.
    pub(crate) fn exact_name(self) -> Option<String> {
        if let Piece::Exact(name) = self.name { Some(name) } else { None }
    }

    pub fn has_schema(&self) -> bool {
        self.schema.is_some()
    }

    /// The schema, if it has one, and the name. None if it has wildcards.
    pub fn exact(&self) -> Option<(Option<&str>, &str)> {
        match (&self.schema, &self.name) {
            (None, Piece::Exact(name)) => Some((None, name)),
            (Some(Piece::Exact(schema)), Piece::Exact(name)) => Some((Some(schema), name)),
            _ => None,
        }
    }

    pub fn has_wildcards(&self) -> bool {
        matches!(self.name, Piece::Wild(_)) || matches!(self.schema, Some(Piece::Wild(_)))
    }

    /// Without a schema it is PostgreSQL's default search path that counts. A wildcard reaches
    /// system schemas only if one is named.
    pub fn matches(&self, name: &QualifiedName) -> bool {
        let in_schema = match &self.schema {
            None => {
                name.schema.as_str() == "public"
                    || name.schema.as_str() == "pg_catalog" && !self.has_wildcards()
            }
            Some(schema @ Piece::Wild(_)) => {
                !name.is_system() && schema.matches(name.schema.as_str())
            }
            Some(schema) => schema.matches(name.schema.as_str()),
        };
        in_schema && self.name.matches(name.name.as_str())
    }

    /// Whether it names this relation, in whatever schema if it gives none.
    pub fn matches_in_any_schema(&self, name: &QualifiedName) -> bool {
        if self.schema.is_some() {
            self.matches(name)
        } else {
            self.name.matches(name.name.as_str())
        }
    }

    /// Says that no `noun` matched in `place`, and offers the nearest of the `names` that there are.
    pub fn no_match_in<'a>(
        &self,
        noun: &str,
        place: &str,
        names: impl Iterator<Item = &'a QualifiedName>,
    ) -> Error {
        let wanted =
            self.text.rsplit('.').next().unwrap_or_default().trim_matches('"').to_lowercase();
        let mut scored: Vec<_> = names
            .filter(|name| !name.is_system() || wanted.starts_with("pg_"))
            .map(|name| (strsim::jaro_winkler(&wanted, &name.name.as_str().to_lowercase()), name))
            .filter(|(score, _)| *score > 0.8)
            .collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
        let error = Error::invalid(format_args!("no {noun} matches {} in {place}", self.text));
        scored.dedup();
        match list_names(scored.iter().take(3).map(|(_, name)| name)) {
            nearest if nearest.is_empty() => error.with_hint("`pgsluice ls` lists what there is"),
            nearest => error.with_hint(format!("did you mean {nearest}?")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, schema: &str, name: &str) -> bool {
        Pattern::parse(pattern)
            .unwrap()
            .matches(&QualifiedName { schema: schema.into(), name: name.into() })
    }

    #[test]
    fn patterns_follow_pg_dump() {
        assert!(matches("Orders", "public", "orders") && !matches("orders", "sales", "orders"));
        assert!(matches(r#""Mixed ""Case""""#, "public", r#"Mixed "Case""#));
        assert!(
            matches(r#"sales."a.b*""#, "sales", "a.b*")
                && !matches(r#"sales."a.b*""#, "sales", "a.bc")
        );
        assert!(matches("s*.log_20[0-9]?", "sales", "log_2024") && matches("a$b", "public", "a$b"));
        assert!(
            matches("pg_class", "pg_catalog", "pg_class")
                && !matches("*.*", "pg_catalog", "pg_class")
        );
        for bad in ["", "a.", ".a", "a.b.c", "\"open", "a["] {
            assert!(Pattern::parse(bad).is_err(), "{bad}");
        }
    }
}

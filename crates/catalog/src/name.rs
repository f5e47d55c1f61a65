//! Names from the catalogs, and how they are shown and quoted.

use std::fmt::{self, Display, Write};
use std::sync::Arc;

use pgsluice_values::Encoding;

/// An identifier. Under `SQL_ASCII` its bytes need not be UTF-8; its text then shows them as `\xNN`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    text: Arc<str>,
    foreign_bytes: Option<Arc<[u8]>>,
}

impl Name {
    pub fn decode(stored: &[u8], encoding: Encoding) -> Self {
        let stored = pgsluice_values::stored::name(stored);
        let mut converted = Vec::new();
        let is_converted = !stored.is_ascii() && encoding.convert(stored, &mut converted).is_ok();
        let bytes = if is_converted { &converted } else { stored };
        if let Ok(text) = str::from_utf8(bytes) {
            return text.into();
        }
        let escaped = bytes
            .utf8_chunks()
            .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()));
        Self { text: escaped.collect::<String>().into(), foreign_bytes: Some(bytes.into()) }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// What a server would send.
    pub fn as_bytes(&self) -> &[u8] {
        self.foreign_bytes.as_deref().unwrap_or(self.text.as_bytes())
    }

    /// Always in quotes, which spares a list of keywords.
    pub fn sql(&self) -> Vec<u8> {
        let pieces: Vec<_> = self.as_bytes().split(|byte| *byte == b'"').collect();
        [b"\"", &pieces.join(&b"\"\""[..])[..], b"\""].concat()
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Self { text: text.into(), foreign_bytes: None }
    }
}

impl Display for Name {
    /// As it would be typed after `-t`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
        if !self.text.is_empty() && self.text.chars().all(is_plain) {
            return f.write_str(&self.text);
        }
        f.write_char('"')?;
        f.write_str(&self.text.replace('"', "\"\""))?;
        f.write_char('"')
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QualifiedName {
    pub schema: Name,
    pub name: Name,
}

impl QualifiedName {
    pub fn sql(&self) -> Vec<u8> {
        [self.schema.sql(), self.name.sql()].join(&b'.')
    }

    /// PostgreSQL keeps schemas that begin with `pg_` for itself.
    pub fn is_system(&self) -> bool {
        self.schema.as_str().starts_with("pg_") || self.schema.as_str() == "information_schema"
    }
}

impl Display for QualifiedName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.schema, self.name)
    }
}

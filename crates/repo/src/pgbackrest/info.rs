//! Info files and manifests: lines of `[section]` and of `key=JSON`, under a checksum.

use std::collections::HashMap;

use pgsluice_base::{Error, Result};
use serde::de::{DeserializeOwned, IgnoredAny};
use sha1::{Digest, Sha1};

use super::cipher::Cipher;

pub struct Info {
    sections: HashMap<String, Vec<(String, String)>>,
}

/// A key may hold `=` too.
fn split(line: &str) -> Option<(&str, &str)> {
    let mut splits = line.match_indices('=').map(|(at, _)| (&line[..at], &line[at + 1..]));
    splits.find(|(_, value)| serde_json::from_str::<IgnoredAny>(value).is_ok())
}

fn value<T: DeserializeOwned>(key: &str, json: &str) -> Result<T> {
    // The value may be a secret, which the library's message would quote.
    serde_json::from_str(json)
        .map_err(|_| Error::unsupported(format_args!("{key} has a value of an unknown form")))
}

impl Info {
    /// The checksum is of all the rest, written as one object of JSON.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = String::from_utf8_lossy(bytes);
        let mut lines = bytes.split(|byte| *byte == b'\n').zip(text.split('\n'));
        let (mut sections, mut hasher) = (HashMap::<_, Vec<_>>::new(), Sha1::new());
        let (mut section, mut hashed_section, mut checksum) = ("", None, None);
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        hasher.update("{");
        for (number, (raw, line)) in (1..).zip(&mut lines) {
            let line = line.trim_end_matches('\r');
            if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                section = name;
                continue;
            } else if line.is_empty() {
                continue;
            }
            let (key, json) = split(line).ok_or_else(|| format!("line {number} is malformed"))?;
            if (section, key) == ("backrest", "backrest-checksum") {
                checksum = Some(json.trim_matches('"'));
                continue;
            }
            hasher.update(match hashed_section.replace(section) {
                Some(last) if last == section => ",".to_owned(),
                Some(_) => format!("}},{}:{{", quoted(section)),
                None => format!("{}:{{", quoted(section)),
            });
            // The name of a stray file in the data directory need not be UTF-8.
            let equals = key.matches('=').count();
            let raw = raw.strip_suffix(b"\r").unwrap_or(raw);
            let raw_json = raw.splitn(equals + 2, |byte| *byte == b'=').last().unwrap_or_default();
            match &raw[..raw.len() - raw_json.len() - 1] {
                raw_key if raw_key == key.as_bytes() => hasher.update(quoted(key)),
                raw_key => hasher.update([b"\"", raw_key, b"\""].concat()),
            }
            hasher.update([b":", raw_json].concat());
            sections.entry(section.to_owned()).or_default().push((key.to_owned(), json.to_owned()));
        }
        hasher.update("}}");
        if checksum != Some(&hex::encode(hasher.finalize())) {
            return Err("it does not match its checksum".to_owned());
        }
        Ok(Self { sections })
    }

    pub(super) fn all<T: DeserializeOwned>(
        &self,
        section: &str,
    ) -> impl Iterator<Item = Result<(&str, T)>> {
        let entries = self.sections.get(section).into_iter().flatten();
        entries.map(|(key, json)| Ok((&**key, value(key, json)?)))
    }

    pub(super) fn get<T: DeserializeOwned>(&self, section: &str, key: &str) -> Result<Option<T>> {
        let mut entries = self.sections.get(section).into_iter().flatten();
        entries.find(|(name, _)| name == key).map(|(_, json)| value(key, json)).transpose()
    }

    pub(super) fn require<T: DeserializeOwned>(&self, section: &str, key: &str) -> Result<T> {
        self.get(section, key)?
            .ok_or_else(|| Error::damaged(format_args!("[{section}] lacks {key}")))
    }

    /// Each file has the passphrase of those that it describes.
    pub(super) fn cipher(&self) -> Result<Option<Cipher>> {
        Ok(self
            .get::<String>("cipher", "cipher-pass")?
            .map(|phrase| Cipher::new(phrase.as_bytes())))
    }
}

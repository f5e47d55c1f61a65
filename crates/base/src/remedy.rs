//! The way out of an error: words, and between them the settings to change.

use std::fmt::Display;

use crate::Setting;

/// What to do about an [`Error`](crate::Error).
#[derive(Clone, Debug)]
pub struct Remedy(Vec<Piece>);

#[derive(Clone, Debug)]
enum Piece {
    Words(String),
    Setting(Setting, Option<String>),
}

impl Remedy {
    /// The settings that it names, each with the value to give if it knows one. Several may be
    /// alternatives.
    pub fn settings(&self) -> impl Iterator<Item = (Setting, Option<&str>)> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Words(_) => None,
            Piece::Setting(setting, value) => Some((*setting, value.as_deref())),
        })
    }

    /// As a sentence, in which `spell` says how your users give each setting.
    pub fn worded(&self, spell: impl Fn(Setting, Option<&str>) -> String) -> String {
        let word = |piece: &Piece| match piece {
            Piece::Words(words) => words.clone(),
            Piece::Setting(setting, value) => spell(*setting, value.as_deref()),
        };
        self.0.iter().map(word).collect()
    }
}

/// Joins words, settings, pairs of a setting and its value, and other remedies.
#[macro_export]
macro_rules! remedy {
    ($($piece:expr),* $(,)?) => {{
        #[allow(unused_imports)]
        use $crate::Setting::*;
        $crate::Remedy::from_iter([$($crate::Remedy::from($piece)),*])
    }};
}

impl FromIterator<Self> for Remedy {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        Self(parts.into_iter().flat_map(|part| part.0).collect())
    }
}

impl From<String> for Remedy {
    fn from(words: String) -> Self {
        Self(vec![Piece::Words(words)])
    }
}

impl From<&str> for Remedy {
    fn from(words: &str) -> Self {
        words.to_owned().into()
    }
}

impl From<Setting> for Remedy {
    fn from(setting: Setting) -> Self {
        Self(vec![Piece::Setting(setting, None)])
    }
}

impl<V: Display> From<(Setting, V)> for Remedy {
    fn from((setting, value): (Setting, V)) -> Self {
        Self(vec![Piece::Setting(setting, Some(value.to_string()))])
    }
}

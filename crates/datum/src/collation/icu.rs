//! From the name of an ICU locale, as a language tag or in the older form with `@`, to a collator.

use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, MaxVariable, Strength};
use icu_collator::{Collator, CollatorBorrowed};
use icu_locale_core::{LanguageIdentifier, Locale};
use pgsluice_base::{Error, Result};

use super::Definition;
use crate::error;

/// The older form's words, and a language tag's.
const WORDS: [(&str, &str); 21] = [
    ("collation", "co"),
    ("colalternate", "ka"),
    ("colbackwards", "kb"),
    ("colcaselevel", "kc"),
    ("colcasefirst", "kf"),
    ("colnormalization", "kk"),
    ("colnumeric", "kn"),
    ("colreorder", "kr"),
    ("colstrength", "ks"),
    ("maxvariable", "kv"),
    ("yes", "true"),
    ("no", "false"),
    ("primary", "level1"),
    ("secondary", "level2"),
    ("tertiary", "level3"),
    ("quaternary", "level4"),
    ("identical", "identic"),
    ("non-ignorable", "noignore"),
    ("phonebook", "phonebk"),
    ("traditional", "trad"),
    ("dictionary", "dict"),
];

fn unsupported(name: &str) -> Error {
    error!("0A000", "ICU locale \"{name}\" is not supported")
}

fn parse(name: &str) -> Result<Locale> {
    let lower = name.to_ascii_lowercase();
    let (base, keywords) = lower.split_once('@').unwrap_or((&lower, ""));
    let mut tag = base.split('.').next().unwrap_or_default().replace('_', "-");
    if tag.is_empty() || tag == "root" {
        tag = "und".into();
    }
    for word in keywords.split([';', '=']).filter(|word| !word.is_empty()) {
        tag += if tag.contains("-u-") { "-" } else { "-u-" };
        tag += WORDS.iter().find(|(old, _)| *old == word).map_or(word, |(_, new)| new);
    }
    tag.parse().map_err(|_| unsupported(name))
}

pub(super) fn language(name: &str) -> Result<LanguageIdentifier> {
    Ok(parse(name)?.id)
}

pub(super) fn collator(definition: &Definition) -> Result<CollatorBorrowed<'static>> {
    let name = &definition.order;
    if let Some(rules) = &definition.rules {
        return Err(error!("0A000", "a collation with the ICU rules \"{rules}\" is not supported"));
    }
    let (mut locale, mut options) = (parse(name)?, CollatorOptions::default());
    for (key, value) in locale.extensions.unicode.keywords.clone().iter() {
        // `true` is written as nothing.
        match (key.as_str(), value.to_string().as_str()) {
            ("ks", "level1") => options.strength = Some(Strength::Primary),
            ("ks", "level2") => options.strength = Some(Strength::Secondary),
            ("ks", "level3") => options.strength = Some(Strength::Tertiary),
            ("ks", "level4") => options.strength = Some(Strength::Quaternary),
            ("ks", "identic") => options.strength = Some(Strength::Identical),
            ("ka", "shifted") => options.alternate_handling = Some(AlternateHandling::Shifted),
            ("ka", "noignore") => {
                options.alternate_handling = Some(AlternateHandling::NonIgnorable)
            }
            ("kc", "") => options.case_level = Some(CaseLevel::On),
            ("kc", "false") => options.case_level = Some(CaseLevel::Off),
            ("kv", "space") => options.max_variable = Some(MaxVariable::Space),
            ("kv", "punct") => options.max_variable = Some(MaxVariable::Punctuation),
            ("kv", "symbol") => options.max_variable = Some(MaxVariable::Symbol),
            ("kv", "currency") => options.max_variable = Some(MaxVariable::Currency),
            ("va", "posix") => {
                locale.id = format!("{}-posix", locale.id).parse().map_err(|_| unsupported(name))?
            }
            ("kb", "false") if locale.id.language.as_str() != "fr" => {}
            ("ks" | "ka" | "kc" | "kv" | "kb" | "kr" | "vt", _)
            | ("co", "search" | "searchjl" | "big5han" | "gb2312") => {
                return Err(unsupported(name));
            }
            _ => {}
        }
    }
    Collator::try_new(locale.into(), options).map_err(|_| unsupported(name))
}

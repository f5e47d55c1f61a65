//! Letter case and classes of characters, as each provider of collations has them.

use std::sync::LazyLock;

use icu_casemap::options::{LeadingAdjustment, TitlecaseOptions};
use icu_casemap::{CaseMapper, TitlecaseMapper};
use icu_locale_core::LanguageIdentifier;
use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup as Group, LineBreak, WordBreak};
use pgsluice_datum::prelude::*;
use pgsluice_datum::{CharacterClass, Collation, Letters};
use pgsluice_values::Encoding;
use regex_syntax::hir::{Class, ClassUnicodeRange, HirKind};

use super::{encoding, is_space};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "lower" (text: &str) => Alphabet::of(call, "lower() function")?.lower(text);
        "upper" (text: &str) => Alphabet::of(call, "upper() function")?.upper(text);
        "initcap" (text: &str) => Alphabet::of(call, "initcap() function")?.title(text);
        "casefold" (text: &str) => {
            encoding::require_utf8(call, "Unicode case folding")?;
            Alphabet::of(call, "casefold() function")?.fold(text)
        };
    }
}

/// A collation's letters in one database.
#[derive(Clone)]
pub(crate) struct Alphabet {
    letters: Letters,
    version: Version,
    pub(super) encoding: Encoding,
    is_default: bool,
}

/// `purpose` is for the error where the arguments' collations conflict.
pub(super) fn collation<'a>(call: &Call<'a>, purpose: &str) -> Result<&'a Collation> {
    call.input_collation().map(|it| &**it).map_err(|_| {
        error!("42P22", "could not determine which collation to use for {purpose}")
            .with_hint("Use the COLLATE clause to set the collation explicitly.")
    })
}

impl Alphabet {
    pub(crate) fn new(env: &Env, collation: &Collation) -> Result<Self> {
        let encoding = encoding::of(env);
        let letters = collation.letters(env)?.clone();
        let is_default = collation.oid == pgsluice_format::catalog::DEFAULT_COLLATION;
        let letters = if encoding == Encoding::SQL_ASCII { Letters::Ascii } else { letters };
        Ok(Self { letters, version: env.version(), encoding, is_default })
    }

    pub(crate) fn of_database(env: &Env) -> Result<Self> {
        Self::new(env, &*env.collation(pgsluice_format::catalog::DEFAULT_COLLATION)?)
    }

    pub(super) fn of(call: &Call<'_>, purpose: &str) -> Result<Self> {
        Self::new(call, collation(call, purpose)?)
    }

    /// Whether the server's tables of Unicode, or its encoding, have the character.
    fn has(&self, character: char) -> bool {
        character.is_ascii()
            || match self.letters {
                _ if !self.encoding.is_passed_on() => {
                    self.encoding.encode(character.encode_utf8(&mut [0; 4])).is_some()
                }
                Letters::Unicode { .. } => is_assigned(self.version, character),
                _ => true,
            }
    }

    fn mapped(&self, from: char, to: char) -> char {
        if from == to || self.has(from) && self.has(to) { to } else { from }
    }

    fn lower_character(&self, character: char) -> char {
        let lower = match &self.letters {
            Letters::Ascii => character.to_ascii_lowercase(),
            Letters::Libc(locale) => locale.lower(character),
            _ => CaseMapper::new().simple_lowercase(character),
        };
        self.mapped(character, lower)
    }

    fn upper_character(&self, character: char) -> char {
        let upper = match &self.letters {
            Letters::Ascii => character.to_ascii_uppercase(),
            Letters::Libc(locale) => locale.upper(character),
            _ => CaseMapper::new().simple_uppercase(character),
        };
        self.mapped(character, upper)
    }

    /// Lower and upper, for a regular expression: under the default collation `i` is never Turkish.
    pub(super) fn cases(&self, character: char) -> [char; 2] {
        if self.is_default && character.is_ascii() {
            return [character.to_ascii_lowercase(), character.to_ascii_uppercase()];
        }
        [self.lower_character(character), self.upper_character(character)]
    }

    /// Where case is mapped by whole texts.
    fn language(&self) -> Option<&LanguageIdentifier> {
        static ANY: LanguageIdentifier = LanguageIdentifier::UNKNOWN;
        match &self.letters {
            Letters::Icu(language) => Some(language),
            Letters::Unicode { is_full: true } => Some(&ANY),
            _ => None,
        }
    }

    fn is_ascii_enough(&self, text: &str) -> bool {
        match self.letters {
            Letters::Ascii => true,
            Letters::Unicode { .. } => text.is_ascii(),
            _ => false,
        }
    }

    pub(crate) fn lower(&self, text: &str) -> String {
        match self.language() {
            _ if self.is_ascii_enough(text) => text.to_ascii_lowercase(),
            Some(language) => CaseMapper::new().lowercase_to_string(text, language).into(),
            None => text.chars().map(|it| self.lower_character(it)).collect(),
        }
    }

    pub(crate) fn upper(&self, text: &str) -> String {
        match self.language() {
            _ if self.is_ascii_enough(text) => text.to_ascii_uppercase(),
            Some(language) => CaseMapper::new().uppercase_to_string(text, language).into(),
            None => text.chars().map(|it| self.upper_character(it)).collect(),
        }
    }

    fn fold(&self, text: &str) -> String {
        let mapper = CaseMapper::new();
        match (self.language().map(|it| it.language.as_str()), &self.letters) {
            (Some("tr" | "az"), _) => mapper.fold_turkic_string(text).into(),
            (Some(_), _) => mapper.fold_string(text).into(),
            (_, Letters::Unicode { .. }) => {
                text.chars().map(|it| self.mapped(it, mapper.simple_fold(it))).collect()
            }
            _ => self.lower(text),
        }
    }

    pub(crate) fn title(&self, text: &str) -> String {
        let (mapper, mut options) = (TitlecaseMapper::new(), TitlecaseOptions::default());
        if let Letters::Icu(language) = &self.letters {
            let titled = |word| mapper.titlecase_segment_to_string(word, language, options);
            return words(text).into_iter().map(titled).collect();
        }
        options.leading_adjustment = Some(LeadingAdjustment::None);
        // A sigma's small form depends on its neighbours, so it is taken from the whole.
        let lower = self.lower(text);
        let (mut lower, mut out, mut is_in_word) = (lower.chars(), String::new(), false);
        for character in text.chars() {
            let alone = &*character.encode_utf8(&mut [0; 4]).to_owned();
            let count = if character.is_ascii() { 1 } else { self.lower(alone).chars().count() };
            let small: String = lower.by_ref().take(count).collect();
            match self.language() {
                _ if is_in_word => out += &small,
                Some(any) => out += &mapper.titlecase_segment_to_string(alone, any, options),
                None => out.push(self.upper_character(character)),
            }
            is_in_word = self.is(CharacterClass::Alnum, character);
        }
        out
    }

    pub(crate) fn is(&self, class: CharacterClass, character: char) -> bool {
        match &self.letters {
            Letters::Ascii => is_in_ascii(class, character),
            Letters::Libc(locale) => locale.is(class, character),
            Letters::Unicode { is_full } => {
                self.has(character) && is_in_unicode(class, character, *is_full)
            }
            Letters::Icu(_) => is_in_icu(class, character),
        }
    }
}

fn is_in_ascii(class: CharacterClass, character: char) -> bool {
    match class {
        CharacterClass::Alnum => character.is_ascii_alphanumeric(),
        CharacterClass::Alpha => character.is_ascii_alphabetic(),
        CharacterClass::Digit => character.is_ascii_digit(),
        CharacterClass::Graph => character.is_ascii_graphic(),
        CharacterClass::Lower => character.is_ascii_lowercase(),
        CharacterClass::Print => character.is_ascii_graphic() || character == ' ',
        CharacterClass::Punct => character.is_ascii_punctuation(),
        CharacterClass::Space => is_space(character),
        CharacterClass::Upper => character.is_ascii_uppercase(),
    }
}

fn is_in_unicode(class: CharacterClass, character: char, is_full: bool) -> bool {
    let is =
        |group: Group| group.contains(CodePointMapData::<GeneralCategory>::new().get(character));
    let also = |class| is_in_unicode(class, character, is_full);
    match class {
        CharacterClass::Alnum => character.is_alphabetic() || also(CharacterClass::Digit),
        CharacterClass::Alpha => character.is_alphabetic(),
        CharacterClass::Digit if is_full => is(Group::DecimalNumber),
        CharacterClass::Digit => character.is_ascii_digit(),
        CharacterClass::Graph => !character.is_control() && !character.is_whitespace(),
        CharacterClass::Lower => character.is_lowercase(),
        CharacterClass::Print => also(CharacterClass::Graph) || is(Group::SpaceSeparator),
        CharacterClass::Punct => {
            is(Group::Punctuation) || !is_full && is(Group::Symbol) && !character.is_alphabetic()
        }
        CharacterClass::Space => character.is_whitespace(),
        CharacterClass::Upper => character.is_uppercase(),
    }
}

fn is_in_icu(class: CharacterClass, character: char) -> bool {
    let is =
        |group: Group| group.contains(CodePointMapData::<GeneralCategory>::new().get(character));
    match class {
        CharacterClass::Alnum => is(Group::Letter) || is(Group::DecimalNumber),
        CharacterClass::Alpha => is(Group::Letter),
        CharacterClass::Digit => is(Group::DecimalNumber),
        CharacterClass::Graph => {
            is(Group::PrivateUse) || !is(Group::Other) && !is(Group::Separator)
        }
        CharacterClass::Lower => is(Group::LowercaseLetter),
        CharacterClass::Print => !is(Group::Other),
        CharacterClass::Punct => is(Group::Punctuation),
        CharacterClass::Space => character.is_whitespace() || matches!(character, '\x1c'..='\x1f'),
        CharacterClass::Upper => is(Group::UppercaseLetter),
    }
}

/// By the rules of Unicode's annex 29 that matter to letters with case.
fn words(text: &str) -> Vec<&str> {
    use WordBreak as W;
    // ICU keeps Hangul apart from other letters, and counts Thai and its like among them.
    let is_thai_like =
        |it| CodePointMapData::<LineBreak>::new().get(it) == LineBreak::ComplexContext;
    let kinds = text.char_indices().map(|(at, it)| match CodePointMapData::<W>::new().get(it) {
        _ if ('가'..='힣').contains(&it) => (at, W::Other),
        W::Other if is_thai_like(it) => (at, W::ALetter),
        kind => (at, kind),
    });
    let kinds: Vec<_> =
        kinds.filter(|it| ![W::Extend, W::Format, W::ZWJ].contains(&it.1)).collect();
    let kind = |index: usize| kinds.get(index).map_or(W::Other, |it| it.1);
    let is_letter = |index| [W::ALetter, W::HebrewLetter].contains(&kind(index));
    let is_bridge = |index: usize| {
        let (before, after) = (index.wrapping_sub(1), index + 1);
        let is = |own| [own, W::MidNumLet, W::SingleQuote].contains(&kind(index));
        is(W::MidLetter) && is_letter(before) && is_letter(after)
            || is(W::MidNum) && kind(before) == W::Numeric && kind(after) == W::Numeric
    };
    let is_inside = |index| {
        is_letter(index) || [W::Numeric, W::ExtendNumLet].contains(&kind(index)) || is_bridge(index)
    };
    let breaks = (1..kinds.len()).filter(|index| !is_inside(index - 1) || !is_inside(*index));
    let ends = breaks.map(|index| kinds[index].0).chain([text.len()]);
    ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end)..end])).collect()
}

pub(super) fn unicode_version(version: Version) -> &'static str {
    if version >= Version::V18 { "16.0" } else { "15.1" }
}

/// In the version of Unicode that this version of PostgreSQL has.
pub(super) fn is_assigned(version: Version, character: char) -> bool {
    fn assigned(version: Version) -> Vec<ClassUnicodeRange> {
        let pattern = format!(r"[\p{{Age={}}}--\p{{Cn}}]", unicode_version(version));
        match regex_syntax::parse(&pattern).map(|it| it.into_kind()) {
            Ok(HirKind::Class(Class::Unicode(class))) => class.ranges().to_vec(),
            _ => Vec::new(),
        }
    }
    static OLD: LazyLock<Vec<ClassUnicodeRange>> = LazyLock::new(|| assigned(Version::V17));
    static NEW: LazyLock<Vec<ClassUnicodeRange>> = LazyLock::new(|| assigned(Version::V18));
    let ranges = if version >= Version::V18 { &*NEW } else { &*OLD };
    let index = ranges.partition_point(|range| range.end() < character);
    ranges.get(index).is_some_and(|range| range.start() <= character)
}

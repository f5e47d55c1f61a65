//! Sets of characters in a regular expression.

use pgsluice_datum::CharacterClass;
use pgsluice_datum::prelude::*;

use super::parser::{Escape, Parser, bad_escape};
use super::pattern::{Class, Node, Set};
use super::{Flavor, invalid};

/// POSIX's names for the characters of ASCII that are no letters, in their order.
const NAMES: &str = "NUL SOH STX ETX EOT ENQ ACK BEL/alert BS/backspace HT/tab LF/newline VT/vertical-tab \
    FF/form-feed CR/carriage-return SO SI DLE DC1 DC2 DC3 DC4 NAK SYN ETB CAN EM SUB ESC IS4/FS IS3/GS IS2/RS \
    IS1/US space exclamation-mark quotation-mark number-sign dollar-sign percent-sign ampersand apostrophe \
    left-parenthesis right-parenthesis asterisk plus-sign comma hyphen/hyphen-minus period/full-stop \
    slash/solidus zero one two three four five six seven eight nine colon semicolon less-than-sign equals-sign \
    greater-than-sign question-mark commercial-at left-square-bracket backslash/reverse-solidus \
    right-square-bracket circumflex/circumflex-accent underscore/low-line grave-accent \
    left-brace/left-curly-bracket vertical-line right-brace/right-curly-bracket tilde DEL";

enum Member {
    Code(u32),
    /// `[=a=]`, which cannot bound a range.
    Equivalent(u32),
    Class(Class, bool),
    /// The one that makes a range.
    Hyphen,
}

fn unbalanced() -> Error {
    invalid("brackets [] not balanced")
}

fn bad_range() -> Error {
    invalid("invalid character range")
}

/// The codes of four bytes in EUC_TW that can be converted.
const TAIWANESE_PLANES: (u32, u32) = (0x8EA1_A1A1, 0x8EA2_FEFE);

impl<'a> Parser<'a> {
    /// Ranges and numeric escapes go by the database's encoding.
    pub(super) fn code(&self, character: char) -> u32 {
        match self.alphabet.encoding.encode(character.encode_utf8(&mut [0; 4])).as_deref() {
            Some(bytes) if !self.alphabet.encoding.is_passed_on() => {
                bytes.iter().fold(0, |code, byte| code << 8 | u32::from(*byte))
            }
            _ => character.into(),
        }
    }

    fn character(&self, code: u32) -> Option<char> {
        if self.alphabet.encoding.is_passed_on() {
            return char::from_u32(code);
        }
        let (bytes, mut text) = (code.to_be_bytes(), Vec::new());
        let bytes = &bytes[(code.leading_zeros() as usize / 8).min(3)..];
        // An ASCII byte is a character of its own.
        if code == 0 || bytes.len() > 1 && bytes.iter().any(u8::is_ascii) {
            return None;
        }
        self.alphabet.encoding.convert(bytes, &mut text).ok()?;
        str::from_utf8(&text).ok()?.chars().next()
    }

    pub(super) fn literal(&self, code: u32) -> Node {
        let mut set = Set::default();
        self.add(&mut set, code);
        Node::Set(set.into())
    }

    fn add(&self, set: &mut Set, code: u32) {
        let cases = |it| if self.options.ignores_case { self.alphabet.cases(it) } else { [it; 2] };
        set.ranges.extend(self.character(code).into_iter().flat_map(cases).map(|it| (it, it)));
    }

    fn add_range(&self, set: &mut Set, first: u32, last: u32) -> Result<()> {
        self.env.check_cancelled()?;
        let (start, is_unicode) = (set.ranges.len(), self.alphabet.encoding.is_passed_on());
        let highest = match self.alphabet.encoding {
            _ if is_unicode => char::MAX.into(),
            euc if euc.is_euc() => 0x8F_FEFE,
            _ => u8::MAX.into(),
        };
        let codes = (first..=last.min(highest))
            .chain(first.max(TAIWANESE_PLANES.0)..=last.min(TAIWANESE_PLANES.1));
        let all = codes.filter_map(|code| self.character(code));
        match is_unicode {
            true => set.ranges.extend(all.clone().next().zip(all.clone().next_back())),
            false => set.ranges.extend(all.clone().map(|it| (it, it))),
        }
        if self.options.ignores_case {
            let own = set.ranges[start..].to_vec();
            let others = all.flat_map(|it| self.alphabet.cases(it));
            let others = others.filter(|it| !own.iter().any(|own| (own.0..=own.1).contains(it)));
            set.ranges.extend(others.map(|it| (it, it)));
        }
        Ok(())
    }

    pub(super) fn negated(&self, mut set: Set) -> Set {
        set.ranges.extend(self.options.stops_at_newline.then_some(('\n', '\n')));
        Set { is_negated: true, ..set }
    }

    /// Reads what follows the opening one.
    pub(super) fn brackets(&mut self) -> Result<Set> {
        let (is_negated, mut set, mut is_first) = (self.take("^"), Set::default(), true);
        while is_first || !self.take("]") {
            match self.member(std::mem::take(&mut is_first))? {
                Member::Code(first) if !self.rest.starts_with("-]") && self.take("-") => {
                    let last = match self.member(false)? {
                        Member::Code(last) => Some(last),
                        Member::Hyphen => Some('-'.into()),
                        _ => None,
                    };
                    let last = last.filter(|last| *last >= first).ok_or_else(bad_range)?;
                    self.add_range(&mut set, first, last)?;
                }
                Member::Code(code) | Member::Equivalent(code) => self.add(&mut set, code),
                Member::Class(class, members) => set.classes.push((class, members)),
                Member::Hyphen => return Err(bad_range()),
            }
        }
        Ok(if is_negated { self.negated(set) } else { set })
    }

    fn member(&mut self, is_first: bool) -> Result<Member> {
        Ok(match self.next().ok_or_else(unbalanced)? {
            '-' if !is_first && !self.rest.starts_with(']') => Member::Hyphen,
            '\\' if self.options.flavor == Flavor::Advanced => match self.escape()? {
                Escape::Code(code) => Member::Code(code),
                Escape::Class(class, members) => Member::Class(class, members),
                _ => return Err(bad_escape()),
            },
            '[' if self.take(".") => Member::Code(self.element(".]")?),
            '[' if self.take("=") => Member::Equivalent(self.element("=]")?),
            '[' if self.take(":") => Member::Class(self.class()?, true),
            other => Member::Code(self.code(other)),
        })
    }

    fn until(&mut self, closer: &str) -> Result<&'a str> {
        let name;
        (name, self.rest) = self.rest.split_once(closer).ok_or_else(unbalanced)?;
        Ok(name)
    }

    fn element(&mut self, closer: &str) -> Result<u32> {
        let name = self.until(closer)?;
        if let Ok(single) = name.parse() {
            return Ok(self.code(single));
        }
        let codes = (0..128u8).filter(|code| !code.is_ascii_alphabetic());
        let mut named = NAMES.split(' ').zip(codes);
        let found = named.find(|(names, _)| names.split('/').any(|known| known == name));
        found.map(|(_, code)| code.into()).ok_or_else(|| invalid("invalid collating element"))
    }

    fn class(&mut self) -> Result<Class> {
        Ok(Class::Local(match self.until(":]")? {
            "lower" | "upper" if self.options.ignores_case => CharacterClass::Alpha,
            "alnum" => CharacterClass::Alnum,
            "alpha" => CharacterClass::Alpha,
            "digit" => CharacterClass::Digit,
            "graph" => CharacterClass::Graph,
            "lower" => CharacterClass::Lower,
            "print" => CharacterClass::Print,
            "punct" => CharacterClass::Punct,
            "space" => CharacterClass::Space,
            "upper" => CharacterClass::Upper,
            "word" => return Ok(Class::Word),
            "ascii" => return Ok(Class::Fixed(&[('\0', '\x7f')])),
            "blank" => return Ok(Class::Fixed(&[('\t', '\t'), (' ', ' ')])),
            "cntrl" => return Ok(Class::Fixed(&[('\0', '\x1f'), ('\x7f', '\u{9f}')])),
            "xdigit" => return Ok(Class::Fixed(&[('0', '9'), ('a', 'f'), ('A', 'F')])),
            _ => return Err(invalid("invalid character class")),
        }))
    }
}

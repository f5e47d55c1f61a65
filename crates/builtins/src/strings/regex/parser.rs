//! The syntax of advanced, extended and basic regular expressions.

use std::sync::Arc;

use pgsluice_datum::CharacterClass;
use pgsluice_datum::prelude::*;

use super::pattern::{Assertion, Class, Count, Look, Node, Pattern, Preference, Set};
use super::scan::Part;
use super::{Flavor, Options, invalid, too_complex};
use crate::strings::letters::Alphabet;

const MAX_COUNT: usize = 255;
const MAX_DEPTH: usize = 250;

pub(super) struct Parsed {
    pub root: Pattern,
    pub group_count: usize,
    /// As the pattern has changed them.
    pub options: Options,
}

pub(super) struct Parser<'a> {
    pub env: &'a Env,
    pub alphabet: &'a Alphabet,
    pub rest: &'a str,
    pub options: Options,
    /// None while it is open.
    groups: Vec<Option<Arc<Pattern>>>,
    depth: usize,
    is_in_look: bool,
    looks: usize,
}

pub(super) enum Escape {
    /// In the database's encoding. There may be no such character.
    Code(u32),
    Class(Class, bool),
    Assert(Assertion),
    Reference(usize),
}

pub(super) fn parse(
    env: &Env,
    alphabet: &Alphabet,
    rest: &str,
    options: Options,
) -> Result<Parsed> {
    let groups = Vec::new();
    let mut parser =
        Parser { env, alphabet, rest, options, groups, depth: 0, is_in_look: false, looks: 0 };
    parser.prefix()?;
    let root = match parser.options.flavor {
        Flavor::Literal => {
            let literal = |it| parser.literal(parser.code(it)).into();
            Node::Sequence(parser.rest.chars().map(literal).collect()).into()
        }
        _ => parser.choice()?,
    };
    Ok(Parsed { root, group_count: parser.groups.len(), options: parser.options })
}

pub(super) fn bad_escape() -> Error {
    invalid("invalid escape \\ sequence")
}

fn bad_quantifier() -> Error {
    invalid("quantifier operand invalid")
}

fn unbalanced() -> Error {
    invalid("parentheses () not balanced")
}

impl Parser<'_> {
    pub(super) fn take(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).inspect(|rest| self.rest = rest).is_some()
    }

    pub(super) fn next(&mut self) -> Option<char> {
        self.rest.chars().next().inspect(|it| self.rest = &self.rest[it.len_utf8()..])
    }

    fn sees(&self, class: CharacterClass) -> bool {
        self.rest.starts_with(|it| self.alphabet.is(class, it))
    }

    fn is(&self, flavor: Flavor) -> bool {
        self.options.flavor == flavor
    }

    fn prefix(&mut self) -> Result<()> {
        let Options { is_expanded, stops_at_newline, anchors_at_newline, .. } = self.options;
        if self.is(Flavor::Literal) {
            let is_sound = !is_expanded && !stops_at_newline && !anchors_at_newline;
            return is_sound
                .then_some(())
                .ok_or_else(|| invalid("invalid argument to regex function"));
        } else if self.rest.len() > 3 && self.take("***") {
            self.options.flavor = match self.next() {
                Some('=') => Flavor::Literal,
                Some(':') => Flavor::Advanced,
                Some('?') => return Err(invalid("invalid regexp (reg version 0.8)")),
                _ => return Err(bad_quantifier()),
            };
        }
        let is_letter = |it| self.alphabet.is(CharacterClass::Alpha, it);
        let letters = self.rest.strip_prefix("(?").filter(|rest| rest.starts_with(is_letter));
        if let Some(letters) = letters.filter(|_| self.is(Flavor::Advanced)) {
            let sound =
                letters.split_once(')').filter(|it| it.0.chars().all(|it| self.options.set(it)));
            self.rest = sound.ok_or_else(|| invalid("invalid embedded option"))?.1;
        }
        Ok(())
    }

    fn skip_spaces(&mut self) {
        while self.options.is_expanded {
            if self.take("#") {
                self.rest = self.rest.trim_start_matches(|it| it != '\n');
            } else if !self.sees(CharacterClass::Space) || self.next().is_none() {
                break;
            }
        }
    }

    fn skip_comments(&mut self) {
        self.skip_spaces();
        while self.is(Flavor::Advanced) && self.take("(?#") {
            self.rest = self.rest.split_once(')').unwrap_or_default().1;
            self.skip_spaces();
        }
    }

    fn closer(&self) -> &'static str {
        if self.is(Flavor::Basic) { "\\)" } else { ")" }
    }

    fn choice(&mut self) -> Result<Pattern> {
        let first = self.sequence()?;
        if !self.rest.starts_with('|') {
            return Ok(first);
        }
        let mut branches = vec![first];
        while self.take("|") {
            branches.push(self.sequence()?);
        }
        Ok(Pattern::new(Node::Choice(branches.into()), Some(Preference::Longest)))
    }

    fn sequence(&mut self) -> Result<Pattern> {
        let (mut items, mut is_first, mut star_is_literal) = (Vec::new(), true, true);
        loop {
            self.env.check_cancelled()?;
            self.skip_comments();
            if self.rest.is_empty()
                || self.rest.starts_with('|') && !self.is(Flavor::Basic)
                || self.depth > 0 && self.rest.starts_with(self.closer())
            {
                return Ok(Node::Sequence(items.into()).into());
            }
            let is_caret = self.rest.starts_with('^');
            let atom = match self.is(Flavor::Basic) {
                true => self.basic_atom(is_first, star_is_literal)?,
                false => self.atom()?,
            };
            (is_first, star_is_literal) = (false, is_first && is_caret);
            if matches!(atom.node, Node::Assert(_) | Node::Look(_)) {
                items.push(atom);
                continue;
            }
            items.extend(match self.quantifier()? {
                None => Some(atom),
                Some((Count { max: Some(0), .. }, _)) => None,
                Some((count, preference)) => {
                    Some(Pattern::new(Node::Repeat(atom.into(), count), preference))
                }
            });
        }
    }

    /// Takes the brace that opens a count.
    fn opens_count(&mut self) -> bool {
        if self.is(Flavor::Basic) {
            return self.take("\\{");
        }
        let before = self.rest;
        let is_brace = self.take("{");
        self.skip_spaces();
        let is_count = is_brace && self.sees(CharacterClass::Digit);
        self.rest = if is_count { self.rest } else { before };
        is_count
    }

    fn quantifier(&mut self) -> Result<Option<(Count, Option<Preference>)>> {
        self.skip_comments();
        let (min, max, has_preference) = match self.is(Flavor::Basic) {
            _ if self.take("*") => (0, None, true),
            false if self.take("+") => (1, None, true),
            false if self.take("?") => (0, Some(1), true),
            _ if self.opens_count() => self.count()?,
            _ => return Ok(None),
        };
        let is_lazy = self.is(Flavor::Advanced) && self.take("?");
        let preference = if is_lazy { Preference::Shortest } else { Preference::Longest };
        Ok(Some((Count { min, max }, has_preference.then_some(preference))))
    }

    fn count(&mut self) -> Result<(usize, Option<usize>, bool)> {
        let min = self.number().unwrap_or(0);
        let is_range = self.take(",");
        let max = if is_range { self.number() } else { Some(min) };
        if self.rest.is_empty() {
            return Err(invalid("braces {} not balanced"));
        }
        let is_closed = self.take(if self.is(Flavor::Basic) { "\\}" } else { "}" });
        if !is_closed || !(min..=MAX_COUNT).contains(&max.unwrap_or(min)) {
            return Err(invalid("invalid repetition count(s)"));
        }
        Ok((min, max, is_range))
    }

    fn number(&mut self) -> Option<usize> {
        let mut number = None;
        loop {
            self.skip_spaces();
            let Some(digit) = self.digits(10, 1, 1) else { return number };
            number = Some((number.unwrap_or(0) * 10 + digit as usize).min(MAX_COUNT + 1));
        }
    }

    fn digits(&mut self, radix: u32, min: usize, max: usize) -> Option<u32> {
        let digits = self.rest.chars().take(max).map_while(|it| it.to_digit(radix));
        let (len, value) = digits.fold((0, 0u32), |(len, value), digit| {
            (len + 1, value.wrapping_mul(radix).wrapping_add(digit))
        });
        self.rest = &self.rest[len..];
        (len >= min).then_some(value)
    }

    fn atom(&mut self) -> Result<Pattern> {
        if self.opens_count() {
            return Err(bad_quantifier());
        }
        let is_advanced = self.is(Flavor::Advanced);
        let node = match self.next().unwrap_or_default() {
            '*' | '+' | '?' => return Err(bad_quantifier()),
            '(' if is_advanced && self.take("?:") => return self.enclosed(),
            '(' if is_advanced && self.take("?") => self.look()?,
            '(' => return self.group(),
            ')' if is_advanced => return Err(unbalanced()),
            anchor @ ('^' | '$') => self.anchor(anchor),
            '\\' if is_advanced => match self.escape()? {
                Escape::Code(code) => self.literal(code),
                Escape::Class(class, members) => {
                    Node::Set(Set { classes: vec![(class, members)], ..Set::default() }.into())
                }
                Escape::Assert(assertion) => Node::Assert(assertion),
                Escape::Reference(number) => self.reference(number)?,
            },
            '\\' => {
                let character = self.next().ok_or_else(bad_escape)?;
                self.literal(self.code(character))
            }
            other => self.common_atom(other)?,
        };
        Ok(node.into())
    }

    fn basic_atom(&mut self, is_first: bool, star_is_literal: bool) -> Result<Pattern> {
        let character = self.next().unwrap_or_default();
        if character == '$' {
            self.skip_spaces();
        }
        let node = match character {
            '*' if !star_is_literal => return Err(bad_quantifier()),
            '^' if is_first => self.anchor('^'),
            '$' if self.rest.is_empty() || self.rest.starts_with("\\)") => self.anchor('$'),
            '\\' => match self.next().ok_or_else(bad_escape)? {
                '{' => return Err(bad_quantifier()),
                '(' => return self.group(),
                ')' => return Err(unbalanced()),
                '<' => Node::Assert(Assertion::WordStart),
                '>' => Node::Assert(Assertion::WordEnd),
                digit @ '1'..='9' => self.reference(digit as usize - '0' as usize)?,
                other => self.literal(self.code(other)),
            },
            other => self.common_atom(other)?,
        };
        Ok(node.into())
    }

    fn common_atom(&mut self, character: char) -> Result<Node> {
        Ok(match character {
            '[' if self.take("[:<:]]") => Node::Assert(Assertion::WordStart),
            '[' if self.take("[:>:]]") => Node::Assert(Assertion::WordEnd),
            '[' => Node::Set(self.brackets()?.into()),
            '.' => Node::Set(self.negated(Set::default()).into()),
            _ => self.literal(self.code(character)),
        })
    }

    fn anchor(&self, sign: char) -> Node {
        Node::Assert(match (sign, self.options.anchors_at_newline) {
            ('^', false) => Assertion::Start,
            ('^', true) => Assertion::LineStart,
            (_, false) => Assertion::End,
            (_, true) => Assertion::LineEnd,
        })
    }

    fn enclosed(&mut self) -> Result<Pattern> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(too_complex());
        }
        let inner = pgsluice_tree::with_stack(|| self.choice())?;
        self.depth -= 1;
        if self.take(self.closer()) { Ok(inner) } else { Err(unbalanced()) }
    }

    fn group(&mut self) -> Result<Pattern> {
        if self.is_in_look {
            return self.enclosed();
        }
        let index = self.groups.len();
        self.groups.push(None);
        let inner = Arc::new(self.enclosed()?);
        self.groups[index] = Some(inner.clone());
        Ok(Node::Group(index + 1, inner).into())
    }

    fn look(&mut self) -> Result<Node> {
        let is_behind = self.take("<");
        let is_negated = self.take("!");
        if !is_negated && !self.take("=") {
            return Err(bad_quantifier());
        }
        let was_in_look = std::mem::replace(&mut self.is_in_look, true);
        let part = Part::of_look(&self.enclosed()?, &mut self.looks);
        self.is_in_look = was_in_look;
        Ok(Node::Look(Look { part, is_behind, is_negated }.into()))
    }

    fn reference(&self, number: usize) -> Result<Node> {
        match self.groups.get(number - 1) {
            Some(Some(group)) if !self.is_in_look => Ok(Node::Reference(number, group.clone())),
            _ => Err(invalid("invalid backreference number")),
        }
    }

    /// Reads what follows a backslash in an advanced expression.
    pub(super) fn escape(&mut self) -> Result<Escape> {
        let before = self.rest;
        let letter = self.next().ok_or_else(bad_escape)?;
        let class = |class| Ok(Escape::Class(class, letter.is_lowercase()));
        let code = match letter {
            'd' | 'D' => return class(Class::Local(CharacterClass::Digit)),
            's' | 'S' => return class(Class::Local(CharacterClass::Space)),
            'w' | 'W' => return class(Class::Word),
            'A' => return Ok(Escape::Assert(Assertion::Start)),
            'Z' => return Ok(Escape::Assert(Assertion::End)),
            'm' => return Ok(Escape::Assert(Assertion::WordStart)),
            'M' => return Ok(Escape::Assert(Assertion::WordEnd)),
            'y' => return Ok(Escape::Assert(Assertion::Boundary)),
            'Y' => return Ok(Escape::Assert(Assertion::NoBoundary)),
            'B' => Some('\\'.into()),
            'c' => self.next().map(|it| self.code(it) & 0x1F),
            'e' => Some(0x1B),
            'u' => self.digits(16, 4, 4),
            'U' => self.digits(16, 8, 8),
            'x' => self.digits(16, 1, 255),
            '0'..='9' => {
                self.rest = before;
                let number = self.digits(10, 1, 255).unwrap_or(0) as usize;
                let is_single = before.len() - self.rest.len() == 1;
                if letter != '0' && (is_single || (1..=self.groups.len()).contains(&number)) {
                    return Ok(Escape::Reference(number));
                }
                self.rest = before;
                self.digits(8, 1, if letter < '4' { 3 } else { 2 })
            }
            'a'..='z' | 'A'..='Z' => "abtnvfr".find(letter).map(|index| 7 + index as u32),
            _ => Some(self.code(letter)),
        };
        code.filter(|code| *code < 0x7FFF_FFFF).map(Escape::Code).ok_or_else(bad_escape)
    }
}

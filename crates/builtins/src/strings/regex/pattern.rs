//! A parsed regular expression.

use std::sync::Arc;

use pgsluice_datum::CharacterClass;

use crate::strings::letters::Alphabet;

#[derive(Clone)]
pub(super) struct Pattern {
    pub node: Node,
    pub traits: Traits,
}

#[derive(Clone)]
pub(super) enum Node {
    Set(Arc<Set>),
    Assert(Assertion),
    Look(Arc<Look>),
    Sequence(Arc<[Pattern]>),
    Choice(Arc<[Pattern]>),
    Repeat(Arc<Pattern>, Count),
    Group(usize, Arc<Pattern>),
    /// With the group's pattern, which stands in for it in automata.
    Reference(usize, Arc<Pattern>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Count {
    pub min: usize,
    pub max: Option<usize>,
}

impl Count {
    pub(super) const ONCE: Self = Self { min: 1, max: Some(1) };
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Preference {
    Longest,
    Shortest,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Traits {
    pub preference: Option<Preference>,
    /// Both preferences occur in it.
    pub is_mixed: bool,
    pub has_groups: bool,
    pub has_references: bool,
}

impl Traits {
    pub(super) fn preferring(preference: Option<Preference>) -> Self {
        Self { preference, ..Self::default() }
    }

    /// The first preference holds for both.
    pub(super) fn then(self, next: Self) -> Self {
        let clash = self.preference.zip(next.preference).is_some_and(|(a, b)| a != b);
        Self {
            preference: self.preference.or(next.preference),
            is_mixed: self.is_mixed || next.is_mixed || clash,
            has_groups: self.has_groups || next.has_groups,
            has_references: self.has_references || next.has_references,
        }
    }

    /// Nothing depends on how a match is shared out within it.
    pub(super) fn is_opaque(self) -> bool {
        !self.has_groups && !self.has_references
    }
}

impl Pattern {
    /// `preference` is that of a quantifier or of `|`.
    pub(super) fn new(node: Node, preference: Option<Preference>) -> Self {
        let own = Traits::preferring(preference);
        let traits = match &node {
            Node::Set(_) | Node::Assert(_) | Node::Look(_) => own,
            Node::Sequence(all) | Node::Choice(all) => {
                all.iter().fold(own, |traits, it| traits.then(it.traits))
            }
            Node::Repeat(inner, _) => own.then(inner.traits),
            Node::Group(_, inner) => Traits { has_groups: true, ..inner.traits },
            Node::Reference(..) => Traits { has_references: true, ..own },
        };
        Self { node, traits }
    }
}

impl From<Node> for Pattern {
    fn from(node: Node) -> Self {
        Self::new(node, None)
    }
}

pub(super) struct Look {
    pub part: super::scan::Part,
    pub is_behind: bool,
    pub is_negated: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Assertion {
    Start,
    End,
    LineStart,
    LineEnd,
    WordStart,
    WordEnd,
    Boundary,
    NoBoundary,
}

/// All that an assertion asks of what lies on one side.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Neighbour {
    Edge,
    Newline,
    Word,
    Other,
}

impl Neighbour {
    pub(super) const ALL: [Self; 4] = [Self::Edge, Self::Newline, Self::Word, Self::Other];

    pub(super) fn of(alphabet: &Alphabet, character: Option<char>) -> Self {
        match character {
            None => Self::Edge,
            Some('\n') => Self::Newline,
            Some(it) if Class::Word.contains(alphabet, it) => Self::Word,
            Some(_) => Self::Other,
        }
    }
}

impl Assertion {
    pub(super) fn holds(self, before: Neighbour, after: Neighbour) -> bool {
        use Neighbour::*;
        match self {
            Self::Start => before == Edge,
            Self::End => after == Edge,
            Self::LineStart => matches!(before, Edge | Newline),
            Self::LineEnd => matches!(after, Edge | Newline),
            Self::WordStart => before != Word && after == Word,
            Self::WordEnd => before == Word && after != Word,
            Self::Boundary => (before == Word) != (after == Word),
            Self::NoBoundary => (before == Word) == (after == Word),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Class {
    Local(CharacterClass),
    Word,
    Fixed(&'static [(char, char)]),
}

impl Class {
    fn contains(self, alphabet: &Alphabet, character: char) -> bool {
        match self {
            Self::Local(class) => alphabet.is(class, character),
            Self::Word => character == '_' || alphabet.is(CharacterClass::Alnum, character),
            Self::Fixed(ranges) => covers(ranges, character),
        }
    }
}

#[derive(Default)]
pub(super) struct Set {
    pub ranges: Vec<(char, char)>,
    /// Each with whether it is its members that belong, or all others.
    pub classes: Vec<(Class, bool)>,
    pub is_negated: bool,
}

fn covers(ranges: &[(char, char)], character: char) -> bool {
    ranges.iter().any(|(first, last)| (*first..=*last).contains(&character))
}

impl Set {
    pub(super) fn contains(&self, alphabet: &Alphabet, character: char) -> bool {
        let has =
            |(class, members): &(Class, bool)| class.contains(alphabet, character) == *members;
        (covers(&self.ranges, character) || self.classes.iter().any(has)) != self.is_negated
    }
}

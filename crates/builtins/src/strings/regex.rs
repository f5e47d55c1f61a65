//! PostgreSQL's regular expressions.
//!
//! A match starts as early as it can, and is then the longest, or the shortest if the pattern prefers
//! that. Automata find it. Only afterwards is it shared out among the groups, and only then are back
//! references checked.

mod automaton;
mod brackets;
mod groups;
mod parser;
mod pattern;
mod scan;

use std::ops::Range;

use pgsluice_datum::Collation;
use pgsluice_datum::prelude::*;
use regex_automata::util::pool::Pool;

use self::groups::{Layout, Matcher};
use self::pattern::{Assertion, Node, Preference};
use self::scan::{Cache, Direction, Part, Scanner};
use super::encoding::check_characters;
use super::letters::Alphabet;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Flavor {
    #[default]
    Advanced,
    Extended,
    Basic,
    Literal,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Options {
    pub flavor: Flavor,
    pub ignores_case: bool,
    /// White space and comments in the pattern do not count.
    pub is_expanded: bool,
    /// `.` and `[^x]` do not match one.
    pub stops_at_newline: bool,
    /// `^` and `$` match beside one.
    pub anchors_at_newline: bool,
}

impl Options {
    /// Whether there is such a letter.
    pub(super) fn set(&mut self, letter: char) -> bool {
        match letter {
            'b' => self.flavor = Flavor::Basic,
            'e' => self.flavor = Flavor::Extended,
            'q' => self.flavor = Flavor::Literal,
            'c' | 'i' => self.ignores_case = letter == 'i',
            't' | 'x' => self.is_expanded = letter == 'x',
            'm' | 'n' | 'p' | 's' | 'w' => {
                self.stops_at_newline = !matches!(letter, 's' | 'w');
                self.anchors_at_newline = !matches!(letter, 's' | 'p');
            }
            _ => return false,
        }
        true
    }
}

fn invalid(reason: &str) -> Error {
    error!("2201B", "invalid regular expression: {reason}")
}

fn too_complex() -> Error {
    invalid("regular expression is too complex")
}

/// In bytes: the whole match, and then each group that has matched.
pub(super) type Spans = Vec<Option<Range<usize>>>;

pub(crate) struct Regex {
    whole: Part,
    layout: Layout,
    alphabet: Alphabet,
    ignores_case: bool,
    is_anchored: bool,
    prefers_shortest: bool,
    has_references: bool,
    pub(super) group_count: usize,
    caches: Pool<Cache, fn() -> Cache>,
}

impl Regex {
    pub(crate) fn new(
        env: &Env,
        collation: &Collation,
        pattern: &str,
        options: Options,
    ) -> Result<Self> {
        if !collation.is_deterministic() {
            return Err(error!(
                "0A000",
                "nondeterministic collations are not supported for regular expressions"
            ));
        }
        check_characters(env, pattern)?;
        let alphabet = Alphabet::new(env, collation)?;
        let parsed = parser::parse(env, &alphabet, pattern, options)?;
        let (root, mut parts) = (&parsed.root, 0);
        let first = if let Node::Sequence(items) = &root.node { items.first() } else { None };
        Ok(Self {
            whole: Part::of(root, &mut parts),
            layout: Layout::new(root, &mut parts),
            alphabet,
            ignores_case: parsed.options.ignores_case,
            is_anchored: first.is_some_and(|it| matches!(it.node, Node::Assert(Assertion::Start))),
            prefers_shortest: root.traits.preference == Some(Preference::Shortest),
            has_references: root.traits.has_references,
            group_count: parsed.group_count,
            caches: Pool::new(Cache::default),
        })
    }

    pub(crate) fn is_match(&self, env: &Env, text: &str) -> Result<bool> {
        if self.has_references {
            return Ok(self.find(env, text, 0, false)?.is_some());
        }
        check_characters(env, text)?;
        let mut cache = self.caches.get();
        let mut scanner = Scanner { env, alphabet: &self.alphabet, text, cache: &mut cache };
        Ok(self.starts(&mut scanner, 0)?.is_some())
    }

    /// The first match that starts at `from` or later. Its groups may be left out unless they are wanted.
    pub(super) fn find(
        &self,
        env: &Env,
        text: &str,
        mut from: usize,
        wants_groups: bool,
    ) -> Result<Option<Spans>> {
        if from == 0 {
            check_characters(env, text)?;
        }
        let mut cache = self.caches.get();
        let scanner = Scanner { env, alphabet: &self.alphabet, text, cache: &mut cache };
        let spans = vec![None; self.group_count + 1];
        let mut matcher = Matcher { scanner, spans, ignores_case: self.ignores_case };
        while let Some(starts) = self.starts(&mut matcher.scanner, from)? {
            for start in starts.clone().filter(|at| text.is_char_boundary(*at)) {
                let mut room = start..text.len() + 1;
                while let Some(end) = matcher.scanner.next_end(
                    &self.whole,
                    start,
                    &mut room,
                    self.prefers_shortest,
                )? {
                    let is_settled = !wants_groups && !self.has_references;
                    if is_settled || matcher.assign(&self.layout, start, end)? {
                        matcher.spans[0] = Some(start..end);
                        return Ok(Some(matcher.spans));
                    }
                }
            }
            // After back references have failed, PostgreSQL does not search again at the very end.
            match (starts.end..text.len()).find(|at| text.is_char_boundary(*at)) {
                Some(next) => from = next,
                None => break,
            }
        }
        Ok(None)
    }

    /// Where the first match may start, if there is one by all but the back references.
    fn starts(&self, scanner: &mut Scanner<'_>, from: usize) -> Result<Option<Range<usize>>> {
        let direction = if self.is_anchored { Direction::Forward } else { Direction::Search };
        let (len, mut first_end) = (scanner.text.len(), None);
        let earliest = scanner.scan(&self.whole, direction, from, len, |end| {
            first_end = Some(end);
            false
        })?;
        Ok(first_end.map(|end| earliest..end + 1))
    }
}

//! Sharing a match out among the groups of its pattern, and checking back references.

use std::ops::Range;
use std::sync::Arc;

use pgsluice_datum::prelude::*;
use rustc_hash::FxHashSet;

use super::Spans;
use super::pattern::{Count, Node, Pattern, Preference, Traits};
use super::scan::{Direction, Part, Scanner};

pub(super) enum Layout {
    Opaque,
    Group(usize, Box<Layout>),
    Reference(usize, Count),
    /// Each piece has the part that follows it. An earlier piece gets its preference first.
    Sequence(Vec<(Piece, Part)>),
    /// The first that fits is taken.
    Choice(Vec<Piece>),
    Rounds(Box<Piece>, Count),
}

pub(super) struct Piece {
    part: Part,
    layout: Layout,
    is_shortest: bool,
}

impl Piece {
    fn new(part: Part, layout: Layout, traits: Traits) -> Self {
        Self { part, layout, is_shortest: traits.preference == Some(Preference::Shortest) }
    }

    fn of(pattern: &Pattern, parts: &mut usize) -> Self {
        Self::new(Part::of(pattern, parts), Layout::new(pattern, parts), pattern.traits)
    }
}

impl Layout {
    pub(super) fn new(pattern: &Pattern, parts: &mut usize) -> Self {
        pgsluice_tree::with_stack(|| match &pattern.node {
            _ if pattern.traits.is_opaque() => Self::Opaque,
            Node::Set(_) | Node::Assert(_) | Node::Look(_) => Self::Opaque,
            Node::Group(number, inner) => Self::Group(*number, Self::new(inner, parts).into()),
            Node::Reference(number, _) => Self::Reference(*number, Count::ONCE),
            Node::Sequence(items) => Self::sequence(items, parts),
            Node::Choice(all) => Self::Choice(all.iter().map(|it| Piece::of(it, parts)).collect()),
            Node::Repeat(inner, count) => match inner.node {
                Node::Reference(number, _) => Self::Reference(number, *count),
                _ if *count == Count::ONCE => Self::new(inner, parts),
                _ if count.min == 0 || inner.traits.has_references => {
                    Self::Rounds(Piece::of(inner, parts).into(), *count)
                }
                // Only the last round captures, and all before it share one preference.
                _ => {
                    let fewer = Count { min: count.min - 1, max: count.max.map(|max| max - 1) };
                    let traits = Traits::preferring(pattern.traits.preference);
                    let earlier = Pattern { node: Node::Repeat(inner.clone(), fewer), traits };
                    Self::sequence(&Arc::from([earlier, Pattern::clone(inner)]), parts)
                }
            },
        })
    }

    /// Neighbours with nothing to capture and one preference make one piece.
    fn sequence(items: &Arc<[Pattern]>, parts: &mut usize) -> Self {
        let (mut pieces, mut start) = (Vec::new(), 0);
        let is_plain = |traits: Traits| traits.is_opaque() && !traits.is_mixed;
        while start < items.len() {
            let (mut end, mut traits) = (start, Traits::default());
            while let Some(next) = items.get(end).filter(|it| is_plain(traits.then(it.traits))) {
                (end, traits) = (end + 1, traits.then(next.traits));
            }
            let mut add = |range: Range<usize>, traits, parts: &mut usize| {
                let layout = match &items[range.clone()] {
                    [] => return,
                    [single] => Self::new(single, parts),
                    _ => Self::Opaque,
                };
                let rest = Part::new(items, range.end..items.len(), parts);
                pieces.push((Piece::new(Part::new(items, range, parts), layout, traits), rest));
            };
            add(start..end, traits, parts);
            if let Some(alone) = items.get(end) {
                add(end..end + 1, alone.traits, parts);
            }
            start = end + 1;
        }
        Self::Sequence(pieces)
    }

    fn clear(&self, spans: &mut Spans) {
        pgsluice_tree::with_stack(|| match self {
            Self::Opaque | Self::Reference(..) => {}
            Self::Group(number, inner) => {
                spans[*number] = None;
                inner.clear(spans);
            }
            Self::Sequence(pieces) => pieces.iter().for_each(|it| it.0.layout.clear(spans)),
            Self::Choice(pieces) => pieces.iter().for_each(|it| it.layout.clear(spans)),
            Self::Rounds(piece, _) => piece.layout.clear(spans),
        })
    }
}

pub(super) struct Matcher<'a> {
    pub scanner: Scanner<'a>,
    pub spans: Spans,
    pub ignores_case: bool,
}

impl Matcher<'_> {
    /// The layout's automaton has matched the span, so only a back reference can make this fail.
    pub(super) fn assign(&mut self, layout: &Layout, start: usize, end: usize) -> Result<bool> {
        pgsluice_tree::with_stack(|| match layout {
            Layout::Opaque => Ok(true),
            Layout::Group(number, inner) => {
                let fits = self.assign(inner, start, end)?;
                self.spans[*number] = fits.then_some(start..end);
                Ok(fits)
            }
            Layout::Reference(number, count) => Ok(self.repeats(*number, *count, start..end)),
            Layout::Sequence(pieces) => self.sequence(pieces, start, end),
            Layout::Choice(pieces) => {
                for Piece { part, layout, .. } in pieces {
                    let exact = self.scanner.next_end(part, start, &mut (end..end + 1), false)?;
                    if exact.is_some() && self.assign(layout, start, end)? {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
            // A greedy piece captures an empty match if it can.
            Layout::Rounds(piece, count) if count.min == 0 && start == end => {
                if !piece.is_shortest {
                    self.rounds(piece, *count, start, end)?;
                }
                Ok(true)
            }
            Layout::Rounds(piece, count) => self.rounds(piece, *count, start, end),
        })
    }

    fn repeats(&self, group: usize, count: Count, span: Range<usize>) -> bool {
        let Scanner { text, alphabet, .. } = self.scanner;
        let Some(model) = self.spans[group].clone().map(|model| &text[model]) else { return false };
        let (text, model_len) = (&text[span], model.chars().count());
        let len = text.chars().count();
        let Some(times) = len.checked_div(model_len) else { return len == 0 };
        let is_same =
            |(a, b)| a == b || self.ignores_case && alphabet.cases(a)[0] == alphabet.cases(b)[0];
        len % model_len == 0
            && (count.min..=count.max.unwrap_or(times)).contains(&times)
            && text.chars().zip(model.chars().cycle()).all(is_same)
    }

    fn sequence(&mut self, pieces: &[(Piece, Part)], start: usize, end: usize) -> Result<bool> {
        let ((piece, rest), others) = match pieces {
            [] => return Ok(true),
            [(last, _)] => return self.assign(&last.layout, start, end),
            [first, others @ ..] => (first, others),
        };
        let (mut starts, mut middles) = (Vec::new(), Vec::new());
        self.scanner.scan(rest, Direction::Backward, end, start, |at| {
            starts.push(at);
            true
        })?;
        self.scanner.scan(&piece.part, Direction::Forward, start, end, |at| {
            while starts.pop_if(|first| *first < at).is_some() {}
            middles.extend(starts.pop_if(|first| *first == at));
            !starts.is_empty()
        })?;
        if !piece.is_shortest {
            middles.reverse();
        }
        for middle in middles {
            self.scanner.env.check_cancelled()?;
            if self.assign(&piece.layout, start, middle)?
                && pgsluice_tree::with_stack(|| self.sequence(others, middle, end))?
            {
                return Ok(true);
            }
            piece.layout.clear(&mut self.spans);
        }
        Ok(false)
    }

    /// Each round takes what it prefers, and gives way if the later ones then fail. One is empty only
    /// if the least count cannot be reached otherwise.
    fn rounds(&mut self, piece: &Piece, count: Count, start: usize, end: usize) -> Result<bool> {
        let text = self.scanner.text;
        let room = |from: usize, round: usize| {
            let lacking = count.min.saturating_sub(round);
            let may_be_empty = text[from..end].chars().nth(lacking).is_none();
            let earliest = if may_be_empty { from } else { from + 1 };
            let earliest = if count.max == Some(round) { end } else { earliest };
            earliest..if lacking > 0 { end } else { end + 1 }
        };
        let (mut open, mut tried) = (vec![(start, room(start, 1))], FxHashSet::default());
        loop {
            let round = open.len();
            piece.layout.clear(&mut self.spans);
            let Some((from, ends)) = open.last_mut() else { return Ok(false) };
            let Some(to) = self.scanner.next_end(&piece.part, *from, ends, piece.is_shortest)?
            else {
                open.pop();
                continue;
            };
            let place = (to, round.min(count.max.unwrap_or(count.min)));
            if !tried.contains(&place) && self.assign(&piece.layout, *from, to)? {
                if to == end {
                    return Ok(true);
                }
                tried.insert(place);
                open.push((to, room(to, round + 1)));
            }
        }
    }
}

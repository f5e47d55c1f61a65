//! Whether a text matches a query.

use std::collections::BTreeSet;

use pgsluice_datum::prelude::*;

use super::query::{Item, Node, Operand, Operator, Query};
use super::vector::Vector;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "ts_match_vq" (vector: Vector, query: Query) => matches(&query, |_, operand| places(&vector, operand));
        "ts_match_qv" (query: Query, vector: Vector) => matches(&query, |_, operand| places(&vector, operand));
    }
}

/// None if it is found in a lexeme that has no positions.
fn places(vector: &Vector, operand: &Operand) -> Option<BTreeSet<i64>> {
    let mut places = BTreeSet::new();
    for (_, positions) in vector.find(operand) {
        positions.first()?;
        places.extend(
            positions.iter().filter(|it| operand.accepts(it)).map(|it| i64::from(it.place)),
        );
    }
    Some(places)
}

/// Where the matches of a part of a phrase end.
#[derive(Default)]
struct Ends {
    places: BTreeSet<i64>,
    /// They are all the places but those.
    is_complement: bool,
    /// From a match's first place to its last.
    width: i64,
}

impl Ends {
    fn is_nowhere(&self) -> bool {
        self.places.is_empty() && !self.is_complement
    }

    fn has(&self, place: i64) -> bool {
        self.places.contains(&place) != self.is_complement
    }

    /// None stands for ends that are unknown.
    fn combine(left: Option<Self>, operator: Operator, right: Option<Self>) -> Option<Self> {
        let is_or = operator == Operator::Or;
        if !is_or && left.iter().chain(&right).any(Self::is_nowhere) {
            return Some(Self::default());
        }
        let [left, right] =
            [left?, right?].map(|it| if it.is_nowhere() { Self::default() } else { it });
        let (width, right_shift) = match operator {
            Operator::Phrase(distance) => (left.width + i64::from(distance) + right.width, 0),
            _ => (left.width.max(right.width), (left.width - right.width).max(0)),
        };
        let left_shift = width - left.width;
        let holds = |a, b| if is_or { a || b } else { a && b };
        let is_complement = holds(left.is_complement, right.is_complement);
        let named = left
            .places
            .iter()
            .map(|it| it + left_shift)
            .chain(right.places.iter().map(|it| it + right_shift));
        let places = named.filter(|it| {
            holds(left.has(it - left_shift), right.has(it - right_shift)) != is_complement
        });
        Some(Self { places: places.collect(), is_complement, width })
    }
}

/// `places_of` is given each operand and its index.
pub(super) fn matches(
    query: &Query,
    places_of: impl Fn(usize, &Operand) -> Option<BTreeSet<i64>>,
) -> bool {
    let has_phrases =
        query.0.iter().any(|item| matches!(item, Item::Operator(Operator::Phrase(_))));
    // Each part is judged both ways: in the whole text, and as it would be within a phrase.
    let judged = query.fold(|node: Node<'_, (bool, Option<Ends>)>| match node {
        Node::Operand(index, operand) => {
            let ends = places_of(index, operand).map(|places| Ends { places, ..Ends::default() });
            (!ends.as_ref().is_some_and(Ends::is_nowhere), ends.filter(|_| has_phrases))
        }
        Node::Not((holds, ends)) => {
            (!holds, ends.map(|it| Ends { is_complement: !it.is_complement, ..it }))
        }
        Node::Pair(left, operator, right) => {
            let ends = Ends::combine(left.1, operator, right.1);
            let holds = match operator {
                Operator::Or => left.0 || right.0,
                Operator::Phrase(_) => ends.as_ref().is_some_and(|it| !it.is_nowhere()),
                _ => left.0 && right.0,
            };
            (holds, ends)
        }
    });
    judged.is_some_and(|(holds, _)| holds)
}

//! Turns scan keys into stretches of an index, and a filter for what those cannot express.
//!
//! Leading columns that are tested for single values multiply out into prefixes. The next column's
//! intervals give each prefix its stretches. Tests of later columns are made on each entry.

use std::borrow::Cow;
use std::sync::Arc;

use pgsluice_base::Result;
use pgsluice_format::Malformed;
use pgsluice_format::btree::IndexTuple;
use pgsluice_format::tuple::Fields;
use pgsluice_values::stored;

use super::BTree;
use super::key_column::{Edge, Interval, Key};
use crate::{Datum, Direction, ScanKey};

/// Lists on several columns multiply. Past this many stretches, the filter takes over.
const MAX_MULTIPLIED_SPANS: usize = 1 << 14;

/// The place just before, or just after, all entries that begin with `prefix`.
#[derive(Clone)]
pub(super) struct Place {
    prefix: Vec<Key>,
    is_after: bool,
}

impl Place {
    fn at(prefix: &[Key], edge: &Edge) -> Self {
        let (key, is_after) = match edge {
            Edge::First => (None, false),
            Edge::Before(key) => (Some(key), false),
            Edge::After(key) => (Some(key), true),
            Edge::Last => (None, true),
        };
        Self { prefix: prefix.iter().chain(key).cloned().collect(), is_after }
    }
}

pub(super) struct Span {
    pub(super) start: Place,
    pub(super) end: Place,
}

/// The entries of an index that a scan wants.
pub struct Search {
    pub tree: Arc<BTree>,
    /// In order, and apart from each other.
    pub(super) spans: Vec<Span>,
    /// For each key column up to the last that the spans leave untested.
    filter: Vec<Option<Vec<Interval>>>,
}

impl Search {
    /// Each key comes with the number of its column. One that has values needs the column's order.
    pub fn new<'a>(tree: Arc<BTree>, keys: impl IntoIterator<Item = (usize, &'a ScanKey)>) -> Self {
        let mut filter: Vec<Option<Vec<Interval>>> = vec![None; tree.keys.len()];
        for (at, key) in keys {
            let passing = tree.keys[at].intervals(key);
            filter[at] = Some(match &filter[at] {
                Some(earlier) => tree.keys[at].intersect(earlier, &passing),
                None => passing,
            });
        }
        let is_hopeless = filter.iter().flatten().any(Vec::is_empty);
        let mut prefixes: Vec<Vec<Key>> = if is_hopeless { Vec::new() } else { vec![Vec::new()] };
        let mut last = vec![Interval(Edge::First, Edge::Last)];
        for (column, tested) in tree.keys.iter().zip(&mut filter) {
            let fits = |intervals: &mut Vec<Interval>| {
                prefixes.len() == 1 || prefixes.len() * intervals.len() <= MAX_MULTIPLIED_SPANS
            };
            let Some(intervals) = tested.take_if(fits) else { break };
            let keys: Option<Vec<_>> = intervals.iter().map(|it| column.only_key(it)).collect();
            let Some(keys) = keys else {
                last = intervals;
                break;
            };
            let longer = |prefix: &Vec<Key>| -> Vec<Vec<Key>> {
                keys.iter().map(|key| prefix.iter().chain([*key]).cloned().collect()).collect()
            };
            prefixes = prefixes.iter().flat_map(longer).collect();
        }
        while filter.pop_if(|tested| tested.is_none()).is_some() {}
        let spans = prefixes.iter().flat_map(|prefix| {
            last.iter()
                .map(|it| Span { start: Place::at(prefix, &it.0), end: Place::at(prefix, &it.1) })
        });
        Self { spans: spans.collect(), tree, filter }
    }

    /// From the entries that begin with `start` to those that begin with `end`, in the index's
    /// order. If either is given, a null in the first column lies outside. None if `start` comes
    /// after `end`.
    pub fn between(tree: Arc<BTree>, start: Vec<Datum>, end: Vec<Datum>) -> Option<Self> {
        if start.is_empty() && end.is_empty() {
            return Some(Self::new(tree, []));
        }
        let place = |datums: Vec<Datum>, open: &Edge, is_after: bool| match datums.is_empty() {
            true => Place::at(&[], open),
            false => Place { prefix: datums.into_iter().map(Some).collect(), is_after },
        };
        let not_null = tree.keys[0].not_null();
        let span =
            Span { start: place(start, &not_null.0, false), end: place(end, &not_null.1, true) };
        let mut orders = (tree.keys.iter().zip(&span.start.prefix).zip(&span.end.prefix))
            .map(|((column, start), end)| column.compare_keys(start, end));
        let is_reversed = orders.find(|order| order.is_ne()).is_some_and(|order| order.is_gt());
        (!is_reversed).then(|| Self { tree, spans: vec![span], filter: Vec::new() })
    }

    /// The span that a scan in `direction` comes to after `count` others.
    pub(super) fn nth_span(&self, count: usize, direction: Direction) -> Option<&Span> {
        match direction {
            Direction::Forward => self.spans.get(count),
            Direction::Backward => self.spans.iter().rev().nth(count),
        }
    }

    /// A column that a pivot tuple lacks counts as minus infinity.
    #[inline]
    pub(super) fn is_before(
        &self,
        tuple: IndexTuple<'_>,
        place: &Place,
    ) -> Result<bool, Malformed> {
        let (fields, mut offset) = (tuple.fields(self.tree.attributes.len())?, 0);
        for (at, key) in place.prefix.iter().enumerate() {
            if at >= fields.count {
                return Ok(true);
            }
            let value = self.value(&fields, at, &mut offset)?;
            let order = self.tree.keys[at].compare(value.as_deref(), key.as_deref())?;
            if order.is_ne() {
                return Ok(order.is_lt());
            }
        }
        Ok(place.is_after)
    }

    pub(super) fn has_filter(&self) -> bool {
        !self.filter.is_empty()
    }

    pub(super) fn passes_filter(&self, tuple: IndexTuple<'_>) -> Result<bool, Malformed> {
        let (fields, mut offset) = (tuple.fields(self.tree.attributes.len())?, 0);
        for (at, tested) in self.filter.iter().enumerate() {
            let value = self.value(&fields, at, &mut offset)?;
            if let Some(intervals) = tested
                && !self.tree.keys[at].contains(intervals, value.as_deref())?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline]
    fn value<'a>(
        &self,
        fields: &Fields<'a>,
        at: usize,
        offset: &mut usize,
    ) -> Result<Option<Cow<'a, [u8]>>, Malformed> {
        if fields.is_null(at) {
            return Ok(None);
        }
        stored::inner_value(self.tree.attributes[at].storage, fields.data, offset).map(Some)
    }
}

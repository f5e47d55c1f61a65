//! The order of one key column, and sets of its values.

use std::cmp::Ordering;
use std::ops::Bound;
use std::sync::Arc;

use pgsluice_base::Result;
use pgsluice_format::Malformed;
use pgsluice_values::{Type, key};

use crate::{Datum, ScanKey};

/// A value's stored bytes, or none for a null.
pub(super) type Key = Option<Vec<u8>>;

pub struct KeyColumn {
    /// Among the table's columns. None for an expression.
    pub position: Option<usize>,
    pub is_descending: bool,
    pub has_nulls_first: bool,
    /// The type by which its values are compared, or why we cannot compare them.
    pub order: Result<Type, String>,
    /// For text whose order is not that of its bytes.
    pub collator: Option<Collator>,
}

pub type Collator = Arc<dyn Fn(&[u8], &[u8]) -> Ordering + Send + Sync>;

/// A place between values, in the index's order.
#[derive(Clone)]
pub(super) enum Edge {
    First,
    Before(Key),
    After(Key),
    Last,
}

/// From one edge to a later one.
#[derive(Clone)]
pub(super) struct Interval(pub(super) Edge, pub(super) Edge);

impl KeyColumn {
    /// In the index's order. Only nulls may be compared in a column whose order is unknown.
    #[inline]
    pub fn compare(&self, a: Option<&[u8]>, b: Option<&[u8]>) -> Result<Ordering, Malformed> {
        let (ascending, is_reversed) = match (a, b, &self.order) {
            (Some(a), Some(b), Ok(ty)) => match &self.collator {
                None => (key::compare(ty, a, b)?, self.is_descending),
                Some(order) if *ty == Type::PaddedText => {
                    (order(key::without_padding(a), key::without_padding(b)), self.is_descending)
                }
                Some(order) => (order(a, b), self.is_descending),
            },
            _ => (a.is_none().cmp(&b.is_none()), self.has_nulls_first),
        };
        Ok(if is_reversed { ascending.reverse() } else { ascending })
    }

    pub(super) fn compare_keys(&self, a: &Key, b: &Key) -> Ordering {
        self.compare(a.as_deref(), b.as_deref()).expect("keys that we parsed are well formed")
    }

    fn compare_edges(&self, a: &Edge, b: &Edge) -> Ordering {
        let rank = |edge: &Edge| match edge {
            Edge::First => 0,
            Edge::Before(_) => 1,
            Edge::After(_) => 2,
            Edge::Last => 3,
        };
        let by_key = match (a, b) {
            (Edge::Before(a) | Edge::After(a), Edge::Before(b) | Edge::After(b)) => {
                self.compare_keys(a, b)
            }
            _ => Ordering::Equal,
        };
        by_key.then(rank(a).cmp(&rank(b)))
    }

    pub(super) fn not_null(&self) -> Interval {
        match self.has_nulls_first {
            true => Interval(Edge::After(None), Edge::Last),
            false => Interval(Edge::First, Edge::Before(None)),
        }
    }

    /// The values that pass, in order and apart from each other.
    pub(super) fn intervals(&self, key: &ScanKey) -> Vec<Interval> {
        let point = |key: Key| Interval(Edge::Before(key.clone()), Edge::After(key));
        match key {
            ScanKey::Null => vec![point(None)],
            ScanKey::OneOf(datums) => {
                let mut keys: Vec<_> = datums.iter().cloned().map(Some).collect();
                keys.sort_by(|a, b| self.compare_keys(a, b));
                keys.dedup_by(|a, b| self.compare_keys(a, b).is_eq());
                keys.into_iter().map(point).collect()
            }
            ScanKey::Range(low, high) => {
                let (first, last) = if self.is_descending { (high, low) } else { (low, high) };
                let edge =
                    |bound: &Bound<Datum>, open: Edge, [inside, outside]: [fn(Key) -> Edge; 2]| {
                        match bound.clone() {
                            Bound::Included(datum) => inside(Some(datum)),
                            Bound::Excluded(datum) => outside(Some(datum)),
                            Bound::Unbounded => open,
                        }
                    };
                let range = Interval(
                    edge(first, Edge::First, [Edge::Before, Edge::After]),
                    edge(last, Edge::Last, [Edge::After, Edge::Before]),
                );
                self.intersect(&[range], &[self.not_null()])
            }
        }
    }

    pub(super) fn intersect(&self, mut a: &[Interval], mut b: &[Interval]) -> Vec<Interval> {
        let mut both = Vec::new();
        while let ([x, ..], [y, ..]) = (a, b) {
            let start = if self.compare_edges(&x.0, &y.0).is_lt() { &y.0 } else { &x.0 };
            let x_ends_first = self.compare_edges(&x.1, &y.1).is_lt();
            let end = if x_ends_first { &x.1 } else { &y.1 };
            if self.compare_edges(start, end).is_lt() {
                both.push(Interval(start.clone(), end.clone()));
            }
            (a, b) = if x_ends_first { (&a[1..], b) } else { (a, &b[1..]) };
        }
        both
    }

    /// The one value in an interval, if it has just one.
    pub(super) fn only_key<'a>(&self, interval: &'a Interval) -> Option<&'a Key> {
        match interval {
            Interval(Edge::Before(a), Edge::After(b)) if self.compare_keys(a, b).is_eq() => Some(a),
            _ => None,
        }
    }

    pub(super) fn contains(
        &self,
        mut intervals: &[Interval],
        value: Option<&[u8]>,
    ) -> Result<bool, Malformed> {
        let is_before = |edge: &Edge| match edge {
            Edge::First => Ok(false),
            Edge::Before(key) => self.compare(value, key.as_deref()).map(Ordering::is_lt),
            Edge::After(key) => self.compare(value, key.as_deref()).map(Ordering::is_le),
            Edge::Last => Ok(true),
        };
        while let Some(Interval(start, end)) = intervals.get(intervals.len() / 2) {
            let middle = intervals.len() / 2;
            intervals = match (is_before(start)?, is_before(end)?) {
                (true, _) => &intervals[..middle],
                (false, true) => return Ok(true),
                (false, false) => &intervals[middle + 1..],
            };
        }
        Ok(false)
    }
}

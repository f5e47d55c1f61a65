//! Turns conditions into stretches of an index, and a filter for what those cannot express.
//!
//! Leading columns that are tested for single values multiply out into prefixes. The next column's
//! intervals give each prefix its stretches. Tests of later columns are made on each entry.

use std::borrow::Cow;
use std::sync::Arc;

use pgsluice_base::{Error, Result, list_names, remedy};
use pgsluice_format::Malformed;
use pgsluice_format::btree::IndexTuple;
use pgsluice_format::tuple::Fields;
use pgsluice_values::stored;

use super::key_column::{Edge, Interval, Key};
use super::{Condition, Definition, Index};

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
    pub(crate) index: Arc<Definition>,
    /// In order, and apart from each other.
    pub(super) spans: Vec<Span>,
    /// For each key column up to the last that the spans leave untested.
    filter: Vec<Option<Vec<Interval>>>,
}

impl Search {
    pub fn new(index: &Index, conditions: impl IntoIterator<Item = Condition>) -> Result<Self> {
        let (index, encoding) = (index.definition.clone(), index.table.database().encoding());
        let mut filter: Vec<Option<Vec<Interval>>> = vec![None; index.keys.len()];
        for Condition { column, test } in conditions {
            let at = index.key_position(&column)?;
            let passing = index.keys[at].intervals(&test, encoding).map_err(|e| index.place(e))?;
            filter[at] = Some(match &filter[at] {
                Some(earlier) => index.keys[at].intersect(earlier, &passing),
                None => passing,
            });
        }
        let is_hopeless = filter.iter().flatten().any(Vec::is_empty);
        let mut prefixes: Vec<Vec<Key>> = if is_hopeless { Vec::new() } else { vec![Vec::new()] };
        let mut last = vec![Interval(Edge::First, Edge::Last)];
        for (column, tested) in index.keys.iter().zip(&mut filter) {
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
        Ok(Self { spans: spans.collect(), index, filter })
    }

    /// From the entries that begin with `start` to those that begin with `end`, in the index's
    /// order. If either is given, a null in the first column lies outside.
    pub fn between(index: &Index, start: &[String], end: &[String]) -> Result<Self> {
        let mut search = Self::new(index, [])?;
        let (keys, encoding) = (&index.definition.keys, index.table.database().encoding());
        if start.len().max(end.len()) > keys.len() {
            let names = list_names(keys.iter().map(|key| &key.name));
            return Err(search
                .index
                .place(Error::invalid("a key has more values than it has columns"))
                .with_hint(format!("give one for each of the first of: {names}")));
        }
        let not_null = keys[0].not_null();
        let place = |texts: &[String], open: &Edge, is_after: bool| {
            if texts.is_empty() {
                return Ok(Place::at(&[], open));
            }
            let prefix = keys.iter().zip(texts).map(|(column, text)| column.parse(text, encoding));
            let prefix = prefix.collect::<Result<_>>().map_err(|e| index.definition.place(e))?;
            Ok::<_, Error>(Place { prefix, is_after })
        };
        if !start.is_empty() || !end.is_empty() {
            let span = Span {
                start: place(start, &not_null.0, false)?,
                end: place(end, &not_null.1, true)?,
            };
            let mut orders = (keys.iter().zip(&span.start.prefix).zip(&span.end.prefix))
                .map(|((column, start), end)| column.compare_keys(start, end));
            if orders.find(|order| order.is_ne()).is_some_and(|order| order.is_gt()) {
                return Err(search
                    .index
                    .place(Error::invalid("the start key comes after the end key"))
                    .with_hint(remedy![
                        "swap them: they follow the index's order, with ",
                        Backward,
                        " too"
                    ]));
            }
            search.spans = vec![span];
        }
        Ok(search)
    }

    /// A column that a pivot tuple lacks counts as minus infinity.
    #[inline]
    pub(super) fn is_before(
        &self,
        tuple: IndexTuple<'_>,
        place: &Place,
    ) -> Result<bool, Malformed> {
        let (fields, mut offset) = (tuple.fields(self.index.attributes.len())?, 0);
        for (at, key) in place.prefix.iter().enumerate() {
            if at >= fields.count {
                return Ok(true);
            }
            let value = self.value(&fields, at, &mut offset)?;
            let order = self.index.keys[at].compare(value.as_deref(), key.as_deref())?;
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
        let (fields, mut offset) = (tuple.fields(self.index.attributes.len())?, 0);
        for (at, tested) in self.filter.iter().enumerate() {
            let value = self.value(&fields, at, &mut offset)?;
            if let Some(intervals) = tested
                && !self.index.keys[at].contains(intervals, value.as_deref())?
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
        stored::inner_value(self.index.attributes[at].storage, fields.data, offset).map(Some)
    }
}

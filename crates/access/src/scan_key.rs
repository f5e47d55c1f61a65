//! The one form of a test of a column. It serves indexes, page filters, pruning and statistics.

use std::cmp::Ordering;
use std::ops::Bound;

use pgsluice_values::{Type, key};

/// A value's stored bytes.
pub type Datum = Vec<u8>;

/// What a column's values must be. As in SQL, only `Null` admits a null.
#[derive(Clone, Debug)]
pub enum ScanKey<T = Datum> {
    OneOf(Vec<T>),
    Range(Bound<T>, Bound<T>),
    Null,
}

impl ScanKey<String> {
    pub fn parse<E>(&self, datum: impl Fn(&str) -> Result<Datum, E>) -> Result<ScanKey, E> {
        let edge = |bound: &Bound<String>| {
            Ok(match bound {
                Bound::Included(text) => Bound::Included(datum(text)?),
                Bound::Excluded(text) => Bound::Excluded(datum(text)?),
                Bound::Unbounded => Bound::Unbounded,
            })
        };
        Ok(match self {
            Self::OneOf(texts) => {
                ScanKey::OneOf(texts.iter().map(|text| datum(text)).collect::<Result<_, _>>()?)
            }
            Self::Range(low, high) => ScanKey::Range(edge(low)?, edge(high)?),
            Self::Null => ScanKey::Null,
        })
    }
}

/// Whether no value can be both at or below `high` and at or above `low`. Damage counts as no.
fn ends_before(ty: &Type, high: Bound<&[u8]>, low: Bound<&[u8]>) -> bool {
    match (high, low) {
        (Bound::Included(high), Bound::Included(low)) => {
            key::compare(ty, high, low) == Ok(Ordering::Less)
        }
        (
            Bound::Included(high) | Bound::Excluded(high),
            Bound::Included(low) | Bound::Excluded(low),
        ) => key::compare(ty, high, low).is_ok_and(Ordering::is_le),
        _ => false,
    }
}

impl ScanKey {
    pub fn admits(&self, ty: &Type, value: Option<&[u8]>) -> bool {
        value.map_or(matches!(self, Self::Null), |value| {
            self.meets(ty, Bound::Included(value), Bound::Included(value))
        })
    }

    pub fn overlaps(&self, ty: &Type, low: &Bound<Datum>, high: &Bound<Datum>) -> bool {
        self.meets(ty, low.as_ref().map(Vec::as_slice), high.as_ref().map(Vec::as_slice))
    }

    fn meets(&self, ty: &Type, low: Bound<&[u8]>, high: Bound<&[u8]>) -> bool {
        let meets = |own_low: Bound<&Datum>, own_high: Bound<&Datum>| {
            !ends_before(ty, own_high.map(Vec::as_slice), low)
                && !ends_before(ty, high, own_low.map(Vec::as_slice))
        };
        match self {
            Self::OneOf(values) => {
                values.iter().any(|value| meets(Bound::Included(value), Bound::Included(value)))
            }
            Self::Range(own_low, own_high) => meets(own_low.as_ref(), own_high.as_ref()),
            Self::Null => false,
        }
    }

    /// Two ends of one range become that range. Of any other two the first is kept.
    pub fn and(self, other: Self) -> Self {
        let either = |a: Bound<Datum>, b: Bound<Datum>| if a == Bound::Unbounded { b } else { a };
        match (self, other) {
            (Self::Range(a, b), Self::Range(c, d)) => Self::Range(either(a, c), either(b, d)),
            (Self::Range(..), other) => other,
            (first, _) => first,
        }
    }
}

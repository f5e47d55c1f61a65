//! The values of an index tuple, and their order as far as it is known.

use std::borrow::Cow;
use std::cmp::Ordering;

use pgsluice_access::BTree;
use pgsluice_format::btree::IndexTuple;
use pgsluice_format::{Malformed, Tid};
use pgsluice_values::stored;

#[derive(Clone)]
pub(super) struct Key<'a> {
    /// Decompressed. A pivot may lack the last ones, which count as minus infinity.
    pub(super) values: Vec<Option<Cow<'a, [u8]>>>,
    /// Breaks ties. None counts as minus infinity too.
    pub(super) row: Option<Tid>,
}

impl<'a> Key<'a> {
    pub(super) fn of(index: &BTree, tuple: IndexTuple<'a>) -> Result<Self, Malformed> {
        let (fields, mut offset) = (tuple.fields(index.attributes.len())?, 0);
        let attributes = index.attributes.get(..fields.count);
        let attributes = attributes.ok_or(Malformed::Invalid("an index tuple"))?;
        let values = attributes.iter().enumerate().map(|(at, attribute)| {
            (!fields.is_null(at))
                .then(|| stored::inner_value(attribute.storage, fields.data, &mut offset))
                .transpose()
        });
        Ok(Self { values: values.collect::<Result<_, _>>()?, row: None })
    }

    pub(super) fn kept(&self) -> Key<'static> {
        let values = self.values.iter().map(|value| Some(value.as_deref()?.to_vec().into()));
        Key { values: values.collect(), row: self.row }
    }

    /// None if that rests on two values whose order is not known. Equal bytes are equal in any order.
    pub(super) fn compare_values(&self, other: &Key<'_>, index: &BTree) -> Option<Ordering> {
        for (at, column) in index.keys.iter().enumerate() {
            let order = match (self.values.get(at), other.values.get(at)) {
                (Some(a), Some(b)) if a == b => Ordering::Equal,
                (Some(Some(_)), Some(Some(_))) if column.order.is_err() => return None,
                (Some(a), Some(b)) => column.compare(a.as_deref(), b.as_deref()).ok()?,
                (a, b) => a.is_some().cmp(&b.is_some()),
            };
            if order.is_ne() {
                return Some(order);
            }
        }
        Some(Ordering::Equal)
    }
}

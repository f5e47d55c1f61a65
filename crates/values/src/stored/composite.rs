//! Values of composite types, which are heap tuples.

use std::borrow::Cow;

use pgsluice_format::{Malformed, heap};

use super::{Result, inner_value};
use crate::{CompositeField, Type};

type Field<'a> = (&'a str, &'a Type, Option<Cow<'a, [u8]>>);

/// The name, type and value of each field that has not been dropped.
pub fn composite_fields<'a>(
    fields: &'a [CompositeField],
    bytes: &'a [u8],
) -> Result<impl Iterator<Item = Result<Field<'a>>>> {
    let stored = heap::composite_fields(bytes)?;
    Malformed::unless(stored.count <= fields.len(), "a composite value")?;
    let mut offset = 0;
    Ok(fields.iter().enumerate().filter_map(move |(index, field)| {
        let value = if index >= stored.count {
            field.missing.as_deref().map(Cow::Borrowed)
        } else if stored.is_null(index) {
            None
        } else {
            match inner_value(field.storage, stored.data, &mut offset) {
                Ok(value) => Some(value),
                Err(error) => return Some(Err(error)),
            }
        };
        Some(Ok((field.name.as_str(), field.ty.as_ref()?, value)))
    }))
}

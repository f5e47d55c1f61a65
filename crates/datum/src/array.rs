//! Arrays, taken apart and put together.

use pgsluice_base::{Error, Result};
use pgsluice_format::varlena::HEADER_BYTES;
use pgsluice_format::{MAX_ALIGN, Oid, read_at};
use pgsluice_values::stored;

use crate::{Datum, Env, Ty, error};

pub const MAX_DIMENSIONS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimension {
    pub lower: i32,
    pub len: i32,
}

#[derive(Clone, Debug)]
pub struct Array {
    pub element: Ty,
    /// None if it is empty.
    pub dimensions: Vec<Dimension>,
    /// The last dimension runs fastest.
    pub items: Vec<Datum>,
}

impl Array {
    /// Of one dimension that counts from 1.
    pub fn list(element: Ty, items: Vec<Datum>) -> Self {
        let dimension =
            (!items.is_empty()).then_some(Dimension { lower: 1, len: items.len() as i32 });
        Self { element, dimensions: dimension.into_iter().collect(), items }
    }

    pub fn read(env: &Env, datum: &Datum) -> Result<Self> {
        let bytes = datum.bytes()?;
        let array = stored::Array::parse(bytes).map_err(Error::damaged)?;
        let element =
            env.definitions.ty(read_at::<Oid>(bytes, 8, "an array").map_err(Error::damaged)?)?;
        let bounds = array.lower_bounds().iter().zip(array.lengths());
        let items =
            array.elements(element.storage).map(|item| match item.map_err(Error::damaged)? {
                Some(item) => Datum::from_part(&element, bytes, &item),
                None => Ok(Datum::Null),
            });
        Ok(Self {
            dimensions: bounds
                .map(|(lower, len)| Dimension { lower: *lower, len: *len as i32 })
                .collect(),
            items: items.collect::<Result<_>>()?,
            element,
        })
    }

    /// Arrays as the rows of one with a dimension more, as in `ARRAY[a, b]`. Nulls count as empty ones.
    pub fn stack(env: &Env, element: Ty, rows: &[Datum]) -> Result<Self> {
        let (mut stacked, mut inner) = (Self::list(element, Vec::new()), None);
        for row in rows {
            let row = if row.is_null() {
                Self::list(stacked.element.clone(), Vec::new())
            } else {
                Self::read(env, row)?
            };
            if *inner.get_or_insert_with(|| row.dimensions.clone()) != row.dimensions {
                return Err(error!(
                    "2202E",
                    "multidimensional arrays must have array expressions with matching dimensions"
                ));
            }
            stacked.items.extend(row.items);
        }
        if !stacked.items.is_empty() {
            stacked.dimensions.push(Dimension { lower: 1, len: rows.len() as i32 });
            stacked.dimensions.extend(inner.into_iter().flatten());
        }
        Ok(stacked)
    }

    pub fn to_datum(&self) -> Result<Datum> {
        let dimensions = if self.items.is_empty() { &[] } else { &self.dimensions[..] };
        if dimensions.len() > MAX_DIMENSIONS {
            let count = dimensions.len();
            return Err(error!(
                "54000",
                "number of array dimensions ({count}) exceeds the maximum allowed ({MAX_DIMENSIONS})"
            ));
        } else if let Some(far) =
            dimensions.iter().find(|it| it.lower.checked_add(it.len).is_none())
        {
            return Err(error!("54000", "array lower bound is too large: {}", far.lower));
        }
        let has_nulls = self.items.iter().any(Datum::is_null);
        let bitmap_len = if has_nulls { self.items.len().div_ceil(8) } else { 0 };
        let data_start = (16 + 8 * dimensions.len() + bitmap_len).next_multiple_of(MAX_ALIGN);
        // Alignment counts the varlena header, which is left off at the end.
        let head = [
            0,
            dimensions.len() as u32,
            if has_nulls { data_start as u32 } else { 0 },
            self.element.oid.0,
        ];
        let mut out: Vec<u8> = head.into_iter().flat_map(u32::to_le_bytes).collect();
        out.extend(dimensions.iter().flat_map(|it| it.len.to_le_bytes()));
        out.extend(dimensions.iter().flat_map(|it| it.lower.to_le_bytes()));
        out.extend(null_bitmap(&self.items).take(bitmap_len));
        out.resize(data_start, 0);
        for item in self.items.iter().filter(|item| !item.is_null()) {
            item.append_to(self.element.repr, self.element.storage, &mut out)?;
        }
        out.resize(self.element.storage.align(out.len()), 0);
        Ok(without_header(out))
    }
}

pub(crate) fn null_bitmap(values: &[Datum]) -> impl Iterator<Item = u8> {
    values
        .chunks(8)
        .map(|eight| eight.iter().rfold(0, |bits, it| bits << 1 | u8::from(!it.is_null())))
}

pub(crate) fn without_header(varlena: Vec<u8>) -> Datum {
    Datum::Bytes(bytes::Bytes::from(varlena).split_off(HEADER_BYTES))
}

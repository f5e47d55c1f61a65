//! Rows as values. Each bears its type, as PostgreSQL's do.

use pgsluice_base::{Error, Result};
use pgsluice_format::{MAX_ALIGN, Oid, heap, read_at};
use pgsluice_values::stored::inner_value;

use crate::array::{null_bitmap, without_header};
use crate::{Datum, Env, Field, Ty, error};

const HEADER_BYTES: usize = 23;

#[derive(Clone, Debug)]
pub struct Record {
    /// It has fields, and is no domain.
    pub ty: Ty,
    /// For each field. A dropped one's is null.
    pub values: Vec<Datum>,
}

impl Record {
    pub fn read(env: &Env, datum: &Datum) -> Result<Self> {
        let bytes = datum.bytes()?;
        let modifier: i32 = read_at(bytes, 0, "a row").map_err(Error::damaged)?;
        let oid: Oid = read_at(bytes, 4, "a row").map_err(Error::damaged)?;
        let ty = env.definitions.ty_with(oid, modifier)?;
        let fields = ty.fields().ok_or_else(|| Error::damaged("a row is of no row type"))?;
        let (stored, mut offset) = (heap::composite_fields(bytes).map_err(Error::damaged)?, 0);
        let value = |(index, field): (usize, &Field)| {
            if index >= stored.count {
                let catalog = &env.definitions.catalog;
                let attribute = catalog.attributes(catalog.class(ty.typrelid)?)?.get(index);
                let missing =
                    attribute.filter(|it| !it.is_dropped).and_then(|it| it.missing.as_deref());
                return missing
                    .map_or(Ok(Datum::Null), |missing| env.read_stored(&field.ty, missing));
            } else if stored.is_null(index) {
                return Ok(Datum::Null);
            }
            let value =
                inner_value(field.storage, stored.data, &mut offset).map_err(Error::damaged)?;
            if field.is_dropped {
                Ok(Datum::Null)
            } else {
                Datum::from_part(&field.ty, bytes, &value)
            }
        };
        Ok(Self { values: fields.iter().enumerate().map(value).collect::<Result<_>>()?, ty })
    }

    /// Without the dropped ones.
    pub fn fields(&self) -> impl Iterator<Item = (&Field, &Datum)> {
        let fields = self.ty.fields().unwrap_or_default().iter();
        fields.zip(&self.values).filter(|(field, _)| !field.is_dropped)
    }

    pub fn to_datum(&self) -> Result<Datum> {
        if self.ty.fields().is_none_or(|fields| fields.len() != self.values.len()) {
            return Err(error!(
                "42804",
                "function return row and query-specified return row do not match"
            ));
        }
        let has_nulls = self.values.iter().any(Datum::is_null);
        let bitmap_len = if has_nulls { self.values.len().div_ceil(8) } else { 0 };
        let data_start = (HEADER_BYTES + bitmap_len).next_multiple_of(MAX_ALIGN);
        let head = [0, self.ty.row_number as u32, self.ty.oid.0, 0];
        let mut out: Vec<u8> = head.into_iter().flat_map(u32::to_le_bytes).collect();
        out.extend(
            [0, self.values.len() as u16, has_nulls.into()].into_iter().flat_map(u16::to_le_bytes),
        );
        out.push(data_start as u8);
        out.extend(null_bitmap(&self.values).take(bitmap_len));
        out.resize(data_start, 0);
        for (field, value) in self.fields().filter(|(_, value)| !value.is_null()) {
            value.append_to(field.ty.repr, field.storage, &mut out)?;
        }
        Ok(without_header(out))
    }
}

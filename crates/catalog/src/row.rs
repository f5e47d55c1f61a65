//! The values in a catalog's row, by the names of their columns.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

use pgsluice_base::{Error, Result};
use pgsluice_format::catalog::{Catalog as Layout, stand_in};
use pgsluice_format::heap::HeapTuple;
use pgsluice_format::tuple::{self, Fields, Length};
use pgsluice_format::varlena::{Form, ToastPointer};
use pgsluice_format::{Malformed, Oid, Scalar, Version};
use pgsluice_values::Encoding;
use pgsluice_values::stored::{self, Array};

use crate::Name;

/// Appends a value that is in TOAST.
pub(crate) type Fetch<'a> = &'a dyn Fn(ToastPointer, &mut Vec<u8>) -> Result<()>;

/// Of one catalog.
pub(crate) struct Columns<'a> {
    names: Vec<&'a str>,
    storages: Vec<tuple::Storage>,
    /// The values in rows that are older than their columns.
    missing: Vec<Option<&'a [u8]>>,
    /// Where the leading columns of fixed length lie, unless one is null.
    fixed: Vec<Range<usize>>,
    encoding: Encoding,
}

impl<'a> Columns<'a> {
    pub(crate) fn of_layout(layout: &Layout, version: Version, encoding: Encoding) -> Self {
        Self::new(layout.columns(version).map(|(name, storage)| (name, storage, None)), encoding)
    }

    pub(crate) fn new(
        columns: impl Iterator<Item = (&'a str, tuple::Storage, Option<&'a [u8]>)>,
        encoding: Encoding,
    ) -> Self {
        let (names, storages, missing): (Vec<_>, Vec<_>, Vec<_>) = columns.collect();
        let fixed = storages.iter().scan(0, |end, storage| {
            let Length::Fixed(len) = storage.length else { return None };
            let start = storage.align(*end);
            *end = start + usize::from(len);
            Some(start..*end)
        });
        Self { names, fixed: fixed.collect(), storages, missing, encoding }
    }

    pub(crate) fn row(
        &'a self,
        tuple: HeapTuple<'a>,
        fetch: Fetch<'a>,
    ) -> Result<CatalogRow<'a>, Malformed> {
        let fields = tuple.fields()?;
        let not_null = fields.present_bits(0).trailing_ones() as usize;
        let fixed = &self.fixed[..self.fixed.len().min(not_null)];
        Ok(CatalogRow {
            columns: self,
            oid: tuple.oid(),
            fields,
            fetch,
            fixed,
            search_from: Cell::new(0),
        })
    }
}

/// For a reader that does not follow TOAST.
pub(crate) fn out_of_reach(_: ToastPointer, _: &mut Vec<u8>) -> Result<()> {
    Err(Error::unsupported("the value is in TOAST"))
}

pub struct CatalogRow<'a> {
    columns: &'a Columns<'a>,
    /// From the header.
    oid: Option<Oid>,
    fields: Fields<'a>,
    fetch: Fetch<'a>,
    fixed: &'a [Range<usize>],
    /// Columns are mostly asked for in their order, so the search goes on from the last.
    search_from: Cell<usize>,
}

impl<'a> CatalogRow<'a> {
    /// None unless this version has the column, and the row a value in it.
    #[inline]
    fn position(&self, column: &str) -> Option<usize> {
        let (names, from) = (&self.columns.names, self.search_from.get());
        let index = (from..names.len()).chain(0..from).find(|index| names[*index] == column)?;
        self.search_from.set(index + 1);
        let has_value = match index < self.fields.count {
            true => !self.fields.is_null(index),
            false => self.columns.missing[index].is_some(),
        };
        has_value.then_some(index)
    }

    pub(crate) fn encoding(&self) -> Encoding {
        self.columns.encoding
    }

    pub fn has(&self, column: &str) -> bool {
        self.position(column).is_some()
    }

    #[inline]
    pub fn bytes(&self, column: &str) -> Result<Cow<'a, [u8]>> {
        let Some(index) = self.position(column) else { return self.stand_in(column) };
        match self.fixed.get(index).and_then(|place| self.fields.data.get(place.clone())) {
            Some(bytes) => Ok(Cow::Borrowed(bytes)),
            None => self.walk_to(index),
        }
    }

    fn stand_in(&self, column: &str) -> Result<Cow<'a, [u8]>> {
        let first_bytes = |other: &str| {
            let bytes = self.bytes(other).ok()?;
            Some(bytes.iter().take(4).rfold(0, |number, byte| number << 8 | u32::from(*byte)))
        };
        let number = match column {
            _ if self.columns.names.contains(&column) => None,
            "oid" => self.oid.map(|oid| oid.0),
            _ => stand_in(column, first_bytes),
        };
        let number = number.ok_or_else(|| Error::damaged(format_args!("{column} has no value")))?;
        Ok(Cow::Owned(number.to_le_bytes().into()))
    }

    fn walk_to(&self, index: usize) -> Result<Cow<'a, [u8]>> {
        if let Some(missing) = self.columns.missing[index].filter(|_| index >= self.fields.count) {
            return Ok(Cow::Borrowed(missing));
        }
        let (storages, data) = (&self.columns.storages, self.fields.data);
        let known = self.fixed.len().min(index);
        let mut offset = self.fixed[..known].last().map_or(0, |place| place.end);
        for before in (known..index).filter(|before| !self.fields.is_null(*before)) {
            storages[before].locate(data, &mut offset).map_err(Error::damaged)?;
        }
        let Ok((Form::External, pointer)) = storages[index].locate(data, &mut offset.clone())
        else {
            return stored::inner_value(storages[index], data, &mut offset).map_err(Error::damaged);
        };
        let mut value = Vec::new();
        (self.fetch)(ToastPointer::parse(&data[pointer]).map_err(Error::damaged)?, &mut value)?;
        Ok(Cow::Owned(value))
    }

    /// None for a null, and where this version lacks the column.
    pub fn optional<T: Scalar>(&self, column: &str) -> Result<Option<T>> {
        self.has(column).then(|| self.get(column)).transpose()
    }

    #[inline]
    pub fn get<T: Scalar>(&self, column: &str) -> Result<T> {
        stored::scalar(&self.bytes(column)?).map_err(Error::damaged)
    }

    /// From a `name` or a `text`.
    pub fn name(&self, column: &str) -> Result<Name> {
        Ok(Name::decode(&self.bytes(column)?, self.columns.encoding))
    }

    /// From an array or vector of numbers.
    pub fn list<T: Scalar>(&self, column: &str) -> Result<Vec<T>> {
        let items = self.items(column, tuple::Storage::fixed(T::SIZE as u16, T::SIZE as u8))?;
        items.iter().map(|item| stored::scalar(item).map_err(Error::damaged)).collect()
    }

    /// The stored elements of an array. A null has none.
    pub fn items(&self, column: &str, storage: tuple::Storage) -> Result<Vec<Vec<u8>>> {
        if !self.has(column) {
            return Ok(Vec::new());
        }
        let bytes = self.bytes(column)?;
        let items = Array::parse(&bytes).map_err(Error::damaged)?.elements(storage);
        items.map(|item| Ok(item.map_err(Error::damaged)?.unwrap_or_default().into())).collect()
    }
}

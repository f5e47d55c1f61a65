//! The values in a catalog's row, by the names of their columns.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

use pgsluice_base::{Error, Result};
use pgsluice_format::catalog::Catalog as Layout;
use pgsluice_format::tuple::{self, Fields, Length};
use pgsluice_format::{Malformed, Scalar, Version};
use pgsluice_values::Encoding;
use pgsluice_values::stored::{self, Array};

use crate::Name;

/// Of one catalog in one version.
pub(super) struct Columns {
    names: Vec<&'static str>,
    storages: Vec<tuple::Storage>,
    /// Where the leading columns of fixed length lie, unless one is null.
    fixed: Vec<Range<usize>>,
    encoding: Encoding,
}

impl Columns {
    pub(super) fn new(layout: &Layout, version: Version, encoding: Encoding) -> Self {
        let (names, storages): (Vec<_>, Vec<_>) = layout.columns(version).unzip();
        let fixed = storages.iter().scan(0, |end, storage| {
            let Length::Fixed(len) = storage.length else { return None };
            let start = storage.align(*end);
            *end = start + usize::from(len);
            Some(start..*end)
        });
        Self { names, fixed: fixed.collect(), storages, encoding }
    }

    pub(super) fn row<'a>(&'a self, fields: Fields<'a>) -> CatalogRow<'a> {
        let not_null = fields.present_bits(0).trailing_ones() as usize;
        let fixed = &self.fixed[..self.fixed.len().min(not_null)];
        CatalogRow { columns: self, fields, fixed, search_from: Cell::new(0) }
    }
}

pub(crate) struct CatalogRow<'a> {
    columns: &'a Columns,
    fields: Fields<'a>,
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
        (index < self.fields.count && !self.fields.is_null(index)).then_some(index)
    }

    pub(crate) fn has(&self, column: &str) -> bool {
        self.position(column).is_some()
    }

    #[inline]
    pub(crate) fn bytes(&self, column: &str) -> Result<Cow<'a, [u8]>> {
        let Some(index) = self.position(column) else {
            return Err(Error::damaged(format_args!("{column} has no value")));
        };
        match self.fixed.get(index).and_then(|place| self.fields.data.get(place.clone())) {
            Some(bytes) => Ok(Cow::Borrowed(bytes)),
            None => self.walk_to(index).map_err(Error::damaged),
        }
    }

    fn walk_to(&self, index: usize) -> Result<Cow<'a, [u8]>, Malformed> {
        let (storages, known) = (&self.columns.storages, self.fixed.len().min(index));
        let mut offset = self.fixed[..known].last().map_or(0, |place| place.end);
        for before in (known..index).filter(|before| !self.fields.is_null(*before)) {
            storages[before].locate(self.fields.data, &mut offset)?;
        }
        stored::inner_value(storages[index], self.fields.data, &mut offset)
    }

    #[inline]
    pub(crate) fn get<T: Scalar>(&self, column: &str) -> Result<T> {
        stored::scalar(&self.bytes(column)?).map_err(Error::damaged)
    }

    /// From a `name` or a `text`.
    pub(crate) fn name(&self, column: &str) -> Result<Name> {
        Ok(Name::decode(&self.bytes(column)?, self.columns.encoding))
    }

    /// From an array or vector of numbers.
    pub(crate) fn list<T: Scalar>(&self, column: &str) -> Result<Vec<T>> {
        let bytes = self.bytes(column)?;
        let elements = Array::parse(&bytes)
            .map_err(Error::damaged)?
            .elements(tuple::Storage::fixed(T::SIZE as u16, T::SIZE as u8));
        let numbers = elements.map(|element| stored::scalar(&element?.unwrap_or_default()));
        numbers.collect::<Result<_, _>>().map_err(Error::damaged)
    }
}

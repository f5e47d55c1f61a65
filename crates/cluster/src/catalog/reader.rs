//! Scans a catalog, whose columns are known from its version and not from other catalogs.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashSet;
use std::hash::Hash;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use pgsluice_format::catalog::Catalog as Layout;
use pgsluice_format::heap::HeapTuple;
use pgsluice_format::page::{LineState, Page};
use pgsluice_format::relation::{Fork, GLOBAL_TABLESPACE, Locator};
use pgsluice_format::tuple::{self, Fields};
use pgsluice_format::varlena::Form;
use pgsluice_format::{Malformed, Oid, PageBytes, Scalar, Xid, compression};
use pgsluice_pool::StreamOptions;
use pgsluice_values::Encoding;
use pgsluice_values::stored::Array;

use crate::scan::sequential::SeqScan;
use crate::storage::Storage;
use crate::visibility::Transactions;
use crate::{Error, Name, Result};

pub(crate) struct CatalogRow<'a> {
    names: &'a [&'static str],
    values: &'a [Option<(Form, Range<usize>)>],
    data: &'a [u8],
    encoding: Encoding,
    /// Columns are mostly asked for in their order, so the search goes on from the last.
    search_from: Cell<usize>,
}

impl CatalogRow<'_> {
    fn position(&self, column: &str) -> Option<usize> {
        let from = self.search_from.get();
        let index =
            (from..self.names.len()).chain(0..from).find(|index| self.names[*index] == column)?;
        self.search_from.set(index + 1);
        Some(index)
    }

    /// Whether this version has the column, and the row a value in it.
    pub(crate) fn has(&self, column: &str) -> bool {
        self.position(column).is_some_and(|index| self.values[index].is_some())
    }

    pub(crate) fn bytes(&self, column: &str) -> Result<Cow<'_, [u8]>> {
        match self.position(column).and_then(|index| self.values[index].clone()) {
            Some((Form::Plain, range)) => Ok(Cow::Borrowed(&self.data[range])),
            Some((Form::Compressed, range)) => {
                let mut value = Vec::new();
                compression::decompress(&self.data[range], &mut value).map_err(Error::damaged)?;
                Ok(Cow::Owned(value))
            }
            _ => Err(Error::damaged(format_args!("{column} has no value"))),
        }
    }

    pub(crate) fn get<T: Scalar>(&self, column: &str) -> Result<T> {
        pgsluice_values::stored::scalar(&self.bytes(column)?).map_err(Error::damaged)
    }

    /// From a `name` or a `text`.
    pub(crate) fn name(&self, column: &str) -> Result<Name> {
        Ok(Name::decode(&self.bytes(column)?, self.encoding))
    }

    /// From an array or vector of numbers.
    pub(crate) fn list<T: Scalar>(&self, column: &str) -> Result<Vec<T>> {
        let bytes = self.bytes(column)?;
        let elements = Array::parse(&bytes)
            .map_err(Error::damaged)?
            .elements(tuple::Storage::fixed(T::SIZE as u16, T::SIZE as u8));
        let numbers =
            elements.map(|element| pgsluice_values::stored::scalar(&element?.unwrap_or_default()));
        numbers.collect::<Result<_, _>>().map_err(Error::damaged)
    }
}

/// Names in shared catalogs have no one encoding. They are taken for UTF-8.
pub(crate) fn read_shared<T>(
    storage: &Arc<Storage>,
    layout: &Layout,
    parse: impl FnMut(&CatalogRow<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    let file_number = storage.relation_map(GLOBAL_TABLESPACE, Oid(0))?.get(&layout.oid).copied();
    let file_number = file_number
        .ok_or_else(|| Error::damaged(format_args!("the relation map lacks {}", layout.name)))?;
    let locator = Locator { tablespace: GLOBAL_TABLESPACE, database: Oid(0), file_number };
    read(storage, locator, layout, Encoding::UTF8, parse)
}

pub(super) fn read<T>(
    storage: &Arc<Storage>,
    locator: Locator,
    layout: &Layout,
    encoding: Encoding,
    mut parse: impl FnMut(&CatalogRow<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    let (names, columns): (Vec<_>, Vec<_>) = layout.columns(storage.control.version).unzip();
    let mut scan_all = || {
        let file = storage.relation(locator, Fork::Main)?;
        let mut pins = storage.pool.reserve(2)?;
        let mut transactions = Transactions::new(storage.clone(), pins.reader());
        // The rows are kept, so the pages need stay in no cache.
        let options =
            StreamOptions::new().reads_everything(true).recycles_frames(storage.is_as_found);
        let mut scan = SeqScan::whole(file.clone(), &mut pins, options);
        let (mut rows, mut values) = (Vec::new(), Vec::new());
        let mut next_row = || {
            let Some(tid) = scan.advance(&mut transactions)? else { return Ok(None) };
            let fields = scan.tuple().and_then(|tuple| tuple.fields());
            let data = fields.and_then(|fields| locate_all(fields, &columns, &mut values));
            let data = data.map_err(|error| file.damage(tid.block, error))?;
            let row = CatalogRow {
                names: &names,
                values: &values,
                data,
                encoding,
                search_from: Cell::new(0),
            };
            parse(&row).map(Some).map_err(|error| file.damage(tid.block, error))
        };
        loop {
            match storage.tolerate(next_row())? {
                Some(None) => return Ok(rows),
                row => rows.extend(row.flatten()),
            }
        }
    };
    scan_all().map_err(|error: Error| error.within(layout.name))
}

/// Every version of a row that the catalog had from the start of replay to its end, with the
/// transaction that wrote it; some more than once. What cannot be read is passed over.
pub(crate) fn read_versions<T: Send + Eq + Hash>(
    storage: &Storage,
    locators: impl IntoIterator<Item = Locator>,
    (layout, encoding): (&Layout, Encoding),
    parse: impl Fn(&CatalogRow<'_>) -> Result<T> + Sync,
) -> Result<HashSet<(Xid, T)>> {
    let (names, columns): (Vec<_>, Vec<_>) = layout.columns(storage.control.version).unzip();
    let (rows, replay) =
        (Mutex::new(HashSet::new()), storage.replay.as_ref().expect("the WAL was read"));
    let visit = |page: &PageBytes| {
        let (page, mut values) = (Page::new(page), Vec::new());
        let found = page.lines().filter(|(_, line)| line.state() == LineState::Normal).filter_map(
            |(_, line)| {
                let tuple = page.item(line).and_then(HeapTuple::new).ok()?;
                let data = locate_all(tuple.fields().ok()?, &columns, &mut values).ok()?;
                let row = CatalogRow {
                    names: &names,
                    values: &values,
                    data,
                    encoding,
                    search_from: Cell::new(0),
                };
                Some((tuple.xmin(), parse(&row).ok()?))
            },
        );
        rows.lock().unwrap_or_else(PoisonError::into_inner).extend(found);
    };
    for locator in locators.into_iter().collect::<HashSet<_>>() {
        replay.visit_versions(locator, storage, &visit)?;
    }
    Ok(rows.into_inner().unwrap_or_else(PoisonError::into_inner))
}

fn locate_all<'a>(
    fields: Fields<'a>,
    columns: &[tuple::Storage],
    values: &mut Vec<Option<(Form, Range<usize>)>>,
) -> Result<&'a [u8], Malformed> {
    values.clear();
    let mut offset = 0;
    for (index, storage) in columns.iter().enumerate() {
        let is_stored = index < fields.count && !fields.is_null(index);
        values.push(is_stored.then(|| storage.locate(fields.data, &mut offset)).transpose()?);
    }
    Ok(fields.data)
}

//! The one scan of a catalog's live rows.
//!
//! A row is parsed where it lies. If the parser asks for a value that is in TOAST, the row is put
//! aside and parsed again after the scan. So the TOAST table is opened only if it is needed, which
//! lets the catalogs that locate it be read first, and no pins are reserved while others are held.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use pgsluice_access::{Course, Search, Toast, ToastReader, Tuples};
use pgsluice_base::{Error, ErrorInternals, ErrorKind, Result};
use pgsluice_format::catalog::{Catalog as Layout, PG_CLASS, PG_DATABASE};
use pgsluice_format::heap::HeapTuple;
use pgsluice_format::relation::{Fork, GLOBAL_TABLESPACE, Locator};
use pgsluice_format::varlena::ToastPointer;
use pgsluice_format::{BlockNumber, Malformed, Oid, Tid};
use pgsluice_storage::{RelationFile, Storage, Witnesses};
use pgsluice_values::Encoding;

use super::row::{CatalogRow, Columns, Fetch};

pub trait Parse<T>: Fn(&CatalogRow<'_>) -> Result<T> {}

impl<T, F: Fn(&CatalogRow<'_>) -> Result<T>> Parse<T> for F {}

pub(crate) struct Reader<'a> {
    pub(crate) storage: &'a Arc<Storage>,
    pub(crate) file: Arc<RelationFile>,
    pub(crate) search: Option<Arc<Search>>,
    pub(crate) columns: Columns<'a>,
}

enum Parsed<T> {
    Done(T),
    PutAside(Tid, Vec<u8>),
}

impl Reader<'_> {
    pub(crate) fn read<T>(
        &self,
        open_toast: impl FnOnce() -> Result<Option<Toast>>,
        parse: impl Parse<T>,
    ) -> Result<Vec<T>> {
        let (storage, rows) = (self.storage, self.scan(&parse)?);
        let needs_toast = rows.iter().any(|row| matches!(row, Parsed::PutAside(..)));
        let toast = storage.tolerate(needs_toast.then(open_toast).transpose())?.flatten().flatten();
        let open = |toast: Toast| {
            let mut pins = storage.pool.reserve(ToastReader::PINS)?;
            Ok::<_, Error>(RefCell::new(ToastReader::new(
                storage,
                &toast,
                &Course::default(),
                &mut pins,
            )))
        };
        let toast = toast.map(open).transpose()?;
        let fetch = |pointer: ToastPointer, out: &mut Vec<u8>| match &toast {
            Some(toast) => toast.borrow_mut().fetch(pointer, out),
            None => Err(Error::damaged("the TOAST table is empty")),
        };
        let finish = |row: Parsed<T>| match row {
            Parsed::Done(row) => Some(Ok(row)),
            Parsed::PutAside(tid, bytes) => storage
                .tolerate(self.parse(tid, HeapTuple::new(&bytes), &fetch, &parse))
                .transpose(),
        };
        rows.into_iter().filter_map(finish).collect()
    }

    fn scan<T>(&self, parse: &impl Parse<T>) -> Result<Vec<Parsed<T>>> {
        // The rows are kept, so the pages need stay in no cache.
        let course =
            Course { keeps_pages: Some(!self.storage.is_as_found), ..Course::once_through() };
        let (mut tuples, mut transactions) =
            Tuples::open(self.storage, &self.file, self.search.clone(), &course)?;
        let salvages = self.storage.ledger.is_some();
        if salvages {
            tuples.pass_over_damage();
        }
        let (mut rows, needs_toast) = (Vec::new(), Cell::new(false));
        let ask_later = |_: ToastPointer, _: &mut Vec<u8>| {
            needs_toast.set(true);
            Err(Error::unsupported("the value is in TOAST"))
        };
        let mut next_row = || {
            let Some(tid) = tuples.advance(&mut transactions)? else { return Ok(None) };
            match (self.parse(tid, tuples.tuple(), &ask_later, parse), needs_toast.take()) {
                (_, true) => {
                    Ok(tuples.tuple().ok().map(|it| Parsed::PutAside(tid, it.bytes().into())))
                }
                (row, false) => row.map(|row| Some(Parsed::Done(row))),
            }
        };
        loop {
            match self.storage.tolerate(next_row())? {
                Some(None) => break,
                row => rows.extend(row.flatten()),
            }
        }
        for bad in tuples.pass_over_damage() {
            self.storage.salvage::<()>(Err(bad), "the row is left out")?;
        }
        Ok(rows)
    }

    fn parse<T>(
        &self,
        tid: Tid,
        tuple: Result<HeapTuple<'_>, Malformed>,
        fetch: Fetch<'_>,
        parse: &impl Parse<T>,
    ) -> Result<T> {
        let row = tuple.and_then(|tuple| self.columns.row(tuple, fetch));
        parse(&row.map_err(|error| self.file.damage(tid.block, error))?).map_err(
            |error| match error.kind() {
                ErrorKind::Damaged => self.file.damage(tid.block, error),
                _ => error,
            },
        )
    }
}

/// For a catalog whose columns are known from its version, and not from other catalogs.
pub(crate) fn read_by_layout<T>(
    storage: &Arc<Storage>,
    (locator, witnesses): (Locator, Witnesses),
    (layout, encoding): (&Layout, Encoding),
    open_toast: impl FnOnce() -> Result<Option<Toast>>,
    parse: impl Parse<T>,
) -> Result<Vec<T>> {
    let read = || {
        let file = storage.relation(locator, Fork::Main)?;
        file.call_witnesses(|| witnesses);
        let columns = Columns::of_layout(layout, storage.control.version, encoding);
        let reader = Reader { storage, file, search: None, columns };
        let rows = reader.read(open_toast, parse)?;
        // Without them nothing else would be looked for, and so nothing missed.
        if rows.is_empty() && [PG_DATABASE.oid, PG_CLASS.oid].contains(&layout.oid) {
            return Err(reader.file.damage(BlockNumber(0), "no row is left in the file"));
        }
        Ok(rows)
    };
    read().map_err(|error| {
        error.at_relation(format_args!("pg_catalog.{}", layout.name)).within(layout.name)
    })
}

/// Names in shared catalogs have no one encoding. They are taken for UTF-8.
pub fn read_shared<T>(
    storage: &Arc<Storage>,
    layout: &Layout,
    parse: impl Parse<T>,
) -> Result<Vec<T>> {
    let map = crate::remains::relation_map(storage, GLOBAL_TABLESPACE, Oid(0))?;
    let locate = |oid: Oid| {
        Some(Locator {
            tablespace: GLOBAL_TABLESPACE,
            database: Oid(0),
            file_number: *map.get(&oid)?,
        })
    };
    let locator = locate(layout.oid)
        .ok_or_else(|| Error::damaged(format_args!("the relation map lacks {}", layout.name)))?;
    read_by_layout(
        storage,
        (locator, Witnesses::of_catalog(layout, locate)),
        (layout, Encoding::UTF8),
        || Ok(None),
        parse,
    )
}

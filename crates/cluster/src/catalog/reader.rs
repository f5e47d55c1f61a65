//! Scans a catalog, whose columns are known from its version and not from other catalogs.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;
use pgsluice_format::catalog::Catalog as Layout;
use pgsluice_format::heap::HeapTuple;
use pgsluice_format::page::{LineState, Page};
use pgsluice_format::relation::{Fork, GLOBAL_TABLESPACE, Locator};
use pgsluice_format::{Oid, PageBytes, Xid};
use pgsluice_pool::StreamOptions;
use pgsluice_values::Encoding;

use super::row::{CatalogRow, Columns};
use crate::scan::sequential::SeqScan;
use crate::storage::Storage;
use crate::visibility::Transactions;
use crate::{Error, Result};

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
    let columns = Columns::new(layout, storage.control.version, encoding);
    let mut scan_all = || {
        let file = storage.relation(locator, Fork::Main)?;
        let mut pins = storage.pool.reserve(2)?;
        let mut transactions = Transactions::new(storage.clone(), pins.reader());
        // The rows are kept, so the pages need stay in no cache.
        let options =
            StreamOptions::new().reads_everything(true).recycles_frames(storage.is_as_found);
        let mut scan = SeqScan::whole(file.clone(), &mut pins, options);
        let mut rows = Vec::new();
        let mut next_row = || {
            let Some(tid) = scan.advance(&mut transactions)? else { return Ok(None) };
            let fields = scan.tuple().and_then(|tuple| tuple.fields());
            let row = columns.row(fields.map_err(|error| file.damage(tid.block, error))?);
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
    let columns = Columns::new(layout, storage.control.version, encoding);
    let (rows, replay) =
        (Mutex::new(HashSet::new()), storage.replay.as_ref().expect("the WAL was read"));
    let visit = |page: &PageBytes| {
        let page = Page::new(page);
        let found = page.lines().filter(|(_, line)| line.state() == LineState::Normal).filter_map(
            |(_, line)| {
                let tuple = page.item(line).and_then(HeapTuple::new).ok()?;
                let row = columns.row(tuple.fields().ok()?);
                Some((tuple.xmin(), parse(&row).ok()?))
            },
        );
        rows.lock().extend(found);
    };
    for locator in locators.into_iter().collect::<HashSet<_>>() {
        replay.visit_versions(locator, storage, &visit)?;
    }
    Ok(rows.into_inner())
}

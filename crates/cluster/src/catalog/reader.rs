//! Scans a catalog, whose columns are known from its version and not from other catalogs.

use std::sync::Arc;

use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_format::catalog::{Catalog as Layout, PG_CLASS, PG_DATABASE};
use pgsluice_format::relation::{Fork, GLOBAL_TABLESPACE, Locator};
use pgsluice_format::{BlockNumber, Oid};
use pgsluice_pool::StreamOptions;
use pgsluice_storage::{Storage, Transactions, Witnesses};
use pgsluice_values::Encoding;

use super::Catalog;
use super::row::{CatalogRow, Columns};
use crate::scan::sequential::SeqScan;

/// Names in shared catalogs have no one encoding. They are taken for UTF-8.
pub(crate) fn read_shared<T>(
    storage: &Arc<Storage>,
    layout: &Layout,
    parse: impl FnMut(&CatalogRow<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    let map = storage.relation_map(GLOBAL_TABLESPACE, Oid(0))?;
    let locate = |oid: Oid| {
        Some(Locator {
            tablespace: GLOBAL_TABLESPACE,
            database: Oid(0),
            file_number: *map.get(&oid)?,
        })
    };
    let locator = locate(layout.oid)
        .ok_or_else(|| Error::damaged(format_args!("the relation map lacks {}", layout.name)))?;
    scan(storage, (locator, Witnesses::of_catalog(layout, locate)), layout, Encoding::UTF8, parse)
}

pub(super) fn read<T>(
    catalog: &Catalog,
    locator: Locator,
    layout: &Layout,
    parse: impl FnMut(&CatalogRow<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    // The indexes of a mapped catalog are mapped too, and `pg_class` cannot be asked while it is read.
    let witnesses = Witnesses::of_catalog(layout, |index| match catalog.mapped.get(&layout.oid) {
        Some(_) => Some(Locator { file_number: *catalog.mapped.get(&index)?, ..locator }),
        None => catalog.locator(catalog.class(index).ok()?),
    });
    scan(&catalog.storage, (locator, witnesses), layout, catalog.encoding, parse)
}

fn scan<T>(
    storage: &Arc<Storage>,
    (locator, witnesses): (Locator, Witnesses),
    layout: &Layout,
    encoding: Encoding,
    mut parse: impl FnMut(&CatalogRow<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    let columns = Columns::new(layout, storage.control.version, encoding);
    let scan_all = || {
        let file = storage.relation(locator, Fork::Main)?;
        file.call_witnesses(|| witnesses);
        let mut pins = storage.pool.reserve(2)?;
        let mut transactions = Transactions::new(storage.clone(), pins.reader());
        // The rows are kept, so the pages need stay in no cache.
        let options =
            StreamOptions::new().reads_everything(true).recycles_frames(storage.is_as_found);
        let mut scan = SeqScan::whole(file.clone(), &mut pins, options);
        scan.passed_over = storage.ledger.is_some().then(Vec::new);
        let mut rows = Vec::new();
        let mut next_row = || {
            let Some(tid) = scan.advance(&mut transactions)? else { return Ok(None) };
            let fields = scan.tuple().and_then(|tuple| tuple.fields());
            let row = columns.row(fields.map_err(|error| file.damage(tid.block, error))?);
            parse(&row).map(Some).map_err(|error| file.damage(tid.block, error))
        };
        loop {
            match storage.tolerate(next_row())? {
                Some(None) => break,
                row => rows.extend(row.flatten()),
            }
        }
        for bad in scan.passed_over.take().into_iter().flatten() {
            storage.salvage::<()>(Err(bad.error.clone()), bad.consequence())?;
        }
        // Without them nothing else would be looked for, and so nothing missed.
        if rows.is_empty() && [PG_DATABASE.oid, PG_CLASS.oid].contains(&layout.oid) {
            return Err(file.damage(BlockNumber(0), "no row is left in the file"));
        }
        Ok(rows)
    };
    scan_all().map_err(|error: Error| {
        error.at_relation(format_args!("pg_catalog.{}", layout.name)).within(layout.name)
    })
}

//! The rows that were deleted or updated, and still lie in their pages.

use std::collections::BTreeSet;
use std::sync::Arc;

use pgsluice_base::{Error, ProgressInternals, Result};
use pgsluice_cluster::{Table, TableInternals};
use pgsluice_format::page::Page;
use pgsluice_format::relation::{Fork, Locator};
use pgsluice_format::{Lsn, Oid, PAGE_SIZE, PageBytes, Tid, Xid};
use pgsluice_pool::StreamOptions;
use pgsluice_redo::tuples::Role;
use pgsluice_storage::{OpenOptionsInternals, Storage, Transactions};

use super::{Chunks, RowChanges, Shape, Source, Spool};

pub(super) fn visit_pages(
    storage: &Storage,
    locator: Locator,
    mut visit: impl FnMut(Result<(u32, &PageBytes)>) -> Result<()>,
) -> Result<()> {
    let (file, progress) = (storage.relation(locator, Fork::Main)?, storage.options.job());
    let blocks = (0..file.page_count()).map(|block| (file.id(), block, ()));
    let options = StreamOptions::new().reads_everything(true).recycles_frames(true);
    let mut stream = storage.pool.reserve(1)?.stream(blocks, options);
    while let Some(read) = stream.next_page().transpose() {
        progress.check()?;
        progress.advance(PAGE_SIZE as u64);
        match read {
            Ok((page, ())) => visit(Ok((page.block(), Page::new(page.bytes()).bytes())))?,
            Err(error) => visit(Err(error.into()))?,
        }
    }
    Ok(())
}

/// Each comes as a delete. The shapes are those of the table's parts, in their order.
pub fn dead_rows(table: &Table) -> Result<RowChanges> {
    let (catalog, mut shapes) = (table.catalog(), Vec::new());
    let (storage, sorter) = (&catalog.storage, catalog.storage.sorter());
    let mut spool = Spool::new(sorter.feeder());
    for (number, part) in (0..).zip(table.parts()) {
        let (relation, file) = (part.relation(), &part.heap().file);
        let class = catalog.class(relation.oid)?;
        let shape = Shape {
            table: class.oid,
            name: relation.name.to_string(),
            is_wanted: true,
            ..Shape::default()
        };
        let shape = shape.with_columns(catalog, &Vec::from_iter(catalog.attributes(class)?))?;
        let mut transactions =
            Transactions::new(storage.clone(), storage.pool.reserve(1)?.reader());
        let visit = |read: Result<(u32, &PageBytes)>| {
            let Some((block, page)) = storage.salvage(read, "its rows are left out")? else {
                return Ok(());
            };
            let page = Page::new(page);
            for (offset, tuple) in page.heap_tuples().filter(|_| !page.is_all_visible()) {
                let tid = Tid::new(block, offset);
                let mut remover = || match transactions.was_created(tuple)? {
                    true => transactions.remover(tuple),
                    false => Ok(None),
                };
                let remover = remover().map_err(|error: Error| file.locate(tid, error));
                if let Some(xid) = storage.salvage(remover, "the row is left out")?.flatten() {
                    let key = (number, Lsn(tid.number()), 0);
                    spool.add(
                        key,
                        (number, &shape),
                        (Role::Deleted, xid, tid),
                        Some(tuple.into()),
                    )?;
                }
            }
            Ok(())
        };
        visit_pages(storage, catalog.required_locator(class)?, visit)
            .map_err(|it| relation.blame(it))?;
        shapes.push(Arc::new(shape));
    }
    let files = |toast: Oid| {
        BTreeSet::from_iter(catalog.class(toast).ok().and_then(|it| catalog.locator(it)))
    };
    let source = Source {
        chunks: Chunks::new(
            storage,
            Some(catalog.clone()),
            storage.replay.as_slice(),
            spool.finish()?,
            files,
        ),
        storage: storage.clone(),
        encoding: catalog.encoding,
        catalog: Some(catalog.clone()),
        commits: Vec::new(),
        parts: Default::default(),
        shapes,
        emptyings: Vec::new(),
        later_truncations: Vec::new(),
        horizon: Xid(0),
        catalogs: Vec::new(),
        outcome: Default::default(),
    };
    Ok(RowChanges::new(source, sorter.finish()?))
}

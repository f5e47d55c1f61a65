//! The dead rows of a catalog as well as the live ones: who made each, and who removed it.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use pgsluice_base::{Error, Result};
use pgsluice_format::catalog::Catalog as Layout;
use pgsluice_format::heap::{Removal, infomask};
use pgsluice_format::page::Page;
use pgsluice_format::relation::Locator;
use pgsluice_format::{BlockNumber, PAGE_SIZE, PageBytes, Tid, Xid};
use pgsluice_redo::Replay;
use pgsluice_storage::{Storage, Transactions};
use pgsluice_values::Encoding;

use crate::CatalogRow;
use crate::row::{Columns, out_of_reach};

/// One tuple that a committed transaction wrote.
pub struct RowVersion<T> {
    pub row: T,
    pub maker: Xid,
    /// Made by an insert, and not by an update.
    pub is_first: bool,
    pub remover: Option<Xid>,
    /// Removed by a delete, and not by an update.
    pub is_last: bool,
    pub(super) place: (Locator, Tid),
}

/// Every version that the files hold, or held during the replays, oldest first. What cannot be read
/// is passed over, as is a row for which `parse` gives none.
pub fn read_versions<T: Send>(
    (storage, replays): (&Arc<Storage>, &[Arc<Replay>]),
    locators: impl IntoIterator<Item = Locator>,
    (layout, encoding): (&Layout, Encoding),
    parse: impl Fn(&CatalogRow<'_>) -> Result<Option<T>> + Sync,
) -> Result<Vec<RowVersion<T>>> {
    let columns = Columns::of_layout(layout, storage.control.version, encoding);
    // A tuple is seen many times: before it is removed, and after each attempt at that.
    let sightings = Mutex::new(HashMap::<_, (T, HashSet<_>)>::new());
    for locator in locators.into_iter().collect::<HashSet<_>>() {
        let visit = |block: u32, page: &PageBytes| {
            for (offset, tuple) in Page::new(page).heap_tuples() {
                let tid = Tid { block: BlockNumber(block), offset };
                let remover = match tuple.removal() {
                    Removal::Never => None,
                    Removal::IfUpdaterCommitted(multi) => {
                        replays.iter().find_map(|replay| replay.updater(multi))
                    }
                    _ => Some(Xid(tuple.raw_xmax())),
                };
                let is_first = tuple.infomask() & infomask::UPDATED == 0;
                let removal = remover.map(|xid| (xid, tuple.ctid() == tid));
                match sightings.lock().entry((tuple.xmin(), is_first, (locator, tid))) {
                    Entry::Occupied(known) => known.into_mut().1.extend(removal),
                    Entry::Vacant(new) => {
                        let row = columns.row(tuple, &out_of_reach).ok();
                        if let Some(row) = row.and_then(|row| parse(&row).ok()?) {
                            new.insert((row, removal.into_iter().collect()));
                        }
                    }
                }
            }
        };
        for replay in replays {
            replay.visit_versions(locator, &**storage, &visit)?;
        }
    }
    let mut pins = storage.pool.reserve(1)?;
    let mut transactions = Transactions::new(storage.clone(), pins.reader());
    // `pg_xact` forgets those whose rows are all frozen.
    let mut is_committed = |xid: Xid| {
        replays.iter().any(|replay| replay.is_committed(xid) == Some(true))
            || replays.last().is_none_or(|replay| replay.is_committed(xid).is_none())
                && transactions.is_committed(xid).unwrap_or(true)
    };
    let mut versions = Vec::new();
    for ((maker, is_first, place), (row, removals)) in sightings.into_inner() {
        if is_committed(maker) {
            let removal = removals.into_iter().find(|(xid, _)| is_committed(*xid));
            let (remover, is_last) = (removal.map(|it| it.0), removal.is_some_and(|it| it.1));
            versions.push(RowVersion { row, maker, is_first, remover, is_last, place });
        }
    }
    let next = replays.last().map_or(Xid(0), |replay| replay.next_xid());
    let age = |xid: Xid| if xid.is_normal() { xid.0.wrapping_sub(next.0) } else { 0 };
    versions.sort_by_key(|version| (age(version.maker), version.remover.map_or(u32::MAX, age)));
    Ok(versions)
}

/// Whether any version of a row, when the files were copied, passed the test. Unknown counts as yes.
pub fn held_when_copied(
    storage: &Storage,
    locators: impl IntoIterator<Item = Locator>,
    layout: &Layout,
    test: impl Fn(&CatalogRow<'_>) -> Result<bool>,
) -> Result<bool> {
    let Some(replay) = &storage.replay else { return Ok(true) };
    let columns = Columns::of_layout(layout, storage.control.version, Encoding::UTF8);
    let mut page = [0; PAGE_SIZE];
    for locator in locators {
        let Some(files) = replay.segments_when_copied(locator, storage)? else { return Ok(true) };
        for file in files {
            for offset in (0..file.size()).step_by(PAGE_SIZE) {
                file.read_exact_at(&mut page, offset)
                    .map_err(|error| Error::reading(file.name().as_ref(), &error))?;
                let tuples = Page::new(&page).heap_tuples();
                let mut rows = tuples.filter_map(|(_, it)| columns.row(it, &out_of_reach).ok());
                if rows.any(|row| test(&row).unwrap_or(true)) {
                    return Ok(true);
                }
            }
        }
    }
    Ok(false)
}

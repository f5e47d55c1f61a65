//! Whether a relation has lost its last pages. A file that is cut at a page's end looks whole.
//!
//! The witness is the count of pages in `pg_class`. It can be too high in a healthy cluster, so a
//! shortfall is a warning, and only where nothing explains it.

use pgsluice_base::Result;
use pgsluice_format::catalog::PG_CLASS;
use pgsluice_format::control::State;
use pgsluice_format::relation::{Fork, Locator};
use pgsluice_format::{PAGE_SIZE, Version};
use pgsluice_storage::{Storage, first_all_visible};

use crate::{ClassRow, Persistence, RelationKind};

/// From version 16 on a heap grows by up to 64 pages at a time, and only the first is sure to be used.
const MAX_SPARE_PAGES: u32 = 63;

pub(super) fn warn(storage: &Storage, class: &ClassRow, locator: Locator, pages: u32) {
    if class.persistence == Persistence::Unlogged
        && class.kind == RelationKind::Table
        && storage.replay.is_some()
    {
        tracing::warn!("{} is unlogged, and so empty after recovery", class.name);
    }
    let is_short = class.persistence == Persistence::Permanent
        && (1..=i32::MAX as u32).contains(&class.estimated_pages.saturating_sub(pages));
    if is_short && !is_explained(storage, class, locator, pages).unwrap_or(false) {
        tracing::warn!(
            "{} has {pages} pages, but had {} when it was last vacuumed or analyzed; its files may be incomplete{}",
            class.name,
            class.estimated_pages,
            if storage.control.version >= Version::V18 {
                ", unless its statistics were restored from a dump"
            } else {
                ""
            }
        );
    }
}

fn is_explained(storage: &Storage, class: &ClassRow, locator: Locator, pages: u32) -> Result<bool> {
    let stored = storage.stored_segments(locator, Fork::Main)?;
    let stored_pages = stored.iter().map(|file| file.size()).sum::<u64>() / PAGE_SIZE as u64;
    // Replay has truncated it, and ends before the new count is written.
    if u64::from(pages) < stored_pages {
        return Ok(true);
    }
    // Spare pages are in no WAL record, so whoever replays does not get them. A bulk load at most
    // doubles a heap in one step.
    let may_lack_spare_pages = storage.control.version >= Version::V16
        && class.kind != RelationKind::Index
        && class.estimated_pages - pages <= MAX_SPARE_PAGES.min(pages)
        && (u64::from(pages) > stored_pages || was_replayed_by_a_server(storage)?);
    // `VACUUM FULL` and `CLUSTER` write the new count of every table but this one.
    let is_stale = class.oid == PG_CLASS.oid;
    // A spare page is never all visible.
    Ok((may_lack_spare_pages || is_stale)
        && first_all_visible(storage, locator, pages..class.estimated_pages)?.is_none())
}

/// It is a standby, or was one, or was started from a base backup.
fn was_replayed_by_a_server(storage: &Storage) -> Result<bool> {
    Ok(matches!(storage.control.state, State::ShutDownInRecovery | State::InArchiveRecovery)
        || storage.control.checkpoint.timeline > 1
        || pgsluice_storage::find(&storage.root, "backup_label.old")?.is_some())
}

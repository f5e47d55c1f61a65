//! `pgsluice cache`.

mod status;

use pgsluice::cache::{HotSet, Selection};
use pgsluice::{Error, Result};
use serde::Serialize;

use crate::arguments::{Cache, Relations, Shared};
use crate::messages::counted;
use crate::report::Report;
use crate::stats::StatsOnExit;
use crate::{Status, size};

pub fn run(shared: &Shared, command: &Cache) -> Result<Status> {
    let (Cache::Status { relations, .. }
    | Cache::Evict { relations, .. }
    | Cache::Save { relations, .. }) = command;
    if matches!(command, Cache::Evict { all: false, .. }) && names_nothing(relations) {
        return Err(Error::invalid("nothing to evict was named").with_hint("give -d, -t or --all"));
    }
    let cluster = shared.open_as_found()?;
    let _stats = StatsOnExit::new(cluster.pool(), shared.stats);
    let selection = relations.select(&cluster);
    match command {
        Cache::Status { range, system, .. } => {
            let status = selection.status(*range)?;
            let folds_catalogs = !system && relations.tables.is_empty();
            status::Listing::new(&status, range.is_some(), folds_catalogs).print(shared.json)?;
            Ok(Status::after(&status.failures))
        }
        Cache::Evict { .. } => evict(&selection)?.print(shared.json).map(|()| Status::Done),
        Cache::Save { output, force, .. } => {
            let hot_set = HotSet::of_os_cache(&selection)?;
            hot_set.write(&cluster, output, *force)?;
            Saved { path: output.display().to_string(), blocks: hot_set.block_count() }
                .print(shared.json)?;
            Ok(Status::Done)
        }
    }
}

fn names_nothing(relations: &Relations) -> bool {
    relations.database.is_none() && relations.tables.is_empty()
}

/// Null where the kernel will not tell.
#[derive(Serialize)]
struct Evicted {
    resident_bytes_before: Option<u64>,
    resident_bytes: Option<u64>,
}

fn evict(selection: &Selection) -> Result<Evicted> {
    let resident_bytes_before = selection.status(None)?.cached_bytes();
    selection.evict()?;
    Ok(Evicted { resident_bytes_before, resident_bytes: selection.status(None)?.cached_bytes() })
}

impl Report for Evicted {
    fn for_people(&self) -> String {
        match self.resident_bytes_before.zip(self.resident_bytes) {
            None => "Evicted. The kernel will not tell how much.".into(),
            Some((before, 0)) => format!("Evicted {}.", size::show(before)),
            Some((before, after)) => format!(
                "Evicted {}. {} stays: it is in use, or shares a large page with blocks outside the range.",
                size::show(before.saturating_sub(after)),
                size::show(after)
            ),
        }
    }
}

#[derive(Serialize)]
struct Saved {
    path: String,
    blocks: u64,
}

impl Report for Saved {
    fn for_people(&self) -> String {
        let bytes = size::show(self.blocks * pgsluice::PAGE_SIZE as u64);
        format!("Saved the list of {} ({bytes}) to {}.", counted(self.blocks, "block"), self.path)
    }
}

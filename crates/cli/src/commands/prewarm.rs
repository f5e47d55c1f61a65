//! `pgsluice prewarm`.

use std::time::Instant;

use pgsluice::cache::{HotSet, Prewarm};
use pgsluice::pool::OsCache;
use pgsluice::{PAGE_SIZE, Result};
use serde::Serialize;

use crate::arguments::{self, Shared};
use crate::messages::{self, counted};
use crate::report::{self, Report};
use crate::stats::StatsOnExit;
use crate::watch::Watch;
use crate::{Status, size};

#[derive(Serialize)]
struct Done {
    mode: String,
    relations: u64,
    selected_blocks: u64,
    loaded_blocks: u64,
    skipped_blocks: u64,
    skipped_forks: u64,
    /// Null where the kernel will not tell.
    resident_bytes: Option<u64>,
    reached_budget: bool,
    seconds: f64,
}

pub fn run(shared: &Shared, arguments: &arguments::Prewarm) -> Result<Status> {
    let (start, cluster) = (Instant::now(), shared.open_as_found()?);
    let _stats = StatsOnExit::new(cluster.pool(), shared.stats);
    let mut selection = arguments.relations.select(&cluster);
    if let Some(path) = &arguments.from {
        selection = selection.only(HotSet::read(path)?);
    }
    let mut job = Prewarm::new(selection)
        .mode(arguments.mode)
        .bypass_os_cache(shared.os_cache == OsCache::Bypass);
    job = arguments.request_size.into_iter().fold(job, Prewarm::request_bytes);
    job = arguments.budget.into_iter().fold(job, Prewarm::max_bytes);
    job = arguments.rate_limit.into_iter().fold(job, Prewarm::bytes_per_second);
    job = shared.threads.into_iter().map(usize::from).fold(job, Prewarm::threads);
    let done =
        Watch { shows_bar: true, cleans_up: false }.run(|progress| job.progress(progress).run())?;
    let report = Done {
        mode: arguments.mode.to_string(),
        relations: done.relations,
        selected_blocks: done.selected_blocks,
        loaded_blocks: done.loaded_blocks,
        skipped_blocks: done.skipped_blocks,
        skipped_forks: done.skipped_forks,
        resident_bytes: done.resident_bytes,
        reached_budget: done.reached_budget,
        seconds: start.elapsed().as_secs_f64(),
    };
    report.print(shared.json)?;
    if done.reached_budget {
        let why = match arguments.budget {
            Some(_) => "that is the budget",
            None => {
                "more would push out what was just loaded; name fewer relations, or set --budget"
            }
        };
        messages::note(format_args!(
            "stopped after {}: {why}",
            size::show(bytes(done.loaded_blocks))
        ));
    }
    Ok(Status::after(&done.failures))
}

fn bytes(blocks: u64) -> u64 {
    blocks * PAGE_SIZE as u64
}

impl Report for Done {
    fn for_people(&self) -> String {
        let selected = bytes(self.selected_blocks);
        let resident =
            self.resident_bytes.map_or("unknown: the kernel will not tell".into(), |resident| {
                format!("{} ({})", size::show(resident), report::percent(resident, selected))
            });
        let skipped = (self.skipped_blocks > 0).then(|| {
            (
                "Skipped",
                format!("{} dropped or truncated since", counted(self.skipped_blocks, "block")),
            )
        });
        let facts = [
            (
                "Selected",
                format!("{} in {}", size::show(selected), counted(self.relations, "relation")),
            ),
            (
                "Loaded",
                format!("{} in {:.2} s", size::show(bytes(self.loaded_blocks)), self.seconds),
            ),
            ("Resident", resident),
        ];
        report::facts(facts.into_iter().chain(skipped)).trim_end().to_owned()
    }
}

//! `pgsluice backups`.

use std::time::SystemTime;

use pgsluice::Result;
use pgsluice::backups::{BackupSet, Backups};
use serde::Serialize;

use crate::arguments::Shared;
use crate::messages::{printable, timestamp};
use crate::report::{self, Report};
use crate::{Status, size};

#[derive(Serialize)]
struct Listing {
    tool: &'static str,
    backups: Vec<Entry>,
    /// Each is an unbroken stretch of WAL with a backup at its start.
    spans: Vec<Span>,
}

#[derive(Serialize)]
struct Entry {
    label: String,
    kind: String,
    depends_on: Option<String>,
    start_time: Option<String>,
    end_time: Option<String>,
    size_bytes: Option<u64>,
    stored_bytes: Option<u64>,
    timeline: Option<u32>,
    end_lsn: Option<String>,
    /// Why it cannot be read.
    flaw: Option<String>,
}

#[derive(Serialize)]
struct Span {
    first_backup: String,
    start_time: Option<String>,
    end_time: Option<String>,
    end_lsn: String,
    timeline: u32,
}

pub fn run(shared: &Shared) -> Result<Status> {
    let Backups { tool, sets, .. } = Backups::list(shared.source()?, &shared.open_options()?)?;
    let mut spans: Vec<Span> = Vec::new();
    for (set, reach) in sets.iter().filter_map(|set| Some((set, set.reach?))) {
        let (end_lsn, timeline) = (reach.lsn.to_string(), reach.timeline);
        if spans.iter().all(|span| (&span.end_lsn, span.timeline) != (&end_lsn, timeline)) {
            let end_time = reach.time.filter(|time| Some(*time) >= set.finished).map(timestamp);
            let (first_backup, start_time) = (set.label.clone(), set.finished.map(timestamp));
            spans.push(Span { first_backup, start_time, end_time, end_lsn, timeline });
        }
    }
    Listing { tool, backups: sets.into_iter().map(entry).collect(), spans }.print(shared.json)?;
    Ok(Status::Done)
}

fn entry(set: BackupSet) -> Entry {
    let time = |time: Option<SystemTime>| time.map(timestamp);
    Entry {
        label: set.label,
        kind: set.kind.to_string(),
        depends_on: set.depends_on,
        start_time: time(set.started),
        end_time: time(set.finished),
        size_bytes: set.size_bytes,
        stored_bytes: set.stored_bytes,
        timeline: set.timeline,
        end_lsn: set.end_lsn.map(|lsn| lsn.to_string()),
        flaw: set.flaw,
    }
}

impl Report for Listing {
    fn for_people(&self) -> String {
        if self.backups.is_empty() {
            return format!("This repository of {} has no backup.", self.tool);
        }
        let seconds = |time: &Option<String>| {
            time.as_ref().and_then(|time| time.split_once('.')).map(|(time, _)| format!("{time}Z"))
        };
        let rows =
            self.backups.iter().filter(|it| it.end_time.is_some() || it.flaw.is_none()).map(|it| {
                [
                    Some(it.label.clone()),
                    Some(it.kind.clone()),
                    seconds(&it.start_time),
                    seconds(&it.end_time),
                    it.size_bytes.map(size::show),
                    it.stored_bytes.map(size::show),
                    Some(it.timeline.map_or("offline".into(), |timeline| timeline.to_string())),
                    it.depends_on.clone(),
                ]
                .map(Option::unwrap_or_default)
            });
        let headings =
            ["Label", "Kind", "Started", "Ended", ">Size", ">Stored", ">Timeline", "Depends on"];
        let flaws = self
            .backups
            .iter()
            .filter_map(|it| Some(format!("{} {}.", it.label, it.flaw.as_ref()?)));
        let spans = self.spans.iter().map(|span| {
            let from = span.start_time.as_ref().unwrap_or(&span.first_backup);
            let to = span.end_time.as_ref().unwrap_or(&span.end_lsn);
            format!("It can be read as of {from} to {to}, on timeline {}.", span.timeline)
        });
        let notes: String =
            flaws.chain(spans).map(|line| format!("\n{}", printable(line))).collect();
        format!("{}\n{notes}", report::table(headings, rows))
    }
}

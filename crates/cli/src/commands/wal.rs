//! `pgsluice wal`. There may be millions of commits, so each is printed as it comes.

use std::cmp::Reverse;
use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;

use pgsluice::history::{self, Change, Commit, Definition, Fate, History, TableChange};
use pgsluice::{Error, Result};
use serde::Serialize;

use crate::Status;
use crate::arguments::{Shared, Wal};
use crate::messages::{self, counted, printable, timestamp};
use crate::stats::StatsOnExit;

/// Of one commit. An extension makes a thousand functions.
const MAX_LINES: usize = 50;
const DEFAULT_LARGEST: usize = 20;

#[derive(Serialize)]
struct CommitEntry<'a> {
    time: String,
    xid: u32,
    lsn: String,
    changes_catalogs: bool,
    tables: Vec<TableEntry<'a>>,
    definitions: Vec<DefinitionEntry<'a>>,
}

#[derive(Serialize)]
struct DefinitionEntry<'a> {
    database: Option<&'a str>,
    kind: &'static str,
    name: &'a str,
    change: &'static str,
    former_name: Option<&'a str>,
}

#[derive(Serialize)]
struct TableEntry<'a> {
    database: &'a str,
    table: &'a str,
    inserted: u64,
    updated: u64,
    deleted: u64,
    created: bool,
    truncated: bool,
    rewritten: bool,
    dropped: bool,
}

/// All the WAL that was read, whatever the filters.
#[derive(Serialize)]
struct Covered {
    start_lsn: String,
    end_lsn: String,
    timeline: u32,
    /// Only points from here on can be targets. Null if the WAL does not get that far.
    consistent_lsn: Option<String>,
    last_commit_time: Option<String>,
    gaps: Vec<Gap>,
}

#[derive(Serialize)]
struct Gap {
    start_lsn: String,
    end_lsn: String,
}

pub fn run(shared: &Shared, arguments: &Wal) -> Result<Status> {
    let history = super::history::open(shared, arguments.database.as_deref(), &arguments.tables)?;
    let history = arguments.since.into_iter().fold(history, History::since);
    let _stats = StatsOnExit::new(history.pool(), shared.stats);
    let mut printer =
        Printer { out: BufWriter::new(io::stdout().lock()), as_json: shared.json, count: 0 };
    let limit =
        arguments.limit.unwrap_or(if arguments.largest { DEFAULT_LARGEST } else { usize::MAX });
    let mut largest = Vec::new();
    let keep_largest = |commits: &mut Vec<Commit>| {
        commits.sort_by_key(|commit| Reverse(weight(commit)));
        commits.truncate(limit);
    };
    let covered = history.for_each(|commit| {
        if printer.count == limit {
            return Ok(ControlFlow::Break(()));
        }
        match arguments.largest {
            true => largest.push(commit),
            false => printer.commit(&commit).map_err(Error::writing_output)?,
        }
        if largest.len() / 2 > limit {
            keep_largest(&mut largest);
        }
        Ok(ControlFlow::Continue(()))
    })?;
    keep_largest(&mut largest);
    largest
        .iter()
        .try_for_each(|commit| printer.commit(commit))
        .and_then(|()| printer.finish(&covered))
        .map_err(Error::writing_output)?;
    Ok(Status::after(&covered.faults))
}

/// How many rows a truncation or a drop took is not in the WAL, and may be more than any other's.
/// Next come the drops that take no rows, but for indexes and the like, which migrations drop daily.
fn weight(commit: &Commit) -> (u8, u64) {
    let dropped = || commit.definitions.iter().filter(|it| it.change == Change::Dropped);
    let empties = |table: &TableChange| matches!(table.fate, Some(Fate::Truncated | Fate::Dropped));
    let rows = commit.tables.iter().map(|table| table.inserted + table.updated + table.deleted);
    let takes_rows = commit.tables.iter().any(empties)
        || dropped().any(|it| matches!(it.kind, "database" | "column"));
    let rank = if takes_rows { 2 } else { dropped().any(|it| !it.is_accessory).into() };
    (
        rank,
        rows.sum::<u64>() + u64::from(commit.tables.is_empty() && !commit.definitions.is_empty()),
    )
}

struct Printer<W> {
    out: W,
    as_json: bool,
    count: usize,
}

impl<W: Write> Printer<W> {
    fn commit(&mut self, commit: &Commit) -> io::Result<()> {
        self.count += 1;
        let (time, xid, lsn) = (timestamp(commit.time), commit.xid, commit.lsn.to_string());
        if self.as_json {
            self.out.write_all(if self.count == 1 { b"{\"commits\": [\n" } else { b",\n" })?;
            let entry = CommitEntry {
                time,
                xid,
                lsn,
                changes_catalogs: commit.changes_catalogs,
                tables: commit.tables.iter().map(entry).collect(),
                definitions: commit.definitions.iter().map(definition_entry).collect(),
            };
            return Ok(serde_json::to_writer(&mut self.out, &entry)?);
        }
        if self.count == 1 {
            writeln!(self.out, "{:<27}  {:>10}  {:<12}  Changes", "Time", "XID", "LSN")?;
        }
        let definitions = commit.definitions.iter().filter(|it| !is_said_by_tables(it, commit));
        let mut changes =
            commit.tables.iter().map(describe).chain(definitions.map(describe_definition));
        let first = changes.next().unwrap_or_else(|| match commit.changes_catalogs {
            false => "(no table)".into(),
            true if commit.catalogs.is_empty() => "(catalogs only)".into(),
            true => printable(format_args!(
                "(catalogs only: {})",
                messages::listed(commit.catalogs.iter().map(String::as_str).collect())
            )),
        });
        writeln!(self.out, "{time}  {xid:>10}  {lsn:<12}  {first}")?;
        let shown = Vec::from_iter(changes.by_ref().take(MAX_LINES - 1));
        let more = Some(changes.count()).filter(|count| *count > 0);
        let more = more.map(|count| format!("and {count} more, which --json lists"));
        shown.into_iter().chain(more).try_for_each(|line| writeln!(self.out, "{:55}{line}", ""))
    }

    fn finish(&mut self, wal: &history::Covered) -> io::Result<()> {
        let reach = wal.end;
        let covered = Covered {
            start_lsn: wal.start_lsn.to_string(),
            end_lsn: reach.end_lsn.to_string(),
            timeline: reach.timeline,
            consistent_lsn: reach.consistent_lsn.map(|lsn| lsn.to_string()),
            last_commit_time: reach.last_commit.map(timestamp),
            gaps: (wal.gaps.iter())
                .map(|gap| Gap { start_lsn: gap.start.to_string(), end_lsn: gap.end.to_string() })
                .collect(),
        };
        if self.as_json {
            let opening = if self.count == 0 { "{\"commits\": [" } else { "" };
            writeln!(
                self.out,
                "{opening}\n], \"covered\": {}}}",
                serde_json::to_string(&covered)?
            )?;
        }
        self.out.flush()?;
        let last = covered
            .last_commit_time
            .map_or("no commit".into(), |time| format!("its last commit at {time}"));
        messages::note(format_args!(
            "listed {}; the WAL from {} to {} on timeline {} was read, with {last}",
            counted(self.count as u64, "commit"),
            wal.start_lsn,
            reach.end_lsn,
            reach.timeline
        ));
        for Gap { start_lsn, end_lsn } in &covered.gaps {
            messages::note(format_args!(
                "warning: the WAL from {start_lsn} to {end_lsn} is missing or damaged; the files do not need it, but its commits are not listed"
            ));
        }
        match reach.consistent_lsn {
            _ if wal.backup_label.is_some() => messages::note(
                "a target picks its own set; `pgsluice backups` shows how far back they reach",
            ),
            Some(lsn) if lsn < reach.end_lsn => messages::note(format_args!(
                "the cluster can be read as of any point from {lsn} on"
            )),
            _ => messages::note(
                "an earlier state needs a backup from before it, and --wal-dir for the WAL since",
            ),
        }
        Ok(())
    }
}

fn entry(change: &TableChange) -> TableEntry<'_> {
    TableEntry {
        database: &change.database,
        table: &change.table,
        inserted: change.inserted,
        updated: change.updated,
        deleted: change.deleted,
        created: change.fate == Some(Fate::Created),
        truncated: change.fate == Some(Fate::Truncated),
        rewritten: change.fate == Some(Fate::Rewritten),
        dropped: change.fate == Some(Fate::Dropped),
    }
}

fn describe(change: &TableChange) -> String {
    let counts =
        [(change.inserted, "inserted"), (change.updated, "updated"), (change.deleted, "deleted")];
    let counts = counts
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, verb)| format!("{count} {verb}"));
    let parts: Vec<_> = change
        .fate
        .map(|fate| format!("{fate:?}").to_lowercase())
        .into_iter()
        .chain(counts)
        .collect();
    printable(format_args!("{}: {}: {}", change.database, change.table, parts.join(", ")))
}

fn definition_entry(definition: &Definition) -> DefinitionEntry<'_> {
    let (change, former_name) = match &definition.change {
        Change::Created => ("created", None),

        Change::Renamed { from } => ("renamed", Some(from.as_str())),
        Change::Dropped => ("dropped", None),
        _ => ("altered", None),
    };
    let Definition { database, kind, name, .. } = definition;
    DefinitionEntry { database: database.as_deref(), kind, name, change, former_name }
}

fn is_said_by_tables(definition: &Definition, commit: &Commit) -> bool {
    let fate = match definition.change {
        Change::Created => Fate::Created,
        Change::Dropped => Fate::Dropped,
        _ => return false,
    };
    commit.tables.iter().any(|table| table.table == definition.name && table.fate == Some(fate))
}

fn describe_definition(definition: &Definition) -> String {
    let DefinitionEntry { database, kind, name, change, former_name } =
        definition_entry(definition);
    let database = database.map(|database| format!("{database}: ")).unwrap_or_default();
    let from = former_name.map(|name| format!(" from {name}")).unwrap_or_default();
    printable(format_args!("{database}{kind} {name}: {change}{from}"))
}

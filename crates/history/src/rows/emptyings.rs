//! `TRUNCATE` and `DROP`, which take rows without a record for each.

use std::collections::HashSet;

use pgsluice_base::sort::Feeder;
use pgsluice_base::{Result, shell_word};
use pgsluice_catalog::RelationKind;
use pgsluice_catalog::past::{Dated, PastTable};
use pgsluice_cluster::ClusterInternals;
use pgsluice_format::{Lsn, Oid, Xid};
use pgsluice_storage::OpenOptionsInternals;

use super::spool::Spool;
use super::{Committed, Files, Kind, Selected};
use crate::History;

pub struct Emptying {
    pub kind: Kind,
    pub table: Oid,
    pub name: String,
    /// Gives the rows as they were before its transaction.
    pub command: String,
    /// One of the chosen transactions made the table, so nothing older is lost.
    pub(crate) is_of_new_table: bool,
}

/// A table, and a sentence on who truncated it.
pub(crate) type Truncation = (Oid, String);

/// Each with its transaction, its position and the table as it was.
fn of_table<'a>(
    versions: &'a [Dated<PastTable>],
    rewrites: &HashSet<Oid>,
    (files, selected): (&Files<'_>, &Selected),
) -> Vec<(Kind, Xid, Lsn, &'a PastTable)> {
    let mut found = Vec::new();
    for (index, version) in versions.iter().enumerate() {
        let (class, before) =
            (&version.row.class, index.checked_sub(1).map(|it| &versions[it].row));
        let has_new_file = before.is_none_or(|it| it.class.file_number != class.file_number);
        if has_new_file
            && let Some(before) = before
            && before.class.tablespace == class.tablespace
            && !rewrites.contains(&class.file_number)
        {
            found.push((Kind::Truncate, version.maker, version.lsns.start, before));
        }
        // The transaction that made a file cuts it in place.
        let commit = selected
            .place_of(version.maker)
            .filter(|_| has_new_file && (version.is_first || index > 0));
        if let Some((commit, locator)) = commit.zip(files.timeline.types.locator(class)) {
            let cuts = selected.replays.iter().flat_map(|replay| replay.emptyings(locator));
            let cuts = cuts.filter(|lsn| *lsn < selected.commits[commit as usize].lsn);
            found.extend(cuts.map(|lsn| (Kind::Truncate, version.maker, lsn, &version.row)));
        }
        found.extend(version.deleter.map(|xid| (Kind::Drop, xid, version.lsns.end, &version.row)));
    }
    found
}

/// Also returns the tables that others truncated after the first of the commits.
pub(super) fn spool(
    history: &History,
    files: &Files<'_>,
    selected: &Selected,
    feeder: Feeder<'_>,
) -> Result<(Vec<Emptying>, Vec<Truncation>)> {
    let (timeline, mut spool, mut all) = (files.timeline, Spool::new(feeder), Vec::new());
    // A rewrite's table has the new file first, and the old one last.
    let firsts = timeline.tables.values().flat_map(|versions| versions.first());
    let rewrites =
        firsts.filter(|it| it.row.is_transient).map(|it| it.row.class.file_number).collect();
    let mut later = Vec::new();
    for (oid, versions) in &timeline.tables {
        let is_of_new_table =
            versions[0].is_first && selected.place_of(versions[0].maker).is_some();
        for (kind, xid, lsn, table) in of_table(versions, &rewrites, (files, selected)) {
            let name = timeline.name(&table.class, lsn);
            let is_table =
                table.class.kind <= RelationKind::PartitionedTable && !table.is_transient;
            let is_wanted = is_table && !name.is_system() && files.is_wanted(*oid);
            let is_later = selected.commits.first().is_some_and(|first| first.lsn < lsn);
            if kind == Kind::Truncate && is_later && selected.place_of(xid).is_none() {
                later.push((*oid, format!("{name} was truncated since, by transaction {xid}")));
            }
            let Some(commit) = selected.place_of(xid).filter(|_| is_wanted) else { continue };
            spool.add_emptying(commit, lsn, all.len() as u32)?;
            let place = (timeline.types.name(), name.to_string());
            let command = command(history, kind, &place, selected.commits[commit as usize]);
            all.push(Emptying { kind, table: *oid, name: place.1, command, is_of_new_table });
        }
    }
    spool.finish().map(|_| (all, later))
}

fn command(
    history: &History,
    kind: Kind,
    (database, table): &(&str, String),
    commit: Committed,
) -> String {
    let (storage, cluster) = (history.cluster.storage(), &history.cluster);
    let consistent = cluster.reach().and_then(|reach| reach.consistent);
    let source = match storage.label.is_some() || consistent.is_some_and(|lsn| commit.lsn >= lsn) {
        true => shell_word(storage.source.display()),
        false => format!(
            "OLDER_BACKUP --wal-dir {}",
            shell_word(storage.wal_folder().location().display())
        ),
    };
    format!(
        "pgsluice dump -D {source}{} -d {} -t {} {} --before-xid {}",
        storage.options.source_words(),
        shell_word(database),
        shell_word(table),
        if kind == Kind::Drop { "--dependents" } else { "-a" },
        commit.xid
    )
}

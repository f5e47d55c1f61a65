//! What a backup repository holds.

use std::path::Path;
use std::time::SystemTime;

use pgsluice_base::{Result, remedy};
use pgsluice_format::{Lsn, Version};
use pgsluice_repo::{Kind, Repository, Set, Wish};

use crate::OpenOptions;
use crate::storage::origin::{look_at, no_repository};

/// The sets of a repository of pgBackRest, Barman or WAL-G.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Backups {
    /// The tool that keeps it.
    pub tool: &'static str,
    /// Oldest first.
    pub sets: Vec<BackupSet>,
}

/// One backup. What its tool does not record is none.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BackupSet {
    /// What [`OpenOptions::backup`] takes.
    pub label: String,
    /// Full, differential or incremental.
    pub kind: Kind,
    /// The label of the set that it builds on.
    pub depends_on: Option<String>,
    /// When it began.
    pub started: Option<SystemTime>,
    /// When it ended. It can be read as of then, or later.
    pub finished: Option<SystemTime>,
    /// The size of the cluster's files.
    pub size_bytes: Option<u64>,
    /// What it added to the repository.
    pub stored_bytes: Option<u64>,
    /// The timeline that it was taken on.
    pub timeline: Option<u32>,
    /// Where in the WAL it ended.
    pub end_lsn: Option<Lsn>,
    /// How far the archive leads on from it.
    pub reach: Option<ArchiveReach>,
    /// Why it cannot be read, in words that follow its label.
    pub flaw: Option<String>,
}

/// The end of the WAL that follows a set with no segment missing. Only `verify` reads all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArchiveReach {
    /// The end of the last segment.
    pub lsn: Lsn,
    /// The timeline of that segment.
    pub timeline: u32,
    /// The time of the last commit, abort or checkpoint, unless the last 16 segments have none.
    pub time: Option<SystemTime>,
}

impl Backups {
    /// Reads the repository's lists, and the end of its archive.
    pub fn list(path: impl AsRef<Path>, options: &OpenOptions) -> Result<Self> {
        let repository = look_at(path.as_ref(), options, None)?.1.ok_or_else(|| {
            no_repository(path.as_ref()).with_hint(remedy![
                "give ",
                Source,
                " the top of one; `pgsluice info` describes a single backup"
            ])
        })?;
        let sets = repository.sets.iter().map(|set| describe(&repository, set, options));
        Ok(Self { tool: repository.tool(), sets: sets.collect::<Result<_>>()? })
    }
}

fn describe(repository: &Repository, set: &Set, options: &OpenOptions) -> Result<BackupSet> {
    let (mut flaw, mut reach) = (set.flaw.clone(), None);
    match (&set.span, Version::parse(&set.version)) {
        _ if flaw.is_some() => {}
        (_, None) => flaw = Some(format!("is of PostgreSQL {}, which cannot be read", set.version)),
        (Some(span), Some(version)) => {
            let needed = [(span.start, span.start_timeline), (span.stop, span.timeline)];
            let wal = repository.wal(set, Wish::default())?;
            reach = pgsluice_redo::horizon(&wal, version, needed, &options.progress)?;
            let lacks_wal = reach.is_none() && !repository.has_own_wal(set);
            flaw = lacks_wal.then(|| "lacks WAL that it needs".to_owned());
        }
        (None, _) => {}
    }
    Ok(BackupSet {
        label: set.label.clone(),
        kind: set.kind,
        depends_on: set.prior.clone(),
        started: set.started,
        finished: set.finished,
        size_bytes: set.size_bytes,
        stored_bytes: set.stored_bytes,
        timeline: set.span.as_ref().map(|span| span.timeline),
        end_lsn: set.span.as_ref().map(|span| span.stop),
        reach: reach.map(|it| ArchiveReach {
            lsn: it.end,
            timeline: it.timeline,
            time: it.time.map(Into::into),
        }),
        flaw,
    })
}

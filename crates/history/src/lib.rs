//! Internal to pgsluice, which re-exports it.
//! The commits in the WAL, with what each did to which table and which definition.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod commit;
mod lister;
mod names;

use std::ops::{ControlFlow, Range};
use std::path::Path;
use std::time::SystemTime;

pub use commit::{Commit, Definition, Fate, TableChange};
use pgsluice_base::{Error, Result};
pub use pgsluice_catalog::past::Change;
use pgsluice_cluster::{Cluster, ClusterInternals};
use pgsluice_format::Lsn;
use pgsluice_pool::Pool;
use pgsluice_redo::{Target, Time, commits};
use pgsluice_storage::{OpenOptions, OpenOptionsInternals, Replayed};

use crate::lister::Lister;

/// All the WAL of a cluster, also from before its files' checkpoint, and also under a running server.
#[derive(Clone, Debug)]
pub struct History {
    cluster: Cluster,
    until: Option<Target>,
    since: Option<Time>,
    database: Option<String>,
    tables: Vec<String>,
}

/// All the WAL that was read, whatever the filters.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Covered {
    /// Where it begins.
    pub start_lsn: Lsn,
    /// Where it ends, and its last commit.
    pub end: Replayed,
    /// The stretches between that are missing or damaged. The files do not need them.
    pub gaps: Vec<Range<Lsn>>,
    /// Why it does not suffice for the files, or ends too soon.
    pub faults: Vec<Error>,
    /// The set that `end` speaks of, if the source is a repository. Older ones reach further back.
    pub backup_label: Option<String>,
}

impl History {
    /// A recovery target in `options` only ends the list.
    pub fn open(path: impl AsRef<Path>, mut options: OpenOptions) -> Result<Self> {
        let until = options.for_commits();
        let cluster = Cluster::open(path, options)?;
        Ok(Self { cluster, until, since: None, database: None, tables: Vec::new() })
    }

    /// The pool that holds the catalogs' pages.
    pub fn pool(&self) -> &Pool {
        self.cluster.pool()
    }

    /// Only the commits from this time on.
    #[must_use]
    pub fn since(mut self, time: SystemTime) -> Self {
        self.since = Some(time.into());
        self
    }

    /// Only those that changed a database which has had this name.
    #[must_use]
    pub fn database(mut self, name: impl Into<String>) -> Self {
        self.database = Some(name.into());
        self
    }

    /// Only those that changed a table which, or whose parent, has had a name that matches. May be repeated.
    #[must_use]
    pub fn table(mut self, pattern: impl Into<String>) -> Self {
        self.tables.push(pattern.into());
        self
    }

    /// Visits the commits in their order, until `visit` breaks or fails.
    pub fn for_each(
        &self,
        mut visit: impl FnMut(Commit) -> Result<ControlFlow<()>>,
    ) -> Result<Covered> {
        let faults = self.cluster.condition().faults.clone();
        let Some(replay) = &self.cluster.storage().replay else {
            return Err(faults
                .into_iter()
                .next()
                .unwrap_or_else(|| Error::invalid("no WAL was read")));
        };
        // The checkpoint's time is cut to the second.
        let start = Time::from_unix_seconds(replay.checkpoint().unix_time.saturating_add(1));
        let reaches_back = self.since.is_none_or(|since| since <= start);
        // One for each unbroken stretch, oldest first.
        let mut replays = if reaches_back { replay.past(u64::MAX)? } else { Vec::new() };
        replays.push(replay.clone());
        let mut lister =
            Lister::new(&self.cluster, &replays, self.database.as_deref(), &self.tables)?;
        commits::for_each(&replays, |commit| {
            let is_past = match self.until {
                Some(Target::Time(time)) => commit.time > time,
                Some(Target::Lsn(lsn)) => commit.lsn > lsn,
                Some(Target::BeforeXid(xid)) => commit.xid == xid,
                Some(_) => replay.reach().consistent.is_some_and(|lsn| commit.lsn >= lsn),
                None => false,
            };
            if is_past {
                return Ok(ControlFlow::Break(()));
            }
            let is_recent = self.since.is_none_or(|since| commit.time >= since);
            lister
                .describe(commit)?
                .filter(|_| is_recent)
                .map_or(Ok(ControlFlow::Continue(())), &mut visit)
        })?;
        let mut end = Replayed::from(replay.reach());
        end.last_commit =
            replays.iter().rev().find_map(|it| it.reach().last_commit).map(Into::into);
        let gaps = replays.windows(2).filter_map(|pair| pair[0].gap_to(&pair[1])).collect();
        let backup_label = self.cluster.backup_label().map(Into::into);
        Ok(Covered { start_lsn: replays[0].reach().start, end, gaps, faults, backup_label })
    }
}

//! Internal to pgsluice, which re-exports it.
//! The commits in the WAL, what each did to which table, definition and row, and how to undo that.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod commit;
mod lister;
mod names;
mod outcome;
#[expect(missing_docs, reason = "it is not exported")]
pub mod rows;
mod undo;

use std::ops::{ControlFlow, Range};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

pub use commit::{Commit, Definition, Fate, TableChange};
use easy_ext::ext;
use pgsluice_base::{Error, Result};
pub use pgsluice_catalog::past::Change;
use pgsluice_cluster::{Cluster, ClusterInternals};
use pgsluice_format::{Lsn, Xid};
use pgsluice_pool::Pool;
use pgsluice_redo::{Replay, Target, Time, commits};
use pgsluice_storage::{OpenOptions, OpenOptionsInternals, Replayed, Storage};

use crate::lister::Lister;
pub use crate::outcome::Outcome;
pub use crate::undo::Undo;

/// All the WAL of a cluster, also from before its files' checkpoint, and also under a running server.
#[derive(Clone, Debug)]
pub struct History {
    cluster: Cluster,
    until: Option<Target>,
    since: Option<Time>,
    database: Option<String>,
    tables: Vec<String>,
    xids: Vec<Xid>,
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
        Ok(Self {
            cluster,
            until,
            since: None,
            database: None,
            tables: Vec::new(),
            xids: Vec::new(),
        })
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

    /// Only this transaction, or the one that it is a part of. An epoch in the upper half is ignored.
    /// May be repeated.
    #[must_use]
    pub fn xid(mut self, xid: u64) -> Self {
        self.xids.push(Xid(xid as u32));
        self
    }

    fn replay(&self) -> Result<&Arc<Replay>> {
        let fault = || self.cluster.condition().faults.first().cloned();
        let replay = self.cluster.storage().replay.as_ref();
        replay.ok_or_else(|| fault().unwrap_or_else(|| Error::invalid("no WAL was read")))
    }

    /// Whether the list ends before this commit.
    fn ends_before(&self, xid: Xid, lsn: Lsn, time: Time) -> bool {
        let consistent = || self.cluster.reach()?.consistent;
        match self.until {
            Some(Target::Time(last)) => time > last,
            Some(Target::Lsn(last)) => lsn > last,
            Some(Target::BeforeXid(next)) => xid == next,
            Some(_) => consistent().is_some_and(|consistent| lsn >= consistent),
            None => false,
        }
    }

    fn wants(&self, time: Time, mut xids: impl Iterator<Item = Xid>) -> bool {
        self.since.is_none_or(|since| time >= since)
            && (self.xids.is_empty() || xids.any(|xid| self.xids.contains(&xid)))
    }

    /// Visits the commits in their order, until `visit` breaks or fails.
    pub fn for_each(
        &self,
        mut visit: impl FnMut(Commit) -> Result<ControlFlow<()>>,
    ) -> Result<Covered> {
        let (replay, faults) = (self.replay()?, self.cluster.condition().faults.clone());
        // The checkpoint's time is cut to the second.
        let start = Time::from_unix_seconds(replay.checkpoint().unix_time.saturating_add(1));
        let reaches_back = self.since.is_none_or(|since| since <= start);
        // One for each unbroken stretch, oldest first.
        let mut replays = if reaches_back { replay.past(u64::MAX)? } else { Vec::new() };
        replays.push(replay.clone());
        let mut lister =
            Lister::new(&self.cluster, &replays, self.database.as_deref(), &self.tables)?;
        commits::for_each(&replays, |commit| {
            if self.ends_before(commit.xid, commit.lsn, commit.time) {
                return Ok(ControlFlow::Break(()));
            }
            let xids = [commit.xid].into_iter().chain(commit.subtransactions.iter().copied());
            let is_wanted = self.wants(commit.time, xids);
            lister
                .describe(commit)?
                .filter(|_| is_wanted)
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

/// What only the other crates may call.
#[ext(HistoryInternals)]
pub impl History {
    /// Its files.
    fn storage(&self) -> &Arc<Storage> {
        self.cluster.storage()
    }
}

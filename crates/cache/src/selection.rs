//! Which blocks a job is about.

mod names;
mod rewritten;

use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use easy_ext::ext;
use pgsluice_base::{Error, Result, remedy};
use pgsluice_cluster::{Cluster, ClusterInternals, DatabaseInternals};
use pgsluice_format::Oid;
use pgsluice_format::relation::Fork;
use pgsluice_storage::StoredFork;

pub(crate) use self::names::Names;
use crate::target::{Target, count_blocks};
use crate::{HotSet, HotSetInternals};

/// Blocks of a cluster's relations. It starts as all of them, and each method narrows it.
#[derive(Clone, Debug)]
pub struct Selection {
    pub(crate) cluster: Cluster,
    database: Option<String>,
    patterns: Vec<String>,
    with_indexes: bool,
    is_alone: bool,
    fork: Option<Fork>,
    blocks: Option<(Bound<u32>, Bound<u32>)>,
    hot_set: Option<Arc<HotSet>>,
}

#[derive(Default)]
pub(crate) struct Resolved {
    pub(crate) targets: Vec<Target>,
    pub(crate) failures: Vec<Error>,
    /// What a hot set names and is no longer there.
    pub(crate) gone_forks: u64,
    pub(crate) gone_blocks: u64,
}

impl Selection {
    /// The whole cluster.
    pub fn new(cluster: &Cluster) -> Self {
        Self {
            cluster: cluster.clone(),
            database: None,
            patterns: Vec::new(),
            with_indexes: false,
            is_alone: false,
            fork: None,
            blocks: None,
            hot_set: None,
        }
    }

    /// One database, without the catalogs that all share.
    #[must_use]
    pub fn database(mut self, name: impl Into<String>) -> Self {
        self.database = Some(name.into());
        self
    }

    /// Adds the relations that match a name or a pattern as for `pg_dump -t`, with their partitions
    /// and TOAST. If no database is named, all are searched.
    #[must_use]
    pub fn relation(mut self, pattern: impl Into<String>) -> Self {
        self.patterns.push(pattern.into());
        self
    }

    /// Whether the named tables bring their indexes.
    #[must_use]
    pub fn indexes(mut self, yes: bool) -> Self {
        self.with_indexes = yes;
        self
    }

    /// One fork. Default: all of them.
    #[must_use]
    pub fn fork(mut self, fork: Fork) -> Self {
        self.fork = Some(fork);
        self
    }

    /// Some blocks of exactly one relation, without its TOAST, and of its main fork unless another
    /// is named. A bound past the end is an error.
    #[must_use]
    pub fn blocks(mut self, blocks: impl RangeBounds<u32>) -> Self {
        self.blocks = Some((blocks.start_bound().cloned(), blocks.end_bound().cloned()));
        self.is_alone = true;
        self
    }

    /// Only the blocks that are in the hot set. Those that no longer exist are skipped and counted.
    #[must_use]
    pub fn only(mut self, hot_set: HotSet) -> Self {
        self.hot_set = Some(Arc::new(hot_set));
        self
    }

    pub(crate) fn resolve(&self) -> Result<Resolved> {
        let (files, mut resolved) = (self.cluster.files(), Resolved::default());
        let database = self.database_oid()?;
        let only_fork = self.fork.or(self.blocks.map(|_| Fork::Main));
        let is_wanted = |fork: Fork| only_fork.is_none_or(|only| only == fork);
        let named = (!self.patterns.is_empty()).then(|| self.named_forks(&mut resolved.failures));
        let stored = match (named.transpose()?, &self.hot_set) {
            (Some(named), _) => named,
            (None, None) => files.list(database, &mut resolved.failures)?,
            (None, Some(hot_set)) => {
                let mut stored = Vec::new();
                for (locator, fork, runs) in hot_set.forks() {
                    if is_wanted(fork) && database.is_none_or(|only| only == locator.database) {
                        match files.find(locator, fork) {
                            Ok(Some(found)) => stored.push(found),
                            Ok(None) => {
                                resolved.gone_forks += 1;
                                resolved.gone_blocks += count_blocks(runs);
                            }
                            Err(error) => note_failure(&mut resolved.failures, error),
                        }
                    }
                }
                stored
            }
        };
        let segment_blocks = self.cluster.control().segment_pages;
        let whole = |stored: StoredFork| Target::whole(stored, segment_blocks);
        resolved.targets =
            stored.into_iter().filter(|stored| is_wanted(stored.fork)).map(whole).collect();
        if let Some(bounds) = self.blocks {
            narrow(&mut resolved.targets, bounds)?;
        }
        if let Some(hot_set) = &self.hot_set {
            hot_set.check_cluster(&self.cluster)?;
            for target in &mut resolved.targets {
                let wanted = hot_set.runs(target.stored.locator, target.stored.fork);
                target.keep_only(wanted);
                if self.blocks.is_none() {
                    resolved.gone_blocks += count_blocks(wanted) - count_blocks(&target.runs);
                }
            }
            resolved.targets.retain(|target| !target.runs.is_empty());
        }
        Ok(resolved)
    }

    fn database_oid(&self) -> Result<Option<Oid>> {
        let Some(name) = &self.database else { return Ok(None) };
        match self.cluster.databases().iter().find(|database| database.name.as_str() == name) {
            Some(database) => Ok(Some(database.oid)),
            None => {
                let refused = self
                    .cluster
                    .database(name)
                    .map(|database| Some(database.catalog().database.oid));
                refused.map_err(|error| self.may_lag(error))
            }
        }
    }

    fn may_lag(&self, error: Error) -> Error {
        if !self.cluster.files().is_unsettled() {
            return error;
        }
        let hint = format!(
            "if it is new, run CHECKPOINT on the server, as the catalogs on disk lag behind; otherwise {}",
            error.hint().unwrap_or("check the name")
        );
        error.with_hint(hint)
    }
}

/// For the other crates.
#[ext(SelectionInternals)]
pub impl Selection {
    /// Leaves out the partitions and TOAST of the named relations, as `pg_prewarm` does.
    fn alone(mut self) -> Selection {
        self.is_alone = true;
        self
    }
}

/// One tablespace that cannot be reached would otherwise be reported for each of its files.
pub(crate) fn note_failure(failures: &mut Vec<Error>, error: Error) {
    if failures.iter().all(|known| known.to_string() != error.to_string()) {
        failures.push(error);
    }
}

fn narrow(targets: &mut [Target], (first, last): (Bound<u32>, Bound<u32>)) -> Result<()> {
    let [target] = targets else {
        let count = targets.len();
        return Err(Error::invalid(format_args!(
            "a range of blocks needs one fork of one relation, and {count} are selected"
        ))
        .with_hint(remedy![
            "name one table, partition or index with ",
            Table,
            ", and its database with ",
            Database
        ]));
    };
    let count = i64::from(target.span().end);
    let number = |bound: Bound<u32>, step: i64| match bound {
        Bound::Included(block) => Some(i64::from(block)),
        Bound::Excluded(block) => Some(i64::from(block) + step),
        Bound::Unbounded => None,
    };
    let (first, last) = (number(first, 1), number(last, -1));
    if let Some((first, last)) = first.zip(last).filter(|(first, last)| last < first) {
        return Err(Error::invalid(format_args!(
            "the last block, {last}, lies before the first, {first}"
        ))
        .with_hint("write FIRST..LAST; both are included"));
    }
    if let Some(block) =
        [first, last].into_iter().flatten().find(|block| !(0..count).contains(block))
    {
        let there_are = if count == 0 {
            "it is empty".into()
        } else {
            format!("its blocks are 0..{}", count - 1)
        };
        return Err(Error::invalid(format_args!("block {block} is past the end of the relation"))
            .with_hint(there_are));
    }
    let run = first.unwrap_or(0) as u32..last.map_or(count, |last| last + 1) as u32;
    target.keep_only(&[run]);
    Ok(())
}

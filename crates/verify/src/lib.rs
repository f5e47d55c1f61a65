//! Internal to pgsluice, which re-exports it.
//! Checks a cluster or a backup, and tells what is wrong with it and what was not checked.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod contents;
mod findings;
mod index_check;
mod indexes;
mod manifest;
mod pages;
mod scope;
mod structure;
mod wal;

use std::path::PathBuf;
use std::time::Duration;

pub use findings::Finding;
use pgsluice_base::{Error, Progress, Result, Setting, remedy, threads};
use pgsluice_cluster::{Cluster, ClusterInternals};
use pgsluice_format::relation::Fork;
use pgsluice_storage::{LossInternals, OpenOptions, OpenOptionsInternals, Replayed};

use self::findings::Findings;
use self::manifest::Manifest;
use self::scope::Scope;

/// A verification that is ready to [`run`](Self::run). By default it takes the whole cluster.
#[derive(Clone, Debug)]
pub struct Verify {
    path: PathBuf,
    options: OpenOptions,
    database: Option<String>,
    patterns: Vec<String>,
    checksums_only: bool,
    indexes: bool,
    max_age: Option<Duration>,
    progress: Progress,
}

/// The outcome of a verification.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Verified {
    /// What is wrong. None means that all that was checked is sound.
    pub findings: Vec<Finding>,
    /// How many more findings there were than are listed.
    pub unlisted_findings: u64,
    /// What could not be checked, or was not asked for.
    pub not_checked: Vec<String>,
    /// The pages whose headers and checksums were checked.
    pub pages: u64,
    /// The live rows whose values were decoded.
    pub rows: u64,
    /// The files that were compared with `backup_manifest`, or with a repository's manifest.
    pub manifest_files: u64,
    /// How far the WAL can be replayed, if there was any to replay.
    pub recoverable: Option<Replayed>,
}

impl Verify {
    /// It opens the source itself, so that damage met on the way is a finding too.
    pub fn new(path: impl Into<PathBuf>, options: OpenOptions) -> Self {
        Self {
            path: path.into(),
            options,
            database: None,
            patterns: Vec::new(),
            checksums_only: false,
            indexes: false,
            max_age: None,
            progress: Progress::new(),
        }
    }

    /// Only this database.
    #[must_use]
    pub fn database(mut self, name: impl Into<String>) -> Self {
        self.database = Some(name.into());
        self
    }

    /// Only what matches a name or pattern, with its partitions, TOAST and indexes. May be repeated.
    #[must_use]
    pub fn relation(mut self, pattern: impl Into<String>) -> Self {
        self.patterns.push(pattern.into());
        self
    }

    /// Checks the WAL, the sizes of files, and page headers and checksums; not what is in the pages.
    #[must_use]
    pub fn checksums_only(mut self, yes: bool) -> Self {
        self.checksums_only = yes;
        self
    }

    /// Also checks that each B-tree is in order, agrees with its table, and has no unique key twice.
    #[must_use]
    pub fn indexes(mut self, yes: bool) -> Self {
        self.indexes = yes;
        self
    }

    /// Makes it a finding if the newest commit, abort or checkpoint that can be recovered is older.
    #[must_use]
    pub fn max_age(mut self, age: Duration) -> Self {
        self.max_age = Some(age);
        self
    }

    /// Reports to `progress`, and stops when that is cancelled.
    #[must_use]
    pub fn progress(mut self, progress: &Progress) -> Self {
        self.progress = progress.clone();
        self
    }

    /// Damage is a finding. An error means that the check itself could not be made.
    pub fn run(&self) -> Result<Verified> {
        self.run_and_show(|_| {})
    }

    /// Like [`run`](Self::run), and shows `on_open` the pool that it will read through.
    pub fn run_and_show(&self, on_open: impl FnOnce(&pgsluice_pool::Pool)) -> Result<Verified> {
        if self.checksums_only && self.indexes {
            return Err(Error::invalid("indexes cannot be checked by their checksums alone")
                .with_hint(remedy!["leave out ", ChecksumsOnly, " or ", Indexes]));
        }
        let (findings, mut verified) = (Findings::default(), Verified::default());
        let options = self.options.clone().progress(&self.progress).for_verification();
        let checked = Cluster::open(&self.path, options)
            .inspect(|cluster| on_open(cluster.pool()))
            .and_then(|cluster| self.check(&cluster, &findings, &mut verified));
        if findings.keep(checked, Finding::default())?.is_none() {
            verified
                .not_checked
                .push("all that comes after the damage which stopped the check".into());
        }
        findings.move_to(&mut verified);
        Ok(verified)
    }

    fn check(&self, cluster: &Cluster, findings: &Findings, verified: &mut Verified) -> Result<()> {
        verified.recoverable = cluster.replayed();
        wal::check(cluster, self.max_age, findings);
        let scope = Scope::new(self, cluster, findings, &mut verified.not_checked)?;
        let job = Job {
            cluster,
            scope: &scope,
            findings,
            progress: &self.progress,
            threads: self.options.thread_count(),
        };
        if !cluster.control().has_checksums {
            verified.not_checked.push("page checksums, as the cluster has none".into());
        }
        if cluster.storage().is_incremental {
            verified
                .not_checked
                .push("of earlier backups, the checksums in their manifests".into());
        }
        let manifest = if scope.is_whole && !self.checksums_only {
            Manifest::read(&job, verified)?
        } else {
            None
        };
        let checked = pages::check(&job, manifest.as_ref(), verified).and_then(|()| {
            if self.checksums_only {
                verified.not_checked.push(
                    "rows, B-trees and backup_manifest, as only checksums were asked for".into(),
                );
                return Ok(());
            }
            if manifest.is_none() && !(scope.is_whole && cluster.files().have_checksums()) {
                verified.not_checked.push(
                    "files other than relations and WAL, as no backup_manifest applies".into(),
                );
            }
            contents::check(&job, verified)?;
            if self.indexes {
                return indexes::check(&job, verified);
            }
            let what = format!(
                "whether indexes agree with their tables, as {} was not given",
                Setting::Indexes
            );
            verified.not_checked.push(what);
            Ok(())
        });
        job.take_losses();
        checked.and_then(|()| cluster.check_unchanged())
    }
}

/// What the stages share.
struct Job<'a> {
    cluster: &'a Cluster,
    scope: &'a Scope,
    findings: &'a Findings,
    progress: &'a Progress,
    threads: usize,
}

impl Job<'_> {
    fn take_losses(&self) {
        let losses = self.cluster.losses();
        self.findings.add_unlisted(losses.unlisted);
        for loss in losses.listed {
            let block = loss.error().place().block.unwrap_or(0);
            let locator = loss.locator();
            self.findings.add(
                loss.error(),
                locator
                    .map(|locator| self.scope.place(locator, Fork::Main, block))
                    .unwrap_or_default(),
            );
        }
    }

    /// Each thread takes items from one queue. Returns the sum of what they return.
    fn share<T: Send>(
        &self,
        items: Vec<T>,
        work: impl Fn(&mut dyn Iterator<Item = T>) -> Result<u64> + Sync,
    ) -> Result<u64> {
        threads::share(self.threads, items, work).into_iter().sum()
    }
}

//! A cluster's relation files by their numbers, with no catalog.

mod listing;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use pgsluice_base::{Error, Result};
use pgsluice_format::Oid;
use pgsluice_format::relation::{
    DEFAULT_TABLESPACE, Fork, GLOBAL_TABLESPACE, Locator, SegmentName,
};
use pgsluice_io::File;
use pgsluice_pool::FileId;
use pgsluice_redo::Base;
use pgsluice_source::Visitor;
use pgsluice_source::output::SourceFolders;

use super::{RelationFile, Storage, find, list};

pub struct Files(pub Arc<Storage>);

/// The segments of one fork as they lie there, each with its number.
#[derive(Clone)]
pub struct StoredFork {
    pub locator: Locator,
    pub fork: Fork,
    pub segments: Vec<(u32, Arc<dyn File>)>,
}

fn oids(names: Vec<String>) -> impl Iterator<Item = Oid> {
    names.into_iter().filter_map(|name| name.parse().ok().map(Oid))
}

impl Files {
    pub fn is_unsettled(&self) -> bool {
        self.0.is_unsettled
    }

    pub fn source_folders(&self) -> SourceFolders {
        self.0.source_folders()
    }

    /// Every fork of one database, or of the cluster, in order. A tablespace that cannot be reached
    /// goes to `failures`.
    pub fn list(
        &self,
        database: Option<Oid>,
        failures: &mut Vec<Error>,
    ) -> Result<Vec<StoredFork>> {
        let mut forks = self.list_stored(database, failures)?;
        if let Some(replay) = &self.0.replay {
            let logged = replay
                .changed_forks()
                .filter(|(locator, _)| database.is_none_or(|only| only == locator.database));
            let keys: BTreeSet<_> =
                forks.drain(..).map(|stored| (stored.locator, stored.fork)).chain(logged).collect();
            forks.extend(
                keys.into_iter().filter_map(|(locator, fork)| self.find(locator, fork).ok()?),
            );
        }
        forks.sort_by_key(|fork| (fork.locator.database, fork.locator, fork.fork));
        Ok(forks)
    }

    /// Like `list`, before any replay.
    pub fn list_stored(
        &self,
        database: Option<Oid>,
        failures: &mut Vec<Error>,
    ) -> Result<Vec<StoredFork>> {
        let mut forks = Vec::new();
        if database.is_none() {
            forks = self.list_folder(GLOBAL_TABLESPACE, Oid(0))?;
        }
        let users = oids(list(&self.0.root.join("pg_tblspc"))?);
        for tablespace in [DEFAULT_TABLESPACE].into_iter().chain(users) {
            match self.0.tablespace_folder(tablespace).and_then(|folder| list(&folder)) {
                Err(error) if tablespace == DEFAULT_TABLESPACE => return Err(error),
                Err(error) => failures.push(error),
                Ok(names) => {
                    for oid in oids(names).filter(|oid| database.is_none_or(|only| only == *oid)) {
                        forks.extend(self.list_folder(tablespace, oid)?);
                    }
                }
            }
        }
        Ok(forks)
    }

    pub fn list_folder(&self, tablespace: Oid, database: Oid) -> Result<Vec<StoredFork>> {
        let folder = self.0.folder(tablespace, database)?;
        let mut forks: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for name in list(&folder)? {
            if let Some(SegmentName { file_number, fork, segment }) = SegmentName::parse(&name)
                && let Some(file) = find(&folder, &name)?
            {
                forks.entry((file_number, fork)).or_default().push((segment, file));
            }
        }
        let stored = forks.into_iter().map(|((file_number, fork), mut segments)| {
            segments.sort_by_key(|(number, _)| *number);
            StoredFork { locator: Locator { tablespace, database, file_number }, fork, segments }
        });
        Ok(stored.collect())
    }

    /// None if there is no such file, as when its relation or tablespace was dropped.
    pub fn find(&self, locator: Locator, fork: Fork) -> Result<Option<StoredFork>> {
        let is_built_in = [DEFAULT_TABLESPACE, GLOBAL_TABLESPACE].contains(&locator.tablespace);
        let is_logged = self
            .0
            .replay
            .as_ref()
            .is_some_and(|replay| replay.creates_tablespace(locator.tablespace));
        if !is_built_in && !is_logged && !self.0.tablespaces.exists(locator.tablespace)? {
            return Ok(None);
        }
        let segments: Vec<_> = (0..).zip(self.0.segments(locator, fork)?).collect();
        Ok((!segments.is_empty()).then_some(StoredFork { locator, fork, segments }))
    }

    /// The fork as scans read it, through the pool.
    pub fn open(&self, locator: Locator, fork: Fork) -> Result<Arc<RelationFile>> {
        self.0.relation(locator, fork)
    }

    /// Notes segments that are missing or short, and reads none.
    pub fn check_sizes(&self, locator: Locator, fork: Fork) -> Result<()> {
        RelationFile::segments(&self.0, locator, fork).map(drop)
    }

    /// Any file, by its path in the data directory.
    pub fn by_path(&self, path: &str) -> Result<Option<Arc<dyn File>>> {
        let in_tablespace = path.strip_prefix("pg_tblspc/").and_then(|rest| rest.split_once('/'));
        match in_tablespace.and_then(|(oid, rest)| Some((Oid(oid.parse().ok()?), rest))) {
            Some((oid, rest)) => find(&self.0.tablespaces.folder(oid)?, rest),
            None => find(&self.0.root, path),
        }
    }

    /// See [`pgsluice_source::Folder::stream_packed`].
    pub fn stream_packed(&self, visit: &mut Visitor<'_>) -> Result<()> {
        self.0.root.stream_packed(visit)
    }

    /// The path of the segment that holds a block.
    pub fn path_of(&self, locator: Locator, fork: Fork, block: u32) -> String {
        self.0.name(locator, fork, block / self.0.control.segment_pages)
    }

    /// Which fork each file in the pool is.
    pub fn opened(&self) -> Vec<(FileId, Locator, Fork)> {
        let relations = self.0.relations.lock();
        let with_pages = relations.iter().filter(|(_, file)| file.page_count() > 0);
        with_pages.map(|((locator, fork), file)| (file.id(), *locator, *fork)).collect()
    }
}

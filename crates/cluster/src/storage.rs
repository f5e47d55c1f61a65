//! The cluster's files, opened in the pool: relations, transaction logs and relation maps.

mod identify;
mod relation_file;
mod tablespaces;

use std::collections::HashMap;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use pgsluice_format::control::Control;
use pgsluice_format::relation::{
    DEFAULT_TABLESPACE, Fork, GLOBAL_TABLESPACE, Locator, SegmentName,
};
use pgsluice_format::slru::Slru;
use pgsluice_format::{Oid, PAGE_SIZE, relmap};
use pgsluice_io::File;
use pgsluice_pool::{FileOptions, Pool, PoolFile, PoolOptions};
use pgsluice_source::Folder;
pub use relation_file::RelationFile;
pub(crate) use tablespaces::Tablespaces;

use crate::{Error, Result};

pub(crate) struct Storage {
    pub(crate) root: Folder,
    pub(crate) control: Control,
    pub(crate) pool: Pool,
    pub(crate) tablespaces: Tablespaces,
    /// A file stays open for good, so that its pages stay in the pool from one scan to the next.
    relations: Opened<(Locator, Fork), RelationFile>,
    slru_segments: Opened<(Slru, u32), PoolFile>,
}

struct Opened<K, V>(Mutex<HashMap<K, Arc<V>>>);

impl<K: Hash + Eq, V> Opened<K, V> {
    /// The lock is not held while opening, which may be slow. Of two who race, the first wins.
    fn get(&self, key: K, open: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(opened) = lock().get(&key) {
            return Ok(opened.clone());
        }
        let opened = Arc::new(open()?);
        Ok(lock().entry(key).or_insert(opened).clone())
    }
}

impl Storage {
    pub(crate) fn open(path: &Path, pool: PoolOptions) -> Result<Self> {
        let (root, control) = identify::identify(path)?;
        Ok(Self {
            tablespaces: Tablespaces::new(&root)?,
            root,
            control,
            pool: Pool::new(pool.page_size(PAGE_SIZE))?,
            relations: Opened(Mutex::default()),
            slru_segments: Opened(Mutex::default()),
        })
    }

    /// Where a database keeps its files in a tablespace.
    pub(crate) fn folder(&self, tablespace: Oid, database: Oid) -> Result<Folder> {
        let parent = match tablespace {
            GLOBAL_TABLESPACE => return Ok(self.root.join("global")),
            DEFAULT_TABLESPACE => self.root.join("base"),
            _ => {
                self.tablespaces.folder(tablespace)?.join(self.control.version.tablespace_folder())
            }
        };
        Ok(parent.join(database.to_string()))
    }

    pub(crate) fn source_folders(&self) -> Vec<PathBuf> {
        let oids = self.root.join("pg_tblspc").list().unwrap_or_default();
        let links = oids.iter().map(|oid| self.root.join("pg_tblspc").join(oid));
        let folders = links
            .chain(self.tablespaces.relocated())
            .chain([self.root.clone(), self.root.join("pg_wal")]);
        folders.filter_map(|folder| folder.location().canonicalize().ok()).collect()
    }

    /// The files of a fork as they lie there, up to the first that is missing.
    pub(crate) fn segments(&self, locator: Locator, fork: Fork) -> Result<Vec<Arc<dyn File>>> {
        let folder = self.folder(locator.tablespace, locator.database)?;
        let name = |segment: u32| {
            SegmentName { file_number: locator.file_number, fork, segment }.to_string()
        };
        (0..).map_while(|segment| find(&folder, &name(segment)).transpose()).collect()
    }

    pub(crate) fn relation(&self, locator: Locator, fork: Fork) -> Result<Arc<RelationFile>> {
        self.relations.get((locator, fork), || RelationFile::open(self, locator, fork))
    }

    pub(crate) fn slru_segment(&self, slru: Slru, segment: u32) -> Result<Arc<PoolFile>> {
        self.slru_segments.get((slru, segment), || {
            let path = slru.segment_path(segment);
            let file = find(&self.root, &path)?.ok_or_else(|| missing(&self.root, &path))?;
            Ok(self.pool.open_files(vec![file], FileOptions::new())?)
        })
    }

    pub(crate) fn relation_map(&self, tablespace: Oid, database: Oid) -> Result<HashMap<Oid, Oid>> {
        let folder = self.folder(tablespace, database)?;
        let bytes =
            read(&folder, relmap::FILE_NAME)?.ok_or_else(|| missing(&folder, relmap::FILE_NAME))?;
        relmap::parse(&bytes, self.control.version).map_err(|error| {
            Error::damaged(error).within(folder.location().join(relmap::FILE_NAME).display())
        })
    }
}

pub(crate) fn find(folder: &Folder, name: &str) -> Result<Option<Arc<dyn File>>> {
    folder.file(name).map_err(|error| Error::reading(&folder.location().join(name), &error))
}

pub(crate) fn read(folder: &Folder, name: &str) -> Result<Option<Vec<u8>>> {
    folder.read(name).map_err(|error| Error::reading(&folder.location().join(name), &error))
}

pub(crate) fn list(folder: &Folder) -> Result<Vec<String>> {
    folder.list().map_err(|error| Error::reading(&folder.location(), &error))
}

fn missing(folder: &Folder, name: &str) -> Error {
    Error::damaged(format_args!("{} is missing", folder.location().join(name).display()))
}

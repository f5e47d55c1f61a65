//! Every file of a data directory, whatever it holds.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pgsluice_base::{Error, Result};
use pgsluice_format::Oid;
use pgsluice_format::relation::{
    DEFAULT_TABLESPACE, Fork, GLOBAL_TABLESPACE, Locator, SegmentName,
};
use pgsluice_io::File;
use pgsluice_source::{Folder, Input, damaged};

use crate::Files;
use crate::storage::list;

/// Far deeper than PostgreSQL's own folders. Links may lead in a circle.
const MAX_DEPTH: usize = 16;

impl Files {
    /// Like `by_path`, for a name that need not be UTF-8.
    pub fn by_raw_path(&self, path: &Path) -> Result<Option<Arc<dyn File>>> {
        let folder = self.folder_at(path.parent().unwrap_or(path))?;
        let name = path.file_name().unwrap_or_default();
        folder.file(name).map_err(|error| Error::reading(&folder.location().join(name), &error))
    }

    /// Whether [`whole`](Self::whole) checks a file against a checksum that was stored with it.
    pub fn have_checksums(&self) -> bool {
        self.0.root.has_checksums()
    }

    /// A file that is to be read once, from start to end.
    pub fn whole(&self, path: &Path) -> Result<Option<Input>> {
        let folder = self.folder_at(path.parent().unwrap_or(path))?;
        let name = path.file_name().unwrap_or_default();
        folder
            .whole(name)
            .map_err(|error| damaged(&folder.location().join(name).to_string_lossy(), &error))
    }

    /// The path of a segment within the data directory.
    pub fn relative_path(&self, locator: Locator, fork: Fork, segment: u32) -> PathBuf {
        let Locator { tablespace, database, file_number } = locator;
        let folder = match tablespace {
            GLOBAL_TABLESPACE => "global".to_owned(),
            DEFAULT_TABLESPACE => format!("base/{database}"),
            _ => {
                format!("pg_tblspc/{tablespace}/{}/{database}", self.0.control.tablespace_folder())
            }
        };
        Path::new(&folder).join(SegmentName { file_number, fork, segment }.to_string())
    }

    /// The paths of all files that `is_known` does not accept, nor any folder above them. It gets
    /// names that are not UTF-8 as `to_string_lossy` gives them.
    pub fn others(&self, is_known: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
        let (mut waiting, mut others) = (vec![PathBuf::new()], Vec::new());
        while let Some(path) = waiting.pop() {
            let names = list(&self.folder_at(&path)?)?;
            if names.is_empty() && matches!(self.by_raw_path(&path), Ok(Some(_))) {
                others.push(path);
            } else if path.iter().count() < MAX_DEPTH {
                let inside = names.iter().map(|name| path.join(name));
                waiting.extend(inside.filter(|path| !is_known(path)));
            }
        }
        others.sort();
        Ok(others)
    }

    /// A tablespace may have been moved.
    fn folder_at(&self, path: &Path) -> Result<Folder> {
        let mut parts = path.strip_prefix("pg_tblspc").unwrap_or(Path::new("")).iter();
        match parts.next().and_then(|oid| oid.to_str()?.parse().ok()) {
            Some(oid) => Ok(self.0.tablespaces.folder(Oid(oid))?.join(parts.as_path())),
            None => Ok(self.0.root.join(path)),
        }
    }
}

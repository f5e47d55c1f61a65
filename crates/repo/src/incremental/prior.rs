//! A backup that another builds on.
//!
//! Blocks that no file of a chain has are zeros by right, so only a manifest shows that one was cut.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_io::File;
use pgsluice_source::Folder;
use serde::Deserialize;

pub(super) const MANIFEST: &str = "backup_manifest";

#[derive(Clone)]
pub struct Prior {
    /// The backup, or one of its tablespaces.
    pub folder: Folder,
    /// Where its manifest has that folder.
    place: PathBuf,
    root: Folder,
    sizes: Arc<OnceLock<Result<HashMap<PathBuf, u64>>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    files: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    path: Option<String>,
    #[serde(rename = "Encoded-Path")]
    encoded_path: Option<String>,
    size: u64,
}

impl Prior {
    pub(super) fn new(root: Folder) -> Self {
        Self { folder: root.clone(), place: PathBuf::new(), root, sizes: Arc::default() }
    }

    /// What the backup had at `place`, and what now lies in `folder`.
    #[must_use]
    pub fn part(&self, place: &str, folder: Folder) -> Self {
        Self { folder, place: place.into(), ..self.clone() }
    }

    pub(super) fn file(&self, path: &Path) -> Result<Option<Arc<dyn File>>> {
        let found = self.folder.file(path);
        let Some(file) = found.map_err(|it| Error::reading(&self.folder.location(), &it))? else {
            return Ok(None);
        };
        let sizes = self.sizes.get_or_init(|| self.read_sizes()).as_ref().map_err(Clone::clone)?;
        match sizes.get(&self.place.join(path)) {
            Some(size) if *size != file.size() => Err(Error::damaged(format_args!(
                "{} has {} bytes, and its {MANIFEST} says {size}; a later backup builds on it",
                file.name(),
                file.size()
            ))
            .at_file(file.name())),
            _ => Ok(Some(file)),
        }
    }

    fn read_sizes(&self) -> Result<HashMap<PathBuf, u64>> {
        let location = self.root.location().join(MANIFEST);
        let reading = |error| Error::reading(&location, &error);
        let Some(file) = self.root.file(MANIFEST).map_err(reading)? else {
            return Ok(HashMap::new());
        };
        let manifest: Manifest = serde_json::from_slice(&file.read_all().map_err(reading)?)
            .map_err(|error| Error::damaged(error).in_file(&location))?;
        let sized = |entry: Entry| {
            let decoded = || String::from_utf8(hex::decode(entry.encoded_path?).ok()?).ok();
            Some((entry.path.or_else(decoded)?.into(), entry.size))
        };
        Ok(manifest.files.into_iter().filter_map(sized).collect())
    }
}

//! A folder of the file system.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pgsluice_io::{File, OpenFiles, OsFile};

use crate::Store;

pub(crate) struct Directory {
    /// Absolute, so that a later change of the working directory does no harm.
    root: PathBuf,
    open_files: Arc<OpenFiles>,
}

impl Directory {
    pub(crate) fn new(root: PathBuf, open_files: Arc<OpenFiles>) -> Self {
        Self { root, open_files }
    }
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

impl Store for Directory {
    fn file(&self, path: &Path) -> io::Result<Option<Arc<dyn File>>> {
        let file = unless_missing(OsFile::find(self.location(path), &self.open_files))?;
        Ok(file.map(|file| Arc::new(file) as Arc<dyn File>))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let entries = unless_missing(self.location(folder).read_dir())?;
        (entries.into_iter().flatten())
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect()
    }

    fn outside_link(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        let path = self.location(path);
        match path.canonicalize() {
            Ok(target) => Ok(Some(target).filter(|target| !target.starts_with(&self.root))),
            // A link to nothing, or to a place that we may not see, still says where it led.
            Err(error) => path.read_link().map(Some).or_else(|_| unless_missing(Err(error))),
        }
    }

    fn location(&self, path: &Path) -> PathBuf {
        self.root.components().chain(path.components()).collect()
    }

    fn holdings(&self) -> Vec<PathBuf> {
        vec![self.root.clone()]
    }
}

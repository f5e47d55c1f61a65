//! Internal to pgsluice, with no stable interface: a data directory as named, read-only files.

#![forbid(unsafe_code)]

mod directory;
mod origin;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use origin::{is_original, tablespace_map};
use pgsluice_io::{File, OpenFiles};

/// What holds the files. A missing file or folder is no error: copies lose their empty folders.
trait Store: Send + Sync {
    fn file(&self, path: &Path) -> io::Result<Option<Arc<dyn File>>>;

    fn list(&self, folder: &Path) -> io::Result<Vec<String>>;

    /// Where `path` leads, if it is a link that leaves the store.
    fn outside_link(&self, path: &Path) -> io::Result<Option<PathBuf>>;

    /// The path to show to a person.
    fn location(&self, path: &Path) -> PathBuf;
}

/// A folder of a source. It offers no way to write.
#[derive(Clone)]
pub struct Folder {
    store: Arc<dyn Store>,
    path: PathBuf,
    open_files: Arc<OpenFiles>,
}

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::open_with(path, Arc::default())
    }

    /// Opens a folder somewhere else that shares this one's limit on open files.
    pub fn open_another(&self, path: &Path) -> io::Result<Self> {
        Self::open_with(path, self.open_files.clone())
    }

    fn open_with(path: &Path, open_files: Arc<OpenFiles>) -> io::Result<Self> {
        let store = Arc::new(directory::Directory::open(path, open_files.clone())?);
        Ok(Self { store, path: PathBuf::new(), open_files })
    }

    #[must_use]
    pub fn join(&self, name: impl AsRef<Path>) -> Self {
        Self { path: self.path.join(name), ..self.clone() }
    }

    pub fn file(&self, name: &str) -> io::Result<Option<Arc<dyn File>>> {
        self.store.file(&self.path.join(name))
    }

    /// The whole of a small file.
    pub fn read(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        /// Far above any control file, label or map; a stray huge file must not take all memory.
        const MAX_BYTES: u64 = 16 << 20;
        match self.file(name)? {
            Some(file) if file.size() > MAX_BYTES => Err(io::ErrorKind::FileTooLarge.into()),
            file => file.map(|file| file.read_all()).transpose(),
        }
    }

    pub fn read_text(&self, name: &str) -> io::Result<Option<String>> {
        Ok(self.read(name)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// The names in this folder, sorted.
    pub fn list(&self) -> io::Result<Vec<String>> {
        let mut names = self.store.list(&self.path)?;
        names.sort_unstable();
        Ok(names)
    }

    /// Where this folder really is, if it is a link that leaves the source. In a copy of a cluster
    /// such a link still leads to the original's live files.
    pub fn outside_link(&self) -> io::Result<Option<PathBuf>> {
        self.store.outside_link(&self.path)
    }

    pub fn location(&self) -> PathBuf {
        self.store.location(&self.path)
    }
}

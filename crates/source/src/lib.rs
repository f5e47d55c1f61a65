//! Internal to pgsluice, with no stable interface: a data directory, a tar backup or a WAL archive
//! as named, read-only files.

#![forbid(unsafe_code)]

mod archive;
mod backup;
mod codec;
mod directory;
mod holes;
mod origin;
pub mod output;
mod section;
pub mod wal_files;

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use holes::padded;
pub use origin::{is_original, running_server, tablespace_map};
use pgsluice_base::{Progress, Result, Scratch};
use pgsluice_io::{File, OpenFiles};
pub use section::FileReader;

use crate::archive::Top;

/// What holds the files. A missing file or folder is no error: copies lose their empty folders.
trait Store: Send + Sync {
    fn file(&self, path: &Path) -> io::Result<Option<Arc<dyn File>>>;

    fn list(&self, folder: &Path) -> io::Result<Vec<String>>;

    /// Where `path` leads, if it is a link that leaves the store.
    fn outside_link(&self, path: &Path) -> io::Result<Option<PathBuf>>;

    /// The path to show to a person.
    fn location(&self, path: &Path) -> PathBuf;

    /// The files and folders of the file system that it is made of.
    fn holdings(&self) -> Vec<PathBuf>;

    /// Hands over the contents of every file that only a pass through a compressed archive can
    /// reach, without keeping them.
    fn stream_packed(&self, _visit: &mut Visitor<'_>) -> Result<()> {
        Ok(())
    }
}

/// Gets a file's location and its contents.
pub type Visitor<'a> = dyn FnMut(&Path, &mut dyn io::Read) -> Result<()> + 'a;

/// What the folders of one source share.
pub struct Workspace {
    pub scratch: Arc<Scratch>,
    pub progress: Progress,
    open_files: Arc<OpenFiles>,
}

impl Workspace {
    pub fn new(temp_dir: Option<PathBuf>, progress: Progress) -> Arc<Self> {
        Arc::new(Self {
            scratch: Arc::new(Scratch::new(temp_dir)),
            progress,
            open_files: Arc::default(),
        })
    }

    /// What was stored there in scratch.
    fn scratch_file(&self, bytes: Range<u64>, name: String) -> Arc<dyn File> {
        Arc::new(section::Section { file: self.scratch.clone(), bytes, name })
    }
}

/// A folder of a source. It offers no way to write.
#[derive(Clone)]
pub struct Folder {
    store: Arc<dyn Store>,
    path: PathBuf,
    workspace: Arc<Workspace>,
}

impl Folder {
    /// A folder, a tar file, a folder inside one, or a folder that holds the tar files of
    /// `pg_basebackup`.
    pub fn open(path: &Path, workspace: &Arc<Workspace>) -> io::Result<Self> {
        let Some(archive) = path.ancestors().skip(1).find(|above| above.is_file()) else {
            return Self::open_at(path, Top::Archive, workspace);
        };
        let inside = path.strip_prefix(archive).expect("it is an ancestor");
        let folder = Self::open_at(archive, Top::Archive, workspace)?.join(inside);
        if folder.list()?.is_empty() { Err(io::ErrorKind::NotFound.into()) } else { Ok(folder) }
    }

    /// Like `open`, but a tar file stands for the one data directory in it.
    pub fn open_cluster(path: &Path, workspace: &Arc<Workspace>) -> io::Result<Self> {
        match path.exists() {
            true => Self::open_at(path, Top::DataDirectory, workspace),
            false => Self::open(path, workspace),
        }
    }

    fn open_at(path: &Path, top: Top, workspace: &Arc<Workspace>) -> io::Result<Self> {
        let path = path.canonicalize()?;
        let store: Arc<dyn Store> = match backup::Backup::find(&path, top, workspace)? {
            Some(backup) => Arc::new(backup),
            None => Arc::new(directory::Directory::open(path, workspace.open_files.clone())?),
        };
        Ok(Self { store, path: PathBuf::new(), workspace: workspace.clone() })
    }

    pub fn workspace(&self) -> &Arc<Workspace> {
        &self.workspace
    }

    pub fn holdings(&self) -> Vec<PathBuf> {
        self.store.holdings()
    }

    pub fn stream_packed(&self, visit: &mut Visitor<'_>) -> Result<()> {
        self.store.stream_packed(visit)
    }

    #[must_use]
    pub fn join(&self, name: impl AsRef<Path>) -> Self {
        Self { path: self.path.join(name), ..self.clone() }
    }

    pub fn file(&self, name: impl AsRef<Path>) -> io::Result<Option<Arc<dyn File>>> {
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

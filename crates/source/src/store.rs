//! What holds a source's files.

use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_io::File;

use crate::{Deferred, FileReader, section};

/// Bytes that can only be read from their start.
pub type Input = Box<dyn Read + Send>;

/// Gets a file's location and its contents.
pub type Visitor<'a> = dyn FnMut(&Path, &mut dyn Read) -> Result<()> + 'a;

/// A missing file or folder is no error: copies lose their empty folders.
pub trait Store: Send + Sync {
    fn file(&self, path: &Path) -> io::Result<Option<Arc<dyn File>>>;

    fn list(&self, folder: &Path) -> io::Result<Vec<String>>;

    /// The path to show to a person.
    fn location(&self, path: &Path) -> PathBuf;

    /// The files and folders of the file system that it is made of.
    fn holdings(&self) -> Vec<PathBuf>;

    /// Where `path` leads, if it is a link that leaves the store.
    fn outside_link(&self, _path: &Path) -> io::Result<Option<PathBuf>> {
        Ok(None)
    }

    /// Hands over the contents of every file that only a pass through a compressed archive can
    /// reach, without keeping them.
    fn stream_packed(&self, _visit: &mut Visitor<'_>) -> Result<()> {
        Ok(())
    }

    fn is_remote(&self) -> bool {
        false
    }

    /// These files will soon be looked for.
    fn expect(&self, _paths: &[PathBuf]) {}

    /// Whether `whole` checks each file against a checksum that was stored with it.
    fn has_checksums(&self) -> bool {
        false
    }

    /// A file that is to be read once, from start to end.
    fn whole(&self, path: &Path) -> io::Result<Option<Input>> {
        Ok(self.file(path)?.map(|file| Box::new(FileReader::whole(file)) as Input))
    }

    /// Bytes that a manifest says are there. If they are not, that shows when they are read.
    fn part(&self, path: &Path, bytes: Range<u64>) -> Arc<dyn File> {
        let (location, size) = (self.location(path), bytes.end - bytes.start);
        let name = location.display().to_string();
        let error = match self.file(path) {
            Ok(Some(file)) if file.size() >= bytes.end => return section(file, bytes, name),
            Ok(Some(file)) => Error::damaged(format_args!(
                "{name} is cut off: it has {} bytes, and should have at least {}",
                file.size(),
                bytes.end
            )),
            Ok(None) => Error::damaged(format_args!("{name} is missing")),
            Err(error) => Error::reading(&location, &error),
        };
        let error = error.at_file(location);
        Deferred::file(name, size, None, move || Err(error.clone()))
    }

    /// The paths within `folder` that sort after `after`, down to one subfolder deep.
    fn list_after(&self, folder: &Path, after: &str) -> io::Result<Vec<String>> {
        let mut paths = Vec::new();
        for name in self.list(folder)? {
            if name.as_str() > after || after.starts_with(&name) {
                let inner = self.list(&folder.join(&name))?;
                paths.extend(inner.iter().map(|inner| format!("{name}/{inner}")));
                paths.extend(inner.is_empty().then_some(name));
            }
        }
        paths.retain(|path| path.as_str() > after);
        Ok(paths)
    }
}

/// Like `Path::join`, and adds no slash for an empty path.
pub fn below(top: &Path, path: &Path) -> PathBuf {
    path.components().fold(top.to_owned(), |joined, part| joined.join(part))
}

//! One tar file. A plain one is read in place. Of a compressed one, the pass that lists it keeps
//! what nearly every command needs, and the rest is unpacked when it is read; see `packed`.
//!
//! The names of entries are only ever looked up. None becomes the name of a file.

mod index;
mod packed;
mod sparse;

use std::io::{self, Read};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pgsluice_base::{Error, Progress, ProgressInternals, Result};
use pgsluice_io::{File, OsFile, TryOnce};

pub(crate) use self::index::Entry;
use self::index::Index;
use self::packed::Packed;
use crate::codec::{self, Codec};
use crate::section::{FileReader, Section};
use crate::{Visitor, Workspace};

const BLOCK_BYTES: u64 = 512;

/// What the names in an archive start from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Top {
    Archive,
    /// Whatever lies beside it is left out.
    DataDirectory,
}

pub(crate) struct Archive {
    top: Top,
    file: Arc<dyn File>,
    packed: Option<Arc<Packed>>,
    workspace: Arc<Workspace>,
    entries: TryOnce<Index>,
}

impl Archive {
    /// None if it is no tar file.
    pub(crate) fn open(
        path: &Path,
        top: Top,
        workspace: &Arc<Workspace>,
    ) -> io::Result<Option<Arc<Self>>> {
        if !path.is_file() {
            return Ok(None);
        }
        let (archive, mut header) = (Self::open_unchecked(path, top, workspace)?, Vec::new());
        let read = archive.reader(Progress::new())?.take(BLOCK_BYTES).read_to_end(&mut header);
        read.map_err(|error| io::Error::other(damaged(&*archive.file, &error)))?;
        Ok(header.get(257..262).is_some_and(|magic| magic == b"ustar").then_some(archive))
    }

    pub(crate) fn open_unchecked(
        path: &Path,
        top: Top,
        workspace: &Arc<Workspace>,
    ) -> io::Result<Arc<Self>> {
        let file: Arc<dyn File> = Arc::new(OsFile::find(path.to_owned(), &workspace.open_files)?);
        let packed = Codec::of(&file)?
            .map(|codec| Arc::new(Packed::new(file.clone(), codec, workspace.clone())));
        Ok(Arc::new(Self {
            top,
            file,
            packed,
            workspace: workspace.clone(),
            entries: TryOnce::default(),
        }))
    }

    fn reader(&self, progress: Progress) -> io::Result<Box<dyn Read + Send>> {
        match &self.packed {
            Some(packed) => packed.unpack(progress),
            None => Ok(Box::new(FileReader::new(self.file.clone()))),
        }
    }

    pub(crate) fn location(&self, name: &Path) -> PathBuf {
        Path::new(self.file.name()).components().chain(name.components()).collect()
    }

    fn entries(&self) -> io::Result<&Index> {
        let index = || match self.index() {
            Ok(index) if self.top == Top::DataDirectory => Ok(index::below_data_directory(index)),
            other => other.map_err(|error| damaged(&*self.file, &error)),
        };
        self.entries.get_or_make(index).map_err(io::Error::other)
    }

    fn index(&self) -> io::Result<Index> {
        let (about, workspace) = ((self.file.name(), self.packed.is_some()), &*self.workspace);
        if self.packed.is_some() {
            workspace.progress.expect(self.file.size());
            let mut archive = tar::Archive::new(self.reader(workspace.progress.clone())?);
            let index = index::collect(archive.entries()?, about, workspace)?;
            return index::check_end(archive.into_inner()).map(|()| index);
        }
        let mut archive = tar::Archive::new(FileReader::new(self.file.clone()));
        let index = index::collect(archive.entries_with_seek()?, about, workspace)?;
        index::check_end(archive.into_inner()).map(|()| index)
    }

    pub(crate) fn entry(&self, name: &Path) -> io::Result<Option<&Entry>> {
        Ok(self.entries()?.get(name))
    }

    pub(crate) fn file(&self, name: &Path) -> io::Result<Option<Arc<dyn File>>> {
        let shown = self.location(name).display().to_string();
        let (stored, holes) = match (self.entry(name)?.cloned(), &self.packed) {
            (Some(Entry::InScratch(bytes, holes)), _) => {
                (self.workspace.scratch_file(bytes, shown), holes)
            }
            (Some(Entry::Stored(bytes, holes)), Some(packed)) => (packed.file(bytes, shown), holes),
            (Some(Entry::Stored(bytes, holes)), None) => {
                (Arc::new(Section { file: self.file.clone(), bytes, name: shown }) as _, holes)
            }
            (Some(Entry::Link(target)), _) => {
                let error = Error::damaged(format_args!(
                    "{shown} is a link to {}, and not the file itself",
                    target.display()
                ));
                return Err(io::Error::other(error.with_hint("make the tar file with -h")));
            }
            (Some(Entry::Folder) | None, _) => return Ok(None),
        };
        Ok(Some(holes.iter().fold(stored, |stored, holes| holes.file(stored))))
    }

    pub(crate) fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let after = self.entries()?.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        let mut names: Vec<_> =
            after.map_while(|(name, _)| name.strip_prefix(folder).ok()?.iter().next()).collect();
        names.dedup();
        Ok(names.iter().map(|name| name.to_string_lossy().into_owned()).collect())
    }

    pub(crate) fn stream_packed(&self, visit: &mut Visitor<'_>) -> Result<()> {
        let Some(packed) = &self.packed else { return Ok(()) };
        let entries = self.entries().map_err(|error| damaged(&*self.file, &error))?;
        let stored = entries.iter().filter_map(|(name, entry)| match entry {
            Entry::Stored(bytes, holes) => Some((bytes.clone(), (self.location(name), holes))),
            _ => None,
        });
        packed.stream(stored.collect(), |(location, holes), contents| match holes {
            Some(holes) => visit(&location, &mut holes.reader(contents)),
            None => visit(&location, contents),
        })
    }
}

fn damaged(file: &dyn File, error: &io::Error) -> Error {
    if !codec::is_damage(error) {
        return Error::reading(Path::new(file.name()), error);
    }
    Error::damaged(format_args!("{} is cut off or damaged: {error}", file.name()))
}

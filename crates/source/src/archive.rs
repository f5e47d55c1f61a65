//! One tar file. A plain one is read in place. Of a compressed one, the pass that lists it keeps
//! what nearly every command needs, and the rest is unpacked when it is read; see `packed`.
//!
//! The names of entries are only ever looked up. None becomes the name of a file.

mod packed;

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::{Bound, Range};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use pgsluice_io::{File, OsFile};
use tar::EntryType;

use self::packed::Packed;
use crate::codec::Codec;
use crate::section::{FileReader, Section};
use crate::{Error, Progress, Result, Visitor, Workspace};

const BLOCK_BYTES: u64 = 512;
const FIRST_USER_OID: u32 = 16384;
/// Small relations are kept by the first pass, up to a total: that spares many commands a second.
const SMALL_BYTES: u64 = 128 << 10;
const MAX_SMALL_TOTAL_BYTES: u64 = 32 << 20;
/// PostgreSQL's other files are small, WAL apart. A huge one is a stranger.
const MAX_KEPT_OTHER_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub(crate) enum Entry {
    Folder,
    Link(PathBuf),
    /// In the tar file as it is, or as it is when unpacked.
    Stored(Range<u64>),
    InScratch(Range<u64>),
}

pub(crate) struct Archive {
    file: Arc<dyn File>,
    packed: Option<Arc<Packed>>,
    workspace: Arc<Workspace>,
    entries: OnceLock<Result<BTreeMap<PathBuf, Entry>>>,
}

impl Archive {
    /// None if it is no tar file.
    pub(crate) fn open(path: &Path, workspace: &Arc<Workspace>) -> io::Result<Option<Arc<Self>>> {
        if !path.is_file() {
            return Ok(None);
        }
        let (archive, mut header) = (Self::open_unchecked(path, workspace)?, Vec::new());
        let read = archive.reader(Progress::new())?.take(BLOCK_BYTES).read_to_end(&mut header);
        read.map_err(|error| io::Error::other(damaged(&*archive.file, &error)))?;
        Ok(header.get(257..262).is_some_and(|magic| magic == b"ustar").then_some(archive))
    }

    pub(crate) fn open_unchecked(path: &Path, workspace: &Arc<Workspace>) -> io::Result<Arc<Self>> {
        let file: Arc<dyn File> = Arc::new(OsFile::find(path.to_owned(), &workspace.open_files)?);
        let packed = Codec::of(&file)?
            .map(|codec| Arc::new(Packed::new(file.clone(), codec, workspace.clone())));
        Ok(Arc::new(Self { file, packed, workspace: workspace.clone(), entries: OnceLock::new() }))
    }

    fn reader(&self, progress: Progress) -> io::Result<Box<dyn Read + Send>> {
        match &self.packed {
            Some(packed) => packed.unpack(progress),
            None => Ok(Box::new(FileReader { file: self.file.clone(), position: 0 })),
        }
    }

    pub(crate) fn location(&self, name: &Path) -> PathBuf {
        Path::new(self.file.name()).components().chain(name.components()).collect()
    }

    fn entries(&self) -> io::Result<&BTreeMap<PathBuf, Entry>> {
        let index =
            || self.index().map(below_data_directory).map_err(|error| damaged(&*self.file, &error));
        self.entries.get_or_init(index).as_ref().map_err(|error| io::Error::other(error.clone()))
    }

    fn index(&self) -> io::Result<BTreeMap<PathBuf, Entry>> {
        let (index, mut after_end) = if self.packed.is_some() {
            self.workspace.progress.expect(self.file.size());
            let mut archive = tar::Archive::new(self.reader(self.workspace.progress.clone())?);
            (self.collect(archive.entries()?)?, archive.into_inner())
        } else {
            let mut archive =
                tar::Archive::new(FileReader { file: self.file.clone(), position: 0 });
            (self.collect(archive.entries_with_seek()?)?, Box::new(archive.into_inner()) as _)
        };
        // The library takes a missing end mark for the end. Reading on also checks the compressor's sum.
        if io::copy(&mut after_end, &mut io::sink())? < BLOCK_BYTES {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "its end is missing"));
        }
        Ok(index)
    }

    fn collect<R: Read>(
        &self,
        entries: tar::Entries<'_, R>,
    ) -> io::Result<BTreeMap<PathBuf, Entry>> {
        let (mut index, mut small_bytes) = (BTreeMap::new(), 0);
        for entry in entries {
            let mut entry = entry?;
            let (name, size, kind) =
                (plain(&entry.path()?), entry.size(), entry.header().entry_type());
            let link = entry.link_name()?.unwrap_or_default().into_owned();
            let described = match kind {
                EntryType::Directory => Entry::Folder,
                EntryType::Symlink => Entry::Link(link),
                EntryType::Link => index
                    .get(&plain(&link))
                    .cloned()
                    .ok_or_else(|| io::Error::other("a hard link leads nowhere"))?,
                EntryType::Regular | EntryType::Continuous
                    if self.packed.is_none()
                        || !is_worth_keeping(&name, size, &mut small_bytes) =>
                {
                    let start = entry.raw_file_position();
                    Entry::Stored(start..start.saturating_add(size))
                }
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    Entry::InScratch(packed::store_whole(&self.workspace, &mut entry, size)?)
                }
                _ => continue,
            };
            index.insert(name, described);
        }
        Ok(index)
    }

    pub(crate) fn entry(&self, name: &Path) -> io::Result<Option<&Entry>> {
        Ok(self.entries()?.get(name))
    }

    pub(crate) fn file(&self, name: &Path) -> io::Result<Option<Arc<dyn File>>> {
        let shown = self.location(name).display().to_string();
        Ok(match (self.entry(name)?.cloned(), &self.packed) {
            (Some(Entry::InScratch(bytes)), _) => {
                Some(self.workspace.scratch.section(bytes, shown))
            }
            (Some(Entry::Stored(bytes)), Some(packed)) => Some(packed.file(bytes, shown)),
            (Some(Entry::Stored(bytes)), None) => {
                Some(Arc::new(Section { file: self.file.clone(), bytes, name: shown }))
            }
            _ => None,
        })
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
            Entry::Stored(bytes) => Some((bytes.clone(), self.location(name))),
            _ => None,
        });
        packed.stream(stored.collect(), visit)
    }
}

fn damaged(file: &dyn File, error: &io::Error) -> Error {
    if error.raw_os_error().is_some() || error.get_ref().is_some_and(|inner| inner.is::<Error>()) {
        return Error::reading(Path::new(file.name()), error);
    }
    Error::damaged(format_args!("{} is cut off or damaged: {error}", file.name()))
}

fn plain(name: &Path) -> PathBuf {
    name.components()
        .filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir))
        .collect()
}

fn is_worth_keeping(name: &Path, size: u64, small_bytes: &mut u64) -> bool {
    let file_name = name.file_name().unwrap_or_default().to_string_lossy();
    let folder = name.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let number = file_name.split(['_', '.']).next().and_then(|digits| digits.parse::<u32>().ok());
    match number.filter(|_| folder == "global" || folder.parse::<u32>().is_ok()) {
        // Large objects are among the catalogs, and can be most of a database.
        Some(2613 | 2683) | Some(FIRST_USER_OID..) => {
            let is_small = size <= SMALL_BYTES && *small_bytes + size <= MAX_SMALL_TOTAL_BYTES;
            *small_bytes += if is_small { size } else { 0 };
            is_small
        }
        Some(_) => true,
        None => {
            size <= MAX_KEPT_OTHER_BYTES
                || file_name.bytes().take_while(u8::is_ascii_hexdigit).count() == 24
        }
    }
}

/// Takes off the leading folders of a tar that someone made of a data directory.
fn below_data_directory(index: BTreeMap<PathBuf, Entry>) -> BTreeMap<PathBuf, Entry> {
    let marks = index.keys().filter(|name| name.ends_with("global/pg_filenode.map"));
    let roots: Vec<PathBuf> =
        marks.filter_map(|name| Some(name.parent()?.parent()?.to_owned())).collect();
    match &roots[..] {
        [root] => index
            .into_iter()
            .filter_map(|(name, entry)| Some((name.strip_prefix(root).ok()?.to_owned(), entry)))
            .collect(),
        _ => index,
    }
}

//! Fetched ranges on the local disk, just as they are stored.
//!
//! An object has a folder, named by a hash, and each range is a file `START-END` in it. A file
//! appears whole or not at all, has a checksum for each 64 kB, and may vanish at any time. So any
//! number of processes can share the cache with no lock.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once, OnceLock};
use std::time::SystemTime;

use bytes::Bytes;
use parking_lot::Mutex;
use pgsluice_base::{Error, Result, remedy};
use sha1::{Digest, Sha1};

/// Nothing outside it is ever removed.
const FOLDER: &str = "pgsluice-objects-1";
const CHUNK_BYTES: u64 = 64 << 10;
const CHECKSUM_BYTES: u64 = 4;

#[derive(Clone)]
pub(crate) struct Cache(Arc<Shared>);

struct Shared {
    folder: PathBuf,
    max_bytes: u64,
    /// Of the bucket and its server.
    identity: String,
    /// What may be written before the folder is measured again.
    room: Mutex<u64>,
    warning: Once,
}

/// The ranges of one object.
pub(crate) struct Shelf {
    cache: Cache,
    folder: PathBuf,
    /// Their ends by their starts, as far as this process knows.
    ranges: OnceLock<Mutex<BTreeMap<u64, u64>>>,
}

fn make_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}

impl Cache {
    pub(crate) fn open(given: &Path, max_bytes: u64, identity: String) -> Result<Self> {
        let folder = given.join(FOLDER);
        make_folder(&folder).map_err(|error| {
            Error::io(format_args!("cannot make {}", folder.display()), &error).with_hint(remedy![
                "give ",
                CacheDir,
                " a writable folder"
            ])
        })?;
        Ok(Self(Arc::new(Shared {
            folder,
            max_bytes,
            identity,
            room: Mutex::new(0),
            warning: Once::new(),
        })))
    }

    pub(crate) fn shelf(&self, key: &str, tag: Option<&str>) -> Shelf {
        let name = Sha1::digest([&self.0.identity, key, tag.unwrap_or_default()].join("\0"));
        Shelf {
            cache: self.clone(),
            folder: self.0.folder.join(hex::encode(name)),
            ranges: OnceLock::new(),
        }
    }

    /// Removes what was used longest ago. False if the bytes can never fit.
    fn make_room(&self, bytes: u64) -> bool {
        let (mut room, max_bytes) = (self.0.room.lock(), self.0.max_bytes);
        if *room < bytes && bytes <= max_bytes {
            // In steps, so that what other processes add is soon seen.
            *room = (max_bytes / 10).max(bytes);
            let files = entries(&self.0.folder).flat_map(|shelf| entries(&shelf.path()));
            let described = |file: fs::DirEntry| {
                let metadata = file.metadata().ok()?;
                Some((metadata.modified().ok()?, metadata.len(), file.path()))
            };
            let mut files: Vec<_> = files.filter_map(described).collect();
            files.sort();
            let mut total = *room;
            for (_, len, path) in files.iter().rev() {
                total += len;
                if total > max_bytes && fs::remove_file(path).is_ok() {
                    let _ = path.parent().map(fs::remove_dir);
                }
            }
        }
        room.checked_sub(bytes).map(|left| *room = left).is_some()
    }
}

impl Shelf {
    fn ranges(&self) -> &Mutex<BTreeMap<u64, u64>> {
        self.ranges.get_or_init(|| {
            let range = |file: fs::DirEntry| {
                let name = file.file_name();
                let (start, end) = name.to_str()?.split_once('-')?;
                Some((start.parse().ok()?, end.parse().ok()?))
            };
            let mut ranges: Vec<(u64, u64)> = entries(&self.folder).filter_map(range).collect();
            ranges.sort_unstable();
            Mutex::new(ranges.into_iter().collect())
        })
    }

    /// Ranges of several processes may overlap, though only near ones can.
    fn holder(&self, offset: u64) -> Option<Range<u64>> {
        let ranges = self.ranges().lock();
        let mut near = ranges.range(offset.saturating_sub(8 << 20)..=offset).rev();
        near.find(|(_, end)| **end > offset).map(|(start, end)| *start..*end)
    }

    fn path(&self, bytes: &Range<u64>) -> PathBuf {
        self.folder.join(format!("{}-{}", bytes.start, bytes.end))
    }

    /// How far from `offset` on it has all of the bytes in one file, or none of them.
    pub(crate) fn bound(&self, offset: u64) -> u64 {
        let next = || {
            self.ranges().lock().range(offset + 1..).next().map_or(u64::MAX, |(start, _)| *start)
        };
        self.holder(offset).map_or_else(next, |holder| holder.end)
    }

    pub(crate) fn read(&self, bytes: Range<u64>) -> Option<Bytes> {
        let holder = self.holder(bytes.start).filter(|holder| holder.end >= bytes.end)?;
        let body = self.read_checked(&holder, bytes.start - holder.start..bytes.end - holder.start);
        if body.is_none() {
            self.ranges().lock().remove(&holder.start);
            let _ = fs::remove_file(self.path(&holder));
        }
        body
    }

    fn read_checked(&self, holder: &Range<u64>, bytes: Range<u64>) -> Option<Bytes> {
        let (file, len) = (fs::File::open(self.path(holder)).ok()?, holder.end - holder.start);
        let chunks = bytes.start / CHUNK_BYTES..bytes.end.div_ceil(CHUNK_BYTES);
        let start = chunks.start * CHUNK_BYTES;
        let mut body = vec![0; (len.min(chunks.end * CHUNK_BYTES) - start) as usize];
        let mut stored = vec![0; ((chunks.end - chunks.start) * CHECKSUM_BYTES) as usize];
        file.read_exact_at(&mut body, start).ok()?;
        file.read_exact_at(&mut stored, len + chunks.start * CHECKSUM_BYTES).ok()?;
        let _ = file.set_modified(SystemTime::now());
        let wanted = (bytes.start - start) as usize..(bytes.end - start) as usize;
        (checksums(&body) == stored).then(|| Bytes::from(body).slice(wanted))
    }

    /// The command does not depend on it, so a failure is only warned of.
    pub(crate) fn keep(&self, bytes: Range<u64>, body: &[u8]) {
        let checksums = checksums(body);
        let write = || {
            make_folder(&self.folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(body).and_then(|()| file.write_all(&checksums))?;
            file.persist(self.path(&bytes)).map_err(io::Error::from)
        };
        if !self.cache.make_room((body.len() + checksums.len()) as u64) {
            return;
        }
        match write() {
            Ok(_) => _ = self.ranges().lock().insert(bytes.start, bytes.end),
            // Another process was making room.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => self.cache.0.warning.call_once(|| {
                tracing::warn!("not all is kept in {}: {error}", self.cache.0.folder.display());
            }),
        }
    }
}

fn checksums(body: &[u8]) -> Vec<u8> {
    body.chunks(CHUNK_BYTES as usize)
        .flat_map(|chunk| crc32c::crc32c(chunk).to_le_bytes())
        .collect()
}

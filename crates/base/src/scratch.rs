//! One nameless temporary file, which cannot outlive the process, handed out in pieces.

use std::io::{self, IoSliceMut, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use pgsluice_io::{CacheMode, File, TryOnce};
use rustix::fs::FallocateFlags;

use crate::{Error, Progress, ProgressInternals, Result, remedy};

const ALIGNMENT: u64 = 4096;
/// What is left to others on the disk: this much, or a twentieth of a small one.
const RESERVE_BYTES: u64 = 256 << 20;
const BYTES_PER_SPACE_CHECK: u64 = 1 << 20;
const COPY_BYTES: usize = 256 << 10;

pub struct Scratch {
    folder: PathBuf,
    file: TryOnce<std::fs::File>,
    allocated_bytes: AtomicU64,
    written_bytes: AtomicU64,
}

impl Scratch {
    /// Nothing is made until it is needed. `/tmp` is often memory, and so not the default.
    pub fn new(folder: Option<PathBuf>) -> Self {
        let from_environment =
            || std::env::var_os("TMPDIR").filter(|path| !path.is_empty()).map(PathBuf::from);
        let default = || ["/var/tmp", "/tmp"][usize::from(!Path::new("/var/tmp").is_dir())].into();
        Self {
            folder: folder.or_else(from_environment).unwrap_or_else(default),
            file: TryOnce::default(),
            allocated_bytes: AtomicU64::new(0),
            written_bytes: AtomicU64::new(0),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn failure(&self, error: &io::Error) -> Error {
        let hint = match error.kind() {
            io::ErrorKind::FileTooLarge => {
                remedy![
                    "raise ulimit -f, or give ",
                    TempDir,
                    " a file system that takes larger files"
                ]
            }
            _ => remedy!["give ", TempDir, " a writable folder with more room"],
        };
        Error::io(format_args!("cannot write scratch data in {}", self.folder.display()), error)
            .with_hint(hint)
    }

    fn file(&self) -> Result<&std::fs::File> {
        let create = || {
            tempfile::tempfile_in(&self.folder).map_err(|error| self.failure(&error.kind().into()))
        };
        self.file.get_or_make(create)
    }

    /// None if the file system does not tell.
    pub fn free_bytes(&self) -> Option<u64> {
        let disk = rustix::fs::statvfs(&self.folder).ok().filter(|disk| disk.f_blocks > 0)?;
        Some(disk.f_bavail * disk.f_frsize)
    }

    /// Takes no room on the disk until it is written.
    pub fn allocate(&self, bytes: u64) -> u64 {
        self.allocated_bytes.fetch_add(bytes.next_multiple_of(ALIGNMENT), Relaxed)
    }

    /// Gives the room of what was written back to the disk, where the file system can.
    pub fn discard(&self, offset: u64, bytes: u64) {
        if let Ok(file) = self.file() {
            let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            let _ = rustix::fs::fallocate(file, hole, offset, bytes);
        }
    }

    pub fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        let file = self.file()?;
        let before = self.written_bytes.fetch_add(bytes.len() as u64, Relaxed);
        if before.next_multiple_of(BYTES_PER_SPACE_CHECK) < before + bytes.len() as u64
            && let Ok(disk) = rustix::fs::fstatvfs(file)
            && disk.f_blocks > 0
            && disk.f_bavail * disk.f_frsize
                < RESERVE_BYTES.min(disk.f_blocks * disk.f_frsize / 20) + BYTES_PER_SPACE_CHECK
        {
            return Err(self
                .failure(&io::Error::new(io::ErrorKind::StorageFull, "the disk is nearly full")));
        }
        file.write_all_at(bytes, offset).map_err(|error| self.failure(&error))
    }

    pub fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        self.file()?
            .read_exact_at(buffer, offset)
            .map_err(|error| Error::reading(&self.folder, &error))
    }

    /// Copies up to `max_bytes`. Returns where they are, and the failure of `input` if that ended it.
    pub fn store(
        &self,
        input: &mut dyn Read,
        max_bytes: u64,
        progress: &Progress,
    ) -> Result<(Range<u64>, Option<io::Error>)> {
        let (start, mut len) = (self.allocate(max_bytes), 0);
        let mut buffer = Vec::with_capacity(COPY_BYTES.min(max_bytes as usize));
        loop {
            progress.check()?;
            buffer.clear();
            let failure =
                input.take((max_bytes - len).min(COPY_BYTES as u64)).read_to_end(&mut buffer).err();
            if !buffer.is_empty() {
                self.write_at(&buffer, start + len)?;
            }
            len += buffer.len() as u64;
            if failure.is_some() || buffer.len() < COPY_BYTES {
                return Ok((start..start + len, failure));
            }
        }
    }
}

impl File for Scratch {
    fn name(&self) -> &str {
        "the scratch file"
    }

    fn size(&self) -> u64 {
        self.allocated_bytes.load(Relaxed)
    }

    fn read_at(
        &self,
        buffers: &mut [IoSliceMut<'_>],
        offset: u64,
        _: CacheMode,
    ) -> io::Result<usize> {
        Ok(rustix::io::preadv(self.file().map_err(io::Error::other)?, buffers, offset)?)
    }
}

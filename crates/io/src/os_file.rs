//! A file of the operating system, opened on use.

use std::io::{self, IoSliceMut};
use std::num::NonZeroU64;
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Once};

use rustix::fs::OFlags;
use rustix::io::{Errno, ReadWriteFlags};

use crate::open_files::Slot;
use crate::{Advice, CacheMode, Descriptor, File, OpenFiles, Residency, page_cache};

/// Linux 6.14.
const RWF_DONTCACHE: ReadWriteFlags = ReadWriteFlags::from_bits_retain(0x80);

pub struct OsFile {
    path: PathBuf,
    name: String,
    size: u64,
    open_files: Arc<OpenFiles>,
    buffered: Slot,
    direct: Slot,
    refuses_direct: AtomicBool,
    refuses_transient: AtomicBool,
}

impl OsFile {
    /// Finds the file and its size, and opens nothing yet.
    pub fn find(path: PathBuf, open_files: &Arc<OpenFiles>) -> io::Result<Self> {
        let metadata = std::fs::metadata(&path)?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        Ok(Self {
            name: path.display().to_string(),
            path,
            size: metadata.len(),
            open_files: open_files.clone(),
            buffered: Slot::default(),
            direct: Slot::default(),
            refuses_direct: AtomicBool::new(false),
            refuses_transient: AtomicBool::new(false),
        })
    }

    fn buffered_fd(&self) -> io::Result<Arc<OwnedFd>> {
        self.open_files.get(&self.buffered, &self.path, OFlags::empty())
    }

    fn accepted(&self, mode: CacheMode) -> CacheMode {
        match mode {
            CacheMode::Direct if !self.refuses_direct.load(Relaxed) => mode,
            CacheMode::Direct | CacheMode::Transient if !self.refuses_transient.load(Relaxed) => {
                CacheMode::Transient
            }
            _ => CacheMode::Buffered,
        }
    }

    /// Whether `error` is the file system's refusal of `mode`, which is then not tried again.
    fn note_refusal(&self, mode: CacheMode, error: &io::Error) -> bool {
        static WARNED: Once = Once::new();
        match (mode, Errno::from_io_error(error)) {
            (CacheMode::Direct, Some(Errno::INVAL | Errno::OPNOTSUPP)) => {
                self.refuses_direct.store(true, Relaxed);
                WARNED.call_once(|| {
                    tracing::info!("{} refuses direct I/O; using the OS cache", self.name);
                });
            }
            (CacheMode::Transient, Some(Errno::INVAL | Errno::OPNOTSUPP | Errno::NOSYS)) => {
                self.refuses_transient.store(true, Relaxed);
            }
            _ => return false,
        }
        true
    }

    fn open(&self, offset: u64, mode: CacheMode) -> io::Result<Descriptor> {
        let fd = match mode {
            CacheMode::Direct => self.open_files.get(&self.direct, &self.path, OFlags::DIRECT)?,
            CacheMode::Buffered | CacheMode::Transient => self.buffered_fd()?,
        };
        let flags =
            if mode == CacheMode::Transient { RWF_DONTCACHE } else { ReadWriteFlags::empty() };
        Ok(Descriptor { fd, offset, flags })
    }
}

impl File for OsFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(
        &self,
        buffers: &mut [IoSliceMut<'_>],
        offset: u64,
        mode: CacheMode,
    ) -> io::Result<usize> {
        loop {
            let mode = self.accepted(mode);
            let result = self.open(offset, mode).and_then(|Descriptor { fd, offset, flags }| {
                Ok(if flags.is_empty() {
                    rustix::io::preadv(fd, buffers, offset)?
                } else {
                    rustix::io::preadv2(fd, buffers, offset, flags)?
                })
            });
            match result {
                Err(error) if self.note_refusal(mode, &error) => {}
                other => return other,
            }
        }
    }

    fn descriptor(&self, bytes: Range<u64>, mode: CacheMode) -> Option<Descriptor> {
        // A failure comes up again, and is handled, when the read falls back to `read_at`.
        self.open(bytes.start, self.accepted(mode)).ok()
    }

    fn advise(&self, bytes: Range<u64>, advice: Advice) -> io::Result<()> {
        use rustix::fs::Advice as Posix;
        // To the kernel a length of zero means the rest of the file.
        let Some(len) = NonZeroU64::new(bytes.end.saturating_sub(bytes.start)) else {
            return Ok(());
        };
        let advice = match advice {
            Advice::Normal => Posix::Normal,
            Advice::Sequential => Posix::Sequential,
            Advice::Random => Posix::Random,
            Advice::NoReuse => Posix::NoReuse,
            Advice::WillNeed => Posix::WillNeed,
            Advice::DontNeed => Posix::DontNeed,
        };
        Ok(rustix::fs::fadvise(self.buffered_fd()?, bytes.start, Some(len), advice)?)
    }

    fn residency(&self, bytes: Range<u64>) -> io::Result<Residency> {
        let bytes = bytes.start..bytes.end.min(self.size);
        if bytes.is_empty() {
            return Ok(Residency::default());
        }
        page_cache::residency(&*self.buffered_fd()?, &self.path, bytes)
    }

    fn cached_ranges(&self, bytes: Range<u64>) -> io::Result<Vec<Range<u64>>> {
        let bytes = bytes.start..bytes.end.min(self.size);
        match self.residency(bytes.clone())? {
            Residency { cached: 0, .. } => Ok(Vec::new()),
            Residency { cached, pages, .. } if cached >= pages => Ok(vec![bytes]),
            _ => page_cache::cached_ranges(&*self.buffered_fd()?, &self.path, bytes),
        }
    }
}

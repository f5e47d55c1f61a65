//! A bound on open descriptors: files open on use, and the one opened longest ago closes.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

use crate::lock;

/// Where a file remembers its descriptor. Empty once [`OpenFiles`] has closed it.
pub(crate) type Slot = Arc<SlotContents>;
type SlotContents = Mutex<Option<Arc<OwnedFd>>>;

/// The descriptors that a set of files shares. A read under way keeps its own one alive.
pub struct OpenFiles {
    limit: usize,
    oldest_first: Mutex<VecDeque<Weak<SlotContents>>>,
}

impl Default for OpenFiles {
    /// Takes a quarter of the process's limit, and leaves the rest to the program around us.
    fn default() -> Self {
        let process_limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        Self::with_limit((process_limit / 4).min(1024) as usize)
    }
}

impl OpenFiles {
    pub fn with_limit(limit: usize) -> Self {
        Self { limit: limit.max(1), oldest_first: Mutex::default() }
    }

    pub(crate) fn get(&self, slot: &Slot, path: &Path, flags: OFlags) -> io::Result<Arc<OwnedFd>> {
        if let Some(fd) = &*lock(slot) {
            return Ok(fd.clone());
        }
        self.close_down_to(self.limit - 1);
        let fd = match open_read_only(path, flags) {
            Err(Errno::MFILE | Errno::NFILE) => {
                self.close_down_to(0);
                open_read_only(path, flags)
            }
            other => other,
        };
        let fd = Arc::new(fd?);
        if lock(slot).replace(fd.clone()).is_none() {
            lock(&self.oldest_first).push_back(Arc::downgrade(slot));
        }
        Ok(fd)
    }

    fn close_down_to(&self, count: usize) {
        let mut open = lock(&self.oldest_first);
        while open.len() > count {
            if let Some(slot) = open.pop_front().and_then(|slot| slot.upgrade()) {
                lock(&slot).take();
            }
        }
    }
}

/// Leaves even the access time alone, which only the file's owner may ask for.
fn open_read_only(path: &Path, flags: OFlags) -> Result<OwnedFd, Errno> {
    let flags = flags | OFlags::RDONLY | OFlags::CLOEXEC;
    match rustix::fs::open(path, flags | OFlags::NOATIME, Mode::empty()) {
        Err(Errno::PERM) => rustix::fs::open(path, flags, Mode::empty()),
        other => other,
    }
}

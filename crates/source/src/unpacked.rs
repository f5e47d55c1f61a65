//! Stored bytes that can only be decoded from their start, as a file. The first read puts the whole
//! result into scratch. It stays there unless that disk runs short.

use std::collections::VecDeque;
use std::io::{self, IoSliceMut, Read};
use std::ops::Range;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pgsluice_base::{ProgressInternals, Result, Scratch};
use pgsluice_io::{Advice, CacheMode, File, Interrupt};

use crate::{FileReader, Input, Spliced, Workspace, damaged, section};

/// Up to this size the work is part of a read, which may be made in the background.
const SMALL_BYTES: u64 = 8 << 20;

/// A copy that was read this recently is in use.
const IN_USE: Duration = Duration::from_secs(2);

pub type Decode = dyn Fn(Input) -> io::Result<Input> + Send + Sync;

pub struct Unpacked {
    name: String,
    size: u64,
    stored: Arc<dyn File>,
    decode: Box<Decode>,
    workspace: Arc<Workspace>,
    /// Locked while it is being unpacked.
    copy: Mutex<Weak<Copy>>,
}

struct Copy {
    scratch: Arc<Scratch>,
    bytes: Range<u64>,
    last_read: Mutex<Instant>,
}

impl Drop for Copy {
    fn drop(&mut self) {
        self.scratch.discard(self.bytes.start, self.bytes.end - self.bytes.start);
    }
}

/// The copies in scratch, oldest first, and their bytes.
#[derive(Default)]
pub(crate) struct Kept(Mutex<(VecDeque<Arc<Copy>>, u64)>);

impl Kept {
    /// The copies take no more than they leave free, unless they are in use. A table and its TOAST
    /// would otherwise push each other out at every row.
    fn make_room(&self, bytes: u64, scratch: &Scratch) {
        let Some(mut free) = scratch.free_bytes() else { return };
        let (copies, total) = &mut *self.0.lock();
        while *total + 2 * bytes > free
            && let Some(at) = copies.iter().position(|it| it.last_read.lock().elapsed() > IN_USE)
            && let Some(oldest) = copies.remove(at)
        {
            let len = oldest.bytes.end - oldest.bytes.start;
            (*total, free) = (*total - len, free + len);
        }
    }

    fn add(&self, copy: Arc<Copy>) {
        let (copies, total) = &mut *self.0.lock();
        *total += copy.bytes.end - copy.bytes.start;
        copies.push_back(copy);
    }
}

impl Unpacked {
    /// `decode` must give exactly `size` bytes.
    pub fn file(
        (name, size): (String, u64),
        stored: Arc<dyn File>,
        decode: impl Fn(Input) -> io::Result<Input> + Send + Sync + 'static,
        workspace: &Arc<Workspace>,
    ) -> Arc<dyn File> {
        let (decode, workspace) = (Box::new(decode), workspace.clone());
        Arc::new(Self { name, size, stored, decode, workspace, copy: Mutex::default() })
    }

    /// Keeps in scratch what is read of a remote file.
    pub(crate) fn local_copy(file: Arc<dyn File>, workspace: &Arc<Workspace>) -> Arc<dyn File> {
        const STEP: u64 = 4 << 20;
        if !file.is_remote() {
            return file;
        }
        let piece = |start: u64| {
            let (bytes, name) = (start..file.size().min(start + STEP), file.name().to_owned());
            let stored = section(file.clone(), bytes, name.clone());
            Self::file((name, stored.size()), stored, Ok, workspace)
        };
        let pieces = (0..file.size()).step_by(STEP as usize).map(piece);
        Spliced::file(file.name().to_owned(), pieces, Vec::new())
    }

    fn copy(&self) -> Result<Arc<Copy>> {
        let mut known = loop {
            match self.copy.try_lock_for(Interrupt::CHECK_INTERVAL) {
                Some(known) => break known,
                None => self.workspace.progress.check()?,
            }
        };
        if let Some(copy) = known.upgrade() {
            *copy.last_read.lock() = Instant::now();
            return Ok(copy);
        }
        let copy = self.unpack().map_err(|error| damaged(self.stored.name(), &error))?;
        *known = Arc::downgrade(&copy);
        self.workspace.kept.add(copy.clone());
        Ok(copy)
    }

    fn unpack(&self) -> io::Result<Arc<Copy>> {
        let Workspace { scratch, progress, kept, .. } = &*self.workspace;
        kept.make_room(self.size, scratch);
        let mut input = (self.decode)(Box::new(FileReader::whole(self.stored.clone())))?;
        let is_long = self.size > SMALL_BYTES;
        progress.expect(if is_long { self.size } else { 0 });
        let mut counted =
            Counted(&mut input, |count| progress.advance(if is_long { count } else { 0 }));
        let (bytes, failure) = scratch.store(&mut counted, self.size, progress)?;
        let is_whole = bytes.end - bytes.start == self.size;
        let copy = Arc::new(Copy {
            scratch: scratch.clone(),
            bytes,
            last_read: Mutex::new(Instant::now()),
        });
        failure.map_or(Ok(()), Err)?;
        // Checksums are judged at the end.
        if !is_whole || input.read(&mut [0])? > 0 {
            return Err(io::Error::other(format!("it does not hold {} bytes", self.size)));
        }
        Ok(copy)
    }
}

struct Counted<'a, F>(&'a mut Input, F);

impl<F: Fn(u64)> Read for Counted<'_, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|count| self.1(*count as u64))
    }
}

impl File for Unpacked {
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
        let copy = self.copy()?;
        self.workspace
            .scratch_file(copy.bytes.clone(), String::new())
            .read_at(buffers, offset, mode)
    }

    fn prepare(&self) -> io::Result<()> {
        if self.size > SMALL_BYTES {
            self.copy()?;
        }
        Ok(())
    }

    fn is_packed(&self) -> bool {
        true
    }

    fn is_remote(&self) -> bool {
        self.stored.is_remote() && self.size <= SMALL_BYTES
    }

    fn advise(&self, bytes: Range<u64>, advice: Advice) -> io::Result<()> {
        let is_unread = self.copy.try_lock().is_some_and(|copy| copy.strong_count() == 0);
        if advice == Advice::WillNeed && is_unread && !bytes.is_empty() {
            self.stored.advise(0..self.stored.size().min(SMALL_BYTES), advice)?;
        }
        Ok(())
    }
}

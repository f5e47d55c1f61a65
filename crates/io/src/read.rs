//! One vectored read, shared by all who wait for it.

use std::io::{self, IoSliceMut};
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, OnceLock};

use crate::file::fill;
use crate::{CacheMode, File, lock};

const NO_QUEUE: usize = usize::MAX;

/// The memory that a read fills. The read owns it, so nothing else can free or reuse it early.
pub trait Destination: Send {
    /// The same buffers on every call, at addresses that stay put until the drop.
    fn buffers(&mut self) -> Vec<IoSliceMut<'_>>;

    /// Called once, however the read ends, with the count of bytes that are good.
    fn finish(&mut self, filled: usize);
}

pub struct Request {
    pub file: Arc<dyn File>,
    pub bytes: Range<u64>,
    pub mode: CacheMode,
    /// It continues the read before it, so advice would only disturb the kernel's read-ahead.
    pub sequential: bool,
}

#[derive(Debug)]
pub struct Outcome {
    pub filled: usize,
    /// Why the read stopped early. None also for a read that was cancelled.
    pub error: Option<Arc<io::Error>>,
}

pub struct Read {
    request: Request,
    /// Whoever takes this performs the read.
    destination: Mutex<Option<Box<dyn Destination>>>,
    /// Which of the engine's queues holds the read.
    queue: AtomicUsize,
    outcome: OnceLock<Outcome>,
}

impl Read {
    pub fn new(request: Request, destination: Box<dyn Destination>) -> Arc<Self> {
        Arc::new(Self {
            request,
            destination: Mutex::new(Some(destination)),
            queue: AtomicUsize::new(NO_QUEUE),
            outcome: OnceLock::new(),
        })
    }

    pub fn request(&self) -> &Request {
        &self.request
    }

    pub fn is_done(&self) -> bool {
        self.outcome.get().is_some()
    }

    /// Ends the read with nothing filled, unless it has started.
    pub fn cancel(self: &Arc<Self>) {
        drop(self.start(None));
    }

    /// Performs the read on this thread, unless it has started.
    pub fn run_if_queued(self: &Arc<Self>) {
        if let Some(started) = self.start(None) {
            started.run();
        }
    }

    /// Blocks until the thread that is performing the read has done so.
    pub(crate) fn outcome(&self) -> &Outcome {
        self.outcome.wait()
    }

    pub(crate) fn start(self: &Arc<Self>, queue: Option<usize>) -> Option<Started> {
        let mut destination = lock(&self.destination);
        let destination_taken = destination.take()?;
        // Set under the lock: one who finds the read started also finds its queue.
        self.queue.store(queue.unwrap_or(NO_QUEUE), SeqCst);
        Some(Started { read: self.clone(), destination: destination_taken, filled: 0, error: None })
    }

    pub(crate) fn queue(&self) -> Option<usize> {
        Some(self.queue.load(SeqCst)).filter(|queue| *queue != NO_QUEUE)
    }
}

/// The right and the duty to perform a read. Dropping it ends the read, in a panic too.
pub(crate) struct Started {
    read: Arc<Read>,
    destination: Box<dyn Destination>,
    filled: usize,
    error: Option<io::Error>,
}

impl Started {
    pub(crate) fn buffers(&mut self) -> Vec<IoSliceMut<'_>> {
        self.destination.buffers()
    }

    /// Records what a queue delivered. From here on waiters look to this thread.
    pub(crate) fn leave_queue(&mut self, filled: usize) {
        self.filled = filled;
        self.read.queue.store(NO_QUEUE, SeqCst);
    }

    /// Reads whatever is still missing, with blocking calls.
    pub(crate) fn run(mut self) {
        let Request { file, bytes, mode, .. } = &self.read.request;
        if (self.filled as u64) < bytes.end - bytes.start {
            let buffers = &mut self.destination.buffers();
            self.error = fill(&**file, buffers, bytes.start, *mode, &mut self.filled).err();
        }
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        self.destination.finish(self.filled);
        self.read.outcome.get_or_init(|| Outcome {
            filled: self.filled,
            error: self.error.take().map(Arc::new),
        });
    }
}

//! Lets another thread watch a long job, and stop it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use easy_ext::ext;
use pgsluice_io::{Interrupt, Interrupted};

use crate::{Error, ErrorKind, Result};

/// How far a job has come, in bytes of the source. Clones refer to the same counts.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<Counts>);

#[derive(Debug, Default)]
struct Counts {
    total_bytes: AtomicU64,
    done_bytes: AtomicU64,
    requests: AtomicU64,
    fetched_bytes: AtomicU64,
    interrupt: Interrupt,
}

impl Progress {
    /// Nothing to do yet, and nothing done.
    pub fn new() -> Self {
        Self::default()
    }

    /// What the job has to go through. Zero until it knows.
    pub fn total_bytes(&self) -> u64 {
        self.0.total_bytes.load(Relaxed)
    }

    /// What it has gone through.
    pub fn done_bytes(&self) -> u64 {
        self.0.done_bytes.load(Relaxed)
    }

    /// The requests made of object storage, without retries. [`restart`](Self::restart) keeps it.
    pub fn requests(&self) -> u64 {
        self.0.requests.load(Relaxed)
    }

    /// The bytes of objects that those requests brought.
    pub fn fetched_bytes(&self) -> u64 {
        self.0.fetched_bytes.load(Relaxed)
    }

    /// Makes the job end soon with [`ErrorKind::Cancelled`], leaving no file behind.
    pub fn cancel(&self) {
        self.0.interrupt.raise();
    }

    /// Setting this flag is the same as [`cancel`](Self::cancel), and a signal handler may do it.
    pub fn cancel_flag(&self) -> &Arc<AtomicBool> {
        self.0.interrupt.flag()
    }

    /// Sets the counts to zero, for another job.
    pub fn restart(&self) {
        self.0.total_bytes.store(0, Relaxed);
        self.0.done_bytes.store(0, Relaxed);
    }
}

#[ext(ProgressInternals)]
pub impl Progress {
    fn expect(&self, bytes: u64) {
        self.0.total_bytes.fetch_add(bytes, Relaxed);
    }

    fn advance(&self, bytes: u64) {
        self.0.done_bytes.fetch_add(bytes, Relaxed);
    }

    fn count_request(&self, bytes: u64) {
        self.0.requests.fetch_add(1, Relaxed);
        self.0.fetched_bytes.fetch_add(bytes, Relaxed);
    }

    fn interrupt(&self) -> &Interrupt {
        &self.0.interrupt
    }

    /// Fails if the job is cancelled, or the work that this thread is doing it for.
    fn check(&self) -> Result<()> {
        Ok(if self.0.interrupt.is_raised() { Err(Interrupted) } else { Interrupt::check() }?)
    }
}

impl From<Interrupted> for Error {
    fn from(_: Interrupted) -> Self {
        Self::new(ErrorKind::Cancelled, "interrupted")
    }
}

//! The ways to run reads in the background, behind one trait.

mod sync;
mod uring;
mod worker;

use std::sync::Arc;
use std::{fmt, io};

use crate::{Outcome, Read};

/// How reads are performed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum IoMethod {
    /// io_uring, or worker threads where it is blocked.
    #[default]
    Auto,
    /// The kernel's io_uring.
    IoUring,
    /// Threads that each make one blocking call at a time.
    Worker,
    /// Blocking calls on the reader's thread, with `posix_fadvise` for look-ahead.
    Sync,
}

impl fmt::Display for IoMethod {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Auto => "auto",
            Self::IoUring => "io_uring",
            Self::Worker => "worker",
            Self::Sync => "sync",
        })
    }
}

/// Runs reads. No wait depends on the thread that submitted the read.
pub trait Engine: Send + Sync {
    /// The method in use; never `Auto`.
    fn method(&self) -> IoMethod;

    /// Starts a batch. An engine may leave any read queued, for its first waiter to perform.
    fn submit(&self, reads: &[Arc<Read>]);

    /// Without blocking, takes in completed reads that were submitted along with `read`.
    fn poll(&self, _read: &Read) {}

    /// Blocks until `read` is done. It need not have been submitted.
    fn wait<'read>(&self, read: &'read Arc<Read>) -> &'read Outcome {
        read.run_if_queued();
        read.outcome()
    }
}

/// At most `count` threads, for reads that only copy from the OS cache.
pub fn start_copiers(count: usize) -> Arc<dyn Engine> {
    Arc::new(worker::Workers::new(count))
}

/// Threads for the reads of remote files, whatever the method for local ones.
pub fn start_fetchers() -> Arc<dyn Engine> {
    Arc::new(worker::Workers::for_remote_files())
}

/// Fails only for [`IoMethod::IoUring`], where the kernel or a sandbox blocks it.
pub fn start_engine(method: IoMethod) -> io::Result<Arc<dyn Engine>> {
    Ok(match method {
        IoMethod::Auto => start_engine(IoMethod::IoUring).or_else(|error| {
            tracing::debug!("io_uring is unavailable ({error}); using worker threads");
            start_engine(IoMethod::Worker)
        })?,
        IoMethod::IoUring => Arc::new(uring::Uring::new()?),
        IoMethod::Worker => Arc::new(worker::Workers::new(worker::MAX_WORKERS)),
        IoMethod::Sync => Arc::new(sync::Advised),
    })
}

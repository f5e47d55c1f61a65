//! Internal to pgsluice, with no stable interface: files, and vectored reads of them.
//!
//! A [`Read`] owns its file and its destination. An [`Engine`] starts it in the background, and
//! whoever needs the bytes first waits for it, or performs it if it has not started yet.
//!
//! ```text
//!  Read::new ──► queued ──► started ──► done
//!                   │   ring, worker     ▲
//!                   └────────────────────┘ cancelled
//! ```

mod engine;
mod file;
mod host_memory;
mod interrupt;
mod open_files;
mod os_file;
mod page_cache;
mod read;
pub mod sim;
mod try_once;

pub use engine::{Engine, IoMethod, start_copiers, start_engine, start_fetchers};
pub use file::{Advice, CacheMode, Descriptor, File, Residency};
pub use host_memory::HostMemory;
pub use interrupt::{Interrupt, Interrupted};
pub use open_files::OpenFiles;
pub use os_file::OsFile;
pub use read::{Destination, Outcome, Read, Request};
pub use try_once::TryOnce;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No critical section here leaves its data half changed, so a poisoned lock is still good.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

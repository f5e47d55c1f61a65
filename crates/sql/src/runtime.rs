//! The threads that run statements, of which there is a bounded number, and work that blocks them.

use std::cell::OnceCell;
use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use datafusion::common::{DataFusionError, Result};
use pgsluice_base::{Error, remedy};
use pgsluice_io::{HostMemory, Interrupt};
use tokio::runtime::{Builder, Handle, Runtime, RuntimeFlavor};
use tokio::sync::Semaphore;

const THREAD_STACK_BYTES: usize = 32 << 20;
/// Beyond the workers, for those that wait for a disk, a replay or the pool. More waiters queue.
const EXTRA_THREADS_PER_WORKER: usize = 4;
const MORE_EXTRA_THREADS: usize = 16;

thread_local! {
    /// On the threads of our own runtime: one permit for each that may block.
    static TURNS: OnceCell<Arc<Semaphore>> = const { OnceCell::new() };
}

pub fn start(workers: usize) -> Result<Runtime, Error> {
    // Stacks are hardly touched, but count in full against `ulimit -v` and `-d`.
    let affordable = HostMemory::usable_bytes()
        .map_or(usize::MAX, |bytes| (bytes / 8) as usize / THREAD_STACK_BYTES);
    let extra =
        (EXTRA_THREADS_PER_WORKER * workers + MORE_EXTRA_THREADS).min(affordable).max(workers + 2);
    // The rest never go to scans, so that logins and requests to cancel are always served.
    let turns = Arc::new(Semaphore::new((extra * 3 / 4).max(workers)));
    let runtime = Builder::new_multi_thread()
        .worker_threads(workers)
        .max_blocking_threads(extra)
        .thread_stack_size(THREAD_STACK_BYTES)
        .on_thread_start(move || TURNS.with(|cell| _ = cell.set(turns.clone())))
        .thread_keep_alive(Duration::from_secs(u32::MAX.into()))
        .enable_all()
        .build()
        .map_err(no_thread)?;
    // Tokio panics if it is refused its first extra thread, and does without any later one. So the
    // first is started now, and kept.
    check_room_for_thread().map_err(no_thread)?;
    runtime.spawn_blocking(|| ());
    Ok(runtime)
}

fn check_room_for_thread() -> io::Result<()> {
    let builder = thread::Builder::new().stack_size(THREAD_STACK_BYTES);
    if let Ok(Ok(task)) = builder.spawn(|| std::fs::read_link("/proc/thread-self"))?.join() {
        // The kernel counts a thread for a moment after it was joined.
        while Path::new("/proc").join(&task).exists() {
            thread::yield_now();
        }
    }
    Ok(())
}

fn no_thread(error: io::Error) -> Error {
    Error::io("cannot start a thread, and SQL needs some", &error).with_hint(remedy![
        "lower ",
        Threads,
        ", or raise ulimit -u, ulimit -v or the container's limit on processes"
    ])
}

/// Runs what reads files, or may wait for the pool, without holding up the runtime's other tasks.
/// Where it can, it stays on this thread and sends those away, so that a batch is used by the core
/// that made it.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    if Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread {
        let turn = match TURNS.with(|turns| turns.get().cloned()) {
            Some(turns) => turns.acquire_owned().await.ok(),
            None => None,
        };
        let result = tokio::task::block_in_place(work);
        drop(turn);
        // Under `block_on`, Tokio would from here on never make the future yield, not even to a cancel.
        if tokio::task::try_id().is_none() {
            tokio::task::yield_now().await;
        }
        return result;
    }
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))?
}

/// Dropping a future cannot stop it while it blocks a thread. Raising `interrupt` can.
pub async fn interruptible<F: Future>(interrupt: &Interrupt, work: F) -> F::Output {
    let mut work = pin!(work);
    std::future::poll_fn(|context| interrupt.cover(|| work.as_mut().poll(context))).await
}

/// Stops what a query still does on other threads when nobody wants its rows any more.
pub(crate) struct RaiseOnDrop(pub(crate) Interrupt);

impl Drop for RaiseOnDrop {
    fn drop(&mut self) {
        self.0.raise();
    }
}

//! Threads that perform blocking reads. They start on demand, so a cached workload has none.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;

use crate::{Engine, IoMethod, Read, lock};

/// Each holds one read and one descriptor, so this is also the deepest queue that a disk sees.
pub(super) const MAX_WORKERS: usize = 32;
const MAX_QUEUED_READS: usize = 4096;
const STACK_BYTES: usize = 256 << 10;

pub(super) struct Workers {
    shared: Arc<Shared>,
    max_workers: usize,
    stack_bytes: usize,
}

impl Workers {
    pub(super) fn new(max_workers: usize) -> Self {
        Self { shared: Arc::default(), max_workers, stack_bytes: STACK_BYTES }
    }

    /// These wait far longer than for a disk, and unpack what they get.
    pub(super) fn for_remote_files() -> Self {
        Self { shared: Arc::default(), max_workers: 128, stack_bytes: 2 << 20 }
    }
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    work_arrived: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Arc<Read>>,
    workers: usize,
    idle: usize,
    closing: bool,
}

impl Engine for Workers {
    fn method(&self) -> IoMethod {
        IoMethod::Worker
    }

    fn submit(&self, reads: &[Arc<Read>]) {
        let mut state = lock(&self.shared.state);
        let room = MAX_QUEUED_READS - state.queue.len();
        state.queue.extend(reads.iter().take(room).cloned());
        let to_wake = state.idle.min(reads.len());
        let unserved = state.queue.len().saturating_sub(state.idle).min(reads.len());
        let to_spawn = unserved.min(self.max_workers - state.workers);
        state.workers += to_spawn;
        drop(state);

        for _ in 0..to_wake {
            self.shared.work_arrived.notify_one();
        }
        for _ in 0..to_spawn {
            let shared = self.shared.clone();
            let builder =
                thread::Builder::new().name("pgsluice-io".into()).stack_size(self.stack_bytes);
            // With no thread to be had, waiters perform their own reads.
            if builder.spawn(move || shared.work()).is_err() {
                lock(&self.shared.state).workers -= 1;
            }
        }
    }
}

impl Shared {
    fn work(&self) {
        let mut state = lock(&self.state);
        loop {
            if let Some(read) = state.queue.pop_front() {
                drop(state);
                read.run_if_queued();
                drop(read);
                state = lock(&self.state);
            } else if state.closing {
                return;
            } else {
                state.idle += 1;
                state = self.work_arrived.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.idle -= 1;
            }
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        lock(&self.shared.state).closing = true;
        self.shared.work_arrived.notify_all();
    }
}

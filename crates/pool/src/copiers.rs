//! Idle cores that copy a long scan's pages out of the OS cache.
//!
//! Such a read has nothing to wait for, so its reader usually makes it in place. But the copy is half
//! of a simple scan's work, and while cores are idle another thread can do it meanwhile.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pgsluice_io::{Engine, Read};

const MAX_THREADS: usize = 4;

pub(crate) struct Copiers {
    engine: Arc<dyn Engine>,
    /// Half of the cores. With more streams than that, each copies for itself.
    max_streams: usize,
    streams: AtomicUsize,
}

impl Copiers {
    /// None on a single core.
    pub(crate) fn new() -> Option<Arc<Self>> {
        let max_streams = std::thread::available_parallelism().map_or(1, usize::from) / 2;
        (max_streams > 0).then(|| {
            let engine = pgsluice_io::start_copiers(max_streams.min(MAX_THREADS));
            Arc::new(Self { engine, max_streams, streams: AtomicUsize::new(0) })
        })
    }

    pub(crate) fn enrol(self: &Arc<Self>) -> Copies {
        self.streams.fetch_add(1, Relaxed);
        Copies { copiers: self.clone(), handed_over: VecDeque::new() }
    }
}

/// One stream's reads that it has handed over, in order.
pub(crate) struct Copies {
    copiers: Arc<Copiers>,
    handed_over: VecDeque<Arc<Read>>,
}

impl Copies {
    /// Returns false if there is no idle core.
    pub(crate) fn hand_over(&mut self, reads: &[Arc<Read>]) -> bool {
        while self.handed_over.pop_front_if(|read| read.is_done()).is_some() {}
        let has_idle_core = self.copiers.streams.load(Relaxed) <= self.copiers.max_streams;
        if has_idle_core {
            self.copiers.engine.submit(reads);
            self.handed_over.extend(reads.iter().cloned());
        }
        has_idle_core
    }

    /// In place of waiting for a copier, makes the reads that it has not come to.
    pub(crate) fn help_while(&self, is_waiting: impl Fn() -> bool) {
        self.handed_over.iter().take_while(|_| is_waiting()).for_each(Read::run_if_queued);
    }
}

impl Drop for Copies {
    fn drop(&mut self) {
        self.handed_over.iter().for_each(Read::cancel);
        self.copiers.streams.fetch_sub(1, Relaxed);
    }
}

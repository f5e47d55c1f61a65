//! io_uring. The rings belong to the engine and not to a thread, so any waiter may reap them.
//!
//! One waiter at a time sleeps in the kernel, and wakes the others after each batch. That rules out
//! `DEFER_TASKRUN`, under which only the submitter could reap.
//!
//! Whatever the ring fails to deliver, the reaper reads with blocking calls. That one path covers
//! short reads, `EAGAIN`, a refused `O_DIRECT`, and the `EFAULT` or `ECANCELED` that reads can end
//! with when their submitter has exited.

#![allow(unsafe_code)]

use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{io, mem, thread};

use io_uring::{EnterFlags, IoUring, opcode, types};
use rustix::io::Errno;
use slab::Slab;

use crate::read::Started;
use crate::{Engine, IoMethod, Outcome, Read, lock};

/// Reads in one system call. Each holds a descriptor open until that call returns.
const BATCH_READS: usize = 16;
const MAX_READS_IN_RING: usize = 1024;
const MAX_RINGS: usize = 16;

pub(super) struct Uring {
    /// Threads spread over these. The first always exists, and serves where another cannot be made.
    rings: Box<[OnceLock<Option<Ring>>]>,
}

impl Uring {
    pub(super) fn new() -> io::Result<Self> {
        let count = thread::available_parallelism().map_or(1, usize::from).min(MAX_RINGS);
        let first = OnceLock::from(Some(Ring::new()?));
        Ok(Self { rings: [first].into_iter().chain((1..count).map(|_| OnceLock::new())).collect() })
    }

    fn ring(&self, index: usize) -> Option<&Ring> {
        self.rings[index].get_or_init(|| Ring::new().ok()).as_ref()
    }

    fn ring_holding(&self, read: &Read) -> Option<&Ring> {
        self.ring(read.queue()?)
    }
}

impl Engine for Uring {
    fn method(&self) -> IoMethod {
        IoMethod::IoUring
    }

    fn submit(&self, reads: &[Arc<Read>]) {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static THREAD: usize = THREADS.fetch_add(1, Relaxed));

        let candidates = [THREAD.with(|thread| thread % self.rings.len()), 0];
        if let Some((index, ring)) = candidates.into_iter().find_map(|i| Some((i, self.ring(i)?))) {
            reads.chunks(BATCH_READS).for_each(|batch| ring.submit(index, batch));
            // Cached buffered reads have completed inside the call.
            ring.reap(lock(&ring.state));
        }
    }

    fn poll(&self, read: &Read) {
        if let Some(ring) = self.ring_holding(read) {
            ring.reap(lock(&ring.state));
        }
    }

    fn wait<'read>(&self, read: &'read Arc<Read>) -> &'read Outcome {
        read.run_if_queued();
        if let Some(ring) = self.ring_holding(read) {
            ring.reap_while(|_| read.queue().is_some());
        }
        read.outcome()
    }
}

struct Ring {
    uring: IoUring,
    /// Held to touch the submission queue.
    submitting: Mutex<()>,
    /// Held to touch the completion queue.
    state: Mutex<State>,
    sleeper_woke: Condvar,
}

#[derive(Default)]
struct State {
    in_flight: Slab<InFlight>,
    /// A waiter sleeps in the kernel. Nobody else may reap, or it could miss its completion.
    has_sleeper: bool,
    followers: usize,
}

/// All that the kernel may touch, kept alive until its completion is reaped.
struct InFlight {
    started: Started,
    iovecs: Vec<libc::iovec>,
}

// SAFETY: the pointers in `iovecs` lead into the destination that `started` owns, which is `Send`.
unsafe impl Send for InFlight {}

impl Ring {
    fn new() -> io::Result<Self> {
        let uring =
            IoUring::builder().setup_cqsize(MAX_READS_IN_RING as u32).build(BATCH_READS as u32)?;
        // A sandbox may allow making a ring and still forbid entering it.
        uring.submit()?;
        Ok(Self {
            uring,
            submitting: Mutex::default(),
            state: Mutex::default(),
            sleeper_woke: Condvar::new(),
        })
    }

    fn submit(&self, index: usize, batch: &[Arc<Read>]) {
        // Opening files comes first: nothing slow or fallible may lie between start and submission.
        let descriptors: Vec<_> = (batch.iter().map(|read| read.request()))
            .map(|request| request.file.descriptor(request.bytes.clone(), request.mode))
            .collect();

        let _submitting = lock(&self.submitting);
        let mut state = lock(&self.state);
        let mut unsubmitted = 0;
        for (read, descriptor) in batch.iter().zip(&descriptors) {
            let has_room = state.in_flight.len() < MAX_READS_IN_RING;
            let Some(descriptor) = descriptor.as_ref().filter(|_| has_room) else { continue };
            let Some(mut started) = read.start(Some(index)) else { continue };
            let iovecs = (started.buffers().iter_mut())
                .map(|buffer| libc::iovec {
                    iov_base: buffer.as_mut_ptr().cast(),
                    iov_len: buffer.len(),
                })
                .collect();
            let key = state.in_flight.insert(InFlight { started, iovecs });
            let iovecs = &state.in_flight[key].iovecs;
            let fd = types::Fd(descriptor.fd.as_raw_fd());
            let entry = match iovecs[..] {
                [only] => opcode::Read::new(fd, only.iov_base.cast(), only.iov_len as u32)
                    .offset(descriptor.offset)
                    .rw_flags(descriptor.flags.bits() as _)
                    .build(),
                _ => opcode::Readv::new(fd, iovecs.as_ptr(), iovecs.len() as u32)
                    .offset(descriptor.offset)
                    .rw_flags(descriptor.flags.bits() as _)
                    .build(),
            };
            // SAFETY: `submitting` makes this the only view of the queue. The buffers and iovecs
            // stay in `in_flight` until the completion is reaped, and the kernel takes its own
            // reference to the file during the call below, which `descriptors` outlives.
            unsafe { self.uring.submission_shared().push(&entry.user_data(key as u64)) }
                .expect("every batch fits the queue and leaves it empty");
            unsubmitted += 1;
        }
        drop(state);
        while unsubmitted > 0 {
            unsubmitted -= self.enter(unsubmitted, 0);
        }
    }

    /// Returns how many entries the kernel took.
    fn enter(&self, to_submit: u32, to_await: u32) -> u32 {
        let flags = if to_await > 0 { EnterFlags::GETEVENTS.bits() } else { 0 };
        // SAFETY: no argument block is passed, and `submit` vouches for each queued entry.
        let result = unsafe {
            self.uring.submitter().enter::<libc::sigset_t>(to_submit, to_await, flags, None)
        };
        match result.map_err(|error| Errno::from_io_error(&error)) {
            Ok(count) => count as u32,
            Err(Some(Errno::INTR | Errno::AGAIN | Errno::BUSY | Errno::NOMEM)) => {
                thread::yield_now();
                0
            }
            Err(errno) => panic!("io_uring_enter failed on a ring that worked before: {errno:?}"),
        }
    }

    /// Finishes the reads that have completed, after giving up the lock.
    fn reap(&self, mut state: MutexGuard<'_, State>) {
        if state.has_sleeper {
            return;
        }
        // SAFETY: the lock on `state` makes this the only view of the queue.
        let completed: Vec<Started> = unsafe { self.uring.completion_shared() }
            .map(|completion| {
                let mut started = state.in_flight.remove(completion.user_data() as usize).started;
                started.leave_queue(usize::try_from(completion.result()).unwrap_or(0));
                started
            })
            .collect();
        drop(state);
        completed.into_iter().for_each(Started::run);
    }

    /// `pending` must imply that the ring holds a read, or the sleep would never end.
    fn reap_while(&self, pending: impl Fn(&State) -> bool) {
        self.reap(lock(&self.state));
        loop {
            let mut state = lock(&self.state);
            while state.has_sleeper && pending(&state) {
                state.followers += 1;
                state = self.sleeper_woke.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.followers -= 1;
            }
            if !pending(&state) {
                return;
            }
            state.has_sleeper = true;
            drop(state);
            self.enter(0, 1);
            state = lock(&self.state);
            state.has_sleeper = false;
            if state.followers > 0 {
                self.sleeper_woke.notify_all();
            }
            self.reap(state);
        }
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        /// Should waiting fail, the kernel may still write: the buffers are then never freed.
        struct LeakRest<'ring>(&'ring Ring);
        impl Drop for LeakRest<'_> {
            fn drop(&mut self) {
                lock(&self.0.state).in_flight.drain().for_each(mem::forget);
            }
        }
        LeakRest(self).0.reap_while(|state| !state.in_flight.is_empty());
    }
}

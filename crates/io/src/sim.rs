//! A seeded faulty disk for tests: it delays, reorders, shortens and fails reads.

use std::collections::BTreeSet;
use std::io::{self, IoSliceMut};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use crate::{Advice, CacheMode, Engine, File, IoMethod, Outcome, Read, Residency, lock};

/// How often each fault strikes, from 0 to 1.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faults {
    /// A read stays in flight when the disk gets a chance to complete it.
    pub delay: f64,
    pub short_read: f64,
    pub interruption: f64,
    /// An `EIO` that a second try need not meet.
    pub passing_error: f64,
}

/// One call that reached a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Call {
    Read { bytes: Range<u64>, mode: CacheMode },
    Advise { bytes: Range<u64> },
}

/// The engine, and the source of its files' faults.
pub struct SimDisk {
    faults: Faults,
    rng: Arc<Mutex<fastrand::Rng>>,
    in_flight: Mutex<Vec<Arc<Read>>>,
    deepest_queue: Mutex<usize>,
}

impl SimDisk {
    pub fn new(seed: u64, faults: Faults) -> Arc<Self> {
        Arc::new(Self {
            faults,
            rng: Arc::new(Mutex::new(fastrand::Rng::with_seed(seed))),
            in_flight: Mutex::default(),
            deepest_queue: Mutex::default(),
        })
    }

    pub fn file(&self, name: &str, contents: Vec<u8>) -> Arc<SimFile> {
        Arc::new(SimFile {
            name: name.to_owned(),
            contents,
            faults: self.faults,
            rng: self.rng.clone(),
            bad_bytes: Mutex::default(),
            cached: Mutex::default(),
            calls: Mutex::default(),
        })
    }

    /// The most reads that were ever in flight at once.
    pub fn deepest_queue(&self) -> usize {
        *lock(&self.deepest_queue)
    }

    /// Completes some reads, in no order.
    fn complete_some(&self) {
        let mut ready: Vec<_> = lock(&self.in_flight)
            .extract_if(.., |_| !strikes(&self.rng, self.faults.delay))
            .collect();
        lock(&self.rng).shuffle(&mut ready);
        ready.iter().for_each(Read::run_if_queued);
    }
}

impl Engine for SimDisk {
    fn method(&self) -> IoMethod {
        IoMethod::Worker
    }

    fn submit(&self, reads: &[Arc<Read>]) {
        let mut in_flight = lock(&self.in_flight);
        in_flight.retain(|read| !read.is_done());
        in_flight.extend_from_slice(reads);
        let mut deepest = lock(&self.deepest_queue);
        *deepest = in_flight.len().max(*deepest);
        drop((in_flight, deepest));
        self.complete_some();
    }

    fn poll(&self, _read: &Read) {
        self.complete_some();
    }

    fn wait<'read>(&self, read: &'read Arc<Read>) -> &'read Outcome {
        self.complete_some();
        read.run_if_queued();
        read.outcome()
    }
}

pub struct SimFile {
    name: String,
    contents: Vec<u8>,
    faults: Faults,
    rng: Arc<Mutex<fastrand::Rng>>,
    bad_bytes: Mutex<BTreeSet<u64>>,
    cached: Mutex<Option<Range<u64>>>,
    calls: Mutex<Vec<Call>>,
}

impl SimFile {
    /// Makes every read that covers `offset` fail, or work again.
    pub fn set_unreadable(&self, offset: u64, unreadable: bool) {
        let mut bad_bytes = lock(&self.bad_bytes);
        match unreadable {
            true => bad_bytes.insert(offset),
            false => bad_bytes.remove(&offset),
        };
    }

    /// What the OS cache is said to hold. Until this is called, residency cannot be known.
    pub fn set_cached(&self, bytes: Range<u64>) {
        *lock(&self.cached) = Some(bytes);
    }

    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut lock(&self.calls))
    }
}

impl File for SimFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn size(&self) -> u64 {
        self.contents.len() as u64
    }

    fn read_at(
        &self,
        buffers: &mut [IoSliceMut<'_>],
        offset: u64,
        mode: CacheMode,
    ) -> io::Result<usize> {
        let mut len: usize = buffers.iter().map(|buffer| buffer.len()).sum();
        let bytes = offset..offset + len as u64;
        lock(&self.calls).push(Call::Read { bytes: bytes.clone(), mode });
        if strikes(&self.rng, self.faults.interruption) {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let is_bad = lock(&self.bad_bytes).range(bytes).next().is_some();
        if is_bad || strikes(&self.rng, self.faults.passing_error) {
            // A failed read may leave anything behind.
            buffers.iter_mut().for_each(|buffer| buffer.fill(0xEE));
            return Err(io::Error::from_raw_os_error(libc::EIO));
        }
        if strikes(&self.rng, self.faults.short_read) {
            len = lock(&self.rng).usize(1..=len);
        }
        let rest = self.contents.get(offset as usize..).unwrap_or_default();
        io::Read::read_vectored(&mut &rest[..len.min(rest.len())], buffers)
    }

    fn advise(&self, bytes: Range<u64>, _advice: Advice) -> io::Result<()> {
        lock(&self.calls).push(Call::Advise { bytes });
        Ok(())
    }

    fn residency(&self, bytes: Range<u64>) -> io::Result<Residency> {
        let cached = lock(&self.cached).clone().ok_or(io::ErrorKind::PermissionDenied)?;
        let end = bytes.end.min(self.size());
        Ok(Residency {
            pages: end.saturating_sub(bytes.start),
            cached: end.min(cached.end).saturating_sub(bytes.start.max(cached.start)),
            ..Residency::default()
        })
    }
}

fn strikes(rng: &Mutex<fastrand::Rng>, probability: f64) -> bool {
    lock(rng).f64() < probability
}

//! All that threads agree on without seeing page contents: who holds a frame, who reads into it,
//! and how many pins each may take. It is checked under loom, and so uses `crate::sync` alone.

pub(crate) mod budget;
pub(crate) mod flights;
pub(crate) mod frames;
mod state;

pub(crate) use state::Phase;

use std::sync::PoisonError;

use crate::sync::{Mutex, MutexGuard};

/// No critical section here leaves its data half changed, so a poisoned lock is still good.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A file and a block in one word, ordered by file and then block. Zero is no page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tag(u64);

impl Tag {
    #[inline]
    pub(crate) fn new(file: u32, block: u32) -> Self {
        Self(u64::from(file) << 32 | u64::from(block))
    }

    #[inline]
    pub(crate) fn file(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline]
    pub(crate) fn block(self) -> u32 {
        self.0 as u32
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FrameId(u32);

impl FrameId {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

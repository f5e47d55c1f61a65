//! The primitives under `protocol`. The loom test compiles that module against its own copy of
//! this one.

pub(crate) use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
pub(crate) use std::sync::{Condvar, Mutex, MutexGuard};

/// Locks on the map. Enough that threads scanning different ranges seldom meet.
pub(crate) const STRIPES: usize = 128;

/// Zeroed memory comes untouched from the kernel, so a large pool costs nothing until it fills.
pub(crate) fn zeroed<T: zerocopy::FromZeros>(len: usize) -> Option<Box<[T]>> {
    <[T] as zerocopy::FromZeros>::new_box_zeroed_with_elems(len).ok()
}

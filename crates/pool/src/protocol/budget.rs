//! Counts the pins that may be taken, so that whoever needs a frame can always get one (rule 8).
//!
//! Reserved pins are those without which a scan cannot go on; reserving waits. Borrowed pins serve
//! look-ahead; borrowing never waits. At most half of the pool is lent, so that streams that sit
//! idle on borrowed pins cannot keep the first scans from starting.

use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;

use pgsluice_io::Interrupt;

use super::lock;
use crate::sync::{AtomicUsize, Condvar, Mutex};

pub(crate) struct Budget {
    total: usize,
    ledger: Mutex<Ledger>,
    pins_returned: Condvar,
    /// What each borrower may hold now. Streams poll it, and shrink when it has fallen.
    share: AtomicUsize,
}

#[derive(Default)]
struct Ledger {
    reserved: usize,
    awaited: usize,
    lent: usize,
    borrowers: usize,
}

impl Budget {
    pub(crate) fn new(total: usize) -> Self {
        Self {
            total,
            ledger: Mutex::new(Ledger::default()),
            pins_returned: Condvar::new(),
            share: AtomicUsize::new(total / 2),
        }
    }

    /// While there is no room, calls `keeps_waiting` now and then, under no lock. Returns false if
    /// that did.
    pub(crate) fn reserve(&self, pins: usize, keeps_waiting: impl Fn() -> bool) -> bool {
        let lacks_room = |ledger: &Ledger| ledger.reserved + ledger.lent + pins > self.total;
        let (mut ledger, mut is_wanted) = (lock(&self.ledger), true);
        ledger.awaited += pins;
        while is_wanted && lacks_room(&ledger) {
            self.update_share(&ledger);
            drop(ledger);
            is_wanted = keeps_waiting();
            ledger = lock(&self.ledger);
            if is_wanted && lacks_room(&ledger) {
                let waited = self.pins_returned.wait_timeout(ledger, Interrupt::CHECK_INTERVAL);
                ledger = waited.unwrap_or_else(PoisonError::into_inner).0;
            }
        }
        ledger.awaited -= pins;
        ledger.reserved += if is_wanted { pins } else { 0 };
        self.update_share(&ledger);
        is_wanted
    }

    pub(crate) fn is_awaited(&self) -> bool {
        lock(&self.ledger).awaited > 0
    }

    pub(crate) fn release(&self, pins: usize) {
        let mut ledger = lock(&self.ledger);
        ledger.reserved -= pins;
        self.announce(&ledger);
    }

    #[inline]
    pub(crate) fn share(&self) -> usize {
        self.share.load(Relaxed)
    }

    /// Changes a loan of `held` pins to `wanted`, or as near as there is room. Returns its new size.
    pub(crate) fn borrow(&self, held: usize, wanted: usize) -> usize {
        let mut ledger = lock(&self.ledger);
        let granted = wanted.min(held + self.lendable(&ledger).saturating_sub(ledger.lent));
        ledger.lent = ledger.lent - held + granted;
        self.announce(&ledger);
        granted
    }

    pub(crate) fn add_borrower(&self) {
        let mut ledger = lock(&self.ledger);
        ledger.borrowers += 1;
        self.update_share(&ledger);
    }

    pub(crate) fn remove_borrower(&self, held: usize) {
        let mut ledger = lock(&self.ledger);
        ledger.borrowers -= 1;
        ledger.lent -= held;
        self.announce(&ledger);
    }

    fn lendable(&self, ledger: &Ledger) -> usize {
        self.total.saturating_sub(ledger.reserved + ledger.awaited).min(self.total / 2)
    }

    fn update_share(&self, ledger: &Ledger) {
        self.share.store(self.lendable(ledger) / ledger.borrowers.max(1), Relaxed);
    }

    fn announce(&self, ledger: &Ledger) {
        self.update_share(ledger);
        if ledger.awaited > 0 {
            self.pins_returned.notify_all();
        }
    }
}

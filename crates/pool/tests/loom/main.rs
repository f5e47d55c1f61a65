//! The pin and join protocol under loom: the pool's own source, compiled against loom's primitives.

#[expect(dead_code, reason = "the models use only what threads race on")]
#[path = "../../src"]
mod source {
    pub(crate) mod protocol;
}

mod sync {
    pub(crate) use loom::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
    pub(crate) use loom::sync::{Condvar, Mutex, MutexGuard};

    pub(crate) const STRIPES: usize = 1;

    pub(crate) fn zeroed<T: Default>(len: usize) -> Option<Box<[T]>> {
        Some((0..len).map(|_| T::default()).collect())
    }
}

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use loom::cell::UnsafeCell;
use loom::thread;
use source::protocol::budget::Budget;
use source::protocol::flights::Flights;
use source::protocol::frames::{Claim, Frames, Pin};
use source::protocol::{Phase, Tag, lock};

/// A read that its first waiter performs, while the others block on the lock.
type Read = Arc<sync::Mutex<Option<(Tag, Vec<Claim>)>>>;

/// A pool whose pages hold their block number. Loom fails any unordered access to a cell.
struct Model {
    frames: Frames,
    flights: Flights<Read>,
    pages: Vec<UnsafeCell<u32>>,
    reads: AtomicUsize,
    failing_reads: usize,
}

impl Model {
    fn new(frames: usize, failing_reads: usize) -> Arc<Self> {
        #[expect(
            clippy::arc_with_non_send_sync,
            reason = "loom runs its threads on one real thread"
        )]
        Arc::new(Self {
            frames: Frames::new(frames).unwrap(),
            flights: Flights::new(),
            pages: (0..frames).map(|_| UnsafeCell::new(0)).collect(),
            reads: AtomicUsize::new(0),
            failing_reads,
        })
    }

    fn pin(&self, block: u32) -> Option<Pin> {
        let tag = Tag::new(1, block);
        let found = self.frames.pin(tag, false);
        Some(
            found
                .or_else(|| {
                    Some(self.frames.pin_or_insert(tag, self.frames.take_any(false)?, false))
                })?
                .0,
        )
    }

    fn begin(&self, blocks: std::ops::Range<u32>) {
        self.flights.begin(&self.frames, 1, blocks, |first, claims| {
            Arc::new(sync::Mutex::new(Some((first, claims))))
        });
    }

    fn wait(&self, read: &Read) {
        let mut guard = lock(read);
        let Some((first, claims)) = guard.take() else { return };
        let fails = self.reads.fetch_add(1, Relaxed) < self.failing_reads;
        for (claim, block) in claims.iter().zip(first.block()..) {
            self.set_page(claim, if fails { 666 } else { block });
        }
        let filled = if fails { 0 } else { claims.len() };
        self.flights.end(&self.frames, first, claims, filled);
    }

    /// Follows `Loader::make_valid`. Returns false if no frame was to be had.
    fn read(&self, block: u32) -> bool {
        let Some(pin) = self.pin(block) else { return false };
        loop {
            match self.frames.phase(&pin) {
                Phase::Empty => self.begin(block..block + 1),
                Phase::Reading => {
                    self.flights.find(Tag::new(1, block)).iter().for_each(|read| self.wait(read))
                }
                Phase::Loaded => self.frames.mark_valid(&pin),
                Phase::Valid => break,
                Phase::Detached => panic!("a pinned frame was evicted"),
            }
        }
        assert_eq!(self.page(&pin), block);
        self.frames.unpin(pin);
        true
    }

    #[expect(unsafe_code, reason = "loom checks these accesses")]
    fn page(&self, pin: &Pin) -> u32 {
        // SAFETY: what is under test; loom panics before a racing access happens.
        self.pages[pin.frame().index()].with(|page| unsafe { *page })
    }

    #[expect(unsafe_code, reason = "loom checks these accesses")]
    fn set_page(&self, claim: &Claim, value: u32) {
        // SAFETY: as above.
        self.pages[claim.frame().index()].with_mut(|page| unsafe { *page = value });
    }
}

fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(model);
}

fn race(model: &Arc<Model>, a: fn(&Model), b: fn(&Model)) {
    let other = model.clone();
    let thread = thread::spawn(move || a(&other));
    b(model);
    thread.join().unwrap();
    assert_eq!(model.frames.pinned_count(), 0);
}

#[test]
fn two_threads_that_miss_one_page_read_it_once() {
    check(|| {
        let model = Model::new(3, 0);
        race(&model, |model| assert!(model.read(7)), |model| assert!(model.read(7)));
        assert_eq!(model.reads.load(Relaxed), 1);
    });
}

#[test]
fn a_failed_read_is_made_again_by_one_who_joined_it() {
    check(|| {
        let model = Model::new(3, 1);
        race(&model, |model| assert!(model.read(7)), |model| assert!(model.read(7)));
        assert_eq!(model.reads.load(Relaxed), 2);
    });
}

#[test]
fn a_read_is_finished_by_a_joiner_after_its_starter_has_gone() {
    check(|| {
        let start_and_leave = |model: &Model| {
            let pins = [6, 7].map(|block| model.pin(block).unwrap());
            model.begin(6..8);
            pins.into_iter().for_each(|pin| model.frames.unpin(pin));
        };
        race(&Model::new(4, 0), start_and_leave, |model| assert!(model.read(7)));
    });
}

#[test]
fn a_hit_that_races_with_eviction_never_sees_the_other_page() {
    check(|| {
        let model = Model::new(1, 0);
        assert!(model.read(7));
        race(&model, |model| _ = model.read(8), |model| _ = model.read(7));
    });
}

#[test]
fn a_stale_run_cannot_claim_a_frame_that_has_changed_hands() {
    check(|| {
        let model = Model::new(1, 0);
        model.frames.unpin(model.pin(7).unwrap());
        let read_stale_run = |model: &Model| {
            model.begin(7..8);
            model.flights.find(Tag::new(1, 7)).iter().for_each(|read| model.wait(read));
        };
        race(&model, read_stale_run, |model| _ = model.read(8));
    });
}

#[test]
fn a_page_is_not_discarded_under_another_reader() {
    check(|| {
        let model = Model::new(1, 0);
        let pin = model.pin(7).unwrap();
        model.begin(7..8);
        model.wait(&model.flights.any().unwrap());
        model.frames.unpin(pin);
        let look = |model: &Model| {
            let pin = model.pin(7).unwrap();
            if model.frames.phase(&pin) == Phase::Loaded {
                assert_eq!(model.page(&pin), 7);
            }
            model.frames.unpin(pin);
        };
        race(&model, look, |model| {
            let mut pin = model.pin(7).unwrap();
            model.frames.discard(&mut pin);
            model.frames.unpin(pin);
            assert!(model.read(7));
        });
    });
}

#[test]
fn a_waiting_reservation_gets_the_pins_that_look_ahead_gives_back() {
    check(|| {
        let budget = Arc::new(Budget::new(4));
        budget.reserve(1, || true);
        budget.add_borrower();
        assert_eq!(budget.borrow(0, 4), 2);
        let other = budget.clone();
        let thread = thread::spawn(move || other.reserve(3, || true));
        budget.borrow(2, 0);
        thread.join().unwrap();
        assert_eq!((budget.share(), budget.borrow(0, 1)), (0, 0));
    });
}

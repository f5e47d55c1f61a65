//! Work shared among threads, of which the caller's is one. A panic in any is passed on.

use std::thread::Builder;

use parking_lot::Mutex;
use pgsluice_io::Interrupt;

pub fn available() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Runs `work` once on each thread that the system will start, and at least once. The caller's
/// interrupt covers them all.
pub fn run<R: Send>(threads: usize, work: impl Fn() -> R + Sync) -> Vec<R> {
    let interrupt = Interrupt::current();
    std::thread::scope(|scope| {
        let start = |_| Builder::new().spawn_scoped(scope, || interrupt.cover(&work)).ok();
        let helpers: Vec<_> = (1..threads).map_while(start).collect();
        let own = work();
        let others = helpers
            .into_iter()
            .map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        [own].into_iter().chain(others).collect()
    })
}

/// Each thread takes items from one queue, as it needs them.
pub fn share<T: Send, R: Send>(
    threads: usize,
    items: Vec<T>,
    work: impl Fn(&mut dyn Iterator<Item = T>) -> R + Sync,
) -> Vec<R> {
    let (threads, queue) = (threads.min(items.len()), Mutex::new(items.into_iter()));
    run(threads, || work(&mut std::iter::from_fn(|| queue.lock().next())))
}

/// The results in the order of the items.
pub fn map<T: Send, R: Send>(
    threads: usize,
    items: Vec<T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let shares = share(threads, items.into_iter().enumerate().collect(), |items| {
        items.map(|(index, item)| (index, work(item))).collect::<Vec<_>>()
    });
    let mut results: Vec<_> = shares.into_iter().flatten().collect();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

use std::thread;

use crate::*;

#[test]
fn a_stream_joins_the_reads_of_one_that_is_idle() {
    let rig = Rig::new(options(1024), SLOW, 64);
    let mut first = rig.stream(0..64, everything());
    take(&mut first, 1);
    let second =
        thread::scope(|scope| scope.spawn(|| rig.scan(16..64, everything())).join().unwrap());
    assert_eq!((second.joins, second.reads), (48, 0));
    assert_eq!(take(&mut first, 99).len(), 63);
    assert_eq!(rig.reads().len(), 4);
}

#[test]
fn a_joiner_reads_the_page_itself_when_the_read_fails() {
    let rig = Rig::new(options(1024), SLOW, 64);
    let mut first = rig.stream(0..32, everything());
    take(&mut first, 1);
    rig.sim.set_unreadable(31 * PAGE as u64, true);
    let stats = rig.scan([20], everything());
    assert_eq!((stats.joins, stats.reads), (1, 1));
    assert_eq!(rig.reads(), [(0, 16), (16, 32), (20, 21)]);
}

#[test]
fn a_joiner_outlives_the_stream_that_it_joined() {
    let rig = Rig::new(options(1024), SLOW, 64);
    let mut first = rig.stream(0..64, everything());
    take(&mut first, 1);
    let mut second = rig.stream(0..64, everything());
    take(&mut second, 1);
    drop(first);
    assert_eq!(take(&mut second, 99).len(), 63);
}

#[test]
fn a_block_that_waits_to_be_combined_is_read_by_whoever_needs_it_first() {
    let rig = Rig::new(options(40), SLOW, 64);
    let mut first = rig.stream(0..64, everything());
    take(&mut first, 1);
    assert_eq!(rig.pool.pinned_pages(), 21);
    assert_eq!(rig.scan([18], StreamOptions::new()).reads, 1);
    take(&mut first, 99);
    assert_eq!(rig.reads().iter().map(|(start, end)| end - start).sum::<u64>(), 64);
}

#[test]
fn a_recycling_scan_evicts_nobody() {
    let rig = Rig::new(options(1024), SLOW, 8000);
    rig.scan(0..500, everything());
    for _ in 0..8 {
        rig.scan(500..8000, everything().recycles_frames(true));
    }
    assert_eq!(rig.scan(0..500, everything()).hits, 500);
    assert!(rig.pool.resident_pages().count() < 700);
}

#[test]
fn a_ring_stays_small_when_blocks_repeat() {
    let rig = Rig::new(options(8192), SLOW, 8000);
    rig.scan(
        (2..8000).flat_map(|block| [block, block - 2, block]),
        everything().recycles_frames(true),
    );
    assert!(rig.pool.resident_pages().count() < 200);
}

#[test]
fn the_clock_keeps_a_page_that_is_used_again_and_again() {
    let rig = Rig::new(options(32), SLOW, 1000);
    let mut reader = rig.pool.reserve(1).unwrap().reader();
    for block in 1..1000 {
        reader.read(rig.file.id(), 0).unwrap();
        reader.read(rig.file.id(), block).unwrap();
    }
    assert_eq!(reader.stats().misses, 1000);
}

#[test]
fn look_ahead_gives_way_to_a_reservation() {
    let rig = Rig::new(options(64), SLOW, 1000);
    let mut stream =
        rig.pool.stream((0..1000).cycle().map(|block| (rig.file.id(), block, ())), everything());
    stream.next_page().unwrap();
    assert_eq!(rig.pool.pinned_pages(), 33);
    thread::scope(|scope| {
        let waiter = scope.spawn(|| rig.pool.reserve(63).unwrap());
        while !waiter.is_finished() {
            stream.next_page().unwrap();
        }
        let _reservation = waiter.join().unwrap();
        stream.next_page().unwrap();
        assert_eq!(rig.pool.pinned_pages(), 1);
    });
}

#[test]
fn a_parked_stream_holds_no_pin_and_goes_on_though_its_page_was_evicted() {
    let rig = Rig::new(options(16), SLOW, 200);
    let mut stream = rig.stream(0..100, everything());
    for block in (0..90).step_by(10) {
        assert_eq!(take(&mut stream, 10), (block..block + 10).collect::<Vec<_>>());
        let bytes = stream.current().unwrap().to_vec();
        pgsluice_pool::PinHolder::park(&mut stream);
        assert_eq!(rig.pool.pinned_pages(), 0);
        drop(rig.pool.reserve(16).unwrap());
        if block % 20 == 0 {
            take(&mut rig.stream(100..200, everything()), 100);
        }
        pgsluice_pool::PinHolder::unpark(&mut stream, &mut rig.pool.reserve(1).unwrap()).unwrap();
        assert_eq!(stream.current().unwrap().bytes(), bytes);
    }
}

#[test]
fn a_wait_for_pins_can_be_interrupted() {
    let (rig, interrupt) = (Rig::new(options(16), SLOW, 1), pgsluice_io::Interrupt::default());
    let all = rig.pool.reserve(16).unwrap();
    thread::scope(|scope| {
        let waiter = scope.spawn(|| interrupt.cover(|| rig.pool.reserve(1)));
        while !rig.pool.is_short_of_pins() {
            thread::yield_now();
        }
        interrupt.raise();
        assert_eq!(waiter.join().unwrap().unwrap_err().kind(), pgsluice_pool::ErrorKind::Cancelled);
    });
    drop(all);
    drop(rig.pool.reserve(16).unwrap());
}

#[test]
fn an_idle_stream_gives_its_pins_back_and_loses_nothing() {
    let rig = Rig::new(options(64), SLOW, 100);
    let mut stream = rig.stream(0..100, everything());
    take(&mut stream, 10);
    stream.release_look_ahead();
    drop(rig.pool.reserve(63).unwrap());
    assert_eq!((rig.pool.pinned_pages(), stream.current().unwrap().block()), (1, 9));
    assert_eq!(take(&mut stream, 99), (10..100).collect::<Vec<_>>());
    let stats = stream.stats();
    assert_eq!(stats.hits + stats.joins + stats.misses, 100);
}

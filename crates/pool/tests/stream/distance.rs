use std::cell::Cell;
use std::collections::VecDeque;

use crate::*;

#[test]
fn one_page_taken_is_one_page_read() {
    let rig = Rig::new(options(1024), SLOW, 1000);
    take(&mut rig.stream(0..1000, StreamOptions::new()), 1);
    assert_eq!(rig.reads(), [(0, 1)]);
}

#[test]
fn waiting_deepens_the_queue_up_to_its_limit() {
    let rig = Rig::new(options(4096), SLOW, 4000);
    rig.scan((0..4000).step_by(2), StreamOptions::new());
    assert_eq!(rig.disk.deepest_queue(), 8);
}

#[test]
fn concurrency_zero_reads_nothing_in_the_background() {
    let rig = Rig::new(options(1024), SLOW, 64);
    let stats = rig.scan(0..64, everything().io_concurrency(0));
    assert_eq!((rig.disk.deepest_queue(), stats.reads), (0, 4));
}

#[test]
fn rare_misses_do_not_collapse_the_distance() {
    let rig = Rig::new(options(8192), SLOW, 4000);
    rig.scan((0..4000).filter(|block| block % 25 != 0), everything());
    let stats = rig.scan(0..4000, StreamOptions::new());
    assert_eq!(stats.misses, 160);
    assert!(stats.mean_distance() > 100.0, "{stats:?}");
}

#[test]
fn a_long_stretch_of_hits_gives_the_pins_back() {
    let rig = Rig::new(options(8192), SLOW, 4000);
    rig.scan(1000..4000, everything());
    let mut stream = rig.stream(0..4000, StreamOptions::new());
    take(&mut stream, 800);
    assert!(rig.pool.pinned_pages() > 100);
    take(&mut stream, 2000);
    assert!(rig.pool.pinned_pages() <= 16);
}

#[test]
fn a_fresh_stream_of_hits_is_on_the_fast_path_and_can_peek() {
    let rig = Rig::new(options(8192), SLOW, 1000);
    rig.scan(0..1000, everything());
    let pulled = Cell::new(0);
    let producer = (0..1000).map(|block| (rig.file.id(), block, pulled.set(block + 1)));
    let mut stream = rig.pool.stream(producer, everything());
    stream.next_page().unwrap();
    assert_eq!(pulled.get(), 1);
    for _ in 0..99 {
        stream.next_page().unwrap();
    }
    assert_eq!((pulled.get(), stream.current().unwrap().block()), (115, 99));
    assert_eq!(stream.peek(3).unwrap().0.bytes(), page_bytes(0, 103));
}

struct Fed(VecDeque<(FileId, u32, u32)>);

impl Iterator for Fed {
    type Item = (FileId, u32, u32);

    fn next(&mut self) -> Option<Self::Item> {
        self.0.pop_front()
    }
}

#[test]
fn a_paused_producer_is_asked_again_only_on_resume_and_keeps_its_distance() {
    let rig = Rig::new(options(8192), SLOW, 2000);
    let work =
        |blocks: std::ops::Range<u32>| blocks.map(|block| (rig.file.id(), block, block)).collect();
    let mut stream = rig.pool.stream(Fed(work(0..1000)), StreamOptions::new());
    while stream.next_page().unwrap().is_some() {}
    stream.producer_mut().0 = work(1000..2000);
    assert!(stream.next_page().unwrap().is_none());
    stream.resume();
    assert_eq!(stream.next_page().unwrap().unwrap().1, 1000);
    assert!(rig.pool.pinned_pages() > 100);
}

#[test]
fn a_reset_forgets_the_queue_and_starts_at_one() {
    let rig = Rig::new(options(8192), SLOW, 2000);
    let mut stream = rig.stream(0..1000, StreamOptions::new());
    take(&mut stream, 500);
    *stream.producer_mut() =
        (1500..2000).map(|block| (rig.file.id(), block, block)).collect::<Vec<_>>().into_iter();
    stream.reset();
    assert!(stream.current().is_none());
    assert_eq!(take(&mut stream, 1), [1500]);
    assert_eq!(rig.pool.pinned_pages(), 1);
}

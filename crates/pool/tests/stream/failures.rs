use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::*;

#[test]
fn an_unreadable_block_fails_alone_and_in_its_place() {
    let rig = Rig::new(options(1024), SLOW, 64);
    rig.sim.set_unreadable(5 * PAGE as u64, true);
    let mut stream = rig.stream(0..20, everything());
    assert_eq!(take(&mut stream, 5), [0, 1, 2, 3, 4]);
    let error = stream.next_page().unwrap_err();
    assert_eq!((error.kind(), error.block()), (ErrorKind::Io, Some(5)));
    assert!(error.to_string().starts_with("cannot read block 5 in table: "), "{error}");
    assert!(stream.current().is_none());
    assert_eq!(take(&mut stream, 99), (6..20).collect::<Vec<_>>());
}

#[test]
fn a_block_past_the_end_and_a_closed_file_are_errors() {
    let rig = Rig::new(options(1024), SLOW, 64);
    let closed = rig.pool.open_files(vec![rig.sim.clone()], FileOptions::new()).unwrap().id();
    let pages = [(rig.file.id(), 64), (rig.file.id(), u32::MAX), (closed, 0), (rig.file.id(), 63)];
    let mut stream = list_stream(&rig.pool, pages.into_iter(), everything());
    assert_eq!(stream.next_page().unwrap_err().to_string(), "block 64 lies past the end of table");
    assert_eq!(stream.next_page().unwrap_err().kind(), ErrorKind::Damaged);
    assert_eq!(stream.next_page().unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(take(&mut stream, 9), [63]);
}

#[test]
fn a_page_that_fails_its_check_is_never_delivered_or_kept() {
    static REJECT: AtomicBool = AtomicBool::new(true);
    let rig = Rig::new(options(1024), SLOW, 64);
    let check = |block: u32, _: &[u8]| {
        if block == 1 && REJECT.load(Relaxed) { Err("torn".into()) } else { Ok(()) }
    };
    let file = rig.pool.open_files(vec![rig.sim.clone()], FileOptions::new().check(check)).unwrap();
    let mut reader = rig.pool.reserve(1).unwrap().reader();
    for _ in 0..2 {
        assert_eq!(reader.read(file.id(), 1).unwrap_err().to_string(), "block 1 in table: torn");
    }
    REJECT.store(false, Relaxed);
    assert_eq!(reader.read(file.id(), 1).unwrap(), page_bytes(0, 1));
    assert_eq!(rig.reads(), [(1, 2); 3]);
}

#[test]
fn a_panic_in_the_producer_or_the_check_leaks_no_pin() {
    let rig = Rig::new(options(64), SLOW, 64);
    let check = |block: u32, _: &[u8]| if block == 3 { panic!("check") } else { Ok(()) };
    let file = rig.pool.open_files(vec![rig.sim.clone()], FileOptions::new().check(check)).unwrap();
    for last_good in [2, 50] {
        let producer = (0..64).map(|block| (file.id(), block, assert!(block <= last_good)));
        let mut stream = rig.pool.stream(producer, everything());
        assert!(
            catch_unwind(AssertUnwindSafe(move || while stream.next_page().is_ok() {})).is_err()
        );
        assert_eq!(rig.pool.pinned_pages(), 0);
    }
    rig.pool.reserve(64).unwrap();
}

#[test]
fn bad_options_are_refused() {
    let message = |options: PoolOptions| Pool::new(options).unwrap_err().to_string();
    assert!(message(options(15)).contains("pool size must be from 8kB"));
    assert!(message(options(64).page_size(1000)).contains("power of two"));
    assert_eq!(
        Pool::new(options(16)).unwrap().reserve(17).unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
}

use crate::*;

#[test]
fn every_method_and_cache_setting_delivers_the_same_pages() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let paths = [0..4096, 4096..5000].map(|blocks| {
        let path = folder.path().join(blocks.start.to_string());
        std::fs::write(&path, file_bytes(0, blocks)).unwrap();
        path
    });
    for method in [IoMethod::IoUring, IoMethod::Worker, IoMethod::Sync] {
        for os_cache in [OsCache::Auto, OsCache::Use, OsCache::Bypass] {
            let pool = Pool::new(options(256).io_method(method).os_cache(os_cache)).unwrap();
            let file = pool.open(&paths, FileOptions::new().segment_pages(4096)).unwrap();
            assert_eq!(file.page_count(), 5000);
            let scan = |seed: u64| {
                let mut rng = fastrand::Rng::with_seed(seed);
                let blocks =
                    (0..5000).chain((0..5000).rev()).chain((0..500).map(|_| rng.u32(..5000)));
                let options = everything().recycles_frames(seed == 0);
                let mut stream =
                    list_stream(&pool, blocks.map(|block| (file.id(), block)), options);
                assert_eq!(take(&mut stream, 10_400).len(), 10_400);
                // Reads are still in flight, and this thread is about to end.
            };
            std::thread::scope(|scope| (0..3).for_each(|seed| _ = scope.spawn(move || scan(seed))));
            scan(3);
            assert_eq!(pool.pinned_pages(), 0, "{method} {os_cache}");
        }
    }
}

#[test]
fn copies_on_another_core_deliver_the_same_pages_and_return_their_pins() {
    let file = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let count = (32 << 20) / PAGE as u32;
    std::fs::write(&file, file_bytes(0, 0..count)).unwrap();
    let pool = Pool::new(options(u64::from(count) / 4).io_combine_bytes(256 << 10)).unwrap();
    let opened = pool.open([&file], FileOptions::new()).unwrap();
    for wanted in [count, 1, count / 3, count] {
        let blocks = (0..count).map(|block| (opened.id(), block));
        let mut stream = list_stream(&pool, blocks, everything().recycles_frames(true));
        assert_eq!(take(&mut stream, wanted as usize / 2).len(), wanted as usize / 2);
        stream.release_look_ahead();
        assert_eq!(take(&mut stream, wanted as usize / 2).len(), wanted as usize / 2);
        drop(stream);
        assert_eq!(pool.pinned_pages(), 0);
    }
}

#[test]
fn a_file_that_shrinks_gives_an_error_at_the_first_lost_block() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, file_bytes(0, 0..64)).unwrap();
    let pool = Pool::new(options(256)).unwrap();
    let opened = pool.open([&file], FileOptions::new()).unwrap();
    file.as_file().set_len(10 * PAGE as u64 + 7).unwrap();
    let mut stream = list_stream(&pool, (0..64).map(|block| (opened.id(), block)), everything());
    assert_eq!(take(&mut stream, 10).len(), 10);
    let error = stream.next_page().unwrap_err();
    assert_eq!((error.kind(), error.block()), (ErrorKind::Damaged, Some(10)));
}

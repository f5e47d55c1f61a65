use pgsluice_io::CacheMode::{self, *};

use crate::*;

fn modes(rig: &Rig) -> Vec<CacheMode> {
    let mut reads: Vec<_> = (rig.sim.take_calls().into_iter())
        .filter_map(|call| {
            if let Call::Read { bytes, mode } = call { Some((bytes.start, mode)) } else { None }
        })
        .collect();
    reads.sort_by_key(|(start, _)| *start);
    reads.into_iter().map(|(_, mode)| mode).collect()
}

fn modes_of_scan(os_cache: OsCache, large: bool, cached_pages: Option<u64>) -> Vec<CacheMode> {
    let rig = Rig::new(options(1024).os_cache(os_cache), SLOW, 64);
    cached_pages.inspect(|pages| rig.sim.set_cached(0..pages * PAGE as u64));
    rig.scan(0..64, everything().recycles_frames(large));
    modes(&rig)
}

#[test]
fn a_large_scan_copies_what_is_cached_and_reads_the_rest_direct() {
    assert_eq!(
        modes_of_scan(OsCache::Auto, true, Some(40)),
        [Buffered, Buffered, Transient, Direct]
    );
    assert_eq!(modes_of_scan(OsCache::Auto, true, None), [Transient; 4]);
}

#[test]
fn small_scans_and_explicit_settings_do_not_ask() {
    assert_eq!(modes_of_scan(OsCache::Auto, false, Some(0)), [Buffered; 4]);
    assert_eq!(modes_of_scan(OsCache::Use, true, Some(0)), [Buffered; 4]);
    assert_eq!(modes_of_scan(OsCache::Bypass, false, Some(64)), [Direct; 4]);
}

#[test]
fn a_sequential_stream_advises_nothing_after_its_first_read() {
    let pool = Pool::new(options(1024).io_method(IoMethod::Sync)).unwrap();
    let sim = SimDisk::new(0, SLOW).file("table", file_bytes(0, 0..200));
    let file = pool.open_files(vec![sim.clone()], FileOptions::new()).unwrap();
    let advice_for = |blocks: Vec<u32>| {
        take(
            &mut list_stream(
                &pool,
                blocks.into_iter().map(|block| (file.id(), block)),
                everything(),
            ),
            999,
        );
        sim.take_calls().iter().filter(|call| matches!(call, Call::Advise { .. })).count()
    };
    assert_eq!(advice_for((0..100).collect()), 1);
    assert_eq!(advice_for((101..200).step_by(20).collect()), 5);
}

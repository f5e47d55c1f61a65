use crate::*;

#[test]
fn ascending_and_descending_blocks_become_full_reads() {
    for blocks in [(0..64).collect::<Vec<_>>(), (0..64).rev().collect()] {
        let rig = Rig::new(options(1024), SLOW, 64);
        rig.scan(blocks, everything());
        assert_eq!(rig.reads(), [(0, 16), (16, 32), (32, 48), (48, 64)]);
    }
}

#[test]
fn shuffled_and_repeated_blocks_are_read_once() {
    let rig = Rig::new(options(1024), SLOW, 64);
    let stats = rig.scan([3, 1, 2, 1, 0, 5, 3, 4, 7, 6, 40, 7], everything());
    assert_eq!(rig.reads(), [(0, 8), (40, 41)]);
    assert_eq!((stats.misses, stats.joins, stats.hits), (9, 3, 0));
}

#[test]
fn a_page_in_the_pool_splits_a_read() {
    let rig = Rig::new(options(1024), SLOW, 64);
    rig.scan([4], everything());
    rig.scan(0..8, everything());
    assert_eq!(rig.reads(), [(0, 4), (4, 5), (5, 8)]);
}

#[test]
fn no_read_crosses_a_segment_or_a_file() {
    let rig = Rig::new(options(1024), SLOW, 64);
    let file = rig
        .pool
        .open_files(segments(&rig.disk, 0, 30, 10), FileOptions::new().segment_pages(10))
        .unwrap();
    let ascending = (0..15).map(|block| (file.id(), block));
    let other_file = (15..20).map(|block| (rig.file.id(), block));
    let descending = (15..30).rev().map(|block| (file.id(), block));
    let mut stream =
        list_stream(&rig.pool, ascending.chain(other_file).chain(descending), everything());
    assert_eq!(take(&mut stream, 99).len(), 35);
    assert_eq!(rig.reads(), [(15, 20)]);
    assert_eq!(stream.stats().largest_read_bytes, 10 * PAGE as u64);
}

#[test]
fn combining_grows_although_no_read_is_ever_waited_for() {
    let rig = Rig::new(options(1024), Faults::default(), 1000);
    let stats = rig.scan(0..1000, StreamOptions::new());
    assert_eq!((stats.waits, stats.max_distance), (0, 16));
    assert!(stats.reads <= 1000 / 16 + 6, "{stats:?}");
}

#[test]
fn the_switches_turn_combining_off() {
    let reads_with = |switches: Switches| {
        let rig = Rig::new(options(1024).switches(switches), SLOW, 64);
        rig.scan((0..32).chain((32..64).rev()), everything()).reads
    };
    assert_eq!(reads_with(Switches { combining: false, ..Switches::default() }), 64);
    assert_eq!(reads_with(Switches { descending_combining: false, ..Switches::default() }), 2 + 32);
}

#[test]
fn a_read_fills_one_piece_of_memory_in_either_direction() {
    let rig = Rig::new(options(1024), SLOW, 600);
    // The second and third scans get the frames that the one before has left.
    for blocks in
        [(0..200).rev().collect::<Vec<_>>(), (200..400).collect(), (400..600).rev().collect()]
    {
        let (mut stream, mut places) =
            (rig.stream(blocks, everything().recycles_frames(true)), Vec::new());
        while let Some((page, _)) = stream.next_page().unwrap() {
            places.push((page.block(), page.as_ptr() as usize));
        }
        places.sort();
        let breaks = places.windows(2).filter(|pair| pair[0].1 + PAGE != pair[1].1).count();
        assert!(
            breaks < places.len() / 16,
            "{breaks} breaks, which is more than one for each read"
        );
    }
}

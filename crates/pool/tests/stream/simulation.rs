//! Arbitrary lists of blocks over a faulty disk. `PGSLUICE_SEEDS=FIRST..END` runs other seeds.

use std::collections::VecDeque;
use std::thread;

use fastrand::Rng;

use crate::*;

const FILE_PAGES: u32 = 300;

fn seeds(default: std::ops::Range<u64>) -> std::ops::Range<u64> {
    let Ok(text) = std::env::var("PGSLUICE_SEEDS") else { return default };
    let (first, end) = text.split_once("..").expect("PGSLUICE_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

struct World {
    pool: Pool,
    files: Vec<PoolFile>,
    has_errors: bool,
}

impl World {
    fn new(rng: &mut Rng) -> Self {
        let mut rate = || [0.0, 0.05, 0.5][rng.usize(..3)];
        let faults = Faults {
            delay: 2.0 * rate(),
            short_read: rate(),
            interruption: rate(),
            passing_error: rate() / 5.0,
        };
        let mut on = || rng.u8(..8) > 0;
        let switches = Switches {
            look_ahead: on(),
            combining: on(),
            descending_combining: on(),
            descending_frames: on(),
            joining: on(),
            fast_path: on(),
            header_prefetch: on(),
            tuple_prefetch: on(),
            ..Switches::default()
        };
        let options = (options([16, 17, 64, 2000][rng.usize(..4)]).switches(switches))
            .io_concurrency(rng.usize(..20))
            .io_combine_bytes(rng.usize(..40) * PAGE);
        let disk = SimDisk::new(rng.u64(..), faults);
        let pool = Pool::with_engine(options, disk.clone()).unwrap();
        let open = |salt: u32| {
            let segment_pages = rng.u32(1..=FILE_PAGES);
            let options =
                FileOptions::new().segment_pages(segment_pages).check(move |block, page| {
                    assert!(page == page_bytes(salt, block), "the check saw a wrong page");
                    Ok(())
                });
            pool.open_files(segments(&disk, salt, FILE_PAGES, segment_pages), options).unwrap()
        };
        Self { files: (0..3).map(open).collect(), pool, has_errors: faults.passing_error > 0.0 }
    }

    /// Stretches that ascend, descend, jitter, repeat or jump. The payload is the file's salt.
    fn blocks(&self, rng: &mut Rng) -> Vec<(FileId, u32, u32)> {
        let mut blocks = Vec::new();
        for _ in 0..rng.usize(..12) {
            let (salt, mut block) = (rng.u32(..3), rng.i32(0..FILE_PAGES as i32));
            let steps = [1..=1, -1..=-1, -2..=3, 0..=0, -150..=150][rng.usize(..5)].clone();
            for _ in 0..rng.usize(..80) {
                block = (block + rng.i32(steps.clone())).rem_euclid(FILE_PAGES as i32);
                blocks.push((self.files[salt as usize].id(), block as u32, salt));
            }
        }
        blocks
    }

    /// Drives a few streams in turn, and resets, idles and drops them at random.
    fn drive(&self, rng: &mut Rng) {
        let count = rng.usize(1..=4);
        let mut reservation = self.pool.reserve(count).unwrap();
        let mut streams: Vec<(ListStream, VecDeque<_>)> = Vec::new();
        for _ in 0..count {
            let options =
                StreamOptions::new().reads_everything(rng.bool()).recycles_frames(rng.bool());
            let blocks = self.blocks(rng);
            streams.push((reservation.stream(blocks.clone().into_iter(), options), blocks.into()));
        }
        while !streams.is_empty() {
            let index = rng.usize(..streams.len());
            let (stream, expected) = &mut streams[index];
            match rng.u32(..1000) {
                0 => drop(streams.swap_remove(index)),
                1..=2 => {
                    let blocks = self.blocks(rng);
                    (*stream.producer_mut(), *expected) =
                        (blocks.clone().into_iter(), blocks.into());
                    stream.reset();
                }
                3..=8 => stream.release_look_ahead(),
                _ => match (stream.next_page(), expected.pop_front()) {
                    (Ok(None), None) => drop(streams.swap_remove(index)),
                    (Ok(Some((page, payload))), Some(wanted @ (_, block, salt))) => {
                        assert_eq!((page.file(), page.block(), payload), wanted);
                        assert!(page.bytes() == page_bytes(salt, block));
                    }
                    (Err(error), Some((_, block, _))) if self.has_errors => {
                        assert_eq!(error.block(), Some(block))
                    }
                    (got, wanted) => panic!("got {got:?} in place of {wanted:?}"),
                },
            }
        }
    }

    fn assert_all_pins_are_back(&self) {
        assert_eq!(self.pool.pinned_pages(), 0);
        self.pool.reserve(self.pool.capacity_pages()).unwrap();
    }
}

#[test]
fn one_thread_gets_every_page_in_order() {
    for seed in seeds(0..500) {
        println!("seed {seed}");
        let mut rng = Rng::with_seed(seed);
        let world = World::new(&mut rng);
        (0..3).for_each(|_| world.drive(&mut rng));
        world.assert_all_pins_are_back();
    }
}

#[test]
fn many_threads_on_one_pool_never_deadlock() {
    for seed in seeds(0..100) {
        println!("seed {seed}");
        let mut rng = Rng::with_seed(seed);
        let world = &World::new(&mut rng);
        thread::scope(|scope| {
            for mut rng in (0..8).map(|_| rng.fork()) {
                scope.spawn(move || (0..3).for_each(|_| world.drive(&mut rng)));
            }
        });
        world.assert_all_pins_are_back();
    }
}

//! One suite over every I/O method and cache mode.

use std::io::{ErrorKind, IoSliceMut};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread;

use pgsluice_io::sim::{Call, Faults, SimDisk};
use pgsluice_io::*;

const PAGE: usize = 4096;
const MODES: [CacheMode; 3] = [CacheMode::Buffered, CacheMode::Transient, CacheMode::Direct];

/// Separate aligned pages, which go back to the test when the read ends.
struct Pages {
    memory: Vec<u8>,
    count: usize,
    misalignment: usize,
    result: mpsc::Sender<Vec<u8>>,
}

impl Destination for Pages {
    fn buffers(&mut self) -> Vec<IoSliceMut<'_>> {
        let start = self.memory.as_ptr().align_offset(PAGE) + self.misalignment;
        let pages = self.memory[start..].chunks_mut(PAGE).step_by(2);
        pages.take(self.count).map(IoSliceMut::new).collect()
    }

    fn finish(&mut self, filled: usize) {
        let bytes = self.buffers().iter().flat_map(|page| page.to_vec()).take(filled).collect();
        let _ = self.result.send(bytes);
    }
}

type Pending = (Arc<Read>, mpsc::Receiver<Vec<u8>>);

fn misaligned_read(
    file: &Arc<dyn File>,
    pages: Range<usize>,
    mode: CacheMode,
    by: usize,
) -> Pending {
    let (result, receiver) = mpsc::channel();
    let count = pages.len();
    let destination =
        Pages { memory: vec![0; (2 * count + 2) * PAGE], count, misalignment: by, result };
    let bytes = (pages.start * PAGE) as u64..(pages.end * PAGE) as u64;
    let request = Request { file: file.clone(), bytes, mode, sequential: false };
    (Read::new(request, Box::new(destination)), receiver)
}

fn read(file: &Arc<dyn File>, pages: Range<usize>, mode: CacheMode) -> Pending {
    misaligned_read(file, pages, mode, 0)
}

fn contents(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(len as u64).fill(&mut bytes);
    bytes
}

fn cold_file(path: &Path, bytes: &[u8], open_files: &Arc<OpenFiles>) -> Arc<dyn File> {
    std::fs::write(path, bytes).unwrap();
    std::fs::File::open(path).unwrap().sync_all().unwrap();
    let file = OsFile::find(path.to_owned(), open_files).unwrap();
    file.advise(0..file.size(), Advice::DontNeed).unwrap();
    Arc::new(file)
}

/// On a disk: the system's temporary folder may be memory, which has no cold pages.
fn folder() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

fn with_each_engine(len: usize, test: impl Fn(Arc<dyn Engine>, &Arc<dyn File>, &[u8], CacheMode)) {
    let (folder, bytes) = (folder(), contents(len));
    for method in [IoMethod::IoUring, IoMethod::Worker, IoMethod::Sync] {
        for mode in MODES {
            println!("{method}, {mode:?}");
            let file = cold_file(&folder.path().join("data"), &bytes, &Arc::default());
            let engine =
                start_engine(method).expect("this suite needs a kernel that allows io_uring");
            assert_eq!(engine.method(), method);
            test(engine, &file, &bytes, mode);
        }
    }
}

#[test]
fn a_large_batch_arrives_whole_when_awaited_in_any_order() {
    with_each_engine(256 * PAGE, |engine, file, bytes, mode| {
        let mut rng = fastrand::Rng::with_seed(1);
        let ranges: Vec<_> =
            (0..1500).map(|_| rng.usize(..250)).map(|first| first..first + 1 + first % 5).collect();
        let reads: Vec<_> = ranges.iter().map(|pages| read(file, pages.clone(), mode)).collect();
        engine.submit(&reads.iter().map(|(read, _)| read.clone()).collect::<Vec<_>>());
        for ((read, result), pages) in reads.iter().zip(ranges).rev() {
            assert!(engine.wait(read).error.is_none());
            assert!(result.recv().unwrap() == bytes[pages.start * PAGE..pages.end * PAGE]);
        }
    });
}

#[test]
fn a_read_past_the_end_keeps_what_there_was() {
    with_each_engine(2 * PAGE + 100, |engine, file, bytes, mode| {
        let (read, result) = read(file, 1..4, mode);
        engine.submit(std::slice::from_ref(&read));
        assert_eq!(engine.wait(&read).error.as_ref().unwrap().kind(), ErrorKind::UnexpectedEof);
        assert!(result.recv().unwrap() == bytes[PAGE..]);
    });
}

#[test]
fn direct_io_that_the_kernel_refuses_falls_back() {
    with_each_engine(4 * PAGE, |engine, file, bytes, mode| {
        let (read, result) = misaligned_read(file, 0..4, mode, 1);
        engine.submit(std::slice::from_ref(&read));
        assert!(engine.wait(&read).error.is_none());
        assert!(result.recv().unwrap() == bytes);
    });
}

#[test]
fn many_threads_await_the_reads_of_one_that_has_exited() {
    with_each_engine(512 * PAGE, |engine, file, bytes, mode| {
        let (reads, results): (Vec<_>, Vec<_>) =
            (0..64).map(|n| read(file, n * 8..n * 8 + 8, mode)).unzip();
        thread::scope(|scope| scope.spawn(|| engine.submit(&reads)).join().unwrap());
        thread::scope(|scope| {
            for first in 0..4 {
                let (engine, reads) = (&engine, &reads);
                scope.spawn(move || {
                    for read in reads.iter().cycle().skip(first * 16).take(64) {
                        assert_eq!(engine.wait(read).filled, 8 * PAGE);
                    }
                });
            }
        });
        assert!(results.iter().flat_map(|result| result.recv().unwrap()).eq(bytes.iter().copied()));
    });
}

#[test]
fn a_read_that_was_never_submitted_is_performed_or_cancelled() {
    with_each_engine(PAGE, |engine, file, _, mode| {
        assert_eq!(engine.wait(&read(file, 0..1, mode).0).filled, PAGE);
        let (cancelled, result) = read(file, 0..1, mode);
        cancelled.cancel();
        engine.submit(std::slice::from_ref(&cancelled));
        assert_eq!(engine.wait(&cancelled).filled, 0);
        assert!(result.recv().unwrap().is_empty());
    });
}

#[test]
fn a_file_that_has_vanished_gives_its_error() {
    let folder = folder();
    for method in [IoMethod::Auto, IoMethod::Worker, IoMethod::Sync] {
        let path = folder.path().join("gone");
        std::fs::write(&path, [0; PAGE]).unwrap();
        let file: Arc<dyn File> = Arc::new(OsFile::find(path.clone(), &Arc::default()).unwrap());
        std::fs::remove_file(path).unwrap();
        let (engine, (read, _)) = (start_engine(method).unwrap(), read(&file, 0..1, MODES[0]));
        engine.submit(std::slice::from_ref(&read));
        assert_eq!(engine.wait(&read).error.as_ref().unwrap().kind(), ErrorKind::NotFound);
    }
}

#[test]
fn dropping_a_ring_waits_for_the_kernel() {
    let (folder, bytes) = (folder(), contents(256 * PAGE));
    let file = cold_file(&folder.path().join("data"), &bytes, &Arc::default());
    let (read, result) = read(&file, 0..256, CacheMode::Direct);
    start_engine(IoMethod::IoUring).unwrap().submit(&[read]);
    assert!(result.try_recv().unwrap() == bytes);
}

#[test]
fn open_files_stay_within_their_limit() {
    let (folder, bytes) = (folder(), contents(PAGE));
    let open_files = Arc::new(OpenFiles::with_limit(3));
    let files: Vec<_> = (0..20)
        .map(|n| cold_file(&folder.path().join(n.to_string()), &bytes, &open_files))
        .collect();
    for file in files.iter().chain(&files) {
        assert!(file.read_all().unwrap() == bytes);
    }
    let targets =
        std::fs::read_dir("/proc/self/fd").unwrap().flatten().flat_map(|fd| fd.path().read_link());
    assert_eq!(targets.filter(|target| target.starts_with(folder.path())).count(), 3);
}

#[test]
fn residency_follows_the_cache_mode() {
    let (folder, bytes) = (folder(), contents(64 * PAGE));
    let file = cold_file(&folder.path().join("data"), &bytes, &Arc::default());
    let engine = start_engine(IoMethod::Sync).unwrap();
    engine.wait(&read(&file, 0..64, CacheMode::Direct).0);
    assert_eq!(file.residency(0..u64::MAX).unwrap().cached, 0);
    engine.wait(&read(&file, 0..64, CacheMode::Buffered).0);
    let residency = file.residency(0..u64::MAX).unwrap();
    assert!(residency.cached == residency.pages && residency.pages > 0);
}

#[test]
fn short_and_interrupted_reads_are_continued() {
    let faults = Faults { short_read: 0.8, interruption: 0.3, ..Faults::default() };
    let bytes = contents(16 * PAGE);
    for seed in 0..20 {
        let disk = SimDisk::new(seed, faults);
        let file: Arc<dyn File> = disk.file("sim", bytes.clone());
        let (read, result) = read(&file, 0..16, CacheMode::Direct);
        start_engine(IoMethod::Auto).unwrap().wait(&read);
        assert!(result.recv().unwrap() == bytes, "seed {seed}");
    }
}

#[test]
fn the_sync_method_advises_buffered_reads_only() {
    let sim = SimDisk::new(0, Faults::default()).file("sim", contents(4 * PAGE));
    let file: Arc<dyn File> = sim.clone();
    let reads = [read(&file, 1..2, CacheMode::Buffered).0, read(&file, 3..4, CacheMode::Direct).0];
    start_engine(IoMethod::Sync).unwrap().submit(&reads);
    assert_eq!(sim.take_calls(), [Call::Advise { bytes: 4096..8192 }]);
}

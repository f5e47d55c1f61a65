//! Loads a selection into a cache.

mod prefetch;
mod queue;
mod streamed;

use std::collections::HashSet;
use std::fmt;
use std::num::NonZeroU64;

use pgsluice_base::{Error, Progress, ProgressInternals, Result, Setting, remedy, threads};
use pgsluice_io::HostMemory;

use self::queue::Queue;
use crate::target::{BLOCK_BYTES, Target, count_blocks};
use crate::{HotSet, Pages, Selection};

/// Of the memory that is available. The kernel starts to evict before all of it is used.
const BUDGET_PERCENT: u64 = 85;

/// How blocks are loaded, and where to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Into the OS cache, by advice to the kernel.
    Prefetch,
    /// Into the OS cache, by vectored reads.
    #[default]
    Read,
    /// Into the cluster's own pool.
    Buffer,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Prefetch => "prefetch",
            Self::Read => "read",
            Self::Buffer => "buffer",
        })
    }
}

/// A job that loads blocks into a cache.
#[derive(Clone, Debug)]
pub struct Prewarm {
    selection: Selection,
    mode: Mode,
    bypasses_cache: bool,
    request_bytes: Option<u64>,
    max_bytes: Option<u64>,
    bytes_per_second: Option<NonZeroU64>,
    threads: usize,
    progress: Progress,
    pub(crate) uses_free_frames_only: bool,
}

/// What a [`Prewarm`] did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Prewarmed {
    /// How many relations the selection has.
    pub relations: u64,
    /// How many blocks it has.
    pub selected_blocks: u64,
    /// The blocks that were read or advised.
    pub loaded_blocks: u64,
    /// The blocks of relations that were dropped or truncated.
    pub skipped_blocks: u64,
    /// The forks that a hot set names and that no longer exist.
    pub skipped_forks: u64,
    /// How much of the selection the cache held afterwards. None if the kernel will not tell.
    pub resident_bytes: Option<u64>,
    /// Whether it stopped early, because no more would fit.
    pub reached_budget: bool,
    /// The files that could not be read.
    pub failures: Vec<Error>,
}

impl Prewarm {
    /// Will read the selection into the OS cache.
    pub fn new(selection: Selection) -> Self {
        Self {
            selection,
            mode: Mode::Read,
            bypasses_cache: false,
            request_bytes: None,
            max_bytes: None,
            bytes_per_second: None,
            threads: threads::available().min(8),
            progress: Progress::new(),
            uses_free_frames_only: false,
        }
    }

    /// Default: [`Mode::Read`].
    #[must_use]
    pub fn mode(mut self, mode: Mode) -> Self {
        self.mode = mode;
        self
    }

    /// Reads with direct I/O. Under [`Mode::Read`] that touches every block and fills no memory,
    /// which is what a volume restored lazily from a snapshot needs.
    #[must_use]
    pub fn bypass_os_cache(mut self, yes: bool) -> Self {
        self.bypasses_cache = yes;
        self
    }

    /// The size of each request under [`Mode::Prefetch`]; what the kernel leaves out of one is asked
    /// for again. 0 makes one request for each file, and leaves it to the kernel how much to load.
    #[must_use]
    pub fn request_bytes(mut self, bytes: u64) -> Self {
        self.request_bytes = Some(bytes);
        self
    }

    /// Stops after so many bytes. Default: before it would push out what it has loaded.
    #[must_use]
    pub fn max_bytes(mut self, bytes: u64) -> Self {
        self.max_bytes = Some(bytes);
        self
    }

    /// Limits the rate. 0, the default, is no limit.
    #[must_use]
    pub fn bytes_per_second(mut self, bytes: u64) -> Self {
        self.bytes_per_second = NonZeroU64::new(bytes);
        self
    }

    /// Default: the cores available, up to 8.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads.max(1);
        self
    }

    /// Reports to `progress`, and stops when that is cancelled.
    #[must_use]
    pub fn progress(mut self, progress: &Progress) -> Self {
        self.progress = progress.clone();
        self
    }

    /// Loads the blocks, in the order of their files, and measures what is resident afterwards.
    pub fn run(&self) -> Result<Prewarmed> {
        if self.mode == Mode::Prefetch && self.bypasses_cache {
            return Err(Error::invalid("prefetching cannot bypass the OS cache")
                .with_hint(remedy!["use ", (Mode, "read")]));
        }
        if self.mode != Mode::Prefetch && self.request_bytes.is_some() {
            return Err(Error::invalid(format!(
                "{} is for {} prefetch",
                Setting::RequestSize,
                Setting::Mode
            ))
            .with_hint(remedy![IoCombineLimit, " sets the size of reads"]));
        }
        let resolved = self.selection.resolve()?;
        let targets = &resolved.targets;
        let selected_blocks = targets.iter().map(|target| count_blocks(&target.runs)).sum::<u64>();
        let budget_blocks = self
            .max_bytes
            .or_else(|| self.default_budget())
            .map_or(u64::MAX, |bytes| bytes / BLOCK_BYTES);
        self.progress.expect(selected_blocks.min(budget_blocks) * BLOCK_BYTES);
        let queue = Queue::new(self, targets, budget_blocks);
        match self.mode {
            Mode::Prefetch => prefetch::load(self, &queue, selected_blocks)?,
            Mode::Read | Mode::Buffer => streamed::load(self, &queue, targets, selected_blocks)?,
        }
        self.progress.check()?;
        let mut done = queue.finish();
        done.failures.extend(resolved.failures.iter().cloned());
        Ok(Prewarmed {
            relations: targets
                .iter()
                .map(|target| target.stored.locator)
                .collect::<HashSet<_>>()
                .len() as u64,
            selected_blocks,
            skipped_blocks: done.skipped_blocks + resolved.gone_blocks,
            skipped_forks: resolved.gone_forks,
            resident_bytes: self.resident_bytes(targets, selected_blocks),
            ..done
        })
    }

    fn default_budget(&self) -> Option<u64> {
        match self.mode {
            Mode::Buffer => {
                Some(self.selection.cluster.pool().capacity_pages() as u64 * BLOCK_BYTES)
            }
            _ if self.bypasses_cache => None,
            _ => HostMemory::now().map(|memory| memory.available_bytes / 100 * BUDGET_PERCENT),
        }
    }

    fn resident_bytes(&self, targets: &[Target], selected_blocks: u64) -> Option<u64> {
        if self.mode != Mode::Buffer {
            let pages = Pages::of(targets.iter().flat_map(Target::extents)).ok()?;
            return Some(
                (pages.cached_share() * (selected_blocks * BLOCK_BYTES) as f64).round() as u64
            );
        }
        let held = HotSet::of_pool(&self.selection.cluster);
        let blocks = targets.iter().flat_map(|target| {
            let runs = held.runs(target.stored.locator, target.stored.fork);
            target.runs.iter().flat_map(|run| crate::target::clip(runs, run.clone()))
        });
        Some(blocks.map(|run| run.len() as u64 * BLOCK_BYTES).sum())
    }

    /// Runs `work` on as many threads as the blocks are worth.
    fn on_threads(&self, blocks: u64, work: impl Fn() -> Result<()> + Sync) -> Result<()> {
        const MIN_BLOCKS_PER_THREAD: u64 = 2048;
        let count = (self.threads as u64).min(blocks / MIN_BLOCKS_PER_THREAD);
        threads::run(count as usize, work).into_iter().collect()
    }
}

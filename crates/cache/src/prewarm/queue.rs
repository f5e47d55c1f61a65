//! Hands out the work in pieces, within the budget and the rate, and keeps the counts.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use pgsluice_base::{Error, ProgressInternals};
use pgsluice_io::HostMemory;

use super::{Mode, Prewarm, Prewarmed};
use crate::Pages;
use crate::target::{BLOCK_BYTES, Extent, Target};

/// Long enough for the kernel's read-ahead to get going.
const PIECE_BYTES: u64 = 64 << 20;
const PIECES_PER_SECOND_UNDER_A_LIMIT: u64 = 20;
/// The first piece is watched after every so many blocks.
const BLOCKS_PER_LOOK_BACK: u64 = 1 << 15;

pub(super) struct Queue<'a> {
    job: &'a Prewarm,
    start: Instant,
    state: Mutex<State<'a>>,
}

struct State<'a> {
    pieces: Box<dyn Iterator<Item = Extent<'a>> + Send + 'a>,
    budget_blocks: u64,
    handed_blocks: u64,
    /// A large early piece, and the most that was seen cached of it.
    sentinel: Option<(Extent<'a>, u64)>,
    failed_files: HashSet<String>,
    done: Prewarmed,
}

impl<'a> Queue<'a> {
    pub(super) fn new(job: &'a Prewarm, targets: &'a [Target], budget_blocks: u64) -> Self {
        let piece_bytes = match (job.bytes_per_second, job.request_bytes) {
            (Some(rate), _) => PIECE_BYTES.min(rate.get() / PIECES_PER_SECOND_UNDER_A_LIMIT),
            (None, Some(0)) => u64::MAX,
            (None, request) => PIECE_BYTES.max(request.unwrap_or(0)),
        };
        let piece_blocks = (piece_bytes / BLOCK_BYTES).clamp(1, u32::MAX.into()) as u32;
        let pieces = targets
            .iter()
            .flat_map(Target::extents)
            .flat_map(move |extent| extent.pieces(piece_blocks));
        let state = State {
            pieces: Box::new(pieces),
            budget_blocks,
            handed_blocks: 0,
            sentinel: None,
            failed_files: HashSet::new(),
            done: Prewarmed::default(),
        };
        Self { job, start: Instant::now(), state: Mutex::new(state) }
    }

    fn lock(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock()
    }

    /// Waits until the rate allows the piece.
    pub(super) fn next(&self) -> Option<Extent<'a>> {
        let mut state = self.lock();
        let mut piece = state.pieces.next()?;
        let (before, room) = (state.handed_blocks, state.budget_blocks - state.handed_blocks);
        if piece.blocks.len() as u64 > room {
            piece.blocks.end = piece.blocks.start + room as u32;
            state.stop();
        }
        state.handed_blocks += piece.blocks.len() as u64;
        let fills_os_cache = self.job.mode != Mode::Buffer && !self.job.bypasses_cache;
        if fills_os_cache && self.job.max_bytes.is_none() {
            state.look_back(&piece, before);
        }
        drop(state);
        if let Some(rate) = self.job.bytes_per_second {
            let due = Duration::from_secs_f64(
                ((before + piece.blocks.len() as u64) * BLOCK_BYTES) as f64 / rate.get() as f64,
            );
            while self.start.elapsed() < due && self.job.progress.check().is_ok() {
                std::thread::sleep(
                    due.saturating_sub(self.start.elapsed()).min(Duration::from_millis(20)),
                );
            }
        }
        self.job.progress.check().ok().map(|()| piece)
    }

    pub(super) fn stop_at_budget(&self) {
        self.lock().stop();
    }

    pub(super) fn count(&self, loaded_blocks: u64, skipped_blocks: u64) {
        let mut state = self.lock();
        state.done.loaded_blocks += loaded_blocks;
        state.done.skipped_blocks += skipped_blocks;
        self.job.progress.advance((loaded_blocks + skipped_blocks) * BLOCK_BYTES);
    }

    /// Keeps the first error of each file.
    pub(super) fn fail(&self, file: &str, error: Error) {
        let mut state = self.lock();
        if state.failed_files.insert(file.to_owned()) {
            state.done.failures.push(error);
        }
    }

    pub(super) fn finish(self) -> Prewarmed {
        self.state.into_inner().done
    }
}

impl<'a> State<'a> {
    fn stop(&mut self) {
        self.pieces = Box::new(std::iter::empty());
        self.done.reached_budget = true;
    }

    /// The budget is an estimate. If what came first is leaving the cache, it was too high.
    fn look_back(&mut self, piece: &Extent<'a>, handed_before: u64) {
        if handed_before < BLOCKS_PER_LOOK_BACK {
            if self
                .sentinel
                .as_ref()
                .is_none_or(|(sentinel, _)| sentinel.blocks.len() < piece.blocks.len())
            {
                self.sentinel = Some((piece.clone(), 0));
            }
        } else if handed_before / BLOCKS_PER_LOOK_BACK != self.handed_blocks / BLOCKS_PER_LOOK_BACK
            && let Some((sentinel, most_cached)) = &mut self.sentinel
            && let Ok(pages) = Pages::of([sentinel.clone()].into_iter())
        {
            *most_cached = pages.cached.max(*most_cached);
            // Pages that were dropped on purpose, or with their file, do not count as evicted.
            let is_leaving = pages.cached < *most_cached / 2 && pages.evicted != Some(0);
            // Some hosts take idle pages back although there is room.
            let has_room =
                || HostMemory::now().is_some_and(|it| it.free_bytes > it.total_bytes / 10);
            if is_leaving && !has_room() {
                self.stop();
            }
        }
    }
}

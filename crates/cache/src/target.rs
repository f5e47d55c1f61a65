//! Runs of blocks in a fork, and where they lie in its files.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use pgsluice_base::{Error, Result};
use pgsluice_format::PAGE_SIZE;
use pgsluice_io::File;
use pgsluice_storage::StoredFork;

pub(crate) const BLOCK_BYTES: u64 = PAGE_SIZE as u64;

/// In order, not empty, and with a gap between any two.
pub(crate) type Runs = Vec<Range<u32>>;

/// `run` must not start before the last one does.
pub(crate) fn push_run(runs: &mut Runs, run: Range<u32>) {
    match runs.last_mut() {
        Some(last) if last.end >= run.start => last.end = last.end.max(run.end),
        _ => runs.extend((!run.is_empty()).then_some(run)),
    }
}

pub(crate) fn clip(runs: &[Range<u32>], within: Range<u32>) -> impl Iterator<Item = Range<u32>> {
    let first = runs.partition_point(|run| run.end <= within.start);
    let clipped =
        runs[first..].iter().map(move |run| run.start.max(within.start)..run.end.min(within.end));
    clipped.take_while(|run| !run.is_empty())
}

pub(crate) fn count_blocks(runs: &[Range<u32>]) -> u64 {
    runs.iter().map(|run| run.len() as u64).sum()
}

pub(crate) struct Target {
    pub(crate) stored: StoredFork,
    pub(crate) runs: Runs,
    segment_blocks: u32,
}

/// Blocks that lie side by side in one file.
#[derive(Clone)]
pub(crate) struct Extent<'a> {
    pub(crate) target: &'a Target,
    pub(crate) file: &'a Arc<dyn File>,
    /// The number, in the fork, of the file's first block.
    pub(crate) file_start: u32,
    pub(crate) blocks: Range<u32>,
}

impl Target {
    pub(crate) fn whole(stored: StoredFork, segment_blocks: u32) -> Self {
        let mut target = Self { stored, runs: Runs::new(), segment_blocks };
        let mut runs = Runs::new();
        target.segments().for_each(|segment| push_run(&mut runs, segment.blocks));
        target.runs = runs;
        target
    }

    pub(crate) fn keep_only(&mut self, wanted: &[Range<u32>]) {
        self.runs = self.runs.iter().flat_map(|run| clip(wanted, run.clone())).collect();
    }

    /// From the first of its blocks to the last.
    pub(crate) fn span(&self) -> Range<u32> {
        self.runs.first().zip(self.runs.last()).map_or(0..0, |(first, last)| first.start..last.end)
    }

    pub(crate) fn segments(&self) -> impl Iterator<Item = Extent<'_>> {
        self.stored.segments.iter().filter_map(|(number, file)| {
            let file_start = number.checked_mul(self.segment_blocks)?;
            let count = (file.size() / BLOCK_BYTES).min(self.segment_blocks.into()) as u32;
            let blocks = file_start..file_start.saturating_add(count);
            Some(Extent { target: self, file, file_start, blocks })
        })
    }

    pub(crate) fn extents(&self) -> impl Iterator<Item = Extent<'_>> {
        self.extents_within(0..u32::MAX)
    }

    pub(crate) fn extents_within(&self, within: Range<u32>) -> impl Iterator<Item = Extent<'_>> {
        self.segments().flat_map(move |segment| {
            let blocks = segment.blocks.start.max(within.start)..segment.blocks.end.min(within.end);
            clip(&self.runs, blocks).map(move |blocks| Extent { blocks, ..segment.clone() })
        })
    }
}

impl<'a> Extent<'a> {
    pub(crate) fn bytes(&self) -> Range<u64> {
        let offset = |block: u32| u64::from(block - self.file_start) * BLOCK_BYTES;
        offset(self.blocks.start)..offset(self.blocks.end)
    }

    pub(crate) fn pieces(self, max_blocks: u32) -> impl Iterator<Item = Extent<'a>> {
        self.blocks.clone().step_by(max_blocks as usize).map(move |start| Extent {
            blocks: start..self.blocks.end.min(start.saturating_add(max_blocks)),
            ..self.clone()
        })
    }

    /// None if the file has gone.
    pub(crate) fn unless_gone<T>(&self, result: io::Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(error) if is_gone(error.kind()) => Ok(None),
            Err(error) => Err(Error::reading(Path::new(self.file.name()), &error)),
        }
    }
}

pub(crate) fn is_gone(kind: io::ErrorKind) -> bool {
    matches!(kind, io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof)
}

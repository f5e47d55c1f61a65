//! For salvage: empty pages in place of what a fork has lost, so that the rest keep their numbers.

use std::sync::Arc;

use pgsluice_base::Result;
use pgsluice_format::PAGE_SIZE;
use pgsluice_format::relation::{Fork, Locator, SegmentName};
use pgsluice_io::File;
use pgsluice_source::{Folder, padded};

use super::{Storage, find, list, missing};

/// A file beyond a longer gap is taken for a stray. At the usual size that is a terabyte.
const MAX_LOST_SEGMENTS: usize = 1024;

impl Storage {
    /// The stored segments, under salvage with those after a lost one, and whether one was lost.
    pub(super) fn bridged_segments(
        &self,
        locator: Locator,
        fork: Fork,
    ) -> Result<(Vec<Arc<dyn File>>, bool)> {
        let stored = self.stored_segments(locator, fork)?;
        let full_bytes = u64::from(self.control.segment_pages) * PAGE_SIZE as u64;
        if !self.is_salvaging()
            || fork != Fork::Main
            || stored.last().is_some_and(|last| last.size() != full_bytes)
        {
            return Ok((stored, false));
        }
        let folder = self.folder(locator.tablespace, locator.database)?;
        let next =
            SegmentName { file_number: locator.file_number, fork, segment: stored.len() as u32 };
        let later = later_segments(&folder, next)?;
        if later.is_empty() {
            return Ok((stored, false));
        }
        self.assume(missing(&folder, &next.to_string()), "what depends on it is left out")?;
        Ok((fill(stored, later, full_bytes), true))
    }
}

/// The segments from `first` on that hold anything, with their numbers, in order.
pub(super) fn later_segments(
    folder: &Folder,
    first: SegmentName,
) -> Result<Vec<(u32, Arc<dyn File>)>> {
    let is_later = |name: &SegmentName| {
        *name >= first && SegmentName { segment: first.segment, ..*name } == first
    };
    let mut segments = Vec::new();
    for name in list(folder)?.iter().filter_map(|name| SegmentName::parse(name)).filter(is_later) {
        let file = find(folder, &name.to_string())?.filter(|file| file.size() > 0);
        segments.extend(file.map(|file| (name.segment, file)));
    }
    segments.sort_by_key(|(number, _)| *number);
    Ok(segments)
}

/// Makes each segment but the last a full one, and the last end with a page.
pub(super) fn fill(
    first: Vec<Arc<dyn File>>,
    later: Vec<(u32, Arc<dyn File>)>,
    full_bytes: u64,
) -> Vec<Arc<dyn File>> {
    let mut segments: Vec<_> = first.into_iter().map(Some).collect();
    for (number, file) in later {
        if number as usize <= segments.len() + MAX_LOST_SEGMENTS {
            segments.resize(number as usize, None);
            segments.push(Some(file));
        }
    }
    let last = segments.len().saturating_sub(1);
    let pad = |(index, file): (usize, Option<Arc<dyn File>>)| {
        let stored = file.as_ref().map_or(0, |file| file.size());
        let whole_pages = stored.next_multiple_of(PAGE_SIZE as u64).min(full_bytes);
        let size = if index == last { whole_pages } else { full_bytes };
        let name = file.as_ref().map_or("a lost segment", |file| file.name()).to_owned();
        padded(file, size, &name)
    };
    segments.into_iter().enumerate().map(pad).collect()
}

//! One fork of a relation, open in the pool.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;

use pgsluice_format::page::Page;
use pgsluice_format::relation::{Fork, Locator, SegmentName};
use pgsluice_format::{BlockNumber, Lsn, PAGE_SIZE, Tid};
use pgsluice_io::File;
use pgsluice_pool::{FileId, FileOptions, PoolFile};
use pgsluice_source::Folder;

use super::{Storage, gaps, missing};
use crate::{Error, Result};

pub struct RelationFile {
    /// None for a fork that the relation does not have.
    file: Option<PoolFile>,
    folder: PathBuf,
    name: SegmentName,
    segment_pages: u32,
}

impl RelationFile {
    pub(super) fn open(storage: &Storage, locator: Locator, fork: Fork) -> Result<Self> {
        let folder = storage.folder(locator.tablespace, locator.database)?;
        let name = SegmentName { file_number: locator.file_number, fork, segment: 0 };
        let segment_pages = storage.control.segment_pages;
        let segments = Self::segments(storage, locator, fork)?;
        let has_checksums = storage.control.has_checksums;
        let wal_end = storage
            .replay
            .as_ref()
            .filter(|_| !storage.is_unsettled)
            .map_or(Lsn(u64::MAX), |replay| replay.reach().end);
        let options = FileOptions::new().segment_pages(segment_pages).check(move |block, page| {
            let page = Page::new(page);
            page.verify(BlockNumber(block), has_checksums)?;
            if page.lsn() > wal_end {
                return Err(format!("the page was changed at {}, after the WAL ends at {wal_end}: the copy is inconsistent, or WAL is missing", page.lsn()).into());
            }
            Ok(())
        });
        let file = (!segments.is_empty())
            .then(|| storage.pool.open_files(segments, options))
            .transpose()?;
        Ok(Self { file, folder: folder.location(), name, segment_pages })
    }

    /// With their sizes checked.
    pub(super) fn segments(
        storage: &Storage,
        locator: Locator,
        fork: Fork,
    ) -> Result<Vec<Arc<dyn File>>> {
        let folder = storage.folder(locator.tablespace, locator.database)?;
        let name = SegmentName { file_number: locator.file_number, fork, segment: 0 };
        let mut segments = storage.segments(locator, fork)?;
        if segments.is_empty() && fork == Fork::Main {
            return Err(missing(&folder, &name.to_string()));
        }
        // Truncation empties segments and leaves them.
        while segments.len() > 1 && segments.pop_if(|segment| segment.size() == 0).is_some() {}
        let full_bytes = u64::from(storage.control.segment_pages) * PAGE_SIZE as u64;
        let is_whole =
            storage.tolerate(check_sizes(&segments, full_bytes, &folder, name))?.is_some();
        if is_whole || storage.ledger.is_none() {
            return Ok(segments);
        }
        // Replay has not reached the segments after a lost one.
        let later = match storage.replay {
            None => gaps::later_segments(
                &folder,
                SegmentName { segment: segments.len() as u32, ..name },
            )?,
            Some(_) => Vec::new(),
        };
        Ok(gaps::fill(segments, later, full_bytes))
    }

    /// Only a fork that has pages may be asked.
    #[inline]
    pub fn id(&self) -> FileId {
        self.file.as_ref().expect("the fork exists").id()
    }

    #[inline]
    pub fn page_count(&self) -> u32 {
        self.file.as_ref().map_or(0, PoolFile::page_count)
    }

    #[cold]
    pub(crate) fn damage(&self, block: BlockNumber, what: impl Display) -> Error {
        Error::damaged(what)
            .within(format_args!("block {block} in {}", self.path_of(block).display()))
            .at(block.0, None)
    }

    /// Says which row an error is about.
    #[cold]
    pub(crate) fn locate(&self, tid: Tid, error: Error) -> Error {
        error
            .within(format_args!("row {tid} in {}", self.path_of(tid.block).display()))
            .at(tid.block.0, Some(tid.offset))
    }

    fn path_of(&self, block: BlockNumber) -> PathBuf {
        self.folder
            .join(SegmentName { segment: block.0 / self.segment_pages, ..self.name }.to_string())
    }
}

/// PostgreSQL takes the first short or missing segment for the end, and would lose the rest in silence.
fn check_sizes(
    segments: &[Arc<dyn File>],
    full_bytes: u64,
    folder: &Folder,
    name: SegmentName,
) -> Result<()> {
    for (index, segment) in segments.iter().enumerate() {
        let (size, is_last) = (segment.size(), index + 1 == segments.len());
        let fault = match size {
            _ if size > full_bytes => format!("a segment has at most {full_bytes}"),
            _ if size < full_bytes && !is_last => {
                format!("it should have {full_bytes}, as another follows it")
            }
            _ if !size.is_multiple_of(PAGE_SIZE as u64) => {
                "it ends in the middle of a page".to_owned()
            }
            _ => continue,
        };
        return Err(Error::damaged(format_args!("{} has {size} bytes: {fault}", segment.name())));
    }
    if segments.last().is_some_and(|last| last.size() == full_bytes) {
        let next = SegmentName { segment: segments.len() as u32, ..name };
        if !gaps::later_segments(folder, next)?.is_empty() {
            return Err(missing(folder, &next.to_string()));
        }
    }
    Ok(())
}

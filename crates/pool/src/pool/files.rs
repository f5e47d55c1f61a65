//! Files of pages, as the pool knows them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use pgsluice_io::File;

use crate::error::Cause;
use crate::{CheckError, Error, Pool};

type Check = dyn Fn(u32, &[u8]) -> Result<(), CheckError> + Send + Sync;

/// Names a [`PoolFile`] to a stream. Copying it costs nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub(crate) u32);

impl FileId {
    /// Never used twice in a process, so the pages of a closed file can age out in peace.
    pub(crate) fn unused() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let id = NEXT.fetch_update(Relaxed, Relaxed, |id| id.checked_add(1));
        Self(id.expect("a process opens fewer than 2^32 files"))
    }
}

/// How a file is laid out and checked.
#[derive(Clone, Default)]
pub struct FileOptions {
    segment_pages: Option<u32>,
    check: Option<Arc<Check>>,
}

impl FileOptions {
    /// One segment, and no check.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many pages each segment but the last holds. Needed when there are several.
    #[must_use]
    pub fn segment_pages(mut self, pages: u32) -> Self {
        self.segment_pages = Some(pages);
        self
    }

    /// Gets the block number and the bytes of each page that was read, before any reader does.
    #[must_use]
    pub fn check(
        mut self,
        check: impl Fn(u32, &[u8]) -> Result<(), CheckError> + Send + Sync + 'static,
    ) -> Self {
        self.check = Some(Arc::new(check));
        self
    }
}

impl fmt::Debug for FileOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FileOptions")
            .field("segment_pages", &self.segment_pages)
            .finish_non_exhaustive()
    }
}

/// A file that is open in a pool. Its contents must not change. Dropping it closes the file.
pub struct PoolFile {
    pub(crate) pool: Pool,
    pub(crate) layout: Arc<Layout>,
}

impl PoolFile {
    /// What streams call this file.
    #[inline]
    pub fn id(&self) -> FileId {
        self.layout.id
    }

    /// The pages in the file. A partial page at the end does not count.
    pub fn page_count(&self) -> u32 {
        self.layout.page_count
    }
}

impl Drop for PoolFile {
    fn drop(&mut self) {
        self.pool.close(self.id());
    }
}

impl fmt::Debug for PoolFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PoolFile").field(&self.layout.segments[0].name()).finish()
    }
}

/// Where a file's pages are stored.
pub(crate) struct Layout {
    pub(crate) id: FileId,
    pub(crate) page_count: u32,
    pub(crate) is_remote: bool,
    segments: Vec<Arc<dyn File>>,
    segment_pages: u32,
    page_size: u64,
    check: Option<Arc<Check>>,
}

impl Layout {
    pub(crate) fn new(
        segments: Vec<Arc<dyn File>>,
        options: FileOptions,
        page_size: usize,
    ) -> Result<Self, Error> {
        let invalid = |message: &str| Cause::Invalid(message.to_owned()).into_error();
        let last = segments.last().ok_or_else(|| invalid("a file needs at least one segment"))?;
        let segment_pages = match options.segment_pages {
            Some(pages @ 1..) => pages,
            None if segments.len() == 1 => u32::MAX,
            _ => return Err(invalid("a file in segments needs a segment size above zero")),
        };
        let page_size = page_size as u64;
        if let Some(long) =
            segments.iter().find(|file| file.size() / page_size > segment_pages.into())
        {
            return Err(invalid(&format!("{} holds more than {segment_pages} pages", long.name())));
        }
        let pages =
            (segments.len() as u64 - 1) * u64::from(segment_pages) + last.size() / page_size;
        let page_count =
            u32::try_from(pages).map_err(|_| invalid("a file must have fewer than 2^32 pages"))?;
        Ok(Self {
            id: FileId::unused(),
            page_count,
            is_remote: segments.iter().any(|segment| segment.is_remote()),
            segments,
            segment_pages,
            page_size,
            check: options.check,
        })
    }

    /// The blocks that share a segment with `block`. No read crosses their bounds.
    pub(crate) fn segment_blocks(&self, block: u32) -> Range<u32> {
        let first = block - block % self.segment_pages;
        first..first.saturating_add(self.segment_pages).min(self.page_count)
    }

    pub(crate) fn locate(&self, first_block: u32, pages: usize) -> (&Arc<dyn File>, Range<u64>) {
        let start = u64::from(first_block % self.segment_pages) * self.page_size;
        (self.segment(first_block), start..start + pages as u64 * self.page_size)
    }

    pub(crate) fn segment(&self, block: u32) -> &Arc<dyn File> {
        &self.segments[((block / self.segment_pages) as usize).min(self.segments.len() - 1)]
    }

    pub(crate) fn check(&self, block: u32, page: &[u8]) -> Result<(), Error> {
        let Some(check) = &self.check else { return Ok(()) };
        check(block, page).map_err(|error| {
            Cause::Check { file: self.segment(block).name().to_owned(), block, error }.into_error()
        })
    }

    pub(crate) fn past_end(&self, block: u32) -> Error {
        Cause::PastEnd { file: self.segment(block).name().to_owned(), block }.into_error()
    }
}

//! What a scan reads, and how.

use std::ops::RangeBounds;

use pgsluice_access::TidRange;
use pgsluice_format::Tid;

use super::{Course, Direction};

/// The settings of a [`Scan`](super::Scan).
#[derive(Clone, Debug, Default)]
pub struct ScanOptions {
    pub(crate) columns: Option<Vec<String>>,
    pub(crate) course: Course,
}

impl ScanOptions {
    /// All columns of all rows, forward, for a reader that may stop at any time.
    pub fn new() -> Self {
        Self::default()
    }

    /// Decodes only these columns, by their exact names. Rows then number them in this order.
    #[must_use]
    pub fn columns(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.columns = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// The direction in which the scan starts.
    #[must_use]
    pub fn direction(mut self, direction: Direction) -> Self {
        self.course.direction = direction;
        self
    }

    /// Gives only the rows whose `ctid` is in this range, in each partition or child.
    #[must_use]
    pub fn tids(mut self, tids: impl RangeBounds<Tid>) -> Self {
        self.course.tids = TidRange::new(tids);
        self
    }

    /// The reader will take every row, so look-ahead starts at its full distance.
    #[must_use]
    pub fn reads_everything(mut self, yes: bool) -> Self {
        self.course.stream = self.course.stream.reads_everything(yes);
        self
    }

    /// Whether the pages read are worth keeping in the pool. By default they are, except in a
    /// sequential scan of a table that is larger than a quarter of the pool. A scan through an
    /// index starts to keep them in any case when it has read half as many pages as the table has.
    #[must_use]
    pub fn keeps_pages(mut self, yes: bool) -> Self {
        self.course.keeps_pages = Some(yes);
        self
    }
}

/// For the settings that only the engine has.
impl From<Course> for ScanOptions {
    fn from(course: Course) -> Self {
        Self { columns: None, course }
    }
}

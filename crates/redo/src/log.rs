//! The segments that make up one path through the timelines, from all the folders of WAL.

mod copies;
mod listing;
pub(crate) mod reader;
mod timelines;

use std::collections::BTreeMap;
use std::sync::Arc;

use pgsluice_base::{Error, Progress, Result};
use pgsluice_format::wal::timeline::History;
use pgsluice_format::wal::{Geometry, PageStart};
use pgsluice_format::{Lsn, Malformed};
use pgsluice_io::{File, TryOnce};
use pgsluice_pool::{Pool, PoolFile};
use pgsluice_source::wal_files::{WalDir, WalFile};

pub(crate) use self::copies::{Copies, Flaw};
use self::listing::Listing;
pub(crate) use self::timelines::{Route, Wanted, Waypoint};

pub(crate) struct Segment {
    pub(crate) file: Arc<dyn File>,
    pub(crate) pages: PoolFile,
}

pub(crate) struct Log {
    pub(crate) geometry: Geometry,
    pub(crate) history: History,
    /// Where the path leaves for a timeline of which there is no segment yet.
    pub(crate) limit: Lsn,
    /// Replay's own, so that it never waits for the pins of the scan that waits for it.
    pub(crate) pool: Pool,
    pub(crate) progress: Progress,
    /// What the user should know of the choice of timeline.
    pub(crate) remarks: Vec<String>,
    /// The other timelines that could have been followed, where none was named.
    pub(crate) alternatives: Vec<u32>,
    /// Why there may be commits past the end of the path.
    pub(crate) stray_timeline: Option<Error>,
    /// Before this, pages may be of ancestors that no history file names.
    known_from: Lsn,
    segments: BTreeMap<u64, Unopened>,
}

struct Unopened {
    files: Vec<WalFile>,
    opened: TryOnce<Copies>,
}

impl Log {
    pub(crate) fn open<'a>(
        dirs: impl IntoIterator<Item = &'a WalDir>,
        geometry: Geometry,
        route: &Route,
        (pool, progress): (&Pool, &Progress),
    ) -> Result<Self> {
        let listing = Listing::of(dirs, geometry);
        let path = timelines::choose(&listing, route)?;
        let mut log = Self {
            geometry,
            history: path.history,
            limit: path.limit,
            pool: pool.clone(),
            progress: progress.clone(),
            remarks: path.remarks,
            alternatives: path.alternatives,
            stray_timeline: path.stray_timeline,
            known_from: route.start(),
            segments: BTreeMap::new(),
        };
        let on_path = listing.segments.into_iter().filter(|(key, _)| log.is_on_path(*key));
        let unopened = |files| Unopened { files, opened: TryOnce::default() };
        log.segments = on_path.map(|((_, number), files)| (number, unopened(files))).collect();
        Ok(log)
    }

    /// The segment in which a timeline begins repeats the end of its parent.
    fn timeline_of(&self, segment: u64) -> u32 {
        self.history.timeline_at(Lsn(self.geometry.start_of(segment + 1).0.wrapping_sub(1)))
    }

    fn is_on_path(&self, (timeline, segment): (u32, u64)) -> bool {
        timeline == self.timeline_of(segment) && self.geometry.start_of(segment) < self.limit
    }

    /// At a promotion, segments that were never replayed are recycled under the new timeline's
    /// names. Their pages have the right addresses, and only the timeline gives them away.
    #[inline]
    pub(crate) fn check_page(&self, page: &[u8], address: Lsn) -> Result<PageStart, Malformed> {
        let (start, timeline) = self.geometry.check_page(page, address)?;
        let expected = self.history.timeline_at(address);
        let is_ours = timeline == expected || timeline < expected && address <= self.known_from;
        Malformed::unless(is_ours, "the page's timeline").map(|()| start)
    }

    /// Whether `dir` holds a segment of this path, from the one before `start` on. One that holds
    /// only another cluster's WAL is refused.
    pub(crate) fn draws_on(&self, dir: &WalDir, start: Lsn) -> Result<bool> {
        let first = self.geometry.segment_of(start).saturating_sub(1);
        Listing::of([dir], self.geometry).holds_any(|key| key.1 >= first && self.is_on_path(key))
    }

    /// Those of which there is a file, from `first` on.
    pub(crate) fn segments_from(&self, first: u64) -> impl Iterator<Item = u64> {
        self.segments.range(first..).map(|(segment, _)| *segment)
    }

    /// The file that holds `lsn`, or the name of the one that should.
    pub(crate) fn name_at(&self, lsn: Lsn) -> String {
        let number = self.geometry.segment_of(lsn);
        match self.segment(number) {
            Ok(Some(segment)) => segment.file.name().to_owned(),
            _ => self.geometry.segment_name(self.timeline_of(number), number),
        }
    }

    pub(crate) fn segment(&self, number: u64) -> Result<Option<Arc<Segment>>> {
        Ok(self.copies(number)?.and_then(|copies| copies.best.clone()))
    }

    pub(crate) fn copies(&self, number: u64) -> Result<Option<&Copies>> {
        let Some(segment) = self.segments.get(&number) else { return Ok(None) };
        let open = || {
            self.prefetch_from(number);
            Copies::open(self, number, &segment.files)
        };
        segment.opened.get_or_make(open).map(Some)
    }

    /// The further replay has come, the less it matters if it stops short of what was fetched.
    fn prefetch_from(&self, number: u64) {
        let behind = number.saturating_sub(self.geometry.segment_of(self.known_from));
        let coming = self.segments.range(number..).take((4 + 2 * behind).min(16) as usize);
        for (_, segment) in coming.filter(|(_, segment)| segment.opened.get().is_none()) {
            segment.files.iter().for_each(WalFile::prefetch);
        }
    }
}

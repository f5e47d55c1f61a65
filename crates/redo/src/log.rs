//! The segments that make up one path through the timelines, from all the folders of WAL.

mod timelines;

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

use pgsluice_format::Lsn;
use pgsluice_format::wal::timeline::History;
use pgsluice_format::wal::{Geometry, LONG_HEADER_BYTES, segment_owner};
use pgsluice_io::File;
use pgsluice_pool::{FileOptions, Pool, PoolFile};
use pgsluice_source::wal_files::{self, WalFile};
use pgsluice_source::{Error, Folder, Progress, Result};

pub(crate) use self::timelines::Waypoint;
use crate::reader::Reader;

pub(crate) struct Log {
    pub(crate) geometry: Geometry,
    pub(crate) history: History,
    /// Where the path leaves for a timeline of which there is no segment yet.
    pub(crate) limit: Lsn,
    /// Replay's own, so that it never waits for the pins of the scan that waits for it.
    pub(crate) pool: Pool,
    pub(crate) progress: Progress,
    segments: BTreeMap<u64, Copies>,
}

struct Copies {
    files: Vec<WalFile>,
    best: OnceLock<Result<Option<Arc<Segment>>>>,
}

pub(crate) struct Segment {
    pub(crate) file: Arc<dyn File>,
    pub(crate) pages: PoolFile,
    /// Why it is shorter than it should be. That matters only if the log reaches its end.
    pub(crate) fault: Option<Error>,
}

impl Log {
    /// The path passes through all `waypoints`, and leads to `timeline` or else the latest that it can.
    pub(crate) fn open(
        folders: &[Folder],
        geometry: Geometry,
        (waypoints, timeline): (&[Waypoint], Option<u32>),
        pool: &Pool,
        progress: &Progress,
    ) -> Result<Self> {
        let (mut found, mut others) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for folder in folders {
            let mut is_checked = false;
            for file in wal_files::list(folder)? {
                let Some(key) = geometry.parse_segment_name(&file.stem) else {
                    others.push(file);
                    continue;
                };
                // The names of another cluster's segments need not meet ours, and would just be passed over.
                if !std::mem::replace(&mut is_checked, true)
                    && let Ok(head) = file.head(LONG_HEADER_BYTES)
                {
                    check_owner(&head, &file, geometry)?;
                }
                found.entry(key).or_default().push(file);
            }
        }
        let (mut history, mut limit) =
            (timelines::choose(&others, waypoints, timeline)?, Lsn(u64::MAX));
        while let [_, .., (last, begin)] = history.0[..]
            && found.keys().all(|(timeline, _)| *timeline != last)
        {
            limit = begin;
            history.0.pop();
        }
        // The segment in which a timeline begins repeats the end of its parent.
        let timeline_of = |segment: u64| {
            history
                .timeline_at(Lsn(segment * geometry.segment_bytes + (geometry.segment_bytes - 1)))
        };
        let on_path = found.into_iter().filter(|((timeline, segment), _)| {
            *timeline == timeline_of(*segment) && segment * geometry.segment_bytes < limit.0
        });
        let segments = on_path
            .map(|((_, segment), files)| (segment, Copies { files, best: OnceLock::new() }))
            .collect();
        Ok(Self {
            geometry,
            history,
            limit,
            pool: pool.clone(),
            progress: progress.clone(),
            segments,
        })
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
            _ => self.geometry.segment_name(
                self.history.timeline_at(Lsn(lsn.0 | (self.geometry.segment_bytes - 1))),
                number,
            ),
        }
    }

    pub(crate) fn segment(&self, number: u64) -> Result<Option<Arc<Segment>>> {
        let Some(copies) = self.segments.get(&number) else { return Ok(None) };
        copies.best.get_or_init(|| self.longest_copy(number, &copies.files)).clone()
    }

    fn longest_copy(&self, number: u64, files: &[WalFile]) -> Result<Option<Arc<Segment>>> {
        let mut best: Option<(Lsn, Arc<Segment>)> = None;
        for file in files {
            let Some(segment) = self.open_copy(file)? else { continue };
            let end = if files.len() > 1 { self.valid_end(number, &segment)? } else { Lsn(0) };
            if best.as_ref().is_none_or(|(best_end, best)| {
                (end, segment.fault.is_none()) > (*best_end, best.fault.is_none())
            }) {
                best = Some((end, segment));
            }
        }
        Ok(best.map(|(_, segment)| segment))
    }

    fn open_copy(&self, copy: &WalFile) -> Result<Option<Arc<Segment>>> {
        let full_bytes = self.geometry.segment_bytes;
        let Some(wal_files::Opened { file, mut fault }) = copy.open(full_bytes)? else {
            return Ok(None);
        };
        let mut head = [0; LONG_HEADER_BYTES as usize];
        if file.size() >= LONG_HEADER_BYTES {
            file.read_exact_at(&mut head, 0)
                .map_err(|error| Error::reading(&copy.location(), &error))?;
            check_owner(&head, copy, self.geometry)?;
        }
        if fault.is_none() && file.size() < full_bytes && !copy.is_partial() {
            fault = Some(Error::damaged(format_args!(
                "{} is cut off: it has {} of {full_bytes} bytes",
                file.name(),
                file.size()
            )));
        }
        let pages = self.pool.open_files(vec![file.clone()], FileOptions::new())?;
        Ok(Some(Arc::new(Segment { file, pages, fault })))
    }

    /// How far one copy of a segment is good. A record that leaves it counts by its sound pages.
    fn valid_end(&self, number: u64, segment: &Arc<Segment>) -> Result<Lsn> {
        let bytes = Lsn(number * self.geometry.segment_bytes)
            ..Lsn((number + 1) * self.geometry.segment_bytes);
        let mut reader = Reader::of_copy(self, segment.clone(), bytes.clone());
        let Some(mut cursor) = reader.seek(bytes.clone())? else {
            return Ok(reader.last_sound_page());
        };
        reader.read_checked(&mut cursor, bytes.end, |_| Ok(ControlFlow::Continue(())))?;
        Ok(cursor.next.max(reader.last_sound_page()))
    }
}

fn check_owner(head: &[u8], file: &WalFile, geometry: Geometry) -> Result<()> {
    match segment_owner(head).filter(|owner| *owner != geometry.system_identifier) {
        None => Ok(()),
        Some(owner) => Err(Error::invalid(format_args!(
            "{} is WAL of another cluster: its system identifier is {owner}, and this one's is {}",
            file.location().display(),
            geometry.system_identifier
        ))
        .with_hint("give --wal-dir this cluster's own archive")),
    }
}

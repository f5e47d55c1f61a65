//! The WAL from before the start of replay. The files hold its effects already, but only the WAL
//! says who did what, and when.

use std::ops::Range;
use std::sync::Arc;

use pgsluice_base::{Error, ErrorKind, Result};
use pgsluice_format::Lsn;

use crate::journal::Journal;
use crate::log::Log;
use crate::reader::{Cursor, Reader};
use crate::survey::survey_into;
use crate::{Reach, Replay};

impl Replay {
    /// One replay for each unbroken stretch within `max_bytes` of the start, oldest first. They are
    /// good for their commits and [`visit_versions`](Self::visit_versions) alone.
    pub fn past(&self, max_bytes: u64) -> Result<Vec<Arc<Self>>> {
        let (log, bound, mut stretches) = (&*self.log, self.reach().start, Vec::new());
        let first = log.geometry.segment_of(Lsn(bound.0.saturating_sub(max_bytes)));
        let mut next = first_record(log, first, bound)?;
        while let Some(start) = next {
            let (mut journal, mut cursor) =
                (Journal::default(), Cursor { next: start, last: None });
            let surveyed = survey_into(log, (&mut journal, &mut cursor), bound, None, self.threads);
            unless_unreadable(surveyed)?;
            if let Some(last) = cursor.last {
                let reach = Reach {
                    start,
                    end: cursor.next,
                    timeline: log.history.timeline_at(last),
                    last_commit: journal.last_commit,
                    ..Reach::default()
                };
                stretches.push(Arc::new(self.of_stretch(journal, reach)));
            }
            next = first_record_after(log, cursor.next, bound)?;
        }
        Ok(stretches)
    }

    /// What lies unread between this stretch and the next.
    pub fn gap_to(&self, next: &Self) -> Option<Range<Lsn>> {
        let (end, start) = (self.reach().end, next.reach().start);
        (self.log.geometry.record_start(end) < start).then_some(end..start)
    }
}

/// What cannot be read of old WAL is a gap in it, and harms no row.
fn unless_unreadable<T>(result: Result<T>) -> Result<Option<T>> {
    let is_of_the_wal =
        |error: &Error| !matches!(error.kind(), ErrorKind::Io | ErrorKind::Cancelled);
    match result {
        Err(error) if is_of_the_wal(&error) => Ok(None),
        other => other.map(Some),
    }
}

/// The first that starts in a segment from `first` on, and before `bound`.
pub(crate) fn first_record(log: &Log, first: u64, bound: Lsn) -> Result<Option<Lsn>> {
    let geometry = log.geometry;
    for number in log.segments_from(first).take_while(|number| geometry.start_of(*number) < bound) {
        let bytes = geometry.start_of(number)..geometry.start_of(number + 1);
        if let Some(cursor) = unless_unreadable(Reader::new(log, []).seek(bytes))?.flatten() {
            return Ok(Some(cursor.next).filter(|lsn| *lsn < bound));
        }
    }
    Ok(None)
}

/// Where the log can be taken up again after it broke off at `lsn`.
pub(crate) fn first_record_after(log: &Log, lsn: Lsn, bound: Lsn) -> Result<Option<Lsn>> {
    first_record(log, log.geometry.segment_of(lsn) + 1, bound)
}

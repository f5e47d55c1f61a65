//! The WAL from before the start of replay. The files hold its effects already, but only the WAL
//! says who did what, and when.

use std::ops::Range;
use std::sync::Arc;

use pgsluice_base::Result;
use pgsluice_format::Lsn;

use crate::journal::Journal;
use crate::log::reader::Cursor;
use crate::search::{first_record, first_record_after, unless_unreadable};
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

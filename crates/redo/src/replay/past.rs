//! The WAL from before the start of replay. The files hold its effects already, but only the WAL
//! says who did what, and when.

use std::ops::Range;
use std::sync::Arc;

use pgsluice_base::Result;
use pgsluice_format::control::Checkpoint;
use pgsluice_format::{Lsn, Xid};

use crate::journal::Journal;
use crate::log::reader::Cursor;
use crate::search::{first_record, first_record_after, unless_unreadable};
use crate::survey::survey_into;
use crate::{Reach, Replay};

impl Replay {
    /// One replay for each unbroken stretch within `max_bytes` of the start, oldest first. They are
    /// good for their commits and their tuples alone.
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

    /// How far before the start the oldest segment is.
    pub fn past_bytes(&self) -> u64 {
        let oldest = self.log.segments_from(0).next().map(|it| self.log.geometry.start_of(it));
        oldest.map_or(0, |oldest| self.reach().start.0.saturating_sub(oldest.0))
    }

    /// The first that began at `from` or later. Each page is logged whole before its next change.
    pub fn first_checkpoint(&self, from: Lsn) -> Option<Checkpoint> {
        self.journal.checkpoints.iter().find(|checkpoint| checkpoint.redo >= from).copied()
    }

    /// The transactions from this one on began within this stretch, or after it.
    pub fn first_next_xid(&self) -> Option<Xid> {
        let checkpoint = self.first_checkpoint(self.reach().start).map(|it| it.next_xid);
        let known = checkpoint.into_iter().chain(self.journal.first_next_xid);
        known.reduce(|a, b| if a.precedes(b) { a } else { b })
    }

    /// Of all that this stretch speaks of.
    pub fn newest_xid(&self) -> Xid {
        self.journal.newest_xid
    }

    /// The transactions that ran a script to undo this one, whether they committed or not.
    pub fn undoers(&self, xid: Xid) -> &[Xid] {
        self.journal.undoers.get(&xid).map_or(&[], Vec::as_slice)
    }

    /// Whether `wal_level` may have been minimal at a position in these stretches.
    pub fn may_be_minimal(stretches: &[Arc<Self>], lsn: Lsn) -> bool {
        let changes = || stretches.iter().flat_map(|it| &it.journal.wal_levels);
        match (changes().rfind(|(at, _)| *at <= lsn), changes().next()) {
            (Some((_, is_minimal)), _) => *is_minimal,
            (None, None) => stretches.iter().any(|it| it.control.is_wal_minimal),
            (None, Some((first, _))) => !stretches
                .iter()
                .any(|it| it.reach().start < *first && it.journal.began_above_minimal),
        }
    }

    /// What lies unread between this stretch and the next.
    pub fn gap_to(&self, next: &Self) -> Option<Range<Lsn>> {
        let (end, start) = (self.reach().end, next.reach().start);
        (self.log.geometry.record_start(end) < start).then_some(end..start)
    }
}

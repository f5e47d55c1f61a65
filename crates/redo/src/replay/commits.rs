//! The commits in the WAL, with what each did to which file.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use pgsluice_base::{ProgressInternals, Result};
use pgsluice_format::relation::{Fork, Locator};
use pgsluice_format::wal::event::{Ending, Event, EventError};
use pgsluice_format::wal::heap::{HeapRecord, flags};
use pgsluice_format::wal::opcodes::{RM_HEAP_ID, RM_HEAP2_ID, RM_XACT_ID};
use pgsluice_format::wal::{Body, Layout, Record};
use pgsluice_format::{Lsn, Version, Xid};
use rustc_hash::FxHashMap;

use crate::log::reader::{Cursor, Reader, Stop};
use crate::replay::changed;
use crate::search::{Ended, first_ending};
use crate::survey::cannot_replay;
use crate::{Replay, Time};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileChange {
    pub inserted: u64,
    pub updated: u64,
    pub deleted: u64,
    pub is_created: bool,
    pub is_dropped: bool,
}

pub struct Commit {
    pub xid: Xid,
    /// But for those that were rolled back.
    pub subtransactions: Vec<Xid>,
    pub lsn: Lsn,
    pub time: Time,
    /// With what its subtransactions did.
    pub files: BTreeMap<Locator, FileChange>,
}

impl Replay {
    /// In order. It passes over the WAL in which no transaction ends.
    pub fn for_each_ending(
        &self,
        mut visit: impl FnMut(Lsn, &Ending<'_>) -> ControlFlow<()>,
    ) -> Result<()> {
        let (log, mut layout) = (&*self.log, Layout::default());
        let (version, spans) = (log.geometry.version, &self.journal.endings);
        let mut reader = Reader::new(log, spans.iter().cloned());
        for span in spans {
            log.progress.check()?;
            let mut cursor = Cursor { next: span.start, last: None };
            let stop = reader.read_checked(&mut cursor, span.end, |record| {
                let mut ending = || {
                    Ending::of(&record, layout.parse(&record, version)?.main, version)
                        .map(|it| it.map(|it| visit(record.lsn, &it)))
                };
                let flow = if record.manager() == RM_XACT_ID { ending() } else { Ok(None) };
                let flow = flow.map_err(|error| cannot_replay(log, record.lsn, error.into()))?;
                Ok(flow.unwrap_or(ControlFlow::Continue(())))
            })?;
            match stop {
                Stop::Bound => {}
                Stop::Asked => break,
                Stop::Broken { at, .. } => return Err(changed(&log.name_at(at))),
            }
        }
        Ok(())
    }

    /// The commit of a transaction, or of the one that it is a part of.
    pub fn commit_of(&self, xid: Xid) -> Result<Option<Ended>> {
        if !self.journal.is_committed(xid) {
            return Ok(None);
        }
        let includes = |ending: &Ending<'_>| {
            ending.xid == xid || ending.subtransactions().any(|part| part == xid)
        };
        Ok(first_ending(&self.log, self.reach().start..self.reach().end, includes)?.ok())
    }
}

/// In order, from the start of the first replay to the end of the last.
pub fn for_each(
    replays: &[Arc<Replay>],
    mut visit: impl FnMut(Commit) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let (mut layout, mut open) = (Layout::default(), Open::default());
    for replay in replays {
        let (log, lsns) = (&replay.log, replay.reach().start..replay.reach().end);
        let mut cursor = Cursor { next: lsns.start, last: None };
        let stop =
            Reader::new(log, [lsns.clone()]).read_checked(&mut cursor, lsns.end, |record| {
                match open
                    .note(&record, &mut layout, log.geometry.version)
                    .map_err(|error| cannot_replay(log, record.lsn, error))?
                {
                    Some(commit) => visit(commit),
                    None => Ok(ControlFlow::Continue(())),
                }
            })?;
        match stop {
            Stop::Bound => {}
            Stop::Asked => break,
            Stop::Broken { at, .. } => return Err(changed(&log.name_at(at))),
        }
    }
    Ok(())
}

/// The transactions and subtransactions that have not ended.
#[derive(Default)]
struct Open(FxHashMap<Xid, BTreeMap<Locator, FileChange>>);

impl Open {
    fn note(
        &mut self,
        record: &Record<'_>,
        layout: &mut Layout,
        version: Version,
    ) -> Result<Option<Commit>, EventError> {
        let body = layout.parse(record, version)?;
        if let Some(ending) = Ending::of(record, body.main, version)? {
            let mut files = self.0.remove(&ending.xid).unwrap_or_default();
            for (locator, part) in
                ending.subtransactions().filter_map(|xid| self.0.remove(&xid)).flatten()
            {
                let sum = files.entry(locator).or_default();
                (sum.inserted, sum.updated, sum.deleted) = (
                    sum.inserted + part.inserted,
                    sum.updated + part.updated,
                    sum.deleted + part.deleted,
                );
                sum.is_created |= part.is_created;
            }
            ending
                .dropped()
                .for_each(|locator| files.entry(locator).or_default().is_dropped = true);
            return Ok(ending.is_commit.then_some(Commit {
                xid: ending.xid,
                subtransactions: ending.subtransactions().collect(),
                lsn: record.lsn,
                time: Time(ending.time),
                files,
            }));
        }
        // Of an unlogged relation, only the init fork's making is logged.
        if let Some(Event::CreateFork(locator, Fork::Main | Fork::Init)) =
            Event::of(record, body.main, version)?
        {
            self.file(record.xid(), locator).is_created = true;
        } else if matches!(record.manager(), RM_HEAP_ID | RM_HEAP2_ID) {
            self.count_rows(record, &body)?;
        }
        Ok(None)
    }

    fn file(&mut self, xid: Xid, locator: Locator) -> &mut FileChange {
        self.0.entry(xid).or_default().entry(locator).or_default()
    }

    fn count_rows(&mut self, record: &Record<'_>, body: &Body<'_>) -> Result<(), EventError> {
        let Some(block) = body.block(0) else { return Ok(()) };
        let (xid, locator) = (record.xid(), block.locator);
        match HeapRecord::parse(record.manager(), record.info(), body.main)? {
            // A speculative insertion counts when it is confirmed.
            HeapRecord::Insert { flags, .. } if flags & flags::INSERT_IS_SPECULATIVE != 0 => {}
            HeapRecord::Delete { flags, .. } if flags & flags::DELETE_IS_RETRACTION != 0 => {}
            HeapRecord::Insert { .. } | HeapRecord::Confirm { .. } => {
                self.file(xid, locator).inserted += 1
            }
            HeapRecord::InsertMany { count, .. } => {
                self.file(xid, locator).inserted += u64::from(count)
            }
            HeapRecord::Update { .. } => self.file(xid, locator).updated += 1,
            HeapRecord::Delete { .. } => self.file(xid, locator).deleted += 1,
            _ => {}
        }
        Ok(())
    }
}

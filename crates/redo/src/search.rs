//! Finds single records in the log, where no survey has been.

use std::ops::{ControlFlow, Range};

use pgsluice_base::{Error, ErrorKind, Result};
use pgsluice_format::wal::Layout;
use pgsluice_format::wal::event::Ending;
use pgsluice_format::wal::opcodes::RM_XACT_ID;
use pgsluice_format::{Lsn, Xid};

use crate::Time;
use crate::log::Log;
use crate::log::reader::{Cursor, Reader};

/// The record with which a transaction ended.
#[derive(Clone, Copy, Debug)]
pub struct Ended {
    pub xid: Xid,
    pub lsn: Lsn,
    pub time: Time,
}

/// Else how far the WAL could be read.
pub(crate) fn first_ending(
    log: &Log,
    lsns: Range<Lsn>,
    is_wanted: impl Fn(&Ending<'_>) -> bool,
) -> Result<Result<Ended, Lsn>> {
    let (mut cursor, mut layout, mut found) =
        (Cursor { next: lsns.start, last: None }, Layout::default(), None);
    Reader::new(log, [lsns.clone()]).read_checked(&mut cursor, lsns.end, |record| {
        if record.manager() == RM_XACT_ID {
            let ending = layout
                .parse(&record, log.geometry.version)
                .and_then(|body| Ending::of(&record, body.main, log.geometry.version));
            found = ending.ok().flatten().filter(&is_wanted).map(|ending| Ended {
                xid: ending.xid,
                lsn: record.lsn,
                time: Time(ending.time),
            });
        }
        Ok(if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    Ok(found.ok_or(cursor.next))
}

pub(crate) fn first_commit(log: &Log, lsns: Range<Lsn>) -> Result<Option<Ended>> {
    Ok(first_ending(log, lsns, |ending| ending.is_commit)?.ok())
}

/// What cannot be read of old WAL is a gap in it, and harms no row.
pub(crate) fn unless_unreadable<T>(result: Result<T>) -> Result<Option<T>> {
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

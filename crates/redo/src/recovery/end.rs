//! Tells the true end of the WAL from a hole in it. Both are a record that cannot be read.

use std::ops::ControlFlow;

use pgsluice_format::Lsn;
use pgsluice_format::wal::event::Ending;
use pgsluice_format::wal::{Layout, PAGE_BYTES, Record};
use pgsluice_source::{Error, Result};

use crate::log::Log;
use crate::reader::{Reader, Stop};
use crate::survey::Survey;

/// How far past the end, within its segment, to look for more.
const MAX_SEARCH_BYTES: u64 = 16 << 20;

/// What is wrong where the reader stopped. It names the segment.
pub(super) fn describe(log: &Log, stop: Stop, lsn: Lsn) -> Error {
    let (at, why) = match stop {
        Stop::Broken { at, why } => (at, why.to_string()),
        _ => (lsn, "the record is of another kind".to_owned()),
    };
    match log.segment(log.geometry.segment_of(at)) {
        Err(error) => error,
        Ok(None) => Error::damaged(format_args!("the WAL segment {} is missing", log.name_at(at))),
        Ok(Some(segment)) => segment.fault.clone().unwrap_or_else(|| {
            Error::damaged(format_args!("at {at} in {}, {why}", segment.file.name()))
        }),
    }
}

pub(super) fn why_it_goes_on(log: &Log, survey: &Survey) -> Result<Option<String>> {
    let Stop::Broken { at, .. } = survey.stop else { return Ok(None) };
    let (geometry, number) = (log.geometry, log.geometry.segment_of(at));
    if survey.cursor.next >= log.limit {
        return Ok(None);
    }
    if let Some(segment) = log.segment(number)?
        && segment.fault.is_some()
        && at.0 % geometry.segment_bytes + PAGE_BYTES > segment.file.size()
    {
        return Ok(Some("a part of the WAL is lost".into()));
    }
    // A crash may tear the last write, and leave sound pages behind it. Only a commit there is a loss.
    let is_commit = |record: &Record<'_>| {
        let mut layout = Layout::default();
        let ending = layout
            .parse(record, geometry.version)
            .and_then(|body| Ending::of(record, body.main, geometry.version));
        ending.is_ok_and(|ending| ending.is_some_and(|ending| ending.is_commit))
    };
    let rest = (at.0 + 1).next_multiple_of(PAGE_BYTES)
        ..((number + 1) * geometry.segment_bytes).min(at.0 + MAX_SEARCH_BYTES);
    if let Some(lsn) = find(log, rest, is_commit)? {
        return Ok(Some(format!(
            "the WAL breaks off, though a transaction commits later, at {lsn}"
        )));
    }
    for later in log.segments_from(number + 1) {
        let start = Lsn(later * geometry.segment_bytes);
        let mut reader = Reader::new(log, []);
        if let Some(mut cursor) = reader.seek(start..Lsn(start.0 + geometry.segment_bytes))?
            && reader.read_checked(&mut cursor, Lsn(u64::MAX), |_| Ok(ControlFlow::Break(())))?
                == Stop::Asked
        {
            return Ok(Some(format!(
                "the WAL breaks off, though it goes on in {}",
                log.name_at(start)
            )));
        }
    }
    Ok(None)
}

/// Takes up the log again at every sound page.
fn find(
    log: &Log,
    bytes: std::ops::Range<u64>,
    is_wanted: impl Fn(&Record<'_>) -> bool,
) -> Result<Option<Lsn>> {
    let (mut reader, mut page) =
        (Reader::new(log, [Lsn(bytes.start)..Lsn(bytes.end)]), bytes.start);
    while page < bytes.end {
        if let Some(mut cursor) = reader.seek(Lsn(page)..Lsn(page + PAGE_BYTES))? {
            let flow = |record: Record<'_>| {
                Ok(if is_wanted(&record) {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                })
            };
            if reader.read_checked(&mut cursor, Lsn(bytes.end), flow)? == Stop::Asked {
                return Ok(Some(log.geometry.record_start(cursor.next)));
            }
            page = page.max(cursor.next.0 - cursor.next.0 % PAGE_BYTES);
        }
        page += PAGE_BYTES;
    }
    Ok(None)
}

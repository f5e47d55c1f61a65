//! Tells the true end of the WAL from a hole in it. Both are a record that cannot be read.

use std::ops::ControlFlow;

use pgsluice_base::{Error, ErrorInternals, Remedy, Result, remedy};
use pgsluice_format::Lsn;
use pgsluice_format::wal::event::Ending;
use pgsluice_format::wal::{Layout, PAGE_BYTES, Record};

use super::Reach;
use crate::log::reader::{Reader, Stop};
use crate::log::{Copies, Flaw, Log};
use crate::survey::Survey;

/// How far past the end, within its segment, to look for more.
const MAX_SEARCH_BYTES: u64 = 16 << 20;

/// What is wrong where the reader stopped, and why that matters. It names the segment.
pub(super) fn describe(log: &Log, stop: Stop, lsn: Lsn, reason: &str) -> Error {
    let (at, why) = match stop {
        Stop::Broken { at, why } => (at, why.to_string()),
        _ => (lsn, "the record is of another kind".to_owned()),
    };
    let error = match log.copies(log.geometry.segment_of(at)) {
        Err(error) => return error.within(reason),
        Ok(Some(Copies { flaws, .. })) if !flaws.is_empty() => return flawed(&flaws[0], reason),
        Ok(Some(Copies { best: Some(segment), .. })) => {
            Error::damaged(format_args!("at {at} in {}, {why}", segment.file.name()))
                .at_file(segment.file.name())
        }
        Ok(_) => Error::damaged(format_args!("the WAL segment {} is missing", log.name_at(at))),
    };
    error.within(reason).at_lsn(at).with_hint(more_wal())
}

fn more_wal() -> Remedy {
    remedy![
        "give ",
        WalDir,
        " the archive that has it; ",
        Salvage,
        " reads what can be read without it"
    ]
}

/// The files are consistent before the break.
pub(super) fn offer_earlier_stop(error: Error) -> Error {
    let hint = error.remedy().cloned();
    let longer = hint.map(|hint| remedy![hint, "; ", UntilConsistent, " stops before the break"]);
    longer.into_iter().fold(error, Error::with_hint)
}

fn flawed((flaw, error): &(Flaw, Error), reason: &str) -> Error {
    let error = error.clone().within(reason);
    match flaw {
        Flaw::CutOff { .. } => error.with_hint(more_wal()),
        Flaw::UnknownForm => error.with_hint(remedy![
            "give ",
            WalDir,
            " a folder with a plain copy of it too; ",
            Salvage,
            " reads what can be read without it"
        ]),
        Flaw::OfAnotherCluster => error,
    }
}

/// None if nothing says that there was more.
pub(super) fn why_it_goes_on(
    log: &Log,
    survey: &Survey,
    reach: &mut Reach,
) -> Result<Option<Error>> {
    let Stop::Broken { at, .. } = survey.stop else { return Ok(None) };
    let (geometry, number) = (log.geometry, log.geometry.segment_of(at));
    if survey.cursor.next >= log.limit {
        return Ok(None);
    }
    let breaks_off = |though: String| {
        Ok(Some(describe(log, survey.stop, at, &format!("the WAL breaks off, though {though}"))))
    };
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
        return breaks_off(format!("a transaction commits later, at {lsn}"));
    }
    let (mut lost, mut foreign, mut archived) = (None, None, None);
    for later in log.segments_from(number) {
        let start = geometry.start_of(later);
        let mut reader = Reader::new(log, []);
        if later > number
            && let Some(mut cursor) = reader.seek(start..geometry.start_of(later + 1))?
            && reader.read_checked(&mut cursor, Lsn(u64::MAX), |_| Ok(ControlFlow::Break(())))?
                == Stop::Asked
        {
            return breaks_off(format!("it goes on in {}", log.name_at(start)));
        }
        let Some(copies) = log.copies(later)? else { continue };
        archived = archived.or(copies.archived.as_ref());
        for flaw in &copies.flaws {
            match flaw.0 {
                Flaw::OfAnotherCluster => foreign = foreign.or(Some(&flaw.1)),
                Flaw::CutOff { bytes, .. }
                    if later == number && start.0 + bytes >= at.0 + PAGE_BYTES => {}
                Flaw::CutOff { is_own: true, .. } if later > number => {}
                Flaw::CutOff { .. } | Flaw::UnknownForm => lost = lost.or(Some(flaw)),
            }
        }
    }
    reach.doubts.extend(archived.filter(|_| lost.is_none()).map(|name| {
        format!(
            "the WAL ends at {at}, short of the end of {name}; if that is from an archive, and not copied out of a pg_wal, it is damaged and commits are lost"
        )
    }));
    reach.remarks.extend(foreign.map(|error| {
        format!(
            "what follows the end of this cluster's WAL is not read, as after pg_upgrade: {error}"
        )
    }));
    Ok(lost.map(|flaw| flawed(flaw, "a part of the WAL cannot be read")))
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

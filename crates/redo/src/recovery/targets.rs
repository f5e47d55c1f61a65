//! Replay up to a target, and why one cannot be reached.

use pgsluice_base::{Error, ErrorInternals, Result, remedy};

use super::{Reach, Start};
use crate::log::reader::Stop;
use crate::search::{first_commit, first_ending, first_record, first_record_after};
use crate::survey::Survey;
use crate::{Target, Time};

const TOO_EARLY: &str = "lies before the files are consistent";

pub(super) fn run_to(start: &Start<'_>, target: Target) -> Result<(Survey, Reach)> {
    let (survey, reach) = start.run(Some(target))?;
    let is_reached = survey.stop == Stop::Asked
        || matches!(target, Target::Lsn(lsn) if lsn <= start.log.geometry.record_start(reach.end))
        // Messages give these as the end, so they must do as a target.
        || matches!(target, Target::Time(time) if [reach.last_commit, reach.last_time].contains(&Some(time)));
    if !is_reached && reach.faults.is_empty() {
        return Err(not_found(start, target, &reach)?);
    }
    // The commits from before the checkpoint are in the files, and no record of them stops replay.
    let checkpoint_time = Time::from_unix_seconds(start.checkpoint.unix_time);
    let predates = matches!(target, Target::Time(time) if time < checkpoint_time);
    if !is_reached || !predates && reach.consistent.is_some() {
        return Ok((survey, reach));
    }
    let (whole_survey, whole) = start.run(None)?;
    match whole.consistent {
        Some(_) if !predates && whole_survey.cursor == survey.cursor => Ok((whole_survey, whole)),
        // Only the whole WAL shows that an exclusive backup has no end to wait for.
        Some(from) if !predates && from <= reach.end => {
            let (remarks, doubts) = (whole.remarks, whole.doubts);
            Ok((survey, Reach { consistent: Some(from), remarks, doubts, ..reach }))
        }
        None if !whole.faults.is_empty() => Err(whole.faults[0].clone()),
        _ => Err(out_of_range(start, target, TOO_EARLY, &whole)?),
    }
}

fn not_found(start: &Start<'_>, target: Target, whole: &Reach) -> Result<Error> {
    let xid = match target {
        Target::BeforeXid(xid) if xid.precedes(start.checkpoint.next_xid) => xid,
        _ => return out_of_range(start, target, "is not in the WAL", whole),
    };
    let mut from = first_record(&start.log, 0, whole.start)?;
    while let Some(lsn) = from {
        match first_ending(&start.log, lsn..whole.start, |ending| ending.xid == xid)? {
            Ok(ended) => {
                let fault = format!("{TOO_EARLY}: it was at {}, at {}", ended.lsn, ended.time);
                return out_of_range(start, target, &fault, whole);
            }
            Err(at) => from = first_record_after(&start.log, at, whole.start)?,
        }
    }
    let fault =
        "is not in the WAL; it began before the files were copied, and may have ended before too";
    Ok(out_of_range(start, target, fault, whole)?.needing_earlier_backup())
}

fn out_of_range(start: &Start<'_>, target: Target, fault: &str, whole: &Reach) -> Result<Error> {
    let from = whole.consistent.unwrap_or(whole.end);
    let times = match first_commit(&start.log, from..whole.end)?.zip(whole.last_commit) {
        Some((first, last)) => format!(", with commits from {} to {last}", first.time),
        None => ", with no commit in between".to_owned(),
    };
    let way_out = if fault.starts_with(TOO_EARLY) {
        "an earlier state needs an earlier backup".into()
    } else {
        remedy!["`pgsluice wal` lists them, ", WalDir, " adds WAL, and no target reads to the end"]
    };
    let notes = [whole.doubts.clone(), whole.remarks.clone(), start.other_timelines(whole.end)?];
    let notes: String = notes.iter().flatten().map(|note| format!("; {note}")).collect();
    let error = Error::invalid(format_args!("{target} {fault}{notes}"));
    let error = if fault.starts_with(TOO_EARLY) { error.needing_earlier_backup() } else { error };
    Ok(error.with_hint(remedy![
        format!("the cluster can be read as of {from} to {}{times}; ", whole.end),
        way_out
    ]))
}

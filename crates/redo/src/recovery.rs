//! Where replay starts, how far it must go, and whether the WAL gets there.

mod end;

use std::ops::ControlFlow;

use pgsluice_format::backup_label::BackupLabel;
use pgsluice_format::control::{Checkpoint, Control, State};
use pgsluice_format::wal::event::Event;
use pgsluice_format::wal::{Geometry, Layout};
use pgsluice_format::{Lsn, PAGE_SIZE};
use pgsluice_pool::{Pool, PoolOptions};
use pgsluice_source::{Error, Folder, Progress, Result};

use crate::log::{Log, Waypoint};
use crate::reader::{Cursor, Reader, Stop};
use crate::survey::{Survey, survey};
use crate::{Target, Time};

const POOL_BYTES_PER_THREAD: u64 = 8 << 20;
const MORE_WAL_HINT: &str =
    "give --wal-dir the archive that has it; --salvage reads what can be read without it";

#[derive(Clone)]
pub struct Options {
    /// The cluster's own `pg_wal`, unless that is out of reach.
    pub own_wal: Option<Folder>,
    pub more_wal: Vec<Folder>,
    pub target: Option<Target>,
    pub timeline: Option<u32>,
    pub threads: usize,
    /// For changed pages. As much again is used for records.
    pub memory_bytes: u64,
    /// How to do I/O. Replay has a small pool of its own.
    pub pool: PoolOptions,
    pub progress: Progress,
}

/// How far replay got.
#[derive(Clone, Debug)]
pub struct Reach {
    pub start: Lsn,
    /// From here on the files are consistent. None if the WAL does not get there.
    pub consistent: Option<Lsn>,
    pub end: Lsn,
    pub timeline: u32,
    pub last_commit: Option<Time>,
    /// Why the result is not to be trusted.
    pub faults: Vec<Error>,
}

pub(crate) struct Recovery {
    pub(crate) log: Log,
    pub(crate) checkpoint: Checkpoint,
    pub(crate) survey: Survey,
    pub(crate) reach: Reach,
}

/// What the WAL must hold before the files mean anything.
#[derive(Clone, Copy)]
enum Need {
    /// The record that ends the backup which started there.
    BackupEnd(Lsn),
    Position(Lsn),
    /// A crashed primary's pages may be as new as the last record that it wrote.
    OwnEnd,
}

fn need(control: &Control, label: Option<&BackupLabel>) -> Need {
    match label {
        Some(label) if !label.is_from_standby => Need::BackupEnd(label.start),
        None if control.backup_start != Lsn(0) && control.backup_end == Lsn(0) => {
            Need::BackupEnd(control.backup_start)
        }
        None if !matches!(
            control.state,
            State::ShutDown | State::ShutDownInRecovery | State::InArchiveRecovery
        ) =>
        {
            Need::OwnEnd
        }
        _ => Need::Position(control.min_recovery_point.max(control.backup_end)),
    }
}

pub(crate) fn recover(
    control: &Control,
    label: Option<&BackupLabel>,
    options: &Options,
) -> Result<Recovery> {
    let geometry = Geometry {
        version: control.version,
        system_identifier: control.system_identifier,
        segment_bytes: control.wal_segment_bytes.into(),
    };
    let pool_bytes = (POOL_BYTES_PER_THREAD * options.threads as u64)
        .min(options.memory_bytes)
        .max(options.threads as u64 * 32 * PAGE_SIZE as u64);
    let pool = Pool::new(options.pool.clone().page_size(PAGE_SIZE).size_bytes(pool_bytes))?;
    let first = match label {
        Some(label) => Waypoint { lsn: label.checkpoint, timeline: label.timeline },
        None => Waypoint { lsn: control.checkpoint_lsn, timeline: control.checkpoint.timeline },
    };
    let mut waypoints =
        vec![Waypoint { lsn: label.map_or(first.lsn, |label| label.start), ..first }];
    if control.min_recovery_point > first.lsn && control.min_recovery_timeline > 0 {
        waypoints.push(Waypoint {
            lsn: Lsn(control.min_recovery_point.0 - 1),
            timeline: control.min_recovery_timeline,
        });
    }
    let open = |folders: &[Folder], waypoints: &[Waypoint], timeline: Option<u32>| {
        Log::open(folders, geometry, (waypoints, timeline), &pool, &options.progress)
    };
    let mut need = need(control, label);
    let mut own_end = None;
    if matches!(need, Need::OwnEnd) && !options.more_wal.is_empty() {
        let log = open(options.own_wal.as_slice(), &waypoints, None)?;
        if let Ok(checkpoint) = read_checkpoint(&log, first.lsn) {
            let end = survey(&log, checkpoint.redo, None, options.threads)?.cursor;
            waypoints.extend(
                end.last.map(|lsn| Waypoint { lsn, timeline: log.history.timeline_at(lsn) }),
            );
            (need, own_end) = (Need::Position(end.next), Some(end.next));
        }
    }
    let log = open(
        &[options.own_wal.as_slice(), &options.more_wal].concat(),
        &waypoints,
        options.timeline,
    )?;
    let checkpoint = read_checkpoint(&log, first.lsn)?;
    let run = |target: Option<Target>| {
        let survey = survey(&log, checkpoint.redo, target, options.threads)?;
        let reach = judge(&log, &survey, checkpoint.redo..first.lsn, need, own_end)?;
        Ok::<_, Error>((survey, reach))
    };
    let (survey, reach) = run(options.target)?;
    if let Some(target) = options.target {
        let is_reached = survey.stop == Stop::Asked
            || matches!(target, Target::Lsn(lsn) if lsn <= geometry.record_start(reach.end));
        if !is_reached && reach.faults.is_empty() {
            return Err(out_of_range(&log, target, "is not in the WAL", &reach));
        }
        // The commits from before the checkpoint are in the files, and no record of them stops replay.
        let predates = matches!(target, Target::Time(time) if time < Time::from_unix_seconds(checkpoint.unix_time));
        if is_reached && (predates || reach.consistent.is_none()) {
            let (whole_survey, whole) = run(None)?;
            if predates || whole_survey.cursor != survey.cursor || whole.consistent.is_none() {
                let too_early =
                    || out_of_range(&log, target, "lies before the files are consistent", &whole);
                return Err(whole
                    .faults
                    .first()
                    .filter(|_| whole.consistent.is_none())
                    .cloned()
                    .unwrap_or_else(too_early));
            }
            return Ok(Recovery { log, checkpoint, survey: whole_survey, reach: whole });
        }
    }
    Ok(Recovery { log, checkpoint, survey, reach })
}

fn read_checkpoint(log: &Log, lsn: Lsn) -> Result<Checkpoint> {
    let (mut cursor, mut found, version) =
        (Cursor { next: lsn, last: None }, None, log.geometry.version);
    let stop =
        Reader::new(log, []).read_checked(&mut cursor, Lsn(lsn.0.saturating_add(1)), |record| {
            found = Layout::default()
                .parse(&record, version)
                .ok()
                .and_then(|body| Event::of(&record, body.main, version).ok()?);
            Ok(ControlFlow::Break(()))
        })?;
    match found {
        Some(Event::Checkpoint(checkpoint)) if checkpoint.redo <= lsn => Ok(checkpoint),
        _ => Err(end::describe(log, stop, lsn)
            .within(format_args!("replay starts from the checkpoint at {lsn}"))
            .with_hint(MORE_WAL_HINT)),
    }
}

/// `checkpoint` runs from its redo position to its record.
fn judge(
    log: &Log,
    survey: &Survey,
    checkpoint: std::ops::Range<Lsn>,
    need: Need,
    own_end: Option<Lsn>,
) -> Result<Reach> {
    let (end, journal) = (survey.cursor.next, &survey.journal);
    let consistent = match need {
        Need::BackupEnd(start) => {
            journal.backup_ends.iter().find(|(of, _)| *of == start).map(|(_, lsn)| *lsn)
        }
        Need::Position(lsn) => (lsn <= end).then_some(lsn.max(checkpoint.end)),
        Need::OwnEnd => (survey.stop != Stop::Asked).then_some(end),
    };
    let consistent = consistent.filter(|_| end > checkpoint.end);
    let mut faults = Vec::new();
    if survey.stop != Stop::Asked {
        let reason = match consistent {
            None => Some("the WAL ends before the files are consistent".to_owned()),
            Some(_) => end::why_it_goes_on(log, survey)?,
        };
        faults.extend(reason.map(|reason| {
            end::describe(log, survey.stop, end).within(reason).with_hint(MORE_WAL_HINT)
        }));
    }
    // What a crashed server did not log, it has written to its own files.
    let is_unlogged =
        |lsn: &&Lsn| !matches!(need, Need::OwnEnd) && own_end.is_none_or(|own_end| **lsn > own_end);
    faults.extend(journal.minimal_logging.iter().find(is_unlogged).map(|lsn| {
        Error::damaged(format_args!(
            "from {lsn} on the server ran with wal_level=minimal, which does not log all changes"
        ))
        .with_hint("stop before that with --until-lsn, or use a later backup")
    }));
    let timeline = log.history.timeline_at(survey.cursor.last.unwrap_or(end));
    Ok(Reach {
        start: checkpoint.start,
        consistent,
        end,
        timeline,
        last_commit: journal.last_commit,
        faults,
    })
}

fn out_of_range(log: &Log, target: Target, fault: &str, whole: &Reach) -> Error {
    let from = whole.consistent.unwrap_or(whole.end);
    let first_commit = crate::commits::first_time(log, from..whole.end);
    let times = match first_commit.zip(whole.last_commit) {
        Some((first, last)) => format!(", with commits from {first} to {last}"),
        None => ", with no commit in between".to_owned(),
    };
    Error::invalid(format_args!("{target} {fault}")).with_hint(format_args!(
        "the cluster can be read as of {from} to {}{times}; `pgsluice wal` lists them, --wal-dir adds WAL, and no target reads to the end",
        whole.end
    ))
}

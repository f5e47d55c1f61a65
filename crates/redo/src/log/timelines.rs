//! Which timeline to follow.

use pgsluice_format::Lsn;
use pgsluice_format::wal::timeline::History;
use pgsluice_source::wal_files::WalFile;
use pgsluice_source::{Error, Result};

const MAX_HISTORY_BYTES: u64 = 1 << 20;

/// A place in the WAL that the cluster's files have seen.
#[derive(Clone, Copy)]
pub(crate) struct Waypoint {
    pub(crate) lsn: Lsn,
    pub(crate) timeline: u32,
}

pub(super) fn choose(
    files: &[WalFile],
    waypoints: &[Waypoint],
    wanted: Option<u32>,
) -> Result<History> {
    let own = waypoints.iter().map(|point| point.timeline).max().unwrap_or(1);
    let number = |file: &WalFile| u32::from_str_radix(file.stem.strip_suffix(".history")?, 16).ok();
    let mut histories: Vec<_> =
        files.iter().filter_map(|file| Some((number(file)?, file))).collect();
    histories.retain(|(timeline, _)| wanted.map_or(*timeline >= own, |wanted| *timeline == wanted));
    histories.sort_by_key(|(timeline, _)| std::cmp::Reverse(*timeline));
    for (timeline, file) in histories {
        let history =
            History::parse(&String::from_utf8_lossy(&file.head(MAX_HISTORY_BYTES)?), timeline)
                .map_err(|error| Error::damaged(error).within(file.location().display()))?;
        let Some(missed) =
            waypoints.iter().find(|point| history.timeline_at(point.lsn) != point.timeline)
        else {
            return Ok(history);
        };
        let reason = format!(
            "timeline {timeline} does not pass through {} on timeline {}, where these files have been",
            missed.lsn, missed.timeline
        );
        if wanted.is_some() {
            return Err(Error::invalid(reason)
                .with_hint("use a backup from before it branched off, or another --timeline"));
        }
        tracing::warn!("{reason}, and is not followed");
    }
    match wanted.filter(|wanted| *wanted != own) {
        None => Ok(History::alone(own)),
        Some(wanted) => Err(Error::invalid(format_args!(
            "there is no {wanted:08X}.history that leads on from timeline {own}"
        ))
        .with_hint("give --wal-dir the folder that has it, or choose another --timeline")),
    }
}

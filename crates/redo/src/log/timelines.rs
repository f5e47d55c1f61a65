//! Which timeline to follow.

use pgsluice_base::{Error, ErrorInternals, Result, remedy};
use pgsluice_format::Lsn;
use pgsluice_format::wal::timeline::History;
use pgsluice_source::wal_files::WalFile;

use super::listing::{Listing, header_of};

const MAX_HISTORY_BYTES: u64 = 1 << 20;
const NOWHERE: Lsn = Lsn(u64::MAX);

/// A place in the WAL that the cluster's files have seen.
#[derive(Clone, Copy)]
pub(crate) struct Waypoint {
    pub(crate) lsn: Lsn,
    pub(crate) timeline: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted {
    /// The files' own, as in crash recovery, which follows no history file.
    Own,
    /// The latest that passes through the waypoints, and of which there is WAL.
    Latest,
    Named(u32),
}

#[derive(Clone)]
pub(crate) struct Route {
    /// The first is where replay starts.
    pub(crate) waypoints: Vec<Waypoint>,
    pub(crate) wanted: Wanted,
}

pub(super) struct Path {
    pub(super) history: History,
    pub(super) limit: Lsn,
    pub(super) remarks: Vec<String>,
    pub(super) alternatives: Vec<u32>,
    pub(super) stray_timeline: Option<Error>,
}

impl Route {
    pub(super) fn start(&self) -> Lsn {
        self.waypoints[0].lsn
    }

    fn own_timeline(&self) -> u32 {
        self.waypoints.iter().map(|point| point.timeline).max().unwrap_or(1)
    }

    fn why_not(&self, history: &History) -> Option<String> {
        let missed =
            self.waypoints.iter().find(|point| history.timeline_at(point.lsn) != point.timeline)?;
        Some(format!(
            "timeline {} does not pass through {} on timeline {}, where these files have been",
            history.last().0,
            missed.lsn,
            missed.timeline
        ))
    }
}

pub(super) fn choose(listing: &Listing, route: &Route) -> Result<Path> {
    let (own, mut remarks) = (route.own_timeline(), Vec::new());
    let mut chosen = None;
    for (&timeline, files) in listing.histories.range(own..).rev() {
        let is_named = route.wanted == Wanted::Named(timeline);
        if matches!(route.wanted, Wanted::Named(_)) && !is_named {
            continue;
        }
        let history = read_history(timeline, files)?;
        let reason = match route.why_not(&history) {
            Some(reason) => reason,
            None if timeline == own || is_named => {
                chosen = Some(history);
                break;
            }
            None if route.wanted == Wanted::Own => {
                format!("timeline {timeline} was begun by another server")
            }
            // A trial restore leaves just its history file in the archive.
            None if !has_wal(listing, timeline) => format!("timeline {timeline} has no WAL here"),
            None => {
                chosen = Some(history);
                break;
            }
        };
        if is_named {
            return Err(Error::invalid(reason).with_hint(remedy![
                "use a backup from before it branched off, or another ",
                Timeline
            ]));
        }
        remarks.push(format!("{reason}, and is not followed"));
    }
    let history = match (chosen, route.wanted) {
        (Some(history), _) => history,
        (None, Wanted::Named(wanted)) if wanted != own => {
            return Err(Error::invalid(format_args!(
                "there is no {wanted:08X}.history that leads on from timeline {own}"
            ))
            .with_hint(remedy![
                "give ",
                WalDir,
                " the folder that has it, or choose another ",
                Timeline
            ]));
        }
        (None, _) => History::alone(own),
    };
    let mut path =
        Path { history, limit: NOWHERE, remarks, alternatives: Vec::new(), stray_timeline: None };
    if route.wanted == Wanted::Latest {
        path.alternatives = alternatives(listing, route, path.history.last().0);
        path.stray_timeline = stray_timeline(listing, route, path.history.last().0);
    }
    while let (last, begin) = path.history.last()
        && last > own
        && !has_wal(listing, last)
    {
        path.remarks.push(format!("timeline {last} has no WAL here past its start at {begin}"));
        path.limit = begin;
        path.history.0.pop();
    }
    Ok(path)
}

/// A segment in an unknown form counts, so that it is reported.
fn has_wal(listing: &Listing, timeline: u32) -> bool {
    let mut files = listing.segments.range((timeline, 0)..=(timeline, u64::MAX));
    let is_ours = |file: &WalFile| {
        header_of(file)
            .is_none_or(|header| header.system_identifier == listing.geometry.system_identifier)
    };
    files.any(|(_, files)| files.iter().any(is_ours))
}

fn read_history(timeline: u32, files: &[WalFile]) -> Result<History> {
    let read = |file: &WalFile| {
        History::parse(&String::from_utf8_lossy(&file.head(MAX_HISTORY_BYTES)?), timeline)
            .map_err(|error| Error::damaged(error).in_file(file.location()))
    };
    // A checksum or a half-written copy may lie beside the file.
    let mut readable = files.iter().filter_map(|file| Some((file, read(file).ok()?)));
    let Some((first, history)) = readable.next() else { return read(&files[0]) };
    match readable.find(|(_, other)| *other != history) {
        None => Ok(history),
        Some((second, _)) => Err(Error::invalid(format_args!(
            "{} and {} differ, so two servers have begun a timeline {timeline}",
            first.location().display(),
            second.location().display()
        ))
        .with_hint("give only the WAL of one of them")),
    }
}

/// The timelines below the followed one that also lead on from the files.
fn alternatives(listing: &Listing, route: &Route, followed: u32) -> Vec<u32> {
    let own = route.own_timeline();
    let later = listing.histories.range(own..followed).filter(|(timeline, files)| {
        **timeline > own
            && has_wal(listing, **timeline)
            && read_history(**timeline, files).is_ok_and(|it| route.why_not(&it).is_none())
    });
    Some(own).filter(|own| *own < followed).into_iter().chain(later.map(|(it, _)| *it)).collect()
}

fn stray_timeline(listing: &Listing, route: &Route, followed: u32) -> Option<Error> {
    let first = listing.geometry.segment_of(route.start());
    let ((timeline, _), file) = listing.first_written(|(timeline, number)| {
        timeline > followed && number >= first && !listing.histories.contains_key(&timeline)
    })?;
    Some(
        Error::damaged(format_args!(
            "the WAL may go on in {}, but {timeline:08X}.history is missing",
            file.location().display()
        ))
        .with_hint(remedy![
            "give ",
            WalDir,
            " the folder that has it, or stay on this timeline with ",
            (Timeline, followed)
        ]),
    )
}

//! Which set to read, and which of the archive's WAL goes with it.

use std::io;
use std::time::SystemTime;

use pgsluice_base::{Error, Result, Setting, list_names, remedy};
use pgsluice_format::Lsn;
use pgsluice_format::wal::timeline::History;
use pgsluice_source::Folder;
use pgsluice_source::wal_files::{Content, WalDir, WalFile};

use crate::repository::{Archive, other_set};
use crate::{Repository, Set, Span};

/// Explains a table that is gone, and so is listed too.
const PAST_BYTES: u64 = 256 << 20;
const HISTORY_SUFFIXES: [&str; 9] =
    ["", ".br", ".bz2", ".gz", ".lz4", ".lzma", ".snappy", ".xz", ".zst"];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Until {
    #[default]
    Unknown,
    Time(SystemTime),
    Lsn(Lsn),
    Consistent,
}

#[derive(Clone, Copy, Default)]
pub struct Wish<'a> {
    pub label: Option<&'a str>,
    pub until: Until,
    pub timeline: Option<u32>,
    /// Also the WAL from long before the set.
    pub wants_all_wal: bool,
}

impl Repository {
    /// Those that may serve, newest first. There is at least one.
    pub fn candidates(&self, wish: Wish<'_>) -> Result<Vec<&Set>> {
        let shown = self.folder.location();
        if let Some(label) = wish.label.filter(|label| !label.eq_ignore_ascii_case("latest")) {
            let labelled = self.sets.iter().find(|set| set.label.eq_ignore_ascii_case(label));
            let named = || self.sets.iter().rfind(|set| set.name.as_deref() == Some(label));
            let Some(set) = labelled.or_else(named) else {
                let labels = list_names(self.sets.iter().rev().map(|set| &set.label));
                let what = format_args!("{} has no backup {label:?}", shown.display());
                return Err(Error::invalid(what).with_hint(format!("there are: {labels}")));
            };
            return set.refuse_if_flawed().map(|()| vec![set]);
        }
        let has_ended = |set: &&Set| set.flaw.is_none() || set.finished.is_some();
        let sound: Vec<_> = self.sets.iter().rev().filter(has_ended).collect();
        let Some(oldest) = sound.last() else {
            let flawed = self.sets.last().and_then(|set| Some((&set.label, set.flaw.as_ref()?)));
            let why = flawed.map(|(label, flaw)| format!(": {label} {flaw}")).unwrap_or_default();
            let what = format_args!("{} has no backup that can be read{why}", shown.display());
            return Err(Error::invalid(what).with_hint(remedy![
                format!("take one with {}, or give another ", self.tool()),
                Source
            ]));
        };
        let reaches = |set: &&Set| {
            let span = set.span.as_ref();
            span.zip(wish.timeline).is_none_or(|(span, timeline)| span.timeline <= timeline)
                && match wish.until {
                    Until::Time(time) => set.finished.is_none_or(|finished| finished <= time),
                    Until::Lsn(lsn) => span.is_none_or(|span| span.stop <= lsn),
                    Until::Unknown | Until::Consistent => true,
                }
        };
        let mut reaching: Vec<_> = sound.iter().copied().filter(reaches).collect();
        // Its replay says what can be reached.
        reaching.extend(reaching.is_empty().then_some(oldest));
        Ok(reaching)
    }

    pub fn wal(&self, set: &Set, wish: Wish<'_>) -> Result<Vec<WalDir>> {
        let Archive { folders, spools, unwrap } = self.layout.archive(set)?;
        let span = set.span.as_ref().filter(|_| !wish.wants_all_wal);
        let mut dirs = Vec::new();
        // In this order, a segment that is being moved is seen in one place or both.
        for (index, folder) in spools.iter().chain(&folders).enumerate() {
            let paths = paths_for(folder, span)
                .map_err(|error| Error::reading(&folder.location(), &error))?;
            let later = folders.first().filter(|_| index < spools.len());
            let mut dir = WalDir::chosen(folder, paths, unwrap.clone(), later);
            if let Some(span) = span.filter(|_| wish.until == Until::Consistent) {
                dir.files.retain(|file| match &file.content {
                    Content::Segment(name) => *name <= span.last_segment[1],
                    Content::History(timeline) => *timeline <= span.timeline,
                });
            }
            dirs.extend((!dir.files.is_empty()).then_some(dir));
        }
        Ok(dirs)
    }

    /// Why an older set would serve better, given this one's WAL.
    pub fn objection(&self, set: &Set, wal: &[WalDir], wish: Wish<'_>) -> Option<String> {
        if let Some(flaw) = &set.flaw {
            return Some(format!("it {flaw}"));
        }
        let (span, files) = (set.span.as_ref()?, || wal.iter().flat_map(|dir| &dir.files));
        let segments = || {
            files().filter_map(|file| {
                if let Content::Segment(name) = &file.content { Some(name) } else { None }
            })
        };
        let last = &span.last_segment[0];
        if !segments().any(|name| name[8..] == last[8..]) && !self.has_own_wal(set) {
            return Some(format!("its WAL segment {last} is not in the archive"));
        }
        let histories = files().filter_map(|file| match file.content {
            Content::History(timeline) if timeline > span.timeline => Some((timeline, file)),
            _ => None,
        });
        let is_followed = |(timeline, _): &(u32, &WalFile)| match wish.timeline {
            Some(wanted) => wanted == *timeline,
            None => segments().any(|name| u32::from_str_radix(&name[..8], 16) == Ok(*timeline)),
        };
        let (timeline, file) =
            histories.filter(is_followed).max_by_key(|(timeline, _)| *timeline)?;
        let history = History::parse(&String::from_utf8_lossy(&file.head(1 << 20).ok()?), timeline);
        let is_on_path =
            history.ok()?.timeline_at(Lsn(span.stop.0.saturating_sub(1))) == span.timeline;
        (!is_on_path).then(|| {
            let own = format!("{} {}", Setting::Timeline, span.timeline);
            format!("timeline {timeline} had branched off before it ended; {own} reads it")
        })
    }
}

/// With no span, all.
fn paths_for(folder: &Folder, span: Option<&Span>) -> io::Result<Vec<String>> {
    let log = |span: &Span| span.start.0.saturating_sub(PAST_BYTES) >> 32;
    let after = span.map(|span| format!("{:08X}{:08X}", span.start_timeline, log(span)));
    let mut paths = folder.list_after(after.as_deref().unwrap_or(""))?;
    // A push that has not ended, Barman's work in hand, and WAL-G's notes on a segment.
    let is_aside = |path: &str| [".tmp", "compressed", ".json"].iter().any(|it| path.ends_with(it));
    paths.retain(|path| !is_aside(path) && !path.contains("_delta"));
    // The set's own history sorts before its segments.
    if let Some(timeline @ 2..) = span.map(|span| span.start_timeline) {
        for name in HISTORY_SUFFIXES.map(|suffix| format!("{timeline:08X}.history{suffix}")) {
            paths.extend(folder.file(&name)?.map(|_| name));
        }
    }
    Ok(paths)
}

impl Set {
    pub(crate) fn refuse_if_flawed(&self) -> Result<()> {
        let refuse = |flaw| Error::unsupported(format_args!("backup {} {flaw}", self.label));
        self.flaw.as_ref().map_or(Ok(()), |flaw| Err(refuse(flaw).with_hint(other_set())))
    }
}

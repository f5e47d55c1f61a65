//! Which set to read, and which of the archive's WAL goes with it.

use std::time::SystemTime;

use pgsluice_base::{Error, Result, Setting, list_names, remedy};
use pgsluice_format::Lsn;
use pgsluice_format::wal::timeline::History;
use pgsluice_source::wal_files::{Content, WalDir, WalFile};

use crate::repository::other_set;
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
            let Some(set) = self.sets.iter().find(|set| set.label.eq_ignore_ascii_case(label))
            else {
                let labels = list_names(self.sets.iter().rev().map(|set| &set.label));
                let what = format_args!("{} has no backup {label:?}", shown.display());
                return Err(Error::invalid(what).with_hint(format!("there are: {labels}")));
            };
            let refuse = |flaw| Error::unsupported(format_args!("backup {} {flaw}", set.label));
            return set
                .flaw
                .as_ref()
                .map_or(Ok(vec![set]), |it| Err(refuse(it).with_hint(other_set())));
        }
        let sound: Vec<_> = self.sets.iter().rev().filter(|set| set.flaw.is_none()).collect();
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

    /// The first is the archive, even if it is empty.
    pub fn wal(&self, set: &Set, wish: Wish<'_>) -> Result<Vec<WalDir>> {
        let (folders, unwrap) = self.layout.wal_folders(set)?;
        let span = set.span.as_ref().filter(|_| !wish.wants_all_wal);
        let log = |span: &Span| span.start.0.saturating_sub(PAST_BYTES) >> 32;
        let after = span.map(|span| format!("{:08X}{:08X}", span.timeline, log(span)));
        let last = span.filter(|_| wish.until == Until::Consistent).map(|span| &span.last_segment);
        let mut dirs = Vec::new();
        for folder in folders {
            let reading = |error| Error::reading(&folder.location(), &error);
            let mut paths = folder.list_after(after.as_deref().unwrap_or("")).map_err(reading)?;
            // The set's own history sorts before its segments.
            let own = span.filter(|span| span.timeline > 1).into_iter().flat_map(|span| {
                HISTORY_SUFFIXES.map(|suffix| format!("{:08X}.history{suffix}", span.timeline))
            });
            for name in own {
                paths.extend(folder.file(&name).map_err(reading)?.map(|_| name));
            }
            let mut dir = WalDir::chosen(&folder, paths, unwrap.clone());
            if let Some((last, span)) = last.zip(span) {
                dir.files.retain(|file| match &file.content {
                    Content::Segment(name) => name <= last,
                    Content::History(timeline) => *timeline <= span.timeline,
                });
            }
            dirs.extend((dirs.is_empty() || !dir.files.is_empty()).then_some(dir));
        }
        Ok(dirs)
    }
}

impl Set {
    /// Why an older set would serve better, given this one's WAL.
    pub fn objection(&self, wal: &[WalDir], wish: Wish<'_>) -> Option<String> {
        let span = self.span.as_ref()?;
        let files = || wal.iter().flat_map(|dir| &dir.files);
        let has_segment = |prefix: &str| {
            files()
                .any(|it| matches!(&it.content, Content::Segment(name) if name.starts_with(prefix)))
        };
        if !has_segment(&span.last_segment) {
            return Some(format!("its WAL segment {} is not in the archive", span.last_segment));
        }
        let histories = files().filter_map(|file| match file.content {
            Content::History(timeline) if timeline > span.timeline => Some((timeline, file)),
            _ => None,
        });
        let is_followed = |(timeline, _): &(u32, &WalFile)| {
            wish.timeline
                .map_or_else(|| has_segment(&format!("{timeline:08X}")), |it| it == *timeline)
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

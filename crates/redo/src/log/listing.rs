//! All the files of WAL that were given, by what their names say.

use std::collections::BTreeMap;

use pgsluice_base::{Error, Result, remedy};
use pgsluice_format::wal::{Geometry, LONG_HEADER_BYTES, SegmentHeader};
use pgsluice_source::wal_files::{Content, WalDir, WalFile};

/// How many files to open in search of one that is ours. An archive may hold millions.
const MAX_PROBES: usize = 100;

/// A timeline and a segment's number.
pub(super) type Key = (u32, u64);

pub(super) struct Listing {
    pub(super) geometry: Geometry,
    pub(super) segments: BTreeMap<Key, Vec<WalFile>>,
    pub(super) histories: BTreeMap<u32, Vec<WalFile>>,
}

/// None if it is no WAL, or cannot be read. That is reported where the segment is needed.
pub(super) fn header_of(file: &WalFile) -> Option<SegmentHeader> {
    SegmentHeader::parse(&file.head(LONG_HEADER_BYTES).ok()?)
}

pub(super) fn of_another_cluster(file: &WalFile, owner: u64, geometry: Geometry) -> Error {
    Error::invalid(format_args!(
        "{} is WAL of another cluster: its system identifier is {owner}, and this one's is {}",
        file.location().display(),
        geometry.system_identifier
    ))
    .with_hint(remedy!["give ", WalDir, " this cluster's own archive"])
}

impl Listing {
    pub(super) fn of<'a>(dirs: impl IntoIterator<Item = &'a WalDir>, geometry: Geometry) -> Self {
        let mut this = Self { geometry, segments: BTreeMap::new(), histories: BTreeMap::new() };
        for file in dirs.into_iter().flat_map(|dir| &dir.files) {
            let copies = match &file.content {
                Content::History(timeline) => this.histories.entry(*timeline).or_default(),
                Content::Segment(name) => {
                    let Some(key) = geometry.parse_segment_name(name) else { continue };
                    this.segments.entry(key).or_default()
                }
            };
            copies.push(file.clone());
        }
        this
    }

    fn files(&self) -> impl DoubleEndedIterator<Item = (Key, &WalFile)> {
        self.segments.iter().flat_map(|(key, files)| files.iter().map(|file| (*key, file)))
    }

    /// The first of the wanted files that is this cluster's, and is not a recycled one.
    pub(super) fn first_written(&self, is_wanted: impl Fn(Key) -> bool) -> Option<(Key, &WalFile)> {
        let mut probes = self.files().filter(|(key, _)| is_wanted(*key)).take(MAX_PROBES);
        probes.find(|((_, number), file)| {
            header_of(file).is_some_and(|header| {
                header.system_identifier == self.geometry.system_identifier
                    && header.address == self.geometry.start_of(*number)
            })
        })
    }

    /// An archive that was kept across `pg_upgrade` holds two clusters' WAL, and that is no fault.
    pub(super) fn holds_any(&self, is_wanted: impl Fn(Key) -> bool) -> Result<bool> {
        if self.first_written(is_wanted).is_some() {
            return Ok(true);
        }
        let probes = self.files().take(MAX_PROBES).chain(self.files().rev().take(MAX_PROBES));
        let mut foreign = None;
        for (file, header) in probes.filter_map(|(_, file)| Some((file, header_of(file)?))) {
            if header.system_identifier == self.geometry.system_identifier {
                return Ok(false);
            }
            foreign.get_or_insert((file, header.system_identifier));
        }
        foreign
            .map_or(Ok(false), |(file, owner)| Err(of_another_cluster(file, owner, self.geometry)))
    }
}

//! The files that bear one segment's name, and which of them to read.

use std::hash::Hasher;
use std::ops::ControlFlow;
use std::sync::Arc;

use pgsluice_base::{Error, Result};
use pgsluice_format::Lsn;
use pgsluice_format::wal::{LONG_HEADER_BYTES, PAGE_BYTES, SegmentHeader};
use pgsluice_pool::{FileOptions, PoolInternals};
use pgsluice_source::padded;
use pgsluice_source::wal_files::{Opened, WalFile};
use rustc_hash::FxHasher;

use super::listing::{header_of, of_another_cluster};
use super::{Log, Segment};
use crate::log::reader::Reader;

#[derive(Default)]
pub(crate) struct Copies {
    /// The one that is good for longest.
    pub(crate) best: Option<Arc<Segment>>,
    /// They matter only if the log ends here or before.
    pub(crate) flaws: Vec<(Flaw, Error)>,
    /// The name of one that should hold the log up to its last byte.
    pub(crate) archived: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flaw {
    CutOff { bytes: u64, is_own: bool },
    UnknownForm,
    OfAnotherCluster,
}

/// How far one copy is good, and what it says up to there.
struct Extent {
    /// A record that leaves the segment counts by its sound pages.
    reach: Lsn,
    /// The end of the last whole record.
    end: Lsn,
    digest: u64,
}

impl Copies {
    pub(super) fn open(log: &Log, number: u64, files: &[WalFile]) -> Result<Self> {
        let (mut this, mut opened) = (Self::default(), Vec::new());
        for file in files {
            opened.extend(this.open_one(log, file)?);
        }
        // An archiver takes only finished segments, so its short copy means loss even beside another.
        if opened.len() > this.flaws.len() {
            this.flaws.retain(|(flaw, _)| !matches!(flaw, Flaw::CutOff { is_own: true, .. }));
        }
        this.best = if opened.len() > 1 { longest(log, number, opened)? } else { opened.pop() };
        Ok(this)
    }

    fn open_one(&mut self, log: &Log, copy: &WalFile) -> Result<Option<Arc<Segment>>> {
        let (geometry, header) = (log.geometry, header_of(copy));
        let owner = header.map(|header| header.system_identifier);
        if let Some(owner) = owner.filter(|owner| *owner != geometry.system_identifier) {
            self.flaws.push((Flaw::OfAnotherCluster, of_another_cluster(copy, owner, geometry)));
            return Ok(None);
        }
        let Some(Opened { file, fault }) = copy.open(geometry.segment_bytes)? else {
            return Ok(None);
        };
        let (size, name) = (file.size(), file.name().to_owned());
        // A compressed `.partial` ends with its last record, in the middle of a page.
        let file = padded(Some(file), size.next_multiple_of(PAGE_BYTES), &name);
        let mut head = [0; LONG_HEADER_BYTES as usize];
        if size >= LONG_HEADER_BYTES {
            file.read_exact_at(&mut head, 0)
                .map_err(|error| Error::reading(&copy.location(), &error))?;
        }
        let cut_off = Flaw::CutOff { bytes: size, is_own: copy.is_own };
        if let Some(fault) = fault {
            self.flaws.push((cut_off, fault));
        } else if SegmentHeader::parse(&head).is_none() && head.iter().any(|byte| *byte != 0) {
            let what = "is damaged, encrypted, or compressed otherwise than by gzip, lz4, zstd, xz or bzip2";
            self.flaws.push((Flaw::UnknownForm, Error::damaged(format_args!("{name} {what}"))));
        } else if size < geometry.segment_bytes && !copy.is_unfinished() {
            let what = format!("is cut off: it has {size} of {} bytes", geometry.segment_bytes);
            self.flaws.push((cut_off, Error::damaged(format_args!("{name} {what}"))));
        }
        self.archived = self.archived.take().or(copy.looks_archived().then_some(name));
        let pages = log.pool.open_files(vec![file.clone()], FileOptions::new())?;
        Ok(Some(Arc::new(Segment { file, pages })))
    }
}

/// A copy of a cluster that was started writes other WAL under the same names.
fn longest(log: &Log, number: u64, copies: Vec<Arc<Segment>>) -> Result<Option<Arc<Segment>>> {
    let end = log.geometry.start_of(number + 1);
    let measure = |copy: Arc<Segment>| Ok((extent(log, number, &copy, end)?, copy));
    let mut measured = copies.into_iter().map(measure).collect::<Result<Vec<_>>>()?;
    measured.reverse();
    measured.sort_by_key(|(extent, _)| extent.reach);
    let Some((whole, best)) = measured.pop() else { return Ok(None) };
    for (part, other) in measured.iter().filter(|(part, _)| part.digest != whole.digest) {
        if extent(log, number, &best, part.end)?.digest != part.digest {
            return Err(Error::invalid(format_args!(
                "{} and {} hold different records, so two servers have written this timeline",
                best.file.name(),
                other.file.name()
            ))
            .with_hint("give only the WAL of the server that these files belong to; a copy that was started has WAL of its own"));
        }
    }
    Ok(Some(best))
}

/// Of the records that start before `bound`.
fn extent(log: &Log, number: u64, copy: &Arc<Segment>, bound: Lsn) -> Result<Extent> {
    let start = log.geometry.start_of(number);
    let mut reader = Reader::of_copy(log, copy.clone(), start..bound);
    let (mut digest, mut end) = (FxHasher::default(), start);
    if let Some(mut cursor) = reader.seek(start..bound)? {
        reader.read_checked(&mut cursor, bound, |record| {
            digest.write_u32(record.crc());
            Ok(ControlFlow::Continue(()))
        })?;
        end = cursor.next;
    }
    Ok(Extent { reach: end.max(reader.last_sound_page()), end, digest: digest.finish() })
}

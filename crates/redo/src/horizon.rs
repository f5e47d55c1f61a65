//! How far an archive leads on from a backup, judged by the names of its segments and by the last few.

use pgsluice_base::{Progress, Result};
use pgsluice_format::wal::{Geometry, LONG_HEADER_BYTES, SegmentHeader};
use pgsluice_format::{Lsn, PAGE_SIZE, Version};
use pgsluice_pool::{Pool, PoolOptions};
use pgsluice_source::wal_files::{Content, WalDir};

use crate::Time;
use crate::log::{Log, Route, Wanted, Waypoint};
use crate::search::{first_record, unless_unreadable};
use crate::survey::survey;

/// An idle server archives segments that hold no commit.
const MAX_SEGMENTS_SEARCHED: usize = 16;
const POOL_BYTES: u64 = 8 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Horizon {
    /// The end of the last of an unbroken row of segments.
    pub end: Lsn,
    pub timeline: u32,
    /// Of the last commit, abort or checkpoint before it.
    pub time: Option<Time>,
}

/// None if the WAL from `start` to `stop`, which the backup itself needs, is not all there.
pub fn horizon(
    wal: &[WalDir],
    version: Version,
    [(start, start_timeline), (stop, timeline)]: [(Lsn, u32); 2],
    progress: &Progress,
) -> Result<Option<Horizon>> {
    let segments = wal
        .iter()
        .flat_map(|dir| dir.files.iter().rev())
        .filter(|file| matches!(file.content, Content::Segment(_)));
    let mut heads = segments.take(MAX_SEGMENTS_SEARCHED).map(|file| file.head(LONG_HEADER_BYTES));
    let is_sane = |it: &SegmentHeader| {
        it.segment_bytes.is_power_of_two() && (1 << 20..=1 << 30).contains(&it.segment_bytes)
    };
    let Some(header) = heads.find_map(|head| SegmentHeader::parse(&head.ok()?).filter(is_sane))
    else {
        return Ok(None);
    };
    let geometry = Geometry {
        version,
        system_identifier: header.system_identifier,
        segment_bytes: header.segment_bytes.into(),
    };
    let pool = Pool::new(PoolOptions::new().page_size(PAGE_SIZE).size_bytes(POOL_BYTES))?;
    let last_needed = Lsn(stop.0.saturating_sub(1)).max(start);
    let waypoints = vec![
        Waypoint { lsn: start, timeline: start_timeline },
        Waypoint { lsn: last_needed, timeline },
    ];
    let log =
        Log::open(wal, geometry, &Route { waypoints, wanted: Wanted::Latest }, (&pool, progress))?;
    let first = geometry.segment_of(start);
    let row = log.segments_from(first).zip(first..).take_while(|(found, next)| found == next);
    let after = first + row.count() as u64;
    if after <= geometry.segment_of(last_needed) {
        return Ok(None);
    }
    let (end, mut time) = (geometry.start_of(after), None);
    for number in (first..after).rev().take(MAX_SEGMENTS_SEARCHED) {
        if let Some(lsn) = first_record(&log, number, end)? {
            time =
                unless_unreadable(survey(&log, lsn, None, 1))?.and_then(|it| it.journal.last_time);
        }
        if time.is_some() {
            break;
        }
    }
    Ok(Some(Horizon { end, timeline: log.history.timeline_at(Lsn(end.0 - 1)), time }))
}

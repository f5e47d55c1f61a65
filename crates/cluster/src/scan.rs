//! A scan over all the parts of a table, which can turn round and start again like a cursor.

mod options;
mod parallel;
mod projection;
mod row;

use std::fmt;
use std::sync::Arc;

use easy_ext::ext;
use pgsluice_access::{
    Access, BlockRanges, Course, Direction, HeapScan, RowSink, ScanStats, Search, Slot,
};
use pgsluice_base::{Error, Result};
use pgsluice_format::Tid;

pub use self::options::ScanOptions;
pub use self::parallel::ParallelScan;
use self::parallel::Shares;
pub use self::projection::Projection;
pub use self::row::{FromValue, Row, RowInternals};
use crate::{Column, Table, TableInternals};

/// Where a scan finds its rows.
pub(crate) enum Way {
    Sequential,
    Shared(Arc<Shares>),
    Indexed(Access, Arc<Search>),
}

#[derive(Clone, Copy)]
enum Position {
    BeforeFirst,
    /// In this part, and on this row once one has been reached.
    In(usize, Option<Tid>),
    AfterLast,
}

/// Gives a table's rows one by one. It holds a few pages of the pool until it ends or is dropped.
pub struct Scan {
    table: Table,
    projection: Arc<Projection>,
    options: ScanOptions,
    way: Way,
    direction: Direction,
    position: Position,
    current: Option<HeapScan>,
    finished_stats: ScanStats,
}

impl Table {
    /// Reads the rows in the order in which they are stored, one partition or child after another.
    pub fn scan(&self, options: ScanOptions) -> Result<Scan> {
        Ok(Scan::new(self.clone(), Projection::of(self, &options)?, options, Way::Sequential))
    }
}

impl Scan {
    pub(crate) fn new(
        table: Table,
        projection: Arc<Projection>,
        options: ScanOptions,
        way: Way,
    ) -> Self {
        let direction = options.course.direction;
        let position = start(direction);
        Self {
            table,
            projection,
            options,
            way,
            direction,
            position,
            current: None,
            finished_stats: ScanStats::default(),
        }
    }

    /// The columns that rows have, in their order.
    pub fn columns(&self) -> &[Column] {
        &self.projection.columns
    }

    /// The next row, or `None` at the end.
    #[inline]
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>> {
        let Self { current, projection, .. } = match self.advance()? {
            true => self,
            false => return Ok(None),
        };
        current.as_mut().map(|scan| Ok(Row { slot: scan.slot()?, projection })).transpose()
    }

    #[inline]
    fn advance(&mut self) -> Result<bool> {
        loop {
            if let (Some(scan), Position::In(_, tid)) = (&mut self.current, &mut self.position)
                && let Some(reached) = scan.advance()?
            {
                *tid = Some(reached);
                return Ok(true);
            }
            if !self.open_next_part()? {
                return Ok(false);
            }
        }
    }

    /// Runs to the end and counts the rows on the way, which is faster than taking them.
    pub fn count_rows(&mut self) -> Result<u64> {
        self.skip_rows(u64::MAX)
    }

    /// Goes on from the current row in `direction`, as a scrollable cursor does. Only a scan from
    /// [`Table::scan`] can turn.
    pub fn set_direction(&mut self, direction: Direction) -> Result<()> {
        if direction == self.direction {
            return Ok(());
        }
        if !matches!(self.way, Way::Sequential) {
            return Err(Error::invalid("only a plain sequential scan can change its direction"));
        }
        self.direction = direction;
        match (&mut self.current, self.position) {
            (Some(scan), Position::In(_, Some(tid))) => {
                scan.restart(self.options.course.tids.beyond(tid, direction), direction)
            }
            _ => self.close_part(),
        }
        Ok(())
    }

    /// Starts again from the beginning, in the first direction. A worker of a parallel scan cannot.
    pub fn rescan(&mut self) -> Result<()> {
        if matches!(self.way, Way::Shared(_)) {
            return Err(Error::invalid("a worker of a parallel scan cannot start again"));
        }
        self.close_part();
        self.direction = self.options.course.direction;
        self.position = start(self.direction);
        Ok(())
    }

    /// Gives the pages that were read ahead back to the pool. Call it before a long pause.
    pub fn release_look_ahead(&mut self) {
        self.current.iter_mut().for_each(HeapScan::release_look_ahead);
    }

    /// The scan's reads so far.
    pub fn stats(&self) -> ScanStats {
        let mut stats = self.finished_stats.clone();
        self.current.iter().for_each(|scan| stats += &scan.stats());
        stats
    }

    fn close_part(&mut self) {
        if let Some(scan) = self.current.take() {
            self.finished_stats += &scan.stats();
        }
    }

    /// The old part's pins go back before the new one's are reserved (the pool's rule 8).
    #[inline(never)]
    fn open_next_part(&mut self) -> Result<bool> {
        self.close_part();
        let parts = self.table.parts();
        let next = match (self.position, self.direction) {
            (Position::BeforeFirst, Direction::Forward) => Some(0),
            (Position::In(index, _), Direction::Forward) => Some(index + 1),
            (Position::In(index, _), Direction::Backward) => index.checked_sub(1),
            (Position::AfterLast, Direction::Backward) => parts.len().checked_sub(1),
            _ => None,
        };
        let Some((index, part)) = next.and_then(|index| Some((index, parts.get(index)?))) else {
            self.position = if self.direction == Direction::Forward {
                Position::AfterLast
            } else {
                Position::BeforeFirst
            };
            return Ok(false);
        };
        let course = Course { direction: self.direction, ..self.options.course };
        let (pool, projection) = (&part.heap().storage.pool, &self.projection);
        let sequential = |ranges: Option<BlockRanges>| {
            let mut pins = pool.reserve(HeapScan::sequential_pins(part.heap()))?;
            Ok::<_, Error>(projection.scan(part, &course, ranges, &mut pins))
        };
        self.current = Some(match &self.way {
            Way::Sequential => sequential(None)?,
            Way::Shared(shares) => sequential(Some(shares.ranges_of(index)))?,
            Way::Indexed(access, search) => {
                let mut pins = pool.reserve(HeapScan::indexed_pins(part.heap()))?;
                projection.scan_by_index(part, &course, (*access, search), &mut pins)?
            }
        });
        self.position = Position::In(index, None);
        Ok(true)
    }
}

#[ext(ScanInternals)]
pub impl Scan {
    fn encoding(&self) -> pgsluice_values::Encoding {
        self.projection.encoding
    }

    #[inline]
    fn next_slot(&mut self) -> Result<Option<Slot<'_>>> {
        Ok(self.next_row()?.map(|row| row.slot))
    }

    /// Gives rows until the sink has no more room, or returns false at the end. A scan that is read
    /// like this cannot turn.
    fn feed(&mut self, sink: &mut impl RowSink) -> Result<bool> {
        while !self.current.as_mut().map_or(Ok(false), |scan| scan.feed(sink))? {
            if !self.open_next_part()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Passes over at least `enough` rows, and returns how many. Fewer means the end.
    fn skip_rows(&mut self, enough: u64) -> Result<u64> {
        let mut count = 0;
        loop {
            count += self.current.as_mut().map_or(Ok(0), |scan| scan.count(enough - count))?;
            if count >= enough || !self.open_next_part()? {
                return Ok(count);
            }
        }
    }

    /// The `xmin`, `xmax` and `oid` of the last row.
    fn system_numbers(&self) -> Option<[u32; 3]> {
        self.current.as_ref()?.system_numbers()
    }

    /// Gives every pin back. The scan may be read again only after `unpark` has succeeded.
    fn park(&mut self) {
        self.current.iter_mut().for_each(HeapScan::park);
    }

    fn unpark(&mut self) -> Result<()> {
        self.current.iter_mut().try_for_each(HeapScan::unpark)
    }
}

fn start(direction: Direction) -> Position {
    if direction == Direction::Forward { Position::BeforeFirst } else { Position::AfterLast }
}

impl fmt::Debug for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scan").field("table", &self.table).finish_non_exhaustive()
    }
}

//! The rows of one part of a table.

use std::ops::Range;
use std::sync::Arc;

use pgsluice_format::heap::HeapTuple;
use pgsluice_format::tuple::Fields;
use pgsluice_format::{Malformed, Tid};
use pgsluice_pool::{Reservation, Stats};
use pgsluice_values::Encoding;

use super::backlog::Backlog;
use super::decoder::Decoder;
use super::options::TidRange;
use super::sequential::SeqScan;
use super::toast::ToastReader;
use super::{Direction, Row, ScanOptions};
use crate::table::place;
use crate::visibility::Transactions;
use crate::{Column, Error, Part, Result, Table};

/// The blocks that one of several scans is to read.
pub type BlockRanges = Box<dyn Iterator<Item = Range<u32>> + Send>;

/// The columns that a scan gives.
pub struct Projection {
    pub columns: Vec<Column>,
    /// Where each is among the table's.
    pub(crate) positions: Vec<usize>,
    pub encoding: Encoding,
}

impl Projection {
    pub fn new(table: &Table, positions: Vec<usize>) -> Arc<Self> {
        let columns = positions.iter().map(|position| table.columns()[*position].clone()).collect();
        Arc::new(Self { columns, positions, encoding: table.database().encoding() })
    }

    pub(super) fn of(table: &Table, options: &ScanOptions) -> Result<Arc<Self>> {
        let positions = match &options.columns {
            Some(names) => {
                names.iter().map(|name| table.column_position(name)).collect::<Result<_>>()?
            }
            None => (0..table.columns().len()).collect(),
        };
        Ok(Self::new(table, positions))
    }
}

enum Source {
    Sequential(SeqScan),
}

impl Source {
    #[inline]
    fn advance(&mut self, transactions: &mut Transactions) -> Result<Option<Tid>> {
        match self {
            Self::Sequential(scan) => scan.advance(transactions),
        }
    }

    #[inline]
    fn tuple(&self) -> Result<HeapTuple<'_>, Malformed> {
        match self {
            Self::Sequential(scan) => scan.tuple(),
        }
    }

    #[inline]
    fn fields(&self) -> Result<Fields<'_>, Malformed> {
        self.tuple()?.fields()
    }
}

pub struct PartScan {
    part: Arc<Part>,
    projection: Arc<Projection>,
    source: Source,
    transactions: Transactions,
    decoder: Decoder,
    toast: Option<Box<(ToastReader, Backlog)>>,
    tid: Tid,
}

impl PartScan {
    /// What a sequential scan of the part must reserve.
    pub fn sequential_pins(part: &Part) -> usize {
        2 + part.toast.as_ref().map_or(0, |_| ToastReader::PINS)
    }

    pub fn sequential(
        part: &Arc<Part>,
        projection: &Arc<Projection>,
        options: &ScanOptions,
        ranges: Option<BlockRanges>,
        pins: &mut Reservation,
    ) -> Self {
        let stream = options.sweep(&part.storage, &part.file);
        let mut scan =
            SeqScan::new(part.file.clone(), pins, stream, options.tids, options.direction, ranges);
        scan.prefetches_tuples =
            part.storage.pool.switches().tuple_prefetch && !projection.columns.is_empty();
        Self::on_heap(Source::Sequential(scan), part, projection, options, pins)
    }

    fn on_heap(
        source: Source,
        part: &Arc<Part>,
        projection: &Arc<Projection>,
        options: &ScanOptions,
        pins: &mut Reservation,
    ) -> Self {
        let outputs =
            projection.positions.iter().map(|position| part.positions[*position]).collect();
        let decoder = Decoder::new(&part.attributes, outputs);
        let toast = part.toast.as_ref().filter(|_| decoder.may_need_toast()).map(|toast| {
            let chunk_bytes = part.storage.control.toast_chunk_bytes as usize;
            let reader = ToastReader::new(
                toast,
                chunk_bytes,
                pins,
                options.sweep(&part.storage, &toast.chunks),
            );
            Box::new((reader, Backlog::default()))
        });
        let transactions = Transactions::new(part.storage.clone(), pins.reader());
        Self {
            part: part.clone(),
            projection: projection.clone(),
            source,
            transactions,
            decoder,
            toast,
            tid: Tid::new(0, 0),
        }
    }

    /// Moves to the next row, and decodes nothing.
    #[inline]
    pub fn advance(&mut self) -> Result<Option<Tid>> {
        let next = if self.toast.is_none() {
            self.source.advance(&mut self.transactions)
        } else {
            self.advance_backlog()
        };
        let next = next.map_err(|error| error.within(place(&self.part.relation)))?;
        self.tid = next.unwrap_or(self.tid);
        Ok(next)
    }

    fn advance_backlog(&mut self) -> Result<Option<Tid>> {
        let Some((toast, backlog)) = self.toast.as_deref_mut() else { return Ok(None) };
        self.decoder.forget_row();
        while backlog.wants_more() {
            let Some(tid) = self.source.advance(&mut self.transactions)? else { break };
            let tuple =
                self.source.tuple().map_err(|error| self.part.file.damage(tid.block, error))?;
            let mut external_bytes = 0;
            if let Some(fields) = tuple.has_external().then(|| tuple.fields().ok()).flatten() {
                // Decoding meets any fault in the tuple again, and reports it in its turn.
                let _ = self.decoder.toast_pointers(fields, |pointer| {
                    toast.announce(pointer.value);
                    external_bytes += pointer.raw_bytes;
                });
            }
            backlog.push(tid, tuple.bytes(), external_bytes);
        }
        Ok(backlog.advance())
    }

    /// How much decoding the current row will bring in from TOAST.
    #[inline]
    pub fn external_bytes(&self) -> usize {
        self.toast
            .as_ref()
            .and_then(|toast| toast.1.current())
            .map_or(0, |held| held.external_bytes)
    }

    /// Decodes the row that `advance` came to.
    #[inline]
    pub fn row(&mut self) -> Result<Row<'_>> {
        let (fields, toast) = match self.toast.as_deref_mut() {
            None => (self.source.fields(), None),
            Some((toast, backlog)) => {
                let held = backlog.current().expect("the scan stands on a row");
                (HeapTuple::new(&held.bytes).and_then(HeapTuple::fields), Some(toast))
            }
        };
        let decoded = fields
            .map_err(Error::damaged)
            .and_then(|fields| self.decoder.decode(fields, toast).map(|()| fields.data));
        let data = decoded.map_err(|error| {
            self.part.file.locate(self.tid, error).within(place(&self.part.relation))
        })?;
        Ok(Row {
            tid: self.tid,
            data,
            decoder: &self.decoder,
            projection: &self.projection,
            part: &self.part,
        })
    }

    /// Counts the rows that are left.
    pub(super) fn count(&mut self) -> Result<u64> {
        let held = self.toast.as_ref().map_or(0, |toast| toast.1.len() as u64);
        self.forget_backlog();
        let rest = match &mut self.source {
            Source::Sequential(scan) => scan.count(&mut self.transactions),
        };
        Ok(held + rest.map_err(|error| error.within(place(&self.part.relation)))?)
    }

    pub(super) fn restart(&mut self, tids: TidRange, direction: Direction) {
        self.forget_backlog();
        match &mut self.source {
            Source::Sequential(scan) => scan.restart(tids, direction),
        }
    }

    fn forget_backlog(&mut self) {
        if let Some((toast, backlog)) = self.toast.as_deref_mut() {
            toast.forget_announcements();
            *backlog = Backlog::default();
        }
    }

    pub fn release_look_ahead(&mut self) {
        match &mut self.source {
            Source::Sequential(scan) => scan.release_look_ahead(),
        }
        if let Some(toast) = &mut self.toast {
            toast.0.release_look_ahead();
        }
    }

    pub fn stats(&self) -> Stats {
        let mut stats = match &self.source {
            Source::Sequential(scan) => scan.stats(),
        };
        if let Some(toast) = &self.toast {
            toast.0.add_stats(&mut stats);
        }
        stats
    }
}

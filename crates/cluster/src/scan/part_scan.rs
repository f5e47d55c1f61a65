//! The rows of one part of a table.

mod by_page;
mod parking;
mod salvage;

use std::ops::Range;
use std::sync::Arc;

use pgsluice_base::{Error, Result};
use pgsluice_format::heap::HeapTuple;
use pgsluice_format::tuple::Fields;
use pgsluice_format::{Malformed, Tid};
use pgsluice_pool::{PoolInternals, Reservation};
use pgsluice_storage::Transactions;
use pgsluice_values::Encoding;

use self::by_page::ByPage;
use super::backlog::Backlog;
use super::decoder::Decoder;
use super::indexed::IndexedScan;
use super::options::TidRange;
use super::sequential::SeqScan;
use super::toast::ToastReader;
use super::{Direction, Row, ScanOptions, ScanStats};
use crate::index::{Access, Search};
use crate::{Column, Part, Table};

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

    pub(crate) fn of(table: &Table, options: &ScanOptions) -> Result<Arc<Self>> {
        let positions = match &options.columns {
            Some(names) => {
                names.iter().map(|name| table.column_position(name)).collect::<Result<_>>()?
            }
            None => (0..table.columns().len()).collect(),
        };
        Ok(Self::new(table, positions))
    }
}

#[expect(
    clippy::large_enum_variant,
    reason = "a box would cost the plain scan a load for each row"
)]
enum Source {
    Sequential(SeqScan),
    Indexed(Box<IndexedScan>),
}

impl Source {
    #[inline]
    fn advance(&mut self, transactions: &mut Transactions) -> Result<Option<Tid>> {
        match self {
            Self::Sequential(scan) => scan.advance(transactions),
            Self::Indexed(scan) => scan.advance(transactions),
        }
    }

    #[inline]
    fn tuple(&self) -> Result<HeapTuple<'_>, Malformed> {
        match self {
            Self::Sequential(scan) => scan.tuple(),
            Self::Indexed(scan) => scan.tuple(),
        }
    }

    #[inline(always)]
    fn fields(&self) -> Result<Fields<'_>, Malformed> {
        match self {
            Self::Sequential(scan) => scan.tuple()?.fields(),
            Self::Indexed(scan) => scan.fields(),
        }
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
    /// Damage is noted and passed over. Each row is then decoded as it is reached.
    salvages: bool,
    /// Where salvage writes a value to see whether it is one.
    trial_text: Vec<u8>,
    by_page: ByPage,
    is_parked: bool,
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

    pub fn indexed_pins(part: &Part) -> usize {
        Self::sequential_pins(part) - 1 + IndexedScan::PINS
    }

    /// For an index-only scan, the index must hold every column of the projection.
    pub fn indexed(
        part: &Arc<Part>,
        projection: &Arc<Projection>,
        options: &ScanOptions,
        (access, search): (Access, &Arc<Search>),
        pins: &mut Reservation,
    ) -> Result<Self> {
        let scan = IndexedScan::new(part, access, search.clone(), options, pins)?;
        let source = Source::Indexed(Box::new(scan));
        if access != Access::IndexOnly {
            return Ok(Self::on_heap(source, part, projection, options, pins));
        }
        let held_at = |position: &usize| {
            let at = search.index.positions.iter().position(|held| *held == Some(*position));
            at.expect("the index holds the column")
        };
        let outputs = projection.positions.iter().map(held_at).collect();
        let decoder = Decoder::new(&search.index.attributes, outputs);
        Ok(Self::new(source, part, projection, decoder, pins))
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
        let scan = Self::new(source, part, projection, decoder, pins);
        let by_page = if scan.salvages { ByPage::never() } else { ByPage::default() };
        Self { toast, by_page, ..scan }
    }

    fn new(
        source: Source,
        part: &Arc<Part>,
        projection: &Arc<Projection>,
        decoder: Decoder,
        pins: &mut Reservation,
    ) -> Self {
        let transactions = Transactions::new(part.storage.clone(), pins.reader());
        Self {
            part: part.clone(),
            projection: projection.clone(),
            source,
            transactions,
            decoder,
            toast: None,
            tid: Tid::new(0, 0),
            salvages: part.storage.ledger.is_some(),
            trial_text: Vec::new(),
            by_page: ByPage::never(),
            is_parked: false,
        }
    }

    /// Moves to the next row, and decodes nothing.
    #[inline]
    pub fn advance(&mut self) -> Result<Option<Tid>> {
        let next = if self.salvages { self.advance_past_damage() } else { self.step() };
        next.map_err(|error| self.part.relation.blame(error))
    }

    #[inline(always)]
    fn step(&mut self) -> Result<Option<Tid>> {
        let next = if self.toast.is_none() {
            self.source.advance(&mut self.transactions)
        } else {
            self.advance_backlog()
        }?;
        self.tid = next.unwrap_or(self.tid);
        Ok(next)
    }

    fn advance_backlog(&mut self) -> Result<Option<Tid>> {
        let Some((toast, backlog)) = self.toast.as_deref_mut() else { return Ok(None) };
        self.decoder.forget_row();
        while backlog.wants_more() {
            let Some(tid) = self.source.advance(&mut self.transactions)? else { break };
            let tuple = self
                .source
                .tuple()
                .map_err(|error| self.part.file.locate(tid, Error::damaged(error)))?;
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
        self.decode(!self.salvages, |error, part| part.relation.blame(error))
    }

    #[inline(always)]
    fn decode(&mut self, is_due: bool, name: impl Fn(Error, &Part) -> Error) -> Result<Row<'_>> {
        let (fields, toast) = match self.toast.as_deref_mut() {
            None => (self.source.fields(), None),
            Some((toast, backlog)) => {
                let held = backlog.current().expect("the scan stands on a row");
                (HeapTuple::new(&held.bytes).and_then(HeapTuple::fields), Some(toast))
            }
        };
        let decoded = fields.map_err(Error::damaged).and_then(|fields| {
            if is_due { self.decoder.decode(fields, toast) } else { Ok(()) }.map(|()| fields.data)
        });
        let data =
            decoded.map_err(|error| name(self.part.file.locate(self.tid, error), &self.part))?;
        Ok(Row {
            tid: self.tid,
            data,
            decoder: &self.decoder,
            projection: &self.projection,
            part: &self.part,
        })
    }

    /// The current row's `xmin` and `xmax`, unless the scan is index-only.
    pub(super) fn transactions(&self) -> Option<[u32; 2]> {
        let tuple = match &self.toast {
            Some(toast) => HeapTuple::new(&toast.1.current()?.bytes),
            None => self.source.tuple(),
        };
        tuple.ok().map(|tuple| [tuple.xmin().0, tuple.raw_xmax()])
    }

    /// Counts the rows that are left, or at least `enough` of them.
    pub(super) fn count(&mut self, enough: u64) -> Result<u64> {
        if self.salvages {
            let rows = std::iter::from_fn(|| self.advance().transpose());
            return rows.take(enough as usize).try_fold(0, |count, row| row.map(|_| count + 1));
        }
        let held = self.toast.as_ref().map_or(0, |toast| toast.1.len() as u64);
        self.forget_backlog();
        let rest = match &mut self.source {
            Source::Sequential(scan) => scan.count(&mut self.transactions, enough),
            Source::Indexed(scan) => {
                std::iter::from_fn(|| scan.advance(&mut self.transactions).transpose())
                    .take(enough as usize)
                    .try_fold(0, |count, row| row.map(|_| count + 1))
            }
        };
        Ok(held + rest.map_err(|error| self.part.relation.blame(error))?)
    }

    /// For a sequential scan alone.
    pub(super) fn restart(&mut self, tids: TidRange, direction: Direction) {
        self.forget_backlog();
        if let Source::Sequential(scan) = &mut self.source {
            scan.restart(tids, direction);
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
            Source::Indexed(scan) => scan.release_look_ahead(),
        }
        if let Some(toast) = &mut self.toast {
            toast.0.release_look_ahead();
        }
    }

    pub fn stats(&self) -> ScanStats {
        let mut table = match &self.source {
            Source::Sequential(scan) => scan.stats(),
            Source::Indexed(scan) => scan.table_stats(),
        };
        if let Some(toast) = &self.toast {
            toast.0.add_stats(&mut table);
        }
        let (index, index_searches) = match &self.source {
            Source::Sequential(_) => Default::default(),
            Source::Indexed(scan) => scan.index_stats(),
        };
        ScanStats { table, index, index_searches }
    }
}

//! The scan as a node of a physical plan.

use std::fmt;
use std::ops::Bound;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::SortOptions;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::expressions::col;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr, PhysicalSortExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties, StatisticsArgs,
};
use pgsluice_cluster::Table;
use pgsluice_cluster::index::Access;
use pgsluice_cluster::scan::{Direction, ParallelScan, PartScan, Scan, ScanOptions, ScanStats};
use pgsluice_format::Tid;

use super::access::{ByIndex, Request};
use super::batches::{Builder, Layout, MAX_BATCH_ROWS};
use super::filters::Values;
use super::{Provider, Source, Test, blocking};
use crate::error::external;
use crate::settings::Settings;
use crate::values::literal;

const MIN_PAGES_PER_THREAD: f64 = 512.0;
const MAX_SHOWN_HEAPS: usize = 8;

/// What is settled when the query is planned.
struct Plan {
    name: String,
    layout: Layout,
    heaps: Vec<(Table, Option<ByIndex>)>,
    options: ScanOptions,
    limit: Option<usize>,
    estimated_rows: f64,
    /// The rows and the reads of all runs so far.
    done: Mutex<Option<(u64, ScanStats)>>,
}

/// How the partitions of one run share a heap.
enum Share {
    Together(ParallelScan),
    /// An index scan is whole for whoever comes first.
    FirstTakesAll(AtomicBool),
}

pub(crate) struct ScanExec {
    plan: Arc<Plan>,
    shares: Arc<[Share]>,
    properties: Arc<PlanProperties>,
}

fn tid_range(tests: &[Test]) -> (Bound<Tid>, Bound<Tid>) {
    let edge = |bound: &Bound<String>| match bound {
        Bound::Included(text) | Bound::Excluded(text) => literal::tid(text),
        Bound::Unbounded => None,
    };
    let ends = tests.iter().filter(|test| test.column == "ctid").map(|test| match &test.values {
        Values::OneOf(texts) => (
            texts.iter().filter_map(|text| literal::tid(text)).min(),
            texts.iter().filter_map(|text| literal::tid(text)).max(),
        ),
        Values::Range(low, high) => (edge(low), edge(high)),
        Values::Null => (None, None),
    });
    let (lows, highs): (Vec<_>, Vec<_>) = ends.unzip();
    (
        lows.into_iter().flatten().max().map_or(Bound::Unbounded, Bound::Included),
        highs.into_iter().flatten().min().map_or(Bound::Unbounded, Bound::Included),
    )
}

impl ScanExec {
    pub(super) fn plan(
        provider: &Provider,
        projection: &[usize],
        tests: &[Test],
        (limit, threads): (Option<usize>, usize),
        settings: &Settings,
    ) -> pgsluice_cluster::Result<Self> {
        let (root, layout) = (&provider.root.table, Layout::new(provider, projection)?);
        let leaves = provider.tables.leaves(root, tests)?;
        let needs_heap = layout.sources.iter().any(|source| matches!(source, Source::System(_)));
        let (order, wanted_rows) = &provider.wanted_order;
        let order = if leaves.len() == 1 { &order[..] } else { &[] };
        let columns = (!needs_heap).then_some(&layout.columns[..]);
        let request = Request {
            tables: &provider.tables,
            tests,
            columns,
            order,
            limit: limit.or(wanted_rows.filter(|_| !order.is_empty())),
            settings,
        };
        let (mut heaps, mut estimated_rows, mut pages) = (Vec::new(), 0.0, 0.0);
        for leaf in &leaves {
            let choice = request.choose(leaf)?;
            estimated_rows += choice.rows;
            pages += if choice.by_index.is_some() {
                choice.rows.min(MIN_PAGES_PER_THREAD)
            } else {
                leaf.page_count()
            };
            heaps.push((leaf.table.clone(), choice.by_index));
        }
        let mut equivalences = EquivalenceProperties::new(layout.schema.clone());
        if let [(_, Some(ByIndex { gives_order: true, .. }))] = heaps[..] {
            equivalences.add_ordering(order.iter().map_while(|key| {
                let options =
                    SortOptions { descending: key.is_descending, nulls_first: key.has_nulls_first };
                Some(PhysicalSortExpr::new(col(&key.column, &layout.schema).ok()?, options))
            }));
        }
        // A bare LIMIT gives the table's first rows, as a server does.
        let partitions = if limit.is_some() {
            1
        } else {
            ((pages / MIN_PAGES_PER_THREAD) as usize).clamp(1, threads)
        };
        let properties = PlanProperties::new(
            equivalences,
            Partitioning::UnknownPartitioning(partitions),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        let options = ScanOptions::new()
            .stream(settings.stream_options())
            .columns(&layout.columns)
            .tids(tid_range(tests));
        let plan = Plan {
            name: root.relation().name.to_string(),
            layout,
            heaps,
            options,
            limit,
            estimated_rows,
            done: Mutex::default(),
        };
        Self::new(Arc::new(plan), Arc::new(properties))
    }

    fn new(plan: Arc<Plan>, properties: Arc<PlanProperties>) -> pgsluice_cluster::Result<Self> {
        let share = |(table, by_index): &(Table, Option<ByIndex>)| match by_index {
            Some(_) => Ok(Share::FirstTakesAll(AtomicBool::new(false))),
            None => table.parallel_scan(plan.options.clone()).map(Share::Together),
        };
        Ok(Self {
            shares: plan.heaps.iter().map(share).collect::<Result<_, _>>()?,
            plan,
            properties,
        })
    }

    /// The most that its partitions hold of the pool at one time.
    pub(crate) fn pins(&self) -> usize {
        let pins = self.plan.heaps.iter().flat_map(|(table, by_index)| {
            table.parts().iter().map(|part| {
                if by_index.is_some() {
                    PartScan::indexed_pins(part)
                } else {
                    PartScan::sequential_pins(part)
                }
            })
        });
        pins.max().unwrap_or(0) * self.properties.output_partitioning().partition_count()
    }
}

/// One partition's way through the heaps.
struct Worker {
    plan: Arc<Plan>,
    shares: Arc<[Share]>,
    builder: Builder,
    scan: Option<Scan>,
    next_heap: usize,
    rows: u64,
    stats: ScanStats,
}

impl Worker {
    fn open_next(&mut self) -> pgsluice_cluster::Result<()> {
        let heap = self.next_heap;
        self.next_heap += 1;
        self.scan = match (&self.shares[heap], &self.plan.heaps[heap].1) {
            (Share::Together(shared), _) => Some(shared.worker()),
            (Share::FirstTakesAll(is_taken), Some(by)) if !is_taken.swap(true, Relaxed) => {
                Some(by.index.scan_by(
                    by.access,
                    by.search.clone(),
                    self.plan.options.clone().direction(by.direction),
                )?)
            }
            _ => None,
        };
        Ok(())
    }

    fn close(&mut self) {
        self.scan.take().into_iter().for_each(|scan| self.stats += &scan.stats());
    }

    fn is_done(&self) -> bool {
        self.scan.is_none() && self.next_heap == self.shares.len()
            || self.plan.limit.is_some_and(|limit| self.rows >= limit as u64)
    }

    /// Batches start small and grow, so that a query that wants few rows reads few pages.
    fn next_batch(&mut self) -> pgsluice_cluster::Result<RecordBatch> {
        let left = self.plan.limit.map_or(u64::MAX, |limit| limit as u64 - self.rows);
        let wanted = (16 * self.rows).clamp(1, MAX_BATCH_ROWS as u64).min(left) as usize;
        while !self.is_done() {
            match &mut self.scan {
                None => self.open_next()?,
                Some(scan) => match self.builder.fill(scan, wanted)? {
                    true => break,
                    false => self.close(),
                },
            }
        }
        let batch = self.builder.finish();
        self.rows += batch.num_rows() as u64;
        Ok(batch)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.close();
        let mut done = self.plan.done.lock().unwrap_or_else(PoisonError::into_inner);
        let (rows, stats) = done.get_or_insert_default();
        *rows += self.rows;
        *stats += &self.stats;
    }
}

impl ExecutionPlan for ScanExec {
    fn name(&self) -> &str {
        "PgScanExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        _: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn reset_state(self: Arc<Self>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self::new(self.plan.clone(), self.properties.clone()).map_err(external)?))
    }

    /// Never exact, or DataFusion would answer `count(*)` from it.
    fn statistics_from_inputs(
        &self,
        _: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        let (schema, rows): (&SchemaRef, _) =
            (&self.plan.layout.schema, self.plan.estimated_rows as usize);
        let row_bytes: usize = schema
            .fields()
            .iter()
            .map(|field| field.data_type().primitive_width().unwrap_or(32))
            .sum();
        Ok(Arc::new(
            Statistics::new_unknown(schema)
                .with_num_rows(Precision::Inexact(rows))
                .with_total_byte_size(Precision::Inexact(rows.saturating_mul(row_bytes))),
        ))
    }

    fn execute(&self, _: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let builder = Builder::new(&self.plan.layout);
        let worker = Worker {
            plan: self.plan.clone(),
            shares: self.shares.clone(),
            builder,
            scan: None,
            next_heap: 0,
            rows: 0,
            stats: ScanStats::default(),
        };
        // A worker that is done goes at once, and its pins with it.
        let step = async |worker: Option<Box<Worker>>| {
            let Some(mut worker) = worker else { return Ok(None) };
            blocking(move || {
                Ok(Some((
                    worker.next_batch().map_err(external)?,
                    Some(worker).filter(|worker| !worker.is_done()),
                )))
            })
            .await
        };
        let batches = futures::stream::try_unfold(Some(Box::new(worker)), step);
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.plan.layout.schema.clone(), batches)))
    }
}

impl DisplayAs for ScanExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |(table, by_index): &(Table, Option<ByIndex>)| {
            let name = &table.relation().name;
            let Some(by) = by_index else { return format!("Seq Scan on {name}") };
            let kind = match by.access {
                Access::Ordered => "Index Scan",
                Access::IndexOnly => "Index Only Scan",
                Access::Bitmap { .. } => "Bitmap Scan",
            };
            format!(
                "{kind}{} using {} on {name}",
                if by.direction == Direction::Backward { " Backward" } else { "" },
                by.index.name()
            )
        };
        let heaps = &self.plan.heaps;
        let mut shown: Vec<_> = heaps.iter().take(MAX_SHOWN_HEAPS).map(describe).collect();
        shown.extend(
            (heaps.len() > shown.len()).then(|| format!("{} more", heaps.len() - MAX_SHOWN_HEAPS)),
        );
        shown.extend(heaps.is_empty().then(|| format!("No partition of {}", self.plan.name)));
        write!(f, "{}: columns=[{}]", shown.join(", "), self.plan.layout.columns.join(", "))?;
        let Some((rows, stats)) =
            self.plan.done.lock().unwrap_or_else(PoisonError::into_inner).clone()
        else {
            return Ok(());
        };
        let mut pages = stats.table;
        pages += &stats.index;
        write!(
            f,
            ", rows={rows}, hits={}, reads={}, joins={}, pages_read={}",
            pages.hits, pages.reads, pages.joins, pages.misses
        )?;
        write!(
            f,
            ", read_size={}kB (max {}kB)",
            pages.read_bytes / pages.reads.max(1) / 1024,
            pages.largest_read_bytes / 1024
        )?;
        write!(
            f,
            ", distance={:.1} (max {}), index_searches={}",
            pages.mean_distance(),
            pages.max_distance,
            stats.index_searches
        )?;
        write!(f, ", waited={:.3}ms", pages.wait_time.as_secs_f64() * 1e3)
    }
}

impl fmt::Debug for ScanExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}

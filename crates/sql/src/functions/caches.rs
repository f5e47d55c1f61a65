//! `pg_prewarm`, pgfincore's functions, and the view of the pool.

use std::collections::HashMap;
use std::fmt;
use std::num::NonZeroU32;
use std::ops::Bound;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use datafusion::catalog::{
    MemTable, TableFunction, TableFunctionArgs, TableFunctionImpl, TableProvider,
};
use datafusion::common::{Result, ScalarValue};
use pgsluice_base::remedy;
use pgsluice_cache::{
    Advice, HotSet, HotSetInternals, Mode, Pages, Prewarm, Residency, Selection, SelectionInternals,
};
use pgsluice_catalog::Relation;
use pgsluice_cluster::ClusterInternals;
use pgsluice_format::relation::Fork;
use pgsluice_pool::PoolInternals;

use super::{Arguments, Context};
use crate::Failure;
use crate::error::external;

pub(crate) const POOL_VIEW: &str = "pgsluice_pool";
pub(super) const CACHESTAT: &str = "vm_relation_cachestat";

fn one_of<T: Copy>(given: &str, what: &str, known: &[(&str, T)]) -> Result<T, Failure> {
    known
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(given))
        .map(|(_, value)| *value)
        .ok_or_else(|| {
            let names: Vec<_> = known.iter().map(|(name, _)| *name).collect();
            Failure::new("22023", format_args!("invalid {what} {given:?}"))
                .with_hint(format!("there are: {}", names.join(", ")))
        })
}

fn relation_and_fork<'a>(
    context: &'a Context,
    args: &Arguments,
    fork_at: usize,
) -> Result<(&'a Relation, Fork), Failure> {
    let relation = context
        .tables
        .resolve(args.required(0, "the relation")?, &context.settings().search_path())?;
    Ok((
        relation,
        one_of(
            args.text(fork_at).unwrap_or("main"),
            "fork name",
            &Fork::ALL.map(|fork| (fork.name(), fork)),
        )?,
    ))
}

fn selection(context: &Context, args: &Arguments, fork_at: usize) -> Result<Selection, Failure> {
    let (relation, fork) = relation_and_fork(context, args, fork_at)?;
    if context.tables.catalog.segments(relation, fork)?.is_empty() {
        return Err(Failure::new(
            "22023",
            format_args!("fork \"{fork}\" does not exist for {}", relation.name),
        ));
    }
    Ok(Selection::new(&context.engine.cluster)
        .database(context.tables.catalog.name())
        .relation(relation.name.to_string())
        .fork(fork)
        .alone())
}

/// `pg_prewarm(relation, mode, fork, first_block, last_block)`.
pub(super) fn prewarm(context: &Context, args: &Arguments) -> Result<ScalarValue, Failure> {
    let mode = one_of(
        args.text(1).unwrap_or("buffer"),
        "prewarm type",
        &[("prefetch", Mode::Prefetch), ("read", Mode::Read), ("buffer", Mode::Buffer)],
    )?;
    let block = |at: usize| {
        args.number::<u32>(at, "a block number")
            .map(|block| block.map_or(Bound::Unbounded, Bound::Included))
    };
    let selection = selection(context, args, 2)?.blocks((block(3)?, block(4)?));
    let done = Prewarm::new(selection)
        .mode(mode)
        .max_bytes(u64::MAX)
        .threads(context.engine.threads)
        .run()?;
    done.failures
        .into_iter()
        .next()
        .map_or(Ok((done.loaded_blocks as i64).into()), |failure| Err(failure.into()))
}

/// `vm_relation_fadvise(relation, fork, first_block, block_count, range, advice)`.
pub(super) fn fadvise(context: &Context, args: &Arguments) -> Result<ScalarValue, Failure> {
    use Advice::*;
    let known = [
        ("normal", Normal),
        ("sequential", Sequential),
        ("random", Random),
        ("noreuse", NoReuse),
        ("willneed", WillNeed),
        ("dontneed", DontNeed),
    ];
    let advice = one_of(
        args.required(5, "the advice")?.to_lowercase().trim_start_matches("posix_fadv_"),
        "advice",
        &known,
    )?;
    let first = args.number::<u32>(2, "the first block")?.unwrap_or(0);
    let end = args
        .number::<NonZeroU32>(3, "the count of blocks")?
        .map_or(Bound::Unbounded, |count| Bound::Excluded(first.saturating_add(count.get())));
    let selection = selection(context, args, 1)?
        .blocks((if first == 0 { Bound::Unbounded } else { Bound::Included(first) }, end));
    match args.number(4, "the range")? {
        Some(range) => selection.advise_by_range(advice, range)?,
        None => selection.advise(advice)?,
    }
    Ok("".into())
}

pub(super) fn pinned_pages(context: &Context, _: &Arguments) -> Result<ScalarValue, Failure> {
    Ok((context.engine.cluster.pool().pinned_pages() as i64).into())
}

pub(super) fn relation_size(context: &Context, args: &Arguments) -> Result<ScalarValue, Failure> {
    if args.text(0).is_none() {
        return Ok(ScalarValue::Int64(None));
    }
    let (relation, fork) = relation_and_fork(context, args, 1)?;
    Ok(context
        .tables
        .catalog
        .segments(relation, fork)?
        .iter()
        .map(|file| file.size() as i64)
        .sum::<i64>()
        .into())
}

pub(super) fn dump_now(context: &Context, _: &Arguments) -> Result<ScalarValue, Failure> {
    let keeper = context.engine.autoprewarm.as_ref().ok_or_else(|| {
        Failure::new("55000", "there is no file to dump to").with_hint(remedy![
            "start serve with ",
            Autoprewarm,
            " FILE"
        ])
    })?;
    Ok((keeper.dump_now()? as i64).into())
}

fn table(
    columns: impl IntoIterator<Item = (&'static str, ArrayRef)>,
) -> Result<Arc<dyn TableProvider>> {
    let batch = RecordBatch::try_from_iter_with_nullable(
        columns.into_iter().map(|(name, values)| (name, values, true)),
    )?;
    Ok(Arc::new(MemTable::try_new(batch.schema(), vec![vec![batch]])?))
}

struct Cachestat(Arc<Context>);

impl fmt::Debug for Cachestat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(CACHESTAT)
    }
}

impl TableFunctionImpl for Cachestat {
    /// `vm_relation_cachestat(relation, fork, range)`.
    fn call_with_args(&self, call: TableFunctionArgs<'_, '_>) -> Result<Arc<dyn TableProvider>> {
        let constant = |arg: &datafusion::logical_expr::Expr| {
            arg.as_literal().map(|value| (!value.is_null()).then(|| value.to_string()))
        };
        let args = Arguments(call.exprs().iter().map(constant).collect::<Option<_>>().ok_or_else(
            || Failure::unsupported(format_args!("{CACHESTAT} takes constants only")),
        )?);
        let status = tokio::task::block_in_place(|| {
            Ok::<_, Failure>(selection(&self.0, &args, 1)?.status(args.number(2, "the range")?)?)
        })?;
        status.failures.into_iter().next().map_or(Ok(()), |failure| Err(external(failure)))?;
        let column = |count: &dyn Fn(&Residency) -> Option<u64>| {
            Arc::new(
                status
                    .entries
                    .iter()
                    .map(|entry| count(entry).map(|count| count as i64))
                    .collect::<Int64Array>(),
            ) as ArrayRef
        };
        let pages = |count: fn(Pages) -> Option<u64>| column(&|entry| count(entry.pages?));
        table([
            ("block_start", column(&|entry| Some(entry.first_block.into()))),
            ("block_count", column(&|entry| Some(entry.block_count.into()))),
            ("nr_pages", pages(|pages| Some(pages.total))),
            ("nr_cache", pages(|pages| Some(pages.cached))),
            ("nr_dirty", pages(|pages| pages.dirty)),
            ("nr_writeback", pages(|pages| pages.writeback)),
            ("nr_evicted", pages(|pages| pages.evicted)),
            ("nr_recently_evicted", pages(|pages| pages.recently_evicted)),
        ])
    }
}

pub(super) fn cachestat(context: &Arc<Context>) -> Arc<TableFunction> {
    Arc::new(TableFunction::new(CACHESTAT.into(), Arc::new(Cachestat(context.clone()))))
}

/// A row for each fork that has pages in the pool. Other databases' relations have no name here.
pub(crate) fn pool_view(context: &Context) -> Result<Arc<dyn TableProvider>> {
    let (cluster, relations) =
        (&context.engine.cluster, context.tables.relations().map_err(external)?);
    let names: HashMap<_, _> =
        relations.iter().filter_map(|relation| Some((relation.locator?, &relation.name))).collect();
    let held = HotSet::of_pool(cluster);
    let databases = held.forks().map(|(locator, ..)| {
        cluster
            .databases()
            .iter()
            .find(|database| database.oid == locator.database)
            .map(|database| database.name.as_str())
    });
    table([
        ("database", Arc::new(databases.collect::<StringArray>()) as ArrayRef),
        (
            "relation",
            Arc::new(
                held.forks()
                    .map(|(locator, ..)| names.get(&locator).map(ToString::to_string))
                    .collect::<StringArray>(),
            ),
        ),
        (
            "relfilenode",
            Arc::new(
                held.forks()
                    .map(|(locator, ..)| i64::from(locator.file_number.0))
                    .collect::<Int64Array>(),
            ),
        ),
        (
            "fork",
            Arc::new(held.forks().map(|(_, fork, _)| Some(fork.name())).collect::<StringArray>()),
        ),
        (
            "pages",
            Arc::new(
                held.forks()
                    .map(|(.., runs)| runs.iter().map(|run| run.len() as i64).sum::<i64>())
                    .collect::<Int64Array>(),
            ),
        ),
    ])
}

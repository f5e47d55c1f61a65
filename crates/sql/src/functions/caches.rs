//! `pg_prewarm`, pgfincore's functions, and the view of the pool.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::ops::Bound;
use std::sync::Arc;

use pgsluice_base::remedy;
use pgsluice_cache::{
    Advice, HotSet, HotSetInternals, Mode, Pages, Prewarm, Residency, Selection, SelectionInternals,
};
use pgsluice_catalog::Relation;
use pgsluice_cluster::ClusterInternals;
use pgsluice_datum::{Body, Call, Datum};
use pgsluice_format::relation::Fork;
use pgsluice_format::{Oid, type_oid};
use pgsluice_pool::PoolInternals;

use super::{Context, Definition, context_of};
use crate::Failure;

pub(super) const POOL_VIEW: &str = "pgsluice_pool";

/// One call's arguments, as text. A null is the same as leaving one out.
struct Arguments(Vec<Option<String>>);

impl Arguments {
    fn of(call: &Call<'_>, values: &[Datum]) -> pgsluice_base::Result<Self> {
        let texts = values
            .iter()
            .zip(&call.site.argument_types)
            .map(|(value, ty)| (!value.is_null()).then(|| call.output(ty, value)).transpose());
        texts.collect::<Result<_, _>>().map(Self)
    }

    fn text(&self, at: usize) -> Option<&str> {
        self.0.get(at)?.as_deref()
    }

    fn required(&self, at: usize, what: &str) -> Result<&str, Failure> {
        self.text(at).ok_or_else(|| Failure::new("22023", format_args!("{what} cannot be null")))
    }

    fn number<T: std::str::FromStr>(&self, at: usize, what: &str) -> Result<Option<T>, Failure> {
        let parse = |text: &str| {
            text.parse().map_err(|_| Failure::new("22023", format_args!("{what} cannot be {text}")))
        };
        self.text(at).map(parse).transpose()
    }
}

type Work<T> = fn(&Context, &Arguments) -> Result<T, Failure>;

pub(super) fn definition(name: &str) -> Option<Definition> {
    use type_oid::{INT8, RECORD, TEXT};
    let value = |result: u32, work: Work<Datum>| {
        let body = Body::Scalar(Arc::new(move |call, args| {
            Ok(work(context_of(call), &Arguments::of(call, args)?)?)
        }));
        Definition { result: Oid(result), columns: Vec::new(), body, is_volatile: true }
    };
    let table = |columns: Vec<(&'static str, u32)>, work: Work<Vec<Vec<Datum>>>| {
        let body = Body::Set(Arc::new(move |call, args| {
            let rows = work(context_of(call), &Arguments::of(call, args)?)?;
            Ok(Box::new(rows.into_iter().map(|row| call.row(row)).collect::<Vec<_>>().into_iter()))
        }));
        Definition { result: Oid(RECORD), columns, body, is_volatile: true }
    };
    let counts = [
        "block_start",
        "block_count",
        "nr_pages",
        "nr_cache",
        "nr_dirty",
        "nr_writeback",
        "nr_evicted",
        "nr_recently_evicted",
    ];
    Some(match name {
        "pg_prewarm" => value(INT8, prewarm),
        "autoprewarm_dump_now" => value(INT8, dump_now),
        "pgsluice_pinned_pages" => value(INT8, pinned_pages),
        "vm_relation_fadvise" => value(TEXT, fadvise),
        "vm_relation_cachestat" => table(counts.map(|name| (name, INT8)).into(), cachestat),
        POOL_VIEW => table(
            vec![
                ("database", TEXT),
                ("relation", TEXT),
                ("relfilenode", INT8),
                ("fork", TEXT),
                ("pages", INT8),
            ],
            pool_view,
        ),
        _ => return None,
    })
}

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
    let relation =
        context.tables.resolve(args.required(0, "the relation")?, &context.search_path())?;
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
fn prewarm(context: &Context, args: &Arguments) -> Result<Datum, Failure> {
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
        .map_or(Ok(Datum::Int(done.loaded_blocks as i64)), |failure| Err(failure.into()))
}

/// `vm_relation_fadvise(relation, fork, first_block, block_count, range, advice)`.
fn fadvise(context: &Context, args: &Arguments) -> Result<Datum, Failure> {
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
    Ok(Datum::text(""))
}

fn pinned_pages(context: &Context, _: &Arguments) -> Result<Datum, Failure> {
    Ok(Datum::Int(context.engine.cluster.pool().pinned_pages() as i64))
}

fn dump_now(context: &Context, _: &Arguments) -> Result<Datum, Failure> {
    let keeper = context.engine.autoprewarm.as_ref().ok_or_else(|| {
        Failure::new("55000", "there is no file to dump to").with_hint(remedy![
            "start serve with ",
            Autoprewarm,
            " FILE"
        ])
    })?;
    Ok(Datum::Int(keeper.dump_now()? as i64))
}

/// `vm_relation_cachestat(relation, fork, range)`.
fn cachestat(context: &Context, args: &Arguments) -> Result<Vec<Vec<Datum>>, Failure> {
    let status = selection(context, args, 1)?.status(args.number(2, "the range")?)?;
    status.failures.into_iter().next().map_or(Ok(()), Err)?;
    let row = |entry: &Residency| {
        let pages = entry.pages.map(|it: Pages| {
            [
                Some(it.total),
                Some(it.cached),
                it.dirty,
                it.writeback,
                it.evicted,
                it.recently_evicted,
            ]
        });
        let counts = [Some(entry.first_block.into()), Some(entry.block_count.into())]
            .into_iter()
            .chain(pages.unwrap_or_default());
        counts.map(|count| count.map_or(Datum::Null, |count| Datum::Int(count as i64))).collect()
    };
    Ok(status.entries.iter().map(row).collect())
}

/// A row for each fork that has pages in the pool. Other databases' relations have no name here.
fn pool_view(context: &Context, _: &Arguments) -> Result<Vec<Vec<Datum>>, Failure> {
    let (cluster, relations) = (&context.engine.cluster, context.tables.relations()?);
    let names: HashMap<_, _> =
        relations.iter().filter_map(|relation| Some((relation.locator?, &relation.name))).collect();
    let held = HotSet::of_pool(cluster);
    let rows = held.forks().map(|(locator, fork, runs)| {
        let database = cluster.databases().iter().find(|database| database.oid == locator.database);
        vec![
            database.map(|it| Datum::text(it.name.as_str())).unwrap_or_default(),
            names.get(&locator).map(|it| Datum::text(it.to_string())).unwrap_or_default(),
            Datum::Int(locator.file_number.0.into()),
            Datum::text(fork.name()),
            Datum::Int(runs.iter().map(|run| run.len() as i64).sum()),
        ]
    });
    Ok(rows.collect())
}

//! `table_changes` and `table_at`. Both give rows of the type that the table has now.

use std::sync::Arc;
use std::time::SystemTime;

use pgsluice_access::refuse_value;
use pgsluice_base::{ErrorInternals, Result};
use pgsluice_catalog::{Catalog, Name, Relation, RelationKind};
use pgsluice_cluster::{
    ClusterInternals, ColumnInternals, DatabaseInternals, ScanInternals, ScanOptions, Table,
    TableInternals,
};
use pgsluice_datum::{Body, Call, Datum, Env, Record, Rows, Ty, error};
use pgsluice_format::{Oid, Xid, type_oid};
use pgsluice_history::History;
use pgsluice_history::rows::{Batch, Reader, RowChanges, Source, Version, row_changes};
use pgsluice_redo::{Target, Time};
use pgsluice_storage::OpenOptionsInternals;
use pgsluice_values::{Type, text};

use super::{Context, Definition, context_of};

pub(super) const NAMES: [&str; 2] = ["table_changes", "table_at"];
const BATCH_BYTES: usize = 256 << 10;

/// It gets the text of the second argument.
type Work = fn(&Call<'_>, Mapper, Option<String>) -> Result<Rows>;

pub(super) fn table(context: &Context, function: &str, name: Option<&str>) -> Result<Oid> {
    let name = name.ok_or_else(|| {
        error!("42804", "the first argument of {function} must be a table's name in quotes")
    })?;
    let relation = context.tables.resolve(name, &context.search_path())?;
    if relation.kind > RelationKind::PartitionedTable || relation.name.is_system() {
        return Err(error!(
            "42809",
            "{function} takes a user's table, and {} is none", relation.name
        ));
    }
    Ok(relation.oid)
}

pub(super) fn definition(
    env: &Env,
    name: &str,
    table: Oid,
    arguments: usize,
) -> Result<Option<Definition>> {
    use type_oid::{INT8, PG_LSN, RECORD, TEXT, TIMESTAMPTZ};
    let row = env
        .definitions
        .row_type_of(table)?
        .ok_or_else(|| error!("42809", "the table has no row type"))?;
    let (result, columns, work): (_, _, Work) = match (name, arguments) {
        ("table_at", 2) => (row, Vec::new(), rows_at),
        ("table_changes", 1 | 2) => {
            let commit = [("time", TIMESTAMPTZ), ("xid", INT8), ("lsn", PG_LSN), ("step", INT8)];
            (
                Oid(RECORD),
                [&commit[..], &[("kind", TEXT), ("old", row.0), ("new", row.0)]].concat(),
                changes,
            )
        }
        _ => return Ok(None),
    };
    let body = Body::Set(Arc::new(move |call, args| {
        let point = args.get(1).map(|point| match point {
            Datum::Null => Err(error!("22004", "a point in time cannot be null")),
            _ => call.output(call.argument_type(1)?, point),
        });
        let (env, relation) = (call.env.clone(), call.definitions.catalog.relation(table)?);
        work(call, Mapper { env, ty: call.ty(row.0)?, relation }, point.transpose()?)
    }));
    Ok(Some(Definition { result, columns, body, is_volatile: true }))
}

/// Puts the values of another time into the table's row type.
struct Mapper {
    env: Env,
    ty: Ty,
    relation: Relation,
}

impl Mapper {
    fn catalog(&self) -> &Catalog {
        &self.env.definitions.catalog
    }

    /// By its number if its table is still there, as it may have been renamed.
    fn place_of(&self, table: Oid, number: i16, name: &Name) -> Option<usize> {
        let attributes =
            self.catalog().class(table).and_then(|class| self.catalog().attributes(class));
        let name =
            attributes.ok().map_or(Some(name), |all| Some(&all.get(number as usize - 1)?.name))?;
        self.ty.fields()?.iter().position(|field| !field.is_dropped && field.name == name.as_str())
    }

    fn value(&self, at: usize, (type_oid, ty): (Oid, &Type), bytes: &[u8]) -> Result<Datum> {
        let field = &self.ty.fields().expect("it is a row")[at];
        if field.ty.oid == type_oid {
            return self.env.read_stored(&field.ty, bytes);
        }
        let mut text = Vec::new();
        text::write(ty, bytes, self.catalog().encoding, &mut text)
            .map_err(|it| refuse_value(it, &field.name))?;
        let value = self.env.input(&field.ty, Datum::Bytes(text.into()).str()?, -1);
        value.map_err(|error| error.within("its type has changed since").in_column(&field.name))
    }

    fn nulls(&self) -> Record {
        Record {
            ty: self.ty.clone(),
            values: vec![Datum::Null; self.ty.fields().map_or(0, <[_]>::len)],
        }
    }

    fn time(&self, text: &str) -> Result<Time> {
        self.env.input(&self.env.ty(type_oid::TIMESTAMPTZ)?, text, -1)?.int().map(Time)
    }
}

fn rows_at(call: &Call<'_>, mapper: Mapper, point: Option<String>) -> Result<Rows> {
    let point = point.unwrap_or_default();
    let target = match (point.trim().parse::<u64>(), point.trim().parse()) {
        (Ok(xid), _) => Target::BeforeXid(Xid(xid as u32)),
        (_, Ok(lsn)) => Target::Lsn(lsn),
        _ => Target::Time(mapper.time(&point)?),
    };
    let database = context_of(call).engine.cluster_at(target)?.database(mapper.catalog().name())?;
    let table = match database.catalog().relation(mapper.relation.oid) {
        Ok(same) => Table::open(database.catalog(), &same, true)?,
        Err(_) => database
            .table(&mapper.relation.name.to_string())
            .map_err(|it| it.within(format_args!("at {target}")))?,
    };
    let oid = table.relation().oid;
    let places = Vec::from_iter(
        table.columns().iter().map(|it| mapper.place_of(oid, it.number(), it.identifier())),
    );
    let mut scan = table.scan(ScanOptions::new())?;
    let mut next = move || {
        let (Some(slot), mut row) = (scan.next_slot()?, mapper.nulls()) else { return Ok(None) };
        for (index, column) in table.columns().iter().enumerate() {
            if let Some((at, bytes)) = places[index].zip(slot.stored(index)) {
                row.values[at] = mapper.value(at, (column.type_oid(), column.ty()), bytes)?;
            }
        }
        row.to_datum().map(Some)
    };
    Ok(Box::new(std::iter::from_fn(move || next().transpose())))
}

fn changes(call: &Call<'_>, mapper: Mapper, since: Option<String>) -> Result<Rows> {
    let storage = context_of(call).engine.cluster.storage();
    let history = History::open(&storage.source, storage.options.beside(storage.options.target()))?;
    let history = history.database(mapper.catalog().name()).table(mapper.relation.name.to_string());
    let since = since.map(|text| mapper.time(&text).map(SystemTime::from)).transpose()?;
    let family = mapper.catalog().family(mapper.relation.oid)?.iter().map(|it| it.oid).collect();
    let (lister, mut waiting) = (
        Lister { mapper, family, result: call.site.result.base().clone() },
        Vec::new().into_iter(),
    );
    let mut changes = Some(row_changes(&since.into_iter().fold(history, History::since))?);
    let mut next = move || {
        while waiting.len() == 0
            && let Some(open) = &mut changes
        {
            lister.mapper.env.check_cancelled()?;
            match open.next_batch(BATCH_BYTES)? {
                Some(batch) => waiting = lister.rows(&open.source, &batch)?.into_iter(),
                None => changes.take().map_or(Ok(()), check_complete)?,
            }
        }
        Ok(waiting.next())
    };
    Ok(Box::new(std::iter::from_fn(move || next().transpose())))
}

/// A query cannot be answered in part.
fn check_complete(changes: RowChanges) -> Result<()> {
    let outcome = changes.finish(0)?;
    // The first only says which WAL was read.
    outcome.notes.iter().skip(1).for_each(|note| tracing::warn!("{note}"));
    outcome.faults.into_iter().next().map_or(Ok(()), |fault| {
        Err(fault
            .with_hint("give table_changes a later time to start from, or read an older backup"))
    })
}

struct Lister {
    mapper: Mapper,
    /// Another table may have had its name.
    family: Vec<Oid>,
    result: Ty,
}

impl Lister {
    fn rows(&self, source: &Source, batch: &Batch) -> Result<Vec<Datum>> {
        let (mut reader, mut rows) = (Reader::new(source), Vec::new());
        let is_ours = |version: &Version<'_>| {
            let mut tables =
                version.shape.ancestors.iter().map(|it| it.0).chain([version.shape.table]);
            tables.any(|table| self.family.contains(&table))
        };
        for change in (0..batch.len()).map(|index| batch.get(source, index)) {
            let is_emptying = change.emptying.is_some_and(|it| self.family.contains(&it.table));
            if !is_emptying && !change.old.iter().chain(&change.new).any(is_ours) {
                continue;
            }
            let mut row = |version: Option<Version<'_>>| {
                version.map_or(Ok(Datum::Null), |it| self.row(it, &mut reader))
            };
            let sides = row(change.old).and_then(|old| Ok([old, row(change.new)?]));
            let Some(sides) = reader.unless_lost(&change, sides)? else { continue };
            let commit = source.commits[change.commit];
            let numbers =
                [commit.time.0, commit.xid.0.into(), commit.lsn.0 as i64, change.step as i64]
                    .map(Datum::Int);
            let values =
                numbers.into_iter().chain([Datum::text(change.kind.name())]).chain(sides).collect();
            rows.push(Record { ty: self.result.clone(), values }.to_datum()?);
        }
        Ok(rows)
    }

    fn row(&self, version: Version<'_>, reader: &mut Reader<'_>) -> Result<Datum> {
        let mut row = self.mapper.nulls();
        version.for_each(|column, value| {
            if let Some(at) = self.mapper.place_of(version.shape.table, column.number, &column.name)
                && let Some(bytes) = reader.plain(value)?
            {
                row.values[at] = self.mapper.value(at, (column.type_oid, &column.ty), bytes)?;
            }
            Ok(())
        })?;
        row.to_datum()
    }
}

//! Sequences: their parameters, their state, and the columns that own them.

use std::ops::ControlFlow;

use pgsluice_catalog::records::{Class, Dependency, Record, Sequence};
use pgsluice_catalog::{Persistence, RelationKind};
use pgsluice_datum::prelude::*;
use pgsluice_format::heap::HeapTuple;
use pgsluice_format::page::Page;
use pgsluice_format::read_at;
use rustc_hash::FxHashMap;

use super::names::{self, Kind};
use super::{column_named, find, oid_datum};

fn serial_sequence(env: &Env, table: &str, column: &str) -> Result<Option<String>> {
    struct Owned(FxHashMap<(Oid, i32), Oid>);
    let table = names::relation(env, table)?;
    let column = column_named(env, &table, column)?;
    let owned = env.definitions.cached(|| {
        let (links, sequences) =
            (env.definitions.records::<Dependency>()?, env.definitions.records::<Sequence>()?);
        let is_ownership = |it: &&Dependency| {
            [it.classid, it.refclassid] == [Class::CLASS; 2] && b"ai".contains(&it.deptype)
        };
        // Of several, the oldest stays.
        let links =
            sequences.iter().rev().flat_map(|it| links.all(it.seqrelid)).filter(is_ownership);
        Ok(Owned(links.map(|it| ((it.refobjid, it.refobjsubid), it.objid)).collect()))
    })?;
    owned
        .0
        .get(&(table.oid, column.attnum.into()))
        .map(|it| Kind::Relation.qualified(env, *it))
        .transpose()
}

fn sequence_parameters(call: &Call<'_>, oid: Oid) -> Result<Datum> {
    let it = find::<Sequence>(call, oid)?
        .ok_or_else(|| error!("XX000", "cache lookup failed for sequence {oid}"))?;
    let mut values = [it.seqstart, it.seqmin, it.seqmax, it.seqincrement].map(Datum::Int).to_vec();
    values.extend([Datum::Bool(it.seqcycle), Datum::Int(it.seqcache), oid_datum(it.seqtypid)]);
    call.row(values)
}

/// Its one row has the last value, a count that only a server needs, and whether that value was given out.
fn position(page: Page<'_>) -> Option<(i64, bool)> {
    let data = HeapTuple::new(page.item(page.line(1)?).ok()?).ok()?.fields().ok()?.data;
    Some((read_at(data, 0, "a sequence").ok()?, *data.get(16)? != 0))
}

/// None until it has given one out.
fn last_value(env: &Env, oid: Oid) -> Result<Option<i64>> {
    let catalog = &env.definitions.catalog;
    let class = catalog
        .classes()?
        .get(&oid)
        .ok_or_else(|| error!("XX000", "could not open relation with OID {oid}"))?;
    if class.kind != RelationKind::Sequence {
        return Err(error!("42809", "cannot open relation \"{}\"", class.name));
    }
    if class.persistence == Persistence::Temporary {
        return Ok(None);
    }
    let file = catalog.main_fork(class)?;
    let found = file.visit_unpooled(0..file.page_count().min(1), |_, page| {
        ControlFlow::Break(page.and_then(position))
    })?;
    let (value, is_called) = found
        .flatten()
        .ok_or_else(|| Error::damaged(format_args!("sequence {} has no value", class.name)))?;
    Ok(is_called.then_some(value))
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "pg_get_serial_sequence" (table: &str, column: &str) => serial_sequence(call, table, column);
        "pg_sequence_parameters" (oid: Oid) => sequence_parameters(call, oid);
        "pg_sequence_last_value" (oid: Oid) => last_value(call, oid);
    }
}

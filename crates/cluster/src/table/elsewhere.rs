//! Heaps that look whole, while an extension keeps their rows, or some of them, in another place.
//!
//! Most extensions that do so use a foreign table or an access method of their own, which `part`
//! refuses. TimescaleDB and Citus redirect queries instead, and only their own catalogs tell.

use std::collections::HashMap;

use pgsluice_base::{Error, ErrorInternals, ErrorKind, Result, remedy};
use pgsluice_format::Oid;
use pgsluice_values::stored::scalar;

use super::{Table, place};
use crate::catalog::rows::ClassRow;
use crate::scan::{Row, ScanOptions};
use crate::{Database, Relation};

/// The bit in a TimescaleDB chunk's `status`.
const COMPRESSED: i32 = 1;

pub(crate) struct Elsewhere {
    /// For each compressed chunk, its hypertable.
    compressed_chunks: Listed<HashMap<Oid, Option<Oid>>>,
    sharded_tables: Listed<Vec<Oid>>,
}

/// An extension's catalog that cannot be read leaves in doubt the tables that it might list.
type Listed<T> = Result<T>;

/// `family` is `relation` and those of its descendants whose rows are wanted.
pub(super) fn refuse(database: &Database, relation: &Relation, family: &[Relation]) -> Result<()> {
    if relation.name.is_system() {
        return Ok(());
    }
    let elsewhere = database.catalog.elsewhere(|| {
        Ok(Elsewhere {
            compressed_chunks: listed(database, compressed_chunks(database))?,
            sharded_tables: listed(database, sharded_tables(database))?,
        })
    })?;
    elsewhere.refuse_compressed(database, relation, family)?;
    elsewhere.refuse_sharded(relation, family)
}

impl Elsewhere {
    fn refuse_compressed(
        &self,
        database: &Database,
        relation: &Relation,
        family: &[Relation],
    ) -> Result<()> {
        let chunks = match &self.compressed_chunks {
            Ok(chunks) => chunks,
            Err(error) => {
                // Every chunk is a child.
                let parents = database.catalog.parents()?;
                let may_be_chunk = family.iter().any(|member| parents.contains_key(&member.oid));
                return if may_be_chunk { Err(error.clone()) } else { Ok(()) };
            }
        };
        let mut compressed = family.iter().filter(|member| chunks.contains_key(&member.oid));
        let Some(first) = compressed.next() else { return Ok(()) };
        let reason = match chunks[&first.oid] {
            _ if first.oid != relation.oid => format!(
                "TimescaleDB has compressed {} of its chunks, such as {}",
                1 + compressed.count(),
                first.name
            ),
            Some(hypertable) => format!(
                "it is a chunk of {} that TimescaleDB has compressed",
                database.relation(hypertable)?.name
            ),
            None => "it is a chunk that TimescaleDB has compressed".into(),
        };
        Err(Error::unsupported(format_args!("{reason}, and compressed rows cannot be read"))
            .with_hint(
                "read it with a server that has TimescaleDB, or run decompress_chunk() there first; \
                 chunks that are not compressed can be read by their own names",
            ))
    }

    fn refuse_sharded(&self, relation: &Relation, family: &[Relation]) -> Result<()> {
        let tables = self.sharded_tables.as_ref().map_err(Error::clone)?;
        let Some(member) = family.iter().find(|member| tables.binary_search(&member.oid).is_ok())
        else {
            return Ok(());
        };
        let whose = match member.oid == relation.oid {
            true => "its rows".into(),
            false => format!("the rows of its part {}", member.name),
        };
        Err(Error::unsupported(format_args!(
            "Citus keeps {whose} in shards, which may be on other nodes"
        ))
        .with_hint(remedy![
            "read it with a server, or read the shards, ",
            (Table, format!("{}_[0-9]+", member.name)),
            ", from each node's files"
        ]))
    }
}

/// Keeps what is wrong with a catalog for good, and passes on a failure that may go away.
fn listed<T: Default>(database: &Database, read: Result<T>) -> Result<Listed<T>> {
    let consequence = "tables whose rows an extension keeps elsewhere may lack them";
    match database.catalog.storage.salvage(read, consequence) {
        Err(error) if matches!(error.kind(), ErrorKind::Io | ErrorKind::Cancelled) => Err(error),
        other => Ok(other.map(Option::unwrap_or_default)),
    }
}

fn compressed_chunks(database: &Database) -> Result<HashMap<Oid, Option<Oid>>> {
    let Some(table) = open(database, "_timescaledb_catalog", "chunk")? else {
        return Ok(HashMap::new());
    };
    let catalog = &database.catalog;
    // Up to version 2.28 a chunk is listed by its name.
    let chunks = if table.column_position("relid").is_ok() {
        read(&table, &["status", "relid"], |row| {
            if is_compressed(row)? { regclass(row, 1) } else { Ok(None) }
        })?
    } else {
        let key = |class: &ClassRow| {
            let schema = catalog.schema(class.schema).ok()?.as_str().to_owned();
            Some(((schema, class.name.as_str().to_owned()), class.oid))
        };
        let by_name: HashMap<_, _> = catalog.classes()?.values().filter_map(key).collect();
        read(&table, &["status", "schema_name", "table_name", "compressed_chunk_id"], |row| {
            if !is_compressed(row)? && row.stored(3).is_none() {
                return Ok(None);
            }
            // The row of a dropped chunk may stay.
            Ok(row.get(1)?.zip(row.get(2)?).and_then(|name| by_name.get(&name).copied()))
        })?
    };
    let parents = catalog.parents()?;
    Ok(chunks.into_iter().map(|chunk| (chunk, parents.get(&chunk).copied())).collect())
}

fn is_compressed(row: &Row<'_>) -> Result<bool> {
    Ok(row.get::<i32>(0)?.is_some_and(|status| status & COMPRESSED != 0))
}

/// Distributed, reference and managed local tables alike. What their own heaps hold is out of date.
fn sharded_tables(database: &Database) -> Result<Vec<Oid>> {
    let Some(table) = open(database, "pg_catalog", "pg_dist_partition")? else {
        return Ok(Vec::new());
    };
    let mut tables = read(&table, &["logicalrelid"], |row| regclass(row, 0))?;
    tables.sort();
    Ok(tables)
}

fn regclass(row: &Row<'_>, column: usize) -> Result<Option<Oid>> {
    row.get::<&[u8]>(column)?.map(scalar).transpose().map_err(Error::damaged)
}

fn open(database: &Database, schema: &str, name: &str) -> Result<Option<Table>> {
    let catalog = &database.catalog;
    let is_meant = |class: &&ClassRow| {
        class.name.as_str() == name
            && catalog.schema(class.schema).is_ok_and(|found| found.as_str() == schema)
    };
    let Some(class) = catalog.classes()?.values().find(is_meant) else { return Ok(None) };
    let relation = database.relation(class.oid)?;
    let table = Table::read_catalogs(database, &relation, std::slice::from_ref(&relation));
    table.map(Some).map_err(|error| in_doubt(&relation, error))
}

fn read(
    table: &Table,
    columns: &[&str],
    pick: impl Fn(&Row<'_>) -> Result<Option<Oid>>,
) -> Result<Vec<Oid>> {
    let read_all = || {
        let mut scan = table.scan(ScanOptions::new().columns(columns.iter().copied()))?;
        let mut picked = Vec::new();
        while let Some(row) = scan.next_row()? {
            picked.extend(pick(&row)?);
        }
        Ok(picked)
    };
    // A column is not there, or has another type.
    let unknown_version = |error: Error| match error.kind() {
        ErrorKind::InvalidInput => Error::unsupported(error)
            .with_hint("this version of the extension is not known; read the table with a server"),
        _ => error,
    };
    read_all().map_err(|error| in_doubt(table.relation(), unknown_version(error)))
}

fn in_doubt(catalog: &Relation, error: Error) -> Error {
    error.within(format_args!("cannot tell from {} where its rows are", place(catalog)))
}

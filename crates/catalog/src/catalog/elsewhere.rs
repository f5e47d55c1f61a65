//! Heaps that look whole, while an extension keeps their rows, or some of them, in another place.
//!
//! Most extensions that do so use a foreign table or an access method of their own, which `files`
//! refuses. TimescaleDB and Citus redirect queries instead, and only their own catalogs tell.

use std::collections::HashMap;

use pgsluice_base::{Error, ErrorInternals, ErrorKind, Result, remedy};
use pgsluice_format::Oid;
use pgsluice_format::type_oid::{INT4, NAME, REGCLASS};

use super::{Catalog, once};
use crate::{CatalogRow, ClassRow, Parse, QualifiedName, Relation};

/// The bit in a TimescaleDB chunk's `status`.
const COMPRESSED: i32 = 1;

pub(crate) struct Elsewhere {
    /// For each compressed chunk, its hypertable.
    compressed_chunks: Listed<HashMap<Oid, Option<Oid>>>,
    sharded_tables: Listed<Vec<Oid>>,
}

/// An extension's catalog that cannot be read leaves in doubt the tables that it might list.
type Listed<T> = Result<T>;

impl Catalog {
    /// `family` is `relation` and those of its descendants whose rows are wanted.
    pub fn refuse_rows_elsewhere(&self, relation: &Relation, family: &[Relation]) -> Result<()> {
        if relation.name.is_system() || !matches!(self.source, super::Source::Own) {
            return Ok(());
        }
        let elsewhere = once(&self.elsewhere, || {
            Ok(Elsewhere {
                compressed_chunks: listed(self, compressed_chunks(self))?,
                sharded_tables: listed(self, sharded_tables(self))?,
            })
        })?;
        elsewhere.refuse_compressed(self, relation, family)?;
        elsewhere.refuse_sharded(relation, family)
    }
}

impl Elsewhere {
    fn refuse_compressed(
        &self,
        catalog: &Catalog,
        relation: &Relation,
        family: &[Relation],
    ) -> Result<()> {
        let chunks = match &self.compressed_chunks {
            Ok(chunks) => chunks,
            Err(error) => {
                // Every chunk is a child.
                let parents = catalog.parents()?;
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
                catalog.relation(hypertable)?.name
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
fn listed<T: Default>(catalog: &Catalog, read: Result<T>) -> Result<Listed<T>> {
    let consequence = "tables whose rows an extension keeps elsewhere may lack them";
    match catalog.storage.salvage(read, consequence) {
        Err(error) if matches!(error.kind(), ErrorKind::Io | ErrorKind::Cancelled) => Err(error),
        other => Ok(other.map(Option::unwrap_or_default)),
    }
}

fn compressed_chunks(catalog: &Catalog) -> Result<HashMap<Oid, Option<Oid>>> {
    let Some(list) = catalog.class_named("_timescaledb_catalog", "chunk")? else {
        return Ok(HashMap::new());
    };
    let is_compressed = |row: &CatalogRow<'_>| {
        row.optional::<i32>("status").map(|it| it.is_some_and(|status| status & COMPRESSED != 0))
    };
    // Up to version 2.28 a chunk is listed by its name.
    let chunks = if catalog.attributes(list)?.iter().any(|it| it.name.as_str() == "relid") {
        read(catalog, list, &[("status", INT4), ("relid", REGCLASS)], |row| {
            if is_compressed(row)? { row.optional("relid") } else { Ok(None) }
        })?
    } else {
        let key = |class: &ClassRow| {
            Some((catalog.qualified(class.schema, &class.name).ok()?, class.oid))
        };
        let by_name: HashMap<_, _> = catalog.classes()?.values().filter_map(key).collect();
        let columns = [
            ("status", INT4),
            ("schema_name", NAME),
            ("table_name", NAME),
            ("compressed_chunk_id", INT4),
        ];
        read(catalog, list, &columns, |row| {
            let name =
                QualifiedName { schema: row.name("schema_name")?, name: row.name("table_name")? };
            let counts = is_compressed(row)? || row.has("compressed_chunk_id");
            // The row of a dropped chunk may stay.
            Ok(by_name.get(&name).copied().filter(|_| counts))
        })?
    };
    let parents = catalog.parents()?;
    Ok(chunks.into_iter().map(|chunk| (chunk, parents.get(&chunk).copied())).collect())
}

/// Distributed, reference and managed local tables alike. What their own heaps hold is out of date.
fn sharded_tables(catalog: &Catalog) -> Result<Vec<Oid>> {
    let Some(list) = catalog.class_named("pg_catalog", "pg_dist_partition")? else {
        return Ok(Vec::new());
    };
    let mut tables =
        read(catalog, list, &[("logicalrelid", REGCLASS)], |row| row.optional("logicalrelid"))?;
    tables.sort();
    Ok(tables)
}

/// `columns` are those that `pick` uses, with their types.
fn read(
    catalog: &Catalog,
    list: &ClassRow,
    columns: &[(&str, u32)],
    pick: impl Parse<Option<Oid>>,
) -> Result<Vec<Oid>> {
    let read_all = || {
        catalog.refuse_unless_heap(list)?;
        let attributes = catalog.attributes(list)?;
        for (name, ty) in columns {
            if !attributes.iter().any(|it| it.name.as_str() == *name && it.type_oid == Oid(*ty)) {
                return Err(Error::unsupported(format_args!(
                    "it has no column {name:?} of the usual type"
                ))
                .with_hint(
                    "this version of the extension is not known; read the table with a server",
                ));
            }
        }
        Ok(catalog.rows_of(list, None, pick)?.into_iter().flatten().collect())
    };
    let name = catalog.qualified(list.schema, &list.name)?;
    read_all().map_err(|error| {
        error.within(format_args!("cannot tell from table {name} where its rows are"))
    })
}

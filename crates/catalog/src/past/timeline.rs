//! What each table was at any position in the WAL.
//!
//! Whoever changes a table's definition locks all writers out until the commit. So a row is of the
//! last definition that was logged before it, and it does not matter when that was committed.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use pgsluice_base::Result;
use pgsluice_format::catalog::{
    Catalog as Layout, PG_ATTRIBUTE, PG_CLASS, PG_INHERITS, PG_NAMESPACE,
};
use pgsluice_format::{Lsn, Oid, Xid};
use pgsluice_redo::tuples::Touch;

use super::{PastCatalogs, RowVersion};
use crate::{
    AttributeRow, Catalog, CatalogRow, ClassRow, DatabaseInfo, Name, QualifiedName, grouped,
};

/// A version of a row, with the stretch of the WAL in which it held.
pub struct Dated<T> {
    pub row: T,
    pub lsns: Range<Lsn>,
    pub maker: Xid,
    /// Made by an insert, and not by an update.
    pub is_first: bool,
    /// The transaction that deleted it, if one did.
    pub deleter: Option<Xid>,
}

/// Of one row's versions, oldest first. If that of the time has been pruned, the next stands in.
pub fn at<T>(versions: &[Dated<T>], lsn: Lsn) -> Option<&T> {
    let next = || versions.iter().find(|it| it.lsns.start > lsn).filter(|it| !it.is_first);
    versions.iter().rfind(|it| it.lsns.contains(&lsn)).or_else(next).map(|it| &it.row)
}

impl<T> Dated<T> {
    fn map<K, U>(self, split: impl FnOnce(T) -> (K, U)) -> (K, Dated<U>) {
        let Self { row, lsns, maker, is_first, deleter } = self;
        let (key, row) = split(row);
        (key, Dated { row, lsns, maker, is_first, deleter })
    }
}

impl PastCatalogs<'_> {
    /// In the order in which they were written.
    pub(crate) fn read_dated<T: Send>(
        &self,
        layout: &Layout,
        parse: impl Fn(&CatalogRow<'_>) -> Result<Option<T>> + Sync,
    ) -> Result<Vec<Dated<T>>> {
        let (replays, mut logged, mut last_of) = (self.wal.1, HashMap::new(), HashMap::new());
        for locator in self.files_of(layout) {
            for replay in replays {
                let shares = replay.fold_touches(locator, &|_| true, Vec::<Touch>::push)?;
                for Touch { lsn, xid, tid, role, .. } in shares.into_iter().flatten() {
                    logged.insert(((locator, tid), xid, role.is_removal()), lsn);
                    last_of.entry(xid).and_modify(|last| *last = lsn.max(*last)).or_insert(lsn);
                }
            }
        }
        // With no record, it was copied by a rewrite of the catalog, or written where WAL is lacking.
        let when = |key @ (_, xid, _): (_, Xid, bool)| {
            let is_after = |replay: &&std::sync::Arc<pgsluice_redo::Replay>| {
                replay.newest_xid().is_normal()
                    && xid.is_normal()
                    && replay.newest_xid().precedes(xid)
            };
            let recent =
                self.wal.0.replay.iter().any(|it| (it.next_xid().0.wrapping_sub(xid.0)) < 1 << 30);
            let gap = || replays.iter().rfind(is_after).filter(|_| recent).map(|it| it.reach().end);
            logged.get(&key).or(last_of.get(&xid)).copied().or_else(gap).unwrap_or_default()
        };
        let date = |version: RowVersion<T>| {
            let RowVersion { row, maker, is_first, remover, is_last, place } = version;
            let end = remover.map_or(Lsn(u64::MAX), |xid| when((place, xid, true)));
            let (lsns, deleter) = (when((place, maker, false))..end, remover.filter(|_| is_last));
            Dated { row, lsns, maker, is_first, deleter }
        };
        let mut versions: Vec<_> = self.read(layout, parse)?.into_iter().map(date).collect();
        versions.sort_by_key(|version| (version.lsns.start, version.lsns.end));
        Ok(versions)
    }

    fn read_by_key<T: Send>(
        &self,
        layout: &Layout,
        parse: impl Fn(&CatalogRow<'_>) -> Result<Option<(Oid, T)>> + Sync,
    ) -> Result<HashMap<Oid, Vec<Dated<T>>>> {
        let versions = self.read_dated(layout, parse)?.into_iter();
        Ok(grouped(versions.map(|version| version.map(|pair| pair)).collect()))
    }
}

pub struct PastTable {
    pub class: ClassRow,
    pub is_partition: bool,
    /// A rewrite fills it, gives its file to the real table, and drops it.
    pub is_transient: bool,
}

/// Every list of versions is oldest first.
pub struct Timeline {
    pub tables: HashMap<Oid, Vec<Dated<PastTable>>>,
    /// Of each table, by their numbers.
    pub columns: HashMap<Oid, BTreeMap<i16, Vec<Dated<AttributeRow>>>>,
    /// Of each partition or child.
    pub parents: HashMap<Oid, Vec<Dated<Oid>>>,
    pub schemas: HashMap<Oid, Vec<Dated<Name>>>,
    /// Knows every type, also those that were dropped.
    pub types: Catalog,
}

impl Timeline {
    pub fn read(past: &PastCatalogs<'_>, database: DatabaseInfo) -> Result<Self> {
        let tables = past.read_by_key(&PG_CLASS, |row| {
            let (class, is_partition) = (ClassRow::parse(row)?, row.get("relispartition")?);
            let is_transient = match row.optional::<Oid>("relrewrite")? {
                Some(original) => original != Oid(0),
                None => class.name.as_str().starts_with("pg_temp_"),
            };
            Ok(Some((class.oid, PastTable { class, is_partition, is_transient })))
        })?;
        let mut columns: HashMap<Oid, BTreeMap<_, Vec<_>>> = HashMap::new();
        for version in past.read_dated(&PG_ATTRIBUTE, AttributeRow::parse)? {
            let (table, version) = version.map(|pair| pair);
            columns.entry(table).or_default().entry(version.row.number).or_default().push(version);
        }
        let classes =
            tables.iter().flat_map(|(oid, all)| Some((*oid, all.last()?.row.class.clone())));
        let attributes = columns.iter().map(|(oid, all)| {
            (*oid, all.values().flat_map(|it| Some(it.last()?.row.clone())).collect())
        });
        let origin = (past.wal.0.clone(), database);
        Ok(Self {
            types: Catalog::remembered(origin, past, classes.collect(), attributes.collect())?,
            parents: past.read_by_key(&PG_INHERITS, |row| {
                Ok(Some((row.get("inhrelid")?, row.get("inhparent")?)))
            })?,
            schemas: past.read_by_key(&PG_NAMESPACE, |row| {
                Ok(Some((row.get("oid")?, row.name("nspname")?)))
            })?,
            tables,
            columns,
        })
    }

    pub fn table(&self, oid: Oid, lsn: Lsn) -> Option<&PastTable> {
        at(self.tables.get(&oid)?, lsn)
    }

    pub fn name(&self, class: &ClassRow, lsn: Lsn) -> QualifiedName {
        let versions = self.schemas.get(&class.schema).map_or(&[][..], Vec::as_slice);
        let schema = at(versions, lsn).or(versions.last().map(|it| &it.row));
        QualifiedName { schema: schema.cloned().unwrap_or("?".into()), name: class.name.clone() }
    }

    /// The partitioned tables above it, nearest first.
    pub fn ancestors(&self, oid: Oid, lsn: Lsn) -> impl Iterator<Item = &PastTable> {
        let parent = move |table: &&PastTable| {
            let links = self.parents.get(&table.class.oid).filter(|_| table.is_partition)?;
            self.table(links.iter().rfind(|link| link.lsns.contains(&lsn))?.row, lsn)
        };
        std::iter::successors(self.table(oid, lsn), parent).skip(1).take(self.tables.len())
    }
}

//! Which table a file belonged to at any time in the WAL, from all the versions of the catalogs' rows.

use std::collections::{HashMap, HashSet};

use pgsluice_format::catalog::{
    Catalog as Layout, PG_CLASS, PG_DATABASE, PG_INHERITS, PG_NAMESPACE,
};
use pgsluice_format::relation::{GLOBAL_TABLESPACE, Locator};
use pgsluice_format::wal::event::Place;
use pgsluice_format::{Oid, Xid};
use pgsluice_values::Encoding;

use crate::catalog::{CatalogRow, read_versions};
use crate::storage::Storage;
use crate::{Name, Pattern, QualifiedName, Result};

const SHARED: Place = Place { tablespace: GLOBAL_TABLESPACE, database: Oid(0) };

#[derive(Clone, PartialEq, Eq, Hash)]
struct DatabaseRow {
    oid: Oid,
    name: Name,
    tablespace: Oid,
    encoding: &'static str,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct ClassRow {
    oid: Oid,
    name: Name,
    schema: Oid,
    file_number: Oid,
    kind: u8,
}

pub(super) struct Databases(Vec<DatabaseRow>);

#[derive(Clone, Copy)]
pub(super) enum Owner {
    Table(Oid),
    Catalog,
    /// An index, a TOAST table, a sequence, or a table that is not asked for.
    Other,
    Unknown,
}

#[derive(Default)]
pub(super) struct DatabaseNames {
    pub(super) database: String,
    /// By the number of the file.
    owners: HashMap<Oid, Owner>,
    /// Oldest first, each with the transaction that gave it.
    names: HashMap<Oid, Vec<(Xid, QualifiedName)>>,
    /// The files that a rewrite made or used up.
    rewrites: HashSet<Oid>,
}

/// Leaves out what was rolled back, and sorts the rest by age.
fn oldest_first<T>(storage: &Storage, versions: HashSet<(Xid, T)>) -> Vec<(Xid, T)> {
    let replay = storage.replay.as_ref().expect("the WAL was read");
    let mut versions: Vec<_> =
        versions.into_iter().filter(|(xid, _)| replay.is_committed(*xid) != Some(false)).collect();
    versions.sort_by_key(|(xid, _)| xid.0.wrapping_sub(replay.next_xid().0));
    versions
}

/// Every file that a mapped catalog has had.
fn mapped_files(storage: &Storage, place: Place, layout: &Layout) -> Vec<Locator> {
    let maps = storage.replay.iter().flat_map(|replay| replay.relation_maps(place));
    let numbers =
        maps.filter_map(|source| storage.read_relation_map(source).ok()?.remove(&layout.oid));
    numbers
        .map(|file_number| Locator {
            tablespace: place.tablespace,
            database: place.database,
            file_number,
        })
        .collect()
}

impl Databases {
    pub(super) fn read(storage: &Storage) -> Result<Self> {
        let parse = |row: &CatalogRow<'_>| {
            let encoding = Encoding::name_of(row.get("encoding")?);
            Ok(DatabaseRow {
                oid: row.get("oid")?,
                name: row.name("datname")?,
                tablespace: row.get("dattablespace")?,
                encoding,
            })
        };
        let versions = read_versions(
            storage,
            mapped_files(storage, SHARED, &PG_DATABASE),
            (&PG_DATABASE, Encoding::UTF8),
            parse,
        )?;
        Ok(Self(oldest_first(storage, versions).into_iter().map(|(_, row)| row).collect()))
    }

    pub(super) fn all(&self) -> Vec<Oid> {
        self.0.iter().map(|row| row.oid).collect()
    }

    pub(super) fn named(&self, name: &str) -> Vec<Oid> {
        self.0.iter().filter(|row| row.name.as_str() == name).map(|row| row.oid).collect()
    }

    pub(super) fn names(
        &self,
        storage: &Storage,
        database: Oid,
        patterns: &[Pattern],
    ) -> Result<DatabaseNames> {
        let rows: Vec<_> = self.0.iter().filter(|row| row.oid == database).collect();
        let Some(newest) = rows.last() else {
            return Ok(DatabaseNames {
                database: database.to_string(),
                ..DatabaseNames::default()
            });
        };
        let encoding = Encoding::named(newest.encoding).unwrap_or(Encoding::SQL_ASCII);
        let places: Vec<_> =
            rows.iter().map(|row| Place { tablespace: row.tablespace, database }).collect();
        let parse_class = |row: &CatalogRow<'_>| {
            Ok(ClassRow {
                oid: row.get("oid")?,
                name: row.name("relname")?,
                schema: row.get("relnamespace")?,
                file_number: row.get("relfilenode")?,
                kind: row.get("relkind")?,
            })
        };
        let class_files = places.iter().flat_map(|place| mapped_files(storage, *place, &PG_CLASS));
        let classes = oldest_first(
            storage,
            read_versions(storage, class_files, (&PG_CLASS, encoding), parse_class)?,
        );
        let files_of = |layout: &Layout| {
            let numbers = classes
                .iter()
                .filter(|(_, class)| class.oid == layout.oid)
                .map(|(_, class)| class.file_number);
            let files = numbers.flat_map(|file_number| {
                places.iter().map(move |place| Locator {
                    tablespace: place.tablespace,
                    database,
                    file_number,
                })
            });
            files.collect::<Vec<_>>()
        };
        let schemas =
            read_versions(storage, files_of(&PG_NAMESPACE), (&PG_NAMESPACE, encoding), |row| {
                Ok((row.get::<Oid>("oid")?, row.name("nspname")?))
            })?;
        let schemas: HashMap<_, _> =
            oldest_first(storage, schemas).into_iter().map(|(_, schema)| schema).collect();
        let links =
            read_versions(storage, files_of(&PG_INHERITS), (&PG_INHERITS, encoding), |row| {
                Ok((row.get::<Oid>("inhrelid")?, row.get::<Oid>("inhparent")?))
            })?;

        let mut names =
            DatabaseNames { database: newest.name.as_str().to_owned(), ..DatabaseNames::default() };
        classes.iter().for_each(|(xid, class)| names.add(*xid, class, &schemas));
        let mapped = places.iter().flat_map(|place| {
            storage.replay.iter().flat_map(|replay| replay.relation_maps(*place))
        });
        for map in mapped.filter_map(|source| storage.read_relation_map(source).ok()) {
            names.owners.extend(map.into_values().map(|file_number| (file_number, Owner::Catalog)));
        }
        if !patterns.is_empty() {
            names.keep_matching(
                patterns,
                &links.into_iter().map(|(_, link)| link).collect::<Vec<_>>(),
            );
        }
        Ok(names)
    }
}

impl DatabaseNames {
    fn add(&mut self, xid: Xid, class: &ClassRow, schemas: &HashMap<Oid, Name>) {
        // A rewrite fills a table of this name, swaps files with the real one, and drops it.
        if class
            .name
            .as_str()
            .strip_prefix("pg_temp_")
            .is_some_and(|rest| rest.parse::<u32>().is_ok())
        {
            self.rewrites.extend((class.file_number == class.oid).then_some(class.file_number));
            self.owners.entry(class.file_number).or_insert(Owner::Other);
            return;
        }
        let name = QualifiedName {
            schema: schemas.get(&class.schema).cloned().unwrap_or_else(|| "?".into()),
            name: class.name.clone(),
        };
        let owner = match class.kind {
            b'r' | b'm' | b'p' if !name.is_system() => Owner::Table(class.oid),
            b'r' => Owner::Catalog,
            _ => Owner::Other,
        };
        self.owners.insert(class.file_number, owner);
        if matches!(owner, Owner::Table(_)) {
            self.names.entry(class.oid).or_default().push((xid, name));
        }
    }

    /// `links` are from child to parent.
    fn keep_matching(&mut self, patterns: &[Pattern], links: &[(Oid, Oid)]) {
        let matches = |names: &[(Xid, QualifiedName)]| {
            names.iter().any(|(_, name)| patterns.iter().any(|pattern| pattern.matches(name)))
        };
        let mut wanted: HashSet<Oid> =
            self.names.iter().filter(|(_, names)| matches(names)).map(|(oid, _)| *oid).collect();
        while links
            .iter()
            .filter(|(child, parent)| wanted.contains(parent) && wanted.insert(*child))
            .count()
            > 0
        {}
        let others = self
            .owners
            .values_mut()
            .filter(|owner| matches!(owner, Owner::Table(oid) if !wanted.contains(oid)));
        others.for_each(|owner| *owner = Owner::Other);
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &QualifiedName> {
        self.names.values().flatten().map(|(_, name)| name)
    }

    pub(super) fn owner(&self, locator: Locator) -> Owner {
        if locator.database == SHARED.database {
            return Owner::Catalog;
        }
        self.owners.get(&locator.file_number).copied().unwrap_or(Owner::Unknown)
    }

    pub(super) fn is_rewrite(&self, locator: Locator) -> bool {
        self.rewrites.contains(&locator.file_number)
    }

    pub(super) fn name_at(&self, table: Oid, xid: Xid) -> &QualifiedName {
        let names = &self.names[&table];
        &names.iter().rfind(|(given_by, _)| !xid.precedes(*given_by)).unwrap_or(&names[0]).1
    }
}

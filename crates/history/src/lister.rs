//! Gives names to what a commit did.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use pgsluice_base::{Result, list_names};
use pgsluice_catalog::past::{Change, Changed, PastCatalogs, PastDefinitions, RowVersion, objects};
use pgsluice_catalog::{DatabaseInfo, Pattern, QualifiedName};
use pgsluice_cluster::{Cluster, ClusterInternals};
use pgsluice_format::catalog::{PG_CLASS, PG_DATABASE};
use pgsluice_format::relation::Locator;
use pgsluice_format::{Oid, Xid};
use pgsluice_redo::Replay;
use pgsluice_redo::commits::{self, FileChange};

use crate::names::{DatabaseNames, Owner};
use crate::{Commit, Definition, Fate, TableChange};

/// The "database" of the shared catalogs.
const SHARED: Oid = Oid(0);

/// A database, and a table's OID or else the number of a file that has no name.
type TableKey = (Oid, Result<Oid, Oid>);

pub(crate) struct Lister<'a> {
    shared: PastCatalogs<'a>,
    databases: Vec<RowVersion<DatabaseInfo>>,
    only: Option<Vec<Oid>>,
    patterns: Vec<Pattern>,
    names: HashMap<Oid, (PastCatalogs<'a>, DatabaseNames)>,
    definitions: HashMap<Oid, PastDefinitions>,
}

impl<'a> Lister<'a> {
    pub(crate) fn new(
        cluster: &'a Cluster,
        replays: &'a [Arc<Replay>],
        database: Option<&str>,
        tables: &[String],
    ) -> Result<Self> {
        let shared = PastCatalogs::shared(cluster.storage(), replays);
        let databases = shared.databases()?;
        let only = database.map(|name| {
            let named = databases.iter().filter(|version| version.row.name.as_str() == name);
            let oids: Vec<_> = named.map(|version| version.row.oid).collect();
            if oids.is_empty() { Err(cluster.no_database(name)) } else { Ok(oids) }
        });
        let mut lister = Lister {
            only: only.transpose()?,
            patterns: tables.iter().map(|text| Pattern::parse(text)).collect::<Result<_>>()?,
            shared,
            databases,
            names: HashMap::new(),
            definitions: HashMap::new(),
        };
        lister.check_patterns()?;
        Ok(lister)
    }

    fn names_of(&mut self, database: Oid) -> Result<&DatabaseNames> {
        Ok(match self.names.entry(database) {
            Entry::Occupied(known) => &known.into_mut().1,
            Entry::Vacant(new) => {
                let catalogs = self.shared.of_database(&self.databases, database)?;
                let row = self.databases.iter().rfind(|version| version.row.oid == database);
                let name = row.map_or(database.to_string(), |it| it.row.name.as_str().to_owned());
                let names = DatabaseNames::read(name, &catalogs, &self.patterns)?;
                &new.insert((catalogs, names)).1
            }
        })
    }

    fn check_patterns(&mut self) -> Result<()> {
        if self.patterns.is_empty() {
            return Ok(());
        }
        let every = || self.databases.iter().map(|version| version.row.oid).collect();
        for database in self.only.clone().unwrap_or_else(every) {
            self.names_of(database)?;
        }
        let names = || self.names.values().map(|(_, names)| names);
        let all: Vec<&QualifiedName> = names().flat_map(DatabaseNames::all).collect();
        let unmatched =
            self.patterns.iter().find(|pattern| !all.iter().any(|name| pattern.matches(name)));
        let Some(pattern) = unmatched else { return Ok(()) };
        let databases: BTreeSet<_> = names().map(|names| &names.database).collect();
        let plural = if databases.len() == 1 { "" } else { "s" };
        let place = format!("the database{plural} {}", list_names(databases));
        Err(pattern.no_match_in("table", &place, all.into_iter()))
    }

    fn is_chosen(&self, database: Oid) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(&database))
    }

    pub(crate) fn describe(&mut self, commit: commits::Commit) -> Result<Option<Commit>> {
        let (mut by_table, mut catalogs) = (BTreeMap::<TableKey, Vec<_>>::new(), BTreeSet::new());
        let (mut redefined, takes_all) = (BTreeSet::new(), self.patterns.is_empty());
        for (&locator, &change) in &commit.files {
            let database = locator.database;
            if database == SHARED {
                redefined.insert(SHARED);
            }
            if database == SHARED || !self.is_chosen(database) {
                continue;
            }
            let table = match self.names_of(database)?.owner(locator) {
                Owner::Table(oid) => Ok(*oid),
                Owner::Unknown if takes_all => Err(locator.file_number),
                Owner::Catalog(name) => {
                    catalogs.extend(name.iter().map(|name| name.as_str().to_owned()));
                    redefined.insert(database);
                    continue;
                }
                _ => continue,
            };
            by_table.entry((database, table)).or_default().push((locator, change));
        }
        let tables = by_table.into_iter().map(|(key, files)| self.table(key, &files, commit.xid));
        let (tables, mut definitions): (Vec<_>, _) = (tables.collect(), Vec::new());
        for database in &redefined {
            definitions.extend(self.definitions(*database, &commit)?);
        }
        let changes_catalogs = redefined.iter().any(|database| self.is_chosen(*database));
        let is_wanted = !tables.is_empty()
            || !definitions.is_empty()
            || takes_all && (changes_catalogs || self.only.is_none());
        Ok(is_wanted.then_some(Commit {
            xid: commit.xid.0,
            lsn: commit.lsn,
            time: commit.time.into(),
            tables,
            changes_catalogs: changes_catalogs || !definitions.is_empty(),
            definitions,
            catalogs,
        }))
    }

    fn table(&self, key: TableKey, files: &[(Locator, FileChange)], xid: Xid) -> TableChange {
        let (names, table) = (&self.names[&key.0].1, key.1);
        // The rows that a rewrite copies are not new.
        let counted =
            files.iter().filter(|(file, change)| !(change.is_created && names.is_rewrite(*file)));
        TableChange {
            database: names.database.clone(),
            table: table.map_or_else(
                |file| format!("(file {file})"),
                |oid| names.name_at(oid, xid).to_string(),
            ),
            inserted: counted.map(|(_, change)| change.inserted).sum(),
            updated: files.iter().map(|(_, change)| change.updated).sum(),
            deleted: files.iter().map(|(_, change)| change.deleted).sum(),
            fate: fate(files, names),
        }
    }

    fn definitions(&mut self, database: Oid, commit: &commits::Commit) -> Result<Vec<Definition>> {
        let own = self.names.get(&database);
        if let Entry::Vacant(new) = self.definitions.entry(database) {
            new.insert(PastDefinitions::new(match own {
                Some((catalogs, _)) => objects::of_database(catalogs)?,
                None => objects::shared(&self.shared)?,
            }));
        }
        let xids: HashSet<_> = commit.subtransactions.iter().copied().chain([commit.xid]).collect();
        let newest = xids.iter().copied().fold(commit.xid, Xid::newer);
        let is_wanted = |changed: &Changed| match own {
            Some((_, names)) => {
                let mut addresses = [changed.address].into_iter().chain(changed.owner);
                self.patterns.is_empty()
                    || addresses.any(|it| it.0 == PG_CLASS.oid && names.is_wanted(it.1))
            }
            None if changed.address.0 != PG_DATABASE.oid => {
                self.only.is_none() && self.patterns.is_empty()
            }
            // A table goes with its database.
            None if self.patterns.is_empty() => self.is_chosen(changed.address.1),
            None => {
                changed.change == Change::Dropped
                    && self.names.get(&changed.address.1).is_some_and(|(_, it)| it.has_wanted())
            }
        };
        let describe = |changed: Changed| Definition {
            database: own.map(|(_, names)| names.database.clone()),
            is_accessory: changed.owner.is_some() && !changed.address.is_column(),
            kind: changed.kind,
            name: changed.name,
            change: changed.change,
        };
        let changes = self.definitions[&database].changed_by(&xids, newest);
        Ok(changes.into_iter().filter(is_wanted).map(describe).collect())
    }
}

fn fate(files: &[(Locator, FileChange)], names: &DatabaseNames) -> Option<Fate> {
    let new = files.iter().find(|(_, change)| change.is_created && !change.is_dropped);
    let old = files.iter().find(|(_, change)| change.is_dropped && !change.is_created);
    match (old, new) {
        (Some((old, _)), Some(_)) => {
            // The empty file of a truncation may have been rewritten since.
            let is_emptied = files.iter().any(|(file, change)| {
                change.is_created && !names.is_rewrite(*file) && file.tablespace == old.tablespace
            });
            Some(if is_emptied { Fate::Truncated } else { Fate::Rewritten })
        }
        (None, Some(_)) => Some(Fate::Created),
        _ => files.iter().any(|(_, change)| change.is_dropped).then_some(Fate::Dropped),
    }
}

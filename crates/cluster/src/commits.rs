//! The commits in the WAL, with what each did to which table.

mod names;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;

use pgsluice_format::relation::Locator;
use pgsluice_format::{Lsn, Oid, Xid};
use pgsluice_redo::commits::FileChange;
pub use pgsluice_redo::{Target, Time};

use self::names::{DatabaseNames, Databases};
use crate::{Cluster, Error, Pattern, QualifiedName, Result, list_names};

pub struct Commit {
    pub xid: Xid,
    pub lsn: Lsn,
    pub time: Time,
    pub tables: Vec<TableChange>,
    /// As any change of the schema does.
    pub changes_catalogs: bool,
}

pub struct TableChange {
    pub database: String,
    /// The name that it had then, or else the number of its file.
    pub table: String,
    pub inserted: u64,
    pub updated: u64,
    pub deleted: u64,
    pub fate: Option<Fate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Created,
    Truncated,
    /// Copied to a new file, as by `VACUUM FULL` or `ALTER TABLE`.
    Rewritten,
    Dropped,
}

/// A database, and a table's OID or else the number of a file that has no name.
type TableKey = (Oid, Result<Oid, Oid>);

struct Lister<'a> {
    cluster: &'a Cluster,
    databases: Databases,
    only: Option<Vec<Oid>>,
    patterns: Vec<Pattern>,
    names: HashMap<Oid, DatabaseNames>,
}

/// For a cluster that was opened for its commits. Tables are matched by any name that they or their
/// parents have had.
pub fn for_each(
    cluster: &Cluster,
    database: Option<&str>,
    tables: &[String],
    mut visit: impl FnMut(Commit) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let databases = Databases::read(&cluster.storage)?;
    let only = database.map(|name| {
        Some(databases.named(name)).filter(|oids| !oids.is_empty()).ok_or_else(|| {
            Error::invalid(format_args!("there is no database {name:?}")).with_hint(format_args!(
                "choose one with -d: {}",
                list_names(cluster.database_names())
            ))
        })
    });
    let patterns = tables.iter().map(|text| Pattern::parse(text)).collect::<Result<_>>()?;
    let mut lister =
        Lister { cluster, databases, only: only.transpose()?, patterns, names: HashMap::new() };
    lister.check_patterns()?;
    let replay = cluster.storage.replay.as_ref().expect("it was opened for its commits");
    replay.for_each_commit(|commit| {
        lister.describe(commit)?.map_or(Ok(ControlFlow::Continue(())), &mut visit)
    })
}

impl Lister<'_> {
    fn names_of(&mut self, database: Oid) -> Result<&DatabaseNames> {
        Ok(match self.names.entry(database) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(self.databases.names(&self.cluster.storage, database, &self.patterns)?)
            }
        })
    }

    fn check_patterns(&mut self) -> Result<()> {
        if self.patterns.is_empty() {
            return Ok(());
        }
        for database in self.only.clone().unwrap_or_else(|| self.databases.all()) {
            self.names_of(database)?;
        }
        let all: Vec<&QualifiedName> = self.names.values().flat_map(DatabaseNames::all).collect();
        let unmatched =
            self.patterns.iter().find(|pattern| !all.iter().any(|name| pattern.matches(name)));
        unmatched.map_or(Ok(()), |pattern| Err(pattern.no_match("table", all.iter().copied())))
    }

    fn describe(&mut self, commit: pgsluice_redo::commits::Commit) -> Result<Option<Commit>> {
        let (mut by_table, mut changes_catalogs) = (BTreeMap::<_, Vec<_>>::new(), false);
        for (locator, change) in commit.files {
            if self.only.as_ref().is_some_and(|only| !only.contains(&locator.database)) {
                continue;
            }
            let takes_all = self.patterns.is_empty();
            match self.names_of(locator.database)?.owner(locator) {
                names::Owner::Table(oid) => {
                    by_table.entry((locator.database, Ok(oid))).or_default().push((locator, change))
                }
                names::Owner::Unknown if takes_all => by_table
                    .entry((locator.database, Err(locator.file_number)))
                    .or_default()
                    .push((locator, change)),
                names::Owner::Catalog => changes_catalogs = true,
                _ => {}
            }
        }
        let describe = |((database, table), files): (TableKey, Vec<(Locator, FileChange)>)| {
            let names = &self.names[&database];
            let fate = fate(&files, names);
            // The rows that a rewrite copies are not new.
            let counted = || {
                files
                    .iter()
                    .filter(|(locator, change)| !(change.is_created && names.is_rewrite(*locator)))
                    .map(|(_, change)| change)
            };
            TableChange {
                database: names.database.clone(),
                table: table.map_or_else(
                    |file| format!("(file {file})"),
                    |oid| names.name_at(oid, commit.xid).to_string(),
                ),
                inserted: counted().map(|change| change.inserted).sum(),
                updated: files.iter().map(|(_, change)| change.updated).sum(),
                deleted: files.iter().map(|(_, change)| change.deleted).sum(),
                fate,
            }
        };
        let tables: Vec<_> = by_table.into_iter().map(describe).collect();
        let is_wanted = !tables.is_empty()
            || self.patterns.is_empty() && (changes_catalogs || self.only.is_none());
        Ok(is_wanted.then_some(Commit {
            xid: commit.xid,
            lsn: commit.lsn,
            time: commit.time,
            tables,
            changes_catalogs,
        }))
    }
}

fn fate(files: &[(Locator, FileChange)], names: &DatabaseNames) -> Option<Fate> {
    let new = files.iter().find(|(_, change)| change.is_created && !change.is_dropped);
    let old = files.iter().find(|(_, change)| change.is_dropped && !change.is_created);
    match (old, new) {
        (Some((old, _)), Some((new, _)))
            if names.is_rewrite(*new) || old.tablespace != new.tablespace =>
        {
            Some(Fate::Rewritten)
        }
        (Some(_), Some(_)) => Some(Fate::Truncated),
        (None, Some(_)) => Some(Fate::Created),
        _ => files.iter().any(|(_, change)| change.is_dropped).then_some(Fate::Dropped),
    }
}

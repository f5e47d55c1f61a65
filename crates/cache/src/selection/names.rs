//! From names to files and back, by catalogs that may lag behind the files.

use std::collections::{HashMap, HashSet};

use pgsluice_base::{Error, ErrorInternals, Result, list_names};
use pgsluice_catalog::{DatabaseInfo, Pattern, Relation, RelationKind};
use pgsluice_cluster::{ClusterInternals, Database, DatabaseInternals};
use pgsluice_format::Oid;
use pgsluice_format::relation::{Fork, Locator};
use pgsluice_storage::StoredFork;

use super::{Selection, note_failure, rewritten};

/// The relation that each file belongs to, where that is known.
pub(crate) type Names = HashMap<Locator, Relation>;

impl Selection {
    /// A database whose catalogs cannot be read is passed over, unless it was asked for.
    fn catalogs(&self) -> impl Iterator<Item = Result<(Database, Vec<Relation>)>> {
        let is_wanted = |info: &&DatabaseInfo| match &self.database {
            Some(name) => info.name.as_str() == name,
            None => !info.is_half_dropped,
        };
        self.cluster.databases().iter().filter(is_wanted).map(|info| {
            let database = self.cluster.database(info.name.as_str())?;
            let relations =
                database.catalog().relations().map_err(|error| error.in_database(&info.name))?;
            Ok((database, relations))
        })
    }

    pub(crate) fn names(&self) -> Names {
        let readable = self.catalogs().filter_map(|catalog| {
            catalog.inspect_err(|error| tracing::warn!("{error}; its files are shown by path")).ok()
        });
        let relations = readable.flat_map(|(_, relations)| relations);
        relations.filter_map(|relation| Some((relation.locator?, relation))).collect()
    }

    pub(super) fn named_forks(&self, failures: &mut Vec<Error>) -> Result<Vec<StoredFork>> {
        let mut catalogs = Vec::new();
        for catalog in self.catalogs() {
            match catalog {
                Err(error) if self.database.is_none() => {
                    tracing::warn!("{error}; it is not searched")
                }
                other => catalogs.push(other?),
            }
        }
        let (files, mut seen, mut forks) = (self.cluster.files(), HashSet::new(), Vec::new());
        for text in &self.patterns {
            let (pattern, mut chosen) = (Pattern::parse(text)?, Vec::new());
            for catalog @ (database, relations) in &catalogs {
                let matching = self.matching(database, relations, &pattern)?;
                chosen.extend(matching.into_iter().map(|relation| (catalog, relation)));
            }
            if chosen.is_empty() {
                let names = catalogs.iter().flat_map(|(_, all)| all).map(|relation| &relation.name);
                let plural = if catalogs.len() == 1 { "" } else { "s" };
                let searched = list_names(catalogs.iter().map(|(database, _)| database.name()));
                let place = format!("the database{plural} {searched}");
                return Err(self.may_lag(pattern.no_match_in("relation", &place, names)));
            }
            for (catalog, relation) in chosen {
                let Some(locator) = relation.locator.filter(|locator| seen.insert(*locator)) else {
                    continue;
                };
                for fork in Fork::ALL {
                    match files.find(locator, fork) {
                        Ok(None) if fork == Fork::Main => {
                            let error = Error::damaged(format_args!(
                                "the file of {} is missing",
                                relation.name
                            ));
                            failures.push(self.may_lag(error));
                        }
                        Ok(Some(main)) if fork == Fork::Main => {
                            failures.extend(
                                rewritten::check(&self.cluster, catalog, &relation, &main).err(),
                            );
                            forks.push(main);
                        }
                        Ok(found) => forks.extend(found),
                        Err(error) => note_failure(failures, error),
                    }
                }
            }
        }
        Ok(forks)
    }

    /// The relations that match, then those that come with them.
    fn matching(
        &self,
        database: &Database,
        relations: &[Relation],
        pattern: &Pattern,
    ) -> Result<Vec<Relation>> {
        let can_match = |relation: &&Relation| match relation.kind {
            RelationKind::View | RelationKind::CompositeType | RelationKind::ForeignTable => false,
            _ => pattern.matches(&relation.name),
        };
        let mut chosen = Vec::new();
        for relation in relations.iter().filter(can_match).take(if pattern.has_wildcards() {
            usize::MAX
        } else {
            1
        }) {
            chosen.extend(if self.is_alone {
                vec![relation.clone()]
            } else {
                database.catalog().family(relation.oid)?
            });
        }
        if self.is_alone || chosen.is_empty() {
            return Ok(chosen);
        }
        let tables: HashSet<Oid> = chosen.iter().map(|relation| relation.oid).collect();
        let comes_along = |relation: &&Relation| {
            (self.with_indexes || relation.name.schema.as_str() == "pg_toast")
                && database
                    .catalog()
                    .served_table(relation)
                    .ok()
                    .flatten()
                    .is_some_and(|table| tables.contains(&table.oid))
        };
        chosen.extend(relations.iter().filter(comes_along).cloned());
        Ok(chosen)
    }
}

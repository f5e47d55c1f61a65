//! The relations to check, and their names.

use std::collections::{HashMap, HashSet};

use pgsluice_base::{ErrorKind, Result};
use pgsluice_catalog::{Pattern, Persistence, Relation};
use pgsluice_cluster::{Cluster, ClusterInternals, Database, DatabaseInternals};
use pgsluice_format::Oid;
use pgsluice_format::relation::{Fork, Locator};

use crate::structure::Structure;
use crate::{Finding, Findings, Verify};

pub(crate) struct Scope {
    cluster: Cluster,
    pub(crate) is_whole: bool,
    /// Set if all the files of one database are wanted, named or not.
    whole_database: Option<Oid>,
    /// Those with files, each once. The shared catalogs come under the first database.
    pub(crate) relations: Vec<(Database, Relation)>,
    by_locator: HashMap<Locator, usize>,
}

impl Scope {
    pub(crate) fn new(
        verify: &Verify,
        cluster: &Cluster,
        findings: &Findings,
        not_checked: &mut Vec<String>,
    ) -> Result<Self> {
        let is_whole = verify.database.is_none() && verify.patterns.is_empty();
        let mut scope = Self {
            cluster: cluster.clone(),
            is_whole,
            whole_database: None,
            relations: Vec::new(),
            by_locator: HashMap::new(),
        };
        if !is_whole {
            let database = verify
                .database
                .as_deref()
                .map_or_else(|| cluster.default_database(), |name| cluster.database(name))?;
            scope.whole_database =
                verify.patterns.is_empty().then(|| database.catalog().database.oid);
            scope.add(&database, chosen(&database, &verify.patterns)?);
            return Ok(scope);
        }
        for name in cluster.database_names() {
            match cluster
                .database(name)
                .and_then(|database| Ok((database.catalog().relations()?, database)))
            {
                Ok((relations, database)) => scope.add(&database, relations),
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    not_checked.push(format!("the rows of {error}"))
                }
                failed => {
                    drop(findings.keep(
                        failed,
                        Finding { database: Some(name.into()), ..Finding::default() },
                    )?)
                }
            }
        }
        Ok(scope)
    }

    fn add(&mut self, database: &Database, relations: Vec<Relation>) {
        // Recovery empties unlogged relations, whatever their files hold.
        let is_reset = |relation: &Relation| {
            relation.persistence != Persistence::Permanent
                && self.cluster.condition().replay_reason.is_some()
        };
        for relation in relations.into_iter().filter(|relation| !is_reset(relation)) {
            if let Some(locator) =
                relation.locator.filter(|locator| !self.by_locator.contains_key(locator))
            {
                self.by_locator.insert(locator, self.relations.len());
                self.relations.push((database.clone(), relation));
            }
        }
    }

    pub(crate) fn holds(&self, locator: Locator) -> bool {
        self.is_whole || self.whole_database == Some(locator.database) || self.is_named(locator)
    }

    pub(crate) fn is_named(&self, locator: Locator) -> bool {
        self.by_locator.contains_key(&locator)
    }

    pub(crate) fn relation(&self, locator: Locator) -> Option<&(Database, Relation)> {
        self.by_locator.get(&locator).map(|at| &self.relations[*at])
    }

    /// Whether our replay applies all that the WAL has for a fork.
    pub(crate) fn is_replayed(&self, locator: Locator, fork: Fork) -> bool {
        let is_known = |(database, relation): &(Database, Relation)| {
            Structure::open(database, relation).is_ok_and(|known| known.is_some())
        };
        fork == Fork::Main && self.relation(locator).is_some_and(is_known)
    }

    pub(crate) fn place(&self, locator: Locator, fork: Fork, block: u32) -> Finding {
        let database =
            self.cluster.databases().iter().find(|database| database.oid == locator.database);
        Finding {
            database: database.map(|database| database.name.as_str().to_owned()),
            relation: self.relation(locator).map(|(_, relation)| relation.name.to_string()),
            file: Some(self.cluster.files().path_of(locator, fork, block)),
            ..Finding::default()
        }
    }
}

fn chosen(database: &Database, patterns: &[String]) -> Result<Vec<Relation>> {
    let mut relations = database.catalog().relations()?;
    if patterns.is_empty() {
        return Ok(relations);
    }
    let mut wanted = HashSet::new();
    for pattern in patterns {
        for relation in
            database.catalog().matching(&relations, &Pattern::parse(pattern)?, "relation")?
        {
            wanted.extend(database.catalog().family(relation.oid)?.iter().map(|member| member.oid));
        }
    }
    let serves = |relation: &Relation| {
        database
            .catalog()
            .served_table(relation)
            .is_ok_and(|table| table.is_some_and(|table| wanted.contains(&table.oid)))
    };
    relations.retain(|relation| wanted.contains(&relation.oid) || serves(relation));
    Ok(relations)
}

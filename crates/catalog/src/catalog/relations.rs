//! Relations by name and by kinship.

use std::collections::{HashSet, VecDeque};

use pgsluice_base::{Error, Result};
use pgsluice_format::Oid;
use pgsluice_format::catalog::PG_CLASS;

use super::Catalog;
use crate::past::Vanished;
use crate::{ClassRow, Pattern, Persistence, Relation};

impl Catalog {
    /// In the order of their names. Temporary ones went with their sessions.
    pub fn relations(&self) -> Result<Vec<Relation>> {
        let lasting =
            self.classes()?.values().filter(|class| class.persistence != Persistence::Temporary);
        let storage = &self.storage;
        let described =
            lasting.filter_map(|class| storage.tolerate(self.describe(class)).transpose());
        let mut relations = described.collect::<Result<Vec<_>>>()?;
        relations.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(relations)
    }

    pub fn relation(&self, oid: Oid) -> Result<Relation> {
        self.describe(self.class(oid)?)
    }

    fn describe(&self, class: &ClassRow) -> Result<Relation> {
        Ok(Relation {
            oid: class.oid,
            name: self.qualified(class.schema, &class.name)?,
            database: self.database.name.clone(),
            kind: class.kind,
            persistence: class.persistence,
            locator: self.locator(class),
            toast: Some(class.toast).filter(|toast| *toast != Oid(0)),
            is_populated: class.is_populated,
            estimated_rows: Some(class.estimated_rows).filter(|rows| *rows >= 0.0),
        })
    }

    /// Never empty. A plain name gives one relation: the first on the search path.
    pub fn matching<'a>(
        &self,
        relations: &'a [Relation],
        pattern: &Pattern,
        noun: &str,
    ) -> Result<Vec<&'a Relation>> {
        let matches = relations.iter().filter(|relation| pattern.matches(&relation.name));
        let matches: Vec<_> =
            matches.take(if pattern.has_wildcards() { usize::MAX } else { 1 }).collect();
        if matches.is_empty() {
            return Err(self.no_match(pattern, noun, relations.iter()));
        }
        Ok(matches)
    }

    /// Says when it was dropped or renamed, if it was, and else offers the nearest names.
    pub fn no_match<'a>(
        &self,
        pattern: &Pattern,
        noun: &str,
        relations: impl Iterator<Item = &'a Relation>,
    ) -> Error {
        let (storage, info) = (&self.storage, &self.database);
        let place = format!("the database {}", info.name);
        let error = pattern.no_match_in(noun, &place, relations.map(|relation| &relation.name));
        Vanished::explain(error, Vanished::relation(storage, info, pattern))
    }

    /// The relation, then its children, then theirs, each once.
    pub fn family(&self, root: Oid) -> Result<Vec<Relation>> {
        let (mut family, mut seen, mut waiting) =
            (Vec::new(), HashSet::from([root]), VecDeque::from([root]));
        while let Some(oid) = waiting.pop_front() {
            let Some(class) = self.storage.tolerate(self.class(oid))? else {
                continue;
            };
            if class.persistence != Persistence::Temporary {
                family.push(self.describe(class)?);
            }
            if class.may_have_children {
                waiting.extend(self.all_children(oid)?.iter().filter(|child| seen.insert(**child)));
            }
        }
        Ok(family)
    }

    pub fn children(&self, parent: Oid) -> Result<&[Oid]> {
        if self.class(parent)?.may_have_children { self.all_children(parent) } else { Ok(&[]) }
    }

    /// The table that an index or a TOAST table belongs to. For a TOAST table's index, its owner's.
    pub fn served_table(&self, relation: &Relation) -> Result<Option<Relation>> {
        let owners = self.owners()?;
        let owner = owners.get(&relation.oid).map(|owner| owners.get(owner).unwrap_or(owner));
        owner.map(|oid| self.relation(*oid)).transpose()
    }

    /// Each `serial` or identity column's table, with what it owns: its sequence, among other things.
    pub fn owned_relations(&self) -> Result<Vec<(Oid, Oid)>> {
        let owned = self.rows("pg_depend", |row| {
            let is_owned = [row.get::<Oid>("classid")?, row.get("refclassid")?]
                == [PG_CLASS.oid; 2]
                && matches!(row.get::<u8>("deptype")?, b'a' | b'i');
            Ok(is_owned.then_some((row.get("refobjid")?, row.get("objid")?)))
        })?;
        Ok(owned.into_iter().flatten().collect())
    }

    pub fn large_object_count(&self) -> Result<usize> {
        Ok(self.rows("pg_largeobject_metadata", |_| Ok(()))?.len())
    }
}

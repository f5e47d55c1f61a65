//! Which table a file belonged to at any time in the WAL, from all the versions of the catalogs' rows.

use std::collections::{HashMap, HashSet};

use pgsluice_base::Result;
use pgsluice_catalog::past::{PastCatalogs, PastClass};
use pgsluice_catalog::{Name, Pattern, QualifiedName, grouped};
use pgsluice_format::catalog::{PG_INHERITS, PG_NAMESPACE};
use pgsluice_format::relation::Locator;
use pgsluice_format::{Oid, Xid};

pub(crate) enum Owner {
    Table(Oid),
    /// With no name if it is one of their indexes or TOAST tables.
    Catalog(Option<Name>),
    /// An index, a TOAST table, a sequence, or a table that is not asked for.
    Other,
    Unknown,
}

#[derive(Default)]
pub(crate) struct DatabaseNames {
    pub(crate) database: String,
    /// By the number of the file.
    owners: HashMap<Oid, Owner>,
    /// Of the users' relations. Oldest first, each with the transaction that gave it.
    names: HashMap<Oid, Vec<(Xid, QualifiedName)>>,
    /// The files that a rewrite made or used up.
    rewrites: HashSet<Oid>,
    /// The relations that the patterns match.
    wanted: HashSet<Oid>,
}

impl DatabaseNames {
    pub(crate) fn read(
        database: String,
        catalogs: &PastCatalogs<'_>,
        patterns: &[Pattern],
    ) -> Result<Self> {
        let schemas = catalogs
            .read(&PG_NAMESPACE, |row| Ok(Some((row.get::<Oid>("oid")?, row.name("nspname")?))))?;
        let schemas =
            grouped(schemas.into_iter().map(|it| (it.row.0, (it.maker, it.row.1))).collect());
        let mut this = Self { database, ..Self::default() };
        catalogs.classes.iter().for_each(|class| this.add(class.maker, &class.row, &schemas));
        for (oid, file_number) in &catalogs.mapped {
            let mut classes = catalogs.classes.iter().map(|class| &class.row);
            let class = classes.find(|class| class.oid == *oid && class.kind == b'r');
            this.owners.insert(*file_number, Owner::Catalog(class.map(|it| it.name.clone())));
        }
        if !patterns.is_empty() {
            let links = catalogs.read(&PG_INHERITS, |row| {
                Ok(Some((row.get::<Oid>("inhrelid")?, row.get::<Oid>("inhparent")?)))
            })?;
            this.keep_matching(patterns, &links.iter().map(|link| link.row).collect::<Vec<_>>());
        }
        Ok(this)
    }

    fn add(&mut self, xid: Xid, class: &PastClass, schemas: &HashMap<Oid, Vec<(Xid, Name)>>) {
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
        let schemas = schemas.get(&class.schema).map_or(&[][..], Vec::as_slice);
        let then = schemas.iter().rposition(|(given_by, _)| !xid.precedes(*given_by)).unwrap_or(0);
        let qualified = |schema: Name| QualifiedName { schema, name: class.name.clone() };
        let name = qualified(schemas.get(then).map_or_else(|| "?".into(), |it| it.1.clone()));
        let owner = match class.kind {
            b'r' | b'm' | b'p' if !name.is_system() => Owner::Table(class.oid),
            b'r' => Owner::Catalog(Some(class.name.clone())),
            _ => Owner::Other,
        };
        self.owners.insert(class.file_number, owner);
        if !name.is_system() {
            let later =
                schemas.iter().skip(then + 1).map(|(xid, it)| (*xid, qualified(it.clone())));
            self.names.entry(class.oid).or_default().extend([(xid, name)].into_iter().chain(later));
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
        self.wanted = wanted;
    }

    pub(crate) fn is_wanted(&self, relation: Oid) -> bool {
        self.wanted.contains(&relation)
    }

    pub(crate) fn has_wanted(&self) -> bool {
        !self.wanted.is_empty()
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &QualifiedName> {
        self.names.values().flatten().map(|(_, name)| name)
    }

    pub(crate) fn owner(&self, locator: Locator) -> &Owner {
        self.owners.get(&locator.file_number).unwrap_or(&Owner::Unknown)
    }

    pub(crate) fn is_rewrite(&self, locator: Locator) -> bool {
        self.rewrites.contains(&locator.file_number)
    }

    pub(crate) fn name_at(&self, table: Oid, xid: Xid) -> &QualifiedName {
        let names = &self.names[&table];
        &names.iter().rfind(|(given_by, _)| !xid.precedes(*given_by)).unwrap_or(&names[0]).1
    }
}

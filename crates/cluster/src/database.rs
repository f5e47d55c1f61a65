//! A database: its relations, found by name.

use std::collections::{HashSet, VecDeque};
use std::fmt;
use std::sync::Arc;

use pgsluice_base::{Error, Result};
use pgsluice_format::Oid;
use pgsluice_format::relation::{Fork, Locator};
use pgsluice_io::File;
use pgsluice_pool::Pool;
use pgsluice_source::output::SourceFolders;
use pgsluice_values::{Encoding, Type};

use crate::catalog::Catalog;
use crate::catalog::rows::{ClassRow, TypeKind};
use crate::commits::Vanished;
use crate::{DatabaseInfo, Pattern, Persistence, Relation, RelationKind, Table};

/// One database of a [`Cluster`](crate::Cluster). Clones share its catalogs.
#[derive(Clone)]
pub struct Database {
    pub(crate) catalog: Arc<Catalog>,
}

impl Database {
    pub(crate) fn new(catalog: Catalog) -> Self {
        Self { catalog: Arc::new(catalog) }
    }

    /// The database's name.
    pub fn name(&self) -> &str {
        self.catalog.database.name.as_str()
    }

    /// The users' tables, materialized views and sequences, in order, as [`table`](Self::table)
    /// takes them. Partitions and children are listed beside their parents.
    pub fn table_names(&self) -> Result<Vec<String>> {
        let is_table = |relation: &Relation| {
            relation.kind <= RelationKind::Sequence && !relation.name.is_system()
        };
        Ok(self
            .relations()?
            .into_iter()
            .filter(is_table)
            .map(|relation| relation.name.to_string())
            .collect())
    }

    /// A table with all its partitions or inheritance children. The name is as in SQL: `orders`,
    /// `sales.orders` or `"Mixed Case"`. One without a schema is looked for in `pg_catalog` and `public`.
    pub fn table(&self, name: &str) -> Result<Table> {
        Table::open(self, &self.find_one(name)?, true)
    }

    /// A table without its inheritance children, like SQL's `ONLY`.
    pub fn table_only(&self, name: &str) -> Result<Table> {
        Table::open(self, &self.find_one(name)?, false)
    }

    fn find_one(&self, name: &str) -> Result<Relation> {
        let pattern = Pattern::parse(name)?;
        if pattern.has_wildcards() {
            return Err(Error::invalid(format_args!(
                "{name} is a pattern, and one table's name is needed"
            )));
        }
        let mut relations = self.relations()?;
        relations.retain(|relation| relation.kind.has_rows());
        Ok(self.matching(&relations, &pattern, "table")?[0].clone())
    }
}

#[doc(hidden)]
impl Database {
    pub fn info(&self) -> &DatabaseInfo {
        &self.catalog.database
    }

    pub fn encoding(&self) -> Encoding {
        self.catalog.encoding
    }

    pub fn check_unchanged(&self) -> Result<()> {
        self.catalog.storage.check_unchanged()
    }

    pub fn pool(&self) -> &Pool {
        &self.catalog.storage.pool
    }

    pub fn source_folders(&self) -> SourceFolders {
        self.catalog.storage.source_folders()
    }

    /// In the order of their names. Temporary ones went with their sessions.
    pub fn relations(&self) -> Result<Vec<Relation>> {
        let lasting = self
            .catalog
            .classes()?
            .values()
            .filter(|class| class.persistence != Persistence::Temporary);
        let storage = &self.catalog.storage;
        let described =
            lasting.filter_map(|class| storage.tolerate(self.describe(class)).transpose());
        let mut relations = described.collect::<Result<Vec<_>>>()?;
        relations.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(relations)
    }

    pub fn relation(&self, oid: Oid) -> Result<Relation> {
        self.describe(self.catalog.class(oid)?)
    }

    fn describe(&self, class: &ClassRow) -> Result<Relation> {
        Ok(Relation {
            oid: class.oid,
            name: self.catalog.qualified(class.schema, &class.name)?,
            kind: class.kind,
            persistence: class.persistence,
            locator: self.catalog.locator(class),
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
        let (storage, info) = (&self.catalog.storage, self.info());
        let place = format!("the database {}", info.name);
        let error = pattern.no_match_in(noun, &place, relations.map(|relation| &relation.name));
        Vanished::explain(error, Vanished::relation(storage, info, pattern))
    }

    /// The relation, then its children, then theirs, each once.
    pub fn family(&self, root: Oid) -> Result<Vec<Relation>> {
        let (mut family, mut seen, mut waiting) =
            (Vec::new(), HashSet::from([root]), VecDeque::from([root]));
        while let Some(oid) = waiting.pop_front() {
            let Some(class) = self.catalog.storage.tolerate(self.catalog.class(oid))? else {
                continue;
            };
            if class.persistence != Persistence::Temporary {
                family.push(self.describe(class)?);
            }
            if class.may_have_children {
                waiting.extend(
                    self.catalog.children(oid)?.iter().filter(|child| seen.insert(**child)),
                );
            }
        }
        Ok(family)
    }

    pub fn children(&self, parent: Oid) -> Result<&[Oid]> {
        if self.catalog.class(parent)?.may_have_children {
            self.catalog.children(parent)
        } else {
            Ok(&[])
        }
    }

    /// Whether a built-in operator class orders the type as [`pgsluice_values::key::compare`] does.
    pub fn is_known_order(&self, class: Oid, collation: Oid, ty: &Type) -> Result<bool> {
        Ok(crate::index::order(&self.catalog, class, collation, ty)?.is_ok())
    }

    /// As `format_type` gives it.
    pub fn type_name(&self, oid: Oid, modifier: i32) -> Result<String> {
        crate::schema::display_name(&self.catalog, oid, modifier)
    }

    /// What a domain is made of, with the modifier that it gives. Any other type is its own base.
    pub fn base_type(&self, mut oid: Oid, mut modifier: i32) -> Result<(Oid, i32)> {
        while let TypeKind::Domain { base, modifier: own, .. } = self.catalog.type_row(oid)?.kind {
            (oid, modifier) = (base, own);
        }
        Ok((oid, modifier))
    }

    pub fn open_table(&self, relation: &Relation, with_children: bool) -> Result<Table> {
        Table::open(self, relation, with_children)
    }

    /// The table that an index or a TOAST table belongs to. For a TOAST table's index, its owner's.
    pub fn served_table(&self, relation: &Relation) -> Result<Option<Relation>> {
        let owners = self.catalog.owners()?;
        let owner = owners.get(&relation.oid).map(|owner| owners.get(owner).unwrap_or(owner));
        owner.map(|oid| self.relation(*oid)).transpose()
    }

    /// The main fork as it is stored. Unlike asking for the size of replayed files, it replays nothing.
    pub fn stored_segments(&self, relation: &Relation) -> Result<Vec<Arc<dyn File>>> {
        let stored = |locator: Locator| self.catalog.storage.stored_segments(locator, Fork::Main);
        relation.locator.map_or(Ok(Vec::new()), stored)
    }

    /// The files of one fork, after replay.
    pub fn segments(&self, relation: &Relation, fork: Fork) -> Result<Vec<Arc<dyn File>>> {
        relation
            .locator
            .map_or(Ok(Vec::new()), |locator| self.catalog.storage.segments(locator, fork))
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Database").field(&self.name()).finish()
    }
}

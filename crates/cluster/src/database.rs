//! A database: its relations, found by name.

use std::fmt;
use std::sync::Arc;

use easy_ext::ext;
use pgsluice_base::{Error, Result};
use pgsluice_catalog::{Catalog, Pattern, Relation, RelationKind};

use crate::{Table, TableInternals};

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
        self.catalog.name()
    }

    /// The users' tables, materialized views and sequences, in order, as [`table`](Self::table)
    /// takes them. Partitions and children are listed beside their parents.
    pub fn table_names(&self) -> Result<Vec<String>> {
        let is_table = |relation: &Relation| {
            relation.kind <= RelationKind::Sequence && !relation.name.is_system()
        };
        Ok(self
            .catalog
            .relations()?
            .into_iter()
            .filter(is_table)
            .map(|relation| relation.name.to_string())
            .collect())
    }

    /// A table with all its partitions or inheritance children. The name is as in SQL: `orders`,
    /// `sales.orders` or `"Mixed Case"`. One without a schema is looked for in `pg_catalog` and `public`.
    pub fn table(&self, name: &str) -> Result<Table> {
        Table::open(&self.catalog, &self.find_one(name)?, true)
    }

    /// A table without its inheritance children, like SQL's `ONLY`.
    pub fn table_only(&self, name: &str) -> Result<Table> {
        Table::open(&self.catalog, &self.find_one(name)?, false)
    }

    fn find_one(&self, name: &str) -> Result<Relation> {
        let pattern = Pattern::parse(name)?;
        if pattern.has_wildcards() {
            return Err(Error::invalid(format_args!(
                "{name} is a pattern, and one table's name is needed"
            )));
        }
        let mut relations = self.catalog.relations()?;
        relations.retain(|relation| relation.kind.has_rows());
        Ok(self.catalog.matching(&relations, &pattern, "table")?[0].clone())
    }
}

#[ext(DatabaseInternals)]
pub impl Database {
    fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Database").field(&self.name()).finish()
    }
}

//! A database as a DataFusion catalog.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::{CatalogProvider, SchemaProvider, TableProvider};
use datafusion::common::Result;
use pgsluice_catalog::{Relation, RelationKind};
use pgsluice_cluster::Database;

use crate::Failure;
use crate::engine::SECRETS;
use crate::error::external;
use crate::runtime::blocking;
use crate::scan::Provider;
use crate::tables::Tables;

/// Stands for all the schemas of a session's search path.
pub(crate) const SEARCH_PATH: &str = "(search path)";

/// A database's tables, to be registered in a DataFusion context.
///
/// Filters and limits are pushed down to indexes and partitions, and scans hold up no other task
/// of the Tokio runtime. The SQL is then DataFusion's own, and not PostgreSQL's as
/// in `pgsluice query`. Types that Arrow lacks, enums among them, come as text; `char(n)` has no padding;
/// plain `numeric` is `Decimal256(76, 30)`; infinite dates and times are the least and greatest numbers.
pub fn catalog(database: &Database) -> Arc<dyn CatalogProvider> {
    Arc::new(Schemas { tables: Tables::new(database), session: None })
}

#[derive(Clone)]
pub(crate) struct Schemas {
    pub(crate) tables: Arc<Tables>,
    /// In a session of ours: its search path, and whether it may not see passwords.
    pub(crate) session: Option<(Vec<String>, bool)>,
}

#[derive(Clone, Debug)]
struct Schema {
    catalog: Schemas,
    name: String,
}

impl fmt::Debug for Schemas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tables.catalog.fmt(f)
    }
}

impl Schemas {
    fn listed(&self) -> impl Iterator<Item = &Relation> {
        let is_listed = |relation: &&Relation| {
            relation.kind <= RelationKind::Sequence && relation.is_populated && relation.is_users()
        };
        self.tables.relations().unwrap_or_default().iter().filter(is_listed)
    }
}

impl CatalogProvider for Schemas {
    fn schema_names(&self) -> Vec<String> {
        let mut names: Vec<_> =
            self.listed().map(|relation| relation.name.schema.as_str().to_owned()).collect();
        names.dedup();
        names
    }

    fn schema(&self, name: &str) -> Option<Arc<dyn SchemaProvider>> {
        Some(Arc::new(Schema { catalog: self.clone(), name: name.to_owned() }))
    }
}

impl Schema {
    fn open(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        let (Schemas { tables, session }, own) = (&self.catalog, [self.name.clone()]);
        let path = session
            .as_ref()
            .filter(|_| self.name == SEARCH_PATH)
            .map_or(&own[..], |(path, _)| path);
        for schema in path {
            let Some(relation) =
                tables.find(schema, name).map_err(external)?.filter(|it| it.kind.has_rows())
            else {
                continue;
            };
            if matches!(session, Some((_, true)))
                && relation.name.is_system()
                && SECRETS.iter().any(|(table, _)| *table == name)
            {
                return Err(Failure::new(
                    "42501",
                    format_args!("permission denied for table {name}: it may hold passwords"),
                )
                .into());
            }
            return Ok(Some(Arc::new(Provider::in_arrow(tables, relation).map_err(external)?)));
        }
        Ok(None)
    }
}

#[async_trait]
impl SchemaProvider for Schema {
    fn table_names(&self) -> Vec<String> {
        let in_schema =
            self.catalog.listed().filter(|relation| relation.name.schema.as_str() == self.name);
        in_schema.map(|relation| relation.name.name.as_str().to_owned()).collect()
    }

    async fn table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        let (schema, name) = (self.clone(), name.to_owned());
        blocking(move || schema.open(&name)).await
    }

    fn table_exist(&self, name: &str) -> bool {
        self.catalog.tables.find(&self.name, name).is_ok_and(|found| found.is_some())
    }
}

//! A database as a DataFusion catalog.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::{CatalogProvider, SchemaProvider, TableProvider};
use datafusion::common::Result;
use pgsluice_base::{Remedy, remedy};
use pgsluice_catalog::{Pattern, Relation, RelationKind};
use pgsluice_cluster::Database;

use crate::Failure;
use crate::error::external;
use crate::functions::{self, Context};
use crate::runtime::blocking;
use crate::scan::{Provider, Shape};
use crate::tables::Tables;

/// Stands for all the schemas of a session's search path.
pub(crate) const SEARCH_PATH: &str = "(search path)";

/// A database's tables, to be registered in a DataFusion context.
///
/// Filters and limits are pushed down to indexes and partitions, and scans hold up no other task
/// of the Tokio runtime. The SQL is then DataFusion's own, with none of the steps that make `pgsluice query` agree
/// with PostgreSQL. Types that Arrow lacks, enums among them, come as text; `char(n)` has no padding;
/// plain `numeric` is `Decimal256(76, 30)`; infinite dates and times are the least and greatest numbers.
pub fn catalog(database: &Database) -> Arc<dyn CatalogProvider> {
    Arc::new(Schemas { tables: Tables::new(database), shape: Shape::default(), context: None })
}

#[derive(Clone)]
pub(crate) struct Schemas {
    pub(crate) tables: Arc<Tables>,
    pub(crate) shape: Shape,
    /// Only a session of ours has one.
    pub(crate) context: Option<Arc<Context>>,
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
        let Schemas { tables, shape, context } = &self.catalog;
        let schemas = match context.as_ref().filter(|_| self.name == SEARCH_PATH) {
            Some(context) => context.settings().search_path(),
            None => vec![self.name.clone()],
        };
        for schema in &schemas {
            if let Some(relation) = tables
                .find(schema, name)
                .map_err(external)?
                .filter(|relation| relation.kind.has_rows())
            {
                return Ok(Some(Arc::new(
                    Provider::new(tables, relation, *shape).map_err(external)?,
                )));
            }
        }
        match context {
            Some(context) if name == functions::POOL_VIEW => {
                functions::pool_view(context).map(Some)
            }
            // DataFusion looks for a table of a function's name too.
            Some(_) if !functions::TABLE_FUNCTIONS.contains(&name) => {
                let relations = tables.relations().map_err(external)?;
                let schema = Some(self.name.as_str()).filter(|schema| *schema != SEARCH_PATH);
                let quoted = |part: &str| format!("\"{}\"", part.replace('"', "\"\""));
                let pattern =
                    schema.into_iter().chain([name]).map(quoted).collect::<Vec<_>>().join(".");
                let absence = tables.catalog.no_match(
                    &Pattern::parse(&pattern).map_err(external)?,
                    "table",
                    relations.iter().filter(|relation| relation.kind.has_rows()),
                );
                Err(Failure::new("42P01", format_args!("relation {name:?} does not exist"))
                    .with_hint(remedy![
                        format!("{absence}; "),
                        Remedy::from_iter(absence.remedy().cloned())
                    ])
                    .into())
            }
            _ => Ok(None),
        }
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

//! A table as DataFusion sees it.
//!
//! Every filter that is pushed down is checked again on the rows: by the `quals`, or else above the
//! scan. An index or a pruned partition can therefore only save work.

mod access;
mod batches;
mod built_keys;
mod exec;
mod explain;
mod filters;
pub(crate) mod join_keys;

mod order;
mod plan;

mod resting;
mod reuse;
mod worker;

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Result;
use datafusion::datasource::{TableType, provider_as_source, source_as_provider};
use datafusion::logical_expr::{
    Expr, LogicalPlan, LogicalPlanBuilder, TableProviderFilterPushDown, TableScan,
};
use datafusion::physical_plan::ExecutionPlan;
use pgsluice_access::Qual;
use pgsluice_catalog::Relation;
use pgsluice_cluster::{ColumnInternals, TableInternals};
use pgsluice_format::type_oid;
use pgsluice_io::Interrupt;
use pgsluice_values::Type;

pub(crate) use self::batches::MAX_BATCH_ROWS;
pub(crate) use self::exec::ScanExec;
use self::filters::Filter;
use self::order::SortKey;
pub(crate) use self::order::offer_orders;
use self::plan::{Order, Plan};
pub(crate) use self::reuse::Reuse;
use crate::error::external;
use crate::runtime::blocking;
use crate::settings::Settings;
use crate::tables::{Opened, Tables};
use crate::values::{self, Kind, SYSTEM_COLUMNS, Tag};

const SECRETS: [(&str, &str); 3] = [
    ("pg_authid", "rolpassword"),
    ("pg_user_mapping", "umoptions"),
    ("pg_subscription", "subconninfo"),
];

/// Which columns tables have.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Shape {
    pub(crate) uses_ranks: bool,
    pub(crate) has_system_columns: bool,
    pub(crate) hides_secrets: bool,
}

/// What is made of a stored value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// What queries compute with.
    Value,
    /// Exactly what PostgreSQL shows.
    Text,
    Json,
    /// Its bytes, as they are stored.
    Stored,
    /// How many decimal places a `numeric` shows.
    Scale,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    /// By its place in the table.
    Column(usize, Form),
    /// By its place in `SYSTEM_COLUMNS`.
    System(usize),
}

#[derive(Clone)]
pub(crate) struct Provider {
    tables: Arc<Tables>,
    root: Arc<Opened>,
    schema: SchemaRef,
    sources: Vec<Source>,
    /// An order that the query has use for, and how many rows it wants in it.
    wanted_order: (Vec<SortKey>, Option<usize>),
}

impl Provider {
    pub(crate) fn new(
        tables: &Arc<Tables>,
        relation: &Relation,
        shape: Shape,
    ) -> pgsluice_base::Result<Self> {
        let (root, mut fields, mut sources) =
            (tables.open(relation, true)?, Vec::new(), Vec::new());
        for (position, column) in root.table.columns().iter().enumerate() {
            if !(shape.hides_secrets
                && relation.name.is_system()
                && SECRETS.contains(&(root.table.name(), column.name())))
            {
                fields.push(values::field(&tables.catalog, column, shape.uses_ranks)?);
                sources.push(Source::Column(position, Form::Value));
            }
        }
        for (index, name) in SYSTEM_COLUMNS.iter().enumerate().filter(|_| shape.has_system_columns)
        {
            fields.push(match index {
                0 => Tag::new(Kind::Tid, type_oid::TID, -1).field(name, DataType::Utf8),
                _ => Tag::new(Kind::Native, type_oid::XID, -1).field(name, DataType::UInt32),
            });
            sources.push(Source::System(index));
        }
        // They are not stored. Leaving them out would make `*` wrong without a word.
        for name in root.table.virtual_columns().iter().filter(|_| shape.uses_ranks) {
            fields.push(
                Tag::new(Kind::Unknown, type_oid::TEXT, -1).field(name.as_str(), DataType::Utf8),
            );
            sources.push(Source::Column(usize::MAX, Form::Value));
        }
        Ok(Self {
            tables: tables.clone(),
            root,
            schema: Arc::new(Schema::new(fields)),
            sources,
            wanted_order: (Vec::new(), None),
        })
    }

    pub(crate) fn of(scan: &TableScan) -> Option<Self> {
        source_as_provider(&scan.source).ok()?.downcast_ref::<Self>().cloned()
    }

    fn filter(&self, expr: &Expr) -> Option<Filter> {
        let (field, key) = filters::key_of(expr, &self.schema)?;
        let key = match self.stored_column(field.name()) {
            Some((_, ty)) => filters::stored(&key, ty, self.tables.catalog.encoding)?,
            None => filters::stored_tids(&key).filter(|_| field.name() == "ctid")?,
        };
        Some(Filter { column: field.name().clone(), key })
    }

    /// Its place in the table, and its type.
    fn stored_column(&self, name: &str) -> Option<(usize, &Type)> {
        let source = self.sources[self.schema.index_of(name).ok()?];
        let Source::Column(position, Form::Value) = source else { return None };
        Some((position, self.root.table.columns().get(position)?.ty()))
    }

    /// The column's place in the table and its qual, if the test can be made on stored bytes.
    fn qual(&self, filter: &Filter) -> Option<(usize, Qual)> {
        let (position, ty) = self.stored_column(&filter.column)?;
        Some((position, Qual::new(ty, filter.key.clone())?))
    }

    pub(crate) fn is_system_column(&self, index: usize) -> bool {
        matches!(self.sources.get(index), Some(Source::System(_)))
    }

    /// The scan with one more column, which is another form of one that it has.
    pub(crate) fn with_twin(
        scan: &TableScan,
        index: usize,
        form: Form,
        name: &str,
    ) -> Option<LogicalPlan> {
        let mut provider = Self::of(scan).filter(|_| scan.projection.is_none())?;
        let Source::Column(position, Form::Value) = *provider.sources.get(index)? else {
            return None;
        };
        let field = Arc::new(Field::new(
            name,
            match form {
                Form::Scale => DataType::Int32,
                Form::Stored => DataType::Binary,
                _ => DataType::Utf8,
            },
            true,
        ));
        provider.schema = Arc::new(Schema::new(
            provider.schema.fields().iter().cloned().chain([field]).collect::<Vec<FieldRef>>(),
        ));
        provider.sources.push(Source::Column(position, form));
        LogicalPlanBuilder::scan(
            scan.table_name.clone(),
            provider_as_source(Arc::new(provider)),
            None,
        )
        .and_then(LogicalPlanBuilder::build)
        .ok()
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.root.table.fmt(f)
    }
}

#[async_trait]
impl TableProvider for Provider {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| match self.filter(filter) {
            Some(test) if self.qual(&test).is_some() => TableProviderFilterPushDown::Exact,
            Some(_) => TableProviderFilterPushDown::Inexact,
            None => TableProviderFilterPushDown::Unsupported,
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let order = Order {
            projection: projection.cloned().unwrap_or_else(|| (0..self.sources.len()).collect()),
            filters: filters.iter().filter_map(|filter| self.filter(filter)).collect(),
            limit,
            threads: state.config().target_partitions(),
            settings: state.config().get_extension::<Settings>().unwrap_or_default(),
            reuse: state.config().get_extension(),
        };
        let provider = self.clone();
        let plan = move || {
            Plan::new(&provider, order)
                .and_then(|plan| ScanExec::new(plan.into(), Interrupt::current()))
                .map_err(external)
        };
        Ok(Arc::new(blocking(plan).await?))
    }
}

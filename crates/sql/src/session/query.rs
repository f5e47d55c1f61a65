//! Plans and runs a query.

use std::sync::Arc;
use std::time::Instant;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::Dialect;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::Optimizer;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::display::DisplayableExecutionPlan;
use datafusion::physical_plan::metrics::MetricType;
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use datafusion::prelude::{SQLOptions, SessionConfig};
use datafusion::sql::sqlparser::ast;
use futures::StreamExt;
use pgsluice_format::type_oid;
use pgsluice_io::Interrupt;

use super::Session;
use crate::catalog::{SEARCH_PATH, Schemas};
use crate::conform::conform;
use crate::error::OUT_OF_MEMORY;
use crate::functions::{self, Context};
use crate::present::present;
use crate::runtime::{RaiseOnDrop, interruptible};
use crate::scan::{MAX_BATCH_ROWS, Reuse, Shape, join_keys, offer_orders};
use crate::values::type_oid_of;
use crate::{Destination, Failure, OutputColumn, ResultStream, Statement, stack, syntax};

pub(super) const PLAN_COLUMN: &str = "QUERY PLAN";
/// A thread then has room for 32 batches of rows of 2 kB, the most that are usually left in a page.
const MEMORY_PER_BATCH_ROW: usize = 64 << 10;

pub(super) fn state(context: &Arc<Context>) -> SessionState {
    let thread_bytes = context.engine.memory_bytes as usize / context.engine.threads;
    let mut config = SessionConfig::new()
        .with_batch_size((thread_bytes / MEMORY_PER_BATCH_ROW).clamp(64, MAX_BATCH_ROWS))
        .with_default_catalog_and_schema(context.tables.catalog.name(), SEARCH_PATH)
        .with_create_default_catalog_and_schema(false)
        .with_information_schema(true);
    let options = config.options_mut();
    options.sql_parser.dialect = Dialect::PostgreSQL;
    options.sql_parser.parse_float_as_decimal = true;
    options.sql_parser.map_string_types_to_utf8view = false;
    options.sql_parser.enable_subquery_sort_elimination = false;
    options.execution.time_zone = Some("UTC".into());
    // It would take the metadata of a rewritten expression for a fault.
    options.execution.skip_physical_aggregate_schema_check = true;
    // `memory` sees to it that a merge has room, as long as batches are small beside the limit.
    options.execution.sort_spill_reservation_bytes = 0;
    // Scans take what they need from `scan::join_keys`.
    options.optimizer.enable_dynamic_filter_pushdown = false;
    options.optimizer.enable_join_dynamic_filter_pushdown = false;
    // A table that all threads share spares the other side its repartitioning.
    options.optimizer.hash_join_single_partition_threshold = 8 << 20;
    options.optimizer.hash_join_single_partition_threshold_rows = 512 << 10;
    // Scans are parallel themselves, and dealing out their batches would lose an order.
    options.optimizer.enable_round_robin_repartition = false;
    options.optimizer.prefer_existing_sort = true;
    // That rule would remove the `OFFSET 0` that keeps a subquery's order.
    let rules = Optimizer::new()
        .rules
        .into_iter()
        .filter(|rule| rule.name() != "eliminate_limit")
        .collect();
    let builder = SessionStateBuilder::new()
        .with_config(config)
        .with_runtime_env(context.engine.resources.clone())
        .with_default_features()
        .with_optimizer_rules(rules)
        .with_type_planner(Arc::new(syntax::Types));
    functions::register(builder, context).build()
}

fn has_hash_join(plan: &Arc<dyn ExecutionPlan>) -> bool {
    plan.name() == "HashJoinExec" || plan.children().into_iter().any(has_hash_join)
}

/// A join can give rows without end and never ask a scan for more, and so would not see a cancel.
fn with_yielding_joins(
    plan: Arc<dyn ExecutionPlan>,
) -> datafusion::error::Result<Arc<dyn ExecutionPlan>> {
    let wrap = |node: Arc<dyn ExecutionPlan>| {
        Ok(match node.name().ends_with("JoinExec") {
            true => Transformed::yes(Arc::new(CooperativeExec::new(node)) as _),
            false => Transformed::no(node),
        })
    };
    Ok(plan.transform_up(wrap)?.data)
}

impl Session {
    async fn bare_plan(&mut self, mut query: ast::Query) -> Result<LogicalPlan, Failure> {
        let (context, settings) = (&self.context, self.context.settings());
        let shape = Shape {
            uses_ranks: true,
            has_system_columns: syntax::rewrite(&mut query)?,
            hides_secrets: context.engine.hides_secrets,
        };
        let catalog =
            Schemas { tables: context.tables.clone(), shape, context: Some(context.clone()) };
        self.state
            .catalog_list()
            .register_catalog(context.tables.catalog.name().to_owned(), Arc::new(catalog));
        let config = self.state.config_mut();
        config.options_mut().execution.target_partitions =
            settings.workers.map_or(usize::MAX, |workers| workers + 1).min(context.engine.threads);
        config.set_extension(settings);
        self.state.mark_start_execution();
        let statement = datafusion::sql::parser::Statement::Statement(Box::new(
            ast::Statement::Query(Box::new(query)),
        ));
        let plan = self.state.statement_to_plan(statement).await?;
        SQLOptions::new()
            .with_allow_ddl(false)
            .with_allow_dml(false)
            .with_allow_statements(false)
            .verify_plan(&plan)?;
        Ok(plan)
    }

    pub(super) async fn logical_plan(
        &mut self,
        query: ast::Query,
        destination: Destination,
    ) -> Result<(LogicalPlan, Vec<OutputColumn>), Failure> {
        let plan = conform(self.bare_plan(query).await?)?;

        Ok(present(&self.context.tables.catalog, plan, destination)?)
    }

    /// The OID of each parameter's type, as far as the statement tells.
    pub async fn parameter_types(&mut self, statement: &Statement) -> Result<Vec<u32>, Failure> {
        let infer = async {
            Ok(match statement.parse()? {
                ast::Statement::Query(query) if statement.parameter_count() > 0 => {
                    let plan = self.bare_plan(*query).await.ok();
                    plan.and_then(|plan| plan.get_parameter_types().ok())
                }
                _ => None,
            })
        };
        let inferred = stack::with_room_for(statement, infer).await?;
        let type_of = |number: usize| {
            Some(type_oid_of(inferred.as_ref()?.get(&format!("${number}"))?.as_ref()?))
        };
        Ok((1..=statement.parameter_count())
            .map(|number| type_of(number).unwrap_or(type_oid::TEXT))
            .collect())
    }

    async fn start(
        &self,
        plan: &LogicalPlan,
        columns: &[OutputColumn],
        uses_hash_joins: bool,
    ) -> (Option<Arc<dyn ExecutionPlan>>, Result<ResultStream, Failure>) {
        let mut state = self.state.clone();
        state.config_mut().options_mut().optimizer.prefer_hash_join = uses_hash_joins;
        if let Some(Ok(reuse)) = self.is_on_last_statement.then(|| Reuse::in_last_statement(plan)) {
            state.config_mut().set_extension(Arc::new(reuse));
        }
        let (running, planner) = (RaiseOnDrop(Interrupt::current().inner()), state.query_planner());
        let planned = interruptible(&running.0, planner.create_physical_plan(plan, &state)).await;
        let physical =
            match planned.and_then(join_keys::pass_to_scans).and_then(with_yielding_joins) {
                Ok(physical) => physical,
                Err(error) => return (None, Err(error.into())),
            };
        let rows = async {
            stack::check_depth(&physical)?;
            let mut batches = execute_stream(physical.clone(), state.task_ctx())?;
            let first = batches
                .next()
                .await
                .transpose()?
                .unwrap_or_else(|| RecordBatch::new_empty(physical.schema()));
            let cluster = self.context.engine.cluster.clone();
            let last = futures::stream::once(async move {
                drop(running);
                cluster.check_unchanged().err().map(|error| Err(error.into()))
            });
            let rest = batches.map(|batch| Ok(batch?)).chain(last.filter_map(std::future::ready));
            Ok(ResultStream {
                columns: columns.to_vec(),
                batches: futures::stream::iter([Ok(first)]).chain(rest).boxed(),
            })
        };
        let rows = rows.await;
        (Some(physical), rows)
    }

    /// A hash join cannot spill. If one runs out of memory before the first row, the query starts
    /// again with joins that sort.
    async fn execute(
        &mut self,
        query: ast::Query,
        destination: Destination,
    ) -> Result<(Option<Arc<dyn ExecutionPlan>>, ResultStream), Failure> {
        let (plan, columns) = self.logical_plan(query, destination).await?;
        let plan = offer_orders(self.state.optimize(&plan)?)?;
        let (physical, rows) = match self.start(&plan, &columns, true).await {
            (Some(physical), Err(failure))
                if failure.0.sqlstate() == OUT_OF_MEMORY && has_hash_join(&physical) =>
            {
                drop(physical);
                self.start(&plan, &columns, false).await
            }
            started => started,
        };
        Ok((physical, rows?))
    }

    pub(super) async fn query(
        &mut self,
        query: ast::Query,
        destination: Destination,
    ) -> Result<ResultStream, Failure> {
        Ok(self.execute(query, destination).await?.1)
    }

    pub(super) async fn explain(
        &mut self,
        query: ast::Query,
        analyzes: bool,
    ) -> Result<ResultStream, Failure> {
        let start = Instant::now();
        let text = if analyzes {
            let (physical, mut rows) = self.execute(query, Destination::Text).await?;
            while rows.next().await?.is_some() {}
            drop(rows);
            let physical = physical.expect("it has run");
            let shown = DisplayableExecutionPlan::with_metrics(&*physical)
                .set_metric_types(vec![MetricType::Summary]);
            format!(
                "{}Execution Time: {:.3} ms",
                shown.indent(false),
                start.elapsed().as_secs_f64() * 1e3
            )
        } else {
            let plan = self.logical_plan(query, Destination::Text).await?.0;
            let plan = offer_orders(self.state.optimize(&plan)?)?;
            let physical =
                self.state.query_planner().create_physical_plan(&plan, &self.state).await?;
            DisplayableExecutionPlan::new(&*physical).indent(false).to_string()
        };
        let lines = text.lines().map(|line| {
            vec![Some(line.replace(", metrics=[]", "").replace(char::is_control, "#"))]
        });
        Ok(ResultStream::of_text(&[PLAN_COLUMN], &lines.collect::<Vec<_>>()))
    }
}

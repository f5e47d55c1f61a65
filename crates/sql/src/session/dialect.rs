//! A query that only DataFusion's grammar accepts runs in plain DataFusion, with its meanings.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::config::Dialect;
use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::{DataFrame, SQLOptions, SessionConfig, SessionContext};
use datafusion::sql::sqlparser::ast::Statement;
use datafusion::sql::sqlparser::dialect::PostgreSqlDialect;
use datafusion::sql::sqlparser::parser::Parser;
use futures::{StreamExt, TryStreamExt};
use pgsluice_datum::Env;
use pgsluice_functions::{array_of, carrier};

use crate::catalog::{SEARCH_PATH, Schemas};
use crate::functions::{Context, datums_of, type_of};
use crate::present::batch_of;
use crate::{Failure, OutputColumn, ResultStream, stack};

/// Its planner is not linear, cannot be cancelled, and recurses without a limit.
const MAX_BYTES: usize = 8 << 10;
const MAX_NESTING: usize = 14;
const PLANNING_BYTES: usize = 128 << 20;

pub(super) fn accepts(text: &str) -> bool {
    let parse = || {
        Parser::new(&PostgreSqlDialect {})
            .with_recursion_limit(MAX_NESTING)
            .try_with_sql(text)?
            .parse_statements()
    };
    text.len() <= MAX_BYTES
        && stack::with_room(|| matches!(parse().as_deref(), Ok([Statement::Query(_)])))
}

async fn with_room<T>(work: impl Future<Output = T>) -> T {
    let mut work = Box::pin(work);
    std::future::poll_fn(|task| stacker::grow(PLANNING_BYTES, || work.as_mut().poll(task))).await
}

async fn frame(context: &Context, text: &str) -> Result<DataFrame, Failure> {
    let (engine, database) = (&context.engine, context.tables.catalog.name());
    let mut config = SessionConfig::new()
        .with_target_partitions(engine.threads)
        .with_default_catalog_and_schema(database, SEARCH_PATH);
    let options = config.options_mut();
    (options.sql_parser.dialect, options.sql_parser.parse_float_as_decimal) =
        (Dialect::PostgreSQL, true);
    options.execution.time_zone = Some("UTC".into());
    let state = SessionStateBuilder::new()
        .with_config(config)
        .with_runtime_env(engine.resources.clone())
        .with_default_features();
    let session = SessionContext::new_with_state(state.build());
    session.register_catalog(
        database,
        Arc::new(Schemas {
            tables: context.tables.clone(),
            session: Some((context.search_path(), engine.hides_secrets)),
        }),
    );
    // They would make a list of any size before it could be refused.
    ["array_repeat", "array_resize", "range", "generate_series", "repeat", "lpad", "rpad"]
        .into_iter()
        .for_each(|name| session.deregister_udf(name));
    let only_queries =
        SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
    Ok(with_room(session.sql_with_options(text, only_queries)).await?)
}

fn columns_of(env: &Env, frame: &DataFrame) -> Result<Vec<OutputColumn>, Failure> {
    frame
        .schema()
        .fields()
        .iter()
        .map(|field| Ok(OutputColumn::new(field.name(), &type_of(env, field.data_type())?, -1)))
        .collect()
}

pub(super) async fn columns(
    context: &Context,
    env: &Env,
    text: &str,
) -> Result<Vec<OutputColumn>, Failure> {
    columns_of(env, &frame(context, text).await?)
}

pub(super) async fn run(context: &Context, env: &Env, text: &str) -> Result<ResultStream, Failure> {
    let frame = frame(context, text).await?;
    context.notify("NOTICE", "this statement is not PostgreSQL's SQL, so it runs in DataFusion's dialect, with DataFusion's meanings".into());
    let (columns, mut batches) =
        (columns_of(env, &frame)?, with_room(frame.execute_stream()).await?);
    let first =
        batches.try_next().await?.unwrap_or_else(|| RecordBatch::new_empty(batches.schema()));
    let (own_env, carriers) =
        (env.clone(), columns.iter().map(|it| carrier(&it.ty, -1)).collect::<Vec<_>>());
    let carried = futures::stream::iter([Ok(first)]).chain(batches).map(move |batch| {
        let batch = batch?;
        let arrays = batch.columns().iter().zip(&carriers).map(|(values, carrier)| {
            array_of(carrier, datums_of(&own_env, values)?.into_iter().map(Ok))
        });
        Ok(batch_of(arrays.collect::<Result<_, _>>()?, batch.num_rows()))
    });
    Ok(ResultStream::new(env, columns, carried.boxed()))
}

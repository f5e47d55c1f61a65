//! One client's state, and the running of its statements.

mod query;

use std::sync::Arc;

use datafusion::execution::SessionState;
use datafusion::sql::sqlparser::ast::{self, Reset, Set};
use parking_lot::Mutex;
use pgsluice_pool::PoolInternals;

use crate::functions::Context;
use crate::settings::Settings;
use crate::{Destination, Engine, Failure, OutputColumn, ResultStream, Statement, describe, stack};

pub enum Outcome {
    /// With PostgreSQL's tag for it.
    Done(String),
    Rows(ResultStream),
}

/// The data never changes, so a transaction is only what its client expects to be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transaction {
    None,
    Open,
    Failed,
}

pub struct Session {
    pub(crate) context: Arc<Context>,
    state: SessionState,
    pub transaction: Transaction,
    defaults: Arc<Settings>,
    /// Nothing will use the pool after this statement, so its scans need not fill it.
    pub is_on_last_statement: bool,
}

impl Session {
    pub fn new(engine: &Arc<Engine>, database: &str) -> Result<Self, Failure> {
        let (mut settings, (concurrency, combine_bytes)) =
            (Settings::default(), engine.cluster.pool().io_limits());
        settings.define("server_version", format!("{}.0", engine.cluster.version()));
        settings.define("server_version_num", format!("{}0000", engine.cluster.version()));
        settings.define("max_parallel_workers_per_gather", (engine.threads - 1).to_string());
        settings.define("effective_io_concurrency", concurrency.to_string());
        settings.define("io_combine_limit", format!("{}kB", combine_bytes >> 10));
        let defaults = Arc::new(settings);
        let context = Arc::new(Context {
            engine: engine.clone(),
            tables: engine.tables(database)?,
            settings: Mutex::new(defaults.clone()),
        });
        Ok(Self {
            state: query::state(&context),
            context,
            transaction: Transaction::None,
            defaults,
            is_on_last_statement: false,
        })
    }

    pub fn database(&self) -> &str {
        self.context.tables.catalog.name()
    }

    pub fn set(&self, name: &str, value: Option<&str>) -> Result<(), Failure> {
        Arc::make_mut(&mut self.context.settings.lock()).set(name, value)
    }

    /// Those that a client is told of when it logs in.
    pub fn reported_settings(&self) -> Result<Vec<(&'static str, String)>, Failure> {
        let others = ["server_version", "application_name", "session_authorization"];
        let names = crate::settings::FIXED.iter().map(|(name, _)| *name).chain(others);
        names.map(|name| Ok((name, self.context.settings().show(name)?))).collect()
    }

    pub async fn run(
        &mut self,
        statement: &Statement,
        destination: Destination,
    ) -> Result<Outcome, Failure> {
        stack::with_room_for(statement, self.dispatch(statement, destination)).await
    }

    async fn dispatch(
        &mut self,
        statement: &Statement,
        destination: Destination,
    ) -> Result<Outcome, Failure> {
        let verb = statement.verb();
        let done = |tag: &str| Ok(Outcome::Done(tag.to_owned()));
        if self.transaction == Transaction::Failed
            && !["COMMIT", "END", "ROLLBACK", "ABORT"].contains(&verb.as_str())
        {
            return Err(Failure::new(
                "25P02",
                "current transaction is aborted, commands ignored until end of transaction block",
            ));
        }
        if let Some(rows) = describe::answer_psql(&self.context, statement)? {
            return Ok(Outcome::Rows(rows));
        }
        match statement.parse()? {
            ast::Statement::Query(query) => {
                self.query(*query, destination).await.map(Outcome::Rows)
            }
            ast::Statement::Explain { analyze, statement, options, .. } => {
                let is_on = |option: &ast::UtilityOption| {
                    option.arg.as_ref().is_none_or(|arg| {
                        !["false", "off", "0"].contains(&arg.to_string().to_lowercase().as_str())
                    })
                };
                let analyzes = analyze
                    || options.iter().flatten().any(|option| {
                        option.name.value.eq_ignore_ascii_case("analyze") && is_on(option)
                    });
                let ast::Statement::Query(query) = *statement else {
                    return Err(crate::syntax::read_only("that statement"));
                };
                self.explain(*query, analyzes).await.map(Outcome::Rows)
            }
            ast::Statement::ShowVariable { variable } => {
                let name = show_name(&variable);
                Ok(Outcome::Rows(ResultStream::of_text(
                    &[&name],
                    &[vec![Some(self.context.settings().show(&name)?)]],
                )))
            }
            ast::Statement::Set(set) => self.apply(set).and_then(|()| done("SET")),
            ast::Statement::Reset(ast::ResetStatement {
                reset: Reset::ConfigurationParameter(name),
            }) => self.set(&name.to_string(), None).and_then(|()| done("RESET")),
            ast::Statement::Reset(_) | ast::Statement::Discard { .. } => {
                *self.context.settings.lock() = self.defaults.clone();
                done(if verb == "RESET" { "RESET" } else { "DISCARD ALL" })
            }
            ast::Statement::StartTransaction { .. }
            | ast::Statement::Rollback { savepoint: Some(_), .. } => {
                self.transaction = Transaction::Open;
                done(if verb == "START" { "START TRANSACTION" } else { &verb })
            }
            ast::Statement::Commit { .. } if self.transaction != Transaction::Failed => {
                self.transaction = Transaction::None;
                done("COMMIT")
            }
            ast::Statement::Commit { .. } | ast::Statement::Rollback { .. } => {
                self.transaction = Transaction::None;
                done("ROLLBACK")
            }
            ast::Statement::Savepoint { .. } | ast::Statement::ReleaseSavepoint { .. } => {
                done(&verb)
            }
            ast::Statement::Deallocate { name, .. } => done(&format!(
                "DEALLOCATE {}",
                if name.value.eq_ignore_ascii_case("all") { "ALL" } else { &name.value }
            )),
            _ => Err(Failure::unsupported(format_args!("{verb} is not supported"))
                .with_hint("there are SELECT, EXPLAIN, SET, SHOW and RESET")),
        }
    }

    fn apply(&self, set: Set) -> Result<(), Failure> {
        let word = |value: &ast::Expr| match value {
            ast::Expr::Identifier(ident) if ident.quote_style.is_none() => {
                ident.value.to_lowercase()
            }
            other => other.to_string().trim_matches(['\'', '"']).to_owned(),
        };
        let (name, value) = match set {
            Set::SingleAssignment { variable, values, .. } => {
                (variable.to_string(), values.iter().map(word).collect::<Vec<_>>().join(", "))
            }
            Set::SetTimeZone { value, .. } => ("TimeZone".into(), word(&value)),
            Set::SetNames { charset_name, .. } => ("client_encoding".into(), charset_name.value),
            Set::SetTransaction { .. } => return Ok(()),
            _ => return Err(Failure::unsupported("this form of SET is not supported")),
        };
        self.set(&name, Some(value.as_str()).filter(|value| *value != "default"))
    }

    /// The columns that the statement gives, if it gives any, found without running it.
    pub async fn columns(
        &mut self,
        statement: &Statement,
    ) -> Result<Option<Vec<OutputColumn>>, Failure> {
        let find = async {
            Ok(match statement.parse()? {
                ast::Statement::Query(query) => {
                    Some(self.logical_plan(*query, Destination::Text).await?.1)
                }
                ast::Statement::Explain { .. } => {
                    Some(vec![OutputColumn::text(query::PLAN_COLUMN)])
                }
                ast::Statement::ShowVariable { variable } => {
                    Some(vec![OutputColumn::text(&show_name(&variable))])
                }
                _ => None,
            })
        };
        stack::with_room_for(statement, find).await
    }
}

fn show_name(words: &[ast::Ident]) -> String {
    let name = words.iter().map(|word| word.value.to_lowercase()).collect::<Vec<_>>().join("_");
    name.replace("time_zone", "timezone").replace("isolation_level", "isolation")
}

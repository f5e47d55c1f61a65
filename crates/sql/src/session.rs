//! One client's state, and the running of its statements.

mod cursors;
mod dialect;
mod prepared;
mod transaction;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use pgsluice_bind::Statement;
use pgsluice_datum::{Datum, Env, Settings};
use pgsluice_io::Interrupt;

use self::cursors::Cursor;
pub use self::prepared::Prepared;
use self::prepared::Text;
use self::transaction::Level;
pub use self::transaction::Transaction;
use crate::execute::Request;
use crate::functions::{Context, Values};
use crate::results::Timer;
use crate::runtime::{RaiseOnDrop, interruptible};
use crate::{Engine, Failure, ResultStream, settings};

const PLAN_COLUMN: &str = "QUERY PLAN";
const ALL_SETTINGS: [&str; 3] = ["name", "setting", "description"];

pub enum Outcome {
    /// With PostgreSQL's tag for it.
    Done(String),
    /// With the first word of the tag. `is_binary` is a binary cursor's wish.
    Rows { rows: ResultStream, tag: &'static str, is_binary: bool },
    /// With the options of `COPY`.
    Copy(ResultStream, Vec<(String, Vec<String>)>),
}

pub struct Session {
    pub(crate) context: Arc<Context>,
    transaction: Transaction,
    /// The transaction, which may be an implicit one, and then its savepoints.
    levels: Vec<Level>,
    level_count: u64,
    transaction_start: i64,
    defaults: Arc<Settings>,
    prepared: HashMap<String, Arc<Prepared>>,
    cursors: HashMap<String, Cursor>,
    /// Nothing will use the pool after this statement, so its scans need not fill it.
    pub is_on_last_statement: bool,
}

fn selected(rows: ResultStream, tag: &'static str) -> Outcome {
    Outcome::Rows { rows, tag, is_binary: false }
}

pub(crate) fn read_only(what: &str) -> Failure {
    let hint = if what == "COPY" {
        "use COPY ... TO STDOUT, psql's \\copy, or pgsluice export"
    } else {
        "load the table into a server with pgsluice dump"
    };
    Failure::new("25006", format_args!("cannot execute {what}: the cluster is read-only"))
        .with_hint(hint)
}

impl Session {
    pub fn new(engine: &Arc<Engine>, database: &str) -> Result<Self, Failure> {
        let defaults = Arc::new(settings::defaults(engine));
        let settings = Mutex::new(Values { current: defaults.clone(), lasting: defaults.clone() });
        Ok(Self {
            context: Arc::new(Context {
                engine: engine.clone(),
                tables: engine.tables(database)?,
                settings,
                notices: Mutex::default(),
                cursors: Mutex::default(),
            }),
            transaction: Transaction::None,
            levels: Vec::new(),
            level_count: 0,
            transaction_start: 0,
            defaults,
            prepared: HashMap::new(),
            cursors: HashMap::new(),
            is_on_last_statement: false,
        })
    }

    pub fn database(&self) -> &str {
        self.context.tables.catalog.name()
    }

    /// For a client's first wishes, to which `RESET` then goes back.
    pub fn set_default(&mut self, name: &str, value: &str) -> Result<(), Failure> {
        self.context.set(name, value, false)?;
        self.defaults = self.context.settings();
        Ok(())
    }

    /// Those that a client is told of.
    pub fn reported_settings(&self) -> Vec<(&'static str, String)> {
        let all = self.context.settings();
        settings::REPORTED
            .iter()
            .map(|name| (*name, all.get(name).unwrap_or_default().to_owned()))
            .collect()
    }

    /// Each with its severity.
    pub fn take_notices(&self) -> Vec<(&'static str, String)> {
        std::mem::take(&mut self.context.notices.lock().waiting)
    }

    pub(crate) fn env(&mut self) -> Env {
        self.begin_implicitly();
        let mut env = self.context.env();
        env.transaction_start = self.transaction_start;
        env
    }

    pub async fn run(&mut self, prepared: &Prepared, values: &[Datum]) -> Result<Outcome, Failure> {
        self.check_not_failed(prepared)?;
        let running = RaiseOnDrop(Interrupt::current().inner());
        let env = running.0.cover(|| self.env());
        let timer = settings::timeout(&env.settings).map(|time| Timer::start(time, &running.0));
        let (interrupt, mut running) = (running.0.clone(), Some(running));
        self.list_cursors();
        let work = async {
            let again = self.bound_again(&env, prepared).await?;
            let prepared = again.as_deref().unwrap_or(prepared);
            match &prepared.text {
                Text::Empty => Ok(Outcome::Done(String::new())),
                Text::Foreign(text) => {
                    Ok(selected(dialect::run(&self.context, &env, text).await?, "SELECT"))
                }
                Text::Parsed(statement) => {
                    self.dispatch(&env, statement, prepared, values, &mut running).await
                }
            }
        };
        let mut outcome = Timer::limit(timer.as_ref(), interruptible(&interrupt, work)).await?;
        if let Outcome::Rows { rows, .. } | Outcome::Copy(rows, _) = &mut outcome
            && rows.running.is_none()
        {
            (rows.timer, rows.running) = (timer, running);
        }
        Ok(outcome)
    }

    async fn request(
        &mut self,
        env: &Env,
        prepared: &Prepared,
        values: &[Datum],
    ) -> Result<Request, Failure> {
        Ok(Request {
            context: self.context.clone(),
            env: env.clone(),
            plan: prepared.plan(env, values).await?,
            is_last: self.is_on_last_statement,
            has_gone_ahead: Arc::default(),
        })
    }

    async fn rows(
        &mut self,
        env: &Env,
        prepared: &Prepared,
        values: &[Datum],
    ) -> Result<ResultStream, Failure> {
        let batches = self.request(env, prepared, values).await?.batches().await?;
        Ok(ResultStream::new(env, prepared.query_columns().into(), batches))
    }

    async fn dispatch(
        &mut self,
        env: &Env,
        statement: &Statement,
        prepared: &Prepared,
        values: &[Datum],
        running: &mut Option<RaiseOnDrop>,
    ) -> Result<Outcome, Failure> {
        let tag = match statement {
            Statement::Query(_) => {
                return Ok(selected(self.rows(env, prepared, values).await?, "SELECT"));
            }
            Statement::CopyTo { options, .. } => {
                return Ok(Outcome::Copy(self.rows(env, prepared, values).await?, options.clone()));
            }
            Statement::Execute { name, args } => {
                let (prepared, values) = self.arguments(env, name, args)?;
                return Box::pin(self.run(&prepared, &values)).await;
            }
            Statement::Explain { analyzes, statement } => {
                let request = match &**statement {
                    Statement::Execute { name, args } => {
                        let (prepared, values) = self.arguments(env, name, args)?;
                        self.request(env, &prepared, &values).await?
                    }
                    _ => self.request(env, prepared, values).await?,
                };
                let lines: Vec<_> = request
                    .explain(*analyzes)
                    .await?
                    .into_iter()
                    .map(|line| vec![Some(line)])
                    .collect();
                return Ok(selected(
                    ResultStream::of_text(env, &[PLAN_COLUMN], &lines)?,
                    "EXPLAIN",
                ));
            }
            Statement::Show(Some(name)) => {
                let (name, value) =
                    env.settings.entry(name).ok_or_else(|| settings::unknown(name))?;
                return Ok(selected(
                    ResultStream::of_text(env, &[name], &[vec![Some(value.into())]])?,
                    "SHOW",
                ));
            }
            Statement::Show(None) => {
                let rows: Vec<_> = env
                    .settings
                    .iter()
                    .map(|(name, value)| vec![Some(name.into()), Some(value.into()), None])
                    .collect();
                return Ok(selected(ResultStream::of_text(env, &ALL_SETTINGS, &rows)?, "SHOW"));
            }
            Statement::Declare { name, is_binary, is_held, .. } => {
                self.check_new_cursor(name, *is_held)?;
                let mut rows = self.rows(env, prepared, values).await?;
                rows.running = running.take();
                self.declare(name, rows, &prepared.source, *is_binary, *is_held);
                "DECLARE CURSOR"
            }
            Statement::Fetch { name, direction, is_move } => {
                return self.fetch(env, name, *direction, *is_move).await;
            }
            Statement::Close(name) => self.close_cursor(name.as_deref())?,
            Statement::Prepare { name, types, statement } => {
                self.prepare_by_sql(env, name, types, statement).await?
            }
            Statement::Deallocate(name) => self.deallocate(name.as_deref())?,
            Statement::Set { name, values, is_local } => {
                self.set(name, values.as_deref(), *is_local).map(|()| "SET")?
            }
            Statement::Reset(Some(name)) => self.set(name, None, false).map(|()| "RESET")?,
            Statement::Reset(None) => {
                self.reset_all();
                "RESET"
            }
            Statement::Discard("ALL") => {
                self.reset_all();
                self.prepared.clear();
                self.cursors.clear();
                "DISCARD ALL"
            }
            Statement::Discard(what) => return Ok(Outcome::Done(format!("DISCARD {what}"))),
            // Nothing changes, so nobody notifies and nobody waits.
            Statement::Listen => "LISTEN",
            Statement::Unlisten => "UNLISTEN",
            Statement::Lock => "LOCK TABLE",
            Statement::Write(verb) => return Err(read_only(verb)),
            other => self.control(other)?,
        };
        Ok(Outcome::Done(tag.to_owned()))
    }

    fn reset_all(&self) {
        *self.context.settings.lock() =
            Values { current: self.defaults.clone(), lasting: self.defaults.clone() };
    }

    /// No values mean the default.
    fn set(&self, name: &str, values: Option<&[String]>, is_local: bool) -> Result<(), Failure> {
        let is_plain = |name: &str| {
            name.starts_with(|it: char| !it.is_ascii_digit())
                && name.chars().all(|it| matches!(it, 'a'..='z' | '0'..='9' | '_'))
        };
        let listed = |value: &String| {
            if name == "search_path" && !is_plain(value) {
                format!("\"{}\"", value.replace('"', "\"\""))
            } else {
                value.clone()
            }
        };
        let value = match values {
            Some(values) => values.iter().map(listed).collect::<Vec<_>>().join(", "),
            None => self.defaults.get(name).unwrap_or_default().to_owned(),
        };
        self.context.set(name, &value, is_local).map(drop)
    }
}

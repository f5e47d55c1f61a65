//! SQL for a caller that has no async runtime.

mod output;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use datafusion::arrow::array::RecordBatch;
use pgsluice_base::{Error, Result};
use pgsluice_cluster::Cluster;
use pgsluice_export::Format;
use pgsluice_io::Interrupt;
use tokio::runtime::Runtime;

pub use self::output::{Output, Rows};
use crate::runtime::{self, interruptible};
use crate::{
    Destination, Engine, EngineOptions, Failure, Outcome, Resources, ResultStream, Session,
    Statement, describe,
};

const CANCEL_CHECK_INTERVAL: Duration = Duration::from_millis(20);

/// A statement, or one of the lists that psql's backslash commands give.
#[derive(Clone, Debug)]
pub struct Command(Kind);

#[derive(Clone, Debug)]
enum Kind {
    Sql(Statement),
    Databases,
    Relations { pattern: Option<String>, only_tables: bool },
    Columns(String),
}

impl Command {
    /// The statements of a script. They are parsed when they are run.
    pub fn split(script: &str) -> Result<Vec<Self>> {
        Ok(Statement::split(script)?.into_iter().map(|it| Self(Kind::Sql(it))).collect())
    }

    /// Whether the text is blank, or ends with a semicolon outside any quotes.
    pub fn is_complete(script: &str) -> bool {
        Statement::is_complete(script)
    }

    /// As `\l`.
    pub fn list_databases() -> Self {
        Self(Kind::Databases)
    }

    /// As `\dt`.
    pub fn list_tables(pattern: Option<&str>) -> Self {
        Self(Kind::Relations { pattern: pattern.map(Into::into), only_tables: true })
    }

    /// As `\d` with no name.
    pub fn list_relations() -> Self {
        Self(Kind::Relations { pattern: None, only_tables: false })
    }

    /// The rows of `\d relation`. [`Connection::describe`] has the rest.
    pub fn list_columns(relation: &str) -> Self {
        Self(Kind::Columns(relation.into()))
    }
}

/// What psql's `\d` says of a relation beside its columns, for people.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Description {
    /// Its kind and its name.
    pub title: String,
    /// A line for each.
    pub indexes: Vec<String>,
}

/// A session on one database, with the SQL of `pgsluice query`. Its calls block, and so must not be
/// made on a thread of an async runtime.
pub struct Connection {
    session: Session,
    engine: Arc<Engine>,
    driver: Arc<Driver>,
}

impl Connection {
    /// On a thread with this much stack, ordinary statements are planned without making another.
    pub const STACK_BYTES: usize = 64 << 20;

    /// Opens a database by its exact name.
    pub fn open(cluster: &Cluster, database: &str, resources: Resources) -> Result<Self> {
        let engine =
            Engine::new(cluster, &EngineOptions { resources, ..EngineOptions::default() })?;
        let session = Session::new(&engine, database)?;
        let driver =
            Driver { runtime: runtime::start(engine.threads)?, interrupt: Interrupt::default() };
        Ok(Self { session, engine, driver: Arc::new(driver) })
    }

    /// Starts a new session on another database of the cluster.
    pub fn connect(&mut self, database: &str) -> Result<()> {
        self.session = Session::new(&self.engine, database)?;
        Ok(())
    }

    /// The database's name.
    pub fn database(&self) -> &str {
        self.session.database()
    }

    /// Setting it stops the statement that is running, and every later one until it is cleared.
    pub fn cancel_flag(&self) -> &Arc<AtomicBool> {
        self.driver.interrupt.flag()
    }

    /// Says that nothing will use the pool after the next statement, which then need not fill it.
    pub fn set_last(&mut self, yes: bool) {
        self.session.is_on_last_statement = yes;
    }

    /// Gives the values as PostgreSQL's text. None for a command that has no rows, such as `SET`.
    pub fn run(&mut self, command: &Command) -> Result<Option<Rows>> {
        Ok(self.start(command, Destination::Text)?.map(Rows::new))
    }

    /// Like [`run`](Self::run), for rows that are to be written as an export would write them.
    pub fn run_as(&mut self, command: &Command, format: Format) -> Result<Option<Output>> {
        let destination = match format {
            Format::Csv | Format::Copy => Destination::Text,
            Format::Jsonl => Destination::Json,
            Format::Parquet | Format::Arrow => Destination::Columnar,
            _ => {
                return Err(Error::unsupported(format_args!(
                    "a result cannot be written as {format}"
                ))
                .with_hint("use another format"));
            }
        };
        Ok(self.start(command, destination)?.map(|running| Output::new(running, format)))
    }

    /// The name is as in SQL.
    pub fn describe(&self, relation: &str) -> Result<Description> {
        let (title, indexes) = describe::relation(&self.session.context, relation)?;
        Ok(Description { title, indexes })
    }

    /// What a shell can complete: the names of the users' tables and their columns.
    pub fn names(&self) -> Vec<String> {
        describe::names(&self.session.context)
    }

    fn start(&mut self, command: &Command, destination: Destination) -> Result<Option<Running>> {
        let context = &self.session.context;
        let stream = match &command.0 {
            Kind::Databases => describe::databases(context),
            Kind::Relations { pattern, only_tables } => {
                describe::relations(context, pattern.as_deref(), *only_tables)?
            }
            Kind::Columns(relation) => describe::columns_of(context, relation)?,
            Kind::Sql(statement) => {
                match self.driver.wait_for(self.session.run(statement, destination))? {
                    Outcome::Rows(stream) => stream,
                    Outcome::Done(_) => return Ok(None),
                }
            }
        };
        Ok(Some(Running { stream, driver: self.driver.clone() }))
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Connection").field(&self.database()).finish()
    }
}

struct Driver {
    runtime: Runtime,
    interrupt: Interrupt,
}

impl Driver {
    fn wait_for<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T> {
        let watch = async {
            while !self.interrupt.is_raised() {
                tokio::time::sleep(CANCEL_CHECK_INTERVAL).await;
            }
        };
        Ok(self.runtime.block_on(async {
            tokio::select! {
                biased;
                () = watch => Err(Failure::cancelled()),
                result = interruptible(&self.interrupt, work) => result,
            }
        })?)
    }
}

/// The stream is dropped before its runtime.
struct Running {
    stream: ResultStream,
    driver: Arc<Driver>,
}

impl Running {
    fn next(&mut self) -> Result<Option<RecordBatch>> {
        self.driver.wait_for(self.stream.next())
    }
}

impl fmt::Debug for Running {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.stream.columns.iter().map(|column| &column.name)).finish()
    }
}

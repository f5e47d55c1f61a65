//! A session for a caller that has no async runtime.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use pgsluice_base::Setting;
use pgsluice_cluster::ClusterInternals;
use pgsluice_io::Interrupt;
use tokio::runtime::Runtime;

use crate::output::Batch;
use crate::runtime::{self, interruptible};
use crate::{Engine, Failure, Outcome, Rows, Session, Sink, Statement};

const CANCEL_CHECK_INTERVAL: Duration = Duration::from_millis(20);

pub struct Blocking {
    pub session: Session,
    engine: Arc<Engine>,
    runtime: Runtime,
    interrupt: Interrupt,
}

impl Blocking {
    /// On a thread with this much stack, ordinary statements are planned without making another.
    pub const STACK_BYTES: usize = 64 << 20;

    pub fn new(engine: &Arc<Engine>, database: &str) -> Result<Self, Failure> {
        Ok(Self {
            session: Session::new(engine, database)?,
            engine: engine.clone(),
            runtime: runtime::start(engine.threads)?,
            interrupt: Interrupt::default(),
        })
    }

    /// Setting it stops the statement that is running.
    pub fn is_cancelled(&self) -> &Arc<AtomicBool> {
        self.interrupt.flag()
    }

    /// Whether a path lies outside the source. A server's user often has its data in its home.
    pub fn may_write(&self, path: &std::path::Path) -> bool {
        self.engine.cluster.files().source_folders().refuse_inside(path, Setting::Output).is_ok()
    }

    pub fn connect(&mut self, database: &str) -> Result<(), Failure> {
        Session::new(&self.engine, database).map(|session| self.session = session)
    }

    pub fn run(&mut self, statement: &Statement, sink: Sink) -> Result<Outcome, Failure> {
        self.runtime.block_on(unless_cancelled(self.session.run(statement, sink), &self.interrupt))
    }

    pub fn next(&self, rows: &mut Rows) -> Result<Option<Batch>, Failure> {
        self.runtime
            .block_on(unless_cancelled(rows.next(), &self.interrupt))?
            .as_ref()
            .map(Batch::new)
            .transpose()
    }
}

async fn unless_cancelled<T>(
    work: impl Future<Output = Result<T, Failure>>,
    interrupt: &Interrupt,
) -> Result<T, Failure> {
    let watch = async {
        while !interrupt.is_raised() {
            tokio::time::sleep(CANCEL_CHECK_INTERVAL).await;
        }
    };
    tokio::select! {
        biased;
        () = watch => Err(Failure::cancelled()),
        result = interruptible(interrupt, work) => result,
    }
}

//! Internal to pgsluice, which re-exports it: the server that psql and drivers connect to. The
//! messages and SCRAM are `pgwire`'s.

#![forbid(unsafe_code)]

mod cancel;
mod connection;
mod copy;
mod listener;
mod login;
mod rows;
mod wire;

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use pgsluice_base::{Error, Result, Setting};
use pgsluice_cluster::{Cluster, ClusterInternals};
use pgsluice_io::Interrupt;
use pgsluice_pool::Parking;
use pgsluice_sql::{Engine, EngineOptions, Resources, runtime};
use tokio::sync::Semaphore;

use self::cancel::Cancel;
use self::listener::Listener;

const MAX_CONNECTIONS: usize = 100;
/// Beyond the others, for requests to cancel and for telling a client that there is no room.
const MAX_STARTING: usize = 50;
const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// A scan whose client has not fetched for so long gives its pins back.
const PATIENCE: Duration = Duration::from_millis(200);

/// A read-only server that psql and drivers connect to. It leaves passwords out of the catalogs.
#[derive(Clone)]
pub struct Server {
    cluster: Cluster,
    engine: EngineOptions,
    socket_dir: PathBuf,
    port: u16,
    tcp_password: Option<String>,
}

struct Shared {
    engine: Arc<Engine>,
    verifier: Option<login::Verifier>,
    sessions: Arc<Semaphore>,
    /// By the two numbers that each client was given to cancel with.
    cancels: Mutex<HashMap<(i32, i32), Arc<Cancel>>>,
    shutdown: Interrupt,
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("cluster", &self.cluster).finish_non_exhaustive()
    }
}

impl Server {
    /// On a Unix socket in `socket_dir`, which only its owner can open. The port names it too.
    pub fn new(cluster: &Cluster, socket_dir: impl Into<PathBuf>, port: u16) -> Self {
        let engine = EngineOptions { hides_secrets: true, ..EngineOptions::default() };
        Self {
            cluster: cluster.clone(),
            engine,
            socket_dir: socket_dir.into(),
            port,
            tcp_password: None,
        }
    }

    /// What all its sessions may use together.
    #[must_use]
    pub fn resources(mut self, resources: Resources) -> Self {
        self.engine.resources = resources;
        self
    }

    /// Listens on 127.0.0.1 too, for clients that give this password.
    #[must_use]
    pub fn tcp(mut self, password: impl Into<String>) -> Self {
        self.tcp_password = Some(password.into());
        self
    }

    /// Keeps the list of the pool's pages in this file, and loads them again at the next start.
    #[must_use]
    pub fn autoprewarm(mut self, path: impl Into<PathBuf>) -> Self {
        self.engine.autoprewarm = Some(path.into());
        self
    }

    /// Serves until `should_stop` is set. `ready` is called once clients can connect.
    pub fn run(&self, should_stop: &AtomicBool, ready: impl FnOnce()) -> Result<()> {
        self.cluster
            .files()
            .source_folders()
            .refuse_inside(&self.socket_dir, Setting::SocketDir)?;
        if self.tcp_password.as_deref() == Some("") {
            return Err(Error::invalid("the password for TCP is empty").with_hint("give one"));
        }
        let engine = Engine::new(&self.cluster, &self.engine)?;
        let (runtime, shutdown) = (runtime::start(engine.threads)?, Interrupt::default());
        let served = runtime.block_on(async {
            let (listener, sockets) = (
                Listener::bind(self).await?,
                Arc::new(Semaphore::new(MAX_CONNECTIONS + MAX_STARTING)),
            );
            let verifier = self.tcp_password.as_deref().map(login::Verifier::new);
            let shared = Arc::new(Shared {
                engine: engine.clone(),
                verifier,
                sessions: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
                cancels: Mutex::default(),
                shutdown: shutdown.clone(),
            });
            ready();
            while !should_stop.load(Relaxed) {
                engine.cluster.pool().park_idlers(PATIENCE);
                match tokio::time::timeout(STOP_CHECK_INTERVAL, listener.accept()).await {
                    Ok(Ok(client)) => {
                        if let Ok(room) = sockets.clone().try_acquire_owned() {
                            let shared = shared.clone();
                            tokio::spawn(async move { (login::serve(client, shared).await, room) });
                        }
                    }
                    // Most likely there is no descriptor to spare, until a client leaves.
                    Ok(Err(_)) => tokio::time::sleep(STOP_CHECK_INTERVAL).await,
                    Err(_) => {}
                }
            }
            Ok(())
        });
        shutdown.raise();
        runtime.shutdown_timeout(Duration::from_secs(5));
        served
    }
}

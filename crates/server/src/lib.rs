//! Internal to pgsluice, with no stable interface: the server that psql and drivers connect to. The
//! messages and SCRAM are `pgwire`'s.

#![forbid(unsafe_code)]

mod cancel;
mod connection;
mod listener;
mod login;
mod wire;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use pgsluice_io::Interrupt;
use pgsluice_pool::Parking;
use pgsluice_sql::{Engine, Failure, runtime};
use tokio::sync::Semaphore;

use self::cancel::Cancel;
use self::listener::Listener;

const MAX_CONNECTIONS: usize = 100;
/// Beyond the others, for requests to cancel and for telling a client that there is no room.
const MAX_STARTING: usize = 50;
const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// A scan whose client has not fetched for so long gives its pins back.
const PATIENCE: Duration = Duration::from_millis(200);

pub struct Address {
    pub socket_dir: PathBuf,
    pub port: u16,
    /// With one, it listens on the loopback interface too.
    pub tcp_password: Option<String>,
}

struct Shared {
    engine: Arc<Engine>,
    verifier: Option<login::Verifier>,
    sessions: Arc<Semaphore>,
    /// By the two numbers that each client was given to cancel with.
    cancels: Mutex<HashMap<(i32, i32), Arc<Cancel>>>,
    shutdown: Interrupt,
}

/// Serves until `should_stop` is set. `ready` is called once clients can connect.
pub fn serve(
    engine: &Arc<Engine>,
    address: &Address,
    should_stop: &AtomicBool,
    ready: impl FnOnce(),
) -> Result<(), Failure> {
    let (runtime, shutdown) = (runtime::start(engine.threads)?, Interrupt::default());
    let served = runtime.block_on(async {
        let (listener, sockets) = (
            Listener::bind(address).await?,
            Arc::new(Semaphore::new(MAX_CONNECTIONS + MAX_STARTING)),
        );
        let verifier = address.tcp_password.as_deref().map(login::Verifier::new);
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

//! What all sessions on one cluster share.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use parking_lot::Mutex;
use pgsluice_cache::Autoprewarm;
use pgsluice_cluster::{Cluster, Error};
use pgsluice_io::HostMemory;
use tokio::runtime::Runtime;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Failure;
use crate::memory::Shares;
use crate::tables::Tables;

const AUTOPREWARM_INTERVAL: Duration = Duration::from_secs(300);

#[derive(Clone, Debug, Default)]
pub struct EngineOptions {
    pub threads: Option<usize>,
    /// For sorts, joins and groups. Default: a quarter of memory.
    pub memory_bytes: Option<u64>,
    pub autoprewarm: Option<PathBuf>,
    /// Leaves passwords out of the system catalogs.
    pub hides_secrets: bool,
}

pub struct Engine {
    pub(crate) cluster: Cluster,
    pub(crate) threads: usize,
    pub(crate) hides_secrets: bool,
    pub(crate) resources: Arc<RuntimeEnv>,
    pub(crate) memory_bytes: u64,
    pub(crate) autoprewarm: Option<Autoprewarm>,
    databases: Mutex<HashMap<String, Arc<Tables>>>,
    /// A query's scans may wait for each other, so it starts only when the pool has room for them all.
    pins: Arc<Semaphore>,
}

impl Engine {
    /// The deepest statement that is allowed needs this much.
    pub const STACK_BYTES: usize = 256 << 20;

    pub fn new(cluster: &Cluster, options: &EngineOptions) -> Result<Arc<Self>, Failure> {
        let memory_bytes = options
            .memory_bytes
            .or(HostMemory::now().map(|memory| memory.total_bytes / 4))
            .unwrap_or(1 << 30);
        let spill = DiskManagerBuilder::default().with_max_temp_directory_size(u64::MAX);
        let spill = spill
            .with_mode(DiskManagerMode::Directories(vec![cluster.scratch_folder().to_owned()]));
        let resources = || {
            RuntimeEnvBuilder::new().with_memory_pool(Arc::new(Shares::new(memory_bytes as usize)))
        };
        // A query that need not spill can do without a folder to spill to.
        let no_spill = || {
            resources()
                .with_disk_manager_builder(
                    DiskManagerBuilder::default().with_mode(DiskManagerMode::Disabled),
                )
                .build_arc()
        };
        Ok(Arc::new(Self {
            cluster: cluster.clone(),
            threads: options.threads.unwrap_or_else(pgsluice_cluster::threads::available),
            hides_secrets: options.hides_secrets,
            resources: resources()
                .with_disk_manager_builder(spill)
                .build_arc()
                .or_else(|_| no_spill())?,
            memory_bytes,
            autoprewarm: options
                .autoprewarm
                .as_ref()
                .map(|path| Autoprewarm::start(cluster, path, AUTOPREWARM_INTERVAL))
                .transpose()?,
            databases: Mutex::default(),
            pins: Arc::new(Semaphore::new(Self::pin_count(cluster))),
        }))
    }

    /// A few are left for reading catalogs.
    fn pin_count(cluster: &Cluster) -> usize {
        cluster.pool().capacity_pages() - 2
    }

    pub fn runtime(&self) -> Result<Runtime, Failure> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(self.threads)
            .thread_stack_size(Self::STACK_BYTES)
            .enable_all()
            .build();
        Ok(runtime.map_err(|error| Error::io("cannot start threads", &error))?)
    }

    pub(crate) fn tables(&self, database: &str) -> Result<Arc<Tables>, Failure> {
        let mut databases = self.databases.lock();
        if let Some(tables) = databases.get(database) {
            return Ok(tables.clone());
        }
        let opened =
            self.cluster.database(database).map_err(|error| Failure { code: "3D000", error })?;
        Ok(databases.entry(database.to_owned()).or_insert(Tables::new(opened)).clone())
    }

    pub(crate) async fn admit(&self, pins: usize) -> Result<OwnedSemaphorePermit, Failure> {
        if pins > Self::pin_count(&self.cluster) {
            return Err(Failure::new(
                "53000",
                format_args!("the query's scans need {pins} pages of the pool at once"),
            )
            .with_hint("raise --pool-size"));
        }
        Ok(self
            .pins
            .clone()
            .acquire_many_owned(pins as u32)
            .await
            .expect("the semaphore is never closed"))
    }
}

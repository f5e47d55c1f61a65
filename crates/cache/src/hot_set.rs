//! A list of blocks that were resident, to be loaded again later or elsewhere.

mod autoprewarm_blocks;
mod file;

use std::collections::{BTreeMap, HashMap};
use std::io::{Read, Write};
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{fmt, fs};

use easy_ext::ext;
use pgsluice_base::{Error, ErrorInternals, Result, Setting};
use pgsluice_cluster::{Cluster, ClusterInternals};
use pgsluice_format::relation::{Fork, Locator};
use pgsluice_pool::PoolInternals;
use pgsluice_source::output::{cannot_write, exists, parent};

use crate::target::{Runs, count_blocks, push_run};

/// Blocks by their files' numbers, which a physical replica shares with its primary.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct HotSet {
    /// PostgreSQL's own list does not have it.
    pub(crate) system_identifier: Option<u64>,
    pub(crate) forks: BTreeMap<(Locator, Fork), Runs>,
}

impl HotSet {
    /// The blocks in the cluster's own pool.
    pub fn of_pool(cluster: &Cluster) -> Self {
        let opened: HashMap<_, _> = cluster
            .files()
            .opened()
            .into_iter()
            .map(|(id, locator, fork)| (id, (locator, fork)))
            .collect();
        let blocks = cluster
            .pool()
            .resident_pages()
            .filter_map(|(id, block)| Some((*opened.get(&id)?, block)));
        Self {
            system_identifier: Some(cluster.control().system_identifier),
            ..Self::of_blocks(blocks.collect())
        }
    }

    fn of_blocks(mut blocks: Vec<((Locator, Fork), u32)>) -> Self {
        blocks.sort_unstable();
        let forks = blocks.chunk_by(|a, b| a.0 == b.0).map(|blocks| {
            let mut runs = Runs::new();
            blocks
                .iter()
                .for_each(|(_, block)| push_run(&mut runs, *block..block.saturating_add(1)));
            (blocks[0].0, runs)
        });
        Self { system_identifier: None, forks: forks.collect() }
    }

    /// Reads a file that [`write`](Self::write) made, or PostgreSQL's `autoprewarm.blocks`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        let reading = |error: std::io::Error| Error::reading(path, &error);
        // The start tells the kind, and spares reading a huge file of another.
        let mut input = fs::File::open(path).map_err(reading)?;
        (&mut input).take(4096).read_to_end(&mut bytes).map_err(reading)?;
        if file::recognises(&bytes) || autoprewarm_blocks::recognises(&bytes) {
            input.read_to_end(&mut bytes).map_err(reading)?;
        }
        Self::parse(&bytes).map_err(|reason| {
            Error::invalid(format_args!("cannot use {}: {reason}", path.display()))
                .with_hint("make a new one with `pgsluice cache save`, or with autoprewarm_dump_now() in PostgreSQL")
        })
    }

    /// Writes the file whole or not at all, and never inside the cluster. An earlier hot set at
    /// `path` is replaced; any other file only with `force`.
    pub fn write(&self, cluster: &Cluster, path: impl AsRef<Path>, force: bool) -> Result<()> {
        let path = path.as_ref();
        Self::vet_path(cluster, path, force)?;
        let write = || {
            let permissions =
                path.metadata().map_or(fs::Permissions::from_mode(0o666), |old| old.permissions());
            let mut partial = tempfile::Builder::new()
                .prefix(".pgsluice-")
                .permissions(permissions)
                .tempfile_in(parent(path))?;
            partial.write_all(&file::encode(self, cluster.control().system_identifier))?;
            partial.as_file().sync_data()?;
            partial.persist(path).map(drop).map_err(|failure| failure.error)
        };
        write().map_err(|error: std::io::Error| cannot_write(path, &error.kind().into()))
    }

    pub(crate) fn vet_path(cluster: &Cluster, path: &Path, force: bool) -> Result<()> {
        cluster.files().source_folders().refuse_inside(parent(path), Setting::Output)?;
        let Ok(metadata) = path.metadata() else { return Ok(()) };
        if !metadata.is_file() {
            return Err(Error::invalid(format_args!("{} is not a regular file", path.display()))
                .with_hint("give the name of a file"));
        }
        let mut start = Vec::new();
        let read = fs::File::open(path).and_then(|old| old.take(64).read_to_end(&mut start));
        let is_ours = read.is_ok() && (start.is_empty() || file::recognises(&start));
        if force || is_ours { Ok(()) } else { Err(exists(path).within("it is not a hot set")) }
    }

    /// How many blocks it lists.
    pub fn block_count(&self) -> u64 {
        self.forks.values().map(|runs| count_blocks(runs)).sum()
    }

    pub(crate) fn runs(&self, locator: Locator, fork: Fork) -> &[Range<u32>] {
        self.forks.get(&(locator, fork)).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn check_cluster(&self, cluster: &Cluster) -> Result<()> {
        let ours = cluster.control().system_identifier;
        match self.system_identifier.filter(|theirs| *theirs != ours) {
            None => Ok(()),
            Some(theirs) => Err(Error::invalid(format_args!(
                "the hot set is of another cluster: its system identifier is {theirs}, and this one's is {ours}"
            ))
            .with_hint("use one saved from this cluster, its primary or a physical replica")),
        }
    }
}

/// For the other crates.
#[ext(HotSetInternals)]
pub impl HotSet {
    /// The contents of a file.
    fn parse(bytes: &[u8]) -> Result<HotSet, String> {
        match bytes {
            [] => Err("it is empty".into()),
            _ if file::recognises(bytes) => file::parse(bytes),
            _ if autoprewarm_blocks::recognises(bytes) => autoprewarm_blocks::parse(bytes),
            _ => Err("it is neither a hot set nor an autoprewarm.blocks".into()),
        }
    }

    /// Each with its runs of blocks.
    fn forks(&self) -> impl Iterator<Item = (Locator, Fork, &[Range<u32>])> {
        self.forks.iter().map(|((locator, fork), runs)| (*locator, *fork, runs.as_slice()))
    }
}

impl fmt::Debug for HotSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HotSet").field("block_count", &self.block_count()).finish_non_exhaustive()
    }
}

//! The arguments of `prewarm` and `cache`.

use std::num::NonZeroU32;
use std::ops::Bound;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use pgsluice::cache::{Mode, Selection};
use pgsluice::{Cluster, Fork};

use super::one_of;
use crate::size;

#[derive(Args)]
pub struct Relations {
    /// The database [default: the whole cluster]
    #[arg(short = 'd', long = "dbname", value_name = "DB")]
    pub database: Option<String>,
    /// A table, an index or a pattern, with its partitions and TOAST; may be repeated
    #[arg(short = 't', long = "table", value_name = "REL")]
    pub tables: Vec<String>,
    /// Take the indexes of those tables too
    #[arg(long)]
    indexes: bool,
    /// One fork [default: all, or main with --blocks]
    #[arg(long, value_parser = one_of(&Fork::ALL), ignore_case = true)]
    fork: Option<Fork>,
    /// Blocks of one relation; both ends are included, and either may be left out
    #[arg(long, value_name = "FIRST..LAST", value_parser = block_range)]
    blocks: Option<(Bound<u32>, Bound<u32>)>,
}

impl Relations {
    pub fn select(&self, cluster: &Cluster) -> Selection {
        let mut selection = Selection::new(cluster).indexes(self.indexes);
        selection = self.database.iter().fold(selection, Selection::database);
        selection = self.tables.iter().fold(selection, Selection::relation);
        selection = self.fork.into_iter().fold(selection, Selection::fork);
        self.blocks.into_iter().fold(selection, Selection::blocks)
    }
}

#[derive(Args)]
pub struct Prewarm {
    #[command(flatten)]
    pub relations: Relations,
    /// Only the blocks in a file of `cache save`, or in PostgreSQL's autoprewarm.blocks
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
    /// prefetch advises the kernel; read reads
    #[arg(long, default_value = "read", value_parser = one_of(&[Mode::Prefetch, Mode::Read]), ignore_case = true)]
    pub mode: Mode,
    /// The size of each prefetch request; 0 makes one for a file, and the kernel decides [default: 2MB]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    pub request_size: Option<u64>,
    /// Stop after so much [default: before it would push out what it has loaded]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    pub budget: Option<u64>,
    /// The most to load in a second, such as 200MB
    #[arg(long, value_name = "SIZE", value_parser = rate)]
    pub rate_limit: Option<u64>,
}

#[derive(Subcommand)]
pub enum Cache {
    /// Show how much of each relation is cached, and which parts
    #[command(
        after_help = "Example:\n  pgsluice cache status -D $PGDATA -d shop -t orders --range 131072"
    )]
    Status {
        #[command(flatten)]
        relations: Relations,
        /// A line for each range of so many blocks
        #[arg(long, value_name = "BLOCKS")]
        range: Option<NonZeroU32>,
        /// A line for each system catalog too
        #[arg(long)]
        system: bool,
    },
    /// Drop relations or ranges from the OS cache
    #[command(after_help = "Example:\n  pgsluice cache evict -D $PGDATA -d shop -t 'log_*'")]
    Evict {
        #[command(flatten)]
        relations: Relations,
        /// The whole cluster
        #[arg(long, conflicts_with_all = ["database", "tables"])]
        all: bool,
    },
    /// Save the list of cached blocks, for `prewarm --from`
    #[command(after_help = "Example:\n  pgsluice cache save -D $PGDATA -o hot.set")]
    Save {
        #[command(flatten)]
        relations: Relations,
        /// The file to write; an earlier hot set there is replaced
        #[arg(short = 'o', long, value_name = "FILE")]
        output: PathBuf,
        /// Replace a file of any kind
        #[arg(long)]
        force: bool,
    },
}

fn block_range(text: &str) -> Result<(Bound<u32>, Bound<u32>), &'static str> {
    let bound = |text: &str| match text.trim() {
        "" => Ok(Bound::Unbounded),
        number => {
            number.parse().map(Bound::Included).map_err(|_| "write FIRST..LAST, as in 0..1023")
        }
    };
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    Ok((bound(first)?, bound(last)?))
}

fn rate(text: &str) -> Result<u64, String> {
    size::parse(text.strip_suffix("/s").unwrap_or(text))
}

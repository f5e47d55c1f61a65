//! The command line. Scripts depend on these spellings: add to them, and change none.

mod caches;
mod sql;
mod time;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use pgsluice::export::Format;
use pgsluice::pool::{IoMethod, OsCache, PoolOptions};
use pgsluice::{Cluster, Database, Error, Lsn, OpenOptions, Result};

pub use self::caches::{Cache, Prewarm, Relations};
#[cfg(feature = "sql")]
pub use self::sql::QueryFormat;
pub use self::sql::{Query, Serve};
use crate::watch::{self, Watch};
use crate::{messages, size};

/// Reads PostgreSQL's files with no server. Nothing is ever written under -D.
#[derive(Parser)]
#[command(
    name = "pgsluice",
    version,
    after_help = "Exit status: 0 done; 1 damage found, or the result is incomplete; 2 could not run."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show a cluster's version, state, position in the WAL and databases
    #[command(after_help = "Example:\n  pgsluice info -D /backups/last-night")]
    Info,
    /// List a database's relations: kind, size and files
    #[command(after_help = "Example:\n  pgsluice ls -D /backups/last-night -d shop")]
    Ls(Ls),
    /// Write tables, or a whole database, as CSV, Parquet, SQL and more
    #[command(after_help = "Examples:\n  \
        pgsluice export -D /backups/last-night -d shop -t orders > orders.csv\n  \
        pgsluice export -D /backups/last-night -d shop --format parquet -o shop/\n  \
        pgsluice export -D /backups/last-night -d shop -t 'sales.*' --format sql | psql rescue")]
    Export(Export),
    /// Run SQL on the files; with no -c or -f, a shell or the script on standard input
    #[command(after_help = "Examples:\n  \
        pgsluice query -D /backups/last-night -d shop -c 'select count(*) from orders'\n  \
        pgsluice query -D /backups/last-night -d shop -f report.sql --format csv > report.csv")]
    Query(Query),
    /// Answer psql and drivers, read-only
    #[command(
        after_help = "Example:\n  pgsluice serve -D /backups/last-night &\n  psql -h /tmp -p 5433 shop"
    )]
    Serve(Serve),
    /// Load relations into the OS cache, before or while their server runs
    #[command(after_help = "Examples:\n  \
        pgsluice prewarm -D $PGDATA -d shop -t orders --indexes\n  \
        pgsluice prewarm -D $PGDATA --from hot.set --rate-limit 200MB")]
    Prewarm(Prewarm),
    /// Show, empty or save what the OS cache holds
    #[command(subcommand, after_help = "Example:\n  pgsluice cache status -D $PGDATA -d shop")]
    Cache(Cache),
    /// Check a cluster or a backup: pages, rows, B-trees, WAL and backup_manifest
    #[command(after_help = "Examples:\n  \
        pgsluice verify -D /backups/last-night --wal-dir /backups/wal --json\n  \
        pgsluice verify -D /snapshots/pg --checksums-only")]
    Verify(Verify),
    /// List the commits in the WAL: time, XID, LSN, and what each changed
    #[command(after_help = "Examples:\n  \
        pgsluice wal -D backup/ --wal-dir archive/ -d shop -t orders\n  \
        pgsluice wal -D backup/ --wal-dir archive/ --since '2030-01-31 14:00 UTC' --largest")]
    Wal(Wal),
    /// Print the script that completes pgsluice's arguments in a shell
    #[command(
        after_help = "Example:\n  pgsluice completions bash > ~/.local/share/bash-completion/completions/pgsluice"
    )]
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    #[command(after_help = "Example:\n  pgsluice man ~/.local/share/man/man1")]
    Man { folder: PathBuf },
}

#[derive(Args)]
pub struct OneDatabase {
    /// The database [default: the only user database, else postgres]
    #[arg(short = 'd', long = "dbname", value_name = "DB", env = "PGDATABASE")]
    name: Option<String>,
}

impl OneDatabase {
    pub fn open(&self, cluster: &Cluster) -> Result<Database> {
        self.name
            .as_deref()
            .filter(|name| !name.is_empty())
            .map_or_else(|| cluster.default_database(), |name| cluster.database(name))
    }
}

#[derive(Args)]
pub struct Ls {
    #[command(flatten)]
    pub database: OneDatabase,
    /// List the system catalogs too
    #[arg(long)]
    pub system: bool,
}

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    pub database: OneDatabase,
    /// A table or a pattern, as for pg_dump; may be repeated [default: the whole database]
    #[arg(short = 't', long = "table", value_name = "TABLE")]
    pub tables: Vec<String>,
    /// Leave these tables out; may be repeated
    #[arg(short = 'T', long = "exclude-table", value_name = "TABLE")]
    pub excluded: Vec<String>,
    /// [default: by the extension of -o, else csv]
    #[arg(long, value_parser = one_of(&Format::ALL), ignore_case = true)]
    pub format: Option<Format>,
    /// A file for one table or for sql, else a folder [default: standard output]
    #[arg(short = 'o', long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// Replace files that exist
    #[arg(long)]
    pub force: bool,
    /// In parquet and arrow, give this column as PostgreSQL's text; may be repeated
    #[arg(long, value_name = "[TABLE.]COLUMN")]
    pub as_text: Vec<String>,
    /// Take a type that pgsluice does not know as raw bytes; may be repeated
    #[arg(long, value_name = "TYPE")]
    pub raw_type: Vec<String>,
    /// Give one table's rows in the order of this B-tree index
    #[arg(long, value_name = "NAME")]
    pub index: Option<String>,
    /// The first key, in the index's order; repeat it for each further column
    #[arg(long, value_name = "K", allow_hyphen_values = true)]
    pub start_key: Vec<String>,
    /// The last key, in the index's order; repeat it for each further column
    #[arg(long, value_name = "K", allow_hyphen_values = true)]
    pub end_key: Vec<String>,
    /// Go from the end key to the start key
    #[arg(long)]
    pub backward: bool,
}

#[derive(Args)]
pub struct Verify {
    /// The database [default: the whole cluster]
    #[arg(short = 'd', long = "dbname", value_name = "DB")]
    pub database: Option<String>,
    /// A table, an index or a pattern, with its partitions, TOAST and indexes; may be repeated
    #[arg(short = 't', long = "table", value_name = "REL")]
    pub tables: Vec<String>,
    /// Check page headers and checksums, and not what is in the pages
    #[arg(long)]
    pub checksums_only: bool,
}

#[derive(Args)]
pub struct Wal {
    /// The database [default: the whole cluster]
    #[arg(short = 'd', long = "dbname", value_name = "DB")]
    pub database: Option<String>,
    /// Only commits that changed this table, under any name that it had; may be repeated
    #[arg(short = 't', long = "table", value_name = "TABLE")]
    pub tables: Vec<String>,
    /// Only commits from this time on; --until-time sets the other end
    #[arg(long, value_name = "T", value_parser = time::parse)]
    pub since: Option<SystemTime>,
    /// Drops and truncations first, then the commits that changed the most rows
    #[arg(long)]
    pub largest: bool,
    /// The most commits to list [default: all, or 20 with --largest]
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
}

/// The options that every command takes.
#[derive(Args)]
pub struct Shared {
    /// A data directory, a snapshot of one, or a base backup, plain or tar
    #[arg(
        short = 'D',
        long = "pgdata",
        value_name = "SRC",
        env = "PGDATA",
        global = true,
        help_heading = "Source"
    )]
    source: Option<PathBuf>,
    /// Where a tablespace is now; OLD is its path, name or OID
    #[arg(long, value_name = "OLD=NEW", value_parser = relocation, global = true, help_heading = "Source")]
    tablespace: Vec<(String, PathBuf)>,
    /// The encoding that text in a SQL_ASCII database really has
    #[arg(long, value_name = "ENCODING", global = true, help_heading = "Source")]
    sql_ascii_as: Option<String>,
    /// For info, ls, export and query: go on past damage, and list all that was left out or assumed
    #[arg(long, global = true, help_heading = "Source")]
    pub salvage: bool,

    /// More WAL, such as an archive or a live pg_wal; may be repeated
    #[arg(long, value_name = "DIR", global = true, help_heading = "WAL")]
    wal_dir: Vec<PathBuf>,
    /// Read the cluster as of this time, which needs a zone: '2030-01-31 14:05 UTC'
    #[arg(long, value_name = "T", value_parser = time::parse, global = true, help_heading = "WAL")]
    until_time: Option<SystemTime>,
    /// Read the cluster as of this position in the WAL
    #[arg(long, value_name = "LSN", global = true, help_heading = "WAL")]
    until_lsn: Option<Lsn>,
    /// Read the cluster as it was just before this transaction ended
    #[arg(long, value_name = "XID", global = true, help_heading = "WAL")]
    before_xid: Option<u64>,
    /// The timeline to follow [default: the latest]
    #[arg(long, value_name = "N", global = true, help_heading = "WAL")]
    timeline: Option<u32>,

    /// Scratch space [default: $TMPDIR, else /var/tmp]
    #[arg(long, value_name = "DIR", global = true, help_heading = "Resources")]
    temp_dir: Option<PathBuf>,
    /// Threads that scan, decode or replay [default: the cores available]
    #[arg(short = 'j', long, value_name = "N", global = true, help_heading = "Resources")]
    pub threads: Option<NonZeroUsize>,
    /// The buffer pool, such as 8GB [default: a quarter of memory, up to 8GB]
    #[arg(long, value_name = "SIZE", value_parser = size::parse, global = true, help_heading = "Resources")]
    pool_size: Option<u64>,
    /// auto falls back to worker where io_uring is blocked
    #[arg(long, default_value = "auto", global = true, help_heading = "Resources")]
    #[arg(value_parser = one_of(&[IoMethod::Auto, IoMethod::IoUring, IoMethod::Worker, IoMethod::Sync]))]
    io_method: IoMethod,
    /// auto uses what is cached, and a large scan leaves the cache as it was; bypass is direct I/O
    #[arg(long, default_value = "auto", global = true, help_heading = "Resources")]
    #[arg(value_parser = one_of(&[OsCache::Auto, OsCache::Use, OsCache::Bypass]))]
    pub os_cache: OsCache,
    /// Reads in flight for a stream; 0 reads nothing ahead [default: 128]
    #[arg(long, value_name = "N", global = true, help_heading = "Resources")]
    io_concurrency: Option<usize>,
    /// The largest read, from 8kB to 8MB [default: 256kB]
    #[arg(long, value_name = "SIZE", value_parser = combine_limit, global = true, help_heading = "Resources")]
    io_combine_limit: Option<usize>,

    /// On standard error: hits, reads, joins, read sizes, look-ahead distance, time waited
    #[arg(long, global = true, help_heading = "Output")]
    pub stats: bool,
    /// Give a report as JSON
    #[arg(long, global = true, help_heading = "Output")]
    pub json: bool,

    /// Its losses are listed when the command ends, however it ends.
    #[arg(skip)]
    pub salvaged: OnceLock<Cluster>,
}

impl Shared {
    pub fn source(&self) -> Result<&Path> {
        let source = self.source.as_deref().filter(|path| !path.as_os_str().is_empty());
        source.ok_or_else(|| {
            Error::invalid("no data directory was given")
                .with_hint("name it with -D, or set PGDATA")
        })
    }

    pub fn open_options(&self) -> Result<OpenOptions> {
        let targets =
            [self.until_time.is_some(), self.until_lsn.is_some(), self.before_xid.is_some()];
        if targets.into_iter().filter(|is_given| *is_given).count() > 1 {
            return Err(Error::invalid("replay can stop at one point only")
                .with_hint("give one of --until-time, --until-lsn and --before-xid"));
        }
        if let Some(folder) = self.temp_dir.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(Error::invalid(format_args!("{} is not a folder", folder.display()))
                .with_hint("give --temp-dir one that exists"));
        }
        let mut pool = PoolOptions::new().io_method(self.io_method).os_cache(self.os_cache);
        pool = self.pool_size.into_iter().fold(pool, PoolOptions::size_bytes);
        pool = self.io_concurrency.into_iter().fold(pool, PoolOptions::io_concurrency);
        pool = self.io_combine_limit.into_iter().fold(pool, PoolOptions::io_combine_bytes);
        let mut options =
            OpenOptions::new().pool(pool).progress(watch::progress()).salvage(self.salvage);
        options = self.sql_ascii_as.iter().fold(options, OpenOptions::sql_ascii_as);
        options = self.wal_dir.iter().fold(options, OpenOptions::wal_dir);
        options = self.until_time.into_iter().fold(options, OpenOptions::until_time);
        options = self.until_lsn.into_iter().fold(options, OpenOptions::until_lsn);
        options = self.before_xid.into_iter().fold(options, OpenOptions::before_xid);
        options = self.timeline.into_iter().fold(options, OpenOptions::timeline);
        options = self.temp_dir.iter().fold(options, OpenOptions::temp_dir);
        options = self.threads.into_iter().map(usize::from).fold(options, OpenOptions::threads);
        Ok(self.tablespace.iter().fold(options, |options, (old, new)| options.tablespace(old, new)))
    }

    pub fn open_with(&self, options: OpenOptions) -> Result<Cluster> {
        let source = self.source()?;
        let cluster =
            Watch { shows_bar: true, cleans_up: false }.run(|_| Cluster::open(source, options))?;
        if self.salvage {
            self.salvaged.get_or_init(|| cluster.clone());
        }
        Ok(cluster)
    }

    /// For work on caches.
    pub fn open_as_found(&self) -> Result<Cluster> {
        let cluster = self.open_with(self.open_options()?.files_as_found(true))?;
        if !cluster.path().is_dir() {
            return Err(Error::invalid("no server reads a tar file, so its cache is of no use")
                .with_hint("give -D the data directory"));
        }
        Ok(cluster)
    }

    /// For reading rows.
    pub fn open(&self) -> Result<Cluster> {
        let cluster = self.open_with(self.open_options()?)?;
        messages::replayed(&cluster);
        Ok(cluster)
    }
}

/// Takes each value by the name that it is shown with.
fn one_of<T: ToString + Copy + Send + Sync>(
    values: &'static [T],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(values.iter().map(T::to_string)).map(|name| {
        *values
            .iter()
            .find(|value| value.to_string().eq_ignore_ascii_case(&name))
            .expect("it is a possible value")
    })
}

fn relocation(text: &str) -> Result<(String, PathBuf), &'static str> {
    let sides = text.split_once('=').filter(|(old, new)| !old.is_empty() && !new.is_empty());
    sides
        .map(|(old, new)| (old.to_owned(), new.into()))
        .ok_or("write OLD=NEW, as in 16385=/mnt/snapshot/fast")
}

fn combine_limit(text: &str) -> Result<usize, String> {
    let bytes = Some(size::parse(text)?).filter(|bytes| (8 << 10..=8 << 20).contains(bytes));
    bytes.map(|bytes| bytes as usize).ok_or_else(|| "it must be from 8kB to 8MB".into())
}

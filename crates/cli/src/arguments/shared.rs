//! The options that every command takes, and the cluster that they open.

use std::fs::File;
use std::io::Read;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use clap::Args;
use pgsluice::pool::{IoMethod, OsCache, PoolOptions};
use pgsluice::{Cluster, Error, Lsn, OpenOptions, Result};

use super::{one_of, time};
use crate::watch::{self, Watch};
use crate::{messages, size};

#[derive(Args)]
pub struct Shared {
    /// A data directory, a snapshot, a base backup or a backup repository; a path, or s3://, gs://, az://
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
    /// For export and dump: give text in the database's own encoding, and not in UTF-8
    #[arg(long, global = true, help_heading = "Source")]
    keep_encoding: bool,
    /// For info, ls, export, dump, query and undo: go on past damage, and list all that was left out or assumed
    #[arg(long, global = true, help_heading = "Source")]
    pub salvage: bool,

    /// The set to read [default: the newest that reaches the target]
    #[arg(long, value_name = "LABEL", global = true, help_heading = "Repository")]
    backup: Option<String>,
    /// pgBackRest's stanza or Barman's server, where there are several
    #[arg(long, value_name = "NAME", global = true, help_heading = "Repository")]
    stanza: Option<String>,
    /// An earlier backup of an incremental chain, or a folder of them; may be repeated
    #[arg(long, value_name = "DIR", global = true, help_heading = "Repository")]
    prior: Vec<PathBuf>,
    /// A file with the passphrase of an encrypted repository
    #[arg(long, value_name = "FILE", global = true, help_heading = "Repository")]
    cipher_pass_file: Option<PathBuf>,
    /// An S3 server other than Amazon's
    #[arg(long, value_name = "URL", global = true, help_heading = "Repository")]
    endpoint: Option<String>,
    /// Where to keep what is fetched from object storage, for later commands
    #[arg(long, value_name = "DIR", global = true, help_heading = "Repository")]
    cache_dir: Option<PathBuf>,
    /// The most that --cache-dir holds [default: 10GB]
    #[arg(long, value_name = "SIZE", value_parser = size::parse, global = true, help_heading = "Repository")]
    cache_size: Option<u64>,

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
    /// Read a backup as of its own end
    #[arg(long, global = true, help_heading = "WAL")]
    until_consistent: bool,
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

    /// Unless it merely comes from the environment.
    pub fn typed_source(&self) -> Option<&Path> {
        self.source()
            .ok()
            .filter(|path| Some(path.as_os_str()) != std::env::var_os("PGDATA").as_deref())
    }

    pub fn target_count(&self) -> usize {
        let targets = [
            self.until_time.is_some(),
            self.until_lsn.is_some(),
            self.before_xid.is_some(),
            self.until_consistent,
        ];
        targets.into_iter().filter(|is_given| *is_given).count()
    }

    /// Those that say nothing of where the files or the WAL are, and so serve a second source too.
    pub fn options_for_any_source(&self) -> Result<OpenOptions> {
        let mut pool = PoolOptions::new().io_method(self.io_method).os_cache(self.os_cache);
        pool = self.pool_size.into_iter().fold(pool, PoolOptions::size_bytes);
        pool = self.io_concurrency.into_iter().fold(pool, PoolOptions::io_concurrency);
        pool = self.io_combine_limit.into_iter().fold(pool, PoolOptions::io_combine_bytes);
        let mut options = OpenOptions::new()
            .pool(pool)
            .progress(watch::progress())
            .salvage(self.salvage)
            .keep_encoding(self.keep_encoding);
        options = self.sql_ascii_as.iter().fold(options, OpenOptions::sql_ascii_as);
        options = self.passphrase()?.into_iter().fold(options, OpenOptions::cipher_pass);
        options = self.endpoint.iter().fold(options, OpenOptions::endpoint);
        options = self.cache_dir.iter().fold(options, OpenOptions::cache_dir);
        options = self.cache_size.into_iter().fold(options, OpenOptions::cache_bytes);
        options = self.temp_dir.iter().fold(options, OpenOptions::temp_dir);
        Ok(self.threads.into_iter().map(usize::from).fold(options, OpenOptions::threads))
    }

    pub fn open_options(&self) -> Result<OpenOptions> {
        if self.target_count() > 1 {
            return Err(Error::invalid("replay can stop at one point only").with_hint(
                "give one of --until-time, --until-lsn, --before-xid and --until-consistent",
            ));
        }
        if let Some(folder) = self.temp_dir.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(Error::invalid(format_args!("{} is not a folder", folder.display()))
                .with_hint("give --temp-dir one that exists"));
        }
        for (index, (old, new)) in self.tablespace.iter().enumerate() {
            if self.tablespace[..index].iter().any(|other| other.0 == *old && other.1 != *new) {
                return Err(Error::invalid(format_args!(
                    "--tablespace gives two places for {old}"
                ))
                .with_hint("leave one out"));
            }
        }
        let mut options = self.options_for_any_source()?;
        options = self.wal_dir.iter().fold(options, OpenOptions::wal_dir);
        options = self.until_time.into_iter().fold(options, OpenOptions::until_time);
        options = self.until_lsn.into_iter().fold(options, OpenOptions::until_lsn);
        options = self.before_xid.into_iter().fold(options, OpenOptions::before_xid);
        options = if self.until_consistent { options.until_consistent() } else { options };
        options = self.backup.iter().fold(options, OpenOptions::backup);
        options = self.stanza.iter().fold(options, OpenOptions::stanza);
        options = self.prior.iter().fold(options, OpenOptions::prior);
        options = self.timeline.into_iter().fold(options, OpenOptions::timeline);
        Ok(self.tablespace.iter().fold(options, |options, (old, new)| options.tablespace(old, new)))
    }

    /// An editor's mark at the start, and the end of the line, are no part of it.
    fn passphrase(&self) -> Result<Option<Vec<u8>>> {
        const MAX_BYTES: u64 = 64 << 10;
        let Some(path) = &self.cipher_pass_file else { return Ok(None) };
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes));
        read.map_err(|error| Error::reading(path, &error))?;
        let line = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let len = line.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |last| last + 1);
        Ok(Some(line[..len].to_vec()))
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
        if !cluster.path().is_dir() || cluster.backup_label().is_some() {
            return Err(Error::invalid(
                "no server reads a tar file, a repository or a bucket, so its cache is of no use",
            )
            .with_hint("give -D the data directory"));
        }
        Ok(cluster)
    }

    /// For reading rows.
    pub fn open(&self) -> Result<Cluster> {
        self.open_for(&[])
    }

    pub fn open_for(&self, tables: &[String]) -> Result<Cluster> {
        let cluster =
            self.open_with(tables.iter().fold(self.open_options()?, OpenOptions::expect_table))?;
        messages::replayed(&cluster);
        Ok(cluster)
    }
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

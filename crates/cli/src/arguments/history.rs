//! The options of `changes`, `undo` and `diff`.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use clap::Args;
use pgsluice::Lsn;
use pgsluice::export::{Compression, Format};

use super::{OneDatabase, one_of, time};

#[derive(Args)]
pub struct Changes {
    #[command(flatten)]
    pub database: OneDatabase,
    /// Only this table, under any name that it had; may be repeated
    #[arg(short = 't', long = "table", value_name = "TABLE")]
    pub tables: Vec<String>,
    /// Only this transaction; may be repeated
    #[arg(long = "xid", value_name = "XID", value_delimiter = ',')]
    pub xids: Vec<u64>,
    /// Only commits from this time on; --until-time sets the other end
    #[arg(long, value_name = "T", value_parser = time::parse)]
    pub since: Option<SystemTime>,
    #[command(flatten)]
    pub listing: Listing,
}

#[derive(Args)]
pub struct Undo {
    #[command(flatten)]
    pub database: OneDatabase,
    /// Only this table; may be repeated [default: all that the transactions changed]
    #[arg(short = 't', long = "table", value_name = "TABLE")]
    pub tables: Vec<String>,
    /// The transaction to undo; may be repeated
    #[arg(long = "xid", value_name = "XID", required = true, value_delimiter = ',')]
    pub xids: Vec<u64>,
    /// Leave the rows that were changed again since, and put back the others
    #[arg(long)]
    pub skip_conflicts: bool,
    /// Turn off the tables' triggers and rules while the script runs; foreign keys stay on
    #[arg(long)]
    pub disable_triggers: bool,
}

#[derive(Args)]
pub struct Diff {
    #[command(flatten)]
    pub database: OneDatabase,
    /// The table
    #[arg(short = 't', long, value_name = "TABLE")]
    pub table: String,
    /// The old side is as of this time [default: the backup's end; with --against, -D as it is read]
    #[arg(long, value_name = "T", value_parser = time::parse, conflicts_with = "from_lsn")]
    pub from_time: Option<SystemTime>,
    /// The old side is as of this position in the WAL
    #[arg(long, value_name = "LSN")]
    pub from_lsn: Option<Lsn>,
    /// The new side is as of this time [default: the end of the WAL]
    #[arg(long, value_name = "T", value_parser = time::parse, conflicts_with = "to_lsn")]
    pub to_time: Option<SystemTime>,
    /// The new side is as of this position in the WAL
    #[arg(long, value_name = "LSN")]
    pub to_lsn: Option<Lsn>,
    /// The new side is in this source [default: -D]
    #[arg(long, value_name = "SRC")]
    pub against: Option<PathBuf>,
    /// A column of the key; may be repeated [default: the primary key]
    #[arg(long, value_name = "COLUMN")]
    pub key: Vec<String>,
    #[command(flatten)]
    pub listing: Listing,
}

#[derive(Args)]
pub struct Listing {
    /// [default: by the extension of -o, else csv]
    #[arg(long, value_parser = one_of(Format::ALL), ignore_case = true)]
    pub format: Option<Format>,
    /// Of parquet's columns, else of the whole output [default: snappy; by the extension of -o]
    #[arg(long, value_parser = one_of(Compression::ALL), ignore_case = true)]
    pub compression: Option<Compression>,
    /// A file [default: standard output]
    #[arg(short = 'o', long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Replace a file that exists
    #[arg(long)]
    pub force: bool,
    /// Take a type that pgsluice does not know as raw bytes; may be repeated
    #[arg(long, value_name = "TYPE")]
    pub raw_type: Vec<String>,
}

impl Listing {
    /// None for standard output.
    pub fn path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }
}

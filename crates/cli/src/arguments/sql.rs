//! The arguments of `query` and `serve`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use pgsluice::export::Compression;

use super::{OneDatabase, one_of};
use crate::size;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum QueryFormat {
    Table,
    Csv,
    Copy,
    Jsonl,
    Parquet,
    Arrow,
}

#[derive(Args)]
pub struct Query {
    #[command(flatten)]
    pub database: OneDatabase,
    /// Statements to run; may be repeated
    #[arg(short = 'c', long = "command", value_name = "SQL", allow_hyphen_values = true)]
    pub commands: Vec<String>,
    /// A script to run after them; - is standard input
    #[arg(short = 'f', long, value_name = "FILE")]
    pub file: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "table", ignore_case = true)]
    pub format: QueryFormat,
    /// The same as --format csv
    #[arg(long, conflicts_with = "format")]
    pub csv: bool,
    /// Write the results to this file, and not to standard output
    #[arg(short = 'o', long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Set a variable, for :NAME, :'NAME' and :"NAME" in statements; may be repeated
    #[arg(short = 'v', long = "set", visible_alias = "variable", value_name = "NAME=VALUE")]
    pub variables: Vec<String>,
    /// Of parquet's columns, else of the whole output [default: snappy; none]
    #[arg(long, value_parser = one_of(Compression::ALL), ignore_case = true)]
    pub compression: Option<Compression>,
    /// Print rows only, with no header or count
    #[arg(short = 't', long)]
    pub tuples_only: bool,
    /// In a table, part the values by | and do not align them
    #[arg(short = 'A', long)]
    pub no_align: bool,
    /// In a table, give each value a line of its own
    #[arg(short = 'x', long)]
    pub expanded: bool,
    /// Print each statement's time on standard error
    #[arg(long)]
    pub timing: bool,
    #[command(flatten)]
    pub memory: Memory,
}

#[derive(Args)]
pub struct Memory {
    /// What sorts, joins and groups may use before they spill [default: a quarter of memory]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    pub memory_limit: Option<u64>,
}

#[cfg(feature = "sql")]
impl Memory {
    pub fn resources(&self, shared: &super::Shared) -> pgsluice::sql::Resources {
        use pgsluice::sql::Resources;
        let threads = shared.threads.map(usize::from);
        let resources = threads.into_iter().fold(Resources::new(), Resources::threads);
        self.memory_limit.into_iter().fold(resources, Resources::memory_bytes)
    }
}

#[derive(Args)]
pub struct Serve {
    /// The folder of the Unix socket, which only you can open
    #[arg(long, value_name = "DIR", default_value = "/tmp")]
    pub socket_dir: PathBuf,
    /// Listen on 127.0.0.1 too; needs --password-file or $PGSLUICE_PASSWORD
    #[arg(long)]
    pub tcp: bool,
    /// The port, which also names the socket
    #[arg(short = 'p', long, value_name = "N", default_value_t = 5433, value_parser = clap::value_parser!(u16).range(1..))]
    pub port: u16,
    /// A file whose first line is the password for TCP
    #[arg(long, value_name = "FILE", requires = "tcp")]
    pub password_file: Option<PathBuf>,
    /// Keep the list of the pool's pages in this file, and load them again at the next start
    #[arg(long, value_name = "FILE")]
    pub autoprewarm: Option<PathBuf>,
    #[command(flatten)]
    pub memory: Memory,
}

//! The options of `dump`, spelled as pg_dump's.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use pgsluice::dump::Section;
use pgsluice::export::Compression;

use super::{OneDatabase, one_of};

#[derive(Args)]
pub struct Dump {
    #[command(flatten)]
    pub database: OneDatabase,
    /// Roles, tablespaces and every database, as pg_dumpall
    #[arg(long)]
    pub all: bool,
    /// Only roles and tablespaces
    #[arg(short = 'g', long)]
    pub globals_only: bool,
    /// With --all or -g, the hashes of the roles' passwords
    #[arg(long)]
    pub role_passwords: bool,
    /// A table, view or pattern, with its partitions, and what it needs where that is missing; may be repeated
    #[arg(short = 't', long = "table", value_name = "TABLE")]
    pub tables: Vec<String>,
    /// Leave these tables out; may be repeated
    #[arg(short = 'T', long, value_name = "TABLE")]
    pub exclude_table: Vec<String>,
    /// Leave these tables' rows out; may be repeated
    #[arg(long, value_name = "TABLE")]
    pub exclude_table_data: Vec<String>,
    /// Only these schemas; may be repeated
    #[arg(short = 'n', long = "schema", value_name = "SCHEMA")]
    pub schemas: Vec<String>,
    /// Leave these schemas out; may be repeated
    #[arg(short = 'N', long, value_name = "SCHEMA")]
    pub exclude_schema: Vec<String>,
    /// Also what DROP ... CASCADE takes along: other tables' foreign keys, views and so on
    #[arg(long)]
    pub dependents: bool,
    /// Dump a table under another name, to load beside the live one; may be repeated
    #[arg(long, value_name = "TABLE=NAME", value_parser = renaming)]
    pub rename: Vec<(String, String)>,
    /// Only definitions
    #[arg(short = 's', long)]
    pub schema_only: bool,
    /// Only rows, the values of sequences, and large objects
    #[arg(short = 'a', long)]
    pub data_only: bool,
    /// Only this section; may be repeated
    #[arg(long, value_parser = one_of(&[Section::PreData, Section::Data, Section::PostData]), ignore_case = true)]
    pub section: Vec<Section>,
    /// Set no owners
    #[arg(short = 'O', long)]
    pub no_owner: bool,
    /// Grant and revoke nothing
    #[arg(short = 'x', long, alias = "no-acl")]
    pub no_privileges: bool,
    /// Put all in the database's own tablespace
    #[arg(long)]
    pub no_tablespaces: bool,
    /// First drop all that the dump makes
    #[arg(short = 'c', long)]
    pub clean: bool,
    /// With -c, pass over what is not there
    #[arg(long)]
    pub if_exists: bool,
    /// Make the database, with its settings, and connect to it
    #[arg(short = 'C', long)]
    pub create: bool,
    /// INSERT in place of COPY
    #[arg(long, alias = "column-inserts")]
    pub inserts: bool,
    /// A script for psql, or a folder for pg_restore
    #[arg(short = 'F', long, default_value = "plain", ignore_case = true)]
    pub format: DumpFormat,
    /// Of the script, or of a directory's rows [default: by the extension of -f, else none]
    #[arg(long, value_parser = one_of(&[Compression::None, Compression::Gzip, Compression::Zstd]), ignore_case = true)]
    pub compression: Option<Compression>,
    /// The script's file, or the folder [default: standard output]
    #[arg(short = 'f', long, value_name = "PATH", visible_short_alias = 'o', alias = "output")]
    pub file: Option<PathBuf>,
    /// Replace files that exist
    #[arg(long)]
    pub force: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum DumpFormat {
    #[value(alias = "p", alias = "sql")]
    Plain,
    #[value(alias = "d")]
    Directory,
}

impl Dump {
    /// None for standard output.
    pub fn path(&self) -> Option<&Path> {
        self.file.as_deref().filter(|path| *path != Path::new("-"))
    }
}

/// At the first `=` that is not in double quotes.
fn renaming(text: &str) -> Result<(String, String), &'static str> {
    let at = text
        .match_indices('=')
        .map(|(at, _)| at)
        .find(|at| text[..*at].matches('"').count().is_multiple_of(2));
    let sides = at
        .map(|at| (text[..at].trim(), text[at + 1..].trim()))
        .filter(|(old, new)| !old.is_empty() && !new.is_empty());
    sides
        .map(|(old, new)| (old.into(), new.into()))
        .ok_or("write TABLE=NAME, as in orders=orders_before")
}

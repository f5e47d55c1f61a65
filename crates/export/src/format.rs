//! The formats of an export.

use std::fmt;

use pgsluice_base::{Error, Result};

/// How rows are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// What `COPY ... TO STDOUT (FORMAT csv, HEADER)` gives.
    #[default]
    Csv,
    /// What `COPY ... TO STDOUT` gives.
    Copy,
    /// A line for each row, as `row_to_json` gives it.
    Jsonl,
    /// Parquet. Needs the feature `arrow`.
    Parquet,
    /// Arrow's IPC file format. Needs the feature `arrow`.
    Arrow,
    /// One script that psql loads into an empty database.
    Sql,
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] =
        &[Self::Csv, Self::Copy, Self::Jsonl, Self::Parquet, Self::Arrow, Self::Sql];

    /// The format's name, which is also the extension of its files.
    pub fn name(self) -> &'static str {
        ["csv", "copy", "jsonl", "parquet", "arrow", "sql"][self as usize]
    }

    pub(crate) fn check_built(self) -> Result<()> {
        if matches!(self, Self::Parquet | Self::Arrow) && !cfg!(feature = "arrow") {
            return Err(Error::unsupported(format_args!("this build cannot write {self}"))
                .with_hint("build it with the feature arrow"));
        }
        Ok(())
    }

    pub(crate) fn of_extension(extension: &str) -> Option<Self> {
        match extension {
            "ndjson" => Some(Self::Jsonl),
            "feather" => Some(Self::Arrow),
            _ => Self::ALL.iter().copied().find(|format| format.name() == extension),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

//! The options of `export`.

use std::path::{Path, PathBuf};

use clap::Args;
use pgsluice::export::{Compression, Format};

use super::{OneDatabase, one_of};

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
    #[arg(long, value_parser = one_of(Format::ALL), ignore_case = true)]
    pub format: Option<Format>,
    /// Of parquet's columns, else of the whole output [default: snappy; by the extension of -o]
    #[arg(long, value_parser = one_of(Compression::ALL), ignore_case = true)]
    pub compression: Option<Compression>,
    /// A file for one table or for sql, else a folder [default: standard output]
    #[arg(short = 'o', long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// Replace files that exist
    #[arg(long)]
    pub force: bool,
    /// In parquet and arrow, give this column as PostgreSQL's text; auto is each that needs it; may be repeated
    #[arg(long, value_name = "[TABLE.]COLUMN")]
    pub as_text: Vec<String>,
    /// In parquet and arrow, give a plain numeric as a decimal, as in price=12,2; may be repeated
    #[arg(long, value_name = "[TABLE.]COLUMN=PRECISION,SCALE", value_parser = decimal_column)]
    pub as_decimal: Vec<(String, u8, u8)>,
    /// Take an extension's type, or one that pgsluice does not know, as raw bytes; may be repeated
    #[arg(long, value_name = "TYPE")]
    pub raw_type: Vec<String>,
    /// Give the deleted and updated rows that vacuum has not yet removed, with xmin, xmax and ctid
    #[arg(long)]
    pub deleted: bool,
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
    /// A table's own file, such as base/16384/16791, to read without catalogs; implies --salvage
    #[arg(long, value_name = "F", requires = "shape", conflicts_with_all = ["index", "excluded"], help_heading = "Without catalogs")]
    pub file: Option<PathBuf>,
    /// All its columns, as in 'id int, note text'; name a dropped one -
    #[arg(
        long,
        value_name = "LIST",
        group = "shape",
        requires = "file",
        allow_hyphen_values = true,
        help_heading = "Without catalogs"
    )]
    pub columns: Option<String>,
    /// Or an older backup that has the table, which -d and -t then name
    #[arg(long, value_name = "SRC", group = "shape", requires_all = ["file", "tables"], help_heading = "Without catalogs")]
    pub like: Option<PathBuf>,
    /// The file with its long values [default: the one beside it that the rows name]
    #[arg(long, value_name = "F", requires = "file", help_heading = "Without catalogs")]
    pub toast_file: Option<PathBuf>,
}

impl Export {
    /// None for standard output.
    pub fn path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }
}

fn decimal_column(text: &str) -> Result<(String, u8, u8), &'static str> {
    let parse = || {
        let (column, digits) = text.rsplit_once('=')?;
        let (precision, scale) = digits.split_once(',')?;
        Some((column.to_owned(), precision.trim().parse().ok()?, scale.trim().parse().ok()?))
    };
    parse().ok_or("write COLUMN=PRECISION,SCALE, as in price=12,2")
}

//! The options of `verify`.

use clap::Args;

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

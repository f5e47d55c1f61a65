//! `cargo xtask`: makes the sample cluster and runs the benchmarks.

mod bench;
mod sample;

use std::path::Path;

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Measure pgsluice beside PostgreSQL 18 and fio, on the same files, and print the ratios
    Bench(bench::Options),
    /// Draw docs/benchmarks.svg from the table in docs/benchmarks.md
    Chart,
    /// Write sample/cluster anew from sample/shop.sql
    Sample,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(options) => bench::run(&options),
        Task::Chart => bench::chart::draw(),
        Task::Sample => sample::make(),
    }
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace")
}

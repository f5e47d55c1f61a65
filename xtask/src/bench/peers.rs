//! What we are measured against.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use pgsluice_testkit::{Server, Session, apt_install, on_path, run};

use super::lab::{DATABASE, Files, Lab};
use super::measure::{Run, Times};

pub const SETTINGS: [&str; 5] = [
    "shared_buffers=8GB",
    "jit=off",
    "max_parallel_workers_per_gather=0",
    "autovacuum=off",
    "synchronize_seqscans=off",
];

pub struct Peer {
    pub session: Session,
    pub server: Server,
}

impl Peer {
    pub fn start(lab: &Lab, io_method: &str) -> Self {
        Self::on(lab.server(), &[&format!("io_method={io_method}")])
    }

    pub fn on(mut server: Server, settings: &[&str]) -> Self {
        server.settings = SETTINGS.iter().chain(settings).map(ToString::to_string).collect();
        server.start();
        Self { session: server.session(DATABASE), server }
    }

    /// Takes a table, its TOAST table and their indexes out of the peer's pool.
    pub fn evict(&mut self, table: &str) {
        self.session.run(&format!(
            "with tables as (select unnest(array[oid, reltoastrelid]) as oid from pg_class where relname = '{table}')
             select pg_buffercache_evict_relation(oid)
             from (select oid from tables union select indexrelid from pg_index join tables on indrelid = oid) each where oid <> 0"
        ));
    }
}

/// Runs a series under each of the peer's I/O methods, and keeps the one in which the peer, who is
/// the last side, was faster.
pub fn with_better_method<const N: usize>(
    lab: &Lab,
    mut series: impl FnMut(&mut Peer) -> Result<[Times; N]>,
) -> Result<(String, [Times; N])> {
    let mut results = Vec::new();
    for method in ["worker", "io_uring"] {
        results.push((method.to_owned(), series(&mut Peer::start(lab, method))?));
    }
    results
        .into_iter()
        .min_by(|(_, a), (_, b)| a[N - 1].median().total_cmp(&b[N - 1].median()))
        .context("there are two")
}

pub fn need_program(name: &str) -> Result<()> {
    if on_path(name).is_none() {
        apt_install(&[name])
            .map_err(anyhow::Error::msg)
            .with_context(|| format!("the benchmark needs {name}"))?;
    }
    Ok(())
}

/// Reads the files from end to end, direct, 128 kB at a time, at depth 16.
pub fn fio_sequential(files: &Files) -> Result<Run> {
    fio(
        files,
        &["--rw=read", "--bs=128k", "--iodepth=16", "--file_service_type=sequential"],
        files.bytes(),
    )
}

pub const FIO_RANDOM: &str = "fio, as many random 8 kB reads, depth 128";

/// Makes `reads` direct reads of 8 kB at random, at depth 128.
pub fn fio_random(files: &Files, reads: u64) -> Result<Run> {
    let size = format!("--io_size={}", (reads * 8192).max(64 << 20));
    fio(files, &["--rw=randread", "--bs=8k", "--iodepth=128", "--norandommap", &size], reads * 8192)
}

/// The time that `bytes` take at the rate that fio reports, which leaves out its own start.
fn fio(files: &Files, options: &[&str], bytes: u64) -> Result<Run> {
    need_program("fio")?;
    let names: Vec<_> = files
        .0
        .iter()
        .filter(|file| file.size() >= 128 << 10)
        .map(|file| file.name().replace(':', r"\:"))
        .collect();
    let standard = [
        "--name=peer",
        "--readonly",
        "--direct=1",
        "--ioengine=io_uring",
        "--invalidate=0",
        "--iomem_align=2m",
        "--output-format=json",
    ];
    // Its buffers lie in a huge page, as ours do. In small ones it can be five times slower.
    let output = run(Command::new("fio")
        .env("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")
        .args(standard)
        .args(options)
        .arg(format!("--filename={}", names.join(":"))));
    let rate = serde_json::from_slice::<serde_json::Value>(&output)?["jobs"][0]["read"]["bw_bytes"]
        .as_f64();
    Ok((
        String::new(),
        Duration::from_secs_f64(bytes as f64 / rate.context("fio reports its rate")?),
    ))
}

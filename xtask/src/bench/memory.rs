//! Peak resident memory, as the kernel counts it and `--stats` prints it.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::exports::export;
use super::lab::Lab;
use super::report::Report;

const STALL: Duration = Duration::from_secs(3);

pub fn run(lab: &Lab, report: &mut Report) -> Result<()> {
    ["sparse", "orders", "orders_x10", "documents"]
        .into_iter()
        .try_for_each(|workload| lab.need(workload))?;
    for (table, options, stalls) in [
        ("sparse", "--pool-size 64MB", false),
        ("orders", "--pool-size 64MB", false),
        ("orders_x10", "--pool-size 64MB", false),
        ("orders_x10", "", false),
        ("orders", "--format parquet", false),
        ("orders_x10", "--format parquet", false),
        ("orders", "--pool-size 64MB -j 64", true),
        ("orders", "--pool-size 64MB -j 64 --format parquet", true),
        ("giants", "", false),
        ("giants", "-j 64", true),
        ("giants", "-j 64 --format parquet", true),
    ] {
        let mut command = export(lab, table, &options.split_whitespace().collect::<Vec<_>>());
        let work = format!(
            "`{}`{}",
            format!("export -t {table} {options}").trim(),
            if stalls { " into a stalled pipe" } else { "" }
        );
        report.memory(&work, &peak(&mut command, stalls)?);
    }
    Ok(())
}

pub fn peak(command: &mut Command, stalls: bool) -> Result<String> {
    let output = if stalls { Stdio::piped() } else { Stdio::null() };
    let mut child = command.arg("--stats").stdout(output).stderr(Stdio::piped()).spawn()?;
    if let Some(mut pipe) = child.stdout.take() {
        std::thread::sleep(STALL);
        std::io::copy(&mut pipe, &mut std::io::sink())?;
    }
    let output = child.wait_with_output()?;
    let stats = String::from_utf8(output.stderr)?;
    ensure!(output.status.success(), "{stats}");
    let peak =
        stats.lines().find_map(|line| line.strip_prefix("memory:")?.strip_suffix("peak resident"));
    Ok(peak.context("--stats gives the peak")?.trim().to_owned())
}

//! `--stats`.

use pgsluice::pool::Pool;

use crate::messages::say;
use crate::size;

/// Prints when it is dropped, so after a failure too, and after the scans have handed in their counts.
pub struct StatsOnExit(Option<Pool>);

impl StatsOnExit {
    pub fn new(pool: &Pool, is_wanted: bool) -> Self {
        Self(is_wanted.then(|| pool.clone()))
    }
}

impl Drop for StatsOnExit {
    fn drop(&mut self) {
        let Some(pool) = &self.0 else { return };
        let stats = pool.stats();
        say(format_args!("io method:  {}", pool.io_method()));
        say(format_args!(
            "pages:      {} hits, {} joins, {} misses",
            stats.hits, stats.joins, stats.misses
        ));
        say(format_args!(
            "reads:      {} ({} direct), {}",
            stats.reads,
            stats.direct_reads,
            size::show(stats.read_bytes)
        ));
        let mean_read = size::show(stats.read_bytes / stats.reads.max(1));
        say(format_args!(
            "read size:  {mean_read} mean, {} largest",
            size::show(stats.largest_read_bytes)
        ));
        say(format_args!(
            "distance:   {:.1} pages mean, {} largest",
            stats.mean_distance(),
            stats.max_distance
        ));
        say(format_args!(
            "waited:     {:.3} ms in {} waits",
            stats.wait_time.as_secs_f64() * 1e3,
            stats.waits
        ));
        if let Some(bytes) = peak_resident_bytes() {
            say(format_args!("memory:     {} peak resident", size::show(bytes)));
        }
    }
}

pub fn show_traffic() {
    let progress = crate::watch::progress();
    if progress.requests() > 0 {
        say(format_args!(
            "requests:   {}, {}",
            progress.requests(),
            size::show(progress.fetched_bytes())
        ));
    }
}

fn peak_resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    size::parse(status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?).ok()
}

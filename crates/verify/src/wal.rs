//! Whether the WAL that was given is of any use, and recent enough.

use std::time::{Duration, SystemTime};

use pgsluice_base::{Error, Setting};
use pgsluice_cluster::{Cluster, ClusterInternals};
use pgsluice_redo::Time;

use crate::{Finding, Findings};

pub(crate) fn check(cluster: &Cluster, max_age: Option<Duration>, findings: &Findings) {
    for folder in cluster.reach().iter().flat_map(|reach| &reach.barren_wal_dirs) {
        let error = Error::damaged(format_args!(
            "{} holds no WAL segment that this copy can be recovered with; see whether it is the right folder, and whether archiving works",
            folder.display()
        ));
        findings.add(
            &error,
            Finding { file: Some(folder.display().to_string()), ..Finding::default() },
        );
    }
    for doubt in cluster.reach().iter().flat_map(|reach| &reach.doubts) {
        findings.add(&Error::damaged(doubt), Finding::default());
    }
    let end = newest_time(cluster);
    let age = SystemTime::now().duration_since(end).unwrap_or_default();
    if let Some(max_age) = max_age.filter(|max_age| age > *max_age) {
        let error = Error::damaged(format_args!(
            "what can be recovered ends at {}, {} ago, and {} is {}; see whether archiving and backups still run",
            Time::from(end),
            spelled(age),
            Setting::MaxAge,
            spelled(max_age)
        ));
        findings.add(&error, Finding::default());
    }
}

/// With no WAL to replay, the files are as of their last checkpoint.
fn newest_time(cluster: &Cluster) -> SystemTime {
    let seconds = u32::try_from(cluster.control().checkpoint.unix_time).unwrap_or_default();
    let checkpoint = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.into());
    cluster.reach().and_then(|reach| reach.last_time).map_or(checkpoint, SystemTime::from)
}

/// As in `1d 2h 5s`.
fn spelled(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let parts = [
        (seconds / 86400, "d"),
        (seconds / 3600 % 24, "h"),
        (seconds / 60 % 60, "min"),
        (seconds % 60, "s"),
    ];
    let parts = parts.iter().filter(|(count, _)| *count > 0);
    let parts: Vec<_> = parts.map(|(count, unit)| format!("{count}{unit}")).collect();
    if parts.is_empty() { format!("{}ms", duration.as_millis()) } else { parts.join(" ") }
}

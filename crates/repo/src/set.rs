//! One backup, as its repository describes it.

use std::fmt;
use std::time::SystemTime;

use pgsluice_format::Lsn;

/// What a backup leaves to earlier ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Nothing.
    #[default]
    Full,
    /// What has not changed since a full one.
    Differential,
    /// What has not changed since one of any kind.
    Incremental,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Full => "full",
            Self::Differential => "differential",
            Self::Incremental => "incremental",
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Set {
    pub label: String,
    /// That its maker gave it.
    pub name: Option<String>,
    pub kind: Kind,
    pub prior: Option<String>,
    pub started: Option<SystemTime>,
    /// None if it never did.
    pub finished: Option<SystemTime>,
    pub size_bytes: Option<u64>,
    /// What this set added to the repository.
    pub stored_bytes: Option<u64>,
    /// PostgreSQL's major one, as in `PG_VERSION`.
    pub version: String,
    /// None for a copy of a stopped cluster.
    pub span: Option<Span>,
    /// The repository has gone on to another cluster, as after `pg_upgrade`.
    pub is_of_former_cluster: bool,
    /// Why it cannot be read, in words that follow its label.
    pub flaw: Option<String>,
}

/// The WAL that a set needs.
#[derive(Clone, Debug)]
pub struct Span {
    /// A standby may change its timeline during a backup.
    pub start_timeline: u32,
    pub timeline: u32,
    pub start: Lsn,
    pub stop: Lsn,
    /// The last segment is known to lie between these.
    pub(crate) last_segment: [String; 2],
}

impl Span {
    /// None unless both are names of segments.
    pub(crate) fn new((start, first): (Lsn, &str), (stop, last): (Lsn, &str)) -> Option<Self> {
        let timeline = |name: &str| {
            let is_segment = name.len() == 24 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
            u32::from_str_radix(name.get(..8).filter(|_| is_segment)?, 16).ok()
        };
        let (start_timeline, last_segment) = (timeline(first)?, [last; 2].map(str::to_owned));
        Some(Self { start_timeline, timeline: timeline(last)?, start, stop, last_segment })
    }
}

/// From `server_version_num`.
pub(crate) fn major_version(number: u32) -> String {
    match number / 10_000 {
        major @ 10.. => major.to_string(),
        major => format!("{major}.{}", number / 100 % 100),
    }
}

pub(crate) fn parse_time(text: &str) -> Option<SystemTime> {
    text.parse::<jiff::Timestamp>().ok().map(Into::into)
}

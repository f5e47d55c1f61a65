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
    pub kind: Kind,
    pub prior: Option<String>,
    pub started: Option<SystemTime>,
    pub finished: Option<SystemTime>,
    pub size_bytes: Option<u64>,
    /// What this set added to the repository.
    pub stored_bytes: Option<u64>,
    /// PostgreSQL's major one, as in `PG_VERSION`.
    pub version: String,
    /// None for a copy of a stopped cluster.
    pub span: Option<Span>,
    /// Why it cannot be read, in words that follow its label.
    pub flaw: Option<String>,
}

/// The WAL that a set needs.
#[derive(Clone, Debug)]
pub struct Span {
    pub timeline: u32,
    pub start: Lsn,
    pub stop: Lsn,
    pub last_segment: String,
}

impl Span {
    /// None unless it is the name of a segment.
    pub(crate) fn new(start: Lsn, stop: Lsn, last_segment: &str) -> Option<Self> {
        let timeline = u32::from_str_radix(last_segment.get(..8)?, 16).ok()?;
        (last_segment.len() == 24).then(|| Self {
            timeline,
            start,
            stop,
            last_segment: last_segment.to_owned(),
        })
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

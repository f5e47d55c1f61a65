//! Where replay is to stop.

use std::fmt;
use std::time::{Duration, SystemTime};

use pgsluice_format::wal::event::{Ending, Event};
use pgsluice_format::wal::opcodes::RM_XLOG_ID;
use pgsluice_format::wal::{Layout, Record};
use pgsluice_format::{Lsn, Version, Xid};

const EPOCH_UNIX_MICROS: i128 = 946_684_800_000_000;

/// As the WAL has it: microseconds since 2000.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub i64);

impl Time {
    pub fn from_unix_seconds(seconds: i64) -> Self {
        Self(seconds.saturating_mul(1_000_000).saturating_sub(EPOCH_UNIX_MICROS as i64))
    }

    fn unix_micros(self) -> i128 {
        i128::from(self.0) + EPOCH_UNIX_MICROS
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        let unix = time.duration_since(SystemTime::UNIX_EPOCH).map_or_else(
            |before| -(before.duration().as_micros() as i128),
            |after| after.as_micros() as i128,
        );
        Self((unix - EPOCH_UNIX_MICROS).clamp(i64::MIN.into(), i64::MAX.into()) as i64)
    }
}

impl From<Time> for SystemTime {
    fn from(time: Time) -> Self {
        Self::UNIX_EPOCH + Duration::from_micros(time.unix_micros().max(0) as u64)
    }
}

impl fmt::Display for Time {
    /// In a form that can be given back as a target.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match i64::try_from(self.unix_micros())
            .ok()
            .and_then(|micros| jiff::Timestamp::from_microsecond(micros).ok())
        {
            Some(time) => write!(f, "{time:.6}"),
            None => f.write_str("an impossible time"),
        }
    }
}

/// Each stops where PostgreSQL's recovery target of that kind does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Before the first commit or abort that is later.
    Time(Time),
    /// After the first record that starts there or later.
    Lsn(Lsn),
    /// Before that transaction's commit or abort.
    BeforeXid(Xid),
    /// As soon as the files are consistent. Replay makes one of the next two of it.
    Consistent,
    /// After the record that ends the backup which started there.
    BackupEnd(Lsn),
    /// After the first record that ends there or later.
    Position(Lsn),
}

impl Target {
    #[inline]
    pub(crate) fn stops_before(self, ending: &Ending<'_>) -> bool {
        match self {
            Self::Time(time) => ending.time > time.0,
            Self::BeforeXid(xid) => ending.xid == xid,
            _ => false,
        }
    }

    #[inline]
    pub(crate) fn stops_after(self, record: &Record<'_>, version: Version) -> bool {
        match self {
            Self::Lsn(lsn) => record.lsn >= lsn,
            Self::Position(lsn) => record.end >= lsn,
            Self::BackupEnd(start) if record.manager() == RM_XLOG_ID => {
                let mut layout = Layout::default();
                let body = layout.parse(record, version).ok();
                let event = body.and_then(|body| Event::of(record, body.main, version).ok()?);
                matches!(event, Some(Event::BackupEnd(of)) if of == start)
            }
            _ => false,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Time(time) => write!(f, "the time {time}"),
            Self::Lsn(lsn) => write!(f, "the LSN {lsn}"),
            Self::BeforeXid(xid) => write!(f, "the end of transaction {xid}"),
            _ => f.write_str("the point at which the files are consistent"),
        }
    }
}

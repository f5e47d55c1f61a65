//! `backup_label`, which says where the replay of a base backup starts.

use crate::{Lsn, Malformed};

pub const FILE_NAME: &str = "backup_label";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BackupLabel {
    pub start: Lsn,
    pub checkpoint: Lsn,
    pub timeline: u32,
    pub is_from_standby: bool,
    /// Of `pg_start_backup` up to version 14, which writes the label into the data directory.
    pub is_exclusive: bool,
    /// Of an incremental backup: the start and the timeline of the one that it builds on.
    pub prior: Option<(Lsn, u32)>,
}

impl BackupLabel {
    pub fn parse(text: &str) -> Result<Self, Malformed> {
        let lines = || text.trim_start_matches('\u{feff}').lines();
        let field = |name: &str| {
            lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).map(str::trim)
        };
        let parse = || {
            let (start, file) = field("START WAL LOCATION")?.split_once(" (file ")?;
            Some(Self {
                start: start.parse().ok()?,
                checkpoint: field("CHECKPOINT LOCATION")?.parse().ok()?,
                timeline: u32::from_str_radix(file.get(..8)?, 16).ok()?,
                is_from_standby: field("BACKUP FROM")? == "standby",
                is_exclusive: field("BACKUP METHOD") == Some("pg_start_backup"),
                prior: match field("INCREMENTAL FROM LSN") {
                    Some(lsn) => {
                        Some((lsn.parse().ok()?, field("INCREMENTAL FROM TLI")?.parse().ok()?))
                    }
                    None => None,
                },
            })
        };
        parse().ok_or(Malformed::Invalid("the backup's label"))
    }
}

//! Under `wal_level=minimal`, what a transaction writes to a file that it made is not in the WAL.
//! The files have it up to the instant at which they were copied, and no further.

use std::ops::Range;

use pgsluice_base::{Error, Result, remedy};
use pgsluice_format::{Lsn, Xid};

use crate::log::Log;
use crate::search::first_commit;

/// `levels` are the changes in the WAL, each with whether it is to minimal. `beyond_files` is the
/// stretch that was replayed and that the files have not seen.
pub(super) fn first_commit_at_risk(
    log: &Log,
    (starts_minimal, levels): (bool, &[(Lsn, bool)]),
    beyond_files: Range<Lsn>,
) -> Result<Option<Xid>> {
    let (seen, later) =
        levels.split_at(levels.partition_point(|(lsn, _)| *lsn <= beyond_files.start));
    let first = (beyond_files.start, seen.last().map_or(starts_minimal, |level| level.1));
    let ends = later.iter().map(|(lsn, _)| *lsn).chain([beyond_files.end]);
    for ((from, is_minimal), to) in [first].into_iter().chain(later.iter().copied()).zip(ends) {
        if is_minimal && let Some(commit) = first_commit(log, from..to)? {
            return Ok(Some(commit.xid));
        }
    }
    Ok(None)
}

/// How much the files have seen is not known of a crashed cluster without its own WAL.
pub(super) fn refusal(xid: Xid, is_known_to_be_later: bool) -> Error {
    const LEVEL: &str = "the server ran with wal_level=minimal, which does not log all changes";
    if is_known_to_be_later {
        let what =
            format!("transaction {xid} committed after the files were copied, while {LEVEL}");
        return Error::damaged(what).with_hint(remedy![
            "stop before it with ",
            (BeforeXid, xid),
            ", or use a later copy"
        ]);
    }
    Error::damaged(format_args!(
        "{LEVEL}, and nothing shows that this WAL is no newer than the files"
    ))
    .with_hint(
        "if it was copied at the same instant, make it the pg_wal folder of a copy of the files",
    )
}

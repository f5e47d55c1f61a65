//! Under `wal_level=minimal`, what a transaction writes to a file that it made is not in the WAL.
//! The files have it up to the instant at which they were copied, and no further.

use std::ops::Range;

use pgsluice_format::Lsn;
use pgsluice_source::{Error, Result};

use crate::commits::first_commit;
use crate::log::Log;

/// `levels` are the changes in the WAL, each with whether it is to minimal. `beyond_files` is the
/// stretch that was replayed and that the files have not seen.
pub(super) fn check(
    log: &Log,
    (starts_minimal, levels): (bool, &[(Lsn, bool)]),
    beyond_files: Range<Lsn>,
) -> Result<Option<Error>> {
    let (seen, later) =
        levels.split_at(levels.partition_point(|(lsn, _)| *lsn <= beyond_files.start));
    let first = (beyond_files.start, seen.last().map_or(starts_minimal, |level| level.1));
    let ends = later.iter().map(|(lsn, _)| *lsn).chain([beyond_files.end]);
    for ((from, is_minimal), to) in [first].into_iter().chain(later.iter().copied()).zip(ends) {
        if is_minimal && let Some(commit) = first_commit(log, from..to)? {
            let error = Error::damaged(format_args!(
                "transaction {} committed after the files were copied, while the server ran with wal_level=minimal, which does not log all changes",
                commit.xid
            ));
            return Ok(Some(error.with_hint(format_args!(
                "stop before it with --before-xid {}, or use a later copy, with its WAL in its own pg_wal",
                commit.xid
            ))));
        }
    }
    Ok(None)
}

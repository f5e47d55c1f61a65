//! What the user should know of rows that are right, and may not be the ones that they want.

use std::ops::Range;

use pgsluice_base::{ErrorKind, Result, Setting};
use pgsluice_format::Lsn;
use pgsluice_format::control::State;

use super::{Need, Start};
use crate::log::{Log, Route, Wanted};
use crate::search::first_commit;

impl Start<'_> {
    /// People delay a standby so that it still has what the primary has lost.
    pub(super) fn pending_on_standby(&self, lsns: Range<Lsn>) -> Result<Option<String>> {
        let is_stopped = self.control.state == State::ShutDownInRecovery;
        if !matches!(self.need, Need::Position(_))
            || self.options.target.is_some()
            || !is_stopped && !self.options.may_be_delayed
        {
            return Ok(None);
        }
        let route = Route { wanted: Wanted::Latest, ..self.route.clone() };
        let received = self.open_again(&self.options.own_wal, &route)?;
        Ok(first_commit(&received, lsns)?.map(|commit| {
            format!(
                "the commits from {} on are applied here, though the standby {} applied them, as under recovery_min_apply_delay; {} {} stops before them",
                commit.time,
                if is_stopped { "had not" } else { "may not have" },
                Setting::BeforeXid, commit.xid)
        }))
    }

    /// After a trial restore, the latest timeline is not the one that production writes. Only those
    /// count that part from the followed one by `end`.
    pub(super) fn other_timelines(&self, end: Lsn) -> Result<Vec<String>> {
        let (followed, mut remarks) = (&self.log.history, Vec::new());
        for &timeline in &self.log.alternatives {
            let route = Route { wanted: Wanted::Named(timeline), ..self.route.clone() };
            let first_own_commit = |other: Log| {
                let fork = followed.parts_from(&other.history, self.checkpoint.redo);
                let Some(fork) = fork.filter(|fork| *fork <= end) else { return Ok(None) };
                first_commit(&other, fork..Lsn(u64::MAX))
            };
            match self.open_again(self.options.all_wal(), &route).and_then(first_own_commit) {
                Ok(commit) => remarks.extend(commit.map(|commit| {
                    format!(
                        "timeline {} is followed, but timeline {timeline} has other commits from {} on; {} {timeline} reads that one", followed.last().0, commit.time, Setting::Timeline
                    )
                })),
                Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
                Err(error) => remarks.push(format!("timeline {timeline} is not followed: {error}")),
            }
        }
        Ok(remarks)
    }
}

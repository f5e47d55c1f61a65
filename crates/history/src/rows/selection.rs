//! The commits that were asked for, and as much of the WAL as holds all that they did.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use pgsluice_base::{Error, Result, remedy};
use pgsluice_cluster::ClusterInternals;
use pgsluice_format::relation::Fork;
use pgsluice_format::{Lsn, Oid, Xid};
use pgsluice_redo::tuples::Touch;
use pgsluice_redo::{Replay, Time};

use crate::{History, Outcome};

/// An archive may hold months, and a mistake is mostly recent.
const PAST_BYTES: [u64; 4] = [0, 1 << 30, 32 << 30, u64::MAX];
const MAX_FIRST_ENDINGS: usize = 10_000;

#[derive(Clone, Copy)]
pub struct Committed {
    pub xid: Xid,
    pub lsn: Lsn,
    pub time: Time,
}

/// A transaction that was named, and may have begun before the WAL that is there.
struct Doubt {
    commit: u32,
    start: Lsn,
    /// Where the first older transaction ends.
    older_ending: Option<Lsn>,
}

/// Each XID and sub-XID with its commit's place, sorted.
#[derive(Default)]
pub(super) struct Parts(Vec<(u32, u32)>);

impl Parts {
    pub(super) fn place_of(&self, xid: Xid) -> Option<u32> {
        self.0.binary_search_by_key(&xid.0, |(xid, _)| *xid).ok().map(|found| self.0[found].1)
    }
}

#[derive(Default)]
pub(super) struct Selected {
    /// Oldest first.
    pub(super) replays: Vec<Arc<Replay>>,
    pub(super) commits: Vec<Committed>,
    pub(super) parts: Parts,
    doubts: Vec<Doubt>,
    pub(super) outcome: Outcome,
    /// Those that were named, and did not commit.
    aborted: Vec<Xid>,
    /// Each of the last unbroken run of the WAL began after that run's first checkpoint.
    are_settled: bool,
}

impl Selected {
    pub(super) fn find(history: &History) -> Result<Self> {
        let replay = history.replay()?;
        let is_narrow = history.since.is_some() || !history.xids.is_empty();
        let mut selected = Self::default();
        for bytes in PAST_BYTES.into_iter().filter(|bytes| is_narrow || *bytes == u64::MAX) {
            selected = Self::among(history, [replay.past(bytes)?, vec![replay.clone()]].concat())?;
            if selected.are_settled && selected.missing(history).is_none()
                || bytes >= replay.past_bytes()
            {
                break;
            }
        }
        if let Some(xid) = selected.missing(history).or(selected.aborted.first().copied()) {
            return Err(selected.no_commit(history, xid));
        }
        selected.outcome.faults.extend(history.cluster.condition().faults.iter().cloned());
        selected.add_notes(history);
        Ok(selected)
    }

    fn among(history: &History, replays: Vec<Arc<Replay>>) -> Result<Self> {
        let (mut this, mut has_ended) = (Self::default(), false);
        let (mut gaps, mut last) = (Vec::new(), None::<&Replay>);
        for run in replays.chunk_by(|a, b| a.gap_to(b).is_none()) {
            let (first, mut first_endings) = (this.commits.len(), Vec::new());
            gaps.extend(last.filter(|_| !has_ended).and_then(|last| last.gap_to(&run[0])));
            last = run.last().map(|replay| &**replay);
            for replay in run {
                replay.for_each_ending(|lsn, ending| {
                    let (xid, time) = (ending.xid, Time(ending.time));
                    let xids = || [xid].into_iter().chain(ending.subtransactions());
                    has_ended |= ending.is_commit && history.ends_before(xid, lsn, time);
                    if history.since.is_some_and(|since| time < since) {
                        gaps.clear();
                    }
                    if has_ended {
                        return ControlFlow::Break(());
                    }
                    first_endings
                        .extend((first_endings.len() < MAX_FIRST_ENDINGS).then_some((xid, lsn)));
                    if !ending.is_commit {
                        this.aborted.extend(xids().filter(|xid| history.xids.contains(xid)));
                    } else if history.wants(time, xids()) {
                        this.parts.0.extend(xids().map(|xid| (xid.0, this.commits.len() as u32)));
                        this.commits.push(Committed { xid, lsn, time });
                    }
                    ControlFlow::Continue(())
                })?;
            }
            this.judge(history, run, first, &first_endings);
        }
        this.parts.0.sort_unstable();
        this.outcome.faults.extend(gaps.into_iter().filter(|_| history.xids.is_empty()).map(gap));
        Ok(Self { replays, ..this })
    }

    /// Of the commits from `first` on, which lie in one unbroken run.
    fn judge(
        &mut self,
        history: &History,
        run: &[Arc<Replay>],
        first: usize,
        endings: &[(Xid, Lsn)],
    ) {
        let (start, commits) = (run[0].reach().start, &self.commits[first..]);
        let checkpoint = run.iter().find_map(|replay| replay.first_checkpoint(start));
        self.are_settled = first == 0
            && checkpoint.is_some_and(|checkpoint| {
                // The checkpoint's time is cut to the second.
                let time = Time::from_unix_seconds(checkpoint.unix_time.saturating_add(1));
                (!history.xids.is_empty() || history.since.is_some_and(|since| since > time))
                    && commits.iter().all(|commit| !commit.xid.precedes(checkpoint.next_xid))
            });
        let next_xid = run.iter().find_map(|replay| replay.first_next_xid());
        let is_old =
            |(_, it): &(u32, &Committed)| next_xid.is_none_or(|next| it.xid.precedes(next));
        let old = (first as u32..).zip(commits).filter(is_old);
        if !history.xids.is_empty() {
            self.doubts.extend(old.map(|(commit, Committed { xid, .. })| {
                let older_ending = endings.iter().find(|it| it.0.precedes(*xid)).map(|it| it.1);
                Doubt { commit, start, older_ending }
            }));
        } else if let Some((_, last)) = old.last() {
            self.outcome.notes.push(format!(
                "the WAL begins at {start}; a transaction that committed by {} may have changed more rows before that",
                last.time
            ));
        }
    }

    fn missing(&self, history: &History) -> Option<Xid> {
        let is_missing = |xid: &Xid| self.place_of(*xid).is_none() && !self.aborted.contains(xid);
        history.xids.iter().copied().find(is_missing)
    }

    fn lsns(&self) -> String {
        let end = self.replays[self.replays.len() - 1].reach().end;
        format!("the WAL from {} to {end}", self.replays[0].reach().start)
    }

    fn no_commit(&self, history: &History, xid: Xid) -> Error {
        let is_committed = self.replays.iter().any(|it| it.is_committed(xid) == Some(true));
        if self.aborted.contains(&xid) {
            Error::invalid(format_args!("transaction {xid} was rolled back, and changed nothing"))
                .with_hint("`pgsluice wal` lists the commits")
        } else if is_committed && (history.since.is_some() || history.until.is_some()) {
            Error::invalid(format_args!(
                "transaction {xid} committed outside the span that was given"
            ))
            .with_hint("leave out the start and the end of the span")
        } else {
            Error::invalid(format_args!("transaction {xid} has no commit in {}", self.lsns()))
                .with_hint(remedy!["`pgsluice wal` lists the commits, and ", WalDir, " adds WAL"])
        }
    }

    fn add_notes(&mut self, history: &History) {
        let mut notes = vec![format!("read {}", self.lsns())];
        for xid in &history.xids {
            let whole = self.place_of(*xid).map(|place| self.commits[place as usize].xid);
            let whole = whole.filter(|whole| whole != xid);
            notes.extend(whole.map(|whole| {
                format!("{xid} is a part of transaction {whole}, which is taken whole")
            }));
        }
        self.outcome.notes.splice(..0, notes);
    }

    /// Any table's changes count here, also those of one that was not asked for.
    pub(super) fn settle_doubts(&mut self, database: Oid) -> Result<()> {
        for doubt in std::mem::take(&mut self.doubts) {
            let (is_its, mut firsts) = (|xid| self.place_of(xid) == Some(doubt.commit), Vec::new());
            let keep_first = |first: &mut Option<Lsn>, touch: Touch| {
                *first = Some(first.map_or(touch.lsn, |first| first.min(touch.lsn)));
            };
            for replay in &self.replays {
                let forks = replay.changed_forks();
                for (heap, _) in forks.filter(|it| (it.0.database, it.1) == (database, Fork::Main))
                {
                    firsts.extend(replay.fold_touches(heap, &is_its, keep_first)?);
                }
            }
            let xid = self.commits[doubt.commit as usize].xid;
            doubt.report(xid, firsts.into_iter().flatten().min(), &mut self.outcome);
        }
        Ok(())
    }

    /// Of its commit.
    pub(super) fn place_of(&self, xid: Xid) -> Option<u32> {
        self.parts.place_of(xid)
    }

    pub(super) fn horizon(&self) -> Xid {
        let last = &self.replays[self.replays.len() - 1];
        let undoers = |replay: &Arc<Replay>| {
            Vec::from_iter(self.commits.iter().flat_map(|it| replay.undoers(it.xid)).copied())
        };
        let is_committed =
            |xid: &Xid| self.replays.iter().any(|it| it.is_committed(*xid) == Some(true));
        let undoers = self.replays.iter().flat_map(undoers).filter(is_committed);
        undoers.fold(last.next_xid(), |oldest, xid| if xid.precedes(oldest) { xid } else { oldest })
    }
}

fn gap(Range { start, end }: Range<Lsn>) -> Error {
    Error::damaged(format_args!(
        "the WAL from {start} to {end} is missing or damaged, and its changes are not listed"
    ))
    .with_hint(remedy!["add it with ", WalDir, ", or start at a time after it"])
}

impl Doubt {
    /// If an older one ends first, it would have had to lie idle all that while.
    fn report(&self, xid: Xid, first_change: Option<Lsn>, outcome: &mut Outcome) {
        let start = self.start;
        if self.older_ending.zip(first_change).is_some_and(|(ending, first)| ending < first) {
            outcome.notes.push(format!(
                "transaction {xid} seems to lie wholly in the WAL that is here, which begins at {start}; no checkpoint there proves it"
            ));
        } else {
            let what = format_args!(
                "transaction {xid} may have changed more rows before {start}, where the WAL begins"
            );
            outcome.faults.push(
                Error::damaged(what).with_hint(remedy!["add the WAL from before with ", WalDir]),
            );
        }
    }
}

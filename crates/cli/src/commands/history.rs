//! `pgsluice changes`, `undo` and `diff`.

use std::path::Path;

use pgsluice::history::{Changes, Diff, History, Outcome, Undo};
use pgsluice::{Cluster, Error, OpenOptions, Result};

use super::export::{unbuffered_stdout, watch_for};
use crate::Status;
use crate::arguments::{self, Listing, Shared};
use crate::messages::{self, counted};
use crate::stats::StatsOnExit;
use crate::watch::Watch;

const OPENING: Watch = Watch { shows_bar: true, cleans_up: false };

pub(super) fn open(shared: &Shared, database: Option<&str>, tables: &[String]) -> Result<History> {
    let (source, options) = (shared.source()?, shared.open_options()?);
    let history = OPENING.run(|_| History::open(source, options))?;
    Ok(tables.iter().fold(database.into_iter().fold(history, History::database), History::table))
}

/// For a `Changes` or a `Diff`.
macro_rules! write_listing {
    ($watch:expr, $writer:expr, $listing:expr) => {{
        let listing: &Listing = $listing;
        let mut writer = listing.raw_type.iter().fold($writer, |it, ty| it.raw_type(ty));
        writer = listing.format.into_iter().fold(writer, |it, format| it.format(format));
        writer = listing.compression.into_iter().fold(writer, |it, codec| it.compression(codec));
        $watch.run(|_| match listing.path() {
            Some(path) => writer.force(listing.force).to_path(path),
            None => writer.to_writer(unbuffered_stdout()?),
        })
    }};
}

pub fn changes(shared: &Shared, arguments: &arguments::Changes) -> Result<Status> {
    let listing = &arguments.listing;
    let watch = watch_for(listing.path(), listing.format, listing.compression)?;
    let mut history = open(shared, arguments.database.name(), &arguments.tables)?;
    history = arguments.since.into_iter().fold(history, History::since);
    history = arguments.xids.iter().copied().fold(history, History::xid);
    let _stats = StatsOnExit::new(history.pool(), shared.stats);
    let outcome = write_listing!(watch, Changes::new(&history), listing)?;
    let status = report(&outcome);
    messages::note(format_args!("listed {}", counted(outcome.rows, "change")));
    Ok(status)
}

pub fn undo(shared: &Shared, arguments: &arguments::Undo) -> Result<Status> {
    let history = open(shared, arguments.database.name(), &arguments.tables)?;
    let history = arguments.xids.iter().copied().fold(history, History::xid);
    let _stats = StatsOnExit::new(history.pool(), shared.stats);
    let undo = Undo::new(&history)
        .skip_conflicts(arguments.skip_conflicts)
        .disable_triggers(arguments.disable_triggers)
        .salvage(shared.salvage);
    let outcome = watch_for(None, None, None)?.run(|_| undo.to_writer(unbuffered_stdout()?))?;
    let status = report(&outcome);
    match outcome.is_complete() || shared.salvage {
        true => {
            messages::note(format_args!("the script puts back {}", counted(outcome.rows, "row")))
        }
        false => messages::note(
            "no script was written; add --salvage for one that puts back all the rest",
        ),
    }
    Ok(status)
}

pub fn diff(shared: &Shared, arguments: &arguments::Diff) -> Result<Status> {
    let arguments::Diff { from_time, from_lsn, to_time, to_lsn, listing, .. } = arguments;
    let watch = watch_for(listing.path(), listing.format, listing.compression)?;
    let (has_from, has_to) =
        (from_time.is_some() || from_lsn.is_some(), to_time.is_some() || to_lsn.is_some());
    let (mut old, mut new) = (shared.open_options()?, shared.open_options()?);
    if shared.target_count() > 0 && if arguments.against.is_some() { has_from } else { has_to } {
        return Err(Error::invalid("two points are given for one side")
            .with_hint("give those of diff with --from-time, --to-time, --from-lsn and --to-lsn"));
    } else if arguments.against.is_some() {
        new = shared.options_for_any_source()?;
    } else {
        old = old.until_consistent();
    }
    old = from_lsn
        .iter()
        .copied()
        .fold(from_time.iter().copied().fold(old, OpenOptions::until_time), OpenOptions::until_lsn);
    new = to_lsn
        .iter()
        .copied()
        .fold(to_time.iter().copied().fold(new, OpenOptions::until_time), OpenOptions::until_lsn);
    let open = |source: &Path, options: OpenOptions| {
        let cluster =
            OPENING.run(|_| Cluster::open(source, options.expect_table(&arguments.table)))?;
        messages::replayed(&cluster);
        Ok::<_, Error>((arguments.database.open(&cluster)?.table(&arguments.table)?, cluster))
    };
    let (old, older) = open(shared.source()?, old)?;
    let (new, cluster) = open(arguments.against.as_deref().unwrap_or(shared.source()?), new)?;
    let [from, to] = [&older, &cluster].map(|it| it.replayed().map(|replayed| replayed.end_lsn));
    if from == to && !has_from && arguments.against.is_none() {
        return Err(Error::invalid(
            "this source has only one state, so there is nothing to compare",
        )
        .with_hint(
            "name an older backup with -D and this one with --against, or use `pgsluice changes`",
        ));
    }
    let _stats = StatsOnExit::new(cluster.pool(), shared.stats);
    let outcome = write_listing!(
        watch,
        arguments.key.iter().fold(Diff::new(&old, &new), Diff::key),
        listing
    )?;
    let status = report(&outcome);
    messages::note(format_args!("listed {}", counted(outcome.rows, "difference")));
    Ok(status)
}

/// Lost rows all have the same way out, which is said once.
fn report(outcome: &Outcome) -> Status {
    outcome.notes.iter().for_each(messages::note);
    for faults in outcome.faults.chunk_by(|a, b| a.hint() == b.hint()) {
        let (last, others) = faults.split_last().expect("a chunk is not empty");
        others.iter().for_each(|fault| messages::note(format_args!("error: {fault}")));
        messages::error(last);
    }
    if outcome.lost_rows > 0 {
        messages::note(format_args!(
            "{} could not be rebuilt",
            counted(outcome.lost_rows, "change")
        ));
    }
    if outcome.is_complete() { Status::Done } else { Status::Incomplete }
}

//! A script that reverses what some transactions did to the rows.
//!
//! ```text
//!  changes ─► chains: those of one row together ─► its net change ─► by table and key ─► the script
//! ```
//!
//! The first sort follows a row by its `ctid`. The second joins what has the same key, and so also a
//! row that was deleted and inserted again, or that others changed in between.

mod chains;
mod net;
mod staging;

use std::io::{BufWriter, Write};

use pgsluice_base::{Error, Result, Setting, list_names, remedy};
use pgsluice_catalog::records::lossless::encode;
use pgsluice_ddl::undo::{Request, Undoer};
use pgsluice_format::Oid;

use self::chains::Chains;
use self::staging::Staging;
use crate::rows::{Emptying, Kind, Source, row_changes};
use crate::{History, Outcome};

/// Writes one transaction for psql that puts the rows back.
///
/// It sets only the columns that were changed. If a row was changed again since, it commits nothing.
#[derive(Clone, Debug)]
pub struct Undo {
    history: History,
    skips_conflicts: bool,
    disables_triggers: bool,
    salvages: bool,
}

impl Undo {
    /// Of the transactions that [`History::xid`] has named.
    pub fn new(history: &History) -> Self {
        Self {
            history: history.clone(),
            skips_conflicts: false,
            disables_triggers: false,
            salvages: false,
        }
    }

    /// The script leaves the rows that were changed again since, and commits the others.
    #[must_use]
    pub fn skip_conflicts(mut self, yes: bool) -> Self {
        self.skips_conflicts = yes;
        self
    }

    /// The script turns off the users' triggers and rules while it runs. Foreign keys stay on.
    #[must_use]
    pub fn disable_triggers(mut self, yes: bool) -> Self {
        self.disables_triggers = yes;
        self
    }

    /// Writes a script even if some rows cannot be put back.
    #[must_use]
    pub fn salvage(mut self, yes: bool) -> Self {
        self.salvages = yes;
        self
    }

    /// If the outcome is not complete, nothing is written, except with [`salvage`](Self::salvage).
    pub fn to_writer(&self, out: impl Write) -> Result<Outcome> {
        if self.history.xids.is_empty() {
            return Err(Error::invalid("no transaction to undo was named").with_hint(remedy![
                "give ",
                Xid,
                "; `pgsluice wal --largest` lists the commits"
            ]));
        }
        let mut changes = row_changes(&self.history)?;
        let source = changes.source.clone();
        let catalog = source.catalog.as_ref().ok_or_else(|| {
            Error::invalid("the database has been dropped since")
                .with_hint("`pgsluice dump --before-xid` gets it back")
        })?;
        let undoer = Undoer::new(catalog)?;
        let chains = Chains::gather(&undoer, &mut changes)?;
        let mut outcome = changes.finish(0)?;
        outcome
            .faults
            .extend(source.emptyings.iter().filter(|it| !it.is_of_new_table).map(refusal));
        let had_rows =
            |(table, _): &&(Oid, String)| source.shapes.iter().any(|it| it.table == *table);
        for (_, what) in source.later_truncations.iter().filter(had_rows) {
            outcome.faults.push(Error::unsupported(what).with_hint(remedy![
                "its old rows may be unwanted now; name the other tables with ",
                Table
            ]));
        }
        if chains.families.is_empty() && !chains.dropped.is_empty() && outcome.is_complete() {
            let error =
                Error::unsupported("all the tables that it changed have been dropped since");
            outcome.faults.push(error.with_hint("`pgsluice changes` lists the old rows"));
        }
        outcome.notes.extend(chains.notes().chain(note_on_catalogs(&source)));
        if !outcome.is_complete() && !self.salvages {
            return Ok(outcome);
        }
        let staging = Staging::fold(&undoer, chains, &source)?;
        let out = &mut BufWriter::with_capacity(256 << 10, out);
        let put = |out: &mut dyn Write, sql: &str| {
            out.write_all(&encode(sql)).map_err(Error::writing_output)
        };
        let xids = Vec::from_iter(source.commits.iter().map(|commit| commit.xid));
        put(out, &format!("-- Undoes {}.\n{}", list_names(&xids), undoer.opening()))?;
        let (targets, rows) = staging.write(&undoer, out)?;
        if rows == 0 && outcome.is_complete() {
            outcome.notes.push(format!(
                "it left no change in these tables of the database {}; `pgsluice wal` shows what it changed",
                catalog.database.name
            ));
        }
        let request = Request {
            xids: &xids,
            horizon: source.horizon,
            skips_conflicts: self.skips_conflicts,
            disables_triggers: self.disables_triggers,
        };
        let (closing, triggers) = undoer.closing(&targets, &request)?;
        if !triggers.is_empty() {
            let (names, switch) = (triggers.join(", "), Setting::DisableTriggers);
            outcome
                .notes
                .push(format!("these triggers will fire, unless you add {switch}: {names}"));
        }
        put(out, &closing)?;
        out.flush().map_err(Error::writing_output)?;
        Ok(Outcome { rows, ..outcome })
    }
}

fn refusal(Emptying { kind, name, command, .. }: &Emptying) -> Error {
    let deed = if *kind == Kind::Drop { "dropped" } else { "truncated" };
    Error::unsupported(format_args!("{name} was {deed}, and the WAL does not have its rows"))
        .with_hint(format!("this gets them back: {command}"))
}

fn note_on_catalogs(source: &Source) -> Option<String> {
    let names = Some(list_names(&source.catalogs)).filter(|names| !names.is_empty())?;
    Some(format!(
        "changes to definitions and large objects are not undone; these catalogs had some: {names}"
    ))
}

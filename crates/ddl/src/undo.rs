//! The SQL that puts rows back.
//!
//! Each table's rows are copied into a temporary *stage*, as text: `o1` is the first column before the
//! mistake, and `n1` after it. One block then does the rest.
//!
//! 1. `locate` finds each row in its table, and files it in a *plan* as due, done or in conflict.
//! 2. `conflicts` takes out what a unique index or a foreign key would not accept, until none is left.
//! 3. `steps` changes all tables in one statement, so that foreign keys are checked only at its end.
//!
//! Values are compared as text, which every type has.

mod conflicts;
mod locate;
mod steps;
mod tables;
mod triggers;

use std::sync::Arc;

use pgsluice_base::Result;
use pgsluice_catalog::Catalog;
use pgsluice_format::Xid;
use pgsluice_format::wal::event::UNDO_PREFIX;

pub use self::tables::{Column, Family, Target};
use crate::model::Model;
use crate::quote::{dollar_quoted, identifier, list, string, when};

/// The letters of a staged row's `kind`: what the mistake did to it.
pub const INSERTED: u8 = b'i';
pub const UPDATED: u8 = b'u';
pub const DELETED: u8 = b'd';
/// The states that a row may be staged with.
pub const DUE: &str = "due";
pub const CHANGED_SINCE: &str = "it was changed again since";

/// The search path stays the session's, as triggers may rely on it.
const SETTINGS: &str = "\
SET LOCAL standard_conforming_strings = on;
SET LOCAL statement_timeout = 0;
SET LOCAL IntervalStyle = 'postgres';
SET LOCAL extra_float_digits = 3;
SET LOCAL lc_monetary = 'C';
SET LOCAL xmloption = content;
SET LOCAL array_nulls = on;
SET LOCAL row_security = off;
SET LOCAL client_min_messages = notice;
SET CONSTRAINTS ALL DEFERRED;
";

pub struct Undoer {
    model: Model,
}

pub struct Request<'a> {
    pub xids: &'a [Xid],
    /// A row that this transaction or a later one wrote may come from an earlier run.
    pub horizon: Xid,
    pub skips_conflicts: bool,
    pub disables_triggers: bool,
}

impl Undoer {
    pub fn new(catalog: &Arc<Catalog>) -> Result<Self> {
        Model::read(catalog).map(|model| Self { model })
    }

    pub fn opening(&self) -> String {
        let encoding = self.model.catalog.encoding.of_client();
        let jit = when(self.model.version.has_jit(), "SET LOCAL jit = off;\n");
        format!(
            "\\set ON_ERROR_STOP on\nBEGIN ISOLATION LEVEL READ COMMITTED;\nSET LOCAL client_encoding = '{encoding}';\n{jit}{SETTINGS}"
        )
    }

    /// Its lines have the columns that are named here.
    pub fn staging(&self, target: &Target) -> String {
        let sides = target.staged().flat_map(|at| [format!("o{at}"), format!("n{at}")]);
        let waypoints = target.unique().map(|at| format!("w{at}"));
        let values: String = sides.chain(waypoints).map(|name| format!(", {name} text")).collect();
        let (stage, plan) = (target.stage(), target.plan());
        format!(
            "\nCREATE TABLE {stage} (id bigint, kind text, preset text, place bigint, parking bigint, \
            maker bigint, compared varbit{values}) ON COMMIT DROP;\n\
            CREATE TABLE {plan} (LIKE {stage}, rel oid, tid tid, state text) ON COMMIT DROP;\n\
            COPY {stage} FROM stdin;\n"
        )
    }

    /// All after the rows, and a line for each trigger that the script sets off.
    pub fn closing(
        &self,
        targets: &[Target],
        request: &Request<'_>,
    ) -> Result<(String, Vec<String>)> {
        let (triggers, mut sql) = (self.triggers(targets)?, String::new());
        if targets.is_empty() {
            return Ok((
                format!("{}COMMIT;\n", crate::raise("NOTICE", "there is no row to put back")),
                Vec::new(),
            ));
        }
        sql += &format!("\nANALYZE {};\n", list(targets.iter().map(Target::stage)));
        // A weaker lock would not wait for whoever is adding a row that refers to one of these.
        sql += &format!("LOCK {} IN EXCLUSIVE MODE;\n", list(targets.iter().map(Target::table)));
        let mut switches = Vec::from_iter(targets.iter().flat_map(identity_switches));
        switches.extend(
            triggers.iter().filter(|_| request.disables_triggers).map(|it| it.switch.clone()),
        );
        sql.extend(switches.iter().map(|[off, _]| off.as_str()));
        sql += &format!("DO {};\n", dollar_quoted(&self.block(targets, request)?));
        sql += when(!switches.is_empty(), "SET CONSTRAINTS ALL IMMEDIATE;\n");
        sql.extend(switches.iter().map(|[_, on]| on.as_str()));
        let firing = triggers.into_iter().filter(|_| !request.disables_triggers);
        Ok((sql + "COMMIT;\n", firing.flat_map(|it| it.description).collect()))
    }

    fn block(&self, targets: &[Target], request: &Request<'_>) -> Result<String> {
        let locating: String =
            targets.iter().map(|it| locate::statements(it, request.horizon)).collect();
        let checks = self.conflict_checks(targets)?.into_iter();
        let checks: String = checks
            .map(|it| format!("  {it};\n  pgsluice_more := pgsluice_more OR FOUND;\n"))
            .collect();
        let rows = targets.iter().map(|target| {
            let name = string(&target.name);
            format!(
                "SELECT {name}::text AS name, {} AS image, s.state FROM {} s",
                target.shown_row(),
                target.plan()
            )
        });
        let rows = rows.collect::<Vec<_>>().join("\n  UNION ALL ");
        let refusal = when(!request.skips_conflicts, REFUSAL);
        let (steps, mark) = (self.steps(targets)?, mark(targets, request.xids));
        Ok(format!(
            "
DECLARE
  pgsluice_due bigint; pgsluice_done bigint; pgsluice_gone bigint; pgsluice_conflicts bigint;
  pgsluice_changed bigint; pgsluice_more boolean; pgsluice_row record;
BEGIN
{locating}
LOOP
  pgsluice_more := false;
{checks}  EXIT WHEN NOT pgsluice_more;
END LOOP;

SELECT count(*) FILTER (WHERE state = 'due'), count(*) FILTER (WHERE state = 'done'),
  count(*) FILTER (WHERE state = 'gone'), count(*) FILTER (WHERE state NOT IN ('due', 'done', 'gone'))
INTO pgsluice_due, pgsluice_done, pgsluice_gone, pgsluice_conflicts FROM ({rows}) s;
-- With no key, a row that was changed looks like one that an earlier run took out.
IF pgsluice_due + pgsluice_conflicts > 0 THEN
  pgsluice_conflicts := pgsluice_conflicts + pgsluice_gone;
ELSIF pgsluice_gone > 0 THEN
  RAISE WARNING 'inserted rows that were deleted or changed since: %', pgsluice_gone;
END IF;
IF pgsluice_conflicts > 0 THEN
  FOR pgsluice_row IN SELECT * FROM ({rows}) s WHERE state NOT IN ('due', 'done') LIMIT 20 LOOP
    RAISE WARNING 'conflict: row % of %: %', pgsluice_row.image, pgsluice_row.name,
      coalesce(nullif(pgsluice_row.state, 'gone'), '{CHANGED_SINCE}');
  END LOOP;
{refusal}END IF;

IF pgsluice_due > 0 THEN
{steps}{mark}END IF;
RAISE NOTICE 'rows put back: %; as they should be already: %; conflicts skipped: %',
  pgsluice_due, pgsluice_done, pgsluice_conflicts;
END
"
        ))
    }
}

const REFUSAL: &str = "  RAISE 'conflicts: %; nothing was changed', pgsluice_conflicts
    USING HINT = 'Add --skip-conflicts to pgsluice undo, to leave those rows alone and put back the others.';
";

/// Nothing else would tell a later script that rows with no key were put back.
fn mark(targets: &[Target], xids: &[Xid]) -> String {
    if !targets.iter().any(|target| target.key.is_empty() && target.has(DELETED)) {
        return String::new();
    }
    let xids = xids.iter().map(Xid::to_string).collect::<Vec<_>>().join(" ");
    format!(
        "IF (SELECT bool_and(has_function_privilege(p.oid, 'execute')) FROM pg_proc p \
        WHERE p.proname = 'pg_logical_emit_message') THEN\n  \
        PERFORM pg_logical_emit_message(true, '{UNDO_PREFIX}', '{xids}'::text);\nEND IF;\n"
    )
}

/// Such a column takes no value from an `UPDATE`.
fn identity_switches(target: &Target) -> impl Iterator<Item = [String; 2]> {
    let columns = target.changed().map(|at| &target.family.columns[at]);
    columns.filter(|column| column.is_always_identity).map(|column| {
        ["BY DEFAULT", "ALWAYS"].map(|how| {
            format!(
                "ALTER TABLE {} ALTER {} SET GENERATED {how};\n",
                target.family.name,
                identifier(&column.name)
            )
        })
    })
}

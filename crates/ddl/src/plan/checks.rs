//! What a script asks of the server before it does anything.

use std::collections::BTreeSet;

use super::Planner;
use crate::graph::{Kind, Role};
use crate::quote::{dollar_quoted, list, string};

/// Fails if `condition` holds of any `name`.
fn refusal(names: &BTreeSet<String>, condition: &str, why: &str, hint: &str) -> String {
    if names.is_empty() {
        return String::new();
    }
    let names = list(names.iter().map(|name| string(name)));
    format!(
        "SELECT pg_catalog.string_agg(name, ', ') INTO names FROM pg_catalog.unnest(ARRAY[{names}]) AS name\n    WHERE {condition};\n\
         IF names IS NOT NULL THEN\n    RAISE 'nothing was loaded, as {why}: %', names USING HINT = '{hint}';\nEND IF;\n"
    )
}

impl Planner<'_> {
    pub(super) fn checks(&self) -> String {
        let checks = [
            refusal(
                &self.model.named_roles.borrow(),
                "name NOT IN (SELECT rolname FROM pg_catalog.pg_roles)",
                "this server lacks roles",
                "Make them (dump --globals-only has them), or dump with -O -x.",
            ),
            refusal(
                &self.tablespaces,
                "name NOT IN (SELECT spcname FROM pg_catalog.pg_tablespace)",
                "this server lacks tablespaces",
                "Make them, or dump with --no-tablespaces.",
            ),
            refusal(
                &self.new_relations(),
                "pg_catalog.to_regclass(name) IS NOT NULL",
                "these are there already",
                "Dump with --rename to load beside them, or with -c to replace them.",
            ),
        ];
        match checks.concat() {
            checks if checks.is_empty() => checks,
            checks => format!(
                "DO {};\n",
                dollar_quoted(&format!("DECLARE names text; BEGIN\n{checks}END"))
            ),
        }
    }

    /// Of a dump that may be meant for a live database.
    fn new_relations(&self) -> BTreeSet<String> {
        let counts =
            self.request.names_tables() && !self.request.cleans && !self.request.creates_database;
        let written =
            self.outcomes.iter().filter(|(_, outcome)| counts && outcome.entry().is_some());
        let nodes =
            written.map(|(at, _)| &self.graph.nodes[*at]).filter(|node| node.role == Role::Chosen);
        let relations = nodes.filter(|node| {
            matches!(
                node.kind,
                Kind::Table | Kind::View | Kind::Sequence | Kind::Identity | Kind::Index
            )
        });
        relations.filter_map(|node| self.model.relation_name(node.oid).ok()).collect()
    }
}

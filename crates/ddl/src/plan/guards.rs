//! Statements that look at the server before they act, so that one script loads into an empty
//! database and into a live one.

use std::collections::BTreeSet;

use super::Planner;
use crate::define::Definition;
use crate::graph::Role;
use crate::quote::{dollar_quoted, list, string};

const DUPLICATE: &str =
    "duplicate_object OR duplicate_table OR duplicate_function OR duplicate_schema";
/// What it leans on is missing, or is no longer what it was.
const UNFIT: &str = "undefined_table OR undefined_column OR undefined_object OR undefined_function OR invalid_schema_name
        OR invalid_foreign_key OR grouping_error OR datatype_mismatch OR invalid_object_definition OR check_violation";

fn block(body: &str) -> String {
    format!("DO {};\n", dollar_quoted(&format!("BEGIN\n{body}END")))
}

fn execute(statements: &str) -> String {
    format!("EXECUTE {};\n", dollar_quoted(&format!("\n{statements}")))
}

/// To psql, the statements are then a string.
pub(crate) fn executed(statements: &str) -> String {
    block(&execute(statements))
}

pub(crate) fn only_if(condition: &str, statements: &str) -> String {
    block(&format!("IF {condition} THEN {}END IF;\n", execute(statements)))
}

/// `level` is `WARNING` or `EXCEPTION`.
pub fn raise(level: &str, message: &str) -> String {
    block(&format!("RAISE {level} '%', {};\n", string(message)))
}

pub(super) fn check(roles: &BTreeSet<String>, tablespaces: &BTreeSet<String>) -> String {
    let kinds = [
        (
            roles,
            "roles",
            "SELECT rolname FROM pg_catalog.pg_roles",
            "Make them (dump --globals-only has them), or dump with -O -x.",
        ),
        (
            tablespaces,
            "tablespaces",
            "SELECT spcname FROM pg_catalog.pg_tablespace",
            "Make them, or dump with --no-tablespaces.",
        ),
    ];
    let checks = kinds.iter().filter(|kind| !kind.0.is_empty()).map(|(names, noun, there, hint)| {
        let names = list(names.iter().map(|name| string(name)));
        format!(
            "SELECT pg_catalog.string_agg(wanted, ', ') INTO missing FROM pg_catalog.unnest(ARRAY[{names}]) AS wanted\n    \
             WHERE wanted NOT IN ({there});\n\
             IF missing IS NOT NULL THEN\n    \
             RAISE 'nothing was loaded, as this server lacks {noun}: %', missing USING HINT = '{hint}';\nEND IF;\n"
        )
    });
    match checks.collect::<String>() {
        checks if checks.is_empty() => checks,
        checks => {
            format!("DO {};\n", dollar_quoted(&format!("DECLARE missing text; BEGIN\n{checks}END")))
        }
    }
}

impl Planner<'_> {
    pub(super) fn guarded(&self, at: usize, definition: &Definition, statements: &str) -> String {
        let (graph, node) = (self.graph, &self.graph.nodes[at]);
        if statements.is_empty() {
            return String::new();
        }
        let mark = |at: usize| format!("'pgsluice.made_{at}'");
        // The parts of what was there already stay as they are.
        let is_part = |part: usize| {
            graph.nodes[part].role == Role::Needed && graph.nodes[part].kind.completes_its_host()
        };
        let host = node.host.filter(|host| is_part(at) && graph.nodes[*host].role == Role::Needed);
        let mut body = execute(statements);
        if graph.parts(at).iter().any(|part| is_part(*part)) {
            body += &format!("PERFORM pg_catalog.set_config({}, 'on', false);\n", mark(at));
        }
        let condition = match host {
            Some(host) => Some(format!("pg_catalog.current_setting({}, true) = 'on'", mark(host))),
            None => definition.probe.as_ref().map(|probe| format!("({probe}) IS NOT TRUE")),
        };
        if let Some(condition) = condition {
            body = format!("IF {condition} THEN {body}END IF;\n");
        }
        body += &format!("EXCEPTION\n    WHEN {DUPLICATE} THEN NULL;\n");
        if node.role == Role::Tentative {
            let warn = |what: &str| {
                format!("RAISE WARNING '% {what}: %', {}, SQLERRM;", string(&self.label(node)))
            };
            body += &format!("    WHEN {UNFIT}\n    THEN {}\n", warn("is left out"));
            if let Some(fallback) = &definition.fallback {
                let (marked, refused) = (warn("is NOT VALID"), warn("is left out"));
                body += &format!(
                    "    WHEN foreign_key_violation THEN BEGIN {}    {marked}\n    EXCEPTION WHEN wrong_object_type THEN {refused} END;\n",
                    execute(fallback)
                );
            }
        }
        block(&body)
    }
}

//! Statements that look at the server before they act, so that one script loads into an empty
//! database and into a live one.

use super::Planner;
use crate::define::Definition;
use crate::graph::{Kind, Role};
use crate::quote::{dollar_quoted, string};

const DUPLICATE: &str =
    "duplicate_object OR duplicate_table OR duplicate_function OR duplicate_schema";
const ABSENT: &str = "undefined_table OR invalid_schema_name";
/// What it leans on is no longer what it was.
const UNFIT: &str = " OR undefined_column OR undefined_object OR undefined_function
        OR invalid_foreign_key OR grouping_error OR datatype_mismatch";

fn block(body: &str) -> String {
    format!("DO {};\n", dollar_quoted(&format!("BEGIN\n{body}END")))
}

pub(super) fn execute(statements: &str) -> String {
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

/// A setting that tells later statements what an earlier one found or did.
fn mark(what: &str, at: usize) -> String {
    format!("'pgsluice.{what}_{at}'")
}

fn is_marked(what: &str, at: usize) -> String {
    format!("pg_catalog.current_setting({}, true) = 'on'", mark(what, at))
}

fn set_mark(what: &str, at: usize) -> String {
    format!("PERFORM pg_catalog.set_config({}, 'on', false);\n", mark(what, at))
}

impl Planner<'_> {
    /// What was there and is dropped must be made again, or the script fails.
    pub(super) fn guarded_drop(&self, at: usize, definition: &Definition) -> String {
        match (self.graph.nodes[at].role, definition.drop_statement(true), &definition.probe) {
            (Role::Tentative, drop, Some(probe)) if !drop.is_empty() => {
                block(&format!("IF {probe} THEN {}END IF;\n", set_mark("dropped", at))) + &drop
            }
            (Role::Tentative, drop, _) => drop,
            _ => String::new(),
        }
    }

    pub(super) fn guarded(&self, at: usize, definition: &Definition, statements: &str) -> String {
        let (graph, node) = (self.graph, &self.graph.nodes[at]);
        if statements.is_empty() {
            return String::new();
        }
        // The parts of what was there already stay as they are.
        let is_part = |part: usize| {
            graph.nodes[part].role == Role::Needed && graph.nodes[part].kind.completes_its_host()
        };
        let host = node.host.filter(|host| is_part(at) && graph.nodes[*host].role == Role::Needed);
        let mut body = execute(statements);
        if graph.parts(at).iter().any(|part| is_part(*part)) {
            body += &set_mark("made", at);
        }
        if node.kind == Kind::Table {
            let message = "was missing, and is made with no rows, keys or indexes; to have those, name it with -t too";
            body += &format!("RAISE WARNING '% {message}', {};\n", string(&self.label(node)));
        }
        let condition = match host {
            Some(host) => Some(is_marked("made", host)),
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
            let causes = match node.kind {
                // A parent that is there must take it, or nobody sees its rows.
                Kind::LateAttach => "",
                Kind::PublishedTable => " OR undefined_object OR insufficient_privilege",
                _ => UNFIT,
            };
            let was_dropped = is_marked("dropped", at);
            body += &format!(
                "    WHEN {ABSENT}{causes}\n    THEN IF {was_dropped} THEN RAISE; END IF;\n    {}\n",
                warn("is left out")
            );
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

//! Views, rules and triggers.

use pgsluice_catalog::records::{Rule, Trigger};
use pgsluice_datum::prelude::*;
use pgsluice_tree::{Expr, Query};

use super::{column_names, table_name};
use crate::catalogs::deparse::{Hidden, Outputs, Style, Writer, function_name};
use crate::catalogs::keywords::{literal, quote};
use crate::catalogs::names::Kind;
use crate::catalogs::{NONE, rules_under, when};

const ON_SELECT: u8 = b'1';

/// Old versions' entries for `OLD` and `NEW` stay in the tree, as they make a server name every column's table.
fn actions(env: &Env, rule: &Rule, start: &str, style: Style) -> Result<String> {
    let queries: Vec<Query> = env.definitions.tree(&rule.ev_action)?;
    let columns = if rule.ev_type == ON_SELECT {
        env.definitions.fields_of(rule.ev_class)?
    } else {
        Vec::new()
    };
    let outputs =
        Outputs { names: columns.into_iter().map(|it| it.name).collect(), are_unseen: false };
    let (mut writer, has_several) = (Writer::new(env, style), queries.len() > 1);
    writer.put((start, when(has_several, "(")))?;
    for query in &queries {
        writer.query(query, outputs.clone())?;
        writer.put(when(has_several, ";\n"))?;
    }
    writer.finish(if has_several { ");" } else { ";" })
}

pub(super) fn view(env: &Env, oid: Oid, style: Style) -> Result<Option<String>> {
    let rules = rules_under(env, "pg_rewrite_rel_rulename_index", oid)?;
    rules
        .iter()
        .find(|it| it.ev_type == ON_SELECT)
        .map(|rule| actions(env, rule, "", style))
        .transpose()
}

pub(super) fn rule(env: &Env, oid: Oid, style: Style) -> Result<Option<String>> {
    let Some(rule) = rules_under(env, "pg_rewrite_oid_index", oid)?.pop() else { return Ok(None) };
    let event = ["SELECT", "UPDATE", "INSERT", "DELETE"]
        .get(usize::from(rule.ev_type.wrapping_sub(ON_SELECT)));
    let event = event.ok_or_else(|| {
        error!("0A000", "rule \"{}\" has unsupported event type {}", rule.rulename, rule.ev_type)
    })?;
    let head = format!(
        "CREATE RULE {} AS\n    ON {event} TO {}",
        quote(env, &rule.rulename),
        table_name(env, rule.ev_class, style)?
    );
    let condition: Option<Expr> = env.definitions.tree(&rule.ev_qual)?;
    let condition = condition.as_ref().map(|it| ("\n   WHERE ", Hidden(it)));
    let start = Writer::on_change(env, style, rule.ev_class)?.finish((
        head,
        condition,
        " DO ",
        when(rule.is_instead, "INSTEAD "),
    ))?;
    actions(env, &rule, &start, style).map(Some)
}

pub(super) fn trigger(env: &Env, trigger: &Trigger, style: Style) -> Result<String> {
    let has = |bit: i16| trigger.tgtype & bit != 0;
    let timing = [(2, "BEFORE"), (64, "INSTEAD OF")]
        .into_iter()
        .find(|(bit, _)| has(*bit))
        .map_or("AFTER", |it| it.1);
    let columns = column_names(env, trigger.tgrelid, &trigger.tgattr)?;
    let update = format!("UPDATE{}{columns}", when(!columns.is_empty(), " OF "));
    let events = [(4, "INSERT"), (8, "DELETE"), (16, &update), (32, "TRUNCATE")];
    let events: Vec<_> = events.into_iter().filter(|(bit, _)| has(*bit)).map(|it| it.1).collect();
    let is_constraint = trigger.tgconstraint != NONE;
    let mut text = format!(
        "CREATE {}TRIGGER {} {timing} {} ON {} ",
        when(is_constraint, "CONSTRAINT "),
        quote(env, &trigger.tgname),
        events.join(" OR "),
        table_name(env, trigger.tgrelid, style)?
    );
    if is_constraint {
        if trigger.tgconstrrelid != NONE {
            text += &format!("FROM {} ", Kind::Relation.name(env, trigger.tgconstrrelid)?);
        }
        let mode = if trigger.tginitdeferred { "DEFERRED" } else { "IMMEDIATE" };
        text += &format!("{}DEFERRABLE INITIALLY {mode} ", when(!trigger.tgdeferrable, "NOT "));
    }
    text += when(trigger.tgoldtable.is_some() || trigger.tgnewtable.is_some(), "REFERENCING ");
    for (word, name) in [("OLD", &trigger.tgoldtable), ("NEW", &trigger.tgnewtable)] {
        text.extend(name.as_ref().map(|name| format!("{word} TABLE AS {} ", quote(env, name))));
    }
    text += if has(1) { "FOR EACH ROW " } else { "FOR EACH STATEMENT " };
    let condition =
        trigger.tgqual.as_ref().map(|it| env.definitions.tree::<Expr>(it)).transpose()?;
    let arguments: Vec<_> = trigger.tgargs.0.iter().map(|it| literal(env, it)).collect();
    let call = format!(
        "EXECUTE FUNCTION {}({})",
        function_name(env, trigger.tgfoid, &[])?,
        arguments.join(", ")
    );
    Writer::on_change(env, style, trigger.tgrelid)?.finish((
        text,
        condition.as_ref().map(|it| ("WHEN (", Hidden(it), ") ")),
        call,
    ))
}

//! All the differences between the versions' trees. Each becomes what the newest would have stored,
//! without the entries of the range table that only some versions have.

mod before_14;

use pgsluice_base::Result;
use pgsluice_format::Version;

use crate::raw::{Node, Raw, malformed};
use crate::with_stack;

/// Up to version 15.
#[rustfmt::skip]
const OLD_TAGS: [(&str, &str); 11] = [
    ("ARRAYREF", "SUBSCRIPTINGREF"),
    ("ARRAY", "ARRAYEXPR"), ("CASE", "CASEEXPR"), ("COALESCE", "COALESCEEXPR"), ("COLLATE", "COLLATEEXPR"),
    ("MINMAX", "MINMAXEXPR"), ("NOTIFY", "NOTIFYSTMT"), ("ROW", "ROWEXPR"), ("ROWCOMPARE", "ROWCOMPAREEXPR"), ("RTE", "RANGETBLENTRY"),
    ("WHEN", "CASEWHEN"),
];

/// A node, a field's old name, and its new one.
#[rustfmt::skip]
const OLD_FIELDS: [(&str, &str, &str); 5] = [
    ("COLLATEEXPR", "collation", "collOid"), ("MERGEACTION", "matched", "matchKind"),
    ("SUBSCRIPTINGREF", "refarraytype", "refcontainertype"), ("VAR", "varnoold", "varnosyn"), ("VAR", "varoattno", "varattnosyn"),
];

/// A node, a field that older versions or all lack, and the value that they mean.
#[rustfmt::skip]
const NEW_FIELDS: [(&str, &str, Option<&str>); 11] = [
    ("CONST", "isutf8", Some("false")),
    ("QUERY", "mergeActionList", None), ("QUERY", "mergeJoinCondition", None),
    ("QUERY", "returningOldAlias", None), ("QUERY", "returningNewAlias", None),
    ("TABLEFUNC", "functype", Some("0")), ("TABLEFUNC", "colvalexprs", None), ("TABLEFUNC", "passingvalexprs", None),
    ("TABLEFUNC", "plan", None), ("VAR", "varreturningtype", Some("0")), ("XMLEXPR", "indent", Some("false")),
];

const CMD_MERGE: i64 = 5;
const RTE_GROUP: i64 = 9;

pub(crate) fn modernise(raw: &mut Raw, version: Version) -> Result<()> {
    let mut result = Ok(());
    visit(raw, 0, &mut |raw, _| {
        let Raw::Node(node) = raw else { return };
        rename(node);
        before_14::modernise(node, version);
        let has_command = ["QUERY", "MERGEACTION"].contains(&node.tag.as_str());
        let command = node.number("commandType").filter(|_| has_command);
        if let Some(command @ CMD_MERGE..) = command.filter(|_| !version.has_merge()) {
            node.set("commandType", command + 1);
        }
        if node.tag == "QUERY" {
            move_merge_condition(node);
            result = result.clone().and_then(|()| dissolve_group_entry(node));
        }
    });
    result
}

fn rename(node: &mut Node) {
    if let Some((_, new)) = OLD_TAGS.iter().find(|(old, _)| *old == node.tag) {
        node.tag = (*new).into();
    }
    for (_, old, new) in OLD_FIELDS.iter().filter(|(tag, ..)| *tag == node.tag) {
        node.fields
            .iter_mut()
            .filter(|(name, _)| name == old)
            .for_each(|(name, _)| *name = (*new).into());
    }
    // It was a flag, and is now one of three kinds.
    if let Some(Raw::Word(kind)) = node.get_mut("matchKind")
        && let Ok(is_matched) = kind.parse::<bool>()
    {
        *kind = if is_matched { "0" } else { "2" }.into();
    }
    add_fields(node, &NEW_FIELDS);
}

fn add_fields(node: &mut Node, fields: &[(&str, &str, Option<&str>)]) {
    for (tag, field, value) in fields {
        if *tag == node.tag && node.get(field).is_none() {
            node.add(field, value.map_or(Raw::Nothing, Raw::word));
        }
    }
}

/// Up to version 16, the condition of a `MERGE` is that of its join tree.
fn move_merge_condition(query: &mut Node) {
    if query.number("commandType") == Some(CMD_MERGE)
        && matches!(query.get("mergeJoinCondition"), Some(Raw::Nothing))
        && let Some(Raw::Node(from)) = query.get_mut("jointree")
        && let Some(quals) = from.get_mut("quals")
    {
        let quals = std::mem::replace(quals, Raw::Nothing);
        query.get_mut("mergeJoinCondition").into_iter().for_each(|it| *it = quals.clone());
    }
}

/// From version 18 on, a grouped query refers to its keys through a last entry of its range table.
fn dissolve_group_entry(query: &mut Node) -> Result<()> {
    let Some(Raw::List(entries)) = query.get_mut("rtable") else { return Ok(()) };
    let is_group =
        |entry: &mut Raw| matches!(entry, Raw::Node(it) if it.number("rtekind") == Some(RTE_GROUP));
    let number = entries.len() as i64;
    let Some(Raw::Node(mut group)) = entries.pop_if(is_group) else { return Ok(()) };
    let keys = group.get_mut("groupexprs").map_or(&mut [][..], Raw::items_mut);
    let mut result = Ok(());
    let mut replace = |raw: &mut Raw, level: i64| {
        let Raw::Node(var) = raw else { return };
        if var.tag != "VAR"
            || [var.number("varno"), var.number("varlevelsup")] != [Some(number), Some(level)]
        {
            return;
        }
        match var.number("varattno").and_then(|at| keys.get((at as usize).wrapping_sub(1))) {
            Some(key) => *raw = sunk(key.clone(), level),
            None => result = Err(malformed("it groups by a key that it lacks")),
        }
    };
    query.fields.iter_mut().for_each(|(_, field)| visit(field, 0, &mut replace));
    result
}

/// An expression as it must be `levels` subqueries further in.
fn sunk(mut expression: Raw, levels: i64) -> Raw {
    visit(&mut expression, 0, &mut |raw, level| {
        let Raw::Node(node) = raw else { return };
        for field in ["varlevelsup", "agglevelsup", "ctelevelsup"] {
            if let Some(up) = node.number(field).filter(|up| *up >= level) {
                node.set(field, up.saturating_add(levels));
            }
        }
    });
    expression
}

/// Up to version 15, a view's range table begins with two entries that nothing refers to.
pub(crate) fn drop_old_and_new(action: &mut Raw, version: Version) {
    let [Raw::Node(query)] = action.items_mut() else { return };
    match query.get_mut("rtable") {
        Some(Raw::List(entries)) if version.has_old_and_new_in_views() && entries.len() >= 2 => {
            entries.drain(..2)
        }
        _ => return,
    };
    let mut renumber = |raw: &mut Raw, level: i64| {
        let Raw::Node(node) = raw else { return };
        let is_ours = node.number("varlevelsup").unwrap_or(0) == level;
        for field in ["varno", "varnosyn", "rtindex", "rti"] {
            if let Some(number @ 3..) = node.number(field).filter(|_| is_ours) {
                node.set(field, number - 2);
            }
        }
    };
    query.fields.iter_mut().for_each(|(_, field)| visit(field, 0, &mut renumber));
}

/// Children first. `level` counts the queries that have been entered.
fn visit(raw: &mut Raw, level: i64, see: &mut impl FnMut(&mut Raw, i64)) {
    with_stack(|| match raw {
        Raw::List(items) => items.iter_mut().for_each(|item| visit(item, level, see)),
        Raw::Node(node) => {
            let inner = level + i64::from(node.tag == "QUERY");
            node.fields.iter_mut().for_each(|(_, field)| visit(field, inner, see));
        }
        _ => {}
    });
    see(raw, level);
}

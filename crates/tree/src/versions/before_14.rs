//! What the versions up to 13 left out of their trees, or stored in another way.

use pgsluice_format::{Version, type_oid};

use super::add_fields;
use crate::raw::{Node, Raw};
use crate::with_stack;

#[rustfmt::skip]
const NEW_FIELDS: [(&str, &str, Option<&str>); 13] = [
    ("QUERY", "isReturn", Some("false")), ("QUERY", "groupDistinct", Some("false")), ("QUERY", "limitOption", Some("0")),
    ("QUERY", "override", Some("0")), ("JOINEXPR", "join_using_alias", None),
    ("COMMONTABLEEXPR", "ctematerialized", Some("0")), ("COMMONTABLEEXPR", "search_clause", None),
    ("COMMONTABLEEXPR", "cycle_clause", None),
    ("WINDOWCLAUSE", "startInRangeFunc", Some("0")), ("WINDOWCLAUSE", "endInRangeFunc", Some("0")),
    ("PARTITIONBOUND", "is_default", Some("false")), ("PARTITIONBOUND", "modulus", Some("0")),
    ("PARTITIONBOUND", "remainder", Some("0")),
];

const RTE_TABLEFUNC: i64 = 4;
/// Those of `frame` below `GROUPS`, which moved the others up.
const STEADY_FRAME_BITS: i64 = 7;

/// Its children have been seen to.
pub(super) fn modernise(node: &mut Node, version: Version) {
    if version.has_subscript_handlers() {
        return;
    }
    if node.tag == "PARTITIONBOUNDSPEC" {
        node.tag = "PARTITIONBOUND".into();
    }
    add_fields(node, &NEW_FIELDS);
    let mut change = |field: &str, how: &dyn Fn(i64) -> i64| {
        node.number(field).into_iter().for_each(|old| node.set(field, how(old)));
    };
    for field in ["varattno", "varattnosyn"] {
        change(field, &|number| version.column_number(number as i16).into());
    }
    if !version.has_table_functions() {
        change("rtekind", &|kind| kind.saturating_add((kind >= RTE_TABLEFUNC).into()));
    }
    if !version.has_groups_frames() {
        change("frameOptions", &|bits| bits & STEADY_FRAME_BITS | (bits & !STEADY_FRAME_BITS) << 1);
    }
    match node.tag.as_str() {
        "SUBSCRIPTINGREF" => add_result_type(node),
        "ARRAYCOERCEEXPR" if node.get("elemexpr").is_none() => add_element_cast(node),
        "QUERY" => {
            let items = node.get("jointree").and_then(|it| it.get("fromlist")).cloned();
            let entries = node.get_mut("rtable").map_or(&mut [][..], Raw::items_mut);
            items.iter().flat_map(Raw::items).for_each(|item| add_join_columns(item, entries));
        }
        _ => {}
    }
}

fn add_result_type(subscript: &mut Node) {
    let has = |field: &str| !matches!(subscript.get(field), None | Some(Raw::Nothing));
    let is_whole = has("reflowerindexpr") || has("refassgnexpr");
    let ty = subscript.get(if is_whole { "refcontainertype" } else { "refelemtype" });
    subscript.add("refrestype", ty.cloned().unwrap_or(Raw::Nothing));
}

fn node<const N: usize>(tag: &str, fields: [(&str, Raw); N]) -> Raw {
    let fields = fields.into_iter().map(|(name, value)| (name.into(), value));
    Raw::Node(Node { tag: tag.into(), fields: fields.collect() })
}

fn constant(ty: u32, len: u8, value: i64) -> Raw {
    let (word, datum) = (|number: i64| Raw::word(number), Raw::Datum(value.to_le_bytes().into()));
    #[rustfmt::skip]
    let fields = [
        ("consttype", word(ty.into())), ("consttypmod", word(-1)), ("constcollid", word(0)),
        ("constlen", word(len.into())), ("constvalue", datum), ("isutf8", Raw::word(false)),
    ];
    node("CONST", fields)
}

/// Up to version 10 it has only the function, and a cast's function may take the modifier and
/// whether it was written out. The tree does not name the elements' types.
fn add_element_cast(cast: &mut Node) {
    let number = |field: &str| cast.number(field).unwrap_or(0);
    let of_array = type_oid::ALL.iter().find(|it| i64::from(it.2) == number("resulttype"));
    let (ty, modifier) = (Raw::word(of_array.map_or(0, |it| it.1)), number("resulttypmod"));
    let element = node("CASETESTEXPR", [("typeId", ty.clone()), ("typeMod", Raw::word(-1))]);
    let is_explicit = cast.get("isExplicit").and_then(Raw::number) == Some(true);
    let more =
        [constant(type_oid::INT4, 4, modifier), constant(type_oid::BOOL, 1, is_explicit.into())];
    let args = [element.clone()].into_iter().chain(more).collect();
    #[rustfmt::skip]
    let converted = match number("elemfuncid") {
        0 if of_array.is_none() => element,
        0 => node("RELABELTYPE", [
            ("arg", element), ("resulttype", ty), ("resulttypmod", Raw::word(-1)), ("relabelformat", Raw::word(2)),
        ]),
        function => node("FUNCEXPR", [
            ("funcid", Raw::word(function)), ("funcresulttype", ty), ("funcvariadic", Raw::word(false)),
            ("funcformat", Raw::word(2)), ("inputcollid", Raw::word(0)), ("args", Raw::List(args)),
        ]),
    };
    cast.add("elemexpr", converted);
}

/// Up to version 12, a join's entry does not list which columns of its sides it has.
fn add_join_columns(join: &Raw, entries: &mut [Raw]) {
    let number = |item: &Raw| item.get("rtindex")?.number::<usize>();
    let (Some(left), Some(right), Some(own)) = (join.get("larg"), join.get("rarg"), number(join))
    else {
        return;
    };
    [left, right].into_iter().for_each(|side| with_stack(|| add_join_columns(side, entries)));
    let using = join.get("usingClause").map_or(&[][..], Raw::items);
    let entry = |number: usize| entries.get(number.wrapping_sub(1));
    let columns_of = |side: &Raw| -> Option<Vec<Raw>> {
        let names = entry(number(side)?)?.get("eref")?.get("colnames")?.items();
        let place = |name: &Raw| {
            Some(Raw::word(1 + names.iter().position(|it| it.number::<String>() == name.number())?))
        };
        let rest = entry(own)?.get("joinaliasvars")?.items().iter().skip(using.len());
        let rest = rest.filter(|var| var.get("varno").and_then(Raw::number) == number(side));
        using.iter().map(place).chain(rest.map(|var| var.get("varattno").cloned())).collect()
    };
    let columns = [left, right].map(|side| Raw::List(columns_of(side).unwrap_or_default()));
    if let Some(Raw::Node(entry)) = entries.get_mut(own.wrapping_sub(1))
        && entry.get("joinmergedcols").is_none()
    {
        entry.add("joinmergedcols", Raw::word(using.len()));
        ["joinleftcols", "joinrightcols"]
            .into_iter()
            .zip(columns)
            .for_each(|it| entry.add(it.0, it.1));
    }
}

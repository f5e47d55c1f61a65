//! Columns as `CREATE TABLE` lists them, of built-in types. Their constraints are passed over.

use pgsluice_base::{Error, Result, remedy};
use pgsluice_format::tuple::Storage;
use pgsluice_format::{Oid, type_oid};
use regex_lite::Regex;

use crate::{AttributeRow, Generated, Name};

const MAX_COLUMNS: usize = 1600;
/// In place of the name of a column that was dropped.
const DROPPED: &str = "-";
#[rustfmt::skip]
const ALIASES: [(&str, u32); 13] = {
    use type_oid::*;
    [
        ("int", INT4), ("serial", INT4), ("serial4", INT4), ("bigserial", INT8), ("serial8", INT8), ("smallserial", INT2),
        ("decimal", NUMERIC), ("float", FLOAT8), ("double", FLOAT8), ("char", BPCHAR), ("\"char\"", CHAR),
        ("citext", TEXT), ("public.citext", TEXT),
    ]
};
const TABLE_CONSTRAINT: &str = r"(?i)^(constraint\s|(primary|foreign)\s+key\b|(unique|check)\s*\()";
/// Comments, and the statement's first words. Quoted text stays.
const SURROUNDINGS: &str = r#"(?is)(?<quoted>'[^']*'|"[^"]*")|--[^\n]*|/\*.*?\*/|^\s*create\s+(?:unlogged\s+)?table\s[^(]*"#;
const COMPUTED: &str = r"(?is)\sgenerated\s+always\s+as\s*\((?:(.*\)\s*stored\b)|.*)";
const COLUMN: &str = r#"(?is)^("(?:[^"]|"")+"|[^\s"]+)\s+(.+?)(?:\s+(?:not|null|default|primary|unique|references|check|constraint|collate|generated|storage|compression)\b.*)?$"#;

pub(super) fn parse(list: &str) -> Result<Vec<AttributeRow>> {
    let [constraint, column, computed] =
        [TABLE_CONSTRAINT, COLUMN, COMPUTED].map(|it| Regex::new(it).expect("it is valid"));
    let list = Regex::new(SURROUNDINGS)
        .expect("it is valid")
        .replace_all(list.trim_start_matches('\u{feff}'), "$quoted");
    let list = list.trim().trim_end_matches(';');
    let list = list.strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(list);
    let mut attributes: Vec<AttributeRow> = Vec::new();
    for item in items(list).filter(|item| !item.is_empty() && !constraint.is_match(item)) {
        let refuse = |why: &str| {
            Error::invalid(format_args!("{item:?} {why}"))
                .with_hint(remedy!["write ", (Columns, "id int, note text")])
        };
        let (_, [name, ty]) =
            column.captures(item).ok_or_else(|| refuse("is not a name and a type"))?.extract();
        let quoted = name.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
        let spelled = Name::from(
            quoted
                .map_or_else(|| name.to_ascii_lowercase(), |it| it.replace("\"\"", "\""))
                .as_str(),
        );
        if name != DROPPED && attributes.iter().any(|it| it.name == spelled)
            || attributes.len() == MAX_COLUMNS
        {
            return Err(refuse("has the name of another column, or is one too many"));
        }
        let (type_oid, storage, modifier) = type_named(ty).ok_or_else(|| {
            Error::invalid(format_args!("{ty:?} is not a built-in type that can be read without catalogs")).with_hint(remedy![
                "give a domain's base type, oid for an enum, or bytea for the bytes of a type of any length; or use ", Like,
            ])
        })?;
        let is_virtual = computed.captures(item).is_some_and(|it| it.get(1).is_none());
        attributes.push(AttributeRow {
            name: spelled,
            type_oid,
            number: attributes.len() as i16 + 1,
            storage,
            modifier,
            collation: Oid(0),
            is_not_null: false,
            generated: if is_virtual { Generated::Virtual } else { Generated::No },
            is_dropped: name == DROPPED,
            missing: None,
        });
    }
    Ok(attributes)
}

/// Between the commas that are not within quotes or brackets.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let (mut quote, mut depth) = (None, 0);
    let is_end = move |character: char| {
        match (quote, character) {
            (Some(open), _) => quote = Some(open).filter(|open| *open != character),
            (_, '"' | '\'') => quote = Some(character),
            (_, '(' | '[') => depth += 1,
            (_, ')' | ']') => depth -= 1,
            _ => return character == ',' && depth == 0,
        }
        false
    };
    list.split(is_end).map(str::trim)
}

fn type_named(text: &str) -> Option<(Oid, Storage, i32)> {
    let text = text.to_ascii_lowercase();
    let element = text.split_once('[').map(|it| it.0).or_else(|| text.strip_suffix(" array"));
    let whole = element.unwrap_or(&text);
    let (before, rest) = whole.split_once('(').unwrap_or((whole, ")"));
    let (numbers, after) = rest.split_once(')')?;
    let numbers = numbers
        .split(',')
        .filter(|it| !it.is_empty())
        .map(|it| it.trim().parse::<i16>().ok().map(i32::from));
    let numbers: Vec<_> = numbers.collect::<Option<_>>()?;
    let name = Vec::from_iter(before.split_whitespace().chain(after.split_whitespace())).join(" ");
    let name = if name.starts_with("interval ") {
        "interval"
    } else {
        name.trim_start_matches("pg_catalog.")
    };
    let standard = type_oid::STANDARD_NAMES.into_iter().map(|(oid, name)| (name, oid));
    let mut names =
        ALIASES.into_iter().chain(standard).chain(type_oid::ALL.iter().map(|it| (it.0, it.1)));
    let oid = names.find(|(known, _)| known.eq_ignore_ascii_case(name))?.1;
    // A length counts the varlena header.
    let (oid, modifier) = match (oid, &numbers[..]) {
        (type_oid::FLOAT8, [..=24]) => (type_oid::FLOAT4, -1),
        (type_oid::NUMERIC, [precision, scale @ ..]) => {
            (oid, (precision << 16 | scale.first().unwrap_or(&0) & 0x7FF) + 4)
        }
        (type_oid::VARCHAR | type_oid::BPCHAR, [length]) => (oid, length + 4),
        (type_oid::BIT | type_oid::VARBIT, [length]) => (oid, *length),
        _ => (oid, -1),
    };
    let storage = type_oid::storage(oid)?;
    match element {
        Some(_) => Some((
            Oid(type_oid::array_of(oid)?),
            Storage::varlena(storage.alignment.max(4)),
            modifier,
        )),
        None => Some((Oid(oid), storage, modifier)),
    }
}

//! psql's `\d`, `\dt`, `\dn` and `\l` send queries that DataFusion cannot plan. Each is known by how it
//! begins, and each item of its select list by a phrase in it. An item that is not known is null.

use pgsluice_catalog::{Persistence, Relation, RelationKind};
use pgsluice_cluster::ClusterInternals;
use pgsluice_format::Oid;
use pgsluice_format::relation::Fork;
use regex_lite::Regex;

use super::{columns, indexes, owners};
use crate::functions::{Context, pretty_size};
use crate::{Failure, ResultStream, Statement};

/// Phrases and their values. The first phrase that an item holds counts.
type Facts = Vec<(&'static str, String)>;

/// Policies, statistics, publications, inheritance, constraints and triggers, which are not shown.
const FOOTERS: [&str; 11] = [
    "SELECT pol.polname,",
    "SELECT oid, stxrelid::pg_catalog.regclass",
    "SELECT pubname\n",
    "SELECT c.oid::pg_catalog.regclass",
    "SELECT c.conname, a.attname, c.connoinherit",
    "SELECT pg_catalog.pg_get_partkeydef(",
    "SELECT conrelid = '",
    "SELECT true as sametable,",
    "SELECT conname, conrelid::pg_catalog.regclass",
    "SELECT t.tgname, pg_catalog.pg_get_triggerdef(",
    "SELECT pg_catalog.pg_get_viewdef(",
];

pub(crate) fn answer_psql(
    context: &Context,
    statement: &Statement,
) -> Result<Option<ResultStream>, Failure> {
    if context.settings().show("application_name")? != "psql" {
        return Ok(None);
    }
    let text = statement.text();
    let begins = |opening: &str| text.starts_with(opening);
    let oid = || {
        Oid(capture(&text, r"(?:oid|relid) = '(\d+)'")
            .and_then(|oid| oid.parse().ok())
            .unwrap_or(0))
    };
    let facts = || -> Result<Option<Vec<Facts>>, Failure> {
        Ok(Some(
            if begins("SELECT n.nspname as \"Schema\",\n  c.relname as \"Name\",")
                || begins("SELECT c.oid,\n  n.nspname,\n  c.relname\nFROM")
            {
                relations(context, &text)?
            } else if begins("SELECT c.relchecks, c.relkind,") {
                vec![table_facts(&context.tables.catalog.relation(oid())?)]
            } else if begins("SELECT a.attname,\n  pg_catalog.format_type(") {
                let facts = |it: super::ColumnLine| {
                    vec![
                        ("format_type", it.type_name),
                        ("a.attnotnull", flag(it.is_not_null)),
                        ("a.attname", it.name),
                        ("att", String::new()),
                    ]
                };
                columns(context, oid())?.into_iter().map(facts).collect()
            } else if begins("SELECT c2.relname, i.indisprimary,") {
                let facts = |it: super::IndexLine| {
                    let flags = [
                        ("indisprimary", it.is_primary),
                        ("indisunique", it.is_unique),
                        ("indisvalid", it.is_valid),
                    ]
                    .map(|(phrase, is_set)| (phrase, flag(is_set)));
                    [
                        ("c2.relname", it.name),
                        ("pg_get_indexdef", format!("CREATE INDEX USING {}", it.method_and_keys)),
                    ]
                    .into_iter()
                    .chain(flags)
                    .collect()
                };
                indexes(context, oid())?.into_iter().map(facts).collect()
            } else if begins("SELECT\n  d.datname as \"Name\",")
                || begins("SELECT d.datname as \"Name\",")
            {
                let owners = owners(context, "pg_database", "datdba");
                let all = context
                    .engine
                    .cluster
                    .databases()
                    .iter()
                    .filter(|database| passes(&text, "d.datname", database.name.as_str()));
                all.map(|it| {
                    vec![
                        ("\"Name\"", it.name.as_str().into()),
                        ("\"Encoding\"", it.encoding.into()),
                        ("\"Owner\"", owners.get(&it.oid).cloned().unwrap_or_default()),
                    ]
                })
                .collect()
            } else if begins("SELECT n.nspname AS \"Name\",") {
                let (owners, mut schemas) = (
                    owners(context, "pg_namespace", "nspowner"),
                    Vec::from_iter(
                        super::names_in(context, "pg_namespace", "nspname")
                            .into_iter()
                            .map(|(oid, name)| (name, oid)),
                    ),
                );
                schemas.retain(|(name, _)| passes(&text, "n.nspname", name));
                schemas.sort();
                schemas
                    .into_iter()
                    .map(|(name, oid)| {
                        vec![
                            ("\"Name\"", name),
                            ("\"Owner\"", owners.get(&oid).cloned().unwrap_or_default()),
                        ]
                    })
                    .collect()
            } else if FOOTERS.into_iter().any(begins)
                && text.contains("pg_catalog.")
                && (text.contains('\n') || begins("SELECT pg_catalog"))
            {
                Vec::new()
            } else {
                return Ok(None);
            },
        ))
    };
    let Some(facts) = tokio::task::block_in_place(facts)? else { return Ok(None) };
    let items = select_list(&text);
    let value = |facts: &Facts, item: &str| {
        facts.iter().find(|(phrase, _)| item.contains(phrase)).map(|(_, value)| value.clone())
    };
    let rows: Vec<_> =
        facts.iter().map(|facts| items.iter().map(|item| value(facts, item)).collect()).collect();
    let names: Vec<_> =
        items.iter().map(|item| item.rsplit('"').nth(1).unwrap_or("?column?")).collect();
    Ok(Some(ResultStream::of_text(&names, &rows)))
}

fn flag(is_set: bool) -> String {
    if is_set { "t" } else { "f" }.into()
}

fn capture<'a>(text: &'a str, pattern: &str) -> Option<&'a str> {
    Some(Regex::new(pattern).ok()?.captures(text)?.get(1)?.as_str())
}

fn select_list(text: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth, mut is_quoted) = (Vec::new(), "SELECT".len(), 0, false);
    for (at, character) in text.char_indices().chain([(text.len(), ',')]) {
        let is_end = text[at..].starts_with("FROM ");
        match character {
            '\'' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '(' => depth += 1,
            ')' => depth -= 1,
            _ if depth == 0 && (character == ',' || is_end) => {
                items.push(&text[start..at]);
                start = at + 1;
                if is_end {
                    break;
                }
            }
            _ => {}
        }
    }
    items
}

/// Whether `value` passes the query's tests of `column`.
fn passes(text: &str, column: &str, value: &str) -> bool {
    let tests = Regex::new(&format!(r"{column} (<>|!~|OPERATOR\(pg_catalog\.~\)) +E?'([^']*)'"))
        .expect("the pattern is valid");
    tests.captures_iter(text).all(|test| match &test[1] {
        "<>" => test[2] != *value,
        operator => {
            Regex::new(&test[2]).is_ok_and(|regex| regex.is_match(value)) != (operator == "!~")
        }
    })
}

fn code(kind: RelationKind) -> &'static str {
    ["r", "p", "m", "S", "f", "v", "i", "I", "t", "c"][kind as usize]
}

fn relations(context: &Context, text: &str) -> Result<Vec<Facts>, Failure> {
    let (kinds, path, catalog) = (
        capture(text, r"c\.relkind IN \(([^)]*)\)"),
        context.settings().search_path(),
        &context.tables.catalog,
    );
    let owners = owners(context, "pg_class", "relowner");
    let is_listed = |relation: &&Relation| {
        let schema = relation.name.schema.as_str();
        kinds.is_none_or(|kinds| kinds.contains(&format!("'{}'", code(relation.kind))))
            && (!text.contains("pg_table_is_visible")
                || path.iter().any(|on_path| on_path == schema))
            && passes(text, "n.nspname", schema)
            && passes(text, "c.relname", relation.name.name.as_str())
    };
    let facts = |relation: &Relation| {
        let sizes = Fork::ALL
            .into_iter()
            .flat_map(|fork| catalog.segments(relation, fork).unwrap_or_default())
            .map(|file| file.size() as i64);
        vec![
            ("\"Type\"", relation.kind.to_string()),
            ("\"Owner\"", owners.get(&relation.oid).cloned().unwrap_or_default()),
            (
                "\"Table\"",
                catalog
                    .served_table(relation)
                    .ok()
                    .flatten()
                    .map(|table| table.name.name.as_str().to_owned())
                    .unwrap_or_default(),
            ),
            ("\"Persistence\"", format!("{:?}", relation.persistence).to_lowercase()),
            ("\"Size\"", pretty_size(if text.contains("\"Size\"") { sizes.sum() } else { 0 })),
            ("\"Description\"", String::new()),
            ("n.nspname", relation.name.schema.as_str().into()),
            ("c.relname", relation.name.name.as_str().into()),
            ("c.oid", relation.oid.to_string()),
        ]
    };
    Ok(context.tables.relations()?.iter().filter(is_listed).map(facts).collect())
}

fn table_facts(relation: &Relation) -> Facts {
    let persistence = if relation.persistence == Persistence::Unlogged { "u" } else { "p" };
    vec![
        ("c.relkind", code(relation.kind).into()),
        ("relhasindex", flag(true)),
        ("relpersistence", persistence.into()),
        ("relreplident", "d".into()),
    ]
}

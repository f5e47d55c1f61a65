//! Lists of relations, columns and indexes: for our own shell, and in answer to psql's queries.

mod psql;

use std::collections::HashMap;

use pgsluice_cluster::{Pattern, Relation, RelationKind};
use pgsluice_format::Oid;

pub(crate) use self::psql::answer_psql;
use crate::functions::Context;
use crate::tables::TextRow;
use crate::{Failure, Rows, Session};

struct ColumnLine {
    name: String,
    type_name: String,
    is_not_null: bool,
}

struct IndexLine {
    name: String,
    is_primary: bool,
    is_unique: bool,
    is_valid: bool,
    /// As in `btree (a, b DESC)`.
    method_and_keys: String,
}

fn is_true(value: &Option<String>) -> bool {
    value.as_deref() == Some("t")
}

/// From the first column of a catalog to the second. A copy that lacks the catalog gives nothing.
fn pairs(context: &Context, catalog: &str, columns: [&str; 2]) -> HashMap<String, String> {
    let rows = context.tables.system_rows(catalog, &columns).unwrap_or_default();
    rows.into_iter().filter_map(|row| row[0].clone().zip(row[1].clone())).collect()
}

/// The owner's name by the OID of what it owns.
fn owners(context: &Context, catalog: &str, column: &str) -> HashMap<String, String> {
    let roles = pairs(context, "pg_authid", ["oid", "rolname"]);
    pairs(context, catalog, ["oid", column])
        .into_iter()
        .filter_map(|(oid, owner)| Some((oid, roles.get(&owner)?.clone())))
        .collect()
}

fn columns(context: &Context, relation: Oid) -> Result<Vec<ColumnLine>, Failure> {
    let mut rows = context.tables.system_rows(
        "pg_attribute",
        &["attrelid", "attnum", "attname", "atttypid", "atttypmod", "attnotnull", "attisdropped"],
    )?;
    let number = |row: &TextRow, at: usize| {
        row[at].as_deref().and_then(|text| text.parse::<i64>().ok()).unwrap_or(0)
    };
    rows.retain(|row| {
        number(row, 0) == i64::from(relation.0) && number(row, 1) > 0 && !is_true(&row[6])
    });
    rows.sort_by_key(|row| number(row, 1));
    let line = |row: &TextRow| {
        let type_name =
            context.tables.database.type_name(Oid(number(row, 3) as u32), number(row, 4) as i32)?;
        Ok(ColumnLine {
            name: row[2].clone().unwrap_or_default(),
            type_name,
            is_not_null: is_true(&row[5]),
        })
    };
    rows.iter().map(line).collect()
}

fn indexes(context: &Context, table: Oid) -> Result<Vec<IndexLine>, Failure> {
    let wanted = [
        "indrelid",
        "indexrelid",
        "indisprimary",
        "indisunique",
        "indisvalid",
        "indoption",
        "indpred",
    ];
    let (methods, method_of) =
        (pairs(context, "pg_am", ["oid", "amname"]), pairs(context, "pg_class", ["oid", "relam"]));
    let mut lines = Vec::new();
    for row in context
        .tables
        .system_rows("pg_index", &wanted)?
        .iter()
        .filter(|row| row[0] == Some(table.to_string()))
    {
        let oid = Oid(row[1].as_deref().and_then(|oid| oid.parse().ok()).unwrap_or(0));
        let options = row[5].as_deref().unwrap_or_default().split(' ');
        let order = |option: &str| {
            ["", " DESC NULLS LAST", " NULLS FIRST", " DESC"]
                [option.parse::<usize>().unwrap_or(0) % 4]
        };
        let keys: Vec<_> = columns(context, oid)?
            .into_iter()
            .zip(options)
            .map(|(column, option)| column.name + order(option))
            .collect();
        let method = method_of
            .get(&oid.to_string())
            .and_then(|method| methods.get(method))
            .map_or("?", String::as_str);
        lines.push(IndexLine {
            name: context.tables.database.relation(oid)?.name.name.as_str().to_owned(),
            is_primary: is_true(&row[2]),
            is_unique: is_true(&row[3]),
            is_valid: is_true(&row[4]),
            method_and_keys: format!(
                "{method} ({}){}",
                keys.join(", "),
                if row[6].is_some() { " WHERE ..." } else { "" }
            ),
        });
    }
    lines.sort_by_key(|line| (!line.is_primary, line.name.clone()));
    Ok(lines)
}

fn text_rows<const N: usize>(names: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Rows {
    Rows::of_text(&names, &rows.map(|row| row.map(Some).into()).collect::<Vec<_>>())
}

/// `\l`.
pub fn databases(session: &Session) -> Rows {
    let all = session.context.engine.cluster.databases().iter();
    text_rows(
        ["Name", "Encoding"],
        all.map(|database| [database.name.as_str().into(), database.encoding.into()]),
    )
}

/// `\dt`, or with all kinds `\d`.
pub fn relations(
    session: &Session,
    pattern: Option<&str>,
    only_tables: bool,
) -> Result<Rows, Failure> {
    let pattern = pattern.map(Pattern::parse).transpose()?;
    let is_listed = |relation: &&Relation| {
        relation.kind
            <= if only_tables { RelationKind::PartitionedTable } else { RelationKind::View }
            && pattern
                .as_ref()
                .map_or(!relation.name.is_system(), |pattern| pattern.matches(&relation.name))
    };
    let listed = session.context.tables.relations()?.iter().filter(is_listed);
    Ok(text_rows(
        ["Schema", "Name", "Type"],
        listed.map(|it| {
            [it.name.schema.as_str().into(), it.name.name.as_str().into(), it.kind.to_string()]
        }),
    ))
}

/// `\d name`: a title, the columns, and a line for each index.
pub fn relation(session: &Session, name: &str) -> Result<(String, Rows, Vec<String>), Failure> {
    let context = &session.context;
    let relation = context.tables.resolve(name, &context.settings().search_path())?;
    let lines = columns(context, relation.oid)?
        .into_iter()
        .map(|it| [it.name, it.type_name, if it.is_not_null { "not null" } else { "" }.into()]);
    let index = |it: IndexLine| {
        let role = if it.is_primary {
            "PRIMARY KEY, "
        } else {
            ["", "UNIQUE, "][usize::from(it.is_unique)]
        };
        format!(
            "{:?} {role}{}{}",
            it.name,
            it.method_and_keys,
            if it.is_valid { "" } else { " INVALID" }
        )
    };
    let title = format!("{} {}", relation.kind, relation.name);
    Ok((
        title,
        text_rows(["Column", "Type", "Nullable"], lines),
        indexes(context, relation.oid)?.into_iter().map(index).collect(),
    ))
}

/// What the shell can complete: the names of the users' tables and their columns.
pub fn names(session: &Session) -> Vec<String> {
    let tables = &session.context.tables;
    let users: Vec<_> = tables
        .relations()
        .unwrap_or_default()
        .iter()
        .filter(|relation| relation.kind.has_rows() && !relation.name.is_system())
        .collect();
    let oids: std::collections::HashSet<_> =
        users.iter().map(|relation| Some(relation.oid.to_string())).collect();
    let attributes =
        tables.system_rows("pg_attribute", &["attrelid", "attname"]).unwrap_or_default();
    let columns = attributes
        .into_iter()
        .filter(|row| oids.contains(&row[0]))
        .filter_map(|mut row| row.pop()?);
    users
        .iter()
        .flat_map(|relation| [relation.name.to_string(), relation.name.name.to_string()])
        .chain(columns)
        .collect()
}

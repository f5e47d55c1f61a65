//! Lists of relations, columns and indexes, for our own shell.

use std::sync::Arc;

use pgsluice_catalog::{Pattern, Relation, RelationKind};
use pgsluice_cluster::ClusterInternals;
use pgsluice_ddl::display_name;
use pgsluice_format::Oid;

use crate::functions::Context;
use crate::{Failure, ResultStream};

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

fn columns(context: &Arc<Context>, relation: Oid) -> Result<Vec<ColumnLine>, Failure> {
    let catalog = &context.tables.catalog;
    let attributes = catalog.attributes(catalog.class(relation)?)?.iter();
    let lines = attributes.filter(|it| !it.is_dropped).map(|it| {
        let type_name = display_name(catalog, it.type_oid, it.modifier)?;
        Ok(ColumnLine { name: it.name.as_str().into(), type_name, is_not_null: it.is_not_null })
    });
    lines.collect()
}

fn indexes(context: &Arc<Context>, table: Oid) -> Result<Vec<IndexLine>, Failure> {
    let (catalog, mut lines) = (&context.tables.catalog, Vec::new());
    for index in catalog.indexes(table)? {
        let class = catalog.class(index.oid)?;
        let key = |(column, option): (ColumnLine, &i16)| {
            column.name + ["", " DESC NULLS LAST", " NULLS FIRST", " DESC"][*option as usize % 4]
        };
        let keys: Vec<_> =
            columns(context, index.oid)?.into_iter().zip(&index.options).map(key).collect();
        lines.push(IndexLine {
            name: class.name.as_str().to_owned(),
            is_primary: index.is_primary,
            is_unique: index.is_unique,
            is_valid: index.is_valid,
            method_and_keys: format!(
                "{} ({}){}",
                catalog.access_method(class.access_method)?.name.as_str(),
                keys.join(", "),
                if index.is_partial { " WHERE ..." } else { "" }
            ),
        });
    }
    lines.sort_by_key(|line| (!line.is_primary, line.name.clone()));
    Ok(lines)
}

fn text_rows<const N: usize>(
    context: &Arc<Context>,
    names: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Result<ResultStream, Failure> {
    ResultStream::of_text(
        &context.env(),
        &names,
        &rows.map(|row| row.map(Some).into()).collect::<Vec<_>>(),
    )
}

/// `\l`.
pub(crate) fn databases(context: &Arc<Context>) -> Result<ResultStream, Failure> {
    let all = context.engine.cluster.databases().iter();
    text_rows(
        context,
        ["Name", "Encoding"],
        all.map(|database| [database.name.as_str().into(), database.encoding.into()]),
    )
}

/// `\dt`, or with all kinds `\d`.
pub(crate) fn relations(
    context: &Arc<Context>,
    pattern: Option<&str>,
    only_tables: bool,
) -> Result<ResultStream, Failure> {
    let pattern = pattern.map(Pattern::parse).transpose()?;
    let is_listed = |relation: &&Relation| {
        relation.kind
            <= if only_tables { RelationKind::PartitionedTable } else { RelationKind::View }
            && pattern
                .as_ref()
                .map_or(!relation.name.is_system(), |pattern| pattern.matches(&relation.name))
    };
    let listed = context.tables.relations()?.iter().filter(is_listed);
    text_rows(
        context,
        ["Schema", "Name", "Type"],
        listed.map(|it| {
            [it.name.schema.as_str().into(), it.name.name.as_str().into(), it.kind.to_string()]
        }),
    )
}

/// The rows of `\d name`.
pub(crate) fn columns_of(context: &Arc<Context>, name: &str) -> Result<ResultStream, Failure> {
    let relation = context.tables.resolve(name, &context.search_path())?;
    let lines = columns(context, relation.oid)?
        .into_iter()
        .map(|it| [it.name, it.type_name, if it.is_not_null { "not null" } else { "" }.into()]);
    text_rows(context, ["Column", "Type", "Nullable"], lines)
}

/// What goes around them: a title, and a line for each index.
pub(crate) fn relation(
    context: &Arc<Context>,
    name: &str,
) -> Result<(String, Vec<String>), Failure> {
    let relation = context.tables.resolve(name, &context.search_path())?;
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
    Ok((title, indexes(context, relation.oid)?.into_iter().map(index).collect()))
}

/// What the shell can complete: the names of the users' tables and their columns.
pub(crate) fn names(context: &Arc<Context>) -> Vec<String> {
    let tables = &context.tables;
    let is_users = |relation: &&Relation| relation.kind.has_rows() && !relation.name.is_system();
    let names = |relation: &Relation| {
        let columns = columns(context, relation.oid).unwrap_or_default();
        let own = [relation.name.to_string(), relation.name.name.to_string()];
        own.into_iter().chain(columns.into_iter().map(|column| column.name))
    };
    tables.relations().unwrap_or_default().iter().filter(is_users).flat_map(names).collect()
}

//! The functions `pg_get_...def`: objects as the statements that make them.

mod constraints;
mod functions;
mod indexes;
mod partitions;
mod rules;

use pgsluice_catalog::records::{Class, Constraint, Index, PartitionKey, Statistics, Trigger};
use pgsluice_datum::prelude::*;
use pgsluice_tree::{Expr, PartitionBoundSpec};

use super::deparse::{Hidden, Style, Writer, commas, with};
use super::keywords::quote;
use super::names::{self, Kind};
use super::{NONE, find, find_column, text_array, try_join, with_row};

fn column_name(env: &Env, table: Oid, number: i16) -> Result<String> {
    let column = find_column(env, table, |it| it.attnum == number)?;
    Ok(quote(
        env,
        &column
            .ok_or_else(|| Error::damaged(format_args!("relation {table} has no column {number}")))?
            .attname,
    ))
}

fn column_names(env: &Env, table: Oid, numbers: &[i16]) -> Result<String> {
    try_join(numbers.iter().map(|number| column_name(env, table, *number)), ", ")
}

/// The table that an object is on. Only the pretty style trusts the search path for it.
fn table_name(env: &Env, table: Oid, style: Style) -> Result<String> {
    if style.is_terse {
        Kind::Relation.name(env, table)
    } else {
        Kind::Relation.qualified(env, table)
    }
}

fn expressions(env: &Env, stored: &Option<String>) -> Result<Vec<Expr>> {
    stored.as_ref().map_or(Ok(Vec::new()), |text| env.definitions.tree(text))
}

/// Any `pg_node_tree` but a query. Zero is no table.
fn expression(env: &Env, stored: &str, table: Oid, style: Style) -> Result<String> {
    if stored.trim_start_matches('(').starts_with("{QUERY ") {
        return Err(error!("22023", "input is a query, not an expression"));
    }
    if stored.starts_with("{PARTITIONBOUND") {
        let bound: PartitionBoundSpec = env.definitions.tree(stored)?;
        return Writer::new(env, style).finish(with(|writer| writer.partition_bound(&bound)));
    }
    let exprs = if stored.starts_with('{') {
        vec![env.definitions.tree(stored)?]
    } else {
        env.definitions.tree(stored)?
    };
    Writer::on_table(env, style, table)?.finish(commas(exprs.iter().map(Hidden)))
}

pub(super) fn register(kernels: &mut Kernels) {
    functions::register(kernels);
    kernels! { kernels, call;
        "pg_get_expr" | "pg_get_expr_ext" (stored: &str, table: Oid, is_pretty: Option<bool>) => {
            let exists = table == NONE || call.definitions.catalog.classes()?.contains_key(&table);
            exists.then(|| expression(call, stored, table, Style::new(is_pretty)))
        };
        "pg_node_tree_send" (stored: Datum) => stored;
        "pg_get_viewdef" | "pg_get_viewdef_ext" (oid: Oid, is_pretty: Option<bool>) => rules::view(call, oid, Style::new(is_pretty));
        "pg_get_viewdef_name" | "pg_get_viewdef_name_ext" (name: &str, is_pretty: Option<bool>) => {
            rules::view(call, names::relation(call, name)?.oid, Style::new(is_pretty))
        };
        "pg_get_viewdef_wrap" (oid: Oid, column: i32) => {
            rules::view(call, oid, Style { wrap: column.try_into().ok(), ..Style::new(Some(true)) })
        };
        "pg_get_ruledef" | "pg_get_ruledef_ext" (oid: Oid, is_pretty: Option<bool>) => rules::rule(call, oid, Style::new(is_pretty));
        "pg_get_triggerdef" | "pg_get_triggerdef_ext" (oid: Oid, is_pretty: Option<bool>) => {
            with_row(call, oid, |it: &Trigger| rules::trigger(call, it, Style::new(is_pretty)))
        };
        "pg_get_constraintdef" | "pg_get_constraintdef_ext" (oid: Oid, is_pretty: Option<bool>) => {
            with_row(call, oid, |it: &Constraint| constraints::constraint(call, it, Style::new(is_pretty)))
        };
        "pg_get_indexdef" | "pg_get_indexdef_ext" (oid: Oid, column: Option<i32>, is_pretty: Option<bool>) => {
            with_row(call, oid, |it: &Index| match column.filter(|it| *it != 0) {
                Some(number) => indexes::column(call, it, number, Style::new(is_pretty)),
                None => indexes::index(call, it, Style::new(is_pretty)),
            })
        };
        "pg_get_partkeydef" (oid: Oid) => with_row(call, oid, |it: &PartitionKey| partitions::key(call, it));
        "pg_get_partition_constraintdef" (oid: Oid) => find::<Class>(call, oid)?.map(|it| partitions::constraint(call, it));
        "pg_get_statisticsobjdef" (oid: Oid) => with_row(call, oid, |it: &Statistics| indexes::statistics(call, it));
        "pg_get_statisticsobjdef_columns" (oid: Oid) => with_row(call, oid, |it: &Statistics| indexes::statistics_keys(call, it));
        "pg_get_statisticsobjdef_expressions" (oid: Oid) => {
            find::<Statistics>(call, oid)?.filter(|it| it.stxexprs.is_some()).map(|it| {
                let exprs = expressions(call, &it.stxexprs)?;
                let mut writer = Writer::on_table(call, Style::new(None), it.stxrelid)?;
                text_array(call, type_oid::TEXT, exprs.iter().map(|it| writer.finish(Hidden(it))).collect::<Result<_>>()?)
            })
        };
    }
}

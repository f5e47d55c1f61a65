//! Indexes and statistics objects, and the keys that they share with partitioned tables.

use pgsluice_bind::meanings::default_class;
use pgsluice_catalog::records::{AccessMethod, Class, Index, OperatorClass, Statistics};
use pgsluice_datum::prelude::*;
use pgsluice_tree::Expr;

use super::{column_name, expression, expressions, table_name};
use crate::catalogs::deparse::{Style, Writer, collation_of, numbered, operator_name, type_of};
use crate::catalogs::keywords::{literal, quote};
use crate::catalogs::names::Kind;
use crate::catalogs::{NONE, find_column, get, try_join, when};

/// A column or an expression.
pub(super) struct Key {
    pub(super) text: String,
    pub(super) expr: Option<Expr>,
    pub(super) ty: Oid,
    pub(super) collation: Oid,
}

/// A zero among the columns stands for the next of the expressions.
pub(super) fn keys(
    env: &Env,
    table: Oid,
    columns: &[i16],
    stored: &Option<String>,
    style: Style,
) -> Result<Vec<Key>> {
    let mut exprs = expressions(env, stored)?.into_iter();
    let key = |number: &i16| match find_column(env, table, |it| it.attnum == *number)? {
        Some(column) => Ok(Key {
            text: quote(env, &column.attname),
            expr: None,
            ty: column.atttypid,
            collation: column.attcollation,
        }),
        None => {
            let expr = exprs.next().ok_or_else(|| Error::damaged("a key is missing"))?;
            let text = Writer::on_table(env, style, table)?.key_expression(&expr)?;
            Ok(Key {
                text,
                ty: type_of(env, &expr)?,
                collation: collation_of(env, &expr)?,
                expr: Some(expr),
            })
        }
    };
    columns.iter().map(key).collect()
}

impl Key {
    /// With its collation and its operator class, unless they go without saying.
    pub(super) fn declared(
        &self,
        env: &Env,
        collation: Oid,
        class: Oid,
        names_class: bool,
    ) -> Result<String> {
        let mut text = self.text.clone();
        if collation != NONE && collation != self.collation {
            text += &format!(" COLLATE {}", Kind::Collation.name(env, collation)?);
        }
        let usual = default_class(env, self.ty, get::<OperatorClass>(env, class)?.opcmethod)?;
        if names_class || usual.is_none_or(|it| it.oid != class) {
            text += &format!(" {}", Kind::OperatorClass.name(env, class)?);
        }
        Ok(text)
    }
}

/// Stored as `name=value`. Nothing if there are none.
fn options(env: &Env, word: &str, stored: &[String]) -> String {
    let each = stored.iter().map(|option| {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        format!(
            "{}={}",
            quote(env, name),
            if quote(env, value) == value { value.into() } else { literal(env, value) }
        )
    });
    when(!stored.is_empty(), &format!("{word} ({})", each.collect::<Vec<_>>().join(", "))).into()
}

/// From the access method to the options. `operators` are those of an exclusion constraint.
fn body(env: &Env, index: &Index, operators: &[Oid], style: Style) -> Result<String> {
    let class = get::<Class>(env, index.indexrelid)?;
    let keys = keys(env, index.indrelid, &index.indkey, &index.indexprs, style)?;
    let (keys, included) = keys
        .split_at_checked(index.indnkeyatts as usize)
        .ok_or_else(|| Error::damaged("a key is missing"))?;
    let declare = |(number, key): (usize, &Key)| {
        let own = find_column(env, class.oid, |it| it.attnum as usize == number)?
            .map(|it| it.attoptions)
            .unwrap_or_default();
        let mut text = key.declared(
            env,
            *numbered(&index.indcollation, number)?,
            *numbered(&index.indclass, number)?,
            !own.is_empty(),
        )?;
        text += &options(env, "", &own);
        text += ["", " DESC NULLS LAST", " NULLS FIRST", " DESC"]
            [*numbered(&index.indoption, number)? as usize & 3];
        if let Some(operator) = operators.get(number - 1) {
            text += &format!(" WITH {}", operator_name(env, *operator, &[key.ty; 2])?);
        }
        Ok(text)
    };
    let method = quote(env, &get::<AccessMethod>(env, class.relam)?.amname);
    let mut text = format!("USING {method} ({})", try_join((1..).zip(keys).map(declare), ", ")?);
    if !included.is_empty() {
        text += &format!(
            " INCLUDE ({})",
            try_join(included.iter().map(|it| Ok(it.text.clone())), ", ")?
        );
    }
    text += when(index.indnullsnotdistinct == Some(true), " NULLS NOT DISTINCT");
    Ok(text + &options(env, " WITH", &class.reloptions))
}

fn predicate(env: &Env, index: &Index, style: Style) -> Result<Option<String>> {
    index.indpred.as_ref().map(|it| expression(env, it, index.indrelid, style)).transpose()
}

pub(super) fn index(env: &Env, index: &Index, style: Style) -> Result<String> {
    let class = get::<Class>(env, index.indexrelid)?;
    Ok(format!(
        "CREATE {}INDEX {} ON {}{} {}{}",
        when(index.indisunique, "UNIQUE "),
        quote(env, &class.relname),
        when(class.relkind == b'I', "ONLY "),
        table_name(env, index.indrelid, style)?,
        body(env, index, &[], style)?,
        predicate(env, index, style)?.map(|it| format!(" WHERE {it}")).unwrap_or_default()
    ))
}

pub(super) fn exclusion(
    env: &Env,
    index: &Index,
    operators: &[Oid],
    style: Style,
) -> Result<String> {
    let condition =
        predicate(env, index, style)?.map(|it| format!(" WHERE ({it})")).unwrap_or_default();
    Ok(format!("EXCLUDE {}{condition}", body(env, index, operators, style)?))
}

/// Empty if there is no such column.
pub(super) fn column(env: &Env, index: &Index, number: i32, style: Style) -> Result<String> {
    let keys = keys(env, index.indrelid, &index.indkey, &index.indexprs, style)?;
    Ok(keys
        .into_iter()
        .nth((number as usize).wrapping_sub(1))
        .map(|it| it.text)
        .unwrap_or_default())
}

pub(super) fn statistics_keys(env: &Env, row: &Statistics) -> Result<String> {
    let exprs = expressions(env, &row.stxexprs)?;
    let mut writer = Writer::on_table(env, Style { is_terse: true, ..Style::FLAT }, row.stxrelid)?;
    let columns = row.stxkeys.iter().map(|number| column_name(env, row.stxrelid, *number));
    try_join(columns.chain(exprs.iter().map(|it| writer.key_expression(it))), ", ")
}

pub(super) fn statistics(env: &Env, row: &Statistics) -> Result<String> {
    let all = [(b'd', "ndistinct"), (b'f', "dependencies"), (b'm', "mcv")];
    let kinds: Vec<_> =
        all.iter().filter(|(code, _)| row.stxkind.contains(code)).map(|it| it.1).collect();
    let names_kinds =
        kinds.len() < all.len() && row.stxkeys.len() + expressions(env, &row.stxexprs)?.len() > 1;
    Ok(format!(
        "CREATE STATISTICS {}{} ON {} FROM {}",
        Kind::Statistics.qualified(env, row.oid)?,
        when(names_kinds, &format!(" ({})", kinds.join(", "))),
        statistics_keys(env, row)?,
        Kind::Relation.name(env, row.stxrelid)?
    ))
}

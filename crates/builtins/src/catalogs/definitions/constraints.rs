//! Constraints.

use pgsluice_catalog::records::{Constraint, Index};
use pgsluice_datum::prelude::*;

use super::{column_name, column_names, expression, indexes};
use crate::catalogs::deparse::Style;
use crate::catalogs::names::Kind;
use crate::catalogs::{NONE, get, when};

pub(super) fn constraint(env: &Env, row: &Constraint, style: Style) -> Result<String> {
    let no_inherit = when(row.connoinherit, " NO INHERIT");
    let body = match row.contype {
        b'f' => foreign_key(env, row)?,
        b'p' | b'u' => unique_key(env, row)?,
        b'c' => format!(
            "CHECK ({}){no_inherit}",
            expression(env, row.conbin.as_deref().unwrap_or("<>"), row.conrelid, style)?
        ),
        b'n' if row.conrelid == NONE => "NOT NULL".into(),
        b'n' => format!("NOT NULL {}{no_inherit}", column_names(env, row.conrelid, &row.conkey)?),
        b't' => "TRIGGER".into(),
        b'x' => indexes::exclusion(env, &get(env, row.conindid)?, &row.conexclop, style)?,
        other => {
            return Err(error!(
                "0A000",
                "a constraint of type \"{}\" is not supported",
                char::from(other)
            ));
        }
    };
    let state = if row.conenforced == Some(false) {
        " NOT ENFORCED"
    } else {
        when(!row.convalidated, " NOT VALID")
    };
    Ok([
        &body,
        when(row.condeferrable, " DEFERRABLE"),
        when(row.condeferred, " INITIALLY DEFERRED"),
        state,
    ]
    .concat())
}

fn unique_key(env: &Env, row: &Constraint) -> Result<String> {
    let index = get::<Index>(env, row.conindid)?;
    let kind = match row.contype {
        b'p' => "PRIMARY KEY",
        _ if index.indnullsnotdistinct == Some(true) => "UNIQUE NULLS NOT DISTINCT",
        _ => "UNIQUE",
    };
    let (keys, period) = (
        column_names(env, row.conrelid, &row.conkey)?,
        when(row.conperiod == Some(true), " WITHOUT OVERLAPS"),
    );
    let included =
        column_names(env, row.conrelid, index.indkey.get(row.conkey.len()..).unwrap_or_default())?;
    Ok(format!(
        "{kind} ({keys}{period}){}",
        when(!included.is_empty(), &format!(" INCLUDE ({included})"))
    ))
}

fn foreign_key(env: &Env, row: &Constraint) -> Result<String> {
    let columns = |table: Oid, numbers: &[i16]| match numbers {
        [keys @ .., period] if row.conperiod == Some(true) => Ok(format!(
            "{}, PERIOD {}",
            column_names(env, table, keys)?,
            column_name(env, table, *period)?
        )),
        _ => column_names(env, table, numbers),
    };
    let (own, table, theirs) = (
        columns(row.conrelid, &row.conkey)?,
        Kind::Relation.name(env, row.confrelid)?,
        columns(row.confrelid, &row.confkey)?,
    );
    let mut text = format!("FOREIGN KEY ({own}) REFERENCES {table}({theirs})");
    text += when(row.confmatchtype == b'f', " MATCH FULL");
    text += when(row.confmatchtype == b'p', " MATCH PARTIAL");
    for (event, code) in [("UPDATE", row.confupdtype), ("DELETE", row.confdeltype)] {
        let actions =
            [(b'r', "RESTRICT"), (b'c', "CASCADE"), (b'n', "SET NULL"), (b'd', "SET DEFAULT")];
        text.extend(
            actions
                .iter()
                .find(|it| it.0 == code)
                .map(|(_, action)| format!(" ON {event} {action}")),
        );
    }
    if !row.confdelsetcols.is_empty() {
        text += &format!(" ({})", column_names(env, row.conrelid, &row.confdelsetcols)?);
    }
    Ok(text)
}

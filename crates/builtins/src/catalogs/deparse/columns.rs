//! References to columns, to parameters, and to the fields of a composite value.

use pgsluice_datum::prelude::*;
use pgsluice_ddl::trees::{origin, record_fields};
use pgsluice_format::heap::SYSTEM_COLUMNS;
use pgsluice_tree::{EntrySource, Expr, Param, ParamKind, ReturningKind, Var, with_stack};

use super::pieces::{Name, Piece, TypeName, with};
use super::{Writer, numbered, type_of};

/// How a column is written. A whole row has no name.
pub(super) struct Column {
    table: Option<String>,
    pub(super) name: Option<String>,
}

impl<'t> Writer<'t> {
    pub(super) fn column(&self, var: &Var) -> Result<Column> {
        let (entry, number) = match var.written_entry {
            0 => (var.entry, var.column),
            written => (written, var.written_column),
        };
        let scope = self
            .scopes
            .iter()
            .rev()
            .nth(var.levels_up)
            .ok_or_else(|| error!("22023", "expression contains variables"))?;
        let naming = numbered(&scope.entries, entry).map_err(|_| {
            error!("22023", "expression contains variables of more than one relation")
        })?;
        // A column of a join with no alias goes by the name that it has in its own table.
        if let Some(query) = scope.query.filter(|_| naming.alias.is_none() && number > 0)
            && let EntrySource::Join(join) = &numbered(&query.range_table, entry)?.source
            && let Some(Expr::Var(inner)) = numbered(&join.values, number as usize)?
            && inner.written_entry.max(inner.entry) < entry
        {
            return with_stack(|| self.column(&Var { levels_up: var.levels_up, ..**inner }));
        }
        let table = match var.returning {
            ReturningKind::Plain => naming.alias.clone(),
            ReturningKind::Old => scope.query.and_then(|it| it.old_alias.clone()),
            ReturningKind::New => scope.query.and_then(|it| it.new_alias.clone()),
        };
        let name = match number {
            0 => None,
            ..0 => Some(numbered(&SYSTEM_COLUMNS, number.unsigned_abs().into())?.0),
            _ => Some(
                naming.names.get(&(number as usize)).map_or("?dropped?column?", String::as_str),
            ),
        };
        Ok(Column { table, name: name.map(Into::into) })
    }

    /// `is_contested` if its bare name would be taken for another's.
    pub(super) fn var(&mut self, var: &Var, is_contested: bool) -> Result<()> {
        let Column { table, name } = self.column(var)?;
        let has_prefix = is_contested
            || name.is_none()
            || var.returning != ReturningKind::Plain
            || self.scope()?.has_prefixes;
        let table = table.as_deref().filter(|_| has_prefix).map(|table| (Name(table), "."));
        self.put((table, name.as_deref().map(Name), name.is_none().then_some("*")))
    }

    pub(super) fn parameter(&mut self, param: &Param) -> Result<()> {
        let named = self.function.and_then(|(function, names)| {
            Some((function, numbered(names, param.id as usize).ok()?))
        });
        match named.filter(|_| param.kind == ParamKind::Extern) {
            Some((function, name)) => {
                let has_rivals = self.scopes.iter().any(|scope| !scope.entries.is_empty());
                self.put((has_rivals.then_some((Name(function), ".")), Name(name)))
            }
            None => self.put(format!("${}", param.id)),
        }
    }

    pub(super) fn field_name(&self, value: &'t Expr, field: i16) -> Result<String> {
        let (origin, queries) =
            origin(value, self.scopes.iter().filter_map(|scope| scope.query).collect())?;
        let ty = self.env.definitions.ty(type_of(self.env, origin)?)?;
        let names = match (origin, ty.fields()) {
            (Expr::Row(row), _) if row.names.len() >= field as usize => row.names.clone(),
            (_, Some(fields)) => fields.iter().map(|it| it.name.clone()).collect(),
            _ => record_fields(origin, &queries, |oid| {
                Ok((*self.env.definitions.function(oid)?).clone())
            })?,
        };
        numbered(&names, field as usize).cloned()
    }
}

/// An item of a list, which would spread a whole row into its columns unless that has a cast.
pub(super) fn item<'t>(expr: &'t Expr, shows_casts: bool) -> impl Piece<'t> {
    with(move |writer| {
        writer.expression(expr, shows_casts)?;
        match expr {
            Expr::Var(var) if writer.column(var)?.name.is_none() => {
                writer.put(("::", TypeName(var.ty, var.modifier)))
            }
            _ => Ok(()),
        }
    })
}

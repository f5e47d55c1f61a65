//! References to columns, and to the fields of a composite value.

use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::Function;
use pgsluice_format::Oid;
use pgsluice_tree::{EntrySource, Expr, Query, ReturningKind, TargetEntry, Var, with_stack};

use super::{Deparser, malformed, numbered};
use crate::quote::identifier;

impl Deparser<'_> {
    pub(super) fn var(&self, var: &Var) -> Result<String> {
        let (entry, column) = match var.written_entry {
            0 => (var.entry, var.column),
            written => (written, var.written_column),
        };
        let scope =
            self.scopes().nth(var.levels_up).ok_or_else(|| malformed("a column has no table"))?;
        let naming = numbered(&scope.entries, entry)?;
        let (old, new) =
            scope.query.map_or((None, None), |it| (it.old_alias.as_ref(), it.new_alias.as_ref()));
        let alias = match var.returning {
            ReturningKind::Plain => naming.alias.as_ref(),
            ReturningKind::Old => old,
            ReturningKind::New => new,
        };
        let Some(alias) = alias.map(|alias| identifier(alias)) else {
            // A join with no alias. What is not just a column of one of its sides has only its name.
            let source =
                scope.query.map(|query| numbered(&query.range_table, entry)).transpose()?;
            if let Some(EntrySource::Join(join)) = source.map(|it| &it.source)
                && let Some(Expr::Var(inner)) = numbered(&join.values, column as usize)?
                && inner.written_entry < entry
            {
                return with_stack(|| self.var(&Var { levels_up: var.levels_up, ..**inner }));
            }
            let name = naming.column(column as usize)?;
            let mut nearer = self
                .scopes()
                .take(var.levels_up)
                .flat_map(|it| &it.entries)
                .flat_map(|it| &it.columns);
            if nearer.any(|slot| slot.name == name) {
                return Err(Error::unsupported(format_args!(
                    "a subquery's column hides the column {name} of a join around it"
                )));
            }
            return Ok(identifier(name));
        };
        let name = match column {
            // Without the cast, a list would spread it into its columns.
            0 => return Ok(format!("{alias}.*::{}", self.model.type_name(var.ty, -1)?)),
            ..0 => self.model.column_name(naming.relation, column)?,
            _ => naming.column(column as usize)?,
        };
        if naming.has_namesakes
            && naming.columns.iter().filter(|slot| slot.name == name).count() > 1
        {
            scope.is_ambiguous.set(true);
        }
        let is_alone = scope.is_lone && var.levels_up == 0;
        Ok(if is_alone { identifier(name) } else { format!("{alias}.{}", identifier(name)) })
    }

    pub(super) fn field_name(&self, value: &Expr, field: i16) -> Result<String> {
        let mut queries: Vec<_> = self.scopes().filter_map(|scope| scope.query).collect();
        queries.reverse();
        let (origin, queries) = origin(value, queries)?;
        let ty = origin.ty().map(|ty| self.model.base_type(ty)).transpose()?;
        if let Some(ty) = ty.filter(|ty| ty.typtype == b'c') {
            return self.model.column_name(ty.typrelid, field).map(Into::into);
        }
        let names = record_fields(origin, &queries, |oid| self.model.functions.get(oid).cloned())?;
        numbered(&names, field as usize).cloned()
    }
}

/// A `record` has the fields that whatever made it gave it.
pub fn record_fields(
    origin: &Expr,
    queries: &[&Query],
    function: impl FnOnce(Oid) -> Result<Function>,
) -> Result<Vec<String>> {
    match origin {
        Expr::Row(row) => Ok(row.names.clone()),
        Expr::Var(var) if var.column == 0 => {
            Ok(numbered(&level(queries, var.levels_up)?.range_table, var.entry)?
                .names
                .columns
                .clone())
        }
        Expr::Func(call) => {
            let function = function(call.function)?;
            let outputs =
                function.proargmodes.iter().enumerate().filter(|(_, mode)| b"obt".contains(mode));
            let name = |((index, _), number): ((usize, _), usize)| {
                let given = function.proargnames.get(index).filter(|name| !name.is_empty());
                given.cloned().unwrap_or_else(|| format!("column{number}"))
            };
            Ok(outputs.zip(1..).map(name).collect())
        }
        _ => Err(Error::unsupported("the fields of a record in it cannot be traced")),
    }
}

/// `queries` has the innermost last.
fn level<'a>(queries: &[&'a Query], up: usize) -> Result<&'a Query> {
    queries.iter().rev().nth(up).copied().ok_or_else(|| malformed("a column has no table"))
}

/// Follows a `record` through subqueries, to the expression that makes it and the queries around that.
pub fn origin<'a>(
    mut value: &'a Expr,
    mut queries: Vec<&'a Query>,
) -> Result<(&'a Expr, Vec<&'a Query>)> {
    const RECORD: u32 = 2249;
    const MAX_STEPS: usize = 10_000;
    let output = |query: &'a Query, column: i16| {
        let targets: &[TargetEntry] =
            if query.returning.is_empty() { &query.targets } else { &query.returning };
        numbered(targets, column as usize).map(|target| &target.expr)
    };
    for _ in 0..MAX_STEPS {
        match value {
            _ if value.ty().is_some_and(|ty| ty.0 != RECORD) => break,
            Expr::FieldSelect(select) => match with_stack(|| origin(&select.arg, queries.clone()))?
            {
                (Expr::Row(row), around) => {
                    (value, queries) = (numbered(&row.args, select.field as usize)?, around)
                }
                _ => break,
            },
            Expr::Var(var) if var.column > 0 => {
                let entry = numbered(&level(&queries, var.levels_up)?.range_table, var.entry)?;
                queries.truncate(queries.len() - var.levels_up);
                let inner = match &entry.source {
                    EntrySource::Subquery(query) => query,
                    EntrySource::Cte(name) => {
                        let found = level(&queries, name.levels_up)?
                            .ctes
                            .iter()
                            .find(|it| it.name == name.name);
                        queries.truncate(queries.len() - name.levels_up);
                        &found.ok_or_else(|| malformed("a WITH query is missing"))?.query
                    }
                    _ => break,
                };
                value = output(inner, var.column)?;
                queries.push(inner);
            }
            _ => break,
        }
    }
    Ok((value, queries))
}

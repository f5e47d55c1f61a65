//! Binds queries.

mod column_name;
mod cte;
mod from;
mod functions;
mod grouped;
mod grouping;
mod join;
mod json_table;
mod ordering;
mod set_operation;
mod targets;
mod window;

use pgsluice_base::Result;
use pgsluice_format::Oid;
use pgsluice_tree::{EntrySource, Expr, FromExpr, LimitKind, Query};

pub(crate) use self::cte::Cte;
pub(crate) use self::targets::{MAX_COLUMNS, Targets};
use crate::ast::{self, Body, ExprKind, Select, Simple};
use crate::binder::{Binder, Typed};
use crate::errors::{BAD_COLUMN_REFERENCE, SYNTAX, TOO_MANY_COLUMNS, fail};
use crate::nodes::{entry_reference, select_from};
use crate::place::Place;
use crate::scope::Column;
use crate::typing::common_modifier;
use crate::typing::oids::INT8;
use crate::walk::has_local_vars;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role<'a> {
    Plain,
    /// An operand of a set operation, which gives its literals their types.
    Operand,
    /// It defines the query of this name in a `WITH RECURSIVE`.
    Recursive(&'a str),
}

pub(crate) struct Bound {
    pub query: Query,
    pub columns: Vec<Column>,
}

impl Binder<'_> {
    pub fn select(&mut self, select: &Select, role: Role<'_>) -> Result<Bound> {
        self.in_new_level(|this| {
            let ctes = select.with.as_ref().map_or(Ok(Vec::new()), |it| this.with(it))?;
            let mut targets = Targets::default();
            let mut query = match &select.body {
                Body::Simple(simple) => this.simple_select(simple, select, &mut targets)?,
                Body::Values(rows) => this.values(rows, select, &mut targets)?,
                Body::SetOperation(operation) => {
                    this.set_operation(operation, select, role, &mut targets)?
                }
            };
            this.limits(select, &mut query)?;
            query.windows = this.windows(&mut targets)?;
            let columns = this.result_columns(&mut targets, role != Role::Operand)?;
            (query.targets, query.ctes) = (targets.into_entries(), ctes);
            query.is_recursive = select.with.as_ref().is_some_and(|it| it.is_recursive);
            this.check_grouping(&mut query, select.at)?;
            if let Some(lock) = select.lock.filter(|_| {
                this.level.range_table.iter().any(|it| {
                    matches!(it.source, EntrySource::Relation(_) | EntrySource::Subquery(_))
                })
            }) {
                fail!(
                    select.at,
                    "25006",
                    "cannot execute SELECT {lock} in a read-only transaction"
                );
            }
            query.range_table = std::mem::take(&mut this.level.range_table);
            Ok(Bound { query, columns })
        })
    }

    fn simple_select(
        &mut self,
        simple: &Simple,
        select: &Select,
        targets: &mut Targets,
    ) -> Result<Query> {
        let mut query = select_from(Vec::new());
        self.level.windows.clone_from(&simple.windows);
        let items = self.range(&simple.from)?;
        self.in_place(Place::Target, |this| this.target_list(&simple.targets, targets))?;
        let condition =
            simple.condition.as_ref().map(|it| self.condition_in(Place::Where, it)).transpose()?;
        query.from = Some(FromExpr { items, condition });
        query.having =
            simple.having.as_ref().map(|it| self.condition_in(Place::Having, it)).transpose()?;
        query.order = self.sort_clause(targets, &select.order, Place::OrderBy)?;
        (query.group, query.grouping_sets) =
            self.group_clause(targets, &simple.group, &query.order)?;
        query.has_distinct_groups = simple.has_distinct_groups;
        if let Some(on) = &simple.distinct {
            query.is_distinct_on = !on.is_empty();
            query.distinct = self.distinct_clause(targets, on, &query.order, select.at)?;
        }
        Ok(query)
    }

    fn values(
        &mut self,
        rows: &[Vec<ast::Expr>],
        select: &Select,
        targets: &mut Targets,
    ) -> Result<Query> {
        let mut lists: Vec<Vec<Typed>> = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            let values = self.in_place(Place::Values, |this| this.expanded_exprs(row))?;
            if index == 0 {
                lists.resize(values.len(), Vec::new());
            } else if values.len() != lists.len() {
                fail!(row[0].at, SYNTAX, "VALUES lists must all be the same length");
            }
            lists.iter_mut().zip(values).for_each(|(list, value)| list.push(value));
        }
        if lists.len() > MAX_COLUMNS {
            fail!(
                select.at,
                TOO_MANY_COLUMNS,
                "VALUES lists can have at most {MAX_COLUMNS} entries"
            );
        }
        let (mut rows, mut columns) = (vec![Vec::new(); rows.len()], Vec::new());
        for (list, number) in lists.into_iter().zip(1..) {
            let (ty, list): (Oid, _) = self.unify(list, "VALUES")?;
            columns.push(self.new_column(
                &format!("column{number}"),
                ty,
                common_modifier(list.iter().map(|it| &it.expr), Some(ty)),
            )?);
            rows.iter_mut().zip(list).for_each(|(row, value)| row.push(value.expr));
        }
        let item = self.level.add_entry(
            EntrySource::Values(rows),
            "*VALUES*",
            None,
            columns,
            select.at,
        )?;
        targets.push_columns(&item.columns, select.at)?;
        let mut query = select_from(vec![entry_reference(item.entry)]);
        self.level.items.push(item);
        query.order = self.sort_clause(targets, &select.order, Place::OrderBy)?;
        Ok(query)
    }

    fn limits(&mut self, select: &Select, query: &mut Query) -> Result<()> {
        query.offset = select
            .offset
            .as_ref()
            .map(|it| self.row_count(it, INT8, Place::Offset, "OFFSET"))
            .transpose()?;
        query.limit = select
            .limit
            .as_ref()
            .map(|it| self.row_count(it, INT8, Place::Limit, "LIMIT"))
            .transpose()?;
        if let Some(limit) = select.limit.as_ref().filter(|_| select.has_ties) {
            if matches!(*limit.kind, ExprKind::Null) {
                fail!(
                    limit.at,
                    "2201W",
                    "row count cannot be null in FETCH FIRST ... WITH TIES clause"
                );
            }
            query.limit_kind = LimitKind::WithTies;
        }
        Ok(())
    }

    fn row_count(
        &mut self,
        expr: &ast::Expr,
        ty: Oid,
        place: Place,
        construct: &str,
    ) -> Result<Expr> {
        let value = self.expr_in(place, expr)?;
        self.fixed_value(value, ty, construct)
    }

    /// It is computed once for the whole query.
    fn fixed_value(&mut self, value: Typed, ty: Oid, construct: &str) -> Result<Expr> {
        let at = value.at;
        let mut expr = self.require(value, ty, construct)?;
        if has_local_vars(&mut expr)? {
            fail!(at, BAD_COLUMN_REFERENCE, "argument of {construct} must not contain variables");
        }
        Ok(expr)
    }
}

//! Checks that a grouped query uses its columns only through its keys and its aggregates.

use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::Constraint;
use pgsluice_format::heap::SYSTEM_COLUMNS;
use pgsluice_tree::{CoercionForm, EntrySource, Expr, Query, Var};

use super::grouping::{always_has, set_count};
use crate::binder::Binder;
use crate::errors::{BAD_RECURSION, GROUPING, error, fail};
use crate::nodes::anonymous_row;
use crate::walk::walk;

const MAX_SETS: usize = 4096;

struct Key {
    expr: Expr,
    label: u32,
    is_in_every_set: bool,
}

impl Key {
    /// Within a subquery only a plain column is recognised.
    fn matches(&self, expr: &Expr, depth: usize) -> bool {
        match (&self.expr, expr) {
            (Expr::Var(key), Expr::Var(var)) => {
                (key.entry, key.column, key.levels_up + depth)
                    == (var.entry, var.column, var.levels_up)
            }
            (key, expr) => depth == 0 && key == expr,
        }
    }
}

impl Binder<'_> {
    pub(super) fn check_grouping(&self, query: &mut Query, at: usize) -> Result<()> {
        if self.level.aggregate_at.is_none()
            && query.having.is_none()
            && query.group.is_empty()
            && query.grouping_sets.is_empty()
        {
            return Ok(());
        }
        let count = query.grouping_sets.iter().map(set_count).fold(1, usize::saturating_mul);
        if count > MAX_SETS {
            fail!(at, "54001", "too many grouping sets present (maximum {MAX_SETS})");
        } else if count == 1 && !query.group.is_empty() {
            query.grouping_sets.clear();
        }
        let mut keys = Vec::new();
        for target in query
            .group
            .iter()
            .filter_map(|key| query.targets.iter().find(|it| it.label == key.label))
        {
            let is_in_every_set =
                count == 1 || query.grouping_sets.iter().any(|it| always_has(it, target.label));
            keys.push(Key {
                expr: self.comparable(&target.expr, 0)?,
                label: target.label,
                is_in_every_set,
            });
        }
        for expr in query.targets.iter_mut().map(|it| &mut it.expr).chain(&mut query.having) {
            self.label_groupings(expr, &keys, at)?;
            self.check_grouped(&mut self.comparable(expr, 0)?, 0, &keys, at)?;
        }
        let is_recursive = self
            .level
            .range_table
            .iter()
            .any(|it| matches!(&it.source, EntrySource::Cte(it) if it.is_self_reference));
        match self.level.aggregate_at.filter(|_| is_recursive) {
            Some(at) => fail!(
                at,
                BAD_RECURSION,
                "aggregate functions are not allowed in a recursive query's recursive term"
            ),
            None => Ok(()),
        }
    }

    /// A copy in which a join's columns are what they stand for, and all casts are written alike.
    fn comparable(&self, expr: &Expr, depth: usize) -> Result<Expr> {
        let mut copy = expr.clone();
        walk(&mut copy, depth, &mut |expr, depth| {
            while let Some(value) = self.join_value(expr, depth)? {
                *expr = value;
            }
            match expr {
                Expr::Func(it) => it.form = CoercionForm::Call,
                Expr::Relabel(it) => it.form = CoercionForm::Call,
                Expr::CoerceViaIo(it) => it.form = CoercionForm::Call,
                Expr::CoerceToDomain(it) => it.form = CoercionForm::Call,
                Expr::Row(it) => it.form = CoercionForm::Call,
                _ => {}
            }
            Ok(true)
        })?;
        Ok(copy)
    }

    fn join_value(&self, expr: &Expr, depth: usize) -> Result<Option<Expr>> {
        let Some(var) = own_var(expr, depth) else { return Ok(None) };
        let entry = self.level.entry(var.entry);
        let EntrySource::Join(join) = &entry.source else { return Ok(None) };
        let mut value = match usize::try_from(var.column - 1) {
            Ok(index) => join.values[index].clone(),
            Err(_) => Some(anonymous_row(
                join.values.iter().flatten().cloned().collect(),
                entry.names.columns.clone(),
            )),
        };
        if let Some(value) = &mut value {
            walk(value, 0, &mut |expr, _| {
                if let Expr::Var(var) = expr {
                    var.levels_up += depth;
                }
                Ok(true)
            })?;
        }
        Ok(value)
    }

    fn label_groupings(&self, expr: &mut Expr, keys: &[Key], at: usize) -> Result<()> {
        walk(expr, 0, &mut |expr, depth| {
            if let Expr::Grouping(grouping) = expr
                && grouping.levels_up == depth
            {
                for arg in &grouping.args {
                    let arg = self.comparable(arg, depth)?;
                    let Some(key) = keys.iter().find(|it| it.matches(&arg, depth)) else {
                        fail!(
                            at,
                            GROUPING,
                            "arguments to GROUPING must be grouping expressions of the associated query level"
                        );
                    };
                    grouping.labels.push(key.label);
                }
            }
            Ok(true)
        })
    }

    fn check_grouped(&self, expr: &mut Expr, depth: usize, keys: &[Key], at: usize) -> Result<()> {
        walk(expr, depth, &mut |expr, depth| match expr {
            Expr::Aggref(it) if it.levels_up == depth => it
                .direct_args
                .iter_mut()
                .try_for_each(|it| self.check_grouped(it, depth, keys, at))
                .map(|()| false),
            Expr::Aggref(it) => Ok(it.levels_up < depth),
            Expr::Grouping(it) => Ok(it.levels_up < depth),
            _ if keys.iter().any(|it| it.matches(expr, depth)) => Ok(false),
            _ => match own_var(expr, depth) {
                Some(var) if !self.is_determined(var.entry, keys)? => Err(self.ungrouped(var, at)),
                _ => Ok(true),
            },
        })
    }

    /// Whether the keys hold the whole primary key of the entry's table.
    fn is_determined(&self, entry: usize, keys: &[Key]) -> Result<bool> {
        let EntrySource::Relation(table) = &self.level.entry(entry).source else {
            return Ok(false);
        };
        let is_key = |column: &i16| {
            let mut vars =
                keys.iter().filter(|it| it.is_in_every_set).filter_map(|it| own_var(&it.expr, 0));
            vars.any(|it| (it.entry, it.column) == (entry, *column))
        };
        let constraints = self.env.definitions.records::<Constraint>()?;
        Ok(constraints.iter().any(|it| {
            (it.conrelid, it.contype, it.condeferrable) == (table.relation, b'p', false)
                && it.conkey.iter().all(is_key)
        }))
    }

    fn ungrouped(&self, var: &Var, at: usize) -> Error {
        let names = &self.level.entry(var.entry).names;
        let index = usize::from(var.column.unsigned_abs()).wrapping_sub(1);
        let column = match var.column {
            0 => "*",
            1.. => &names.columns[index],
            _ => SYSTEM_COLUMNS[index].0,
        };
        let (table, at) =
            (&names.name, self.level.mentions.get(&(var.entry, var.column)).copied().unwrap_or(at));
        error(
            at,
            GROUPING,
            match var.levels_up {
                0 => format!(
                    "column \"{table}.{column}\" must appear in the GROUP BY clause or be used in an aggregate function"
                ),
                _ => {
                    format!("subquery uses ungrouped column \"{table}.{column}\" from outer query")
                }
            },
        )
    }
}

/// A column of the grouped query, seen from so many subqueries within it.
fn own_var(expr: &Expr, depth: usize) -> Option<&Var> {
    if let Expr::Var(var) = expr { Some(&**var).filter(|it| it.levels_up == depth) } else { None }
}

//! Joins, and the columns that `USING` merges.

use pgsluice_base::Result;
use pgsluice_tree::{
    Alias, CoalesceExpr, CoercionForm, EntrySource, Expr, FromItem, JoinEntry, JoinExpr, JoinKind,
};

use crate::ast::{self, Join, JoinCondition};
use crate::binder::{Binder, Typed};
use crate::errors::{AMBIGUOUS_COLUMN, DUPLICATE_COLUMN, NO_COLUMN, fail};
use crate::nodes::{junction, relabel};
use crate::place::Place;
use crate::scope::{Column, Item, check_conflicts};
use crate::typing::oids::BOOL;

impl Binder<'_> {
    pub(super) fn join(
        &mut self,
        join: &Join,
        from: &ast::FromItem,
    ) -> Result<(FromItem, Vec<Item>)> {
        let (kind, at) = (join.kind, from.at);
        let [left_is_nullable, right_is_nullable] =
            [JoinKind::Right, JoinKind::Left].map(|it| kind == it || kind == JoinKind::Full);
        let (left, mut items) = self
            .behind(left_is_nullable.then_some("an outer join"), |this| this.table(&join.left))?;
        let count = self.level.items.len();
        self.level.items.extend(items.iter().map(|it| Item {
            is_lateral_only: true,
            is_out_of_reach: left_is_nullable,
            ..it.clone()
        }));
        let (right, right_items) = self
            .behind(right_is_nullable.then_some("an outer join"), |this| this.table(&join.right))?;
        self.level.items.truncate(count);
        check_conflicts(&items, &right_items, join.right.at)?;
        items.extend(right_items);

        let sides = [&left, &right].map(|it| self.level.columns[it.entry() - 1].clone());
        let using = match &join.condition {
            JoinCondition::Using { columns, .. } => columns.clone(),
            JoinCondition::Natural => {
                let common = sides[0].iter().filter(|it| {
                    !it.name.is_empty() && sides[1].iter().any(|other| other.name == it.name)
                });
                common.map(|it| it.name.clone()).collect()
            }
            _ => Vec::new(),
        };
        let (mut entry, mut columns, tests) =
            self.merge(kind, &using, [&sides[0], &sides[1]], at)?;
        for (side, numbers) in sides.iter().zip([&mut entry.left_columns, &mut entry.right_columns])
        {
            for (column, number) in side
                .iter()
                .zip(1..)
                .filter(|(it, _)| !it.name.is_empty() && !using.contains(&it.name))
            {
                numbers.push(number);
                entry.values.push(Some(column.var(0, at).expr));
                columns.push(column.clone());
            }
        }
        self.count_nodes(columns.len() / 16)?;
        let mut condition = (!tests.is_empty()).then(|| junction("and", tests));
        if let JoinCondition::On(on) = &join.condition {
            let outer = std::mem::replace(&mut self.level.items, items);
            condition = Some(self.condition_in(Place::JoinCondition, on)?);
            items = std::mem::replace(&mut self.level.items, outer);
        }

        let merged = columns[..using.len()].to_vec();
        let whole = self.level.add_entry(
            EntrySource::Join(entry),
            "unnamed_join",
            from.alias.as_ref(),
            columns,
            at,
        )?;
        let mut using_alias = None;
        if let JoinCondition::Using { alias: Some(name), .. } = &join.condition {
            let columns = merged
                .into_iter()
                .zip(whole.columns.iter())
                .map(|(it, placed)| Column { name: it.name, ..placed.clone() });
            let item = [Item {
                name: Some(name.as_str().into()),
                columns: columns.collect(),
                ..whole.clone()
            }];
            check_conflicts(&items, &item, at)?;
            items.extend(item);
            using_alias = Some(Alias { name: name.clone(), columns: using.clone() });
        }
        // An alias hides the tables within.
        items.retain(|it| from.alias.is_none() && it.name.is_some());
        items.iter_mut().for_each(|it| it.shows_columns = false);
        let node =
            JoinExpr { kind, left, right, using, using_alias, condition, entry: whole.entry };
        items.push(Item { name: whole.name.filter(|_| from.alias.is_some()), ..whole });
        Ok((FromItem::Join(Box::new(node)), items))
    }

    /// The entry and the columns as far as they are merged, and the tests that they are equal.
    fn merge(
        &mut self,
        kind: JoinKind,
        names: &[String],
        sides: [&[Column]; 2],
        at: usize,
    ) -> Result<(JoinEntry, Vec<Column>, Vec<Expr>)> {
        let mut entry = JoinEntry {
            merged_count: names.len(),
            values: Vec::new(),
            left_columns: Vec::new(),
            right_columns: Vec::new(),
        };
        let (mut columns, mut tests) = (Vec::new(), Vec::new());
        for (index, name) in names.iter().enumerate() {
            if names[..index].contains(name) {
                fail!(
                    at,
                    DUPLICATE_COLUMN,
                    "column name \"{name}\" appears more than once in USING clause"
                );
            }
            let (left, right) = (
                only_column(sides[0], name, "left", at)?,
                only_column(sides[1], name, "right", at)?,
            );
            entry.left_columns.push(left + 1);
            entry.right_columns.push(right + 1);
            let pair = [&sides[0][left], &sides[1][right]];
            let test = self.binary(&["=".into()], pair[0].var(0, at), pair[1].var(0, at), at)?;
            tests.push(self.require(test, BOOL, "JOIN/USING")?);
            let (value, column) = self.merged_column(kind, pair, at)?;
            entry.values.push(Some(value));
            columns.push(column);
        }
        Ok((entry, columns, tests))
    }

    fn merged_column(
        &mut self,
        kind: JoinKind,
        pair: [&Column; 2],
        at: usize,
    ) -> Result<(Expr, Column)> {
        let ty = self.common_type(&pair.map(|it| it.var(0, at)), "JOIN/USING")?;
        let modifier = if pair.iter().all(|it| (it.ty, it.modifier) == (ty, pair[0].modifier)) {
            pair[0].modifier
        } else {
            -1
        };
        let is_unchanged = |it: &Column| (it.ty, it.modifier) == (ty, modifier);
        let mut convert = |it: &Column| match it.var(0, at) {
            Typed { expr, .. } if is_unchanged(it) => Ok(expr),
            Typed { expr, .. } if it.ty == ty => {
                Ok(relabel(expr, ty, modifier, CoercionForm::ImplicitCast))
            }
            value => self.coerce_to_common(value, ty, "JOIN/USING").map(|it| it.expr),
        };
        let chosen = match kind {
            JoinKind::Full => None,
            JoinKind::Right => Some(pair[1]),
            JoinKind::Inner if !is_unchanged(pair[0]) && is_unchanged(pair[1]) => Some(pair[1]),
            JoinKind::Inner | JoinKind::Left => Some(pair[0]),
        };
        let value = match chosen {
            Some(column) if is_unchanged(column) => return Ok((convert(column)?, column.clone())),
            Some(column) => convert(column)?,
            None => Expr::Coalesce(Box::new(CoalesceExpr {
                ty,
                args: vec![convert(pair[0])?, convert(pair[1])?],
            })),
        };
        Ok((value, self.new_column(&pair[0].name, ty, modifier)?))
    }
}

fn only_column(columns: &[Column], name: &str, side: &str, at: usize) -> Result<usize> {
    let mut matches = (0..columns.len()).filter(|it| columns[*it].name == name);
    match (matches.next(), matches.next()) {
        (Some(index), None) => Ok(index),
        (None, _) => fail!(
            at,
            NO_COLUMN,
            "column \"{name}\" specified in USING clause does not exist in {side} table"
        ),
        _ => fail!(
            at,
            AMBIGUOUS_COLUMN,
            "common column name \"{name}\" appears more than once in {side} table"
        ),
    }
}

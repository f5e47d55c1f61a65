//! The clauses of a `SELECT`, in the order in which they act.

use std::mem::take;

use pgsluice_base::Result;
use pgsluice_datum::{Datum, Strategy, error};
use pgsluice_format::{Oid, type_oid};
use pgsluice_tree::{Command, Expr, LimitKind, Query, SortGroupClause, with_stack};

use super::grouping::Groups;
use super::{CteState, Level, MAX_DEPTH, Translator, malformed};
use crate::window::{Special, Window, WindowCall};
use crate::{Column, ColumnSet, Kind, Plan, Rel, Scalar, SetCall, SortKey};

/// A query's targets, as far as they are translated.
struct Targets<'a> {
    query: &'a Query,
    values: Vec<Option<Scalar>>,
}

impl Targets<'_> {
    fn place_of(&self, clause: &SortGroupClause) -> Result<usize> {
        let found = self.query.targets.iter().position(|target| target.label == clause.label);
        found.ok_or_else(|| malformed("it sorts by something that it lacks"))
    }
}

/// Sets whose arguments are other sets' values come a step later.
fn unnested(mut rel: Rel, mut sets: Vec<SetCall>) -> Rel {
    while !sets.is_empty() {
        let pending: ColumnSet = sets.iter().map(|it| it.column.id).collect();
        let calls = sets.extract_if(.., |it| it.call.columns().is_disjoint(&pending)).collect();
        rel = Rel::Unnest { input: rel.into(), calls, ordinality: None };
    }
    rel
}

impl<'a> Translator<'a> {
    pub(super) fn query(&mut self, query: &'a Query) -> Result<Plan> {
        self.within(query, |this| this.select(query))
    }

    pub(super) fn within<T>(
        &mut self,
        query: &'a Query,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if query.command != Command::Select || !query.locks.is_empty() {
            return Err(error!(
                "25006",
                "cannot execute a query that writes or locks rows: the cluster is read-only"
            ));
        } else if self.depth >= MAX_DEPTH {
            return Err(error!(
                "54001",
                "the statement is too complex: it has more than {MAX_DEPTH} levels of queries, views and functions"
            ));
        }
        let (entries, ctes) = (
            vec![None; query.range_table.len()],
            query.ctes.iter().map(|cte| (cte, CteState::Unused)).collect(),
        );
        self.levels.push(Level { query: Some(query), entries, ctes, ..Level::default() });
        self.depth += 1;
        let result = with_stack(|| work(self));
        self.depth -= 1;
        self.levels.pop();
        result
    }

    fn target(&mut self, targets: &mut Targets<'a>, place: usize) -> Result<Scalar> {
        match &mut targets.values[place] {
            Some(value) => Ok(value.clone()),
            unknown => Ok(unknown.insert(self.expr(&targets.query.targets[place].expr)?).clone()),
        }
    }

    fn keys(
        &mut self,
        targets: &mut Targets<'a>,
        clauses: &[SortGroupClause],
    ) -> Result<Vec<SortKey>> {
        let key = |clause: &SortGroupClause| {
            let value = self.target(targets, targets.place_of(clause)?)?;
            self.sort_key(clause, value)
        };
        clauses.iter().map(key).collect()
    }

    fn select(&mut self, query: &'a Query) -> Result<Plan> {
        let mut rel = match &query.set_operation {
            Some(operation) => self.set_operation_as_entry(query, operation)?,
            None => self.source(query)?,
        };
        let mut targets = Targets { query, values: vec![None; query.targets.len()] };
        let mut keys = self.keys(&mut targets, &query.group)?;
        rel = unnested(rel, take(&mut self.level(0)?.sets));
        rel = self.with_held_keys(rel, &mut targets, &mut keys)?;
        for window in &query.windows {
            self.keys(&mut targets, &window.partition)?;
            self.keys(&mut targets, &window.order)?;
        }
        let mut early_sets = take(&mut self.level(0)?.sets);
        let mut values = (0..query.targets.len())
            .map(|place| self.target(&mut targets, place))
            .collect::<Result<Vec<_>>>()?;
        let having = query.having.as_ref().map(|it| self.expr(it)).transpose()?;
        let level = self.level(0)?;
        let (mut sets, mut window_calls) = (take(&mut level.sets), take(&mut level.window_calls));
        if !keys.is_empty()
            || !level.aggregates.is_empty()
            || !query.grouping_sets.is_empty()
            || having.is_some()
        {
            let mut groups = Groups::new(
                query,
                &rel,
                query
                    .group
                    .iter()
                    .map(|it| it.label)
                    .zip(keys.into_iter().map(|it| it.value))
                    .collect(),
            );
            for (target, value) in query.targets.iter().zip(&mut values) {
                let key = groups
                    .keys
                    .iter()
                    .find(|(label, ..)| *label == target.label)
                    .map(|it| it.1.scalar());
                *value = key.unwrap_or_else(|| groups.over_groups(value));
            }
            early_sets
                .iter_mut()
                .chain(&mut sets)
                .for_each(|it| it.call = groups.over_groups(&it.call));
            for (_, _, call) in &mut window_calls {
                match call {
                    WindowCall::Aggregate(it) => **it = it.mapped(&mut |it| groups.over_groups(it)),
                    WindowCall::Special(_, args) => {
                        args.iter_mut().for_each(|it| *it = groups.over_groups(it))
                    }
                }
            }
            let having = having.map(|it| groups.over_groups(&it).conjuncts()).unwrap_or_default();
            rel = self.grouped(query, rel, groups)?.filtered(having);
        }
        targets.values = values.into_iter().map(Some).collect();
        rel = unnested(rel, early_sets);
        for clause in &query.windows {
            let calls: Vec<_> = window_calls
                .extract_if(.., |(id, ..)| *id == clause.id)
                .map(|(_, column, call)| (column, call))
                .collect();
            if !calls.is_empty() {
                rel = self.with_columns_for(
                    rel,
                    &mut targets,
                    &[&clause.partition[..], &clause.order].concat(),
                )?;
                let (partition, order) = (
                    self.keys(&mut targets, &clause.partition)?,
                    self.keys(&mut targets, &clause.order)?,
                );
                rel = Rel::Window {
                    input: rel.into(),
                    window: self.window(clause, partition, order, calls)?.into(),
                };
            }
        }
        // Sets that no key needs come after the sort, and so keep their own order.
        let of_sets: ColumnSet = sets.iter().map(|it| it.column.id).collect();
        let needs_sets = self
            .keys(&mut targets, &[&query.order[..], &query.distinct].concat())?
            .iter()
            .any(|key| !key.value.columns().is_disjoint(&of_sets));
        if needs_sets || query.order.is_empty() || query.limit_kind == LimitKind::WithTies {
            rel = unnested(rel, take(&mut sets));
        }
        rel = self.with_columns_for(
            rel,
            &mut targets,
            &[&query.order[..], &query.distinct].concat(),
        )?;
        rel = self.distinct(rel, &mut targets)?;
        let order = self.keys(&mut targets, &query.order)?;
        rel = self.limited(query, rel, order, sets)?;
        let shown = query.targets.iter().zip(targets.values).filter(|(target, _)| !target.is_junk);
        Ok(Plan { rel, outputs: shown.filter_map(|(_, value)| value).collect() })
    }

    /// A group's key gets a column, which then stands for the expression wherever it is written again.
    fn with_held_keys(
        &mut self,
        rel: Rel,
        targets: &mut Targets<'a>,
        keys: &mut [SortKey],
    ) -> Result<Rel> {
        let (query, mut values) = (targets.query, Vec::new());
        for (clause, key) in query.group.iter().zip(keys) {
            let place = targets.place_of(clause)?;
            let target = &query.targets[place];
            if !matches!(target.expr, Expr::Var(_) | Expr::Const(_)) {
                let column = Column::like(target.name.as_deref().unwrap_or("key"), &key.value);
                let held = key.value.replaced(Kind::Column(column.clone()), Vec::new());
                values.push((column, std::mem::replace(&mut key.value, held.clone())));
                targets.values[place] = Some(held.clone());
                self.level(0)?.keys.push((&target.expr, held));
            }
        }
        Ok(rel.extended(values))
    }

    /// A key that is shown too is then worked out once.
    fn with_columns_for(
        &mut self,
        rel: Rel,
        targets: &mut Targets<'a>,
        clauses: &[SortGroupClause],
    ) -> Result<Rel> {
        let mut values = Vec::new();
        for clause in clauses {
            let place = targets.place_of(clause)?;
            let value = self.target(targets, place)?;
            if !matches!(value.kind, Kind::Column(_)) {
                let column = Column::like(
                    targets.query.targets[place].name.as_deref().unwrap_or("key"),
                    &value,
                );
                targets.values[place] = Some(column.scalar());
                values.push((column, value));
            }
        }
        Ok(rel.extended(values))
    }

    fn distinct(&mut self, rel: Rel, targets: &mut Targets<'a>) -> Result<Rel> {
        let query = targets.query;
        let keys = self.keys(targets, &query.distinct)?;
        if query.distinct.is_empty() {
            return Ok(rel);
        } else if query.is_distinct_on {
            let (order, one) = (
                self.keys(targets, &query.order)?,
                Scalar::constant(Datum::Int(1), self.env.ty(type_oid::INT8)?),
            );
            return self.first_rows(rel, Special::RowNumber, keys, order, one);
        }
        let mut columns = Vec::new();
        for (clause, key) in query.distinct.iter().zip(keys) {
            let (place, column) = (
                targets.place_of(clause)?,
                Column::like(key.value.as_column().map_or("key", |it| &it.name), &key.value),
            );
            targets.values[place] = Some(column.scalar());
            columns.push((column, key.value));
        }
        Ok(Rel::Aggregate { input: rel.into(), keys: columns, aggregates: Vec::new() })
    }

    /// Those of each partition whose number or rank is at most `last`.
    fn first_rows(
        &self,
        rel: Rel,
        numbering: Special,
        partition: Vec<SortKey>,
        order: Vec<SortKey>,
        last: Scalar,
    ) -> Result<Rel> {
        let number = Column::plain("number", self.env.ty(type_oid::INT8)?);
        let is_wanted =
            self.test(Kind::Compare(Strategy::LessOrEqual, Oid(0)), vec![number.scalar(), last]);
        let window = Window::new(
            partition,
            order,
            vec![(number, WindowCall::Special(numbering, Vec::new()))],
        );
        Ok(Rel::Window { input: rel.into(), window: window.into() }.filtered(vec![is_wanted]))
    }

    fn limited(
        &mut self,
        query: &'a Query,
        rel: Rel,
        order: Vec<SortKey>,
        sets: Vec<SetCall>,
    ) -> Result<Rel> {
        let offset = query.offset.as_ref().map(|it| self.expr(it)).transpose()?;
        let mut count = query.limit.as_ref().map(|it| self.expr(it)).transpose()?;
        let rel = match count.take_if(|_| query.limit_kind == LimitKind::WithTies) {
            Some(count) => {
                let last = Scalar::computed(
                    "last_row",
                    count.ty.clone(),
                    [count].into_iter().chain(offset.clone()).collect(),
                    false,
                    |_, args| {
                        Ok(Datum::Int(match args[0] {
                            Datum::Int(..0) => {
                                return Err(error!("2201W", "LIMIT must not be negative"));
                            }
                            Datum::Int(0) => 0,
                            Datum::Int(count) => count.saturating_add(
                                args.get(1).and_then(|it| it.int().ok()).unwrap_or(0),
                            ),
                            _ => i64::MAX,
                        }))
                    },
                );
                self.first_rows(rel, Special::Rank, Vec::new(), order.clone(), self.folded(last))?
                    .sorted(order)
            }
            None => unnested(rel.sorted(order), sets),
        };
        Ok(if offset.is_none() && count.is_none() {
            rel
        } else {
            Rel::Limit { input: rel.into(), offset, count }
        })
    }
}

//! Runs a plan that reads no table, a row at a time. A subquery over one row's array or document is
//! then spared the planning of an execution for each row.

use std::sync::Arc;

use pgsluice_base::{Error, Result};
use pgsluice_datum::{Datum, Env, Rows, error};
use pgsluice_tree::with_stack;

use crate::aggregate::row_key;
use crate::evaluate::With;
use crate::{
    Accumulator, Column, Evaluator, JoinKind, NoRow, Plan, Rel, Row, Runner, Scalar, SetCall,
    Subquery, Table,
};

/// It answers whether more rows are wanted.
type Sink<'a> = &'a mut dyn FnMut(&dyn Row) -> Result<bool>;

/// For subqueries where there is no engine.
pub struct Tableless<'a>(pub &'a Env);

impl Runner for Tableless<'_> {
    fn rows(
        &self,
        subquery: &Arc<Subquery>,
        parameters: &[Datum],
        limit: Option<usize>,
    ) -> Result<Arc<Table>> {
        let evaluator = Evaluator { env: self.0, runner: self };
        run(evaluator, subquery, parameters, limit, &mut |_| Ok(())).map(Table::new)
    }
}

fn needs_engine() -> Error {
    Error::unsupported("a query that reads tables, groups or has windows is not supported here")
}

pub fn can_run(plan: &Plan) -> bool {
    let mut can = true;
    plan.rel.visit(&mut |rel| {
        can &= match rel {
            Rel::One
            | Rel::Filter { .. }
            | Rel::Extend { .. }
            | Rel::Expand { .. }
            | Rel::Unnest { .. }
            | Rel::Sort { .. }
            | Rel::Limit { .. } => true,
            Rel::Aggregate { keys, .. } => keys.is_empty(),
            _ => false,
        }
    });
    can
}

/// `keep` is told the size of what is held, and may refuse it.
pub fn run(
    evaluator: Evaluator<'_>,
    subquery: &Subquery,
    parameters: &[Datum],
    limit: Option<usize>,
    keep: &mut dyn FnMut(usize) -> Result<()>,
) -> Result<Vec<Vec<Datum>>> {
    let (mut rows, outer) = (Vec::new(), With(&subquery.parameters, parameters, &NoRow));
    feed(evaluator, &subquery.plan.rel, &outer, &mut |row| {
        let values = evaluator.values(&subquery.plan.outputs, row)?;
        keep(size_of::<Vec<Datum>>() + values.iter().map(Datum::size).sum::<usize>())?;
        rows.push(values);
        Ok(limit.is_none_or(|limit| rows.len() < limit))
    })?;
    Ok(rows)
}

/// Of `LIMIT` or `OFFSET`.
pub fn row_count(
    evaluator: Evaluator<'_>,
    count: Option<&Scalar>,
    is_offset: bool,
    row: &dyn Row,
) -> Result<Option<usize>> {
    match count.map(|count| evaluator.value(count, row)).transpose()? {
        Some(Datum::Int(..0)) if is_offset => Err(error!("2201X", "OFFSET must not be negative")),
        Some(Datum::Int(..0)) => Err(error!("2201W", "LIMIT must not be negative")),
        Some(Datum::Int(count)) => Ok(Some(count as usize)),
        _ => Ok(None),
    }
}

/// Several sets side by side, where those that have ended give nulls.
pub struct Zipped {
    sets: Vec<std::iter::Fuse<Rows>>,
    count: i64,
}

impl Zipped {
    pub fn new(evaluator: Evaluator<'_>, calls: &[SetCall], row: &dyn Row) -> Result<Self> {
        let sets = calls
            .iter()
            .map(|it| Ok(evaluator.set(&it.call, row)?.fuse()))
            .collect::<Result<_>>()?;
        Ok(Self { sets, count: 0 })
    }

    /// Puts a value of each in `values`, and then the row's number. False at the end.
    pub fn advance(&mut self, values: &mut Vec<Datum>) -> Result<bool> {
        let mut has_any = false;
        values.clear();
        for set in &mut self.sets {
            let value = set.next().transpose()?;
            has_any |= value.is_some();
            values.push(value.unwrap_or_default());
        }
        self.count += 1;
        values.push(Datum::Int(self.count));
        Ok(has_any)
    }
}

fn feed(evaluator: Evaluator<'_>, rel: &Rel, outer: &dyn Row, sink: Sink<'_>) -> Result<bool> {
    let each = |input: &Rel, sink: Sink<'_>| with_stack(|| feed(evaluator, input, outer, sink));
    let own: Vec<Column> = rel.own_columns().into_iter().cloned().collect();
    let all_hold = |conditions: &[Scalar], row: &dyn Row| {
        conditions.iter().try_fold(true, |all, it| Ok::<_, Error>(all && evaluator.holds(it, row)?))
    };
    match rel {
        Rel::One => sink(outer),
        Rel::Filter { input, conditions } => {
            each(input, &mut |row| Ok(!all_hold(conditions, row)? || sink(row)?))
        }
        Rel::Extend { input, .. } => each(input, &mut |row| {
            sink(&With(&own, &evaluator.values(rel.own_scalars(), row)?, row))
        }),
        Rel::Expand { input, rows, .. } => each(input, &mut |row| {
            rows.iter().try_fold(true, |goes_on, values| {
                Ok(goes_on && sink(&With(&own, &evaluator.values(values, row)?, row))?)
            })
        }),
        Rel::Unnest { input, calls, .. } => each(input, &mut |row| {
            let (mut sets, mut values) = (Zipped::new(evaluator, calls, row)?, Vec::new());
            while sets.advance(&mut values)? {
                evaluator.env.check_cancelled()?;
                if !sink(&With(&own, &values, row))? {
                    return Ok(false);
                }
            }
            Ok(true)
        }),
        Rel::Join { kind: JoinKind::Inner, left, right, conditions } => each(left, &mut |row| {
            feed(evaluator, right, row, &mut |row| Ok(!all_hold(conditions, row)? || sink(row)?))
        }),
        Rel::Aggregate { input, keys, aggregates } if keys.is_empty() => {
            let mut all: Vec<_> =
                aggregates.iter().map(|(_, it)| (Accumulator::new(it), it)).collect();
            each(input, &mut |row| {
                all.iter_mut()
                    .try_for_each(|(sum, it)| sum.add_row(evaluator, it, row))
                    .map(|()| true)
            })?;
            let known = |id| outer.get(id).ok();
            let results = all.iter().map(|(sum, it)| {
                sum.finish(evaluator, &it.mapped(&mut |it| evaluator.bound(it, &known)))
            });
            sink(&With(&own, &results.collect::<Result<Vec<_>>>()?, outer))
        }
        Rel::Sort { input, keys } => {
            let (given, mut columns, mut rows) = (input.columns(), Vec::new(), Vec::new());
            input.visit(&mut |rel| {
                columns.extend(
                    rel.own_columns().into_iter().filter(|it| given.contains(&it.id)).cloned(),
                )
            });
            each(input, &mut |row| {
                let key = row_key(evaluator.env, keys, &evaluator.values(rel.own_scalars(), row)?)?;
                rows.push((
                    key,
                    columns.iter().map(|it| row.get(it.id)).collect::<Result<Vec<_>>>()?,
                ));
                Ok(true)
            })?;
            rows.sort_by(|a, b| a.0.cmp(&b.0));
            rows.iter().try_fold(true, |goes_on, (_, values)| {
                Ok(goes_on && sink(&With(&columns, values, outer))?)
            })
        }
        Rel::Limit { input, offset, count } => {
            let first = row_count(evaluator, offset.as_ref(), true, outer)?.unwrap_or(0);
            let end = row_count(evaluator, count.as_ref(), false, outer)?
                .map_or(usize::MAX, |count| first.saturating_add(count));
            let (mut seen, mut goes_on) = (0, true);
            if first < end {
                each(input, &mut |row| {
                    seen += 1;
                    goes_on = seen <= first || sink(row)?;
                    Ok(goes_on && seen < end)
                })?;
            }
            Ok(goes_on)
        }
        _ => Err(needs_engine()),
    }
}

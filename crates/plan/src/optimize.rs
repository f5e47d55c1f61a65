//! Changes a plan's speed, and never its rows: conditions move down, subqueries become joins, and
//! inner joins get an order.

mod decorrelate;
mod distinct;
mod estimate;
mod joins;

use std::mem::take;
use std::sync::atomic::{AtomicBool, Ordering};

use pgsluice_base::Result;
use pgsluice_tree::with_stack;

pub use self::estimate::{Estimate, Statistics};
use crate::{Column, ColumnSet, Evaluator, JoinKind, Kind, Plan, Rel, Scalar};

/// A value that is put in for its column is worked out again. Beyond this size that is not worth it.
pub(crate) const MAX_COPIED_NODES: usize = 40;

#[derive(Clone, Copy)]
pub struct Optimizer<'a> {
    pub evaluator: Evaluator<'a>,
    pub statistics: &'a dyn Statistics,
    pub mode: Mode,
    /// Set once a subquery is worked out for all keys, also those that no row asks for.
    pub has_gone_ahead: &'a AtomicBool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Usual,
    /// Prefers steps that can spill to those that are quick.
    Sparing,
    /// Goes ahead with no subquery, as one has failed for a key that perhaps no row has.
    Literal,
}

/// Takes out the conditions that need no column of `others`.
fn without(conditions: &mut Vec<Scalar>, others: &ColumnSet) -> Vec<Scalar> {
    conditions.extract_if(.., |it| !it.is_volatile && it.columns().is_disjoint(others)).collect()
}

pub(crate) fn substituted(scalar: &Scalar, values: &[(Column, Scalar)]) -> Scalar {
    scalar.rewritten(&mut |part| {
        let Kind::Column(column) = &part.kind else { return None };
        values.iter().find(|(known, _)| known == column).map(|(_, value)| value.standing_for(part))
    })
}

/// Takes out the conditions that can be put in terms of `values`, and does so.
fn through(conditions: &mut Vec<Scalar>, values: &[(Column, Scalar)]) -> Vec<Scalar> {
    if conditions.is_empty() {
        return Vec::new();
    }
    let is_costly =
        |value: &Scalar| value.is_volatile || value.has_subquery || value.size > MAX_COPIED_NODES;
    let costly: ColumnSet =
        values.iter().filter(|(_, value)| is_costly(value)).map(|(column, _)| column.id).collect();
    let passed = conditions.extract_if(.., |it| {
        !it.is_volatile
            && it.size < 10 * MAX_COPIED_NODES
            && (!joins::waits(it) || substituted(it, values) == *it)
            && it.columns().is_disjoint(&costly)
    });
    passed.flat_map(|it| substituted(&it, values).conjuncts()).collect()
}

/// Whether it is null or false whenever all of `columns` are null.
fn rejects_nulls(condition: &Scalar, columns: &ColumnSet) -> bool {
    fn is_null(value: &Scalar, columns: &ColumnSet) -> bool {
        let any = || with_stack(|| value.args.iter().any(|arg| is_null(arg, columns)));
        match &value.kind {
            Kind::Column(column) => columns.contains(&column.id),
            Kind::Call(callee) => callee.is_strict && any(),
            Kind::In(list) => !list.values.is_empty() && any(),
            Kind::Compare(..) | Kind::Relabel | Kind::Not => any(),
            _ => false,
        }
    }
    match &condition.kind {
        Kind::And => condition.args.iter().any(|arg| rejects_nulls(arg, columns)),
        Kind::Or => condition.args.iter().all(|arg| rejects_nulls(arg, columns)),
        Kind::Not if condition.args[0].kind == Kind::IsNull => {
            is_null(&condition.args[0].args[0], columns)
        }
        _ => is_null(condition, columns),
    }
}

/// What all the branches of an `OR` demand becomes a condition of its own.
fn factored(condition: Scalar) -> Vec<Scalar> {
    if condition.kind != Kind::Or || condition.is_volatile {
        return vec![condition];
    }
    let mut branches: Vec<_> = condition.args.iter().map(Scalar::conjuncts).collect();
    let mut common = branches[0].clone();
    common.retain(|term| branches.iter().all(|branch| branch.contains(term)));
    branches.iter_mut().for_each(|branch| branch.retain(|term| !common.contains(term)));
    if branches.iter().all(|branch| !branch.is_empty()) {
        common.push(Scalar::logical(
            Kind::Or,
            branches.into_iter().map(|branch| Scalar::logical(Kind::And, branch)).collect(),
        ));
    }
    common
}

impl Optimizer<'_> {
    pub fn plan(&self, plan: Plan) -> Result<Plan> {
        self.plan_under(plan, Vec::new())
    }

    fn plan_under(&self, Plan { rel, mut outputs }: Plan, conditions: Vec<Scalar>) -> Result<Plan> {
        let rel = self.with_joins_for(self.pushed(rel, conditions)?, outputs.iter_mut())?;
        Ok(Plan { rel, outputs })
    }

    /// The rows of `rel` that pass the conditions.
    fn pushed(&self, rel: Rel, conditions: Vec<Scalar>) -> Result<Rel> {
        self.evaluator.env.check_cancelled()?;
        with_stack(|| self.push(rel, conditions))
    }

    fn push(&self, mut rel: Rel, mut conditions: Vec<Scalar>) -> Result<Rel> {
        let own =
            |rel: &Rel| rel.own_columns().iter().map(|column| column.id).collect::<ColumnSet>();
        let own = if conditions.is_empty() { ColumnSet::new() } else { own(&rel) };
        match &mut rel {
            Rel::One | Rel::Scan(_) | Rel::LastRound { .. } => {}
            Rel::Filter { input, conditions: earlier } => {
                let (volatile, others): (Vec<_>, Vec<_>) = take(earlier)
                    .into_iter()
                    .flat_map(factored)
                    .chain(conditions)
                    .partition(|it| it.is_volatile);
                return Ok(self.pushed(take(input), others)?.filtered(volatile));
            }
            Rel::Join { kind: JoinKind::Inner, .. } => return self.inner_joins(rel, conditions),
            Rel::Join { .. } => return self.outer_join(rel, conditions),
            Rel::Extend { input, values } => {
                let below = self.pushed(take(input), through(&mut conditions, values))?;
                **input = self.with_joins_for(below, values.iter_mut().map(|(_, value)| value))?;
            }
            Rel::Lateral { input, subquery, is_outer, .. } => {
                **input = self.pushed(take(input), without(&mut conditions, &own))?;
                if let Some((right, on, values)) =
                    self.lateral_as_join(input, subquery, *is_outer)?
                {
                    let (kind, right) = (
                        if *is_outer { JoinKind::Left } else { JoinKind::Inner },
                        self.pushed(right, Vec::new())?,
                    );
                    rel =
                        Rel::Join { kind, left: take(input), right: right.into(), conditions: on }
                            .extended(values);
                }
            }
            Rel::Expand { input, .. } | Rel::Unnest { input, .. } => {
                **input = self.pushed(take(input), without(&mut conditions, &own))?;
            }
            Rel::Aggregate { input, keys, aggregates } => {
                // Equal keys of other types need not be the same, so a test could split a group.
                let is_exact = |key: &Scalar| {
                    key.ty.typbyval
                        || key.ty.is_plain_text()
                            && self
                                .evaluator
                                .env
                                .is_own_key(key.collation, pgsluice_datum::Purpose::Equality)
                                .unwrap_or(false)
                };
                let inexact = keys.iter().filter(|(_, key)| !is_exact(key)).map(|it| it.0.id);
                let kept = aggregates.iter().map(|it| it.0.id).chain(inexact).collect();
                let mut on_keys =
                    if keys.is_empty() { Vec::new() } else { without(&mut conditions, &kept) };
                let below = self.pushed(take(input), through(&mut on_keys, keys))?;
                let unfiltered =
                    aggregates.iter_mut().filter(|(_, it)| it.filter.is_none() && it.can_combine());
                **input =
                    self.with_joins_for(below, unfiltered.flat_map(|(_, it)| &mut it.args))?;
                conditions.append(&mut on_keys);
                if aggregates.iter().any(|(_, it)| distinct::is_simply_distinct(it)) {
                    rel = self.in_two_groupings(take(input), take(keys), take(aggregates))?;
                }
            }
            Rel::Sort { input, .. } => **input = self.pushed(take(input), take(&mut conditions))?,
            Rel::Window { input, .. } | Rel::Limit { input, .. } => {
                **input = self.pushed(take(input), Vec::new())?
            }
            Rel::Union { inputs, columns } => {
                let costly = inputs
                    .iter()
                    .flat_map(|it| columns.iter().zip(&it.outputs))
                    .filter(|(_, it)| it.is_volatile || it.has_subquery);
                let costly: ColumnSet = costly.map(|(column, _)| column.id).collect();
                let passed: Vec<_> = conditions
                    .extract_if(.., |it| !it.has_subquery && it.columns().is_disjoint(&costly))
                    .collect();
                for input in inputs {
                    let values: Vec<_> =
                        columns.iter().cloned().zip(input.outputs.iter().cloned()).collect();
                    let plan =
                        Plan { rel: take(&mut input.rel), outputs: take(&mut input.outputs) };
                    *input = self.plan_under(
                        plan,
                        passed.iter().map(|it| substituted(it, &values)).collect(),
                    )?;
                }
            }
            Rel::Recursive { first, .. } => {
                first.rel = self.pushed(take(&mut first.rel), Vec::new())?
            }
            Rel::Shared { cte, columns }
                if !cte.is_materialized && cte.reads.load(Ordering::Relaxed) == 1 =>
            {
                let Plan { rel, outputs } = cte.subquery.plan.clone();
                return self.pushed(
                    rel.extended(take(columns).into_iter().zip(outputs).collect()),
                    conditions,
                );
            }
            Rel::Shared { .. } => {}
        }
        self.filter(rel, conditions)
    }

    fn outer_join(&self, rel: Rel, mut conditions: Vec<Scalar>) -> Result<Rel> {
        let Rel::Join { kind, left, right, conditions: mut on } = rel else { return Ok(rel) };
        let (in_left, in_right) = (left.columns(), right.columns());
        let needs = |side: &ColumnSet| conditions.iter().any(|it| rejects_nulls(it, side));
        let reduced = match kind {
            JoinKind::Left if needs(&in_right) => {
                Rel::Join { kind: JoinKind::Inner, left, right, conditions: on }
            }
            JoinKind::Full if needs(&in_left) => {
                Rel::Join { kind: JoinKind::Left, left, right, conditions: on }
            }
            JoinKind::Full if needs(&in_right) => {
                Rel::Join { kind: JoinKind::Left, left: right, right: left, conditions: on }
            }
            _ => {
                let (for_left, mut for_right) = match kind {
                    JoinKind::Full => Default::default(),
                    _ => (without(&mut conditions, &in_right), without(&mut on, &in_left)),
                };
                for_right.extend(
                    joins::implied_constants(&[&for_left[..], &on].concat())
                        .into_iter()
                        .filter(|it| kind != JoinKind::Full && it.columns().is_disjoint(&in_left)),
                );
                let (left, right) =
                    (self.pushed(*left, for_left)?.into(), self.pushed(*right, for_right)?.into());
                return self.filter(Rel::Join { kind, left, right, conditions: on }, conditions);
            }
        };
        self.pushed(reduced, conditions)
    }
}

//! Subqueries as joins. One that does not have a known shape runs for each set of its parameters.

use std::mem::take;
use std::sync::atomic::Ordering::Relaxed;

use pgsluice_base::Result;
use pgsluice_datum::{Datum, Strategy};
use pgsluice_format::type_oid;

use super::estimate::Origins;
use super::{MAX_COPIED_NODES, Mode, Optimizer, substituted};
use crate::evaluate::too_many_rows;
use crate::{
    Aggregate, Column, ColumnSet, JoinKind, Kind, Method, Plan, Rel, Scalar, Subquery, SubqueryUse,
};

/// Running a subquery once takes as long as a scan of so many rows.
const ROWS_PER_RUN: f64 = 2000.0;

/// A subquery without the conditions that use its parameters.
struct Detached {
    rel: Rel,
    /// Each an equality, with its operand from the subquery first.
    keys: Vec<Scalar>,
    others: Vec<Scalar>,
    /// Those with subqueries, which use the parameters alone.
    outer: Vec<Scalar>,
}

/// Its kind, its right side, its conditions, and what is left to test above it.
type SemiJoin = (JoinKind, Rel, Vec<Scalar>, Vec<Scalar>);

type LateralJoin = (Rel, Vec<Scalar>, Vec<(Column, Scalar)>);

fn detach(rel: &Rel, parameters: &ColumnSet) -> Option<Detached> {
    let (input, mut own) = match rel {
        Rel::Filter { input, conditions } => (&**input, conditions.clone()),
        other => (other, Vec::new()),
    };
    let mut others: Vec<_> =
        own.extract_if(.., |it| !it.columns().is_disjoint(parameters)).collect();
    let outer =
        others.extract_if(.., |it| it.has_subquery && it.columns().is_subset(parameters)).collect();
    let plan = Plan { rel: input.clone().filtered(own), outputs: Vec::new() };
    if !plan.free_columns().is_empty() || others.iter().any(|it| it.has_subquery) {
        return None;
    }
    let mut keys = Vec::new();
    others.retain(|condition| {
        let (Kind::Compare(Strategy::Equal, _), [a, b]) = (&condition.kind, &condition.args[..])
        else {
            return true;
        };
        let sides = [[a, b], [b, a]].into_iter().find(|[inner, outer]| {
            inner.columns().is_disjoint(parameters) && outer.columns().is_subset(parameters)
        });
        keys.extend(sides.map(|sides| condition.with_args(sides.map(Clone::clone).into())));
        sides.is_none()
    });
    Some(Detached { rel: plan.rel, keys, others, outer })
}

fn parameters_of(subquery: &Subquery) -> ColumnSet {
    subquery.parameters.iter().map(|it| it.id).collect()
}

/// Whether it gets its parameters as they are, and so can stand beside them.
fn is_plain(scalar: &Scalar, subquery: &Subquery) -> bool {
    !subquery.is_volatile
        && subquery
            .parameters
            .iter()
            .zip(&scalar.args)
            .all(|(parameter, arg)| matches!(&arg.kind, Kind::Column(it) if it == parameter))
}

/// Each may be in a plan once only, as it has its own columns.
fn is_in(rel: &Rel, subquery: &Subquery) -> bool {
    let (mut theirs, mut found) = (ColumnSet::new(), false);
    subquery.plan.rel.visit(&mut |rel| theirs.extend(rel.own_columns().first().map(|it| it.id)));
    rel.visit(&mut |rel| {
        found |= rel.own_columns().first().is_some_and(|it| theirs.contains(&it.id))
    });
    found
}

fn is_ordered(rel: &Rel) -> bool {
    match rel {
        Rel::Sort { .. } => true,
        Rel::Limit { input, .. }
        | Rel::Extend { input, .. }
        | Rel::Filter { input, .. }
        | Rel::Unnest { input, .. } => is_ordered(input),
        _ => false,
    }
}

/// Whether a subquery in it may be spared some rows.
fn has_guard(scalar: &Scalar) -> bool {
    scalar.has_subquery
        && (matches!(scalar.kind, Kind::Case | Kind::And | Kind::Or)
            || scalar.args.iter().any(has_guard))
}

impl Optimizer<'_> {
    /// Puts conditions over a step that is optimised already.
    pub(super) fn filter(&self, rel: Rel, conditions: Vec<Scalar>) -> Result<Rel> {
        fn is_correlated(scalar: &Scalar) -> bool {
            scalar.has_subquery
                && (matches!(scalar.kind, Kind::Subquery(_, SubqueryUse::Any(_)))
                    || matches!(&scalar.kind, Kind::Subquery(it, _) if !it.parameters.is_empty())
                    || scalar.args.iter().any(is_correlated))
        }
        let (with_subqueries, plain) = conditions.into_iter().partition::<Vec<_>, _>(is_correlated);
        let (mut rel, mut left) = (rel.filtered(plain), Vec::new());
        for condition in with_subqueries {
            match self.as_join(&rel, &condition)? {
                Some((kind, right, conditions, rest)) => {
                    rel = Rel::Join { kind, left: rel.into(), right: right.into(), conditions };
                    rel = if rest.is_empty() {
                        rel
                    } else {
                        pgsluice_tree::with_stack(|| self.filter(rel, rest))?
                    };
                }
                None => left.push(condition),
            }
        }
        Ok(self.with_joins_for(rel, left.iter_mut())?.filtered(left))
    }

    /// Few rows look their partners up in an index sooner than all partners are read.
    fn is_worth_a_join(&self, outer: &Rel, inner: &Detached) -> bool {
        let (origins, rows) = (Origins::of([&inner.rel]), self.estimate(outer).rows);
        let mut tables = Vec::new();
        inner.rel.visit(&mut |rel| {
            tables.extend(if let Rel::Scan(scan) = rel {
                Some(self.statistics.rows(scan))
            } else {
                None
            })
        });
        let (all, run) = (tables.iter().sum::<f64>(), ROWS_PER_RUN * tables.len() as f64);
        let has_quick_lookup = |key: &Scalar| {
            origins.get(&key.args[0]).is_some_and(|(scan, column)| {
                // Each run reads the other tables whole.
                rows * (run + all - self.statistics.rows(scan)) < all
                    && self.statistics.is_indexed(scan, column)
            })
        };
        !inner.keys.is_empty()
            && !matches!(outer, Rel::One)
            && !inner.keys.iter().any(has_quick_lookup)
    }

    fn as_join(&self, outer: &Rel, condition: &Scalar) -> Result<Option<SemiJoin>> {
        let (kind, link) = if condition.kind == Kind::Not {
            (JoinKind::Anti, &condition.args[0])
        } else {
            (JoinKind::Semi, condition)
        };
        let Kind::Subquery(subquery, usage) = &link.kind else { return Ok(None) };
        let parameters = parameters_of(subquery);
        let Some(mut inner) = detach(&subquery.plan.rel, &parameters)
            .filter(|_| is_plain(link, subquery) && !link.is_volatile && !is_in(outer, subquery))
        else {
            return Ok(None);
        };
        let (mut conditions, mut rest) = (Vec::new(), take(&mut inner.outer));
        if kind == JoinKind::Anti && !rest.is_empty() {
            return Ok(None);
        }
        match usage {
            SubqueryUse::Exists if self.is_worth_a_join(outer, &inner) => {}
            SubqueryUse::Any(columns)
                if subquery.plan.outputs.iter().all(|it| it.columns().is_disjoint(&parameters)) =>
            {
                let test = &link.args[link.args.len() - 1];
                let is_equality =
                    |it: &Scalar| matches!(it.kind, Kind::Compare(Strategy::Equal, _));
                conditions = test.conjuncts();
                if !conditions.iter().any(is_equality)
                    || test.has_subquery
                    || matches!(outer, Rel::One)
                {
                    return Ok(None);
                } else if kind == JoinKind::Anti {
                    // `NOT IN` is otherwise a look-up in a set that is kept in memory.
                    if self.mode != Mode::Sparing
                        || !parameters.is_empty()
                        || !is_equality(test)
                        || columns.len() != 1
                    {
                        return Ok(None);
                    }
                    rest.push(has_no_nulls(subquery, link, &test.args[0]));
                }
                inner.rel = inner.rel.extended(
                    columns.iter().cloned().zip(subquery.plan.outputs.iter().cloned()).collect(),
                );
            }
            _ => return Ok(None),
        }
        conditions.extend(inner.keys.into_iter().chain(inner.others));
        Ok(Some((kind, self.pushed(inner.rel, Vec::new())?, conditions, rest)))
    }

    /// A lateral subquery that only picks rows and computes, as the right side and the conditions of a
    /// join, and the values above that.
    pub(super) fn lateral_as_join(
        &self,
        outer: &Rel,
        subquery: &Subquery,
        is_outer: bool,
    ) -> Result<Option<LateralJoin>> {
        let (mut rel, mut conditions, mut values) =
            (&subquery.plan.rel, Vec::new(), Vec::<(Column, Scalar)>::new());
        loop {
            match rel {
                Rel::Filter { input, conditions: own } => {
                    (conditions, rel) = ([&own[..], &conditions].concat(), input)
                }
                Rel::Extend { input, values: own }
                    if own
                        .iter()
                        .all(|(_, it)| !it.has_subquery && it.size <= MAX_COPIED_NODES) =>
                {
                    conditions
                        .iter_mut()
                        .chain(values.iter_mut().map(|(_, it)| it))
                        .for_each(|it| *it = substituted(it, own));
                    values.extend(own.iter().cloned());
                    rel = input;
                }
                _ => break,
            }
        }
        let inner = detach(&rel.clone().filtered(conditions), &parameters_of(subquery));
        let Some(Detached { mut rel, keys, others, outer: rest }) =
            inner.filter(|it| !subquery.is_volatile && self.is_worth_a_join(outer, it))
        else {
            return Ok(None);
        };
        if is_outer {
            let truth = Scalar::constant(Datum::Bool(true), self.evaluator.env.ty(type_oid::BOOL)?);
            let marker = Column::like("is_there", &truth);
            values.iter_mut().for_each(|(_, it)| {
                *it = it.replaced(
                    Kind::Case,
                    vec![marker.scalar(), it.clone(), it.with_value(Datum::Null)],
                )
            });
            rel = rel.extended(vec![(marker, truth)]);
        }
        Ok(Some((rel, [keys, others, rest].concat(), values)))
    }

    /// Joins in what the subqueries in `scalars` need, and makes them use it.
    pub(super) fn with_joins_for<'s>(
        &self,
        mut rel: Rel,
        scalars: impl Iterator<Item = &'s mut Scalar>,
    ) -> Result<Rel> {
        // A join would lose the order.
        if let Rel::Sort { input, .. } = &mut rel {
            **input = self.with_joins_for(take(input), scalars)?;
            return Ok(rel);
        } else if is_ordered(&rel) || self.mode == Mode::Literal {
            return Ok(rel);
        }
        let mut failure = Ok(());
        for scalar in scalars.filter(|it| it.has_subquery) {
            let is_guarded = has_guard(scalar);
            *scalar = scalar.rewritten(&mut |part| match &part.kind {
                _ if !part.has_subquery => Some(part.clone()),
                Kind::Subquery(subquery, usage @ (SubqueryUse::Value | SubqueryUse::Exists))
                    if is_plain(part, subquery) && !subquery.parameters.is_empty() =>
                {
                    self.by_groups(&mut rel, part, subquery, usage, is_guarded)
                        .map_err(|error| failure = Err(error))
                        .ok()?
                }
                _ => None,
            });
        }
        failure.map(|()| rel)
    }

    /// Groups the subquery's rows by its keys, and joins the groups to `outer`.
    fn by_groups(
        &self,
        outer: &mut Rel,
        link: &Scalar,
        subquery: &Subquery,
        usage: &SubqueryUse,
        is_guarded: bool,
    ) -> Result<Option<Scalar>> {
        let (Plan { rel, outputs }, parameters) = (&subquery.plan, parameters_of(subquery));
        let (rel, own) = match rel {
            Rel::Aggregate { input, keys, aggregates }
                if keys.is_empty() && *usage == SubqueryUse::Value =>
            {
                (&**input, Some(aggregates))
            }
            other => (other, None),
        };
        let is_free = |it: &Aggregate| it.scalars().all(|it| it.columns().is_disjoint(&parameters));
        let inner = detach(rel, &parameters).filter(|it| {
            it.others.is_empty()
                && it.outer.is_empty()
                && own.is_none_or(|all| all.iter().all(|(_, it)| is_free(it)))
        });
        // A grouping goes by each key's own collation, and a join works its keys out for every row.
        let groups_alike = |key: &Scalar| {
            key.kind == Kind::Compare(Strategy::Equal, key.args[0].collation)
                && (!is_guarded || key.args[1].as_column().is_some())
        };
        let Some(inner) = inner.filter(|it| {
            it.keys.iter().all(groups_alike)
                && parameters.is_subset(&outer.columns())
                && !is_in(outer, subquery)
                && self.is_worth_a_join(outer, it)
        }) else {
            return Ok(None);
        };
        let count = Column::plain("rows", self.evaluator.env.ty(type_oid::INT8)?);
        let test =
            |kind: Kind, args: Vec<Scalar>| Scalar::new(kind, inner.keys[0].ty.clone(), args);
        let (has_none, null) = (
            test(Kind::IsNull, vec![count.scalar()]),
            link.replaced(Kind::Const(Datum::Null), Vec::new()),
        );
        let mut aggregates = own.cloned().unwrap_or_default();
        let value = match (own, outputs.first()) {
            (_, None) => has_none.negated(),
            (Some(own), Some(output)) => {
                let mut results = Vec::new();
                for (column, aggregate) in own {
                    let of_nothing = column
                        .scalar()
                        .replaced(Kind::Const(aggregate.of_nothing(self.evaluator)?), Vec::new());
                    if of_nothing.as_constant() != Some(&Datum::Null) {
                        results.push((
                            column.clone(),
                            column.scalar().replaced(
                                Kind::Case,
                                vec![has_none.clone(), of_nothing, column.scalar()],
                            ),
                        ));
                    }
                }
                substituted(output, &results)
            }
            (None, Some(output)) => {
                let mut kept = Vec::<(Column, Scalar)>::new();
                output.visit_columns(&mut |column| {
                    if !parameters.contains(&column.id)
                        && kept.iter().all(|(known, _)| known != column)
                    {
                        let first = Column::like(&column.name, &column.scalar());
                        aggregates.push((
                            first.clone(),
                            Aggregate::simple(
                                Method::First,
                                column.ty.clone(),
                                vec![column.scalar()],
                            ),
                        ));
                        kept.push((column.clone(), first.scalar()));
                    }
                });
                let has_many = test(
                    Kind::Compare(Strategy::Greater, Default::default()),
                    vec![count.scalar(), Scalar::constant(Datum::Int(1), count.ty.clone())],
                );
                link.replaced(
                    Kind::Case,
                    vec![
                        has_none,
                        null,
                        has_many,
                        Scalar::failing(too_many_rows(), link.ty.clone()),
                        substituted(output, &kept),
                    ],
                )
            }
        };
        aggregates.push((count.clone(), Aggregate::simple(Method::Count, count.ty, Vec::new())));
        let keys: Vec<_> = inner
            .keys
            .iter()
            .map(|key| (Column::like("key", &key.args[0]), key.args[0].clone()))
            .collect();
        let conditions = inner
            .keys
            .iter()
            .zip(&keys)
            .map(|(key, (column, _))| key.with_args(vec![column.scalar(), key.args[1].clone()]))
            .collect();
        self.has_gone_ahead.store(true, Relaxed);
        let groups =
            self.pushed(Rel::Aggregate { input: inner.rel.into(), keys, aggregates }, Vec::new())?;
        *outer = Rel::Join {
            kind: JoinKind::Left,
            left: take(outer).into(),
            right: groups.into(),
            conditions,
        };
        Ok(Some(value.standing_for(link)))
    }
}

/// What `NOT IN` demands beyond that no row is equal: no rows at all, or no null on either side.
fn has_no_nulls(subquery: &Subquery, link: &Scalar, needle: &Scalar) -> Scalar {
    let is_null = |value: &Scalar| Scalar::new(Kind::IsNull, link.ty.clone(), vec![value.clone()]);
    let has_no_row = |conditions: Vec<Scalar>| {
        let plan =
            Plan { rel: subquery.plan.rel.clone().filtered(conditions), outputs: Vec::new() };
        Subquery::new(plan).used_as(SubqueryUse::Exists, link.ty.clone(), None).negated()
    };
    let no_nulls = Scalar::logical(
        Kind::And,
        vec![is_null(needle).negated(), has_no_row(vec![is_null(&subquery.plan.outputs[0])])],
    );
    Scalar::logical(Kind::Or, vec![has_no_row(Vec::new()), no_nulls])
}

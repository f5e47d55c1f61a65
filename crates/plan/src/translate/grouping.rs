//! `GROUP BY`, with its sets.

use pgsluice_base::Result;
use pgsluice_datum::{Datum, error};
use pgsluice_format::type_oid;
use pgsluice_tree::{GroupingSet, GroupingSetKind, Query};

use super::Translator;
use crate::direct::Tableless;
use crate::{Aggregate, Column, ColumnSet, Evaluator, JoinKind, Kind, Method, Plan, Rel, Scalar};

const MAX_SETS: usize = 4096;

/// Turns expressions over a query's rows into ones over its groups.
pub(super) struct Groups {
    /// Each with its label.
    pub(super) keys: Vec<(u32, Column, Scalar)>,
    inputs: ColumnSet,
    /// Columns that depend on the keys.
    dependents: Vec<(Column, Column)>,
}

impl Groups {
    pub(super) fn new(query: &Query, input: &Rel, keys: Vec<(u32, Scalar)>) -> Self {
        let mut inputs = input.columns();
        let key = |(label, key): (u32, Scalar)| match &key.kind {
            Kind::Column(column) if query.grouping_sets.is_empty() && inputs.remove(&column.id) => {
                (label, column.clone(), key)
            }
            _ => (label, Column::like("key", &key), key),
        };
        let keys = keys.into_iter().map(key).collect();
        Self { keys, inputs, dependents: Vec::new() }
    }

    pub(super) fn over_groups(&mut self, scalar: &Scalar) -> Scalar {
        scalar.rewritten(&mut |part| {
            let key =
                self.keys.iter().find(|(.., key)| key == part && part.as_constant().is_none());
            if let Some((_, column, _)) = key {
                return Some(part.replaced(Kind::Column(column.clone()), Vec::new()));
            }
            let Kind::Column(column) = &part.kind else { return None };
            if self.inputs.contains(&column.id)
                && self.dependents.iter().all(|(_, known)| known != column)
            {
                self.dependents
                    .push((Column::like(&column.name, &column.scalar()), column.clone()));
            }
            let (kept, _) = self.dependents.iter().find(|(_, known)| known == column)?;
            Some(part.replaced(Kind::Column(kept.clone()), Vec::new()))
        })
    }
}

fn too_many() -> pgsluice_base::Error {
    error!("54001", "too many grouping sets present (maximum {MAX_SETS})")
}

/// Each as its labels.
fn expanded(set: &GroupingSet) -> Result<Vec<Vec<u32>>> {
    let (kind, members) = match set {
        GroupingSet::Simple(labels) => return Ok(vec![labels.clone()]),
        GroupingSet::Of(kind, members) => {
            (kind, members.iter().map(expanded).collect::<Result<Vec<_>>>()?.concat())
        }
    };
    match kind {
        GroupingSetKind::Rollup => {
            Ok((0..=members.len()).rev().map(|len| members[..len].concat()).collect())
        }
        GroupingSetKind::Cube => {
            product(members.into_iter().map(|member| Ok(vec![member, Vec::new()])))
        }
        _ => Ok(members),
    }
}

fn product(mut choices: impl Iterator<Item = Result<Vec<Vec<u32>>>>) -> Result<Vec<Vec<u32>>> {
    choices.try_fold(vec![Vec::new()], |sets, choice| {
        let choice = choice?;
        let all =
            sets.iter().flat_map(|set| choice.iter().map(move |more| [&set[..], more].concat()));
        if sets.len() * choice.len() > MAX_SETS { Err(too_many()) } else { Ok(all.collect()) }
    })
}

impl Translator<'_> {
    pub(super) fn grouped(&mut self, query: &Query, input: Rel, groups: Groups) -> Result<Rel> {
        let level = self.level(0)?;
        let (mut aggregates, groupings) =
            (std::mem::take(&mut level.aggregates), std::mem::take(&mut level.groupings));
        let first = |(kept, column): (Column, Column)| {
            (kept, Aggregate::simple(Method::First, column.ty.clone(), vec![column.scalar()]))
        };
        aggregates.extend(groups.dependents.into_iter().map(first));
        let integer = self.env.ty(type_oid::INT4)?;
        let number = |number: usize| Scalar::constant(Datum::Int(number as i64), integer.clone());
        if query.grouping_sets.is_empty() {
            let keys = groups.keys.into_iter().map(|(_, column, key)| (column, key)).collect();
            let zeros = groupings.into_iter().map(|(column, _)| (column, number(0))).collect();
            return Ok(Rel::Aggregate { input: input.into(), keys, aggregates }.extended(zeros));
        }
        let mut sets = product(query.grouping_sets.iter().map(expanded))?;
        if query.has_distinct_groups {
            for set in &mut sets {
                set.sort_unstable();
                set.dedup();
            }
            sets.sort();
            sets.dedup();
        }
        // Each row is repeated for each set, with nulls for the keys that the set lacks.
        let (input, values) =
            Plan { rel: input, outputs: groups.keys.iter().map(|it| it.2.clone()).collect() }
                .into_columns(|_| "key".into());
        let row_of = |(index, set): (usize, &Vec<u32>)| {
            let keys = groups.keys.iter().zip(&values).map(|((label, ..), value)| {
                match set.contains(label) {
                    true => value.scalar(),
                    false => value.scalar().replaced(Kind::Const(Datum::Null), Vec::new()),
                }
            });
            let mask = |labels: &[u32]| {
                labels.iter().fold(0, |mask, label| mask << 1 | usize::from(!set.contains(label)))
            };
            keys.chain(groupings.iter().map(|(_, labels)| number(mask(labels))))
                .chain([number(index)])
                .collect::<Vec<_>>()
        };
        let set_number = Column::plain("set", integer.clone());
        let outputs: Vec<_> = groups
            .keys
            .iter()
            .map(|it| &it.1)
            .chain(groupings.iter().map(|it| &it.0))
            .chain([&set_number])
            .cloned()
            .collect();
        let copy = |columns: &[Column]| {
            columns.iter().map(|it| Column::like(&it.name, &it.scalar())).collect::<Vec<_>>()
        };
        let (columns, rows) =
            (copy(&outputs), sets.iter().enumerate().map(row_of).collect::<Vec<_>>());
        let keys = outputs.iter().cloned().zip(columns.iter().map(Column::scalar)).collect();
        // Direct arguments see the keys as their set has them.
        for direct in aggregates.iter_mut().flat_map(|(_, it)| &mut it.direct) {
            *direct = direct.rewritten(&mut |part| {
                groups
                    .keys
                    .iter()
                    .zip(&columns)
                    .find(|(key, _)| key.2 == *part && part.as_constant().is_none())
                    .map(|(_, column)| column.scalar())
            });
        }
        let totals: Vec<_> = sets
            .iter()
            .zip(&rows)
            .filter(|(set, _)| set.is_empty())
            .map(|(_, row)| row.clone())
            .collect();
        let input = Rel::Expand { input: input.into(), columns, rows };
        if totals.is_empty() {
            return Ok(Rel::Aggregate { input: input.into(), keys, aggregates });
        }
        self.with_totals(Rel::Aggregate { input: input.into(), keys, aggregates }, totals)
    }

    /// The empty sets have a row even if the input has none.
    fn with_totals(&self, mut grouped: Rel, totals: Vec<Vec<Scalar>>) -> Result<Rel> {
        let Rel::Aggregate { keys, aggregates, .. } = &mut grouped else { return Ok(grouped) };
        let evaluator = Evaluator { env: &self.env, runner: &Tableless(&self.env) };
        let of_nothing = |it: &Aggregate| match it.of_nothing(evaluator) {
            Ok(value) => Scalar::constant(value, it.ty.clone()),
            Err(error) => Scalar::failing(error, it.ty.clone()),
        };
        let empty_results: Vec<_> = aggregates.iter().map(|(_, it)| of_nothing(it)).collect();
        let (mut outputs, mut found) = (Vec::new(), Vec::new());
        for column in
            keys.iter_mut().map(|it| &mut it.0).chain(aggregates.iter_mut().map(|it| &mut it.0))
        {
            outputs.push(std::mem::replace(column, Column::like(&column.name, &column.scalar())));
            found.push(column.scalar());
        }
        let columns: Vec<_> =
            found[..keys.len()].iter().map(|it| Column::like("total", it)).collect();
        let (set, total) = (found[keys.len() - 1].clone(), columns[keys.len() - 1].scalar());
        let otherwise = columns.iter().map(Column::scalar).chain(empty_results);
        let is_missing = self.is_null(&set);
        let values = found.into_iter().zip(otherwise).map(|(found, otherwise)| {
            found.replaced(Kind::Case, vec![is_missing.clone(), otherwise, found.clone()])
        });
        let values = outputs.into_iter().zip(values).collect();
        let same_set = self.test(
            Kind::Compare(pgsluice_datum::Strategy::Equal, Default::default()),
            vec![set, total],
        );
        Ok(grouped
            .joined(
                JoinKind::Full,
                Rel::Expand { input: Rel::One.into(), columns, rows: totals },
                vec![same_set],
            )
            .extended(values))
    }
}

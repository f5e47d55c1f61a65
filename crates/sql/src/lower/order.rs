//! Sorts and limits.

use datafusion::arrow::compute::SortOptions;
use datafusion::physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion::physical_plan::limit::GlobalLimitExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use pgsluice_datum::Purpose;
use pgsluice_functions::Key;
use pgsluice_plan::direct::row_count;
use pgsluice_plan::{Column, ColumnSet, NoRow, Rel, Scalar, SortKey};

use super::{Expr, Lowering, Result, Step, with_columns_of};

/// A sort that keeps only its first rows cannot spill.
const MAX_KEPT_ROWS: usize = 100_000;
/// No table has more, and DataFusion adds it to others.
const MAX_COUNT: usize = 1 << 60;

/// In one partition.
pub(super) fn sorted_by(step: Step, keys: Vec<PhysicalSortExpr>, limit: Option<usize>) -> Step {
    let (Some(order), limit) =
        (LexOrdering::new(keys), limit.filter(|it| (1..=MAX_KEPT_ROWS).contains(it)))
    else {
        return step.in_one_partition();
    };
    let sorted = step.under(
        SortExec::new(order.clone(), step.exec.clone())
            .with_preserve_partitioning(true)
            .with_fetch(limit),
    );
    if sorted.partitions() == 1 {
        sorted
    } else {
        sorted.under(SortPreservingMergeExec::new(order, sorted.exec.clone()).with_fetch(limit))
    }
}

impl Lowering {
    /// The needed columns and these, each worked out once, with the places that they get.
    pub(super) fn with_places_for(
        &self,
        step: &Step,
        needed: &ColumnSet,
        exprs: Vec<(Scalar, Expr)>,
    ) -> Result<(Step, Vec<Expr>)> {
        let (mut kept, mut added) = (needed.clone(), Vec::new());
        let mut id_of =
            |(scalar, expr): (Scalar, Expr)| match expr.downcast_ref::<super::ColumnAt>() {
                Some(at) => {
                    kept.insert(step.columns[at.index()].id);
                    step.columns[at.index()].id
                }
                None => {
                    added.push((Column::like("key", &scalar), expr));
                    added[added.len() - 1].0.id
                }
            };
        let ids: Vec<_> = exprs.into_iter().map(&mut id_of).collect();
        let step = step.extended(&kept, added)?;
        let places =
            ids.into_iter().filter_map(|id| Some(step.at(step.layout.place_of(id)?))).collect();
        Ok((step, places))
    }

    pub(super) fn sorted(
        &self,
        input: &Rel,
        keys: &[SortKey],
        needed: &ColumnSet,
        limit: Option<usize>,
    ) -> Result<Step> {
        let keys: Vec<_> = keys
            .iter()
            .map(|key| SortKey { value: self.bound(&key.value), ..key.clone() })
            .collect();
        let (step, is_sorted) = self.perhaps_sorted(
            input,
            &keys,
            &with_columns_of(needed, keys.iter().map(|key| &key.value)),
            limit,
        )?;
        if is_sorted {
            return Ok(step);
        }
        let expr = |SortKey { value, order }: &SortKey| {
            let key: Key = self.key_for(&step, value, order.collation, Purpose::Order);
            (value.clone(), self.key_expr(&step, value.clone(), step.layout.carrier_of(value), key))
        };
        let (step, places) =
            self.with_places_for(&step, needed, keys.iter().map(expr).collect())?;
        let options = keys.iter().map(|key| SortOptions {
            descending: key.order.is_descending,
            nulls_first: key.order.has_nulls_first,
        });
        Ok(sorted_by(
            step,
            places
                .into_iter()
                .zip(options)
                .map(|(place, options)| PhysicalSortExpr::new(place, options))
                .collect(),
            limit,
        ))
    }

    /// An index may give the order.
    fn perhaps_sorted(
        &self,
        rel: &Rel,
        keys: &[SortKey],
        needed: &ColumnSet,
        limit: Option<usize>,
    ) -> Result<(Step, bool)> {
        match rel {
            Rel::Scan(_) => self.scan(rel, needed, keys, limit),
            Rel::Filter { input, .. } if matches!(**input, Rel::Scan(_)) => {
                self.scan(rel, needed, keys, limit)
            }
            Rel::Extend { input, values } => {
                let below = |key: &SortKey| {
                    let value =
                        values.iter().find(|(column, _)| key.value.as_column() == Some(column));
                    SortKey {
                        value: value.map_or(&key.value, |(_, value)| value).clone(),
                        ..key.clone()
                    }
                };
                let (keys, mut is_sorted) = (keys.iter().map(below).collect::<Vec<_>>(), false);
                let lower = |needed: &ColumnSet| {
                    let step;
                    (step, is_sorted) = pgsluice_tree::with_stack(|| {
                        self.perhaps_sorted(input, &keys, needed, limit)
                    })?;
                    Ok(step)
                };
                Ok((self.extension(needed, values, lower)?, is_sorted))
            }
            _ => Ok((self.rel(rel, needed, None)?, false)),
        }
    }

    pub(super) fn limit(
        &self,
        input: &Rel,
        offset: Option<&Scalar>,
        count: Option<&Scalar>,
        needed: &ColumnSet,
    ) -> Result<Step> {
        let number = |count: Option<&Scalar>, is_offset: bool| {
            let count =
                count.filter(|it| !self.run.is_dry || !it.has_subquery).map(|it| self.bound(it));
            self.run
                .with_evaluator(|evaluator| row_count(evaluator, count.as_ref(), is_offset, &NoRow))
                .map(|it| it.map(|it| it.min(MAX_COUNT)))
        };
        self.limited(input, needed, number(offset, true)?.unwrap_or(0), number(count, false)?)
    }

    pub(super) fn limited(
        &self,
        input: &Rel,
        needed: &ColumnSet,
        offset: usize,
        count: Option<usize>,
    ) -> Result<Step> {
        if (offset, count) == (0, None) {
            return self.rel(input, needed, None);
        }
        let step = self
            .rel(input, needed, count.map(|count| offset + count))?
            .only(needed)?
            .in_one_partition();
        Ok(match count {
            // It must not even start its input.
            Some(0) => {
                step.under(datafusion::physical_plan::empty::EmptyExec::new(step.exec.schema()))
            }
            _ => step.under(GlobalLimitExec::new(step.exec.clone(), offset, count)),
        })
    }
}

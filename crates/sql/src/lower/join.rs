//! Joins: by hash, by sorting where memory is short, and by loops where no equality can serve.

use std::sync::Arc;

use datafusion::arrow::compute::SortOptions;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{JoinSide, JoinType, NullEquality};
use datafusion::physical_expr::PhysicalSortExpr;
use datafusion::physical_expr::expressions::CastExpr;
use datafusion::physical_plan::Partitioning;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::joins::utils::{ColumnIndex, JoinFilter};
use datafusion::physical_plan::joins::{
    CrossJoinExec, HashJoinExec, NestedLoopJoinExec, PartitionMode, SortMergeJoinExec,
};
use datafusion::physical_plan::repartition::RepartitionExec;
use pgsluice_datum::{Purpose, Strategy};
use pgsluice_functions::Key;
use pgsluice_plan::{ColumnSet, JoinKind, Kind, Mode, Rel, Scalar};

use super::expression::common_carrier;
use super::order::sorted_by;
use super::{Exec, Expr, Lowering, Result, Step, layout_of, schema_of, with_columns_of};

/// A table that all threads share spares the other side its repartitioning, but one thread builds it.
const MAX_SHARED_ROWS: f64 = 512_000.0;
/// Of rows that are read, so many count as one that is kept. Only the scans of the side that does not
/// build can make use of the other's keys.
const READ_PER_KEPT: f64 = 20.0;

/// An equality, with the operand of the first side first.
fn as_key(condition: &Scalar, sides: &[Step; 2]) -> Option<Scalar> {
    let is_of = |operand: &Scalar, side: &Step| {
        let columns = operand.columns();
        !columns.is_empty() && columns.iter().all(|id| side.layout.place_of(*id).is_some())
    };
    let (Kind::Compare(Strategy::Equal, _), [a, b], false) =
        (&condition.kind, &condition.args[..], condition.is_volatile)
    else {
        return None;
    };
    let operands =
        [[a, b], [b, a]].into_iter().find(|[a, b]| is_of(a, &sides[0]) && is_of(b, &sides[1]))?;
    Some(condition.with_args(operands.map(Clone::clone).into()))
}

impl Lowering {
    pub(super) fn repartitioned(&self, step: Step, keys: Vec<Expr>) -> Result<Step> {
        Ok(step.under(RepartitionExec::try_new(
            step.exec.clone(),
            Partitioning::Hash(keys, self.threads),
        )?))
    }

    fn key_pair(&self, equality: &Scalar, sides: &[Step; 2]) -> [(Scalar, Expr); 2] {
        let collation = if let Kind::Compare(_, collation) = equality.kind {
            collation
        } else {
            Default::default()
        };
        let carriers = [0, 1].map(|side| sides[side].layout.carrier_of(&equality.args[side]));
        [0, 1].map(|side| {
            let (step, value, own) = (&sides[side], &equality.args[side], carriers[side].clone());
            let carrier = if own.is_decimal() {
                common_carrier(carriers[0].clone(), carriers[1].clone())
            } else {
                own
            };
            let key = Key::new(&self.run.env, &value.ty, &carrier, collation, Purpose::Equality);
            let expr = self.key_expr(step, value.clone(), carrier.clone(), key);
            let widens = carrier.is_signed_integer()
                && carriers[0] != carriers[1]
                && carrier != DataType::Int64;
            (
                value.clone(),
                if widens { Arc::new(CastExpr::new(expr, DataType::Int64, None)) } else { expr },
            )
        })
    }

    fn join_filter(&self, conditions: &[Scalar], sides: &[Step; 2]) -> Option<JoinFilter> {
        let condition =
            (!conditions.is_empty()).then(|| Scalar::logical(Kind::And, conditions.into()))?;
        let (used, mut places, mut columns, mut carriers) =
            (condition.columns(), Vec::new(), Vec::new(), Vec::new());
        for (step, side) in sides.iter().zip([JoinSide::Left, JoinSide::Right]) {
            for index in step.places_of(&used) {
                places.push(ColumnIndex { index, side });
                columns.push(step.columns[index].clone());
                carriers.push(step.exec.schema().field(index).data_type().clone());
            }
        }
        let schema = schema_of(columns.iter().zip(carriers));
        Some(JoinFilter::new(
            self.over_layout(
                &layout_of(&columns, &schema),
                condition,
                DataType::Boolean,
                Key::Itself,
            ),
            places,
            schema,
        ))
    }

    pub(super) fn join(
        &self,
        kind: JoinKind,
        rels: [&Rel; 2],
        conditions: &[Scalar],
        needed: &ColumnSet,
    ) -> Result<Step> {
        let mut conditions: Vec<_> = conditions.iter().map(|it| self.bound(it)).collect();
        let below = with_columns_of(needed, &conditions);
        let mut sides = [
            self.rel(rels[0], &below, None)?.only(&below)?,
            self.rel(rels[1], &below, None)?.only(&below)?,
        ];
        let mut estimates =
            self.run.with_optimizer(|optimizer| rels.map(|rel| optimizer.estimate(rel)));
        let mut kind = [
            JoinType::Inner,
            JoinType::Left,
            JoinType::Full,
            JoinType::LeftSemi,
            JoinType::LeftAnti,
        ][kind as usize];
        let sorts = self.run.mode == Mode::Sparing
            && conditions.iter().any(|it| as_key(it, &sides).is_some());
        // The first side is kept in memory. Of two alike that is the right one, which keeps the left's order.
        let [left, right] = estimates.map(|it| it.rows + it.read / READ_PER_KEPT);
        // Loops go through the first side's rows one by one.
        let loops_in_order =
            left < 1000.0 && conditions.iter().all(|it| as_key(it, &sides).is_none());
        if !sorts && !loops_in_order && (right <= left || right < 100.0) {
            sides.reverse();
            estimates.reverse();
            kind = kind.swap();
        }
        let equalities: Vec<_> = conditions
            .extract_if(.., |it| as_key(it, &sides).is_some())
            .filter_map(|it| as_key(&it, &sides))
            .collect();
        let (left, right): (Vec<_>, Vec<_>) =
            equalities.iter().map(|it| self.key_pair(it, &sides).into()).unzip();
        let is_shared = estimates[0].rows <= MAX_SHARED_ROWS || self.threads == 1;
        let mut keys = [Vec::new(), Vec::new()];
        for (side, exprs) in [left, right].into_iter().enumerate() {
            let step = sides[side].clone();
            (sides[side], keys[side]) =
                self.with_places_for(&step, &with_columns_of(needed, &conditions), exprs)?;
            let (step, keys) = (sides[side].clone(), keys[side].clone());
            sides[side] = match side {
                _ if sorts => sorted_by(
                    step,
                    keys.into_iter().map(PhysicalSortExpr::new_default).collect(),
                    None,
                ),
                _ if !is_shared && !keys.is_empty() => self.repartitioned(step, keys)?,
                0 => step.in_one_partition(),
                _ => step,
            };
        }
        let all = match kind {
            JoinType::LeftSemi | JoinType::LeftAnti => sides[0].columns.clone(),
            JoinType::RightSemi | JoinType::RightAnti => sides[1].columns.clone(),
            _ => [&sides[0].columns[..], &sides[1].columns].concat(),
        };
        let kept: Vec<_> =
            (0..all.len()).filter(|place| needed.contains(&all[*place].id)).collect();
        let (filter, some) = (
            self.join_filter(&conditions, &sides),
            kept.iter().map(|place| all[*place].clone()).collect(),
        );
        let ([left, right], [left_keys, right_keys]) = (sides.map(|side| side.exec), keys);
        let (on, nulls) = (
            left_keys.into_iter().zip(right_keys).collect::<Vec<_>>(),
            NullEquality::NullEqualsNothing,
        );
        let (exec, columns): (Exec, _) = if sorts {
            let options = vec![SortOptions::default(); on.len()];
            (
                Arc::new(SortMergeJoinExec::try_new(
                    left, right, on, filter, kind, options, nulls,
                )?),
                all,
            )
        } else if !on.is_empty() {
            let mode =
                if is_shared { PartitionMode::CollectLeft } else { PartitionMode::Partitioned };
            (
                Arc::new(HashJoinExec::try_new(
                    left,
                    right,
                    on,
                    filter,
                    &kind,
                    Some(kept),
                    mode,
                    nulls,
                    false,
                )?),
                some,
            )
        } else if filter.is_none() && kind == JoinType::Inner {
            (Arc::new(CrossJoinExec::new(left, right)), all)
        } else {
            (Arc::new(NestedLoopJoinExec::try_new(left, right, filter, &kind, Some(kept))?), some)
        };
        // A join can give rows without end and never ask a scan for more, and so would not see a cancel.
        Ok(Step::new(Arc::new(CooperativeExec::new(exec)), columns))
    }
}

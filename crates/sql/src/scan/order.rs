//! Tells a scan of the sort above it. If an index then gives that order, DataFusion drops the sort.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, Result};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr, LogicalPlan, TableScan};

use super::Provider;
use super::filters::is_comparable;

#[derive(Clone, Debug)]
pub(super) struct SortKey {
    pub(super) column: String,
    pub(super) is_descending: bool,
    pub(super) has_nulls_first: bool,
}

pub(crate) fn offer_orders(plan: LogicalPlan) -> Result<LogicalPlan> {
    let offer = |plan: LogicalPlan| {
        let LogicalPlan::Sort(sort) = &plan else { return Ok(Transformed::no(plan)) };
        let key = |key: &datafusion::logical_expr::SortExpr| {
            Some((
                key.expr.try_as_col()?.clone(),
                SortKey {
                    column: String::new(),
                    is_descending: !key.asc,
                    has_nulls_first: key.nulls_first,
                },
            ))
        };
        match sort
            .expr
            .iter()
            .map(key)
            .collect::<Option<Vec<_>>>()
            .and_then(|keys| pass_down(&sort.input, keys, sort.fetch))
        {
            Some(input) => plan.map_children(|_| Ok(Transformed::yes(input.clone()))),
            None => Ok(Transformed::no(plan)),
        }
    };
    Ok(plan.transform_down_with_subqueries(offer)?.data)
}

fn pass_down(
    plan: &LogicalPlan,
    mut keys: Vec<(Column, SortKey)>,
    fetch: Option<usize>,
) -> Option<LogicalPlan> {
    for (column, key) in &mut keys {
        let index = plan.schema().maybe_index_of_column(column)?;
        match plan {
            LogicalPlan::Projection(projection) => {
                let expr = projection.expr[index].clone().unalias_nested().data;
                let Expr::Column(below) = expr else { return None };
                *column = below;
            }
            LogicalPlan::Filter(_) | LogicalPlan::SubqueryAlias(_) => {
                *column = plan.inputs()[0].schema().qualified_field(index).into()
            }
            LogicalPlan::TableScan(_) if is_comparable(plan.schema().field(index)) => {
                key.column = column.name.clone()
            }
            _ => return None,
        }
    }
    if let LogicalPlan::TableScan(scan) = plan {
        let provider = Provider {
            wanted_order: (keys.into_iter().map(|(_, key)| key).collect(), fetch),
            ..Provider::of(scan)?
        };
        return Some(LogicalPlan::TableScan(TableScan {
            source: provider_as_source(Arc::new(provider)),
            ..scan.clone()
        }));
    }
    let input = pass_down(plan.inputs().first()?, keys, fetch)?;
    plan.clone().map_children(|_| Ok(Transformed::yes(input.clone()))).ok().map(|plan| plan.data)
}

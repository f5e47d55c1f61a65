//! Traces a value back to the column that it comes from, whose field says what type it has.

use datafusion::logical_expr::{Distinct, Expr, LogicalPlan};

use super::calls::CHOOSERS;
use crate::functions::kernels;
use crate::values::{Kind, Tag};
use pgsluice_format::type_oid;

/// Aggregates and window functions that give one of their inputs.
const PICKERS: [&str; 8] =
    ["min", "max", "first_value", "last_value", "nth_value", "any_value", "lag", "lead"];

pub(super) fn of_expr(expr: &Expr, inputs: &[&LogicalPlan]) -> Option<Tag> {
    match expr {
        Expr::Column(column) => inputs
            .iter()
            .find_map(|input| of_column(input, input.schema().maybe_index_of_column(column)?)),
        Expr::OuterReferenceColumn(field, _) => Tag::of(field),
        Expr::Alias(alias) => of_expr(&alias.expr, inputs),
        Expr::AggregateFunction(call) if PICKERS.contains(&call.func.name()) => {
            of_expr(call.params.args.first()?, inputs)
        }
        Expr::WindowFunction(call) if PICKERS.contains(&call.fun.name()) => {
            of_expr(call.params.args.first()?, inputs)
        }
        Expr::ScalarFunction(call) if call.name() == kernels::PADDED => {
            let width = call.args.get(1)?.as_literal()?.to_string().parse::<i32>().ok()?;
            Some(Tag::new(Kind::Padded, type_oid::BPCHAR, width + 4))
        }
        Expr::ScalarFunction(call) if CHOOSERS.contains(&call.name()) => {
            of_several(call.args.iter(), inputs)
        }
        Expr::Case(case) => of_several(
            case.when_then_expr.iter().map(|(_, then)| &**then).chain(case.else_expr.as_deref()),
            inputs,
        ),
        Expr::ScalarSubquery(subquery) => of_column(&subquery.subquery, 0),
        _ => None,
    }
}

/// A literal among them need not have the width of the rest.
fn of_several<'a>(
    mut exprs: impl Iterator<Item = &'a Expr>,
    inputs: &[&LogicalPlan],
) -> Option<Tag> {
    exprs.find_map(|expr| of_expr(expr, inputs)).map(|tag| Tag { modifier: -1, ..tag })
}

fn of_column(plan: &LogicalPlan, index: usize) -> Option<Tag> {
    let inputs = plan.inputs();
    match plan {
        LogicalPlan::TableScan(_) => Tag::of(plan.schema().field(index)),
        LogicalPlan::Projection(projection) => of_expr(&projection.expr[index], &inputs),
        LogicalPlan::Distinct(Distinct::On(distinct)) => {
            of_expr(&distinct.select_expr[index], &inputs)
        }
        LogicalPlan::Aggregate(aggregate) => {
            let groups =
                datafusion::logical_expr::utils::grouping_set_to_exprlist(&aggregate.group_expr)
                    .ok()?;
            let first_aggregate = plan.schema().fields().len() - aggregate.aggr_expr.len();
            of_expr(
                groups
                    .get(index)
                    .copied()
                    .or_else(|| aggregate.aggr_expr.get(index.checked_sub(first_aggregate)?))?,
                &inputs,
            )
        }
        LogicalPlan::Window(window) if index >= window.input.schema().fields().len() => {
            of_expr(&window.window_expr[index - window.input.schema().fields().len()], &inputs)
        }
        LogicalPlan::Union(_) | LogicalPlan::RecursiveQuery(_) => {
            let mut tags = inputs.iter().map(|input| of_column(input, index));
            let first = tags.next()??;
            let is_even = tags.all(|tag| tag.as_ref() == Some(&first));
            Some(Tag { modifier: if is_even { first.modifier } else { -1 }, ..first })
        }
        LogicalPlan::SubqueryAlias(alias) => of_column(&alias.input, index),
        LogicalPlan::Subquery(subquery) => of_column(&subquery.subquery, index),
        _ => of_expr(&Expr::Column(plan.schema().qualified_field(index).into()), &inputs),
    }
}

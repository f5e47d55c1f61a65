//! Brings another form of a value up from its table, as one more column beside it.
//!
//! Arrow's types lose what PostgreSQL shows: that a `numeric` is 1.50 and not 1.5, or that an array
//! has two dimensions. Where a query only passes a value on, its stored text goes up instead, and the
//! column that would have held it is pruned. Where it computes, the number of decimal places goes up.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::functions::expr_fn::{coalesce, greatest};
use datafusion::functions_aggregate::min_max::max_udaf;
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{
    Aggregate, Case, Expr, ExprSchemable, LogicalPlan, Operator, Projection, lit,
};

use crate::functions::kernels;
use crate::scan::{Form, Provider};
use crate::values::numeric::UNBOUNDED;

/// `input` is the plan that `expr` is over. It is of no use after a failure.
pub(super) fn derive(expr: &Expr, input: &mut LogicalPlan, form: Form) -> Option<Expr> {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    if form == Form::Scale {
        match expr.get_type(input.schema()).ok()? {
            UNBOUNDED => {}
            DataType::Decimal128(_, scale) => return Some(lit(i32::from(scale.max(0)))),
            other => return (other.is_integer() || other.is_null()).then(|| lit(0)),
        }
    }
    match expr {
        Expr::Alias(alias) => derive(&alias.expr, input, form),
        Expr::Column(column) => {
            let name = format!("stored_{form:?}_{}", NEXT.fetch_add(1, Relaxed));
            *input = expose(input, input.schema().maybe_index_of_column(column)?, form, &name)?;
            Some(Expr::Column(
                input.schema().qualified_field_with_unqualified_name(&name).ok()?.into(),
            ))
        }
        _ if form == Form::Scale => scale(expr, input),
        _ => None,
    }
}

fn scale(expr: &Expr, input: &mut LogicalPlan) -> Option<Expr> {
    let mut of = |expr: &Expr| derive(expr, input, Form::Scale);
    Some(match expr {
        Expr::Cast(cast) => of(&cast.expr)?,
        Expr::Negative(operand) => of(operand)?,
        Expr::BinaryExpr(binary) if binary.op != Operator::Multiply => {
            greatest(vec![of(&binary.left)?, of(&binary.right)?])
        }
        Expr::Case(case) => {
            let branches = case
                .when_then_expr
                .iter()
                .map(|(when, then)| Some((when.clone(), Box::new(of(then)?))))
                .collect::<Option<_>>()?;
            Expr::Case(Case::new(
                None,
                branches,
                case.else_expr.as_deref().and_then(of).map(Box::new),
            ))
        }
        Expr::ScalarFunction(call) => match (call.name(), &call.args[..]) {
            (kernels::PRODUCT, [a, b]) => of(a)? + of(b)?,
            (kernels::QUOTIENT | kernels::MEAN, [a, b]) => {
                greatest(vec![kernels::quotient_scale(a.clone(), b.clone()), of(a)?, of(b)?])
            }
            (name, [_, places]) if name.starts_with(kernels::ROUND) => places.clone(),
            ("abs" | "nullif", [a, ..]) => of(a)?,
            ("coalesce", args) => coalesce(args.iter().map(of).collect::<Option<_>>()?),
            _ => return None,
        },
        _ => return None,
    })
}

/// `plan` with the twin of its column `index`.
fn expose(plan: &LogicalPlan, index: usize, form: Form, name: &str) -> Option<LogicalPlan> {
    let mut input = plan.inputs().first().map(|input| (*input).clone());
    match plan {
        LogicalPlan::TableScan(scan) => Provider::with_twin(scan, index, form, name),
        LogicalPlan::Projection(projection) => {
            let twin = derive(&projection.expr[index], input.as_mut()?, form)?.alias(name);
            Projection::try_new([&projection.expr[..], &[twin]].concat(), Arc::new(input?))
                .map(LogicalPlan::Projection)
                .ok()
        }
        LogicalPlan::Aggregate(aggregate)
            if form == Form::Scale
                && !aggregate.group_expr.iter().any(|key| matches!(key, Expr::GroupingSet(_))) =>
        {
            let source = aggregate
                .group_expr
                .iter()
                .chain(&aggregate.aggr_expr)
                .nth(index)?
                .clone()
                .unalias();
            let (of, filter) = match source {
                Expr::AggregateFunction(call)
                    if ["sum", "min", "max"].contains(&call.func.name()) =>
                {
                    (call.params.args.first()?.clone(), call.params.filter)
                }
                key => (key, None),
            };
            let greatest = AggregateFunction::new_udf(
                max_udaf(),
                vec![derive(&of, input.as_mut()?, form)?],
                false,
                filter,
                Vec::new(),
                None,
            );
            let aggregates =
                [&aggregate.aggr_expr[..], &[Expr::AggregateFunction(greatest).alias(name)]]
                    .concat();
            Aggregate::try_new(Arc::new(input?), aggregate.group_expr.clone(), aggregates)
                .map(LogicalPlan::Aggregate)
                .ok()
        }
        LogicalPlan::Filter(_)
        | LogicalPlan::Sort(_)
        | LogicalPlan::Limit(_)
        | LogicalPlan::SubqueryAlias(_)
        | LogicalPlan::Window(_)
        | LogicalPlan::Join(_) => {
            let (mut first, mut is_found) = (0, false);
            let widen = |child: LogicalPlan| {
                let columns = first..first + child.schema().fields().len();
                first = columns.end;
                let wider = columns
                    .contains(&index)
                    .then(|| expose(&child, index - columns.start, form, name))
                    .flatten();
                is_found |= wider.is_some();
                Ok(Transformed::yes(wider.unwrap_or(child)))
            };
            let wider = plan.clone().map_children(widen).ok()?.data;
            is_found.then(|| wider.recompute_schema().ok())?
        }
        _ => None,
    }
}

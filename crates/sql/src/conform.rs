//! Rewrites a plan wherever DataFusion would silently answer otherwise than PostgreSQL.
//! docs/sql.md lists what still differs.

mod arithmetic;
mod calls;
mod comparison;
mod tags;
mod twins;

use std::cell::RefCell;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{BinaryExpr, Cast, Expr, ExprSchemable, LogicalPlan, Operator, lit};
use datafusion::optimizer::analyzer::type_coercion::TypeCoercionRewriter;

use crate::functions::{casts, kernels};
use crate::scan::Form;
use crate::values::numeric::UNBOUNDED;
use crate::values::{Kind, Tag, literal, may_not_fit};

pub(crate) fn conform(plan: LogicalPlan) -> Result<LogicalPlan> {
    Ok(plan.transform_up_with_subqueries(|node| conform_node(node).map(Transformed::yes))?.data)
}

fn conform_node(mut node: LogicalPlan) -> Result<LogicalPlan> {
    let (scope, names) = (Scope::new(&node), NamePreserver::new(&node));
    let keeps_types = matches!(node, LogicalPlan::Values(_));
    let rewrite = |expr: Expr| {
        let (name, old_type) =
            (names.save(&expr), keeps_types.then(|| scope.type_of(&expr)).transpose()?);
        let new = expr.transform_up(|expr| scope.rewrite(expr).map(Transformed::yes))?.data;
        Ok(Transformed::yes(
            name.restore(old_type.into_iter().try_fold(new, |new, old| scope.widen(new, &old))?),
        ))
    };
    node = node.map_expressions(rewrite)?.data;
    if let LogicalPlan::Sort(sort) = &mut node {
        scope.sort_keys(&mut sort.expr)?;
    }
    let mut inputs = scope.into_inputs().into_iter();
    match node
        .map_children(|old| Ok(Transformed::yes(inputs.next().unwrap_or(old))))?
        .data
        .recompute_schema()?
    {
        // Until then it has the types of its first branch.
        LogicalPlan::Union(union) => TypeCoercionRewriter::coerce_union(union),
        node => Ok(node),
    }
}

/// The inputs of the node whose expressions are being rewritten. They may gain columns on the way.
pub(crate) struct Scope {
    inputs: RefCell<Vec<LogicalPlan>>,
    schema: RefCell<DFSchema>,
}

fn is_text(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Utf8 | DataType::Utf8View | DataType::LargeUtf8)
}

fn quoted(expr: &Expr) -> Option<&str> {
    expr.as_literal()?.try_as_str()?
}

impl Scope {
    fn new(node: &LogicalPlan) -> Self {
        Self::over(node.inputs().into_iter().cloned().collect())
    }

    pub(crate) fn over(inputs: Vec<LogicalPlan>) -> Self {
        Self {
            schema: RefCell::new(merge_schema(&inputs.iter().collect::<Vec<_>>())),
            inputs: RefCell::new(inputs),
        }
    }

    pub(crate) fn into_inputs(self) -> Vec<LogicalPlan> {
        self.inputs.into_inner()
    }

    fn type_of(&self, expr: &Expr) -> Result<DataType> {
        expr.get_type(&*self.schema.borrow())
    }

    pub(crate) fn tag(&self, expr: &Expr) -> Option<Tag> {
        tags::of_expr(expr, &self.inputs.borrow().iter().collect::<Vec<_>>())
    }

    fn kind(&self, expr: &Expr) -> Kind {
        self.tag(expr).map_or(Kind::Native, |tag| tag.kind)
    }

    /// Another form of the value, if it can be had from where it is stored.
    pub(crate) fn twin(&self, expr: &Expr, form: Form) -> Option<Expr> {
        let mut inputs = self.inputs.borrow_mut();
        let [input] = &mut inputs[..] else { return None };
        let mut wider = input.clone();
        let twin = twins::derive(expr, &mut wider, form)?;
        self.schema.replace(wider.schema().as_ref().clone());
        *input = wider;
        Some(twin)
    }

    /// The operands have been rewritten already.
    fn rewrite(&self, expr: Expr) -> Result<Expr> {
        use Operator::*;
        match expr {
            Expr::BinaryExpr(BinaryExpr {
                left,
                op: op @ (Plus | Minus | Multiply | Divide | Modulo),
                right,
            }) => self.arithmetic(*left, op, *right),
            Expr::Literal(..) => Ok(arithmetic::narrowed(expr)),
            Expr::Negative(operand) if self.type_of(&operand)?.is_integer() => {
                self.arithmetic(lit(0i16), Minus, *operand)
            }
            Expr::BinaryExpr(BinaryExpr { left, op: StringConcat, right })
                if !self.type_of(&left)?.is_nested() && !self.type_of(&left)?.is_binary() =>
            {
                Ok(Expr::BinaryExpr(BinaryExpr::new(
                    self.cast(*left, &DataType::Utf8)?.into(),
                    StringConcat,
                    self.cast(*right, &DataType::Utf8)?.into(),
                )))
            }
            Expr::Cast(Cast { expr, field }) => self.cast(*expr, field.data_type()),
            Expr::ScalarFunction(call) => self.scalar_call(call),
            Expr::AggregateFunction(call) => self.aggregate_call(call),
            Expr::WindowFunction(call) => self.window_call(*call),
            other => self.comparison(other),
        }
    }

    /// What PostgreSQL would print, a `char(n)` with its padding.
    pub(crate) fn text(&self, expr: Expr) -> Result<Expr> {
        let data_type = self.type_of(&expr)?;
        let is_padded = self.kind(&expr) == Kind::Padded;
        if let Some(stored) =
            (may_not_fit(&data_type) || is_padded).then(|| self.twin(&expr, Form::Text)).flatten()
        {
            return Ok(stored);
        }
        Ok(match (data_type == UNBOUNDED).then(|| self.twin(&expr, Form::Scale)).flatten() {
            Some(scale) => kernels::text(vec![expr, scale]),
            None if is_padded => self.padded(expr),
            None => kernels::text(vec![expr]),
        })
    }

    fn padded(&self, expr: Expr) -> Expr {
        match self.tag(&expr).filter(|tag| tag.kind == Kind::Padded).and_then(|tag| tag.width()) {
            Some(width) => datafusion::functions::expr_fn::rpad(vec![expr, lit(width as i64)]),
            None => expr,
        }
    }

    fn cast(&self, expr: Expr, to: &DataType) -> Result<Expr> {
        let from = self.type_of(&expr)?;
        if let Some(text) = quoted(&expr).filter(|_| !is_text(to)) {
            let value = literal::parse(text, to, None)?;
            return if value.data_type().is_decimal() && *to != UNBOUNDED {
                self.widen(lit(value), to)
            } else {
                Ok(lit(value))
            };
        }
        Ok(match (&from, to) {
            (DataType::Null, _) => lit(ScalarValue::try_from(to)?),
            _ if is_text(&from) && is_text(to) => match self.kind(&expr) {
                Kind::Native => expr,
                _ => kernels::text(vec![expr]),
            },
            (DataType::Boolean, _) if is_text(to) => self.widen(expr, to)?,
            _ if is_text(to) => self.text(expr)?,
            // These keep the scale that they show.
            (DataType::Decimal128(..), &UNBOUNDED) => expr,
            (_, &UNBOUNDED) if from.is_integer() => {
                self.widen(expr, &DataType::Decimal128(20, 0))?
            }
            _ if casts::casts_otherwise(&from, to) => casts::cast(expr, to),
            _ => self.widen(expr, to)?,
        })
    }

    /// DataFusion's own cast. A literal is converted at once, so that filters see a literal.
    fn widen(&self, expr: Expr, to: &DataType) -> Result<Expr> {
        Ok(match &expr {
            _ if self.type_of(&expr)? == *to => expr,
            Expr::Literal(value, _) if *to != UNBOUNDED => lit(value.cast_to(to)?),
            _ => Expr::Cast(Cast::new(Box::new(expr), to.clone())),
        })
    }
}

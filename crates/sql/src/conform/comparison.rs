//! Values that meet: in comparisons, lists, `CASE` and sorts.

use datafusion::arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::{Result, ScalarValue};
use datafusion::functions::expr_fn::lower;
use datafusion::logical_expr::{
    Between, BinaryExpr, Case, Expr, Operator, SortExpr, binary_expr, lit,
};
use pgsluice_values::stored::MICROS_PER_DAY;

use super::{Scope, is_text, quoted};
use crate::Failure;
use crate::functions::kernels;
use crate::values::numeric::UNBOUNDED;
use crate::values::{Kind, literal};

impl Scope {
    pub(super) fn comparison(&self, expr: Expr) -> Result<Expr> {
        use Operator::*;
        Ok(match expr {
            Expr::BinaryExpr(BinaryExpr {
                left,
                op: op @ (Eq | NotEq | IsDistinctFrom | IsNotDistinctFrom | Lt | LtEq | Gt | GtEq),
                right,
            }) => {
                let [left, right] =
                    self.compared([*left, *right], matches!(op, Lt | LtEq | Gt | GtEq))?;
                binary_expr(left, op, right)
            }
            Expr::BinaryExpr(BinaryExpr {
                left,
                op: op @ (RegexMatch | RegexIMatch | RegexNotMatch | RegexNotIMatch),
                right,
            }) => binary_expr(self.padded(*left), op, *right),
            Expr::Between(Between { expr, negated, low, high }) => {
                let within = self
                    .comparison(expr.clone().gt_eq(*low))?
                    .and(self.comparison(expr.lt_eq(*high))?);
                if negated { !within } else { within }
            }
            Expr::InList(list) => {
                let mut all = self.compared([vec![*list.expr], list.list].concat(), false)?;
                all.remove(0).in_list(all, list.negated)
            }
            Expr::Like(mut like) => {
                like.case_insensitive |= self.kind(&like.expr) == Kind::Citext;
                *like.expr = self.padded(*like.expr);
                Expr::Like(like)
            }
            Expr::Case(case) => Expr::Case(self.case(case)?),
            other => other,
        })
    }

    fn case(&self, Case { expr, when_then_expr, else_expr }: Case) -> Result<Case> {
        let (whens, thens): (Vec<_>, Vec<_>) =
            when_then_expr.into_iter().map(|(when, then)| (*when, *then)).unzip();
        let test = |when: Expr| {
            expr.as_ref()
                .map_or(Ok(when.clone()), |subject| self.comparison((**subject).clone().eq(when)))
        };
        let whens = whens.into_iter().map(test).collect::<Result<Vec<_>>>()?;
        let mut results: Vec<_> = thens.into_iter().chain(else_expr.map(|expr| *expr)).collect();
        self.unify(&mut results)?;
        let otherwise = results.split_off(whens.len()).pop();
        Ok(Case::new(
            None,
            whens.into_iter().zip(results).map(|(when, then)| (when.into(), then.into())).collect(),
            otherwise.map(Box::new),
        ))
    }

    fn compared<T: AsMut<[Expr]>>(&self, mut operands: T, needs_order: bool) -> Result<T> {
        let exprs = operands.as_mut();
        // A date is compared as one with a midnight, so that its index still serves.
        if self.type_of(&exprs[0])? == DataType::Date32 {
            for expr in &mut exprs[1..] {
                if let Some(ScalarValue::TimestampMicrosecond(Some(micros), _)) = expr.as_literal()
                    && micros % MICROS_PER_DAY == 0
                {
                    *expr = lit(ScalarValue::Date32(Some((micros / MICROS_PER_DAY) as i32)));
                }
            }
        }
        self.unify(exprs)?;
        let is_caseless = |expr: &Expr| self.kind(expr) == Kind::Citext;
        let folds_case = exprs.iter().any(is_caseless)
            && exprs.iter().all(|expr| is_caseless(expr) || quoted(expr).is_some());
        for expr in exprs {
            *expr =
                if folds_case { lower(expr.clone()) } else { self.key(expr.clone(), needs_order)? };
        }
        Ok(operands)
    }

    fn key(&self, expr: Expr, needs_order: bool) -> Result<Expr> {
        if needs_order && self.kind(&expr) == Kind::Opaque {
            let refusal = Failure::unsupported(format_args!(
                "values of the type of {} cannot be put in order here",
                expr.schema_name()
            ));
            return Err(refusal.with_hint("cast them to text to sort them as text").into());
        }
        Ok(if matches!(self.type_of(&expr)?, DataType::Interval(_) | DataType::Duration(_)) {
            kernels::span(expr)
        } else {
            expr
        })
    }

    pub(super) fn sort_key(&self, expr: Expr) -> Result<Expr> {
        if self.kind(&expr) == Kind::Citext { Ok(lower(expr)) } else { self.key(expr, true) }
    }

    pub(super) fn sort_keys(&self, keys: &mut [SortExpr]) -> Result<()> {
        keys.iter_mut()
            .try_for_each(|key| self.sort_key(key.expr.clone()).map(|expr| key.expr = expr))
    }

    /// Brings values to the one type that PostgreSQL would give them, where DataFusion takes another.
    pub(super) fn unify(&self, exprs: &mut [Expr]) -> Result<()> {
        let is_typed = |expr: &&Expr| {
            quoted(expr).is_none()
                && self.type_of(expr).is_ok_and(|data_type| data_type != DataType::Null)
        };
        let Some(anchor) = exprs.iter().find(is_typed) else { return Ok(()) };
        let (anchor_type, tag) =
            (crate::values::text::usual_type(&self.type_of(anchor)?), self.tag(anchor));
        for expr in exprs.iter_mut().filter(|_| !is_text(&anchor_type) || tag.is_some()) {
            if let Some(text) = quoted(expr) {
                *expr = lit(literal::parse(text, &anchor_type, tag.as_ref())?);
            }
        }
        let types = exprs.iter().map(|expr| self.type_of(expr)).collect::<Result<Vec<_>>>()?;
        let types = || types.iter().filter(|data_type| **data_type != DataType::Null);
        let zones = || {
            types().filter_map(|data_type| {
                if let DataType::Timestamp(_, zone) = data_type { Some(zone.clone()) } else { None }
            })
        };
        let common = match types().all(DataType::is_numeric) {
            true if types().all(|data_type| *data_type == DataType::Float32) => return Ok(()),
            true if types().any(DataType::is_floating) => DataType::Float64,
            true if types().any(|data_type| *data_type == UNBOUNDED) => UNBOUNDED,
            false if zones().count() > 0 && types().all(DataType::is_temporal) => {
                DataType::Timestamp(TimeUnit::Microsecond, zones().flatten().next())
            }
            _ => return Ok(()),
        };
        for expr in exprs {
            *expr = if common == UNBOUNDED {
                self.widen(expr.clone(), &common)?
            } else {
                self.cast(expr.clone(), &common)?
            };
        }
        Ok(())
    }
}

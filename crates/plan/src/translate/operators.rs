//! Operators, and the syntax that is built on them.

use std::sync::Arc;

use pgsluice_base::Result;
use pgsluice_datum::{Array, C_COLLATION, Datum, SortOrder, Strategy, Ty};
use pgsluice_format::{Oid, type_oid};
use pgsluice_tree::{Expr, OpExpr, RowCompareExpr, ScalarArrayOpExpr, SortGroupClause};

use super::expressions::element_column;
use super::{Translator, malformed, unsupported};
use crate::scalar::common_collation;
use crate::{Kind, List, Scalar, SortKey};

const MICROS_PER_DAY: i64 = 86_400_000_000;

/// Whether equal values of the two have equal keys.
fn share_keys(a: &Ty, b: &Ty) -> bool {
    use type_oid::*;
    let both_in = |oids: &[u32]| [a, b].iter().all(|ty| oids.iter().any(|oid| ty.is(*oid)));
    a.base().oid == b.base().oid
        || both_in(&[INT2, INT4, INT8])
        || both_in(&[FLOAT4, FLOAT8])
        || a.is_plain_text() && b.is_plain_text()
        || a.is_row() && b.is_row()
        || a.element().zip(b.element()).is_some_and(|(a, b)| share_keys(a, b))
}

fn pair(args: Vec<Scalar>) -> Result<[Scalar; 2]> {
    args.try_into().map_err(|_| malformed("an operator lacks an operand"))
}

impl<'a> Translator<'a> {
    pub(super) fn operator(&mut self, operator: Oid, args: Vec<Scalar>, ty: Ty) -> Result<Scalar> {
        let definitions = self.env.definitions.clone();
        if let (Some(comparison), [a, b]) = (definitions.comparison(operator)?, &args[..]) {
            let collation = if comparison.ignores_collation {
                C_COLLATION
            } else {
                common_collation(&args).unwrap_or_default().0
            };
            let strategy = comparison.strategy;
            if share_keys(&a.ty, &b.ty) {
                return Ok(self.test(Kind::Compare(strategy, collation), args));
            } else if let Some(test) = self
                .time_against_constant(strategy, a, b)
                .or_else(|| self.time_against_constant(strategy.commuted(), b, a))
            {
                return Ok(test);
            }
        }
        self.function_call(definitions.operator(operator)?.oprcode, args, ty, false)
    }

    /// Dates and timestamps compare across their types. Within one, an index can serve.
    fn time_against_constant(
        &self,
        strategy: Strategy,
        value: &Scalar,
        constant: &Scalar,
    ) -> Option<Scalar> {
        use type_oid::*;
        let known = constant.as_constant().filter(|it| !it.is_null())?;
        let converted = match (constant.ty.base().oid.0, value.ty.base().oid.0) {
            (DATE, TIMESTAMP) => {
                self.env.invoke("date_timestamp", std::slice::from_ref(known)).ok()?
            }
            (DATE, TIMESTAMPTZ) => {
                self.env.invoke("date_timestamptz", std::slice::from_ref(known)).ok()?
            }
            (TIMESTAMP, TIMESTAMPTZ) => {
                self.env.invoke("timestamp_timestamptz", std::slice::from_ref(known)).ok()?
            }
            (TIMESTAMP, DATE) => Datum::Int(
                known.int().ok().filter(|micros| micros % MICROS_PER_DAY == 0)? / MICROS_PER_DAY,
            ),
            _ => return None,
        };
        Some(self.test(
            Kind::Compare(strategy, Oid(0)),
            vec![value.clone(), Scalar::constant(converted, value.ty.base().clone())],
        ))
    }

    fn relation(&mut self, operator: Oid, a: &Scalar, b: &Scalar) -> Result<Scalar> {
        self.operator(operator, vec![a.clone(), b.clone()], self.boolean.clone())
    }

    pub(super) fn is_distinct(&mut self, expr: &'a OpExpr) -> Result<Scalar> {
        let args = self.exprs(&expr.args)?;
        self.with_values(&args, Vec::new(), &mut |this, args| {
            let [a, b] = pair(args)?;
            let (equal, [no_a, no_b]) =
                (this.relation(expr.operator, &a, &b)?, [&a, &b].map(|it| this.is_null(it)));
            Ok(this.test(
                Kind::Case,
                vec![no_a, this.not(no_b.clone()), no_b, this.truth(true), this.not(equal)],
            ))
        })
    }

    pub(super) fn null_if(&mut self, expr: &'a OpExpr) -> Result<Scalar> {
        let [a, b] = pair(self.exprs(&expr.args)?)?;
        self.with_value(a, |this, a| {
            let (equal, null) = (
                this.relation(expr.operator, &a, &b)?,
                a.replaced(Kind::Const(Datum::Null), Vec::new()),
            );
            Ok(this.choice(Kind::Case, this.ty(expr.ty)?, vec![equal, null, a]))
        })
    }

    /// `ALL` is that no element fails the test.
    pub(super) fn any_or_all(&mut self, expr: &'a ScalarArrayOpExpr) -> Result<Scalar> {
        let [value, array] = pair(self.exprs(&expr.args)?)?;
        let flipped = |this: &Self, test: Scalar| if expr.is_any { test } else { this.not(test) };
        let wanted = if expr.is_any { Strategy::Equal } else { Strategy::NotEqual };
        let is_search =
            self.env.definitions.comparison(expr.operator)?.is_some_and(|it| it.strategy == wanted);
        if let Some(constant) = array.as_constant().filter(|it| is_search && !it.is_null())
            && let Array { element, items, .. } = Array::read(&self.env, constant)?
            && share_keys(&value.ty, &element)
            && let Ok(list) = List::new(
                &self.env,
                &element,
                common_collation([&value, &array]).unwrap_or_default().0,
                items,
            )
        {
            return Ok(flipped(self, self.test(Kind::In(Arc::new(list)), vec![value])));
        }
        let any = self.with_value(value, |this, value| {
            this.with_local(element_column(&array)?, |this, element| {
                let test = this.relation(
                    expr.operator,
                    &value,
                    &array
                        .replaced(Kind::Column(element.clone()), Vec::new())
                        .changed(|node| node.ty = element.ty.clone()),
                )?;
                Ok(this.test(
                    Kind::AnyElement(element.clone()),
                    vec![array.clone(), flipped(this, test)],
                ))
            })
        })?;
        Ok(flipped(self, any))
    }

    /// The first pair that is not equal decides.
    pub(super) fn row_comparison(&mut self, expr: &'a RowCompareExpr) -> Result<Scalar> {
        let pairs: Vec<&Expr> =
            expr.left.iter().zip(&expr.right).flat_map(|(a, b)| [a, b]).collect();
        let values = self.exprs(pairs)?;
        self.with_values(&values, Vec::new(), &mut |this, values| {
            let mut result = None;
            for (operator, [a, b]) in expr.operators.iter().zip(values.as_chunks().0).rev() {
                let holds = this.relation(*operator, a, b)?;
                let Some(rest) = result.replace(holds.clone()) else { continue };
                let row = this.env.definitions.operator(*operator)?;
                let others = this.env.definitions.operators_named("=")?;
                let equal = others.iter().find(|it| {
                    (it.oprleft, it.oprright, it.oprnamespace)
                        == (row.oprleft, row.oprright, row.oprnamespace)
                });
                let equal = this.relation(
                    equal
                        .ok_or_else(|| {
                            unsupported(format_args!("comparing rows by {}", row.oprname))
                        })?
                        .oid,
                    a,
                    b,
                )?;
                result = Some(this.test(Kind::Case, vec![equal, rest, holds]));
            }
            result.ok_or_else(|| malformed("it compares rows of nothing"))
        })
    }

    pub(super) fn sort_key(&self, clause: &SortGroupClause, value: Scalar) -> Result<SortKey> {
        let definitions = &self.env.definitions;
        let operator = if clause.sort_operator == Oid(0) {
            clause.equality_operator
        } else {
            clause.sort_operator
        };
        let Some(comparison) = definitions.comparison(operator)? else {
            let name = &definitions.operator(operator)?.oprname;
            return Err(unsupported(format_args!(
                "sorting or grouping {} by the operator {name}",
                value.ty
            )));
        };
        let collation = if comparison.ignores_collation { C_COLLATION } else { value.collation };
        let order = SortOrder {
            is_descending: comparison.strategy == Strategy::Greater,
            has_nulls_first: clause.has_nulls_first,
            collation,
        };
        Ok(SortKey { value, order })
    }
}

//! Expressions that gather others: arrays, rows, `CASE`, `COALESCE`, `GREATEST` and `LEAST`.

use pgsluice_base::Result;
use pgsluice_format::Oid;
use pgsluice_tree::{
    ArrayExpr, CaseExpr, CaseWhen, CoalesceExpr, Expr, Extreme, MinMaxExpr, with_stack,
};

use crate::ast::{self, ExprKind};
use crate::binder::{Binder, Typed, exprs};
use crate::errors::{NO_OBJECT, TOO_MANY_COLUMNS, error, fail};
use crate::nodes::{anonymous_row, placeholder};
use crate::query::MAX_COLUMNS;
use crate::typing::modifier_of;
use crate::typing::oids::{BOOL, INT2VECTOR, OIDVECTOR, RECORD, UNKNOWN};

impl Binder<'_> {
    /// `target` is the array type and the modifier of a cast around it.
    pub(super) fn array(
        &mut self,
        items: &[ast::Expr],
        target: Option<(Oid, i32)>,
        at: usize,
    ) -> Result<Typed> {
        let (mut values, mut is_multidimensional) = (Vec::new(), false);
        for item in items {
            let value = match &*item.kind {
                ExprKind::Array(inner) => with_stack(|| self.array(inner, target, item.at))?,
                _ => self.expr(item)?,
            };
            is_multidimensional |= matches!(*item.kind, ExprKind::Array(_))
                || ![INT2VECTOR, OIDVECTOR].contains(&value.ty)
                    && self.element(value.ty)?.is_some();
            values.push(value);
        }
        let (ty, values) = if let Some((ty, modifier)) = target {
            let each = if is_multidimensional { ty } else { self.type_row(ty)?.typelem };
            (
                ty,
                values
                    .into_iter()
                    .map(|it| self.cast(it, each, modifier))
                    .collect::<Result<_>>()?,
            )
        } else if values.is_empty() {
            let error = error(at, "42P18", "cannot determine type of empty array");
            return Err(
                error.with_hint("cast it to the desired type, for example ARRAY[]::integer[]")
            );
        } else {
            let (each, values) = self.unify(values, "ARRAY")?;
            if is_multidimensional && self.element(each)?.is_none() {
                fail!(
                    at,
                    NO_OBJECT,
                    "could not find element type for data type {}",
                    self.shown(each)
                );
            }
            (if is_multidimensional { each } else { self.array_of(each, at)? }, values)
        };
        Ok(Typed {
            expr: Expr::Array(Box::new(ArrayExpr {
                ty,
                elements: exprs(values),
                is_multidimensional,
            })),
            ty,
            at,
        })
    }

    pub(super) fn row(&mut self, args: &[ast::Expr], at: usize) -> Result<Typed> {
        let args = exprs(self.expanded_exprs(args)?);
        if args.len() > MAX_COLUMNS {
            fail!(at, TOO_MANY_COLUMNS, "ROW expressions can have at most {MAX_COLUMNS} entries");
        }
        let names = (1..=args.len()).map(|it| format!("f{it}")).collect();
        Ok(Typed { expr: anonymous_row(args, names), ty: RECORD, at })
    }

    pub(super) fn case(
        &mut self,
        arg: Option<&ast::Expr>,
        arms: &[(ast::Expr, ast::Expr)],
        otherwise: Option<&ast::Expr>,
        at: usize,
    ) -> Result<Typed> {
        let arg = arg.map(|it| self.expr(it).and_then(|it| self.known(it))).transpose()?;
        let subject = arg.as_ref().map(|it| placeholder(it.ty, modifier_of(&it.expr), it.at));
        let (mut conditions, mut results) = (Vec::new(), Vec::new());
        for (condition, result) in arms {
            let mut test = self.expr(condition)?;
            if let Some(subject) = &subject {
                test = self.binary(&["=".into()], subject.clone(), test, condition.at)?;
            }
            conditions.push(self.require(test, BOOL, "CASE/WHEN")?);
            results.push(self.expr(result)?);
        }
        // `ELSE` has the first say in the type.
        results.insert(
            0,
            match otherwise {
                Some(it) => self.expr(it)?,
                None => self.null(UNKNOWN, at)?,
            },
        );
        let ty = self.common_type(&results, "CASE")?;
        let otherwise = self.coerce_to_common(results.remove(0), ty, "CASE/ELSE")?.expr;
        let arms = conditions.into_iter().zip(results).map(|(condition, result)| {
            Ok(CaseWhen { condition, result: self.coerce_to_common(result, ty, "CASE/WHEN")?.expr })
        });
        let node = CaseExpr {
            ty,
            arg: arg.map(|it| it.expr),
            arms: arms.collect::<Result<_>>()?,
            otherwise,
        };
        Ok(Typed { expr: Expr::Case(Box::new(node)), ty, at })
    }

    pub(super) fn coalesce(&mut self, args: &[ast::Expr], at: usize) -> Result<Typed> {
        let (ty, args) = self.exprs(args).and_then(|it| self.unify(it, "COALESCE"))?;
        Ok(Typed { expr: Expr::Coalesce(Box::new(CoalesceExpr { ty, args: exprs(args) })), ty, at })
    }

    pub(super) fn extreme(
        &mut self,
        which: Extreme,
        args: &[ast::Expr],
        at: usize,
    ) -> Result<Typed> {
        let construct = if which == Extreme::Greatest { "GREATEST" } else { "LEAST" };
        let (ty, args) = self.exprs(args).and_then(|it| self.unify(it, construct))?;
        Ok(Typed {
            expr: Expr::MinMax(Box::new(MinMaxExpr { ty, which, args: exprs(args) })),
            ty,
            at,
        })
    }
}

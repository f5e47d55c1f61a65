//! Finds operators, and applies them.

use std::sync::Arc;

use pgsluice_base::Result;
use pgsluice_catalog::records::{Function, Operator};
use pgsluice_format::Oid;
use pgsluice_tree::{Expr, OpExpr, ScalarArrayOpExpr, SubLinkKind};

use crate::ast::{self, ExprKind};
use crate::binder::{Binder, Typed, types};
use crate::errors::{AMBIGUOUS_FUNCTION, NO_FUNCTION, WRONG_OBJECT, error, fail};
use crate::nodes::condition;
use crate::typing::oids::{BOOL, UNKNOWN};
use crate::typing::{Choice, is_polymorphic};

/// An operator, with the types that it takes and gives in one use.
struct Resolved {
    operator: Oid,
    function: Arc<Function>,
    operands: Vec<Oid>,
    result: Oid,
}

fn operands(operator: &Operator) -> Vec<Oid> {
    [operator.oprleft, operator.oprright].into_iter().filter(|it| *it != Oid(0)).collect()
}

impl Binder<'_> {
    pub fn find_operator(
        &self,
        name: &[String],
        actual: &[Oid],
        at: usize,
    ) -> Result<Arc<Operator>> {
        let (schemas, last) = self.search(name, at)?;
        let all = self.env.definitions.operators_named(last)?;
        let visible = schemas
            .iter()
            .flat_map(|schema| all.iter().filter(move |it| it.oprnamespace == *schema));
        let visible = visible.filter(|it| (it.oprleft == Oid(0)) == (actual.len() == 1));
        let exact = match *actual {
            [right] => vec![(Oid(0), right)],
            [UNKNOWN, known] | [known, UNKNOWN] => {
                [known, self.base(known)?].map(|it| (it, it)).into()
            }
            _ => vec![(actual[0], actual[1])],
        };
        if let Some(found) = exact
            .iter()
            .find_map(|types| visible.clone().find(|it| (it.oprleft, it.oprright) == *types))
        {
            return Ok(found.clone());
        }
        let mut candidates: Vec<(&Arc<Operator>, Vec<Oid>)> = Vec::new();
        for (operator, operands) in visible.map(|it| (it, operands(it))) {
            if candidates.iter().all(|it| it.1 != operands) {
                candidates.push((operator, operands));
            }
        }
        let (sqlstate, fault) = match self
            .best_match(actual, &candidates.iter().map(|it| &it.1[..]).collect::<Vec<_>>())?
        {
            Choice::One(index) => return Ok(candidates[index].0.clone()),
            Choice::Nothing => (NO_FUNCTION, "does not exist"),
            Choice::Ambiguous => (AMBIGUOUS_FUNCTION, "is not unique"),
        };
        let mut words: Vec<_> = actual.iter().map(|it| self.shown(*it)).collect();
        words.insert(actual.len() - 1, name.join("."));
        Err(error(at, sqlstate, format_args!("operator {fault}: {}", words.join(" ")))
            .with_hint("you might need to add explicit type casts"))
    }

    fn resolve_operator(&self, name: &[String], actual: &[Oid], at: usize) -> Result<Resolved> {
        let operator = self.find_operator(name, actual, at)?;
        let Some(function) = self.env.definitions.find_function(operator.oprcode)? else {
            fail!(at, NO_FUNCTION, "operator is only a shell: {}", name.join("."));
        };
        let mut operands =
            self.resolve_polymorphic(actual, &operands(&operator), &[function.prorettype], at)?;
        let result = operands.pop().unwrap_or_default();
        Ok(Resolved { operator: operator.oid, function, operands, result })
    }

    pub fn apply_operator(
        &mut self,
        name: &[String],
        args: Vec<Typed>,
        at: usize,
    ) -> Result<OpExpr> {
        let Resolved { operator, function, operands, result } =
            self.resolve_operator(name, &types(&args), at)?;
        if function.proretset {
            self.note_set_call(at)?;
        }
        Ok(OpExpr {
            operator,
            ty: result,
            input_collation: Oid(0),
            args: self.coerce_arguments(args, &operands)?,
        })
    }

    pub fn binary(
        &mut self,
        name: &[String],
        left: Typed,
        right: Typed,
        at: usize,
    ) -> Result<Typed> {
        let start = left.at;
        let node = self.apply_operator(name, vec![left, right], at)?;
        Ok(Typed { ty: node.ty, expr: Expr::Op(Box::new(node)), at: start })
    }

    pub(super) fn operation(
        &mut self,
        name: &[String],
        left: Option<&ast::Expr>,
        right: &ast::Expr,
        at: usize,
    ) -> Result<Typed> {
        let Some(left) = left else {
            let args = vec![self.expr(right)?];
            let node = self.apply_operator(name, args, at)?;
            return Ok(Typed { ty: node.ty, expr: Expr::Op(Box::new(node)), at });
        };
        match (&*left.kind, &*right.kind) {
            (ExprKind::Row { .. }, ExprKind::SubLink { kind: SubLinkKind::Scalar, query, .. }) => {
                self.sublink(
                    SubLinkKind::RowCompare,
                    Some(&(left.clone(), name.to_vec())),
                    query,
                    at,
                )
            }
            (ExprKind::Row { args: left, .. }, ExprKind::Row { args: right, .. }) => {
                let (left, right) = (self.expanded_exprs(left)?, self.expanded_exprs(right)?);
                self.compare_rows(name, left, right, at)
            }
            _ => {
                let (left, right) = (self.expr(left)?, self.expr(right)?);
                self.binary(name, left, right, at)
            }
        }
    }

    /// `ANY` or `ALL` of an array.
    pub(super) fn quantified(
        &mut self,
        name: &[String],
        is_any: bool,
        left: Typed,
        array: Typed,
        at: usize,
    ) -> Result<Typed> {
        let element =
            if array.ty == UNKNOWN { Some(UNKNOWN) } else { self.base_element(array.ty)? };
        let Some(element) = element else {
            fail!(at, WRONG_OBJECT, "op ANY/ALL (array) requires array on right side")
        };
        let Resolved { operator, function, mut operands, result } =
            self.resolve_operator(name, &[left.ty, element], at)?;
        if result != BOOL {
            fail!(at, WRONG_OBJECT, "op ANY/ALL (array) requires operator to yield boolean");
        } else if function.proretset {
            fail!(at, WRONG_OBJECT, "op ANY/ALL (array) requires operator not to return a set");
        }
        operands[1] =
            if is_polymorphic(operands[1]) { array.ty } else { self.array_of(operands[1], at)? };
        let args = self.coerce_arguments(vec![left, array], &operands)?;
        Ok(condition(
            Expr::ScalarArrayOp(Box::new(ScalarArrayOpExpr { operator, is_any, args })),
            at,
        ))
    }
}

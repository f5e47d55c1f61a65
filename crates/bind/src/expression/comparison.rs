//! What is made of comparisons: those of rows, `IN`, `BETWEEN`, `DISTINCT FROM` and subqueries.

use pgsluice_base::Result;
use pgsluice_datum::Datum;
use pgsluice_format::Oid;
use pgsluice_tree::{
    ArrayExpr, Expr, NullTestKind, OpExpr, Param, ParamKind, RowCompareExpr, SubLink, SubLinkKind,
};

use crate::ast::{self, ExprKind, Name, Select};
use crate::binder::{Binder, Typed};
use crate::errors::{MISMATCH, SYNTAX, UNSUPPORTED, error, fail};
use crate::nodes::{condition, junction, not};
use crate::place::Place;
use crate::query::Role;
use crate::typing::oids::{BOOL, RECORD};
use crate::walk::has_local_vars;

impl Binder<'_> {
    /// The fields of a row constructor, or else the value itself.
    fn spread(&self, value: Typed) -> Result<Vec<Typed>> {
        match value.expr {
            Expr::Row(row) => row.args.into_iter().map(|it| self.typed(it, value.at)).collect(),
            _ => Ok(vec![value]),
        }
    }

    pub(super) fn compare_rows(
        &mut self,
        name: &[String],
        left: Vec<Typed>,
        right: Vec<Typed>,
        at: usize,
    ) -> Result<Typed> {
        check_lengths(&left, &right, at)?;
        if left.is_empty() {
            fail!(at, UNSUPPORTED, "cannot compare rows of zero length");
        }
        let (outer_set, mut pairs) = (self.level.set_call_at, Vec::new());
        for (left, right) in left.into_iter().zip(right) {
            let pair = self.apply_operator(name, vec![left, right], at)?;
            if pair.ty != BOOL {
                fail!(
                    at,
                    MISMATCH,
                    "row comparison operator must yield type boolean, not type {}",
                    self.shown(pair.ty)
                );
            } else if self.level.set_call_at != outer_set {
                fail!(at, MISMATCH, "row comparison operator must not return a set");
            }
            pairs.push(pair);
        }
        let operators: Vec<_> = pairs.iter().map(|it| it.operator).collect();
        let expr =
            match if pairs.len() == 1 { Some(Some("and")) } else { self.row_junction(&operators)? }
            {
                Some(Some(word)) => {
                    junction(word, pairs.into_iter().map(|it| Expr::Op(Box::new(it))).collect())
                }
                Some(None) => {
                    let (left, right) = pairs
                        .into_iter()
                        .filter_map(|it| <[Expr; 2]>::try_from(it.args).ok())
                        .map(<(_, _)>::from)
                        .unzip();
                    Expr::RowCompare(Box::new(RowCompareExpr { operators, left, right }))
                }
                None => {
                    let message = format!(
                        "could not determine interpretation of row comparison operator {}",
                        name.join(".")
                    );
                    return Err(error(at, UNSUPPORTED, message).with_hint(
                        "row comparison operators must be associated with btree operator families",
                    ));
                }
            };
        Ok(condition(expr, at))
    }

    fn equality(
        &mut self,
        left: Typed,
        right: Typed,
        construct: &str,
        at: usize,
    ) -> Result<Box<OpExpr>> {
        let node = self.apply_operator(&["=".into()], vec![left, right], at)?;
        if node.ty != BOOL {
            fail!(at, MISMATCH, "{construct} requires = operator to yield boolean");
        }
        Ok(Box::new(node))
    }

    pub(super) fn distinct(
        &mut self,
        is_negated: bool,
        left: &ast::Expr,
        right: &ast::Expr,
        at: usize,
    ) -> Result<Typed> {
        if let Some((other, _)) = [(left, right), (right, left)]
            .into_iter()
            .find(|it| matches!(*it.1.kind, ExprKind::Null))
        {
            return self.null_test(
                other,
                if is_negated { NullTestKind::IsNull } else { NullTestKind::IsNotNull },
                false,
                at,
            );
        }
        let (left, right) = match (self.expr(left)?, self.expr(right)?) {
            (left, right) if are_rows(&left, &right) => (self.spread(left)?, self.spread(right)?),
            (left, right) => (vec![left], vec![right]),
        };
        check_lengths(&left, &right, at)?;
        let tests = left.into_iter().zip(right).map(|(left, right)| {
            self.equality(left, right, "IS DISTINCT FROM", at).map(Expr::Distinct)
        });
        let tests = tests.collect::<Result<Vec<_>>>()?;
        let expr = if tests.is_empty() {
            self.constant(Datum::Bool(false), BOOL, at)?.expr
        } else {
            junction("or", tests)
        };
        Ok(condition(if is_negated { not(expr) } else { expr }, at))
    }

    pub(super) fn null_if(
        &mut self,
        left: &ast::Expr,
        right: &ast::Expr,
        at: usize,
    ) -> Result<Typed> {
        let (left, right) = (self.expr(left)?, self.expr(right)?);
        let mut node = self.equality(left, right, "NULLIF", at)?;
        node.ty = self.type_of(&node.args[0])?;
        Ok(Typed { ty: node.ty, expr: Expr::NullIf(node), at })
    }

    /// Items that use no column of this query go into one array, if they have a type in common.
    pub(super) fn in_list(
        &mut self,
        is_negated: bool,
        arg: &ast::Expr,
        list: &[ast::Expr],
        at: usize,
    ) -> Result<Typed> {
        let name = [if is_negated { "<>" } else { "=" }.to_owned()];
        let arg = self.expr(arg)?;
        let items =
            self.exprs(list)?.into_iter().map(|mut it| Ok((has_local_vars(&mut it.expr)?, it)));
        let mut items = items.collect::<Result<Vec<_>>>()?;
        let types: Vec<_> =
            [arg.ty].into_iter().chain(items.iter().filter(|it| !it.0).map(|it| it.1.ty)).collect();
        let mut tests = Vec::new();
        if types.len() > 2
            && let Some(common) = self.find_common_type(&types)?.filter(|it| *it != RECORD)
            && let ty @ Oid(1..) = self.type_row(common)?.typarray
        {
            let fixed = items.extract_if(.., |it| !it.0);
            let elements =
                fixed.map(|it| Ok(self.implicitly(it.1, common)?.expr)).collect::<Result<_>>()?;
            let array = Typed {
                expr: Expr::Array(Box::new(ArrayExpr { ty, elements, is_multidimensional: false })),
                ty,
                at,
            };
            let left = if items.is_empty() { arg.clone() } else { self.duplicate(&arg)? };
            tests.push(self.quantified(&name, !is_negated, left, array, at)?.expr);
        }
        for (_, item) in items {
            let left = self.duplicate(&arg)?;
            let test = match are_rows(&left, &item) {
                true => self.compare_rows(&name, self.spread(left)?, self.spread(item)?, at)?,
                false => self.binary(&name, left, item, at)?,
            };
            tests.push(self.require(test, BOOL, "IN")?);
        }
        Ok(condition(junction(if is_negated { "and" } else { "or" }, tests), at))
    }

    pub(super) fn between(
        &mut self,
        is_negated: bool,
        is_symmetric: bool,
        arg: &ast::Expr,
        [low, high]: [&ast::Expr; 2],
        at: usize,
    ) -> Result<Typed> {
        let (operators, inner, outer) =
            if is_negated { (["<", ">"], "or", "and") } else { ([">=", "<="], "and", "or") };
        let (outer_set, mut ranges) = (self.level.set_call_at, Vec::new());
        for bounds in [[low, high], [high, low]].into_iter().take(1 + usize::from(is_symmetric)) {
            let mut tests = Vec::new();
            for (operator, bound) in operators.into_iter().zip(bounds) {
                let test = self.operation(&[operator.into()], Some(arg), bound, at)?;
                tests.push(self.require(test, BOOL, &inner.to_ascii_uppercase())?);
            }
            ranges.push(junction(inner, tests));
        }
        if self.level.set_call_at != outer_set {
            fail!(at, MISMATCH, "argument of {} must not return a set", inner.to_ascii_uppercase());
        }
        Ok(condition(junction(outer, ranges), at))
    }

    pub(super) fn sublink(
        &mut self,
        kind: SubLinkKind,
        test: Option<&(ast::Expr, Name)>,
        select: &Select,
        at: usize,
    ) -> Result<Typed> {
        if self.level.place == Place::Execute {
            fail!(at, UNSUPPORTED, "cannot use subquery in EXECUTE parameter");
        }
        let bound = self.behind(Some("a subquery"), |this| this.select(select, Role::Plain))?;
        let mut node = SubLink { kind, id: 0, test: None, query: bound.query };
        if let Some((left, name)) = test {
            let left = self.expr(left).and_then(|it| self.spread(it))?;
            if left.len() != bound.columns.len() {
                fail!(
                    at,
                    SYNTAX,
                    "subquery has too {} columns",
                    if left.len() < bound.columns.len() { "many" } else { "few" }
                );
            }
            let right = bound.columns.iter().zip(1..).map(|(it, id)| {
                let param =
                    Param { kind: ParamKind::SubLink, id, ty: it.ty, modifier: it.modifier };
                Typed { expr: Expr::Param(Box::new(param)), ty: it.ty, at }
            });
            node.test = Some(self.compare_rows(name, left, right.collect(), at)?.expr);
        } else if kind != SubLinkKind::Exists {
            let [column] = &bound.columns[..] else {
                fail!(at, SYNTAX, "subquery must return only one column")
            };
            self.sublink_names.insert(at, column.name.clone());
        }
        self.typed(Expr::SubLink(Box::new(node)), at)
    }
}

fn are_rows(left: &Typed, right: &Typed) -> bool {
    matches!((&left.expr, &right.expr), (Expr::Row(_), Expr::Row(_)))
}

fn check_lengths(left: &[Typed], right: &[Typed], at: usize) -> Result<()> {
    if left.len() != right.len() {
        fail!(at, SYNTAX, "unequal number of entries in row expressions");
    }
    Ok(())
}

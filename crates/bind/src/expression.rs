//! Binds expressions.

mod aggregate;
mod call;
mod column;
mod comparison;
mod constructor;
mod json;
mod json_query;
mod lookup;
mod operator;
mod subscript;

use pgsluice_base::Result;
use pgsluice_datum::Datum;
use pgsluice_format::Oid;
use pgsluice_tree::{
    BooleanTest, BooleanTestKind, CollateExpr, Expr, NullTest, NullTestKind, Param, ParamKind,
    SqlValueFunction, SqlValueKind, with_stack,
};

use crate::ast::{self, ExprKind};
use crate::binder::{Binder, Typed};
use crate::errors::{MISMATCH, SYNTAX, UNSUPPORTED, error, fail};
use crate::lexer;
use crate::nodes::{condition, junction, not};
use crate::place::Place;
use crate::typing::oids::*;

/// As many as the wire protocol can carry.
const MAX_PARAMETERS: usize = u16::MAX as usize;

impl Binder<'_> {
    pub fn in_place<T>(
        &mut self,
        place: Place,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = std::mem::replace(&mut self.level.place, place);
        let result = bind(self);
        self.level.place = outer;
        result
    }

    pub fn expr_in(&mut self, place: Place, expr: &ast::Expr) -> Result<Typed> {
        self.in_place(place, |this| this.expr(expr))
    }

    pub fn condition_in(&mut self, place: Place, expr: &ast::Expr) -> Result<Expr> {
        let construct = if place == Place::JoinCondition { "JOIN/ON" } else { place.name() };
        self.in_place(place, |this| this.boolean(expr, construct))
    }

    pub fn exprs<'e>(
        &mut self,
        list: impl IntoIterator<Item = &'e ast::Expr>,
    ) -> Result<Vec<Typed>> {
        list.into_iter().map(|it| self.expr(it)).collect()
    }

    pub fn expr(&mut self, expr: &ast::Expr) -> Result<Typed> {
        self.count_nodes(1)?;
        with_stack(|| self.node(&expr.kind, expr.at))
    }

    fn boolean(&mut self, expr: &ast::Expr, construct: &str) -> Result<Expr> {
        let outer = self.level.set_call_at;
        let value = self.expr(expr)?;
        if self.level.set_call_at != outer {
            fail!(expr.at, MISMATCH, "argument of {construct} must not return a set");
        }
        self.require(value, BOOL, construct)
    }

    /// Refuses calls of set-returning functions among what `bind` binds.
    fn without_sets<T>(
        &mut self,
        construct: &str,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = self.level.set_call_at;
        let bound = bind(self)?;
        self.refuse_sets_since(
            outer,
            &format!("set-returning functions are not allowed in {construct}"),
        )
        .map(|()| bound)
    }

    fn refuse_sets_since(&self, outer: Option<usize>, message: &str) -> Result<()> {
        match self.level.set_call_at.filter(|it| Some(*it) != outer) {
            Some(at) => Err(error(at, UNSUPPORTED, message).with_hint(
                "you might be able to move the set-returning function into a LATERAL FROM item",
            )),
            None => Ok(()),
        }
    }

    fn node(&mut self, kind: &ExprKind, at: usize) -> Result<Typed> {
        match kind {
            ExprKind::Null => self.null(UNKNOWN, at),
            ExprKind::Bool(truth) => self.constant(Datum::Bool(*truth), BOOL, at),
            ExprKind::Integer(number) => self.constant(Datum::Int((*number).into()), INT4, at),
            ExprKind::Number(text) => match lexer::integer(text) {
                Some(number) => self.constant(
                    Datum::Int(number),
                    if i32::try_from(number).is_ok() { INT4 } else { INT8 },
                    at,
                ),
                None => self.literal(text, NUMERIC, at),
            },
            ExprKind::String(text) => self.literal(text, UNKNOWN, at),
            ExprKind::Bits(text) => self.literal(text, BIT, at),
            ExprKind::Param(id) => self.parameter(*id, at),
            ExprKind::Column(name) => self.column(name, at),
            ExprKind::Star(name) => self.starred_row(name, at),
            ExprKind::Indirection { arg, steps } => self.indirection(arg, steps),
            ExprKind::Operator { name, left, right } => {
                self.operation(name, left.as_ref(), right, at)
            }
            ExprKind::Quantified { name, is_any, left, right } => {
                let (left, right) = (self.expr(left)?, self.expr(right)?);
                self.quantified(name, *is_any, left, right, at)
            }
            ExprKind::Distinct { is_negated, left, right } => {
                self.distinct(*is_negated, left, right, at)
            }
            ExprKind::NullIf(left, right) => self.null_if(left, right, at),
            ExprKind::In { is_negated, arg, list } => self.in_list(*is_negated, arg, list, at),
            ExprKind::Between { is_negated, is_symmetric, arg, low, high } => {
                self.between(*is_negated, *is_symmetric, arg, [low, high], at)
            }
            ExprKind::And(args) => self.connective("AND", args, at),
            ExprKind::Or(args) => self.connective("OR", args, at),
            ExprKind::Not(arg) => Ok(condition(not(self.boolean(arg, "NOT")?), at)),
            ExprKind::Call(call) => self.call(call, at),
            ExprKind::Cast { arg, ty } => self.written_cast(arg, ty, at),
            ExprKind::Collate { arg, name } => self.collate(arg, name, at),
            ExprKind::SubLink { kind, test, query } => {
                self.sublink(*kind, test.as_ref(), query, at)
            }
            ExprKind::Case { arg, arms, otherwise } => self
                .without_sets("CASE", |this| this.case(arg.as_ref(), arms, otherwise.as_ref(), at)),
            ExprKind::Array(elements) => self.array(elements, None, at),
            ExprKind::Row { args, .. } => self.row(args, at),
            ExprKind::Coalesce(args) => {
                self.without_sets("COALESCE", |this| this.coalesce(args, at))
            }
            ExprKind::MinMax(which, args) => self.extreme(*which, args, at),
            ExprKind::SqlValue(kind, precision) => self.sql_value(*kind, *precision, at),
            ExprKind::NullTest(arg, kind) => self.null_test(arg, *kind, true, at),
            ExprKind::BooleanTest(arg, kind) => self.boolean_test(arg, *kind, at),
            ExprKind::Grouping(args) => self.grouping(args, at),
            ExprKind::Json(json) => self.json(json, at),
            ExprKind::Default => fail!(at, SYNTAX, "DEFAULT is not allowed in this context"),
            ExprKind::MergeAction => fail!(
                at,
                SYNTAX,
                "MERGE_ACTION() can only be used in the RETURNING list of a MERGE command"
            ),
            ExprKind::Xml(word) => {
                fail!(at, UNSUPPORTED, "{} is not supported", word.to_ascii_uppercase())
            }
        }
    }

    pub fn literal(&mut self, text: &str, ty: Oid, at: usize) -> Result<Typed> {
        let unknown = self.constant(Datum::text(text), UNKNOWN, at)?;
        self.implicitly(unknown, ty)
    }

    fn parameter(&mut self, id: u32, at: usize) -> Result<Typed> {
        let count = id as usize;
        if self.infers_parameters && (self.parameters.len()..=MAX_PARAMETERS).contains(&count) {
            self.parameters.resize(count, Oid(0));
        }
        let ty = match self.parameters.get(count.wrapping_sub(1)) {
            None => fail!(at, "42P02", "there is no parameter ${id}"),
            Some(Oid(0)) => UNKNOWN,
            Some(ty) => *ty,
        };
        Ok(Typed {
            expr: Expr::Param(Box::new(Param { kind: ParamKind::Extern, id, ty, modifier: -1 })),
            ty,
            at,
        })
    }

    fn connective(&mut self, word: &str, args: &[ast::Expr], at: usize) -> Result<Typed> {
        let args = args.iter().map(|it| self.boolean(it, word)).collect::<Result<_>>()?;
        Ok(condition(junction(&word.to_ascii_lowercase(), args), at))
    }

    fn written_cast(&mut self, arg: &ast::Expr, name: &ast::TypeName, at: usize) -> Result<Typed> {
        let (ty, modifier) = self.type_name(name)?;
        let (base, base_modifier) = self.base_with(ty, modifier)?;
        let value = match &*arg.kind {
            ExprKind::Array(elements) if self.element(base)?.is_some() => {
                self.array(elements, Some((base, base_modifier)), arg.at)?
            }
            _ => self.expr(arg)?,
        };
        let start = value.at.min(at);
        let at = if value.ty == UNKNOWN { value.at } else { at };
        Ok(Typed { at: start, ..self.cast(Typed { at, ..value }, ty, modifier)? })
    }

    fn collate(&mut self, arg: &ast::Expr, name: &[String], at: usize) -> Result<Typed> {
        let value = self.expr(arg)?;
        let collation = self.collation_for(value.ty, name, at)?;
        Ok(Typed {
            expr: Expr::Collate(Box::new(CollateExpr { arg: value.expr, collation })),
            ..value
        })
    }

    pub fn collation_for(&self, ty: Oid, name: &[String], at: usize) -> Result<Oid> {
        if ty != UNKNOWN && self.type_row(ty)?.typcollation == Oid(0) {
            fail!(at, MISMATCH, "collations are not supported by type {}", self.shown(ty));
        }
        self.collation_named(name, at)
    }

    fn sql_value(
        &mut self,
        kind: SqlValueKind,
        precision: Option<i32>,
        at: usize,
    ) -> Result<Typed> {
        use SqlValueKind::*;
        let (ty, name, suffix) = match kind {
            CurrentDate => (DATE, "", ""),
            CurrentTime | CurrentTimeN => (TIMETZ, "TIME", " WITH TIME ZONE"),
            CurrentTimestamp | CurrentTimestampN => (TIMESTAMPTZ, "TIMESTAMP", " WITH TIME ZONE"),
            LocalTime | LocalTimeN => (TIME, "TIME", ""),
            LocalTimestamp | LocalTimestampN => (TIMESTAMP, "TIMESTAMP", ""),
            CurrentRole | CurrentUser | User | SessionUser | CurrentCatalog | CurrentSchema => {
                (NAME, "", "")
            }
        };
        let modifier =
            precision.map_or(Ok(-1), |it| self.time_precision(name, suffix, &[it], at))?;
        Ok(Typed {
            expr: Expr::SqlValue(Box::new(SqlValueFunction { kind, ty, modifier })),
            ty,
            at,
        })
    }

    fn null_test(
        &mut self,
        arg: &ast::Expr,
        kind: NullTestKind,
        looks_into_rows: bool,
        at: usize,
    ) -> Result<Typed> {
        let value = self.expr(arg)?;
        let tests_fields = looks_into_rows && self.is_row(value.ty)?;
        Ok(condition(
            Expr::NullTest(Box::new(NullTest { arg: value.expr, kind, tests_fields })),
            at,
        ))
    }

    fn boolean_test(&mut self, arg: &ast::Expr, kind: BooleanTestKind, at: usize) -> Result<Typed> {
        let construct = match kind {
            BooleanTestKind::True => "IS TRUE",
            BooleanTestKind::NotTrue => "IS NOT TRUE",
            BooleanTestKind::False => "IS FALSE",
            BooleanTestKind::NotFalse => "IS NOT FALSE",
            BooleanTestKind::Unknown => "IS UNKNOWN",
            BooleanTestKind::NotUnknown => "IS NOT UNKNOWN",
        };
        Ok(condition(
            Expr::BooleanTest(Box::new(BooleanTest { arg: self.boolean(arg, construct)?, kind })),
            at,
        ))
    }
}

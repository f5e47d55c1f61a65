//! Builds the nodes that change an expression's type or modifier.

use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_datum::Datum;
use pgsluice_format::Oid;
use pgsluice_tree::CoercionForm::{ExplicitCast, ImplicitCast};
use pgsluice_tree::{
    ArrayCoerceExpr, CoerceToDomain, CoerceViaIo, CoercionForm, CollateExpr, Const,
    ConvertRowtypeExpr, Expr, ParamKind, RowExpr, with_stack,
};

use super::oids::*;
use super::{Context, Pathway, is_polymorphic, modifier_of};
use crate::binder::{Binder, Typed};
use crate::errors::{CANNOT_COERCE, MISMATCH, error, fail};
use crate::nodes::{call, placeholder, relabel};

/// What a value is to become, and how that was asked for.
#[derive(Clone, Copy)]
struct Goal {
    ty: Oid,
    modifier: i32,
    context: Context,
    form: CoercionForm,
    at: usize,
}

impl Binder<'_> {
    pub fn cannot_cast(&self, source: Oid, target: Oid, at: usize) -> Error {
        error(
            at,
            CANNOT_COERCE,
            format_args!("cannot cast type {} to {}", self.shown(source), self.shown(target)),
        )
    }

    pub fn cast(&mut self, value: Typed, ty: Oid, modifier: i32) -> Result<Typed> {
        self.coerce(value, ty, modifier, Context::Explicit, ExplicitCast)
    }

    /// To a type and its modifier.
    pub fn coerce(
        &mut self,
        value: Typed,
        ty: Oid,
        modifier: i32,
        context: Context,
        form: CoercionForm,
    ) -> Result<Typed> {
        let is_possible = self.can_coerce(value.ty, ty, context)?
            && self.suits_polymorphic(&[value.ty], &[ty])?;
        if !is_possible {
            return Err(self.cannot_cast(value.ty, ty, value.at));
        }
        let goal = Goal { ty, modifier, context, form, at: value.at };
        self.under_collate(value, |this, value| {
            let converted = this.convert(value, goal)?;
            if converted.ty != ty {
                return Ok(converted);
            }
            Ok(Typed { expr: this.apply_modifier(converted.expr, goal)?, ..converted })
        })
    }

    /// To a type that it is known to be able to have. Its modifier may stay.
    pub fn implicitly(&mut self, value: Typed, ty: Oid) -> Result<Typed> {
        if value.ty == ty {
            return Ok(value);
        }
        let goal =
            Goal { ty, modifier: -1, context: Context::Implicit, form: ImplicitCast, at: value.at };
        self.under_collate(value, |this, value| this.convert(value, goal))
    }

    /// A literal or a parameter that has no type yet becomes text.
    pub fn known(&mut self, value: Typed) -> Result<Typed> {
        if value.ty == UNKNOWN { self.implicitly(value, TEXT) } else { Ok(value) }
    }

    /// For a clause or an operator that takes only this type.
    pub fn require(&mut self, value: Typed, ty: Oid, construct: &str) -> Result<Expr> {
        if value.ty == ty {
            return Ok(value.expr);
        } else if !self.can_coerce(value.ty, ty, Context::Assignment)? {
            let (wanted, given) = (self.shown(ty), self.shown(value.ty));
            fail!(
                value.at,
                MISMATCH,
                "argument of {construct} must be type {wanted}, not type {given}"
            );
        }
        Ok(self.coerce(value, ty, -1, Context::Assignment, ImplicitCast)?.expr)
    }

    /// `COLLATE` stays on top, or goes if the new type has no collation.
    fn under_collate(
        &mut self,
        mut value: Typed,
        change: impl FnOnce(&mut Self, Typed) -> Result<Typed>,
    ) -> Result<Typed> {
        let mut outermost = None;
        while let Expr::Collate(it) = value.expr {
            outermost.get_or_insert(it.collation);
            value.expr = it.arg;
        }
        let mut value = change(self, value)?;
        if let Some(collation) = outermost
            && (value.ty == UNKNOWN || self.type_row(value.ty)?.typcollation != Oid(0))
        {
            value.expr = Expr::Collate(Box::new(CollateExpr { arg: value.expr, collation }));
        }
        Ok(value)
    }

    fn convert(&mut self, value: Typed, goal: Goal) -> Result<Typed> {
        let (Typed { ty: source, at, .. }, Goal { ty, form, .. }) = (&value, goal);
        let (source, at) = (*source, *at);
        if source == ty
            || matches!(ty, ANY | ANYELEMENT | ANYNONARRAY | ANYCOMPATIBLE | ANYCOMPATIBLENONARRAY)
        {
            return Ok(value);
        }
        if is_polymorphic(ty) && source != UNKNOWN {
            let ty = self.base(source)?;
            return Ok(if ty == source {
                value
            } else {
                Typed { expr: relabel(value.expr, ty, -1, form), ty, at }
            });
        }
        let (base, modifier) = self.base_with(ty, goal.modifier)?;
        let base_goal = Goal { ty: base, modifier, ..goal };
        let expr = match (value.expr, self.pathway(source, ty, goal.context)?) {
            (Expr::Const(literal), _) if source == UNKNOWN => {
                self.read_literal(&literal, base_goal)?
            }
            (Expr::Param(mut param), _) if source == UNKNOWN && param.kind == ParamKind::Extern => {
                self.infer_parameter(param.id, ty, at)?;
                param.ty = ty;
                return Ok(Typed { expr: Expr::Param(param), ty, at });
            }
            (expr, Some(Pathway::Relabel)) if base != ty => expr,
            (expr, Some(pathway)) => {
                self.follow(pathway, Typed { expr, ty: source, at }, base_goal)?
            }
            (expr, None) if source == UNKNOWN => {
                self.follow(Pathway::ViaIo, Typed { expr, ty: source, at }, base_goal)?
            }
            (expr, None) if source == RECORD => {
                with_stack(|| self.convert_record(expr, base_goal))?
            }
            (expr, None) if self.passes_as_record(source, ty)? => {
                return Ok(Typed { expr, ty: source, at });
            }
            (expr, None) => {
                let below = self.base(source)?;
                let arg =
                    if below == source { expr } else { relabel(expr, below, -1, ImplicitCast) };
                Expr::ConvertRowtype(Box::new(ConvertRowtypeExpr { arg, ty, form }))
            }
        };
        if base == ty {
            return Ok(Typed { expr, ty, at });
        }
        let arg = if modifier < 0 {
            expr
        } else {
            self.apply_modifier(expr, Goal { form: ImplicitCast, ..base_goal })?
        };
        Ok(Typed {
            expr: Expr::CoerceToDomain(Box::new(CoerceToDomain { arg, ty, modifier: -1, form })),
            ty,
            at,
        })
    }

    fn read_literal(&self, literal: &Const, goal: Goal) -> Result<Expr> {
        // Only an interval is read differently for its modifier. Others get theirs by a cast.
        let modifier = if goal.ty == INTERVAL { goal.modifier } else { -1 };
        let ty = self.env.definitions.ty(goal.ty)?;
        let value = match self.env.constant(literal)? {
            Datum::Null => Datum::Null,
            text if [TEXT, VARCHAR].contains(&goal.ty) => text,
            text => {
                self.env.input(&ty, text.str()?, modifier).map_err(|it| it.at_position(goal.at))?
            }
        };
        Ok(Expr::Const(Box::new(value.to_constant(&ty, modifier)?)))
    }

    fn infer_parameter(&mut self, id: u32, ty: Oid, at: usize) -> Result<()> {
        match self.parameters.get_mut(id as usize - 1) {
            Some(known @ &mut (Oid(0) | UNKNOWN)) => *known = ty,
            Some(known) if *known != ty => {
                fail!(at, "42P08", "inconsistent types deduced for parameter ${id}")
            }
            _ => {}
        }
        Ok(())
    }

    fn follow(&mut self, pathway: Pathway, value: Typed, goal: Goal) -> Result<Expr> {
        let Goal { ty, modifier, context, form, at } = goal;
        Ok(match pathway {
            Pathway::Relabel => relabel(value.expr, ty, -1, form),
            Pathway::ViaIo => {
                Expr::CoerceViaIo(Box::new(CoerceViaIo { arg: value.expr, ty, form }))
            }
            Pathway::Function(function) => {
                let count = self.env.definitions.function(function)?.proargtypes.len();
                let is_explicit =
                    self.constant(Datum::Bool(context == Context::Explicit), BOOL, at)?.expr;
                let args = [value.expr, self.integer(modifier)?, is_explicit]
                    .into_iter()
                    .take(count)
                    .collect();
                Expr::Func(Box::new(call(function, ty, form, args)))
            }
            Pathway::EachElement => {
                let (source, source_modifier) =
                    self.base_with(value.ty, modifier_of(&value.expr))?;
                let each = placeholder(self.type_row(source)?.typelem, source_modifier, at);
                let element =
                    self.coerce(each, self.type_row(ty)?.typelem, modifier, context, form)?.expr;
                Expr::ArrayCoerce(Box::new(ArrayCoerceExpr {
                    arg: value.expr,
                    ty,
                    modifier: modifier_of(&element),
                    element,
                    form,
                }))
            }
        })
    }

    fn apply_modifier(&mut self, expr: Expr, goal: Goal) -> Result<Expr> {
        let Goal { ty, modifier, form, at, .. } = goal;
        if modifier == modifier_of(&expr) {
            return Ok(expr);
        }
        let element = self.element(ty)?;
        let sized = element.unwrap_or(ty);
        let cast = self
            .env
            .definitions
            .cast(sized, sized)?
            .filter(|it| modifier >= 0 && it.castfunc != Oid(0));
        match (cast, expr) {
            (Some(cast), expr) => {
                let pathway = if element.is_some() {
                    Pathway::EachElement
                } else {
                    Pathway::Function(cast.castfunc)
                };
                self.follow(pathway, Typed { expr, ty, at }, goal)
            }
            (None, Expr::Const(it)) => Ok(Expr::Const(Box::new(Const { modifier, ..*it }))),
            (None, Expr::Relabel(it)) => Ok(relabel(it.arg, ty, modifier, form)),
            (None, expr) => Ok(relabel(expr, ty, modifier, form)),
        }
    }

    /// Only a row whose fields can be seen becomes one of a composite type.
    fn convert_record(&mut self, record: Expr, goal: Goal) -> Result<Expr> {
        let Goal { ty, context, form, at, .. } = goal;
        let refusal = self.cannot_cast(RECORD, ty, at);
        let mut values = match record {
            Expr::Row(row) => {
                row.args.into_iter().map(|it| self.typed(it, at)).collect::<Result<Vec<_>>>()?
            }
            Expr::Var(var) if var.column == 0 => {
                let entry = self
                    .levels()
                    .nth(var.levels_up)
                    .and_then(|it| it.columns.get(var.entry.wrapping_sub(1)));
                let columns = entry.ok_or_else(|| refusal.clone())?.iter();
                columns
                    .filter(|it| !it.name.is_empty())
                    .map(|it| it.var(var.levels_up, at))
                    .collect()
            }
            _ => return Err(refusal),
        }
        .into_iter();
        let mut args = Vec::new();
        for (field, number) in self.fields_of_type(ty)?.unwrap_or_default().iter().zip(1..) {
            if field.name.is_empty() {
                args.push(self.null(INT4, at)?.expr);
                continue;
            }
            let Some(value) = values.next() else {
                return Err(refusal.with_hint("the input has too few columns"));
            };
            if !self.can_coerce(value.ty, field.ty, context)? {
                return Err(refusal.with_hint(format!(
                    "{} in column {number}",
                    self.cannot_cast(value.ty, field.ty, at)
                )));
            }
            args.push(self.coerce(value, field.ty, field.modifier, context, ImplicitCast)?.expr);
        }
        if values.next().is_some() {
            return Err(refusal.with_hint("the input has too many columns"));
        }
        Ok(Expr::Row(Box::new(RowExpr { args, ty, form, names: Vec::new() })))
    }
}

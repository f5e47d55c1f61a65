//! Calls: of a kernel, or of a function in SQL, whose body takes its place.

use std::sync::Arc;

use pgsluice_base::{ErrorInternals, ErrorKind, Result};
use pgsluice_catalog::records::{Function, Language};
use pgsluice_datum::{Body, Datum, Env, Field, Range, Ty, error};
use pgsluice_format::{Oid, type_oid};
use pgsluice_tree::{self as tree, CoercionForm, Command, Expr, FuncExpr, Query};

use super::expressions::with_modifier;
use super::{Translator, unsupported};
use crate::scalar::common_collation;
use crate::{Callee, Column, Kind, Plan, Rel, Scalar, SetCall, Subquery, SubqueryUse};

const SQL_LANGUAGE: Oid = Oid(14);

impl<'a> Translator<'a> {
    pub(super) fn function_expr(&mut self, expr: &'a FuncExpr) -> Result<Scalar> {
        let call = self.function_in_from(expr, None)?;
        self.set_aside_if_set(expr.function, call)
    }

    /// A set stays a call. `row_type` is what the query says that it returns.
    pub(super) fn function_in_from(
        &mut self,
        expr: &'a FuncExpr,
        row_type: Option<Ty>,
    ) -> Result<Scalar> {
        let args = self.arguments(expr.function, &expr.args)?;
        let is_cast = matches!(expr.form, CoercionForm::ExplicitCast | CoercionForm::ImplicitCast);
        let modifier = args
            .get(1)
            .and_then(Scalar::as_constant)
            .filter(|_| is_cast)
            .map_or(Ok(-1), Datum::int)?;
        let ty = row_type.map_or_else(|| self.ty(expr.ty), Ok)?;
        Ok(with_modifier(
            self.function_call(expr.function, args, ty, expr.is_variadic)?,
            modifier as i32,
        ))
    }

    /// In their order, with the defaults.
    pub(super) fn arguments(&mut self, function: Oid, given: &'a [Expr]) -> Result<Vec<Scalar>> {
        let is_named = given.iter().any(|arg| matches!(arg, Expr::NamedArg(_)));
        if !is_named && given.len() >= self.env.definitions.function(function)?.proargtypes.len() {
            return self.exprs(given);
        }
        // The binder sees each as a parameter, so that what it gives back needs none of our scopes.
        let values = self.exprs(given)?;
        let stand_in = |((id, arg), value): ((u32, &Expr), &Scalar)| {
            let parameter = Expr::Param(
                tree::Param { kind: tree::ParamKind::Extern, id, ty: value.ty.oid, modifier: -1 }
                    .into(),
            );
            match arg {
                Expr::NamedArg(named) => Expr::NamedArg(
                    tree::NamedArgExpr { arg: parameter, name: named.name.clone() }.into(),
                ),
                _ => parameter,
            }
        };
        let stand_ins: Vec<_> = (1..).zip(given).zip(&values).map(stand_in).collect();
        let all = pgsluice_bind::arguments(&self.env, function, &stand_ins)?;
        self.nested(values)?.exprs(&all)
    }

    /// A set in an expression becomes a column of a step below it.
    pub(super) fn set_aside_if_set(&mut self, function: Oid, call: Scalar) -> Result<Scalar> {
        if matches!(call.kind, Kind::Compare(..))
            || !self.env.definitions.function(function)?.proretset
        {
            return Ok(call);
        }
        let column = Column::like("set", &call);
        self.level(0)?.sets.push(SetCall { call, column: column.clone() });
        Ok(column.scalar())
    }

    pub(super) fn callee(
        &self,
        name: &str,
        body: Body,
        args: &[Scalar],
        ty: &Ty,
    ) -> Result<Callee> {
        let types = args.iter().map(|arg| arg.ty.clone()).collect();
        let site =
            self.env.site(types, ty.clone(), common_collation(args).unwrap_or_default().0)?;
        Ok(Callee { name: name.to_owned(), body, site, is_strict: false, is_volatile: false })
    }

    /// For syntax that a kernel with no row in `pg_proc` implements.
    pub(super) fn kernel_call(
        &self,
        kernel: &str,
        args: Vec<Scalar>,
        ty: Ty,
        is_strict: bool,
    ) -> Result<Scalar> {
        let Some(body) = self.env.kernels.get(kernel) else {
            return Ok(Scalar::failing(unsupported(kernel.replace(':', " of ")), ty));
        };
        let callee = Callee { is_strict, ..self.callee(kernel, body.clone(), &args, &ty)? };
        Ok(self.node(Kind::Call(callee.into()), ty, args))
    }

    pub(super) fn function_call(
        &mut self,
        oid: Oid,
        args: Vec<Scalar>,
        ty: Ty,
        is_variadic: bool,
    ) -> Result<Scalar> {
        let function = self.env.definitions.function(oid)?;
        let ty = if ty.oid.0 == type_oid::RECORD && ty.fields().is_none() {
            self.output_row(&function, &args)?.unwrap_or(ty)
        } else {
            ty
        };
        if let Some(body) = self.env.body_of(&function)? {
            let name =
                if function.prolang == SQL_LANGUAGE { &function.proname } else { &function.prosrc };
            let mut callee = self.callee(name, body, &args, &ty)?;
            (callee.is_strict, callee.is_volatile, callee.site.is_variadic) =
                (function.proisstrict, function.provolatile == b'v', is_variadic);
            return Ok(self.node(Kind::Call(callee.into()), ty, args));
        }
        let inlined = match function.prolang {
            SQL_LANGUAGE => self.inlined(&function, &args, &ty),
            _ => Err(self.no_kernel(&function)?),
        };
        match inlined {
            Err(error) if error.kind() != ErrorKind::Cancelled => {
                Ok(Scalar::failing(error.without_position(), ty))
            }
            other => other,
        }
    }

    pub(super) fn no_kernel(&self, function: &Function) -> Result<pgsluice_base::Error> {
        let definitions = &self.env.definitions;
        let types = function
            .proargtypes
            .iter()
            .map(|it| Ok(self.ty(*it)?.to_string()))
            .collect::<Result<Vec<_>>>()?;
        let error =
            unsupported(format_args!("function {}({})", function.proname, types.join(", ")));
        Ok(match function.prolang.0 {
            12 | 13 => error,
            _ => error.followed_by(format_args!(
                ": it is written in {}",
                definitions.records::<Language>()?.get(function.prolang)?.lanname
            )),
        })
    }

    /// What a polymorphic type stands for in a call with these arguments.
    pub(super) fn resolved(
        &self,
        declared: Oid,
        function: &Function,
        args: &[Scalar],
    ) -> Result<Ty> {
        let wanted = self.ty(declared)?;
        let family = |ty: &Ty| {
            let kind = ty
                .typname
                .strip_prefix("any")
                .filter(|kind| ty.typtype == b'p' && !kind.is_empty())?;
            Some(
                kind.strip_prefix("compatible")
                    .map_or((false, kind.to_owned()), |kind| (true, kind.to_owned())),
            )
        };
        let Some((is_compatible, wanted_kind)) = family(&wanted) else { return Ok(wanted) };
        let mut element = None;
        for (declared, arg) in function.proargtypes.iter().zip(args) {
            let Some((_, kind)) = family(&self.ty(*declared)?).filter(|it| it.0 == is_compatible)
            else {
                continue;
            };
            element = match kind.as_str() {
                _ if kind == wanted_kind => {
                    return Ok(if kind == "array" { arg.ty.base() } else { &arg.ty }.clone());
                }
                "array" => arg.ty.element().cloned(),
                "range" | "multirange" => Some(Range::subtype(&arg.ty)?.0.clone()),
                _ => Some(arg.ty.clone()),
            };
        }
        match (element, wanted_kind.as_str()) {
            (Some(element), "array") => self.env.definitions.array_of(&element),
            (Some(element), "" | "element" | "nonarray" | "enum") => Ok(element),
            _ => Ok(wanted),
        }
    }

    /// The row of its `OUT` parameters.
    fn output_row(&self, function: &Function, args: &[Scalar]) -> Result<Option<Ty>> {
        let mut fields = Vec::new();
        for (index, (mode, ty)) in
            function.proargmodes.iter().zip(&function.proallargtypes).enumerate()
        {
            if b"obt".contains(mode) {
                let name = function.proargnames.get(index).filter(|name| !name.is_empty());
                let name = name.cloned().unwrap_or_else(|| format!("column{}", fields.len() + 1));
                fields.push(Field::new(name, self.resolved(*ty, function, args)?));
            }
        }
        (fields.len() > 1).then(|| self.env.definitions.row_type(fields)).transpose()
    }

    fn body(&self, function: &Function, args: &[Scalar], ty: &Ty) -> Result<Query> {
        let refuse =
            |why: &str| unsupported(format_args!("function {}, which {why},", function.proname));
        let mut settings = (*self.env.settings).clone();
        for (name, value) in function.proconfig.iter().filter_map(|it| it.split_once('=')) {
            match name {
                "search_path" => settings.define(name, value),
                _ if self.env.kernels.get(&format!("check:{}", name.to_lowercase())).is_none()
                    && !name.contains('.') => {}
                _ => return Err(refuse(&format!("sets {name}"))),
            }
        }
        if self.inlining.contains(&function.oid) {
            return Err(refuse("calls itself"));
        }
        let query = match function
            .prosqlbody
            .as_deref()
            .map(|body| self.env.definitions.tree(body))
            .transpose()?
        {
            Some(tree::Body::Return(query)) => *query,
            Some(tree::Body::Atomic(mut queries)) => {
                queries
                    .pop()
                    .filter(|_| queries.is_empty())
                    .ok_or_else(|| refuse("is not one statement"))?
            }
            None => {
                let env = Env::new(
                    self.env.definitions.clone(),
                    self.env.kernels.clone(),
                    Arc::new(settings),
                    self.env.host.clone(),
                );
                let types: Vec<_> = function
                    .proargtypes
                    .iter()
                    .map(|it| Ok(self.resolved(*it, function, args)?.oid))
                    .collect::<Result<_>>()?;
                pgsluice_bind::function_body(&env, function, &types, ty.oid)
                    .map_err(|error| error.within(format_args!("function {}", function.proname)))?
            }
        };
        if query.command == Command::Select { Ok(query) } else { Err(refuse("writes")) }
    }

    fn inlined(&mut self, function: &Function, args: &[Scalar], ty: &Ty) -> Result<Scalar> {
        let (query, collation) = (self.body(function, args, ty)?, common_collation(args));
        self.with_values(args, Vec::new(), &mut |this, args| {
            let under_call = |arg: &Scalar| match collation
                .filter(|(it, _)| arg.ty.typcollation != Oid(0) && *it != arg.collation)
            {
                Some((collation, _)) => this
                    .folded(arg.replaced(Kind::Relabel, vec![arg.clone()]))
                    .changed(|node| node.collation = collation),
                None => arg.clone(),
            };
            let mut inner = this.nested(args.iter().map(under_call).collect())?;
            inner.inlining.push(function.oid);
            let Plan { rel, outputs } = inner.query(&query)?;
            let result = inner.result_of(function, outputs, ty)?;
            let has_all: Vec<_> = args
                .iter()
                .filter(|_| function.proisstrict)
                .map(|arg| this.not(this.is_null(arg)))
                .collect();
            let (call, conditions) = match rel {
                Rel::One if !function.proretset => (result, has_all),
                rel if function.proretset => (
                    this.run_for_each_call(rel.filtered(has_all), result, SubqueryUse::Set, ty),
                    Vec::new(),
                ),
                rel => (this.run_for_each_call(rel, result, SubqueryUse::FirstValue, ty), has_all),
            };
            let call = match this.test(Kind::And, conditions) {
                all if all.as_constant() == Some(&Datum::Bool(true)) => call,
                all => this.node(
                    Kind::Case,
                    call.ty.clone(),
                    vec![all, call.clone(), call.with_value(Datum::Null)],
                ),
            };
            let (collation, is_explicit) =
                collation.filter(|_| ty.typcollation != Oid(0)).unwrap_or((ty.typcollation, false));
            let call = if matches!(call.kind, Kind::Column(_)) {
                call.replaced(Kind::Relabel, vec![call.clone()])
            } else {
                call
            };
            Ok(call.changed(|node| {
                (node.modifier, node.collation, node.is_collation_explicit) =
                    (-1, collation, is_explicit)
            }))
        })
    }

    /// Unlike a subquery, a volatile function runs anew even if it needs nothing of the row.
    fn run_for_each_call(&self, rel: Rel, result: Scalar, usage: SubqueryUse, ty: &Ty) -> Scalar {
        let subquery = Subquery::new(Plan { rel, outputs: vec![result] });
        if !subquery.is_volatile || !subquery.parameters.is_empty() {
            return subquery.used_as(usage, ty.clone(), None);
        }
        let Plan { rel, outputs } = subquery.plan.clone();
        let rel = rel.filtered(vec![Column::plain("call", self.boolean.clone()).scalar()]);
        Subquery::new(Plan { rel, outputs })
            .used_as(usage, ty.clone(), None)
            .with_args(vec![self.truth(true)])
    }

    /// A stored body's columns are not yet of the result's types.
    fn result_of(&mut self, function: &Function, outputs: Vec<Scalar>, ty: &Ty) -> Result<Scalar> {
        let is_whole = |output: &Scalar| {
            !ty.is_row()
                || output.ty.is_row()
                    && ty.fields().is_none_or(|it| {
                        it.len() > 1 || output.ty.oid == ty.oid && ty.typrelid != Oid(0)
                    })
        };
        match (&outputs[..], ty.fields()) {
            _ if ty.is(type_oid::VOID) => Ok(Scalar::constant(Datum::Null, ty.clone())),
            ([output], _) if is_whole(output) => self.cast(output.clone(), ty, -1),
            (_, None) => self.row(ty.oid, &[], outputs),
            (_, Some(fields)) => {
                let live: Vec<_> = fields.iter().filter(|it| !it.is_dropped).collect();
                if live.len() != outputs.len() {
                    return Err(error!(
                        "42P13",
                        "return type mismatch in function {}", function.proname
                    ));
                }
                let values = outputs
                    .into_iter()
                    .zip(&live)
                    .map(|(value, field)| self.cast(value, &field.ty, field.modifier));
                let values = values.collect::<Result<_>>()?;
                let row = self.row(
                    ty.base().oid,
                    &live.iter().map(|it| it.name.clone()).collect::<Vec<_>>(),
                    values,
                )?;
                self.checked(row, ty)
            }
        }
    }

    pub(super) fn cast(&mut self, value: Scalar, ty: &Ty, modifier: i32) -> Result<Scalar> {
        if value.ty.oid == ty.oid && (modifier < 0 || modifier == value.modifier)
            || ty.oid.0 == type_oid::RECORD && value.ty.is_row()
        {
            return Ok(value);
        } else if value.ty.is(type_oid::UNKNOWN) {
            return Ok(self.via_text(value, ty.clone(), modifier));
        }
        let parameter = tree::Param {
            kind: tree::ParamKind::Extern,
            id: 1,
            ty: value.ty.oid,
            modifier: value.modifier,
        };
        let cast =
            pgsluice_bind::coerce(&self.env, Expr::Param(parameter.into()), ty.oid, modifier)?;
        self.nested(vec![value])?.expr(&cast)
    }
}

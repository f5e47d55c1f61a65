//! Calls of functions, and what only looks like one: casts and fields.

use pgsluice_base::{Error, Result};
use pgsluice_format::Oid;
use pgsluice_tree::{ArrayExpr, CoercionForm, Expr, FuncExpr, NamedArgExpr};

use super::lookup::{Candidate, Meaning};
use crate::ast::{self, Call};
use crate::binder::{Binder, Typed, types};
use crate::errors::{AMBIGUOUS_FUNCTION, MISMATCH, NO_FUNCTION, SYNTAX, WRONG_OBJECT, error, fail};
use crate::nodes;
use crate::typing::oids::ANY;
use crate::typing::{Choice, Context};

const MAX_ARGUMENTS: usize = 100;

/// A call whose function is found, and whose arguments have its types.
pub(super) struct Applied {
    pub function: Oid,
    pub ty: Oid,
    pub args: Vec<Expr>,
    pub is_variadic: bool,
    /// The latest call of a set-returning function before its arguments.
    pub outer_set: Option<usize>,
    pub at: usize,
}

impl Binder<'_> {
    pub(super) fn call(&mut self, call: &Call, at: usize) -> Result<Typed> {
        let (outer_set, name) = (self.level.set_call_at, &call.name[call.name.len() - 1]);
        if call.function_name(self.env.version()) != name {
            let name = vec![call.name[0].clone(), call.function_name(self.env.version()).into()];
            // Both take two arguments.
            let mut args = call.args.clone();
            args.resize(
                2,
                ast::Argument { name: None, value: ast::Expr::new(ast::ExprKind::Null, at) },
            );
            return self.call(&Call { name, args, is_sql_syntax: false, ..call.clone() }, at);
        }
        let may_aggregate = call.over.is_none()
            && self.env.definitions.functions_named(name)?.iter().any(|it| it.prokind == b'a');
        let sorted = call.order.iter().filter(|_| call.is_within_group).map(|it| &it.expr);
        self.level.open_aggregates += usize::from(may_aggregate);
        let mut args = self.exprs(call.args.iter().map(|it| &it.value).chain(sorted))?;
        self.level.open_aggregates -= usize::from(may_aggregate);
        if args.len() > MAX_ARGUMENTS {
            fail!(at, "54023", "cannot pass more than {MAX_ARGUMENTS} arguments to a function");
        }
        let names = argument_names(call)?;
        let choice = self.find_function(call, &args, &names, at)?;
        let (sqlstate, fault) = match choice {
            Choice::One(meaning) => return self.apply(meaning, call, args, outer_set, at),
            Choice::Nothing => (NO_FUNCTION, "does not exist"),
            Choice::Ambiguous => (AMBIGUOUS_FUNCTION, "is not unique"),
        };
        let error = error(
            at,
            sqlstate,
            format_args!("function {} {fault}", self.shown_call(call, &types(&args))),
        );
        let may_be_field = args.len() == 1
            && call.name.len() == 1
            && names.is_empty()
            && !call.is_variadic
            && decoration(call).is_none();
        if let Some(row) = args.pop().filter(|_| may_be_field && sqlstate == NO_FUNCTION)
            && let Ok(field) = self.field(row, name)?
        {
            return Ok(field);
        }
        Err(error.with_hint(match call.order.len() {
            2.. if !call.is_within_group => "perhaps you misplaced ORDER BY, which must follow all arguments of the aggregate",
            _ => "no one function matches the name and the arguments; you might need to add explicit type casts",
        }))
    }

    /// `row.name` is a field, or else `name(row)`.
    pub(super) fn field_or_call(&mut self, row: Typed, name: &str) -> Result<Option<Typed>> {
        let at = row.at;
        let args = match self.field(row, name)? {
            Ok(field) => return Ok(Some(field)),
            Err(row) => vec![row],
        };
        let call = Call { name: vec![name.into()], ..Call::default() };
        match self.find_function(&call, &args, &[], at)? {
            Choice::One(meaning) => {
                self.apply(meaning, &call, args, self.level.set_call_at, at).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub(super) fn shown_call(&self, call: &Call, types: &[Oid]) -> String {
        let shown = types.iter().enumerate().map(|(index, ty)| {
            match call.args.get(index).and_then(|it| it.name.as_ref()) {
                Some(name) => format!("{name} => {}", self.shown(*ty)),
                None => self.shown(*ty),
            }
        });
        format!("{}({})", call.name.join("."), shown.collect::<Vec<_>>().join(", "))
    }

    pub(super) fn apply(
        &mut self,
        meaning: Meaning,
        call: &Call,
        mut args: Vec<Typed>,
        outer_set: Option<usize>,
        at: usize,
    ) -> Result<Typed> {
        let candidate = match meaning {
            Meaning::Function(candidate) => candidate,
            Meaning::Cast(ty) => {
                refuse_decoration(call, at)?;
                return self.coerce(args.remove(0), ty, -1, Context::Explicit, CoercionForm::Call);
            }
        };
        let function = candidate.function.clone();
        match function.prokind {
            b'a' => return self.aggregate_call(&candidate, call, args, outer_set, at),
            b'w' => return self.window_call(&candidate, call, args, outer_set, at),
            b'p' => {
                fail!(at, WRONG_OBJECT, "{} is a procedure", self.shown_call(call, &types(&args)))
            }
            _ => refuse_decoration(call, at)?,
        }
        let Applied { ty, args, is_variadic, .. } =
            self.pass_arguments(&candidate, call, args, outer_set, at)?;
        if function.proretset {
            self.note_set_call(at)?;
        }
        let form = if call.is_sql_syntax { CoercionForm::SqlSyntax } else { CoercionForm::Call };
        Ok(Typed {
            expr: Expr::Func(Box::new(FuncExpr {
                is_variadic,
                ..nodes::call(function.oid, ty, form, args)
            })),
            ty,
            at,
        })
    }

    pub(super) fn note_set_call(&mut self, at: usize) -> Result<()> {
        self.level.set_call_at = Some(at);
        self.level.place.check_set_function(at)
    }

    pub(super) fn coerce_arguments(
        &mut self,
        args: Vec<Typed>,
        declared: &[Oid],
    ) -> Result<Vec<Expr>> {
        args.into_iter()
            .zip(declared)
            .map(|(arg, ty)| Ok(self.implicitly(arg, *ty)?.expr))
            .collect()
    }

    pub(super) fn pass_arguments(
        &mut self,
        candidate: &Candidate,
        call: &Call,
        args: Vec<Typed>,
        outer_set: Option<usize>,
        at: usize,
    ) -> Result<Applied> {
        let function = &candidate.function;
        let (mut actual, mut declared) = (types(&args), candidate.declared.clone());
        for (position, default) in self.defaults(function, &candidate.positions)? {
            actual.push(default.ty);
            declared.push(function.proargtypes[position]);
        }
        let mut declared =
            self.resolve_polymorphic(&actual, &declared, &[function.prorettype], at)?;
        let ty = declared.pop().unwrap_or_default();
        let mut is_variadic = call.is_variadic && function.provariadic != Oid(0);
        if let Some(last) = args.last().filter(|_| is_variadic && function.provariadic == ANY)
            && self.base_element(last.ty)?.is_none()
        {
            fail!(last.at, MISMATCH, "VARIADIC argument must be an array");
        }
        let mut args = self.coerce_arguments(args, &declared)?;
        if candidate.gathered > 0 && function.provariadic != ANY {
            let elements = args.split_off(args.len() - candidate.gathered);
            let ty = self.array_of(self.type_of(&elements[0])?, at)?;
            args.push(Expr::Array(Box::new(ArrayExpr {
                ty,
                elements,
                is_multidimensional: false,
            })));
            is_variadic = true;
        }
        let named = args.into_iter().enumerate().map(|(index, arg)| {
            match call.args.get(index).and_then(|it| it.name.clone()) {
                Some(name) => Expr::NamedArg(Box::new(NamedArgExpr { arg, name })),
                None => arg,
            }
        });
        Ok(Applied {
            function: function.oid,
            ty,
            args: named.collect(),
            is_variadic,
            outer_set,
            at,
        })
    }
}

fn argument_names(call: &Call) -> Result<Vec<&str>> {
    let mut names = Vec::new();
    for arg in &call.args {
        match arg.name.as_deref() {
            Some(name) if names.contains(&name) => {
                fail!(arg.value.at, SYNTAX, "argument name \"{name}\" used more than once")
            }
            Some(name) => names.push(name),
            None if names.is_empty() => {}
            None => fail!(arg.value.at, SYNTAX, "positional argument cannot follow named argument"),
        }
    }
    Ok(names)
}

/// The first part of the call that only an aggregate or a window function may have.
fn decoration(call: &Call) -> Option<&'static str> {
    let parts = [
        (call.is_star, "*"),
        (call.is_distinct, "DISTINCT"),
        (call.is_within_group, "WITHIN GROUP"),
        (!call.order.is_empty(), "ORDER BY"),
        (call.filter.is_some(), "FILTER"),
        (call.over.is_some(), "OVER"),
    ];
    parts.into_iter().find(|it| it.0).map(|it| it.1)
}

fn refuse_decoration(call: &Call, at: usize) -> Result<(), Error> {
    let Some(part) = decoration(call) else { return Ok(()) };
    match (part, call.name.join(".")) {
        ("*", name) => {
            fail!(at, WRONG_OBJECT, "{name}(*) specified, but {name} is not an aggregate function")
        }
        ("OVER", name) => fail!(
            at,
            WRONG_OBJECT,
            "OVER specified, but {name} is not a window function nor an aggregate function"
        ),
        (part, name) => {
            fail!(at, WRONG_OBJECT, "{part} specified, but {name} is not an aggregate function")
        }
    }
}

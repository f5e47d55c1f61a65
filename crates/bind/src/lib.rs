//! Internal to pgsluice, with no stable interface: PostgreSQL's SQL, from text to the typed tree.
//!
//! ```text
//!  script ─► statements ─► lexer ─► parser ─► ast ─► query, expression, typing ─► pgsluice_tree
//! ```
//!
//! 1. A query is bound to the tree that a server would store for a view of it.
//! 2. Names are resolved among all that the cluster defines, whether it is implemented here or not.
//! 3. Collations are not derived. Only columns of relations, constants and `COLLATE` have theirs.

#![forbid(unsafe_code)]

pub mod ast;
mod binder;
mod errors;
mod expression;
mod function_body;
pub mod keywords;
mod lexer;
pub mod meanings;
mod nodes;
mod parser;
mod place;
mod query;
mod scope;
mod script;
mod typing;
mod walk;

use pgsluice_base::Result;
use pgsluice_datum::Env;
use pgsluice_format::Oid;
use pgsluice_tree::{CoercionForm, Expr, Query};

pub use crate::ast::{Direction, Select, Statement, TransactionModes, TypeName};
use crate::binder::Binder;
use crate::errors::{MISMATCH, SYNTAX, error, fail};
pub use crate::function_body::function_body;
pub use crate::parser::parse;
use crate::place::Place;
pub use crate::script::{Splitter, split, substitute};
use crate::typing::Context;

/// A parameter whose type is `Oid(0)`, or that the list lacks, gets the type that its use implies.
pub fn query(env: &Env, select: &Select, parameters: &mut Vec<Oid>) -> Result<Query> {
    let mut binder = Binder::new(env);
    (binder.parameters, binder.infers_parameters) = (parameters.clone(), true);
    let mut query = binder.select(select, query::Role::Plain)?.query;
    *parameters = binder.settle_parameters(&mut query)?;
    Ok(query)
}

/// An argument of `EXECUTE`.
pub fn expression(env: &Env, expr: &ast::Expr, target: Option<Oid>) -> Result<Expr> {
    let mut binder = Binder::new(env);
    let value = binder.expr_in(Place::Execute, expr)?;
    let Some(target) = target else { return Ok(binder.known(value)?.expr) };
    if !binder.can_coerce(value.ty, target, Context::Assignment)? {
        let (given, wanted) = (binder.shown(value.ty), binder.shown(target));
        let message =
            format!("parameter of type {given} cannot be coerced to the expected type {wanted}");
        return Err(error(expr.at, MISMATCH, message).with_hint("rewrite or cast the expression"));
    }
    Ok(binder.coerce(value, target, -1, Context::Assignment, CoercionForm::ImplicitCast)?.expr)
}

/// The type, and its modifier.
pub fn type_name(env: &Env, name: &TypeName) -> Result<(Oid, i32)> {
    Binder::new(env).type_name(name)
}

/// As the input of `regtype` reads it.
pub fn parse_type(env: &Env, text: &str) -> Result<(Oid, i32)> {
    let name =
        if text.trim_ascii().is_empty() { None } else { Some(parser::parse_type_name(text)?) };
    match name.filter(|it| !it.is_set) {
        Some(name) => type_name(env, &name),
        None => fail!(0, SYNTAX, "invalid type name \"{text}\""),
    }
}

/// An explicit cast.
pub fn coerce(env: &Env, expr: Expr, to: Oid, modifier: i32) -> Result<Expr> {
    let mut binder = Binder::new(env);
    let value = binder.typed(expr, 0)?;
    Ok(binder.cast(value, to, modifier)?.expr)
}

/// The type of any node, and its modifier.
pub fn expr_type(env: &Env, expr: &Expr) -> Result<(Oid, i32)> {
    Ok((Binder::new(env).type_of(expr)?, typing::modifier_of(expr)))
}

/// A call's arguments in the order of the function's parameters, with the defaults of those left out.
pub fn arguments(env: &Env, function: Oid, args: &[Expr]) -> Result<Vec<Expr>> {
    let function = env.definitions.function(function)?;
    let is_named = |arg: &Expr| matches!(arg, Expr::NamedArg(_));
    if args.len() >= function.proargtypes.len() && !args.iter().any(is_named) {
        return Ok(args.to_vec());
    }
    Binder::new(env).complete_arguments(&function, args)
}

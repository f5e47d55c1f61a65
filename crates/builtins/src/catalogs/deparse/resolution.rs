//! What the parser would make of a bare name, and the types and collations of expressions.

use pgsluice_bind::{expr_type, meanings};
use pgsluice_datum::Field;
use pgsluice_datum::prelude::*;
use pgsluice_ddl::trees::conversion;
use pgsluice_format::catalog::DEFAULT_COLLATION;
use pgsluice_tree::{Expr, with_stack};

use super::numbered;
use crate::catalogs::NONE;
use crate::catalogs::names::Kind;

pub(in crate::catalogs) fn type_of(env: &Env, expr: &Expr) -> Result<Oid> {
    expr.ty().map_or_else(|| Ok(expr_type(env, expr)?.0), Ok)
}

/// Of an index's or a partition's key. Zero if its type has none.
pub(in crate::catalogs) fn collation_of(env: &Env, expr: &Expr) -> Result<Oid> {
    let usual = env.definitions.type_row(type_of(env, expr)?)?.typcollation;
    let or_usual = |collation: Oid| if collation == NONE { usual } else { collation };
    let inputs: Vec<&Expr> = match expr {
        _ if usual == NONE => return Ok(NONE),
        Expr::CoerceToDomain(_) if usual != DEFAULT_COLLATION => return Ok(usual),
        Expr::Var(it) => return Ok(it.collation),
        Expr::Const(it) => return Ok(it.collation),
        Expr::Collate(it) => return Ok(it.collation),
        Expr::Func(it) => return Ok(or_usual(it.input_collation)),
        Expr::Op(it) | Expr::NullIf(it) => return Ok(or_usual(it.input_collation)),
        Expr::FieldSelect(it) => {
            let row = env.definitions.ty(type_of(env, &it.arg)?)?;
            return Ok(numbered::<Field>(row.fields().unwrap_or_default(), it.field as usize)
                .map_or(usual, |it| it.collation));
        }
        Expr::Array(it) => it.elements.iter().collect(),
        Expr::Coalesce(it) => it.args.iter().collect(),
        Expr::MinMax(it) => it.args.iter().collect(),
        Expr::Case(it) => it.arms.iter().map(|arm| &arm.result).chain([&it.otherwise]).collect(),
        Expr::Subscript(it) => vec![&it.container],
        _ => Vec::from_iter(conversion(expr).map(|cast| cast.arg)),
    };
    let mut strongest = (false, false, NONE);
    for input in inputs {
        let collation = with_stack(|| collation_of(env, input))?;
        if collation != NONE {
            strongest = strongest.max((
                matches!(input, Expr::Collate(_)),
                collation != DEFAULT_COLLATION,
                collation,
            ));
        }
    }
    Ok(or_usual(strongest.2))
}

/// With its schema, unless a call with arguments of these types would find it anyway.
pub(in crate::catalogs) fn function_name(env: &Env, oid: Oid, types: &[Oid]) -> Result<String> {
    let own = Kind::Function.get(env, oid)?;
    Kind::Function.spell(
        env,
        &own,
        meanings::function(env, &own.name, types, &[], false)? == Some(oid),
    )
}

/// Likewise for an operator, with one operand or two.
pub(in crate::catalogs) fn operator_name(env: &Env, oid: Oid, types: &[Oid]) -> Result<String> {
    let own = Kind::Operator.get(env, oid)?;
    if meanings::operator(env, &own.name, types)? == Some(oid) {
        return Ok(own.name);
    }
    Ok(format!("OPERATOR({})", Kind::Operator.spell(env, &own, false)?))
}

//! `JSON_EXISTS`, `JSON_QUERY` and `JSON_VALUE`, which `JSON_TABLE` is made of too.

use pgsluice_base::Result;
use pgsluice_datum::Datum;
use pgsluice_tree::{
    CoercionForm, Expr, JsonBehavior, JsonBehaviorKind, JsonExpr, JsonOperation, JsonReturning,
    JsonWrapper,
};

use super::json::{NO_FORMAT, Use, returning};
use crate::ast::{self, JsonQuery, JsonValue};
use crate::binder::{Binder, Typed};
use crate::errors::{CANNOT_COERCE, MISMATCH, SYNTAX, UNSUPPORTED, fail};
use crate::nodes::placeholder;
use crate::typing::Context;
use crate::typing::oids::{BOOL, BYTEA, INT4, JSON, JSONB, JSONPATH, TEXT, UNKNOWN};
use crate::walk::has_local_vars;

impl Binder<'_> {
    /// A column of `JSON_TABLE` has a name, and no document but its row.
    pub fn json_query(
        &mut self,
        document: Option<&JsonValue>,
        passing: &[(JsonValue, String)],
        query: &JsonQuery,
        column: Option<&str>,
    ) -> Result<JsonExpr> {
        use JsonBehaviorKind::{
            Default, EmptyArray, EmptyObject, Error, False, Null, True, Unknown,
        };
        let JsonQuery { operation, wrapper, .. } = *query;
        let (ty, usual, allowed): (_, _, &[_]) = match operation {
            JsonOperation::Exists => (BOOL, False, &[Error, True, False, Unknown]),
            JsonOperation::Query => (JSONB, Null, &[Error, Null, EmptyArray, EmptyObject, Default]),
            JsonOperation::Value => (TEXT, Null, &[Error, Null, Default]),
            JsonOperation::Table => (JSONB, EmptyArray, &[Error, EmptyArray]),
        };
        for (behavior, event) in [(&query.on_empty, "EMPTY"), (&query.on_error, "ERROR")] {
            if let Some(behavior) = behavior.as_ref().filter(|it| !allowed.contains(&it.kind)) {
                let column = column.map(|it| format!(" for column \"{it}\"")).unwrap_or_default();
                fail!(behavior.at, SYNTAX, "invalid ON {event} behavior{column}");
            }
        }
        if query.omits_quotes == Some(true)
            && matches!(wrapper, JsonWrapper::Conditional | JsonWrapper::Unconditional)
        {
            fail!(
                query.path.at,
                SYNTAX,
                "SQL/JSON QUOTES behavior must not be specified when WITH WRAPPER is used"
            );
        }
        let returning =
            self.query_output(query, JsonReturning { format: NO_FORMAT, ..returning(ty) })?;
        let (format, document) = match document {
            Some(it) => (it.format.clone(), self.json_value(it, Use::Document(JSONB))?.expr),
            None => (NO_FORMAT, placeholder(JSONB, -1, 0).expr),
        };
        let path = self.expr(&query.path)?;
        if !self.can_coerce(path.ty, JSONPATH, Context::Explicit)? {
            fail!(
                path.at,
                MISMATCH,
                "JSON path expression must be of type jsonpath, not of type {}",
                self.shown(path.ty)
            );
        }
        let can_be_empty = matches!(operation, JsonOperation::Query | JsonOperation::Value);
        Ok(JsonExpr {
            operation,
            document,
            format,
            wrapper,
            path: self
                .coerce(path, JSONPATH, -1, Context::Explicit, CoercionForm::ImplicitCast)?
                .expr,
            passing_names: passing.iter().map(|it| it.1.clone()).collect(),
            passing: passing
                .iter()
                .map(|it| Ok(self.json_value(&it.0, Use::Variable)?.expr))
                .collect::<Result<_>>()?,
            on_empty: can_be_empty
                .then(|| self.json_behavior(query.on_empty.as_ref(), usual, &returning))
                .transpose()?,
            on_error: Some(self.json_behavior(query.on_error.as_ref(), usual, &returning)?),
            omits_quotes: operation == JsonOperation::Value || query.omits_quotes == Some(true),
            returning,
        })
    }

    fn query_output(&self, query: &JsonQuery, usual: JsonReturning) -> Result<JsonReturning> {
        let Some(output) = &query.output else { return Ok(usual) };
        let (at, has_format, is_value) =
            (output.ty.at, output.format != NO_FORMAT, query.operation == JsonOperation::Value);
        if has_format && is_value {
            fail!(at, SYNTAX, "cannot specify FORMAT JSON in RETURNING clause of JSON_VALUE()");
        }
        let returning = self.json_output(output)?;
        if has_format
            && ![BYTEA, JSON, JSONB].contains(&returning.ty)
            && !self.is_string(returning.ty)?
        {
            fail!(at, UNSUPPORTED, "cannot use JSON format with non-string output types");
        }
        Ok(if is_value { JsonReturning { format: NO_FORMAT, ..returning } } else { returning })
    }

    /// A null or a `jsonb` is left to be converted as a result is.
    fn json_behavior(
        &mut self,
        written: Option<&ast::JsonBehavior>,
        usual: JsonBehaviorKind,
        returning: &JsonReturning,
    ) -> Result<JsonBehavior> {
        let (kind, at, ty) =
            (written.map_or(usual, |it| it.kind), written.map_or(0, |it| it.at), returning.ty);
        let value = match (kind, written.and_then(|it| it.value.as_ref())) {
            (JsonBehaviorKind::Error, _) => return Ok(JsonBehavior { kind, value: None }),
            (_, Some(value)) => self.json_default(value)?,
            (JsonBehaviorKind::EmptyArray, _) => self.literal("[]", JSONB, at)?,
            (JsonBehaviorKind::EmptyObject, _) => self.literal("{}", JSONB, at)?,
            (JsonBehaviorKind::True | JsonBehaviorKind::False, _) => {
                self.constant(Datum::Bool(kind == JsonBehaviorKind::True), BOOL, at)?
            }
            _ => self.null(INT4, at)?,
        };
        let context = if b"SV".contains(&self.type_row(ty)?.typcategory) {
            Context::Assignment
        } else {
            Context::Explicit
        };
        let value = match value.ty {
            _ if value.ty == ty || matches!(&value.expr, Expr::Const(it) if it.datum.is_none()) => {
                value
            }
            JSONB => value,
            BOOL if self.base(ty)? != INT4 => self.literal(
                if kind == JsonBehaviorKind::True { "true" } else { "false" },
                JSONB,
                at,
            )?,
            given if given != UNKNOWN && !self.can_coerce(given, ty, context)? => {
                fail!(
                    at,
                    CANNOT_COERCE,
                    "cannot cast behavior expression of type {} to {}",
                    self.shown(given),
                    self.shown(ty)
                )
            }
            _ => self.coerce(value, ty, returning.modifier, context, CoercionForm::ExplicitCast)?,
        };
        Ok(JsonBehavior { kind, value: Some(value.expr) })
    }

    fn json_default(&mut self, expr: &ast::Expr) -> Result<Typed> {
        let outer_set = self.level.set_call_at;
        let mut value = self.expr(expr)?;
        if !is_plain_value(&value.expr) {
            fail!(
                expr.at,
                MISMATCH,
                "can only specify a constant, non-aggregate function, or operator expression for DEFAULT"
            );
        } else if has_local_vars(&mut value.expr)? {
            fail!(expr.at, MISMATCH, "DEFAULT expression must not contain column references");
        } else if self.level.set_call_at != outer_set {
            fail!(expr.at, MISMATCH, "DEFAULT expression must not return a set");
        }
        Ok(value)
    }
}

fn is_plain_value(mut expr: &Expr) -> bool {
    loop {
        expr = match expr {
            Expr::CoerceViaIo(it) => &it.arg,
            Expr::CoerceToDomain(it) => &it.arg,
            Expr::ArrayCoerce(it) => &it.arg,
            Expr::ConvertRowtype(it) => &it.arg,
            Expr::Relabel(it) => &it.arg,
            Expr::Collate(it) => &it.arg,
            _ => return matches!(expr, Expr::Const(_) | Expr::Func(_) | Expr::Op(_)),
        }
    }
}

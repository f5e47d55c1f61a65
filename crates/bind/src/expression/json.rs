//! The constructors of SQL/JSON, its aggregates and `IS JSON`.

use pgsluice_base::Result;
use pgsluice_datum::PG_CATALOG;
use pgsluice_format::Oid;
use pgsluice_tree::{
    Alias, CoercionForm, EntrySource, Expr, JsonConstructorExpr, JsonConstructorKind, JsonEncoding,
    JsonFormat, JsonFormatKind, JsonIsPredicate, JsonReturning, JsonValueExpr, SubLinkKind,
};

use super::call::Applied;
use crate::ast::{
    self, Call, ExprKind, FromItem, Json, JsonOptions, JsonOutput, JsonValue, Select, Source,
};
use crate::binder::{Binder, Typed, exprs};
use crate::errors::{MISMATCH, SYNTAX, UNSUPPORTED, fail};
use crate::nodes::{call, condition};
use crate::typing::Context;
use crate::typing::oids::{BYTEA, JSON, JSONB, NAME, TEXT, UNKNOWN};

pub(crate) const NO_FORMAT: JsonFormat =
    JsonFormat { kind: JsonFormatKind::Default, encoding: JsonEncoding::Default };

/// What a value is converted to where it has no `FORMAT`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    /// It stays as it is.
    Member,
    /// It is JSON's text.
    Text,
    /// It is cast to this type.
    Document(Oid),
    /// A scalar stays, and anything else becomes `jsonb`.
    Variable,
}

pub(super) fn returning(ty: Oid) -> JsonReturning {
    let kind = if ty == JSONB { JsonFormatKind::Jsonb } else { JsonFormatKind::Json };
    JsonReturning { format: JsonFormat { kind, ..NO_FORMAT }, ty, modifier: -1 }
}

impl Binder<'_> {
    pub(super) fn json(&mut self, json: &Json, at: usize) -> Result<Typed> {
        let plain = JsonOptions::default();
        let (kind, args, options) = match json {
            Json::Object(pairs, options) => {
                let pairs = pairs.iter().map(|(key, value)| {
                    Ok([self.expr(key)?, self.json_value(value, Use::Member)?])
                });
                (
                    JsonConstructorKind::Object,
                    pairs.collect::<Result<Vec<_>>>()?.into_flattened(),
                    options,
                )
            }
            Json::Array(items, options) => (
                JsonConstructorKind::Array,
                items.iter().map(|it| self.json_value(it, Use::Member)).collect::<Result<_>>()?,
                options,
            ),
            Json::Parse(value, options) if options.has_unique_keys => {
                let text = self.json_text(&value.expr, &value.format)?;
                if text.ty != TEXT {
                    fail!(at, MISMATCH, "cannot use non-string types with WITH UNIQUE KEYS clause");
                }
                (JsonConstructorKind::Parse, vec![text], options)
            }
            Json::Parse(value, options) => (
                JsonConstructorKind::Parse,
                vec![self.json_value(value, Use::Document(JSON))?],
                options,
            ),
            Json::Scalar(value) => (
                JsonConstructorKind::Scalar,
                vec![self.expr(value).and_then(|it| self.known(it))?],
                &plain,
            ),
            Json::Serialize(value, options) => {
                (JsonConstructorKind::Serialize, vec![self.json_value(value, Use::Text)?], options)
            }
            Json::Aggregate { key, value, options, call } => {
                return self.json_aggregate(key.as_ref(), value, options, call, at);
            }
            Json::ArrayQuery(select, format, options) => {
                return self.json_array_query(select, format, options, at);
            }
            Json::Is { arg, item, has_unique_keys } => {
                let Typed { expr: arg, ty, .. } = self.json_text(arg, &NO_FORMAT)?;
                if ![TEXT, JSON, JSONB].contains(&ty) {
                    fail!(at, MISMATCH, "cannot use type {} in IS JSON predicate", self.shown(ty));
                }
                return Ok(condition(
                    Expr::JsonIs(Box::new(JsonIsPredicate {
                        arg,
                        item: *item,
                        has_unique_keys: *has_unique_keys,
                    })),
                    at,
                ));
            }
            Json::Query { document, passing, query } => {
                return self
                    .json_query(Some(document), passing, query, None)
                    .and_then(|it| self.typed(Expr::Json(Box::new(it)), at));
            }
        };
        let returning = self.constructor_output(kind, &args, options, at)?;
        Ok(constructor(kind, exprs(args), None, returning, options, at))
    }

    fn constructor_output(
        &self,
        kind: JsonConstructorKind,
        args: &[Typed],
        options: &JsonOptions,
        at: usize,
    ) -> Result<JsonReturning> {
        let Some(output) = &options.output else {
            return Ok(returning(match kind {
                JsonConstructorKind::Serialize => TEXT,
                JsonConstructorKind::Parse | JsonConstructorKind::Scalar => JSON,
                _ if args.iter().any(|it| it.ty == JSONB) => JSONB,
                _ => JSON,
            }));
        };
        let returning = self.json_output(output)?;
        let (ty, made) = (
            returning.ty,
            if returning.format.kind == JsonFormatKind::Jsonb { JSONB } else { JSON },
        );
        if kind == JsonConstructorKind::Serialize && ty != BYTEA && !self.is_string(ty)? {
            fail!(
                at,
                MISMATCH,
                "cannot use type {} in RETURNING clause of JSON_SERIALIZE()",
                self.shown(ty)
            );
        } else if ty != BYTEA && !self.can_coerce(made, ty, Context::Assignment)? {
            return Err(self.cannot_cast(made, ty, at));
        }
        Ok(returning)
    }

    pub(super) fn json_output(&self, output: &JsonOutput) -> Result<JsonReturning> {
        let (at, (ty, modifier)) = (output.ty.at, self.type_name(&output.ty)?);
        if output.ty.is_set || self.type_row(ty)?.typtype == b'p' {
            fail!(
                at,
                UNSUPPORTED,
                "returning {} is not supported in SQL/JSON functions",
                if output.ty.is_set { "SETOF types" } else { "pseudo-types" }
            );
        }
        match output.format {
            NO_FORMAT => Ok(JsonReturning { modifier, ..returning(ty) }),
            JsonFormat { encoding, .. } if encoding != JsonEncoding::Default && ty != BYTEA => {
                fail!(at, UNSUPPORTED, "cannot set JSON encoding for non-bytea output types")
            }
            JsonFormat { encoding: JsonEncoding::Utf16 | JsonEncoding::Utf32, .. } => {
                fail!(at, UNSUPPORTED, "unsupported JSON encoding")
            }
            _ => Ok(JsonReturning { format: output.format.clone(), ty, modifier }),
        }
    }

    fn built_in_function(&self, name: &str, at: usize) -> Result<Oid> {
        match self
            .env
            .definitions
            .functions_named(name)?
            .iter()
            .find(|it| it.pronamespace == PG_CATALOG)
        {
            Some(function) => Ok(function.oid),
            None => fail!(
                at,
                UNSUPPORTED,
                "this needs the function {name}, which PostgreSQL {} lacks",
                self.env.version()
            ),
        }
    }

    fn decoded(&mut self, bytes: Typed, format: &JsonFormat) -> Result<Typed> {
        let name = match format.encoding {
            JsonEncoding::Default | JsonEncoding::Utf8 => "UTF8",
            JsonEncoding::Utf16 => "UTF16",
            JsonEncoding::Utf32 => "UTF32",
        };
        let (at, args) = (bytes.at, vec![bytes.expr, self.literal(name, NAME, bytes.at)?.expr]);
        Ok(Typed {
            expr: Expr::Func(Box::new(call(
                self.built_in_function("convert_from", at)?,
                TEXT,
                CoercionForm::Call,
                args,
            ))),
            ty: TEXT,
            at,
        })
    }

    /// Strings and bytes become text.
    fn json_text(&mut self, expr: &ast::Expr, format: &JsonFormat) -> Result<Typed> {
        let value = self.expr(expr)?;
        if value.ty == BYTEA {
            let text = self.duplicate(&value).and_then(|it| self.decoded(it, format))?;
            return Ok(formatted(value, text, format));
        } else if format.encoding != JsonEncoding::Default {
            fail!(
                expr.at,
                UNSUPPORTED,
                "cannot use JSON FORMAT ENCODING clause for non-bytea input types"
            );
        }
        if value.ty == UNKNOWN || self.is_string(value.ty)? {
            self.implicitly(value, TEXT)
        } else {
            Ok(value)
        }
    }

    pub(super) fn json_value(&mut self, value: &JsonValue, purpose: Use) -> Result<Typed> {
        use crate::typing::oids::{
            BOOL, DATE, FLOAT4, FLOAT8, INT2, INT4, INT8, NUMERIC, TIME, TIMESTAMP, TIMESTAMPTZ,
            TIMETZ,
        };
        let raw = self.expr(&value.expr).and_then(|it| self.known(it))?;
        let (ty, at, has_format) = (raw.ty, raw.at, value.format != NO_FORMAT);
        if value.format.encoding != JsonEncoding::Default && ty != BYTEA {
            fail!(at, MISMATCH, "JSON ENCODING clause is only allowed for bytea input type");
        }
        let is_string = self.is_string(ty)?;
        let is_scalar = is_string
            || matches!(
                ty,
                BOOL | NUMERIC
                    | INT2
                    | INT4
                    | INT8
                    | FLOAT4
                    | FLOAT8
                    | DATE
                    | TIME
                    | TIMETZ
                    | TIMESTAMP
                    | TIMESTAMPTZ
            );
        let target = match purpose {
            Use::Document(target) => target,
            Use::Variable if !has_format && !is_scalar => JSONB,
            Use::Member | Use::Variable if !has_format => ty,
            _ if ty == JSON || ty == JSONB => ty,
            Use::Member | Use::Text if ty != BYTEA && !is_string => {
                fail!(
                    at,
                    MISMATCH,
                    "cannot use non-string types with {} FORMAT JSON clause",
                    if has_format { "explicit" } else { "implicit" }
                )
            }
            _ => JSON,
        };
        if target == ty {
            return Ok(raw);
        }
        let mut source = self.duplicate(&raw)?;
        if ty == BYTEA && (has_format || target == JSON) {
            source = self.decoded(source, &value.format)?;
        }
        let converted = if purpose == Use::Variable
            && !self.can_coerce(source.ty, target, Context::Explicit)?
        {
            let function =
                self.built_in_function(if target == JSON { "to_json" } else { "to_jsonb" }, at)?;
            Typed {
                expr: Expr::Func(Box::new(call(
                    function,
                    target,
                    CoercionForm::Call,
                    vec![source.expr],
                ))),
                ty: target,
                at,
            }
        } else {
            self.cast(source, target, -1)?
        };
        Ok(formatted(raw, converted, &value.format))
    }

    fn json_aggregate(
        &mut self,
        key: Option<&ast::Expr>,
        value: &JsonValue,
        options: &JsonOptions,
        call: &Call,
        at: usize,
    ) -> Result<Typed> {
        let outer_set = self.level.set_call_at;
        let mut args = self.exprs(key)?;
        args.push(self.json_value(value, Use::Member)?);
        let kind = if key.is_some() {
            JsonConstructorKind::ObjectAgg
        } else {
            JsonConstructorKind::ArrayAgg
        };
        let returning = self.constructor_output(kind, &args, options, at)?;
        let is_binary = returning.format.kind == JsonFormatKind::Jsonb;
        let parts = [
            ("json", true),
            ("b", is_binary),
            ("_object", key.is_some()),
            ("_agg", true),
            ("_unique", options.has_unique_keys),
            ("_strict", options.omits_nulls),
        ];
        let function = self.built_in_function(
            &parts.iter().filter(|it| it.1).map(|it| it.0).collect::<String>(),
            at,
        )?;
        let applied = Applied {
            function,
            ty: if is_binary { JSONB } else { JSON },
            args: exprs(args),
            is_variadic: false,
            outer_set,
            at,
        };
        let call = match &call.over {
            Some(window) => self.window_function(applied, call, window)?,
            None => self.aggregate(applied, call, 'n')?,
        };
        Ok(constructor(kind, Vec::new(), Some(call.expr), returning, options, at))
    }

    /// It is `JSON_ARRAYAGG` over the query's one column.
    fn json_array_query(
        &mut self,
        select: &Select,
        format: &JsonFormat,
        options: &JsonOptions,
        at: usize,
    ) -> Result<Typed> {
        let value = JsonValue {
            expr: ast::Expr::new(ExprKind::Column(vec!["q".into(), "a".into()]), at),
            format: format.clone(),
        };
        let aggregate =
            Json::Aggregate { key: None, value, options: options.clone(), call: Call::default() };
        let alias = Some(Alias { name: "q".into(), columns: vec!["a".into()] });
        let from = FromItem {
            source: Source::Subquery(Box::new(select.clone())),
            alias,
            is_lateral: false,
            at,
        };
        let outer =
            Select::of(vec![ast::Expr::new(ExprKind::Json(Box::new(aggregate)), at)], from, at);
        let value = self.sublink(SubLinkKind::Scalar, None, &outer, at)?;
        let is_wide = |source: &EntrySource| matches!(source, EntrySource::Subquery(it) if it.targets.iter().filter(|it| !it.is_junk).count() > 1);
        if matches!(&value.expr, Expr::SubLink(it) if it.query.range_table.iter().any(|it| is_wide(&it.source)))
        {
            fail!(at, SYNTAX, "subquery must return only one column");
        }
        Ok(value)
    }
}

fn formatted(raw: Typed, converted: Typed, format: &JsonFormat) -> Typed {
    let node =
        JsonValueExpr { raw: raw.expr, formatted: Some(converted.expr), format: format.clone() };
    Typed { expr: Expr::JsonValue(Box::new(node)), ..converted }
}

fn constructor(
    kind: JsonConstructorKind,
    args: Vec<Expr>,
    call: Option<Expr>,
    returning: JsonReturning,
    options: &JsonOptions,
    at: usize,
) -> Typed {
    let (ty, JsonOptions { omits_nulls, has_unique_keys, .. }) = (returning.ty, options);
    let node = JsonConstructorExpr {
        kind,
        args,
        call,
        returning,
        omits_nulls: *omits_nulls,
        has_unique_keys: *has_unique_keys,
    };
    Typed { expr: Expr::JsonConstructor(Box::new(node)), ty, at }
}

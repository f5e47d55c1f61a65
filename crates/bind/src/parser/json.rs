//! The syntax of SQL/JSON.

use pgsluice_base::Result;
use pgsluice_tree::{
    JsonBehaviorKind, JsonEncoding, JsonFormat, JsonFormatKind, JsonOperation, JsonWrapper,
};

use super::{Parser, built_in};
use crate::ast::{
    Call, Expr, ExprKind, Json, JsonBehavior, JsonColumn, JsonOptions, JsonOutput, JsonQuery,
    JsonRows, JsonTable, JsonValue,
};
use crate::errors::{BAD_VALUE, UNSUPPORTED, fail};
use crate::lexer::Kind;

impl Parser<'_> {
    /// What stands in the parentheses after `word`.
    pub(super) fn json_function(&mut self, word: &str, at: usize) -> Result<Expr> {
        let is_empty = self.is(")") || self.is("returning");
        let json = match word {
            "json" => Json::Parse(
                self.json_value()?,
                JsonOptions { has_unique_keys: self.has_unique_keys(), ..JsonOptions::default() },
            ),
            "json_scalar" => Json::Scalar(self.expr()?),
            "json_serialize" => Json::Serialize(self.json_value()?, self.only_output()?),
            "json_array" if is_empty => Json::Array(Vec::new(), self.json_options(false)?),
            "json_array"
                if self.is_query(0)
                    && !(self.is("(")
                        && self.past_brackets(0).is_some_and(|it| self.word(it) == ")")) =>
            {
                Json::ArrayQuery(
                    Box::new(self.select()?),
                    self.json_format()?,
                    JsonOptions { omits_nulls: true, ..self.only_output()? },
                )
            }
            "json_array" => Json::Array(self.list(Self::json_value)?, self.json_options(false)?),
            "json_object" if is_empty => Json::Object(Vec::new(), self.only_output()?),
            "json_object" => {
                let first = self.argument()?;
                if first.name.is_some() || self.is(",") || self.is(")") {
                    let call = Call {
                        name: built_in(word),
                        args: self.more_arguments(first)?,
                        ..Call::default()
                    };
                    return Ok(Expr::new(ExprKind::Call(call), at));
                }
                let mut pairs = vec![(first.value, self.member_value()?)];
                pairs
                    .extend(self.list_after(",", |this| Ok((this.expr()?, this.member_value()?)))?);
                Json::Object(pairs, self.json_options(true)?)
            }
            _ => {
                let (document, path, passing) =
                    (self.json_value()?, self.expr_after(",")?, self.passing()?);
                let (operation, output) = match word {
                    "json_exists" => (JsonOperation::Exists, None),
                    "json_query" => (JsonOperation::Query, self.json_output()?),
                    _ => (JsonOperation::Value, self.json_output()?),
                };
                let has_wrapper = operation == JsonOperation::Query;
                Json::Query {
                    document,
                    passing,
                    query: self.json_query(operation, path, output, has_wrapper)?,
                }
            }
        };
        Ok(Expr::new(ExprKind::Json(Box::new(json)), at))
    }

    pub(super) fn json_aggregate(&mut self) -> Result<Expr> {
        let at = self.at();
        let is_object = self.advance() == "json_objectagg";
        let mut call = Call::default();
        self.expect("(")?;
        let (key, value) = if is_object {
            (Some(self.expr()?), self.member_value()?)
        } else {
            (None, self.json_value()?)
        };
        if !is_object {
            call.order = self.order_by()?;
        }
        let options = self.json_options(is_object)?;
        self.expect(")")?;
        self.filter_and_over(&mut call)?;
        Ok(Expr::new(ExprKind::Json(Box::new(Json::Aggregate { key, value, options, call })), at))
    }

    fn member_value(&mut self) -> Result<JsonValue> {
        self.expect_choice(&[("value", ()), (":", ())])?;
        self.json_value()
    }

    fn json_value(&mut self) -> Result<JsonValue> {
        Ok(JsonValue { expr: self.expr()?, format: self.json_format()? })
    }

    fn json_format(&mut self) -> Result<JsonFormat> {
        if !self.take("format json") {
            return Ok(JsonFormat {
                kind: JsonFormatKind::Default,
                encoding: JsonEncoding::Default,
            });
        }
        let at = self.peek(1).at;
        let encoding = match self
            .after("encoding", Self::name)?
            .map(|it| it.to_ascii_lowercase())
            .as_deref()
        {
            None => JsonEncoding::Default,
            Some("utf8") => JsonEncoding::Utf8,
            Some("utf16") => JsonEncoding::Utf16,
            Some("utf32") => JsonEncoding::Utf32,
            Some(other) => fail!(at, BAD_VALUE, "unrecognized JSON encoding: {other}"),
        };
        Ok(JsonFormat { kind: JsonFormatKind::Json, encoding })
    }

    fn json_output(&mut self) -> Result<Option<JsonOutput>> {
        self.after("returning", |this| {
            Ok(JsonOutput { ty: this.type_name()?, format: this.json_format()? })
        })
    }

    fn only_output(&mut self) -> Result<JsonOptions> {
        Ok(JsonOptions { output: self.json_output()?, ..JsonOptions::default() })
    }

    pub(super) fn has_unique_keys(&mut self) -> bool {
        let choice = self.choose(&[("with unique", true), ("without unique", false)]);
        choice.inspect(|_| _ = self.take("keys")) == Some(true)
    }

    fn json_options(&mut self, is_object: bool) -> Result<JsonOptions> {
        let omits_nulls =
            self.choose(&[("null on null", false), ("absent on null", true)]).unwrap_or(!is_object);
        Ok(JsonOptions {
            omits_nulls,
            has_unique_keys: is_object && self.has_unique_keys(),
            output: self.json_output()?,
        })
    }

    fn passing(&mut self) -> Result<Vec<(JsonValue, String)>> {
        self.list_after("passing", |this| {
            Ok((this.json_value()?, this.expect("as").and_then(|()| this.label())?))
        })
    }

    fn json_query(
        &mut self,
        operation: JsonOperation,
        path: Expr,
        output: Option<JsonOutput>,
        has_wrapper: bool,
    ) -> Result<JsonQuery> {
        let (mut wrapper, mut omits_quotes) = (None, None);
        if has_wrapper {
            use JsonWrapper::{Conditional, Unconditional, Without};
            wrapper = self.choose(&[
                ("without", Without),
                ("with conditional", Conditional),
                ("with unconditional", Unconditional),
                ("with", Unconditional),
            ]);
            if wrapper.is_some() {
                self.take("array");
                self.expect("wrapper")?;
            }
            omits_quotes = self
                .choose(&[("keep quotes", false), ("omit quotes", true)])
                .inspect(|_| _ = self.take("on scalar string"));
        }
        let (mut on_empty, mut on_error) = (None, self.json_behavior()?);
        if on_error.is_some() && operation != JsonOperation::Exists && self.take("on empty") {
            on_empty = std::mem::replace(&mut on_error, self.json_behavior()?);
        }
        if on_error.is_some() {
            self.expect("on error")?;
        }
        Ok(JsonQuery {
            operation,
            path,
            output,
            wrapper: wrapper.unwrap_or(JsonWrapper::Unspecified),
            omits_quotes,
            on_empty,
            on_error,
        })
    }

    fn json_behavior(&mut self) -> Result<Option<JsonBehavior>> {
        use JsonBehaviorKind::{
            Default, EmptyArray, EmptyObject, Error, False, Null, True, Unknown,
        };
        let at = self.at();
        let kinds = [
            ("default", Default),
            ("error", Error),
            ("null", Null),
            ("true", True),
            ("false", False),
            ("unknown", Unknown),
            ("empty array", EmptyArray),
            ("empty object", EmptyObject),
            ("empty", EmptyArray),
        ];
        let Some(kind) = self.choose(&kinds) else { return Ok(None) };
        Ok(Some(JsonBehavior {
            kind,
            value: if kind == Default { Some(self.expr()?) } else { None },
            at,
        }))
    }

    pub(super) fn json_table(&mut self) -> Result<JsonTable> {
        let (document, path) = (self.json_value()?, self.expr_after(",")?);
        if !matches!(*path.kind, ExprKind::String(_)) {
            fail!(
                path.at,
                UNSUPPORTED,
                "only string constants are supported in JSON_TABLE path specification"
            );
        }
        let (name, passing) = (self.after("as", Self::name)?, self.passing()?);
        let rows = JsonRows { path, name, columns: self.json_columns()? };
        let on_error = self.json_behavior()?;
        if on_error.is_some() {
            self.expect("on error")?;
        }
        Ok(JsonTable { document, passing, rows, on_error })
    }

    fn json_columns(&mut self) -> Result<Vec<JsonColumn>> {
        self.expect("columns")?;
        self.parenthesized_list(Self::json_column)
    }

    fn json_column(&mut self) -> Result<JsonColumn> {
        if self.take("nested path") || self.peek(1).kind == Kind::String && self.take("nested") {
            self.count_join()?;
            let (path, name) = (self.string_constant()?, self.after("as", Self::name)?);
            return Ok(JsonColumn::Nested(JsonRows { path, name, columns: self.json_columns()? }));
        }
        let (at, name) = (self.at(), self.name()?);
        if self.take("for ordinality") {
            return Ok(JsonColumn::Named { name, query: None, at });
        }
        let output = JsonOutput { ty: self.type_name()?, format: self.json_format()? };
        let operation = match output.format.kind {
            JsonFormatKind::Default if self.take("exists") => JsonOperation::Exists,
            JsonFormatKind::Default => JsonOperation::Value,
            _ => JsonOperation::Query,
        };
        let by_name = || {
            Expr::new(
                ExprKind::String(format!(
                    "$.\"{}\"",
                    name.replace('\\', "\\\\").replace('"', "\\\"")
                )),
                at,
            )
        };
        let path = self.after("path", Self::string_constant)?.unwrap_or_else(by_name);
        let query =
            self.json_query(operation, path, Some(output), operation != JsonOperation::Exists)?;
        Ok(JsonColumn::Named { name, query: Some(Box::new(query)), at })
    }
}

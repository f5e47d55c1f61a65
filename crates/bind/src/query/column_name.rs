//! The name of a result column that was given none.

use pgsluice_tree::{Extreme, JsonOperation, SqlValueKind, SubLinkKind};

use crate::ast::{Expr, ExprKind, Json, Step};
use crate::binder::Binder;

impl Binder<'_> {
    /// A cast or a `CASE` gives its name only if nothing within it has one.
    pub(super) fn column_name<'a>(&'a self, mut expr: &'a Expr) -> &'a str {
        let mut fallback = None;
        loop {
            let (inner, weak_name) = match &*expr.kind {
                ExprKind::Cast { arg, ty } => (Some(arg), ty.name.last().map(String::as_str)),
                ExprKind::Case { otherwise, .. } => (otherwise.as_ref(), Some("case")),
                ExprKind::Collate { arg, .. } => (Some(arg), None),
                ExprKind::Indirection { arg, steps } => {
                    match steps.iter().rfind(|it| matches!(it, Step::Field(_))) {
                        Some(Step::Field(name)) => return name,
                        _ => (Some(arg), None),
                    }
                }
                _ => (None, None),
            };
            fallback = fallback.or(weak_name);
            match inner {
                Some(inner) => expr = inner,
                None => return self.own_name(expr).or(fallback).unwrap_or("?column?"),
            }
        }
    }

    fn own_name<'a>(&'a self, expr: &'a Expr) -> Option<&'a str> {
        Some(match &*expr.kind {
            ExprKind::Column(name) | ExprKind::Star(name) => name.last()?,
            ExprKind::Call(call) => call.function_name(self.env.version()),
            ExprKind::SubLink { kind: SubLinkKind::Scalar, .. } => {
                self.sublink_names.get(&expr.at)?
            }
            ExprKind::SubLink { kind: SubLinkKind::Exists, .. } => "exists",
            ExprKind::SubLink { kind: SubLinkKind::Array, .. } | ExprKind::Array(_) => "array",
            ExprKind::NullIf(..) => "nullif",
            ExprKind::Row { .. } => "row",
            ExprKind::Coalesce(_) => "coalesce",
            ExprKind::MinMax(Extreme::Greatest, _) => "greatest",
            ExprKind::MinMax(Extreme::Least, _) => "least",
            ExprKind::Grouping(_) => "grouping",
            ExprKind::SqlValue(kind, _) => sql_value_name(*kind),
            ExprKind::Json(json) => json_name(json)?,
            _ => return None,
        })
    }
}

fn sql_value_name(kind: SqlValueKind) -> &'static str {
    use SqlValueKind::*;
    match kind {
        CurrentDate => "current_date",
        CurrentTime | CurrentTimeN => "current_time",
        CurrentTimestamp | CurrentTimestampN => "current_timestamp",
        LocalTime | LocalTimeN => "localtime",
        LocalTimestamp | LocalTimestampN => "localtimestamp",
        CurrentRole => "current_role",
        CurrentUser => "current_user",
        User => "user",
        SessionUser => "session_user",
        CurrentCatalog => "current_catalog",
        CurrentSchema => "current_schema",
    }
}

fn json_name(json: &Json) -> Option<&'static str> {
    Some(match json {
        Json::Object(..) => "json_object",
        Json::Array(..) | Json::ArrayQuery(..) => "json_array",
        Json::Aggregate { key: Some(_), .. } => "json_objectagg",
        Json::Aggregate { key: None, .. } => "json_arrayagg",
        Json::Parse(..) => "json",
        Json::Scalar(_) => "json_scalar",
        Json::Serialize(..) => "json_serialize",
        Json::Is { .. } => return None,
        Json::Query { query, .. } => match query.operation {
            JsonOperation::Exists => "json_exists",
            JsonOperation::Query => "json_query",
            JsonOperation::Value | JsonOperation::Table => "json_value",
        },
    })
}

//! SQL/JSON as it is written.

use pgsluice_tree::{JsonBehaviorKind, JsonFormat, JsonItemKind, JsonOperation, JsonWrapper};

use super::{Call, Expr, Select, TypeName};

#[derive(Clone, Debug, PartialEq)]
pub enum Json {
    Object(Vec<(Expr, JsonValue)>, JsonOptions),
    Array(Vec<JsonValue>, JsonOptions),
    ArrayQuery(Box<Select>, JsonFormat, JsonOptions),
    /// One with a key makes an object. The call has only its order, filter and window.
    Aggregate {
        key: Option<Expr>,
        value: JsonValue,
        options: JsonOptions,
        call: Call,
    },
    Parse(JsonValue, JsonOptions),
    Scalar(Expr),
    Serialize(JsonValue, JsonOptions),
    Is {
        arg: Expr,
        item: JsonItemKind,
        has_unique_keys: bool,
    },
    Query {
        document: JsonValue,
        passing: Vec<(JsonValue, String)>,
        query: JsonQuery,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct JsonValue {
    pub expr: Expr,
    pub format: JsonFormat,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct JsonOptions {
    pub omits_nulls: bool,
    pub has_unique_keys: bool,
    pub output: Option<JsonOutput>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct JsonOutput {
    pub ty: TypeName,
    pub format: JsonFormat,
}

/// What `JSON_VALUE` and its like share with a column of `JSON_TABLE`.
#[derive(Clone, Debug, PartialEq)]
pub struct JsonQuery {
    pub operation: JsonOperation,
    pub path: Expr,
    pub output: Option<JsonOutput>,
    pub wrapper: JsonWrapper,
    pub omits_quotes: Option<bool>,
    pub on_empty: Option<JsonBehavior>,
    pub on_error: Option<JsonBehavior>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct JsonBehavior {
    pub kind: JsonBehaviorKind,
    pub value: Option<Expr>,
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct JsonTable {
    pub document: JsonValue,
    pub passing: Vec<(JsonValue, String)>,
    pub rows: JsonRows,
    pub on_error: Option<JsonBehavior>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct JsonRows {
    pub path: Expr,
    pub name: Option<String>,
    pub columns: Vec<JsonColumn>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JsonColumn {
    /// One with no query is `FOR ORDINALITY`.
    Named {
        name: String,
        query: Option<Box<JsonQuery>>,
        at: usize,
    },
    Nested(JsonRows),
}

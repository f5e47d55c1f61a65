//! SQL's own syntax for XML and JSON.

use pgsluice_format::Oid;

use super::{Const, Expr, JsonTablePlan};
use crate::typed::{enums, structs};

enums! {
    XmlOperation { Concat = 0, Element = 1, Forest = 2, Parse = 3, Pi = 4, Root = 5, Serialize = 6, IsDocument = 7 }
    XmlOption { Document = 0, Content = 1 }
    TableFuncKind { Xml = 0, Json = 1 }
    JsonFormatKind { Default = 0, Json = 1, Jsonb = 2 }
    JsonEncoding { Default = 0, Utf8 = 1, Utf16 = 2, Utf32 = 3 }
    JsonConstructorKind { Object = 1, Array = 2, ObjectAgg = 3, ArrayAgg = 4, Parse = 5, Scalar = 6, Serialize = 7 }
    JsonItemKind { Any = 0, Object = 1, Array = 2, Scalar = 3 }
    JsonOperation { Exists = 0, Query = 1, Value = 2, Table = 3 }
    JsonWrapper { Unspecified = 0, Without = 1, Conditional = 2, Unconditional = 3 }
    JsonBehaviorKind {
        Null = 0, Error = 1, Empty = 2, True = 3, False = 4, Unknown = 5, EmptyArray = 6, EmptyObject = 7, Default = 8,
    }
}

structs! {
    XmlExpr {
        operation: XmlOperation = op,
        /// This and `arg_names` are escaped for XML.
        name: Option<String> = name,
        named_args: Vec<Expr> = named_args,
        arg_names: Vec<String> = arg_names,
        args: Vec<Expr> = args,
        option: XmlOption = xmloption,
        indents: bool = indent,
        /// Of `XMLSERIALIZE` alone.
        ty: Oid = type,
        modifier: i32 = typmod,
    }
    /// `XMLTABLE` or `JSON_TABLE`.
    TableFunc {
        kind: TableFuncKind = functype,
        namespaces: Vec<Expr> = ns_uris,
        namespace_names: Vec<Option<String>> = ns_names,
        document: Expr = docexpr,
        row_path: Option<Expr> = rowexpr,
        names: Vec<String> = colnames,
        types: Vec<Oid> = coltypes,
        modifiers: Vec<i32> = coltypmods,
        paths: Vec<Option<Expr>> = colexprs,
        defaults: Vec<Option<Expr>> = coldefexprs,
        /// Of `JSON_TABLE`. None is `FOR ORDINALITY`.
        values: Vec<Option<JsonExpr>> = colvalexprs,
        passing: Vec<Expr> = passingvalexprs,
        /// Columns count from 0 in these two.
        not_null: Vec<usize> = notnulls,
        ordinality: i32 = ordinalitycol,
        plan: Option<JsonTablePlan> = plan,
    }
    JsonTablePathScan { path: JsonTablePath = path, child: Option<JsonTablePlan> = child, first_column: i32 = colMin, last_column: i32 = colMax }
    JsonTablePath { value: Const = value, name: String = name }
    JsonTableSiblingJoin { left: JsonTablePlan = lplan, right: JsonTablePlan = rplan }
    JsonFormat { kind: JsonFormatKind = format_type, encoding: JsonEncoding = encoding }
    JsonReturning { format: JsonFormat = format, ty: Oid = typid, modifier: i32 = typmod }
    JsonValueExpr { raw: Expr = raw_expr, formatted: Option<Expr> = formatted_expr, format: JsonFormat = format }
    JsonConstructorExpr {
        kind: JsonConstructorKind = type,
        args: Vec<Expr> = args,
        /// Of the two aggregates.
        call: Option<Expr> = func,
        returning: JsonReturning = returning,
        omits_nulls: bool = absent_on_null,
        has_unique_keys: bool = unique,
    }
    JsonIsPredicate { arg: Expr = expr, item: JsonItemKind = item_type, has_unique_keys: bool = unique_keys }
    JsonBehavior { kind: JsonBehaviorKind = btype, value: Option<Expr> = expr }
    JsonExpr {
        operation: JsonOperation = op,
        document: Expr = formatted_expr,
        format: JsonFormat = format,
        path: Expr = path_spec,
        returning: JsonReturning = returning,
        passing_names: Vec<String> = passing_names,
        passing: Vec<Expr> = passing_values,
        on_empty: Option<JsonBehavior> = on_empty,
        on_error: Option<JsonBehavior> = on_error,
        wrapper: JsonWrapper = wrapper,
        omits_quotes: bool = omit_quotes,
    }
}

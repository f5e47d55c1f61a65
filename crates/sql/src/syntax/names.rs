//! The names of result columns. PostgreSQL lets them repeat; DataFusion does not.

use std::collections::HashSet;

use datafusion::sql::sqlparser::ast::{
    DataType, Expr, Ident, OrderBy, OrderByKind, Select, SelectItem, SetExpr, TrimWhereField,
};

use crate::values::SYSTEM_COLUMNS;

/// What follows this in a name only tells it from others.
const MARK: char = '\u{1}';
const NAMELESS: &str = "?column?";

pub(crate) fn shown_name(name: &str) -> &str {
    name.split(MARK).next().unwrap_or(name)
}

pub(crate) fn is_generated(name: &str) -> bool {
    name.contains(MARK)
}

pub(super) fn normalized(ident: &Ident) -> String {
    if ident.quote_style.is_some() { ident.value.clone() } else { ident.value.to_lowercase() }
}

fn column_name(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Identifier(ident) => Some(normalized(ident)),
        Expr::CompoundIdentifier(parts) => parts.last().map(normalized),
        _ => None,
    }
}

fn derived_name(expr: &Expr) -> Option<String> {
    let fixed = match expr {
        Expr::Nested(inner)
        | Expr::Collate { expr: inner, .. }
        | Expr::CompoundFieldAccess { root: inner, .. } => return derived_name(inner),
        Expr::Function(function) => return function.name.0.last()?.as_ident().map(normalized),
        Expr::Cast { expr, data_type, .. } => {
            return derived_name(expr).or_else(|| Some(type_name(data_type)));
        }
        Expr::TypedString(typed) => return Some(type_name(&typed.data_type)),
        Expr::Subquery(query) => {
            let SetExpr::Select(select) = &*query.body else { return None };
            return match select.projection.first()? {
                SelectItem::UnnamedExpr(expr) => derived_name(expr),
                SelectItem::ExprWithAlias { alias, .. } => Some(normalized(alias)),
                _ => None,
            };
        }
        Expr::Case { .. } => "case",
        Expr::Exists { .. } => "exists",
        Expr::Array(_) => "array",
        Expr::Interval(_) => "interval",
        Expr::Extract { .. } => "extract",
        Expr::Substring { shorthand, .. } => ["substring", "substr"][usize::from(*shorthand)],
        Expr::Position { .. } => "position",
        Expr::Ceil { .. } => "ceil",
        Expr::Floor { .. } => "floor",
        Expr::Trim { trim_where: Some(TrimWhereField::Leading), .. } => "ltrim",
        Expr::Trim { trim_where: Some(TrimWhereField::Trailing), .. } => "rtrim",
        Expr::Trim { .. } => "btrim",
        _ => return column_name(expr),
    };
    Some(fixed.to_owned())
}

fn type_name(data_type: &DataType) -> String {
    let written = data_type.to_string().to_lowercase();
    let internal = match written.split(['(', '[']).next().unwrap_or_default() {
        "int" | "integer" => "int4",
        "bigint" => "int8",
        "smallint" => "int2",
        "boolean" => "bool",
        "real" => "float4",
        "float" | "double precision" => "float8",
        "decimal" => "numeric",
        "char" | "character" => "bpchar",
        other => other,
    };
    internal.to_owned()
}

/// Gives every item that needs one an alias. At the top they all get a mark, so that none can hide a
/// column; a subquery's keep their plain names if they can, for the query around it.
pub(super) fn name_items(select: &mut Select, mut order_by: Option<&mut OrderBy>, is_top: bool) {
    let has_wildcard = select
        .projection
        .iter()
        .any(|item| matches!(item, SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..)));
    let mut taken = HashSet::new();
    for (place, item) in select.projection.iter_mut().enumerate() {
        let (expr, name, is_named) = match &*item {
            SelectItem::UnnamedExpr(expr) => {
                (expr, derived_name(expr).unwrap_or(NAMELESS.into()), column_name(expr).is_some())
            }
            SelectItem::ExprWithAlias { expr, alias } => (expr, normalized(alias), true),
            _ => continue,
        };
        let is_first = taken.insert(name.clone());
        let is_column = matches!(item, SelectItem::UnnamedExpr(_)) && is_named;
        let is_plain = is_first
            && !(is_top
                && (!is_named
                    || has_wildcard
                    || is_column && SYSTEM_COLUMNS.contains(&name.as_str())));
        if is_plain && is_named {
            continue;
        }
        let alias = Ident::with_quote(
            '"',
            if is_plain { name.clone() } else { format!("{name}{MARK}{place}") },
        );
        if let Some(OrderBy { kind: OrderByKind::Expressions(keys), .. }) =
            order_by.as_deref_mut().filter(|_| is_first)
        {
            let by_name = keys.iter_mut().filter(
                |key| matches!(&key.expr, Expr::Identifier(ident) if normalized(ident) == name),
            );
            by_name.for_each(|key| key.expr = Expr::Identifier(alias.clone()));
        }
        *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias };
    }
}

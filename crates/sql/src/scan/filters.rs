//! DataFusion's filters that an index, a partition's bounds or the statistics can make use of.

use std::ops::Bound;

use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use pgsluice_access::{Datum, ScanKey};
use pgsluice_format::{Scalar, Tid};
use pgsluice_values::{Encoding, Type, key};

use super::Filter;
use crate::values::{Kind, text};

/// Whether DataFusion orders the field's values as PostgreSQL's indexes do.
fn is_comparable(field: &Field) -> bool {
    matches!(Kind::of(field), Some(Kind::Native | Kind::Padded | Kind::Uuid))
        && !matches!(field.data_type(), DataType::Interval(_) | DataType::List(_))
}

fn field_of<'a>(expr: &Expr, schema: &'a Schema) -> Option<&'a Field> {
    schema.field_with_name(&expr.try_as_col()?.name).ok().filter(|field| is_comparable(field))
}

/// Only a literal that the column's text could be.
fn text_of(expr: &Expr, field: &Field) -> Option<String> {
    let value = expr.as_literal().filter(|value| !value.is_null())?;
    let array = text::usual(&value.to_array().ok()?)
        .ok()
        .filter(|array| array.data_type() == field.data_type())?;
    let is_usual = |text: &String| match Kind::of(field) {
        Some(Kind::Padded) => !text.ends_with(' '),
        Some(Kind::Uuid) => {
            text.len() == 36
                && text.char_indices().all(|(at, it)| {
                    if [8, 13, 18, 23].contains(&at) {
                        it == '-'
                    } else {
                        matches!(it, '0'..='9' | 'a'..='f')
                    }
                })
        }
        _ => true,
    };
    text::string(&array, 0).ok().filter(is_usual)
}

/// With its values as PostgreSQL's text.
pub(super) fn key_of<'a>(
    filter: &Expr,
    schema: &'a Schema,
) -> Option<(&'a Field, ScanKey<String>)> {
    let test = |field: &'a Field, key: ScanKey<String>| Some((field, key));
    match filter {
        Expr::IsNull(column) => test(field_of(column, schema)?, ScanKey::Null),
        Expr::IsNotNull(column) => {
            test(field_of(column, schema)?, ScanKey::Range(Bound::Unbounded, Bound::Unbounded))
        }
        Expr::InList(list) if !list.negated => {
            let field = field_of(&list.expr, schema)?;
            test(
                field,
                ScanKey::OneOf(
                    list.list.iter().map(|item| text_of(item, field)).collect::<Option<_>>()?,
                ),
            )
        }
        // DataFusion turns a short list into this.
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => {
            match (key_of(left, schema)?, key_of(right, schema)?) {
                ((field, ScanKey::OneOf(a)), (other, ScanKey::OneOf(b))) if field == other => {
                    test(field, ScanKey::OneOf([a, b].concat()))
                }
                _ => None,
            }
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            let (column, op, value) = if left.try_as_col().is_some() {
                (left, *op, right)
            } else {
                (right, op.swap()?, left)
            };
            let field = field_of(column, schema)?;
            let value = text_of(value, field)?;
            test(
                field,
                match op {
                    Operator::Eq => ScanKey::OneOf(vec![value]),
                    Operator::Lt => ScanKey::Range(Bound::Unbounded, Bound::Excluded(value)),
                    Operator::LtEq => ScanKey::Range(Bound::Unbounded, Bound::Included(value)),
                    Operator::Gt => ScanKey::Range(Bound::Excluded(value), Bound::Unbounded),
                    Operator::GtEq => ScanKey::Range(Bound::Included(value), Bound::Unbounded),
                    _ => return None,
                },
            )
        }
        _ => None,
    }
}

/// None if a value cannot be one of the type's, as a text that the encoding cannot hold.
pub(super) fn stored(key: &ScanKey<String>, ty: &Type, encoding: Encoding) -> Option<ScanKey> {
    // Outside UTF-8, the order of a text's stored bytes is not that of the bytes that DataFusion sees.
    let is_recoded =
        matches!(ty, Type::Text | Type::PaddedText | Type::Name) && !encoding.is_passed_on();
    let is_usable = !(is_recoded && matches!(key, ScanKey::Range(..)));
    key.parse(|text| key::parse(ty, text, encoding).ok().filter(|_| is_usable).ok_or(())).ok()
}

pub(super) fn tid_range(filters: &[Filter]) -> (Bound<Tid>, Bound<Tid>) {
    let tid = |datum: &Datum| u64::read(datum).map(|it| Tid::new((it >> 16) as u32, it as u16));
    let edge = |bound: &Bound<Datum>| match bound {
        Bound::Included(datum) | Bound::Excluded(datum) => tid(datum),
        Bound::Unbounded => None,
    };
    let ends = filters.iter().filter(|it| it.column == "ctid").map(|it| match &it.key {
        ScanKey::OneOf(all) => (all.iter().filter_map(tid).min(), all.iter().filter_map(tid).max()),
        ScanKey::Range(low, high) => (edge(low), edge(high)),
        ScanKey::Null => (None, None),
    });
    let (lows, highs): (Vec<_>, Vec<_>) = ends.unzip();
    (
        lows.into_iter().flatten().max().map_or(Bound::Unbounded, Bound::Included),
        highs.into_iter().flatten().min().map_or(Bound::Unbounded, Bound::Included),
    )
}

//! The filters that an index, a partition's bounds or the statistics can make use of.

use std::cmp::Ordering;
use std::ops::Bound;

use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use pgsluice_cluster::index::Condition;
use pgsluice_values::{Encoding, Type, key};

use crate::values::{Kind, Tag, literal, text};

/// What a column's values must be. As in SQL, only `Null` admits a null.
#[derive(Clone, Debug)]
pub(crate) enum Values<T> {
    OneOf(Vec<T>),
    Range(Bound<T>, Bound<T>),
    Null,
}

/// As stored.
pub(crate) type Keys = Values<Vec<u8>>;

#[derive(Clone, Debug)]
pub(crate) struct Test {
    pub(crate) column: String,
    /// As PostgreSQL's text.
    pub(super) values: Values<String>,
}

/// Whether DataFusion orders the field's values as PostgreSQL's indexes do.
pub(super) fn is_comparable(field: &Field) -> bool {
    let has_same_order = |tag: Tag| {
        matches!(tag.kind, Kind::Native | Kind::Enum | Kind::Tid | Kind::Padded | Kind::Uuid)
    };
    Tag::of(field).is_some_and(has_same_order)
        && !matches!(field.data_type(), DataType::Interval(_) | DataType::List(_))
}

fn field_of<'a>(expr: &Expr, schema: &'a Schema) -> Option<&'a Field> {
    schema.field_with_name(&expr.try_as_col()?.name).ok().filter(|field| is_comparable(field))
}

/// Only a literal that its text gives back exactly.
fn text_of(expr: &Expr, field: &Field) -> Option<String> {
    let value = expr.as_literal().filter(|value| !value.is_null())?;
    let array = text::usual(&value.to_array().ok()?)
        .ok()
        .filter(|array| array.data_type() == field.data_type())?;
    let text = text::string(&array, 0).ok()?;
    let again = literal::parse(&text, field.data_type(), Tag::of(field).as_ref())
        .ok()?
        .cast_to(field.data_type())
        .ok()?;
    (*again.to_array().ok()? == *array).then_some(text)
}

impl Test {
    pub(super) fn of(filter: &Expr, schema: &Schema) -> Option<Self> {
        let test = |field: &Field, values: Values<String>| {
            Some(Self { column: field.name().clone(), values })
        };
        match filter {
            Expr::IsNull(column) => test(field_of(column, schema)?, Values::Null),
            Expr::IsNotNull(column) => {
                test(field_of(column, schema)?, Values::Range(Bound::Unbounded, Bound::Unbounded))
            }
            Expr::InList(list) if !list.negated => {
                let field = field_of(&list.expr, schema)?;
                test(
                    field,
                    Values::OneOf(
                        list.list.iter().map(|item| text_of(item, field)).collect::<Option<_>>()?,
                    ),
                )
            }
            // DataFusion turns a short list into this.
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => {
                match (Self::of(left, schema)?, Self::of(right, schema)?) {
                    (
                        Self { column, values: Values::OneOf(a) },
                        Self { column: other, values: Values::OneOf(b) },
                    ) if column == other => {
                        Some(Self { column, values: Values::OneOf([a, b].concat()) })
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
                        Operator::Eq => Values::OneOf(vec![value]),
                        Operator::Lt => Values::Range(Bound::Unbounded, Bound::Excluded(value)),
                        Operator::LtEq => Values::Range(Bound::Unbounded, Bound::Included(value)),
                        Operator::Gt => Values::Range(Bound::Excluded(value), Bound::Unbounded),
                        Operator::GtEq => Values::Range(Bound::Included(value), Bound::Unbounded),
                        _ => return None,
                    },
                )
            }
            _ => None,
        }
    }

    /// None if a value cannot be one of the type's, as a text that the encoding cannot hold.
    pub(crate) fn keys(&self, ty: &Type, encoding: Encoding) -> Option<Keys> {
        // Outside UTF-8, the order of a text's stored bytes is not that of the bytes that DataFusion sees.
        let is_recoded =
            matches!(ty, Type::Text | Type::PaddedText | Type::Name) && !encoding.is_passed_on();
        let parse = |text: &String| key::parse(ty, text, encoding).ok();
        let edge = |bound: &Bound<String>| match bound {
            Bound::Unbounded => Some(Bound::Unbounded),
            _ if is_recoded => None,
            Bound::Included(text) => parse(text).map(Bound::Included),
            Bound::Excluded(text) => parse(text).map(Bound::Excluded),
        };
        Some(match &self.values {
            Values::OneOf(texts) => Keys::OneOf(texts.iter().map(parse).collect::<Option<_>>()?),
            Values::Range(low, high) => Keys::Range(edge(low)?, edge(high)?),
            Values::Null => Keys::Null,
        })
    }

    pub(super) fn condition(&self) -> Condition {
        match &self.values {
            Values::OneOf(texts) => Condition::one_of(&self.column, texts),
            Values::Range(low, high) => {
                Condition::range::<String>(&self.column, (low.clone(), high.clone()))
            }
            Values::Null => Condition::is_null(&self.column),
        }
    }
}

/// Whether no value can be both at or below `high` and at or above `low`. Damage counts as no.
fn ends_before(ty: &Type, high: Bound<&[u8]>, low: Bound<&[u8]>) -> bool {
    match (high, low) {
        (Bound::Included(high), Bound::Included(low)) => {
            key::compare(ty, high, low) == Ok(Ordering::Less)
        }
        (
            Bound::Included(high) | Bound::Excluded(high),
            Bound::Included(low) | Bound::Excluded(low),
        ) => key::compare(ty, high, low).is_ok_and(Ordering::is_le),
        _ => false,
    }
}

impl Keys {
    pub(crate) fn admits(&self, ty: &Type, value: Option<&[u8]>) -> bool {
        value.map_or(matches!(self, Self::Null), |value| {
            self.meets(ty, Bound::Included(value), Bound::Included(value))
        })
    }

    pub(crate) fn overlaps(&self, ty: &Type, low: &Bound<Vec<u8>>, high: &Bound<Vec<u8>>) -> bool {
        self.meets(ty, low.as_ref().map(Vec::as_slice), high.as_ref().map(Vec::as_slice))
    }

    fn meets(&self, ty: &Type, low: Bound<&[u8]>, high: Bound<&[u8]>) -> bool {
        let meets = |own_low: Bound<&Vec<u8>>, own_high: Bound<&Vec<u8>>| {
            !ends_before(ty, own_high.map(Vec::as_slice), low)
                && !ends_before(ty, high, own_low.map(Vec::as_slice))
        };
        match self {
            Self::OneOf(values) => {
                values.iter().any(|value| meets(Bound::Included(value), Bound::Included(value)))
            }
            Self::Range(own_low, own_high) => meets(own_low.as_ref(), own_high.as_ref()),
            Self::Null => false,
        }
    }

    /// Two ends of one range become that range. Of any other two the first is kept.
    pub(super) fn and(self, other: Self) -> Self {
        let either =
            |a: Bound<Vec<u8>>, b: Bound<Vec<u8>>| if a == Bound::Unbounded { b } else { a };
        match (self, other) {
            (Self::Range(a, b), Self::Range(c, d)) => Self::Range(either(a, c), either(b, d)),
            (Self::Range(..), other) => other,
            (first, _) => first,
        }
    }
}

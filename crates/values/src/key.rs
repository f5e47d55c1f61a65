//! Values as B-tree keys: their order, and the way from their text back to their stored bytes.

mod datetime;
mod parse;

use std::cmp::Ordering;

pub use parse::{numeric_from_text, parse};
use pgsluice_format::{Malformed, Scalar, read_at};

use crate::Type;
use crate::stored::{self, MICROS_PER_DAY, MICROS_PER_SECOND, Numeric, scalar};

/// What the order of a built-in operator class rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Values,
    /// It is [`compare`]'s only if the collation orders text by its bytes.
    Collation,
}

/// None unless the class is one whose order for this type [`compare`] knows. The name alone would
/// not do: an `int4` column may be indexed with `oid_ops`.
pub fn order_of(operator_class: &str, ty: &Type) -> Option<Order> {
    match (operator_class.strip_suffix("_ops")?, ty) {
        ("text" | "varchar", Type::Text) | ("bpchar", Type::PaddedText) | ("name", Type::Name) => {
            Some(Order::Collation)
        }
        ("text_pattern" | "varchar_pattern", Type::Text)
        | ("bpchar_pattern", Type::PaddedText)
        | ("bool", Type::Bool)
        | ("int2", Type::Int2)
        | ("int4", Type::Int4)
        | ("int8", Type::Int8)
        | ("oid", Type::UInt4)
        | ("float4", Type::Float4)
        | ("float8", Type::Float8)
        | ("numeric", Type::Numeric(_))
        | ("bytea", Type::Bytea)
        | ("date", Type::Date)
        | ("time", Type::Time)
        | ("timetz", Type::TimeTz)
        | ("timestamp", Type::Timestamp)
        | ("timestamptz", Type::TimestampTz)
        | ("interval", Type::Interval { .. })
        | ("uuid", Type::Uuid)
        | ("enum", Type::Enum(_)) => Some(Order::Values),
        _ => None,
    }
}

/// For a type that [`order_of`] accepts.
#[inline]
pub fn compare(ty: &Type, a: &[u8], b: &[u8]) -> Result<Ordering, Malformed> {
    fn by<T: Ord>(
        [a, b]: [&[u8]; 2],
        rank: impl Fn(&[u8]) -> Result<T, Malformed>,
    ) -> Result<Ordering, Malformed> {
        Ok(rank(a)?.cmp(&rank(b)?))
    }
    match ty {
        Type::Int2 => by([a, b], scalar::<i16>),
        Type::Int4 | Type::Date => by([a, b], scalar::<i32>),
        Type::Int8 | Type::Time | Type::Timestamp | Type::TimestampTz => by([a, b], scalar::<i64>),
        Type::UInt4 => by([a, b], scalar::<u32>),
        Type::Float4 => floats::<f32>(a, b),
        Type::Float8 => floats::<f64>(a, b),
        Type::Numeric(_) => Ok(Numeric::parse(a)?.cmp(&Numeric::parse(b)?)),
        Type::PaddedText => Ok(without_padding(a).cmp(without_padding(b))),
        Type::Name => Ok(stored::name(a).cmp(stored::name(b))),
        Type::TimeTz => by([a, b], instant_and_zone),
        Type::Interval { .. } => by([a, b], interval_micros),
        Type::Enum(labels) => {
            let rank = |bytes: &[u8]| stored::enum_label(labels, bytes).map(|it| it.sort_order);
            Ok(rank(a)?.total_cmp(&rank(b)?))
        }
        _ => Ok(a.cmp(b)),
    }
}

/// NaN equals itself and lies above all else. The two zeros are equal.
fn floats<F: Scalar + Into<f64>>(a: &[u8], b: &[u8]) -> Result<Ordering, Malformed> {
    let (a, b): (f64, f64) = (scalar::<F>(a)?.into(), scalar::<F>(b)?.into());
    Ok(a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan())))
}

pub fn without_padding(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|byte| *byte != b' ').map_or(0, |last| last + 1)]
}

fn instant_and_zone(bytes: &[u8]) -> Result<(i128, i32), Malformed> {
    let (micros, seconds_west): (i64, i32) = (scalar(bytes)?, read_at(bytes, 8, "a time")?);
    Ok((i128::from(micros) + i128::from(i64::from(seconds_west) * MICROS_PER_SECOND), seconds_west))
}

/// A month counts as 30 days. The infinities have the extremes in every field, and so sort last.
fn interval_micros(bytes: &[u8]) -> Result<i128, Malformed> {
    let part = |at: usize| read_at::<i32>(bytes, at, "an interval").map(i128::from);
    Ok(i128::from(scalar::<i64>(bytes)?) + (part(8)? + 30 * part(12)?) * i128::from(MICROS_PER_DAY))
}

//! A quoted literal, which in PostgreSQL takes the type of what it meets.

use datafusion::arrow::datatypes::{DataType, IntervalMonthDayNano, TimeUnit};
use datafusion::common::ScalarValue;
use pgsluice_format::{Scalar, Tid};
use pgsluice_values::stored::EPOCH_UNIX_DAYS;
use pgsluice_values::{Encoding, Type, key, text};

use super::numeric::Number;
use super::text::EPOCH_UNIX_MICROS;
use super::{Kind, Tag, ranked, ranked_tid};
use crate::Failure;

fn invalid(text: &str, what: impl std::fmt::Display) -> Failure {
    Failure::new("22P02", format_args!("invalid input for {what}: {text:?}"))
}

/// A decimal keeps the digits that it is written with, whatever `data_type` has.
pub(crate) fn parse(
    text: &str,
    data_type: &DataType,
    tag: Option<&Tag>,
) -> Result<ScalarValue, Failure> {
    let string = |text: String| Ok(ScalarValue::Utf8(Some(text)));
    match (tag.map_or(Kind::Native, |tag| tag.kind), tag) {
        (Kind::Enum, Some(tag)) => {
            let rank = tag.labels.iter().position(|label| label == super::text::without_rank(text));
            let rank = rank.ok_or_else(|| {
                invalid(text, "the enum")
                    .with_hint(format!("its labels are: {}", tag.labels.join(", ")))
            })?;
            string(ranked(rank as u64, &tag.labels[rank]))
        }
        (Kind::Tid, _) => string(ranked_tid(
            tid(super::text::without_rank(text)).ok_or_else(|| invalid(text, "a tid"))?,
        )),
        (Kind::Padded, _) => string(text.trim_end_matches(' ').to_owned()),
        (Kind::Uuid, _) => {
            let (stored, mut usual) = (
                key::parse(&Type::Uuid, text, Encoding::UTF8)
                    .map_err(|_| invalid(text, "a uuid"))?,
                Vec::new(),
            );
            let _ = text::write(&Type::Uuid, &stored, Encoding::UTF8, &mut usual);
            string(String::from_utf8_lossy(&usual).into_owned())
        }
        _ => native(text, data_type).map_or_else(
            || {
                ScalarValue::try_from_string(text.into(), data_type)
                    .map_err(|_| invalid(text, data_type))
            },
            Ok,
        ),
    }
}

pub(crate) fn tid(text: &str) -> Option<Tid> {
    let (block, offset) = text.trim().strip_prefix('(')?.strip_suffix(')')?.split_once(',')?;
    Some(Tid::new(block.trim().parse().ok()?, offset.trim().parse().ok()?))
}

fn stored<T: Scalar>(ty: &Type, text: &str) -> Option<T> {
    T::read(&key::parse(ty, text, Encoding::UTF8).ok()?)
}

fn native(text: &str, data_type: &DataType) -> Option<ScalarValue> {
    Some(match data_type {
        DataType::Boolean => stored::<bool>(&Type::Bool, text)?.into(),
        DataType::Float32 => stored::<f32>(&Type::Float4, text)?.into(),
        DataType::Float64 => stored::<f64>(&Type::Float8, text)?.into(),
        DataType::Binary => {
            ScalarValue::Binary(Some(key::parse(&Type::Bytea, text, Encoding::UTF8).ok()?))
        }
        DataType::Decimal128(..) | DataType::Decimal256(..) => decimal(Number::parse(text)?)?,
        DataType::Time64(TimeUnit::Microsecond) => {
            ScalarValue::Time64Microsecond(Some(stored(&Type::Time, text)?))
        }
        DataType::Date32 => ScalarValue::Date32(Some(match stored::<i32>(&Type::Date, text)? {
            i32::MIN => i32::MIN,
            days => days.saturating_add(EPOCH_UNIX_DAYS),
        })),
        DataType::Timestamp(TimeUnit::Microsecond, zone) => {
            let micros: i64 =
                stored(if zone.is_some() { &Type::TimestampTz } else { &Type::Timestamp }, text)?;
            ScalarValue::TimestampMicrosecond(
                Some(if micros == i64::MIN {
                    micros
                } else {
                    micros.saturating_add(EPOCH_UNIX_MICROS)
                }),
                zone.clone(),
            )
        }
        DataType::Interval(_) | DataType::Duration(_) => {
            let bytes = stored::<[u8; 16]>(&Type::Interval { has_infinity: false }, text);
            let Some(bytes) = bytes else {
                return ScalarValue::try_from_string(
                    text.into(),
                    &DataType::Interval(datafusion::arrow::datatypes::IntervalUnit::MonthDayNano),
                )
                .ok();
            };
            let value = IntervalMonthDayNano::new(
                i32::read(&bytes[12..])?,
                i32::read(&bytes[8..])?,
                i64::read(&bytes)?.checked_mul(1000)?,
            );
            ScalarValue::IntervalMonthDayNano(Some(value))
        }
        DataType::List(item) => {
            let parse_item = |text: Option<String>| match text {
                Some(text) => {
                    parse(&text, item.data_type(), None).ok()?.cast_to(item.data_type()).ok()
                }
                None => ScalarValue::try_from(item.data_type()).ok(),
            };
            let items =
                array_items(text)?.into_iter().map(parse_item).collect::<Option<Vec<_>>>()?;
            ScalarValue::List(ScalarValue::new_list_nullable(&items, item.data_type()))
        }
        _ => return None,
    })
}

pub(crate) fn decimal(number: Number) -> Option<ScalarValue> {
    let precision = (number.digits.wrapping_abs().to_string().len() as i32).max(number.scale);
    Some(match number.digits.to_i128().filter(|_| precision <= 38) {
        Some(digits) => ScalarValue::Decimal128(Some(digits), precision as u8, number.scale as i8),
        None => ScalarValue::Decimal256(
            Some(number.at_scale(super::numeric::SCALE).filter(|(_, is_exact)| *is_exact)?.0),
            76,
            super::numeric::SCALE as i8,
        ),
    })
}

/// Of an array with one dimension, as in `{1,NULL,"a b"}`.
pub(crate) fn array_items(text: &str) -> Option<Vec<Option<String>>> {
    let inner = text.trim().strip_prefix('{')?.strip_suffix('}')?.trim();
    let (mut items, mut item, mut is_quoted, mut was_quoted) =
        (Vec::new(), String::new(), false, false);
    let mut characters = inner.chars().chain((!inner.is_empty()).then_some(','));
    while let Some(character) = characters.next() {
        match character {
            '\\' => item.push(characters.next()?),
            '"' => (is_quoted, was_quoted) = (!is_quoted, true),
            _ if is_quoted => item.push(character),
            '{' | '}' => return None,
            ',' => {
                let text = if std::mem::take(&mut was_quoted) {
                    Some(&item[..])
                } else {
                    Some(item.trim()).filter(|text| !text.eq_ignore_ascii_case("null"))
                };
                items.push(text.map(String::from));
                item.clear();
            }
            ' ' if was_quoted || item.is_empty() => {}
            _ => item.push(character),
        }
    }
    (!is_quoted).then_some(items)
}

//! A value in Arrow as PostgreSQL's text.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::*;
use arrow::util::display::array_value_to_string;
use pgsluice_base::{Error, ErrorInternals, Result};

use super::arrow_error;
use super::numeric::Number;
use crate::stored::{EPOCH_UNIX_DAYS, MICROS_PER_DAY};
use crate::{Encoding, Type, text};

pub const EPOCH_UNIX_MICROS: i64 = EPOCH_UNIX_DAYS as i64 * MICROS_PER_DAY;

pub fn cast_strictly(array: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
        .map_err(|error| arrow_error(&error))
}

/// Of the several Arrow types for one of PostgreSQL's, the one that is written here.
pub fn usual_type(data_type: &DataType) -> DataType {
    use DataType::*;
    match data_type {
        Null | Utf8View | LargeUtf8 => Utf8,
        BinaryView | LargeBinary | FixedSizeBinary(_) => Binary,
        Int8 | UInt8 => Int16,
        UInt16 => Int32,
        Float16 => Float32,
        Decimal32(precision, scale) | Decimal64(precision, scale) => Decimal128(*precision, *scale),
        Date64 => Date32,
        Time32(_) | Time64(_) => Time64(TimeUnit::Microsecond),
        Timestamp(_, zone) => Timestamp(TimeUnit::Microsecond, zone.clone()),
        Duration(_) => Duration(TimeUnit::Microsecond),
        Interval(_) => Interval(IntervalUnit::MonthDayNano),
        List(item) | LargeList(item) | FixedSizeList(item, _) => {
            List(Arc::new(Field::new_list_field(usual_type(item.data_type()), true)))
        }
        Dictionary(_, values) => usual_type(values),
        other => other.clone(),
    }
}

pub fn usual(array: &ArrayRef) -> Result<ArrayRef> {
    cast_strictly(array, &usual_type(array.data_type()))
}

/// Any integer or decimal. A `numeric` of no declared scale shows no needless zeros.
#[inline]
pub fn number(array: &dyn Array, row: usize) -> Option<Number> {
    let whole = |digits: i128| Number { digits: i256::from_i128(digits), scale: 0 };
    Some(match array.data_type() {
        DataType::Decimal256(_, scale) => Number {
            digits: array.as_primitive::<Decimal256Type>().value(row),
            scale: (*scale).into(),
        }
        .trimmed(),
        DataType::Decimal128(_, scale) => Number {
            scale: (*scale).into(),
            ..whole(array.as_primitive::<Decimal128Type>().value(row))
        },
        DataType::Int16 => whole(array.as_primitive::<Int16Type>().value(row).into()),
        DataType::Int32 => whole(array.as_primitive::<Int32Type>().value(row).into()),
        DataType::Int64 => whole(array.as_primitive::<Int64Type>().value(row).into()),
        DataType::UInt32 => whole(array.as_primitive::<UInt32Type>().value(row).into()),
        DataType::UInt64 => whole(array.as_primitive::<UInt64Type>().value(row).into()),
        _ => return None,
    })
}

/// Hands over the value as PostgreSQL would store it, if it is of a simple type.
pub fn with_stored<T>(
    array: &dyn Array,
    row: usize,
    visit: impl FnOnce(&Type, &[u8]) -> T,
) -> Option<T> {
    let interval = |months: i32, days: i32, micros: i64| {
        [&micros.to_le_bytes()[..], &days.to_le_bytes(), &months.to_le_bytes()].concat()
    };
    Some(match array.data_type() {
        DataType::Utf8 => visit(&Type::Text, array.as_string::<i32>().value(row).as_bytes()),
        DataType::Binary => visit(&Type::Bytea, array.as_binary::<i32>().value(row)),
        DataType::Boolean => visit(&Type::Bool, &[array.as_boolean().value(row).into()]),
        DataType::Int16 => {
            visit(&Type::Int2, &array.as_primitive::<Int16Type>().value(row).to_le_bytes())
        }
        DataType::Int32 => {
            visit(&Type::Int4, &array.as_primitive::<Int32Type>().value(row).to_le_bytes())
        }
        DataType::Int64 => {
            visit(&Type::Int8, &array.as_primitive::<Int64Type>().value(row).to_le_bytes())
        }
        DataType::UInt32 => visit(
            &Type::Int8,
            &i64::from(array.as_primitive::<UInt32Type>().value(row)).to_le_bytes(),
        ),
        DataType::UInt64 => {
            visit(&Type::UInt8, &array.as_primitive::<UInt64Type>().value(row).to_le_bytes())
        }
        DataType::Float32 => {
            visit(&Type::Float4, &array.as_primitive::<Float32Type>().value(row).to_le_bytes())
        }
        DataType::Float64 => {
            visit(&Type::Float8, &array.as_primitive::<Float64Type>().value(row).to_le_bytes())
        }
        DataType::Time64(_) => visit(
            &Type::Time,
            &array.as_primitive::<Time64MicrosecondType>().value(row).to_le_bytes(),
        ),
        DataType::Date32 => match array.as_primitive::<Date32Type>().value(row) {
            infinite @ (i32::MIN | i32::MAX) => visit(&Type::Date, &infinite.to_le_bytes()),
            days => visit(&Type::Date, &days.saturating_sub(EPOCH_UNIX_DAYS).to_le_bytes()),
        },
        DataType::Timestamp(_, zone) => {
            let micros = array.as_primitive::<TimestampMicrosecondType>().value(row);
            let stored =
                if micros == i64::MAX { micros } else { micros.saturating_sub(EPOCH_UNIX_MICROS) };
            visit(
                if zone.is_some() { &Type::TimestampTz } else { &Type::Timestamp },
                &stored.to_le_bytes(),
            )
        }
        DataType::Interval(_) => {
            let value = array.as_primitive::<IntervalMonthDayNanoType>().value(row);
            visit(
                &Type::Interval { has_infinity: false },
                &interval(value.months, value.days, value.nanoseconds / 1000),
            )
        }
        DataType::Duration(_) => {
            let micros = array.as_primitive::<DurationMicrosecondType>().value(row);
            visit(
                &Type::Interval { has_infinity: false },
                &interval(0, (micros / MICROS_PER_DAY) as i32, micros % MICROS_PER_DAY),
            )
        }
        _ => return None,
    })
}

fn invalid(error: crate::ValueError) -> Error {
    Error::coded("22000", error)
}

/// The array has its usual type, and the value is not null.
pub fn write(array: &dyn Array, row: usize, out: &mut Vec<u8>) -> Result<()> {
    if let Some(written) =
        with_stored(array, row, |ty, bytes| text::write(ty, bytes, Encoding::UTF8, out))
    {
        return written.map_err(invalid);
    }
    if let Some(number) = number(array, row) {
        number.write(number.scale, out);
    } else {
        out.extend_from_slice(
            array_value_to_string(array, row).map_err(|error| arrow_error(&error))?.as_bytes(),
        );
    }
    Ok(())
}

pub fn string(array: &dyn Array, row: usize) -> Result<String> {
    let mut out = Vec::new();
    write(array, row, &mut out)?;
    Ok(String::from_utf8(out)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

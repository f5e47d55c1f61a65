//! Casts that round, or treat infinity, otherwise than Arrow's.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::*;
use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_values::carrier::TIMESTAMP;
use pgsluice_values::carrier::text::cast_strictly;
use pgsluice_values::stored::MICROS_PER_DAY;

use crate::arithmetic::{integer_name, to_even};

/// None for a cast that has to go through text.
pub fn convert(array: &ArrayRef, to: &DataType) -> Result<Option<ArrayRef>> {
    let too_large = |_: Error| Error::out_of_range(integer_name(to));
    let converted: Result<ArrayRef> = match array.data_type() {
        DataType::Date32 => {
            let micros = array
                .as_primitive::<Date32Type>()
                .try_unary::<_, TimestampMicrosecondType, _>(|days| match days {
                    i32::MIN => Ok(i64::MIN),
                    i32::MAX => Ok(i64::MAX),
                    _ => i64::from(days)
                        .checked_mul(MICROS_PER_DAY)
                        .ok_or_else(|| Error::out_of_range("date")),
                });
            Ok(Arc::new(micros?.with_data_type(if matches!(to, DataType::Timestamp(..)) {
                to.clone()
            } else {
                TIMESTAMP
            })))
        }
        DataType::Timestamp(..) => {
            Ok(Arc::new(array.as_primitive::<TimestampMicrosecondType>().unary::<_, Date32Type>(
                |micros| match micros {
                    i64::MIN => i32::MIN,
                    i64::MAX => i32::MAX,
                    _ => micros.div_euclid(MICROS_PER_DAY) as i32,
                },
            )))
        }
        from if from.is_floating() && to.is_integer() => {
            cast_strictly(&to_even(array)?, to).map_err(too_large)
        }
        from if from.is_decimal() && to.is_integer() => {
            cast_strictly(&cast_strictly(array, &DataType::Decimal128(38, 0))?, to)
                .map_err(too_large)
        }
        _ => return Ok(None),
    };
    converted.map(Some)
}

//! PostgreSQL's types in Arrow's own, for a DataFusion context that is not ours, and for results.

pub mod numeric;
pub mod text;

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Field, Float32Type, Float64Type};
use arrow::error::ArrowError;
use pgsluice_base::{Error, ErrorInternals};
use pgsluice_format::type_oid;

use crate::Type;

/// How a column is held. A field's metadata has its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Arrow has the type. Infinite dates and times are the least and greatest numbers.
    Native = 0,
    /// `char(n)`, without its padding.
    Padded = 3,
    /// Text that PostgreSQL compares in lower case.
    Citext,
    /// In its usual text, which sorts as its bytes do.
    Uuid,
    /// Its text. That serves for equality, and not for order.
    Opaque,
    /// A column that cannot be read.
    Unknown,
}

const TAG_KEY: &str = "pgsluice:type";

impl Kind {
    pub fn of(field: &Field) -> Option<Self> {
        let number: u8 = field.metadata().get(TAG_KEY)?.split('\0').next()?.parse().ok()?;
        [Self::Native, Self::Padded, Self::Citext, Self::Uuid, Self::Opaque, Self::Unknown]
            .into_iter()
            .find(|kind| *kind as u8 == number)
    }

    pub fn field(self, name: &str, data_type: DataType, oid: u32, modifier: i32) -> Field {
        let tag = format!("{}\0{oid}\0{modifier}", self as u8);
        Field::new(name, data_type, true).with_metadata(HashMap::from([(TAG_KEY.to_owned(), tag)]))
    }
}

/// The nearest of PostgreSQL's types.
pub fn type_oid_of(data_type: &DataType) -> u32 {
    use DataType::*;
    match data_type {
        Boolean => type_oid::BOOL,
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => type_oid::BYTEA,
        Int8 | UInt8 | Int16 => type_oid::INT2,
        UInt16 | Int32 => type_oid::INT4,
        UInt32 | Int64 | UInt64 => type_oid::INT8,
        Float16 | Float32 => type_oid::FLOAT4,
        Float64 => type_oid::FLOAT8,
        Decimal32(..) | Decimal64(..) | Decimal128(..) | Decimal256(..) => type_oid::NUMERIC,
        Date32 | Date64 => type_oid::DATE,
        Time32(_) | Time64(_) => type_oid::TIME,
        Timestamp(_, None) => type_oid::TIMESTAMP,
        Timestamp(..) => type_oid::TIMESTAMPTZ,
        Interval(_) | Duration(_) => type_oid::INTERVAL,
        Dictionary(_, values) => type_oid_of(values),
        _ => type_oid::TEXT,
    }
}

/// Arrow sorts a NaN with its sign bit set below all numbers, and tells NaNs apart.
pub fn with_one_nan(array: ArrayRef) -> ArrayRef {
    match array.data_type() {
        DataType::Float64 => Arc::new(
            array
                .as_primitive::<Float64Type>()
                .unary::<_, Float64Type>(|x| if x.is_nan() { f64::NAN } else { x }),
        ),
        DataType::Float32 => Arc::new(
            array
                .as_primitive::<Float32Type>()
                .unary::<_, Float32Type>(|x| if x.is_nan() { f32::NAN } else { x }),
        ),
        _ => array,
    }
}

pub fn arrow_error(error: &ArrowError) -> Error {
    match error {
        ArrowError::DivideByZero => Error::division_by_zero(),
        ArrowError::ArithmeticOverflow(_) => Error::out_of_range("value"),
        ArrowError::ComputeError(message) if message.contains("overflow") => {
            Error::out_of_range("value")
        }
        ArrowError::CastError(message) if message.starts_with("Can't cast value") => {
            Error::out_of_range("value")
        }
        ArrowError::CastError(message) | ArrowError::ParseError(message) => {
            Error::coded("22P02", message)
        }
        other => Error::coded("22000", other),
    }
}

/// What a column of a result holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Carried {
    /// What its Arrow type says.
    AsArrow,
    /// The stored bytes of values of this type, in UTF-8.
    AsStored(Type),
}

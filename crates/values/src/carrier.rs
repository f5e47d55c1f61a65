//! How each of PostgreSQL's types is held in Arrow while a query runs.
//!
//! The form is chosen so that Arrow's own equality and order are PostgreSQL's wherever that can be.
//! A field's metadata says which type it stands for.

pub mod binary;
pub mod numeric;
pub mod text;

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Field, Float32Type, Float64Type, TimeUnit};
use arrow::error::ArrowError;
use pgsluice_base::{Error, ErrorInternals};
use pgsluice_format::{Oid, Tid, type_oid};

use crate::{Encoding, EnumLabel, Type};

pub const TIMESTAMP: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);
pub const TIME: DataType = DataType::Time64(TimeUnit::Microsecond);

pub fn timestamptz() -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
}

/// Text can never hold this, so it marks a value that begins with a key to sort it by.
pub const RANK_MARK: char = '\0';
pub const RANK_BYTES: usize = 13;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Arrow has the type. Infinite dates and times are the least and greatest numbers.
    Native,
    /// Text after a rank.
    Enum,
    Tid,
    /// `char(n)`, without its padding.
    Padded,
    /// Text that is compared in lower case.
    Citext,
    /// In its usual text, which sorts as its bytes do.
    Uuid,
    /// Its text. That serves for equality, and not for order.
    Opaque,
    /// A column that cannot be read.
    Unknown,
}

const KINDS: [Kind; 8] = [
    Kind::Native,
    Kind::Enum,
    Kind::Tid,
    Kind::Padded,
    Kind::Citext,
    Kind::Uuid,
    Kind::Opaque,
    Kind::Unknown,
];

/// What Arrow's type does not say.
#[derive(Clone, Debug, PartialEq)]
pub struct Tag {
    pub kind: Kind,
    pub oid: u32,
    pub modifier: i32,
    /// Of an enum, in order.
    pub labels: Vec<String>,
}

const TAG_KEY: &str = "pgsluice:type";

impl Tag {
    pub fn new(kind: Kind, oid: u32, modifier: i32) -> Self {
        Self { kind, oid, modifier, labels: Vec::new() }
    }

    pub fn of(field: &Field) -> Option<Self> {
        let mut parts = field.metadata().get(TAG_KEY)?.split('\0');
        let kind = *KINDS.get(parts.next()?.parse::<usize>().ok()?)?;
        Some(Self {
            kind,
            oid: parts.next()?.parse().ok()?,
            modifier: parts.next()?.parse().ok()?,
            labels: parts.map(String::from).collect(),
        })
    }

    pub fn field(&self, name: &str, data_type: DataType) -> Field {
        let head = [(self.kind as u8).to_string(), self.oid.to_string(), self.modifier.to_string()];
        let text =
            head.iter().chain(&self.labels).map(String::as_str).collect::<Vec<_>>().join("\0");
        Field::new(name, data_type, true).with_metadata(HashMap::from([(TAG_KEY.to_owned(), text)]))
    }

    /// Of `char(n)` and `varchar(n)`. The modifier counts the varlena header.
    pub fn width(&self) -> Option<usize> {
        usize::try_from(self.modifier - 4)
            .ok()
            .filter(|_| [type_oid::BPCHAR, type_oid::VARCHAR].contains(&self.oid))
    }
}

pub fn ranked(rank: u64, text: impl std::fmt::Display) -> String {
    format!("{RANK_MARK}{rank:012x}{text}")
}

pub fn ranked_tid(tid: Tid) -> String {
    ranked(tid.number(), tid)
}

/// In their order, in UTF-8.
pub fn enum_labels(labels: &[EnumLabel], encoding: Encoding) -> Vec<(Oid, String)> {
    let mut sorted: Vec<_> = labels.iter().collect();
    sorted.sort_by(|a, b| a.sort_order.total_cmp(&b.sort_order));
    let text = |label: &EnumLabel| {
        let mut text = Vec::new();
        let _ = encoding.convert(&label.label, &mut text);
        String::from_utf8_lossy(&text).into_owned()
    };
    sorted.into_iter().map(|label| (label.oid, text(label))).collect()
}

/// Whether a stored value can lose something in this type, or not fit it at all.
pub fn may_not_fit(data_type: &DataType) -> bool {
    data_type.is_decimal() || data_type.is_nested() || matches!(data_type, DataType::Interval(_))
}

/// The type that a client is told of.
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
        // An array of arrays has the type of its elements.
        List(item) | LargeList(item) | FixedSizeList(item, _) => {
            let element = type_oid_of(item.data_type());
            type_oid::array_of(element).unwrap_or(element)
        }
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
    /// The text of values of this type.
    AsText(Type),
    /// Their stored bytes.
    AsStored(Type, Encoding),
}

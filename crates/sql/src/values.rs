//! How each of PostgreSQL's types is held in Arrow while a query runs.
//!
//! The form is chosen so that Arrow's own equality and order are PostgreSQL's wherever that can be.
//! A field's metadata says which type it stands for.

pub(crate) mod binary;
pub(crate) mod literal;
pub(crate) mod numeric;
pub(crate) mod text;

use std::collections::HashMap;

use datafusion::arrow::datatypes::{DataType, Field, TimeUnit};
use pgsluice_base::Result;
use pgsluice_catalog::Catalog;
use pgsluice_cluster::{Column, ColumnInternals};
use pgsluice_format::{Oid, Tid, Version, type_oid};
use pgsluice_values::columnar::{self, Mapping};
use pgsluice_values::{Encoding, EnumLabel, Type};

pub(crate) const TIMESTAMP: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);
pub(crate) const TIME: DataType = DataType::Time64(TimeUnit::Microsecond);

pub(crate) fn timestamptz() -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
}

/// Text can never hold this, so it marks a value that begins with a key to sort it by.
pub(crate) const RANK_MARK: char = '\0';
pub(crate) const RANK_BYTES: usize = 13;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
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
pub(crate) struct Tag {
    pub(crate) kind: Kind,
    pub(crate) oid: u32,
    pub(crate) modifier: i32,
    /// Of an enum, in order.
    pub(crate) labels: Vec<String>,
}

const TAG_KEY: &str = "pgsluice:type";

impl Tag {
    pub(crate) fn new(kind: Kind, oid: u32, modifier: i32) -> Self {
        Self { kind, oid, modifier, labels: Vec::new() }
    }

    pub(crate) fn of(field: &Field) -> Option<Self> {
        let mut parts = field.metadata().get(TAG_KEY)?.split('\0');
        let kind = *KINDS.get(parts.next()?.parse::<usize>().ok()?)?;
        Some(Self {
            kind,
            oid: parts.next()?.parse().ok()?,
            modifier: parts.next()?.parse().ok()?,
            labels: parts.map(String::from).collect(),
        })
    }

    pub(crate) fn field(&self, name: &str, data_type: DataType) -> Field {
        let head = [(self.kind as u8).to_string(), self.oid.to_string(), self.modifier.to_string()];
        let text =
            head.iter().chain(&self.labels).map(String::as_str).collect::<Vec<_>>().join("\0");
        Field::new(name, data_type, true).with_metadata(HashMap::from([(TAG_KEY.to_owned(), text)]))
    }

    /// Of `char(n)` and `varchar(n)`. The modifier counts the varlena header.
    pub(crate) fn width(&self) -> Option<usize> {
        usize::try_from(self.modifier - 4)
            .ok()
            .filter(|_| [type_oid::BPCHAR, type_oid::VARCHAR].contains(&self.oid))
    }
}

pub(crate) fn ranked(rank: u64, text: impl std::fmt::Display) -> String {
    format!("{RANK_MARK}{rank:012x}{text}")
}

pub(crate) fn ranked_tid(tid: Tid) -> String {
    ranked(tid.number(), tid)
}

/// In their order, in UTF-8.
pub(crate) fn enum_labels(labels: &[EnumLabel], encoding: Encoding) -> Vec<(Oid, String)> {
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
pub(crate) fn may_not_fit(data_type: &DataType) -> bool {
    data_type.is_decimal() || data_type.is_nested() || matches!(data_type, DataType::Interval(_))
}

/// None for a type that is held as text.
fn native_type(ty: &Type) -> Option<DataType> {
    use Type::*;
    let plain = columnar::field("", ty, Mapping::default()).data_type().clone();
    match ty {
        Numeric(_) if plain == DataType::Utf8 => Some(numeric::UNBOUNDED),
        Bool
        | Int2
        | Int4
        | Int8
        | UInt4
        | UInt8
        | Float4
        | Float8
        | Numeric(_)
        | Text
        | Name
        | Char { .. }
        | Bytea => Some(plain),
        Date | Time | Timestamp | TimestampTz | Interval { .. } | Vector { .. } => Some(plain),
        Array(element) => native_type(&element.ty)
            .filter(|item| *item != numeric::UNBOUNDED && !item.is_nested())
            .map(|_| plain),
        _ => None,
    }
}

/// Without `uses_ranks`, for a context that would show them, enums and TIDs are plain text.
pub(crate) fn field(catalog: &Catalog, column: &Column, uses_ranks: bool) -> Result<Field> {
    let (base, modifier) = catalog.base_type(column.type_oid(), column.modifier())?;
    let mut tag = Tag::new(Kind::Native, base.0, modifier);
    let native = native_type(column.ty());
    tag.kind = match column.ty() {
        _ if !column.unknown_types().is_empty() => Kind::Unknown,
        Type::Text if Type::built_in(base, -1, Version::V18).is_none() => Kind::Citext,
        _ if native.is_some() => Kind::Native,
        Type::PaddedText => Kind::Padded,
        Type::Uuid => Kind::Uuid,
        Type::Tid if uses_ranks => Kind::Tid,
        Type::Enum(labels) if uses_ranks => {
            tag.labels =
                enum_labels(labels, catalog.encoding).into_iter().map(|(_, label)| label).collect();
            Kind::Enum
        }
        _ => Kind::Opaque,
    };
    Ok(tag.field(
        column.name(),
        native.filter(|_| tag.kind == Kind::Native).unwrap_or(DataType::Utf8),
    ))
}

/// The type that a client is told of.
pub(crate) fn type_oid_of(data_type: &DataType) -> u32 {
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

//! What must be known of a type to read its values. A domain is its base type.

use std::sync::Arc;

use pgsluice_format::tuple::Storage;
use pgsluice_format::{Oid, Version};

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Bool,
    Int2,
    Int4,
    Int8,
    /// `oid`, `xid` and `cid`.
    UInt4,
    /// `xid8`.
    UInt8,
    Float4,
    Float8,
    /// With the precision and scale that the column declares, if it does.
    Numeric(Option<(u16, i16)>),
    Money,
    /// `text`, `varchar`, `citext` and others that are stored as they are shown.
    Text,
    /// `char(n)`, whose trailing spaces do not count in comparisons.
    PaddedText,
    Name,
    /// `"char"`. From version 15 on, a byte above 127 is shown in octal.
    Char {
        escapes_high_bytes: bool,
    },
    Bytea,
    /// A type that we do not know, taken as its stored bytes.
    Raw,
    Bits,
    Date,
    Time,
    TimeTz,
    Timestamp,
    TimestampTz,
    Interval {
        has_infinity: bool,
    },
    Uuid,
    Json,
    Jsonb,
    Xml,
    Inet,
    Cidr,
    MacAddress,
    Point,
    Line,
    Segment,
    Box,
    Path,
    Polygon,
    Circle,
    TsVector,
    Lsn,
    Tid,
    Hstore,
    /// pgvector's. Before its version 0.4 it shows each number as a `float8`.
    Vector {
        shows_doubles: bool,
    },
    /// Sorted by OID.
    Enum(Arc<[EnumLabel]>),
    Array(Arc<Element>),
    /// `int2vector` and `oidvector`: arrays that count from 0 and are shown without braces.
    CatalogVector(Arc<Element>),
    Range(Arc<Element>),
    Multirange(Arc<Element>),
    Composite(Arc<[CompositeField]>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct EnumLabel {
    pub oid: Oid,
    pub sort_order: f32,
    /// In the database's encoding.
    pub label: Box<[u8]>,
}

/// What an array or a range is made of.
#[derive(Clone, Debug, PartialEq)]
pub struct Element {
    pub ty: Type,
    pub storage: Storage,
    /// Separates values of this type in an array's text.
    pub delimiter: u8,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CompositeField {
    pub name: String,
    pub storage: Storage,
    /// None once the field is dropped. Older values still have room for it.
    pub ty: Option<Type>,
    /// Stands in where a value was stored before the field was added.
    pub missing: Option<Box<[u8]>>,
}

impl Type {
    /// The base type that has this OID in every cluster, if we know it.
    pub fn built_in(oid: Oid, modifier: i32, version: Version) -> Option<Self> {
        let vector = |ty: Self, len: u8| {
            let storage = Storage::fixed(len.into(), len);
            Self::CatalogVector(Arc::new(Element { ty, storage, delimiter: b',' }))
        };
        Some(match oid.0 {
            16 => Self::Bool,
            17 => Self::Bytea,
            18 => Self::Char { escapes_high_bytes: version >= Version::V15 },
            19 => Self::Name,
            20 => Self::Int8,
            21 => Self::Int2,
            22 => vector(Self::Int2, 2),
            23 => Self::Int4,
            25 | 194 | 1043 | 1790 => Self::Text,
            26 | 28 | 29 => Self::UInt4,
            27 => Self::Tid,
            30 => vector(Self::UInt4, 4),
            114 => Self::Json,
            142 => Self::Xml,
            600 => Self::Point,
            601 => Self::Segment,
            602 => Self::Path,
            603 => Self::Box,
            604 => Self::Polygon,
            628 => Self::Line,
            650 => Self::Cidr,
            700 => Self::Float4,
            701 => Self::Float8,
            718 => Self::Circle,
            774 | 829 => Self::MacAddress,
            790 => Self::Money,
            869 => Self::Inet,
            1042 => Self::PaddedText,
            1082 => Self::Date,
            1083 => Self::Time,
            1114 => Self::Timestamp,
            1184 => Self::TimestampTz,
            1186 => Self::Interval { has_infinity: version.has_infinite_intervals() },
            1266 => Self::TimeTz,
            1560 | 1562 => Self::Bits,
            1700 => Self::Numeric(Self::numeric_modifier(modifier)),
            2950 => Self::Uuid,
            3220 => Self::Lsn,
            3614 => Self::TsVector,
            3802 => Self::Jsonb,
            5069 => Self::UInt8,
            _ => return None,
        })
    }

    /// A type that has the name of the extension that made it.
    pub fn of_extension(name: &str, version: &str) -> Option<Self> {
        match name {
            "citext" => Some(Self::Text),
            "hstore" => Some(Self::Hstore),
            "vector" => Some(Self::Vector {
                shows_doubles: ["0.1.", "0.2.", "0.3."].iter().any(|old| version.starts_with(old)),
            }),
            _ => None,
        }
    }

    /// Precision and scale. The scale is a signed number of 11 bits.
    pub fn numeric_modifier(modifier: i32) -> Option<(u16, i16)> {
        (modifier >= 4).then(|| (((modifier - 4) >> 16) as u16, ((modifier - 4) as i16) << 5 >> 5))
    }

    /// The text is never empty and has no comma, quote, backslash, control code or foreign letter.
    #[inline(always)]
    pub fn has_plain_text(&self) -> bool {
        use Type::*;
        matches!(
            self,
            Bool | Int2
                | Int4
                | Int8
                | UInt4
                | UInt8
                | Float4
                | Float8
                | Numeric(_)
                | Date
                | Time
                | TimeTz
                | Timestamp
                | TimestampTz
                | Interval { .. }
                | Uuid
                | Inet
                | Cidr
                | MacAddress
                | Lsn
        )
    }
}

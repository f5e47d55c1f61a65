//! A type, with all that it is made of.

use std::fmt;
use std::sync::{Arc, OnceLock};

use pgsluice_catalog::records;
use pgsluice_format::tuple::Storage;
use pgsluice_format::{Oid, type_oid};

pub type Ty = Arc<SqlType>;

/// It derefs to its row of `pg_type`.
pub struct SqlType {
    pub(crate) row: Arc<records::Type>,
    pub storage: Storage,
    pub repr: Repr,
    pub shape: Shape,
    /// Tells the anonymous rows apart, which all have the OID of `record`. For any other type -1.
    pub row_number: i32,
    /// What gives its text, once that was looked for.
    pub(crate) writer: OnceLock<Writer>,
    pub(crate) reader: OnceLock<crate::Body>,
}

pub(crate) enum Writer {
    Kernel(crate::Body),
    Stored(pgsluice_values::Type),
}

/// Which kind of [`crate::Datum`] holds the values, and how wide they are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Repr {
    Bool,
    U8,
    I16,
    I32,
    U32,
    I64,
    /// In an `Int`, by its bits.
    U64,
    F32,
    F64,
    Name,
    /// Stored as it is shown.
    Text,
    Bytes,
}

impl Repr {
    pub fn width(self) -> Option<usize> {
        match self {
            Self::Bool | Self::U8 => Some(1),
            Self::I16 => Some(2),
            Self::I32 | Self::U32 | Self::F32 => Some(4),
            Self::I64 | Self::U64 | Self::F64 => Some(8),
            Self::Name | Self::Text | Self::Bytes => None,
        }
    }
}

pub enum Shape {
    /// Or a pseudo-type.
    Base,
    /// Of this type, which may be a domain again.
    Domain(Ty),
    /// `int2vector` and `oidvector` too.
    Array(Ty),
    /// In their order.
    Enum(Vec<(Oid, String)>),
    /// A table's row, a composite type, or an anonymous row whose fields are known.
    Composite(Vec<Field>),
    /// Each value says which fields it has.
    Record,
    Range {
        subtype: Ty,
        collation: Oid,
        row: records::Range,
    },
    /// Of this range type.
    Multirange(Ty),
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    /// A dropped one keeps its place, and has some type.
    pub ty: Ty,
    pub modifier: i32,
    pub collation: Oid,
    pub is_dropped: bool,
    pub(crate) storage: Storage,
}

impl Field {
    pub fn new(name: impl Into<String>, ty: Ty) -> Self {
        let (collation, storage) = (ty.typcollation, ty.storage);
        Self { name: name.into(), ty, modifier: -1, collation, is_dropped: false, storage }
    }
}

impl SqlType {
    /// Itself, unless it is a domain.
    pub fn base(self: &Arc<Self>) -> &Ty {
        if let Shape::Domain(below) = &self.shape { below.base() } else { self }
    }

    /// Whether it, or the base of a domain, has this OID of `type_oid`.
    pub fn is(&self, oid: u32) -> bool {
        if let Shape::Domain(below) = &self.shape { below.is(oid) } else { self.oid.0 == oid }
    }

    /// Of an array, or a domain over one.
    pub fn element(&self) -> Option<&Ty> {
        match &self.shape {
            Shape::Domain(below) => below.element(),
            Shape::Array(element) => Some(element),
            _ => None,
        }
    }

    /// With the dropped ones.
    pub fn fields(&self) -> Option<&[Field]> {
        match &self.shape {
            Shape::Domain(below) => below.fields(),
            Shape::Composite(fields) => Some(fields),
            _ => None,
        }
    }

    pub fn is_row(&self) -> bool {
        self.fields().is_some() || self.is(type_oid::RECORD)
    }

    /// `text`, or another whose values compare as its do.
    pub fn is_plain_text(&self) -> bool {
        use type_oid::*;
        [TEXT, VARCHAR, NAME, UNKNOWN, CSTRING, PG_NODE_TREE].into_iter().any(|oid| self.is(oid))
    }
}

impl std::ops::Deref for SqlType {
    type Target = records::Type;

    fn deref(&self) -> &records::Type {
        &self.row
    }
}

impl PartialEq for SqlType {
    fn eq(&self, other: &Self) -> bool {
        (self.oid, self.row_number) == (other.oid, other.row_number)
    }
}

impl Eq for SqlType {}

impl std::hash::Hash for SqlType {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.oid.hash(state);
    }
}

impl fmt::Debug for SqlType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Its name in a message.
impl fmt::Display for SqlType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use type_oid::*;
        f.write_str(match (self.oid.0, &self.shape) {
            (INT2VECTOR | OIDVECTOR, _) => &self.typname,
            (_, Shape::Array(element)) => return write!(f, "{element}[]"),
            (BOOL, _) => "boolean",
            (CHAR, _) => "\"char\"",
            (INT2, _) => "smallint",
            (INT4, _) => "integer",
            (INT8, _) => "bigint",
            (FLOAT4, _) => "real",
            (FLOAT8, _) => "double precision",
            (BPCHAR, _) => "character",
            (VARCHAR, _) => "character varying",
            (VARBIT, _) => "bit varying",
            (TIME, _) => "time without time zone",
            (TIMETZ, _) => "time with time zone",
            (TIMESTAMP, _) => "timestamp without time zone",
            (TIMESTAMPTZ, _) => "timestamp with time zone",
            _ => &self.typname,
        })
    }
}

//! Which of the carriers in `pgsluice_values` a table's column gets.

pub(crate) mod literal;

use datafusion::arrow::datatypes::{DataType, Field};
use pgsluice_base::Result;
use pgsluice_catalog::Catalog;
use pgsluice_cluster::{Column, ColumnInternals};
use pgsluice_format::Version;
use pgsluice_values::Type;
pub(crate) use pgsluice_values::carrier::*;
use pgsluice_values::columnar::{self, Mapping};

pub(crate) const SYSTEM_COLUMNS: [&str; 3] = ["ctid", "xmin", "xmax"];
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

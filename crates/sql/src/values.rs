//! The Arrow type that a table's column has in a DataFusion context of the user's.

use datafusion::arrow::datatypes::{DataType, Field, i256};
use pgsluice_base::Result;
use pgsluice_catalog::{Catalog, TypeKind};
use pgsluice_cluster::{Column, ColumnInternals};
use pgsluice_format::Version;
use pgsluice_values::Type;
pub(crate) use pgsluice_values::carrier::numeric::UNBOUNDED;
pub(crate) use pgsluice_values::carrier::*;
use pgsluice_values::columnar::{self, Mapping};
use pgsluice_values::stored::Numeric;

/// None unless it fits exactly.
pub(crate) fn unbounded(value: Numeric<'_>) -> Option<i256> {
    numeric::Number::from_stored(value)?.at_scale(numeric::SCALE)
}

/// None for a type that is held as text.
fn native_type(ty: &Type) -> Option<DataType> {
    use Type::*;
    let plain = columnar::field("", ty, Mapping::default()).data_type().clone();
    match ty {
        Numeric(_) if plain == DataType::Utf8 => Some(UNBOUNDED),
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
            .filter(|item| *item != UNBOUNDED && !item.is_nested())
            .map(|_| plain),
        _ => None,
    }
}

pub(crate) fn field(catalog: &Catalog, column: &Column) -> Result<Field> {
    let ((base, modifier), native) =
        (catalog.base_type(column.type_oid(), column.modifier())?, native_type(column.ty()));
    let is_alias = Type::built_in(base, -1, Version::V18).is_none()
        && catalog.type_row(base)?.kind == TypeKind::Base;
    let kind = match column.ty() {
        _ if !column.unknown_types().is_empty() => Kind::Unknown,
        Type::Text if is_alias && catalog.extension_type(base)?.is_some() => Kind::Citext,
        _ if is_alias && catalog.extension_type(base)?.is_none() => Kind::Opaque,
        _ if native.is_some() => Kind::Native,
        Type::PaddedText => Kind::Padded,
        Type::Uuid => Kind::Uuid,
        _ => Kind::Opaque,
    };
    Ok(kind.field(
        column.name(),
        native.filter(|_| kind == Kind::Native).unwrap_or(DataType::Utf8),
        base.0,
        modifier,
    ))
}

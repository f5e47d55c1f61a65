//! How base types are written in SQL, with their modifiers.

use pgsluice_base::{Error, Result};
use pgsluice_catalog::{Catalog, TypeKind};
use pgsluice_format::{Oid, Version};
use pgsluice_values::Type;

/// By the standard's names, as a server shows them.
pub fn display_name(catalog: &Catalog, oid: Oid, modifier: i32) -> Result<String> {
    // An element is never an array itself. Damaged catalogs can say so, and are not followed.
    match catalog.type_row(oid)?.kind {
        TypeKind::Array { element } => Ok(element_name(catalog, element, modifier)? + "[]"),
        _ => element_name(catalog, oid, modifier),
    }
}

fn element_name(catalog: &Catalog, oid: Oid, modifier: i32) -> Result<String> {
    let (row, version) = (catalog.type_row(oid)?, catalog.storage.control.version);
    let name = catalog.qualified(row.schema, &row.name)?;
    let is_on_path = ["public", "pg_catalog"].contains(&name.schema.as_str());
    let own = || if is_on_path { name.name.to_string() } else { name.to_string() };
    Ok(standard_name(oid, name.name.as_str(), modifier, version).unwrap_or_else(own))
}

/// None unless it is a built-in type that we know.
pub fn standard_name(oid: Oid, name: &str, modifier: i32, version: Version) -> Option<String> {
    Type::built_in(oid, modifier, version)?;
    let plain = built_in(oid, name, modifier, version);
    let (stem, arguments) = plain.split_at(plain.find('(').unwrap_or(plain.len()));
    let (stem, zone) = match stem {
        "bool" => ("boolean", ""),
        "int2" => ("smallint", ""),
        "int4" => ("integer", ""),
        "int8" => ("bigint", ""),
        "float4" => ("real", ""),
        "float8" => ("double precision", ""),
        "varchar" => ("character varying", ""),
        "bpchar" if modifier >= 0 => ("character", ""),
        "varbit" => ("bit varying", ""),
        "\"bit\"" => ("bit", ""),
        "time" | "timestamp" => (stem, " without time zone"),
        "timetz" | "timestamptz" => (stem.trim_end_matches("tz"), " with time zone"),
        _ => (stem, ""),
    };
    Some(format!("{stem}{arguments}{zone}"))
}

/// A type that we do not know was taken as raw bytes, and is a `bytea`.
pub(crate) fn built_in(oid: Oid, name: &str, modifier: i32, version: Version) -> String {
    let Some(ty) = Type::built_in(oid, modifier, version) else { return "bytea".into() };
    let arguments = match ty {
        _ if modifier < 0 => String::new(),
        Type::Numeric(Some((precision, scale))) => format!("({precision},{scale})"),
        // The length counts the varlena header.
        Type::Text | Type::PaddedText => format!("({})", modifier - 4),
        Type::Interval { .. } => return interval(modifier),
        _ => format!("({modifier})"),
    };
    // Unquoted, these two would mean `character(1)` and `bit(1)`.
    match name {
        name @ ("char" | "bit") => format!("\"{name}\"{arguments}"),
        name => format!("{name}{arguments}"),
    }
}

/// The high half has a bit for each field that is kept, and the low half is the precision.
fn interval(modifier: i32) -> String {
    const FIELDS: [(&str, u32); 6] =
        [("year", 2), ("month", 1), ("day", 3), ("hour", 10), ("minute", 11), ("second", 12)];
    const ALL_FIELDS: i32 = 0x7FFF;
    const ANY_PRECISION: i32 = 0xFFFF;
    let (mask, precision) = (modifier >> 16, modifier & 0xFFFF);
    let mut kept = FIELDS
        .iter()
        .filter(|(_, bit)| mask != ALL_FIELDS && mask >> bit & 1 == 1)
        .map(|(name, _)| name);
    let fields = match (kept.next(), kept.next_back()) {
        (Some(first), Some(last)) => format!(" {first} to {last}"),
        (Some(only), None) => format!(" {only}"),
        _ => String::new(),
    };
    if precision == ANY_PRECISION {
        format!("interval{fields}")
    } else {
        format!("interval{fields}({precision})")
    }
}

/// From the lowest bit up: whether it has M, whether it has Z, six bits for the shape, and 21 for the SRID.
pub fn postgis_modifier(modifier: i32) -> Result<String> {
    #[rustfmt::skip]
    const SHAPES: [&str; 16] = [
        "Geometry", "Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon",
        "GeometryCollection", "CircularString", "CompoundCurve", "CurvePolygon", "MultiCurve", "MultiSurface",
        "PolyhedralSurface", "Triangle", "Tin",
    ];
    let shape = SHAPES.get(modifier as usize >> 2 & 0x3F);
    let shape = shape.ok_or_else(|| Error::unsupported("its kind of geometry is not known"))?;
    Ok(format!(
        "({shape}{},{})",
        ["", "M", "Z", "ZM"][modifier as usize & 3],
        Type::postgis_srid(modifier)
    ))
}

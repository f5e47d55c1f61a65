//! How base types are written in SQL, with their modifiers.

use pgsluice_format::{Oid, Version};
use pgsluice_values::Type;

use crate::QualifiedName;

/// A type that we do not know was taken as raw bytes, and is a `bytea`.
pub(super) fn built_in(oid: Oid, name: &QualifiedName, modifier: i32, version: Version) -> String {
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
    match name.name.as_str() {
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

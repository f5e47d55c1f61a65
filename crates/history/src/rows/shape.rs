//! A table's name and columns, as they were while one of its files held a row.

use pgsluice_access::StoredAttribute;
use pgsluice_base::{ErrorInternals, Result};
use pgsluice_catalog::{AttributeRow, Catalog, Generated, Name, QualifiedName, TypeResolver};
use pgsluice_format::Oid;
use pgsluice_values::{Encoding, Type, json};

#[derive(Default)]
pub struct Shape {
    pub table: Oid,
    pub file_number: Oid,
    /// As it is shown.
    pub name: String,
    /// The partitioned tables above it, nearest first.
    pub ancestors: Vec<(Oid, String)>,
    /// Those that are stored and not dropped.
    pub columns: Vec<ShapeColumn>,
    /// The numbers of those that `ALTER TABLE` has computed anew since.
    pub(crate) rewritten: Vec<i16>,
    pub(super) attributes: Vec<StoredAttribute>,
    /// Else it is read only for the rows that move to or from one that is.
    pub(super) is_wanted: bool,
    /// Why none of its rows can be read.
    pub(super) flaw: Option<&'static str>,
}

pub struct ShapeColumn {
    pub name: Name,
    pub number: i16,
    pub type_oid: Oid,
    pub modifier: i32,
    pub ty: Type,
    /// The base types in it that are read as raw bytes.
    pub unknown_types: Vec<QualifiedName>,
    pub(super) key: JsonKey,
}

/// A column's name as it stands before its value in an object.
pub struct JsonKey(Vec<u8>);

impl JsonKey {
    pub fn new(name: &str) -> Self {
        let mut key = Vec::new();
        json::write_string(name.as_bytes(), Encoding::UTF8, &mut key)
            .expect("it needs no conversion");
        key.push(b':');
        Self(key)
    }

    /// `out` holds the object so far, and no more.
    #[inline]
    pub fn write(&self, out: &mut Vec<u8>) {
        out.push(if out.is_empty() { b'{' } else { b',' });
        out.extend_from_slice(&self.0);
    }

    #[inline]
    pub fn end_object(out: &mut Vec<u8>) {
        out.extend_from_slice(if out.is_empty() { b"{}" } else { b"}" });
    }
}

impl Shape {
    /// `attributes` are in their order, with the dropped ones.
    pub(super) fn with_columns(
        self,
        types: &Catalog,
        attributes: &[&AttributeRow],
    ) -> Result<Self> {
        let column = |attribute: &&AttributeRow| {
            let mut resolver = TypeResolver::new(types);
            let ty = resolver.resolve(attribute.type_oid, attribute.modifier);
            Ok(ShapeColumn {
                ty: ty
                    .map_err(|it| it.in_column(&attribute.name).in_relation("table", &self.name))?,
                name: attribute.name.clone(),
                number: attribute.number,
                type_oid: attribute.type_oid,
                modifier: attribute.modifier,
                unknown_types: resolver.unknown,
                key: JsonKey::new(attribute.name.as_str()),
            })
        };
        let stored =
            attributes.iter().filter(|it| !it.is_dropped && it.generated != Generated::Virtual);
        let columns = stored.map(column).collect::<Result<_>>()?;
        Ok(Self { columns, attributes: attributes.iter().map(|it| it.stored()).collect(), ..self })
    }

    pub(crate) fn is_readable(&self) -> bool {
        self.flaw.is_none()
    }

    /// The name of the nearest table that both are partitions of.
    pub(super) fn common_ancestor(&self, other: &Self) -> Option<&str> {
        let is_common = |(oid, _): &&(Oid, String)| other.ancestors.iter().any(|it| it.0 == *oid);
        self.ancestors.iter().find(is_common).map(|(_, name)| name.as_str())
    }
}

//! Follows a type through the catalogs down to its base types.

use std::collections::HashMap;
use std::sync::Arc;

use pgsluice_base::{Error, Result};
use pgsluice_format::Oid;
use pgsluice_values::{CompositeField, Element, Type};

use super::Catalog;
use crate::{QualifiedName, TypeKind};

/// Types cannot contain themselves, but damaged catalogs can say so.
const MAX_TYPE_DEPTH: usize = 100;

pub struct TypeResolver<'a> {
    catalog: &'a Catalog,
    /// The base types met that we do not know. Each stands as [`Type::Raw`].
    pub unknown: Vec<QualifiedName>,
    /// A composite may use another many times over, at each of many levels.
    composites: HashMap<Oid, Type>,
    depth: usize,
    preferred: &'a dyn Fn(Oid) -> Option<Type>,
    is_raw: &'a dyn Fn(&QualifiedName) -> bool,
}

impl<'a> TypeResolver<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        Self {
            catalog,
            unknown: Vec::new(),
            composites: HashMap::new(),
            depth: 0,
            preferred: &|_| None,
            is_raw: &|_| false,
        }
    }

    /// `preferred` is asked first about each type that is known only by its output function.
    pub fn preferring(self, preferred: &'a dyn Fn(Oid) -> Option<Type>) -> Self {
        Self { preferred, ..self }
    }

    /// Of those same types, these are left unknown.
    pub fn taking_raw(self, is_raw: &'a dyn Fn(&QualifiedName) -> bool) -> Self {
        Self { is_raw, ..self }
    }

    pub fn resolve(&mut self, oid: Oid, modifier: i32) -> Result<Type> {
        if let Some(ty) = Type::built_in(oid, modifier, self.catalog.storage.control.version) {
            return Ok(ty);
        }
        if self.depth == MAX_TYPE_DEPTH {
            return Err(Error::unsupported(format_args!(
                "type {oid} nests more than {MAX_TYPE_DEPTH} deep"
            )));
        }
        self.depth += 1;
        let ty = self.resolve_from_catalog(oid, modifier);
        self.depth -= 1;
        ty
    }

    fn resolve_from_catalog(&mut self, oid: Oid, modifier: i32) -> Result<Type> {
        let catalog = self.catalog;
        let row = catalog.type_row(oid)?;
        Ok(match row.kind {
            TypeKind::Array { element } => Type::Array(self.element(element, modifier)?),
            TypeKind::Domain { base, modifier, .. } => self.resolve(base, modifier)?,
            TypeKind::Range => Type::Range(self.element(catalog.range(oid)?.subtype, -1)?),
            TypeKind::Multirange => {
                Type::Multirange(self.element(catalog.range(oid)?.subtype, -1)?)
            }
            TypeKind::Composite { class } => self.composite(class)?,
            TypeKind::Enum => {
                let mut labels = catalog.enum_labels(oid)?.to_vec();
                labels.sort_by_key(|label| label.oid);
                Type::Enum(labels.into())
            }
            TypeKind::Base => {
                let name = catalog.qualified(row.schema, &row.name)?;
                let known = match catalog.extension_type(oid)?.or_else(|| (self.preferred)(oid)) {
                    None if !(self.is_raw)(&name) => catalog.type_by_output(oid, modifier)?,
                    known => known,
                };
                known.unwrap_or_else(|| {
                    self.unknown.push(name);
                    Type::Raw
                })
            }
        })
    }

    fn element(&mut self, oid: Oid, modifier: i32) -> Result<Arc<Element>> {
        let row = self.catalog.type_row(oid)?;
        Ok(Arc::new(Element {
            ty: self.resolve(oid, modifier)?,
            storage: row.storage,
            delimiter: row.delimiter,
        }))
    }

    fn composite(&mut self, class: Oid) -> Result<Type> {
        if let Some(ty) = self.composites.get(&class) {
            return Ok(ty.clone());
        }
        let mut fields = Vec::new();
        for attribute in self.catalog.attributes(self.catalog.class(class)?)? {
            fields.push(CompositeField {
                name: attribute.name.as_str().to_owned(),
                storage: attribute.storage,
                ty: (!attribute.is_dropped)
                    .then(|| self.resolve(attribute.type_oid, attribute.modifier))
                    .transpose()?,
                missing: attribute.missing.clone(),
            });
        }
        Ok(self.composites.entry(class).or_insert(Type::Composite(fields.into())).clone())
    }
}

impl Catalog {
    /// What a domain is made of, with the modifier that it gives. Any other type is its own base.
    pub fn base_type(&self, mut oid: Oid, mut modifier: i32) -> Result<(Oid, i32)> {
        while let TypeKind::Domain { base, modifier: own, .. } = self.type_row(oid)?.kind {
            (oid, modifier) = (base, own);
        }
        Ok((oid, modifier))
    }

    /// A name alone proves nothing: the extension of that name must be there, in the type's schema.
    pub fn extension_type(&self, oid: Oid) -> Result<Option<Type>> {
        let row = self.type_row(oid)?;
        let version = self.extension_version(&row.name, row.schema)?;
        Ok(version.and_then(|version| Type::of_extension(row.name.as_str(), version.as_str())))
    }
}

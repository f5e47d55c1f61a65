//! Rows need only `pg_class` and `pg_attribute`. Salvage does without any other catalog.

use std::collections::HashMap;

use pgsluice_base::{Error, ErrorInternals, Remedy, Result, remedy};
use pgsluice_format::catalog::{FIRST_USER_OID, PUBLIC_SCHEMA, SYSTEM_SCHEMA, TOAST_SCHEMA};
use pgsluice_format::relation::Fork;
use pgsluice_format::tuple::Storage;
use pgsluice_format::{Oid, type_oid};
use pgsluice_redo::Base;

use super::Catalog;
use crate::rows::TypeRow;
use crate::{AttributeRow, ClassRow, Name, TypeKind};

/// Those that we know how to read, and their arrays.
pub(super) fn built_in_types() -> impl Iterator<Item = (Oid, TypeRow)> {
    let with_array = |(name, oid, array): &(&str, u32, u32)| {
        let (name, storage) = (name.to_lowercase(), type_oid::storage(*oid)?);
        let delimiter = if *oid == type_oid::BOX { b';' } else { b',' };
        let row = |name: &str, storage, kind| TypeRow {
            name: name.into(),
            schema: SYSTEM_SCHEMA,
            storage,
            delimiter,
            kind,
            output: Oid(0),
        };
        let (list, element) = (Storage::varlena(storage.alignment.max(4)), Oid(*oid));
        Some([
            (element, row(&name, storage, TypeKind::Base)),
            (Oid(*array), row(&format!("_{name}"), list, TypeKind::Array { element })),
        ])
    };
    type_oid::ALL.iter().filter_map(with_array).flatten()
}

/// Where a transaction was wrongly taken as committed, a column has several rows.
pub(super) fn keep_last_of_each(attributes: &mut Vec<AttributeRow>) {
    attributes.reverse();
    attributes.dedup_by_key(|attribute| attribute.number);
    attributes.reverse();
}

fn from_its_file(what: &str, file: String) -> Remedy {
    remedy![format!("export {what} with "), (File, file), " and ", Columns, " or ", Like]
}

impl Catalog {
    pub(super) fn or_no_rows<T>(&self, rows: Result<Vec<T>>) -> Result<Vec<T>> {
        rows.or_else(|error| {
            self.storage.assume(error, "it is taken to have no rows").map(|()| Vec::new())
        })
    }

    pub(super) fn with_lost_schemas(
        &self,
        mut schemas: HashMap<Oid, Name>,
    ) -> Result<HashMap<Oid, Name>> {
        if !self.storage.is_salvaging() {
            return Ok(schemas);
        }
        let of_classes = self.classes()?.values().map(|class| class.schema);
        for oid in of_classes.chain(self.types()?.values().map(|ty| ty.schema)) {
            if schemas.contains_key(&oid) {
                continue;
            }
            let name = match oid {
                SYSTEM_SCHEMA => "pg_catalog".into(),
                TOAST_SCHEMA => "pg_toast".into(),
                PUBLIC_SCHEMA => "public".into(),
                _ if oid < FIRST_USER_OID => "information_schema".into(),
                _ => {
                    let damage =
                        Error::damaged(format_args!("pg_namespace has no row for OID {oid}"));
                    self.storage.assume(damage, "the schema goes by that number")?;
                    oid.to_string()
                }
            };
            schemas.insert(oid, name.as_str().into());
        }
        Ok(schemas)
    }

    /// For the loss of a catalog that even salvage needs.
    pub(super) fn advise_files(&self, error: Error) -> Error {
        match self.storage.folder(self.database.tablespace, self.database.oid) {
            Ok(folder) if error.is_loss() && self.storage.is_salvaging() => {
                error.with_hint(from_its_file(
                    "each table from its own file,",
                    folder.location().join("NUMBER").display().to_string(),
                ))
            }
            _ => error,
        }
    }

    pub(super) fn advise_file(&self, class: &ClassRow, error: Error) -> Error {
        match self.locator(class).filter(|_| self.storage.is_salvaging()) {
            Some(locator) => {
                error.with_hint(from_its_file("it", self.storage.name(locator, Fork::Main, 0)))
            }
            None => error,
        }
    }
}

//! What `pg_collation` or `pg_database` says of a collation.

use pgsluice_base::Result;
use pgsluice_catalog::records::{Collation, Database, Record};
use pgsluice_format::Oid;
use pgsluice_format::catalog::DEFAULT_COLLATION;

use super::C_COLLATION;
use crate::{Definitions, error};

const POSIX_COLLATION: Oid = Oid(951);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Provider {
    BuiltIn,
    Libc,
    Icu,
}

pub(super) struct Definition {
    pub provider: Provider,
    /// The names of two locales.
    pub order: String,
    pub letters: String,
    pub rules: Option<String>,
    pub version: Option<String>,
    pub is_deterministic: bool,
}

impl Definition {
    pub(super) fn read(definitions: &Definitions, oid: Oid) -> Result<Self> {
        let row = row(definitions, oid)?;
        let provider = match row.collprovider {
            b'b' => Provider::BuiltIn,
            b'c' => Provider::Libc,
            b'i' => Provider::Icu,
            other => {
                let other = char::from(other);
                return Err(error!("0A000", "collation provider {other:?} is not supported"));
            }
        };
        // Version 14 keeps ICU's locale in the C library's columns.
        let locale = row.colllocale.or(row.colliculocale).filter(|_| provider != Provider::Libc);
        Ok(Self {
            provider,
            order: locale.clone().or(row.collcollate).unwrap_or_default(),
            letters: locale.or(row.collctype).unwrap_or_default(),
            rules: row.collicurules.filter(|rules| !rules.is_empty()),
            version: row.collversion,
            is_deterministic: row.collisdeterministic,
        })
    }
}

fn row(definitions: &Definitions, oid: Oid) -> Result<Collation> {
    let catalog = &definitions.catalog;
    let libc = |order: &str, letters: &str| Collation {
        collprovider: b'c',
        collisdeterministic: true,
        collcollate: Some(order.into()),
        collctype: Some(letters.into()),
        ..Collation::default()
    };
    match oid {
        C_COLLATION | POSIX_COLLATION => Ok(libc("C", "C")),
        DEFAULT_COLLATION => {
            let database = definitions.records::<Database>()?.get(catalog.database.oid)?.clone();
            Ok(Collation {
                collprovider: database.datlocprovider.unwrap_or(b'c'),
                colllocale: database.datlocale,
                colliculocale: database.daticulocale,
                collicurules: database.daticurules,
                collversion: database.datcollversion,
                ..libc(&database.datcollate, &database.datctype)
            })
        }
        _ => {
            let index = (Collation::CATALOG, "pg_collation_oid_index");
            let found =
                catalog.rows_about(index, oid, |row| Collation::parse(row, definitions.version()));
            // The index may be damaged where the catalog is not.
            match found.ok().and_then(|mut rows| rows.pop()) {
                Some(row) => Ok(row),
                None => definitions.records::<Collation>()?.get(oid).cloned(),
            }
        }
    }
}

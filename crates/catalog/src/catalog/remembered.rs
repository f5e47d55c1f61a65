//! A catalog that has all the types which the WAL remembers, so that old rows can be read.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use pgsluice_base::Result;
use pgsluice_format::Oid;
use pgsluice_format::catalog::{
    Catalog as Layout, PG_ENUM, PG_EXTENSION, PG_NAMESPACE, PG_RANGE, PG_TYPE,
};
use pgsluice_storage::Storage;

use super::{Catalog, Source, grouped};
use crate::past::PastCatalogs;
use crate::rows::*;
use crate::{CatalogRow, DatabaseInfo};

/// The last version of each row, though it may have been deleted since.
fn last<K: Eq + Hash + Send, T: Send>(
    past: &PastCatalogs<'_>,
    layout: &Layout,
    parse: impl Fn(&CatalogRow<'_>) -> Result<(K, T)> + Sync,
) -> Result<HashMap<K, T>> {
    let versions = past.read_dated(layout, |row| parse(row).map(Some))?;
    Ok(versions.into_iter().map(|version| version.row).collect())
}

impl Catalog {
    /// It serves a [`TypeResolver`](super::TypeResolver), and nothing else.
    pub(crate) fn remembered(
        (storage, database): (Arc<Storage>, DatabaseInfo),
        past: &PastCatalogs<'_>,
        classes: HashMap<Oid, ClassRow>,
        attributes: HashMap<Oid, Vec<AttributeRow>>,
    ) -> Result<Self> {
        let oid = |row: &CatalogRow<'_>| row.get::<Oid>("oid");
        let labels = last(past, &PG_ENUM, |row| Ok((oid(row)?, parse_enum_label(row)?)))?;
        let ranges = last(past, &PG_RANGE, |row| RangeRow::parse(row).map(|it| (it.range, it)))?;
        let extensions = last(past, &PG_EXTENSION, |row| Ok((oid(row)?, parse_extension(row)?)))?;
        // Output functions and names are as they are now, unless the database is gone.
        let present = Self::open(storage.clone(), database.clone(), past.encoding);
        let present = present.ok().filter(|it| it.classes().is_ok());
        Ok(Self {
            source: present.map_or(Source::None, |it| Source::Lent(it.into())),
            classes: classes.into(),
            attributes: attributes.into(),
            schemas: last(past, &PG_NAMESPACE, |row| Ok((oid(row)?, row.name("nspname")?)))?.into(),
            types: last(past, &PG_TYPE, |row| Ok((oid(row)?, TypeRow::parse(row)?)))?.into(),
            enums: grouped(labels.into_values().collect()).into(),
            ranges: Vec::from_iter(ranges.into_values()).into(),
            extensions: Vec::from_iter(extensions.into_values()).into(),
            ..Self::unread(storage, database, past.encoding)
        })
    }
}

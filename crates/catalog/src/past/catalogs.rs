//! The catalogs of one database, or the shared ones, in every file that they have had.

use std::collections::HashSet;
use std::sync::Arc;

use pgsluice_base::Result;
use pgsluice_format::Oid;
use pgsluice_format::catalog::{Catalog as Layout, PG_CLASS, PG_DATABASE};
use pgsluice_format::relation::{GLOBAL_TABLESPACE, Locator};
use pgsluice_format::wal::event::Place;
use pgsluice_redo::Replay;
use pgsluice_storage::{OpenOptionsInternals, Storage};
use pgsluice_values::Encoding;

use super::RowVersion;
use super::versions::{held_when_copied, read_versions};
use crate::{CatalogRow, DatabaseInfo, Name};

const SHARED: Place = Place { tablespace: GLOBAL_TABLESPACE, database: Oid(0) };

pub struct PastClass {
    pub oid: Oid,
    pub name: Name,
    pub schema: Oid,
    pub file_number: Oid,
    pub kind: u8,
}

pub struct PastCatalogs<'a> {
    pub(super) wal: (&'a Arc<Storage>, &'a [Arc<Replay>]),
    places: HashSet<Place>,
    pub(crate) encoding: Encoding,
    /// Each catalog's OID with the number of a file, from the relation maps.
    pub mapped: HashSet<(Oid, Oid)>,
    /// Empty for the shared catalogs.
    pub classes: Vec<RowVersion<PastClass>>,
}

impl<'a> PastCatalogs<'a> {
    /// `replays` are oldest first.
    pub fn shared(storage: &'a Arc<Storage>, replays: &'a [Arc<Replay>]) -> Self {
        Self::at((storage, replays), [SHARED].into(), Encoding::UTF8)
    }

    fn at(
        wal @ (storage, replays): (&'a Arc<Storage>, &'a [Arc<Replay>]),
        places: HashSet<Place>,
        encoding: Encoding,
    ) -> Self {
        let maps = replays
            .iter()
            .flat_map(|replay| places.iter().flat_map(|place| replay.relation_maps(*place)));
        let mapped = maps.filter_map(|source| storage.read_relation_map(source).ok()).flatten();
        Self { wal, mapped: mapped.collect(), places, encoding, classes: Vec::new() }
    }

    /// Of the shared catalogs.
    pub fn databases(&self) -> Result<Vec<RowVersion<DatabaseInfo>>> {
        self.read(&PG_DATABASE, |row| DatabaseInfo::parse(row).map(Some))
    }

    pub fn of_database(&self, all: &[RowVersion<DatabaseInfo>], database: Oid) -> Result<Self> {
        let rows = || all.iter().map(|version| &version.row).filter(|row| row.oid == database);
        let encoding = rows().next_back().and_then(|row| Encoding::named(row.encoding));
        let encoding = encoding.filter(|encoding| *encoding != Encoding::SQL_ASCII);
        let encoding =
            encoding.or_else(|| Encoding::named(self.wal.0.options.sql_ascii_encoding()?));
        let places = rows().map(|row| Place { tablespace: row.tablespace, database }).collect();
        let mut this = Self::at(self.wal, places, encoding.unwrap_or(Encoding::SQL_ASCII));
        this.classes = this.read(&PG_CLASS, |row| {
            Ok(Some(PastClass {
                oid: row.get("oid")?,
                name: row.name("relname")?,
                schema: row.get("relnamespace")?,
                file_number: row.get("relfilenode")?,
                kind: row.get("relkind")?,
            }))
        })?;
        Ok(this)
    }

    /// A catalog's first file bears its OID, and old WAL may speak of it when no map does.
    pub(super) fn files_of(&self, layout: &Layout) -> HashSet<Locator> {
        let listed = self.classes.iter().map(|class| (class.row.oid, class.row.file_number));
        let numbers = listed.chain(self.mapped.iter().copied()).chain([(layout.oid, layout.oid)]);
        let numbers = numbers.filter(|(oid, number)| *oid == layout.oid && *number != Oid(0));
        let in_each_place = |(_, file_number): (Oid, Oid)| {
            let locate = move |&Place { tablespace, database }: &Place| Locator {
                tablespace,
                database,
                file_number,
            };
            self.places.iter().map(locate)
        };
        numbers.flat_map(in_each_place).collect()
    }

    pub fn read<T: Send>(
        &self,
        layout: &Layout,
        parse: impl Fn(&CatalogRow<'_>) -> Result<Option<T>> + Sync,
    ) -> Result<Vec<RowVersion<T>>> {
        read_versions(self.wal, self.files_of(layout), (layout, self.encoding), parse)
    }
}

/// `DROP DATABASE` marks its database in a way that no recovery target undoes. The files are whole
/// all the same if they were copied before that.
pub fn drop_began_after_copy(storage: &Arc<Storage>, database: Oid) -> Result<bool> {
    let files = PastCatalogs::shared(storage, storage.replay.as_slice()).files_of(&PG_DATABASE);
    let is_marked = |row: &CatalogRow<'_>| {
        DatabaseInfo::parse(row).map(|info| info.oid == database && info.is_half_dropped)
    };
    Ok(!held_when_copied(storage, files, &PG_DATABASE, is_marked)?)
}

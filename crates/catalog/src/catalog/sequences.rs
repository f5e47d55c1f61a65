//! `pg_sequence` for the version whose sequences hold their own settings.

use pgsluice_base::Result;
use pgsluice_format::catalog::SEQUENCE_SETTINGS;
use pgsluice_format::tuple::Storage;
use pgsluice_format::{Oid, type_oid};

use super::Catalog;
use crate::reader::Reader;
use crate::row::Columns;
use crate::{CatalogRow, ClassRow, Parse, Persistence, RelationKind};

impl Catalog {
    pub(super) fn settings_in_sequences<T>(
        &self,
        only: Option<Oid>,
        parse: impl Parse<T>,
    ) -> Result<Vec<T>> {
        let read = |class: &ClassRow| {
            let stored = self.attributes(class)?.iter().map(|it| {
                let setting = SEQUENCE_SETTINGS.iter().find(|(old, _)| *old == it.name.as_str());
                (setting.map_or(it.name.as_str(), |(_, new)| new), it.storage, None)
            });
            let implied = [
                ("seqrelid", class.oid.0.to_le_bytes()),
                ("seqtypid", type_oid::INT8.to_le_bytes()),
            ];
            let implied =
                implied.iter().map(|(name, value)| (*name, Storage::fixed(4, 4), Some(&value[..])));
            let columns = Columns::new(stored.chain(implied), self.encoding);
            let reader = Reader {
                storage: &self.storage,
                file: self.main_fork(class)?,
                search: None,
                columns,
            };
            reader.read(|| Ok(None), |row: &CatalogRow<'_>| parse(row))
        };
        let is_wanted = |class: &&ClassRow| {
            class.kind == RelationKind::Sequence
                && class.persistence != Persistence::Temporary
                && only.is_none_or(|oid| oid == class.oid)
        };
        let all =
            self.classes()?.values().filter(is_wanted).map(|class| self.or_no_rows(read(class)));
        Ok(all.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }
}

//! A large catalog's rows by OID and by name. The first few are looked up in its indexes, so that a
//! short query need not wait for all of it.

use std::sync::Arc;

use parking_lot::RwLock;
use pgsluice_base::{Error, ErrorKind, Result};
use pgsluice_catalog::Catalog;
use pgsluice_catalog::records::Record;
use pgsluice_format::Oid;
use pgsluice_values::Type;
use rustc_hash::FxHashMap;

/// So many take about as long as reading the whole catalog.
const MAX_LOOKUPS: usize = 64;

pub(super) struct Indexed<T> {
    name_index: &'static str,
    name_of: fn(&T) -> &String,
    known: RwLock<Known<T>>,
}

struct Known<T> {
    by_oid: FxHashMap<Oid, Arc<T>>,
    by_name: FxHashMap<String, Arc<[Arc<T>]>>,
    lookups: usize,
    added: u32,
    is_whole: bool,
}

impl<T: Record> Indexed<T> {
    pub(super) fn new(name_index: &'static str, name_of: fn(&T) -> &String) -> Self {
        let (by_oid, by_name) = Default::default();
        let known = Known { by_oid, by_name, lookups: 0, added: 0, is_whole: false };
        Self { name_index, name_of, known: known.into() }
    }

    pub(super) fn get(&self, catalog: &Catalog, oid: Oid) -> Result<Arc<T>> {
        let absence = || Error::damaged(format_args!("{} has no row for OID {oid}", T::CATALOG));
        self.find(catalog, oid)?.ok_or_else(absence)
    }

    pub(super) fn find(&self, catalog: &Catalog, oid: Oid) -> Result<Option<Arc<T>>> {
        let known = self.known.read().by_oid.get(&oid).cloned();
        if known.is_some() || oid == Oid(0) {
            return Ok(known);
        }
        let index = format!("{}_oid_index", T::CATALOG);
        self.look_up(catalog, &index, (Type::UInt4, &oid.0.to_le_bytes()))?;
        Ok(self.known.read().by_oid.get(&oid).cloned())
    }

    pub(super) fn named(&self, catalog: &Catalog, name: &str) -> Result<Arc<[Arc<T>]>> {
        if let Some(rows) = self.known.read().by_name.get(name) {
            return Ok(rows.clone());
        }
        let stored = catalog.encoding.encode(name).unwrap_or_default();
        let found = self.look_up(catalog, self.name_index, (Type::Name, &stored))?;
        let mut known = self.known.write();
        if !found.is_empty() {
            known.by_name.insert(name.to_owned(), found.into());
        }
        Ok(known.by_name.get(name).cloned().unwrap_or_default())
    }

    /// OIDs are counted down from the last.
    pub(super) fn add(&self, make: impl FnOnce(Oid) -> T) -> Arc<T> {
        let mut known = self.known.write();
        known.added += 1;
        let oid = Oid(u32::MAX - known.added);
        known.by_oid.entry(oid).or_insert(Arc::new(make(oid))).clone()
    }

    /// Gives nothing where it has read the whole catalog instead, as when the index is damaged.
    fn look_up(&self, catalog: &Catalog, index: &str, key: (Type, &[u8])) -> Result<Vec<Arc<T>>> {
        let (is_whole, lookups) = {
            let mut known = self.known.write();
            known.lookups += 1;
            (known.is_whole, known.lookups)
        };
        let version = catalog.storage.control.version;
        if is_whole {
            return Ok(Vec::new());
        } else if lookups <= MAX_LOOKUPS {
            match catalog
                .rows_under((T::CATALOG, index), key, |row| T::parse(row, version).map(Arc::new))
            {
                Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
                Ok(rows) if !rows.is_empty() => {
                    self.known
                        .write()
                        .by_oid
                        .extend(rows.iter().map(|row| (row.key(), row.clone())));
                    return Ok(rows);
                }
                // A name that is not there is usual, as a function's is first tried as a type's.
                Ok(rows) if index == self.name_index => return Ok(rows),
                _ => {}
            }
        }
        let rows = catalog.rows(T::CATALOG, |row| T::parse(row, version).map(Arc::new))?;
        let mut groups = FxHashMap::<String, Vec<_>>::default();
        rows.iter().for_each(|row| {
            groups.entry((self.name_of)(row).clone()).or_default().push(row.clone())
        });
        let mut known = self.known.write();
        known.by_oid.extend(rows.into_iter().map(|row| (row.key(), row)));
        known.by_name.extend(groups.into_iter().map(|(name, rows)| (name, rows.into())));
        known.is_whole = true;
        Ok(Vec::new())
    }
}

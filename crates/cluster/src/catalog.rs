//! A database's system catalogs, each read whole on first use.

mod json_casts;
mod reader;
mod row;
pub(crate) mod rows;
mod types;
mod versions;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use pgsluice_base::{Error, Result};
use pgsluice_format::Oid;
use pgsluice_format::catalog::{self as layouts, Catalog as Layout};
use pgsluice_format::relation::{GLOBAL_TABLESPACE, Locator};
use pgsluice_storage::Storage;
use pgsluice_values::Encoding;
pub(crate) use reader::read_shared;
pub(crate) use row::CatalogRow;
pub(crate) use types::TypeResolver;
pub(crate) use versions::{Version, held_when_copied, read_versions};

use self::rows::*;
use crate::table::Elsewhere;
use crate::{DatabaseInfo, Name, QualifiedName};

pub(crate) struct Catalog {
    pub(crate) storage: Arc<Storage>,
    pub(crate) database: DatabaseInfo,
    pub(crate) encoding: Encoding,
    /// The files of mapped catalogs, this database's and the shared ones.
    mapped: HashMap<Oid, Oid>,
    classes: OnceLock<HashMap<Oid, ClassRow>>,
    schemas: OnceLock<HashMap<Oid, Name>>,
    attributes: OnceLock<HashMap<Oid, Vec<AttributeRow>>>,
    types: OnceLock<HashMap<Oid, TypeRow>>,
    enums: OnceLock<HashMap<Oid, Vec<pgsluice_values::EnumLabel>>>,
    ranges: OnceLock<Vec<RangeRow>>,
    extensions: OnceLock<Vec<(Name, Oid, Name)>>,
    children: OnceLock<HashMap<Oid, Vec<Oid>>>,
    indexes: OnceLock<HashMap<Oid, Vec<IndexRow>>>,
    owners: OnceLock<HashMap<Oid, Oid>>,
    access_methods: OnceLock<HashMap<Oid, AccessMethodRow>>,
    operator_classes: OnceLock<HashMap<Oid, Name>>,
    collations: OnceLock<HashMap<Oid, (Name, bool)>>,
    parents: OnceLock<HashMap<Oid, Oid>>,
    json_casts: OnceLock<HashMap<Oid, Name>>,
    elsewhere: OnceLock<Elsewhere>,
}

fn once<T>(cell: &OnceLock<T>, load: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(loaded) => Ok(loaded),
        None => load().map(|loaded| cell.get_or_init(|| loaded)),
    }
}

pub(crate) fn grouped<T>(rows: Vec<(Oid, T)>) -> HashMap<Oid, Vec<T>> {
    let mut groups: HashMap<Oid, Vec<T>> = HashMap::new();
    rows.into_iter().for_each(|(key, row)| groups.entry(key).or_default().push(row));
    groups
}

fn lookup<'a, T>(rows: &'a HashMap<Oid, T>, oid: Oid, layout: &Layout) -> Result<&'a T> {
    rows.get(&oid)
        .ok_or_else(|| Error::damaged(format_args!("{} has no row for OID {oid}", layout.name)))
}

fn group<T>(groups: &HashMap<Oid, Vec<T>>, oid: Oid) -> &[T] {
    groups.get(&oid).map_or(&[], Vec::as_slice)
}

impl Catalog {
    pub(crate) fn open(
        storage: Arc<Storage>,
        database: DatabaseInfo,
        encoding: Encoding,
    ) -> Result<Self> {
        let mut mapped = storage.relation_map(database.tablespace, database.oid)?;
        mapped.extend(storage.relation_map(GLOBAL_TABLESPACE, Oid(0))?);
        Ok(Self {
            storage,
            database,
            encoding,
            mapped,
            classes: OnceLock::new(),
            schemas: OnceLock::new(),
            attributes: OnceLock::new(),
            types: OnceLock::new(),
            enums: OnceLock::new(),
            ranges: OnceLock::new(),
            extensions: OnceLock::new(),
            children: OnceLock::new(),
            indexes: OnceLock::new(),
            owners: OnceLock::new(),
            access_methods: OnceLock::new(),
            operator_classes: OnceLock::new(),
            collations: OnceLock::new(),
            parents: OnceLock::new(),
            json_casts: OnceLock::new(),
            elsewhere: OnceLock::new(),
        })
    }

    /// Reads a catalog, and keeps nothing of it.
    pub(crate) fn read<T>(
        &self,
        layout: &Layout,
        parse: impl FnMut(&CatalogRow<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let locator = match self.mapped.get(&layout.oid) {
            Some(&file_number) => Locator {
                tablespace: self.database.tablespace,
                database: self.database.oid,
                file_number,
            },
            None if layout.oid == layouts::PG_CLASS.oid => {
                return Err(Error::damaged("the relation map lacks pg_class"));
            }
            None => self.required_locator(self.class(layout.oid)?)?,
        };
        reader::read(self, locator, layout, parse)
    }

    /// None for a relation that has no files.
    pub(crate) fn locator(&self, class: &ClassRow) -> Option<Locator> {
        let file_number = if class.file_number == Oid(0) {
            *self.mapped.get(&class.oid)?
        } else {
            class.file_number
        };
        let tablespace =
            if class.tablespace == Oid(0) { self.database.tablespace } else { class.tablespace };
        let database = if tablespace == GLOBAL_TABLESPACE { Oid(0) } else { self.database.oid };
        Some(Locator { tablespace, database, file_number })
    }

    pub(crate) fn required_locator(&self, class: &ClassRow) -> Result<Locator> {
        self.locator(class).ok_or_else(|| {
            Error::damaged(format_args!("pg_class gives no file for {}", class.name))
        })
    }

    pub(crate) fn classes(&self) -> Result<&HashMap<Oid, ClassRow>> {
        once(&self.classes, || self.read_by_oid(&layouts::PG_CLASS, ClassRow::parse))
    }

    pub(crate) fn class(&self, oid: Oid) -> Result<&ClassRow> {
        lookup(self.classes()?, oid, &layouts::PG_CLASS)
    }

    pub(crate) fn schema(&self, oid: Oid) -> Result<&Name> {
        let layout = &layouts::PG_NAMESPACE;
        lookup(
            once(&self.schemas, || self.read_by_oid(layout, |row| row.name("nspname")))?,
            oid,
            layout,
        )
    }

    pub(crate) fn qualified(&self, schema: Oid, name: &Name) -> Result<QualifiedName> {
        Ok(QualifiedName { schema: self.schema(schema)?.clone(), name: name.clone() })
    }

    /// All of a relation's columns in their order, the dropped ones too.
    pub(crate) fn attributes(&self, class: &ClassRow) -> Result<&[AttributeRow]> {
        let all = once(&self.attributes, || {
            let rows = self.read(&layouts::PG_ATTRIBUTE, AttributeRow::parse)?;
            let mut groups = grouped(rows.into_iter().flatten().collect());
            groups.values_mut().for_each(|group| group.sort_by_key(|attribute| attribute.number));
            Ok(groups)
        })?;
        let attributes = group(all, class.oid);
        if attributes.iter().map(|attribute| attribute.number).eq(1..=class.attribute_count) {
            return Ok(attributes);
        }
        Err(Error::damaged(format_args!(
            "pg_attribute and pg_class disagree on the columns of {}",
            class.name
        )))
    }

    pub(crate) fn type_row(&self, oid: Oid) -> Result<&TypeRow> {
        lookup(
            once(&self.types, || self.read_by_oid(&layouts::PG_TYPE, TypeRow::parse))?,
            oid,
            &layouts::PG_TYPE,
        )
    }

    pub(crate) fn enum_labels(&self, type_oid: Oid) -> Result<&[pgsluice_values::EnumLabel]> {
        Ok(group(
            once(&self.enums, || Ok(grouped(self.read(&layouts::PG_ENUM, parse_enum_label)?)))?,
            type_oid,
        ))
    }

    /// By the OID of the range type, or of its multirange type.
    pub(crate) fn range(&self, type_oid: Oid) -> Result<&RangeRow> {
        let ranges = once(&self.ranges, || self.read(&layouts::PG_RANGE, RangeRow::parse))?;
        let found = ranges.iter().find(|row| row.range == type_oid || row.multirange == type_oid);
        found.ok_or_else(|| Error::damaged(format_args!("pg_range has no row for OID {type_oid}")))
    }

    pub(crate) fn extension_version(&self, name: &Name, schema: Oid) -> Result<Option<&Name>> {
        let parse = |row: &CatalogRow<'_>| {
            Ok((row.name("extname")?, row.get("extnamespace")?, row.name("extversion")?))
        };
        let all = once(&self.extensions, || self.read(&layouts::PG_EXTENSION, parse))?;
        Ok(all.iter().find(|it| it.0 == *name && it.1 == schema).map(|it| &it.2))
    }

    /// Partitions and inheritance children, in the order of their OIDs.
    pub(crate) fn children(&self, parent: Oid) -> Result<&[Oid]> {
        let all = once(&self.children, || {
            let mut links: Vec<_> = self
                .read(&layouts::PG_INHERITS, parse_inheritance)?
                .into_iter()
                .flatten()
                .collect();
            links.sort();
            Ok(grouped(links))
        })?;
        Ok(group(all, parent))
    }

    /// From each partition or child to one of its parents.
    pub(crate) fn parents(&self) -> Result<&HashMap<Oid, Oid>> {
        once(&self.parents, || {
            let links = self.read(&layouts::PG_INHERITS, parse_inheritance)?.into_iter().flatten();
            Ok(links.map(|(parent, child)| (child, parent)).collect())
        })
    }

    /// Extensions' catalogs are ordinary tables, which the caller reads.
    pub(crate) fn elsewhere(&self, read: impl FnOnce() -> Result<Elsewhere>) -> Result<&Elsewhere> {
        once(&self.elsewhere, read)
    }

    fn all_indexes(&self) -> Result<&HashMap<Oid, Vec<IndexRow>>> {
        once(&self.indexes, || Ok(grouped(self.read(&layouts::PG_INDEX, IndexRow::parse)?)))
    }

    pub(crate) fn indexes(&self, table: Oid) -> Result<&[IndexRow]> {
        Ok(group(self.all_indexes()?, table))
    }

    /// From each index and TOAST table to its table.
    pub(crate) fn owners(&self) -> Result<&HashMap<Oid, Oid>> {
        once(&self.owners, || {
            let indexes = self
                .all_indexes()?
                .iter()
                .flat_map(|(table, all)| all.iter().map(|index| (index.oid, *table)));
            let toasts = self
                .classes()?
                .values()
                .filter(|class| class.toast != Oid(0))
                .map(|class| (class.toast, class.oid));
            Ok(indexes.chain(toasts).collect())
        })
    }

    pub(crate) fn access_method(&self, oid: Oid) -> Result<&AccessMethodRow> {
        let layout = &layouts::PG_AM;
        lookup(
            once(&self.access_methods, || self.read_by_oid(layout, AccessMethodRow::parse))?,
            oid,
            layout,
        )
    }

    pub(crate) fn operator_class(&self, oid: Oid) -> Result<&Name> {
        let layout = &layouts::PG_OPCLASS;
        let read = || self.read_by_oid(layout, |row| row.name("opcname"));
        lookup(once(&self.operator_classes, read)?, oid, layout)
    }

    /// Its name, and whether it orders text by its bytes.
    pub(crate) fn collation(&self, oid: Oid) -> Result<&(Name, bool)> {
        let layout = &layouts::PG_COLLATION;
        lookup(once(&self.collations, || self.read_by_oid(layout, parse_collation))?, oid, layout)
    }

    pub(crate) fn read_by_oid<T>(
        &self,
        layout: &Layout,
        parse: impl Fn(&CatalogRow<'_>) -> Result<T>,
    ) -> Result<HashMap<Oid, T>> {
        let rows = self.read(layout, |row| Ok((row.get::<Oid>("oid")?, parse(row)?)))?;
        let count = rows.len();
        let by_oid: HashMap<_, _> = rows.into_iter().collect();
        if by_oid.len() == count || self.storage.is_unsettled {
            return Ok(by_oid);
        }
        Err(Error::damaged(format_args!("{} has two live rows with one OID", layout.name)))
    }
}

//! Which rows of which catalogs define something that has a name.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use pgsluice_base::Result;
use pgsluice_format::Oid;
use pgsluice_format::catalog::{Catalog as Layout, *};

use super::RowVersion;
use super::catalogs::PastCatalogs;
use crate::{CatalogRow, Name, RelationKind};

/// The columns of `pg_class` that a user sets. The rest change with files, statistics and indexes.
#[rustfmt::skip]
const CLASS_SETTINGS: [&str; 12] = [
    "relnamespace", "reloftype", "relowner", "relam", "reltablespace", "relpersistence", "relrowsecurity",
    "relforcerowsecurity", "relreplident", "relispartition", "relacl", "reloptions",
];

#[rustfmt::skip]
const COLUMN_SETTINGS: [&str; 11] = [
    "atttypid", "atttypmod", "attstorage", "attcompression", "attnotnull", "attidentity", "attgenerated",
    "attcollation", "attstattarget", "attacl", "attoptions",
];

/// A catalog, a row's OID in it, and for a column its number: PostgreSQL's object address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub Oid, pub Oid, i16);

impl Address {
    pub fn new(layout: &Layout, oid: Oid) -> Self {
        Self(layout.oid, oid, 0)
    }

    pub fn is_column(self) -> bool {
        self.2 != 0
    }
}

pub struct Object {
    pub address: Address,
    /// None for a row that only says more of the object, as a default does of its column.
    pub identity: Option<Identity>,
}

pub struct Identity {
    pub kind: &'static str,
    pub name: Name,
    pub schema: Option<Oid>,
    /// What it belongs to, and comes and goes with.
    pub owner: Option<Address>,
    /// A dropped column keeps its row.
    pub is_dropped: bool,
    /// Where not every update of the row changes the definition: a digest of what does.
    pub settings: Option<u64>,
}

impl Identity {
    fn new(kind: &'static str, name: Name) -> Self {
        Self { kind, name, schema: None, owner: None, is_dropped: false, settings: None }
    }

    fn at(self, address: Address) -> Option<Object> {
        Some(Object { address, identity: Some(self) })
    }
}

fn address(layout: &Layout, row: &CatalogRow<'_>, column: &str) -> Result<Address> {
    Ok(Address::new(layout, row.get(column)?))
}

fn digest(row: &CatalogRow<'_>, columns: &[&str]) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    columns.iter().for_each(|column| row.bytes(column).ok().hash(&mut hasher));
    Some(hasher.finish())
}

fn part_of(address: Address) -> Option<Object> {
    (address.1 >= FIRST_USER_OID).then_some(Object { address, identity: None })
}

/// Those that need only a name: the catalog, what to call its rows, and the column with the name.
fn read_plain(
    catalogs: &PastCatalogs<'_>,
    kinds: &[(&Layout, &'static str, &str)],
) -> Result<Vec<RowVersion<Object>>> {
    let mut all = Vec::new();
    for &(layout, kind, name) in kinds {
        all.extend(catalogs.read(layout, |row| {
            Ok(Identity::new(kind, row.name(name)?).at(address(layout, row, "oid")?))
        })?);
    }
    Ok(all)
}

pub fn shared(catalogs: &PastCatalogs<'_>) -> Result<Vec<RowVersion<Object>>> {
    let kinds = [
        (&PG_DATABASE, "database", "datname"),
        (&PG_AUTHID, "role", "rolname"),
        (&PG_TABLESPACE, "tablespace", "spcname"),
    ];
    read_plain(catalogs, &kinds)
}

/// With their schemas.
pub fn relations(catalogs: &PastCatalogs<'_>) -> Result<Vec<RowVersion<Object>>> {
    let tables = catalogs.read(&PG_INDEX, |row| {
        Ok(Some((row.get::<Oid>("indexrelid")?, address(&PG_CLASS, row, "indrelid")?)))
    })?;
    let tables: HashMap<_, _> = tables.into_iter().map(|version| version.row).collect();
    let mut all = catalogs.read(&PG_CLASS, |row| {
        let (oid, kind): (Oid, _) = (row.get("oid")?, RelationKind::from_code(row.get("relkind")?));
        let is_lasting = oid >= FIRST_USER_OID && row.get::<u8>("relpersistence")? != b't';
        let Some(kind) = kind.filter(|kind| is_lasting && *kind != RelationKind::Toast) else {
            return Ok(None);
        };
        let identity = Identity {
            schema: Some(row.get("relnamespace")?),
            owner: tables.get(&oid).copied(),
            settings: digest(row, &CLASS_SETTINGS),
            ..Identity::new(kind.noun(), row.name("relname")?)
        };
        Ok(identity.at(Address::new(&PG_CLASS, oid)))
    })?;
    all.extend(read_plain(catalogs, &[(&PG_NAMESPACE, "schema", "nspname")])?);
    Ok(all)
}

pub fn of_database(catalogs: &PastCatalogs<'_>) -> Result<Vec<RowVersion<Object>>> {
    let mut all = relations(catalogs)?;
    let is_index = |identity: &Identity| identity.owner.is_some();
    let with_columns = all.iter().map(|version| &version.row);
    let with_columns =
        with_columns.filter(|object| !object.identity.as_ref().is_some_and(is_index));
    let with_columns: HashSet<Address> = with_columns.map(|object| object.address).collect();
    all.extend(catalogs.read(&PG_ATTRIBUTE, |row| {
        let table = address(&PG_CLASS, row, "attrelid")?;
        let number: i16 = row.get("attnum")?;
        if number <= 0 || !with_columns.contains(&table) {
            return Ok(None);
        }
        let named = Identity::new("column", row.name("attname")?);
        let identity = Identity {
            owner: Some(table),
            is_dropped: row.get("attisdropped")?,
            settings: digest(row, &COLUMN_SETTINGS),
            ..named
        };
        Ok(identity.at(Address(table.0, table.1, number)))
    })?);
    all.extend(catalogs.read(&PG_ATTRDEF, |row| {
        Ok(part_of(Address(PG_CLASS.oid, row.get("adrelid")?, row.get("adnum")?)))
    })?);
    for (layout, owners, column) in [
        (&PG_SEQUENCE, &PG_CLASS, "seqrelid"),
        (&PG_INHERITS, &PG_CLASS, "inhrelid"),
        (&PG_ENUM, &PG_TYPE, "enumtypid"),
    ] {
        all.extend(catalogs.read(layout, |row| Ok(part_of(address(owners, row, column)?)))?);
    }
    for (layout, kind, name, table) in [
        (&PG_CONSTRAINT, "constraint", "conname", "conrelid"),
        (&PG_TRIGGER, "trigger", "tgname", "tgrelid"),
        (&PG_POLICY, "policy", "polname", "polrelid"),
        (&PG_REWRITE, "rule", "rulename", "ev_class"),
    ] {
        all.extend(catalogs.read(layout, |row| attached(row, (layout, kind, name), table))?);
    }
    for (layout, kind, name, schema) in [
        (&PG_TYPE, "type", "typname", "typnamespace"),
        (&PG_PROC, "function", "proname", "pronamespace"),
        (&PG_COLLATION, "collation", "collname", "collnamespace"),
    ] {
        all.extend(catalogs.read(layout, |row| {
            let own = address(layout, row, "oid")?;
            if own.1 < FIRST_USER_OID || layout.oid == PG_TYPE.oid && is_implied_type(row)? {
                return Ok(None);
            }
            let identity = Identity::new(kind, row.name(name)?);
            Ok(Identity { schema: Some(row.get(schema)?), ..identity }.at(own))
        })?);
    }
    let plain = [
        (&PG_EXTENSION, "extension", "extname"),
        (&PG_PUBLICATION, "publication", "pubname"),
        (&PG_EVENT_TRIGGER, "event trigger", "evtname"),
        (&PG_FOREIGN_SERVER, "server", "srvname"),
    ];
    all.extend(read_plain(catalogs, &plain)?);
    Ok(all)
}

/// A relation's row type, or a type's array.
fn is_implied_type(row: &CatalogRow<'_>) -> Result<bool> {
    Ok(row.get::<Oid>("typrelid")? != Oid(0) || row.get::<Oid>("typarray")? == Oid(0))
}

fn attached(
    row: &CatalogRow<'_>,
    (layout, kind, name): (&Layout, &'static str, &str),
    table: &str,
) -> Result<Option<Object>> {
    let (name, mut owner) = (row.name(name)?, address(&PG_CLASS, row, table)?);
    if owner.1 == Oid(0) {
        owner = address(&PG_TYPE, row, "contypid")?;
    }
    if owner.1 < FIRST_USER_OID || row.has("tgisinternal") && row.get("tgisinternal")? {
        return Ok(None);
    }
    // This rule is a view's query.
    if layout.oid == PG_REWRITE.oid && name.as_str() == "_RETURN" {
        return Ok(part_of(owner));
    }
    Ok(Identity { owner: Some(owner), ..Identity::new(kind, name) }
        .at(address(layout, row, "oid")?))
}

//! What we keep of each catalog's rows.

use pgsluice_access::StoredAttribute;
use pgsluice_base::{Error, Result};
use pgsluice_format::Oid;
use pgsluice_format::catalog::HEAP_METHOD;
use pgsluice_format::tuple::Storage;
use pgsluice_values::stored::{self, Array};
use pgsluice_values::{Encoding, EnumLabel};

use super::CatalogRow;
use crate::{Name, Persistence, RelationKind};

/// A row of `pg_database`.
#[derive(Clone, Debug)]
pub struct DatabaseInfo {
    pub oid: Oid,
    pub name: Name,
    pub encoding: &'static str,
    pub is_template: bool,
    /// `DROP DATABASE` was interrupted, and may have removed any of its files.
    pub is_half_dropped: bool,
    pub tablespace: Oid,
    /// Whether its default collation orders text by its bytes.
    pub sorts_bytewise: bool,
}

impl DatabaseInfo {
    /// For one that has no row.
    pub fn unknown(oid: Oid, tablespace: Oid, name: &str) -> Self {
        let (name, encoding) = (name.into(), Encoding::SQL_ASCII.name());
        Self {
            oid,
            name,
            encoding,
            is_template: false,
            is_half_dropped: false,
            tablespace,
            sorts_bytewise: false,
        }
    }

    pub fn parse(row: &CatalogRow<'_>) -> Result<Self> {
        let provider = if row.has("datlocprovider") { row.get("datlocprovider")? } else { b'c' };
        Ok(Self {
            oid: row.get("oid")?,
            name: row.name("datname")?,
            encoding: Encoding::name_of(row.get("encoding")?),
            is_template: row.get("datistemplate")?,
            is_half_dropped: row.get::<i32>("datconnlimit")? == -2,
            tablespace: row.get("dattablespace")?,
            sorts_bytewise: sorts_bytewise(provider, row.name("datcollate")?.as_str()),
        })
    }
}

#[derive(Clone)]
pub struct ClassRow {
    pub oid: Oid,
    pub name: Name,
    pub schema: Oid,
    pub access_method: Oid,
    pub file_number: Oid,
    pub tablespace: Oid,
    /// As of the last vacuum or analyze, like `estimated_rows`.
    pub estimated_pages: u32,
    pub estimated_rows: f32,
    pub toast: Oid,
    pub persistence: Persistence,
    pub kind: RelationKind,
    pub attribute_count: i16,
    pub may_have_children: bool,
    pub is_populated: bool,
    /// Its rows have the system column `oid`.
    pub has_oids: bool,
}

impl ClassRow {
    /// Up to version 11 a heap has no access method, and what has no file has a number for one.
    pub(crate) fn parse(row: &CatalogRow<'_>) -> Result<Self> {
        use RelationKind::*;
        let stored = Self::as_stored(row)?;
        Ok(match stored.kind {
            Table | MaterializedView | Toast if stored.access_method == Oid(0) => {
                Self { access_method: HEAP_METHOD, ..stored }
            }
            Table | MaterializedView | Toast | Sequence | Index => stored,
            _ => Self { file_number: Oid(0), ..stored },
        })
    }

    fn as_stored(row: &CatalogRow<'_>) -> Result<Self> {
        Ok(Self {
            oid: row.get("oid")?,
            name: row.name("relname")?,
            schema: row.get("relnamespace")?,
            access_method: row.get("relam")?,
            file_number: row.get("relfilenode")?,
            tablespace: row.get("reltablespace")?,
            estimated_pages: row.get("relpages")?,
            estimated_rows: row.get("reltuples")?,
            toast: row.get("reltoastrelid")?,
            persistence: match row.get::<u8>("relpersistence")? {
                b'u' => Persistence::Unlogged,
                b't' => Persistence::Temporary,
                _ => Persistence::Permanent,
            },
            kind: RelationKind::from_code(row.get("relkind")?)
                .ok_or_else(|| Error::damaged("relkind is invalid"))?,
            attribute_count: row.get("relnatts")?,
            may_have_children: row.get("relhassubclass")?,
            is_populated: row.get("relispopulated")?,
            has_oids: row.optional("relhasoids")?.unwrap_or(false),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generated {
    No,
    Stored,
    /// Computed when read, and so not in the files.
    Virtual,
}

#[derive(Clone)]
pub struct AttributeRow {
    pub name: Name,
    pub type_oid: Oid,
    pub number: i16,
    pub storage: Storage,
    pub modifier: i32,
    pub collation: Oid,
    pub is_not_null: bool,
    pub generated: Generated,
    pub is_dropped: bool,
    /// The value in rows that were written before the column was added.
    pub missing: Option<Box<[u8]>>,
}

impl AttributeRow {
    pub fn stored(&self) -> StoredAttribute {
        StoredAttribute { storage: self.storage, missing: self.missing.clone() }
    }

    /// None for a system column.
    pub(crate) fn parse(row: &CatalogRow<'_>) -> Result<Option<(Oid, Self)>> {
        let number = row.get("attnum")?;
        if number < 1 {
            return Ok(None);
        }
        let storage = Storage::from_catalog(row.get("attlen")?, row.get("attalign")?)
            .map_err(Error::damaged)?;
        let has_missing = row.get("atthasmissing")? && row.has("attmissingval");
        let missing =
            has_missing.then(|| only_element(&row.bytes("attmissingval")?, storage)).transpose()?;
        let table = row.get("attrelid")?;
        let attribute = Self {
            name: row.name("attname")?,
            type_oid: row.get("atttypid")?,
            modifier: row.get("atttypmod")?,
            collation: row.get("attcollation")?,
            is_not_null: row.get("attnotnull")?,
            generated: match row.get::<u8>("attgenerated")? {
                0 => Generated::No,
                b's' => Generated::Stored,
                _ => Generated::Virtual,
            },
            is_dropped: row.get("attisdropped")?,
            number,
            storage,
            missing: missing.flatten(),
        };
        Ok(Some((table, attribute)))
    }
}

fn only_element(array: &[u8], storage: Storage) -> Result<Option<Box<[u8]>>> {
    let element = Array::parse(array).and_then(|array| array.elements(storage).next().transpose());
    Ok(element.map_err(Error::damaged)?.flatten().map(Into::into))
}

/// What a type is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeKind {
    Base,
    Array { element: Oid },
    Domain { base: Oid, modifier: i32 },
    Enum,
    Range,
    Multirange,
    Composite { class: Oid },
}

#[derive(Clone)]
pub struct TypeRow {
    pub name: Name,
    pub schema: Oid,
    pub storage: Storage,
    pub delimiter: u8,
    pub kind: TypeKind,
    pub output: Oid,
}

impl TypeRow {
    pub(crate) fn parse(row: &CatalogRow<'_>) -> Result<Self> {
        /// Types such as `point` have an element type too, and are no arrays.
        const ARRAY_OUT: Oid = Oid(751);
        let (name, schema, len) =
            (row.name("typname")?, row.get("typnamespace")?, row.get("typlen")?);
        let (code, delimiter): (u8, u8) = (row.get("typtype")?, row.get("typdelim")?);
        let kind = match code {
            b'b' if row.get::<Oid>("typoutput")? == ARRAY_OUT => {
                TypeKind::Array { element: row.get("typelem")? }
            }
            b'd' => {
                TypeKind::Domain { base: row.get("typbasetype")?, modifier: row.get("typtypmod")? }
            }
            b'e' => TypeKind::Enum,
            b'r' => TypeKind::Range,
            b'm' => TypeKind::Multirange,
            b'c' => TypeKind::Composite { class: row.get("typrelid")? },
            _ => TypeKind::Base,
        };
        let storage = Storage::from_catalog(len, row.get("typalign")?).map_err(Error::damaged)?;
        Ok(Self { name, schema, storage, delimiter, kind, output: row.get("typoutput")? })
    }
}

pub(crate) fn parse_enum_label(row: &CatalogRow<'_>) -> Result<(Oid, EnumLabel)> {
    let label = stored::name(&row.bytes("enumlabel")?).into();
    Ok((
        row.get("enumtypid")?,
        EnumLabel { oid: row.get("oid")?, sort_order: row.get("enumsortorder")?, label },
    ))
}

pub struct RangeRow {
    pub range: Oid,
    pub subtype: Oid,
    pub multirange: Oid,
    pub collation: Oid,
}

impl RangeRow {
    pub(crate) fn parse(row: &CatalogRow<'_>) -> Result<Self> {
        Ok(Self {
            range: row.get("rngtypid")?,
            subtype: row.get("rngsubtype")?,
            multirange: row.get("rngmultitypid")?,
            collation: row.get("rngcollation")?,
        })
    }
}

/// Parent and child. A partition whose detaching has begun no longer counts.
pub(crate) fn parse_inheritance(row: &CatalogRow<'_>) -> Result<Option<(Oid, Oid)>> {
    let link = (row.get("inhparent")?, row.get("inhrelid")?);
    Ok((!row.get::<bool>("inhdetachpending")?).then_some(link))
}

pub struct IndexRow {
    pub oid: Oid,
    pub is_valid: bool,
    pub is_primary: bool,
    pub is_unique: bool,
    pub are_nulls_equal: bool,
    pub is_partial: bool,
    /// The table's column for each of the index's, keys first. Zero is an expression.
    pub columns: Vec<i16>,
    /// These three have an entry for each key column.
    pub collations: Vec<Oid>,
    pub operator_classes: Vec<Oid>,
    pub options: Vec<i16>,
}

impl IndexRow {
    pub(crate) fn parse(row: &CatalogRow<'_>) -> Result<(Oid, Self)> {
        let (oid, table) = (row.get("indexrelid")?, row.get("indrelid")?);
        let index = Self {
            oid,
            is_primary: row.get("indisprimary")?,
            is_unique: row.get("indisunique")?,
            are_nulls_equal: row.has("indnullsnotdistinct") && row.get("indnullsnotdistinct")?,
            is_valid: row.get("indisvalid")? && row.get("indisready")? && row.get("indislive")?,
            columns: row.list("indkey")?,
            collations: row.list("indcollation")?,
            operator_classes: row.list("indclass")?,
            options: row.list("indoption")?,
            is_partial: row.has("indpred"),
        };
        Ok((table, index))
    }
}

pub struct AccessMethodRow {
    pub name: Name,
    pub handler: Oid,
}

impl AccessMethodRow {
    pub(crate) fn parse(row: &CatalogRow<'_>) -> Result<Self> {
        Ok(Self { name: row.name("amname")?, handler: row.get("amhandler")? })
    }
}

/// Its name, and whether it orders text by its bytes.
pub(crate) fn parse_collation(row: &CatalogRow<'_>) -> Result<(Name, bool)> {
    let locale = row.has("collcollate").then(|| row.name("collcollate")).transpose()?;
    let locale = locale.as_ref().map_or("", Name::as_str);
    Ok((row.name("collname")?, sorts_bytewise(row.get("collprovider")?, locale)))
}

/// Whether a collation orders text by its bytes. All of the built-in provider's do. The C library's
/// `C.UTF-8` does so only in some versions, which the files do not tell apart.
fn sorts_bytewise(provider: u8, locale: &str) -> bool {
    provider == b'b' || provider == b'c' && matches!(locale, "C" | "POSIX")
}

/// Its name, its schema and its version.
pub(crate) fn parse_extension(row: &CatalogRow<'_>) -> Result<(Name, Oid, Name)> {
    Ok((row.name("extname")?, row.get("extnamespace")?, row.name("extversion")?))
}

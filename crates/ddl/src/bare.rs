//! The bare tables of `export --format sql`: schemas, the types that they need, columns with NOT NULL,
//! primary keys and sequences.
//!
//! It is all bytes and not text, as names in a `SQL_ASCII` database need not be UTF-8.

use std::collections::{HashMap, HashSet};

use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::lossless::{decode, encode};
use pgsluice_catalog::{
    AttributeRow, Catalog, CatalogRow, Generated, Name, Persistence, QualifiedName, RelationKind,
    TypeKind, grouped,
};
use pgsluice_cluster::{Column, ColumnInternals, Table, TableInternals};
use pgsluice_format::catalog::{DEFAULT_COLLATION, FIRST_USER_OID};
use pgsluice_format::tuple::Length;
use pgsluice_format::{Oid, type_oid};

use pgsluice_values::Type;

use crate::plan::salvage::attempt;
use crate::type_names;

/// The table and its row type.
const TABLE_LOCKS: usize = 2;
/// The TOAST table and its index.
const TOAST_LOCKS: usize = 2;
/// The index and its constraint.
const KEY_LOCKS: usize = 2;
/// A range type takes the most.
const TYPE_LOCKS: usize = 4;
/// Of a small one, such as `hstore`.
const EXTENSION_LOCKS: usize = 200;

/// Joins pieces of SQL of any kind of bytes.
#[macro_export]
macro_rules! sql {
    ($($piece:expr),* $(,)?) => { [$(AsRef::<[u8]>::as_ref(&$piece)),*].concat() };
}

pub fn literal(text: &[u8]) -> Vec<u8> {
    sql!("'", text.split(|byte| *byte == b'\'').collect::<Vec<_>>().join(&b"''"[..]), "'")
}

fn comma_separated(pieces: impl Iterator<Item = Vec<u8>>) -> Vec<u8> {
    pieces.collect::<Vec<_>>().join(&b", "[..])
}

struct Constraint {
    name: Name,
    kind: u8,
    is_deferrable: bool,
    is_deferred: bool,
    is_validated: bool,
    has_period: bool,
    columns: Vec<i16>,
}

impl Constraint {
    fn parse(row: &CatalogRow<'_>) -> Result<(Oid, Self)> {
        let kind = row.get("contype")?;
        let constraint = Self {
            name: row.name("conname")?,
            kind,
            is_deferrable: row.get("condeferrable")?,
            is_deferred: row.get("condeferred")?,
            is_validated: row.get("convalidated")?,
            has_period: row.has("conperiod") && row.get("conperiod")?,
            columns: row.list("conkey")?,
        };
        Ok((row.get("conrelid")?, constraint))
    }
}

/// Writes definitions, each thing once and after all that it needs.
pub struct Definitions<'a> {
    catalog: &'a Catalog,
    constraints: HashMap<Oid, Vec<Constraint>>,
    sequences: HashMap<Oid, Vec<u8>>,
    /// The tables of the script. Another's row type is made as a plain composite type.
    tables: HashMap<Oid, &'a Table>,
    schemas: HashSet<Name>,
    defined: HashSet<Oid>,
    script: Vec<u8>,
    lock_count: usize,
}

impl<'a> Definitions<'a> {
    pub fn new(catalog: &'a Catalog, tables: impl Iterator<Item = &'a Table>) -> Result<Self> {
        Ok(Self {
            catalog,
            constraints: grouped(catalog.rows("pg_constraint", Constraint::parse)?),
            sequences: catalog.rows("pg_sequence", sequence_options)?.into_iter().collect(),
            tables: tables.map(|table| (table.relation().oid, table)).collect(),
            schemas: HashSet::from(["public".into(), "pg_catalog".into()]),
            defined: HashSet::new(),
            script: Vec::new(),
            lock_count: 0,
        })
    }

    /// What has not been given yet of the statements that make the table or sequence.
    pub fn create(&mut self, table: &Table) -> Result<Vec<u8>> {
        self.define_table(table)?;
        Ok(std::mem::take(&mut self.script))
    }

    /// At most how many locks the statements so far take, with so many primary keys. There is one
    /// for each new relation, and one for each new object that another depends on.
    pub fn lock_count(&self, primary_keys: usize) -> usize {
        self.lock_count + self.schemas.len() + primary_keys * KEY_LOCKS
    }

    /// To be run after the rows are loaded. None also where rows of inheritance children are mixed
    /// in, since the key does not hold across them.
    pub fn primary_key(&self, table: &Table) -> Option<Vec<u8>> {
        let relation = table.relation();
        let key = self
            .constraints
            .get(&relation.oid)?
            .iter()
            .find(|c| c.kind == b'p' && !c.has_period)?;
        if relation.kind != RelationKind::PartitionedTable && table.parts().len() > 1 {
            return None;
        }
        let column = |number: &i16| {
            Some(
                table
                    .columns()
                    .iter()
                    .find(|column| column.number() == *number)?
                    .identifier()
                    .sql(),
            )
        };
        let columns = comma_separated(
            key.columns.iter().map(column).collect::<Option<Vec<_>>>()?.into_iter(),
        );
        let timing = match (key.is_deferrable, key.is_deferred) {
            (false, _) => "",
            (true, false) => " DEFERRABLE",
            (true, true) => " DEFERRABLE INITIALLY DEFERRED",
        };
        let statement = sql!(
            "ALTER TABLE ",
            relation.name.sql(),
            " ADD CONSTRAINT ",
            key.name.sql(),
            " PRIMARY KEY (",
            columns,
            ")",
            timing,
            ";\n"
        );
        if !self.catalog.storage.is_salvaging() {
            return Some(statement);
        }
        let (label, key) = (
            format!("the primary key of {}", relation.name),
            (decode(relation.name.sql()), decode(columns)),
        );
        Some(encode(&attempt(&label, &decode(statement), None, Some(key))).into())
    }

    fn define_table(&mut self, table: &Table) -> Result<()> {
        let relation = table.relation();
        if !self.defined.insert(relation.oid) {
            return Ok(());
        }
        let name = self.in_schema(&relation.name);
        if let Some(options) = self.sequences.get(&relation.oid) {
            self.script.extend(sql!("CREATE SEQUENCE ", name, options, ";\n"));
            self.lock_count += 1;
            return Ok(());
        }
        let is_fixed = |column: &Column| matches!(column.storage().length, Length::Fixed(_));
        self.lock_count +=
            TABLE_LOCKS + if table.columns().iter().all(is_fixed) { 0 } else { TOAST_LOCKS };
        let mut lines = Vec::new();
        for (index, column) in table.columns().iter().enumerate() {
            let not_null = if column.is_not_null() && self.holds_no_nulls(table, index)? {
                " NOT NULL"
            } else {
                ""
            };
            lines.push(sql!(
                "\n    ",
                column.identifier().sql(),
                " ",
                self.type_name(column.type_oid(), column.modifier())?,
                not_null
            ));
        }
        let kind = if relation.persistence == Persistence::Unlogged {
            "UNLOGGED TABLE "
        } else {
            "TABLE "
        };
        self.script.extend(sql!("CREATE ", kind, name, " (", lines.join(&b','), "\n);\n"));
        Ok(())
    }

    /// A child may have dropped the constraint, and from version 18 on it may be `NOT VALID`.
    fn holds_no_nulls(&self, table: &Table, column: usize) -> Result<bool> {
        for part in table.parts() {
            let attribute = &self.catalog.attributes(self.catalog.class(part.relation().oid)?)?
                [part.positions[column]];
            let is_unproven = |c: &Constraint| {
                c.kind == b'n' && !c.is_validated && c.columns == [attribute.number]
            };
            if !attribute.is_not_null
                || self
                    .constraints
                    .get(&part.relation().oid)
                    .is_some_and(|all| all.iter().any(is_unproven))
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn in_schema(&mut self, name: &QualifiedName) -> Vec<u8> {
        if self.schemas.insert(name.schema.clone()) {
            self.script.extend(sql!("CREATE SCHEMA IF NOT EXISTS ", name.schema.sql(), ";\n"));
        }
        name.sql()
    }

    /// The type as a column would name it. It is defined first if it has to be.
    fn type_name(&mut self, oid: Oid, modifier: i32) -> Result<Vec<u8>> {
        let catalog = self.catalog;
        let row = catalog.type_row(oid)?;
        let name = catalog.qualified(row.schema, &row.name)?;
        Ok(match row.kind {
            TypeKind::Array { element } => sql!(self.type_name(element, modifier)?, "[]"),
            TypeKind::Base => self.base_type_name(oid, &name, modifier)?,
            _ if oid < FIRST_USER_OID => name.sql(),
            _ => {
                self.define_type(oid, &name)?;
                name.sql()
            }
        })
    }

    fn base_type_name(&mut self, oid: Oid, name: &QualifiedName, modifier: i32) -> Result<Vec<u8>> {
        let (catalog, version) = (self.catalog, self.catalog.storage.control.version);
        let mut columns = self.tables.values().flat_map(|table| table.columns());
        if Type::built_in(oid, modifier, version).is_some() {
            return Ok(type_names::built_in(oid, name.name.as_str(), modifier, version).into());
        } else if columns.any(|column| column.unknown_types().contains(name)) {
            return Ok(b"bytea".into());
        } else if oid < FIRST_USER_OID && oid.0 != type_oid::UNKNOWN {
            return Ok(name.sql());
        }
        let extension = match (catalog.extension_type(oid)?, name.name.as_str()) {
            (Some(_), own) | (_, own @ ("ltree" | "cube")) => own,
            (_, "halfvec" | "sparsevec") => "vector",
            (_, "geometry" | "geography") => "postgis",
            _ => "",
        };
        // What only borrows an output function has no definition that could be given here.
        if catalog.extension_version(&extension.into(), catalog.type_row(oid)?.schema)?.is_none() {
            return Ok(b"text".into());
        }
        self.in_schema(name);
        if self.defined.insert(oid) {
            self.lock_count += EXTENSION_LOCKS;
            let (extension, schema) = (Name::from(extension).sql(), name.schema.sql());
            self.script.extend(sql!(
                "CREATE EXTENSION IF NOT EXISTS ",
                extension,
                " WITH SCHEMA ",
                schema,
                ";\n"
            ));
        }
        let modifier = match modifier {
            ..0 => String::new(),
            _ if extension == "postgis" => type_names::postgis_modifier(modifier)?,
            _ => format!("({modifier})"),
        };
        Ok(sql!(name.sql(), modifier))
    }

    fn define_type(&mut self, oid: Oid, name: &QualifiedName) -> Result<()> {
        if !self.defined.insert(oid) {
            return Ok(());
        }
        let (catalog, name) = (self.catalog, self.in_schema(name));
        let statement = match catalog.type_row(oid)?.kind {
            TypeKind::Domain { base, modifier, .. } => {
                sql!("CREATE DOMAIN ", name, " AS ", self.type_name(base, modifier)?)
            }
            TypeKind::Enum => sql!("CREATE TYPE ", name, " AS ENUM (", self.enum_labels(oid)?, ")"),
            TypeKind::Range => {
                sql!("CREATE TYPE ", name, " AS RANGE (", self.range_options(oid)?, ")")
            }
            TypeKind::Composite { class } => match self.tables.get(&class).copied() {
                Some(table) => return self.define_table(table),
                None => sql!("CREATE TYPE ", name, " AS (", self.composite_fields(class)?, ")"),
            },
            // A multirange type comes with its range type.
            _ => return self.type_name(catalog.range(oid)?.range, -1).map(drop),
        };
        self.script.extend(sql!(statement, ";\n"));
        self.lock_count += TYPE_LOCKS;
        Ok(())
    }

    fn enum_labels(&self, oid: Oid) -> Result<Vec<u8>> {
        let mut labels: Vec<_> = self.catalog.enum_labels(oid)?.iter().collect();
        labels.sort_by(|a, b| a.sort_order.total_cmp(&b.sort_order));
        Ok(comma_separated(
            labels
                .iter()
                .map(|label| literal(Name::decode(&label.label, self.catalog.encoding).as_bytes())),
        ))
    }

    fn range_options(&mut self, oid: Oid) -> Result<Vec<u8>> {
        let (catalog, range) = (self.catalog, self.catalog.range(oid)?);
        let mut options = sql!("SUBTYPE = ", self.type_name(range.subtype, -1)?);
        if range.multirange != Oid(0) {
            let row = catalog.type_row(range.multirange)?;
            let name = self.in_schema(&catalog.qualified(row.schema, &row.name)?);
            options.extend(sql!(", MULTIRANGE_TYPE_NAME = ", name));
        }
        // Under another collation the bounds could be the wrong way round.
        if range.collation > DEFAULT_COLLATION && range.collation < FIRST_USER_OID {
            options.extend(sql!(", COLLATION = ", catalog.collation(range.collation)?.0.sql()));
        }
        Ok(options)
    }

    fn composite_fields(&mut self, class: Oid) -> Result<Vec<u8>> {
        let attributes =
            self.catalog.attributes(self.catalog.class(class)?)?.iter().filter(|a| !a.is_dropped);
        let field = |a: &AttributeRow| match a.generated {
            Generated::Virtual => {
                Err(Error::unsupported(format_args!("the field {} is computed on reading", a.name)))
            }
            _ => Ok(sql!(a.name.sql(), " ", self.type_name(a.type_oid, a.modifier)?)),
        };
        Ok(comma_separated(attributes.map(field).collect::<Result<Vec<_>>>()?.into_iter()))
    }
}

fn sequence_options(row: &CatalogRow<'_>) -> Result<(Oid, Vec<u8>)> {
    let ty = match row.get::<Oid>("seqtypid")?.0 {
        type_oid::INT2 => "smallint",
        type_oid::INT4 => "integer",
        _ => "bigint",
    };
    let mut options = format!(" AS {ty}");
    for (clause, column) in [
        ("START", "seqstart"),
        ("INCREMENT", "seqincrement"),
        ("MINVALUE", "seqmin"),
        ("MAXVALUE", "seqmax"),
        ("CACHE", "seqcache"),
    ] {
        options += &format!(" {clause} {}", row.get::<i64>(column)?);
    }
    Ok((row.get("seqrelid")?, sql!(options, if row.get("seqcycle")? { " CYCLE" } else { "" })))
}

//! Anything that has a row in `pg_class`.

use std::fmt;

use pgsluice_base::{Error, ErrorInternals};
use pgsluice_format::Oid;
use pgsluice_format::catalog::FIRST_USER_OID;
use pgsluice_format::relation::Locator;
use pgsluice_storage::Subject;

use crate::{Name, QualifiedName};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Persistence {
    Permanent,
    Unlogged,
    Temporary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RelationKind {
    Table,
    PartitionedTable,
    MaterializedView,
    Sequence,
    ForeignTable,
    View,
    Index,
    PartitionedIndex,
    Toast,
    CompositeType,
}

impl RelationKind {
    pub fn from_code(code: u8) -> Option<Self> {
        Some(match code {
            b'r' => Self::Table,
            b'p' => Self::PartitionedTable,
            b'm' => Self::MaterializedView,
            b'S' => Self::Sequence,
            b'f' => Self::ForeignTable,
            b'v' => Self::View,
            b'i' => Self::Index,
            b'I' => Self::PartitionedIndex,
            b't' => Self::Toast,
            b'c' => Self::CompositeType,
            _ => return None,
        })
    }

    /// Whether one could `SELECT` from it.
    pub fn has_rows(self) -> bool {
        self <= Self::View
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::PartitionedTable => "partitioned table",
            Self::MaterializedView => "materialized view",
            Self::Sequence => "sequence",
            Self::ForeignTable => "foreign table",
            Self::View => "view",
            Self::Index => "index",
            Self::PartitionedIndex => "partitioned index",
            Self::Toast => "TOAST table",
            Self::CompositeType => "composite type",
        }
    }
}

impl fmt::Display for RelationKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.noun())
    }
}

#[derive(Clone, Debug)]
pub struct Relation {
    pub oid: Oid,
    pub name: QualifiedName,
    pub database: Name,
    pub kind: RelationKind,
    pub persistence: Persistence,
    /// None if it has no files.
    pub locator: Option<Locator>,
    pub toast: Option<Oid>,
    /// False for a materialized view that was never refreshed.
    pub is_populated: bool,
    /// As of the last vacuum or analyze.
    pub estimated_rows: Option<f32>,
}

impl Relation {
    /// Says that an error is about it.
    #[cold]
    pub fn blame(&self, error: Error) -> Error {
        error.in_relation(self.kind, &self.name).at_database(&self.database)
    }

    /// A user's own relation, or the TOAST table or index of one.
    pub fn is_users(&self) -> bool {
        !self.name.is_system()
            || self.name.schema.as_str() == "pg_toast" && self.oid >= FIRST_USER_OID
    }
}

impl From<&Relation> for Subject {
    fn from(relation: &Relation) -> Self {
        Self {
            kind: relation.kind.noun(),
            name: relation.name.to_string(),
            database: relation.database.to_string(),
            locator: relation.locator,
        }
    }
}

pub fn place(relation: &Relation) -> String {
    format!("{} {}", relation.kind, relation.name)
}

//! What a dump is asked for, and the entries that it is made of.

use pgsluice_base::Error;
use pgsluice_cluster::Table;
use pgsluice_format::Oid;
use pgsluice_values::Type;

/// A part of a dump. They load in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    /// All that must be there before the rows.
    #[default]
    PreData,
    /// Rows, the values of sequences, and large objects.
    Data,
    /// Indexes, keys, triggers, rules and policies.
    PostData,
}

impl std::fmt::Display for Section {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(["pre-data", "data", "post-data"][*self as usize])
    }
}

/// Names are patterns, as users type them.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub tables: Vec<String>,
    pub excluded_tables: Vec<String>,
    pub excluded_rows: Vec<String>,
    pub schemas: Vec<String>,
    pub excluded_schemas: Vec<String>,
    pub renames: Vec<(String, String)>,
    pub with_dependents: bool,
    pub is_schema_only: bool,
    pub is_data_only: bool,
    /// None is all.
    pub sections: Vec<Section>,
    pub omits_owners: bool,
    pub omits_privileges: bool,
    pub omits_tablespaces: bool,
    pub with_passwords: bool,
    pub cleans: bool,
    pub if_exists: bool,
    pub creates_database: bool,
    /// It is one of a whole cluster's, whose roles and first two databases are there by then.
    pub is_of_cluster: bool,
}

impl Request {
    pub fn names_tables(&self) -> bool {
        !self.tables.is_empty() || !self.renames.is_empty()
    }

    pub fn is_whole(&self) -> bool {
        !self.names_tables() && self.schemas.is_empty()
    }

    pub fn has(&self, section: Section) -> bool {
        let is_barred =
            if section == Section::Data { self.is_schema_only } else { self.is_data_only };
        !is_barred && (self.sections.is_empty() || self.sections.contains(&section))
    }
}

/// As in the table of contents of one of pg_dump's archives. Texts are those of `lossless`.
#[derive(Default)]
pub struct Entry {
    /// What `pg_restore` calls it.
    pub description: &'static str,
    pub section: Section,
    /// The OIDs of its catalog and of itself.
    pub address: (Oid, Oid),
    pub schema: Option<String>,
    pub name: String,
    pub create: String,
    pub drop: String,
    /// The role, and the statement that hands the object to it.
    pub owner: Option<(String, String)>,
    /// Empty for the database's own.
    pub tablespace: Option<String>,
    /// Earlier entries. The first is what it is a part of.
    pub after: Vec<usize>,
    /// Of those, the ones whose rows it would be wrong without.
    pub relies_on: Vec<usize>,
    /// What to try if the rows do not allow it.
    pub fallback: Option<String>,
    pub data: Option<Data>,
}

impl Entry {
    /// For messages.
    pub fn label(&self) -> String {
        let what = match self.description {
            "TABLE DATA" | "MATERIALIZED VIEW DATA" => "the rows of".into(),
            "SEQUENCE SET" => "the value of".into(),
            "FK CONSTRAINT" => "foreign key".into(),
            other => other.to_lowercase(),
        };
        format!(
            "{what} {}{}",
            self.schema.as_ref().map(|it| format!("{it}.")).unwrap_or_default(),
            self.name
        )
    }
}

pub enum Data {
    Rows(Box<Rows>),
    /// The bytes of all, in `pg_largeobject`.
    LargeObjects(Table),
}

pub struct Rows {
    pub table: Table,
    /// Of those among its columns that are not generated.
    pub types: Vec<Type>,
    /// Where they go, and the list of columns there.
    pub target: String,
    pub columns: String,
    pub overrides_identity: bool,
    /// The script has made the target, and nothing else goes into it.
    pub may_truncate: bool,
    /// Where the target is only a stage, the statements before and after the rows.
    pub staging: Option<(String, String)>,
}

/// Something that was asked for, and is not in the dump.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LeftOut {
    /// Its kind and name, as `view public.sales`.
    pub name: String,
    /// The cause.
    pub error: Error,
}

pub fn left_out(name: String, error: Error) -> LeftOut {
    LeftOut { name, error }
}

#[derive(Default)]
pub struct Plan {
    pub entries: Vec<Entry>,
    pub left_out: Vec<LeftOut>,
    pub notes: Vec<String>,
    /// Fails on a server that lacks a role or a tablespace, before anything is done there.
    pub check: String,
    /// It is small enough for a default server's locks, and may go into a live database.
    pub is_transaction: bool,
    /// The rows of a table that fails part of the way are loaded too.
    pub keeps_partial_rows: bool,
    /// For psql: what follows the entry that makes the database, and what ends the script.
    pub connect: String,
    pub closing: String,
}

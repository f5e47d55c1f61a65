//! The major versions that we read.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    V14 = 14,
    V15,
    V16,
    V17,
    V18,
}

impl Version {
    pub const ALL: [Self; 5] = [Self::V14, Self::V15, Self::V16, Self::V17, Self::V18];

    /// Takes the contents of `PG_VERSION`.
    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|version| text.trim().parse() == Ok(version.major()))
    }

    pub fn major(self) -> u32 {
        self as u32
    }

    pub(crate) fn control_version(self) -> u32 {
        match self {
            Self::V14 | Self::V15 | Self::V16 => 1300,
            Self::V17 => 1700,
            Self::V18 => 1800,
        }
    }

    /// Fixed from a version's release on. Betas and forks have others, and other catalogs.
    pub fn catalog_version(self) -> u32 {
        match self {
            Self::V14 => 202_107_181,
            Self::V15 => 202_209_061,
            Self::V16 => 202_307_071,
            Self::V17 => 202_406_281,
            Self::V18 => 202_506_291,
        }
    }

    /// The folder that this version keeps inside each tablespace.
    pub fn tablespace_folder(self) -> String {
        format!("PG_{self}_{}", self.catalog_version())
    }

    pub fn has_infinite_intervals(self) -> bool {
        self >= Self::V17
    }

    pub fn has_merge(self) -> bool {
        self >= Self::V15
    }

    /// Whether a view's range table begins with the two entries that other rules need.
    pub fn has_old_and_new_in_views(self) -> bool {
        self <= Self::V15
    }

    /// The privileges in an `aclitem` took half as many bits before.
    pub fn has_wide_privileges(self) -> bool {
        self >= Self::V16
    }

    pub fn has_catalog(self, name: &str) -> bool {
        self >= Self::V15 || !["pg_parameter_acl", "pg_publication_namespace"].contains(&name)
    }

    pub fn has_unlogged_sequences(self) -> bool {
        self >= Self::V15
    }

    /// Whether a child may have its own expression for a generated column that it inherits.
    pub fn lets_children_generate(self) -> bool {
        self >= Self::V16
    }

    /// Before, `NOT NULL` was only a column's flag.
    pub fn names_not_null_constraints(self) -> bool {
        self >= Self::V18
    }

    /// Whether a foreign key takes a move between partitions for a delete.
    pub fn deletes_moved_rows(self) -> bool {
        self < Self::V15
    }

    pub fn has_maintain_privilege(self) -> bool {
        self >= Self::V17
    }

    /// Before, `pg_database_owner` did not own it, and everyone could create in it.
    pub fn guards_public_schema(self) -> bool {
        self >= Self::V15
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.major().fmt(f)
    }
}

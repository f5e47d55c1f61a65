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
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.major().fmt(f)
    }
}

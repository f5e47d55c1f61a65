//! What a scan has read.

use std::ops::AddAssign;

use pgsluice_pool::Stats;

/// The work of a [`Scan`](super::Scan).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScanStats {
    /// The pages of the table, and of its TOAST table with that one's index.
    pub table: Stats,
    /// The pages of the index that was scanned, and of the visibility map.
    pub index: Stats,
    /// How often the index was searched from its root.
    pub index_searches: u64,
}

impl AddAssign<&ScanStats> for ScanStats {
    fn add_assign(&mut self, other: &ScanStats) {
        self.table += &other.table;
        self.index += &other.index;
        self.index_searches += other.index_searches;
    }
}

//! What streams have done.

use std::ops::AddAssign;
use std::time::Duration;

/// Counts for one stream, or summed over many. Every page asked for is a hit, a join or a miss.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Pages found in the pool.
    pub hits: u64,
    /// Pages found on their way into the pool, by this stream's read or another's.
    pub joins: u64,
    /// Pages that had to be read.
    pub misses: u64,
    /// Read requests. Each covers one page or more.
    pub reads: u64,
    /// Those of the reads that asked to bypass the OS cache.
    pub direct_reads: u64,
    /// The size of all reads together.
    pub read_bytes: u64,
    /// The size of the largest read.
    pub largest_read_bytes: u64,
    /// How often the reader needed a page that had not arrived.
    pub waits: u64,
    /// How long it then stood still.
    pub wait_time: Duration,
    /// The most pages that were pinned ahead of the reader when a read began.
    pub max_distance: u64,
    pub(crate) distance_sum: u64,
}

impl Stats {
    /// How many pages were pinned ahead of the reader when a read began, on average.
    pub fn mean_distance(&self) -> f64 {
        self.distance_sum as f64 / self.reads.max(1) as f64
    }
}

impl AddAssign<&Stats> for Stats {
    fn add_assign(&mut self, other: &Stats) {
        self.hits += other.hits;
        self.joins += other.joins;
        self.misses += other.misses;
        self.reads += other.reads;
        self.direct_reads += other.direct_reads;
        self.read_bytes += other.read_bytes;
        self.largest_read_bytes = self.largest_read_bytes.max(other.largest_read_bytes);
        self.waits += other.waits;
        self.wait_time += other.wait_time;
        self.max_distance = self.max_distance.max(other.max_distance);
        self.distance_sum += other.distance_sum;
    }
}

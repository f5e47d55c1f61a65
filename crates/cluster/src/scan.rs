//! Scans. Each is a small producer of block numbers in front of a read stream.
//!
//! ```text
//!  Scan ─► one PartScan after another
//!            ├─ source    the visible tuples: sequential, or through an index
//!            ├─ deform    finds the plain values of a page's tuples, for readers of columns
//!            ├─ backlog   holds tuples back while their TOAST pages are read ahead
//!            └─ decoder   finds the wanted values, and fetches and decompresses them
//! ```

mod backlog;
mod decoder;
mod deform;
mod directory;
mod entries;
mod indexed;
mod options;
mod parallel;
mod part_scan;
mod row;
mod rows;
pub(crate) mod sequential;
mod stats;
mod table_scan;
mod toast;

pub(crate) use directory::Directory;
pub use options::{Direction, ScanOptions};
pub use parallel::ParallelScan;
pub use part_scan::{BlockRanges, PartScan, Projection};
pub use row::{FromValue, Row};
pub use rows::{RowSink, Rows};
pub use stats::ScanStats;
pub(crate) use table_scan::Plan;
pub use table_scan::Scan;

//! Scans. Each is a small producer of block numbers in front of a read stream.
//!
//! ```text
//!  Scan ─► one HeapScan after another
//!            ├─ source    the visible tuples: sequential, or through an index
//!            ├─ deform    finds the plain values of a page's tuples, for readers of columns
//!            ├─ backlog   holds tuples back while their TOAST pages are read ahead
//!            └─ decoder   finds the wanted values, and fetches and decompresses them
//! ```

pub(crate) mod attribute;
pub(crate) mod backlog;
pub(crate) mod course;
pub(crate) mod decoder;
pub(crate) mod deform;
pub(crate) mod directory;
pub(crate) mod entries;
pub(crate) mod heap;
pub(crate) mod indexed;
pub(crate) mod key;
pub(crate) mod options;
pub(crate) mod parallel;
pub(crate) mod part_scan;
pub(crate) mod projection;
pub(crate) mod row;
pub(crate) mod rows;
pub(crate) mod sequential;
pub(crate) mod stats;
pub(crate) mod table_scan;
pub(crate) mod toast;
pub(crate) mod tuples;
pub(crate) mod visible;

pub use course::{Course, Direction, TidRange};
pub use heap::Heap;
pub use key::{Datum, ScanKey};
pub use options::ScanOptions;
pub use parallel::ParallelScan;
pub use part_scan::HeapScan;
pub use projection::Projection;
pub use row::{FromValue, Row};
pub use rows::{RowSink, Slot, Slots};
pub use sequential::BlockRanges;
pub use stats::ScanStats;
pub use table_scan::{Scan, ScanInternals};

//! Internal to pgsluice, with no stable interface: heaps, B-trees and TOAST, read by descriptors that
//! the caller fills in. Each scan is a small producer of block numbers in front of a read stream.
//!
//! ```text
//!  HeapScan ─┬─ tuples    the visible ones: in the order of the pages, or through a B-tree
//!            ├─ deform    finds the plain values of a page's tuples, for readers of columns
//!            ├─ backlog   holds tuples back while their TOAST pages are read ahead
//!            └─ decoder   finds the wanted values, and fetches and decompresses them
//! ```

#![forbid(unsafe_code)]

mod attribute;
mod btree;
mod course;
mod decoder;
mod deform;
mod heap;
mod heap_scan;
mod quals;
mod scan_key;
mod slot;
mod stats;
mod toast;
mod tuples;
mod visible;

pub use attribute::StoredAttribute;
pub use btree::{Access, BTree, Collator, KeyColumn, Search, Tree, Walk};
pub use course::{Course, Direction, TidRange};
pub use heap::{Columns, Heap, refuse_value};
pub use heap_scan::HeapScan;
pub use quals::{KeySet, Qual, Quals};
pub use scan_key::{Datum, ScanKey};
pub use slot::{RowSink, Slot, Slots};
pub use stats::ScanStats;
pub use toast::{Directory, Finder, Toast, ToastReader, chunk_in};
pub use tuples::{BlockRanges, Tuples};

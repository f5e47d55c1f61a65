//! B-trees, and what a scan must be told of one.
//!
//! ```text
//!  scan keys  ─► search ─► cursor ─► entries ─► the table's read stream ─► visible rows
//!                  │         ▲         ▲ or, sorted by TID, through a bitmap
//!                  └─► coming leaves ─► the index's read stream
//! ```

mod bitmap;
mod coming_leaves;
mod cursor;
mod key_column;
mod search;
mod tree;

use std::sync::Arc;

use pgsluice_storage::{RelationFile, Subject};

pub(crate) use self::bitmap::Bitmap;
pub(crate) use self::cursor::Cursor;
pub use self::key_column::{Collator, KeyColumn};
pub use self::search::Search;
pub(crate) use self::tree::partition_point;
pub use self::tree::{Tree, Walk};
use crate::StoredAttribute;

pub struct BTree {
    pub subject: Subject,
    pub file: Arc<RelationFile>,
    pub keys: Vec<KeyColumn>,
    /// The key columns, then the included ones.
    pub attributes: Vec<StoredAttribute>,
    /// For each attribute, which of the table's columns it holds.
    pub positions: Vec<Option<usize>>,
}

impl BTree {
    /// The attribute that holds a column of the table.
    pub fn attribute_of(&self, position: usize) -> Option<usize> {
        self.positions.iter().position(|held| *held == Some(position))
    }
}

/// How a scan uses an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Ordered,
    IndexOnly,
    Bitmap { max_tids: usize },
}

impl Access {
    pub const BITMAP: Self = Self::Bitmap { max_tids: bitmap::MAX_TIDS };
}

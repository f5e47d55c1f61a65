//! What a scan must be told of a B-tree.

use std::sync::Arc;

use pgsluice_storage::{RelationFile, Subject};

use super::{KeyColumn, bitmap};
use crate::scan::attribute::StoredAttribute;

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

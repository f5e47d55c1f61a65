//! Moving about in a B-tree, with checks that turn a damaged one into an error and never a hang.

use std::ops::Range;
use std::sync::Arc;

use pgsluice_base::Result;
use pgsluice_format::btree::{self, IndexTuple, META_BLOCK, Node};
use pgsluice_format::page::Page;
use pgsluice_format::{BlockNumber, Malformed};
use pgsluice_pool::PageReader;
use pgsluice_storage::RelationFile;

pub struct Tree {
    pub file: Arc<RelationFile>,
    root: Option<Option<(BlockNumber, u32)>>,
}

/// A way along one level. Brent's method finds a cycle in it with no memory: it remembers one page,
/// and replaces it whenever the count of steps reaches a power of two.
#[derive(Clone, Copy, Default)]
pub struct Walk {
    remembered: BlockNumber,
    steps: u64,
}

impl Tree {
    pub fn new(file: Arc<RelationFile>) -> Self {
        Self { file, root: None }
    }

    /// Reads the next page of a walk along `level`.
    pub(crate) fn step<'r>(
        &self,
        reader: &'r mut PageReader,
        block: BlockNumber,
        level: u32,
        walk: &mut Walk,
    ) -> Result<Node<'r>> {
        self.check_step(block, walk)?;
        self.node(reader.read(self.file.id(), block.0)?, block, level)
    }

    pub fn check_step(&self, block: BlockNumber, walk: &mut Walk) -> Result<()> {
        if block == META_BLOCK || block.0 >= self.file.page_count() {
            return Err(self
                .file
                .damage(block, "a link leads here, and the index has no such page"));
        }
        if block == walk.remembered {
            return Err(self.file.damage(block, "the links between pages go in a circle"));
        }
        walk.steps += 1;
        if walk.steps.is_power_of_two() {
            walk.remembered = block;
        }
        Ok(())
    }

    pub fn node<'p>(&self, page: &'p [u8], block: BlockNumber, level: u32) -> Result<Node<'p>> {
        let at_level = |node: Node<'p>| {
            Malformed::unless(node.level == level || node.is_ignored(), "the page's level")
                .map(|()| node)
        };
        Node::new(Page::new(page))
            .and_then(at_level)
            .map_err(|error| self.file.damage(block, error))
    }

    /// The page on `level` that the parents give for the first tuple that is not `is_before`. That
    /// page is not read; after an unfinished split the tuple may lie to its right. None if the tree
    /// is not that high.
    pub(crate) fn descend(
        &mut self,
        reader: &mut PageReader,
        level: u32,
        is_before: impl Fn(IndexTuple<'_>) -> Result<bool, Malformed> + Copy,
    ) -> Result<Option<BlockNumber>> {
        let Some((mut block, mut at_level)) =
            self.root(reader)?.filter(|(_, root_level)| *root_level >= level)
        else {
            return Ok(None);
        };
        let mut walk = Walk::default();
        while at_level > level {
            let node = self.step(reader, block, at_level, &mut walk)?;
            let next = right_of(&node, is_before).and_then(|right| match right {
                Some(right) => Ok((right, at_level)),
                None => Ok((node.tuple(child_offset(&node, is_before)?)?.child(), at_level - 1)),
            });
            (block, at_level) = next.map_err(|error| self.file.damage(block, error))?;
        }
        Ok(Some(block))
    }

    fn root(&mut self, reader: &mut PageReader) -> Result<Option<(BlockNumber, u32)>> {
        if let Some(root) = self.root {
            return Ok(root);
        }
        let root = btree::root(Page::new(reader.read(self.file.id(), META_BLOCK.0)?));
        Ok(*self.root.insert(root.map_err(|error| self.file.damage(META_BLOCK, error))?))
    }
}

/// The right sibling, if what is looked for lies beyond this page.
pub(crate) fn right_of(
    node: &Node<'_>,
    is_before: impl Fn(IndexTuple<'_>) -> Result<bool, Malformed>,
) -> Result<Option<BlockNumber>, Malformed> {
    if node.is_ignored() {
        return node.right.map(Some).ok_or(Malformed::Invalid("a deleted page's link"));
    }
    Ok(if node.high_key()?.map_or(Ok(false), is_before)? { node.right } else { None })
}

/// The last pivot that is before. The first has no key, and always is.
pub(crate) fn child_offset(
    node: &Node<'_>,
    is_before: impl Fn(IndexTuple<'_>) -> Result<bool, Malformed>,
) -> Result<u16, Malformed> {
    let offsets = node.offsets();
    Ok(partition_point(node, offsets.start + 1..offsets.end, is_before)? - 1)
}

/// The first of `offsets` whose tuple is not before.
pub(crate) fn partition_point(
    node: &Node<'_>,
    mut offsets: Range<u16>,
    is_before: impl Fn(IndexTuple<'_>) -> Result<bool, Malformed>,
) -> Result<u16, Malformed> {
    while !offsets.is_empty() {
        let middle = offsets.start.midpoint(offsets.end);
        offsets = if is_before(node.tuple(middle)?)? {
            middle + 1..offsets.end
        } else {
            offsets.start..middle
        };
    }
    Ok(offsets.start)
}

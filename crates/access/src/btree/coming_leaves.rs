//! Names the leaves of a search ahead of its cursor, from the pages just above them.

use std::sync::Arc;

use pgsluice_format::btree::{IndexTuple, Node};
use pgsluice_format::{BlockNumber, Malformed};
use pgsluice_pool::{FileId, PageReader, Stats};

use super::Search;
use super::search::Span;
use super::tree::{Tree, Walk, child_offset};
use crate::Direction;

pub(super) struct ComingLeaves {
    search: Arc<Search>,
    direction: Direction,
    tree: Tree,
    pub(super) reader: PageReader,
    spans_begun: usize,
    next_parent: Option<(BlockNumber, Walk)>,
    /// Of the current parent. The next is the last.
    children: Vec<BlockNumber>,
}

impl ComingLeaves {
    pub(super) fn new(search: Arc<Search>, direction: Direction, reader: PageReader) -> Self {
        let tree = Tree::new(search.tree.file.clone());
        Self {
            search,
            direction,
            tree,
            reader,
            spans_begun: 0,
            next_parent: None,
            children: Vec::new(),
        }
    }

    pub(super) fn rewind(&mut self) {
        (self.spans_begun, self.next_parent) = (0, None);
        self.children.clear();
    }

    pub(super) fn stats(&self) -> Stats {
        self.reader.stats()
    }

    /// None at the end, and at any fault: reading ahead then stops, and nothing else is lost.
    fn read_parent(&mut self) -> Option<()> {
        let (search, is_forward) = (&*self.search, self.direction == Direction::Forward);
        self.spans_begun += usize::from(self.next_parent.is_none());
        let span = search.nth_span(self.spans_begun - 1, self.direction)?;
        let (block, mut walk) = match self.next_parent.take() {
            Some(next) => next,
            None => {
                let place = if is_forward { &span.start } else { &span.end };
                let is_before = |tuple: IndexTuple<'_>| search.is_before(tuple, place);
                (self.tree.descend(&mut self.reader, 1, is_before).ok()??, Walk::default())
            }
        };
        let node = self.tree.step(&mut self.reader, block, 1, &mut walk).ok()?;
        let [left, right] = match node.is_ignored() {
            true => [node.left, node.right],
            false => add_children(search, span, &node, &mut self.children).ok()?,
        };
        if is_forward {
            self.children.reverse();
        }
        self.next_parent = if is_forward { right } else { left }.map(|block| (block, walk));
        Some(())
    }
}

/// Returns the neighbours into which the span may reach.
fn add_children(
    search: &Search,
    span: &Span,
    node: &Node<'_>,
    children: &mut Vec<BlockNumber>,
) -> Result<[Option<BlockNumber>; 2], Malformed> {
    let before_end = |tuple: IndexTuple<'_>| search.is_before(tuple, &span.end);
    let first = child_offset(node, |tuple| search.is_before(tuple, &span.start))?;
    for offset in first..=child_offset(node, before_end)? {
        children.push(node.tuple(offset)?.child());
    }
    let reaches_right = node.high_key()?.map_or(Ok(false), before_end)?;
    Ok([node.left.filter(|_| first == node.offsets().start), node.right.filter(|_| reaches_right)])
}

impl Iterator for ComingLeaves {
    type Item = (FileId, u32, usize);

    fn next(&mut self) -> Option<Self::Item> {
        while self.children.is_empty() {
            self.read_parent()?;
        }
        Some((self.tree.file.id(), self.children.pop()?.0, self.spans_begun - 1))
    }
}

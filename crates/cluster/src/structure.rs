//! Checks the inside of every page of a heap or a B-tree, the dead rows too.

use std::sync::Arc;

use pgsluice_format::btree::{self, META_BLOCK, Node, flags};
use pgsluice_format::catalog::{BTREE_HANDLER, HEAP_HANDLER};
use pgsluice_format::heap::HeapTuple;
use pgsluice_format::page::{LinePointer, LineState, Page};
use pgsluice_format::relation::Fork;
use pgsluice_format::{BlockNumber, Malformed, Tid};
use pgsluice_pool::StreamOptions;

use crate::storage::Storage;
use crate::{Database, Error, Relation, RelationFile, RelationKind, Result};

/// Faults go to the cluster's losses.
pub struct Structure {
    storage: Arc<Storage>,
    relation: Relation,
    file: Arc<RelationFile>,
}

/// What a B-tree page says of its neighbours.
#[derive(Clone, Copy)]
enum Links {
    /// The page could not be read, which is reported by itself.
    Unknown,
    Unused,
    Live {
        left: Option<BlockNumber>,
        right: Option<BlockNumber>,
        level: u32,
    },
}

impl Structure {
    /// None if the relation is neither a heap nor a valid B-tree.
    pub fn open(database: &Database, relation: &Relation) -> Result<Option<Self>> {
        let (catalog, Some(locator)) = (&database.catalog, relation.locator) else {
            return Ok(None);
        };
        let handler = match relation.kind {
            RelationKind::Sequence => HEAP_HANDLER,
            _ => catalog.access_method(catalog.class(relation.oid)?.access_method)?.handler,
        };
        if ![HEAP_HANDLER, BTREE_HANDLER].contains(&handler) {
            return Ok(None);
        }
        let storage = catalog.storage.clone();
        Ok(Some(Self {
            file: storage.relation(locator, Fork::Main)?,
            storage,
            relation: relation.clone(),
        }))
    }

    pub fn check(&self) -> Result<()> {
        // A failed CREATE INDEX CONCURRENTLY may leave an empty file.
        if self.file.page_count() == 0 {
            return Ok(());
        }
        let blocks = (0..self.file.page_count()).map(|block| (self.file.id(), block, ()));
        let options = StreamOptions::new().reads_everything(true).recycles_frames(true);
        let (mut stream, mut links) = (self.storage.pool.stream(blocks, options), Vec::new());
        for block in (0..self.file.page_count()).map(BlockNumber) {
            self.storage.root.workspace().progress.check()?;
            let page =
                stream.next_page().map(|page| Page::new(page.expect("each block comes").0.bytes()));
            let checked = page.map_err(Error::from).and_then(|page| match self.relation.kind {
                RelationKind::Index => {
                    self.tree_page(page, block).map_err(|fault| self.file.damage(block, fault))
                }
                _ => self.heap_page(page, block).map(|()| Links::Unknown),
            });
            let page_links = checked.or_else(|error| self.note(error).map(|()| Links::Unknown))?;
            links.extend((self.relation.kind == RelationKind::Index).then_some(page_links));
        }
        self.check_links(&links)
    }

    fn note(&self, error: Error) -> Result<()> {
        match &self.storage.ledger {
            Some(ledger) => ledger.note(error, Some(&self.relation), "it is not used"),
            None => Err(error),
        }
    }

    fn heap_page(&self, page: Page<'_>, block: BlockNumber) -> Result<()> {
        let check = |line: LinePointer| match line.state() {
            LineState::Normal => HeapTuple::new(page.item(line)?)?.fields().map(drop),
            LineState::Redirect => {
                let target = page.line(line.offset() as u16).map(LinePointer::state);
                Malformed::unless(target == Some(LineState::Normal), "a redirected line pointer")
            }
            _ => Ok(()),
        };
        for (offset, line) in page.lines() {
            check(line).or_else(|fault| {
                self.note(self.file.locate(Tid { block, offset }, Error::damaged(fault)))
            })?;
        }
        Ok(())
    }

    fn tree_page(&self, page: Page<'_>, block: BlockNumber) -> Result<Links, Malformed> {
        let is_inside = |link: BlockNumber| {
            Malformed::unless(
                link != META_BLOCK && link.0 < self.file.page_count(),
                "a link between pages",
            )
        };
        if block == META_BLOCK {
            btree::root(page)?.map_or(Ok(()), |(root, _)| is_inside(root))?;
            return Ok(Links::Unused);
        }
        let node = (!page.is_new()).then(|| Node::new(page)).transpose()?;
        let Some(node) = node.filter(|node| node.flags & flags::DELETED == 0) else {
            return Ok(Links::Unused);
        };
        node.left.into_iter().chain(node.right).try_for_each(is_inside)?;
        if !node.is_ignored() {
            node.high_key()?;
        }
        for offset in node.offsets() {
            let tuple = node.tuple(offset)?;
            if node.level == 0 { tuple.row_bytes().map(drop) } else { is_inside(tuple.child()) }?;
        }
        Ok(Links::Live { left: node.left, right: node.right, level: node.level })
    }

    /// Each page's neighbours are on its level, and point back to it.
    fn check_links(&self, links: &[Links]) -> Result<()> {
        for (block, own) in (0..).map(BlockNumber).zip(links) {
            let Links::Live { left, right, level } = *own else { continue };
            let agrees = |neighbour: Option<BlockNumber>, is_right: bool| match neighbour
                .map(|at| links[at.0 as usize])
            {
                Some(Links::Live { left, right, level: its_level }) => {
                    its_level == level && if is_right { left } else { right } == Some(block)
                }
                Some(Links::Unused) => false,
                Some(Links::Unknown) | None => true,
            };
            if !agrees(left, false) || !agrees(right, true) {
                self.note(
                    self.file.damage(block, "a neighbouring page does not link back to this one"),
                )?;
            }
        }
        Ok(())
    }
}

//! Checks the inside of every page of a heap or a B-tree, the dead rows too.

use std::sync::Arc;

use pgsluice_base::{Error, ProgressInternals, Result};
use pgsluice_catalog::{Relation, RelationKind};
use pgsluice_cluster::{Database, DatabaseInternals};
use pgsluice_format::btree::{self, META_BLOCK, Node, flags};
use pgsluice_format::catalog::{BTREE_HANDLER, FIRST_USER_OID, HEAP_HANDLER, HEAP_METHOD};
use pgsluice_format::heap::HeapTuple;
use pgsluice_format::page::{LinePointer, LineState, Page};
use pgsluice_format::relation::Fork;
use pgsluice_format::{BlockNumber, Malformed, Tid};
use pgsluice_pool::StreamOptions;
use pgsluice_storage::{RelationFile, Storage, Transactions, first_all_visible};

/// Faults go to the cluster's losses.
pub(crate) struct Structure {
    storage: Arc<Storage>,
    relation: Relation,
    file: Arc<RelationFile>,
}

/// What a B-tree page says of its neighbours.
#[derive(Clone, Copy)]
enum Links {
    /// The page could not be read, which is reported by itself.
    Unknown,
    /// All zeros.
    Empty,
    Unused,
    Live {
        left: Option<BlockNumber>,
        right: Option<BlockNumber>,
        level: u32,
    },
}

/// A link from a parent, or from the meta page, with the level that it must lead to.
struct Downlink {
    child: BlockNumber,
    level: u32,
}

pub(crate) fn note(storage: &Storage, error: Error, relation: &Relation) -> Result<()> {
    match &storage.ledger {
        Some(ledger) => ledger.note(error, Some(relation.into()), "it is not used"),
        None => Err(error),
    }
}

impl Structure {
    /// Whether it is an index that a `CONCURRENTLY` command did not finish building or dropping. No
    /// query uses it, and its file may be in any state.
    pub(crate) fn is_unfinished(database: &Database, relation: &Relation) -> Result<bool> {
        Ok(relation.kind == RelationKind::Index
            && !database.catalog().index_row(relation.oid)?.1.is_valid)
    }

    /// None if the relation is neither a heap nor a valid B-tree.
    pub(crate) fn open(database: &Database, relation: &Relation) -> Result<Option<Self>> {
        let (catalog, Some(locator)) = (database.catalog(), relation.locator) else {
            return Ok(None);
        };
        let handler = match relation.kind {
            RelationKind::Sequence => HEAP_HANDLER,
            _ if catalog.class(relation.oid)?.access_method == HEAP_METHOD => HEAP_HANDLER,
            _ => catalog.access_method(catalog.class(relation.oid)?.access_method)?.handler,
        };
        if ![HEAP_HANDLER, BTREE_HANDLER].contains(&handler)
            || Self::is_unfinished(database, relation)?
        {
            return Ok(None);
        }
        let storage = catalog.storage.clone();
        let file = storage.relation(locator, Fork::Main)?;
        if handler == HEAP_HANDLER {
            let class = catalog.class(relation.oid)?;
            file.call_witnesses(|| catalog.witnesses(class));
            // Opened now, it is unpacked from a compressed backup in the same pass as the rest.
            storage.tolerate(storage.relation(locator, Fork::Visibility))?;
        }
        Ok(Some(Self { file, storage, relation: relation.clone() }))
    }

    /// Judges pages that are stored as zeros, and looks into no others of the relation.
    pub(crate) fn check_zeros(
        database: &Database,
        relation: &Relation,
        blocks: &[u32],
    ) -> Result<()> {
        let (catalog, Some(locator)) = (database.catalog(), relation.locator) else {
            return Ok(());
        };
        let storage = &catalog.storage;
        if relation.kind != RelationKind::Index {
            let Some(heap) = Self::open(database, relation)? else { return Ok(()) };
            let mut blocks = blocks.iter().filter(|block| **block < heap.file.page_count());
            return blocks.try_for_each(|block| {
                heap.file.check_zeros(storage, BlockNumber(*block)).or_else(|it| heap.note(it))
            });
        }
        let is_logged = || {
            let mut replay = storage.replay.iter();
            replay.any(|replay| replay.changed_forks().any(|it| it == (locator, Fork::Main)))
        };
        // Each of PostgreSQL's own kinds of index begins with its meta page or its root.
        if blocks.contains(&0)
            && catalog.class(relation.oid)?.access_method < FIRST_USER_OID
            && !storage.is_unsettled
            && !Self::is_unfinished(database, relation)?
            && !is_logged()
        {
            let what = "the page is all zeros, which the first of an index never is";
            return Err(storage.relation(locator, Fork::Main)?.damage(BlockNumber(0), what));
        }
        Ok(())
    }

    pub(crate) fn check(&self) -> Result<()> {
        let is_index = self.relation.kind == RelationKind::Index;
        self.check_length(is_index).or_else(|error| self.note(error))?;
        if self.file.page_count() == 0 {
            return Ok(());
        }
        let mut pins = self.storage.pool.reserve(2)?;
        let mut transactions = Transactions::new(self.storage.clone(), pins.reader());
        let blocks = (0..self.file.page_count()).map(|block| (self.file.id(), block, ()));
        let options = StreamOptions::new().reads_everything(true).recycles_frames(true);
        let (mut stream, mut links) = (pins.stream(blocks, options), Vec::new());
        let mut downlinks = Vec::new();
        for block in (0..self.file.page_count()).map(BlockNumber) {
            self.storage.root.workspace().progress.check()?;
            let page =
                stream.next_page().map(|page| Page::new(page.expect("each block comes").0.bytes()));
            let checked = page.map_err(Error::from).and_then(|page| match self.relation.kind {
                RelationKind::Index => self
                    .tree_page(page, block, &mut downlinks)
                    .map_err(|fault| self.file.damage(block, fault)),
                _ => self.heap_page(page, block, &mut transactions).map(|()| Links::Unknown),
            });
            let page_links = checked.or_else(|error| self.note(error).map(|()| Links::Unknown))?;
            links.extend(is_index.then_some(page_links));
        }
        self.check_downlinks(&links, &downlinks)?;
        self.check_links(&links)
    }

    /// A file that is cut at the end of a page looks whole.
    fn check_length(&self, is_index: bool) -> Result<()> {
        let end = self.file.page_count();
        let fault = match is_index {
            _ if self.storage.is_unsettled || self.file.has_gaps => None,
            true => (end == 0).then(|| "an index has at least its meta page".to_owned()),
            false => first_all_visible(&self.storage, self.file.locator, end..u32::MAX)?
                .map(|block| format!("the visibility map says that block {block} was in use")),
        };
        fault.map_or(Ok(()), |fault| {
            Err(self
                .file
                .damage(BlockNumber(end), format_args!("the file ends before it, but {fault}")))
        })
    }

    fn note(&self, error: Error) -> Result<()> {
        note(&self.storage, error, &self.relation)
    }

    fn heap_page(
        &self,
        page: Page<'_>,
        block: BlockNumber,
        transactions: &mut Transactions,
    ) -> Result<()> {
        if page.is_new() {
            return self.file.check_zeros(&self.storage, block);
        }
        let mut check = |line: LinePointer| match line.state() {
            LineState::Normal => {
                let tuple = page.item(line).and_then(HeapTuple::new);
                let tuple = tuple.and_then(|tuple| tuple.fields().map(|_| tuple));
                transactions.check_header(tuple.map_err(Error::damaged)?)
            }
            LineState::Redirect => {
                let target = page.line(line.offset() as u16).map(LinePointer::state);
                Malformed::unless(target == Some(LineState::Normal), "a redirected line pointer")
                    .map_err(Error::damaged)
            }
            _ => Ok(()),
        };
        for (offset, line) in page.lines() {
            check(line)
                .or_else(|error| self.note(self.file.locate(Tid { block, offset }, error)))?;
        }
        Ok(())
    }

    fn tree_page(
        &self,
        page: Page<'_>,
        block: BlockNumber,
        downlinks: &mut Vec<Downlink>,
    ) -> Result<Links, Malformed> {
        let is_inside = |link: BlockNumber| {
            Malformed::unless(
                link != META_BLOCK && link.0 < self.file.page_count(),
                "a link between pages",
            )
        };
        let mut lead_to = |child: BlockNumber, level: u32| {
            is_inside(child).map(|()| downlinks.push(Downlink { child, level }))
        };
        if block == META_BLOCK {
            btree::root(page)?.map_or(Ok(()), |(root, level)| lead_to(root, level))?;
            return Ok(Links::Unused);
        }
        if page.is_new() {
            return Ok(Links::Empty);
        }
        let node = Node::new(page)?;
        if node.flags & flags::DELETED != 0 {
            return Ok(Links::Unused);
        }
        node.left.into_iter().chain(node.right).try_for_each(is_inside)?;
        if !node.is_ignored() {
            node.high_key()?;
        }
        for offset in node.offsets() {
            let tuple = node.tuple(offset)?;
            match node.level.checked_sub(1) {
                None => _ = tuple.row_bytes()?,
                Some(below) => lead_to(tuple.child(), below)?,
            }
        }
        Ok(Links::Live { left: node.left, right: node.right, level: node.level })
    }

    fn check_downlinks(&self, links: &[Links], downlinks: &[Downlink]) -> Result<()> {
        for Downlink { child, level } in downlinks {
            let fault = match links[child.0 as usize] {
                Links::Empty => "the page is all zeros, but a link from above leads to it",
                Links::Unused => "the page is deleted, but a link from above leads to it",
                Links::Live { level: found, .. } if found != *level => {
                    "the page is not on the level that its parent expects"
                }
                _ => continue,
            };
            self.note(self.file.damage(*child, fault))?;
        }
        Ok(())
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
                Some(Links::Empty | Links::Unused) => false,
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

//! Goes down to every entry as a search would, and checks that a search would find it there.

use std::cmp::Ordering;
use std::vec;

use pgsluice_access::{Tree, Walk};
use pgsluice_base::{Error, ProgressInternals, Result};
use pgsluice_format::btree::{self, META_BLOCK, Node, flags};
use pgsluice_format::page::Page;
use pgsluice_format::{BlockNumber, Malformed, Tid};
use pgsluice_pool::{FileId, PageReader, ReadStream, StreamOptions};

use super::IndexCheck;
use super::key::Key;
use super::live_rows::LiveRows;

/// No tree of 2^32 pages is so high, and the walk takes stack for each level.
const MAX_LEVEL: u32 = 64;

/// One row of a leaf's tuple that no scan has marked as dead.
pub(super) struct Entry<'a> {
    pub(super) leaf: BlockNumber,
    pub(super) key: &'a Key<'a>,
    pub(super) row: Tid,
}

/// What the parents say of a page's keys: each is above the first, and not above the second.
type Bounds<'a> = (Option<&'a Key<'a>>, Option<&'a Key<'a>>);

struct Walker<'a, V> {
    check: &'a IndexCheck,
    checks_order: bool,
    orders_by_row: bool,
    tree: Tree,
    reader: PageReader,
    /// The children of one parent.
    leaves: ReadStream<vec::IntoIter<(FileId, u32, ())>, ()>,
    live_rows: LiveRows,
    /// One bit for each page, so that links which lead in a circle or together end the walk.
    seen: Vec<u64>,
    visit: V,
}

/// Visits the entries in the index's order. A page that cannot be understood ends the walk.
pub(super) fn entries(
    check: &IndexCheck,
    checks_order: bool,
    visit: impl FnMut(&Entry<'_>, &mut LiveRows) -> Result<()>,
) -> Result<()> {
    let file = &check.definition.tree.file;
    if file.page_count() == 0 {
        return Err(file.damage(META_BLOCK, "the file is empty"));
    }
    let mut pins = check.storage().pool.reserve(2 + LiveRows::PINS)?;
    let mut reader = pins.reader();
    let meta = Page::new(reader.read(file.id(), META_BLOCK.0)?);
    let root = btree::root(meta).and_then(|root| {
        Malformed::unless(root.is_none_or(|(_, level)| level <= MAX_LEVEL), "the meta page")?;
        Ok(root)
    });
    let Some((root, level)) = root.map_err(|fault| file.damage(META_BLOCK, fault))? else {
        return Ok(());
    };
    let options = StreamOptions::new().reads_everything(true).recycles_frames(true);
    let mut walker = Walker {
        check,
        checks_order,
        orders_by_row: btree::orders_by_row(meta),
        tree: Tree::new(file.clone()),
        leaves: pins.stream(Vec::new().into_iter(), options),
        live_rows: LiveRows::new(check, &mut pins),
        reader,
        seen: vec![0; file.page_count().div_ceil(64) as usize],
        visit,
    };
    walker.subtree(root, level, (None, None))
}

impl<V: FnMut(&Entry<'_>, &mut LiveRows) -> Result<()>> Walker<'_, V> {
    /// After an unfinished split, a page shares its bounds with neighbours that no parent names.
    fn subtree(&mut self, mut block: BlockNumber, level: u32, bounds: Bounds<'_>) -> Result<()> {
        let mut low = bounds.0.map(Key::kept);
        loop {
            let page = self.copy_of(block)?;
            let node = self.tree.node(&page, block, level)?;
            if node.is_ignored() {
                return Err(self.damage(block, "a link leads here, and the page is deleted"));
            }
            let high_key = node.high_key().map_err(|fault| self.damage(block, fault))?;
            let high = high_key.map(|_| self.pivot(&node, block, 1)).transpose()?;
            let is_split = node.flags & flags::INCOMPLETE_SPLIT != 0;
            let own = (low.as_ref(), if is_split { high.as_ref() } else { bounds.1 });
            let (is_ordered, last) = match level {
                0 => self.leaf(&node, block, own.0)?,
                _ => self.inner(&node, block, own)?,
            };
            let is_above =
                |bound: &Key<'_>| last.as_ref().is_some_and(|it| self.is_after(it, bound));
            if self.checks_order && (!is_ordered || high.iter().chain(bounds.1).any(is_above)) {
                let what =
                    "its keys are out of order, among themselves or with those of its parent";
                self.check.note(self.damage(block, what))?;
            }
            let Some(right) = node.right.filter(|_| is_split) else { return Ok(()) };
            (block, low) = (right, high.as_ref().map(Key::kept));
        }
    }

    /// Returns whether the keys ascend from `low` on, and the last of them.
    fn leaf<'p>(
        &mut self,
        node: &Node<'p>,
        block: BlockNumber,
        low: Option<&Key<'_>>,
    ) -> Result<(bool, Option<Key<'p>>)> {
        let (mut is_ordered, mut last) = (true, low.map(Key::kept));
        let index = &self.check.definition.tree;
        for offset in node.offsets() {
            let parsed = node.tuple(offset).and_then(|it| Ok((Key::of(index, it)?, it.rows()?)));
            let (mut key, rows) = parsed.map_err(|fault| self.damage(block, fault))?;
            for row in rows {
                let earlier_row = key.row.replace(row);
                is_ordered &= match (earlier_row, &last) {
                    (Some(earlier), _) => earlier < row,
                    (None, Some(last)) if self.checks_order => self.may_follow(&key, last),
                    (None, _) => true,
                };
                if !node.is_killed(offset) {
                    (self.visit)(&Entry { leaf: block, key: &key, row }, &mut self.live_rows)?;
                }
            }
            last = Some(key);
        }
        Ok((is_ordered, last))
    }

    /// Returns the same as `leaf`.
    fn inner<'p>(
        &mut self,
        node: &Node<'p>,
        block: BlockNumber,
        (low, high): Bounds<'_>,
    ) -> Result<(bool, Option<Key<'p>>)> {
        let children = node.offsets().map(|offset| Ok(node.tuple(offset)?.child()));
        let children = children.collect::<Result<Vec<_>, Malformed>>();
        let children = children.map_err(|fault| self.damage(block, fault))?;
        let pivots = node.offsets().skip(1).map(|offset| self.pivot(node, block, offset));
        let mut pivots = pivots.collect::<Result<Vec<_>>>()?;
        if node.level == 1 {
            let coming = children.iter().map(|child| (self.tree.file.id(), child.0, ()));
            *self.leaves.producer_mut() = coming.collect::<Vec<_>>().into_iter();
            self.leaves.reset();
        }
        let mut is_ordered = true;
        for (at, child) in children.into_iter().enumerate() {
            let before = at.checked_sub(1).map_or(low, |before| pivots.get(before));
            is_ordered &= !before.zip(pivots.get(at)).is_some_and(|(a, b)| self.is_after(a, b));
            if node.level == 1 {
                // A page that fails is asked for again, and reported then.
                _ = self.leaves.next_page();
            }
            self.subtree(child, node.level - 1, (before, pivots.get(at).or(high)))?;
        }
        Ok((is_ordered, pivots.pop()))
    }

    fn copy_of(&mut self, block: BlockNumber) -> Result<Vec<u8>> {
        self.check.storage().root.workspace().progress.check()?;
        self.tree.check_step(block, &mut Walk::default())?;
        let (word, bit) = (&mut self.seen[block.0 as usize / 64], 1 << (block.0 % 64));
        if std::mem::replace(word, *word | bit) & bit != 0 {
            return Err(self.damage(block, "more than one link leads here"));
        }
        Ok(match self.leaves.current().filter(|page| page.block() == block.0) {
            Some(page) => page.bytes().to_vec(),
            None => self.reader.read(self.tree.file.id(), block.0)?.to_vec(),
        })
    }

    fn pivot<'p>(&self, node: &Node<'p>, block: BlockNumber, offset: u16) -> Result<Key<'p>> {
        let key = node.tuple(offset).and_then(|tuple| {
            Ok(Key { row: tuple.pivot_row(), ..Key::of(&self.check.definition.tree, tuple)? })
        });
        key.map_err(|fault| self.damage(block, fault))
    }

    fn compare(&self, a: &Key<'_>, b: &Key<'_>) -> Option<Ordering> {
        match a.compare_values(b, &self.check.definition.tree)? {
            Ordering::Equal => self.orders_by_row.then(|| a.row.cmp(&b.row)),
            order => Some(order),
        }
    }

    fn is_after(&self, a: &Key<'_>, b: &Key<'_>) -> bool {
        self.compare(a, b).is_some_and(Ordering::is_gt)
    }

    fn may_follow(&self, key: &Key<'_>, earlier: &Key<'_>) -> bool {
        self.compare(key, earlier).is_none_or(Ordering::is_gt)
    }

    fn damage(&self, block: BlockNumber, what: impl std::fmt::Display) -> Error {
        self.tree.file.damage(block, what)
    }
}

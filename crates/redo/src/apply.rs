//! Makes one change to one page.

mod btree;
mod heap;
mod page;

use pgsluice_format::relation::{Fork, Locator};
use pgsluice_format::visibility_map::Position;
use pgsluice_format::wal::heap::HeapRecord;
use pgsluice_format::wal::opcodes::{RM_BTREE_ID, RM_SEQ_ID};
use pgsluice_format::{BlockNumber, Lsn, Malformed, PAGE_SIZE, PageBytes, Scalar, Version};

use self::page::PageMut;
use crate::change::{Action, Change};

const SEQUENCE_MAGIC: u32 = 0x1717;

pub(crate) struct Applier {
    version: Version,
    fork: Fork,
    /// Room for rearranging a page.
    spare: Box<PageBytes>,
    /// The end of the record that will defragment the current heap page last. That alone decides where
    /// its tuples end up, so the records before it leave them where they are.
    last_defragmenting: Lsn,
}

impl Applier {
    pub(crate) fn new(version: Version, fork: Fork) -> Self {
        Self { version, fork, spare: Box::new([0; PAGE_SIZE]), last_defragmenting: Lsn(0) }
    }

    /// Takes note of the changes that will be made to the next page.
    #[inline]
    pub(crate) fn foresee<'a>(&mut self, changes: impl DoubleEndedIterator<Item = Change<'a>>) {
        let last = changes.rev().find(|change| self.defragments(change));
        self.last_defragmenting = last.map_or(Lsn(0), |change| change.lsn);
    }

    /// Answers to `XLogReadBufferForRedoExtended` and the routine that calls it.
    ///
    /// After an error the page is of no use, until a change replaces it.
    #[inline]
    pub(crate) fn apply(
        &mut self,
        bytes: &mut PageBytes,
        change: &Change<'_>,
    ) -> Result<(), Malformed> {
        let mut page = PageMut(bytes);
        if self.fork == Fork::Visibility && page.view().is_new() {
            page.init(0);
        }
        match change.action {
            Action::Image => {
                change.image().restore(change.data, page.0)?;
                if page.view().is_new() {
                    return Ok(());
                }
                page.view().check_header()?;
            }
            Action::Blank => {
                page.0.fill(0);
                return Ok(());
            }
            // The server does not stamp the map's page for these, so its LSN says nothing of them.
            Action::ClearMapBits | Action::CutMap => {
                clear_map(page, change);
                return Ok(());
            }
            Action::Edit if page.view().is_new() => {
                return Err(Malformed::Truncated("the file, which lacks this page,"));
            }
            Action::Edit if page.view().lsn() >= change.lsn => return Ok(()),
            Action::Edit | Action::Build => self.redo(&mut page, change)?,
        }
        page.set_lsn(change.lsn);
        Ok(())
    }

    #[inline]
    fn redo(&mut self, page: &mut PageMut<'_>, change: &Change<'_>) -> Result<(), Malformed> {
        match change.manager {
            RM_BTREE_ID => btree::redo(page, change, self.version, &mut self.spare),
            // seq_redo
            RM_SEQ_ID => {
                page.init(8);
                page.0[PAGE_SIZE - 8..][..4].copy_from_slice(&SEQUENCE_MAGIC.to_le_bytes());
                page.insert(1, change.main.get(Locator::SIZE..).unwrap_or_default())
            }
            _ => match HeapRecord::parse(change.manager, change.info, change.main)? {
                // heap_xlog_visible, for the map's page
                HeapRecord::Visible { map_bits } if self.fork == Fork::Visibility => {
                    let position = Position::of(BlockNumber(change.blocks[1]));
                    page.0[position.byte] |= map_bits << position.shift;
                    Ok(())
                }
                record => self.redo_heap(page, record, change),
            },
        }
    }
}

/// Answers to `visibilitymap_clear` and `visibilitymap_prepare_truncate`.
fn clear_map(page: PageMut<'_>, change: &Change<'_>) {
    let Position { byte, shift, .. } = Position::of(BlockNumber(change.blocks[0]));
    if change.action == Action::CutMap {
        page.0[byte] &= (1 << shift) - 1;
        page.0[byte + 1..].fill(0);
    } else {
        page.0[byte] &= !(change.info << shift);
    }
}

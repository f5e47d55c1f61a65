//! B-tree records. Each page of a record can be brought up to date without the others.

mod posting;

use pgsluice_format::btree::{Node, SPECIAL_BYTES, TUPLE_HEADER_BYTES, flags, info};
use pgsluice_format::page::{HEADER_BYTES, Page, at};
use pgsluice_format::wal::btree::{self, Removal, Split, Stamp, Unlink, take_tuple};
use pgsluice_format::wal::heap::offsets;
use pgsluice_format::wal::opcodes::*;
use pgsluice_format::{Malformed, PAGE_SIZE, PageBytes, Reader, Version, read_at};

use super::page::{PageMut, put, tid_bytes};
use crate::change::{Action, Change, NO_BLOCK};

const WHAT: &str = "a B-tree record";
/// Where the fields of the special space are.
const LEFT: usize = PAGE_SIZE - SPECIAL_BYTES;
const RIGHT: usize = LEFT + 4;
const LEVEL: usize = LEFT + 8;
const FLAGS: usize = LEFT + 12;

impl PageMut<'_> {
    fn init_node(&mut self, [left, right]: [u32; 2], level: u32, other_flags: u16) {
        self.init(SPECIAL_BYTES);
        put(self.0, LEFT, left.to_le_bytes());
        put(self.0, RIGHT, right.to_le_bytes());
        put(self.0, LEVEL, level.to_le_bytes());
        self.set(FLAGS, (other_flags | if level == 0 { flags::LEAF } else { 0 }).into());
    }

    /// Moves the page to `spare`, and leaves it with its links and no tuples.
    fn empty_into<'a>(&mut self, spare: &'a mut PageBytes) -> Result<Node<'a>, Malformed> {
        *spare = *self.0;
        self.init(SPECIAL_BYTES);
        self.0[LEFT..].copy_from_slice(&spare[LEFT..]);
        Node::new(Page::new(spare))
    }

    fn push_reversed(&mut self, bytes: &[u8]) -> Result<(), Malformed> {
        btree::tuples(bytes)?.iter().rev().try_for_each(|tuple| self.push(tuple))
    }

    /// Its one tuple leads to the top of the branch that is being removed.
    fn init_half_dead(
        &mut self,
        [left, right, top]: [u32; 3],
        version: Version,
    ) -> Result<(), Malformed> {
        self.init_node([left, right], 0, flags::HALF_DEAD);
        let (offset, mark) = match btree::marks_empty_pivots(version) {
            true => (0, info::ALTERNATIVE_TID),
            false => (u16::from(top != NO_BLOCK), 0),
        };
        let info = (TUPLE_HEADER_BYTES as u16 | mark).to_le_bytes();
        self.push(&[&tid_bytes(top, offset)[..], &info].concat())
    }

    /// Answers to `btree_xlog_unlink_page`.
    fn unlink(&mut self, change: &Change<'_>, version: Version) -> Result<(), Malformed> {
        let Unlink { siblings, stamp, leaf } = Unlink::parse(change.main, version)?;
        match (change.role, stamp) {
            (0, Stamp::Short(xid)) => self.init_node(siblings, xid, flags::DELETED),
            (0, Stamp::Full { level, xid }) => {
                self.init_node(siblings, level, flags::DELETED | flags::HAS_FULL_XID);
                put(self.0, HEADER_BYTES, xid);
                self.set(at::LOWER, HEADER_BYTES + xid.len());
            }
            (1, _) => put(self.0, RIGHT, siblings[1].to_le_bytes()),
            (2, _) => put(self.0, LEFT, siblings[0].to_le_bytes()),
            _ => self.init_half_dead(leaf, version)?,
        }
        Ok(())
    }
}

/// Answers to `btree_redo`. A role is the ID under which the record names the page.
pub(super) fn redo(
    page: &mut PageMut<'_>,
    change: &Change<'_>,
    version: Version,
    spare: &mut PageBytes,
) -> Result<(), Malformed> {
    if change.action == Action::Edit {
        Node::new(page.view())?;
    }
    let short = |at: usize| read_at::<u16>(change.main, at, WHAT);
    let word = |at: usize| read_at::<u32>(change.main, at, WHAT);
    match (btree::kind(change.info, version), change.role) {
        // _bt_clear_incomplete_split, on the child whose new right sibling now has its downlink
        (XLOG_BTREE_INSERT_UPPER | XLOG_BTREE_INSERT_META | XLOG_BTREE_NEWROOT, 1)
        | (XLOG_BTREE_SPLIT_L | XLOG_BTREE_SPLIT_R, 3) => {
            page.set_bits(FLAGS, flags::INCOMPLETE_SPLIT, false)
        }
        (XLOG_BTREE_INSERT_META | XLOG_BTREE_NEWROOT, 2)
        | (XLOG_BTREE_UNLINK_PAGE_META, 4)
        | (XLOG_BTREE_META_CLEANUP, 0) => {
            write_meta(page, &btree::meta_contents(change.data, version)?)
        }
        // btree_xlog_insert
        (XLOG_BTREE_INSERT_LEAF | XLOG_BTREE_INSERT_UPPER | XLOG_BTREE_INSERT_META, 0) => {
            page.insert(short(0)?, change.data)?
        }
        (XLOG_BTREE_INSERT_POST, 0) => {
            let (mut data, offset) = (Reader::new(change.data, WHAT), short(0)?);
            let (position, list_offset): (u16, u16) = (data.read()?, offset.wrapping_sub(1));
            let (list, new) =
                posting::split(Node::new(page.view())?.tuple(list_offset)?, data.rest(), position)?;
            page.shrink(list_offset, &list)?;
            page.insert(offset, &new)?;
        }
        // btree_xlog_split
        (XLOG_BTREE_SPLIT_L | XLOG_BTREE_SPLIT_R, 0) => {
            keep_left_half(page, change, version, spare)?
        }
        (XLOG_BTREE_SPLIT_L | XLOG_BTREE_SPLIT_R, 1) => {
            let [left, _, right] = change.blocks;
            page.init_node([left, if right == NO_BLOCK { 0 } else { right }], word(0)?, 0);
            page.push_reversed(change.data)?;
        }
        (XLOG_BTREE_SPLIT_L | XLOG_BTREE_SPLIT_R, 2) => {
            put(page.0, LEFT, change.blocks[1].to_le_bytes())
        }
        (XLOG_BTREE_DEDUP, 0) => deduplicate(page, change.data, spare)?,
        (kind @ (XLOG_BTREE_VACUUM | XLOG_BTREE_DELETE), 0) => {
            remove(page, Removal::parse(kind, (change.main, change.data), version)?, spare)?
        }
        // btree_xlog_mark_page_halfdead
        (XLOG_BTREE_MARK_PAGE_HALFDEAD, 0) => {
            page.init_half_dead([word(8)?, word(12)?, word(16)?], version)?
        }
        (XLOG_BTREE_MARK_PAGE_HALFDEAD, 1) => {
            // The key space goes to the right sibling, which takes over the downlink before its own.
            let (offset, next) = (short(0)?, short(0)?.wrapping_add(1));
            let (from, to) = (
                page.locate(next, TUPLE_HEADER_BYTES)?.start,
                page.locate(offset, TUPLE_HEADER_BYTES)?.start,
            );
            page.0.copy_within(from..from + 4, to);
            page.remove([next].into_iter(), spare)?;
        }
        (XLOG_BTREE_UNLINK_PAGE | XLOG_BTREE_UNLINK_PAGE_META, ..=3) => {
            page.unlink(change, version)?
        }
        // btree_xlog_newroot
        (XLOG_BTREE_NEWROOT, 0) => {
            page.init_node([0, 0], word(4)?, flags::ROOT);
            page.push_reversed(change.data)?;
        }
        _ => return Err(Malformed::Invalid(WHAT)),
    }
    Ok(())
}

/// Answers to `_bt_restore_meta`.
fn write_meta(page: &mut PageMut<'_>, contents: &[u8]) {
    page.init(SPECIAL_BYTES);
    page.0[HEADER_BYTES..][..contents.len()].copy_from_slice(contents);
    page.set(at::LOWER, HEADER_BYTES + contents.len());
    page.set(FLAGS, flags::META.into());
}

/// Answers to `btree_xlog_split`, for the page that was split.
fn keep_left_half(
    page: &mut PageMut<'_>,
    change: &Change<'_>,
    version: Version,
    spare: &mut PageBytes,
) -> Result<(), Malformed> {
    let Split { level, first_right, new_offset, position } = Split::parse(change.main, version)?;
    let (old, mut data) = (page.empty_into(spare)?, Reader::new(change.data, WHAT));
    let is_on_left = btree::kind(change.info, version) == XLOG_BTREE_SPLIT_L;
    let mut new =
        if is_on_left || position != 0 { take_tuple(&mut data)?.to_vec() } else { Vec::new() };
    let mut list = None;
    if position != 0 {
        let (changed_list, changed_new) =
            posting::split(old.tuple(new_offset.wrapping_sub(1))?, &new, position)?;
        (list, new) = (Some(changed_list), changed_new);
    }
    page.push(take_tuple(&mut data)?)?;
    for offset in old.offsets().start..=first_right {
        if is_on_left && offset == new_offset {
            page.push(&new)?;
        }
        match &list {
            _ if offset == first_right => {}
            Some(list) if offset + 1 == new_offset => page.push(list)?,
            _ => page.push(old.tuple(offset)?.bytes())?,
        }
    }
    put(page.0, RIGHT, change.blocks[1].to_le_bytes());
    // The flags, and after them the mark of a vacuum in progress.
    put(
        page.0,
        FLAGS,
        u32::from(flags::INCOMPLETE_SPLIT | if level == 0 { flags::LEAF } else { 0 }).to_le_bytes(),
    );
    Ok(())
}

/// Answers to `btree_xlog_dedup`. `intervals` are pairs: the first tuple of a run of equal keys, and
/// how many it has.
fn deduplicate(
    page: &mut PageMut<'_>,
    intervals: &[u8],
    spare: &mut PageBytes,
) -> Result<(), Malformed> {
    let old = page.empty_into(spare)?;
    let (mut intervals, mut offset, mut rows) = (offsets(intervals).peekable(), 1, Vec::new());
    while offset <= old.page.line_count() {
        let count =
            intervals.next_if_eq(&offset).and_then(|_| intervals.next()).unwrap_or(1).max(1);
        if count == 1 {
            page.push(old.tuple(offset)?.bytes())?;
        } else {
            rows.clear();
            for merged in offset..offset.saturating_add(count) {
                rows.extend_from_slice(old.tuple(merged)?.row_bytes()?);
            }
            page.push(&posting::form(old.tuple(offset)?, &rows)?)?;
        }
        offset += count;
    }
    page.set_bits(FLAGS, flags::HAS_GARBAGE, false);
    Malformed::unless(intervals.next().is_none(), WHAT)
}

/// Answers to `btree_xlog_vacuum` and `btree_xlog_delete`: takes rows out of posting lists, then whole
/// tuples off the page.
fn remove(
    page: &mut PageMut<'_>,
    Removal { deleted, updated, rows: mut data }: Removal<'_>,
    spare: &mut PageBytes,
) -> Result<(), Malformed> {
    for offset in offsets(updated) {
        let count: u16 = data.read()?;
        let mut gone = offsets(data.take(2 * usize::from(count))?).peekable();
        let list = Node::new(page.view())?.tuple(offset)?;
        let rows =
            (0..).zip(list.row_bytes()?).filter(|(index, _)| gone.next_if_eq(index).is_none());
        let smaller = posting::form(list, &rows.map(|(_, row)| *row).collect::<Vec<_>>())?;
        page.shrink(offset, &smaller)?;
    }
    page.remove(offsets(deleted), spare)?;
    page.set_bits(FLAGS, flags::HAS_GARBAGE, false);
    Ok(())
}

//! The visibility map: two bits for each heap page, after an ordinary page header.

use crate::page::HEADER_BYTES;
use crate::{BlockNumber, PAGE_SIZE};

pub const ALL_VISIBLE: u8 = 1;
pub const ALL_FROZEN: u8 = 2;
pub const HEAP_BLOCKS_PER_PAGE: u32 = (PAGE_SIZE - HEADER_BYTES) as u32 * 4;

/// The heap pages that one page of the map marks.
pub fn all_visible_blocks(map_block: u32, page: &[u8]) -> impl Iterator<Item = u32> {
    let first = map_block.saturating_mul(HEAP_BLOCKS_PER_PAGE);
    let bytes = (0..).zip(&page[HEADER_BYTES..]).filter(|(_, byte)| **byte != 0);
    bytes.flat_map(move |(index, byte): (u32, _)| {
        let marked = (0..4).filter(move |slot| byte >> (slot * 2) & ALL_VISIBLE != 0);
        marked.map(move |slot: u32| first.saturating_add(index * 4 + slot))
    })
}

/// Where a heap page's two bits are.
#[derive(Clone, Copy)]
pub struct Position {
    pub block: BlockNumber,
    pub byte: usize,
    pub shift: u32,
}

impl Position {
    #[inline]
    pub fn of(heap_block: BlockNumber) -> Self {
        let index = heap_block.0 % HEAP_BLOCKS_PER_PAGE;
        Self {
            block: BlockNumber(heap_block.0 / HEAP_BLOCKS_PER_PAGE),
            byte: HEADER_BYTES + index as usize / 4,
            shift: index % 4 * 2,
        }
    }

    #[inline]
    pub fn is_all_visible(self, page: &[u8]) -> bool {
        page[self.byte] >> self.shift & ALL_VISIBLE != 0
    }
}

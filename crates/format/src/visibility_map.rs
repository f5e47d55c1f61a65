//! The visibility map: two bits for each heap page, after an ordinary page header.

use crate::page::HEADER_BYTES;
use crate::{BlockNumber, PAGE_SIZE};

pub const ALL_VISIBLE: u8 = 1;
pub const ALL_FROZEN: u8 = 2;
pub const HEAP_BLOCKS_PER_PAGE: u32 = (PAGE_SIZE - HEADER_BYTES) as u32 * 4;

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

//! A relation's file as an older copy with changed pages laid over it.

use std::io::{self, Read};
use std::sync::Arc;

use pgsluice_format::PAGE_SIZE;
use pgsluice_io::File;
use pgsluice_source::{Spliced, padded, section};

pub(crate) const PAGE_BYTES: u64 = PAGE_SIZE as u64;
/// Segments of 32 GB. It bounds what a damaged header can make us allocate.
pub(crate) const MAX_BLOCKS: u32 = 1 << 22;

/// The changed pages are the end of the file, in the order of `blocks`.
pub(crate) struct Layer {
    pub(crate) file: Arc<dyn File>,
    pub(crate) blocks: Vec<u32>,
    /// Its pages from this block on do not count.
    pub(crate) limit: u32,
}

pub(crate) fn read_u32(input: &mut impl Read) -> io::Result<u32> {
    let mut bytes = [0; 4];
    input.read_exact(&mut bytes).map(|()| u32::from_le_bytes(bytes))
}

pub(crate) fn read_blocks(input: &mut impl Read, count: u32) -> io::Result<Vec<u32>> {
    let block = |_| match read_u32(input)? {
        block if block < MAX_BLOCKS && count <= MAX_BLOCKS => Ok(block),
        _ => Err(io::Error::other("it lists an impossible block")),
    };
    (0..count).map(block).collect()
}

/// Of `base` the first `kept` bytes count. The layers come oldest first, and what none has is zeros.
pub(crate) fn stack(
    (name, size): (String, u64),
    (base, kept): (Arc<dyn File>, u64),
    layers: Vec<Layer>,
) -> Arc<dyn File> {
    let kept = kept.min(base.size());
    let page_count = size.div_ceil(PAGE_BYTES);
    let in_base =
        |block: u64| ((block + 1) * PAGE_BYTES <= kept).then_some((0, block * PAGE_BYTES));
    let mut places: Vec<Option<(usize, u64)>> = (0..page_count).map(in_base).collect();
    let mut origins = vec![base];
    for Layer { file, blocks, limit } in layers {
        let start = file.size() - blocks.len() as u64 * PAGE_BYTES;
        for (block, offset) in blocks.into_iter().zip((start..).step_by(PAGE_SIZE)) {
            if let Some(place) = places.get_mut(block as usize).filter(|_| block < limit) {
                *place = Some((origins.len(), offset));
            }
        }
        origins.push(file);
    }
    let follows = |a: &Option<(usize, u64)>, b: &Option<(usize, u64)>| {
        a.map(|(origin, offset)| (origin, offset + PAGE_BYTES)) == *b
    };
    let mut left = size;
    let piece = |run: &[Option<(usize, u64)>]| {
        let len = left.min(run.len() as u64 * PAGE_BYTES);
        left -= len;
        match run[0] {
            Some((origin, at)) => section(origins[origin].clone(), at..at + len, String::new()),
            None => padded(None, len, ""),
        }
    };
    let pieces: Vec<_> = places.chunk_by(follows).map(piece).collect();
    Spliced::file(name, pieces, origins)
}

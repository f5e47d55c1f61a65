//! A block-incremental file, put together from super blocks all along the chain.

use std::collections::HashMap;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use pgsluice_io::{Advice, File};
use pgsluice_source::{Deferred, FileReader, Input, Spliced, Unpacked, damaged, section};
use xxhash_rust::xxh3::xxh3_128;

use super::{Shared, Stored};
use crate::layers::PAGE_BYTES;
use crate::pgbackrest::block_map::{self, SuperBlock};

const DEFAULT_CHECKSUM_BYTES: usize = 6;
/// Far above any that pgBackRest can be set to write.
const MAX_SUPER_BLOCK_BYTES: u64 = 1 << 30;
/// Up to this size, fetching all of a file beats asking twice.
const SMALL_BYTES: u64 = 1 << 20;

/// The blocks of one super block that the file still has: where each is, and its checksum.
type Wanted = Vec<(Range<u64>, Vec<u8>)>;

pub(super) fn file(
    name: String,
    shared: Arc<Shared>,
    stored: Arc<Stored>,
    map_bytes: u64,
) -> Arc<dyn File> {
    let own = shared.bytes_of(&stored);
    let map =
        section(own.clone(), own.size().saturating_sub(map_bytes)..own.size(), own.name().into());
    let first_read = if own.size() <= SMALL_BYTES { own } else { map.clone() };
    Deferred::file(name.clone(), stored.size, Some(first_read.clone()), move || {
        let _ = first_read.advise(0..first_read.size(), Advice::WillNeed);
        assemble(&name, &shared, &stored, &map).map_err(|error| damaged(map.name(), &error))
    })
}

fn assemble(
    name: &str,
    shared: &Arc<Shared>,
    stored: &Stored,
    map: &Arc<dyn File>,
) -> io::Result<Arc<dyn File>> {
    let (mut input, mut bytes): (Input, _) = (Box::new(FileReader::whole(map.clone())), Vec::new());
    if let Some(cipher) = &shared.cipher {
        input = cipher.decrypt(input, true);
    }
    input.read_to_end(&mut bytes)?;
    let block_bytes = u64::from(stored.block_pages) * PAGE_BYTES;
    let blocks = block_map::parse(
        &bytes,
        block_bytes,
        stored.checksum_bytes.unwrap_or(DEFAULT_CHECKSUM_BYTES),
    )?;
    let misfit = || io::Error::other("its block map does not fit the file");
    if blocks.len() as u64 != stored.size.div_ceil(block_bytes) {
        return Err(misfit());
    }
    let mut wanted: HashMap<&SuperBlock, Wanted> = HashMap::new();
    let mut runs: Vec<(&SuperBlock, Range<u64>)> = Vec::new();
    for (block, offset) in blocks.iter().zip((0..).step_by(block_bytes as usize)) {
        let start = block
            .index
            .checked_mul(block_bytes)
            .filter(|it| *it < MAX_SUPER_BLOCK_BYTES)
            .ok_or_else(misfit)?;
        let place = start..start + block_bytes.min(stored.size - offset);
        wanted.entry(&block.holder).or_default().push((place.clone(), block.checksum.into()));
        match runs.last_mut() {
            Some((holder, run)) if *holder == &block.holder && run.end == start => {
                run.end = place.end
            }
            _ => runs.push((&block.holder, place)),
        }
    }
    let mut holders = HashMap::new();
    for (holder, blocks) in wanted {
        let label = shared.references.get(holder.reference as usize).ok_or_else(misfit)?;
        let bytes = shared.part(label, holder.bundle, stored, holder.stored.clone());
        holders.insert(holder, super_block(shared, bytes, blocks));
    }
    let pieces =
        runs.into_iter().map(|(holder, run)| section(holders[holder].clone(), run, String::new()));
    let file = Spliced::file(name.to_owned(), pieces, Vec::new());
    if file.size() <= SMALL_BYTES && file.is_remote() {
        file.advise(0..file.size(), Advice::WillNeed)?;
    }
    Ok(file)
}

/// It is decoded up to the last block that is wanted.
fn super_block(shared: &Arc<Shared>, stored: Arc<dyn File>, blocks: Wanted) -> Arc<dyn File> {
    let (size, own) =
        (blocks.iter().map(|(place, _)| place.end).max().unwrap_or(0), shared.clone());
    let decode = move |input: Input| {
        let mut plain = Vec::with_capacity(size.min(8 << 20) as usize);
        own.decode(input, true)?.take(size).read_to_end(&mut plain)?;
        let is_sound = |(place, checksum): &(Range<u64>, Vec<u8>)| {
            let block = plain.get(place.start as usize..place.end as usize);
            block.is_some_and(|block| xxh3_128(block).to_be_bytes().starts_with(checksum))
        };
        if !blocks.iter().all(is_sound) {
            return Err(io::Error::other("a block does not match its checksum"));
        }
        Ok(Box::new(io::Cursor::new(plain)) as Input)
    };
    Unpacked::file((stored.name().to_owned(), size), stored, decode, shared.backups.workspace())
}

//! The map of a block-incremental file: for each of its blocks in order, the super block that holds it.
//!
//! It is a row of runs. A run names one backup of the chain, and then super blocks that follow each
//! other there. Nearly every number is relative to what came before.

use std::collections::HashMap;
use std::io;
use std::ops::Range;

/// Blocks that are compressed and encrypted together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SuperBlock {
    /// An index into the manifest's `backup-reference`.
    pub reference: u64,
    /// None if it is in the file's own object.
    pub bundle: Option<u64>,
    pub stored: Range<u64>,
}

pub struct Block<'a> {
    pub holder: SuperBlock,
    /// Its place there.
    pub index: u64,
    pub checksum: &'a [u8],
}

/// What is remembered of one reference.
#[derive(Default)]
struct Latest {
    holder: SuperBlock,
    plain_bytes: u64,
    next_index: u64,
}

struct Parser<'a> {
    rest: &'a [u8],
    block_bytes: u64,
    checksum_bytes: usize,
    /// Of the super block before, in any reference.
    last_stored_bytes: Option<u64>,
    blocks: Vec<Block<'a>>,
}

pub fn parse(map: &[u8], block_bytes: u64, checksum_bytes: usize) -> io::Result<Vec<Block<'_>>> {
    let mut parser = Parser {
        rest: map,
        block_bytes,
        checksum_bytes,
        last_stored_bytes: None,
        blocks: Vec::new(),
    };
    let is_sound = block_bytes > 0 && (1..=16).contains(&checksum_bytes) && parser.runs().is_some();
    if is_sound { Ok(parser.blocks) } else { Err(io::Error::other("its block map is malformed")) }
}

fn bit(word: u64, index: u32) -> bool {
    word >> index & 1 == 1
}

impl Parser<'_> {
    fn number(&mut self) -> Option<u64> {
        leb128::read::unsigned(&mut self.rest).ok()
    }

    fn number_if(&mut self, is_there: bool) -> Option<u64> {
        if is_there { self.number() } else { Some(0) }
    }

    fn runs(&mut self) -> Option<()> {
        self.number().filter(|flags| *flags == 0)?;
        let mut references: HashMap<u64, Latest> = HashMap::new();
        loop {
            let word = self.number()?;
            let (reference, is_known) = (word >> 3, references.contains_key(&(word >> 3)));
            let latest = references.entry(reference).or_default();
            if !is_known {
                let bundle = if bit(word, 1) { Some(self.number()?) } else { None };
                (latest.holder, latest.plain_bytes) =
                    (SuperBlock { reference, bundle, stored: 0..0 }, self.block_bytes);
            }
            let resumes = is_known && bit(word, 1);
            if resumes {
                self.checksums(latest, true)?;
            }
            if !resumes || !bit(word, 2) {
                let mut gap = self.number_if(!resumes && bit(word, 2))?;
                while !self.super_block(latest, std::mem::take(&mut gap))? {}
            }
            if bit(word, 0) {
                return self.rest.is_empty().then_some(());
            }
        }
    }

    /// Returns whether it ends its run.
    fn super_block(&mut self, latest: &mut Latest, gap: u64) -> Option<bool> {
        let word = self.number()?;
        let stored_bytes = match (self.last_stored_bytes, word >> 3) {
            (None, bytes) => bytes,
            (Some(last), step) if bit(step, 0) => last.checked_sub(step / 2 + 1)?,
            (Some(last), step) => last.checked_add(step / 2)?,
        };
        if bit(word, 1) {
            let size = self.number()?;
            let whole = (size >> 1).checked_mul(self.block_bytes)?;
            latest.plain_bytes = whole.checked_add(self.number_if(bit(size, 0))?)?;
        }
        let start = latest.holder.stored.end.checked_add(gap)?;
        (latest.holder.stored, latest.next_index) = (start..start.checked_add(stored_bytes)?, 0);
        self.checksums(latest, bit(word, 2))?;
        Some(bit(word, 0))
    }

    fn checksums(&mut self, latest: &mut Latest, has_count: bool) -> Option<()> {
        let mut count = latest.plain_bytes.div_ceil(self.block_bytes);
        if has_count {
            let word = self.number()?;
            count = (word >> 1) + 1;
            latest.next_index = latest.next_index.checked_add(self.number_if(bit(word, 0))?)?;
        }
        for _ in 0..count {
            let checksum = self.rest.split_off(..self.checksum_bytes)?;
            self.blocks.push(Block {
                holder: latest.holder.clone(),
                index: latest.next_index,
                checksum,
            });
            latest.next_index = latest.next_index.checked_add(1)?;
        }
        self.last_stored_bytes = Some(latest.holder.stored.end - latest.holder.stored.start);
        Some(())
    }
}

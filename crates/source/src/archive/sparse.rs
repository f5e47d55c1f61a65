//! Sparse members of a pax tar, in GNU's three formats. The tar library knows none of them.
//!
//! | Format | The real name | The list of offsets and lengths |
//! |---|---|---|
//! | 0.0 | In the header | One pax record for each number |
//! | 0.1 | `GNU.sparse.name` | `GNU.sparse.map`, with commas |
//! | 1.0 | `GNU.sparse.name` | In front of the data: their count, then a line for each number |

use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::BLOCK_BYTES;
use crate::holes::Holes;

/// Enough for a segment of 1 GB in which every other block of 512 bytes is a hole.
const MAX_MAP_BYTES: u64 = 32 << 20;

pub(super) struct SparseMember {
    pub(super) name: Option<PathBuf>,
    pub(super) holes: Holes,
    /// How much of the member's data was its map, and has been read.
    pub(super) map_bytes: u64,
}

fn bad_map() -> io::Error {
    io::Error::other("the map of a sparse member is not valid")
}

fn number(digits: &[u8]) -> io::Result<u64> {
    str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok()).ok_or_else(bad_map)
}

/// None for a member that is not sparse.
pub(super) fn read<R: Read>(entry: &mut tar::Entry<'_, R>) -> io::Result<Option<SparseMember>> {
    let (mut name, mut size, mut major, mut numbers) = (None, None, None, Vec::new());
    // Extended attributes may hold bytes at which the library gives up on their record.
    for record in entry.pax_extensions()?.into_iter().flatten().flatten() {
        let value = record.value_bytes();
        match record.key_bytes().strip_prefix(b"GNU.sparse.") {
            Some(b"name") => name = Some(PathBuf::from(OsStr::from_bytes(value))),
            Some(b"size" | b"realsize") => size = Some(number(value)?),
            Some(b"major") => major = Some(number(value)?),
            Some(b"offset" | b"numbytes" | b"map") => {
                let listed = value.split(|byte| *byte == b',').map(number);
                numbers.extend(listed.collect::<io::Result<Vec<_>>>()?)
            }
            _ => {}
        }
    }
    let map_bytes = match major {
        None if size.is_none() && name.is_none() && numbers.is_empty() => return Ok(None),
        None | Some(0) => 0,
        Some(1) => read_leading_map(entry, &mut numbers)?,
        Some(other) => return Err(io::Error::other(format!("sparse format {other} is unknown"))),
    };
    let (listed, []) = numbers.as_chunks() else { return Err(bad_map()) };
    let holes = size.and_then(|size| Holes::new(listed, size, entry.size() - map_bytes));
    Ok(Some(SparseMember { name, holes: holes.ok_or_else(bad_map)?, map_bytes }))
}

/// Returns its length, which is a whole number of blocks.
fn read_leading_map(input: &mut impl Read, numbers: &mut Vec<u64>) -> io::Result<u64> {
    let (mut block, mut line, mut count) = ([0; BLOCK_BYTES as usize], Vec::new(), None);
    for blocks in 1..=MAX_MAP_BYTES / BLOCK_BYTES {
        input.read_exact(&mut block)?;
        for byte in block {
            match (byte, count) {
                (b'\n', None) => count = Some(number(&std::mem::take(&mut line))?),
                (b'\n', Some(_)) => numbers.push(number(&std::mem::take(&mut line))?),
                _ => line.push(byte),
            }
            if count.is_some_and(|count| numbers.len() as u64 == count.saturating_mul(2)) {
                return Ok(blocks * BLOCK_BYTES);
            }
        }
    }
    Err(bad_map())
}

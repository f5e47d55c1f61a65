//! Leaf tuples that stand for several rows with one key.

use pgsluice_format::btree::{IndexTuple, alternative, info};
use pgsluice_format::{MAX_ALIGN, Malformed, read_at};

use crate::apply::page::{put, tid_bytes};

type Row = [u8; 6];
const WHAT: &str = "a posting list";

/// A tuple with the key of `base`. One row gives a plain tuple.
pub(super) fn form(base: IndexTuple<'_>, rows: &[Row]) -> Result<Vec<u8>, Malformed> {
    let mut tuple = base.key_bytes()?.to_vec();
    let mut flags = read_at::<u16>(&tuple, 6, WHAT)? & !(info::SIZE | info::ALTERNATIVE_TID);
    if let [only] = rows {
        put(&mut tuple, 0, *only);
    } else {
        let tid = tid_bytes(tuple.len() as u32, rows.len() as u16 | alternative::IS_POSTING);
        put(&mut tuple, 0, tid);
        tuple.extend_from_slice(rows.as_flattened());
        tuple.resize(tuple.len().next_multiple_of(MAX_ALIGN), 0);
        flags |= info::ALTERNATIVE_TID;
    }
    Malformed::unless(!rows.is_empty() && tuple.len() <= info::SIZE.into(), WHAT)?;
    flags |= tuple.len() as u16;
    put(&mut tuple, 6, flags.to_le_bytes());
    Ok(tuple)
}

/// A new tuple's row belongs inside a list. It goes in at `position`, and the new tuple gets the
/// list's last row instead, so that neither changes its size. Returns the list and the new tuple.
pub(super) fn split(
    list: IndexTuple<'_>,
    new: &[u8],
    position: u16,
) -> Result<(Vec<u8>, Vec<u8>), Malformed> {
    let (mut rows, mut new) = (list.row_bytes()?.to_vec(), new.to_vec());
    Malformed::unless(list.is_posting() && usize::from(position) < rows.len(), WHAT)?;
    rows.insert(position.into(), read_at(&new, 0, WHAT)?);
    put(&mut new, 0, rows.pop().expect("one was just added"));
    Ok((form(list, &rows)?, new))
}

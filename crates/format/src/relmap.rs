//! `pg_filenode.map`, which gives the files of the catalogs that are needed to read `pg_class`.

use std::collections::HashMap;

use crate::{Malformed, Oid, Reader, Version, read_at};

pub const FILE_NAME: &str = "pg_filenode.map";
const WHAT: &str = "the relation map";
const MAGIC: u32 = 0x0059_2717;

/// From each relation's OID to its file's number.
pub fn parse(bytes: &[u8], version: Version) -> Result<HashMap<Oid, Oid>, Malformed> {
    let slots = if version >= Version::V16 { 64 } else { 62 };
    let crc_offset = 8 + 8 * slots;
    let stored = read_at(bytes, crc_offset, WHAT)?;
    Malformed::check_crc(stored, crc32c::crc32c(&bytes[..crc_offset]))?;
    let mut reader = Reader::new(&bytes[..crc_offset], WHAT);
    Malformed::unless(reader.read::<u32>()? == MAGIC, WHAT)?;
    (0..reader.read::<u32>()?).map(|_| Ok((reader.read()?, reader.read()?))).collect()
}

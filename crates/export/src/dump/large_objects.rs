//! The bytes of large objects. Each piece says where it goes, so they may come in any order, and holes
//! stay holes.

use std::io::Write;

use pgsluice_base::{Error, Progress, ProgressInternals};
use pgsluice_cluster::{ScanOptions, Table};
use pgsluice_format::PAGE_SIZE;
use pgsluice_values::{Encoding, Type, text};

use crate::job::source_bytes;
use crate::sink::Stop;

/// What a row of `pg_largeobject` holds.
const CHUNK_BYTES: u64 = PAGE_SIZE as u64 / 4;
const STATEMENT_BYTES: usize = 1 << 20;

#[derive(Default)]
struct Piece {
    object: String,
    offset: u64,
    bytes: Vec<u8>,
}

impl Piece {
    fn write(&self, out: &mut dyn Write) -> Result<(), Stop> {
        if self.bytes.is_empty() {
            return Ok(());
        }
        let mut statement =
            format!("SELECT pg_catalog.lo_put('{}', {}, '", self.object, self.offset).into_bytes();
        text::write(&Type::Bytea, &self.bytes, Encoding::UTF8, &mut statement)
            .map_err(Error::damaged)?;
        statement.extend(b"');\n");
        Ok(out.write_all(&statement)?)
    }
}

pub(super) fn write(table: &Table, progress: &Progress, out: &mut dyn Write) -> Result<(), Stop> {
    let mut scan =
        table.scan(ScanOptions::new().columns(["loid", "pageno", "data"]).keeps_pages(false))?;
    let mut piece = Piece::default();
    while let Some(row) = scan.next_row()? {
        let (Some(object), Some(number), Some(bytes)) =
            (row.get::<String>(0)?, row.get::<i32>(1)?, row.get::<&[u8]>(2)?)
        else {
            return Err(Error::damaged("a row of pg_largeobject has a null").into());
        };
        let offset = u64::from(number as u32) * CHUNK_BYTES;
        if (&object, offset) != (&piece.object, piece.offset + piece.bytes.len() as u64)
            || piece.bytes.len() >= STATEMENT_BYTES
        {
            progress.check()?;
            std::mem::replace(&mut piece, Piece { object, offset, bytes: Vec::new() })
                .write(out)?;
        }
        piece.bytes.extend(bytes);
    }
    progress.advance(source_bytes(table));
    piece.write(out)
}

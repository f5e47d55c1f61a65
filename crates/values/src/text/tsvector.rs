//! `tsvector`: a count, a word that locates each lexeme, then the lexemes with their positions.

use pgsluice_format::Reader;

use super::digits::unsigned;
use super::quote_from;
use crate::{Encoding, Result};

const WHAT: &str = "a tsvector";

pub(super) fn write(bytes: &[u8], encoding: Encoding, out: &mut Vec<u8>) -> Result {
    let mut reader = Reader::new(bytes, WHAT);
    let count = reader.read::<u32>()? as usize;
    let entries = reader.take(count * 4)?.as_chunks().0.iter().copied().map(u32::from_le_bytes);
    for (index, entry) in entries.enumerate() {
        let (has_positions, len, offset) =
            (entry & 1 == 1, (entry >> 1 & 0x7FF) as usize, (entry >> 12) as usize);
        let mut lexeme = Reader::new(reader.rest(), WHAT);
        lexeme.take(offset)?;
        out.extend((index > 0).then_some(b' '));
        let start = out.len();
        encoding.convert(lexeme.take(len)?, out)?;
        quote_from(out, start, b'\'', |byte| matches!(byte, b'\'' | b'\\').then_some(byte));
        for index in 0..if has_positions { lexeme.member::<u16>()? } else { 0 } {
            let position: u16 = lexeme.read()?;
            out.push(if index == 0 { b':' } else { b',' });
            unsigned((position & 0x3FFF).into(), out);
            out.extend([None, Some(b'C'), Some(b'B'), Some(b'A')][usize::from(position >> 14)]);
        }
    }
    Ok(())
}

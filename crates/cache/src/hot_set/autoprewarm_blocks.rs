//! The list that PostgreSQL's `pg_prewarm` keeps: `<<COUNT>>`, then a line for each block.

use pgsluice_format::Oid;
use pgsluice_format::relation::{Fork, Locator};

use super::HotSet;

/// Also as an editor or a shell on Windows may have saved it.
fn decode(bytes: &[u8]) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    }
}

pub(super) fn recognises(start: &[u8]) -> bool {
    decode(start).trim_start().starts_with("<<")
}

pub(super) fn parse(bytes: &[u8]) -> Result<HotSet, String> {
    let text = decode(bytes).replace("\r\n", "\n");
    let mut lines = (1..)
        .zip(text.split(['\n', '\r']).map(str::trim))
        .filter(|(_, line)| !line.is_empty())
        .peekable();
    let count = lines
        .next()
        .and_then(|(_, line)| line.strip_prefix("<<")?.strip_suffix(">>")?.parse::<usize>().ok());
    let count = count.ok_or("its first line is not <<COUNT>>")?;
    let mut blocks = Vec::new();
    while let Some((number, line)) = lines.next() {
        match parse_line(line) {
            Some(block) => blocks.push(block),
            None if lines.peek().is_none() && blocks.len() < count => break,
            None => {
                return Err(format!("line {number} is not database,tablespace,file,fork,block"));
            }
        }
    }
    if blocks.len() != count {
        let fault = if blocks.len() < count { "it is cut short" } else { "it has too many lines" };
        return Err(format!("{fault}: it announces {count} blocks and lists {}", blocks.len()));
    }
    Ok(HotSet::of_blocks(blocks))
}

fn parse_line(line: &str) -> Option<((Locator, Fork), u32)> {
    let mut numbers = line.split(',').map(|number| number.trim().parse::<u32>().ok());
    let mut next = || numbers.next().flatten();
    let locator =
        Locator { database: Oid(next()?), tablespace: Oid(next()?), file_number: Oid(next()?) };
    let block = ((locator, *Fork::ALL.get(next()? as usize)?), next()?);
    numbers.next().is_none().then_some(block)
}

//! The hot-set file. docs/caches.md describes it. Every released version must stay readable.

use pgsluice_format::relation::{Fork, Locator};
use pgsluice_format::{Oid, Reader};

use super::{HotSet, HotSetInternals};
use crate::target::Runs;

/// The last three bytes show a copy that changed line ends, or stopped at a Ctrl-Z.
const MAGIC: &[u8; 16] = b"pgsluice-hot\0\r\n\x1a";
const KIND_BYTES: usize = 12;
const VERSION: u32 = 1;

pub(super) fn recognises(start: &[u8]) -> bool {
    !start.is_empty() && MAGIC.starts_with(&start[..start.len().min(KIND_BYTES)])
}

pub(super) fn encode(hot_set: &HotSet, default_identifier: u64) -> Vec<u8> {
    let mut body = Vec::new();
    for (locator, fork, runs) in hot_set.forks() {
        let head = [
            locator.tablespace.0,
            locator.database.0,
            locator.file_number.0,
            fork as u32,
            runs.len() as u32,
        ];
        let ends = [0].into_iter().chain(runs.iter().map(|run| run.end));
        let runs = runs
            .iter()
            .zip(ends)
            .flat_map(|(run, end_before)| [run.start - end_before, run.len() as u32]);
        head.into_iter().chain(runs).for_each(|number| put_number(&mut body, number));
    }
    let identifier = hot_set.system_identifier.unwrap_or(default_identifier);
    let mut bytes = [
        &MAGIC[..],
        &VERSION.to_le_bytes(),
        &identifier.to_le_bytes(),
        &(body.len() as u64).to_le_bytes(),
        &body,
    ]
    .concat();
    bytes.extend(crc32c::crc32c(&bytes).to_le_bytes());
    bytes
}

fn put_number(bytes: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn take_number(bytes: &mut &[u8]) -> Option<u32> {
    let len = bytes.iter().take(5).position(|byte| byte & 0x80 == 0)? + 1;
    let digits = bytes.split_off(..len)?.iter().rev();
    digits.fold(0u64, |number, byte| number << 7 | u64::from(byte & 0x7f)).try_into().ok()
}

pub(super) fn parse(bytes: &[u8]) -> Result<HotSet, String> {
    let cut_short = |_: pgsluice_format::Malformed| "it is cut short".to_owned();
    let mut reader = Reader::new(bytes, "hot set");
    if reader.take(MAGIC.len()).map_err(cut_short)? != MAGIC {
        return Err("it was changed as if it were text; copy it as binary".into());
    }
    let version: u32 = reader.read().map_err(cut_short)?;
    if version != VERSION {
        return Err(format!("it has format version {version}, which needs a later pgsluice"));
    }
    let system_identifier = Some(reader.read().map_err(cut_short)?);
    let len: u64 = reader.read().map_err(cut_short)?;
    let mut body = reader.take(len.try_into().unwrap_or(usize::MAX)).map_err(cut_short)?;
    let crc = crc32c::crc32c(&bytes[..reader.position()]);
    if reader.read::<u32>().map_err(cut_short)? != crc || !reader.rest().is_empty() {
        return Err("it is damaged: its checksum is wrong".into());
    }
    let mut hot_set = HotSet { system_identifier, ..HotSet::default() };
    while !body.is_empty() {
        let (key, runs) =
            take_fork(&mut body).ok_or("it is damaged: a list of blocks is malformed")?;
        hot_set.forks.insert(key, runs);
    }
    Ok(hot_set)
}

fn take_fork(bytes: &mut &[u8]) -> Option<((Locator, Fork), Runs)> {
    let mut next = || take_number(bytes);
    let locator =
        Locator { tablespace: Oid(next()?), database: Oid(next()?), file_number: Oid(next()?) };
    let (fork, mut runs, mut end) = (*Fork::ALL.get(next()? as usize)?, Runs::new(), 0u32);
    for _ in 0..next()? {
        let start = end.checked_add(next()?)?;
        end = start.checked_add(next()?)?;
        crate::target::push_run(&mut runs, start..end);
    }
    Some(((locator, fork), runs))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Worked out by hand from the description of version 1.
    fn version_1() -> Vec<u8> {
        let body = [0xff, 0x0c, 5, 0x80, 0x80, 1, 2, 2, 3, 1, 0xc8, 1, 7];
        let mut bytes =
            [&b"pgsluice-hot\0\r\n\x1a\x01\0\0\0\x2a\0\0\0\0\0\0\0\x0d\0\0\0\0\0\0\0"[..], &body]
                .concat();
        bytes.extend(crc32c::crc32c(&bytes).to_le_bytes());
        bytes
    }

    #[test]
    fn version_1_stays_readable() {
        let hot_set = parse(&version_1()).unwrap();
        let locator = Locator { tablespace: Oid(1663), database: Oid(5), file_number: Oid(16384) };
        assert_eq!(
            hot_set.forks().collect::<Vec<_>>(),
            [(locator, Fork::Visibility, &[3..4, 204..211][..])]
        );
        assert_eq!(hot_set.system_identifier, Some(42));
        assert_eq!(encode(&hot_set, 0), version_1());
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_refused() {
        let whole = version_1();
        for at in 0..whole.len() {
            assert_eq!(parse(&whole[..at]).unwrap_err(), "it is cut short");
            for bit in 0..8 {
                let mut flipped = whole.clone();
                flipped[at] ^= 1 << bit;
                assert!(parse(&flipped).is_err());
            }
        }
    }
}

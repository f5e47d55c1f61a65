//! `uuid`.

use std::sync::atomic::{AtomicI64, Ordering};

use pgsluice_datum::prelude::*;
use pgsluice_values::stored::{EPOCH_UNIX_DAYS, MICROS_PER_DAY};

use super::{fixed_size, invalid_input};

/// How long before PostgreSQL's epoch versions 7 and 1 begin to count.
const UNIX_MICROS: i64 = EPOCH_UNIX_DAYS as i64 * MICROS_PER_DAY;
const GREGORIAN_MICROS: i64 = 152_384 * MICROS_PER_DAY;
/// Version 7 has twelve bits for the parts of a millisecond.
const TICKS_PER_MILLI: i64 = 1 << 12;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "uuid_in" (text: &str) => parse(text).ok_or_else(|| invalid_input("uuid", text));
        "uuid_recv" | "uuid_send" (bytes: &[u8]) => fixed_size::<16>(bytes)?.to_vec();
        "gen_random_uuid" () => stamped(random()?, 4);
        "uuidv7" | "uuidv7_interval" (shift: Option<Datum>) => {
            let now = Env::clock();
            let shifted = shift.map(|shift| call.invoke("timestamptz_pl_interval", &[Datum::Int(now), shift])?.int());
            let shift = shifted.transpose()?.map_or(0, |then| then.saturating_sub(now));
            let ticks = (i128::from(ascending_ticks(now)) + i128::from(shift) * i128::from(TICKS_PER_MILLI) / 1000) as u128;
            stamped((ticks >> 12) << 80 | (ticks & 0xFFF) << 64 | random()? >> 64, 7)
        };
        "uuid_extract_version" (bytes: &[u8]) => version(u128::from_be_bytes(fixed_size(bytes)?));
        "uuid_extract_timestamp" (bytes: &[u8]) => {
            let uuid = u128::from_be_bytes(fixed_size(bytes)?);
            match version(uuid) {
                Some(1) => {
                    let tenths = uuid >> 96 | (uuid >> 80 & 0xFFFF) << 32 | (uuid >> 64 & 0xFFF) << 48;
                    Some(tenths as i64 / 10 - GREGORIAN_MICROS)
                }
                Some(7) if call.version() >= Version::V18 => Some((uuid >> 80) as i64 * 1000 - UNIX_MICROS),
                _ => None,
            }
        };
    }
}

/// A hyphen may follow any four digits but the last.
fn parse(text: &str) -> Option<Vec<u8>> {
    let mut rest = text.strip_prefix('{').map_or(Some(text), |it| it.strip_suffix('}'))?;
    let mut bytes = Vec::with_capacity(16);
    for index in 0..8 {
        let group;
        rest = rest.strip_prefix('-').filter(|_| index > 0).unwrap_or(rest);
        (group, rest) = rest.split_at_checked(4).filter(|it| !it.0.starts_with('+'))?;
        bytes.extend(u16::from_str_radix(group, 16).ok()?.to_be_bytes());
    }
    rest.is_empty().then_some(bytes)
}

fn version(uuid: u128) -> Option<i16> {
    (uuid >> 62 & 3 == 2).then_some((uuid >> 76 & 0xF) as i16)
}

fn stamped(uuid: u128, version: u128) -> Vec<u8> {
    (uuid & !(0xF << 76 | 3 << 62) | version << 76 | 2 << 62).to_be_bytes().to_vec()
}

fn random() -> Result<u128> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|_| error!("XX000", "could not generate random values"))?;
    Ok(u128::from_be_bytes(bytes))
}

/// Since 1970, and never the same twice.
fn ascending_ticks(now: i64) -> i64 {
    static NEXT: AtomicI64 = AtomicI64::new(0);
    let micros = now + UNIX_MICROS;
    let ticks = micros / 1000 * TICKS_PER_MILLI + micros % 1000 * TICKS_PER_MILLI / 1000;
    NEXT.fetch_max(ticks, Ordering::Relaxed);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

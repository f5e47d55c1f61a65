//! `tid`, `pg_lsn`, and the numbers of transactions and commands.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Argument, Returned};

use super::input::{unsigned_32, unsigned_64};
use super::{Numeric, invalid_syntax, is_space};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "xideq" | "cideq" (a: u32, b: u32) => a == b;
        "xidneq" (a: u32, b: u32) => a != b;
        "xid8toxid" (xid: u64) => xid as u32;
        "tidin" (text: &str) => tid(text).ok_or_else(|| invalid_syntax("tid", text));
        "pg_lsn_in" (text: &str) => lsn(text).ok_or_else(|| invalid_syntax("pg_lsn", text));
        "pg_lsn_mi" (a: u64, b: u64) => Numeric::from_scaled(i128::from(a) - i128::from(b), 0);
        "pg_lsn_pli" (lsn: u64, bytes: Numeric) => moved(lsn, &bytes, "add NaN to");
        "pg_lsn_mii" (lsn: u64, bytes: Numeric) => moved(lsn, &bytes.neg(), "subtract NaN from");
        "numeric_pg_lsn" (number: Numeric) => moved(0, &number, "convert NaN to");
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Tid {
    pub block: u32,
    pub offset: u16,
}

impl Argument<'_> for Tid {
    fn read(_: &Call<'_>, datum: &Datum) -> Result<Self> {
        let [a, b, c, d, e, f] = datum.bytes()?[..] else {
            return Err(Error::damaged("a tid is invalid"));
        };
        Ok(Self { block: u32::from_le_bytes([c, d, a, b]), offset: u16::from_le_bytes([e, f]) })
    }
}

impl Returned for Tid {
    fn give(self, call: &Call<'_>) -> Result<Datum> {
        let words = [(self.block >> 16) as u16, self.block as u16, self.offset];
        words.map(u16::to_le_bytes).as_flattened().give(call)
    }
}

/// The server passes over whatever surrounds the parentheses, and reads no digits as zero.
fn tid(text: &str) -> Option<Tid> {
    let (inside, _) = text.split_once(')')?;
    let (block, offset) = inside.split_once(['(', ','])?.1.split_once(',')?;
    if block.ends_with(is_space) || offset.ends_with(is_space) {
        return None;
    }
    let [block, offset] = [block, offset].map(|it| if it.is_empty() { "0" } else { it });
    let offset = unsigned_64(offset, "tid", 10).ok()?.try_into().ok()?;
    Some(Tid { block: unsigned_32(block, "tid", 10).ok()?, offset })
}

fn lsn(text: &str) -> Option<u64> {
    let half = |digits: &str| {
        let is_plain = digits.len() <= 8 && !digits.starts_with('+');
        u64::from_str_radix(digits, 16).ok().filter(|_| is_plain)
    };
    let (high, low) = text.split_once('/')?;
    Some(half(high)? << 32 | half(low)?)
}

fn moved(lsn: u64, bytes: &Numeric, action_on_nan: &str) -> Result<u64> {
    if *bytes == Numeric::NaN {
        return Err(error!("0A000", "cannot {action_on_nan} pg_lsn"));
    }
    let sum = Numeric::from_scaled(lsn.into(), 0).add(bytes)?;
    let whole = sum.finite_for("pg_lsn")?.round(0).digits.small();
    whole.and_then(|it| it.try_into().ok()).ok_or_else(|| error!("22023", "pg_lsn out of range"))
}

//! Numbers in the wire's binary form.

use pgsluice_datum::prelude::*;

use super::Numeric::{self, Finite, Infinity, NaN, NegativeInfinity};
use super::decimal::{Decimal, MAX_SCALE};
use super::identifiers::Tid;

const NEGATIVE: u16 = 0x4000;
const SPECIALS: [(u16, Numeric); 3] =
    [(0xC000, NaN), (0xD000, Infinity), (0xF000, NegativeInfinity)];

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "boolsend" (truth: bool) => vec![u8::from(truth)];
        "int2send" (x: i16) => x.to_be_bytes().to_vec();
        "int4send" | "oidsend" | "xidsend" | "cidsend" (x: i32) => x.to_be_bytes().to_vec();
        "int8send" | "xid8send" | "pg_lsn_send" | "cash_send" (x: i64) => x.to_be_bytes().to_vec();
        "float4send" (x: f32) => x.to_be_bytes().to_vec();
        "float8send" (x: f64) => x.to_be_bytes().to_vec();
        "tidsend" (tid: Tid) => [&tid.block.to_be_bytes()[..], &tid.offset.to_be_bytes()].concat();
        "numeric_send" (x: Numeric) => send_numeric(&x);

        "boolrecv" (bytes: &[u8]) => exactly(bytes)? != [0];
        "int2recv" (bytes: &[u8]) => exactly(bytes).map(i16::from_be_bytes);
        "int4recv" (bytes: &[u8]) => exactly(bytes).map(i32::from_be_bytes);
        "oidrecv" | "xidrecv" | "cidrecv" (bytes: &[u8]) => exactly(bytes).map(u32::from_be_bytes);
        "int8recv" | "xid8recv" | "pg_lsn_recv" | "cash_recv" (bytes: &[u8]) =>
            exactly(bytes).map(i64::from_be_bytes);
        "float4recv" (bytes: &[u8]) => exactly(bytes).map(f32::from_be_bytes);
        "float8recv" (bytes: &[u8]) => exactly(bytes).map(f64::from_be_bytes);
        "tidrecv" (bytes: &[u8]) => {
            let [block @ .., high, low] = exactly::<6>(bytes)?;
            Tid { block: u32::from_be_bytes(block), offset: u16::from_be_bytes([high, low]) }
        };
        "numeric_recv" (bytes: &[u8], _ty: Option<Oid>, modifier: Option<i32>) =>
            receive_numeric(bytes)?.with_modifier(modifier.unwrap_or(-1));
    }
}

pub(super) fn check_length(bytes: &[u8], expected: usize) -> Result<()> {
    match bytes.len() {
        len if len < expected => Err(error!("08P01", "insufficient data left in message")),
        len if len > expected => Err(error!("22P03", "incorrect binary data format")),
        _ => Ok(()),
    }
}

pub(super) fn exactly<const N: usize>(bytes: &[u8]) -> Result<[u8; N]> {
    check_length(bytes, N).map(|()| std::array::from_fn(|at| bytes[at]))
}

fn send_numeric(number: &Numeric) -> Vec<u8> {
    let (groups, weight) = number.finite().map(Decimal::groups).unwrap_or_default();
    let [sign, scale] = match number {
        Finite(it) => [if it.signum() < 0 { NEGATIVE } else { 0 }, it.scale as u16],
        // The server takes a scale from the bits of the header that mark an infinity.
        _ => {
            let sign = SPECIALS.iter().find(|(_, it)| it == number).map_or(0, |(sign, _)| *sign);
            [sign, sign >> 7 & 0x3F]
        }
    };
    let header = [groups.len() as u16, weight as u16, sign, scale];
    header.into_iter().chain(groups).flat_map(u16::to_be_bytes).collect()
}

fn receive_numeric(bytes: &[u8]) -> Result<Numeric> {
    let invalid = |part| error!("22P03", "invalid {part} in external \"numeric\" value");
    let (header, digits) = bytes.split_at(bytes.len().min(8));
    let header = exactly::<8>(header)?;
    let [count, weight, sign, scale] =
        [0, 2, 4, 6].map(|at| u16::from_be_bytes([header[at], header[at + 1]]));
    let special = SPECIALS.into_iter().find(|(known, _)| *known == sign);
    if special.is_none() && sign & !NEGATIVE != 0 {
        return Err(invalid("sign"));
    }
    if u32::from(scale) > MAX_SCALE {
        return Err(invalid("scale"));
    }
    check_length(digits, 2 * usize::from(count))?;
    let groups = digits.as_chunks().0.iter().copied().map(u16::from_be_bytes);
    if groups.clone().any(|group| group > 9999) {
        return Err(invalid("digit"));
    }
    if let Some((_, special)) = special {
        return Ok(special);
    }
    let magnitude = Decimal::from_groups(groups, (weight as i16).into(), scale.into());
    Ok(Finite(if sign == NEGATIVE { -&magnitude } else { magnitude }))
}

//! Compressed values: pglz and lz4.

use crate::varlena::SIZE_MASK;
use crate::{Malformed, Reader};

/// No byte of either method can stand for more than this many, so a damaged size is caught before
/// memory is taken for it.
const MAX_EXPANSION: usize = 256;
const BAD_PGLZ: Malformed = Malformed::Invalid("pglz data");

/// Appends the value to `out`. `stored` begins with the word that gives its size and method.
pub fn decompress(stored: &[u8], out: &mut Vec<u8>) -> Result<(), Malformed> {
    let mut reader = Reader::new(stored, "a compressed value");
    let word: u32 = reader.read()?;
    let size = (word & SIZE_MASK) as usize;
    Malformed::unless(size <= stored.len() * MAX_EXPANSION, "the size of a compressed value")?;
    let start = out.len();
    out.resize(start + size, 0);
    match word >> 30 {
        0 => pglz(reader.rest(), &mut out[start..]),
        1 => lz4(reader.rest(), &mut out[start..]),
        _ => Err(Malformed::Invalid("the method of compression")),
    }
}

/// Must fill `out` exactly.
pub fn lz4(input: &[u8], out: &mut [u8]) -> Result<(), Malformed> {
    let size = lz4_flex::block::decompress_into(input, out);
    Malformed::unless(size.is_ok_and(|size| size == out.len()), "lz4 data")
}

/// Must fill `out` exactly, and use all of `input`.
///
/// A control byte says of the next eight items, lowest bit first, whether each is a literal byte or
/// a copy of earlier output. A copy has 4 bits of length and 12 of distance; the longest length is
/// followed by a byte that adds to it.
pub fn pglz(mut input: &[u8], out: &mut [u8]) -> Result<(), Malformed> {
    let mut at = 0;
    while let [control, rest @ ..] = input {
        input = rest;
        // The bit above the eight marks their end.
        let mut items = u32::from(*control) | 0x100;
        while items != 1 && !input.is_empty() {
            if items & 1 == 0 {
                let literals = (items.trailing_zeros() as usize).min(input.len());
                copy_literals(input, out.get_mut(at..).ok_or(BAD_PGLZ)?, literals)?;
                (input, at, items) = (&input[literals..], at + literals, items >> literals);
                continue;
            }
            let (len, distance);
            (len, distance, input) = match *input {
                [a, b, extra, ref rest @ ..] if a & 0xF == 0xF => {
                    (18 + usize::from(extra), [b, a >> 4], rest)
                }
                [a, b, ref rest @ ..] if a & 0xF != 0xF => {
                    (3 + usize::from(a & 0xF), [b, a >> 4], rest)
                }
                _ => return Err(BAD_PGLZ),
            };
            at = copy_back(out, at, u16::from_le_bytes(distance).into(), len)?;
            items >>= 1;
        }
    }
    if at == out.len() { Ok(()) } else { Err(BAD_PGLZ) }
}

/// Copying a fixed eight bytes is faster than the exact count; what follows overwrites the excess.
#[inline]
fn copy_literals(input: &[u8], out: &mut [u8], count: usize) -> Result<(), Malformed> {
    match (input.first_chunk::<8>(), out.first_chunk_mut::<8>()) {
        (Some(from), Some(to)) => *to = *from,
        _ => out.get_mut(..count).ok_or(BAD_PGLZ)?.copy_from_slice(&input[..count]),
    }
    Ok(())
}

/// Returns where the copy ends. It may overlap its source, which then repeats.
#[inline]
fn copy_back(
    out: &mut [u8],
    mut at: usize,
    distance: usize,
    len: usize,
) -> Result<usize, Malformed> {
    const SHORT: usize = 16;
    let from = at.checked_sub(distance).filter(|_| distance > 0).ok_or(BAD_PGLZ)?;
    if len <= SHORT && len <= distance && at + SHORT <= out.len() {
        out.copy_within(from..from + SHORT, at);
        return Ok(at + len);
    }
    let end = out.len().min(at + len);
    while at < end {
        let step = (at - from).min(end - at);
        out.copy_within(from..from + step, at);
        at += step;
    }
    Ok(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overlapping_copy_repeats_its_source() {
        let mut out = [0; 23];
        pglz(&[0b0100, b'a', b'b', 0x0F, 2, 2, b'!'], &mut out).unwrap();
        assert_eq!(&out, b"ababababababababababab!");
    }

    #[test]
    fn arbitrary_bytes_never_panic_or_claim_much_memory() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..50_000 {
            let size = if rng.bool() { rng.u32(..) } else { rng.u32(..200) | rng.u32(..2) << 30 };
            let mut stored = size.to_le_bytes().to_vec();
            stored.extend((0..rng.usize(..40)).map(|_| rng.u8(..) >> rng.u8(..8)));
            let mut out = Vec::new();
            let _ = decompress(&stored, &mut out);
            assert!(out.len() <= stored.len() * MAX_EXPANSION);
        }
    }
}

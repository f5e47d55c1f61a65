//! Decimal digits. Appending a fixed count of bytes and cutting back is faster than appending the
//! exact count, which would call `memcpy`.

use std::fmt::Arguments;
use std::io::Write;

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
const EIGHT_DIGITS: u64 = 100_000_000;

/// `number` must be below 100.
#[inline(always)]
pub(super) fn two_digits(number: u32) -> [u8; 2] {
    // Its size spares a check of the bounds.
    static PAIRS: [[u8; 2]; 128] = {
        let (mut pairs, mut number) = ([[0; 2]; _], 0);
        while number < 100 {
            pairs[number as usize] = [b'0' + number / 10, b'0' + number % 10];
            number += 1;
        }
        pairs
    };
    PAIRS[number as usize % PAIRS.len()]
}

/// `number` must be below 10,000.
#[inline(always)]
pub(super) fn four_digits(number: u32) -> [u8; 4] {
    let [high, low] = [number / 100, number % 100].map(|pair| u16::from_le_bytes(two_digits(pair)));
    (u32::from(high) | u32::from(low) << 16).to_le_bytes()
}

/// The values of eight digits, the first in the lowest byte. Each step splits all parts at once,
/// dividing by way of a multiplication.
#[inline(always)]
fn digit_values(number: u64) -> u64 {
    let quads = (number / 10_000) | ((number % 10_000) << 32);
    let hundreds = ((quads * 10_486) >> 20) & 0x0000_007F_0000_007F;
    let pairs = hundreds | ((quads - hundreds * 100) << 16);
    let tens = ((pairs * 103) >> 10) & 0x000F_000F_000F_000F;
    tens | ((pairs - tens * 10) << 8)
}

#[inline(always)]
pub(super) fn append_prefix<const N: usize>(out: &mut Vec<u8>, bytes: [u8; N], len: usize) {
    let end = out.len() + len;
    out.extend_from_slice(&bytes);
    out.truncate(end);
}

/// Appends a pattern whose digits are then filled in, in place.
#[inline(always)]
pub(super) fn append_pattern<'a, const N: usize>(
    out: &'a mut Vec<u8>,
    pattern: &[u8; N],
) -> &'a mut [u8; N] {
    out.extend_from_slice(pattern);
    out.last_chunk_mut().expect("it was just appended")
}

#[inline(always)]
pub(super) fn integer(number: i64, out: &mut Vec<u8>) {
    if number < 0 {
        out.push(b'-');
    }
    unsigned(number.unsigned_abs(), out);
}

#[inline(always)]
pub(super) fn unsigned(number: u64, out: &mut Vec<u8>) {
    if number >= EIGHT_DIGITS {
        return long_unsigned(number, out);
    }
    let values = digit_values(number);
    let leading_zeros = (values | 1 << 56).trailing_zeros() as usize / 8;
    append_prefix(out, ((values + ZEROS) >> (8 * leading_zeros)).to_le_bytes(), 8 - leading_zeros);
}

#[inline(never)]
fn long_unsigned(number: u64, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

/// A point and the digits of so many millionths, without trailing zeros. Nothing for none.
#[inline(always)]
pub(super) fn fraction_of_million(millionths: u64, out: &mut Vec<u8>) {
    if millionths != 0 {
        let values = digit_values(millionths * 10);
        let mut text = (values + ZEROS).to_le_bytes();
        text[0] = b'.';
        append_prefix(out, text, 8 - values.leading_zeros() as usize / 8);
    }
}

pub(crate) fn append_format(out: &mut Vec<u8>, arguments: Arguments<'_>) {
    out.write_fmt(arguments).expect("a vector takes any write");
}

#[cfg(test)]
mod tests {
    #[test]
    fn digits_agree_with_the_standard_library() {
        for number in (0..200_000_000).step_by(997).chain(0..10_001).chain([99_999_999, u64::MAX]) {
            let mut out = Vec::new();
            super::unsigned(number, &mut out);
            assert_eq!(out, number.to_string().as_bytes());
            let low = (number % 10_000) as u32;
            assert_eq!(super::four_digits(low), format!("{low:04}").as_bytes());
        }
    }
}

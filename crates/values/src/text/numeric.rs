//! `numeric` and `money`.

use pgsluice_format::Malformed;

use super::digits::{append_prefix, four_digits, two_digits, unsigned};
use crate::stored::Numeric;

#[inline(always)]
pub(super) fn write(bytes: &[u8], out: &mut Vec<u8>) -> Result<(), Malformed> {
    let special: &[u8] = match Numeric::parse(bytes)? {
        Numeric::NegativeInfinity => b"-Infinity",
        Numeric::Infinity => b"Infinity",
        Numeric::NaN => b"NaN",
        Numeric::Finite(number) => {
            if number.is_negative {
                out.push(b'-');
            }
            unsigned(number.digit(number.weight.max(0)).into(), out);
            for weight in (0..number.weight).rev() {
                out.extend_from_slice(&four_digits(number.digit(weight).into()));
            }
            if number.scale > 0 {
                out.push(b'.');
            }
            for group in 0..number.scale.div_ceil(4) {
                let digits = four_digits(number.digit(-1 - i32::from(group)).into());
                append_prefix(out, digits, usize::from(number.scale - 4 * group).min(4));
            }
            return Ok(());
        }
    };
    out.extend_from_slice(special);
    Ok(())
}

pub(super) fn money(cents: i64, out: &mut Vec<u8>) {
    out.extend_from_slice(if cents < 0 { b"-$" } else { b"$" });
    let mut buffer = itoa::Buffer::new();
    for (index, group) in
        buffer.format(cents.unsigned_abs() / 100).as_bytes().rchunks(3).rev().enumerate()
    {
        out.extend((index > 0).then_some(b','));
        out.extend_from_slice(group);
    }
    out.push(b'.');
    out.extend_from_slice(&two_digits((cents.unsigned_abs() % 100) as u32));
}

//! Arithmetic on integers. Arguments of every width are taken as 64 bits.

use num_integer::Integer;
use pgsluice_datum::prelude::*;

use super::{Width, division_by_zero};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "int2pl" (a: i64, b: i64) => fit::<i16>(a.checked_add(b));
        "int2mi" (a: i64, b: i64) => fit::<i16>(a.checked_sub(b));
        "int2mul" (a: i64, b: i64) => fit::<i16>(a.checked_mul(b));
        "int2div" (a: i64, b: i64) => fit::<i16>(a.checked_div(divisor(b)?));
        "int4pl" | "int24pl" | "int42pl" (a: i64, b: i64) => fit::<i32>(a.checked_add(b));
        "int4mi" | "int24mi" | "int42mi" (a: i64, b: i64) => fit::<i32>(a.checked_sub(b));
        "int4mul" | "int24mul" | "int42mul" (a: i64, b: i64) => fit::<i32>(a.checked_mul(b));
        "int4div" | "int24div" | "int42div" (a: i64, b: i64) => fit::<i32>(a.checked_div(divisor(b)?));
        "int8pl" | "int28pl" | "int82pl" | "int48pl" | "int84pl" (a: i64, b: i64) =>
            fit::<i64>(a.checked_add(b));
        "int8mi" | "int28mi" | "int82mi" | "int48mi" | "int84mi" (a: i64, b: i64) =>
            fit::<i64>(a.checked_sub(b));
        "int8mul" | "int28mul" | "int82mul" | "int48mul" | "int84mul" (a: i64, b: i64) =>
            fit::<i64>(a.checked_mul(b));
        "int8div" | "int28div" | "int82div" | "int48div" | "int84div" (a: i64, b: i64) =>
            fit::<i64>(a.checked_div(divisor(b)?));
        "int2mod" | "int4mod" | "int8mod" (a: i64, b: i64) => a.wrapping_rem(divisor(b)?);

        "int2up" | "int4up" | "int8up" (a: i64) => a;
        "int2um" (a: i64) => fit::<i16>(a.checked_neg());
        "int4um" (a: i64) => fit::<i32>(a.checked_neg());
        "int8um" (a: i64) => fit::<i64>(a.checked_neg());
        "int2abs" (a: i64) => fit::<i16>(a.checked_abs());
        "int4abs" (a: i64) => fit::<i32>(a.checked_abs());
        "int8abs" (a: i64) => fit::<i64>(a.checked_abs());
        "int4inc" (a: i64) => fit::<i32>(a.checked_add(1));
        "int8inc" | "int8inc_any" | "int8inc_float8_float8" (a: i64) => fit::<i64>(a.checked_add(1));
        "int8dec" | "int8dec_any" (a: i64) => fit::<i64>(a.checked_sub(1));
        "int4gcd" (a: i64, b: i64) => i32::fit(i128::from(a).gcd(&b.into()));
        "int8gcd" (a: i64, b: i64) => i64::fit(i128::from(a).gcd(&b.into()));
        "int4lcm" (a: i64, b: i64) => i32::fit(i128::from(a).lcm(&b.into()));
        "int8lcm" (a: i64, b: i64) => i64::fit(i128::from(a).lcm(&b.into()));

        "int2and" | "int4and" | "int8and" (a: i64, b: i64) => a & b;
        "int2or" | "int4or" | "int8or" (a: i64, b: i64) => a | b;
        "int2xor" | "int4xor" | "int8xor" (a: i64, b: i64) => a ^ b;
        "int2not" | "int4not" | "int8not" (a: i64) => !a;
        "int2shl" (a: i32, bits: u32) => a.wrapping_shl(bits) as i16;
        "int4shl" (a: i32, bits: u32) => a.wrapping_shl(bits);
        "int8shl" (a: i64, bits: u32) => a.wrapping_shl(bits);
        "int2shr" | "int4shr" (a: i32, bits: u32) => a.wrapping_shr(bits);
        "int8shr" (a: i64, bits: u32) => a.wrapping_shr(bits);
    }
}

#[inline]
fn fit<T: Width>(number: Option<i64>) -> Result<T> {
    T::fit(number.ok_or_else(T::out_of_range)?)
}

#[inline]
pub(super) fn divisor(number: i64) -> Result<i64> {
    if number == 0 { Err(division_by_zero()) } else { Ok(number) }
}

//! Casts among booleans, integers, OIDs, floats and `numeric`.

use pgsluice_datum::prelude::*;

use super::{Numeric, Width, floats, input};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "i2toi4" | "int28" | "int48" | "oidtoi8" | "ftod" (same: Datum) => same;
        "i4toi2" | "int82" (number: i64) => i16::fit(number);
        "int84" (number: i64) => i32::fit(number);
        "i8tooid" (number: i64) => u32::try_from(number).map_err(|_| error!("22003", "OID out of range"));
        "int4_bool" (number: i32) => number != 0;
        "bool_int4" (truth: bool) => i32::from(truth);
        "booltext" (truth: bool) => if truth { "true" } else { "false" };
        "i2tod" | "i4tod" | "i8tod" (number: i64) => number as f64;
        "i2tof" | "i4tof" | "i8tof" (number: i64) => number as f32;
        "dtoi2" | "ftoi2" (number: f64) => rounded::<i16>(number);
        "dtoi4" | "ftoi4" (number: f64) => rounded::<i32>(number);
        "dtoi8" | "ftoi8" (number: f64) => rounded::<i64>(number);
        "dtof" (number: f64) => floats::in_range(number as f32, number.is_infinite(), number == 0.0);
        "int2_numeric" | "int4_numeric" | "int8_numeric" (number: i64) => Numeric::from(number);
        "float4_numeric" (number: f64) => Numeric::from_float(number, f32::DIGITS as usize);
        "float8_numeric" (number: f64) => Numeric::from_f64(number);
        "numeric_int2" (number: Numeric) => number.to_integer::<i16>();
        "numeric_int4" (number: Numeric) => number.to_integer::<i32>();
        "numeric_int8" (number: Numeric) => number.to_i64();
        "numeric_float4" (number: Numeric) => input::float::<f32>(&number.to_string());
        "numeric_float8" (number: Numeric) => number.to_f64();
        "numeric" (number: Numeric, modifier: i32) => number.with_modifier(modifier);
    }
}

pub(super) fn rounded<T: Width>(number: f64) -> Result<T> {
    let whole = T::try_from(number.round_ties_even() as i128).ok();
    whole.filter(|_| !number.is_nan()).ok_or_else(T::out_of_range)
}

//! The binary forms of the wire protocol.

use pgsluice_datum::prelude::*;

use super::calendar::DAY;
use super::modifiers::{IntervalModifier, round_time, round_timestamp};
use super::values::{
    Infinity, Interval, OFFSET_LIMIT, Span, TimeTz, is_finite, out_of_range, timestamp, valid_date,
};

/// Numbers of these widths in bytes, which must be all that there is.
fn numbers<const N: usize>(mut bytes: &[u8], widths: [usize; N]) -> Result<[i64; N]> {
    let mut numbers = [0; N];
    for (number, width) in numbers.iter_mut().zip(widths) {
        let own = bytes
            .split_off(..width)
            .ok_or_else(|| error!("08P01", "insufficient data left in message"))?;
        *number =
            own[1..].iter().fold((own[0] as i8).into(), |sum, byte| sum << 8 | i64::from(*byte));
    }
    if bytes.is_empty() {
        Ok(numbers)
    } else {
        Err(error!("22P03", "incorrect binary data format"))
    }
}

fn time(micros: i64, precision: i32) -> Result<i64> {
    if (0..=DAY).contains(&micros) {
        Ok(round_time(micros, precision))
    } else {
        Err(out_of_range("time"))
    }
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "date_send" (date: i32) => date.to_be_bytes().to_vec();
        "time_send" | "timestamp_send" | "timestamptz_send" (micros: i64) => micros.to_be_bytes().to_vec();
        "timetz_send" (value: TimeTz) => [&value.time.to_be_bytes()[..], &(-value.offset as i32).to_be_bytes()].concat();
        "interval_send" (interval: Interval) => {
            let Span { months, days, micros } = interval.span();
            [&micros.to_be_bytes()[..], &days.to_be_bytes(), &months.to_be_bytes()].concat()
        };
        "date_recv" (bytes: &[u8]) => {
            let [days] = numbers(bytes, [4])?;
            let infinite = Infinity::of_date(days as i32).map(Infinity::date);
            infinite.or(valid_date(days)).ok_or_else(|| out_of_range("date"))
        };
        "time_recv" (bytes: &[u8], _ty: Oid, precision: i32) => time(numbers(bytes, [8])?[0], precision);
        "timetz_recv" (bytes: &[u8], _ty: Oid, precision: i32) => {
            let [micros, west] = numbers(bytes, [8, 4])?;
            let time = time(micros, precision)?;
            if west.abs() >= OFFSET_LIMIT {
                return Err(error!("22009", "time zone displacement out of range"));
            }
            TimeTz { time, offset: -west }
        };
        "timestamp_recv" | "timestamptz_recv" (bytes: &[u8], _ty: Oid, precision: i32) => {
            let [micros] = numbers(bytes, [8])?;
            round_timestamp(if is_finite(micros) { timestamp(micros.into())? } else { micros }, precision)
        };
        "interval_recv" (bytes: &[u8], _ty: Oid, modifier: i32) => {
            let [micros, days, months] = numbers(bytes, [8, 4, 4])?;
            IntervalModifier::of(modifier)?.apply(Interval::of(call, Span::new(months, days, micros.into())?))
        };
    }
}

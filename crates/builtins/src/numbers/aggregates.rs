//! The steps of the exact aggregates: sums and spreads of integers and `numeric`, and booleans.

use num_bigint::BigInt;
use pgsluice_datum::prelude::*;
use pgsluice_datum::{Argument, Returned};
use pgsluice_format::{Malformed, Reader};

use super::Numeric::{self, Finite, NaN};
use super::Width;
use super::decimal::Decimal;
use super::float_aggregates::Words;
use super::powers::square_root;
use super::whole::Whole;

const ZERO: Decimal = Decimal::new(0, 0);

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "booland_statefunc" (a: bool, b: bool) => a && b;
        "boolor_statefunc" (a: bool, b: bool) => a || b;
        "any_value_transfn" (first: Datum) => first;

        "int2_sum" | "int4_sum" (sum: Option<i64>, x: Option<i64>) => match (sum, x) {
            (Some(sum), Some(x)) => Some(sum.checked_add(x).ok_or_else(i64::out_of_range)?),
            _ => sum.or(x),
        };
        "int2_avg_accum" | "int4_avg_accum" (state: &[u8], x: i64) => counted(state, [1, x]);
        "int4_avg_combine" (state: &[u8], other: &[u8]) => counted(state, count_and_sum(other)?);
        "int8_avg" (state: &[u8]) => {
            let [count, sum] = count_and_sum(state)?;
            (count != 0).then(|| Numeric::from(sum).div(&count.into()))
        };

        "int8_avg_accum" (sums: Sums, x: Option<i64>) => sums.with(x.map(Numeric::from), false);
        "numeric_avg_accum" (sums: Sums, x: Option<Numeric>) => sums.with(x, false);
        "int2_accum" | "int4_accum" | "int8_accum" (sums: Sums, x: Option<i64>) =>
            sums.with(x.map(Numeric::from), true);
        "numeric_accum" (sums: Sums, x: Option<Numeric>) => sums.with(x, true);
        "int8_avg_combine" | "numeric_avg_combine" | "numeric_combine" | "numeric_poly_combine"
            (a: Sums, b: Sums) => a.merged(&b);
        "numeric_sum" | "numeric_poly_sum" (sums: Sums) => (sums.count > 0).then(|| sums.total());
        "numeric_avg" | "numeric_poly_avg" (sums: Sums) =>
            (sums.count > 0).then(|| sums.total()?.div(&sums.count.into()));
        "numeric_var_pop" | "numeric_poly_var_pop" (sums: Sums) => sums.spread(0, false);
        "numeric_var_samp" | "numeric_poly_var_samp" (sums: Sums) => sums.spread(1, false);
        "numeric_stddev_pop" | "numeric_poly_stddev_pop" (sums: Sums) => sums.spread(0, true);
        "numeric_stddev_samp" | "numeric_poly_stddev_samp" (sums: Sums) => sums.spread(1, true);
    }
}

fn count_and_sum(state: &[u8]) -> Result<[i64; 2]> {
    Ok(Words::read(state)?.0.map(i64::from_le_bytes))
}

fn counted(state: &[u8], [more, addend]: [i64; 2]) -> Result<Vec<u8>> {
    let [count, sum] = count_and_sum(state)?;
    let sums = [count.wrapping_add(more), sum.checked_add(addend).ok_or_else(i64::out_of_range)?];
    Ok(Words(sums.map(i64::to_le_bytes)).to_array(type_oid::INT8))
}

/// They may outgrow `numeric` on the way, so they have a form of their own.
struct Sums {
    count: i64,
    /// Which of the negative infinity and the positive one were seen, as bits. NaN counts as both.
    infinities: u8,
    sum: Decimal,
    squares: Decimal,
}

impl Sums {
    const EMPTY: Self = Self { count: 0, infinities: 0, sum: ZERO, squares: ZERO };

    fn with(mut self, value: Option<Numeric>, needs_squares: bool) -> Self {
        self.count += i64::from(value.is_some());
        match value {
            None => {}
            Some(Numeric::NegativeInfinity) => self.infinities |= 0b01,
            Some(Numeric::Infinity) => self.infinities |= 0b10,
            Some(NaN) => self.infinities = 0b11,
            Some(Finite(x)) => {
                self.sum = &self.sum + &x;
                if needs_squares {
                    self.squares = &self.squares + &(&x * &x);
                }
            }
        }
        self
    }

    fn merged(&self, other: &Self) -> Self {
        Self {
            count: self.count + other.count,
            infinities: self.infinities | other.infinities,
            sum: &self.sum + &other.sum,
            squares: &self.squares + &other.squares,
        }
    }

    fn total(&self) -> Result<Numeric> {
        match self.infinities {
            0 => Numeric::checked(self.sum.clone()),
            bits => Ok(Numeric::infinity(i32::from(bits >> 1) - i32::from(bits & 1))),
        }
    }

    /// The variance or its root. A sample has one degree of freedom fewer than its count.
    fn spread(&self, lost_degrees: i64, takes_root: bool) -> Result<Option<Numeric>> {
        if self.count <= lost_degrees || self.infinities != 0 {
            return Ok((self.count > lost_degrees).then_some(NaN));
        }
        let [count, degrees] =
            [self.count, self.count - lost_degrees].map(|it| Decimal::new(it.into(), 0));
        let above = &(&count * &self.squares) - &(&self.sum * &self.sum);
        if above.signum() <= 0 {
            return Ok(Some(0.into()));
        }
        let variance = above.quotient(&(&count * &degrees))?;
        let spread =
            if takes_root { square_root(&variance, variance.scale as i32) } else { variance };
        Numeric::checked(spread).map(Some)
    }

    fn parse(bytes: &[u8]) -> std::result::Result<Self, Malformed> {
        let mut reader = Reader::new(bytes, "the state of an aggregate");
        let (count, infinities) = (reader.read()?, reader.read()?);
        let mut decimal = || {
            let (scale, len): (u32, u32) = (reader.read()?, reader.read()?);
            let bytes = reader.take(len as usize)?;
            let small = bytes.try_into().map(|it| Whole::Small(i128::from_le_bytes(it)));
            let digits = small.unwrap_or_else(|_| BigInt::from_signed_bytes_le(bytes).into());
            Ok(Decimal { digits, scale })
        };
        Ok(Self { count, infinities, sum: decimal()?, squares: decimal()? })
    }
}

impl Argument<'_> for Sums {
    fn read(_: &Call<'_>, state: &Datum) -> Result<Self> {
        if state.is_null() {
            Ok(Self::EMPTY)
        } else {
            Self::parse(state.bytes()?).map_err(Error::damaged)
        }
    }
}

impl Returned for Sums {
    fn give(self, call: &Call<'_>) -> Result<Datum> {
        let mut state = Vec::with_capacity(57);
        state.extend(self.count.to_le_bytes());
        state.push(self.infinities);
        for Decimal { digits, scale } in [self.sum, self.squares] {
            let bytes: &[u8] = match digits {
                Whole::Small(small) => &small.to_le_bytes(),
                Whole::Big(big) => &big.to_signed_bytes_le(),
            };
            state.extend([scale, bytes.len() as u32].map(u32::to_le_bytes).as_flattened());
            state.extend(bytes);
        }
        state.give(call)
    }
}

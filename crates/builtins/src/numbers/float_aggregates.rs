//! The steps of the statistical aggregates on floats, by the method of Youngs and Cramer.
//!
//! The order of the operations decides the last digit, and is the server's.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Argument, Returned};

use super::floats::{add, in_range, overflow};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "float4_accum" | "float8_accum" (state: Series, x: f64) =>
            state.with(x, |square, pairs| square / pairs)?.0;
        "float8_combine" (a: Series, b: Series) => a.merged(b);
        "float8_avg" (it: Series) => it.mean();
        "float8_var_pop" (it: Series) => per(it.squares, it.count);
        "float8_var_samp" (it: Series) => per(it.squares, it.count - 1.0);
        "float8_stddev_pop" (it: Series) => per(it.squares, it.count).map(f64::sqrt);
        "float8_stddev_samp" (it: Series) => per(it.squares, it.count - 1.0).map(f64::sqrt);

        "float8_regr_accum" (state: Pairs, y: f64, x: f64) => state.with(x, y);
        "float8_regr_combine" (a: Pairs, b: Pairs) => a.merged(b);
        "float8_regr_sxx" (it: Pairs) => (it.x.count > 0.0).then_some(it.x.squares);
        "float8_regr_syy" (it: Pairs) => (it.x.count > 0.0).then_some(it.y.squares);
        "float8_regr_sxy" (it: Pairs) => (it.x.count > 0.0).then_some(it.products);
        "float8_regr_avgx" (it: Pairs) => it.x.mean();
        "float8_regr_avgy" (it: Pairs) => it.y.mean();
        "float8_covar_pop" (it: Pairs) => per(it.products, it.x.count);
        "float8_covar_samp" (it: Pairs) => per(it.products, it.x.count - 1.0);
        "float8_corr" (it: Pairs) =>
            (it.x.varies() && it.y.varies()).then(|| it.products / (it.x.squares * it.y.squares).sqrt());
        "float8_regr_r2" (it: Pairs) => it.x.varies().then(|| {
            if it.y.varies() { it.products * it.products / (it.x.squares * it.y.squares) } else { 1.0 }
        });
        "float8_regr_slope" (it: Pairs) => it.x.varies().then(|| it.products / it.x.squares);
        "float8_regr_intercept" (it: Pairs) =>
            it.x.varies().then(|| (it.y.sum - it.x.sum * it.products / it.x.squares) / it.x.count);
    }
}

fn per(total: f64, count: f64) -> Option<f64> {
    (count > 0.0).then(|| total / count)
}

/// The elements of a state that is an array of `float8` or `int8`. It is read for every row, so the
/// general way with arrays is passed by.
pub(super) struct Words<const N: usize>(pub [[u8; 8]; N]);

impl<const N: usize> Words<N> {
    const HEADER_BYTES: usize = 20;

    fn header(element: u32) -> [[u8; 4]; 5] {
        let (dimensions, nulls, lower_bound) = (1, 0, 1);
        [dimensions, nulls, element, N as u32, lower_bound].map(u32::to_le_bytes)
    }

    pub fn read(array: &[u8]) -> Result<Self> {
        let parts = array.split_at_checked(Self::HEADER_BYTES);
        let plain =
            parts.filter(|(header, _)| header.starts_with(Self::header(0)[..2].as_flattened()));
        let words = plain.and_then(|(_, words)| words.as_chunks().0.try_into().ok());
        words.map(Self).ok_or_else(|| error!("XX000", "expected {N}-element array"))
    }

    pub fn to_array(&self, element: u32) -> Vec<u8> {
        [Self::header(element).as_flattened(), self.0.as_flattened()].concat()
    }
}

#[derive(Clone, Copy)]
struct Series {
    count: f64,
    sum: f64,
    /// Of the deviations from the mean.
    squares: f64,
}

impl Series {
    fn mean(self) -> Option<f64> {
        per(self.sum, self.count)
    }

    fn varies(self) -> bool {
        self.count > 0.0 && self.squares != 0.0
    }

    /// Also gives how far the value lies from the new mean, times the new count.
    fn with(self, value: f64, weigh: fn(f64, f64) -> f64) -> Result<(Self, f64)> {
        let (count, sum) = (self.count + 1.0, self.sum + value);
        let deviation = value * count - sum;
        let mut squares = self.squares;
        if self.count > 0.0 {
            squares += weigh(deviation * deviation, count * self.count);
        }
        let is_infinite = sum.is_infinite() || squares.is_infinite();
        if is_infinite && !self.sum.is_infinite() && !value.is_infinite() {
            return Err(overflow());
        }
        if is_infinite || value.is_nan() {
            squares = f64::NAN;
        }
        Ok((Self { count, sum, squares }, deviation))
    }

    fn merged(self, other: Self) -> Result<Self> {
        if self.count == 0.0 || other.count == 0.0 {
            return Ok(if self.count == 0.0 { other } else { self });
        }
        let squares = merged_products([self.squares, other.squares], [self, other], [self, other])?;
        Ok(Self { count: self.count + other.count, sum: add(self.sum, other.sum)?, squares })
    }
}

/// The sum of the products of deviations in two parts, neither of which is empty.
fn merged_products([first, second]: [f64; 2], x: [Series; 2], y: [Series; 2]) -> Result<f64> {
    let gap = |[a, b]: [Series; 2]| a.sum / a.count - b.sum / b.count;
    let between = x[0].count * x[1].count * gap(x) * gap(y) / (x[0].count + x[1].count);
    in_range(first + second + between, first.is_infinite() || second.is_infinite(), true)
}

#[derive(Clone, Copy)]
struct Pairs {
    x: Series,
    y: Series,
    products: f64,
}

impl Pairs {
    fn with(self, new_x: f64, new_y: f64) -> Result<Self> {
        let weigh = |product, pairs: f64| product * pairs.recip();
        let ((x, x_deviation), (y, y_deviation)) =
            (self.x.with(new_x, weigh)?, self.y.with(new_y, weigh)?);
        let products = match self.x.count {
            _ if !(new_x.is_finite() && new_y.is_finite()) => f64::NAN,
            0.0 => self.products,
            count => self.products + weigh(x_deviation * y_deviation, x.count * count),
        };
        let is_explained = self.x.sum.is_infinite() || self.y.sum.is_infinite();
        let products = in_range(products, is_explained, true)?;
        Ok(Self { x, y, products: if products.is_infinite() { f64::NAN } else { products } })
    }

    fn merged(self, other: Self) -> Result<Self> {
        if self.x.count == 0.0 || other.x.count == 0.0 {
            return Ok(if self.x.count == 0.0 { other } else { self });
        }
        let products =
            merged_products([self.products, other.products], [self.x, other.x], [self.y, other.y])?;
        Ok(Self { x: self.x.merged(other.x)?, y: self.y.merged(other.y)?, products })
    }
}

fn floats<const N: usize>(state: &Datum) -> Result<[f64; N]> {
    Ok(Words::read(state.bytes()?)?.0.map(f64::from_le_bytes))
}

fn state<const N: usize>(floats: [f64; N]) -> Result<Datum> {
    Ok(Datum::Bytes(Words(floats.map(f64::to_le_bytes)).to_array(type_oid::FLOAT8).into()))
}

impl Argument<'_> for Series {
    fn read(_: &Call<'_>, datum: &Datum) -> Result<Self> {
        floats(datum).map(|[count, sum, squares]| Self { count, sum, squares })
    }
}

impl Returned for Series {
    fn give(self, _: &Call<'_>) -> Result<Datum> {
        state([self.count, self.sum, self.squares])
    }
}

impl Argument<'_> for Pairs {
    fn read(_: &Call<'_>, datum: &Datum) -> Result<Self> {
        let [count, x_sum, x_squares, y_sum, y_squares, products] = floats(datum)?;
        let series = |sum, squares| Series { count, sum, squares };
        Ok(Self { x: series(x_sum, x_squares), y: series(y_sum, y_squares), products })
    }
}

impl Returned for Pairs {
    fn give(self, _: &Call<'_>) -> Result<Datum> {
        let Self { x, y, products } = self;
        state([x.count, x.sum, x.squares, y.sum, y.squares, products])
    }
}

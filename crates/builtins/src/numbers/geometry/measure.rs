//! Arithmetic on coordinates, and comparisons with a tolerance.

use std::ops::{Add, Div, Mul, Sub};

use pgsluice_datum::prelude::*;

use super::Point;
use crate::numbers::floats;
use crate::numbers::ordering::float_order;

const TOLERANCE: f64 = 1e-6;

pub(super) fn eq(a: f64, b: f64) -> bool {
    a == b || is_zero(a - b)
}

pub(super) fn ne(a: f64, b: f64) -> bool {
    (a - b).abs() > TOLERANCE
}

pub(super) fn lt(a: f64, b: f64) -> bool {
    a + TOLERANCE < b
}

pub(super) fn le(a: f64, b: f64) -> bool {
    a <= b + TOLERANCE
}

pub(super) fn is_zero(a: f64) -> bool {
    a.abs() <= TOLERANCE
}

/// Without a tolerance, and with NaN equal to itself. None unless there is a NaN among them.
pub(super) fn same_if_nan<const N: usize>(a: [f64; N], b: [f64; N]) -> Option<bool> {
    let has_nan = a.iter().chain(&b).any(|it| it.is_nan());
    has_nan.then(|| a.into_iter().zip(b).all(|(a, b)| float_order(a, b).is_eq()))
}

pub(super) fn min(a: f64, b: f64) -> f64 {
    if float_order(a, b).is_lt() { a } else { b }
}

pub(super) fn max(a: f64, b: f64) -> f64 {
    if float_order(a, b).is_gt() { a } else { b }
}

/// Not the C library's, whose last digit may differ.
pub(super) fn hypotenuse(x: f64, y: f64) -> Result<f64> {
    if x.is_infinite() || y.is_infinite() {
        return Ok(f64::INFINITY);
    }
    let (long, short) = (max(x.abs(), y.abs()), min(x.abs(), y.abs()));
    let ratio = if short == 0.0 { 0.0 } else { short / long };
    floats::in_range(long * (1.0 + ratio * ratio).sqrt(), false, true)
}

/// A `float8` expression, which keeps the first error of its operators.
pub(super) struct Checked(pub Result<f64>);

pub(super) fn checked(number: f64) -> Checked {
    Checked(Ok(number))
}

macro_rules! operators {
    ($($operator:ident $method:ident;)*) => {$(
        impl $operator<f64> for Checked {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                Self(self.0.and_then(|it| floats::$method(it, other)))
            }
        }

        impl $operator for Checked {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self(self.0.and_then(|it| floats::$method(it, other.0?)))
            }
        }
    )*};
}

operators! { Add add; Sub sub; Mul mul; Div div; }

/// A point of one shape that is nearest to another.
#[derive(Clone, Copy)]
pub(super) struct Nearest {
    pub point: Point,
    pub distance: f64,
}

impl Nearest {
    pub fn touching(point: Point) -> Self {
        Self { point, distance: 0.0 }
    }

    /// The first of the nearest.
    pub fn among(candidates: impl IntoIterator<Item = Result<Self>>) -> Result<Option<Self>> {
        candidates.into_iter().try_fold(None, |best: Option<Self>, next| {
            next.map(|next| Some(best.map_or(next, |best| best.or_nearer(next))))
        })
    }

    pub fn or_nearer(self, other: Self) -> Self {
        if float_order(other.distance, self.distance).is_lt() { other } else { self }
    }

    pub fn defined_point(self) -> Option<Point> {
        (!self.distance.is_nan()).then_some(self.point)
    }
}

/// Whether the test holds for any of them, unless it fails first.
pub(super) fn any<T>(
    items: impl IntoIterator<Item = T>,
    test: impl FnMut(T) -> Result<bool>,
) -> Result<bool> {
    items.into_iter().map(test).find(|it| !matches!(it, Ok(false))).unwrap_or(Ok(false))
}

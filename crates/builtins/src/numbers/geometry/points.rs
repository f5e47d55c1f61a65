//! Points, which multiply and divide as complex numbers.

use pgsluice_datum::prelude::*;

use super::Point;
use super::measure::{Checked, checked, eq, hypotenuse, lt, same_if_nan};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "construct_point" (x: f64, y: f64) => Point { x, y };
        "point_left" (a: Point, b: Point) => lt(a.x, b.x);
        "point_right" (a: Point, b: Point) => lt(b.x, a.x);
        "point_below" (a: Point, b: Point) => lt(a.y, b.y);
        "point_above" (a: Point, b: Point) => lt(b.y, a.y);
        "point_vert" (a: Point, b: Point) => eq(a.x, b.x);
        "point_horiz" (a: Point, b: Point) => eq(a.y, b.y);
        "point_eq" (a: Point, b: Point) => a.is_same(b);
        "point_ne" (a: Point, b: Point) => !a.is_same(b);
        "point_distance" (a: Point, b: Point) => a.distance(b);
        "point_slope" (a: Point, b: Point) => a.slope(b);
        "point_add" (a: Point, b: Point) => a.plus(b);
        "point_sub" (a: Point, b: Point) => a.minus(b);
        "point_mul" (a: Point, b: Point) => a.times(b);
        "point_div" (a: Point, b: Point) => a.over(b);
    }
}

impl Point {
    pub fn at(x: Checked, y: Checked) -> Result<Self> {
        Ok(Self { x: x.0?, y: y.0? })
    }

    pub fn is_same(self, other: Self) -> bool {
        same_if_nan(self.floats(), other.floats())
            .unwrap_or(eq(self.x, other.x) && eq(self.y, other.y))
    }

    pub fn plus(self, other: Self) -> Result<Self> {
        Self::at(checked(self.x) + other.x, checked(self.y) + other.y)
    }

    pub fn minus(self, other: Self) -> Result<Self> {
        Self::at(checked(self.x) - other.x, checked(self.y) - other.y)
    }

    pub fn times(self, Self { x, y }: Self) -> Result<Self> {
        Self::at(
            checked(self.x) * x - checked(self.y) * y,
            checked(self.x) * y + checked(self.y) * x,
        )
    }

    pub fn over(self, Self { x, y }: Self) -> Result<Self> {
        let norm = (checked(x) * x + checked(y) * y).0?;
        self.times(Self { x, y: -y })?.shrunk(norm)
    }

    pub fn shrunk(self, divisor: f64) -> Result<Self> {
        Self::at(checked(self.x) / divisor, checked(self.y) / divisor)
    }

    pub fn midpoint(self, other: Self) -> Result<Self> {
        self.plus(other)?.shrunk(2.0)
    }

    pub fn modulus(self) -> Result<f64> {
        hypotenuse(self.x, self.y)
    }

    pub fn distance(self, other: Self) -> Result<f64> {
        self.minus(other)?.modulus()
    }

    pub fn slope(self, other: Self) -> Result<f64> {
        match (eq(self.x, other.x), eq(self.y, other.y)) {
            (true, _) => Ok(f64::INFINITY),
            (_, true) => Ok(0.0),
            _ => ((checked(self.y) - other.y) / (checked(self.x) - other.x)).0,
        }
    }
}

//! Circles.

use std::f64::consts::{PI, SQRT_2, TAU};

use pgsluice_datum::prelude::*;

use super::measure::{checked, eq, is_zero, le, lt, ne};
use super::stored::POINT_BYTES;
use super::{Circle, Point, Polygon, Rectangle};
use crate::numbers::floats::{add, div, mul, sub};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "cr_circle" (center: Point, radius: f64) => Circle { center, radius };
        "box_circle" (it: Rectangle) => Circle { center: it.center()?, radius: it.center()?.distance(it.high)? };
        "poly_circle" (polygon: Polygon) => mean_circle(&polygon.outline.points);
        "poly_center" (polygon: Polygon) => mean_circle(&polygon.outline.points)?.center;
        "circle_box" (it: Circle) => {
            let reach = Point::from([div(it.radius, SQRT_2)?; 2]);
            Rectangle { high: it.center.plus(reach)?, low: it.center.minus(reach)? }
        };
        "circle_poly" (count: i32, it: Circle) => it.polygon(call, count);
        "circle_center" (it: Circle) => it.center;
        "circle_radius" (it: Circle) => it.radius;
        "circle_diameter" (it: Circle) => mul(it.radius, 2.0);
        "circle_area" (it: Circle) => it.area();
        "circle_add_pt" (it: Circle, by: Point) => Circle { center: it.center.plus(by)?, ..it };
        "circle_sub_pt" (it: Circle, by: Point) => Circle { center: it.center.minus(by)?, ..it };
        "circle_mul_pt" (it: Circle, by: Point) =>
            Circle { center: it.center.times(by)?, radius: mul(it.radius, by.modulus()?)? };
        "circle_div_pt" (it: Circle, by: Point) =>
            Circle { center: it.center.over(by)?, radius: div(it.radius, by.modulus()?)? };

        "circle_same" (a: Circle, b: Circle) =>
            (eq(a.radius, b.radius) || a.radius.is_nan() && b.radius.is_nan()) && a.center.is_same(b.center);
        "circle_overlap" (a: Circle, b: Circle) => le(a.center.distance(b.center)?, add(a.radius, b.radius)?);
        "circle_contain" (a: Circle, b: Circle) => le(a.center.distance(b.center)?, sub(a.radius, b.radius)?);
        "circle_contained" (a: Circle, b: Circle) => le(a.center.distance(b.center)?, sub(b.radius, a.radius)?);
        "circle_left" (a: Circle, b: Circle) => lt(a.high()?.x, b.low()?.x);
        "circle_right" (a: Circle, b: Circle) => lt(b.high()?.x, a.low()?.x);
        "circle_below" (a: Circle, b: Circle) => lt(a.high()?.y, b.low()?.y);
        "circle_above" (a: Circle, b: Circle) => lt(b.high()?.y, a.low()?.y);
        "circle_overleft" (a: Circle, b: Circle) => le(a.high()?.x, b.high()?.x);
        "circle_overright" (a: Circle, b: Circle) => le(b.low()?.x, a.low()?.x);
        "circle_overbelow" (a: Circle, b: Circle) => le(a.high()?.y, b.high()?.y);
        "circle_overabove" (a: Circle, b: Circle) => le(b.low()?.y, a.low()?.y);
        "circle_eq" (a: Circle, b: Circle) => eq(a.area()?, b.area()?);
        "circle_ne" (a: Circle, b: Circle) => ne(a.area()?, b.area()?);
        "circle_lt" (a: Circle, b: Circle) => lt(a.area()?, b.area()?);
        "circle_le" (a: Circle, b: Circle) => le(a.area()?, b.area()?);
        "circle_gt" (a: Circle, b: Circle) => lt(b.area()?, a.area()?);
        "circle_ge" (a: Circle, b: Circle) => le(b.area()?, a.area()?);

        "circle_contain_pt" (it: Circle, point: Point) => it.center.distance(point)? <= it.radius;
        "pt_contained_circle" (point: Point, it: Circle) => it.center.distance(point)? <= it.radius;
        "circle_distance" (a: Circle, b: Circle) => gap(a.center.distance(b.center)?, add(a.radius, b.radius)?);
        "dist_pc" (point: Point, it: Circle) => gap(point.distance(it.center)?, it.radius);
        "dist_cpoint" (it: Circle, point: Point) => gap(point.distance(it.center)?, it.radius);
        "dist_cpoly" (it: Circle, polygon: Polygon) => gap(polygon.distance(it.center)?, it.radius);
        "dist_polyc" (polygon: Polygon, it: Circle) => gap(polygon.distance(it.center)?, it.radius);
    }
}

fn gap(from_center: f64, radius: f64) -> Result<f64> {
    sub(from_center, radius).map(|it| it.clamp(0.0, f64::INFINITY))
}

fn mean_circle(points: &[Point]) -> Result<Circle> {
    let count = points.len() as f64;
    let center =
        points.iter().try_fold(Point::from([0.0; 2]), |sum, it| sum.plus(*it))?.shrunk(count)?;
    let distances = points.iter().try_fold(0.0, |sum, it| add(sum, it.distance(center)?))?;
    Ok(Circle { center, radius: div(distances, count)? })
}

impl Circle {
    fn area(self) -> Result<f64> {
        (checked(self.radius) * self.radius * PI).0
    }

    fn high(self) -> Result<Point> {
        self.center.plus([self.radius; 2].into())
    }

    fn low(self) -> Result<Point> {
        self.center.minus([self.radius; 2].into())
    }

    fn polygon(self, env: &Env, count: i32) -> Result<Polygon> {
        if is_zero(self.radius) {
            return Err(error!("0A000", "cannot convert circle with radius zero to polygon"));
        }
        if count < 2 {
            return Err(error!("22023", "must request at least 2 points"));
        }
        check_size(count as usize * POINT_BYTES)?;
        let corners = (0..count).map(|index| {
            env.check_cancelled()?;
            let angle = TAU / f64::from(count) * f64::from(index);
            let (x, y) = (checked(self.radius) * angle.cos(), checked(self.radius) * angle.sin());
            Point::at(checked(self.center.x) - x, checked(self.center.y) + y)
        });
        corners.collect::<Result<_>>().map(Polygon::new)
    }
}

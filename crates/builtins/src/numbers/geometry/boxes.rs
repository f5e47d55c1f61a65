//! Boxes.

use pgsluice_datum::prelude::*;

use super::measure::{Nearest, any, checked, eq, le, lt, max, min};
use super::{Line, Point, Rectangle, Segment};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "points_box" (a: Point, b: Point) => Segment(a, b).bounds();
        "point_box" (point: Point) => Rectangle { high: point, low: point };
        "box_diagonal" (it: Rectangle) => Segment(it.high, it.low);
        "box_center" (it: Rectangle) => it.center();
        "box_width" (it: Rectangle) => (checked(it.high.x) - it.low.x).0;
        "box_height" (it: Rectangle) => (checked(it.high.y) - it.low.y).0;
        "box_area" (it: Rectangle) => it.area();
        "box_add" (it: Rectangle, by: Point) => Rectangle { high: it.high.plus(by)?, low: it.low.plus(by)? };
        "box_sub" (it: Rectangle, by: Point) => Rectangle { high: it.high.minus(by)?, low: it.low.minus(by)? };
        "box_mul" (it: Rectangle, by: Point) => Segment(it.high.times(by)?, it.low.times(by)?).bounds();
        "box_div" (it: Rectangle, by: Point) => Segment(it.high.over(by)?, it.low.over(by)?).bounds();
        "boxes_bound_box" (a: Rectangle, b: Rectangle) => a.union(b);
        "box_intersect" (a: Rectangle, b: Rectangle) => a.overlaps(b)
            .then(|| Rectangle { high: each(min, a.high, b.high), low: each(max, a.low, b.low) });
        "box_distance" (a: Rectangle, b: Rectangle) => a.center()?.distance(b.center()?);

        "box_same" (a: Rectangle, b: Rectangle) => a.high.is_same(b.high) && a.low.is_same(b.low);
        "box_overlap" (a: Rectangle, b: Rectangle) => a.overlaps(b);
        "box_contain" (a: Rectangle, b: Rectangle) => a.encloses(b);
        "box_contained" (a: Rectangle, b: Rectangle) => b.encloses(a);
        "box_left" (a: Rectangle, b: Rectangle) => lt(a.high.x, b.low.x);
        "box_right" (a: Rectangle, b: Rectangle) => lt(b.high.x, a.low.x);
        "box_below" (a: Rectangle, b: Rectangle) => lt(a.high.y, b.low.y);
        "box_above" (a: Rectangle, b: Rectangle) => lt(b.high.y, a.low.y);
        "box_overleft" (a: Rectangle, b: Rectangle) => le(a.high.x, b.high.x);
        "box_overright" (a: Rectangle, b: Rectangle) => le(b.low.x, a.low.x);
        "box_overbelow" (a: Rectangle, b: Rectangle) => le(a.high.y, b.high.y);
        "box_overabove" (a: Rectangle, b: Rectangle) => le(b.low.y, a.low.y);
        "box_below_eq" (a: Rectangle, b: Rectangle) => le(a.high.y, b.low.y);
        "box_above_eq" (a: Rectangle, b: Rectangle) => le(b.high.y, a.low.y);
        "box_eq" (a: Rectangle, b: Rectangle) => eq(a.area()?, b.area()?);
        "box_lt" (a: Rectangle, b: Rectangle) => lt(a.area()?, b.area()?);
        "box_le" (a: Rectangle, b: Rectangle) => le(a.area()?, b.area()?);
        "box_gt" (a: Rectangle, b: Rectangle) => lt(b.area()?, a.area()?);
        "box_ge" (a: Rectangle, b: Rectangle) => le(b.area()?, a.area()?);

        "on_pb" (point: Point, it: Rectangle) => it.contains(point);
        "box_contain_pt" (it: Rectangle, point: Point) => it.contains(point);
        "on_sb" (segment: Segment, it: Rectangle) => it.contains(segment.0) && it.contains(segment.1);
        "inter_sb" (segment: Segment, it: Rectangle) => it.meets(segment);
        "inter_lb" (line: Line, it: Rectangle) =>
            any(it.sides(), |side| Ok(side.line_crossing(line)?.is_some()));
        "dist_pb" (point: Point, it: Rectangle) => it.nearest_to(point)?.distance;
        "dist_bp" (it: Rectangle, point: Point) => it.nearest_to(point)?.distance;
        "dist_sb" (segment: Segment, it: Rectangle) => it.nearest_to_segment(segment)?.distance;
        "dist_bs" (it: Rectangle, segment: Segment) => it.nearest_to_segment(segment)?.distance;
        "close_pb" (point: Point, it: Rectangle) => it.nearest_to(point)?.defined_point();
        "close_sb" (segment: Segment, it: Rectangle) => it.nearest_to_segment(segment)?.defined_point();
    }
}

fn each(choose: fn(f64, f64) -> f64, a: Point, b: Point) -> Point {
    Point { x: choose(a.x, b.x), y: choose(a.y, b.y) }
}

impl Segment {
    pub fn bounds(self) -> Rectangle {
        Rectangle { high: each(max, self.1, self.0), low: each(min, self.0, self.1) }
    }
}

impl Rectangle {
    pub fn center(self) -> Result<Point> {
        self.high.midpoint(self.low)
    }

    fn area(self) -> Result<f64> {
        self.high.minus(self.low).and_then(|size| (checked(size.x) * size.y).0)
    }

    pub fn union(self, other: Self) -> Self {
        Self { high: each(max, self.high, other.high), low: each(min, self.low, other.low) }
    }

    pub fn overlaps(self, other: Self) -> bool {
        is_behind(self.low, other.high) && is_behind(other.low, self.high)
    }

    pub fn encloses(self, other: Self) -> bool {
        is_behind(other.high, self.high) && is_behind(self.low, other.low)
    }

    fn contains(self, point: Point) -> bool {
        (self.low.x..=self.high.x).contains(&point.x)
            && (self.low.y..=self.high.y).contains(&point.y)
    }

    /// Clockwise from the lowest.
    pub fn corners(self) -> [Point; 4] {
        let Self { high, low } = self;
        [low, Point { y: high.y, ..low }, high, Point { y: low.y, ..high }]
    }

    fn sides(self) -> [Segment; 4] {
        let [low, upper_left, high, lower_right] = self.corners();
        [(low, upper_left), (high, upper_left), (low, lower_right), (high, lower_right)]
            .map(|(from, to)| Segment(from, to))
    }

    fn meets(self, segment: Segment) -> Result<bool> {
        Ok(segment.bounds().overlaps(self)
            && (self.contains(segment.0)
                || self.contains(segment.1)
                || any(self.sides(), |side| Ok(side.crossing(segment)?.is_some()))?))
    }

    fn nearest_on_sides(self, on_side: impl Fn(Segment) -> Result<Nearest>) -> Result<Nearest> {
        let [first, others @ ..] = self.sides().map(on_side);
        others.into_iter().try_fold(first?, |best, next| Ok(best.or_nearer(next?)))
    }

    fn nearest_to(self, point: Point) -> Result<Nearest> {
        if self.contains(point) {
            return Ok(Nearest::touching(point));
        }
        self.nearest_on_sides(|side| side.nearest_to(point))
    }

    fn nearest_to_segment(self, segment: Segment) -> Result<Nearest> {
        if self.meets(segment)? {
            return Ok(Nearest::touching(segment.nearest_to(self.center()?)?.point));
        }
        self.nearest_on_sides(|side| side.nearest_to_segment(segment))
    }
}

fn is_behind(a: Point, b: Point) -> bool {
    le(a.x, b.x) && le(a.y, b.y)
}

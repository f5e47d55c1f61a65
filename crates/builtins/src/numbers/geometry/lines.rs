//! Lines and segments.

use pgsluice_datum::prelude::*;

use super::forms::ONE_POINT;
use super::measure::{Nearest, checked, eq, hypotenuse, is_zero, le, lt, same_if_nan};
use super::{Line, Point, Segment};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "line_construct_pp" (a: Point, b: Point) =>
            if a.is_same(b) { Err(error!("22023", "{ONE_POINT}")) } else { Segment(a, b).line() };
        "line_vertical" (line: Line) => is_zero(line.b);
        "line_horizontal" (line: Line) => is_zero(line.a);
        "line_interpt" (a: Line, b: Line) => a.crossing(b);
        "line_intersect" (a: Line, b: Line) => a.crossing(b)?.is_some();
        "line_parallel" (a: Line, b: Line) => a.crossing(b)?.is_none();
        "line_perp" (a: Line, b: Line) => a.is_perpendicular(b);
        "line_eq" (a: Line, b: Line) => a.is_same(b);
        "line_distance" (a: Line, b: Line) => a.distance(b);
        "on_pl" (point: Point, line: Line) => line.contains(point);
        "on_sl" (it: Segment, line: Line) => line.contains(it.0)? && line.contains(it.1)?;
        "dist_pl" (point: Point, line: Line) => line.nearest_to(point)?.distance;
        "dist_lp" (line: Line, point: Point) => line.nearest_to(point)?.distance;
        "close_pl" (point: Point, line: Line) => line.nearest_to(point)?.defined_point();

        "lseg_construct" (a: Point, b: Point) => Segment(a, b);
        "lseg_length" (it: Segment) => it.length();
        "lseg_center" (it: Segment) => it.0.midpoint(it.1);
        "lseg_vertical" (it: Segment) => eq(it.0.x, it.1.x);
        "lseg_horizontal" (it: Segment) => eq(it.0.y, it.1.y);
        "lseg_interpt" (a: Segment, b: Segment) => a.crossing(b);
        "lseg_intersect" (a: Segment, b: Segment) => a.crossing(b)?.is_some();
        "lseg_parallel" (a: Segment, b: Segment) => eq(a.slope()?, b.slope()?);
        "lseg_perp" (a: Segment, b: Segment) => eq(a.slope()?, b.normal_slope()?);
        "lseg_eq" (a: Segment, b: Segment) => a.0.is_same(b.0) && a.1.is_same(b.1);
        "lseg_ne" (a: Segment, b: Segment) => !a.0.is_same(b.0) || !a.1.is_same(b.1);
        "lseg_lt" (a: Segment, b: Segment) => lt(a.length()?, b.length()?);
        "lseg_le" (a: Segment, b: Segment) => le(a.length()?, b.length()?);
        "lseg_gt" (a: Segment, b: Segment) => lt(b.length()?, a.length()?);
        "lseg_ge" (a: Segment, b: Segment) => le(b.length()?, a.length()?);
        "lseg_distance" (a: Segment, b: Segment) => a.nearest_to_segment(b)?.distance;
        "on_ps" (point: Point, it: Segment) => it.contains(point);
        "inter_sl" (it: Segment, line: Line) => it.line_crossing(line)?.is_some();
        "dist_ps" (point: Point, it: Segment) => it.nearest_to(point)?.distance;
        "dist_sp" (it: Segment, point: Point) => it.nearest_to(point)?.distance;
        "dist_sl" (it: Segment, line: Line) => it.nearest_to_line(line)?.distance;
        "dist_ls" (line: Line, it: Segment) => it.nearest_to_line(line)?.distance;
        "close_ps" (point: Point, it: Segment) => it.nearest_to(point)?.defined_point();
        "close_lseg" (a: Segment, b: Segment) =>
            if a.slope()? == b.slope()? { None } else { b.nearest_to_segment(a)?.defined_point() };
        "close_ls" (line: Line, it: Segment) =>
            if it.slope()? == line.slope()? { None } else { it.nearest_to_line(line)?.defined_point() };
    }
}

impl Line {
    fn through(point: Point, slope: f64) -> Result<Self> {
        Ok(Self::from(match slope {
            _ if slope.is_infinite() => [-1.0, 0.0, point.x],
            0.0 => [0.0, -1.0, point.y],
            _ => [slope, -1.0, (checked(point.y) - checked(slope) * point.x + 0.0).0?],
        }))
    }

    fn slope(self) -> Result<f64> {
        match (is_zero(self.a), is_zero(self.b)) {
            (true, _) => Ok(0.0),
            (_, true) => Ok(f64::INFINITY),
            _ => (checked(self.a) / -self.b).0,
        }
    }

    fn normal_slope(self) -> Result<f64> {
        match (is_zero(self.a), is_zero(self.b)) {
            (true, _) => Ok(f64::INFINITY),
            (_, true) => Ok(0.0),
            _ => (checked(self.b) / self.a).0,
        }
    }

    fn contains(self, point: Point) -> Result<bool> {
        (checked(self.a) * point.x + checked(self.b) * point.y + self.c).0.map(is_zero)
    }

    fn is_perpendicular(self, other: Self) -> Result<bool> {
        let pairs = [(self.a, other.b), (other.a, self.b), (self.b, other.a), (other.b, self.a)];
        match pairs.into_iter().find(|(coefficient, _)| is_zero(*coefficient)) {
            Some((_, opposite)) => Ok(is_zero(opposite)),
            None => Ok(eq((checked(self.a) * other.a / (checked(self.b) * other.b)).0?, -1.0)),
        }
    }

    fn is_same(self, other: Self) -> Result<bool> {
        if let Some(is_same) = same_if_nan(self.floats(), other.floats()) {
            return Ok(is_same);
        }
        let pairs = [(self.a, other.a), (self.b, other.b), (self.c, other.c)];
        let (ours, theirs) = pairs.into_iter().find(|it| !is_zero(it.1)).unwrap_or((1.0, 1.0));
        let ratio = (checked(ours) / theirs).0?;
        pairs
            .into_iter()
            .try_fold(true, |all, (ours, theirs)| Ok(all && eq(ours, (checked(ratio) * theirs).0?)))
    }

    fn distance(self, other: Self) -> Result<f64> {
        if self.crossing(other)?.is_some() {
            return Ok(0.0);
        }
        let counts = |it: f64| !is_zero(it) && !it.is_nan();
        let pairs = [(self.a, other.a), (self.b, other.b)];
        let (ours, theirs) =
            pairs.into_iter().find(|it| counts(it.0) && counts(it.1)).unwrap_or((1.0, 1.0));
        let gap = (checked(self.c) - checked(ours) / theirs * other.c).0?;
        (checked(gap.abs()) / hypotenuse(self.a, self.b)?).0
    }

    fn crossing(self, other: Self) -> Result<Option<Point>> {
        let (Self { a, b, c }, other) = if is_zero(self.b) { (other, self) } else { (self, other) };
        if is_zero(b) || eq(other.a, (checked(other.b) / b * a).0?) {
            return Ok(None);
        }
        let determinant = checked(a) * other.b - checked(other.a) * b;
        let x = ((checked(b) * other.c - checked(other.b) * c) / determinant).0?;
        // Adding zero takes the sign from a negative one.
        Point::at(checked(x) + 0.0, (checked(a) * x + c) / -b + 0.0).map(Some)
    }

    fn nearest_to(self, point: Point) -> Result<Nearest> {
        Ok(match Self::through(point, self.normal_slope()?)?.crossing(self)? {
            Some(foot) => Nearest { point: foot, distance: foot.distance(point)? },
            None => Nearest { point, distance: f64::NAN },
        })
    }
}

impl Segment {
    pub fn length(self) -> Result<f64> {
        self.0.distance(self.1)
    }

    fn slope(self) -> Result<f64> {
        self.0.slope(self.1)
    }

    fn normal_slope(self) -> Result<f64> {
        let Self(from, to) = self;
        match (eq(from.x, to.x), eq(from.y, to.y)) {
            (true, _) => Ok(0.0),
            (_, true) => Ok(f64::INFINITY),
            _ => ((checked(from.x) - to.x) / (checked(to.y) - from.y)).0,
        }
    }

    pub fn line(self) -> Result<Line> {
        Line::through(self.0, self.slope()?)
    }

    pub fn contains(self, point: Point) -> Result<bool> {
        Ok(eq(point.distance(self.0)? + point.distance(self.1)?, self.length()?))
    }

    fn keep_own(self, point: Option<Point>) -> Result<Option<Point>> {
        point.map_or(Ok(None), |it| Ok(self.contains(it)?.then_some(it)))
    }

    /// A crossing near an end is taken to be that end.
    pub fn line_crossing(self, line: Line) -> Result<Option<Point>> {
        let crossing = self.keep_own(self.line()?.crossing(line)?)?;
        Ok(crossing
            .map(|it| [self.0, self.1].into_iter().find(|end| end.is_same(it)).unwrap_or(it)))
    }

    pub fn crossing(self, other: Self) -> Result<Option<Point>> {
        other.keep_own(self.line_crossing(other.line()?)?)
    }

    fn nearest_to_line(self, line: Line) -> Result<Nearest> {
        if let Some(crossing) = self.line_crossing(line)? {
            return Ok(Nearest::touching(crossing));
        }
        let end = |point| line.nearest_to(point).map(|it| Nearest { point, ..it });
        let (first, second) = (end(self.0)?, end(self.1)?);
        Ok(if first.distance < second.distance { first } else { second })
    }

    pub fn nearest_to(self, other: Point) -> Result<Nearest> {
        let point = self.nearest_to_line(Line::through(other, self.normal_slope()?)?)?.point;
        Ok(Nearest { point, distance: point.distance(other)? })
    }

    pub fn nearest_to_segment(self, other: Self) -> Result<Nearest> {
        if let Some(crossing) = self.crossing(other)? {
            return Ok(Nearest::touching(crossing));
        }
        let end = |point| other.nearest_to(point).map(|it| Nearest { point, ..it });
        let rivals = [self.nearest_to(other.1)?, end(self.0)?, end(self.1)?];
        Ok(rivals.into_iter().fold(self.nearest_to(other.0)?, Nearest::or_nearer))
    }
}

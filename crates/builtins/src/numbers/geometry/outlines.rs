//! Paths and polygons.

use pgsluice_datum::prelude::*;

use super::measure::{Nearest, any, checked, is_zero, le, lt};
use super::{Path, Point, Polygon, Rectangle, Segment};
use crate::numbers::floats::{add, div};

/// How often a segment may be cut while it is tested against a polygon.
const MAX_CUTS: usize = 5000;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "path_npoints" (path: Path) => path.points.len() as i32;
        "path_isclosed" (path: Path) => path.is_closed;
        "path_isopen" (path: Path) => !path.is_closed;
        "path_close" (path: Path) => Path { is_closed: true, ..path };
        "path_open" (path: Path) => Path { is_closed: false, ..path };
        "path_length" (path: Path) => path.edges().try_fold(0.0, |sum, edge| add(sum, edge.length()?));
        "path_area" (path: Path) => path.is_closed.then(|| path.area());
        "path_n_eq" (a: Path, b: Path) => a.points.len() == b.points.len();
        "path_n_lt" (a: Path, b: Path) => a.points.len() < b.points.len();
        "path_n_le" (a: Path, b: Path) => a.points.len() <= b.points.len();
        "path_n_gt" (a: Path, b: Path) => a.points.len() > b.points.len();
        "path_n_ge" (a: Path, b: Path) => a.points.len() >= b.points.len();
        "path_add" (a: Path, b: Path) =>
            (!a.is_closed && !b.is_closed).then(|| Path { points: [a.points, b.points].concat(), ..a });
        "path_add_pt" (path: Path, by: Point) => path.map(|it| it.plus(by));
        "path_sub_pt" (path: Path, by: Point) => path.map(|it| it.minus(by));
        "path_mul_pt" (path: Path, by: Point) => path.map(|it| it.times(by));
        "path_div_pt" (path: Path, by: Point) => path.map(|it| it.over(by));
        "path_inter" (a: Path, b: Path) => a.bounds().overlaps(b.bounds()) && a.crosses(call, &b)?;
        "path_distance" (a: Path, b: Path) => a.distance_to_path(call, &b);
        "dist_ppath" (point: Point, path: Path) => distance(path.edges(), point);
        "dist_pathp" (path: Path, point: Point) => distance(path.edges(), point);
        "on_ppath" (point: Point, path: Path) =>
            if path.is_closed { path.surrounds(point) } else { any(path.edges(), |it| it.contains(point)) };

        "path_poly" (path: Path) => match path.is_closed {
            true => Ok(Polygon::new(path.points)),
            false => Err(error!("22023", "open path cannot be converted to polygon")),
        };
        "box_poly" (it: Rectangle) => Polygon::new(it.corners().into());
        "poly_path" (it: Polygon) => it.outline;
        "poly_box" (it: Polygon) => it.bounds;
        "poly_npoints" (it: Polygon) => it.outline.points.len() as i32;
        "poly_left" (a: Polygon, b: Polygon) => a.bounds.high.x < b.bounds.low.x;
        "poly_right" (a: Polygon, b: Polygon) => a.bounds.low.x > b.bounds.high.x;
        "poly_below" (a: Polygon, b: Polygon) => a.bounds.high.y < b.bounds.low.y;
        "poly_above" (a: Polygon, b: Polygon) => a.bounds.low.y > b.bounds.high.y;
        "poly_overleft" (a: Polygon, b: Polygon) => a.bounds.high.x <= b.bounds.high.x;
        "poly_overright" (a: Polygon, b: Polygon) => a.bounds.low.x >= b.bounds.low.x;
        "poly_overbelow" (a: Polygon, b: Polygon) => a.bounds.high.y <= b.bounds.high.y;
        "poly_overabove" (a: Polygon, b: Polygon) => a.bounds.low.y >= b.bounds.low.y;
        "poly_same" (a: Polygon, b: Polygon) => is_same_ring(call, &a.outline.points, &b.outline.points);
        "poly_overlap" (a: Polygon, b: Polygon) => a.overlaps(call, &b);
        "poly_contain" (a: Polygon, b: Polygon) => a.encloses(call, &b);
        "poly_contained" (a: Polygon, b: Polygon) => b.encloses(call, &a);
        "poly_contain_pt" (it: Polygon, point: Point) => it.outline.surrounds(point);
        "pt_contained_poly" (point: Point, it: Polygon) => it.outline.surrounds(point);
        "dist_ppoly" (point: Point, it: Polygon) => it.distance(point);
        "dist_polyp" (it: Polygon, point: Point) => it.distance(point);
        "poly_distance" (a: Polygon, b: Polygon) =>
            if a.overlaps(call, &b)? { Some(0.0) } else { a.outline.distance_to_path(call, &b.outline)? };
    }
}

fn distance(edges: impl Iterator<Item = Segment>, point: Point) -> Result<f64> {
    Ok(Nearest::among(edges.map(|it| it.nearest_to(point)))?.map_or(0.0, |it| it.distance))
}

/// From any start, and in either direction.
fn is_same_ring(env: &Env, a: &[Point], b: &[Point]) -> Result<bool> {
    let count = a.len();
    let matches = |start: usize, step: usize| {
        a.iter().enumerate().all(|(at, it)| it.is_same(b[(start + at * step) % count]))
    };
    let starts = if count == b.len() { 0..count } else { 0..0 };
    any(starts, |it| env.check_cancelled().map(|()| matches(it, 1) || matches(it, count - 1)))
}

/// The half turns that an edge makes across the positive x axis. None if it meets the origin.
fn half_turns(Segment(from, to): Segment) -> Result<Option<i64>> {
    let (is_positive, is_negative) = (|it| lt(0.0, it), |it| lt(it, 0.0));
    let direction = if is_positive(to.y) { 1 } else { -1 };
    let is_on_far_side = |it| if is_positive(to.y) { is_positive(it) } else { is_negative(it) };
    Ok(match (is_zero(from.y), is_zero(to.y)) {
        (_, true) if is_zero(to.x) => None,
        (true, true) => {
            (if is_positive(to.x) { is_positive(from.x) } else { is_negative(from.x) }).then_some(0)
        }
        (false, true) => {
            Some(i64::from(is_positive(to.x)) * if is_negative(from.y) { 1 } else { -1 })
        }
        (true, false) => Some(if is_negative(from.x) { 0 } else { direction }),
        _ if is_on_far_side(from.y) || is_negative(to.x) && le(from.x, 0.0) => Some(0),
        _ if le(0.0, to.x) && is_positive(from.x) => Some(2 * direction),
        _ => {
            let cross = ((checked(to.x) - from.x) * to.y - (checked(to.y) - from.y) * to.x).0?;
            (!is_zero(cross)).then(|| if is_on_far_side(cross) { 0 } else { 2 * direction })
        }
    })
}

impl Path {
    /// The one that ends at this point.
    fn edge(&self, end: usize) -> Segment {
        Segment(self.points[end.checked_sub(1).unwrap_or(self.points.len() - 1)], self.points[end])
    }

    fn edges(&self) -> impl Iterator<Item = Segment> {
        (usize::from(!self.is_closed)..self.points.len()).map(|end| self.edge(end))
    }

    fn edge_pairs<'a>(
        &'a self,
        env: &'a Env,
        other: &'a Self,
    ) -> impl Iterator<Item = Result<(Segment, Segment)>> {
        self.edges()
            .flat_map(move |a| other.edges().map(move |b| env.check_cancelled().map(|()| (a, b))))
    }

    fn map(self, change: impl Fn(Point) -> Result<Point>) -> Result<Self> {
        Ok(Self { points: self.points.into_iter().map(change).collect::<Result<_>>()?, ..self })
    }

    fn bounds(&self) -> Rectangle {
        let around = |point: &Point| Rectangle { high: *point, low: *point };
        self.points.iter().fold(around(&self.points[0]), |bounds, it| around(it).union(bounds))
    }

    fn area(&self) -> Result<f64> {
        let twice =
            self.edges().skip(1).chain([self.edge(0)]).fold(checked(0.0), |sum, Segment(a, b)| {
                sum + checked(a.x) * b.y - checked(a.y) * b.x
            });
        div(twice.0?.abs(), 2.0)
    }

    fn crosses(&self, env: &Env, other: &Self) -> Result<bool> {
        any(self.edge_pairs(env, other), |pair| {
            Ok(pair.and_then(|(a, b)| a.crossing(b))?.is_some())
        })
    }

    fn distance_to_path(&self, env: &Env, other: &Self) -> Result<Option<f64>> {
        let pairs = self.edge_pairs(env, other);
        Ok(Nearest::among(pairs.map(|it| it.and_then(|(a, b)| a.nearest_to_segment(b))))?
            .map(|it| it.distance))
    }

    /// Whether a closed path winds around the point, or runs through it.
    fn surrounds(&self, point: Point) -> Result<bool> {
        let mut winding = 0;
        for Segment(from, to) in self.edges() {
            match half_turns(Segment(from.minus(point)?, to.minus(point)?))? {
                Some(turns) => winding += turns,
                None => return Ok(true),
            }
        }
        Ok(winding != 0)
    }

    /// Whether a closed path holds all of a segment, which no edge before `first_edge` cuts. The segment
    /// is cut where it meets the others, and each piece goes by its middle.
    fn holds(&self, env: &Env, segment: Segment, first_edge: usize, cuts: usize) -> Result<bool> {
        if cuts > MAX_CUTS {
            return Err(error!("54001", "stack depth limit exceeded"));
        }
        let mut is_cut = false;
        for at in first_edge..self.points.len() {
            env.check_cancelled()?;
            let (edge, Segment(a, b)) = (self.edge(at), segment);
            let pieces = match (edge.contains(a)?, edge.contains(b)?) {
                (true, true) => return Ok(true),
                (true, false) => [overhang(edge, a, b)?, None],
                (false, true) => [overhang(edge, b, a)?, None],
                (false, false) => {
                    let crossing = segment.crossing(edge)?;
                    is_cut |= crossing.is_some();
                    [a, b].map(|end| crossing.map(|it| Segment(end, it)))
                }
            };
            let sticks_out = |piece| {
                pgsluice_tree::with_stack(|| self.holds(env, piece, at + 1, cuts + 1).map(|it| !it))
            };
            if any(pieces.into_iter().flatten(), sticks_out)? {
                return Ok(false);
            }
        }
        Ok(is_cut || self.surrounds(segment.0.midpoint(segment.1)?)?)
    }
}

/// The part of a segment that goes on beyond an edge, if it starts on the edge and runs along it.
fn overhang(edge: Segment, start: Point, end: Point) -> Result<Option<Segment>> {
    let corners = match edge {
        Segment(from, to) if start.is_same(from) => [to, to],
        Segment(from, to) if start.is_same(to) => [from, from],
        Segment(from, to) => [from, to],
    };
    for corner in corners {
        if Segment(start, end).contains(corner)? {
            return Ok(Some(Segment(end, corner)));
        }
    }
    Ok(None)
}

impl Polygon {
    /// There is at least one.
    pub fn new(points: Vec<Point>) -> Self {
        let outline = Path { points, is_closed: true };
        Self { bounds: outline.bounds(), outline }
    }

    pub fn distance(&self, point: Point) -> Result<f64> {
        if self.outline.surrounds(point)? {
            return Ok(0.0);
        }
        let Segment(last, first) = self.outline.edge(0);
        distance([Segment(first, last)].into_iter().chain(self.outline.edges().skip(1)), point)
    }

    fn overlaps(&self, env: &Env, other: &Self) -> Result<bool> {
        let (a, b) = (&self.outline, &other.outline);
        Ok(self.bounds.overlaps(other.bounds)
            && (a.crosses(env, b)? || b.surrounds(a.points[0])? || a.surrounds(b.points[0])?))
    }

    fn encloses(&self, env: &Env, other: &Self) -> Result<bool> {
        Ok(self.bounds.encloses(other.bounds)
            && !any(other.outline.edges(), |edge| Ok(!self.outline.holds(env, edge, 0, 0)?))?)
    }
}

//! The geometric types.
//!
//! Comparisons allow for a small error, so the order of the arithmetic can decide a result. It is the
//! server's.

mod boxes;
mod circles;
mod forms;
mod lines;
mod measure;
mod outlines;
mod points;
mod stored;

use pgsluice_datum::Kernels;

pub(super) fn register(kernels: &mut Kernels) {
    boxes::register(kernels);
    circles::register(kernels);
    forms::register(kernels);
    lines::register(kernels);
    outlines::register(kernels);
    points::register(kernels);
}

#[derive(Clone, Copy)]
struct Point {
    x: f64,
    y: f64,
}

#[derive(Clone, Copy)]
struct Segment(Point, Point);

/// Where `a x + b y + c` is zero.
#[derive(Clone, Copy)]
struct Line {
    a: f64,
    b: f64,
    c: f64,
}

/// A `box`.
#[derive(Clone, Copy)]
struct Rectangle {
    high: Point,
    low: Point,
}

#[derive(Clone, Copy)]
struct Circle {
    center: Point,
    radius: f64,
}

/// It has at least one point.
struct Path {
    points: Vec<Point>,
    is_closed: bool,
}

struct Polygon {
    /// Closed.
    outline: Path,
    bounds: Rectangle,
}

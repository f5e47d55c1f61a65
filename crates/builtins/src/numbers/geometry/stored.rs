//! Shapes from and to their stored bytes.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Argument, Returned};

use super::{Circle, Line, Path, Point, Polygon, Rectangle, Segment};

pub(super) const POINT_BYTES: usize = 16;

fn damaged() -> Error {
    Error::damaged("a geometric value is invalid")
}

fn floats<const N: usize>(bytes: &[u8]) -> Result<[f64; N]> {
    let words: [[u8; 8]; N] = bytes.as_chunks().0.try_into().map_err(|_| damaged())?;
    Ok(words.map(f64::from_le_bytes))
}

macro_rules! fixed_shapes {
    ($($shape:ident $count:literal: [$($name:ident),*] <=> $form:tt;)*) => {$(
        impl From<[f64; $count]> for $shape {
            fn from([$($name),*]: [f64; $count]) -> Self {
                $shape $form
            }
        }

        impl $shape {
            pub(super) fn floats(self) -> [f64; $count] {
                let $shape $form = self;
                [$($name),*]
            }
        }

        impl Argument<'_> for $shape {
            fn read(_: &Call<'_>, datum: &Datum) -> Result<Self> {
                floats(datum.bytes()?).map(Self::from)
            }
        }

        impl Returned for $shape {
            fn give(self, call: &Call<'_>) -> Result<Datum> {
                self.floats().map(f64::to_le_bytes).as_flattened().give(call)
            }
        }
    )*};
}

fixed_shapes! {
    Point 2: [x, y] <=> { x, y };
    Line 3: [a, b, c] <=> { a, b, c };
    Circle 3: [x, y, radius] <=> { center: Point { x, y }, radius };
    Segment 4: [a, b, c, d] <=> (Point { x: a, y: b }, Point { x: c, y: d });
    Rectangle 4: [a, b, c, d] <=> { high: Point { x: a, y: b }, low: Point { x: c, y: d } };
}

/// A count of points, a header of `N` bytes, and the points.
fn read_points<const N: usize>(datum: &Datum) -> Result<(&[u8; N], Vec<Point>)> {
    let (count, rest) = datum.bytes()?.split_first_chunk().ok_or_else(damaged)?;
    let (header, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
    if rest.is_empty() || rest.len() != u32::from_le_bytes(*count) as usize * POINT_BYTES {
        return Err(damaged());
    }
    let points = rest.chunks(POINT_BYTES).map(|it| floats(it).map(Point::from));
    Ok((header, points.collect::<Result<_>>()?))
}

fn write_points(header: &[u8], points: &[Point]) -> Vec<u8> {
    let mut bytes = [&(points.len() as u32).to_le_bytes(), header].concat();
    bytes.extend(points.iter().flat_map(|it| it.floats()).flat_map(f64::to_le_bytes));
    bytes
}

impl Argument<'_> for Path {
    fn read(_: &Call<'_>, datum: &Datum) -> Result<Self> {
        read_points::<8>(datum).map(|(header, points)| Self { points, is_closed: header[0] != 0 })
    }
}

impl Returned for Path {
    fn give(self, call: &Call<'_>) -> Result<Datum> {
        write_points(&u64::from(self.is_closed).to_le_bytes(), &self.points).give(call)
    }
}

impl Argument<'_> for Polygon {
    fn read(_: &Call<'_>, datum: &Datum) -> Result<Self> {
        let (bounds, points) = read_points::<32>(datum)?;
        Ok(Self { outline: Path { points, is_closed: true }, bounds: floats(bounds)?.into() })
    }
}

impl Returned for Polygon {
    fn give(self, call: &Call<'_>) -> Result<Datum> {
        let bounds = self.bounds.floats().map(f64::to_le_bytes);
        write_points(bounds.as_flattened(), &self.outline.points).give(call)
    }
}

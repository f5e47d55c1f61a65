//! Shapes from and to their text and the wire's binary form.

use pgsluice_datum::prelude::*;
use pgsluice_values::Type;

use super::measure::is_zero;
use super::stored::POINT_BYTES;
use super::{Circle, Line, Path, Point, Polygon, Rectangle, Segment};
use crate::numbers::binary::{check_length, exactly};
use crate::numbers::floats::Style;
use crate::numbers::input::leading_float;
use crate::numbers::{invalid_syntax, is_space};

const NO_DIRECTION: &str = "invalid line specification: A and B cannot both be zero";
pub(super) const ONE_POINT: &str = "invalid line specification: must be two distinct points";

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "point_in" (text: &str) => Parser::whole("point", text, Parser::point);
        "lseg_in" (text: &str) => Parser::whole("lseg", text, |it| it.segment(true));
        "box_in" (text: &str) => Parser::whole("box", text, |it| it.segment(false))?.bounds();
        "line_in" (text: &str) => parse_line(text);
        "circle_in" (text: &str) => Parser::whole("circle", text, Parser::circle);
        "path_in" (text: &str) => Parser::whole("path", text, Parser::path);
        "poly_in" (text: &str) => Polygon::new(Parser::whole("polygon", text, |it| it.all_points(false))?.points);

        "point_out" (point: Point) => show_points(call, &[point]);
        "lseg_out" (it: Segment) => format!("[{}]", show_points(call, &[it.0, it.1])?);
        "box_out" (it: Rectangle) => show_points(call, &[it.high, it.low]);
        "line_out" (line: Line) => format!("{{{}}}", show(call, &line.floats())?);
        "circle_out" (it: Circle) => format!("<{},{}>", show_points(call, &[it.center])?, show(call, &[it.radius])?);
        "path_out" (path: Path) => show_path(call, &path);
        "poly_out" (polygon: Polygon) => show_path(call, &polygon.outline);

        "point_send" | "lseg_send" | "box_send" | "line_send" | "circle_send" (stored: &[u8]) =>
            stored.chunks(8).flat_map(|float| float.iter().rev().copied()).collect::<Vec<_>>();
        "path_send" (path: Path) => send_points(vec![path.is_closed.into()], &path.points);
        "poly_send" (polygon: Polygon) => send_points(Vec::new(), &polygon.outline.points);

        "point_recv" (bytes: &[u8]) => receive(bytes).map(Point::from);
        "lseg_recv" (bytes: &[u8]) => receive(bytes).map(Segment::from);
        "box_recv" (bytes: &[u8]) => Segment::from(receive(bytes)?).bounds();
        "line_recv" (bytes: &[u8]) =>
            with_direction(receive(bytes)?.into()).ok_or_else(|| error!("22P03", "{NO_DIRECTION}"));
        "circle_recv" (bytes: &[u8]) => match Circle::from(receive(bytes)?) {
            it if it.radius < 0.0 => Err(error!("22P03", "invalid radius in external \"circle\" value")),
            circle => Ok(circle),
        };
        "path_recv" (bytes: &[u8]) => {
            let (flag, rest) = bytes.split_at(bytes.len().min(1));
            Path { is_closed: exactly(flag)? != [0], points: receive_points("path", rest)? }
        };
        "poly_recv" (bytes: &[u8]) => Polygon::new(receive_points("polygon", bytes)?);
    }
}

fn show(env: &Env, floats: &[f64]) -> Result<String> {
    let style = Style::of(env)?;
    Ok(floats
        .iter()
        .map(|it| style.text(*it, &Type::Float8))
        .collect::<Result<Vec<_>>>()?
        .join(","))
}

fn show_points(env: &Env, points: &[Point]) -> Result<String> {
    let mut text = String::new();
    for point in points {
        text.extend([if text.is_empty() { "(" } else { ",(" }, &show(env, &point.floats())?, ")"]);
        check_size(text.len())?;
    }
    Ok(text)
}

fn show_path(env: &Env, path: &Path) -> Result<String> {
    let points = show_points(env, &path.points)?;
    Ok(if path.is_closed { format!("({points})") } else { format!("[{points}]") })
}

fn send_points(mut out: Vec<u8>, points: &[Point]) -> Vec<u8> {
    out.extend((points.len() as u32).to_be_bytes());
    out.extend(points.iter().flat_map(|it| it.floats()).flat_map(f64::to_be_bytes));
    out
}

fn receive<const N: usize>(bytes: &[u8]) -> Result<[f64; N]> {
    check_length(bytes, 8 * N)?;
    Ok(std::array::from_fn(|at| f64::from_be_bytes(bytes.as_chunks().0[at])))
}

fn receive_points(ty: &str, bytes: &[u8]) -> Result<Vec<Point>> {
    let (count, points) = bytes.split_at(bytes.len().min(4));
    let count = u32::from_be_bytes(exactly(count)?) as usize;
    if !(1..i32::MAX as usize / POINT_BYTES).contains(&count) {
        return Err(error!("22P03", "invalid number of points in external \"{ty}\" value"));
    }
    check_length(points, count * POINT_BYTES)?;
    points.chunks(POINT_BYTES).map(|it| receive(it).map(Point::from)).collect()
}

fn with_direction(line: Line) -> Option<Line> {
    (!is_zero(line.a) || !is_zero(line.b)).then_some(line)
}

fn parse_line(text: &str) -> Result<Line> {
    if text.trim_start_matches(is_space).starts_with('{') {
        let line = Parser::whole("line", text, Parser::coefficients)?;
        return with_direction(line).ok_or_else(|| error!("22P02", "{NO_DIRECTION}"));
    }
    let segment = Parser::whole("line", text, |it| it.segment(true))?;
    if segment.0.is_same(segment.1) { Err(error!("22P02", "{ONE_POINT}")) } else { segment.line() }
}

struct Parser<'a> {
    ty: &'static str,
    text: &'a str,
    /// It never starts with a space.
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn whole<T>(ty: &'static str, text: &'a str, read: fn(&mut Self) -> Result<T>) -> Result<T> {
        let mut parser = Self { ty, text, rest: text.trim_start_matches(is_space) };
        let shape = read(&mut parser)?;
        parser.require(parser.rest.is_empty()).map(|()| shape)
    }

    fn invalid(&self) -> Error {
        invalid_syntax(self.ty, self.text)
    }

    fn require(&self, condition: bool) -> Result<()> {
        condition.then_some(()).ok_or_else(|| self.invalid())
    }

    fn after(&self, marks: &str) -> Option<&'a str> {
        Some(self.rest.strip_prefix(|it| marks.contains(it))?.trim_start_matches(is_space))
    }

    fn take(&mut self, marks: &str) -> bool {
        self.after(marks).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, marks: &str) -> Result<()> {
        self.take(marks).then_some(()).ok_or_else(|| self.invalid())
    }

    fn opens_twice(&self) -> bool {
        self.after("(").is_some_and(|it| it.starts_with('('))
    }

    fn opens_once(&self) -> bool {
        self.after("(").is_some_and(|it| !it.contains('('))
    }

    fn number(&mut self) -> Result<f64> {
        let (number, rest) = leading_float(self.rest)?.ok_or_else(|| self.invalid())?;
        self.rest = rest;
        Ok(number)
    }

    fn number_after(&mut self, mark: &str) -> Result<f64> {
        self.expect(mark).and_then(|()| self.number())
    }

    fn point(&mut self) -> Result<Point> {
        let is_enclosed = self.take("(");
        let point = Point { x: self.number()?, y: self.number_after(",")? };
        if is_enclosed { self.expect(")").map(|()| point) } else { Ok(point) }
    }

    fn points(&mut self, count: usize, may_be_open: bool) -> Result<Path> {
        let is_open = may_be_open && self.take("[");
        let is_enclosed = is_open || (self.opens_twice() || self.opens_once()) && self.take("(");
        let points = (0..count).map(|_| self.point().inspect(|_| _ = self.take(",")));
        let points = points.collect::<Result<_>>()?;
        if is_enclosed {
            self.expect(if is_open { ")]" } else { ")" })?;
        }
        Ok(Path { points, is_closed: !is_open })
    }

    fn all_points(&mut self, may_be_open: bool) -> Result<Path> {
        let commas = self.rest.matches(',').count();
        self.require(commas % 2 == 1)?;
        check_size(commas / 2 * POINT_BYTES)?;
        self.points(commas.div_ceil(2), may_be_open)
    }

    fn path(&mut self) -> Result<Path> {
        let is_enclosed = self.opens_once() && self.take("(");
        let path = self.all_points(true)?;
        if is_enclosed { self.expect(")").map(|()| path) } else { Ok(path) }
    }

    fn segment(&mut self, may_be_open: bool) -> Result<Segment> {
        self.points(2, may_be_open).map(|path| Segment(path.points[0], path.points[1]))
    }

    fn coefficients(&mut self) -> Result<Line> {
        let line = [self.number_after("{")?, self.number_after(",")?, self.number_after(",")?];
        self.expect("}").map(|()| line.into())
    }

    fn circle(&mut self) -> Result<Circle> {
        let is_enclosed = self.take("<") || self.opens_twice() && self.take("(");
        let center = self.point()?;
        self.take(",");
        let circle = Circle { center, radius: self.number()? };
        self.require(circle.radius >= 0.0 || circle.radius.is_nan())?;
        if is_enclosed { self.expect(")>").map(|()| circle) } else { Ok(circle) }
    }
}

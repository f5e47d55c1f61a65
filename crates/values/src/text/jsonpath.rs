//! `jsonpath`: a header, then items. Each has a kind, the distance to the next step of its path, and
//! those to its operands.

use pgsluice_format::{Malformed, Reader, Version};

use super::json_string::write_string;
use super::{append_format, numeric};
use crate::{Encoding, Result};

const WHAT: &str = "a jsonpath";
const LAX: u32 = 1 << 31;
const MAX_DEPTH: usize = 500;
const LAST: u32 = u32::MAX;

#[derive(Clone, Copy)]
enum Shape {
    Word(&'static str),
    /// A string, after a sign.
    Quoted(&'static str),
    Number,
    Truth,
    /// With how tightly it binds.
    Infix(&'static str, u8),
    Sign(&'static str),
    Around(&'static str, &'static str),
    /// With room for so many arguments.
    Method(&'static str, usize),
    Subscripts,
    Levels,
    Regex,
    Unused,
}

/// In the order of `JsonPathItemType`.
#[rustfmt::skip]
const SHAPES: [Shape; 54] = {
    use Shape::*;
    [
        Word("null"), Quoted(""), Number, Truth, Infix("&&", 1), Infix("||", 0), Around("!(", ")"),
        Around("(", ") is unknown"), Infix("==", 2), Infix("!=", 2), Infix("<", 2), Infix(">", 2), Infix("<=", 2),
        Infix(">=", 2), Infix("+", 3), Infix("-", 3), Infix("*", 4), Infix("/", 4), Infix("%", 4), Sign("+"), Sign("-"),
        Word("[*]"), Word(".*"), Subscripts, Levels, Quoted("."), Word("@"), Word("$"), Quoted("$"),
        Around("?(", ")"), Around("exists (", ")"), Method("type", 0), Method("size", 0), Method("abs", 0),
        Method("floor", 0), Method("ceiling", 0), Method("double", 0), Method("datetime", 1),
        Method("keyvalue", 0), Unused, Word("last"), Infix("starts with", 2), Regex, Method("bigint", 0),
        Method("boolean", 0), Method("date", 0), Method("decimal", 2), Method("integer", 0), Method("number", 0),
        Method("string", 0), Method("time", 1), Method("time_tz", 1), Method("timestamp", 1),
        Method("timestamp_tz", 1),
    ]
};

impl Shape {
    fn binding(self) -> u8 {
        match self {
            Self::Infix(_, binding) => binding,
            Self::Sign(_) => 5,
            _ => 6,
        }
    }
}

pub(super) fn write(
    bytes: &[u8],
    (version, brackets_all): (Version, bool),
    encoding: Encoding,
    out: &mut Vec<u8>,
) -> Result {
    let mut reader = Reader::new(bytes, WHAT);
    if reader.read::<u32>()? & LAX == 0 {
        out.extend(b"strict ");
    }
    Writer { items: reader.rest(), version, brackets_all, encoding, out, budget: bytes.len() }.path(
        0,
        Some(u8::MAX),
        0,
    )
}

struct Writer<'a> {
    items: &'a [u8],
    version: Version,
    brackets_all: bool,
    encoding: Encoding,
    out: &'a mut Vec<u8>,
    /// Of items. Damaged ones may share their operands.
    budget: usize,
}

impl Writer<'_> {
    fn put(&mut self, text: &str) {
        self.out.extend(text.bytes());
    }

    /// An operation is bracketed unless it binds more tightly than the one that it is `within`.
    fn path(&mut self, mut at: usize, within: Option<u8>, depth: usize) -> Result {
        loop {
            Malformed::unless(depth < MAX_DEPTH && self.budget > 0, WHAT)?;
            self.budget -= 1;
            let mut item = Reader::new(self.items, WHAT);
            item.take(at)?;
            let shape = *SHAPES
                .get(usize::from(self.version.path_step(item.read()?)))
                .unwrap_or(&Shape::Unused);
            let next = item.member::<u32>()? as usize;
            let is_operation = matches!(shape, Shape::Infix(..) | Shape::Sign(_) | Shape::Regex);
            let is_bracketed = match (shape, self.brackets_all) {
                (Shape::Number, all) => next != 0 && (all || self.version.brackets_path_numbers()),
                (Shape::Around(before, _), true) => before != "?(",
                (_, true) => is_operation,
                _ => is_operation && within.is_some_and(|outer| shape.binding() <= outer),
            };
            self.put(if is_bracketed { "(" } else { "" });
            self.item(shape, item, |this, distance| {
                this.path(at + distance as usize, is_operation.then(|| shape.binding()), depth + 1)
            })?;
            self.put(if is_bracketed { ")" } else { "" });
            if next == 0 {
                return Ok(());
            }
            at += next;
        }
    }

    fn item(
        &mut self,
        shape: Shape,
        mut item: Reader<'_>,
        operand: impl Fn(&mut Self, u32) -> Result,
    ) -> Result {
        match shape {
            Shape::Word(word) => self.put(word),
            Shape::Quoted(sign) => {
                self.put(sign);
                self.string(&mut item)?;
            }
            Shape::Number => {
                let len = item.read::<u32>()? as usize >> 2;
                numeric::write(item.take(len.saturating_sub(4))?, self.out)?;
            }
            Shape::Truth => self.put(if item.read()? { "true" } else { "false" }),
            Shape::Infix(sign, _) => {
                operand(self, item.read()?)?;
                append_format(self.out, format_args!(" {sign} "));
                operand(self, item.read()?)?;
            }
            Shape::Sign(sign) => {
                self.put(sign);
                operand(self, item.read()?)?;
            }
            Shape::Around(before, after) => {
                self.put(before);
                operand(self, item.read()?)?;
                self.put(after);
            }
            Shape::Method(name, arguments) => {
                append_format(self.out, format_args!(".{name}("));
                for index in 0..arguments {
                    if let distance @ 1.. = item.read()? {
                        self.put(if index > 0 { "," } else { "" });
                        operand(self, distance)?;
                    }
                }
                self.put(")");
            }
            Shape::Subscripts => {
                for index in 0..item.read::<u32>()? {
                    self.put(if index > 0 { "," } else { "[" });
                    operand(self, item.read()?)?;
                    if let distance @ 1.. = item.read()? {
                        self.put(" to ");
                        operand(self, distance)?;
                    }
                }
                self.put("]");
            }
            Shape::Levels => {
                let [from, to] = [item.read()?, item.read()?].map(|level: u32| {
                    if level == LAST { "last".into() } else { level.to_string() }
                });
                self.put(&match (from.as_str(), to.as_str()) {
                    ("0", "last") => ".**".into(),
                    _ if from == to => format!(".**{{{from}}}"),
                    _ => format!(".**{{{from} to {to}}}"),
                });
            }
            Shape::Regex => {
                let flags: u32 = item.read()?;
                operand(self, item.read()?)?;
                self.put(" like_regex ");
                self.string(&mut item)?;
                if flags != 0 {
                    let letters = "ismxq".char_indices().filter(|(bit, _)| flags >> bit & 1 == 1);
                    self.put(&format!(" flag \"{}\"", String::from_iter(letters.map(|it| it.1))));
                }
            }
            Shape::Unused => return Err(Malformed::Invalid(WHAT).into()),
        }
        Ok(())
    }

    fn string(&mut self, item: &mut Reader<'_>) -> Result {
        let len = item.read::<u32>()? as usize;
        write_string(item.take(len)?, self.encoding, self.out)
    }
}

//! `jsonpath`: a header, then items. Each has a kind, the distance to the next step of its path, and
//! those to its operands.
//!
//! The text means the same as a server's. It has parentheses around every operation, which a server
//! omits even in some places where they count.

use pgsluice_format::{Malformed, Reader};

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
    Infix(&'static str),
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
        Word("null"), Quoted(""), Number, Truth, Infix("&&"), Infix("||"), Around("(!(", "))"),
        Around("((", ") is unknown)"), Infix("=="), Infix("!="), Infix("<"), Infix(">"), Infix("<="), Infix(">="),
        Infix("+"), Infix("-"), Infix("*"), Infix("/"), Infix("%"), Around("(+", ")"), Around("(-", ")"),
        Word("[*]"), Word(".*"), Subscripts, Levels, Quoted("."), Word("@"), Word("$"), Quoted("$"),
        Around("?(", ")"), Around("(exists (", "))"), Method("type", 0), Method("size", 0), Method("abs", 0),
        Method("floor", 0), Method("ceiling", 0), Method("double", 0), Method("datetime", 1),
        Method("keyvalue", 0), Unused, Word("last"), Infix("starts with"), Regex, Method("bigint", 0),
        Method("boolean", 0), Method("date", 0), Method("decimal", 2), Method("integer", 0), Method("number", 0),
        Method("string", 0), Method("time", 1), Method("time_tz", 1), Method("timestamp", 1),
        Method("timestamp_tz", 1),
    ]
};

pub(super) fn write(bytes: &[u8], encoding: Encoding, out: &mut Vec<u8>) -> Result {
    let mut reader = Reader::new(bytes, WHAT);
    if reader.read::<u32>()? & LAX == 0 {
        out.extend(b"strict ");
    }
    Writer { items: reader.rest(), encoding, out, budget: bytes.len() }.path(0, 0)
}

struct Writer<'a> {
    items: &'a [u8],
    encoding: Encoding,
    out: &'a mut Vec<u8>,
    /// Of items. Damaged ones may share their operands.
    budget: usize,
}

impl Writer<'_> {
    fn put(&mut self, text: &str) {
        self.out.extend(text.bytes());
    }

    fn path(&mut self, mut at: usize, depth: usize) -> Result {
        loop {
            Malformed::unless(depth < MAX_DEPTH && self.budget > 0, WHAT)?;
            self.budget -= 1;
            let mut item = Reader::new(self.items, WHAT);
            item.take(at)?;
            let shape = SHAPES.get(usize::from(item.read::<u8>()?)).unwrap_or(&Shape::Unused);
            let next = item.member::<u32>()? as usize;
            self.item(*shape, item, next != 0, |this, distance| {
                this.path(at + distance as usize, depth + 1)
            })?;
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
        has_next: bool,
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
                self.put(if has_next { "(" } else { "" });
                numeric::write(item.take(len.saturating_sub(4))?, self.out)?;
                self.put(if has_next { ")" } else { "" });
            }
            Shape::Truth => self.put(if item.read()? { "true" } else { "false" }),
            Shape::Infix(sign) => {
                self.put("(");
                operand(self, item.read()?)?;
                append_format(self.out, format_args!(" {sign} "));
                operand(self, item.read()?)?;
                self.put(")");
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
                append_format(self.out, format_args!(".**{{{from} to {to}}}"));
            }
            Shape::Regex => {
                let flags: u32 = item.read()?;
                self.put("(");
                operand(self, item.read()?)?;
                self.put(" like_regex ");
                self.string(&mut item)?;
                self.put(" flag \"");
                let letters = b"ismxq".iter().enumerate().filter(|(bit, _)| flags >> bit & 1 == 1);
                self.out.extend(letters.map(|(_, letter)| letter));
                self.put("\")");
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

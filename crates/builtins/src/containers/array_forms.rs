//! Arrays, `int2vector` and `oidvector` from and to their text and binary forms.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Array, Dimension, MAX_DIMENSIONS};
use pgsluice_format::catalog::FIRST_USER_OID;

use super::arrays::read_exactly;
use super::members::{self, Message, Scanner, is_space};

const MAX_ITEMS: usize = (1 << 27) - 1;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "array_in" (text: &str, ty: u32, modifier: i32) => parse(call, element_type(call, ty)?, text, modifier);
        "array_out" | "anyarray_out" | "anycompatiblearray_out" (array: Array) => show(call, &array);
        "array_recv" (bytes: &[u8], ty: u32, modifier: i32) => receive(call, element_type(call, ty)?, bytes, modifier);
        "array_send" | "anyarray_send" | "anycompatiblearray_send" | "int2vectorsend" | "oidvectorsend" (array: &Datum) => send(call, &read_exactly(call, array)?);
        "int2vectorin" (text: &str) => parse_vector(call, type_oid::INT2, text);
        "oidvectorin" (text: &str) => parse_vector(call, type_oid::OID, text);
        "int2vectorrecv" (bytes: &[u8]) => receive_vector(call, type_oid::INT2, bytes);
        "oidvectorrecv" (bytes: &[u8]) => receive_vector(call, type_oid::OID, bytes);
    }
}

/// A query that calls `array_in` itself names the element's type.
fn element_type(call: &Call<'_>, named: u32) -> Result<Ty> {
    call.site.result.element().cloned().map_or_else(|| call.ty(named), Ok)
}

fn too_large() -> Error {
    error!("54000", "array size exceeds the maximum allowed ({MAX_ITEMS})")
}

pub(super) fn count_items(dimensions: &[Dimension]) -> Result<usize> {
    let product =
        dimensions.iter().try_fold(1i32, |all, it| all.checked_mul(it.len).filter(|_| it.len >= 0));
    let count =
        product.map(|it| it as usize).filter(|it| *it <= MAX_ITEMS).ok_or_else(too_large)?;
    Ok(if dimensions.is_empty() { 0 } else { count })
}

pub(super) fn check_dimension_count(count: usize) -> Result<()> {
    if count > MAX_DIMENSIONS {
        return Err(error!(
            "54000",
            "number of array dimensions ({count}) exceeds the maximum allowed ({MAX_DIMENSIONS})"
        ));
    }
    Ok(())
}

struct Parser<'a> {
    env: &'a Env,
    whole: &'a str,
    rest: Scanner<'a>,
    modifier: i32,
    array: Array,
    /// How many braces lie around each item, once that is known.
    depth: Option<usize>,
    lengths: [Option<i32>; MAX_DIMENSIONS],
}

fn parse(env: &Env, element: Ty, text: &str, modifier: i32) -> Result<Array> {
    let array = Array::list(element, Vec::new());
    let mut parser = Parser {
        env,
        whole: text,
        rest: Scanner(text),
        modifier,
        array,
        depth: None,
        lengths: Default::default(),
    };
    parser.declared_dimensions()?;
    parser.expect('{')?;
    parser.braces(0)?;
    if parser.rest.past_space().peek().is_some() {
        return Err(parser.malformed());
    } else if parser.array.dimensions.is_empty() {
        parser
            .array
            .dimensions
            .extend(parser.lengths.iter().flatten().map(|&len| Dimension { lower: 1, len }));
    }
    Ok(parser.array)
}

impl Parser<'_> {
    fn malformed(&self) -> Error {
        error!("22P02", "malformed array literal: \"{}\"", self.whole)
    }

    fn require(&self, holds: bool) -> Result<()> {
        if holds { Ok(()) } else { Err(self.malformed()) }
    }

    fn expect(&mut self, wanted: char) -> Result<()> {
        let is_there = self.rest.past_space().eat(wanted);
        self.require(is_there)
    }

    fn bound(&mut self) -> Result<i32> {
        let digits = self.rest.integer();
        self.require(!digits.is_empty())?;
        digits.parse().map_err(|_| error!("54000", "array bound is out of integer range"))
    }

    fn declared_dimensions(&mut self) -> Result<()> {
        while self.rest.past_space().eat('[') {
            let level = self.array.dimensions.len();
            check_dimension_count(level + 1)?;
            let first = self.bound()?;
            let (lower, upper) =
                if self.rest.eat(':') { (first, self.bound()?) } else { (1, first) };
            if !self.rest.eat(']') {
                return Err(self.malformed());
            } else if upper < lower {
                return Err(error!("2202E", "upper bound cannot be less than lower bound"));
            } else if upper == i32::MAX {
                return Err(error!("54000", "array upper bound is too large: {upper}"));
            }
            let len = (upper + 1).checked_sub(lower).ok_or_else(too_large)?;
            self.array.dimensions.push(Dimension { lower, len });
            (self.lengths[level], self.depth) = (Some(len), Some(level + 1));
        }
        if self.depth.is_some() { self.expect('=') } else { Ok(()) }
    }

    /// From after an opening brace to after its mate.
    fn braces(&mut self, level: usize) -> Result<()> {
        check_dimension_count(level + 1)?;
        self.require(self.depth.is_none_or(|depth| level < depth))?;
        let mut len = 0;
        while !self.rest.past_space().eat('}') {
            if len > 0 {
                self.expect(self.array.element.typdelim.into())?;
            }
            if self.rest.past_space().eat('{') {
                self.braces(level + 1)?;
            } else {
                self.env.check_cancelled()?;
                let text = self.item().ok_or_else(|| self.malformed())?;
                self.array.items.push(members::input(
                    self.env,
                    &self.array.element,
                    text.as_deref(),
                    self.modifier,
                )?);
                let is_innermost = self.lengths.get(level + 1).is_none_or(Option::is_none);
                self.require(is_innermost)?;
                self.depth = Some(level + 1);
            }
            len += 1;
        }
        let expected = *self.lengths[level].get_or_insert(len);
        self.require(expected == len)
    }

    /// None if it is malformed.
    fn item(&mut self) -> Option<Option<String>> {
        let (rest, mut text) = (&mut self.rest, String::new());
        let ends = ['}', self.array.element.typdelim.into()];
        if rest.eat('"') {
            while !rest.eat('"') {
                rest.eat('\\');
                text.push(rest.next()?);
            }
            return ends.contains(&rest.past_space().peek()?).then_some(Some(text));
        }
        let mut escaped_len = 0;
        while !ends.contains(&rest.peek()?) {
            let is_escaped = rest.eat('\\');
            text.push(rest.next().filter(|c| is_escaped || !matches!(c, '{' | '"'))?);
            escaped_len = if is_escaped { text.len() } else { escaped_len };
        }
        text.truncate(text.trim_end_matches(is_space).len().max(escaped_len));
        let is_null = escaped_len == 0
            && text.eq_ignore_ascii_case("null")
            && self.env.setting("array_nulls") != "off";
        (!text.is_empty()).then(|| (!is_null).then_some(text))
    }
}

pub(super) fn show_dimensions(dimensions: &[Dimension]) -> String {
    dimensions
        .iter()
        .map(|it| format!("[{}:{}]", it.lower, i64::from(it.lower) + i64::from(it.len) - 1))
        .collect()
}

fn show(env: &Env, array: &Array) -> Result<String> {
    if array.items.is_empty() {
        return Ok("{}".into());
    }
    let has_other_bounds = array.dimensions.iter().any(|it| it.lower != 1);
    let mut out =
        if has_other_bounds { show_dimensions(&array.dimensions) + "=" } else { String::new() };
    show_items(env, &array.element, &array.dimensions, &array.items, &mut out)?;
    Ok(out)
}

fn show_items(
    env: &Env,
    element: &Ty,
    dimensions: &[Dimension],
    items: &[Datum],
    out: &mut String,
) -> Result<()> {
    let delimiter = char::from(element.typdelim);
    match (dimensions, items) {
        ([outer, inner @ ..], _) => {
            for (index, part) in
                items.chunks((items.len() / outer.len.max(1) as usize).max(1)).enumerate()
            {
                out.push(if index == 0 { '{' } else { delimiter });
                show_items(env, element, inner, part, out)?;
            }
            out.push('}');
        }
        (_, [] | [Datum::Null, ..]) => out.push_str("NULL"),
        (_, [item, ..]) => {
            env.check_cancelled()?;
            let text = env.output(element, item)?;
            check_size(out.len() + text.len())?;
            let is_special =
                |c| c == delimiter || is_space(c) || matches!(c, '"' | '\\' | '{' | '}');
            if text.is_empty() || text.eq_ignore_ascii_case("null") || text.contains(is_special) {
                push_quoted(&text, out);
            } else {
                out.push_str(&text);
            }
        }
    }
    Ok(())
}

pub(super) fn push_quoted(text: &str, out: &mut String) {
    out.push('"');
    for c in text.chars() {
        out.extend(matches!(c, '"' | '\\').then_some('\\'));
        out.push(c);
    }
    out.push('"');
}

fn send(env: &Env, array: &Array) -> Result<Vec<u8>> {
    let dimensions = &array.dimensions;
    let head = [
        dimensions.len() as i32,
        array.items.iter().any(Datum::is_null).into(),
        array.element.oid.0 as i32,
    ];
    let words = head.into_iter().chain(dimensions.iter().flat_map(|it| [it.len, it.lower]));
    let mut out = words.flat_map(i32::to_be_bytes).collect();
    array.items.iter().try_for_each(|item| members::send(env, &array.element, item, &mut out))?;
    Ok(out)
}

fn receive(env: &Env, element: Ty, bytes: &[u8], modifier: i32) -> Result<Array> {
    let mut message = Message(bytes);
    let count = message.int()?;
    let count = usize::try_from(count)
        .map_err(|_| error!("22P03", "invalid number of dimensions: {count}"))?;
    check_dimension_count(count)?;
    if message.number(4)? > 1 {
        return Err(error!("22P03", "invalid array flags"));
    }
    // The OID of a user's type differs between clusters, and so is not held against the sender.
    let (sent, expected) = (Oid(message.number(4)?), element.oid);
    if sent != expected && sent.max(expected) < FIRST_USER_OID {
        return Err(error!(
            "42804",
            "binary data has array element type {} instead of expected {} ({element})",
            sent.0,
            expected.0
        ));
    }
    let dimensions =
        (0..count).map(|_| Ok(Dimension { len: message.int()?, lower: message.int()? }));
    let dimensions = dimensions.collect::<Result<Vec<_>>>()?;
    let items = (0..count_items(&dimensions)?)
        .map(|_| message.member(env, &element, modifier))
        .collect::<Result<_>>()?;
    message.finish(Array { element, dimensions, items })
}

fn parse_vector(env: &Env, element: u32, text: &str) -> Result<Datum> {
    let element = env.ty(element)?;
    let words = text.split(is_space).filter(|word| !word.is_empty());
    // The server reads an OID's digits, and takes what follows them for the next.
    let unread =
        |word: &'_ str| word.len() - word.trim_start_matches(|it: char| it.is_ascii_digit()).len();
    let rest = |word: &str, error| {
        Some(&word[unread(word)..])
            .filter(|rest| element.is(type_oid::OID) && !rest.is_empty())
            .and_then(|rest| env.input(&element, rest, -1).err())
            .unwrap_or(error)
    };
    let items = words
        .map(|word| env.input(&element, word, -1).map_err(|error| rest(word, error)))
        .collect::<Result<_>>()?;
    vector(element, items)
}

/// It counts from 0, and has its dimension even if it is empty.
fn vector(element: Ty, items: Vec<Datum>) -> Result<Datum> {
    if items.is_empty() {
        return Ok(Datum::Bytes([1, 0, element.oid.0, 0, 0].map(u32::to_le_bytes).concat().into()));
    }
    Array { element, dimensions: vec![Dimension { lower: 0, len: items.len() as i32 }], items }
        .to_datum()
}

fn receive_vector(env: &Env, element: u32, bytes: &[u8]) -> Result<Datum> {
    let Array { element, dimensions, items } = receive(env, env.ty(element)?, bytes, -1)?;
    if !matches!(dimensions[..], [Dimension { lower: 0, .. }]) || items.iter().any(Datum::is_null) {
        return Err(error!("22P03", "invalid {}vector data", element.typname));
    }
    vector(element, items)
}

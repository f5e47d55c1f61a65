//! Ranges and multiranges from and to their text and binary forms.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Bound, Multirange, Range, Shape};

use super::members::{self, Message, Scanner};
use super::spans::{Spans, empty, make_range, range_type};

const EMPTY: u32 = 0x01;
const LOWER_INCLUSIVE: u32 = 0x02;
const UPPER_INCLUSIVE: u32 = 0x04;
const LOWER_INFINITE: u32 = 0x08;
const UPPER_INFINITE: u32 = 0x10;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "range_in" (text: &str, _ty: Oid, modifier: i32) => parse(call, own_type(call)?, text, modifier);
        "range_out" | "anyrange_out" | "anycompatiblerange_out" (range: Range) => show(call, &range);
        "range_recv" (bytes: &[u8], _ty: Oid, modifier: i32) => receive(call, own_type(call)?, bytes, modifier);
        "range_send" (range: Range) => send(call, &range);
        "multirange_in" (text: &str, _ty: Oid, modifier: i32) => parse_multirange(call, own_type(call)?, text, modifier);
        "multirange_out" | "anymultirange_out" | "anycompatiblemultirange_out" (all: Multirange) => {
            let ranges = all.ranges.iter().map(|range| show(call, range)).collect::<Result<Vec<_>>>()?;
            format!("{{{}}}", ranges.join(","))
        };
        "multirange_recv" (bytes: &[u8], _ty: Oid, modifier: i32) => {
            let (mut message, ty) = (Message(bytes), own_type(call)?);
            let ranges = (0..message.number(4)?).map(|_| receive(call, ty, message.counted()?.unwrap_or_default(), modifier));
            let spans = Spans::union(call, ranges.collect::<Result<_>>()?)?;
            message.finish(spans)
        };
        "multirange_send" (all: Multirange) => {
            let mut out = (all.ranges.len() as u32).to_be_bytes().to_vec();
            all.ranges.iter().try_for_each(|range| members::send(call, &range.ty, &range.to_datum()?, &mut out))?;
            out
        };
    }
}

fn own_type<'a>(call: &Call<'a>) -> Result<&'a Ty> {
    let ty = range_type(&call.site.result);
    let is_range = matches!(ty.shape, Shape::Range { .. });
    is_range.then_some(ty).ok_or_else(|| error!("0A000", "cannot accept a value of type {ty}"))
}

/// The text of a bound, and whether it is inclusive.
type Written = (Option<String>, bool);

/// None if it is malformed, and no bounds if it is empty.
fn scan(rest: &mut Scanner<'_>) -> Option<Option<[Written; 2]>> {
    const ENDS: &[char] = &[',', ')', ']'];
    if rest.past_space().eat_word("empty") {
        return Some(None);
    }
    let opening = rest.next().filter(|c| matches!(c, '[' | '('))?;
    let lower = rest.member(ENDS).filter(|_| rest.eat(','))?;
    let upper = rest.member(ENDS)?;
    let closing = rest.next().filter(|c| *c != ',')?;
    Some(Some([(lower, opening == '['), (upper, closing == ']')]))
}

fn build(env: &Env, ty: &Ty, bounds: Option<[Written; 2]>, modifier: i32) -> Result<Range> {
    let Some([lower, upper]) = bounds else { return Ok(empty(ty)) };
    let bound = |(text, is_inclusive): Written| {
        let value =
            text.map_or(Ok(Datum::Null), |text| env.input(Range::subtype(ty)?.0, &text, modifier));
        value.map(|value| Bound { value, is_inclusive })
    };
    make_range(env, ty, bound(lower)?, bound(upper)?)
}

fn parse(env: &Env, ty: &Ty, text: &str, modifier: i32) -> Result<Range> {
    let mut rest = Scanner(text);
    let bounds = scan(&mut rest).filter(|_| rest.past_space().peek().is_none());
    build(
        env,
        ty,
        bounds.ok_or_else(|| error!("22P02", "malformed range literal: \"{text}\""))?,
        modifier,
    )
}

fn parse_multirange(env: &Env, ty: &Ty, text: &str, modifier: i32) -> Result<Spans> {
    let malformed = || error!("22P02", "malformed multirange literal: \"{text}\"");
    let (mut rest, mut ranges) = (Scanner(text), Vec::new());
    if !rest.past_space().eat('{') {
        return Err(malformed());
    }
    while !rest.past_space().eat('}') {
        let follows = ranges.is_empty() || rest.eat(',');
        let bounds = scan(&mut rest).filter(|_| follows).ok_or_else(malformed)?;
        ranges.push(build(env, ty, bounds, modifier)?);
    }
    if rest.past_space().peek().is_none() { Spans::union(env, ranges) } else { Err(malformed()) }
}

fn show(env: &Env, range: &Range) -> Result<String> {
    if range.is_empty {
        return Ok("empty".into());
    }
    let mut out = String::from(if range.lower.is_inclusive { '[' } else { '(' });
    for (bound, next) in
        [(&range.lower, ','), (&range.upper, if range.upper.is_inclusive { ']' } else { ')' })]
    {
        if !bound.value.is_null() {
            let text = env.output(Range::subtype(&range.ty)?.0, &bound.value)?;
            members::push_member(&text, "\"\\()[],", &mut out)?;
        }
        out.push(next);
    }
    Ok(out)
}

fn send(env: &Env, range: &Range) -> Result<Vec<u8>> {
    let mut out = vec![range.flags()];
    for value in [&range.lower.value, &range.upper.value].into_iter().filter(|it| !it.is_null()) {
        members::send(env, Range::subtype(&range.ty)?.0, value, &mut out)?;
    }
    Ok(out)
}

fn receive(env: &Env, ty: &Ty, bytes: &[u8], modifier: i32) -> Result<Range> {
    let mut message = Message(bytes);
    let flags = message.number(1)?;
    if flags & EMPTY != 0 {
        return message.finish(empty(ty));
    }
    let mut bound = |infinite: u32, inclusive: u32| -> Result<Bound> {
        if flags & infinite != 0 {
            return Ok(Bound::default());
        }
        let len = message.number(4)? as usize;
        let value = env.receive(Range::subtype(ty)?.0, message.bytes(len)?, modifier)?;
        Ok(Bound { value, is_inclusive: flags & inclusive != 0 })
    };
    let range = make_range(
        env,
        ty,
        bound(LOWER_INFINITE, LOWER_INCLUSIVE)?,
        bound(UPPER_INFINITE, UPPER_INCLUSIVE)?,
    )?;
    message.finish(range)
}

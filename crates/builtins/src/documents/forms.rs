//! Input, output and the binary forms of `json` and `jsonb`, and the casts of `jsonb` to scalars.

use pgsluice_datum::prelude::*;

use super::document::{Document, Kind};
use super::json::{Escapes, Json, parse_jsonb, write_string};
use super::jsonb::Jsonb;
use super::{nested, utf8};

const WIRE_VERSION: u8 = 1;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "json_in" | "json_recv" (text: &str) => Json::parse(text.as_bytes(), Escapes::Unread).map(|_| text);
        "json_out" | "json_send" (json: Datum) => json;
        "jsonb_in" (text: &[u8]) => parse_jsonb(text);
        "jsonb_out" (value: Jsonb) => shown(call, &value);
        "jsonb_recv" (bytes: &[u8]) => parse_jsonb(from_wire(bytes, "jsonb")?.as_bytes());
        "jsonb_send" (value: Jsonb) => to_wire(&shown(call, &value)?);
        "jsonb_pretty" (value: Jsonb) => {
            let mut text = Vec::new();
            write_pretty(&value, 0, &mut text).map(|()| text)
        };
        "jsonb_bool" (value: Jsonb) => match value {
            Jsonb::Bool(truth) => Ok(Datum::Bool(truth)),
            other => cast_other(call, &other),
        };
        "jsonb_numeric" (value: Jsonb) => cast_number(call, &value);
        "jsonb_int2" (value: Jsonb) => cast_through(call, &value, "numeric_int2");
        "jsonb_int4" (value: Jsonb) => cast_through(call, &value, "numeric_int4");
        "jsonb_int8" (value: Jsonb) => cast_through(call, &value, "numeric_int8");
        "jsonb_float4" (value: Jsonb) => cast_through(call, &value, "numeric_float4");
        "jsonb_float8" (value: Jsonb) => cast_through(call, &value, "numeric_float8");
    }
}

pub(super) fn from_wire<'a>(bytes: &'a [u8], ty: &str) -> Result<&'a str> {
    match bytes {
        [WIRE_VERSION, text @ ..] => utf8(text),
        [version, ..] => Err(error!("XX000", "unsupported {ty} version number {version}")),
        [] => Err(error!("08P01", "insufficient data left in message")),
    }
}

pub(super) fn to_wire(text: &[u8]) -> Vec<u8> {
    [&[WIRE_VERSION], text].concat()
}

fn cast_through(call: &Call<'_>, value: &Jsonb<'_>, kernel: &str) -> Result<Datum> {
    match cast_number(call, value)? {
        Datum::Null => Ok(Datum::Null),
        number => call.run(kernel, &[number]),
    }
}

fn cast_number(call: &Call<'_>, value: &Jsonb<'_>) -> Result<Datum> {
    match value {
        Jsonb::Number(stored) => Ok(Datum::Bytes(stored.to_vec().into())),
        other => cast_other(call, other),
    }
}

fn cast_other(call: &Call<'_>, value: &Jsonb<'_>) -> Result<Datum> {
    let kind = match value.kind() {
        Kind::Null if call.version() >= Version::V18 => return Ok(Datum::Null),
        Kind::Number => "numeric",
        kind => kind.name(),
    };
    Err(error!("22023", "cannot cast jsonb {kind} to type {}", call.site.result))
}

fn write_pretty(value: &Jsonb<'_>, level: usize, out: &mut Vec<u8>) -> Result<()> {
    let Some(container) = value.container() else { return value.write_json(out) };
    let new_line = |level: usize, out: &mut Vec<u8>| {
        out.push(b'\n');
        out.resize(out.len() + 4 * level, b' ');
        check_size(out.len())
    };
    let [opener, closer] = if value.kind() == Kind::Array { *b"[]" } else { *b"{}" };
    let mut pairs = container.pairs();
    out.push(opener);
    for (index, child) in container.values().enumerate() {
        out.extend((index > 0).then_some(b','));
        new_line(level + 1, out)?;
        if let Some(pair) = pairs.next() {
            write_string(&pair?.0, out)?;
            out.extend(b": ");
        }
        nested(|| write_pretty(&child?, level + 1, out))?;
    }
    new_line(level, out).map(|()| out.push(closer))
}

/// A server orders keys by their bytes in the database's encoding, and ours are in UTF-8.
fn shown(env: &Env, value: &Jsonb<'_>) -> Result<Vec<u8>> {
    let (text, encoding) = (value.to_json()?, env.definitions.catalog.encoding);
    let Some(container) =
        value.container().filter(|_| !encoding.is_passed_on() && !text.is_ascii())
    else {
        return Ok(text);
    };
    let inner = |value: &Jsonb<'_>| pgsluice_tree::with_stack(|| shown(env, value));
    if matches!(value, Jsonb::Array(_)) {
        let items = container.values().map(|item| inner(&item?)).collect::<Result<Vec<_>>>()?;
        return Ok([b"[", &items.join(&b", "[..])[..], b"]"].concat());
    }
    let mut pairs = Vec::new();
    for pair in container.pairs() {
        let ((key, value), mut text) = (pair?, Vec::new());
        let stored = encoding.encode(utf8(&key)?).unwrap_or_else(|| key.to_vec());
        write_string(&key, &mut text)?;
        pairs.push((stored.len(), stored, [text, b": ".into(), inner(&value)?].concat()));
    }
    pairs.sort();
    Ok([
        b"{",
        &pairs.into_iter().map(|(.., text)| text).collect::<Vec<_>>().join(&b", "[..])[..],
        b"}",
    ]
    .concat())
}

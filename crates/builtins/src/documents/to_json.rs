//! A value of any type as JSON.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Array, Body, Dimension, Record};
use pgsluice_format::catalog::{DEFAULT_COLLATION, FIRST_USER_OID};

use super::json::{parse_jsonb, write_string};
use super::jsonb::Jsonb;
use super::nested;
use crate::times::xsd;

const ANYARRAY: u32 = 2277;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "to_json" (value: &Datum) => to_json(call, call.argument_type(0)?, value);
        "to_jsonb" (value: &Datum) => to_jsonb(call, call.argument_type(0)?, value);
        "array_to_json" | "array_to_json_pretty" (array: Array, is_pretty: Option<bool>) => {
            let mut out = Vec::new();
            write_array(call, &array.element, &array.dimensions, &array.items, separator(is_pretty), &mut out)?;
            out
        };
        "row_to_json" | "row_to_json_pretty" (row: Record, is_pretty: Option<bool>) => {
            let mut out = Vec::new();
            write_row(call, &row, separator(is_pretty), &mut out).map(|()| out)
        };
    }
}

fn separator(is_pretty: Option<bool>) -> &'static str {
    if is_pretty == Some(true) { ",\n " } else { "," }
}

enum Category {
    Bool,
    Number,
    Datetime,
    Json,
    Array,
    Row,
    /// A type with its own cast to `json`, by this function.
    Cast(Oid),
    Other,
}

fn categorize(env: &Env, ty: &Ty) -> Result<Category> {
    use type_oid::*;
    let ty = ty.base();
    Ok(match ty.oid.0 {
        BOOL => Category::Bool,
        INT2 | INT4 | INT8 | FLOAT4 | FLOAT8 | NUMERIC => Category::Number,
        DATE | TIMESTAMP | TIMESTAMPTZ => Category::Datetime,
        JSON | JSONB => Category::Json,
        _ if is_array(ty) => Category::Array,
        _ if ty.is_row() => Category::Row,
        _ if ty.oid < FIRST_USER_OID => Category::Other,
        _ => match env.definitions.cast(ty.oid, Oid(JSON))? {
            Some(cast) if cast.castfunc != Oid(0) => Category::Cast(cast.castfunc),
            _ => Category::Other,
        },
    })
}

pub(super) fn is_array(ty: &Ty) -> bool {
    ty.element().is_some() || ty.is(ANYARRAY)
}

pub(super) fn to_json(env: &Env, ty: &Ty, value: &Datum) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    write_json(env, ty, value, &mut out).map(|()| out)
}

pub(super) fn to_jsonb<'a>(env: &Env, ty: &Ty, value: &'a Datum) -> Result<Jsonb<'a>> {
    match value {
        Datum::Bytes(stored) if ty.is(type_oid::JSONB) => Jsonb::read(stored),
        Datum::Bytes(text) if ty.is_plain_text() => Ok(Jsonb::String(text[..].into())),
        _ => Ok(parse_jsonb(&to_json(env, ty, value)?)?.to_owned()),
    }
}

/// The characters of an object's key.
pub(super) fn to_key(env: &Env, ty: &Ty, value: &Datum) -> Result<Vec<u8>> {
    match categorize(env, ty)? {
        Category::Bool => Ok(value.bool()?.to_string().into()),
        Category::Datetime => Ok(xsd(env, value, ty.base().oid.0, None)?.into()),
        Category::Number | Category::Other => Ok(env.output(ty, value)?.into()),
        _ => Err(error!("22023", "key value must be scalar, not array, composite, or json")),
    }
}

pub(super) fn write_json(env: &Env, ty: &Ty, value: &Datum, out: &mut Vec<u8>) -> Result<()> {
    if value.is_null() {
        return Jsonb::Null.write_json(out);
    }
    match categorize(env, ty)? {
        Category::Bool => Jsonb::Bool(value.bool()?).write_json(out)?,
        Category::Number => {
            let start = out.len();
            env.write_output(ty, value, out)?;
            if !out.last().is_some_and(u8::is_ascii_digit) {
                write_string(&out.split_off(start), out)?;
            }
        }
        Category::Json => env.write_output(ty, value, out)?,
        Category::Array => {
            let Array { element, dimensions, items } = Array::read(env, value)?;
            nested(|| write_array(env, &element, &dimensions, &items, ",", out))?;
        }
        Category::Row => nested(|| write_row(env, &Record::read(env, value)?, ",", out))?,
        Category::Cast(function) => out.extend_from_slice(cast(env, function, ty, value)?.bytes()?),
        Category::Datetime | Category::Other => write_string(&to_key(env, ty, value)?, out)?,
    }
    check_size(out.len())
}

fn cast(env: &Env, function: Oid, ty: &Ty, value: &Datum) -> Result<Datum> {
    let function = env.definitions.function(function)?;
    let Some(Body::Scalar(body)) = env.body_of(&function)? else {
        let name = &function.proname;
        return Err(error!("0A000", "function {name}, which casts {ty} to json, is not supported"));
    };
    let site = env.site(vec![ty.clone()], env.ty(type_oid::JSON)?, DEFAULT_COLLATION)?;
    body(&Call { env, site: &site }, std::slice::from_ref(value))
}

fn write_array(
    env: &Env,
    element: &Ty,
    dimensions: &[Dimension],
    items: &[Datum],
    separator: &str,
    out: &mut Vec<u8>,
) -> Result<()> {
    out.push(b'[');
    if let [outer, inner @ ..] = dimensions {
        let row_len = items.len() / outer.len.max(1) as usize;
        for (index, row) in items.chunks(row_len.max(1)).enumerate() {
            out.extend(separator.bytes().filter(|_| index > 0));
            match row {
                [item] if inner.is_empty() => write_json(env, element, item, out)?,
                _ => write_array(env, element, inner, row, ",", out)?,
            }
        }
    }
    out.push(b']');
    Ok(())
}

fn write_row(env: &Env, row: &Record, separator: &str, out: &mut Vec<u8>) -> Result<()> {
    out.push(b'{');
    for (index, (field, value)) in row.fields().enumerate() {
        out.extend(separator.bytes().filter(|_| index > 0));
        write_string(field.name.as_bytes(), out)?;
        out.push(b':');
        write_json(env, &field.ty, value, out)?;
    }
    out.push(b'}');
    Ok(())
}

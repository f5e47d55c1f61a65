//! Parts of documents: by key, index or path, and all of them as rows.

use pgsluice_datum::Array;
use pgsluice_datum::prelude::*;

use super::document::{Document, Kind};
use super::json::{Escapes, Json, Parser};
use super::jsonb::Jsonb;

type Convert<D> = fn(&D) -> Result<Datum>;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "json_object_field" (json: &[u8], key: &[u8]) => value(follow_json(json, &mut [Step::key(key)])?);
        "json_object_field_text" (json: &[u8], key: &[u8]) => text(follow_json(json, &mut [Step::key(key)])?);
        "json_array_element" (json: &[u8], index: i32) => value(follow_json(json, &mut [Step::index(index)])?);
        "json_array_element_text" (json: &[u8], index: i32) => text(follow_json(json, &mut [Step::index(index)])?);
        "json_extract_path" (json: &[u8], path: Array) => value(json_path(json, &path.items)?.map(|found| {
            // A whole scalar keeps the space before it.
            if path.items.is_empty() && found.kind().is_scalar() { Json(json.trim_ascii_end()) } else { found }
        }));
        "json_extract_path_text" (json: &[u8], path: Array) => text(json_path(json, &path.items)?.map(|found| {
            let is_verbatim = matches!(found.kind(), Kind::Number | Kind::Bool);
            if path.items.is_empty() && is_verbatim { Json(json.trim_ascii_end()) } else { found }
        }));
        "jsonb_object_field" (object: Jsonb, key: &[u8]) => field(&object, key);
        "jsonb_object_field_text" (object: Jsonb, key: &[u8]) => text(field(&object, key)?);
        "jsonb_array_element" (array: Jsonb, index: i32) => element(array, index);
        "jsonb_array_element_text" (array: Jsonb, index: i32) => text(element(array, index)?);
        "jsonb_extract_path" (root: Jsonb, path: Array) => follow_jsonb(root, &path.items);
        "jsonb_extract_path_text" (root: Jsonb, path: Array) => text(follow_jsonb(root, &path.items)?);
        "subscript:jsonb" (root: Option<Jsonb>, path: &[Datum]) => root.map(|root| follow_jsonb(root, path));
        "json_typeof" (json: &[u8]) => Kind::starting_with(json.trim_ascii_start()).name();
        "jsonb_typeof" (value: Jsonb) => value.kind().name();
        "json_array_length" (json: &[u8]) => {
            let json = Json(json.trim_ascii());
            length(json.kind(), || Ok(json.elements()?.len()))
        };
        "jsonb_array_length" (value: Jsonb) => length(value.kind(), || Ok(value.container().map_or(0, |it| it.len)));
    }
    set_kernels! { kernels, call;
        "json_object_keys" (json: &[u8]) => keys(&Json(json.trim_ascii()), "json_object_keys")?;
        "jsonb_object_keys" (value: Jsonb) => keys(&value, "jsonb_object_keys")?;
        "json_each" (json: &[u8]) => each(call, &json_object(json)?, Json::to_datum)?;
        "json_each_text" (json: &[u8]) => each(call, &json_object(json)?, Json::to_text)?;
        "jsonb_each" (value: Jsonb) => each(call, &jsonb_object(value, "jsonb_each")?, Jsonb::to_datum)?;
        "jsonb_each_text" (value: Jsonb) => each(call, &jsonb_object(value, "jsonb_each_text")?, Jsonb::to_text)?;
        "json_array_elements" (json: &[u8]) => {
            elements(&json_array(Json(json.trim_ascii()), "json_array_elements")?, Json::to_datum)?
        };
        "json_array_elements_text" (json: &[u8]) => {
            elements(&json_array(Json::parse(json, Escapes::Read)?, "json_array_elements_text")?, Json::to_text)?
        };
        "jsonb_array_elements" (value: Jsonb) => elements(&jsonb_array(value)?, Jsonb::to_datum)?;
        "jsonb_array_elements_text" (value: Jsonb) => elements(&jsonb_array(value)?, Jsonb::to_text)?;
    }
}

fn value(found: Option<Json<'_>>) -> Result<Datum> {
    found.map_or(Ok(Datum::Null), |found| found.to_datum())
}

fn text<'a>(found: Option<impl Document<'a>>) -> Result<Datum> {
    found.map_or(Ok(Datum::Null), |found| found.to_text())
}

/// The index that a step of a path stands for.
pub(super) fn parse_index(step: &[u8]) -> Option<i32> {
    str::from_utf8(step)
        .ok()?
        .trim_start_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r'])
        .parse()
        .ok()
}

/// A negative index counts from the end. None before the start.
pub(super) fn from_start(index: i32, len: usize) -> Option<usize> {
    usize::try_from(index).ok().or_else(|| len.checked_add_signed(index as isize))
}

fn field<'a>(object: &Jsonb<'a>, key: &[u8]) -> Result<Option<Jsonb<'a>>> {
    object.container().map_or(Ok(None), |it| it.find(key))
}

/// A scalar counts as an array of one.
fn element(array: Jsonb<'_>, index: i32) -> Result<Option<Jsonb<'_>>> {
    match array {
        Jsonb::Array(array) => from_start(index, array.len).map_or(Ok(None), |at| array.get(at)),
        Jsonb::Object(_) => Ok(None),
        scalar => Ok(Some(scalar).filter(|_| from_start(index, 1) == Some(0))),
    }
}

/// Steps are texts or integers.
fn follow_jsonb<'a>(mut value: Jsonb<'a>, path: &[Datum]) -> Result<Option<Jsonb<'a>>> {
    for step in path {
        let child = match (&value, step) {
            (Jsonb::Object(object), Datum::Bytes(key)) => object.find(key)?,
            (Jsonb::Object(object), Datum::Int(key)) => object.find(key.to_string().as_bytes())?,
            (Jsonb::Array(_), Datum::Bytes(index)) => {
                parse_index(index).map_or(Ok(None), |index| element(value, index))?
            }
            (Jsonb::Array(_), Datum::Int(index)) => element(value, *index as i32)?,
            _ => None,
        };
        let Some(child) = child else { return Ok(None) };
        value = child;
    }
    Ok(Some(value))
}

struct Step<'a> {
    key: Option<&'a [u8]>,
    index: Option<i32>,
}

impl<'a> Step<'a> {
    fn key(key: &'a [u8]) -> Self {
        Self { key: Some(key), index: None }
    }

    fn index(index: i32) -> Self {
        Self { key: None, index: Some(index) }
    }
}

fn json_path<'a>(json: &'a [u8], path: &[Datum]) -> Result<Option<Json<'a>>> {
    let keys = path.iter().map(|step| step.bytes().ok());
    let steps: Option<Vec<_>> =
        keys.map(|key| Some(Step { key: Some(key?), index: parse_index(key?) })).collect();
    steps.map_or(Ok(None), |mut steps| follow_json(json, &mut steps))
}

fn follow_json<'a>(json: &'a [u8], path: &mut [Step<'_>]) -> Result<Option<Json<'a>>> {
    Parser::whole(json, Escapes::Read, |parser| search(parser, path))
}

/// Takes a value, and gives the last part of it that the path leads to. As in PostgreSQL, a negative
/// index is settled by the first array of its level that is long enough, on the path or not.
fn search<'a>(parser: &mut Parser<'a>, path: &mut [Step<'_>]) -> Result<Option<Json<'a>>> {
    let Some((step, rest)) = path.split_first_mut() else { return parser.value().map(Some) };
    let mut found = None;
    match parser.kind() {
        Kind::Object => parser.members(|parser, key| {
            found = search(parser, rest)?.filter(|_| step.key == Some(&key)).or(found);
            Ok(())
        })?,
        Kind::Array => {
            let mut each = Vec::new();
            parser.elements(|parser| search(parser, rest).map(|it| each.push(it)))?;
            if let Some(at) = step.index.and_then(|index| from_start(index, each.len())) {
                (step.index, found) = (Some(at as i32), each.get(at).copied().flatten());
            }
        }
        _ => _ = parser.value()?,
    }
    Ok(found)
}

fn length(kind: Kind, count: impl FnOnce() -> Result<usize>) -> Result<i32> {
    match kind {
        Kind::Array => Ok(count()? as i32),
        Kind::Object => Err(error!("22023", "cannot get array length of a non-array")),
        _ => Err(error!("22023", "cannot get array length of a scalar")),
    }
}

fn json_object(json: &[u8]) -> Result<Json<'_>> {
    let json = Json(json.trim_ascii());
    match json.kind() {
        Kind::Object => Ok(json),
        Kind::Array => Err(error!("22023", "cannot deconstruct an array as an object")),
        _ => Err(error!("22023", "cannot deconstruct a scalar")),
    }
}

fn jsonb_object<'a>(value: Jsonb<'a>, function: &str) -> Result<Jsonb<'a>> {
    match value.kind() {
        Kind::Object => Ok(value),
        _ => Err(error!("22023", "cannot call {function} on a non-object")),
    }
}

fn json_array<'a>(json: Json<'a>, function: &str) -> Result<Json<'a>> {
    match json.kind() {
        Kind::Array => Ok(json),
        Kind::Object => Err(error!("22023", "cannot call {function} on a non-array")),
        _ => Err(error!("22023", "cannot call {function} on a scalar")),
    }
}

fn jsonb_array(value: Jsonb<'_>) -> Result<Jsonb<'_>> {
    match value.kind() {
        Kind::Array => Ok(value),
        Kind::Object => Err(error!("22023", "cannot extract elements from an object")),
        _ => Err(error!("22023", "cannot extract elements from a scalar")),
    }
}

fn keys<'a>(object: &impl Document<'a>, function: &str) -> Result<Vec<Result<Datum>>> {
    object.kind().require_object(function)?;
    Ok(object.members()?.iter().map(|(key, _)| Ok(Datum::Bytes(key.to_vec().into()))).collect())
}

fn each<'a, D: Document<'a>>(
    call: &Call<'_>,
    object: &D,
    convert: Convert<D>,
) -> Result<Vec<Result<Datum>>> {
    let row =
        |key: &[u8], value| call.row(vec![Datum::Bytes(key.to_vec().into()), convert(value)?]);
    let members = object.members()?;
    Ok(members.iter().map(|(key, value)| row(key, value)).collect())
}

fn elements<'a, D: Document<'a>>(array: &D, convert: Convert<D>) -> Result<Vec<Result<Datum>>> {
    Ok(array.elements()?.iter().map(convert).collect())
}

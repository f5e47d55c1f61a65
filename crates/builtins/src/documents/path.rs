//! `jsonpath`: its forms, and the functions that apply it.

mod datetime;
mod executor;
mod items;
mod lexer;
mod methods;
mod parser;
mod predicates;
mod steps;
mod stored;
mod text;

use std::sync::Arc;

use pgsluice_datum::Argument;
use pgsluice_datum::prelude::*;

pub(super) use self::executor::{Failure, Search};
pub(super) use self::items::{Item, Variables};
pub(super) use self::steps::Path;
use super::forms::{from_wire, to_wire};
use super::jsonb::Jsonb;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "jsonpath_in" (text: &str) => parser::parse(call, text)?.to_stored(call.version());
        "jsonpath_recv" (bytes: &[u8]) => parser::parse(call, from_wire(bytes, "jsonpath")?)?.to_stored(call.version());
        "jsonpath_out" (path: &[u8]) => Path::from_stored(path, call.version())?.to_text();
        "jsonpath_send" (path: &[u8]) => to_wire(&Path::from_stored(path, call.version())?.to_text()?);
        "jsonb_path_exists" | "jsonb_path_exists_opr" (all: &[Datum]) => apply(call, all, false, exists);
        "jsonb_path_exists_tz" (all: &[Datum]) => apply(call, all, true, exists);
        "jsonb_path_match" | "jsonb_path_match_opr" (all: &[Datum]) => apply(call, all, false, matches);
        "jsonb_path_match_tz" (all: &[Datum]) => apply(call, all, true, matches);
        "jsonb_path_query_array" (all: &[Datum]) => apply(call, all, false, array);
        "jsonb_path_query_array_tz" (all: &[Datum]) => apply(call, all, true, array);
        "jsonb_path_query_first" (all: &[Datum]) => apply(call, all, false, first);
        "jsonb_path_query_first_tz" (all: &[Datum]) => apply(call, all, true, first);
    }
    set_kernels! { kernels, call;
        "jsonb_path_query" (all: &[Datum]) => apply(call, all, false, rows)?;
        "jsonb_path_query_tz" (all: &[Datum]) => apply(call, all, true, rows)?;
    }
}

/// It is read once for as long as it stays the same.
fn read(call: &Call<'_>, path: &Datum) -> Result<Arc<Path>> {
    call.memo(std::slice::from_ref(path), || Path::from_stored(path.bytes()?, call.version()))
}

/// The operators have no variables, and are silent.
fn apply<T>(
    call: &Call<'_>,
    mut arguments: &[Datum],
    uses_zone: bool,
    answer: fn(&Search<'_>) -> Result<T>,
) -> Result<T> {
    let root = Jsonb::take(call, &mut arguments)?;
    let path = read(call, Argument::take(call, &mut arguments)?)?;
    let variables = match Argument::take(call, &mut arguments)? {
        None => Variables::Passed(&[]),
        Some(Jsonb::Object(object)) => Variables::of_object(object),
        Some(_) => return Err(error!("22023", "\"vars\" argument is not an object")),
    };
    let is_silent = <Option<bool> as Argument>::take(call, &mut arguments)?.unwrap_or(true);
    answer(&Search::new(call, &path, root, variables, uses_zone, is_silent))
}

fn exists(search: &Search<'_>) -> Result<Option<bool>> {
    search.silence(search.exists())
}

/// A silent search gives what it found before it failed.
fn found<'a>(search: &Search<'a>) -> Result<Vec<Item<'a>>> {
    let mut items = Vec::new();
    search.silence(search.collect(&mut items)).map(|_| items)
}

fn matches(search: &Search<'_>) -> Result<Option<bool>> {
    match found(search)?[..] {
        [Item::Json(Jsonb::Bool(truth))] => Ok(Some(truth)),
        [Item::Json(Jsonb::Null)] => Ok(None),
        _ => {
            search.silence(Err(Failure::Soft(error!("22038", "single boolean result is expected"))))
        }
    }
}

fn array(search: &Search<'_>) -> Result<Datum> {
    Item::wrap(search.env, found(search)?)?.into_datum()
}

fn first(search: &Search<'_>) -> Result<Option<Datum>> {
    found(search)?
        .into_iter()
        .next()
        .map(|item| item.into_jsonb(search.env)?.into_datum())
        .transpose()
}

fn rows(search: &Search<'_>) -> Result<Vec<Result<Datum>>> {
    Ok(found(search)?.into_iter().map(|item| item.into_jsonb(search.env)?.into_datum()).collect())
}

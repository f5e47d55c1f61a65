//! SQL/JSON's constructors, and `IS JSON`. The site's result tells `json` from `jsonb`.

use pgsluice_datum::prelude::*;
use pgsluice_tree::JsonItemKind;

use super::attempt;
use super::build::Builder;
use super::document::{Document, Kind};
use super::json::{Escapes, Json, Parser, parse_jsonb};
use super::jsonb::Jsonb;
use super::to_json::{to_json, to_jsonb};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "syntax:json_array" (omits_nulls: bool, all: &[Datum]) => {
            Builder { is_jsonb: is_jsonb(call), omits_nulls, has_unique_keys: false }.array_of(call, &typed(call, all, 1))
        };
        "syntax:json_object" (omits_nulls: bool, has_unique_keys: bool, all: &[Datum]) => {
            Builder { is_jsonb: is_jsonb(call), omits_nulls, has_unique_keys }.object_of(call, &typed(call, all, 2))
        };
        "syntax:json_scalar" (value: &Datum) => match is_jsonb(call) {
            true => to_jsonb(call, call.argument_type(0)?, value)?.into_datum(),
            false => Ok(Datum::Bytes(to_json(call, call.argument_type(0)?, value)?.into())),
        };
        "syntax:json_unique" (text: &Datum) => {
            Parser::whole(text.bytes()?, Escapes::Read, Parser::unique_keys)?;
            if is_jsonb(call) { parse_jsonb(text.bytes()?)?.into_datum()? } else { text.clone() }
        };
        "syntax:is_json" (value: &[u8], item: i32, has_unique_keys: bool) => {
            valid_kind(call.argument_type(0)?, value, has_unique_keys)?.is_some_and(|kind| {
                let own = match kind {
                    Kind::Object => JsonItemKind::Object,
                    Kind::Array => JsonItemKind::Array,
                    _ => JsonItemKind::Scalar,
                };
                item == own as i32 || item == JsonItemKind::Any as i32
            })
        };
    }
}

fn is_jsonb(call: &Call<'_>) -> bool {
    call.site.result.is(type_oid::JSONB)
}

fn typed(call: &Call<'_>, values: &[Datum], first: usize) -> Vec<(Ty, Datum)> {
    call.site.argument_types.iter().skip(first).cloned().zip(values.iter().cloned()).collect()
}

fn valid_kind(ty: &Ty, value: &[u8], has_unique_keys: bool) -> Result<Option<Kind>> {
    if ty.is(type_oid::JSONB) {
        return Ok(Some(Jsonb::read(value)?.kind()));
    }
    let check = match has_unique_keys {
        true => Parser::whole(value, Escapes::Read, Parser::unique_keys),
        false => Json::parse(value, Escapes::Unread).map(drop),
    };
    Ok(attempt(check)?.map(|()| Kind::starting_with(value.trim_ascii_start())))
}

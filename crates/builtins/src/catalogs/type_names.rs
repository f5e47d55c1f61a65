//! `format_type`, and other questions about types.

use pgsluice_catalog::records::Type;
use pgsluice_datum::prelude::*;
use pgsluice_datum::{Array, Body};
use pgsluice_format::catalog::ARRAY_SUBSCRIPT_HANDLER;
use type_oid::*;

use super::names::Kind;
use super::{NONE, try_join, when};

/// Where no modifier can follow, as for an argument.
pub(super) fn plain(env: &Env, oid: Oid) -> Result<String> {
    format(env, &*env.definitions.type_row(oid)?, None)
}

pub(super) fn modified(env: &Env, oid: Oid, modifier: i32) -> Result<String> {
    format(env, &*env.definitions.type_row(oid)?, Some(modifier))
}

pub(super) fn is_array(ty: &Type) -> bool {
    ty.typelem != NONE && ty.typsubscript == ARRAY_SUBSCRIPT_HANDLER
}

fn format_any(env: &Env, oid: Oid, modifier: Option<i32>) -> Result<String> {
    match env.definitions.find_type_row(oid)? {
        Some(ty) => format(env, &ty, modifier),
        None => Ok(if oid == NONE { "-" } else { "???" }.into()),
    }
}

fn format(env: &Env, ty: &Type, modifier: Option<i32>) -> Result<String> {
    // The two vectors are stored plain, and go by their own names.
    if is_array(ty) && ty.typstorage != b'p' {
        return Ok(format_element(env, &*env.definitions.type_row(ty.typelem)?, modifier)? + "[]");
    }
    format_element(env, ty, modifier)
}

fn format_element(env: &Env, ty: &Type, given: Option<i32>) -> Result<String> {
    let modifier = given.filter(|it| *it >= 0);
    let standard =
        |modifier: i32| pgsluice_ddl::standard_name(ty.oid, &ty.typname, modifier, env.version());
    // A length counts the varlena header.
    let length =
        modifier.filter(|it| *it > 4).map(|it| format!("({})", it - 4)).unwrap_or_default();
    let special = match ty.oid.0 {
        // By the standard's name these two would have a length of one.
        BIT | BPCHAR if given.is_some() && modifier.is_none() => None,
        BPCHAR => Some(format!("character{length}")),
        VARCHAR => Some(format!("character varying{length}")),
        JSON => Some("json".into()),
        NUMERIC => standard(modifier.filter(|it| *it >= 4).unwrap_or(-1)),
        BOOL | INT2 | INT4 | INT8 | FLOAT4 | FLOAT8 => standard(-1),
        BIT | VARBIT | TIME | TIMETZ | TIMESTAMP | TIMESTAMPTZ | INTERVAL => {
            standard(modifier.unwrap_or(-1))
        }
        _ => None,
    };
    match (special, modifier) {
        (Some(name), _) => Ok(name),
        (None, None) => Kind::Type.name(env, ty.oid),
        (None, Some(modifier)) => {
            Ok(Kind::Type.name(env, ty.oid)? + &modifier_text(env, ty, modifier)?)
        }
    }
}

fn modifier_text(env: &Env, ty: &Type, modifier: i32) -> Result<String> {
    let Some(output) = env.definitions.find_function(ty.typmodout)? else {
        return Ok(format!("({modifier})"));
    };
    match (env.body_of(&output)?, output.prosrc.as_str()) {
        (_, "varchartypmodout" | "bpchartypmodout") => {
            Ok(when(modifier > 4, &format!("({})", modifier - 4)).into())
        }
        (_, "postgis_typmod_out") => {
            let text = pgsluice_ddl::postgis_modifier(modifier)?.replace(",0)", ")");
            Ok(when(modifier != 0, &text).into())
        }
        (Some(Body::Scalar(body)), _) => {
            let site = env.site(vec![env.ty(INT4)?], env.ty(CSTRING)?, NONE)?;
            Ok(body(&Call { env, site: &site }, &[Datum::Int(modifier.into())])?.str()?.into())
        }
        _ => Err(error!("0A000", "the modifier of type {} cannot be shown", ty.typname)),
    }
}

fn collation_for(call: &Call<'_>) -> Result<Option<String>> {
    let (ty, collation) = (call.argument_type(0)?, call.collation_oid());
    if ty.typcollation == NONE && ty.oid.0 != UNKNOWN {
        return Err(error!(
            "42804",
            "collations are not supported by type {}",
            plain(call, ty.oid)?
        ));
    }
    (collation != NONE).then(|| Kind::Collation.name(call, collation)).transpose()
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "format_type" (oid: Option<Oid>, modifier: Option<i32>) => oid.map(|oid| format_any(call, oid, modifier));
        "oidvectortypes" (types: Array) => {
            try_join(types.items.iter().map(|ty| format_any(call, Oid(ty.int()? as u32), None)), ", ")
        };
        "pg_typeof" () => call.argument_type(0)?.oid;
        "pg_collation_for" () => collation_for(call);
        "pg_basetype" (oid: Oid) => call.definitions.find_type_row(oid)?.map(|_| Ok(call.ty(oid.0)?.base().oid));
    }
}

//! Whether a text is a value of a type, and why not.

use pgsluice_datum::prelude::*;

use super::references::parse_type;

/// What the type's input has against the text. Other failures are the call's own.
fn objection(env: &Env, text: &str, type_name: &str) -> Result<Option<Error>> {
    let (oid, modifier) = parse_type(env, type_name)?;
    let ty = env.definitions.ty(oid)?;
    let Err(error) = env.input(&ty, text, modifier) else { return Ok(None) };
    // The `reg...` types leave names to the parser, whose errors cannot be caught.
    let is_reference = ty.element().unwrap_or(&ty).base().typname.starts_with("reg");
    match error.sqlstate() {
        "42601" | "22023" if is_reference => Err(error),
        "0A000" | "54001" | "57014" | "58030" | "XX000" | "XX001" => Err(error),
        _ => Ok(Some(error)),
    }
}

/// A server adds a detail to errors that begin so.
const DETAILED: [&str; 13] = [
    "identifier too long",
    "malformed ",
    "invalid input syntax for type json",
    "unsupported Unicode escape sequence",
    "numeric field overflow",
    "invalid cidr value",
    "invalid XML",
    "invalid xml",
    "time zone displacement",
    "time zone abbreviation",
    "invalid regular expression",
    "could not convert",
    "invalid Unicode",
];

fn describe(call: &Call<'_>, objection: Option<Error>) -> Result<Datum> {
    let Some(error) = objection else { return call.row(vec![Datum::Null; 4]) };
    let message = error.to_string();
    if DETAILED.iter().any(|start| message.starts_with(start)) {
        return Err(error!(
            "0A000",
            "pg_input_error_info is not supported for an error with a detail: {message}"
        ));
    }
    let hint = error.hint().map_or(Datum::Null, Datum::text);
    call.row(vec![Datum::text(message), Datum::Null, hint, Datum::text(error.sqlstate())])
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "pg_input_is_valid" (text: &str, ty: &str) => objection(call, text, ty)?.is_none();
        "pg_input_error_info" (text: &str, ty: &str) => describe(call, objection(call, text, ty)?);
    }
}

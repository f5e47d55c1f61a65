//! Functions and procedures: their arguments, their results and their bodies.

use pgsluice_catalog::records::{Aggregate, Function, Language};
use pgsluice_datum::prelude::*;
use pgsluice_tree::Body;

use super::expressions;
use crate::catalogs::deparse::{Hidden, Outputs, Style, Writer, function_name};
use crate::catalogs::keywords::{literal, quote};
use crate::catalogs::names::Kind;
use crate::catalogs::{NONE, find, get, try_join, type_names, when};

struct Parameter {
    mode: u8,
    /// With its mode, its name and its type.
    text: String,
    default: Option<String>,
}

fn parameters(env: &Env, function: &Function, with_defaults: bool) -> Result<Vec<Parameter>> {
    let types = if function.proallargtypes.is_empty() {
        &function.proargtypes
    } else {
        &function.proallargtypes
    };
    let parameter = |(at, ty): (usize, &Oid)| {
        let mode = function.proargmodes.get(at).copied().unwrap_or(b'i');
        let word = match mode {
            b'i' if function.prokind == b'p' => "IN ",
            b'o' => "OUT ",
            b'b' => "INOUT ",
            b'v' => "VARIADIC ",
            _ => "",
        };
        let name =
            function.proargnames.get(at).filter(|it| !it.is_empty()).map(|it| quote(env, it) + " ");
        Ok(Parameter {
            mode,
            text: format!("{word}{}{}", name.unwrap_or_default(), type_names::plain(env, *ty)?),
            default: None,
        })
    };
    let mut all = types.iter().enumerate().map(parameter).collect::<Result<Vec<_>>>()?;
    let defaults =
        if with_defaults { expressions(env, &function.proargdefaults)? } else { Vec::new() };
    for (input, default) in
        all.iter_mut().rev().filter(|it| b"ibv".contains(&it.mode)).zip(defaults.iter().rev())
    {
        input.default = Some(Writer::new(env, Style::FLAT).finish(Hidden(default))?);
    }
    Ok(all)
}

fn arguments(env: &Env, function: &Function, with_defaults: bool) -> Result<String> {
    let written =
        parameters(env, function, with_defaults)?.into_iter().filter(|it| it.mode != b't');
    let all: Vec<_> = written
        .map(|it| {
            it.default.map_or(it.text.clone(), |value| format!("{} DEFAULT {value}", it.text))
        })
        .collect();
    let aggregate =
        if function.prokind == b'a' { find::<Aggregate>(env, function.oid)? } else { None };
    let Some((direct, ordered)) = aggregate
        .filter(|it| it.aggkind != b'n')
        .and_then(|it| all.split_at_checked(it.aggnumdirectargs as usize))
    else {
        return Ok(all.join(", "));
    };
    // A variadic argument may stand for both lists.
    let ordered =
        if ordered.is_empty() { &direct[direct.len().saturating_sub(1)..] } else { ordered };
    Ok(format!(
        "{}{}ORDER BY {}",
        direct.join(", "),
        when(!direct.is_empty(), " "),
        ordered.join(", ")
    ))
}

fn result(env: &Env, function: &Function) -> Result<String> {
    let columns: Vec<_> = parameters(env, function, false)?
        .into_iter()
        .filter(|it| it.mode == b't')
        .map(|it| it.text)
        .collect();
    if function.proretset && !columns.is_empty() {
        return Ok(format!("TABLE({})", columns.join(", ")));
    }
    Ok(format!(
        "{}{}",
        when(function.proretset, "SETOF "),
        type_names::plain(env, function.prorettype)?
    ))
}

fn standard_body(env: &Env, function: &Function) -> Result<Option<String>> {
    let Some(stored) = &function.prosqlbody else { return Ok(None) };
    let (queries, style, [start, between, end]) = match env.definitions.tree(stored)? {
        Body::Return(query) => (vec![*query], Style::FLAT, [""; 3]),
        Body::Atomic(queries) => (queries, Style::new(None), ["BEGIN ATOMIC\n", ";\n", "END"]),
    };
    let mut writer = Writer::in_function(env, style, &function.proname, &function.proargnames);
    writer.put(start)?;
    for query in &queries {
        writer.query(query, Outputs::UNSEEN)?;
        writer.put(between)?;
    }
    writer.finish(end).map(Some)
}

/// As C's `%g` gives a positive number.
fn six_digits(number: f32) -> String {
    let scientific = format!("{:.5e}", f64::from(number));
    let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    let shortest = |text: &str| text.parse::<f64>().unwrap_or_default();
    match exponent.parse::<i32>().unwrap_or_default() {
        -4..6 => shortest(&scientific).to_string(),
        exponent => format!("{}e{exponent:+03}", shortest(digits)),
    }
}

fn properties(env: &Env, function: &Function) -> Result<String> {
    const COMPILED: [Oid; 2] = [Oid(12), Oid(13)];
    let usual_cost = if COMPILED.contains(&function.prolang) { 1.0 } else { 100.0 };
    let mut text = [
        when(function.prokind == b'w', " WINDOW"),
        when(function.provolatile == b'i', " IMMUTABLE"),
        when(function.provolatile == b's', " STABLE"),
        when(function.proparallel == b's', " PARALLEL SAFE"),
        when(function.proparallel == b'r', " PARALLEL RESTRICTED"),
        when(function.proisstrict, " STRICT"),
        when(function.prosecdef, " SECURITY DEFINER"),
        when(function.proleakproof, " LEAKPROOF"),
        when(function.procost != usual_cost, &format!(" COST {}", six_digits(function.procost))),
        when(
            function.prorows > 0.0 && function.prorows != 1000.0,
            &format!(" ROWS {}", six_digits(function.prorows)),
        ),
    ]
    .concat();
    if function.prosupport != NONE {
        text += &format!(
            " SUPPORT {}",
            function_name(env, function.prosupport, &[Oid(type_oid::INTERNAL)])?
        );
    }
    text += when(!text.is_empty(), "\n");
    for (name, value) in function.proconfig.iter().filter_map(|it| it.split_once('=')) {
        let values: Vec<_> = pgsluice_ddl::setting_values(name, value, false)
            .iter()
            .map(|it| literal(env, it))
            .collect();
        text += &format!(" SET {} TO {}\n", quote(env, name), values.join(", "));
    }
    Ok(text)
}

fn definition(env: &Env, function: &Function) -> Result<String> {
    let kind = match function.prokind {
        b'a' => return Err(error!("42809", "\"{}\" is an aggregate function", function.proname)),
        b'p' => "PROCEDURE",
        _ => "FUNCTION",
    };
    let mut text = format!(
        "CREATE OR REPLACE {kind} {}({})\n",
        Kind::Function.qualified(env, function.oid)?,
        arguments(env, function, true)?
    );
    if function.prokind != b'p' {
        text += &format!(" RETURNS {}\n", result(env, function)?);
    }
    if !function.protrftypes.is_empty() {
        let types = function.protrftypes.iter().map(|ty| type_names::plain(env, *ty));
        text += &format!(" TRANSFORM FOR TYPE {}\n", try_join(types, ", FOR TYPE ")?);
    }
    text += &format!(
        " LANGUAGE {}\n{}",
        quote(env, &get::<Language>(env, function.prolang)?.lanname),
        properties(env, function)?
    );
    let body = standard_body(env, function)?.unwrap_or_else(|| {
        let mut tag = format!("${}", kind.to_lowercase());
        while function.prosrc.contains(&tag) {
            tag.push('x');
        }
        let library =
            function.probin.as_ref().map(|it| literal(env, it) + ", ").unwrap_or_default();
        format!("AS {library}{tag}${}{tag}$", function.prosrc)
    });
    Ok(text + &body + "\n")
}

fn describe<T>(
    env: &Env,
    oid: Oid,
    write: impl FnOnce(&Function) -> Result<T>,
) -> Result<Option<T>> {
    env.definitions.find_function(oid)?.map(|it| write(&it)).transpose()
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "pg_get_functiondef" (oid: Oid) => describe(call, oid, |it| definition(call, it));
        "pg_get_function_arguments" (oid: Oid) => describe(call, oid, |it| arguments(call, it, true));
        "pg_get_function_identity_arguments" (oid: Oid) => describe(call, oid, |it| arguments(call, it, false));
        "pg_get_function_result" (oid: Oid) => describe(call, oid, |it| (it.prokind != b'p').then(|| result(call, it)).transpose());
        "pg_get_function_sqlbody" (oid: Oid) => describe(call, oid, |it| standard_body(call, it));
        "pg_get_function_arg_default" (oid: Oid, number: i32) => describe(call, oid, |it| {
            Ok(parameters(call, it, true)?.into_iter().nth((number as usize).wrapping_sub(1)).and_then(|it| it.default))
        });
    }
}

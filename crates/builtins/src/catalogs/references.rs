//! The `reg...` types: OIDs that are read and shown by their objects' names.

use pgsluice_catalog::records::{Role, Schema};
use pgsluice_datum::prelude::*;

use super::keywords::quote;
use super::names::{self, Kind, is_space, split};
use super::{NONE, roles, type_names, with_row};

const MAX_ARGUMENTS: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reference {
    /// By its name alone.
    Named(Kind),
    /// With the types of its arguments.
    Signed(Kind),
    Type,
    Schema,
    Role,
}

impl Reference {
    /// To these, a dash is a name.
    fn is_operator(self) -> bool {
        matches!(self, Self::Named(Kind::Operator) | Self::Signed(Kind::Operator))
    }

    pub(super) fn read(self, env: &Env, text: &str) -> Result<Oid> {
        if text == "-" && !self.is_operator() {
            return Ok(NONE);
        }
        if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_digit()) {
            return self.look_up(env, text);
        }
        Ok(Oid(env.input(&env.ty(type_oid::OID)?, text, -1)?.int()? as u32))
    }

    fn look_up(self, env: &Env, text: &str) -> Result<Oid> {
        let single = || match <[String; 1]>::try_from(split(text)?) {
            Ok([name]) => Ok(name),
            Err(_) => Err(error!("42602", "invalid name syntax")),
        };
        match self {
            Self::Named(Kind::Relation) if env.version() < Version::V16 => {
                Ok(names::relation(env, text)?.oid)
            }
            Self::Named(kind) => by_name(env, kind, text),
            Self::Signed(kind) => by_signature(env, kind, text),
            Self::Type => Ok(parse_type(env, text)?.0),
            Self::Role => roles::named(env, &single()?),
            Self::Schema => {
                let name = single()?;
                env.definitions
                    .schema_named(&name)?
                    .ok_or_else(|| error!("3F000", "schema \"{name}\" does not exist"))
            }
        }
    }

    /// None where there is no such object.
    fn try_read(self, env: &Env, text: &str) -> Result<Option<Oid>> {
        let reads_numbers = env.version() >= Version::V16;
        unless_absent(
            env,
            if reads_numbers { self.read(env, text) } else { self.look_up(env, text) },
        )
    }

    fn show(self, env: &Env, oid: Oid) -> Result<String> {
        let name = match self {
            _ if oid == NONE && !self.is_operator() => Some("-".into()),
            Self::Named(kind) => match kind.find(env, oid)? {
                Some(object) => {
                    let is_alone =
                        matches!(&kind.on_path(env, &object.name)?[..], [only] if only.oid == oid);
                    Some(kind.spell(env, &object, is_alone)?)
                }
                None => None,
            },
            Self::Signed(kind) => {
                kind.find(env, oid)?.map(|_| kind.signature(env, oid)).transpose()?
            }
            Self::Type => env
                .definitions
                .find_type_row(oid)?
                .map(|_| type_names::plain(env, oid))
                .transpose()?,
            Self::Schema => with_row(env, oid, |it: &Schema| Ok(quote(env, &it.nspname)))?,
            Self::Role => with_row(env, oid, |it: &Role| Ok(quote(env, &it.rolname)))?,
        };
        Ok(name.unwrap_or_else(|| oid.to_string()))
    }
}

/// An error's position would be one within the name, and be taken for one in the statement.
pub(super) fn parse_type(env: &Env, text: &str) -> Result<(Oid, i32)> {
    pgsluice_bind::parse_type(env, text).map_err(Error::without_position)
}

/// From version 16 on, a name that is malformed counts as one of nothing.
fn unless_absent<T>(env: &Env, found: Result<T>) -> Result<Option<T>> {
    found.map(Some).or_else(|error| match error.sqlstate() {
        "42P01" | "42704" | "42883" | "42725" | "3F000" => Ok(None),
        "42602" | "42P02" | "22P02" | "22003" | "54023" if env.version() >= Version::V16 => {
            Ok(None)
        }
        _ => Err(error),
    })
}

fn missing(env: &Env, kind: Kind, text: &str, dotted: &str) -> Error {
    match kind {
        Kind::Function => error!("42883", "function \"{text}\" does not exist"),
        Kind::Operator => error!("42883", "operator does not exist: {text}"),
        Kind::Configuration => {
            error!("42704", "text search configuration \"{dotted}\" does not exist")
        }
        Kind::Dictionary => error!("42704", "text search dictionary \"{dotted}\" does not exist"),
        Kind::Collation => {
            let encoding = env.definitions.catalog.database.encoding;
            error!("42704", "collation \"{dotted}\" for encoding \"{encoding}\" does not exist")
        }
        _ => error!("42P01", "relation \"{dotted}\" does not exist"),
    }
}

fn by_name(env: &Env, kind: Kind, text: &str) -> Result<Oid> {
    let parts = split(text)?;
    match &kind.resolve(env, &parts)?[..] {
        [only] => Ok(only.oid),
        [] => Err(missing(env, kind, text, &parts.join("."))),
        _ if kind == Kind::Operator => Err(error!("42725", "more than one operator named {text}")),
        _ => Err(error!("42725", "more than one function named \"{text}\"")),
    }
}

fn by_signature(env: &Env, kind: Kind, text: &str) -> Result<Oid> {
    let mut is_quoted = false;
    let opening = text.find(|character| {
        is_quoted ^= character == '"';
        character == '(' && !is_quoted
    });
    let opening = opening.ok_or_else(|| error!("22P02", "expected a left parenthesis"))?;
    let parts = split(&text[..opening])?;
    let list = text[opening + 1..].trim_end_matches(is_space).strip_suffix(')');
    let types = argument_types(
        env,
        kind,
        list.ok_or_else(|| error!("22P02", "expected a right parenthesis"))?,
    )?;
    match types.len() {
        1 if kind == Kind::Operator => {
            return Err(error!("42P02", "missing argument")
                .with_hint("Use NONE to denote the missing argument of a unary operator."));
        }
        0 | 3.. if kind == Kind::Operator => {
            return Err(error!("54023", "too many arguments")
                .with_hint("Provide two argument types for operator."));
        }
        _ => {}
    }
    let found = kind.resolve(env, &parts)?.into_iter().find(|it| it.signature == types);
    found.map(|it| it.oid).ok_or_else(|| missing(env, kind, text, ""))
}

fn argument_types(env: &Env, kind: Kind, list: &str) -> Result<Vec<Oid>> {
    let (mut types, mut rest) = (Vec::new(), Some(list).filter(|it| !it.chars().all(is_space)));
    while let Some(text) = rest {
        if text.chars().all(is_space) {
            return Err(error!("22P02", "expected a type name"));
        }
        let (mut is_quoted, mut depth) = (false, 0i64);
        let comma = text.find(|character| {
            is_quoted ^= character == '"';
            match character {
                '(' | '[' if !is_quoted => depth += 1,
                ')' | ']' if !is_quoted => depth -= 1,
                _ => {}
            }
            character == ',' && !is_quoted && depth == 0
        });
        if is_quoted || depth != 0 {
            return Err(error!("22P02", "improper type name"));
        }
        let name = text[..comma.unwrap_or(text.len())].trim_matches(is_space);
        let is_none = kind == Kind::Operator && name.eq_ignore_ascii_case("none");
        types.push(if is_none { NONE } else { parse_type(env, name)?.0 });
        if types.len() > MAX_ARGUMENTS {
            return Err(error!("54023", "too many arguments"));
        }
        rest = comma.map(|at| &text[at + 1..]);
    }
    Ok(types)
}

pub(super) fn register(kernels: &mut Kernels) {
    use Reference::*;
    macro_rules! references {
        ($($reference:expr => $input:literal $output:literal $($lenient:literal)?;)*) => {$(
            kernels! { kernels, call;
                $input (text: &str) => $reference.read(call, text);
                $output (oid: Oid) => $reference.show(call, oid);
                $($lenient (text: &str) => $reference.try_read(call, text);)?
            }
        )*};
    }
    references! {
        Named(Kind::Relation) => "regclassin" "regclassout" "to_regclass";
        Named(Kind::Function) => "regprocin" "regprocout" "to_regproc";
        Signed(Kind::Function) => "regprocedurein" "regprocedureout" "to_regprocedure";
        Named(Kind::Operator) => "regoperin" "regoperout" "to_regoper";
        Signed(Kind::Operator) => "regoperatorin" "regoperatorout" "to_regoperator";
        Named(Kind::Collation) => "regcollationin" "regcollationout" "to_regcollation";
        Named(Kind::Configuration) => "regconfigin" "regconfigout";
        Named(Kind::Dictionary) => "regdictionaryin" "regdictionaryout";
        Type => "regtypein" "regtypeout" "to_regtype";
        Schema => "regnamespacein" "regnamespaceout" "to_regnamespace";
        Role => "regrolein" "regroleout" "to_regrole";
    }
    kernels! { kernels, call;
        "text_regclass" (text: &str) => names::relation(call, text)?.oid;
        "to_regtypemod" (text: &str) => unless_absent(call, parse_type(call, text))?.map(|(_, modifier)| modifier);
        "regclasssend" | "regprocsend" | "regproceduresend" | "regopersend" | "regoperatorsend"
            | "regcollationsend" | "regconfigsend" | "regdictionarysend" | "regtypesend"
            | "regnamespacesend" | "regrolesend" (oid: u32) => oid.to_be_bytes().to_vec();
        "regclassrecv" | "regprocrecv" | "regprocedurerecv" | "regoperrecv" | "regoperatorrecv"
            | "regcollationrecv" | "regconfigrecv" | "regdictionaryrecv" | "regtyperecv"
            | "regnamespacerecv" | "regrolerecv" (bytes: &[u8]) => {
            bytes.try_into().map(u32::from_be_bytes).map_err(|_| error!("22P03", "incorrect binary data format"))
        };
    }
}

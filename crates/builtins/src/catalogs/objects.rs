//! `pg_describe_object`: any object by its catalog and its OID, as messages name it.

use pgsluice_catalog::records::*;
use pgsluice_datum::prelude::*;

use super::names::Kind;
use super::{NONE, find, find_column, get, type_names, with_row};

#[rustfmt::skip]
const IN_SCHEMAS: [(Oid, Kind, &str); 7] = [
    (Collation::CLASS, Kind::Collation, "collation"), (Conversion::CLASS, Kind::Conversion, "conversion"),
    (Statistics::CLASS, Kind::Statistics, "statistics object"),
    (SearchParser::CLASS, Kind::Parser, "text search parser"),
    (SearchDictionary::CLASS, Kind::Dictionary, "text search dictionary"),
    (SearchTemplate::CLASS, Kind::Template, "text search template"),
    (SearchConfiguration::CLASS, Kind::Configuration, "text search configuration"),
];

fn relation(env: &Env, oid: Oid) -> Result<String> {
    let noun = match get::<Class>(env, oid)?.relkind {
        b'r' | b'p' => "table",
        b'i' | b'I' => "index",
        b'S' => "sequence",
        b't' => "toast table",
        b'v' => "view",
        b'm' => "materialized view",
        b'c' => "composite type",
        b'f' => "foreign table",
        _ => "relation",
    };
    Ok(format!("{noun} {}", Kind::Relation.name(env, oid)?))
}

fn column(env: &Env, table: Oid, number: i32) -> Result<Option<String>> {
    let column = find_column(env, table, |it| i32::from(it.attnum) == number)?;
    column.map(|it| Ok(format!("column {} of {}", it.attname, relation(env, table)?))).transpose()
}

fn for_method(env: &Env, noun: &str, kind: Kind, oid: Oid, method: Oid) -> Result<String> {
    Ok(format!(
        "operator {noun} {} for access method {}",
        kind.name(env, oid)?,
        get::<AccessMethod>(env, method)?.amname
    ))
}

fn family(env: &Env, oid: Oid) -> Result<String> {
    for_method(env, "family", Kind::OperatorFamily, oid, get::<OperatorFamily>(env, oid)?.opfmethod)
}

fn member(
    env: &Env,
    number: i16,
    types: [Oid; 2],
    of: Oid,
    (kind, oid): (Kind, Oid),
) -> Result<String> {
    let noun = if kind == Kind::Operator { "operator" } else { "function" };
    let [left, right] = types.map(|ty| type_names::plain(env, ty));
    Ok(format!(
        "{noun} {number} ({}, {}) of {}: {}",
        left?,
        right?,
        family(env, of)?,
        kind.signature(env, oid)?
    ))
}

fn default_privileges(env: &Env, row: &DefaultAcl) -> Result<String> {
    let kinds = [
        (b'r', "relations"),
        (b'S', "sequences"),
        (b'f', "functions"),
        (b'T', "types"),
        (b'n', "schemas"),
    ];
    let kind =
        kinds.into_iter().find(|it| it.0 == row.defaclobjtype).map_or("large objects", |it| it.1);
    let schema =
        find::<Schema>(env, row.defaclnamespace)?.map(|it| format!(" in schema {}", it.nspname));
    let role = get::<Role>(env, row.defaclrole)?.rolname;
    Ok(format!(
        "default privileges on new {kind} belonging to role {role}{}",
        schema.unwrap_or_default()
    ))
}

fn describe(env: &Env, class: Oid, oid: Oid, part: i32) -> Result<Option<String>> {
    let ty = |oid: Oid| type_names::plain(env, oid);
    let publication = |oid: Oid| get::<Publication>(env, oid).map(|it| it.pubname);
    let if_found = |kind: Kind, noun: &str, name: &dyn Fn() -> Result<String>| {
        kind.find(env, oid)?.map(|_| Ok(format!("{noun} {}", name()?))).transpose()
    };
    macro_rules! by_catalog {
        ($it:ident; $($record:ident => $text:expr,)*) => {$(
            if class == $record::CLASS {
                return with_row(env, oid, |$it: &$record| Ok($text));
            }
        )*};
    }
    match class {
        NONE if oid == NONE => return Ok(None),
        Class::CLASS if part != 0 => return column(env, oid, part),
        Function::CLASS => {
            return if_found(Kind::Function, "function", &|| Kind::Function.signature(env, oid));
        }
        Operator::CLASS => {
            return if_found(Kind::Operator, "operator", &|| Kind::Operator.signature(env, oid));
        }
        Type::CLASS => return if_found(Kind::Type, "type", &|| ty(oid)),
        _ => {}
    }
    by_catalog! { it;
        Class => relation(env, it.oid)?,
        Cast => format!("cast from {} to {}", ty(it.castsource)?, ty(it.casttarget)?),
        Constraint => match it.conrelid {
            NONE => format!("constraint {}", it.conname),
            table => format!("constraint {} on {}", it.conname, relation(env, table)?),
        },
        ColumnDefault => format!("default value for {}", column(env, it.adrelid, it.adnum.into())?.unwrap_or_default()),
        Language => format!("language {}", it.lanname),
        LargeObject => format!("large object {}", it.oid),
        OperatorClass => for_method(env, "class", Kind::OperatorClass, oid, it.opcmethod)?,
        OperatorFamily => family(env, it.oid)?,
        AccessMethod => format!("access method {}", it.amname),
        FamilyOperator => member(env, it.amopstrategy, [it.amoplefttype, it.amoprighttype], it.amopfamily, (Kind::Operator, it.amopopr))?,
        FamilyFunction => member(env, it.amprocnum, [it.amproclefttype, it.amprocrighttype], it.amprocfamily, (Kind::Function, it.amproc))?,
        Rule => format!("rule {} on {}", it.rulename, relation(env, it.ev_class)?),
        Trigger => format!("trigger {} on {}", it.tgname, relation(env, it.tgrelid)?),
        Policy => format!("policy {} on {}", it.polname, relation(env, it.polrelid)?),
        Schema => format!("schema {}", it.nspname),
        Role => format!("role {}", it.rolname),
        Database => format!("database {}", it.datname),
        Tablespace => format!("tablespace {}", it.spcname),
        ForeignWrapper => format!("foreign-data wrapper {}", it.fdwname),
        ForeignServer => format!("server {}", it.srvname),
        UserMapping => {
            let user = find::<Role>(env, it.umuser)?.map_or("public".into(), |it| it.rolname);
            format!("user mapping for {user} on server {}", get::<ForeignServer>(env, it.umserver)?.srvname)
        },
        DefaultAcl => default_privileges(env, it)?,
        Extension => format!("extension {}", it.extname),
        EventTrigger => format!("event trigger {}", it.evtname),
        ParameterAcl => format!("parameter {}", it.parname),
        Publication => format!("publication {}", it.pubname),
        PublishedSchema => {
            format!("publication of schema {} in publication {}", get::<Schema>(env, it.pnnspid)?.nspname, publication(it.pnpubid)?)
        },
        PublishedTable => format!("publication of {} in publication {}", relation(env, it.prrelid)?, publication(it.prpubid)?),
        Subscription => format!("subscription {}", it.subname),
        Transform => format!("transform for {} language {}", ty(it.trftype)?, get::<Language>(env, it.trflang)?.lanname),
    }
    match IN_SCHEMAS.into_iter().find(|it| it.0 == class) {
        Some((_, kind, noun)) => if_found(kind, noun, &|| kind.name(env, oid)),
        None => Err(error!(
            "0A000",
            "describing an object of the catalog with OID {class} is not supported"
        )),
    }
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "pg_describe_object" (class: Oid, oid: Oid, part: i32) => describe(call, class, oid, part);
    }
}

//! Between objects and their names, under the session's search path.

use pgsluice_catalog::records::*;
use pgsluice_datum::prelude::*;

use super::keywords::quote;
use super::{NONE, get, try_join, type_names};

pub(super) const MAX_NAME_BYTES: usize = 63;

/// What has a schema.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Relation,
    Type,
    Function,
    Operator,
    Collation,
    Conversion,
    OperatorClass,
    OperatorFamily,
    Statistics,
    Configuration,
    Dictionary,
    Parser,
    Template,
}

pub(super) struct Object {
    pub(super) oid: Oid,
    pub(super) schema: Oid,
    pub(super) name: String,
    /// What tells it from its namesakes: the types of its arguments, or its access method.
    pub(super) signature: Vec<Oid>,
}

impl Object {
    fn new(oid: Oid, schema: Oid, name: &str, signature: &[Oid]) -> Self {
        Self { oid, schema, name: name.into(), signature: signature.into() }
    }

    fn of_function(it: &Function) -> Self {
        Self::new(it.oid, it.pronamespace, &it.proname, &it.proargtypes)
    }

    fn of_operator(it: &Operator) -> Self {
        Self::new(it.oid, it.oprnamespace, &it.oprname, &[it.oprleft, it.oprright])
    }

    fn of_type(it: &Type) -> Self {
        Self::new(it.oid, it.typnamespace, &it.typname, &[])
    }
}

#[derive(Clone, Copy)]
enum Wanted<'a> {
    Oid(Oid),
    /// With the schemas to look in. Others' objects may be given too.
    Name(&'a str, &'a [Oid]),
}

fn scan<T: Record>(
    env: &Env,
    wanted: Wanted<'_>,
    parts: fn(&T) -> (Oid, &str, Option<Oid>),
) -> Result<Vec<Object>> {
    let all = env.definitions.records::<T>()?;
    let object = |row: &T| {
        let (schema, name, method) = parts(row);
        Object::new(row.key(), schema, name, method.as_slice())
    };
    Ok(match wanted {
        Wanted::Oid(oid) => all.all(oid).iter().map(object).collect(),
        Wanted::Name(name, _) => {
            all.iter().filter(|row| parts(row).1 == name).map(object).collect()
        }
    })
}

/// Those for another encoding are not there, and one for the database's own comes first.
fn collations_named(env: &Env, name: &str) -> Result<Vec<Object>> {
    let (all, own) = (
        env.definitions.records::<Collation>()?,
        env.definitions.records::<Database>()?.get(env.definitions.catalog.database.oid)?.encoding,
    );
    // ICU lacks `SQL_ASCII`, `EUC_JIS_2004`, `MULE_INTERNAL`, `LATIN10` and `WIN874`.
    let takes_icu = ![0, 5, 7, 17, 21].contains(&own);
    let named = |encoding: i32| {
        let is_it = move |it: &&Collation| {
            it.collname == name
                && it.collencoding == encoding
                && (takes_icu || it.collprovider != b'i')
        };
        all.iter().filter(is_it).map(|it| Object::new(it.oid, it.collnamespace, name, &[]))
    };
    Ok(named(own).chain(named(-1)).collect())
}

impl Kind {
    fn objects(self, env: &Env, wanted: Wanted<'_>) -> Result<Vec<Object>> {
        let known = &env.definitions;
        Ok(match (self, wanted) {
            (Self::Relation, Wanted::Oid(oid)) => {
                let class = known.catalog.classes()?.get(&oid);
                Vec::from_iter(class.map(|it| Object::new(oid, it.schema, it.name.as_str(), &[])))
            }
            (Self::Relation, Wanted::Name(name, schemas)) => {
                let mut found = Vec::new();
                for schema in schemas {
                    found.extend(
                        known
                            .relation_named(*schema, name)?
                            .map(|oid| Object::new(oid, *schema, name, &[])),
                    );
                }
                found
            }
            (Self::Type, Wanted::Oid(oid)) => {
                Vec::from_iter(known.find_type_row(oid)?.as_deref().map(Object::of_type))
            }
            (Self::Type, Wanted::Name(name, _)) => {
                known.types_named(name)?.iter().map(|it| Object::of_type(it)).collect()
            }
            (Self::Function, Wanted::Oid(oid)) => {
                Vec::from_iter(known.find_function(oid)?.as_deref().map(Object::of_function))
            }
            (Self::Function, Wanted::Name(name, _)) => {
                known.functions_named(name)?.iter().map(|it| Object::of_function(it)).collect()
            }
            (Self::Operator, Wanted::Oid(oid)) => {
                Vec::from_iter(known.find_operator(oid)?.as_deref().map(Object::of_operator))
            }
            (Self::Operator, Wanted::Name(name, _)) => {
                known.operators_named(name)?.iter().map(|it| Object::of_operator(it)).collect()
            }
            (Self::Collation, Wanted::Name(name, _)) => collations_named(env, name)?,
            (Self::Collation, _) => {
                scan::<Collation>(env, wanted, |it| (it.collnamespace, &it.collname, None))?
            }
            (Self::Conversion, _) => {
                scan::<Conversion>(env, wanted, |it| (it.connamespace, &it.conname, None))?
            }
            (Self::OperatorClass, _) => scan::<OperatorClass>(env, wanted, |it| {
                (it.opcnamespace, &it.opcname, Some(it.opcmethod))
            })?,
            (Self::OperatorFamily, _) => scan::<OperatorFamily>(env, wanted, |it| {
                (it.opfnamespace, &it.opfname, Some(it.opfmethod))
            })?,
            (Self::Statistics, _) => {
                scan::<Statistics>(env, wanted, |it| (it.stxnamespace, &it.stxname, None))?
            }
            (Self::Configuration, _) => {
                scan::<SearchConfiguration>(env, wanted, |it| (it.cfgnamespace, &it.cfgname, None))?
            }
            (Self::Dictionary, _) => {
                scan::<SearchDictionary>(env, wanted, |it| (it.dictnamespace, &it.dictname, None))?
            }
            (Self::Parser, _) => {
                scan::<SearchParser>(env, wanted, |it| (it.prsnamespace, &it.prsname, None))?
            }
            (Self::Template, _) => {
                scan::<SearchTemplate>(env, wanted, |it| (it.tmplnamespace, &it.tmplname, None))?
            }
        })
    }

    pub(super) fn find(self, env: &Env, oid: Oid) -> Result<Option<Object>> {
        Ok(self.objects(env, Wanted::Oid(oid))?.pop())
    }

    pub(super) fn get(self, env: &Env, oid: Oid) -> Result<Object> {
        self.find(env, oid)?.ok_or_else(|| {
            Error::damaged(format_args!("the catalogs lack the object with OID {oid}"))
        })
    }

    /// What a name with no schema may mean, in the order of the path, and without what is hidden.
    pub(super) fn on_path(self, env: &Env, name: &str) -> Result<Vec<Object>> {
        self.within(env, &env.search_path()?, name)
    }

    fn within(self, env: &Env, schemas: &[Oid], name: &str) -> Result<Vec<Object>> {
        let mut found = self.objects(env, Wanted::Name(name, schemas))?;
        found.retain(|it| schemas.contains(&it.schema));
        found.sort_by_key(|it| schemas.iter().position(|schema| *schema == it.schema));
        let mut seen = rustc_hash::FxHashSet::default();
        found.retain(|it| seen.insert(it.signature.clone()));
        Ok(found)
    }

    /// All that a dotted name may mean. Nothing, if its schema does not exist.
    pub(super) fn resolve(self, env: &Env, parts: &[String]) -> Result<Vec<Object>> {
        let (dotted, is_relation) = (parts.join("."), self == Self::Relation);
        match parts {
            [name] => self.on_path(env, name),
            [database, _, _] if database != env.definitions.catalog.name() => {
                let mark = super::when(is_relation, "\"");
                Err(error!(
                    "0A000",
                    "cross-database references are not implemented: {mark}{dotted}{mark}"
                ))
            }
            [schema, name] | [_, schema, name] => {
                self.within(env, env.definitions.schema_named(schema)?.as_slice(), name)
            }
            _ => {
                let what = if is_relation { "relation" } else { "qualified" };
                Err(error!("42601", "improper {what} name (too many dotted names): {dotted}"))
            }
        }
    }

    pub(super) fn is_visible(self, env: &Env, object: &Object) -> Result<bool> {
        Ok(self.on_path(env, &object.name)?.iter().any(|it| it.oid == object.oid))
    }

    /// Quoted, and with its schema if the path would not lead to it.
    pub(super) fn name(self, env: &Env, oid: Oid) -> Result<String> {
        let object = self.get(env, oid)?;
        self.spell(env, &object, self.is_visible(env, &object)?)
    }

    pub(super) fn qualified(self, env: &Env, oid: Oid) -> Result<String> {
        self.spell(env, &self.get(env, oid)?, false)
    }

    pub(super) fn spell(self, env: &Env, object: &Object, is_bare: bool) -> Result<String> {
        let name =
            if self == Self::Operator { object.name.clone() } else { quote(env, &object.name) };
        if is_bare {
            return Ok(name);
        }
        Ok(format!(
            "{}.{name}",
            quote(env, env.definitions.catalog.schema(object.schema)?.as_str())
        ))
    }

    /// A function or an operator, with the types of its arguments.
    pub(super) fn signature(self, env: &Env, oid: Oid) -> Result<String> {
        let name =
            |ty: &Oid| if *ty == NONE { Ok("NONE".into()) } else { type_names::plain(env, *ty) };
        let types = try_join(self.get(env, oid)?.signature.iter().map(name), ",")?;
        Ok(format!("{}({types})", self.name(env, oid)?))
    }

    fn check(self, env: &Env, oid: Oid) -> Result<Option<bool>> {
        self.find(env, oid)?.map(|it| self.is_visible(env, &it)).transpose()
    }
}

pub(super) fn is_space(character: char) -> bool {
    character.is_ascii_whitespace() || character == '\x0B'
}

/// The parts of a dotted name, as the parser would take them.
pub(super) fn split(text: &str) -> Result<Vec<String>> {
    let invalid = || error!("42602", "invalid name syntax");
    let (mut parts, mut characters) = (Vec::new(), text.chars().peekable());
    loop {
        let mut part = String::new();
        while characters.next_if(|it| is_space(*it)).is_some() {}
        if characters.next_if_eq(&'"').is_some() {
            loop {
                match characters.next().ok_or_else(invalid)? {
                    '"' if characters.next_if_eq(&'"').is_none() => break,
                    character => part.push(character),
                }
            }
        } else {
            part.extend(std::iter::from_fn(|| {
                characters.next_if(|it| *it != '.' && !is_space(*it))
            }));
            part.make_ascii_lowercase();
            if part.is_empty() {
                return Err(invalid());
            }
        }
        part.truncate(part.floor_char_boundary(MAX_NAME_BYTES));
        parts.push(part);
        match characters.find(|it| !is_space(*it)) {
            None => return Ok(parts),
            Some('.') => {}
            Some(_) => return Err(invalid()),
        }
    }
}

/// By a name in a `text`.
pub(super) fn relation(env: &Env, text: &str) -> Result<Class> {
    let parts = split(text)?;
    if let Some(found) = Kind::Relation.resolve(env, &parts)?.first() {
        return get(env, found.oid);
    }
    match &parts[..] {
        [.., schema, _] if env.definitions.schema_named(schema)?.is_none() => {
            Err(error!("3F000", "schema \"{schema}\" does not exist"))
        }
        _ => Err(error!(
            "42P01",
            "relation \"{}\" does not exist",
            parts[parts.len().saturating_sub(2)..].join(".")
        )),
    }
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "pg_table_is_visible" (oid: Oid) => Kind::Relation.check(call, oid);
        "pg_type_is_visible" (oid: Oid) => Kind::Type.check(call, oid);
        "pg_function_is_visible" (oid: Oid) => Kind::Function.check(call, oid);
        "pg_operator_is_visible" (oid: Oid) => Kind::Operator.check(call, oid);
        "pg_collation_is_visible" (oid: Oid) => Kind::Collation.check(call, oid);
        "pg_conversion_is_visible" (oid: Oid) => Kind::Conversion.check(call, oid);
        "pg_opclass_is_visible" (oid: Oid) => Kind::OperatorClass.check(call, oid);
        "pg_opfamily_is_visible" (oid: Oid) => Kind::OperatorFamily.check(call, oid);
        "pg_statistics_obj_is_visible" (oid: Oid) => Kind::Statistics.check(call, oid);
        "pg_ts_config_is_visible" (oid: Oid) => Kind::Configuration.check(call, oid);
        "pg_ts_dict_is_visible" (oid: Oid) => Kind::Dictionary.check(call, oid);
        "pg_ts_parser_is_visible" (oid: Oid) => Kind::Parser.check(call, oid);
        "pg_ts_template_is_visible" (oid: Oid) => Kind::Template.check(call, oid);
    }
}

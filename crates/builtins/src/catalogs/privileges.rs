//! The functions `has_..._privilege`.

use std::sync::Arc;

use pgsluice_catalog::records::*;
use pgsluice_datum::Body;
use pgsluice_datum::prelude::*;

use super::names::{self, Kind};
use super::references::Reference;
use super::roles::{Subject, Through, groups};
use super::{NONE, acl, column_named, find, find_column, type_names};

const READ_ALL_DATA: Oid = Oid(6181);
const WRITE_ALL_DATA: Oid = Oid(6182);
const MAINTAIN: Oid = Oid(6337);
const FIRST_UNPINNED_OID: Oid = Oid(12000);
const PG_TOAST: Oid = Oid(99);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    Table,
    Sequence,
    Column,
    AnyColumn,
    Database,
    Function,
    Language,
    Schema,
    Server,
    Wrapper,
    Tablespace,
    Type,
    LargeObject,
    Parameter,
}

/// Privileges, and the options to grant them.
#[derive(Clone, Copy, Default)]
struct Rights {
    plain: u32,
    grantable: u32,
}

/// Any one of the rights that it asks for will do.
struct Question<'a> {
    env: &'a Env,
    target: Target,
    subject: Subject,
}

impl Target {
    /// Its letter for `acldefault`.
    fn kind(self) -> u8 {
        b"rsccdflnSFtTLp"[self as usize]
    }

    fn parse(self, env: &Env, list: &str) -> Result<Rights> {
        let letters =
            acl::rights(self.kind()).map(|it| it.0).filter(|it| !it.is_empty()).unwrap_or("arwx");
        let mut rights = Rights::default();
        for word in acl::words(list) {
            let upper = word.to_ascii_uppercase();
            let (name, bits) = match upper.strip_suffix(" WITH GRANT OPTION") {
                Some(name) => (name, &mut rights.grantable),
                None => (upper.as_str(), &mut rights.plain),
            };
            *bits |= acl::bit_named(env, letters, name).ok_or_else(|| acl::unrecognized(word))?;
        }
        Ok(rights)
    }

    fn look_up(self, env: &Env, name: &str) -> Result<Oid> {
        fn scan<T: Record>(env: &Env, name: &str, of: fn(&T) -> &str) -> Result<Option<Oid>> {
            Ok(env.definitions.records::<T>()?.iter().find(|it| of(it) == name).map(T::key))
        }
        let read = |reference: Reference| {
            reference.read(env, name).map(|oid| Some(oid).filter(|it| *it != NONE))
        };
        let (found, sqlstate, noun) = match self {
            Self::Database => (scan::<Database>(env, name, |it| &it.datname)?, "3D000", "database"),
            Self::Language => (scan::<Language>(env, name, |it| &it.lanname)?, "42704", "language"),
            Self::Schema => (env.definitions.schema_named(name)?, "3F000", "schema"),
            Self::Server => {
                (scan::<ForeignServer>(env, name, |it| &it.srvname)?, "42704", "server")
            }
            Self::Wrapper => (
                scan::<ForeignWrapper>(env, name, |it| &it.fdwname)?,
                "42704",
                "foreign-data wrapper",
            ),
            Self::Tablespace => {
                (scan::<Tablespace>(env, name, |it| &it.spcname)?, "42704", "tablespace")
            }
            Self::Function => (read(Reference::Signed(Kind::Function))?, "42883", "function"),
            Self::Type => (read(Reference::Type)?, "42704", "type"),
            Self::Parameter => {
                return Ok(scan::<ParameterAcl>(env, &name.to_ascii_lowercase(), |it| {
                    &it.parname
                })?
                .unwrap_or(NONE));
            }
            _ => return Ok(names::relation(env, name)?.oid),
        };
        found
            .ok_or_else(|| Error::coded(sqlstate, format_args!("{noun} \"{name}\" does not exist")))
    }

    /// The object's owner and its list, if it exists.
    fn grants(self, env: &Env, oid: Oid) -> Result<Option<(Oid, Acl)>> {
        Ok(match self {
            Self::Database => find::<Database>(env, oid)?.map(|it| (it.datdba, it.datacl)),
            Self::Function => {
                env.definitions.find_function(oid)?.map(|it| (it.proowner, it.proacl.clone()))
            }
            Self::Language => find::<Language>(env, oid)?.map(|it| (it.lanowner, it.lanacl)),
            Self::Schema => find::<Schema>(env, oid)?.map(|it| (it.nspowner, it.nspacl)),
            Self::Server => find::<ForeignServer>(env, oid)?.map(|it| (it.srvowner, it.srvacl)),
            Self::Wrapper => find::<ForeignWrapper>(env, oid)?.map(|it| (it.fdwowner, it.fdwacl)),
            Self::Tablespace => find::<Tablespace>(env, oid)?.map(|it| (it.spcowner, it.spcacl)),
            Self::LargeObject => find::<LargeObject>(env, oid)?.map(|it| (it.lomowner, it.lomacl)),
            Self::Parameter => Some((
                Oid(10),
                find::<ParameterAcl>(env, oid)?.and_then(|it| it.paracl).or(Some(Vec::new())),
            )),
            Self::Type => governing_type(env, oid)?.map(|it| (it.typowner, it.typacl.clone())),
            _ => find::<Class>(env, oid)?.map(|it| (it.relowner, it.relacl)),
        })
    }
}

/// An array has its element's privileges, and from version 17 on a multirange has its range's.
fn governing_type(env: &Env, oid: Oid) -> Result<Option<Arc<Type>>> {
    let Some(mut ty) = env.definitions.find_type_row(oid)? else { return Ok(None) };
    if type_names::is_array(&ty) {
        ty = env.definitions.type_row(ty.typelem)?;
    }
    if ty.typtype == b'm' && env.version() >= Version::V17 {
        ty = env.definitions.type_row(env.definitions.catalog.range(ty.oid)?.range)?;
    }
    Ok(Some(ty))
}

fn is_granted(groups: &[Oid], owner: Oid, list: &[AclItem], wanted: Rights) -> bool {
    let mut held = list.iter().filter(|it| it.grantee == NONE || groups.contains(&it.grantee));
    wanted.grantable != 0 && groups.contains(&owner)
        || held.any(|it| it.privileges & wanted.plain != 0 || it.grantable & wanted.grantable != 0)
}

impl Question<'_> {
    /// None where the object or the column does not exist.
    fn answer(&self, object: &Datum, column: Option<&Datum>, list: &str) -> Result<Option<bool>> {
        let (env, target) = (self.env, self.target);
        let oid = if let Datum::Int(oid) = object {
            Oid(*oid as u32)
        } else {
            target.look_up(env, object.str()?)?
        };
        let is_relation = target as usize <= Target::AnyColumn as usize;
        let class = if is_relation { find::<Class>(env, oid)? } else { None };
        let column = match (column, &class) {
            (Some(Datum::Int(number)), _) => {
                find_column(env, oid, |it| i64::from(it.attnum) == *number)?
            }
            (Some(name), Some(class)) => column_or_dropped(env, class, name.str()?)?,
            _ => None,
        };
        let wanted = target.parse(env, list)?;
        if let Some(class) =
            class.as_ref().filter(|it| target == Target::Sequence && it.relkind != b'S')
        {
            return Err(error!("42809", "\"{}\" is not a sequence", class.relname));
        }
        let Some((owner, grants)) =
            target.grants(env, oid)?.filter(|_| target != Target::Column || column.is_some())
        else {
            // From version 17 on, a superuser's right to most kinds is settled before any is looked for.
            let is_settled =
                !is_relation && target != Target::LargeObject && env.version() >= Version::V17;
            return Ok((is_settled && self.subject == Subject::Superuser).then_some(true));
        };
        let Subject::Role(role) = self.subject else {
            return Ok(Some(wanted.plain | wanted.grantable != 0));
        };
        let groups = groups(env, role, Through::Inheriting)?;
        let kind =
            class.as_ref().map_or(target.kind(), |it| if it.relkind == b'S' { b's' } else { b'r' });
        let grants = grants.map_or_else(|| acl::default(env, kind, owner), Ok)?;
        let mut of_whole = wanted;
        if class.is_some_and(|it| {
            it.relkind != b'v' && (it.oid < FIRST_UNPINNED_OID || it.relnamespace == PG_TOAST)
        }) {
            of_whole.plain &= !acl::bits(env, "awdDU");
        }
        let columns = match target {
            Target::AnyColumn => env.definitions.records::<Attribute>()?.all(oid).to_vec(),
            _ => Vec::from_iter(column),
        };
        let mut of_columns =
            columns.iter().filter(|it| !it.attisdropped).filter_map(|it| it.attacl.as_ref());
        Ok(Some(
            is_granted(&groups, owner, &grants, of_whole)
                || self.implied(&groups, is_relation) & of_whole.plain != 0
                || of_columns.any(|list| is_granted(&groups, owner, list, wanted)),
        ))
    }

    /// What the predefined roles give.
    fn implied(&self, groups: &[Oid], is_relation: bool) -> u32 {
        let gifts: &[_] = match self.target {
            Target::Schema => &[(READ_ALL_DATA, "U"), (WRITE_ALL_DATA, "U")],
            _ if is_relation => &[(READ_ALL_DATA, "r"), (WRITE_ALL_DATA, "awd"), (MAINTAIN, "m")],
            _ => &[],
        };
        gifts
            .iter()
            .filter(|(role, _)| groups.contains(role))
            .fold(0, |all, (_, letters)| all | acl::bits(self.env, letters))
    }
}

/// None for a dropped one, by the name that it was left with.
fn column_or_dropped(env: &Env, class: &Class, name: &str) -> Result<Option<Attribute>> {
    let all = env.definitions.records::<Attribute>()?;
    let is_dropped = all.all(class.oid).iter().any(|it| it.attisdropped && it.attname == name);
    (!is_dropped).then(|| column_named(env, class, name)).transpose()
}

fn has_privilege(env: &Env, target: Target, arguments: &[Datum]) -> Result<Datum> {
    let (role, object, column, list) = match arguments {
        [role @ .., object, column, list] if target == Target::Column => {
            (role, object, Some(column), list)
        }
        [role @ .., object, list] => (role, object, None, list),
        _ => return Err(error!("42883", "a privilege is missing")),
    };
    let subject = match role.first() {
        Some(Datum::Bytes(name)) if name == "public" => Subject::Role(NONE),
        role => Subject::given(env, role)?,
    };
    Ok(Question { env, target, subject }
        .answer(object, column, list.str()?)?
        .map_or(Datum::Null, Datum::Bool))
}

pub(super) fn register(kernels: &mut Kernels) {
    macro_rules! targets {
        ($($target:ident $noun:literal)*) => {$(
            targets!(@ $target $noun: "name" "id" "name_name" "name_id" "id_name" "id_id");
        )*};
        (@ $target:ident $noun:literal: $($form:literal)*) => {
            let body = |call: &Call<'_>, arguments: &[Datum]| has_privilege(call, Target::$target, arguments);
            kernels.add(&[$(concat!("has_", $noun, "_privilege_", $form)),*], Body::Scalar(Arc::new(body)));
        };
    }
    targets! {
        Table "table" Sequence "sequence" AnyColumn "any_column" Database "database" Function "function"
        Language "language" Schema "schema" Server "server" Wrapper "foreign_data_wrapper"
        Tablespace "tablespace" Type "type"
    }
    targets!(@ LargeObject "largeobject": "id" "name_id" "id_id");
    targets!(@ Parameter "parameter": "name" "name_name" "id_name");
    targets!(@ Column "column":
        "name_name" "name_attnum" "id_name" "id_attnum" "name_name_name" "name_name_attnum" "name_id_name"
        "name_id_attnum" "id_name_name" "id_name_attnum" "id_id_name" "id_id_attnum"
    );
}

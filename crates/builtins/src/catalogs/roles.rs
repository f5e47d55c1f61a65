//! Roles, and which of them belong to which.

use pgsluice_catalog::records::{Database, Membership, Role};
use pgsluice_datum::prelude::*;

use super::{acl, find, get, session, with_row};

const DATABASE_OWNER: Oid = Oid(6171);

pub(super) fn named(env: &Env, name: &str) -> Result<Oid> {
    let found =
        env.definitions.records::<Role>()?.iter().find(|it| it.rolname == name).map(|it| it.oid);
    found.ok_or_else(|| error!("42704", "role \"{name}\" does not exist"))
}

/// Whose rights are asked about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subject {
    Superuser,
    /// Zero is `PUBLIC`. There need not be such a role.
    Role(Oid),
}

/// Which memberships count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Through {
    Any,
    Inheriting,
    Settable,
}

impl Subject {
    /// By a name or an OID. With neither it is the session's user, who need not be in `pg_authid`.
    pub(super) fn given(env: &Env, role: Option<&Datum>) -> Result<Self> {
        let oid = match role {
            None => return Ok(Self::Superuser),
            Some(Datum::Int(oid)) => Oid(*oid as u32),
            Some(name) => match named(env, name.str()?) {
                Err(_) if name.str()? == session::user(env) => return Ok(Self::Superuser),
                found => found?,
            },
        };
        let is_superuser = with_row(env, oid, |it: &Role| Ok(it.rolsuper))? == Some(true);
        Ok(if is_superuser { Self::Superuser } else { Self::Role(oid) })
    }
}

/// The role itself, and all that it belongs to.
pub(super) fn groups(env: &Env, role: Oid, through: Through) -> Result<Vec<Oid>> {
    let memberships = env.definitions.records::<Membership>()?;
    let owner = get::<Database>(env, env.definitions.catalog.database.oid)?.datdba;
    let (mut groups, mut next) = (vec![role], 0);
    while let Some(member) = groups.get(next).copied() {
        next += 1;
        // Before version 16, it is the member that inherits or not.
        let inherits = env.version() >= Version::V16
            || find::<Role>(env, member)?.is_some_and(|it| it.rolinherit);
        if through == Through::Inheriting && !inherits {
            continue;
        }
        let counts = |it: &&Membership| match through {
            _ if it.member != member => false,
            Through::Any => true,
            Through::Inheriting => it.inherit_option != Some(false),
            Through::Settable => it.set_option != Some(false),
        };
        for group in memberships
            .iter()
            .filter(counts)
            .map(|it| it.roleid)
            .chain((member == owner).then_some(DATABASE_OWNER))
        {
            groups.extend(Some(group).filter(|it| !groups.contains(it)));
        }
    }
    Ok(groups)
}

fn has_role(env: &Env, arguments: &[Datum]) -> Result<bool> {
    let [member @ .., role, list] = arguments else {
        return Err(error!("42883", "pg_has_role needs a role"));
    };
    let subject = Subject::given(env, member.first())?;
    let role = match role {
        Datum::Int(oid) => Some(Oid(*oid as u32)),
        name => Subject::given(env, Some(name)).map(|_| named(env, name.str().ok()?).ok())?,
    };
    let mut is_held = false;
    for word in acl::words(list.str()?) {
        let upper = word.to_ascii_uppercase();
        let bare = [" WITH GRANT OPTION", " WITH ADMIN OPTION"]
            .iter()
            .find_map(|option| upper.strip_suffix(option));
        let through = match bare.unwrap_or(&upper) {
            "USAGE" => Through::Inheriting,
            "MEMBER" => Through::Any,
            "SET" if env.version() >= Version::V16 => Through::Settable,
            _ => return Err(acl::unrecognized(word)),
        };
        is_held |= match (subject, role) {
            (Subject::Superuser, _) => true,
            (_, None) => false,
            (Subject::Role(member), Some(role)) if bare.is_some() => {
                let (groups, all) =
                    (groups(env, member, Through::Any)?, env.definitions.records::<Membership>()?);
                member != role
                    && all.all(role).iter().any(|it| it.admin_option && groups.contains(&it.member))
            }
            (Subject::Role(member), Some(role)) => groups(env, member, through)?.contains(&role),
        };
    }
    Ok(is_held)
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "pg_get_userbyid" (oid: Oid) => find::<Role>(call, oid)?.map_or_else(|| format!("unknown (OID={oid})"), |it| it.rolname);
        "pg_has_role_name" | "pg_has_role_id" | "pg_has_role_name_name" | "pg_has_role_name_id"
            | "pg_has_role_id_name" | "pg_has_role_id_id" (arguments: &[Datum]) => has_role(call, arguments);
    }
}

//! What all of a cluster's databases share: roles and tablespaces.

use std::collections::HashSet;
use std::sync::Arc;

use pgsluice_base::Result;
use pgsluice_catalog::Catalog;
use pgsluice_catalog::records::*;
use pgsluice_format::catalog::FIRST_USER_OID;
use pgsluice_values::{Encoding, Type, text};

use super::guards::only_if;
use super::remarks::shared_remarks;
use crate::model::{BOOTSTRAP_SUPERUSER, Model, NONE, any};
use crate::privileges::{Grants, Securable};
use crate::quote::{around, identifier, list, options, string, when};
use crate::settings::set_clause;
use crate::{Entry, Plan, Request};

/// Any database's catalog will do. What the server has already is kept, and changed to match.
pub fn globals(catalog: &Arc<Catalog>, request: &Request) -> Result<Plan> {
    let (model, mut plan) = (Model::read(catalog)?, Plan::default());
    let mut add = |description, name: &str, create: String| {
        plan.entries.extend((!create.is_empty()).then(|| Entry {
            description,
            name: name.into(),
            create,
            ..Entry::default()
        }))
    };
    let mut roles: Vec<_> =
        model.roles.iter().filter(|role| !role.rolname.starts_with("pg_")).collect();
    roles.sort_by_key(|role| &role.rolname);
    for it in &roles {
        add("ROLE", &it.rolname, role(&model, it, request)?);
    }
    add("ROLE SETTINGS", "of all roles", role_settings(&model)?);
    add(
        "ROLE MEMBERSHIPS",
        "of all roles",
        memberships(&model, &catalog.records::<Membership>(any)?)?,
    );
    for it in catalog.records::<ParameterAcl>(any)?.iter().filter(|_| !request.omits_privileges) {
        let grants = Grants {
            kind: Securable::Parameter,
            name: identifier(&it.parname),
            owner: BOOTSTRAP_SUPERUSER,
            acl: &it.paracl,
        };
        add("ACL", &it.parname, model.grants(&grants, None, "", "")?);
    }
    for it in
        model.tablespaces.iter().filter(|it| it.oid >= FIRST_USER_OID && !request.omits_tablespaces)
    {
        add("TABLESPACE", &it.spcname, tablespace(&model, it, request)?);
    }
    if !request.with_passwords && roles.iter().any(|role| role.rolpassword.is_some()) {
        plan.notes.push(format!(
            "roles have no passwords; {} gives their hashes",
            pgsluice_base::Setting::RolePasswords
        ));
    }
    Ok(plan)
}

fn role(model: &Model, it: &Role, request: &Request) -> Result<String> {
    let name = identifier(&it.rolname);
    let is_missing = format!(
        "NOT EXISTS (SELECT FROM pg_catalog.pg_roles WHERE rolname = {})",
        string(&it.rolname)
    );
    let mut text = only_if(&is_missing, &format!("CREATE ROLE {name};\n"))
        + &format!("ALTER ROLE {name} WITH");
    #[rustfmt::skip]
    let flags = [
        ("SUPERUSER", it.rolsuper), ("INHERIT", it.rolinherit), ("CREATEROLE", it.rolcreaterole), ("CREATEDB", it.rolcreatedb),
        ("LOGIN", it.rolcanlogin), ("REPLICATION", it.rolreplication), ("BYPASSRLS", it.rolbypassrls),
    ];
    text.extend(flags.map(|(word, is_set)| format!(" {}{word}", when(!is_set, "NO"))));
    text += &format!(" CONNECTION LIMIT {}", it.rolconnlimit);
    text.extend(
        it.rolpassword
            .iter()
            .filter(|_| request.with_passwords)
            .map(|hash| format!(" PASSWORD {}", string(hash))),
    );
    if let Some(time) = it.rolvaliduntil {
        let mut until = Vec::new();
        text::write(&Type::TimestampTz, &time.to_le_bytes(), Encoding::UTF8, &mut until)
            .map_err(pgsluice_base::Error::damaged)?;
        text += &format!(" VALID UNTIL {}", string(&lossless::decode(until)));
    }
    text += ";\n";
    text.extend(
        shared_remarks(model, (Role::CLASS, it.oid), &format!("ROLE {name}"))
            .into_iter()
            .map(|it| it.create),
    );
    Ok(text)
}

fn role_settings(model: &Model) -> Result<String> {
    let mut text = String::new();
    for settings in model.settings.all(NONE) {
        let role = if settings.setrole == NONE {
            "ALL".into()
        } else {
            model.role_name(settings.setrole)?
        };
        text.extend(
            settings
                .setconfig
                .iter()
                .map(|setting| format!("ALTER ROLE {role} {};\n", set_clause(setting))),
        );
    }
    Ok(text)
}

/// From version 16 on, a grantor must have the right to grant before it is named as one.
fn memberships(model: &Model, all: &[Membership]) -> Result<String> {
    let is_built_in =
        |role| model.roles.find(role).is_none_or(|it: &Role| it.rolname.starts_with("pg_"));
    let mut waiting: Vec<_> =
        all.iter().filter(|it| !(is_built_in(it.roleid) && is_built_in(it.member))).collect();
    let (mut text, mut admins) = (String::new(), HashSet::new());
    while !waiting.is_empty() {
        let is_ready = |it: &&Membership| {
            it.set_option.is_none()
                || it.grantor == BOOTSTRAP_SUPERUSER
                || admins.contains(&(it.roleid, it.grantor))
        };
        let it = waiting.remove(waiting.iter().position(is_ready).unwrap_or(0));
        admins.extend(it.admin_option.then_some((it.roleid, it.member)));
        let flags = [("INHERIT", it.inherit_option), ("SET", it.set_option)].into_iter();
        let flags = flags.filter_map(|(word, value)| Some(format!("{word} {}", value?)));
        let with = around(
            " WITH ",
            &list(it.admin_option.then(|| "ADMIN OPTION".into()).into_iter().chain(flags)),
            "",
        );
        // The first superuser may have another name there, and is what any superuser's grant gets.
        let grantor = model.roles.find(it.grantor).filter(|role| role.oid != BOOTSTRAP_SUPERUSER);
        let by = around(
            " GRANTED BY ",
            &grantor.map(|role| identifier(&role.rolname)).unwrap_or_default(),
            "",
        );
        text += &format!(
            "GRANT {} TO {}{with}{by};\n",
            model.role_name(it.roleid)?,
            model.role_name(it.member)?
        );
    }
    Ok(text)
}

fn tablespace(model: &Model, it: &Tablespace, request: &Request) -> Result<String> {
    let (name, path) =
        (identifier(&it.spcname), model.catalog.storage.tablespaces.former_path(it.oid)?);
    let location = lossless::decode(path.unwrap_or_default().into_os_string().into_encoded_bytes());
    // It cannot be made inside a function. One with no place of its own lies in the data directory.
    let create = string(&format!("CREATE TABLESPACE {name} LOCATION {}", string(&location)));
    let mut text = format!(
        "{}SELECT {create} WHERE NOT EXISTS (SELECT FROM pg_catalog.pg_tablespace WHERE spcname = {}) \\gexec\n",
        when(location.is_empty(), "SET allow_in_place_tablespaces = on;\n"),
        string(&it.spcname),
    );
    text += &around(
        &format!("ALTER TABLESPACE {name} SET ("),
        &options(&it.spcoptions, "", " = "),
        ");\n",
    );
    if !request.omits_owners {
        text += &format!("ALTER TABLESPACE {name} OWNER TO {};\n", model.role_name(it.spcowner)?);
    }
    text.extend(
        shared_remarks(model, (Tablespace::CLASS, it.oid), &format!("TABLESPACE {name}"))
            .into_iter()
            .map(|it| it.create),
    );
    if !request.omits_privileges {
        text += &model.grants(
            &Grants { kind: Securable::Tablespace, name, owner: it.spcowner, acl: &it.spcacl },
            None,
            "",
            "",
        )?;
    }
    Ok(text)
}

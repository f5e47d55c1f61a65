//! The session: its database, user, schemas and settings.

use pgsluice_catalog::records::Schema;
use pgsluice_datum::prelude::*;

use super::{NONE, text_array, with_row};

/// `pg_settings` leaves them out.
const UNLISTED: [&str; 4] = ["is_superuser", "role", "seed", "session_authorization"];

pub(super) fn user(env: &Env) -> &str {
    env.setting("session_authorization")
}

fn schema_names(env: &Env, schemas: &[Oid]) -> Result<Vec<String>> {
    schemas.iter().map(|oid| Ok(env.definitions.catalog.schema(*oid)?.as_str().into())).collect()
}

/// A name with no dot may be that of a setting which only a server has.
fn setting<'a>(env: &'a Env, name: &str, may_be_missing: bool) -> Result<Option<&'a str>> {
    match env.settings.get(name) {
        None if !name.contains('.') => {
            Err(error!("0A000", "configuration parameter \"{name}\" is not supported"))
        }
        None if !may_be_missing => {
            Err(error!("42704", "unrecognized configuration parameter \"{name}\""))
        }
        value => Ok(value),
    }
}

/// Only a name and a value are known of each.
fn all_settings(call: &Call<'_>) -> Vec<Result<Datum>> {
    let width = call.site.result.fields().map_or(2, <[_]>::len);
    let listed =
        call.settings.iter().filter(|(name, _)| !name.contains('.') && !UNLISTED.contains(name));
    let row = |(name, value): (&str, &str)| {
        let mut values = vec![Datum::text(name), Datum::text(value)];
        values.resize(width, Datum::Null);
        call.row(values)
    };
    listed.map(row).collect()
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "current_database" () => call.definitions.catalog.name();
        "current_user" | "session_user" () => user(call);
        "system_user" () => Datum::Null;
        "current_schema" () => schema_names(call, &call.listed_schemas()?)?.into_iter().next();
        "current_schemas" (with_implied: bool) => {
            let schemas = if with_implied { call.search_path()?.to_vec() } else { call.listed_schemas()? };
            text_array(call, type_oid::NAME, schema_names(call, &schemas)?)
        };
        "pgsql_version" () => format!("PostgreSQL {} (pgsluice {})", call.version().major(), env!("CARGO_PKG_VERSION"));
        "show_config_by_name" | "show_config_by_name_missing_ok" (name: &str, may_be_missing: Option<bool>) => {
            setting(call, name, may_be_missing == Some(true))
        };
        "pg_backend_pid" () => std::process::id() as i32;
        "pg_is_in_recovery" | "pg_jit_available" () => false;
        "pg_trigger_depth" () => 0;
        "pg_my_temp_schema" () => NONE;
        "pg_is_other_temp_schema" (oid: Oid) => {
            let is_temporary = |it: &Schema| Ok(["pg_temp_", "pg_toast_temp_"].iter().any(|start| it.nspname.starts_with(start)));
            with_row(call, oid, is_temporary)? == Some(true)
        };
    }
    set_kernels! { kernels, call;
        "show_all_settings" () => all_settings(call);
    }
}

//! The session: its database, user, schemas and settings.

use std::sync::Arc;

use pgsluice_catalog::records::{Extension, Schema};
use pgsluice_datum::Settings;
use pgsluice_datum::prelude::*;
use pgsluice_format::PAGE_SIZE;

use super::{NONE, text_array, with_row};

/// `pg_settings` leaves them out.
const UNLISTED: [&str; 4] = ["is_superuser", "role", "seed", "session_authorization"];

pub(super) fn user(env: &Env) -> &str {
    env.setting("session_authorization")
}

fn schema_names(env: &Env, schemas: &[Oid]) -> Result<Vec<String>> {
    schemas.iter().map(|oid| Ok(env.definitions.catalog.schema(*oid)?.as_str().into())).collect()
}

/// Each with the unit that `pg_settings` counts it in.
#[rustfmt::skip]
const UNITS: [(&str, &str); 9] = [
    ("idle_in_transaction_session_timeout", "ms"), ("idle_session_timeout", "ms"), ("io_combine_limit", "8kB"),
    ("lock_timeout", "ms"), ("segment_size", "8kB"), ("statement_timeout", "ms"), ("transaction_timeout", "ms"),
    ("wal_segment_size", "B"), ("work_mem", "kB"),
];

/// In bytes, and in milliseconds.
#[rustfmt::skip]
const SCALES: [(&str, u64); 11] = [
    ("B", 1), ("kB", 1 << 10), ("8kB", 8 << 10), ("MB", 1 << 20), ("GB", 1 << 30), ("TB", 1 << 40),
    ("ms", 1), ("s", 1000), ("min", 60_000), ("h", 3_600_000), ("d", 86_400_000),
];

/// The session's, and those that were fixed when the cluster was made.
fn settings(env: &Env) -> Result<Arc<Settings>> {
    let size = |bytes: u64| match bytes.trailing_zeros() {
        30.. => format!("{}GB", bytes >> 30),
        20.. => format!("{}MB", bytes >> 20),
        _ => format!("{}kB", bytes >> 10),
    };
    env.cached(|| {
        let (control, mut all) =
            (&env.definitions.catalog.storage.control, (*env.settings).clone());
        all.define("block_size", PAGE_SIZE.to_string());
        all.define("data_checksums", if control.has_checksums { "on" } else { "off" });
        all.define("segment_size", size(u64::from(control.segment_pages) * PAGE_SIZE as u64));
        all.define("wal_segment_size", size(control.wal_segment_bytes.into()));
        for (name, value) in [
            ("max_function_args", "100"),
            ("max_identifier_length", "63"),
            ("max_index_keys", "32"),
        ] {
            all.define(name, value);
        }
        Ok(all)
    })
}

/// A name with no dot may be that of a setting which only a server has.
fn setting(env: &Env, name: &str, may_be_missing: bool) -> Result<Option<String>> {
    match settings(env)?.get(name) {
        None if !name.contains('.') => {
            Err(error!("0A000", "configuration parameter \"{name}\" is not supported"))
        }
        None if !may_be_missing => {
            Err(error!("42704", "unrecognized configuration parameter \"{name}\""))
        }
        value => Ok(value.map(Into::into)),
    }
}

/// None unless the value has a unit of its own.
fn counted_in(unit: &str, value: &str) -> Option<u64> {
    let scale = |name: &str| SCALES.iter().find(|it| it.0 == name).map(|it| it.1);
    let (number, own) = value.split_at(value.find(char::is_alphabetic)?);
    Some(number.trim().parse::<u64>().ok()?.checked_mul(scale(own)?)? / scale(unit)?)
}

/// Only a name, a value and a unit are known of each.
fn all_settings(call: &Call<'_>) -> Result<Vec<Result<Datum>>> {
    let width = call.site.result.fields().map_or(3, <[_]>::len);
    let row = |(name, value): (&str, &str)| {
        let unit = UNITS.iter().find(|it| it.0 == name).map(|it| it.1);
        let value =
            unit.and_then(|unit| counted_in(unit, value)).map_or(value.into(), |it| it.to_string());
        let mut values =
            vec![Datum::text(name), Datum::text(value), unit.map_or(Datum::Null, Datum::text)];
        values.resize(width, Datum::Null);
        call.row(values)
    };
    Ok(settings(call)?
        .iter()
        .filter(|(name, _)| !name.contains('.') && !UNLISTED.contains(name))
        .map(row)
        .collect())
}

/// The rest is in the control files of a server's installation, which a cluster does not hold.
fn installed_extensions(call: &Call<'_>) -> Result<Vec<Result<Datum>>> {
    let row =
        |it: &Extension| call.row(vec![Datum::text(it.extname.as_str()), Datum::Null, Datum::Null]);
    Ok(call.definitions.records::<Extension>()?.iter().map(row).collect())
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
        "pgsql_version" () => format!("PostgreSQL {} (pgsluice {})", call.version(), env!("CARGO_PKG_VERSION"));
        "show_config_by_name" | "show_config_by_name_missing_ok" (name: &str, may_be_missing: Option<bool>) => {
            setting(call, name, may_be_missing == Some(true))
        };
        "pg_backend_pid" () => std::process::id() as i32;
        "pg_is_in_recovery" | "pg_jit_available" () => false;
        // Pools call it on each connection that comes back. No lock can have been taken.
        "pg_advisory_unlock_all" () => "";
        "pg_trigger_depth" () => 0;
        "pg_my_temp_schema" () => NONE;
        "pg_is_other_temp_schema" (oid: Oid) => {
            let is_temporary = |it: &Schema| Ok(["pg_temp_", "pg_toast_temp_"].iter().any(|start| it.nspname.starts_with(start)));
            with_row(call, oid, is_temporary)? == Some(true)
        };
    }
    set_kernels! { kernels, call;
        "show_all_settings" () => all_settings(call)?;
        "pg_available_extensions" () => installed_extensions(call)?;
    }
}

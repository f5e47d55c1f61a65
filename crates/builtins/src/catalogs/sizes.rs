//! How much room relations and databases take, after replay.

use std::collections::BTreeSet;

use pgsluice_catalog::records::{Database, Tablespace};
use pgsluice_datum::prelude::*;
use pgsluice_format::relation::{Fork, GLOBAL_TABLESPACE, Locator, SegmentName};

use super::relations::locator;
use super::{NONE, find};

fn size_of_forks(env: &Env, locator: Option<Locator>, forks: &[Fork]) -> Result<u64> {
    let Some(locator) = locator else { return Ok(0) };
    env.check_cancelled()?;
    let size = |fork: &Fork| -> Result<u64> {
        Ok(env
            .definitions
            .catalog
            .storage
            .segments(locator, *fork)?
            .iter()
            .map(|file| file.size())
            .sum())
    };
    forks.iter().map(size).sum()
}

fn own_size(env: &Env, relation: Oid) -> Result<u64> {
    size_of_forks(env, locator(env, relation)?, &Fork::ALL)
}

fn indexes_size(env: &Env, table: Oid) -> Result<u64> {
    env.definitions.catalog.indexes(table)?.iter().map(|index| own_size(env, index.oid)).sum()
}

fn table_size(env: &Env, table: Oid) -> Result<u64> {
    let toast = env.definitions.catalog.class(table)?.toast;
    let toasted = if toast == NONE { 0 } else { own_size(env, toast)? + indexes_size(env, toast)? };
    Ok(own_size(env, table)? + toasted)
}

/// None if there is no such relation.
fn measure(env: &Env, relation: Oid, size: impl FnOnce() -> Result<u64>) -> Result<Option<u64>> {
    env.definitions.catalog.classes()?.contains_key(&relation).then(size).transpose()
}

fn fork_named(name: &str) -> Result<Fork> {
    let known =
        ["main", "fsm", "vm", "init"].into_iter().zip(Fork::ALL).find(|(known, _)| *known == name);
    known.map(|(_, fork)| fork).ok_or_else(|| {
        error!("22023", "invalid fork name")
            .with_hint("Valid fork names are \"main\", \"fsm\", \"vm\", and \"init\".")
    })
}

/// All of a database's files in one tablespace, with those of its relations that only the WAL has.
fn folder_size(env: &Env, tablespace: Oid, database: Oid) -> Result<u64> {
    let catalog = &env.definitions.catalog;
    let folder = catalog.storage.folder(tablespace, database)?;
    let unreadable = |error| Error::reading(&folder.location(), &error);
    let own = catalog.classes()?.values().filter_map(|class| catalog.locator(class));
    let mut files: BTreeSet<_> =
        own.filter(|it| (it.tablespace, it.database) == (tablespace, database)).collect();
    let mut size = 0;
    for name in folder.list().map_err(unreadable)? {
        match SegmentName::parse(&name) {
            Some(SegmentName { file_number, .. }) => {
                _ = files.insert(Locator { tablespace, database, file_number })
            }
            None => size += folder.file(&name).map_err(unreadable)?.map_or(0, |file| file.size()),
        }
    }
    files.into_iter().map(|it| size_of_forks(env, Some(it), &Fork::ALL)).chain([Ok(size)]).sum()
}

fn database_size(env: &Env, database: Oid) -> Result<u64> {
    let tablespaces = env.definitions.records::<Tablespace>()?;
    tablespaces
        .iter()
        .filter(|it| it.oid != GLOBAL_TABLESPACE)
        .map(|it| folder_size(env, it.oid, database))
        .sum()
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "pg_relation_size" (oid: Oid, fork: &str) => {
            measure(call, oid, || size_of_forks(call, locator(call, oid)?, &[fork_named(fork)?]))
        };
        "pg_table_size" (oid: Oid) => measure(call, oid, || table_size(call, oid));
        "pg_indexes_size" (oid: Oid) => measure(call, oid, || indexes_size(call, oid));
        "pg_total_relation_size" (oid: Oid) => measure(call, oid, || Ok(table_size(call, oid)? + indexes_size(call, oid)?));
        "pg_database_size_oid" (oid: Oid) => match find::<Database>(call, oid)? {
            None if call.version() >= Version::V18 => Err(error!("42704", "database with OID {oid} does not exist")),
            found => found.map(|_| database_size(call, oid)).transpose(),
        };
        "pg_database_size_name" (name: &str) => {
            let found = call.definitions.records::<Database>()?.iter().find(|it| it.datname == name).map(|it| it.oid);
            database_size(call, found.ok_or_else(|| error!("3D000", "database \"{name}\" does not exist"))?)
        };
    }
}

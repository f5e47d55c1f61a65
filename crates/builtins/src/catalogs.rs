//! What the system's own views and the clients' introspection call: names, privileges, definitions.

mod acl;
mod definitions;
mod deparse;
mod index_properties;
mod input;
mod keywords;
mod names;
mod objects;
mod privileges;
mod references;
mod relations;
mod roles;
mod sequences;
mod session;
mod sizes;
mod type_names;
mod updatable;

use pgsluice_catalog::records::{Attribute, Class, Record, Rule};
use pgsluice_datum::Array;
use pgsluice_datum::prelude::*;

const NONE: Oid = Oid(0);

pub(crate) fn register(kernels: &mut Kernels) {
    acl::register(kernels);
    definitions::register(kernels);
    index_properties::register(kernels);
    input::register(kernels);
    keywords::register(kernels);
    names::register(kernels);
    objects::register(kernels);
    privileges::register(kernels);
    references::register(kernels);
    relations::register(kernels);
    roles::register(kernels);
    sequences::register(kernels);
    session::register(kernels);
    sizes::register(kernels);
    type_names::register(kernels);
    updatable::register(kernels);
}

/// A row of a catalog, by its key.
fn find<T: Record + Clone>(env: &Env, key: Oid) -> Result<Option<T>> {
    Ok(env.definitions.records::<T>()?.find(key).cloned())
}

/// Like [`find`], for a row that another refers to.
fn get<T: Record + Clone>(env: &Env, key: Oid) -> Result<T> {
    env.definitions.records::<T>()?.get(key).cloned()
}

/// What `describe` makes of a row, if there is one.
fn with_row<T: Record, U>(
    env: &Env,
    key: Oid,
    describe: impl FnOnce(&T) -> Result<U>,
) -> Result<Option<U>> {
    env.definitions.records::<T>()?.find(key).map(describe).transpose()
}

/// A system column too, and no dropped one.
fn find_column(
    env: &Env,
    relation: Oid,
    is_it: impl Fn(&Attribute) -> bool,
) -> Result<Option<Attribute>> {
    let all = env.definitions.records::<Attribute>()?;
    Ok(all.all(relation).iter().find(|it| !it.attisdropped && is_it(it)).cloned())
}

fn column_named(env: &Env, relation: &Class, name: &str) -> Result<Attribute> {
    find_column(env, relation.oid, |it| it.attname == name)?.ok_or_else(|| {
        error!("42703", "column \"{name}\" of relation \"{}\" does not exist", relation.relname)
    })
}

/// By an index of `pg_rewrite`, which is too large to be kept.
fn rules_under(env: &Env, index: &str, key: Oid) -> Result<Vec<Rule>> {
    env.definitions
        .catalog
        .rows_about((Rule::CATALOG, index), key, |row| Rule::parse(row, env.version()))
}

fn oid_datum(oid: Oid) -> Datum {
    Datum::Int(oid.0.into())
}

fn text_array(env: &Env, element: u32, items: Vec<String>) -> Result<Array> {
    Ok(Array::list(env.ty(element)?, items.into_iter().map(Datum::text).collect()))
}

/// `words` if the condition holds.
fn when(condition: bool, words: &str) -> &str {
    if condition { words } else { "" }
}

fn try_join(items: impl IntoIterator<Item = Result<String>>, sign: &str) -> Result<String> {
    Ok(items.into_iter().collect::<Result<Vec<_>>>()?.join(sign))
}

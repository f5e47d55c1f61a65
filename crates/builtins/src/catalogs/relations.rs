//! Questions about one relation: its partitions, its file and its options.

use pgsluice_catalog::records::{Class, Index, Inheritance, Record, Tablespace};
use pgsluice_catalog::{CatalogRow, Persistence};
use pgsluice_datum::Array;
use pgsluice_datum::prelude::*;
use pgsluice_format::catalog::FIRST_USER_OID;
use pgsluice_format::relation::{DEFAULT_TABLESPACE, GLOBAL_TABLESPACE, Locator};
use rustc_hash::FxHashMap;

use super::names;
use super::{NONE, find, get, oid_datum, with_row};

/// A partition that is being detached has none.
pub(super) fn parent(env: &Env, child: Oid) -> Result<Option<Oid>> {
    Ok(find::<Inheritance>(env, child)?.filter(|it| !it.inhdetachpending).map(|it| it.inhparent))
}

/// In the order of their OIDs.
pub(super) fn children(env: &Env, parent: Oid) -> Result<Vec<Oid>> {
    struct Children(FxHashMap<Oid, Vec<Oid>>);
    let all = env.definitions.cached(|| {
        let mut all = FxHashMap::<_, Vec<_>>::default();
        for link in
            env.definitions.records::<Inheritance>()?.iter().filter(|it| !it.inhdetachpending)
        {
            all.entry(link.inhparent).or_default().push(link.inhrelid);
        }
        Ok(Children(all))
    })?;
    Ok(all.0.get(&parent).cloned().unwrap_or_default())
}

fn is_partitioned(class: &Class) -> bool {
    b"pI".contains(&class.relkind)
}

/// From itself up to the root. Empty unless it is partitioned or a partition.
pub(super) fn ancestors(env: &Env, relation: Oid) -> Result<Vec<Oid>> {
    let is_member =
        with_row(env, relation, |it: &Class| Ok(it.relispartition || is_partitioned(it)))?;
    let (mut line, mut next) = (Vec::new(), Some(relation).filter(|_| is_member == Some(true)));
    while let Some(oid) = next {
        if line.contains(&oid) {
            return Err(Error::damaged(format_args!("relation {oid} is its own ancestor")));
        }
        line.push(oid);
        next = parent(env, oid)?;
    }
    Ok(line)
}

fn partition_tree(call: &Call<'_>, root: Oid) -> Result<Vec<Result<Datum>>> {
    let mut level = Vec::from_iter(ancestors(call, root)?.first().copied());
    let (mut rows, mut depth) = (Vec::new(), 0);
    while !level.is_empty() {
        for oid in std::mem::take(&mut level) {
            call.check_cancelled()?;
            let above = ancestors(call, oid)?.get(1).map_or(Datum::Null, |it| oid_datum(*it));
            let is_leaf = !is_partitioned(&get(call, oid)?);
            rows.push(call.row(vec![
                oid_datum(oid),
                above,
                Datum::Bool(is_leaf),
                Datum::Int(depth),
            ]));
            level.extend(children(call, oid)?);
        }
        depth += 1;
    }
    Ok(rows)
}

pub(super) fn locator(env: &Env, relation: Oid) -> Result<Option<Locator>> {
    let catalog = &env.definitions.catalog;
    Ok(catalog.classes()?.get(&relation).and_then(|class| catalog.locator(class)))
}

fn relation_in_file(env: &Env, tablespace: Oid, file_number: Oid) -> Result<Option<Oid>> {
    struct ByFile(FxHashMap<(Oid, Oid), Oid>);
    let catalog = &env.definitions.catalog;
    let all = env.definitions.cached(|| {
        let lasting =
            catalog.classes()?.values().filter(|it| it.persistence != Persistence::Temporary);
        let files = lasting.filter_map(|class| {
            catalog.locator(class).map(|it| ((it.tablespace, it.file_number), class.oid))
        });
        Ok(ByFile(files.collect()))
    })?;
    let tablespace = if tablespace == NONE { catalog.database.tablespace } else { tablespace };
    Ok(all.0.get(&(tablespace, file_number)).copied())
}

fn file_path(env: &Env, relation: Oid) -> Result<Option<String>> {
    let Some(Locator { tablespace, database, file_number }) = locator(env, relation)? else {
        return Ok(None);
    };
    Ok(Some(match tablespace {
        _ if get::<Class>(env, relation)?.relpersistence == b't' => {
            return Err(error!("0A000", "the path of a temporary relation is not supported"));
        }
        GLOBAL_TABLESPACE => format!("global/{file_number}"),
        DEFAULT_TABLESPACE => format!("base/{database}/{file_number}"),
        _ => format!(
            "pg_tblspc/{tablespace}/{}/{database}/{file_number}",
            env.definitions.catalog.storage.control.tablespace_folder()
        ),
    }))
}

fn tablespace_location(env: &Env, oid: Oid) -> Result<String> {
    if [NONE, DEFAULT_TABLESPACE, GLOBAL_TABLESPACE].contains(&oid) {
        return Ok(String::new());
    }
    match env.definitions.catalog.storage.tablespaces.former_path(oid)? {
        Some(path) => Ok(path.display().to_string()),
        None if find::<Tablespace>(env, oid)?.is_some() => Ok(format!("pg_tblspc/{oid}")),
        None => Err(error!(
            "58P01",
            "could not stat file \"pg_tblspc/{oid}\": No such file or directory"
        )),
    }
}

fn replica_identity(env: &Env, oid: Oid) -> Result<Option<Oid>> {
    let class = find::<Class>(env, oid)?
        .ok_or_else(|| error!("XX000", "could not open relation with OID {oid}"))?;
    if b"iIc".contains(&class.relkind) {
        return Err(error!("42809", "cannot open relation \"{}\"", class.relname));
    }
    let is_it = |row: &CatalogRow<'_>| {
        let flag = if class.relreplident == b'd' { "indisprimary" } else { "indisreplident" };
        let is_fit = b"di".contains(&class.relreplident)
            && row.get(flag)?
            && row.get("indimmediate")?
            && row.get("indisvalid")?;
        is_fit.then(|| row.get::<Oid>("indexrelid")).transpose()
    };
    let found = env.definitions.catalog.rows_about(
        (Index::CATALOG, "pg_index_indrelid_index"),
        oid,
        is_it,
    )?;
    Ok(found.into_iter().flatten().next())
}

fn option_row(call: &Call<'_>, option: &Datum) -> Result<Datum> {
    call.row(match option.str()?.split_once('=') {
        Some((name, value)) => vec![Datum::text(name), Datum::text(value)],
        None => vec![option.clone(), Datum::Null],
    })
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "pg_partition_root" (oid: Oid) => ancestors(call, oid)?.pop();
        "pg_relation_filenode" (oid: Oid) => locator(call, oid)?.map(|it| it.file_number);
        "pg_relation_filepath" (oid: Oid) => file_path(call, oid);
        "pg_filenode_relation" (tablespace: Oid, file_number: Oid) => relation_in_file(call, tablespace, file_number);
        "pg_tablespace_location" (oid: Oid) => tablespace_location(call, oid);
        "pg_relation_is_publishable" (oid: Oid) => with_row(call, oid, |it: &Class| {
            Ok(b"rp".contains(&it.relkind) && it.relpersistence == b'p' && oid >= FIRST_USER_OID)
        });
        "pg_get_replica_identity_index" (oid: Oid) => replica_identity(call, oid);
        "row_security_active" () => false;
        "row_security_active_name" (name: &str) => names::relation(call, name).map(|_| false);
    }
    set_kernels! { kernels, call;
        "pg_partition_tree" (oid: Oid) => partition_tree(call, oid)?;
        "pg_partition_ancestors" (oid: Oid) => ancestors(call, oid)?.into_iter().map(|it| Ok(oid_datum(it)));
        "pg_options_to_table" (options: Array) => options.items.iter().map(|it| option_row(call, it)).collect::<Vec<_>>();
    }
}

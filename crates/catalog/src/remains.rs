//! For salvage: the mapped catalogs, databases and tablespaces that the files show, where what should
//! list them is lost.

use std::collections::HashMap;
use std::sync::Arc;

use pgsluice_base::{Error, Result};
use pgsluice_format::catalog::{self as layouts, Catalog as Layout, FIRST_USER_OID};
use pgsluice_format::page::Page;
use pgsluice_format::relation::{Fork, GLOBAL_TABLESPACE};
use pgsluice_format::tuple::Length;
use pgsluice_format::{Oid, PAGE_SIZE};
use pgsluice_io::File;
use pgsluice_storage::{Files, Ledger, Storage};
use pgsluice_values::Encoding;

use crate::row::{Columns, out_of_reach};
use crate::{DatabaseInfo, Name, Parse, read_shared};

/// Each mapped catalog that rows need, and a name that only it holds.
const OWN_MARKS: [(&Layout, &str); 4] = [
    (&layouts::PG_CLASS, "pg_toast_2619_index"),
    (&layouts::PG_ATTRIBUTE, "relfilenode"),
    (&layouts::PG_TYPE, "_int4"),
    (&layouts::PG_PROC, "int4in"),
];
const SHARED_MARKS: [(&Layout, &str); 3] = [
    (&layouts::PG_DATABASE, "template1"),
    (&layouts::PG_TABLESPACE, "pg_default"),
    (&layouts::PG_AUTHID, "pg_signal_backend"),
];

/// A catalog's file has its OID for a name until the catalog is rewritten.
pub(crate) fn relation_map(
    storage: &Arc<Storage>,
    tablespace: Oid,
    database: Oid,
) -> Result<HashMap<Oid, Oid>> {
    match storage.relation_map(tablespace, database) {
        Ok(map) => return Ok(map),
        Err(error) => {
            storage.assume(error, "the catalogs' files are known by their names and contents")?
        }
    }
    let mut forks = Files(storage.clone()).list_folder(tablespace, database)?;
    forks.retain(|it| it.fork == Fork::Main);
    let numbers = forks.iter().map(|it| it.locator.file_number).filter(|it| *it < FIRST_USER_OID);
    let mut map: HashMap<_, _> = numbers.map(|number| (number, number)).collect();
    let marks = if tablespace == GLOBAL_TABLESPACE { &SHARED_MARKS[..] } else { &OWN_MARKS };
    for (layout, mark) in marks {
        let files = || {
            forks.iter().filter_map(|it| Some((it.locator.file_number, &it.segments.first()?.1)))
        };
        let is_there = files().any(|(number, file)| number == layout.oid && file.size() > 0);
        let mut rewritten =
            files().filter(|(_, file)| !is_there && holds(storage, file, layout, mark));
        let only = rewritten.next().filter(|_| rewritten.next().is_none());
        map.insert(layout.oid, only.map_or(layout.oid, |(number, _)| number));
    }
    Ok(map)
}

/// Reads only as far as the rows have a name where the catalog has one.
fn holds(storage: &Storage, file: &Arc<dyn File>, layout: &Layout, mark: &str) -> bool {
    let version = storage.control.version;
    let column = layout.columns(version).find(|(_, it)| it.length == Length::Fixed(64));
    let (column, columns) =
        (column.map_or("", |it| it.0), Columns::of_layout(layout, version, Encoding::SQL_ASCII));
    let (mut bytes, mut offset) = ([0; PAGE_SIZE], 0);
    while file.read_exact_at(&mut bytes, offset).is_ok() && Page::new(&bytes).special().is_empty() {
        for (_, tuple) in Page::new(&bytes).heap_tuples() {
            let name =
                columns.row(tuple, &out_of_reach).ok().and_then(|row| row.bytes(column).ok());
            let Some(name) = name.filter(|it| it.last() == Some(&0)) else { return false };
            if pgsluice_values::stored::name(&name) == mark.as_bytes() {
                return true;
            }
        }
        offset += PAGE_SIZE as u64;
    }
    false
}

/// With whether they are all there.
fn shared_rows<T>(
    storage: &Arc<Storage>,
    layout: &Layout,
    parse: impl Parse<T>,
) -> Result<(Vec<T>, bool)> {
    let losses = || storage.ledger.as_ref().map(Ledger::count);
    let before = losses();
    match read_shared(storage, layout, parse) {
        Ok(rows) => Ok((rows, losses() == before || !storage.is_salvaging())),
        Err(error) => {
            storage.assume(error, "what it names goes by its OID").map(|()| (Vec::new(), false))
        }
    }
}

pub fn databases(storage: &Arc<Storage>) -> Result<Vec<DatabaseInfo>> {
    let (mut databases, is_whole) =
        shared_rows(storage, &layouts::PG_DATABASE, DatabaseInfo::parse)?;
    let folders = if is_whole { Vec::new() } else { storage.database_folders()? };
    // `initdb` makes the two templates, and then `postgres`. From version 15 on their OIDs are fixed.
    let made = Vec::from_iter(
        folders.iter().map(|it| it.0).filter(|oid| *oid < FIRST_USER_OID && oid.0 != 1),
    );
    let may_be_template = made.len() == 1 && folders.len() > 1;
    let postgres =
        made.into_iter().max().filter(|oid| oid.0 == 5 || oid.0 != 4 && !may_be_template);
    for (oid, tablespace) in folders {
        if databases.iter().any(|it| it.oid == oid) {
            continue;
        }
        let name = match oid {
            Oid(1) => "template1".into(),
            _ if Some(oid) == postgres => "postgres".into(),
            _ if oid < FIRST_USER_OID => "template0".into(),
            _ => oid.to_string(),
        };
        let is_template = name.starts_with("template");
        databases
            .push(DatabaseInfo { is_template, ..DatabaseInfo::unknown(oid, tablespace, &name) });
        let damage = Error::damaged("pg_database lacks databases that have folders");
        storage
            .assume(damage, "users' go by their OIDs, and their encoding is taken as SQL_ASCII")?;
    }
    Ok(databases)
}

/// Those that users made.
pub fn tablespaces(storage: &Arc<Storage>) -> Result<Vec<(Oid, Name)>> {
    let (mut all, is_whole) = shared_rows(storage, &layouts::PG_TABLESPACE, |row| {
        Ok((row.get::<Oid>("oid")?, row.name("spcname")?))
    })?;
    all.retain(|(oid, _)| *oid >= FIRST_USER_OID);
    for oid in if is_whole { Default::default() } else { storage.tablespaces.oids()? } {
        if all.iter().all(|(known, _)| *known != oid) {
            all.push((oid, oid.to_string().as_str().into()));
        }
    }
    Ok(all)
}

//! The files that nearly every command reads. From object storage they are fetched side by side.
//!
//! A catalog's file has its OID for a name until the catalog is rewritten. After that it is simply
//! fetched when it is read.

use pgsluice_format::catalog::*;
use pgsluice_format::slru::Slru;
use pgsluice_format::{Version, relmap};
use pgsluice_source::Folder;

/// The newest transactions are the ones without hint bits.
const XACT_SEGMENTS: usize = 2;

pub(super) fn top(root: &Folder) {
    if !root.is_remote() {
        return;
    }
    let files = [
        "PG_VERSION",
        "backup_label",
        "tablespace_map",
        "postmaster.pid",
        "postmaster.opts",
        "postgresql.conf",
        "postgresql.auto.conf",
        "global/pg_control",
        "global/pg_filenode.map",
        "pg_xact/0000",
    ];
    let shared = [PG_DATABASE, PG_TABLESPACE].map(|catalog| format!("global/{}", catalog.oid));
    root.prefetch(files.map(String::from).into_iter().chain(shared));
    let mut folders = Version::ALL.map(|version| Slru::Xact.folder(version)).to_vec();
    folders.dedup();
    let listed = folders.iter().rev().map(|name| root.join(name));
    let mut listed = listed.map(|folder| (folder.list().unwrap_or_default(), folder));
    if let Some((names, xact)) = listed.find(|(names, _)| !names.is_empty()) {
        xact.prefetch(names.iter().rev().take(XACT_SEGMENTS));
    }
}

pub(super) fn catalogs(database: &Folder) {
    let catalogs = [
        PG_CLASS,
        PG_ATTRIBUTE,
        PG_TYPE,
        PG_NAMESPACE,
        PG_INDEX,
        PG_INHERITS,
        PG_AM,
        PG_ENUM,
        PG_RANGE,
        PG_EXTENSION,
    ];
    let names = catalogs.map(|catalog| catalog.oid.to_string());
    database.prefetch(names.into_iter().chain([relmap::FILE_NAME.to_owned()]));
}

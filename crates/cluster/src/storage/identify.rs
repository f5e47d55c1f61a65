//! Tells whether a path is a data directory that we can read, and if not, what it is.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use pgsluice_format::Version;
use pgsluice_format::control::{Control, ControlError};
use pgsluice_source::Folder;

use super::{missing, read};
use crate::{Error, Result, list_names};

const CONTROL_FILE: &str = "global/pg_control";
const WHAT_TO_GIVE: &str =
    "give -D the data directory: the folder that holds PG_VERSION and global/pg_control";

pub(super) fn identify(path: &Path) -> Result<(Folder, Control)> {
    let shown = path.display();
    let root = Folder::open(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => {
            Error::invalid(format_args!("{shown} does not exist")).with_hint(WHAT_TO_GIVE)
        }
        ErrorKind::NotADirectory => {
            Error::invalid(format_args!("{shown} is not a folder")).with_hint(WHAT_TO_GIVE)
        }
        _ => Error::reading(path, &error),
    })?;
    // A database's own folder has a PG_VERSION too.
    let version_text = read(&root, "PG_VERSION")?.filter(|_| !holds(&root, "pg_filenode.map"));
    let Some(version_text) = version_text else {
        return Err(if holds(&root, CONTROL_FILE) {
            missing(&root, "PG_VERSION")
        } else {
            not_a_cluster(path, &root)
        });
    };
    let version_text = String::from_utf8_lossy(&version_text);
    let version = Version::parse(&version_text).ok_or_else(|| {
        let found: String = version_text.trim().chars().take(20).collect();
        Error::unsupported(format_args!(
            "{shown} is from PostgreSQL {found:?}, and only versions 14 to 18 can be read"
        ))
        .with_hint("read it with a server of its own version, or upgrade a copy with pg_upgrade")
    })?;
    let read_control = || read(&root, CONTROL_FILE)?.ok_or_else(|| missing(&root, CONTROL_FILE));
    let mut control = Control::parse(&read_control()?, version);
    if control.is_err() {
        // A running server rewrites it in place, and a read at that instant sees half of each.
        std::thread::sleep(std::time::Duration::from_millis(10));
        control = Control::parse(&read_control()?, version);
    }
    let control = control.map_err(|error| match error {
        ControlError::Malformed(_) => {
            Error::damaged(error).within(root.location().join(CONTROL_FILE).display())
        }
        _ => Error::unsupported(format_args!(
            "{shown} is not from a standard build of PostgreSQL {version}: {error}"
        ))
        .with_hint("read it with the server that wrote it"),
    })?;
    Ok((root, control))
}

fn holds(folder: &Folder, name: &str) -> bool {
    folder.file(name).is_ok_and(|file| file.is_some())
}

fn not_a_cluster(path: &Path, root: &Folder) -> Error {
    let error =
        Error::invalid(format_args!("{} is not a PostgreSQL data directory", path.display()));
    let location = root.location();
    let above = location
        .ancestors()
        .filter(|folder| folder.join(CONTROL_FILE).exists())
        .map(Path::to_owned);
    let nearby: Vec<_> = above.chain(clusters_below(root, 3)).collect();
    if nearby.is_empty() {
        return error.with_hint(WHAT_TO_GIVE);
    }
    error.with_hint(format_args!(
        "did you mean -D {}?",
        list_names(nearby.iter().map(|path| path.display()))
    ))
}

/// Volumes and packages keep the data directory a few levels down, as in `18/docker`.
fn clusters_below(folder: &Folder, depth: usize) -> Vec<PathBuf> {
    const MAX_ENTRIES: usize = 20;
    if holds(folder, CONTROL_FILE) {
        return vec![folder.location()];
    }
    let names = if depth == 0 { Vec::new() } else { folder.list().unwrap_or_default() };
    names
        .iter()
        .take(MAX_ENTRIES)
        .flat_map(|name| clusters_below(&folder.join(name), depth - 1))
        .collect()
}

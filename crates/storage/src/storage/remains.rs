//! For salvage: what the rest of a data directory tells of the parts that it has lost.

use std::sync::Arc;

use pgsluice_base::{Error, Result, remedy};
use pgsluice_format::catalog::{FIRST_USER_OID, PG_CLASS};
use pgsluice_format::control::Control;
use pgsluice_format::page::Page;
use pgsluice_format::relation::{DEFAULT_TABLESPACE, Fork, Locator};
use pgsluice_format::{BlockNumber, Oid, PAGE_SIZE, Version, relmap};
use pgsluice_io::File;
use pgsluice_redo::Base;
use pgsluice_source::{Folder, padded};

use super::identify::{CONTROL_FILE, holds};
use super::{Storage, list};
use crate::losses::Ledger;

/// Folders in `base` that are looked at for a hint.
const MAX_DATABASES: usize = 20;

fn is_database(folder: &Folder) -> bool {
    (holds(folder, relmap::FILE_NAME) || holds(folder, &PG_CLASS.oid.to_string()))
        && !holds(folder, "pg_control")
}

/// The folders in it that have numbers for names.
fn numbered(folder: &Folder) -> impl Iterator<Item = (Oid, Folder)> {
    let names = folder.list().unwrap_or_default().into_iter();
    names.filter_map(|name| Some((Oid(name.parse().ok()?), folder.join(name))))
}

/// One database's folder, or `base` alone, as the data directory that has nothing else.
pub(super) fn as_cluster(root: &Folder, salvage: Option<&Ledger>) -> Result<Folder> {
    let location = root.location();
    if holds(root, CONTROL_FILE) || location.ancestors().any(|it| it.join(CONTROL_FILE).exists()) {
        return Ok(root.clone());
    }
    let own_oid = location.file_name().and_then(|name| name.to_str()?.parse().ok());
    let (place, what) = match is_database(root) {
        true => (format!("base/{}", own_oid.unwrap_or(FIRST_USER_OID.0)), "one database"),
        false if numbered(root).take(MAX_DATABASES).any(|it| is_database(&it.1)) => {
            ("base".into(), "databases")
        }
        false => return Ok(root.clone()),
    };
    let what = format!(
        "{} has the files of {what}, without the rest of a data directory",
        location.display()
    );
    let Some(ledger) = salvage else {
        return Err(Error::invalid(what).with_hint(remedy![
            "give ",
            Source,
            " the data directory; if that is lost, add ",
            Salvage
        ]));
    };
    ledger.note(Error::damaged(what), None, "they are read alone")?;
    Ok(root.clone().with_mounts(vec![(place.into(), root.clone())]))
}

pub(super) fn stated_version(folder: &Folder) -> Option<Version> {
    Version::parse(&folder.read_text("PG_VERSION").ok()??)
}

/// By the control file, or by the copy of `PG_VERSION` that each database has.
pub(super) fn version(root: &Folder) -> Option<Version> {
    let control = root.read(CONTROL_FILE).ok().flatten();
    let base = root.join("base");
    let mut stated = numbered(&base).take(MAX_DATABASES).filter_map(|it| stated_version(&it.1));
    control.and_then(|bytes| Control::version_of(&bytes)).or_else(|| stated.next())
}

pub(super) fn has_checksum(file: &Arc<dyn File>) -> bool {
    let mut page = [0; PAGE_SIZE];
    file.read_exact_at(&mut page, 0).is_ok()
        && !Page::new(&page).is_new()
        && Page::new(&page).verify(BlockNumber(0), true).is_ok()
}

/// Pages keep their checksums when those are turned off, so the ones that change most are asked.
pub(super) fn shows_checksums(root: &Folder) -> bool {
    let base = root.join("base");
    let classes = numbered(&base).take(MAX_DATABASES).map(|it| it.1.file(PG_CLASS.oid.to_string()));
    let files = classes.chain([root.file("global/1262")]).filter_map(|file| file.ok()?);
    let mut files = files.filter(|file| file.size() > 0).peekable();
    files.peek().is_some() && files.all(|file| has_checksum(&file))
}

impl Storage {
    /// Each with the tablespace that has its catalogs.
    pub fn database_folders(&self) -> Result<Vec<(Oid, Oid)>> {
        let mut found = Vec::new();
        for tablespace in [DEFAULT_TABLESPACE].into_iter().chain(self.tablespaces.oids()?) {
            let Ok(folder) = self.tablespace_folder(tablespace) else { continue };
            let own =
                numbered(&folder).filter(|it| is_database(&it.1) || holds(&it.1, "PG_VERSION"));
            found.extend(own.map(|(database, _)| (database, tablespace)));
        }
        Ok(found)
    }

    /// Every database has dozens of empty files, so a copy with none has dropped them.
    pub(super) fn lost_empty_file(&self, locator: Locator) -> Result<Option<Arc<dyn File>>> {
        let base = self.root.join("base");
        let lacks_them = || {
            numbered(&base).map(|it| it.1).find(is_database).is_some_and(|folder| {
                let is_empty = |name: &String| {
                    folder.file(name).is_ok_and(|it| it.is_some_and(|it| it.size() == 0))
                };
                list(&folder).is_ok_and(|names| !names.iter().any(is_empty))
            })
        };
        if !*self.lacks_empty_files.get_or_init(lacks_them) {
            return Ok(None);
        }
        let damage =
            Error::damaged(format_args!("{} has lost its empty files", base.location().display()));
        self.assume(damage, "each file that is missing is taken as empty")?;
        let name = self.name(locator, Fork::Main, 0);
        if locator.file_number >= FIRST_USER_OID {
            self.assume(Error::damaged(format_args!("{name} is missing")), "it is taken as empty")?;
        }
        Ok(Some(padded(None, 0, &name)))
    }
}

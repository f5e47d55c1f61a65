//! Guesses the files of some tables from `pg_class` alone, as it goes by in a compressed tar.
//!
//! Nothing else is known by then: not the version, the schemas, or which rows are live.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use pgsluice_format::catalog::PG_CLASS;
use pgsluice_format::heap::HeapTuple;
use pgsluice_format::page::Page;
use pgsluice_format::relation::SegmentName;
use pgsluice_format::{Oid, PAGE_SIZE, Scalar, read_at};
use pgsluice_io::File;
use pgsluice_storage::Foresight;

use crate::Pattern;

/// Of `relname` and `relfilenode`, after any column with the OID, in every version.
const NAME_BYTES: usize = 64;
const FILE_NUMBER_OFFSET: usize = 84;

struct Tables {
    names: Vec<String>,
    /// The folder of the first database that has any of them, and their files there.
    found: OnceLock<(OsString, HashSet<Oid>)>,
}

struct Class {
    oid: Oid,
    name: String,
    file_number: Oid,
}

/// None if no pattern is a plain name.
pub fn foresee(patterns: &[String]) -> Option<Box<dyn Foresight>> {
    let names: Vec<_> =
        patterns.iter().filter_map(|it| Pattern::parse(it).ok()?.exact_name()).collect();
    (!names.is_empty()).then(|| Box::new(Tables { names, found: OnceLock::new() }) as _)
}

fn class(tuple: &[u8]) -> Option<Class> {
    let tuple = HeapTuple::new(tuple).ok()?;
    let data = tuple.fields().ok()?.data;
    let (oid, data) = match tuple.oid() {
        Some(oid) => (oid, data),
        None => (Oid::read(data)?, data.get(Oid::SIZE..)?),
    };
    let name = data.get(..NAME_BYTES)?.split(|byte| *byte == 0).next()?;
    Some(Class {
        oid,
        name: String::from_utf8_lossy(name).into_owned(),
        file_number: read_at(data, FILE_NUMBER_OFFSET, PG_CLASS.name).ok()?,
    })
}

fn classes(file: &Arc<dyn File>) -> Vec<Class> {
    let (mut classes, mut bytes, mut offset) = (Vec::new(), [0; PAGE_SIZE], 0);
    while file.read_exact_at(&mut bytes, offset).is_ok() {
        let page = Some(Page::new(&bytes)).filter(|page| page.check_header().is_ok());
        classes
            .extend(page.iter().flat_map(|page| {
                page.lines().filter_map(|(_, line)| class(page.item(line).ok()?))
            }));
        offset += PAGE_SIZE as u64;
    }
    classes
}

fn place(path: &Path) -> Option<(&std::ffi::OsStr, Oid)> {
    let name = SegmentName::parse(path.file_name()?.to_str()?)?;
    Some((path.parent()?.file_name()?, name.file_number))
}

impl Foresight for Tables {
    fn note(&self, path: &Path, contents: Arc<dyn File>) {
        let Some((database, _)) = place(path).filter(|_| path.ends_with(PG_CLASS.oid.to_string()))
        else {
            return;
        };
        let (classes, mut names) = (classes(&contents), self.names.clone());
        for table in classes.iter().filter(|class| self.names.contains(&class.name)) {
            names.extend(["", "_index"].map(|suffix| format!("pg_toast_{}{suffix}", table.oid)));
        }
        let wanted = classes.iter().filter(|class| names.contains(&class.name));
        let files: HashSet<_> = wanted.map(|class| class.file_number).collect();
        if !files.is_empty() {
            let _ = self.found.set((database.to_owned(), files));
        }
    }

    fn wants(&self, path: &Path) -> bool {
        let both = self.found.get().zip(place(path));
        both.is_some_and(|((database, files), (folder, file))| {
            database == folder && files.contains(&file)
        })
    }
}

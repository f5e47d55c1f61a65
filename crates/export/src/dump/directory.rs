//! A dump in pg_dump's directory format: `toc.dat` with the entries, and `N.dat` with the data of each.
//!
//! It is version 1.14 of the format, which `pg_restore` reads from its version 12 on.

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use parking_lot::Mutex;
use pgsluice_base::{Error, ProgressInternals, Result, threads};
use pgsluice_catalog::records::lossless::encode;
use pgsluice_cluster::{Database, DatabaseInternals};
use pgsluice_ddl::{Data, Entry, Request, SETTINGS, Section, left_out};

use super::rows::{bytes_of, follow_failures};
use super::{Dump, Dumped};
use crate::Compression;
use crate::sink::Stop;

/// The magic, the version, the sizes of an integer and of an offset, and the format. That is the tar
/// format's code, as a directory is such an archive unpacked.
const HEADER: &[u8] = b"PGDMP\x01\x0e\x00\x04\x08\x03";
/// The entries that set up each connection come first.
const FIRST_ID: usize = 4;

pub(super) fn write(
    dump: &Dump,
    database: &Database,
    folder: &Path,
    compression: Compression,
) -> Result<Dumped> {
    let request =
        Request { creates_database: true, cleans: false, if_exists: false, ..dump.request.clone() };
    let plan = pgsluice_ddl::plan(database.catalog(), &request)?;
    let mut staging = dump.staging();
    staging.make_folder(folder)?;
    let contents = staging.vet_file(&folder.join("toc.dat"))?;
    let mut tables: Vec<_> = plan
        .entries
        .iter()
        .enumerate()
        .filter_map(|(at, it)| Some((at, it.data.as_ref()?)))
        .collect();
    tables.sort_by_key(|(_, data)| std::cmp::Reverse(bytes_of(data)));
    let total: u64 = tables.iter().map(|(_, data)| bytes_of(data)).sum();
    dump.progress.expect(total);

    let staging = Mutex::new(staging);
    let write_one = |(at, data): (usize, &Data), threads: usize| {
        let name = file_name(at);
        // pg_restore would take a plain file of an older dump before a compressed one of this.
        for stale in ["", ".gz"]
            .iter()
            .take_while(|it| **it != compression.suffix())
            .map(|it| folder.join(format!("{name}{it}")))
        {
            if stale.exists() {
                return Err(Error::invalid(format_args!("{} is of another dump", stale.display()))
                    .with_hint("write into an empty folder"));
            }
        }
        let path = staging.lock().vet_file(&folder.join(name + compression.suffix()))?;
        let mut file = staging.lock().create(&path)?;
        let outcome = compression.around(file.as_file_mut(), |out| {
            match dump.write_data(database, data, threads, out) {
                Ok(rows) => out
                    .write_all(if dump.copy_statement(data).is_some() { b"\\.\n" } else { b"" })
                    .map(|()| Ok(rows))
                    .map_err(Error::writing_output),
                Err(Stop::Table(error)) => Ok(Err(error)),
                Err(Stop::Export(error)) => Err(error),
            }
        })?;
        if outcome.is_ok() {
            staging.lock().keep(file, &path);
        }
        Ok((at, outcome))
    };
    // A table that would keep one thread busy after the others are done gets them all.
    let small = tables.split_off(
        tables.partition_point(|(_, data)| bytes_of(data) > total / (2 * dump.threads as u64)),
    );
    let mut outcomes = tables
        .into_iter()
        .map(|table| write_one(table, dump.threads))
        .collect::<Result<Vec<_>>>()?;
    outcomes.extend(
        threads::map(dump.threads, small, |table| write_one(table, 1))
            .into_iter()
            .collect::<Result<Vec<_>>>()?,
    );
    database.catalog().storage.check_unchanged()?;

    let mut dumped = Dumped { left_out: plan.left_out, notes: plan.notes, ..Dumped::default() };
    let mut failed = HashSet::new();
    for (at, outcome) in outcomes {
        match outcome {
            Ok(rows) => {
                dumped.tables += u64::from(matches!(plan.entries[at].data, Some(Data::Rows(_))));
                dumped.rows += rows;
            }
            Err(error) => {
                dumped.left_out.push(left_out(plan.entries[at].label(), error));
                failed.insert(at);
            }
        }
    }
    dumped.left_out.extend(
        (0..plan.entries.len()).filter_map(|at| follow_failures(&plan.entries, at, &mut failed)),
    );
    let mut staging = staging.into_inner();
    let mut file = staging.create(&contents)?;
    file.write_all(&table_of_contents(dump, database, &plan.entries, &failed, compression))
        .map_err(Error::writing_output)?;
    staging.keep(file, &contents);
    dump.progress.check()?;
    staging.publish().map(|()| dumped)
}

fn file_name(at: usize) -> String {
    format!("{}.dat", FIRST_ID + at)
}

fn table_of_contents(
    dump: &Dump,
    database: &Database,
    entries: &[Entry],
    failed: &HashSet<usize>,
    compression: Compression,
) -> Vec<u8> {
    let (catalog, mut out) = (database.catalog(), Contents(HEADER.into()));
    out.number(if compression == Compression::Gzip { -1 } else { 0 });
    // It is read as a local time, field by field, and each may run over into the next.
    let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let fields =
        [seconds % 60, seconds / 60 % 60, seconds / 3600 % 24, 1 + seconds / 86_400, 0, 70, 0];
    fields.into_iter().for_each(|field| out.number(field as i32));
    let version = catalog.storage.control.version.to_string();
    [catalog.name(), &version, concat!("pgsluice ", env!("CARGO_PKG_VERSION"))]
        .into_iter()
        .for_each(|text| out.text(Some(text)));
    let setup = [
        ("ENCODING", format!("SET client_encoding = '{}';\n", catalog.encoding.of_client())),
        ("STDSTRINGS", "SET standard_conforming_strings = 'on';\n".into()),
        ("SEARCHPATH", SETTINGS.into()),
    ];
    out.number((setup.len() + entries.len() - failed.len()) as i32);
    for ((description, create), id) in setup.into_iter().zip(1..) {
        out.entry(
            id,
            &Entry { description, name: description.into(), create, ..Entry::default() },
            Section::PreData,
            None,
            &[],
            None,
        );
    }
    let mut section = Section::PreData;
    for (at, entry) in entries.iter().enumerate().filter(|(at, _)| !failed.contains(at)) {
        section = section.max(entry.section);
        let after: Vec<_> = entry
            .after
            .iter()
            .filter(|other| !failed.contains(other))
            .map(|other| FIRST_ID + other)
            .collect();
        let copy = entry.data.as_ref().and_then(|data| dump.copy_statement(data));
        out.entry(
            FIRST_ID + at,
            entry,
            section,
            copy.as_deref(),
            &after,
            entry.data.as_ref().map(|_| file_name(at)).as_deref(),
        );
    }
    out.0
}

struct Contents(Vec<u8>);

impl Contents {
    fn number(&mut self, number: i32) {
        self.0.push(u8::from(number < 0));
        self.0.extend(number.unsigned_abs().to_le_bytes());
    }

    fn text(&mut self, text: Option<&str>) {
        let bytes = text.map(encode);
        self.number(bytes.as_ref().map_or(-1, |bytes| bytes.len() as i32));
        self.0.extend(bytes.iter().flat_map(|bytes| bytes.iter()));
    }

    fn entry(
        &mut self,
        id: usize,
        entry: &Entry,
        section: Section,
        copy: Option<&str>,
        after: &[usize],
        file: Option<&str>,
    ) {
        /// It follows the code for no section.
        const PRE_DATA: i32 = 2;
        const HAS_OIDS: &str = "false";
        self.number(id as i32);
        self.number(file.is_some().into());
        let (class, oid) = (entry.address.0.to_string(), entry.address.1.to_string());
        [&class, &oid, &entry.name, entry.description]
            .into_iter()
            .for_each(|text| self.text(Some(text)));
        self.number(PRE_DATA + section as i32);
        let (owner, method) = (entry.owner.as_ref().map_or("", |owner| &owner.0), None);
        // pg_restore sets no owner without a statement to drop, and adds `IF EXISTS` after the first `DROP`
        // that it knows. A comment serves for both.
        let is_plain = ["DROP", "ALTER TABLE", "ALTER DOMAIN"]
            .iter()
            .any(|start| entry.drop.starts_with(start))
            && !entry.drop.contains(" IF EXISTS ");
        let decoy = format!("-- DROP {}, DROP CONSTRAINT\n{}", entry.description, entry.drop);
        let drop = if is_plain || entry.drop.is_empty() && owner.is_empty() {
            &entry.drop
        } else {
            &decoy
        };
        let texts = [
            Some(entry.create.as_str()),
            Some(drop),
            copy,
            entry.schema.as_deref(),
            entry.tablespace.as_deref(),
            method,
            Some(owner),
            Some(HAS_OIDS),
        ];
        texts.into_iter().for_each(|text| self.text(text));
        after.iter().for_each(|id| self.text(Some(&id.to_string())));
        self.text(None);
        self.text(file.or(Some("")));
    }
}

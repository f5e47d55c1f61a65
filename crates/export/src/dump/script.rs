//! A dump as a script for psql.
//!
//! A large table is scanned on all threads as it is written. Small ones that follow each other are
//! scanned side by side, into memory.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufWriter, Write};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use pgsluice_base::{Error, ProgressInternals, Result, threads};
use pgsluice_catalog::records::lossless::encode;
use pgsluice_cluster::{Database, DatabaseInternals};
use pgsluice_ddl::{Data, Entry, LeftOut, Plan, SETTINGS, left_out, raise, string};

use super::rows::{bytes_of, follow_failures};
use super::{Dump, Dumped};
use crate::sink::Stop;

/// Of a table's files, of those of all that are read together, and of their text.
const SMALL_BYTES: u64 = 4 << 20;
const BATCH_BYTES: u64 = 16 << 20;
const BUFFERED_BYTES: usize = 64 << 20;
/// No table has so many columns, so this line makes a `COPY` fail.
const POISON_FIELDS: usize = 1601;

pub(super) struct Script<'a> {
    dump: &'a Dump,
    out: BufWriter<&'a mut (dyn Write + Send)>,
    dumped: Dumped,
    tablespace: String,
}

impl<'a> Script<'a> {
    pub(super) fn new(dump: &'a Dump, out: BufWriter<&'a mut (dyn Write + Send)>) -> Self {
        Self { dump, out, dumped: Dumped::default(), tablespace: String::new() }
    }

    fn put(&mut self, text: &str) -> Result<()> {
        self.out.write_all(&encode(text)).map_err(Error::writing_output)
    }

    pub(super) fn leave_out(&mut self, it: LeftOut) {
        self.dumped.left_out.push(it);
    }

    pub(super) fn add(&mut self, database: &Database, plan: Plan) -> Result<()> {
        let (dump, listed, catalog) = (self.dump, self.dumped.left_out.len(), database.catalog());
        dump.progress
            .expect(plan.entries.iter().filter_map(|it| it.data.as_ref()).map(bytes_of).sum());
        let settings =
            format!("SET client_encoding = '{}';\n{SETTINGS}", catalog.encoding.of_client());
        self.put(&format!("\\set ON_ERROR_STOP on\n{settings}{}", plan.check))?;
        let own = plan.entries.first().filter(|entry| entry.description == "DATABASE");
        if let Some(entry) = own {
            self.put(if dump.request.cleans { &entry.drop } else { "" })?;
            self.entry(entry)?;
            self.put(&format!("{}{settings}", plan.connect))?;
        }
        self.tablespace.clear();
        self.put(if plan.is_transaction { "BEGIN;\n" } else { "" })?;
        let first = usize::from(own.is_some());
        if dump.request.cleans && own.is_none_or(|entry| entry.drop.is_empty()) {
            plan.entries[first..].iter().rev().try_for_each(|entry| self.put(&entry.drop))?;
        }
        self.dumped.left_out.extend(plan.left_out.iter().cloned());
        self.entries(database, &plan, first)?;
        // First, as it would also be the cause of any damage that was met.
        catalog.storage.check_unchanged()?;
        self.put(if plan.is_transaction { "\nCOMMIT;\n" } else { "" })?;
        self.put(&plan.closing)?;
        let place = if dump.request.is_of_cluster && own.is_some() {
            format!("database {}: ", catalog.database.name)
        } else {
            String::new()
        };
        self.dumped.left_out[listed..].iter_mut().for_each(|it| it.name.insert_str(0, &place));
        self.dumped.notes.extend(plan.notes.iter().map(|note| format!("{place}{note}")));
        Ok(())
    }

    /// Whoever loads the script later learns what it lacks.
    pub(super) fn finish(mut self) -> Result<Dumped> {
        for it in self.dumped.left_out.clone() {
            self.put(&raise(
                "WARNING",
                &format!("the dump lacks {}: {}", it.name, it.error).replace('\0', ""),
            ))?;
        }
        self.out.flush().map(|()| self.dumped).map_err(Error::writing_output)
    }

    fn entries(&mut self, database: &Database, plan: &Plan, first: usize) -> Result<()> {
        let (mut failed, mut ready, mut read_up_to) = (HashSet::new(), HashMap::new(), 0);
        for (at, entry) in plan.entries.iter().enumerate().skip(first) {
            self.dump.progress.check()?;
            self.dumped.left_out.extend(follow_failures(&plan.entries, at, &mut failed));
            if failed.contains(&at) {
                continue;
            }
            if let Some(data) = &entry.data {
                if at >= read_up_to {
                    (ready, read_up_to) = self.read_small(database, &plan.entries, at);
                }
                self.entry(entry)?;
                if let Some(error) = self.data(database, data, ready.remove(&at), plan)? {
                    self.leave_out(left_out(entry.label(), error));
                    failed.insert(at);
                }
            } else {
                self.entry(entry)?;
            }
        }
        Ok(())
    }

    fn entry(&mut self, entry: &Entry) -> Result<()> {
        if !["COMMENT", "ACL"].contains(&entry.description) {
            self.put(&format!("\n-- {}\n", entry.label().replace(char::is_control, " ")))?;
        }
        if let Some(tablespace) = entry.tablespace.as_ref().filter(|it| **it != self.tablespace) {
            self.put(&format!("SET default_tablespace = {};\n", string(tablespace)))?;
            self.tablespace = tablespace.clone();
        }
        self.put(&entry.create)?;
        self.put(entry.owner.as_ref().map_or("", |owner| &owner.1))
    }

    /// The text and count of rows of the small tables from `first` on, and where those end. One that
    /// fails, or has more text than there is room for, is read again in its turn.
    fn read_small(
        &self,
        database: &Database,
        entries: &[Entry],
        first: usize,
    ) -> (HashMap<usize, (Vec<u8>, u64)>, usize) {
        let (dump, mut total, room) = (self.dump, 0, AtomicUsize::new(BUFFERED_BYTES));
        let small = entries.iter().enumerate().skip(first).map_while(|(at, entry)| {
            let data = entry.data.as_ref()?;
            total += bytes_of(data);
            (bytes_of(data) <= SMALL_BYTES && total <= BATCH_BYTES).then_some((at, data))
        });
        let small: Vec<_> = small.collect();
        let end = first + small.len();
        let read = threads::map(dump.threads, small, |(at, data)| {
            let mut buffer = Bounded { bytes: Vec::new(), room: &room };
            dump.write_data(database, data, 1, &mut buffer)
                .ok()
                .map(|rows| (at, (buffer.bytes, rows)))
        });
        (read.into_iter().flatten().collect(), end)
    }

    /// Returns why the rows are not there, if they are not. But for salvage, none of them then stay.
    fn data(
        &mut self,
        database: &Database,
        data: &Data,
        read: Option<(Vec<u8>, u64)>,
        plan: &Plan,
    ) -> Result<Option<Error>> {
        let copy = self.dump.copy_statement(data);
        self.put(copy.as_deref().unwrap_or_default())?;
        let outcome = match read {
            Some((text, rows)) => self.out.write_all(&text).map(|()| rows).map_err(Stop::from),
            None => self.dump.write_data(database, data, self.dump.threads, &mut self.out),
        };
        let end = if copy.is_some() { "\\.\n" } else { "" };
        let (error, ending) = match (outcome, data) {
            (Ok(rows), _) => {
                self.dumped.tables += u64::from(matches!(data, Data::Rows(_)));
                self.dumped.rows += rows;
                (None, end.into())
            }
            (Err(Stop::Export(error)), _) => return Err(error),
            (Err(Stop::Table(error)), _) if plan.keeps_partial_rows => (Some(error), end.into()),
            (Err(Stop::Table(error)), Data::Rows(rows))
                if rows.may_truncate && !plan.is_transaction =>
            {
                (Some(error), format!("{end}TRUNCATE ONLY {};\n", rows.target))
            }
            // Nothing can take the rows back but the failure of their statement or transaction.
            (Err(Stop::Table(error)), _) => {
                let why = "pgsluice could not read all of this data, so the script stops here";
                (
                    Some(error),
                    if copy.is_some() {
                        format!("{why}{}\n{end}", "\t".repeat(POISON_FIELDS))
                    } else {
                        raise("EXCEPTION", why)
                    },
                )
            }
        };
        self.put(&ending).map(|()| error)
    }
}

struct Bounded<'a> {
    bytes: Vec<u8>,
    room: &'a AtomicUsize,
}

impl Write for Bounded<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.room
            .fetch_update(Relaxed, Relaxed, |room| room.checked_sub(bytes.len()))
            .map_err(|_| io::ErrorKind::OutOfMemory)?;
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

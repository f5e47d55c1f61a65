//! The data of one entry, as both a script and an archive hold it.

use std::collections::HashSet;
use std::io::Write;

use pgsluice_base::Error;
use pgsluice_catalog::records::lossless::encode;
use pgsluice_cluster::{Database, Projection, Table};
use pgsluice_ddl::{Data, Entry, LeftOut, Rows, left_out};

use super::inserts::Inserts;
use super::{Dump, large_objects};
use crate::job::{Job, source_bytes};
use crate::sink::{self, Layout, Stop};
use crate::{Export, Format};

pub(super) fn bytes_of(data: &Data) -> u64 {
    match data {
        Data::Rows(rows) => source_bytes(&rows.table),
        Data::LargeObjects(table) => source_bytes(table),
    }
}

/// Adds an entry to the `failed` if it would be wrong or could not load without one of them.
pub(super) fn follow_failures(
    entries: &[Entry],
    at: usize,
    failed: &mut HashSet<usize>,
) -> Option<LeftOut> {
    let entry = &entries[at];
    if entry.description == "COMMENT" && entry.after.iter().any(|other| failed.contains(other)) {
        failed.insert(at);
    }
    let cause = entries[*entry.relies_on.iter().find(|other| failed.contains(other))?].label();
    failed.insert(at);
    Some(left_out(entry.label(), Error::unsupported(format_args!("it would need {cause}"))))
}

impl Dump {
    /// None where the data is statements.
    pub(super) fn copy_statement(&self, data: &Data) -> Option<String> {
        match data {
            Data::Rows(rows) if !self.as_inserts && rows.staging.is_none() => {
                Some(format!("COPY {}{} FROM stdin;\n", rows.target, rows.columns))
            }
            _ => None,
        }
    }

    /// Returns the count of rows. Even after a failure, what is written ends with a whole row.
    pub(super) fn write_data(
        &self,
        database: &Database,
        data: &Data,
        threads: usize,
        out: &mut (dyn Write + Send),
    ) -> Result<u64, Stop> {
        let rows = match data {
            Data::LargeObjects(table) => {
                return large_objects::write(table, &self.progress, out).map(|()| 0);
            }
            Data::Rows(rows) => rows,
        };
        let export = Export::new(database).threads(threads).progress(&self.progress);
        if self.copy_statement(data).is_some() {
            return write_lines(&export, rows, out);
        }
        let (before, after) = rows.staging.clone().unwrap_or_default();
        out.write_all(&encode(&before))?;
        let count = write_lines(&export, rows, &mut Inserts::new(rows, out))?;
        out.write_all(&encode(&after))?;
        Ok(count)
    }
}

fn write_lines(export: &Export, rows: &Rows, out: &mut (dyn Write + Send)) -> Result<u64, Stop> {
    let table: &Table = &rows.table;
    let positions = (0..table.columns().len()).filter(|at| !table.columns()[*at].is_generated());
    let job = Job::of(table.clone(), Projection::new(table, positions.collect()));
    let layout = Layout { types: rows.types.clone(), ..job.layout() };
    sink::write(Format::Copy, None, &layout, (export, &job), out)
}

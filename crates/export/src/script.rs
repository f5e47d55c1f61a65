//! The `sql` format: one transaction for psql, which commits only if nothing failed on either side.
//! Under salvage it loads what there is.

use std::io::{BufWriter, Write};

use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_catalog::RelationKind;
use pgsluice_cluster::TableInternals;
use pgsluice_ddl::bare::{Definitions, literal};
use pgsluice_ddl::{sequence_position, sql};

use crate::job::Job;
use crate::sink::Stop;
use crate::{Export, Format, Summary};

/// What the values' text depends on, whatever the target's defaults are.
const SETTINGS: &str = "\
SET standard_conforming_strings = on;
SET search_path = public;
SET DateStyle = 'ISO, YMD';
SET TimeZone = 'UTC';
SET IntervalStyle = 'postgres';
SET lc_monetary = 'C';
SET xmloption = content;
SET array_nulls = on;
SET statement_timeout = 0;
SET client_min_messages = warning;
";

const DEFAULT_CONNECTIONS: usize = 100;
const DEFAULT_LOCKS_PER_TRANSACTION: usize = 64;

/// It also makes psql's exit status a failure.
const FAILURE: &str = "ROLLBACK;\nDO $$ BEGIN RAISE 'pgsluice could not export every table, so nothing was loaded'; END $$;\n";

pub(crate) fn write(
    export: &Export,
    jobs: &[Job],
    out: &mut (dyn Write + Send),
    summary: &mut Summary,
) -> Result<()> {
    let out = &mut BufWriter::new(out);
    let put = |out: &mut dyn Write, sql: &[u8]| out.write_all(sql).map_err(Error::writing_output);
    let mut definitions = Definitions::new(&export.catalog, jobs.iter().map(|job| &job.table))?;
    let (mut defined, mut creation) = (Vec::new(), Vec::new());
    for job in jobs {
        match definitions.create(&job.table) {
            Ok(statements) => {
                creation.extend(statements);
                defined.push(job);
            }
            Err(error) => {
                let error = error.within(&job.table.relation().name);
                summary.record(job, Err(error.into()), None)?;
            }
        }
    }
    // An index is built faster once the rows are there.
    let keys: Vec<_> =
        defined.iter().filter_map(|job| definitions.primary_key(&job.table)).collect();
    if let Some(advice) = advice_on_locks(definitions.lock_count(keys.len())) {
        // Now and not in the summary: a psql that fails closes the pipe, and nothing more is said.
        tracing::warn!("{advice}");
        put(out, &sql!("-- Warning: ", advice, "\n"))?;
    }
    let encoding = export.catalog.encoding.of_client();
    let start = sql!("\\set ON_ERROR_STOP on\nSET client_encoding = '", encoding, "';\n", SETTINGS);
    put(out, &sql!(start, "BEGIN;\n\n", creation))?;
    for job in &defined {
        let is_sequence = job.table.relation().kind == RelationKind::Sequence;
        summary.record(
            job,
            if is_sequence { set_sequence(job, out) } else { copy_rows(export, job, out) },
            None,
        )?;
    }
    put(
        out,
        &sql!("\n", keys.concat(), if export.keeps(summary) { "COMMIT;\n" } else { FAILURE }),
    )?;
    out.flush().map_err(Error::writing_output)
}

/// A server's lock table is sized for all its connections together, and one may fill it.
fn advice_on_locks(lock_count: usize) -> Option<String> {
    let setting = lock_count.div_ceil(DEFAULT_CONNECTIONS);
    (setting > DEFAULT_LOCKS_PER_TRANSACTION).then(|| {
        format!(
            "the script takes up to {lock_count} locks in one transaction, and a server with default settings may refuse it as \"out of shared memory\"; \
             first set max_locks_per_transaction = {setting} there and restart it (more if max_connections is below {DEFAULT_CONNECTIONS})"
        )
    })
}

fn copy_rows(export: &Export, job: &Job, out: &mut (dyn Write + Send)) -> Result<u64, Stop> {
    out.write_all(&sql!("\nCOPY ", job.table.relation().name.sql(), " FROM stdin;\n"))?;
    let rows = export.write_table(job, Format::Copy, out);
    // Pieces end with whole lines, so this is in its place after a failure too.
    out.write_all(b"\\.\n")?;
    rows
}

fn set_sequence(job: &Job, out: &mut dyn Write) -> Result<u64, Stop> {
    let name = &job.table.relation().name;
    let (value, is_called) = sequence_position(&job.table)?;
    out.write_all(&sql!(
        "\nSELECT pg_catalog.setval(",
        literal(&name.sql()),
        format!(", {value}, {is_called});\n")
    ))?;
    Ok(1)
}

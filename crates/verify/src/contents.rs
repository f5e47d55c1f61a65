//! What is in the pages after replay: line pointers, tuples, values, TOAST and B-trees.

use pgsluice_base::{ErrorKind, ProgressInternals, Result};
use pgsluice_catalog::RelationKind;
use pgsluice_cluster::{ColumnInternals, DatabaseInternals, ScanOptions, Table, TableInternals};
use pgsluice_format::relation::Fork;
use pgsluice_format::{PAGE_SIZE, Tid};

use crate::structure::Structure;
use crate::{Job, Verified};

/// A large table is shared among the threads in stretches of this many blocks.
const STRETCH_BLOCKS: u32 = 16384;

enum Task {
    Structure(Structure),
    Rows(Table, u32),
}

pub(crate) fn check(job: &Job<'_>, verified: &mut Verified) -> Result<()> {
    let (mut tasks, mut others) = (Vec::new(), 0);
    // All are opened before any is read, so that one pass unpacks a compressed backup.
    for (database, relation) in &job.scope.relations {
        let place = || job.scope.place(relation.locator.expect("it has files"), Fork::Main, 0);
        if Structure::is_unfinished(database, relation).unwrap_or(false) {
            verified.not_checked.push(format!(
                "index {} in database {}, which is not valid: no query uses it, and it can be dropped",
                relation.name,
                database.name()
            ));
            continue;
        }
        match job.findings.keep(Structure::open(database, relation), place())? {
            Some(Some(structure)) => tasks.push(Task::Structure(structure)),
            Some(None) => {
                others += 1;
                continue;
            }
            None => continue,
        }
        if matches!(relation.kind, RelationKind::Index | RelationKind::Toast)
            || !relation.is_populated
        {
            continue;
        }
        match Table::open(database.catalog(), relation, false) {
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                verified.not_checked.push(format!("the rows of {error}"))
            }
            table => {
                let Some(table) = job.findings.keep(table, place())? else { continue };
                let pages = table.parts().iter().map(|part| part.page_count()).sum();
                job.progress.expect(u64::from(pages) * PAGE_SIZE as u64);
                tasks.extend(
                    (0..pages)
                        .step_by(STRETCH_BLOCKS as usize)
                        .map(|first| Task::Rows(table.clone(), first)),
                );
                let unknown = table
                    .columns()
                    .iter()
                    .filter(|column| relation.is_users() && !column.unknown_types().is_empty());
                verified.not_checked.extend(unknown.map(|column| {
                    format!(
                        "the values of {}.{}, whose type is not known",
                        relation.name,
                        column.identifier()
                    )
                }));
            }
        }
    }
    if others > 0 {
        verified.not_checked.push(format!(
            "the structure of relations that are neither heaps nor B-trees ({others})"
        ));
    }
    verified.rows = job.share(tasks, |tasks| tasks.map(|task| run(job, &task)).sum())?;
    Ok(())
}

/// Returns the count of rows. What is wrong with them goes to the cluster's losses.
fn run(job: &Job<'_>, task: &Task) -> Result<u64> {
    job.progress.check()?;
    match task {
        Task::Structure(structure) => structure.check().map(|()| 0),
        Task::Rows(table, first) => {
            let end = first.saturating_add(STRETCH_BLOCKS).min(table.parts()[0].page_count());
            let options = ScanOptions::new().reads_everything(true).keeps_pages(false);
            let rows =
                table.scan(options.tids(Tid::new(*first, 0)..Tid::new(end, 0)))?.count_rows()?;
            job.progress.advance(u64::from(end - first) * PAGE_SIZE as u64);
            Ok(rows)
        }
    }
}

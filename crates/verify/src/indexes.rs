//! Whether B-trees agree with their tables.

use pgsluice_base::{ErrorInternals, ErrorKind, ProgressInternals, Result, threads};
use pgsluice_catalog::{Relation, RelationKind};
use pgsluice_cluster::Database;
use pgsluice_format::PAGE_SIZE;

use crate::index_check::IndexCheck;
use crate::structure::Structure;
use crate::{Job, Verified};

/// With less, a small pool would take a pass through the index for every few pages of its table.
const MIN_MEMORY_BYTES: usize = 256 << 10;

pub(crate) fn check(job: &Job<'_>, verified: &mut Verified) -> Result<()> {
    let pool_bytes = job.cluster.pool().capacity_pages() * PAGE_SIZE;
    let memory_bytes = (pool_bytes / 4 / job.threads).max(MIN_MEMORY_BYTES);
    let is_valid_index = |(database, relation): &&(Database, Relation)| {
        relation.kind == RelationKind::Index
            && !Structure::is_unfinished(database, relation).unwrap_or(false)
    };
    let indexes: Vec<_> = job.scope.relations.iter().filter(is_valid_index).collect();
    let outcomes = threads::map(job.threads, indexes.clone(), |(database, index)| {
        job.progress.check()?;
        let Some(check) = IndexCheck::open(database, index)? else { return Ok(Vec::new()) };
        check.run(memory_bytes).map(|()| check.blind_spots())
    });
    let mut partly_checked_catalogs = 0;
    for ((database, index), outcome) in indexes.into_iter().zip(outcomes) {
        let outcome: Result<Vec<String>> = outcome;
        let blind_spots = match outcome {
            Ok(spots) if !index.is_users() => {
                partly_checked_catalogs += u64::from(!spots.is_empty());
                continue;
            }
            Err(error) if error.is_loss() || error.kind() == ErrorKind::Unsupported => {
                vec![format!("whether index {} agrees with its table: {error}", index.name)]
            }
            other => other?,
        };
        let placed =
            blind_spots.iter().map(|spot| format!("in database {}, {spot}", database.name()));
        verified.not_checked.extend(placed);
    }
    if partly_checked_catalogs > 0 {
        verified.not_checked.push(format!(
            "the order of the catalogs' indexes by types whose order is not known ({partly_checked_catalogs})"
        ));
    }
    Ok(())
}

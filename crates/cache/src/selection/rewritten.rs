//! Notices a relation that has moved to a new file, while the catalogs on disk still name the old one.
//!
//! `VACUUM FULL`, `TRUNCATE`, `REINDEX` and their like leave the old file there, empty, until the next
//! checkpoint.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;

use pgsluice_base::{Error, remedy};
use pgsluice_catalog::{Relation, RelationKind};
use pgsluice_cluster::{Cluster, ClusterInternals, Database, DatabaseInternals};
use pgsluice_storage::StoredFork;

/// An error if `main`, the main fork of `relation`, looks like such an old file.
pub(super) fn check(
    cluster: &Cluster,
    (database, relations): &(Database, Vec<Relation>),
    relation: &Relation,
    main: &StoredFork,
) -> Result<(), Error> {
    // TOAST is often empty, and moves only with its table.
    if cluster.files().is_unsettled()
        && relation.kind != RelationKind::Toast
        && was_emptied_since_checkpoint(cluster, main)
        && has_unnamed_file(cluster, database, relations)
    {
        let message = format!(
            "the file of {} was emptied after the last checkpoint, and the relation seems to have a new one",
            relation.name
        );
        return Err(Error::damaged(message).with_hint(remedy!["run CHECKPOINT on the server, as the catalogs on disk lag behind; or take the whole database with ", Database, " alone"]));
    }
    Ok(())
}

fn was_emptied_since_checkpoint(cluster: &Cluster, main: &StoredFork) -> bool {
    let since = cluster.control().checkpoint.unix_time;
    main.segments.first().is_some_and(|(_, file)| {
        file.size() == 0 && std::fs::metadata(file.name()).is_ok_and(|it| it.mtime() >= since)
    })
}

fn has_unnamed_file(cluster: &Cluster, database: &Database, relations: &[Relation]) -> bool {
    let named: HashSet<_> = relations.iter().filter_map(|relation| relation.locator).collect();
    let stored = cluster.files().list(Some(database.catalog().database.oid), &mut Vec::new());
    stored.is_ok_and(|forks| forks.iter().any(|fork| !named.contains(&fork.locator)))
}

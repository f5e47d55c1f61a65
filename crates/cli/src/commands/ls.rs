//! `pgsluice ls`.

use std::collections::HashSet;
use std::path::Path;

use pgsluice::{Database, Error, Result};
use pgsluice_catalog::{Persistence, Relation, RelationKind};
use pgsluice_cluster::{ClusterInternals, DatabaseInternals};
use pgsluice_format::relation::Fork;
use serde::Serialize;

use crate::arguments::{Ls, Shared};
use crate::report::{self, Report};
use crate::stats::StatsOnExit;
use crate::{Status, messages, size};

#[derive(Serialize)]
struct Listing {
    database: String,
    relations: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    schema: String,
    name: String,
    oid: u32,
    kind: String,
    unlogged: bool,
    /// The table that an index or a TOAST table serves.
    table: Option<String>,
    /// Of all forks. Null if the files cannot be reached.
    size_bytes: Option<u64>,
    /// Relative to the data directory, where they lie in it.
    files: Vec<String>,
    #[serde(skip)]
    shown_name: String,
}

pub fn run(shared: &Shared, arguments: &Ls) -> Result<Status> {
    let cluster = shared.open()?;
    let _stats = StatsOnExit::new(cluster.pool(), shared.stats);
    let (database, root) = (arguments.database.open(&cluster)?, cluster.path());
    let (mut relations, mut failures) = (Vec::new(), Vec::new());
    let mut all = database.catalog().relations()?;
    all.sort_by_key(|relation| relation.name.is_system());
    for relation in all.iter().filter(|relation| relation.kind != RelationKind::CompositeType) {
        if arguments.system || relation.is_users() {
            relations.push(entry(&database, relation, &root, &mut failures)?);
        }
    }
    Listing { database: database.name().to_owned(), relations }.print(shared.json)?;
    let mut said = HashSet::new();
    failures.iter().filter(|error| said.insert(error.to_string())).for_each(messages::error);
    Ok(if failures.is_empty() { Status::Done } else { Status::Incomplete })
}

fn entry(
    database: &Database,
    relation: &Relation,
    root: &Path,
    failures: &mut Vec<Error>,
) -> Result<Entry> {
    let forks = Fork::ALL
        .iter()
        .map(|fork| database.catalog().segments(relation, *fork))
        .collect::<Result<Vec<_>>>();
    let files = forks.and_then(|forks| match relation.locator {
        Some(_) if forks[0].is_empty() => {
            Err(Error::damaged(format_args!("the file of {} is missing", relation.name)))
        }
        _ => Ok(forks.concat()),
    });
    let files = files.map_err(|error| failures.push(error)).ok();
    let relative = |name: &str| {
        Path::new(name).strip_prefix(root).map_or(name.into(), |path| path.display().to_string())
    };
    Ok(Entry {
        schema: relation.name.schema.as_str().to_owned(),
        name: relation.name.name.as_str().to_owned(),
        oid: relation.oid.0,
        kind: relation.kind.to_string().to_lowercase(),
        unlogged: relation.persistence == Persistence::Unlogged,
        table: database.catalog().served_table(relation)?.map(|table| table.name.to_string()),
        size_bytes: files.as_ref().map(|files| files.iter().map(|file| file.size()).sum()),
        files: files.iter().flatten().map(|file| relative(file.name())).collect(),
        shown_name: relation.name.to_string(),
    })
}

impl Report for Listing {
    fn for_people(&self) -> String {
        let rows = self.relations.iter().map(|entry| {
            let unlogged = if entry.unlogged { "unlogged " } else { "" };
            let of = entry.table.as_ref().map(|table| format!(" of {table}")).unwrap_or_default();
            let (size, files) = match (&entry.files[..], entry.size_bytes) {
                (_, None) => ("?".into(), String::new()),
                ([], _) => (String::new(), String::new()),
                ([only], Some(bytes)) => (size::show(bytes), only.clone()),
                ([first, more @ ..], Some(bytes)) => {
                    (size::show(bytes), format!("{first} (+{})", more.len()))
                }
            };
            [entry.shown_name.clone(), format!("{unlogged}{}{of}", entry.kind), size, files]
        });
        report::table(["Name", "Kind", ">Size", "Files"], rows)
    }
}

//! `pgsluice ls`.

use std::collections::HashSet;
use std::path::Path;

use pgsluice::inspect::RelationEntry;
use pgsluice::{Error, Result};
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
    let mut failures = Vec::new();
    let relations = database.relations(arguments.system)?.into_iter();
    let relations = relations.map(|relation| entry(relation, &root, &mut failures)).collect();
    Listing { database: database.name().to_owned(), relations }.print(shared.json)?;
    let mut said = HashSet::new();
    failures.iter().filter(|error| said.insert(error.to_string())).for_each(messages::error);
    Ok(if failures.is_empty() { Status::Done } else { Status::Incomplete })
}

fn entry(relation: RelationEntry, root: &Path, failures: &mut Vec<Error>) -> Entry {
    let files = relation.files.map_err(|error| failures.push(error)).ok();
    let relative = |path: &Path| path.strip_prefix(root).unwrap_or(path).display().to_string();
    Entry {
        schema: relation.schema,
        name: relation.name,
        oid: relation.oid.0,
        kind: relation.kind,
        unlogged: relation.is_unlogged,
        table: relation.table,
        size_bytes: files.as_ref().map(|files| files.iter().map(|(_, size)| size).sum()),
        files: files.iter().flatten().map(|(path, _)| relative(path)).collect(),
        shown_name: relation.qualified_name,
    }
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

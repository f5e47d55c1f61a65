//! What a cluster is, and what lies in its databases.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_catalog::{DatabaseInfo, Name, Persistence, Relation, RelationKind};
use pgsluice_format::relation::Fork;
use pgsluice_format::{Lsn, Oid, PAGE_SIZE};

use crate::{Cluster, ClusterInternals, Database};

/// What `pg_control` and the shared catalogs say of a cluster.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Info {
    /// The major version as `PG_VERSION` has it: `18`, or `9.6`.
    pub version: String,
    /// What its backups, replicas and WAL share with it.
    pub system_identifier: u64,
    /// As `pg_controldata` words it.
    pub state: String,
    /// Why its files need the WAL, if they do.
    pub replay_reason: Option<&'static str>,
    /// Whether a server is running on it.
    pub is_running: bool,
    /// Why the WAL does not suffice.
    pub wal_faults: Vec<Error>,
    /// Whether its pages have checksums.
    pub has_checksums: bool,
    /// The timeline of the last checkpoint.
    pub timeline: u32,
    /// Where that checkpoint's record is.
    pub checkpoint_lsn: Lsn,
    /// Where replay from it begins.
    pub redo_lsn: Lsn,
    /// When it was made, unless the stored time is impossible.
    pub checkpoint_time: Option<SystemTime>,
    /// The next transaction ID as of then.
    pub next_xid: u32,
    /// The size of a relation's full segment.
    pub segment_bytes: u64,
    /// The size of a WAL segment.
    pub wal_segment_bytes: u32,
    /// In the order of their names.
    pub databases: Vec<DatabaseEntry>,
    /// Those that a user made.
    pub tablespaces: Vec<TablespaceEntry>,
}

/// A row of `pg_database`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DatabaseEntry {
    /// Without quotes.
    pub name: String,
    /// Its OID.
    pub oid: Oid,
    /// By PostgreSQL's name for it.
    pub encoding: &'static str,
    /// Whether it is a template.
    pub is_template: bool,
}

/// A row of `pg_tablespace`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TablespaceEntry {
    /// Without quotes.
    pub name: String,
    /// Its OID.
    pub oid: Oid,
    /// Where its server had it, if that is known.
    pub path: Option<PathBuf>,
}

/// A table, an index, a view or the like, with its files.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RelationEntry {
    /// Without quotes.
    pub schema: String,
    /// Without quotes.
    pub name: String,
    /// `schema.name`, quoted where it has to be.
    pub qualified_name: String,
    /// Its OID.
    pub oid: Oid,
    /// In lower case, as `table`, `partitioned index` or `toast table`.
    pub kind: String,
    /// Whether it is unlogged.
    pub is_unlogged: bool,
    /// The table that an index or a TOAST table serves.
    pub table: Option<String>,
    /// The segments of all its forks, each with its size after replay.
    pub files: Result<Vec<(PathBuf, u64)>>,
}

impl Cluster {
    /// [`OpenOptions::for_inspection`](pgsluice_storage::OpenOptions::for_inspection) opens any cluster for this.
    pub fn info(&self) -> Result<Info> {
        let (control, condition) = (self.control(), self.condition());
        let database = |it: &DatabaseInfo| DatabaseEntry {
            name: it.name.as_str().into(),
            oid: it.oid,
            encoding: it.encoding,
            is_template: it.is_template,
        };
        let tablespace = |(oid, name): &(Oid, Name)| {
            let path = self.storage.tablespaces.former_path(*oid)?;
            Ok(TablespaceEntry { name: name.as_str().into(), oid: *oid, path })
        };
        let seconds = u64::try_from(control.checkpoint.unix_time).ok().map(Duration::from_secs);
        Ok(Info {
            version: control.version.to_string(),
            system_identifier: control.system_identifier,
            state: control.state.to_string(),
            replay_reason: condition.replay_reason,
            is_running: condition.server.is_some(),
            wal_faults: condition.faults.clone(),
            has_checksums: control.has_checksums,
            timeline: control.checkpoint.timeline,
            checkpoint_lsn: control.checkpoint_lsn,
            redo_lsn: control.checkpoint.redo,
            checkpoint_time: seconds.and_then(|it| SystemTime::UNIX_EPOCH.checked_add(it)),
            next_xid: control.checkpoint.next_xid.0,
            segment_bytes: u64::from(control.segment_pages) * PAGE_SIZE as u64,
            wal_segment_bytes: control.wal_segment_bytes,
            databases: self.databases().iter().map(database).collect(),
            tablespaces: self.tablespaces.iter().map(tablespace).collect::<Result<_>>()?,
        })
    }
}

impl Database {
    /// The users' relations in the order of their names, and after them the system's if asked for.
    pub fn relations(&self, with_system: bool) -> Result<Vec<RelationEntry>> {
        let mut all = self.catalog.relations()?;
        all.retain(|it| it.kind != RelationKind::CompositeType && (with_system || it.is_users()));
        all.sort_by_key(|relation| relation.name.is_system());
        let entry = |relation: &Relation| {
            Ok(RelationEntry {
                schema: relation.name.schema.as_str().into(),
                name: relation.name.name.as_str().into(),
                qualified_name: relation.name.to_string(),
                oid: relation.oid,
                kind: relation.kind.to_string().to_lowercase(),
                is_unlogged: relation.persistence == Persistence::Unlogged,
                table: self.catalog.served_table(relation)?.map(|table| table.name.to_string()),
                files: self.files_of(relation),
            })
        };
        all.iter().map(entry).collect()
    }

    fn files_of(&self, relation: &Relation) -> Result<Vec<(PathBuf, u64)>> {
        let forks = Fork::ALL.iter().map(|fork| self.catalog.segments(relation, *fork));
        let forks = forks.collect::<Result<Vec<_>>>()?;
        if relation.locator.is_some() && forks[0].is_empty() {
            let error = Error::damaged(format_args!("the file of {} is missing", relation.name));
            return Err(error.at_relation(&relation.name));
        }
        Ok(forks.iter().flatten().map(|file| (file.name().into(), file.size())).collect())
    }
}

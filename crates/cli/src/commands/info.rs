//! `pgsluice info`.

use pgsluice::Result;
use serde::Serialize;

use crate::arguments::Shared;
use crate::messages::timestamp;
use crate::report::{self, Report};
use crate::stats::StatsOnExit;
use crate::{Status, size};

#[derive(Serialize)]
struct Info {
    path: String,
    /// The set, if the source is a repository.
    backup: Option<String>,
    version: u32,
    version_name: String,
    /// A string, as it does not fit a JSON reader's float.
    system_identifier: String,
    state: String,
    needs_replay: bool,
    #[serde(skip)]
    replay_reason: Option<&'static str>,
    running: bool,
    /// Null while a server is running.
    wal_suffices: Option<bool>,
    /// These three are null if no WAL was read.
    consistent_lsn: Option<String>,
    end_lsn: Option<String>,
    last_commit_time: Option<String>,
    checksums: bool,
    timeline: u32,
    checkpoint_lsn: String,
    redo_lsn: String,
    checkpoint_time: Option<String>,
    next_xid: u32,
    segment_bytes: u64,
    wal_segment_bytes: u32,
    databases: Vec<DatabaseEntry>,
    tablespaces: Vec<TablespaceEntry>,
}

#[derive(Serialize)]
struct DatabaseEntry {
    name: String,
    oid: u32,
    encoding: &'static str,
    template: bool,
}

#[derive(Serialize)]
struct TablespaceEntry {
    name: String,
    oid: u32,
    path: Option<String>,
}

pub fn run(shared: &Shared) -> Result<Status> {
    let options = shared.open_options()?;
    let cluster =
        shared.open_with(if shared.salvage { options } else { options.for_inspection() })?;
    let _stats = StatsOnExit::new(cluster.pool(), shared.stats);
    let (facts, replayed) = (cluster.info()?, cluster.replayed());
    let databases = facts.databases.into_iter().map(|it| DatabaseEntry {
        name: it.name,
        oid: it.oid.0,
        encoding: it.encoding,
        template: it.is_template,
    });
    let tablespaces = facts.tablespaces.into_iter().map(|it| TablespaceEntry {
        name: it.name,
        oid: it.oid.0,
        path: it.path.map(|path| path.display().to_string()),
    });
    let checkpoint_time =
        facts.checkpoint_time.and_then(|time| jiff::Timestamp::try_from(time).ok());
    let info = Info {
        path: cluster.path().display().to_string(),
        backup: cluster.backup_label().map(Into::into),
        version: cluster.version(),
        version_name: facts.version,
        system_identifier: facts.system_identifier.to_string(),
        state: facts.state,
        needs_replay: facts.replay_reason.is_some(),
        replay_reason: facts.replay_reason,
        running: facts.is_running,
        wal_suffices: (!facts.is_running).then_some(facts.wal_faults.is_empty()),
        consistent_lsn: replayed.and_then(|it| it.consistent_lsn).map(|lsn| lsn.to_string()),
        end_lsn: replayed.map(|it| it.end_lsn.to_string()),
        last_commit_time: replayed.and_then(|it| it.last_commit).map(timestamp),
        checksums: facts.has_checksums,
        timeline: facts.timeline,
        checkpoint_lsn: facts.checkpoint_lsn.to_string(),
        redo_lsn: facts.redo_lsn.to_string(),
        checkpoint_time: checkpoint_time.map(|time| time.to_string()),
        next_xid: facts.next_xid,
        segment_bytes: facts.segment_bytes,
        wal_segment_bytes: facts.wal_segment_bytes,
        databases: databases.collect(),
        tablespaces: tablespaces.collect(),
    };
    info.print(shared.json)?;
    Ok(Status::after(&facts.wal_faults))
}

impl Info {
    fn wal_for_people(&self) -> String {
        let reach =
            self.end_lsn.as_ref().map(|end| match (&self.consistent_lsn, &self.last_commit_time) {
                (Some(from), Some(time)) => {
                    format!("; consistent from {from}, ends at {end}, last commit at {time}")
                }
                (Some(from), None) => format!("; consistent from {from}, ends at {end}, no commit"),
                (None, _) => format!("; ends at {end}"),
            });
        match (self.wal_suffices, reach) {
            (Some(false), reach) => format!("does not suffice{}", reach.unwrap_or_default()),
            (_, Some(reach)) => format!("suffices{reach}"),
            _ => "not read".into(),
        }
    }
}

impl Report for Info {
    fn for_people(&self) -> String {
        let time = self.checkpoint_time.as_deref().unwrap_or("an unknown time");
        let mut text = report::facts([
            ("Data directory", self.path.clone()),
            ("PostgreSQL", self.version_name.clone()),
            ("System identifier", self.system_identifier.clone()),
            ("State", self.state.clone()),
            (
                "WAL replay",
                self.replay_reason
                    .map_or("not needed".into(), |reason| format!("needed: {reason}")),
            ),
            ("WAL", self.wal_for_people()),
            (
                "Last checkpoint",
                format!("{} on timeline {}, at {time}", self.checkpoint_lsn, self.timeline),
            ),
            ("Next transaction", self.next_xid.to_string()),
            ("Page checksums", if self.checksums { "on" } else { "off" }.into()),
            (
                "Segments",
                format!(
                    "{} (data), {} (WAL)",
                    size::show(self.segment_bytes),
                    size::show(self.wal_segment_bytes.into())
                ),
            ),
        ]);
        let databases = self.databases.iter().map(|database| {
            [
                database.name.clone(),
                database.oid.to_string(),
                database.encoding.into(),
                if database.template { "yes" } else { "" }.into(),
            ]
        });
        text += &format!(
            "\n{}",
            report::table(["Database", ">OID", "Encoding", "Template"], databases)
        );
        if !self.tablespaces.is_empty() {
            let rows = self
                .tablespaces
                .iter()
                .map(|t| [t.name.clone(), t.oid.to_string(), t.path.clone().unwrap_or_default()]);
            text += &format!("\n\n{}", report::table(["Tablespace", ">OID", "Path"], rows));
        }
        text
    }
}

//! `pgsluice info`.

use pgsluice::Result;
use pgsluice_cluster::ClusterInternals;
use serde::Serialize;

use crate::arguments::Shared;
use crate::report::{self, Report};
use crate::stats::StatsOnExit;
use crate::{Status, size};

#[derive(Serialize)]
struct Info {
    path: String,
    version: u32,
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
    let (control, condition, reach) = (cluster.control(), cluster.condition(), cluster.reach());
    let replay_reason = condition.replay_reason;
    let databases = cluster.databases().iter().map(|database| DatabaseEntry {
        name: database.name.as_str().to_owned(),
        oid: database.oid.0,
        encoding: database.encoding,
        template: database.is_template,
    });
    let tablespaces = cluster.tablespaces()?.into_iter().map(|(oid, name, path)| TablespaceEntry {
        name: name.as_str().to_owned(),
        oid: oid.0,
        path: path.map(|path| path.display().to_string()),
    });
    let info = Info {
        path: cluster.path().display().to_string(),
        version: cluster.version(),
        system_identifier: control.system_identifier.to_string(),
        state: control.state.to_string(),
        needs_replay: replay_reason.is_some(),
        replay_reason,
        running: condition.server.is_some(),
        wal_suffices: condition.server.is_none().then_some(condition.faults.is_empty()),
        consistent_lsn: reach.and_then(|reach| reach.consistent).map(|lsn| lsn.to_string()),
        end_lsn: reach.map(|reach| reach.end.to_string()),
        last_commit_time: reach.and_then(|reach| reach.last_commit).map(|time| time.to_string()),
        checksums: control.has_checksums,
        timeline: control.checkpoint.timeline,
        checkpoint_lsn: control.checkpoint_lsn.to_string(),
        redo_lsn: control.checkpoint.redo.to_string(),
        checkpoint_time: jiff::Timestamp::from_second(control.checkpoint.unix_time)
            .ok()
            .map(|time| time.to_string()),
        next_xid: control.checkpoint.next_xid.0,
        segment_bytes: u64::from(control.segment_pages) * pgsluice_format::PAGE_SIZE as u64,
        wal_segment_bytes: control.wal_segment_bytes,
        databases: databases.collect(),
        tablespaces: tablespaces.collect(),
    };
    info.print(shared.json)?;
    Ok(Status::after(&condition.faults))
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
            ("PostgreSQL", self.version.to_string()),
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

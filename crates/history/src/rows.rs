//! The rows that transactions changed, in the order of their commits.
//!
//! ```text
//!  selection: the commits ─► files: each heap that they may have changed ─► redo's tuples
//!                                                                               │
//!  reader: values, with TOAST ◄─ stream: joins the halves ◄─ sorted ◄─ spool ◄──┘
//! ```
//!
//! 1. Replay goes heap by heap and page by page, so an update's two halves come apart. Each is spooled
//!    under its commit and its record, and sorting brings them together again.
//! 2. A row that cannot be rebuilt whole is never given. It is a fault in the outcome.

mod chunks;
mod dead;
mod emptyings;
mod files;
mod reader;
mod selection;
mod shape;
mod spool;
mod stream;

use std::sync::Arc;

use parking_lot::Mutex;
use pgsluice_base::{Error, Result, remedy};
use pgsluice_catalog::past::{PastCatalogs, Timeline};
use pgsluice_catalog::{Catalog, DatabaseInfo, Pattern};
use pgsluice_cluster::{ClusterInternals, DatabaseInternals};
use pgsluice_format::Xid;
use pgsluice_storage::Storage;
use pgsluice_values::Encoding;

use self::chunks::Chunks;
pub use self::dead::dead_rows;
pub use self::emptyings::Emptying;
use self::files::Files;
pub use self::reader::{Reader, Stored, Version};
pub use self::selection::Committed;
use self::selection::{Parts, Selected};
pub use self::shape::{JsonKey, Shape, ShapeColumn};
use self::spool::Spool;
pub use self::stream::{Batch, Kind, RowChange, RowChanges};
use crate::names::DatabaseNames;
use crate::{History, Outcome};

/// What the readers of one list of changes share.
pub struct Source {
    pub storage: Arc<Storage>,
    pub encoding: Encoding,
    /// As it is at the end of the WAL. None if the database was dropped.
    pub catalog: Option<Arc<Catalog>>,
    pub commits: Vec<Committed>,
    parts: Parts,
    /// Of all the rows that will come.
    pub shapes: Vec<Arc<Shape>>,
    pub emptyings: Vec<Emptying>,
    /// By other transactions.
    pub(crate) later_truncations: Vec<emptyings::Truncation>,
    /// The oldest transaction that may have undone these already.
    pub(crate) horizon: Xid,
    /// Those that the transactions wrote to, if they were named.
    pub(crate) catalogs: Vec<String>,
    chunks: Chunks,
    outcome: Mutex<Outcome>,
}

impl Source {
    pub(crate) fn is_chosen(&self, xid: Xid) -> bool {
        self.parts.place_of(xid).is_some()
    }
}

impl History {
    fn past_database(
        &self,
        all: Vec<DatabaseInfo>,
    ) -> Result<(DatabaseInfo, Option<Arc<Catalog>>)> {
        let name = self.database.as_deref();
        let named = || all.into_iter().rfind(|info| Some(info.name.as_str()) == name);
        match name.map_or_else(|| self.cluster.default_database(), |it| self.cluster.database(it)) {
            Ok(live) => Ok((live.catalog().database.clone(), Some(live.catalog().clone()))),
            Err(error) => named().map(|info| (info, None)).ok_or(error),
        }
    }

    fn refuse_running(&self) -> Result<()> {
        let (Some(pid), path) = (self.cluster.condition().server, self.cluster.path()) else {
            return Ok(());
        };
        Err(Error::unsupported(format_args!(
            "a server (pid {pid}) is running on {}, and its files are changing",
            path.display()
        ))
        .with_hint(remedy![
            "give ",
            Source,
            " a snapshot or a base backup of it, from before the mistake or after, and add ",
            (WalDir, self.cluster.storage().wal_folder().location().display())
        ]))
    }
}

pub fn row_changes(history: &History) -> Result<RowChanges> {
    history.refuse_running()?;
    let (storage, mut selected) = (history.cluster.storage(), Selected::find(history)?);
    let shared = PastCatalogs::shared(storage, &selected.replays);
    let databases = shared.databases()?;
    let (database, catalog) =
        history.past_database(databases.iter().map(|it| it.row.clone()).collect())?;
    let past = shared.of_database(&databases, database.oid)?;
    let patterns: Vec<_> =
        history.tables.iter().map(|it| Pattern::parse(it)).collect::<Result<_>>()?;
    let names = DatabaseNames::read(database.name.to_string(), &past, &patterns)?;
    if let Some(pattern) = patterns.iter().find(|it| !names.all().any(|name| it.matches(name))) {
        let place = format!("the database {}", database.name);
        return Err(pattern.no_match_in("table", &place, names.all()));
    }
    let timeline = Timeline::read(&past, database)?;
    let files =
        Files::new(&timeline, &past, &selected, Some(&names).filter(|_| !patterns.is_empty()));
    let (sorter, is_wanted) = (storage.sorter(), |xid: Xid| selected.place_of(xid).is_some());
    let mut values = Vec::new();
    for file in files.heaps() {
        for replay in &selected.replays {
            let new_spool = || Spool::new(sorter.feeder()).of_changes(&selected, &files, file);
            for spool in replay.tuple_changes((file.locator, &**storage), &is_wanted, new_spool)? {
                values.append(&mut spool.finish()?);
            }
        }
    }
    let (emptyings, later_truncations) =
        emptyings::spool(history, &files, &selected, sorter.feeder())?;
    let mut chunks = Chunks::new(storage, catalog.clone(), &selected.replays, values, |toast| {
        files.of_relation(toast)
    });
    chunks.take_logged(&is_wanted)?;
    let catalogs = if history.xids.is_empty() { Vec::new() } else { files.written_catalogs()? };
    let (notes, unlogged, shapes) = (files.notes(), files.unlogged_writes(), files.into_shapes());
    selected.settle_doubts(timeline.types.database.oid)?;
    let horizon = selected.horizon();
    let Selected { commits, parts, mut outcome, .. } = selected;
    outcome.notes.extend(notes);
    outcome.faults.extend(unlogged);
    let source = Source {
        storage: storage.clone(),
        encoding: timeline.types.encoding,
        catalog,
        commits,
        parts,
        shapes,
        emptyings,
        later_truncations,
        horizon,
        catalogs,
        chunks,
        outcome: outcome.into(),
    };
    Ok(RowChanges::new(source, sorter.finish()?))
}

//! Opening a data directory, and its list of databases.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use easy_ext::ext;
use pgsluice_base::{Error, ErrorInternals, Result, Setting, list_names, remedy};
use pgsluice_catalog::past::{Vanished, drop_began_after_copy};
use pgsluice_catalog::{Catalog, DatabaseInfo, Name, remains};
use pgsluice_format::Oid;
use pgsluice_format::control::Control;
use pgsluice_pool::Pool;
use pgsluice_redo::Reach;
use pgsluice_storage::{
    Condition, Files, Ledger, Losses, OpenOptions, OpenOptionsInternals, Replayed, Storage,
};
use pgsluice_values::Encoding;

use crate::Database;

/// A PostgreSQL data directory, open for reading. Clones share its pool.
#[derive(Clone)]
pub struct Cluster {
    pub(crate) storage: Arc<Storage>,
    databases: Arc<[DatabaseInfo]>,
    pub(crate) tablespaces: Arc<[(Oid, Name)]>,
    sql_ascii_as: Encoding,
    /// The one database of a [`TableFile`](crate::TableFile).
    made_up: Option<Database>,
}

impl Cluster {
    /// Opens a data directory, a snapshot of one, a base backup, plain or in tar files, or a set of
    /// a backup repository. The path may be an `s3://`, `gs://` or `az://` URL. Nothing there is ever written.
    ///
    /// If it was not stopped cleanly, its WAL is checked now, and each table is replayed when it is
    /// first read. One whose server is running is refused.
    pub fn open(path: impl AsRef<Path>, options: OpenOptions) -> Result<Self> {
        let foresight = pgsluice_catalog::foresee(options.expected_tables());
        Self::on(Arc::new(Storage::open(path.as_ref(), &options, foresight)?), &options)
    }

    pub(crate) fn on(storage: Arc<Storage>, options: &OpenOptions) -> Result<Self> {
        let mut databases = remains::databases(&storage)?;
        for database in databases.iter_mut().filter(|database| database.is_half_dropped) {
            database.is_half_dropped = !drop_began_after_copy(&storage, database.oid)?;
        }
        if options.sql_ascii_encoding().is_some()
            && databases.iter().all(|it| it.encoding != "SQL_ASCII")
        {
            tracing::warn!(
                "{} has no effect, as no database has the encoding SQL_ASCII",
                Setting::SqlAsciiAs
            );
        }
        databases.sort_by(|a, b| a.name.cmp(&b.name));
        let tablespaces = remains::tablespaces(&storage)?;
        for (old, new) in options.relocations() {
            let known: Vec<_> =
                tablespaces.iter().map(|(oid, name)| (*oid, name.as_str())).collect();
            storage.tablespaces.relocate(old, new, &known, &storage.control)?;
        }
        Ok(Self {
            databases: databases.into(),
            tablespaces: tablespaces.into(),
            ..Self::empty(storage)?
        })
    }

    pub(crate) fn empty(storage: Arc<Storage>) -> Result<Self> {
        let sql_ascii_as =
            storage.options.sql_ascii_encoding().map_or(Ok(Encoding::SQL_ASCII), encoding)?;
        Ok(Self {
            storage,
            databases: Arc::default(),
            tablespaces: Arc::default(),
            sql_ascii_as,
            made_up: None,
        })
    }

    pub(crate) fn with_only(self, catalog: Catalog) -> Self {
        Self {
            databases: [catalog.database.clone()].into(),
            made_up: Some(Database::new(catalog)),
            ..self
        }
    }

    pub(crate) fn encoding_of(&self, database: &DatabaseInfo) -> Result<Encoding> {
        let stored = match encoding(database.encoding) {
            // Names in plain ASCII are the same in every encoding, and enough to find files by.
            Err(_) if self.storage.is_as_found => Encoding::SQL_ASCII,
            known => known?,
        };
        let real = if stored == Encoding::SQL_ASCII { self.sql_ascii_as } else { stored };
        Ok(if self.storage.options.keeps_encoding() { real.unconverted() } else { real })
    }

    /// PostgreSQL's major version, such as 18. For 9.6 it is 9.
    pub fn version(&self) -> u32 {
        self.storage.control.version.major()
    }

    /// The data directory, or the tar file that stands for it.
    pub fn path(&self) -> PathBuf {
        self.storage.root.location()
    }

    /// The label of the set that is read, if the source is a repository.
    pub fn backup_label(&self) -> Option<&str> {
        self.storage.label.as_deref()
    }

    /// Whether a path lies in the data directory, its WAL or a tablespace, where nothing may be written.
    pub fn contains(&self, path: impl AsRef<Path>) -> bool {
        self.storage.source_folders().refuse_inside(path.as_ref(), Setting::Output).is_err()
    }

    /// The pool that holds the cluster's pages.
    pub fn pool(&self) -> &Pool {
        &self.storage.pool
    }

    /// None if no WAL was replayed.
    pub fn replayed(&self) -> Option<Replayed> {
        self.reach().map(Replayed::from)
    }

    /// What [`OpenOptions::salvage`] has left out or assumed so far. Ask after reading.
    pub fn losses(&self) -> Losses {
        self.storage.ledger.as_ref().map(Ledger::read).unwrap_or_default()
    }

    /// Fails if a server has been at work on the files since they were opened. Call it after reading
    /// from files that a server could be started on. Exports do.
    pub fn check_unchanged(&self) -> Result<()> {
        self.storage.check_unchanged()
    }

    /// The names of all databases, templates too, in order.
    pub fn database_names(&self) -> impl Iterator<Item = &str> {
        self.databases.iter().map(|database| database.name.as_str())
    }

    /// The only database that a user made, else `postgres`.
    pub fn default_database(&self) -> Result<Database> {
        if let Some(database) = &self.made_up {
            return Ok(database.clone());
        }
        let is_users = |database: &&DatabaseInfo| {
            !database.is_template
                && !database.is_half_dropped
                && database.name.as_str() != "postgres"
        };
        match &self.databases.iter().filter(is_users).collect::<Vec<_>>()[..] {
            [] => self.database("postgres"),
            [only] => self.database(only.name.as_str()),
            several => Err(Error::invalid("the cluster has several databases").with_hint(remedy![
                "choose one with ",
                Database,
                ": ",
                list_names(several.iter().map(|database| database.name.as_str()))
            ])),
        }
    }

    /// Opens a database by its exact name, or else by its OID. Its catalogs are read as they are
    /// needed, and kept.
    pub fn database(&self, name: &str) -> Result<Database> {
        let named = self.databases.iter().find(|database| database.name.as_str() == name);
        let Some(info) =
            named.or_else(|| self.databases.iter().find(|it| name.parse() == Ok(it.oid.0)))
        else {
            let vanished = Vanished::database(&self.storage, name);
            return Err(Vanished::explain(self.no_database(name), vanished));
        };
        if let Some(database) = &self.made_up {
            return Ok(database.clone());
        }
        let open = || {
            if info.is_half_dropped {
                return Err(Error::unsupported(
                    "it was being dropped when these files were copied",
                )
                .with_hint("use a backup from before that"));
            }
            Catalog::open(self.storage.clone(), info.clone(), self.encoding_of(info)?)
        };
        Ok(Database::new(open().map_err(|error| error.in_database(&info.name))?))
    }
}

#[ext(ClusterInternals)]
pub impl Cluster {
    fn no_database(&self, name: &str) -> Error {
        Error::invalid(format_args!("there is no database {name:?}")).with_hint(remedy![
            "choose one with ",
            Database,
            ": ",
            list_names(self.database_names())
        ])
    }

    fn storage(&self) -> &Arc<Storage> {
        &self.storage
    }

    fn files(&self) -> Files {
        Files(self.storage.clone())
    }

    fn control(&self) -> &Control {
        &self.storage.control
    }

    fn condition(&self) -> &Condition {
        &self.storage.condition
    }

    fn reach(&self) -> Option<&Reach> {
        self.storage.replay.as_ref().map(|replay| replay.reach())
    }

    fn scratch_folder(&self) -> &Path {
        self.storage.root.workspace().scratch.folder()
    }

    fn databases(&self) -> &[DatabaseInfo] {
        &self.databases
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cluster").field(&self.path()).finish()
    }
}

fn encoding(name: &str) -> Result<Encoding> {
    Encoding::named(name).ok_or_else(|| {
        Error::unsupported(format_args!("the encoding {name} cannot be read"))
            .with_hint("those that a server can store, such as UTF8, LATIN1 and EUC_JP, can")
    })
}

//! Opening a data directory, and its list of databases.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pgsluice_format::Oid;
use pgsluice_format::catalog::{FIRST_USER_OID, PG_DATABASE, PG_TABLESPACE};
use pgsluice_format::control::{Control, State};
use pgsluice_pool::{Pool, PoolOptions};
use pgsluice_values::Encoding;

use crate::catalog::{self, Catalog, CatalogRow};
use crate::storage::{self, Files, Storage};
use crate::{Database, Error, Name, Result, list_names};

/// How to open a [`Cluster`].
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    pool: PoolOptions,
    tablespaces: Vec<(String, PathBuf)>,
    sql_ascii_as: Option<String>,
    files_as_found: bool,
}

impl OpenOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The settings of the cluster's pool. Its page size is always PostgreSQL's.
    #[must_use]
    pub fn pool(mut self, pool: PoolOptions) -> Self {
        self.pool = pool;
        self
    }

    /// Says where a tablespace is now. `old` is its former path, its name or its OID. Without this,
    /// a link that leaves the data directory is followed only in the original cluster.
    #[must_use]
    pub fn tablespace(mut self, old: impl Into<String>, new: impl Into<PathBuf>) -> Self {
        self.tablespaces.push((old.into(), new.into()));
        self
    }

    /// The encoding, by PostgreSQL's name for it, that text in `SQL_ASCII` databases really has.
    #[must_use]
    pub fn sql_ascii_as(mut self, encoding: impl Into<String>) -> Self {
        self.sql_ascii_as = Some(encoding.into());
        self
    }

    /// Takes the files as they lie, with no WAL replay, even under a running server. That serves for
    /// work on caches. The catalogs may then lag behind, and reading a table is refused.
    #[must_use]
    pub fn files_as_found(mut self, yes: bool) -> Self {
        self.files_as_found = yes;
        self
    }
}

/// A row of `pg_database`.
#[derive(Clone, Debug)]
pub struct DatabaseInfo {
    pub oid: Oid,
    pub name: Name,
    pub encoding: &'static str,
    pub is_template: bool,
    /// `DROP DATABASE` was interrupted, and may have removed any of its files.
    pub is_half_dropped: bool,
    pub tablespace: Oid,
    /// Whether its default collation orders text by its bytes.
    pub(crate) sorts_bytewise: bool,
}

impl DatabaseInfo {
    fn parse(row: &CatalogRow<'_>) -> Result<Self> {
        let provider = if row.has("datlocprovider") { row.get("datlocprovider")? } else { b'c' };
        Ok(Self {
            oid: row.get("oid")?,
            name: row.name("datname")?,
            encoding: Encoding::name_of(row.get("encoding")?),
            is_template: row.get("datistemplate")?,
            is_half_dropped: row.get::<i32>("datconnlimit")? == -2,
            tablespace: row.get("dattablespace")?,
            sorts_bytewise: crate::index::sorts_bytewise(
                provider,
                row.name("datcollate")?.as_str(),
            ),
        })
    }
}

/// A PostgreSQL data directory, open for reading. Clones share its pool.
#[derive(Clone)]
pub struct Cluster {
    storage: Arc<Storage>,
    databases: Arc<[DatabaseInfo]>,
    tablespaces: Arc<[(Oid, Name)]>,
    sql_ascii_as: Encoding,
}

impl Cluster {
    /// Opens the data directory at `path`. Nothing in it is ever written.
    pub fn open(path: impl AsRef<Path>, options: OpenOptions) -> Result<Self> {
        let mut storage = Storage::open(path.as_ref(), options.pool.clone())?;
        let replay_reason = why_replay_is_needed(&storage)?;
        storage.is_as_found = options.files_as_found;
        storage.is_unsettled = options.files_as_found && replay_reason.is_some();
        if let Some(reason) = replay_reason.filter(|_| !options.files_as_found) {
            return Err(Error::unsupported(format_args!(
                "{} needs WAL replay: {reason}",
                path.as_ref().display()
            ))
            .with_hint("start PostgreSQL on a copy of it, stop that cleanly, and read the copy"));
        }
        Self::on(Arc::new(storage), &options)
    }

    fn on(storage: Arc<Storage>, options: &OpenOptions) -> Result<Self> {
        let sql_ascii_as =
            options.sql_ascii_as.as_deref().map_or(Ok(Encoding::SQL_ASCII), encoding)?;
        let mut databases = catalog::read_shared(&storage, &PG_DATABASE, DatabaseInfo::parse)?;
        databases.sort_by(|a, b| a.name.cmp(&b.name));
        let mut tablespaces = catalog::read_shared(&storage, &PG_TABLESPACE, |row| {
            Ok((row.get::<Oid>("oid")?, row.name("spcname")?))
        })?;
        tablespaces.retain(|(oid, _)| *oid >= FIRST_USER_OID);
        for (old, new) in &options.tablespaces {
            storage.tablespaces.relocate(old, new, &tablespaces, storage.control.version)?;
        }
        Ok(Self {
            storage,
            databases: databases.into(),
            tablespaces: tablespaces.into(),
            sql_ascii_as,
        })
    }

    /// PostgreSQL's major version, such as 18.
    pub fn version(&self) -> u32 {
        self.storage.control.version.major()
    }

    /// The pool that holds the cluster's pages.
    pub fn pool(&self) -> &Pool {
        &self.storage.pool
    }

    /// The names of all databases, templates too, in order.
    pub fn database_names(&self) -> impl Iterator<Item = &str> {
        self.databases.iter().map(|database| database.name.as_str())
    }

    /// Opens a database by its exact name. Its catalogs are read as they are needed, and kept.
    pub fn database(&self, name: &str) -> Result<Database> {
        let Some(info) = self.databases.iter().find(|database| database.name.as_str() == name)
        else {
            return Err(Error::invalid(format_args!("there is no database {name:?}")).with_hint(
                format_args!("choose one with -d: {}", list_names(self.database_names())),
            ));
        };
        let open = || {
            if info.is_half_dropped {
                return Err(Error::unsupported("it was being dropped")
                    .with_hint("use a backup from before that"));
            }
            // Names in plain ASCII are the same in every encoding, and enough to find files by.
            let encoding = match encoding(info.encoding) {
                Err(_) if self.storage.is_as_found => None,
                known => Some(known?).filter(|encoding| *encoding != Encoding::SQL_ASCII),
            };
            Catalog::open(self.storage.clone(), info.clone(), encoding.unwrap_or(self.sql_ascii_as))
        };
        Ok(Database::new(
            open().map_err(|error| error.within(format_args!("database {}", info.name)))?,
        ))
    }
}

#[doc(hidden)]
impl Cluster {
    pub fn files(&self) -> Files {
        Files(self.storage.clone())
    }

    pub fn path(&self) -> PathBuf {
        self.storage.root.location()
    }

    pub fn control(&self) -> &Control {
        &self.storage.control
    }

    pub fn why_replay_is_needed(&self) -> Result<Option<&'static str>> {
        why_replay_is_needed(&self.storage)
    }

    pub fn databases(&self) -> &[DatabaseInfo] {
        &self.databases
    }

    /// The OID and name of each tablespace that a user made, and its path if that is known.
    pub fn tablespaces(&self) -> Result<Vec<(Oid, Name, Option<PathBuf>)>> {
        let with_path = |(oid, name): &(Oid, Name)| {
            Ok((*oid, name.clone(), self.storage.tablespaces.former_path(*oid)?))
        };
        self.tablespaces.iter().map(with_path).collect()
    }

    /// The only database that a user made, else `postgres`.
    pub fn default_database(&self) -> Result<Database> {
        let is_users = |database: &&DatabaseInfo| {
            !database.is_template
                && !database.is_half_dropped
                && database.name.as_str() != "postgres"
        };
        match &self.databases.iter().filter(is_users).collect::<Vec<_>>()[..] {
            [] => self.database("postgres"),
            [only] => self.database(only.name.as_str()),
            several => {
                Err(Error::invalid("the cluster has several databases").with_hint(format_args!(
                    "choose one with -d: {}",
                    list_names(several.iter().map(|database| database.name.as_str()))
                )))
            }
        }
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cluster").field(&self.path()).finish()
    }
}

fn encoding(name: &str) -> Result<Encoding> {
    Encoding::named(name).ok_or_else(|| {
        Error::unsupported(format_args!("the encoding {name} cannot be read")).with_hint(
            "UTF8, SQL_ASCII and the single-byte encodings, such as LATIN1 and WIN1252, can",
        )
    })
}

fn why_replay_is_needed(storage: &Storage) -> Result<Option<&'static str>> {
    Ok(match storage.control.state {
        _ if storage::find(&storage.root, "backup_label")?.is_some() => Some("it is a base backup"),
        State::ShutDown => None,
        State::ShutDownInRecovery | State::InArchiveRecovery => Some("it is a standby"),
        _ => Some("its server is running, or was not stopped cleanly"),
    })
}

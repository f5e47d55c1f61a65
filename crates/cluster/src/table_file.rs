//! A table of which only the files are left.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pgsluice_base::{Error, ErrorKind, Result, remedy};
use pgsluice_catalog::{Catalog, DatabaseInfo, LoneTable};
use pgsluice_format::relation::{DEFAULT_TABLESPACE, Fork, Locator, SegmentName};
use pgsluice_format::{Oid, Version};
use pgsluice_storage::{OpenOptions, Storage};

use crate::{Cluster, ClusterInternals, Table, TableInternals};

/// A table's file, and what the catalogs would have said of it. It is read as under
/// [`OpenOptions::salvage`], with the WAL and the commit log of the data directory that it lies in.
#[derive(Clone, Debug)]
pub struct TableFile {
    path: PathBuf,
    toast_path: Option<PathBuf>,
    cluster: Option<PathBuf>,
    table: LoneTable,
}

/// What comes before `base/16384/16791` or its like in a tablespace, and what that means.
fn place_of(path: &Path) -> Option<(&Path, Locator)> {
    let above: Vec<_> = path.ancestors().take(6).collect();
    let name = |level: usize| above.get(level)?.file_name()?.to_str();
    let oid = |level: usize| name(level)?.parse().ok().map(Oid);
    let segment = SegmentName::parse(name(0)?).filter(|it| it.fork == Fork::Main)?;
    let (levels, tablespace) = match name(2)? {
        "base" => (3, DEFAULT_TABLESPACE),
        _ => (5, oid(3).filter(|_| name(4) == Some("pg_tblspc"))?),
    };
    Some((
        above.get(levels)?,
        Locator { tablespace, database: oid(1)?, file_number: segment.file_number },
    ))
}

impl TableFile {
    /// `columns` lists all that the table had, as `CREATE TABLE` does: `id int, note text`. One that
    /// was dropped is named `-`. Only built-in types are known.
    pub fn with_columns(
        path: impl Into<PathBuf>,
        table_name: impl Into<String>,
        columns: impl Into<String>,
    ) -> Self {
        Self::of(path.into(), LoneTable::Typed(table_name.into(), columns.into()))
    }

    /// With the name, columns and types of a table in another cluster, such as an older backup.
    pub fn like(path: impl Into<PathBuf>, table: &Table) -> Self {
        Self::of(path.into(), LoneTable::Like(table.catalog().clone(), table.relation().oid))
    }

    fn of(path: PathBuf, table: LoneTable) -> Self {
        Self { path, toast_path: None, cluster: None, table }
    }

    /// The file with its long values. Default: the one beside it that the rows name, if it is there.
    #[must_use]
    pub fn toast_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.toast_path = Some(path.into());
        self
    }

    /// The source that it belongs to. A path such as `base/16384/16791` is then one within that.
    #[must_use]
    pub fn cluster(mut self, source: impl Into<PathBuf>) -> Self {
        self.cluster = Some(source.into());
        self
    }

    /// A cluster whose [default database](Cluster::default_database) has this table alone. The file is
    /// read once now, and refused unless its rows fit the columns.
    pub fn open(&self, options: OpenOptions) -> Result<Cluster> {
        let options = options.salvage(true);
        let (mut storage, source) = self.open_storage(&options)?;
        let paths = Vec::from_iter([&self.path].into_iter().chain(&self.toast_path));
        let inside: Option<Vec<_>> =
            paths.iter().map(|path| self.locate(path, source.as_deref()?)).collect();
        let files = match inside.filter(|all| all.iter().all(|it| it.database == all[0].database)) {
            Some(files) => files,
            None => paths
                .iter()
                .map(|path| storage.add_loose(&self.on_disk(path)))
                .collect::<Result<_>>()?,
        };
        let (storage, Locator { database, tablespace, .. }) = (Arc::new(storage), files[0]);
        let cluster = if source.is_some() {
            Cluster::on(storage.clone(), &options)?
        } else {
            Cluster::empty(storage.clone())?
        };
        let known = match &self.table {
            LoneTable::Like(lender, _) => Some(&lender.database),
            LoneTable::Typed(..) => cluster.databases().iter().find(|it| it.oid == database),
        };
        let info =
            known.cloned().unwrap_or_else(|| DatabaseInfo::unknown(database, tablespace, "files"));
        let encoding = cluster.encoding_of(&info)?;
        let origin = (storage, DatabaseInfo { oid: database, tablespace, ..info }, encoding);
        Ok(cluster.with_only(Catalog::of_lone_table(
            origin,
            &self.table,
            (files[0], files.get(1).copied()),
        )?))
    }

    /// With the path of its cluster, if it has one.
    fn open_storage(&self, options: &OpenOptions) -> Result<(Storage, Option<PathBuf>)> {
        if let Some(source) = &self.cluster {
            return Ok((Storage::open(source, options, None)?, Some(source.clone())));
        }
        if !self.path.is_file() {
            return Err(Error::invalid(format_args!("{} is not a file", self.path.display()))
                .with_hint(remedy!["give its path, or the cluster that has it with ", Source]));
        }
        let path =
            std::path::absolute(&self.path).map_err(|error| Error::reading(&self.path, &error))?;
        if let Some((root, _)) = place_of(&path) {
            match Storage::open(root, options, None) {
                // Too little is left of it to tell its version.
                Err(error) if error.kind() == ErrorKind::Damaged => {}
                storage => return Ok((storage?, Some(root.into()))),
            }
        }
        let [.., newest] = Version::ALL;
        let version = match &self.table {
            LoneTable::Like(lender, _) => lender.storage.control.version,
            LoneTable::Typed(..) => newest,
        };
        Ok((Storage::around(&path, version, options)?, None))
    }

    fn locate(&self, path: &Path, source: &Path) -> Option<Locator> {
        if let Some((_, locator)) =
            place_of(path).filter(|it| it.0 == Path::new("") && self.cluster.is_some())
        {
            return Some(locator);
        }
        let path = std::path::absolute(path).ok()?;
        let (root, locator) = place_of(&path)?;
        (root.canonicalize().ok()? == source.canonicalize().ok()?).then_some(locator)
    }

    fn on_disk(&self, path: &Path) -> PathBuf {
        self.cluster
            .iter()
            .map(|source| source.join(path))
            .find(|it| it.is_file())
            .unwrap_or_else(|| path.into())
    }
}

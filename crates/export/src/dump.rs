//! A database, or a whole cluster, as a script for psql or an archive for `pg_restore`.

mod directory;
mod inserts;
mod large_objects;
mod rows;
mod script;

use std::io::{BufWriter, Write};
use std::path::Path;

use pgsluice_base::{
    Error, ErrorInternals, ErrorKind, Progress, ProgressInternals, Result, Setting, remedy,
};
use pgsluice_cluster::{Cluster, ClusterInternals, Database, DatabaseInternals};
use pgsluice_ddl::{LeftOut, Request, Section, left_out};

use self::script::Script;
use crate::file_type::FileType;
use crate::staging::{self, Staging};
use crate::{Compression, Format};

/// What to dump and how. Options have the meaning of `pg_dump`'s of the same name.
///
/// An `Err` means that the dump could not start, or that its output failed. What cannot be dumped does
/// not stop the rest, and is named in [`Dumped`]: check [`Dumped::is_complete`].
#[derive(Clone, Debug)]
pub struct Dump {
    source: Source,
    request: Request,
    as_inserts: bool,
    is_globals_only: bool,
    compression: Option<Compression>,
    threads: usize,
    replaces_files: bool,
    progress: Progress,
}

#[derive(Clone, Debug)]
enum Source {
    Database(Database),
    Cluster(Cluster),
}

/// The outcome of a [`Dump`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[must_use = "objects may have been left out"]
pub struct Dumped {
    /// How many tables' rows it has.
    pub tables: u64,
    /// How many rows those are.
    pub rows: u64,
    /// What was asked for and could not be dumped.
    pub left_out: Vec<LeftOut>,
    /// For people: what a dump with these options does not have.
    pub notes: Vec<String>,
}

impl Dumped {
    /// Whether nothing was left out.
    pub fn is_complete(&self) -> bool {
        self.left_out.is_empty()
    }
}

macro_rules! lists {
    ($($(#[$doc:meta])* $method:ident: $field:ident;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $method(mut self, pattern: impl Into<String>) -> Self {
            self.request.$field.push(pattern.into());
            self
        }
    )*};
}

macro_rules! switches {
    ($($(#[$doc:meta])* $method:ident: $($field:ident).+;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $method(mut self, yes: bool) -> Self {
            self.$($field).+ = yes;
            self
        }
    )*};
}

impl Dump {
    /// Of a whole database, on all cores.
    pub fn new(database: &Database) -> Self {
        Self::of(Source::Database(database.clone()))
    }

    /// Of the roles, the tablespaces and every database, as `pg_dumpall` makes it.
    pub fn all(cluster: &Cluster) -> Self {
        let mut dump = Self::of(Source::Cluster(cluster.clone()));
        dump.request.is_of_cluster = true;
        dump
    }

    fn of(source: Source) -> Self {
        Self {
            source,
            request: Request::default(),
            as_inserts: false,
            is_globals_only: false,
            compression: None,
            threads: pgsluice_base::threads::available(),
            replaces_files: false,
            progress: Progress::new(),
        }
    }

    lists! {
        /// Adds the tables, views and sequences that a pattern matches, with their partitions and children.
        /// What they need is made where it is missing.
        table: tables;
        /// Leaves these out, with their partitions and children.
        exclude_table: excluded_tables;
        /// Leaves out these tables' rows.
        exclude_table_data: excluded_rows;
        /// Adds the schemas that a pattern matches, with all that is in them.
        schema: schemas;
        /// Leaves these schemas out.
        exclude_schema: excluded_schemas;
    }

    switches! {
        /// Adds what `DROP ... CASCADE` of the tables would take along, such as views and foreign keys.
        dependents: request.with_dependents;
        /// Definitions, and no rows.
        schema_only: request.is_schema_only;
        /// Rows, in the order that foreign keys need, and no definitions.
        data_only: request.is_data_only;
        /// Whoever loads it owns all.
        no_owner: request.omits_owners;
        /// No grants, and no default privileges.
        no_privileges: request.omits_privileges;
        /// All goes into the database's own tablespace.
        no_tablespaces: request.omits_tablespaces;
        /// Drops all that it is going to make.
        clean: request.cleans;
        /// With [`clean`](Self::clean), passes over what is not there.
        if_exists: request.if_exists;
        /// Makes the database, with its settings, and connects to it.
        create: request.creates_database;
        /// `INSERT` in place of `COPY`.
        inserts: as_inserts;
        /// With [`all`](Self::all), no databases.
        globals_only: is_globals_only;
        /// With [`all`](Self::all), the hashes of the roles' passwords.
        role_passwords: request.with_passwords;
        /// Whether files that exist may be replaced. Default: no.
        force: replaces_files;
    }

    /// Adds a table under another name, which may have a schema. Its indexes, constraints, sequences and
    /// partitions get names to match, so that it loads beside the original.
    #[must_use]
    pub fn rename(mut self, table: impl Into<String>, name: impl Into<String>) -> Self {
        self.request.renames.push((table.into(), name.into()));
        self
    }

    /// Adds a section. Default: all three.
    #[must_use]
    pub fn section(mut self, section: Section) -> Self {
        self.request.sections.push(section);
        self
    }

    /// Of the script, or of a directory's rows. Default: by the end of a script's name, else none.
    #[must_use]
    pub fn compression(mut self, compression: Compression) -> Self {
        self.compression = Some(compression);
        self
    }

    /// The most threads that scan and encode.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads.max(1);
        self
    }

    /// Reports to `progress`, and stops when that is cancelled.
    #[must_use]
    pub fn progress(mut self, progress: &Progress) -> Self {
        self.progress = progress.clone();
        self
    }

    /// Writes a script for psql.
    pub fn to_writer(&self, mut out: impl Write + Send) -> Result<Dumped> {
        self.write_script(FileType::new(Some(Format::Sql), self.compression, None)?, &mut out)
    }

    /// Writes a script for psql to a file, which appears when all is done.
    pub fn to_path(&self, path: impl AsRef<Path>) -> Result<Dumped> {
        let path = path.as_ref();
        let file_type = FileType::new(Some(Format::Sql), self.compression, Some(path))?;
        if staging::is_stream(path) {
            return self.write_script(file_type, &mut staging::open_stream(path)?);
        }
        file_type.compare_with_name(path, true);
        let mut staging = self.staging();
        let mut file = staging.create(&staging.vet_file(path)?)?;
        let dumped = self.write_script(file_type, file.as_file_mut())?;
        staging.keep(file, path);
        self.progress.check()?;
        staging.publish().map(|()| dumped)
    }

    /// Writes one database into a folder, in the format that `pg_restore --jobs` reads. Cleaning and
    /// making the database are then that program's options.
    pub fn to_directory(&self, folder: impl AsRef<Path>) -> Result<Dumped> {
        self.check_options()?;
        let Source::Database(database) = &self.source else {
            return Err(Error::invalid("an archive holds one database").with_hint(remedy![
                "name one with ",
                Database,
                ", or write a script"
            ]));
        };
        let compression = FileType::new(Some(Format::Sql), self.compression, None)?.compression;
        directory::write(self, database, folder.as_ref(), compression)
    }

    fn staging(&self) -> Staging {
        let storage = match &self.source {
            Source::Database(database) => &database.catalog().storage,
            Source::Cluster(cluster) => cluster.storage(),
        };
        Staging::new(storage.source_folders(), self.replaces_files)
    }

    fn check_options(&self) -> Result<()> {
        use Setting::*;
        let (it, is_all) = (&self.request, self.request.is_of_cluster);
        let (has_tables, has_renames) = (!it.tables.is_empty(), !it.renames.is_empty());
        let has_schemas = !it.schemas.is_empty() || !it.excluded_schemas.is_empty();
        let picks = [
            (Table, has_tables),
            (ExcludeTable, !it.excluded_tables.is_empty() || !it.excluded_rows.is_empty()),
            (Schema, has_schemas),
            (Rename, has_renames),
        ];
        let clashes = [
            (SchemaOnly, DataOnly, it.is_schema_only && it.is_data_only),
            (Clean, DataOnly, it.cleans && it.is_data_only),
            (Dependents, Rename, it.with_dependents && has_renames),
            (Dependents, DataOnly, it.with_dependents && it.is_data_only),
            (
                if has_tables { Table } else { Rename },
                Schema,
                (has_tables || has_renames) && has_schemas,
            ),
        ];
        let with_all = picks.map(|(setting, is_given)| (All, setting, is_all && is_given));
        if let Some((one, other, _)) = clashes.iter().chain(&with_all).find(|clash| clash.2) {
            return Err(Error::invalid("two of the options do not go together")
                .with_hint(remedy!["leave out ", *one, " or ", *other]));
        }
        let lacks = [
            (IfExists, Clean, it.if_exists && !it.cleans),
            (Dependents, Table, it.with_dependents && !has_tables && it.schemas.is_empty()),
            (RolePasswords, All, it.with_passwords && !is_all),
            (GlobalsOnly, All, self.is_globals_only && !is_all),
        ];
        match lacks.iter().find(|lack| lack.2) {
            Some((one, other, _)) => Err(Error::invalid("an option has no meaning on its own")
                .with_hint(remedy![*one, " goes with ", *other])),
            None => Ok(()),
        }
    }

    fn write_script(&self, file_type: FileType, out: &mut (dyn Write + Send)) -> Result<Dumped> {
        self.check_options()?;
        let dumped = file_type.compression.around(out, |out| {
            let mut script = Script::new(self, BufWriter::with_capacity(64 << 10, out));
            match &self.source {
                Source::Database(database) => {
                    script.add(database, pgsluice_ddl::plan(database.catalog(), &self.request)?)?
                }
                Source::Cluster(cluster) => self.write_cluster(cluster, &mut script)?,
            }
            script.finish()
        })?;
        out.flush().map(|()| dumped).map_err(Error::writing_output)
    }

    fn write_cluster(&self, cluster: &Cluster, script: &mut Script<'_>) -> Result<()> {
        let mut names: Vec<_> = cluster.database_names().collect();
        // New databases are made from `template0`, which is never changed.
        names.sort_by_key(|name| !["postgres", "template1"].contains(name));
        if self.request.has(Section::PreData) {
            let any = names.iter().map(|name| cluster.database(name)).reduce(Result::or);
            let any = any.unwrap_or_else(|| Err(Error::damaged("the cluster has no database")))?;
            script.add(&any, pgsluice_ddl::globals(any.catalog(), &self.request)?)?;
        }
        let request = Request { creates_database: true, ..self.request.clone() };
        for name in names.into_iter().filter(|name| *name != "template0" && !self.is_globals_only) {
            let plan = |it: &Database| {
                pgsluice_ddl::plan(it.catalog(), &request).map_err(|error| error.in_database(name))
            };
            match cluster.database(name).and_then(|it| Ok((plan(&it)?, it))) {
                Ok((plan, database)) => {
                    script.add(&database, plan)?;
                }
                Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
                Err(error) => script.leave_out(left_out("a whole database".into(), error)),
            }
        }
        Ok(())
    }
}

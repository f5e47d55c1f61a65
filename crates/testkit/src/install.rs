//! Finds PostgreSQL, or installs it: from conda-forge if there is a client for that, else Debian's.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{
    announce, apt_install, cache_folder, install_once, not_tested, on_path, try_run, unprivileged,
};

const VERSIONS: [u32; 5] = [18, 17, 16, 15, 14];

/// The programs of one major version.
#[derive(Clone, Debug)]
pub struct Postgres {
    /// 9 is 9.6.
    pub version: u32,
    bin: PathBuf,
}

impl Postgres {
    /// Where that version cannot be had, says so loudly and gives none.
    pub fn of_version(version: u32) -> Option<Self> {
        let found = Self::find(version);
        if found.is_none() {
            not_tested(&format!(
                "PostgreSQL {version}; install micromamba, or set PGSLUICE_POSTGRES_{version} to its bin folder"
            ));
        }
        found
    }

    pub fn newest() -> Self {
        VERSIONS
            .into_iter()
            .find_map(Self::find)
            .expect("PostgreSQL 14 to 18 is needed; install micromamba, and it will be fetched")
    }

    /// Where it cannot be had, says so loudly and gives none.
    pub fn with_postgis() -> Option<Self> {
        let folder = cache_folder().join("postgis");
        match conda_create(&folder, &["postgresql=18", "postgis", "pgvector"]) {
            Some(Ok(())) => return Some(Self { version: 18, bin: folder.join("bin") }),
            Some(Err(why)) => announce(&why),
            None => {}
        }
        not_tested("PostGIS; install micromamba");
        None
    }

    fn find(version: u32) -> Option<Self> {
        let named = std::env::var_os(format!("PGSLUICE_POSTGRES_{version}")).map(PathBuf::from);
        Some(Self {
            version,
            bin: named.or_else(|| from_conda_forge(version)).or_else(|| from_debian(version))?,
        })
    }

    /// Some old builds have no zone files, and know only the other name.
    pub fn zone(&self) -> &'static str {
        if self.is_old() { "GMT" } else { "UTC" }
    }

    pub fn bin(&self) -> &Path {
        &self.bin
    }

    /// From before 14. It has no pgvector, and 9.6 no extension at all.
    pub fn is_old(&self) -> bool {
        self.version < 14
    }

    /// Text with the names that 9.6 had for the WAL, its programs and its functions.
    pub fn renamed(&self, text: &str) -> String {
        let names = [
            ("resetwal", "resetxlog"),
            ("waldump", "xlogdump"),
            ("pg_wal", "pg_xlog"),
            ("pg_xact", "pg_clog"),
            ("_wal_", "_xlog_"),
            ("_lsn()", "_location()"),
        ];
        let names = names.into_iter().filter(|_| self.version == 9);
        names.fold(text.into(), |text, (new, old)| text.replace(new, old))
    }

    /// Runs as the server's user, and sees none of our `PG*` variables.
    pub fn command(&self, program: &str) -> Command {
        if program == "psql" && self.is_old() {
            return Self::newest().command(program);
        }
        let mut command = unprivileged(Command::new(self.bin.join(self.renamed(program))));
        command
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("TZ", self.zone())
            .env("PGUSER", "postgres");
        command
    }
}

pub(crate) fn conda_create(folder: &Path, packages: &[&str]) -> Option<Result<(), String>> {
    let client = ["micromamba", "mamba", "conda"].into_iter().find_map(on_path)?;
    Some(install_once(folder, || {
        announce(&format!(
            "Installing {} from conda-forge into {}",
            packages.join(", "),
            folder.display()
        ));
        let options = [
            "create",
            "--yes",
            "--quiet",
            "--override-channels",
            "--channel",
            "conda-forge",
            "--prefix",
        ];
        try_run(Command::new(client).args(options).arg(folder).args(packages)).map(drop)
    }))
}

fn from_conda_forge(version: u32) -> Option<PathBuf> {
    let name = if version == 9 { "9.6".into() } else { version.to_string() };
    let folder = cache_folder().join(format!("postgres-{name}"));
    if !folder.join("installed").exists() {
        let packages = [&format!("postgresql={name}"), "pgvector"];
        conda_create(&folder, &packages[..if version < 14 { 1 } else { 2 }])?
            .inspect_err(|why| announce(why))
            .ok()?;
    }
    Some(folder.join("bin"))
}

fn from_debian(version: u32) -> Option<PathBuf> {
    let bin = |version: u32| {
        Some(PathBuf::from(format!("/usr/lib/postgresql/{version}/bin")))
            .filter(|bin| bin.join("postgres").exists())
    };
    if VERSIONS.into_iter().all(|version| bin(version).is_none()) && on_path("apt-get").is_some() {
        install_once(&cache_folder().join("debian"), || apt_install(&["postgresql"]))
            .inspect_err(|why| announce(why))
            .ok()?;
    }
    bin(version)
}

//! pgBackRest, with a repository of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::{
    Server, announce, apt_install, cache_folder, install_once, not_tested, on_path, run,
    scratch_folder, try_run, unprivileged,
};

/// Debian 13's is the first with block incremental backups, and it runs on Debian 12 too.
const INSTALL: &str = r#"
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
[ -n "$mirror" ] || { echo 'this is not Debian' >&2; exit 1; }
mkdir -p "$1/lists/partial" "$1/cache" && cd "$1"
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" > sources.list
set -- -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=- \
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache"
apt-get "$@" update && apt-get "$@" download pgbackrest
dpkg-deb -x pgbackrest_*.deb . && rm -r lists cache && usr/bin/pgbackrest version"#;

pub struct PgBackRest {
    program: PathBuf,
    folder: TempDir,
    pub repository: PathBuf,
}

fn find() -> Option<PathBuf> {
    if let Some(named) = std::env::var_os("PGSLUICE_PGBACKREST") {
        return Some(named.into());
    }
    on_path("apt-get")?;
    let folder = cache_folder().join("pgbackrest");
    let installed = install_once(&folder, || {
        apt_install(&["libpq5", "libssh2-1", "libxml2"])?;
        try_run(Command::new("sh").args(["-ec", INSTALL, "sh"]).arg(&folder)).map(drop)
    });
    installed.inspect_err(|why| announce(why)).ok().map(|()| folder.join("usr/bin/pgbackrest"))
}

impl PgBackRest {
    pub const STANZA: &str = "main";

    /// `options` are lines of its settings. Where it cannot be had, says so loudly and gives none.
    pub fn new(repository: Option<&Path>, options: &[&str]) -> Option<Self> {
        let Some(program) = find() else {
            not_tested("pgBackRest; set PGSLUICE_PGBACKREST to a program of version 2.55 or later");
            return None;
        };
        let folder = scratch_folder();
        let repository =
            repository.map_or_else(|| folder.path().join("repository"), Path::to_owned);
        let (shown, own) = (repository.display(), folder.path().display());
        let settings = format!(
            "[global]\nrepo1-path={shown}\nlock-path={own}\nspool-path={own}\nlog-level-file=off\n\
            start-fast=y\nrepo1-retention-full=9\n{}\n",
            options.join("\n")
        );
        fs::write(folder.path().join("pgbackrest.conf"), settings).expect("the folder is ours");
        Some(Self { program, folder, repository })
    }

    pub fn settings_file(&self) -> PathBuf {
        self.folder.path().join("pgbackrest.conf")
    }

    fn command(&self, server: &Server) -> Command {
        let mut command = unprivileged(Command::new(&self.program));
        command.env_clear().arg(format!("--config={}", self.settings_file().display()));
        command
            .args(["--stanza", Self::STANZA])
            .arg(format!("--pg1-path={}", server.data().display()));
        command
    }

    /// Starts a stopped server, which then archives here.
    pub fn adopt(&self, server: &mut Server) {
        let (program, settings) = (self.program.display(), self.settings_file());
        let (settings, stanza) = (settings.display(), Self::STANZA);
        let data = server.data().display();
        let push = format!(
            "{program} --config={settings} --stanza={stanza} --pg1-path={data} archive-push %p"
        );
        server.settings.extend(["archive_mode=on".into(), format!("archive_command='{push}'")]);
        server.start();
        self.run(server, &["stanza-create"]);
    }

    /// A command that talks to the server.
    pub fn run(&self, server: &Server, words: &[&str]) {
        let socket = format!("--pg1-socket-path={}", server.scratch().display());
        run(self.command(server).args([&socket, "--pg1-user=postgres"]).args(words));
    }

    /// A stopped server that will recover to what `options` say.
    pub fn restore(&self, like: &Server, options: &[&str]) -> Server {
        let restored = Server::in_scratch(&like.postgres);
        let tablespaces = format!("--tablespace-map-all={}/spaces", restored.scratch().display());
        run(self
            .command(&restored)
            .args(["restore", "--archive-mode=off", &tablespaces])
            .args(options));
        restored
    }
}

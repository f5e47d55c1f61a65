//! One server on a Unix socket in a scratch folder. It listens on no network.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::{Postgres, Session, copy_folder, run, scratch_folder, try_run};

/// Quick to start and stop, and does nothing behind a test's back.
const TEST_SETTINGS: [&str; 6] = [
    "fsync=off",
    "autovacuum=off",
    "shared_buffers=32MB",
    "max_prepared_transactions=20",
    "synchronize_seqscans=off",
    "max_parallel_workers_per_gather=0",
];
/// The text forms that pgsluice promises.
const TEXT_FORMS: &str = "-c DateStyle=ISO -c IntervalStyle=postgres -c bytea_output=hex -c lc_monetary=C -c client_min_messages=warning";

pub struct Server {
    pub postgres: Postgres,
    /// Passed at each start, as `name=value`. Later ones win.
    pub settings: Vec<String>,
    data: PathBuf,
    is_running: bool,
    scratch: TempDir,
}

impl Server {
    /// A new, running cluster with checksums.
    pub fn new(postgres: &Postgres) -> Self {
        let mut server = Self::init(postgres, true, &[]);
        server.start();
        server
    }

    /// A new cluster that is not running yet.
    pub fn init(postgres: &Postgres, checksums: bool, initdb_options: &[&str]) -> Self {
        let server = Self::in_scratch(postgres);
        server.initdb(checksums, initdb_options);
        server
    }

    /// A server whose data directory is still to be made.
    pub fn in_scratch(postgres: &Postgres) -> Self {
        let (scratch, settings) = (scratch_folder(), TEST_SETTINGS.map(String::from).into());
        Self {
            postgres: postgres.clone(),
            settings,
            data: scratch.path().join("data"),
            is_running: false,
            scratch,
        }
    }

    /// A server with PostgreSQL's own settings, on a data directory that outlives it.
    pub fn at(postgres: &Postgres, data: &Path) -> Self {
        let mut server = Self::in_scratch(postgres);
        (server.data, server.settings) = (data.to_owned(), Vec::new());
        server
    }

    pub fn initdb(&self, checksums: bool, options: &[&str]) {
        let checksum_option = match (checksums, self.postgres.version) {
            (true, _) => Some("--data-checksums"),
            (false, 18..) => Some("--no-data-checksums"),
            (false, _) => None,
        };
        let standard =
            ["-N", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C"];
        run(self
            .postgres
            .command("initdb")
            .args(standard)
            .args(checksum_option)
            .args(options)
            .arg(&self.data));
        if self.postgres.version == 9 {
            let append = |name: &str, text: &str| {
                let file = std::fs::File::options().append(true).open(self.data.join(name));
                file.and_then(|mut file| file.write_all(text.as_bytes()))
                    .expect("initdb has made it");
            };
            // The defaults of later versions.
            append(
                "postgresql.conf",
                "wal_level = replica\nmax_wal_senders = 10\nhot_standby = on\n",
            );
            append("pg_hba.conf", "local replication all trust\n");
        }
    }

    /// A stopped server on a copy of the files as they are now.
    pub fn copy(&self) -> Self {
        let mut copy = Self::in_scratch(&self.postgres);
        copy.settings = self.settings.clone();
        copy_folder(&self.data, &copy.data);
        copy
    }

    /// A stopped server on a base backup of this one, taken with these options of `pg_basebackup`.
    pub fn base_backup(&self, options: &str) -> Self {
        let mut backup = Self::in_scratch(&self.postgres);
        backup.settings = self.settings.clone();
        run(self
            .client("pg_basebackup")
            .args([
                "--checkpoint=fast",
                if self.postgres.version == 9 { "-Xstream" } else { "--no-sync" },
                "-D",
            ])
            .arg(&backup.data)
            .args(options.split_whitespace()));
        // 9.6 does not write down the folder of a socket.
        if self.postgres.version == 9 && options.contains("--write-recovery-conf") {
            let conf = format!(
                "standby_mode = on\nprimary_conninfo = 'host={} user=postgres'\n",
                self.scratch().display()
            );
            std::fs::write(backup.data.join("recovery.conf"), conf).expect("the backup is ours");
        }
        backup
    }

    /// Waits until a query gives `t`.
    pub fn wait_for(&self, query: &str) {
        while self.sql(query) != "t" {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    }

    pub fn data(&self) -> &Path {
        &self.data
    }

    /// A folder beside the data directory, which the server may write to. It also holds the socket.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.scratch().join("log")).unwrap_or_default())
            .into_owned()
    }

    pub fn start(&mut self) {
        let own = [
            "listen_addresses=''".to_owned(),
            format!("unix_socket_directories='{}'", self.scratch().display()),
        ];
        let options: String =
            own.iter().chain(&self.settings).map(|setting| format!("-c {setting} ")).collect();
        self.is_running = true;
        let started = try_run(
            self.pg_ctl("start")
                .args(["--timeout=900", "-o", &options, "-l"])
                .arg(self.scratch().join("log")),
        );
        started.unwrap_or_else(|why| panic!("{why}\n{}", self.log()));
    }

    pub fn stop(&mut self) {
        run(self.pg_ctl("stop").args(["--timeout=900", "--mode=fast"]));
        self.is_running = false;
    }

    /// Stops with no checkpoint, as a crash would.
    pub fn crash(&mut self) {
        run(self.pg_ctl("stop").arg("--mode=immediate"));
        self.is_running = false;
    }

    /// Kills the server and all its children at once, with no chance to finish a write.
    pub fn kill(&mut self) {
        let pid_file =
            std::fs::read_to_string(self.data.join("postmaster.pid")).expect("it is running");
        let pid = pid_file.lines().next().expect("the pid comes first");
        run(Command::new("kill").args(["-STOP", pid]));
        let family = self.processes();
        let _ = try_run(Command::new("kill").arg("-KILL").args(family));
        while !self.processes().is_empty() {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        self.is_running = false;
    }

    /// The pids of the server and its children, which work in its data directory.
    fn processes(&self) -> Vec<std::ffi::OsString> {
        let all = std::fs::read_dir("/proc").expect("/proc is mounted").flatten();
        all.filter(|entry| entry.path().join("cwd").read_link().is_ok_and(|cwd| cwd == self.data))
            .map(|entry| entry.file_name())
            .collect()
    }

    pub fn pg_ctl(&self, action: &str) -> Command {
        let mut command = self.postgres.command("pg_ctl");
        command.arg(action).arg("-wD").arg(&self.data);
        command
    }

    /// One of PostgreSQL's client programs, aimed at this server.
    pub fn client(&self, program: &str) -> Command {
        let mut command = self.postgres.command(program);
        command
            .env("PGHOST", self.scratch())
            .env("PGOPTIONS", format!("{TEXT_FORMS} -c TimeZone={}", self.postgres.zone()))
            .env("PGCLIENTENCODING", "UTF8");
        command
    }

    /// Prints bare rows, and stops at the first error.
    pub fn psql(&self, database: &str) -> Command {
        let mut command = self.client("psql");
        command.env("PGDATABASE", database).args(["-XqAt", "-v", "ON_ERROR_STOP=1"]);
        command
    }

    pub fn try_script(&self, database: &str, script: &[u8]) -> Result<Vec<u8>, String> {
        try_run(self.psql(database).stdin(input(script)))
    }

    /// Runs statements, each in a transaction of its own, and returns exactly what they printed.
    pub fn bytes(&self, database: &str, script: impl AsRef<[u8]>) -> Vec<u8> {
        self.try_script(database, script.as_ref()).unwrap_or_else(|why| panic!("{why}"))
    }

    /// Like `bytes`, in the database `postgres`, without the last newline.
    pub fn sql(&self, script: &str) -> String {
        String::from_utf8_lossy(&self.bytes("postgres", script)).trim_end_matches('\n').to_owned()
    }

    /// Like `sql`. An old server passes over the statements that are too new for it, up to half of them.
    pub fn sql_as_far_as_known(&self, script: &str) {
        if !self.postgres.is_old() {
            self.sql(script);
            return;
        }
        let script = script.replace("execute function", "execute procedure");
        let mut psql = self.psql("postgres");
        psql.args(["-v", "ON_ERROR_STOP=0"]).stdin(input(script.as_bytes()));
        let said =
            String::from_utf8_lossy(&psql.output().expect("psql starts").stderr).into_owned();
        assert!(said.matches("ERROR:").count() < script.matches(';').count() / 2, "{said}");
    }

    /// A running server of another version, on a copy that `pg_upgrade` made of this stopped one.
    pub fn upgraded_to(&self, postgres: &Postgres) -> Self {
        let (old, mut new) = (self.copy(), Self::init(postgres, true, &[]));
        let mut upgrade = postgres.command("pg_upgrade");
        upgrade.current_dir(new.scratch()).args([
            "--link",
            "-o",
            "-c fsync=off",
            "-O",
            "-c fsync=off",
        ]);
        upgrade.args((postgres.version >= 15).then_some("--no-sync"));
        run(upgrade
            .arg("-b")
            .arg(self.postgres.bin())
            .arg("-B")
            .arg(postgres.bin())
            .arg("-d")
            .arg(old.data())
            .arg("-D")
            .arg(new.data()));
        new.start();
        new
    }

    pub fn connect(&self, database: &str) -> crate::Client {
        let mut client = crate::Client::connect(&self.scratch().join(".s.PGSQL.5432"), database);
        let zone = self.postgres.zone();
        client.query(&format!(
            "set TimeZone = {zone}; set DateStyle = 'ISO, MDY'; set lc_monetary = 'C'"
        ));
        client
    }

    pub fn session(&self, database: &str) -> Session {
        Session::new(self.psql(database))
    }

    /// The first segment of a relation in the database `postgres`.
    pub fn file_of(&self, relation: &str) -> PathBuf {
        self.data.join(self.sql(&format!("select pg_relation_filepath('{relation}')")))
    }
}

fn input(script: &[u8]) -> std::fs::File {
    let mut input = tempfile::tempfile().expect("a temporary file");
    input.write_all(script).and_then(|()| input.rewind()).expect("room for the script");
    input
}

impl Drop for Server {
    fn drop(&mut self) {
        if self.is_running {
            // A data directory that outlives us should be left clean.
            let mode = if self.data.starts_with(self.scratch()) {
                "--mode=immediate"
            } else {
                "--mode=fast"
            };
            let _ = try_run(self.pg_ctl("stop").arg(mode));
        }
    }
}

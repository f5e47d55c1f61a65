//! `serve`, driven by real psql and psycopg.

mod endurance;
mod portals;

use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use pgsluice_testkit::{Session, python, run, try_run};

use crate::sql::SETUP;
use crate::*;

const ENDLESS: &str = "select max(a.id + b.id + c.id) from items a, items b, items c";

pub struct Served {
    child: Child,
    postgres: Postgres,
    folder: PathBuf,
    pub port: u16,
}

impl Served {
    pub fn start(server: &Server, options: &str) -> Self {
        Self::start_by(server, options, |words| command(server.data(), words))
    }

    fn start_as_ordinary_user(server: &Server, limits: &str, options: &str) -> Self {
        Self::start_by(server, options, |words| {
            hosts::ordinary_command(server.scratch(), limits, server.data(), words)
        })
    }

    fn start_by(server: &Server, options: &str, command: impl Fn(&str) -> Command) -> Self {
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let words =
            format!("serve -p {port} {options} --socket-dir {}", server.scratch().display());
        let mut child = command(&words)
            .env("PGSLUICE_PASSWORD", "sesame")
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let is_ready = BufReader::new(child.stderr.as_mut().unwrap())
            .lines()
            .any(|line| line.unwrap().contains("ready"));
        let served = Self {
            child,
            postgres: server.postgres.clone(),
            folder: server.scratch().to_owned(),
            port,
        };
        assert!(is_ready);
        served
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.join(format!(".s.PGSQL.{}", self.port))
    }

    /// As our own user, who alone may open the socket.
    pub fn psql(&self) -> Command {
        let mut psql = Command::new(self.postgres.command("psql").get_program());
        psql.args([
            "-XqAtw",
            "-v",
            "ON_ERROR_STOP=1",
            "-U",
            "anyone",
            "-d",
            "postgres",
            "-p",
            &self.port.to_string(),
        ])
        .env("PGHOST", &self.folder);
        psql
    }

    pub fn connect(&self) -> pgsluice_testkit::Client {
        let socket = self.folder.join(format!(".s.PGSQL.{}", self.port));
        pgsluice_testkit::Client::connect(&socket, "postgres")
    }

    fn sql(&self, sql: &str) -> String {
        String::from_utf8(run(self.psql().args(["-c", sql]))).unwrap()
    }

    fn stop(mut self) {
        run(Command::new("kill").arg(self.child.id().to_string()));
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn psycopg_gets_the_types_and_values_that_postgresql_gives() {
    let mut server = Server::new(&Postgres::newest());
    server.sql(SETUP);
    let client = |folder: &Path, port: u16| {
        let address =
            format!("host={} port={port} dbname=postgres user=postgres", folder.display());
        String::from_utf8(run(python().args(["-c", include_str!("data/client.py"), &address])))
            .unwrap()
    };
    let theirs = client(server.scratch(), 5432);
    server.stop();
    let served = Served::start(&server, "");
    assert_same(
        client(&served.folder, served.port).as_bytes(),
        theirs.as_bytes(),
        "what psycopg got",
    );
}

#[test]
fn psql_describes_and_cancels() {
    let server = stopped(SETUP);
    let served = Served::start(&server, "");
    assert!(served.sql("\\dt").contains("public|items|table"));
    assert!(served.sql("\\d items").contains("price|numeric(8,2)"));
    assert!(served.sql("\\l").contains("template1"));
    let mut busy = served
        .psql()
        .args(["-c", "select 1", "-c", ENDLESS])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    busy.stdout.as_mut().unwrap().read_exact(&mut [0; 2]).unwrap();
    while busy.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(300));
        let _ = try_run(Command::new("kill").args(["-INT", &busy.id().to_string()]));
    }
    assert!(
        String::from_utf8(busy.wait_with_output().unwrap().stderr)
            .unwrap()
            .contains("canceling statement")
    );
    assert_eq!(served.sql("select count(*) from kinds"), "40\n");
}

#[test]
fn only_the_owner_or_the_password_gets_in_and_no_hash_gets_out() {
    let server = stopped("create role secretive password 'hidden'");
    let served = Served::start(&server, "--tcp");
    let socket = served.folder.join(format!(".s.PGSQL.{}", served.port));
    assert_eq!(socket.metadata().unwrap().permissions().mode() & 0o077, 0);
    let by_tcp = |password| {
        try_run(
            served
                .psql()
                .env("PGHOST", "127.0.0.1")
                .env("PGPASSWORD", password)
                .args(["-c", "select 1"]),
        )
    };
    assert_eq!(by_tcp("sesame").unwrap(), b"1\n");
    assert!(by_tcp("guess").unwrap_err().contains("password authentication failed"));
    let shown = try_run(served.psql().args(["-c", "select rolpassword from pg_authid"]));
    assert!(!format!("{:?}", shown.map(String::from_utf8)).contains("SCRAM"));
    served.stop();
    assert!(!socket.exists());
}

#[test]
fn sixty_four_clients_on_a_small_pool_leak_no_pin_though_some_vanish() {
    let mut server = Server::new(&Postgres::newest());
    server.sql(SETUP);
    let sql = "select sum(price) from items where kind < 9";
    let theirs = server.sql(sql);
    server.stop();
    let served = Served::start(&server, "--pool-size 512kB");
    std::thread::scope(|scope| {
        for client in 0..64 {
            let (served, theirs) = (&served, &theirs);
            scope.spawn(move || {
                if client % 4 > 0 {
                    return assert_eq!(Session::new(served.psql()).run(sql), *theirs);
                }
                let mut doomed = served
                    .psql()
                    .args(["-c", "select 1", "-c", "select * from items a, kinds b"])
                    .stdout(Stdio::piped())
                    .spawn()
                    .unwrap();
                doomed.stdout.as_mut().unwrap().read_exact(&mut [0; 2]).unwrap();
                std::thread::sleep(Duration::from_millis(200));
                doomed.kill().and_then(|()| doomed.wait()).unwrap();
            });
        }
    });
    let is_clear = |_| {
        std::thread::sleep(Duration::from_millis(100));
        served.sql("select pgsluice_pinned_pages()") == "0\n"
    };
    assert!((0..600).any(is_clear));
}

#[test]
fn the_pool_comes_back_after_a_restart() {
    let server = stopped(SETUP);
    let options = format!("--autoprewarm {}", server.scratch().join("pool.set").display());
    let held = "select sum(pages) from pgsluice_pool where relation like '%items'";
    let served = Served::start(&server, &options);
    let pages = served.sql("select pg_prewarm('items')");
    assert_ne!(served.sql("select autoprewarm_dump_now()"), "0\n");
    served.stop();
    let served = Served::start(&server, &options);
    let is_back = |_| {
        std::thread::sleep(Duration::from_millis(100));
        served.sql(held) == pages
    };
    assert!((0..100).any(is_back), "{} of {pages}", served.sql(held));
}

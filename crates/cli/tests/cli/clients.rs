//! What real clients learn from `serve` is what they learn from a server.

use pgsluice_testkit::{java_with_jdbc, not_tested, python_with_drivers, run};

use crate::serve::Served;
use crate::*;

/// A running server, and `serve` on a stopped copy. Each has a socket, and a port on 127.0.0.1.
struct Twins {
    served: Served,
    copy: Server,
    server: Server,
    server_port: u16,
}

impl Twins {
    fn new(postgres: &Postgres) -> Self {
        let mut server = Server::new(postgres);
        server.sql(include_str!("data/clients/schema.sql"));
        server.stop();
        let copy = server.copy();
        let served = Served::start(&copy, "--tcp");
        let server_port =
            std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        server
            .settings
            .extend(["listen_addresses=127.0.0.1".into(), format!("port={server_port}")]);
        server.start();
        Self { served, copy, server, server_port }
    }

    /// `client` is given the folder of a socket, and a port.
    #[track_caller]
    fn agree(&self, what: &str, client: impl Fn(&Path, u16) -> Command) {
        let theirs = run(&mut client(self.server.scratch(), self.server_port));
        let ours = run(&mut client(self.copy.scratch(), self.served.port));
        assert_same(&ours, &theirs, what);
    }

    /// As our own user, who alone may open the socket of `serve`.
    fn psql(&self, folder: &Path, port: u16, name: &str) -> Command {
        let mut psql = Command::new(self.server.postgres.command("psql").get_program());
        psql.args(["-XAw", "-v", "ON_ERROR_STOP=1", "-f"]).arg(script(name));
        aimed(psql, folder, port)
    }

    #[track_caller]
    fn agree_in_python(&self, name: &str) {
        self.agree(name, |folder, port| {
            let mut python = python_with_drivers();
            python.arg(script(name));
            aimed(python, folder, port)
        });
    }
}

fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/data/clients").join(name)
}

fn aimed(mut client: Command, folder: &Path, port: u16) -> Command {
    client.env("PGHOST", folder).env("PGPORT", port.to_string()).env("PGTZ", "UTC");
    client.env("PGUSER", "postgres").env("PGDATABASE", "postgres");
    client
}

fn psql_describes(postgres: &Postgres) {
    let twins = Twins::new(postgres);
    twins.agree("psql's descriptions", |folder, port| twins.psql(folder, port, "describe.psql"));
    // Its column of default versions comes from a server's installation.
    let extensions = run(twins.served.psql().args(["-c", "\\dx"]));
    assert!(extensions.starts_with(b"citext|1."));
}

#[test]
fn the_newest_psql_describes_every_kind_of_object() {
    psql_describes(&Postgres::newest());
}

#[test]
fn the_oldest_psql_describes_every_kind_of_object() {
    Postgres::of_version(14).inspect(psql_describes);
}

#[test]
fn psql_copies_in_every_format() {
    let twins = Twins::new(&Postgres::newest());
    twins.agree("what psql copied", |folder, port| twins.psql(folder, port, "copy.psql"));
}

#[test]
fn postgres_fdw_imports_a_schema_and_joins_it() {
    let twins = Twins::new(&Postgres::newest());
    twins.agree("what postgres_fdw got", |_, port| {
        let mut psql = twins.psql(twins.server.scratch(), twins.server_port, "foreign.psql");
        psql.args(["-v", &format!("port={port}")]);
        psql
    });
}

#[test]
fn jdbc_reads_metadata_prepares_and_fetches() {
    if let Err(why) = java_with_jdbc() {
        return not_tested(&format!("JDBC: {why}"));
    }
    Twins::new(&Postgres::newest()).agree("what JDBC got", |_, port| {
        let mut java = java_with_jdbc().unwrap();
        java.arg(script("Metadata.java"));
        java.arg(format!("jdbc:postgresql://127.0.0.1:{port}/postgres"));
        java
    });
}

#[test]
fn sqlalchemy_reflects_and_pandas_reads() {
    Twins::new(&Postgres::newest()).agree_in_python("reflect.py");
}

#[test]
fn asyncpg_pools_and_sends_every_common_type_in_binary() {
    Twins::new(&Postgres::newest()).agree_in_python("round_trip.py");
}

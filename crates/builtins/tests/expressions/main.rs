//! Each line of each file in `data` must give what a server gives: rows, names, types or SQLSTATE.

mod ours;

use pgsluice_testkit::{Answer, Client, Postgres, Server};

#[test]
fn every_statement_gives_what_a_server_gives() {
    let mut server = Server::init(&Postgres::newest(), true, &["--no-locale", "-E", "UTF8"]);
    server.start();
    server.sql(include_str!("setup.sql"));
    server.stop();
    let copy = server.copy();
    server.start();
    let (mut ours, mut theirs) =
        (ours::Ours::open(copy.data(), "postgres"), server.connect("postgres"));
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data")).unwrap();
    let files: Vec<_> =
        files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    assert!(files.len() > 10);
    let differences: Vec<_> =
        files.iter().flat_map(|file| ours.differences(&mut theirs, file)).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

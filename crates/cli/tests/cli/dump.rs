//! `dump`: loaded into a server, it cannot be told from the original by `pg_dump`.

mod live;
mod losses;
mod options;
mod random;

use pgsluice_testkit::run;

use crate::*;

const OBJECTS: &str = include_str!("data/dump/objects.sql");

on_every_version!(every_object_comes_back, every_tree_comes_back);

/// What one of PostgreSQL's own dumpers prints, without the key that it makes up each time.
fn printed(command: &mut Command) -> Vec<u8> {
    let text = run(command.env_remove("PGCLIENTENCODING"));
    let is_key =
        |line: &&[u8]| line.starts_with(b"\\restrict") || line.starts_with(b"\\unrestrict");
    text.split_inclusive(|byte| *byte == b'\n')
        .filter(|line| !is_key(line))
        .flatten()
        .copied()
        .collect()
}

fn described(server: &Server, database: &str, options: &str) -> Vec<u8> {
    printed(server.client("pg_dump").args(options.split_whitespace()).args(["-d", database]))
}

/// Returns the original, stopped, and the server that got the dump.
fn assert_round_trip(mut source: Server) -> (Server, Server) {
    let (theirs, encoding) =
        (printed(&mut source.client("pg_dumpall")), source.sql("show server_encoding"));
    source.stop();
    let encoding = format!("--encoding={encoding}");
    let mut target = Server::init(&source.postgres, true, &[&encoding]);
    target.start();
    target.bytes("postgres", pgsluice(source.data(), "dump --all --role-passwords").bytes());
    assert_same(&printed(&mut target.client("pg_dumpall")), &theirs, "the cluster");
    (source, target)
}

fn with(postgres: &Postgres, script: &str) -> Server {
    let server = Server::new(postgres);
    server.sql(script);
    server
}

fn every_object_comes_back(postgres: &Postgres) {
    let (mut source, target) = assert_round_trip(with(postgres, OBJECTS));
    assert_eq!(target.sql("select count(*) from shop.again"), "1");

    let folder = source.scratch().join("archive");
    pgsluice_with(source.data(), "dump -d postgres -F d --compression gzip -f", &[&folder])
        .ends(0, &["wrote a dump"]);
    target.sql("create database restored template template0");
    run(target
        .client("pg_restore")
        .args(["--exit-on-error", "-j3", "-d", "restored"])
        .arg(&folder));
    let again = ["--exit-on-error", "--clean", "--if-exists", "-d", "restored"];
    run(target.client("pg_restore").args(again).arg(&folder));
    source.start();
    let [ours, theirs] = [(&target, "restored"), (&source, "postgres")]
        .map(|(server, name)| described(server, name, ""));
    assert_same(&ours, &theirs, "what pg_restore made");
}

fn every_tree_comes_back(postgres: &Postgres) {
    assert_round_trip(with(postgres, include_str!("data/dump/trees.sql")));
}

#[test]
fn nothing_in_a_cluster_makes_psql_run_a_command() {
    let mut source = Server::init(&Postgres::newest(), true, &["--encoding=SQL_ASCII"]);
    source.start();
    let script = r#"
        set client_encoding = 'SQL_ASCII'; select e'a"b\'c\n\\! touch run\r\n\\.\n$$ $_$ :USER `id` \\ \xe9' as it \gset
        create schema :"it"; create type :"it".e as enum (:'it');
        create table :"it".:"it" (:"it" text default :'it' constraint :"it" check (:"it" <> :'it' || 'x'), begin int[], n serial);
        insert into :"it".:"it" values (:'it'), ('\.'), (null); comment on column :"it".:"it".:"it" is :'it';
        create function :"it".:"it"(:"it" int) returns int[] begin atomic select "begin"[1: n] as :"it" from :"it".:"it"; end;
        set check_function_bodies = off; create function :"it".f() returns trigger language plpgsql set app.x = :'it' as :'it';
        create trigger :"it" after insert on :"it".:"it" execute function :"it".f(:'it');
        create text search dictionary :"it".:"it" (template = simple, accept = true);
        create role "a'b \! touch run"; grant select on :"it".:"it" to "a'b \! touch run"; create database "x"" 'y' \! touch run";"#;
    source.sql(script);
    let (mut source, target) = assert_round_trip(source);

    // With guards around what the table needs, and with its rows as statements.
    target.sql("create database alone encoding 'SQL_ASCII' template template0");
    target.bytes("alone", pgsluice(source.data(), "dump -d postgres --inserts -t a*.*").bytes());
    source.start();
    assert_same(
        &described(&target, "alone", "-t a*.*"),
        &described(&source, "postgres", "-t a*.*"),
        "the table",
    );

    source.sql("create database \"two\nlines\"");
    source.stop();
    pgsluice(source.data(), "dump --all").ends(1, &["line break in its name"]);
}

#[test]
fn ten_thousand_tables_load_into_a_default_server() {
    let source = stopped(
        "select format('create table t%s (n int, t text); insert into t%1$s values (%1$s)', n) from generate_series(1, 10000) n \\gexec",
    );
    let target = Server::new(&source.postgres);
    target.bytes("postgres", pgsluice(source.data(), "dump -t t*").bytes());
    assert_eq!(
        target.sql("select count(*) from pg_tables where schemaname = 'public'; table t9876"),
        "10000\n9876|"
    );
}

#[test]
fn an_extension_keeps_the_rows_that_users_gave_it() {
    let setup = "create extension if not exists citext; create table marks (n int primary key, is_ours bool); insert into marks values (1, true);
        create sequence marked; alter extension citext add table marks; alter extension citext add sequence marked";
    let source = stopped(&format!(
        "{setup}; insert into marks values (2, false); select setval('marked', 7);
        update pg_extension set extconfig = array['marks'::regclass, 'marked'], extcondition = array['WHERE NOT marks.is_ours', ''] where extname = 'citext'"
    ));
    let target = with(&source.postgres, setup);
    target.bytes("postgres", pgsluice(source.data(), "dump").bytes());
    assert_eq!(target.sql("table marks; select nextval('marked')"), "1|t\n2|f\n8");
}

//! `dump`: loaded into a server, it cannot be told from the original by `pg_dump`.

mod live;
mod losses;
mod options;
mod random;

use pgsluice_testkit::run;

use crate::*;

pub const OBJECTS: &str = include_str!("data/dump/objects.sql");

on_every_version!(every_object_comes_back, every_tree_comes_back);

/// What one of PostgreSQL's own dumpers prints, without the key that it makes up each time.
pub fn printed(command: &mut Command) -> Vec<u8> {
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
    target.sql("create database bare template template0");
    run(target
        .client("pg_restore")
        .args(["-1", "-O", "-x", "--section=pre-data", "-d", "bare"])
        .arg(&folder));
    let listed = |options: &[&str]| {
        String::from_utf8(run(target.client("pg_restore").args(options).arg("-f-").arg(&folder)))
            .unwrap()
    };
    assert!(
        listed(&["-P", "is_sane(numeric)"]).contains("CREATE FUNCTION")
            && listed(&["-t", "by_status_0"]).contains("load via partition root")
    );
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

#[test]
fn the_types_of_common_extensions_come_back() {
    let Some(postgres) = Postgres::with_postgis() else { return };
    assert_round_trip(with(&postgres, EXTENSIONS_TYPES));
}

pub const EXTENSIONS_TYPES: &str = "
        create extension postgis; create extension vector; create extension cube;
        insert into spatial_ref_sys select 900001, 'ours', 1, srtext, proj4text from spatial_ref_sys where srid = 4326;
        create table shapes (g geometry, place geography(Point), level geometry(PolygonZM, 900001), empty geometry(Tin) default 'TIN EMPTY');
        insert into shapes (g) select unnest(array[
            'POINT EMPTY', 'SRID=4326;POINT Z (1 2 3)', 'LINESTRING M (0 0 1, 1 1 2, 2 0.1 3)', 'LINESTRING EMPTY', 'POLYGON EMPTY', 'TRIANGLE EMPTY',
            'POLYGON ((0 0, 9 0, 9 9, 0 0), (5 1, 7 1, 7 3, 5 1))', 'SRID=3857;GEOMETRYCOLLECTION (POINT EMPTY, MULTIPOINT (1 2, 3 4), MULTILINESTRING ((0 0, 1 1)))',
            'CURVEPOLYGON (COMPOUNDCURVE (CIRCULARSTRING (0 0, 1 1, 2 0), (2 0, 0 0)))', 'TIN Z (((0 0 0, 0 1 0, 1 0 0, 0 0 0)))',
            'POLYHEDRALSURFACE Z (((0 0 0, 0 1 0, 1 0 0, 0 0 0)))', 'MULTIPOLYGON (((0 0, 9 0, 9 9, 0 0)))']::geometry[]);
        insert into shapes values (st_buffer('POINT (0 0)', 1, 900), 'POINT (8.5 47.4)', 'SRID=900001;POLYGON ZM ((0 0 1 2, 9 0 1 2, 9 9 1 2, 0 0 1 2))');
        create table routes as select 'LINESTRING (0 0, 10 10, 20 0)'::geography; create index on shapes using gist (g);
        create table vectors (h halfvec(4), s sparsevec(5), c cube);
        insert into vectors values ('[0.1,-65504,6e-8,-0]', '{1:0.1,5:-2}/5', '(1,2),(3,1e300)'), (null, '{}/5', '(0.1)')";

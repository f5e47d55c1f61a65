//! The options that `dump` shares with `pg_dump` make what `pg_dump` makes with them.

use super::*;

const SCHEMAS: &str = "
    set allow_in_place_tablespaces = on; create role clerk; create tablespace far location ''; create schema a; create schema b authorization clerk;
    create table a.zones (id int generated always as identity primary key, t text, twice int generated always as (id * 2) stored);
    insert into a.zones (t) values (e'tab\\t, line\\n, quote '', \\\\N'), (null), ('');
    create table a.items (zone int references a.zones) tablespace far; insert into a.items values (1); create index on a.items (zone) tablespace far;
    create table b.log (n serial); insert into b.log default values; alter table b.log owner to clerk; grant select on a.items to clerk;
    create materialized view b.counts as select count(*) from b.log; select lo_from_bytea(7, 'bytes');
    alter default privileges grant select on tables to clerk; alter database postgres set work_mem = '9MB'";

#[test]
fn each_option_selects_what_it_does_for_pg_dump() {
    let mut server = with(&Postgres::newest(), SCHEMAS);
    let cases = [
        "-s",
        "-O -x",
        "-n a",
        "-N a",
        "-n a|b -T a.items",
        "--exclude-table-data b.*",
        "--inserts",
        "--section pre-data",
        "--no-tablespaces",
        "-c --if-exists",
    ];
    let theirs = cases.map(|options| described(&server, "postgres", options));
    server.stop();
    let ours = cases.map(|options| pgsluice(server.data(), &format!("dump {options}")).bytes());
    server.start();
    for (options, scripts) in cases.iter().zip(ours.iter().zip(&theirs)) {
        let [ours, theirs] = [scripts.0, scripts.1].map(|script| {
            server.sql("drop database if exists loaded; create database loaded");
            server.bytes("loaded", script);
            described(&server, "loaded", "")
        });
        assert_same(&ours, &theirs, options);
    }
}

#[test]
fn parts_of_a_dump_add_up_to_the_whole() {
    let mut server =
        with(&Postgres::newest(), &SCHEMAS.replace("create materialized view", "create view"));
    let whole = described(&server, "postgres", "");
    server.stop();
    let ways: [&[&str]; 4] = [
        &["-s", "-a"],
        &["-s", "-a --inserts"],
        &["--section=pre-data", "--section=data", "--section=POST-DATA"],
        &["", "-c"],
    ];
    let scripts = ways.map(|way| {
        way.iter()
            .flat_map(|part| pgsluice(server.data(), &format!("dump {part}")).bytes())
            .collect::<Vec<_>>()
    });
    let created = pgsluice(server.data(), "dump -C -c").bytes();
    server.start();
    for (way, script) in ways.iter().zip(scripts) {
        server.sql("drop database if exists loaded; create database loaded");
        server.bytes("loaded", script);
        assert_same(&described(&server, "loaded", ""), &whole, &way.join(", "));
    }
    server.bytes("loaded", created);
    assert_same(&described(&server, "postgres", ""), &whole, "the database that was made anew");
    assert_eq!(server.sql("show work_mem"), "9MB");
}

#[test]
fn passwords_come_only_when_asked_for() {
    let source = stopped(
        "create role clerk login password 'secret'; set allow_in_place_tablespaces = on; create tablespace far location '' with (seq_page_cost = 2)",
    );
    let plain = pgsluice(source.data(), "dump -g").ends(0, &["--role-passwords"]).stdout;
    assert!(!String::from_utf8_lossy(&plain).contains("SCRAM"));
    let target = Server::new(&source.postgres);
    target.bytes("postgres", plain.repeat(2));
    assert_eq!(
        target.sql("select spcoptions from pg_tablespace where spcname = 'far'"),
        "{seq_page_cost=2}"
    );
    assert!(pgsluice(source.data(), "dump -g --role-passwords").text().contains("SCRAM"));
}

#[test]
fn what_cannot_be_meant_is_refused() {
    let refusals = [
        ("-s -a", "leave out -s or -a"),
        ("--if-exists", "--if-exists goes with -c"),
        ("--all -t orders", "leave out --all or -t"),
        ("--all -d shop", "leave out -d"),
        ("--role-passwords", "goes with --all"),
        ("-F d", "-f"),
        ("-t ordrs", "did you mean public.orders"),
        ("-n nowhere", "there are: "),
        ("-t pg_class", "made by PostgreSQL itself"),
        ("--rename ord*=x", "not by a pattern"),
    ];
    for (options, phrase) in refusals {
        assert_eq!(pgsluice(&sample(), &format!("dump {options}")).ends(2, &[phrase]).stdout, b"");
    }
    pgsluice_with(&sample(), "dump -f", &[sample().join("dump.sql")]).ends(2, &["never writ"]);
    pgsluice(&sample(), "export -t orders --format sql").ends(0, &["pgsluice dump"]);
}

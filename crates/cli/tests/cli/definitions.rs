//! The way to a mistake: what `wal` says of definitions, and what is said of a table that is gone.

use serde_json::Value;

use crate::backups::{commits, copy_segments};
use crate::replay::{logging_server, segments_in, wal_of};
use crate::*;

const SETUP: &str = "
    create table orders (id int primary key, note text, total int check (total > 0));
    insert into orders select n, 'note', n from generate_series(1, 100) n;
    create view recent as select id from orders;
    create index by_total on orders (total);
    create function nothing() returns trigger language plpgsql as 'begin return new; end';
    create trigger audit before insert on orders for each row execute function nothing();
    create type mood as enum ('sad');
    create table log (n int) partition by list (n);
    create table other (n int)";

/// Each statement, and what it does to definitions.
#[rustfmt::skip]
const CHANGES: &[(&str, &[&str])] = &[
    ("alter table orders drop column note", &["dropped column public.orders.note"]),
    ("alter table orders add column late int", &["created column public.orders.late"]),
    ("alter table orders alter late set default 1", &["altered column public.orders.late"]),
    ("alter table orders rename late to later", &["renamed column public.orders.later from public.orders.late"]),
    ("create or replace view recent as select id + 1 as id from orders", &["altered view public.recent"]),
    ("savepoint a; drop view recent; release a", &["dropped view public.recent"]),
    ("savepoint a; drop table other; rollback to a; drop index by_total", &["dropped index public.by_total"]),
    ("alter table orders drop constraint orders_total_check", &["dropped constraint orders_total_check on public.orders"]),
    ("drop function nothing cascade", &["dropped function public.nothing", "dropped trigger audit on public.orders"]),
    ("alter type mood add value 'glad'", &["altered type public.mood"]),
    ("drop table log", &["dropped partitioned table public.log"]),
    ("grant select on other to public", &["altered table public.other"]),
    ("truncate other; truncate other; analyze orders; create temp table gone (n int)", &[]),
    ("alter table other rename to renamed", &["renamed table public.renamed from public.other"]),
    ("create role clerk", &["created role clerk"]),
    ("drop table orders", &["dropped table public.orders"]),
];

fn definitions(commit: &Value) -> Vec<String> {
    let word = |entry: &Value, key: &str| entry[key].as_str().map(str::to_owned);
    let line = |entry: &Value| {
        let from = word(entry, "former_name").map(|name| format!("from {name}"));
        let words = ["change", "kind", "name"].map(|key| word(entry, key));
        words.into_iter().chain([from]).flatten().collect::<Vec<_>>().join(" ")
    };
    commit["definitions"].as_array().unwrap().iter().map(line).collect()
}

fn xids(commits: &[Value]) -> Vec<String> {
    commits.iter().map(|commit| commit["xid"].to_string()).collect()
}

fn each_change_of_a_definition_is_named(postgres: &Postgres) {
    let mut server = logging_server(postgres, &[]);
    server.sql("create database shop");
    server.bytes("shop", SETUP);
    let backup = server.base_backup("");
    let run = |(statement, _): &(&str, _)| {
        let script = format!("begin; select pg_current_xact_id(); {statement}; commit");
        String::from_utf8(server.bytes("shop", script)).unwrap().trim().to_owned()
    };
    let made: Vec<_> = CHANGES.iter().map(run).collect();
    server.bytes("shop", "vacuum; checkpoint");
    let check = |source: &Server, wal: &str| {
        let all = commits(source.data(), wal);
        for (xid, (statement, expected)) in made.iter().zip(CHANGES) {
            let commit = &all[xids(&all).iter().position(|listed| listed == xid).expect(statement)];
            assert_eq!(definitions(commit), *expected, "{statement}");
        }
    };
    // All of it lies before this copy's checkpoint, and vacuum has taken the catalogs' dead rows.
    check(&server.copy(), "");
    let dropped = server.sql("select pg_snapshot_xmax(pg_current_snapshot()); drop database shop");
    server.stop();
    let wal = format!("--wal-dir {}", wal_of(&server).display());
    check(&backup, &wal);

    let listed = |options: &str| xids(&commits(backup.data(), &format!("{wal} {options}")));
    let of_orders = listed("-d shop -t orders");
    let expected = [0, 1, 2, 3, 6, 7, 8, 15].map(|index| made[index].clone());
    assert!(
        of_orders.ends_with(&[&expected[..], std::slice::from_ref(&dropped)].concat()),
        "{of_orders:?}"
    );
    assert!(listed("-t recent").contains(&made[5]) && listed("-d shop").contains(&dropped));
    let largest = listed("-d shop --largest --limit 8");
    assert!([&made[0], &made[5], &dropped].iter().all(|xid| largest.contains(xid)), "{largest:?}");
    let text = pgsluice(backup.data(), &format!("wal {wal}")).text();
    for line in ["  database shop: dropped\n", "  shop: column public.orders.note: dropped\n"] {
        assert!(text.contains(line), "{text}");
    }
}

on_every_version!(each_change_of_a_definition_is_named);

#[test]
fn a_table_that_is_gone_is_traced_to_its_transaction() {
    let mut server = logging_server(&Postgres::newest(), &[]);
    server.sql(SETUP);
    let backup = server.base_backup("");
    let xid = server
        .sql("begin; select pg_current_xact_id(); savepoint a; drop table orders cascade; commit");
    server.sql("alter table other rename to renamed; vacuum pg_class");
    server.stop();
    let wal = format!("--wal-dir {}", wal_of(&server).display());
    let all = commits(backup.data(), &wal);
    let time = all[xids(&all).iter().position(|it| *it == xid).unwrap()]["time"].as_str().unwrap();
    let said = format!(
        "in the database postgres: public.orders was dropped by transaction {xid}, at {time}"
    );
    let way_out = format!("add --before-xid {xid}");
    pgsluice(backup.data(), &format!("export -t orders {wal}")).ends(2, &[&said, &way_out]);
    pgsluice_with(backup.data(), &format!("query {wal} -c"), &["select * from orders"])
        .ends(2, &[&said, &way_out]);
    // The target counts, though it did not touch the table.
    let listed = commits(backup.data(), &format!("{wal} -t renamed"));
    let earlier = commits(backup.data(), &format!("{wal} -t other --before-xid {xid}"));
    assert!(earlier.len() < listed.len());
    pgsluice(server.data(), "export -t orders").ends(2, &[&said, "a backup from before"]);
    pgsluice(server.data(), "verify -t other").ends(2, &["was renamed to public.renamed"]);
    pgsluice(server.data(), "export -t renamde")
        .ends(2, &["in the database postgres", "did you mean"]);
    pgsluice(server.data(), &format!("ls --before-xid {xid}"))
        .ends(2, &["before the files are consistent", time, "an earlier backup"]);
}

#[test]
fn old_wal_is_listed_on_both_sides_of_a_gap() {
    let server = logging_server(&Postgres::newest(), &[]);
    server.sql("create table t (n int); select pg_switch_wal()");
    let insert =
        |_| server.sql("insert into t values (1) returning xmin; select from pg_switch_wal()");
    let made: Vec<_> = (0..3).map(insert).collect();
    let archive = copy_segments(&server);
    let backup = server.base_backup("");
    std::fs::remove_file(segments_in(archive.path()).iter().nth_back(1).unwrap()).unwrap();
    let ran = pgsluice_with(backup.data(), "wal --json -t t --wal-dir", &[archive.path()]);
    let report = ran.ends(0, &["its commits are not listed"]).json();
    assert_eq!(xids(report["commits"].as_array().unwrap())[1..], [made[0].trim(), made[2].trim()]);
    assert!(!report["covered"]["gaps"].as_array().unwrap().is_empty());
}

#[test]
fn a_table_is_followed_through_rewrites_and_new_names() {
    let server = logging_server(&Postgres::newest(), &[]);
    server.sql(
        "create schema old; create table old.t (n int); alter table old.t add late int default 1",
    );
    let backup = server.base_backup("");
    let fates = [
        ("vacuum full old.t", "rewritten"),
        (
            "begin; truncate old.t; alter table old.t alter n type int using n + 1; commit",
            "truncated",
        ),
        ("alter table old.t set unlogged", "rewritten"),
        ("truncate old.t", "truncated"),
        (
            "alter schema old rename to new; alter table new.t rename to u; drop table new.u",
            "dropped",
        ),
    ];
    fates.iter().for_each(|(statement, _)| drop(server.sql(statement)));
    let wal = format!("--wal-dir {}", wal_of(&server).display());
    let mut all = commits(backup.data(), &format!("{wal} -t old.t"));
    all.retain(|commit| commit["tables"][0].is_object());
    assert_eq!((all.len(), &all[0]["tables"][0]["table"]), (1 + fates.len(), &"old.t".into()));
    for (commit, (statement, fate)) in all[1..].iter().zip(fates) {
        assert_eq!(commit["tables"][0][fate], true, "{statement}");
    }
    assert_eq!(definitions(&all[1]), [""; 0]);
    let dropper = format!("dropped by transaction {}", all[fates.len()]["xid"]);
    pgsluice(backup.data(), &format!("export -t new.t {wal}")).ends(2, &[&dropper]);

    server.sql("create database shop; drop database shop; create database shop");
    pgsluice(backup.data(), &format!("export -d shop -t t {wal}"))
        .ends(2, &["an earlier database shop was dropped"]);
}

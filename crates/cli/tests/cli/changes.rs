//! The changes to rows, judged by an audit trigger and by logical decoding.

mod later_work;
mod no_backup;
mod points;
mod undo;
mod workload;

use pgsluice_testkit::seeds;
use serde_json::Value;

use self::workload::Workload;
use crate::replay::{logging_server, wal_of};
use crate::*;

fn lines(ran: Ran) -> Vec<Value> {
    ran.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Runs statements in one transaction, and returns its XID.
fn commit(server: &Server, statements: &str) -> String {
    let printed = server.sql(&format!("begin; {statements}; select pg_current_xact_id(); commit"));
    printed.lines().last().unwrap().to_owned()
}

/// As a snapshot of its volume would be.
fn snapshot(server: &Server) -> Server {
    let copy = server.copy();
    std::fs::remove_file(copy.data().join("postmaster.pid")).unwrap();
    copy
}

/// XID, kind, and the old and new row. A trigger sees a move as a delete and an insert.
fn as_audited(changes: &[Value]) -> Vec<String> {
    let of = |change: &Value| {
        let [xid, table, kind, old, new] =
            ["xid", "table", "kind", "old", "new"].map(|it| &change[it]);
        match (table.as_str().unwrap(), kind.as_str().unwrap()) {
            ("public.audit", _) => vec![],
            ("public.parts", "update") => {
                vec![format!("{xid} delete {old} null"), format!("{xid} insert null {new}")]
            }
            (_, kind) => vec![format!("{xid} {kind} {old} {new}")],
        }
    };
    changes.iter().flat_map(of).collect()
}

#[track_caller]
fn assert_audited(changes: &[Value], audit: &[Value]) {
    let [mut ours, mut theirs] = [changes, audit].map(as_audited);
    let [our_commits, their_commits] = [&ours, &theirs].map(|lines| {
        let mut xids =
            Vec::from_iter(lines.iter().map(|line| line.split(' ').next().unwrap().to_owned()));
        xids.dedup();
        xids
    });
    // Within a statement, triggers run after all its rows are changed.
    [&mut ours, &mut theirs].into_iter().for_each(|lines| lines.sort());
    assert_same(ours.join("\n").as_bytes(), theirs.join("\n").as_bytes(), "the list of changes");
    assert_eq!(our_commits, their_commits);
}

fn changes_are_those_that_a_trigger_saw(postgres: &Postgres) {
    for seed in seeds(0..1) {
        let mut server =
            logging_server(postgres, &["wal_compression=on", "track_commit_timestamp=on"]);
        let mut workload = Workload::new(&server, seed + u64::from(postgres.version), true);
        workload.run(&server, 50);
        let backup = server.base_backup("");
        workload.run(&server, 50);
        let audit = server.sql("select row_to_json(a) from audit a order by pg_xact_commit_timestamp(xid::text::xid), id");
        let audit =
            Vec::from_iter(audit.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
        assert!(audit.len() > 1000);

        let words = format!("changes --format jsonl --wal-dir {}", wal_of(&server).display());
        let changes = lines(pgsluice(backup.data(), &words));
        assert_audited(&changes, &audit);
        let xid = &audit[audit.len() / 3]["xid"];
        let one = lines(pgsluice(backup.data(), &format!("{words} --xid {xid}")));
        assert_eq!(one, Vec::from_iter(changes.iter().filter(|it| it["xid"] == *xid).cloned()));
        let time = server.sql(&format!("select to_json(pg_xact_commit_timestamp('{xid}'))"));
        assert_eq!(one[0]["time"].to_string(), time);

        // All that was deleted is gone from the files, and the WAL alone has it.
        server.sql("vacuum");
        server.stop();
        let words = "changes --format jsonl --pool-size 1MB";
        assert_audited(&lines(pgsluice(server.data(), words)), &audit);
    }
}

fn changes_come_in_the_order_of_logical_decoding(postgres: &Postgres) {
    let mut server = logging_server(postgres, &["wal_level=logical"]);
    server.sql("select pg_create_logical_replication_slot('judge', 'test_decoding')");
    let mut workload = Workload::new(&server, 100 + u64::from(postgres.version), true);
    workload.run(&server, 60);
    let theirs = server.sql(
        r"select xid || ' ' || lower(m[2]) || ' ' || substring(data from ' id\[integer\]:(-?\d+)')
            from pg_logical_slot_get_changes('judge', null, null),
                regexp_match(data, '^table public\.(\w+): (INSERT|UPDATE|DELETE):') m
            where m[1] <> 'audit'",
    );
    server.stop();
    let of = |change: &Value| {
        let line =
            |kind: &str, side: &str| format!("{} {kind} {}", change["xid"], change[side]["id"]);
        match (change["table"].as_str().unwrap(), change["kind"].as_str().unwrap()) {
            ("public.audit", _) | (_, "truncate") => vec![],
            ("public.parts", "update") => vec![line("delete", "old"), line("insert", "new")],
            (_, kind) => vec![line(kind, if kind == "insert" { "new" } else { "old" })],
        }
    };
    let ours = Vec::from_iter(
        lines(pgsluice(server.data(), "changes --format jsonl")).iter().flat_map(of),
    );
    assert_same(ours.join("\n").as_bytes(), theirs.as_bytes(), "the order of changes");
}

#[test]
fn what_is_gone_is_read_as_it_was_and_comes_with_a_command() {
    let server = logging_server(&Postgres::newest(), &[]);
    server.sql(
        "create database rescue; create schema s; create type s.mood as enum ('sad', 'glad');
        create table s.t (id int, mood s.mood); create table kept as select 1 as id",
    );
    let backup = server.base_backup("");
    server.sql("insert into s.t values (1, 'glad'); alter table s.t rename to \"it's\"");
    let xid = commit(&server, "delete from s.\"it's\"; drop schema s cascade; truncate kept");
    let aborted = server.sql(
        "begin; insert into kept values (2); select pg_current_xact_id(); rollback; checkpoint",
    );
    let words = format!("changes -d postgres --wal-dir {}", wal_of(&server).display());
    let changes = lines(pgsluice(backup.data(), &format!("{words} --format jsonl --xid {xid}")));
    let kinds = Vec::from_iter(
        changes.iter().map(|it| format!("{} {} {}", it["kind"], it["table"], it["old"])),
    );
    let expected = [
        r#""delete" "s.\"it's\"" {"id":1,"mood":"glad"}"#,
        r#""drop" "s.\"it's\"" null"#,
        r#""truncate" "public.kept" null"#,
    ];
    assert_eq!(kinds, expected);
    for change in &changes[1..] {
        follow_manual(
            &format!("{} | psql postgres", change["command"].as_str().unwrap()),
            server.scratch(),
            &server,
        );
    }
    assert_eq!(server.sql("table s.\"it's\"; table kept"), "1|glad\n1");

    let script = pgsluice(backup.data(), &format!("{words} --format sql --xid {xid}")).bytes();
    server.bytes("rescue", script);
    assert_eq!(
        server.bytes("rescue", "select old ->> 'mood' from pgsluice_changes where step = 1"),
        b"glad\n"
    );
    let file = server.scratch().join("changes.parquet");
    pgsluice_with(backup.data(), &format!("{words} --xid {xid} -o"), &[&file])
        .ends(0, &["listed 3 changes"]);
    assert!(std::fs::read(file).unwrap().ends_with(b"PAR1"));

    pgsluice(backup.data(), &format!("{words} --xid {aborted}")).ends(2, &["was rolled back"]);
    pgsluice(backup.data(), &format!("{words} --xid 99999"))
        .ends(2, &["has no commit in the WAL from"]);
    pgsluice(backup.data(), &format!("{words} -t kep")).ends(2, &["public.kept"]);
    pgsluice(server.data(), "changes -d postgres").ends(2, &["is running", "--wal-dir"]);
    let undo = words.replace("changes", "undo");
    let refused = pgsluice(backup.data(), &format!("{undo} --xid {xid}"))
        .ends(1, &["kept was truncated", "--salvage"]);
    assert!(refused.stdout.is_empty());
}

on_every_version!(
    changes_are_those_that_a_trigger_saw,
    changes_come_in_the_order_of_logical_decoding
);

//! A copy from after the mistake, and the little WAL that it has.

use super::*;
use crate::replay::segments_in;

#[test]
fn rows_that_cannot_be_rebuilt_are_named_and_the_others_are_right() {
    let mut server = logging_server(&Postgres::newest(), &[]);
    server.sql(
        "create table t (id int primary key, note text); create table still (like t);
        insert into t select n, md5(n::text) from generate_series(1, 1000) n; insert into still table t;
        checkpoint; select count(*) from still; update t set note = 'imaged' where id <= 500 and id % 50 = 0;
        select pg_switch_wal(); create table spacer ()",
    );
    let (first, rows) =
        (server.sql("select pg_walfile_name(pg_current_wal_lsn())"), server.sql("table still"));
    let xid =
        commit(&server, "delete from t where id in (1, 2, 700); delete from still where id > 3");
    server.sql("vacuum t");
    server.stop();
    let older =
        segments_in(&wal_of(&server)).into_iter().filter(|it| it.file_name().unwrap() < &*first);
    older.for_each(|segment| std::fs::remove_file(segment).unwrap());

    let phrases = ["public.t: the delete of row (0,1)", "2 changes could not be rebuilt"];
    let listed = pgsluice(server.data(), &format!("changes --xid {xid} -t t")).ends(1, &phrases);
    assert!(String::from_utf8(listed.stdout).unwrap().contains(r#"""id"":700"#));
    assert!(
        pgsluice(server.data(), &format!("undo --xid {xid}")).ends(1, &phrases).stdout.is_empty()
    );
    let script =
        pgsluice(server.data(), &format!("undo --xid {xid} --salvage")).ends(1, &phrases).stdout;
    pgsluice_with(server.data(), "query -c", &["select count(*) from table_changes('t')"])
        .ends(1, &["cannot be rebuilt"]);
    server.start();
    server.bytes("postgres", script);
    assert_eq!(server.sql("select count(*) from t"), "998");
    assert_eq!(server.sql("table still order by id"), rows);
}

#[test]
fn a_transaction_that_began_before_the_wal_is_not_taken_for_whole() {
    let mut server = logging_server(&Postgres::newest(), &[]);
    server.sql("create table t as select generate_series(1, 9) as n; create table u as table t");
    let xid = commit(
        &server,
        "delete from u where n = 1; select pg_switch_wal(); delete from t where n = 2",
    );
    let last = server.sql("select pg_walfile_name(pg_current_wal_lsn())");
    server.stop();
    let older =
        segments_in(&wal_of(&server)).into_iter().filter(|it| it.file_name().unwrap() < &*last);
    older.for_each(|segment| std::fs::remove_file(segment).unwrap());
    for tables in ["", "-t u"] {
        pgsluice(server.data(), &format!("undo --xid {xid} {tables}"))
            .ends(1, &["may have changed more rows before"]);
    }
}

#[test]
fn changes_that_the_wal_lacks_are_a_fault() {
    let settings = ["wal_level=minimal", "max_wal_senders=0"];
    let mut server = logging_server(&Postgres::newest(), &settings);
    server.sql("create table t as select 1 as n; select pg_switch_wal(); update t set n = 2");
    let lost = server.sql("select pg_walfile_name(pg_current_wal_lsn())");
    server.sql("select pg_switch_wal(); update t set n = 3");
    let since = server.sql("select to_json(now())").replace('"', "");
    server.sql("update t set n = 4");
    let xid = commit(&server, "create table u (n int); insert into u values (1)");
    server.stop();
    pgsluice(server.data(), &format!("changes --xid {xid}"))
        .ends(1, &["wal_level=minimal", "public.u"]);
    std::fs::remove_file(wal_of(&server).join(lost)).unwrap();
    pgsluice(server.data(), "changes").ends(1, &["is missing or damaged"]);
    pgsluice(server.data(), &format!("changes -t t --since {since}")).ends(0, &["listed 1 change"]);
}

fn dead_rows_are_those_that_the_server_had(postgres: &Postgres) {
    let mut server = Server::new(postgres);
    server.sql(
            "create table t (id int, gone int, doc text); create table kid (more int) inherits (t);
            insert into t select n, n, (select string_agg(md5(n || '.' || m), '') from generate_series(1, n * 30) m) from generate_series(1, 20) n;
            insert into kid values (21, 0, 'k', 0); alter table t drop gone;
            begin; insert into t values (99); rollback; begin; delete from t where id = 3; rollback",
        );
    let theirs = server.sql(
            "begin; copy (select xmin, pg_current_xact_id() as xmax, ctid, * from t where id % 2 = 1 and id <> 3) to stdout (format csv, header);
            delete from t where id % 2 = 1 and id > 5; update t set doc = '' where id in (1, 5); commit",
        );
    server.stop();
    assert_same(
        pgsluice(server.data(), "export -t t --deleted").text().trim_end().as_bytes(),
        theirs.as_bytes(),
        "the dead rows",
    );
    pgsluice(server.data(), "export -t t --deleted --format sql").ends(2, &["xmin"]);

    server.start();
    let toast = server.sql("select reltoastrelid::regclass from pg_class where relname = 't'");
    server.sql(&format!("vacuum {toast}"));
    server.stop();
    pgsluice(server.data(), "export -t t --deleted")
        .ends(1, &["vacuum has removed TOAST value", "--salvage"]);
    let salvaged =
        pgsluice(server.data(), "export -t t --deleted --salvage").ends(1, &["the value is null"]);
    assert_eq!(salvaged.stdout.split(|byte| *byte == b'\n').count(), theirs.lines().count() + 1);
}

on_every_version!(dead_rows_are_those_that_the_server_had);

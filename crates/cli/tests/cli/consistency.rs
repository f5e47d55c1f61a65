//! From where on a copy is consistent, and how far its WAL can be trusted.

use pgsluice_testkit::run;

use crate::replay::{logging_server, wal_of};
use crate::*;

const ROWS: &str = "copy t to stdout";
const EXPORT: &str = "export -t t --format copy";

fn with_wal_of(source: &Server, server: &Server, more: &str) -> Ran {
    pgsluice_with(source.data(), &format!("{EXPORT} {more} --wal-dir"), &[wal_of(server)])
}

#[test]
fn wal_of_the_minimal_level_is_trusted_only_as_far_as_the_files_have_seen_it() {
    let minimal = ["wal_level=minimal", "max_wal_senders=0", "wal_skip_threshold=0"];
    let mut server = logging_server(&Postgres::newest(), &minimal);
    server.sql("create table t as select 1 as n; checkpoint; begin; truncate t; insert into t values (2); commit");
    let (snapshot, before) = (server.copy(), server.bytes("postgres", ROWS));
    server.stop();
    let cold = server.copy();
    let mut raised = server.copy();
    server.start();
    let xid = server
        .sql("begin; truncate t; insert into t values (3); select pg_current_xact_id(); commit");
    assert_eq!(pgsluice(snapshot.data(), EXPORT).bytes(), before);
    for copy in [&cold, &snapshot] {
        let stop = format!("--before-xid {xid}");
        with_wal_of(copy, &server, "").ends(1, &["wal_level=minimal", &stop]);
        assert_eq!(with_wal_of(copy, &server, &stop).bytes(), before);
    }

    raised.settings.push("wal_level=replica".into());
    raised.start();
    raised.sql("begin; truncate t; insert into t values (4); commit");
    assert_eq!(with_wal_of(&cold, &raised, "").bytes(), raised.bytes("postgres", ROWS));
}

#[test]
fn a_delayed_standby_names_the_option_that_keeps_its_rows() {
    let primary = logging_server(&Postgres::newest(), &[]);
    primary.sql("create table t as select generate_series(1, 100) as n");
    let mut standby = primary.base_backup("--write-recovery-conf");
    standby.settings.push("recovery_min_apply_delay=1h".into());
    standby.start();
    let xid = primary.sql("begin; delete from t where n > 10; select pg_current_xact_id(); commit");
    let end = primary.sql("select pg_current_wal_flush_lsn()");
    standby.wait_for(&format!("select pg_last_wal_receive_lsn() >= '{end}'"));
    let (kept, snapshot) = (standby.bytes("postgres", ROWS), standby.copy());
    standby.stop();
    let stop = format!("--before-xid {xid}");
    for source in [&standby, &snapshot] {
        let all = pgsluice(source.data(), EXPORT).ends(0, &["recovery_min_apply_delay", &stop]);
        assert_eq!(all.stdout, primary.bytes("postgres", ROWS));
        assert_eq!(pgsluice(source.data(), &format!("{EXPORT} {stop}")).bytes(), kept);
    }
}

#[test]
fn a_snapshot_taken_during_an_exclusive_backup_is_a_crashed_cluster() {
    let Some(postgres) = Postgres::of_version(14) else { return };
    let server = logging_server(&postgres, &[]);
    server.sql("create table t as select 1 as n; select pg_start_backup('x', true); insert into t values (2)");
    let (snapshot, mut started) = (server.copy(), server.copy());
    std::fs::remove_file(started.data().join("postmaster.pid")).unwrap();
    started.start();
    let ours = pgsluice(snapshot.data(), EXPORT).ends(0, &["snapshot of one instant"]);
    assert_eq!(ours.stdout, started.bytes("postgres", ROWS));

    started.sql("checkpoint; insert into t values (3)");
    let control = run(postgres.command("pg_controldata").arg(started.data()));
    let start = String::from_utf8(control).unwrap();
    assert!(start.lines().any(|line| line.starts_with("Backup start") && !line.ends_with(" 0/0")));
    assert_eq!(pgsluice(started.copy().data(), EXPORT).bytes(), started.bytes("postgres", ROWS));

    server.sql("insert into t values (4)");
    let (theirs, xid) =
        (server.bytes("postgres", ROWS), server.sql("insert into t values (5) returning xmin"));
    let stop = format!("--before-xid {xid}");
    assert_eq!(with_wal_of(&snapshot, &server, &stop).bytes(), theirs);
    pgsluice(snapshot.data(), "verify").ends(0, &[]);
    pgsluice_with(snapshot.data(), "verify --wal-dir", &[wal_of(&server)]).ends(1, &[]);
    server.sql("select pg_stop_backup()");
    with_wal_of(&snapshot, &server, &stop).ends(2, &["before the files are consistent"]);
}

fn a_dropped_database_is_read_as_it_was_before(postgres: &Postgres) {
    let server = logging_server(postgres, &[]);
    server.sql("create database shop");
    server.bytes("shop", "create table t as select generate_series(1, 1000) as n");
    let backup = server.base_backup("");
    server.bytes("shop", "delete from t where n % 3 = 0; create table late as select 1 as n");
    let (theirs, time) =
        (Judgement::of(&server, "shop"), server.sql("select to_json(now()) #>> '{}'"));
    let xid = server.sql("select pg_snapshot_xmax(pg_current_snapshot()); drop database shop");
    let wal = format!("--wal-dir {}", wal_of(&server).display());
    theirs.check(backup.data(), &format!("{wal} --before-xid {xid}"));
    theirs.check(backup.data(), &format!("{wal} --until-time {time}"));
    pgsluice(backup.data(), &format!("ls -d shop {wal}"))
        .ends(2, &["shop was dropped", &format!("--before-xid {xid}")]);
}

on_every_version!(a_dropped_database_is_read_as_it_was_before);

/// So many tables take turns that each record is a span of its own, until spans are joined.
/// With no checksums or page images, the spans on both sides of the truncation are near enough for that.
#[test]
fn a_truncation_holds_however_many_records_follow_it() {
    let mut server = Server::init(&Postgres::newest(), false, &[]);
    server.settings.extend(["max_wal_size=10GB", "full_page_writes=off"].map(String::from));
    server.start();
    let inserts: String = (0..45).map(|n| format!("insert into turn{n} values (n);")).collect();
    server.sql(&format!(
        "select format('create table turn%s (n int)', n) from generate_series(0, 44) n \\gexec
        create table t (n int, pad text) with (fillfactor = 10); checkpoint;
        insert into t select n, repeat('x', 500) from generate_series(1, 4300) n;
        delete from t where n > 10; vacuum t; insert into t values (0, 'after');
        do $$ begin for n in 1..24500 loop {inserts} end loop; end $$"
    ));
    let theirs = server.bytes("postgres", ROWS);
    server.crash();
    assert_eq!(pgsluice(server.data(), EXPORT).bytes(), theirs);
}

#[test]
fn a_backup_of_a_restored_standby_is_not_accused() {
    let primary = logging_server(&Postgres::newest(), &[]);
    primary.sql("create table t (n int); create unlogged table cache as select 1 as n");
    let mut restored = primary.base_backup("--write-recovery-conf");
    restored.start();
    let of_standby = restored.base_backup("");
    primary.sql("insert into t values (1)");
    assert!(!with_wal_of(&of_standby, &primary, "").ends(0, &[]).stderr.contains("warning"));
    pgsluice(of_standby.data(), "export -t cache").ends(0, &["unlogged, and so empty"]);

    // It still has the manifest that it was made with.
    run(&mut restored.pg_ctl("promote"));
    let mut session = restored.session("postgres");
    session.run("select pg_backup_start('x', true)");
    let copy = restored.copy();
    std::fs::write(
        copy.data().join("backup_label"),
        session.run("select labelfile from pg_backup_stop()"),
    )
    .unwrap();
    pgsluice_with(copy.data(), "verify --wal-dir", &[wal_of(&restored)]).ends(0, &[]);
}

#[test]
fn a_table_with_spare_pages_is_read_though_its_index_is_out_of_reach() {
    let primary = logging_server(&Postgres::newest(), &[]);
    let far = primary.scratch().join("far");
    std::fs::create_dir(&far).unwrap();
    pgsluice_testkit::give_to_server(&far);
    primary.sql(&format!(
        "create tablespace far location '{}'; create table loaded (n int primary key using index tablespace far);
        copy loaded from program 'seq 20000'; checkpoint",
        far.display()
    ));
    let ours = pgsluice(primary.copy().data(), "export -t loaded --format copy").bytes();
    assert_same(&ours, &primary.bytes("postgres", "copy loaded to stdout"), "without its index");
}

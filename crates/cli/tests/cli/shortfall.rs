//! A file with fewer pages than `pg_class` counts is suspect, unless PostgreSQL makes it so.

use crate::*;

const WARNING: &str = "its files may be incomplete";
const SHORT: &str = "select string_agg(relname, ' ' order by relname) from pg_class
    where relpages > pg_relation_size(oid) / 8192";

#[track_caller]
fn assert_whole(source: &Path, options: &str, table: &str, rows: &[u8]) {
    let ran = pgsluice(source, &format!("export --format copy -t {table} {options}"));
    assert!(!ran.stderr.contains(WARNING), "{}", ran.stderr);
    assert_same(&ran.bytes(), rows, table);
}

fn cut_last_page(file: &Path) {
    patch(file, |bytes| bytes.truncate(bytes.len() - 8192));
}

fn spare_pages_that_the_wal_lacks_are_no_loss(postgres: &Postgres) {
    let mut server = Server::new(postgres);
    server.sql(
        "create table copied (n int); create table older as select generate_series(1, 900);
         create table vacuumed as table older; vacuum vacuumed; analyze older",
    );
    let mut backup = server.base_backup("");
    server.sql(
        "copy copied from program 'seq 30000';
         create materialized view view as select generate_series(1, 30000);
         analyze copied, view; select pg_switch_wal()",
    );
    let rows = server.bytes("postgres", "copy copied to stdout");
    let [older, vacuumed] = ["older", "vacuumed"].map(|table| {
        backup.data().join(server.file_of(table).strip_prefix(server.data()).unwrap())
    });
    server.crash();
    let wal = server.data().join("pg_wal");
    let wal_dir = format!("--wal-dir {}", wal.display());
    for table in ["copied", "view"] {
        assert_whole(backup.data(), &wal_dir, table, &rows);
    }
    cut_last_page(&older);
    pgsluice(backup.data(), &format!("export -t older {wal_dir}")).ends(0, &[WARNING]);

    // A server that replays the same WAL is left without those pages too.
    std::fs::remove_dir_all(backup.data().join("pg_wal")).unwrap();
    pgsluice_testkit::copy_folder(&wal, &backup.data().join("pg_wal"));
    backup.start();
    assert_eq!(
        backup.sql(SHORT),
        if postgres.version >= 16 { "copied older view" } else { "older" }
    );
    backup.stop();
    for table in ["copied", "view"] {
        assert_whole(backup.data(), "", table, &rows);
    }
    cut_last_page(&vacuumed);
    pgsluice(backup.data(), "export -t vacuumed").ends(0, &[WARNING]);
}

on_every_version!(spare_pages_that_the_wal_lacks_are_no_loss);

#[test]
fn a_rewritten_pg_class_keeps_its_old_count() {
    let mut server = Server::new(&Postgres::newest());
    server.sql(
        "select format('create table t%s ()', n) from generate_series(1, 400) n \\gexec
         analyze pg_class;
         select format('drop table t%s', n) from generate_series(1, 400) n \\gexec
         vacuum full pg_class",
    );
    assert_eq!(server.sql(SHORT), "pg_class");
    server.stop();
    let ran = pgsluice(server.data(), "export -t pg_class --raw-type aclitem").ends(0, &[]);
    assert!(!ran.stderr.contains(WARNING), "{}", ran.stderr);
}

#[test]
fn replay_may_end_between_a_truncation_and_the_new_count() {
    let mut server = Server::new(&Postgres::newest());
    server.sql(
        "create extension pg_walinspect; create table t as select generate_series(1, 50000) as n; analyze t",
    );
    let backup = server.base_backup("");
    let start = server.sql("select pg_current_wal_insert_lsn()");
    server.sql("delete from t where n > 10; vacuum t; create table flushes ()");
    let truncation = server.sql(&format!(
        "select start_lsn from pg_get_wal_records_info('{start}', pg_current_wal_flush_lsn())
         where record_type = 'TRUNCATE'"
    ));
    let rows = server.bytes("postgres", "copy t to stdout");
    server.crash();
    let wal = server.data().join("pg_wal");
    let options = format!("--wal-dir {} --until-lsn {truncation}", wal.display());
    assert_whole(backup.data(), &options, "t", &rows);
}

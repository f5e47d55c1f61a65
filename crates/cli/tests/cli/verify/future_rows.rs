//! Rows whose transactions the control file has not yet handed out, as after `pg_resetwal`.

use pgsluice_testkit::{give_to_server, run};

use crate::verify::{assert_found, assert_sound};
use crate::*;

fn reset_wal(server: &Server, options: &str) {
    run(server.postgres.command("pg_resetwal").args(options.split(' ')).arg(server.data()));
}

fn hinted_rows_from_the_future_are_refused(postgres: &Postgres) {
    let mut server = Server::new(postgres);
    server.sql(
        "create extension amcheck; create table born as select generate_series(1, 100) n;
        create table gone as table born; create table locked as table born; create table calm as table born;
        create table shared as select 1 k, 1 n; create table frozen (n int); vacuum analyze",
    );
    let next = server.sql("select txid_current() + 1");
    server.sql(
        "insert into born values (101); delete from gone where n = 7; select from locked where n = 7 for update;
        insert into frozen values (1); select from born, gone limit 20000",
    );
    let mut locker = server.session("postgres");
    locker.run("begin; select from shared for key share");
    server.sql("update shared set n = 2");
    locker.run("commit");
    server.sql("vacuum freeze frozen");
    let committed = ["born", "gone"]
        .map(|table| (table, server.bytes("postgres", format!("copy {table} to stdout"))));
    server.stop();
    assert_sound(server.data(), "-d postgres");
    reset_wal(&server, &format!("-x {next} -m 1,1"));
    let mut judge = server.copy();
    judge.start();
    // amcheck does not look at who locked a row.
    assert_eq!(
        judge.sql(&format!("select xmax::text::int >= {next} from locked where n = 7")),
        "t"
    );
    let is_accused = |table: &str| {
        let count = format!("select count(*) from verify_heapam('{table}')");
        judge.try_script("postgres", count.as_bytes()) != Ok(b"0\n".into())
    };
    for (table, place) in
        [("born", "(0,101)"), ("gone", "(0,7)"), ("locked", "(0,7)"), ("shared", "multixact 1")]
    {
        assert!(is_accused(table) || table == "locked", "{table}");
        assert_found(server.data(), &format!("-t {table}"), place);
    }
    for (table, theirs) in committed {
        let (export, phrases) =
            (format!("export -t {table} --format copy"), [table, "lies in the future"]);
        pgsluice(server.data(), &export).ends(1, &phrases).ends(1, &["pg_resetwal"]);
        sql::query(server.data(), "", &format!("select count(*) from {table}")).ends(1, &phrases);
        let salvaged =
            pgsluice(server.data(), &format!("{export} --salvage")).ends(1, &phrases[1..]);
        assert_same(&salvaged.stdout, &theirs, table);
    }
    pgsluice(server.data(), "export -t shared").ends(1, &["multixact 1 lies in the future"]);
    for table in ["calm", "frozen"] {
        assert!(!is_accused(table), "{table}");
        assert_sound(server.data(), &format!("-t {table}"));
        let ours = pgsluice(server.data(), &format!("export -t {table} --format copy")).bytes();
        assert_same(&ours, &judge.bytes("postgres", format!("copy {table} to stdout")), table);
    }
}
on_every_version!(hinted_rows_from_the_future_are_refused);

#[test]
fn neither_frozen_rows_nor_wrapped_counters_are_accused() {
    let mut server = Server::new(&Postgres::newest());
    server.sql("create table t as select generate_series(1, 100) n; alter database template0 allow_connections on");
    for database in ["template0", "template1", "postgres"] {
        server.bytes(database, "vacuum freeze");
    }
    server.stop();
    reset_wal(&server, "-x 4294967196 -u 4294967000");
    let segment = server.data().join("pg_xact/0FFF");
    std::fs::write(&segment, vec![0; 32 * 8192]).unwrap();
    give_to_server(&segment);
    // The frozen rows' transactions now look like coming ones, and then like recent ones.
    for _ in 0..2 {
        server.start();
        server.sql(
            &"insert into t values (0); delete from t where n = (select max(n) from t);".repeat(40),
        );
        let theirs = server.bytes("postgres", "copy t to stdout");
        server.stop();
        assert_same(&pgsluice(server.data(), "export -t t --format copy").bytes(), &theirs, "t");
        assert_sound(server.data(), "--indexes");
    }
}

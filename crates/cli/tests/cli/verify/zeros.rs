//! Pages that are all zeros: damage where something contradicts them, and nothing where a server left them.

use pgsluice_testkit::Session;

use crate::replay::logging_server;
use crate::verify::{TABLES, assert_found, assert_sound, toast_file};
use crate::*;

const PAGE: usize = 8192;

/// Zeroes the pages for the time of `check`. The range is cut to the file's size.
fn with_zeros(file: &Path, pages: std::ops::Range<usize>, check: impl FnOnce()) {
    let before = std::fs::read(file).unwrap();
    let end = before.len().min(pages.end.saturating_mul(PAGE));
    patch(file, |bytes| bytes[pages.start * PAGE..end].fill(0));
    check();
    std::fs::write(file, before).unwrap();
}

fn zero_pages_in(file: &Path) -> usize {
    std::fs::read(file).unwrap().chunks(PAGE).filter(|page| *page == [0; PAGE]).count()
}

fn each_witness_contradicts_the_zeros_of_a_table(postgres: &Postgres) {
    let mut server = Server::new(postgres);
    server.sql(
        "create table vacuumed as select generate_series(1, 3000) n; vacuum vacuumed;
        create table analyzed as table vacuumed; analyze analyzed;
        create table indexed (n int primary key); insert into indexed table vacuumed;
        create table unknown as table vacuumed; create sequence counter",
    );
    let cases = [
        ("vacuumed", 0..usize::MAX, "the visibility map"),
        ("vacuumed", 3..5, "the visibility map"),
        ("analyzed", 0..usize::MAX, "about 3000 rows"),
        ("indexed", 0..usize::MAX, "an index has entries"),
        ("indexed", 3..4, "an index has entries"),
    ];
    let cases = cases.map(|(table, pages, witness)| {
        let rest =
            format!("(ctid::text::point)[0] not between {} and {}", pages.start, pages.end - 1);
        let rest = server
            .bytes("postgres", format!("copy (select * from {table} where {rest}) to stdout"));
        (server.file_of(table), table, pages, witness, rest)
    });
    let [indexed, unknown, counter] =
        ["indexed", "unknown", "counter"].map(|it| server.file_of(it));
    server.stop();
    for (file, table, pages, witness, rest) in cases {
        let place = format!("block {} in {}", pages.start, file.display());
        with_zeros(&file, pages, || {
            let phrases = [table, &place, "all zeros", witness];
            let export = format!("export -t {table} --format copy");
            pgsluice(server.data(), &export).ends(1, &phrases);
            sql::query(server.data(), "", &format!("select sum(n) from {table}")).ends(1, &phrases);
            let salvaged =
                pgsluice(server.data(), &format!("{export} --salvage")).ends(1, &phrases);
            assert_same(&salvaged.stdout, &rest, table);
            assert_eq!(salvaged.stderr.matches("all zeros").count(), 1);
            for options in ["-d postgres", "--checksums-only"] {
                assert_found(server.data(), options, witness);
            }
        });
    }
    with_zeros(&indexed, 13..14, || {
        assert_found(server.data(), "-t indexed", "an index has entries");
        pgsluice(server.data(), "export -t indexed").ends(1, &["an index has entries"]);
        pgsluice(server.data(), "export --index indexed_pkey").ends(1, &["(13,1)", "all zeros"]);
    });
    with_zeros(&counter, 0..1, || assert_found(server.data(), "-t counter", "all zeros"));
    with_zeros(&unknown, 0..usize::MAX, || {
        pgsluice(server.data(), "export -t unknown").ends(0, &["warning", "nothing but zeros"]);
    });
}
on_every_version!(each_witness_contradicts_the_zeros_of_a_table);

fn no_catalog_may_be_zeros(postgres: &Postgres) {
    let mut server = Server::new(postgres);
    server.sql(
        "create type mood as enum ('sad'); create table parted (n int primary key, m mood) partition by range (n);
        create table part partition of parted default; insert into parted values (1, 'sad')",
    );
    let names = "pg_database pg_class pg_attribute pg_type pg_namespace pg_inherits pg_enum pg_am";
    let files: Vec<_> = names.split(' ').map(|name| (name, server.file_of(name))).collect();
    let page_of_part =
        server.sql("select (ctid::text::point)[0] from pg_class where relname = 'part'");
    let [classes, by_oid, procedures] =
        ["pg_class", "pg_class_oid_index", "pg_proc"].map(|it| server.file_of(it));
    server.stop();
    for (name, file) in &files {
        with_zeros(file, 0..usize::MAX, || {
            let export = pgsluice(server.data(), "export -t parted");
            // A heap's method is known by its OID.
            if *name == "pg_am" {
                export.ends(0, &[])
            } else {
                export.ends(1, &[name, "all zeros"])
            };
            assert_found(server.data(), "", &file.display().to_string());
            assert_found(server.data(), "--checksums-only", &file.display().to_string());
        });
    }
    with_zeros(&procedures, 0..usize::MAX, || assert_found(server.data(), "", "pg_proc"));
    let page: usize = page_of_part.parse().unwrap();
    with_zeros(&classes, page..page + 1, || {
        let refused = || {
            drop(pgsluice(server.data(), "export --format sql").ends(1, &["pg_class", "all zeros"]))
        };
        refused();
        with_zeros(&by_oid, 0..usize::MAX, refused);
    });
    std::fs::write(&classes, "").unwrap();
    assert_found(server.data(), "", "no row is left");
}
on_every_version!(no_catalog_may_be_zeros);

#[test]
fn indexes_and_toast_may_not_be_zeros_nor_a_vacuumed_table_short() {
    let mut server = Server::new(&Postgres::newest());
    server.sql(&format!(
        "{TABLES} create table small as select 1 n; create index lone on small (n);
        create index hashed on small using hash (n); create index ranged on small using brin (n);
        vacuum plain; create extension amcheck"
    ));
    let [plain, tree, lone, hashed, ranged] =
        ["plain", "plain_pkey", "lone", "hashed", "ranged"].map(|it| server.file_of(it));
    let [chunks, finder] = [false, true].map(|is_index| toast_file(&server, is_index));
    server.stop();
    for file in [&tree, &lone, &hashed, &ranged, &chunks, &finder] {
        with_zeros(file, 0..usize::MAX, || {
            for options in ["-d postgres", "--checksums-only"] {
                assert_found(server.data(), options, &file.display().to_string());
            }
        });
    }
    with_zeros(&lone, 1..2, || {
        assert_found(server.data(), "-t small", "a link from above");
        let mut judge = server.copy();
        judge.start();
        assert!(judge.try_script("postgres", b"select bt_index_check('lone')").is_err());
    });
    std::fs::write(&lone, "").unwrap();
    assert_found(server.data(), "-t small", "at least its meta page");
    patch(&plain, |bytes| bytes.truncate(5 * PAGE));
    assert_found(server.data(), "-t plain", "the file ends before it");
}

fn zeros_in_the_transaction_logs_are_damage(postgres: &Postgres) {
    let mut server = Server::new(postgres);
    server.sql(
        "create table hinted as select generate_series(1, 100) n; select count(*) from hinted;
        create table unhinted (n int); insert into unhinted select generate_series(1, 100);
        create table shared as select 1 k, 1 n",
    );
    let mut locker = server.session("postgres");
    locker.run("begin; select from shared for key share");
    server.sql("update shared set n = 2");
    locker.run("commit");
    server.stop();
    let mut judge = server.copy();
    judge.start();
    let theirs = judge.bytes("postgres", "copy unhinted to stdout");
    with_zeros(&server.data().join("pg_xact/0000"), 0..usize::MAX, || {
        let (export, phrases) = ("export -t unhinted --format copy", ["pg_xact/0000", "zeros"]);
        pgsluice(server.data(), export).ends(1, &phrases);
        let salvaged = pgsluice(server.data(), &format!("{export} --salvage")).ends(1, &phrases);
        assert_same(&salvaged.stdout, &theirs, "unhinted");
        assert_found(server.data(), "-t hinted", "pg_xact/0000");
    });
    for name in ["offsets", "members"] {
        with_zeros(&server.data().join(format!("pg_multixact/{name}/0000")), 0..usize::MAX, || {
            pgsluice(server.data(), "export -t shared").ends(1, &["pg_multixact"]);
            assert_found(server.data(), "-t shared", "pg_multixact");
        });
    }
    let xid: usize = judge.sql("select xmin from hinted limit 1").parse().unwrap();
    patch(&server.data().join("pg_xact/0000"), |bytes| bytes[xid / 4] = 0);
    assert_found(server.data(), "-t hinted", &format!("transaction {xid} committed"));
}
on_every_version!(zeros_in_the_transaction_logs_are_damage);

/// Leaves a transaction open that has extended `loaded`, and whose WAL is not written.
fn begin_load(server: &Server) -> Session {
    let mut session = server.session("postgres");
    session.run("begin; insert into loaded select generate_series(-2000, -1)");
    session
}

fn the_zeros_that_a_server_leaves_are_no_damage(postgres: &Postgres) {
    let settings = [
        "shared_buffers=32MB",
        "wal_buffers=16MB",
        "wal_writer_delay=10s",
        "bgwriter_lru_maxpages=0",
    ];
    let mut server = logging_server(postgres, &settings);
    server.sql(
        "create table loaded (n int primary key); copy loaded from program 'seq 40000'; vacuum analyze loaded; checkpoint",
    );
    let file = server.file_of("loaded");
    let _load = begin_load(&server);
    server.crash();
    // Whether the load's WAL was lost is a matter of timing. This is what it leaves if it was.
    patch(&file, |bytes| bytes.resize(bytes.len() + 70 * PAGE, 0));
    let check = |server: &Server| {
        assert!(zero_pages_in(&file) > 0);
        let mut judge = server.copy();
        judge.start();
        let ours = pgsluice(server.data(), "export -t loaded --format copy").ends(0, &[]);
        assert!(!ours.stderr.contains("warning"), "{}", ours.stderr);
        assert_same(&ours.stdout, &judge.bytes("postgres", "copy loaded to stdout"), "loaded");
        assert_sound(server.data(), "--indexes -d postgres");
        assert_sound(server.data(), "--checksums-only");
    };
    check(&server);
    std::fs::remove_file(format!("{}_fsm", file.display())).unwrap();
    server.start();
    server.sql("insert into loaded select generate_series(50001, 51000); vacuum analyze loaded");
    server.stop();
    check(&server);
}
on_every_version!(the_zeros_that_a_server_leaves_are_no_damage);

#[test]
fn a_crash_among_many_subtransactions_leaves_a_blank_page_of_the_commit_log() {
    let mut server = Server::new(&Postgres::newest());
    server.sql("create table t as select 0 n");
    let mut session = server.session("postgres");
    session.run("begin; do $$ begin for n in 1..40000 loop begin insert into t values (n); exception when others then end; end loop; end $$");
    server.sql("checkpoint");
    server.crash();
    let mut judge = server.copy();
    judge.start();
    assert!(zero_pages_in(&server.data().join("pg_xact/0000")) > 0);
    let ours = pgsluice(server.data(), "export -t t --format copy").bytes();
    assert_same(&ours, &judge.bytes("postgres", "copy t to stdout"), "t");
    assert_sound(server.data(), "-d postgres");
}

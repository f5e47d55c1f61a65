use crate::*;

/// Leaves transactions in every state on the rows of a table `t`, with no hint bits set.
pub fn leave_every_kind_of_transaction(server: &Server) {
    server.sql(
        "create table t (id int primary key, v text);
         insert into t select n, 'first' from generate_series(1, 300) n;
         begin; insert into t values (1000, 'rolled back'); delete from t where id < 5; rollback;
         begin; update t set v = 'kept' where id = 5;
           savepoint a; update t set v = 'undone' where id in (5, 6); delete from t where id = 7; rollback to a;
           savepoint b; insert into t values (1001, 'released'); release b;
         commit;
         begin; savepoint a; insert into t values (1002, 'child of an abort'); release a; rollback;
         begin; insert into t values (1003, 'prepared'); delete from t where id = 8; prepare transaction 'left';
         begin; insert into t values (1004, 'prepared, committed'); prepare transaction 'yes'; commit prepared 'yes';
         begin; delete from t where id = 9; prepare transaction 'no'; rollback prepared 'no';
         insert into t values (10, 'conflict') on conflict do nothing;
         insert into t values (11, 'conflict') on conflict (id) do update set v = 'upserted';
         select from t where id between 12 and 15 for update; select from t where id between 14 and 17 for key share",
    );
    let (mut locker, mut writer) = (server.session("postgres"), server.session("postgres"));
    for id in 20..140 {
        locker.run("begin");
        locker.run(&format!("select from t where id = {id} for key share"));
        writer.run("begin");
        writer.run(&match id % 3 {
            0 => format!("select from t where id = {id} for share"),
            _ => format!("update t set v = 'under a lock' where id = {id}"),
        });
        writer.run(if id % 2 == 0 { "commit" } else { "rollback" });
        locker.run(if id % 5 == 0 { "rollback" } else { "commit" });
    }
    writer.run("begin");
    writer.run("update t set v = 'never finished' where id > 290");
}

fn only_committed_rows_exist(postgres: &Postgres) {
    let mut server = Server::new(postgres);
    leave_every_kind_of_transaction(&server);
    Judgement::stop_and_check(&mut server);
}

fn transaction_numbers_may_wrap_around(postgres: &Postgres) {
    let mut server = Server::new(postgres);
    server.sql("create table old as select generate_series(1, 100) as n; vacuum freeze");
    server.stop();
    let counters =
        ["-x", "4294967196", "-u", "4294967000", "-m", "4294967266,4294967266", "-O", "4294967200"];
    pgsluice_testkit::run(postgres.command("pg_resetwal").args(counters).arg(server.data()));
    for segment in ["pg_xact/0FFF", "pg_multixact/offsets/FFFF", "pg_multixact/members/14078"] {
        std::fs::write(server.data().join(segment), vec![0; 32 * 8192]).unwrap();
        pgsluice_testkit::give_to_server(&server.data().join(segment));
    }
    // What froze has no need of its log.
    std::fs::remove_file(server.data().join("pg_xact/0000")).unwrap();
    server.start();
    leave_every_kind_of_transaction(&server);
    assert_eq!(server.sql("select txid_current() >> 32"), "1");
    Judgement::stop_and_check(&mut server);
}

fn tables_keep_their_shape_through_changes(postgres: &Postgres) {
    let mut server = Server::new(postgres);
    server.sql(include_str!("data/shapes.sql"));
    if postgres.version >= 18 {
        server.sql("create table computed (a int, b int generated always as (a + 1) virtual, c text); insert into computed (a, c) values (1, 'x')");
    }
    let families = ["parted", "parted_low", "parent"]
        .map(|name| (name, server.bytes("postgres", format!("copy (table {name}) to stdout"))));
    Judgement::stop_and_check(&mut server);
    for (name, theirs) in families {
        assert_same(
            &pgsluice(server.data(), &format!("export --format copy -t {name}")).bytes(),
            &theirs,
            name,
        );
    }
    let folder = scratch_folder();
    let notes = [
        "views: public.a_view",
        "not populated: public.never_filled",
        "large objects (1)",
        "generated columns: ",
    ];
    pgsluice_with(server.data(), "export -o", &[folder.path()]).ends(0, &notes);
}

on_old_versions_too!(only_committed_rows_exist);
on_every_version!(transaction_numbers_may_wrap_around, tables_keep_their_shape_through_changes);

#[test]
fn what_is_no_heap_fails_by_name() {
    let server = stopped(
        "create foreign data wrapper nowhere; create server far foreign data wrapper nowhere;
         create table parted (n int) partition by list (n);
         create table near partition of parted for values in (1);
         create foreign table remote partition of parted for values in (2) server far;
         create foreign table alone (n int) server far;
         create view a_view as select 1;
         create access method columnar type table handler heap_tableam_handler;
         create table odd (n int) using columnar;
         update pg_am set amhandler = 'bthandler' where amname = 'columnar'",
    );
    pgsluice(server.data(), "export -t parted").ends(2, &["public.remote", "foreign table"]);
    pgsluice(server.data(), "export -t odd").ends(2, &["public.odd", "stored by columnar"]);
    pgsluice(server.data(), "export -t a_view").ends(2, &["view public.a_view", "stores no rows"]);
    let folder = scratch_folder();
    let summary =
        ["2 tables failed: public.odd, public.remote", "left out: foreign tables: public.alone"];
    pgsluice_with(server.data(), "export -o", &[folder.path()]).ends(1, &summary);
    assert_eq!(names_in(folder.path()), ["public.near.csv"]);
}

#[test]
fn any_threads_and_io_options_give_the_same_bytes() {
    let mut server = Server::new(&Postgres::newest());
    // Whole chunks of the table hold no row.
    server.sql(
        "create table wide as select n, repeat(md5(n::text), 20) as t from generate_series(1, 40000) n;
         delete from wide where n between 5000 and 20000 or n > 33000",
    );
    let theirs = server.bytes("postgres", "copy wide to stdout (format csv, header)");
    server.stop();
    for options in [
        "-j 1",
        "-j 2 --io-method worker",
        "-j 3 --io-method sync --os-cache bypass",
        "-j 64 --io-method io_uring --os-cache bypass",
        "-j 64 --pool-size 128kB",
        "--io-concurrency 0 --io-combine-limit 8kB --os-cache use",
    ] {
        assert_same(
            &pgsluice(server.data(), &format!("export -t wide {options}")).bytes(),
            &theirs,
            options,
        );
    }
}

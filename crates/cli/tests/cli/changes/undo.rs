//! After `undo`, every table is as in a database in which the mistake was never made.

use super::*;

const ALL_ROWS: &str = r"
    select format('select %L || t::text from only %s t order by 1', oid::regclass, oid::regclass)
    from pg_class where relkind = 'r' and oid >= 16384 order by oid::regclass::text \gexec";

const FAMILY: &str = "
    create table p (id int primary key, name text unique, n int);
    create table c (id int primary key, p int references p on delete cascade on update cascade, n int);
    create table g (c int references c on delete set null, n int);
    insert into p select n, 'p' || n, 0 from generate_series(1, 9) n;
    insert into c select n, n % 9 + 1, 0 from generate_series(1, 30) n;
    insert into g select n % 30 + 1, n from generate_series(1, 40) n";
const PARTS: &str = "
    create table t (id int, zone int, n int) partition by list (zone);
    create table t0 partition of t for values in (0); create table t1 partition of t for values in (1);
    insert into t select n, n % 2, 0 from generate_series(1, 20) n";
const BARE: &str = "create table t (n int, j json, at point);
    insert into t select n / 2, '{\"a\":  1}', '(1,0.1)' from generate_series(1, 12) n; insert into t values (null), (null)";

/// The tables, the mistakes apart by `|`, and the good work after them.
#[rustfmt::skip]
const CASES: [(&[&str], &str, &str); 31] = [
    (&[FAMILY], "update p set n = 7", "update p set name = upper(name); insert into p values (10)"),
    (&[FAMILY], "delete from p where id < 5", "insert into c values (31, 9)"),
    (&[FAMILY], "update p set id = id + 100 where id < 5", "update c set n = 1; update p set n = 2"),
    (&[FAMILY], "update p set id = id - 1; update c set n = 5", ""),
    (&[FAMILY], "update p set name = 'x' where id = 1; update p set name = 'p1' where id = 2; update p set name = 'p2' where id = 1", ""),
    (&[FAMILY], "update p set id = -id; update p set id = 10 + id", ""),
    (&[FAMILY], "delete from p; insert into p select n, 'p' || n, 1 from generate_series(1, 12) n; insert into c values (1, 12)", ""),
    (&[FAMILY], "delete from p where id = 1; update p set name = 'p1' where id = 2", ""),
    (&[FAMILY], "update p set n = 1 | update p set n = 2, name = null where id < 4 | delete from c where id < 9 | insert into c values (1, 1, 9)", ""),
    (&[FAMILY], "update p set n = 1; delete from c where id < 9", "vacuum full; alter table p rename n to m; alter table c add k int default 4; alter table c alter n type bigint"),
    (&[FAMILY], "savepoint a; update p set n = 1; release a; savepoint b; delete from p; rollback to b; insert into p values (20); update p set n = 3 where id = 20", ""),
    (&["create table t (id int primary key, up int references t, rank int unique deferrable); insert into t select n, nullif(n - 1, 0), n from generate_series(1, 9) n; update t set up = 9 where id = 1"], "update t set rank = 10 - rank | delete from t", ""),
    (&["create table a (id int primary key, b int); create table b (id int primary key, a int references a); alter table a add foreign key (b) references b deferrable initially deferred; begin; insert into a values (1, 1); insert into b values (1, 1); commit"], "delete from b; delete from a; insert into a values (2, 2); insert into b values (2, 2)", ""),
    (&["create table t (id int primary key, name text unique); insert into t values (1, 'a'), (2, 'b')"], "delete from t; insert into t values (1, 'b'), (2, 'a')", ""),
    (&["create table t (id int generated always as identity primary key, n int, twice int generated always as (2 * n) stored); insert into t (n) values (1), (2), (3)"], "delete from t where n = 1; update t set n = 9 where n = 2; update t set id = default where n = 3", ""),
    (&[BARE], "delete from t where ctid in ('(0,2)', '(0,13)')", "insert into t values (1, '{\"a\":  1}', '(1,0.1)')"),
    (&[BARE], "update t set n = n + 1 | update t set n = n + 1 where n > 3", "vacuum full t"),
    (&[BARE], "insert into t select * from t", "insert into t values (null)"),
    (&["create table t (); insert into t select from generate_series(1, 3)"], "delete from t where ctid = '(0,1)'", ""),
    (&[PARTS, "alter table t add primary key (id, zone)"], "update t set zone = 1 - zone where id < 9; delete from t where id > 15", "update t set n = 4 where id < 5"),
    (&[PARTS, "alter table t0 add primary key (id); alter table t1 add primary key (id)"], "update t set n = 1", "update t set id = id where id < 5"),
    (&[PARTS], "update t set zone = 1 - zone where id < 9", ""),
    (&["create table t (id int primary key, n int); create table kid () inherits (t); insert into t values (1, 0); insert into kid values (1, 0), (1, 0)"], "update t set n = 1", ""),
    (&["create table t (id int primary key, doc text, n int); insert into t select n, (select string_agg(md5(n || '.' || m), '') from generate_series(1, 500) m) from generate_series(1, 9) n"], "update t set n = 1; update t set doc = 'gone' where id < 4; delete from t where id > 7", "vacuum"),
    (&[r#"create domain must as text not null; create table "a 'b"("select" char(3) primary key, "x""$$" must, x xml, b bit(2), f float8, i interval, q tsquery, v varchar(2)[]); insert into "a 'b" values ('k', E'\\.\n\t\\N', '<?xml version="1.0"?><a/>', '01', 0.1 + 0.2::float8, '-1 day +2 h', 'a & b', '{x,NULL}'), ('l', '', null, null, 'NaN', null, null, null)"#], r#"update "a 'b" set "x""$$" = 'z', x = '<b/>', b = '10', f = 1, i = '0', q = 'c', v = null where f < 1; delete from "a 'b" where f > 1"#, ""),
    (&["create table t (code text not null, live bool, n int); create unique index on t (lower(code)) where live; insert into t values ('a', true), ('b', true)"], "update t set code = 'c' where code = 'b'; update t set code = 'B' where code = 'a'", ""),
    (&["create table t (who int, role text, primary key (who, role)); insert into t values (1, 'admin'), (2, 'admin')"], "update t set role = 'former'; insert into t values (1, 'admin')", ""),
    (&["create table t (id int primary key); insert into t values (3), (2), (1)"], "update t set id = id + 1; insert into t values (1)", ""),
    (&["create table a (id int primary key); create table b (a int references a on update cascade, n int, primary key (a, n)); create table c (id int, a int, n int, foreign key (a, n) references b on update cascade); insert into a values (1), (2); insert into b values (1, 3), (1, 2), (1, 1), (2, 9); insert into c select n, a, n from b"], "update a set id = 5 where id = 2; update b set n = n + 1 where a = 1", ""),
    (&["create table t (n int); insert into t values (1), (2), (3)"], "delete from t where n = 1; insert into t values (4)", "alter table t add id int not null default 0; create unique index on t (n, id); alter table t alter n set not null"),
    (&["create table t (n numeric(8, 2)); insert into t values (1), (2)"], "delete from t where n = 1", "alter table t alter n type numeric(10, 3)"),
];

/// What psql said, if it failed.
fn apply(server: &Server, source: &Path, xids: &[String], options: &str) -> Result<(), String> {
    let script =
        pgsluice(source, &format!("undo -d postgres --xid {} {options}", xids.join(","))).bytes();
    server.try_script("postgres", &script).map(drop)
}

#[track_caller]
fn assert_as_in_twin(server: &Server, what: &str) {
    assert_same(&server.bytes("postgres", ALL_ROWS), &server.bytes("twin", ALL_ROWS), what);
}

fn every_table_is_as_without_the_mistake(postgres: &Postgres) {
    let server = logging_server(postgres, &[]);
    server.sql("create database twin");
    let run = |number: usize, statements: &str| {
        let statements = statements.replace("vacuum full;", "vacuum full p, c, g;");
        ["postgres", "twin"]
            .map(|it| server.bytes(it, format!("set search_path = s{number}; {statements}")))
    };
    let mut mistakes = Vec::new();
    for (number, (tables, mistake, later)) in CASES.iter().enumerate() {
        run(number, &format!("create schema s{number}; {}", tables.join(";")));
        let commit = |statements: &str| {
            commit(&server, &format!("set search_path = s{number}; {statements}"))
        };
        mistakes.push(Vec::from_iter(mistake.split(" | ").map(commit)));
        run(number, later);
    }
    let copy = snapshot(&server);
    let mut scripts = Vec::new();
    for (xids, case) in mistakes.iter().zip(CASES) {
        let script =
            pgsluice(copy.data(), &format!("undo -d postgres --xid {}", xids.join(","))).bytes();
        server.try_script("postgres", &script).unwrap_or_else(|why| panic!("{}: {why}", case.1));
        scripts.push(script);
    }
    assert_as_in_twin(&server, "after one run, the database");
    scripts.iter().for_each(|script| drop(server.try_script("postgres", script)));
    assert_as_in_twin(&server, "after two runs, the database");
    if postgres.version == Postgres::newest().version {
        let copy = snapshot(&server);
        mistakes
            .iter()
            .for_each(|xids| apply(&server, copy.data(), xids, "--skip-conflicts").unwrap());
        assert_as_in_twin(&server, "after a script from later WAL, the database");
    }
}

fn seeded_mistakes_are_undone_together_and_one_by_one(postgres: &Postgres) {
    for seed in seeds(0..1) {
        let server = logging_server(postgres, &[]);
        let mut workload = Workload::new(&server, seed + u64::from(postgres.version), false);
        workload.run(&server, 20);
        for count in [1, 1, 6] {
            let before = server.sql(ALL_ROWS);
            let xids = Vec::from_iter((0..count).map(|_| commit(&server, &workload.statements())));
            server.sql("vacuum");
            apply(&server, snapshot(&server).data(), &xids, "").unwrap();
            assert_same(
                server.sql(ALL_ROWS).as_bytes(),
                before.as_bytes(),
                &format!("seed {seed}"),
            );
        }
    }
}

#[test]
fn conflicts_are_counted_and_commit_nothing_unless_skipped() {
    let server = logging_server(&Postgres::newest(), &[]);
    server.sql(FAMILY);
    let xid = commit(
        &server,
        "update p set n = 1 where id < 4; delete from p where id > 7; delete from c where id = 4; insert into p values (20), (21)",
    );
    server.sql("update p set n = 2 where id = 1; insert into p values (30, 'p9'); insert into c values (40, 20); delete from p where id = 5");
    let (copy, before) = (snapshot(&server), server.sql(ALL_ROWS));
    let said = apply(&server, copy.data(), std::slice::from_ref(&xid), "").unwrap_err();
    for phrase in [
        "row (1) of public.p: it was changed again since",
        "row (9) of public.p: a later row has its unique value",
        "row (20) of public.p: other rows refer to it",
        "row (8) of public.c: the row that it refers to is gone",
        "row (4) of public.c: the row that it refers to is gone",
        "nothing was changed",
    ] {
        assert!(said.contains(phrase), "{phrase}: {said}");
    }
    assert_eq!(server.sql(ALL_ROWS), before);
    apply(&server, copy.data(), &[xid], "--skip-conflicts").unwrap();
    let rows = server.sql("select string_agg(id || ':' || coalesce(n, -1), ' ' order by id) from p; select count(*) from c where p in (8, 20)");
    assert_eq!(rows, "1:2 2:0 3:0 4:0 6:0 7:0 8:0 20:-1 30:-1\n4");
}

#[test]
fn a_child_that_is_being_added_is_waited_for() {
    let server = logging_server(&Postgres::newest(), &[]);
    server.sql(FAMILY);
    let xid = commit(&server, "insert into p values (20)");
    let copy = snapshot(&server);
    let other = "begin; insert into c values (40, 20); select pg_advisory_xact_lock(1);
        do 'begin for n in 1..3000 loop exit when exists (select from pg_locks where not granted); perform pg_sleep(0.02); end loop; end';
        commit";
    std::thread::scope(|scope| {
        let other = scope.spawn(|| server.sql(other));
        while server.sql("select count(*) from pg_locks where locktype = 'advisory'") == "0" {
            assert!(!other.is_finished());
        }
        let said = apply(&server, copy.data(), &[xid], "").unwrap_err();
        assert!(said.contains("other rows refer to it"), "{said}");
    });
    assert_eq!(server.sql("select p from c where id = 40"), "20");
}

#[test]
fn what_a_script_cannot_do_is_said() {
    let server = logging_server(&Postgres::newest(), &[]);
    let columns = Vec::from_iter((0..810).map(|number| format!("c{number} int"))).join(",");
    server.sql(&format!(
        "create table wide ({columns}); insert into wide default values; create table t as select 5 as price"
    ));
    let [wide, other] = ["wide", "t"].map(|it| commit(&server, &format!("delete from {it}")));
    server.sql("alter table t alter price type int using price * 100");
    let copy = snapshot(&server);
    pgsluice(copy.data(), &format!("undo --xid {wide}")).ends(2, &["810 columns of public.wide"]);
    pgsluice(copy.data(), &format!("undo --xid {other}")).ends(0, &["no USING: public.t.price"]);
}

#[test]
fn triggers_are_named_and_can_be_turned_off() {
    let server = logging_server(&Postgres::newest(), &[]);
    server.sql(
        "create table t (id int primary key, n int); create table log (n int); insert into t values (1, 0);
        create function note() returns trigger language plpgsql as 'begin insert into log values (new.n); return new; end';
        create trigger noting after update on t for each row execute function note();
        create trigger other after delete on t for each row execute function note()",
    );
    let xid = commit(&server, "update t set n = 1");
    let copy = snapshot(&server);
    let said = pgsluice(copy.data(), &format!("undo --xid {xid}"))
        .ends(0, &["will fire", "noting on public.t"]);
    assert!(!said.stderr.contains("other"));
    apply(&server, copy.data(), &[xid], "--disable-triggers").unwrap();
    assert_eq!(
        server.sql("table t; select count(*) from log; update t set n = 5; table log"),
        "1|0\n0\n5"
    );
}

#[test]
fn the_manuals_recipe_puts_the_rows_back() {
    let server = logging_server(&Postgres::newest(), &[]);
    server.sql("create database shop");
    let (rows, orders) =
        ("table orders order by id", "create table orders (id int primary key, price int)");
    server.bytes(
        "shop",
        format!("{orders}; insert into orders select n, n from generate_series(1, 5000) n"),
    );
    let before = server.bytes("shop", rows);
    let xid = server
        .bytes("shop", "begin; update orders set price = 0; select pg_current_xact_id(); commit");
    let (copy, folder) = (snapshot(&server), scratch_folder());
    std::os::unix::fs::symlink(copy.data(), folder.path().join("copy")).unwrap();
    let script =
        recipe_with("pgsluice undo").replace("7741", String::from_utf8(xid).unwrap().trim());
    assert!(follow_manual(&script, folder.path(), &server).contains("public.orders: 5000 updated"));
    assert_same(&server.bytes("shop", rows), &before, "orders");
}

on_every_version!(
    every_table_is_as_without_the_mistake,
    seeded_mistakes_are_undone_together_and_one_by_one
);

//! What cannot be dumped is named, and the rest loads.

use super::*;

#[test]
fn an_unknown_node_or_type_fails_only_what_holds_it() {
    let source = stopped(
        "create extension seg; create table odd (id int primary key, c seg); insert into odd values (1, '1');
        create table user_of_odd (id int references odd); insert into user_of_odd values (1);
        create table t (n int default 1 + 1, m int default 2); insert into t values (3, 4);
        create view v as select n from t; create view above as table v; create view fine as select m from t;
        create cast (text as pg_node_tree) without function;
        update pg_attrdef set adbin = replace(adbin, 'OPEXPR', 'NEWEXPR')::pg_node_tree;
        update pg_rewrite set ev_action = replace(ev_action, '{VAR', '{FUTURE')::pg_node_tree where ev_class = 'v'::regclass;
        drop cast (text as pg_node_tree)",
    );
    let named = [
        "default public.t n: it holds a node that pgsluice does not know: NEWEXPR",
        "view public.v: it holds a node that pgsluice does not know: FUTURE",
        "view public.above: it would need view public.v",
        "the rows of public.odd: column c: pgsluice does not know the type public.seg",
        "user_of_odd_id_fkey: it would need the rows of public.odd",
        "the dump lacks 5 objects",
    ];
    let target = Server::new(&source.postgres);
    target.bytes("postgres", pgsluice(source.data(), "dump").ends(1, &named).stdout);
    for options in ["-t odd", "-c"] {
        assert_eq!(
            pgsluice(source.data(), &format!("dump {options}"))
                .ends(2, &["--exclude-table-data public.odd"])
                .stdout,
            b""
        );
    }
    assert_eq!(
        target.sql("insert into t default values; table fine; table user_of_odd"),
        "4\n2\n1"
    );
}

#[test]
fn a_damaged_table_loads_none_of_its_rows() {
    let mut source = with(
        &Postgres::newest(),
        "create table bad (n int primary key); insert into bad select generate_series(1, 200000);
        create table good (n int references bad); insert into good values (1)",
    );
    let file = source.file_of("bad");
    source.stop();
    patch(&file, |bytes| bytes[800 * 8192 + 5000] ^= 1);
    let dump = |options: &str| {
        pgsluice(source.data(), &format!("dump {options}"))
            .ends(1, &["public.bad", "block 800"])
            .stdout
    };
    let (target, counts) =
        (Server::new(&source.postgres), "select count(*) from bad; select count(*) from good");
    assert!(target.try_script("postgres", &dump("-t bad")).is_err());
    target.bytes("postgres", dump(""));
    assert_eq!(target.sql(counts), "0\n1");
    assert!(target.try_script("postgres", &dump("-a")).is_err());
    assert_eq!(target.sql(counts), "0\n1");

    let folder = source.scratch().join("archive");
    dump(&format!("-F directory -f {}", folder.display()));
    run(target
        .client("pg_restore")
        .args(["--exit-on-error", "--clean", "--if-exists", "-d", "postgres"])
        .arg(&folder));
    assert_eq!(target.sql(counts), "0\n1");
    target.bytes("postgres", dump("--salvage -c --if-exists"));
    assert_eq!(target.sql(counts), format!("{}\n1", 200_000 - 226));
}

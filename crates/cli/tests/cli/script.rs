use crate::*;

const DEFINITIONS: &str = r#"
select attrelid::regclass, attname, format_type(atttypid, atttypmod), attnotnull, relpersistence
from pg_attribute join pg_class c on c.oid = attrelid
where c.oid >= 16384 and relkind = 'r' and attnum > 0 and not attisdropped order by attrelid::regclass::text, attnum;
select conrelid::regclass, conname, pg_get_constraintdef(oid) from pg_constraint where contype = 'p' and oid >= 16384 order by 2;
select * from pg_sequences order by 1, 2;
select enum_range(null::mood)"#;

fn a_script_makes_the_database_again(postgres: &Postgres) {
    let mut server = types::server_with_every_type(postgres);
    server.sql(
        r#"create schema "Other; schema";
           create table "Other; schema".keyed ("select" serial, "a""b" text not null, ":x" "char", "\q" bit, primary key ("a""b", "select") deferrable);
           insert into "Other; schema".keyed ("a""b") values ('one'), ('\.');
           create unlogged table loose (id bigint generated always as identity (start 5 increment -2 maxvalue 9) primary key, t text);
           insert into loose (t) values ('x'), (null);
           create table no_columns (); insert into no_columns select from generate_series(1, 500);
           create sequence untouched as smallint cycle cache 3"#,
    );
    let (judgement, definitions) = (Judgement::of(&server, "postgres"), server.sql(DEFINITIONS));
    server.stop();
    let script = pgsluice(server.data(), "export --format sql").bytes();
    server.start();
    server.sql("create database target; alter database target set DateStyle = 'German, DMY'; alter database target set IntervalStyle = sql_standard");
    pgsluice_testkit::run(server.psql("target").env_remove("PGOPTIONS").stdin({
        let path = server.scratch().join("script.sql");
        std::fs::write(&path, &script).unwrap();
        std::fs::File::open(path).unwrap()
    }));

    assert_same(
        &server.bytes("target", DEFINITIONS),
        format!("{definitions}\n").as_bytes(),
        "the definitions",
    );
    let loaded = Judgement::of(&server, "target");
    // A sequence's log count is not part of its value.
    for name in names_in(judgement.folder())
        .iter()
        .filter(|name| name.ends_with(".copy") && !name.ends_with("_seq.copy"))
    {
        assert_same(&loaded.file(name), &judgement.file(name), name);
    }
    assert!(server.try_script("target", &script).unwrap_err().contains("already exists"));
}

on_every_version!(a_script_makes_the_database_again);

#[test]
fn one_table_brings_its_types_its_sequence_and_all_its_rows() {
    let mut server = stopped(
        "create type unused as enum ();
         create type size as enum ('s', 'm');
         create table parted (id serial primary key, size size, twice int generated always as (id * 2) stored) partition by hash (id);
         create table part0 partition of parted for values with (modulus 2, remainder 0);
         create table part1 partition of parted for values with (modulus 2, remainder 1);
         insert into parted (size) values ('s'), ('m'), (null);
         create table parent (id int primary key); create table child () inherits (parent);
         insert into parent values (1); insert into child values (1)",
    );
    let script = pgsluice(server.data(), "export -t parted -t parent --format sql").bytes();
    server.start();
    server.sql("create database target");
    server.bytes("target", script);
    let query = "select * from parted order by id; select nextval('parted_id_seq'); table parent";
    assert_eq!(server.bytes("target", query), server.bytes("postgres", query));
    assert_eq!(server.bytes("target", "select to_regtype('unused'), to_regclass('part0')"), b"|\n");
}

#[test]
fn a_script_with_a_failed_table_loads_nothing() {
    let mut server = stopped(
        "create extension isn; create table a as select 1; create table b (code ean13); create table c as select 3",
    );
    let ran = pgsluice(server.data(), "export --format sql").ends(1, &["1 table failed: public.b"]);
    let script = String::from_utf8(ran.stdout).unwrap();
    assert!(script.contains(r#"COPY "public"."c""#) && !script.contains("COMMIT"));
    let file = server.scratch().join("all.sql");
    pgsluice_with(server.data(), "export -o", &[&file]).ends(1, &["wrote no table"]);
    assert!(!file.exists());
    pgsluice_with(server.data(), "export -T b -o", &[&file]).ends(0, &["2 tables"]);

    server.start();
    server.sql("create database target");
    assert!(
        server.try_script("target", script.as_bytes()).unwrap_err().contains("nothing was loaded")
    );
    assert_eq!(server.bytes("target", "select to_regclass('a')"), b"\n");
}

#[test]
fn a_script_of_many_tables_says_which_setting_lets_it_load() {
    let mut server = stopped(
        "select format('create table t%s (id serial primary key, t text)', n) from generate_series(1, 2600) n \\gexec",
    );
    let few = pgsluice(server.data(), "export --format sql -t t1??").ends(0, &[]);
    assert!(!few.stderr.contains("warning"), "{}", few.stderr);
    let ran = pgsluice(server.data(), "export --format sql").ends(0, &["out of shared memory"]);
    let number_after = |words: &str| -> usize {
        ran.stderr.split_once(words).unwrap().1.split(' ').next().unwrap().parse().unwrap()
    };
    server.settings.push("max_prepared_transactions=0".into());
    server.start();
    server.sql("create database target");
    let refusal = server.try_script("target", &ran.stdout).unwrap_err();
    assert!(refusal.contains("out of shared memory"), "{refusal}");
    server.stop();

    let setting = number_after("max_locks_per_transaction = ");
    server.settings.push(format!("max_locks_per_transaction={setting}"));
    server.start();
    let script = String::from_utf8(ran.stdout.clone()).unwrap().replace(
        "COMMIT;",
        "select count(distinct (relation, objid)) from pg_locks where relation >= 16384 or objid >= 16384; COMMIT;",
    );
    let printed = String::from_utf8(server.bytes("target", script)).unwrap();
    let (theirs, ours) = (printed.lines().last().unwrap().parse().unwrap(), number_after("up to "));
    // Older servers lock only the relations.
    assert!((theirs..theirs * 3 / 2).contains(&ours), "{ours} for {theirs}");
}

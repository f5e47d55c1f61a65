//! `verify --indexes`, beside amcheck.

use pgsluice_testkit::seeds;

use crate::histories::History;
use crate::replay::{logging_server, wal_of};
use crate::verify::{assert_found, assert_sound, findings};
use crate::*;

fn amcheck(server: &Server, index: &str) -> Result<Vec<u8>, String> {
    let unique = if server.postgres.version >= 17 { ", checkunique => true" } else { "" };
    let check = format!("select bt_index_check('{index}', heapallindexed => true{unique})");
    server.try_script("postgres", check.as_bytes())
}

/// Runs `script` while the server does not know of the index.
fn behind_the_back_of(index: &str, script: &str) -> String {
    let set = |yes: bool| {
        format!(
            "update pg_index set indisvalid = {yes}, indisready = {yes}, indislive = {yes} where indexrelid = '{index}'::regclass;"
        )
    };
    format!("{} {script}; {}", set(false), set(true))
}

fn indexes_that_amcheck_passes_have_no_finding(postgres: &Postgres) {
    let mut server = Server::new(postgres);
    server.sql(
        "create extension amcheck; create extension citext; create type mood as enum ('sad', 'ok');
        create table t (n int primary key, few int, x numeric, s text, long text, label name, m mood, c citext, a int[], spare int) with (fillfactor = 70);
        create index on t (few); create index on t (few desc nulls last, s) include (x, label);
        create unique index on t (x); create index on t (long); create index on t (label, m);
        create unique index folded on t (c); create index on t (a); create index on t (n, n);
        create unique index computed on t (few, (n + 1)); create unique index partial on t (s) where few = 1;
        create index hashed on t using hash (n);
        insert into t select n, nullif(n % 7, 0), case when n % 5 > 0 then n / 10.0 end, md5(n::text),
            case when n % 500 = 0 then repeat(md5(n::text), 400) end, 'l' || n % 100, 'ok', 'C' || n, array[n % 9], 0
            from generate_series(1, 12000) n;
        delete from t where n between 2000 and 7000; vacuum t; checkpoint;
        update t set spare = 1 where n % 3 = 0; update t set few = 1 where n % 11 = 0;
        begin; update t set spare = 2 where n % 4 = 0; insert into t (n) values (-1); rollback;
        update t set spare = 3 where n % 6 = 0; delete from t where n % 13 = 0;
        alter table t add later int default 5; create index on t (later); insert into t (n) values (-1);
        set enable_seqscan = off; select sum(spare) from t where n > 9000;
        create table parted (n int primary key) partition by hash (n);
        create table part partition of parted for values with (modulus 1, remainder 0); insert into parted values (1);
        create materialized view unfilled as table part with no data; create index on unfilled (n);
        create table tall as select n, repeat(md5(n::text), 1) || (select string_agg(md5((n * k)::text), '') from generate_series(1, 50) k) s from generate_series(1, 600) n;
        create unique index on tall (s); delete from tall where s between '3' and 'c'; vacuum tall; select txid_current()",
    );
    server.crash();
    assert_sound(server.data(), "--indexes -d postgres");
    server.start();
    let b_trees =
        "select oid::regclass from pg_class where relam = 403 and relkind = 'i' and oid >= 16384";
    server.sql(b_trees).lines().for_each(|index| drop(amcheck(&server, index).unwrap()));
    server.stop();
    let not_checked = assert_sound(server.data(), "--indexes")["not_checked"].to_string();
    for phrase in [
        "public.hashed agrees with its table: it is a hash index",
        "public.partial lacks rows",
        "in index public.computed",
        "order of index public.folded by c, and doubled keys",
        "operator class array_ops",
    ] {
        assert!(not_checked.contains(phrase), "{phrase} is not in {not_checked}");
    }
    assert!(!not_checked.contains("t_pkey"), "{not_checked}");
}
on_every_version!(indexes_that_amcheck_passes_have_no_finding);

fn what_amcheck_finds_is_found(postgres: &Postgres) {
    let mut server = Server::new(postgres);
    server.sql("create extension amcheck");
    let set_column = |index: &str, change: &str| {
        format!("update pg_index set {change} where indexrelid = '{index}'::regclass")
    };
    let cases = [
        (
            "lacking",
            "(a)",
            behind_the_back_of("lacking", "insert into lacking_t values (0, 0)"),
            "no entry for row ROW",
        ),
        (
            "computed",
            "((a + 1))",
            behind_the_back_of("computed", "insert into computed_t values (0, 0)"),
            "no entry for row ROW",
        ),
        (
            "stale",
            "(a)",
            behind_the_back_of("stale", "update stale_t set a = -a where a = 2000"),
            "other values than the row",
        ),
        (
            "covering",
            "(a) include (b)",
            behind_the_back_of("covering", "update covering_t set b = -1 where a = 2000"),
            "other values than the row",
        ),
        ("reversed", "(a)", set_column("reversed", "indoption = '3'"), "out of order"),
        ("doubled", "(b)", set_column("doubled", "indisunique = true"), "a unique key is doubled"),
    ];
    for (index, columns, harm, _) in &cases {
        server.sql(&format!(
            "create table {index}_t as select a, least(a, 1999) b from generate_series(1, 2000) a;
            create index {index} on {index}_t {columns}"
        ));
        amcheck(&server, index).unwrap();
        server.sql(harm);
        let can_judge = *index != "doubled" || postgres.version >= 17;
        assert_eq!(amcheck(&server, index).is_err(), can_judge, "{index}");
    }
    assert!(server.try_script("postgres", b"reindex index doubled").is_err());
    let added = server.sql("select ctid from lacking_t where b = 0");
    server.stop();
    assert_sound(server.data(), "-d postgres");
    for (index, _, _, phrase) in cases {
        let phrase = &phrase.replace("ROW", &added);
        let found = findings(server.data(), &format!("--indexes -t {index}_t"));
        assert!(index == "reversed" || found.len() == 1, "{found:#?}");
        assert_eq!(found[0]["relation"], format!("public.{index}"));
        assert!(found[0].to_string().contains(phrase), "{phrase} is not in {found:#?}");
    }
}
on_every_version!(what_amcheck_finds_is_found);

#[test]
fn a_doubled_key_is_found_by_its_value_and_wherever_it_lies() {
    let mut server = Server::new(&Postgres::newest());
    server.sql(
        "create table t (x numeric, n int, s text); insert into t values (1.0, null), (1.00, null);
        create index scaled on t (x); create index nulls on t (n);
        create function ordered(int, int) returns int language sql as 'select btint4cmp($1, $2)';
        create operator class shifting for type int using btree as operator 1 <, operator 2 <=, operator 3 =, operator 4 >=, operator 5 >, function 1 ordered(int, int);
        create table apart as select generate_series(1, 40000) n; create unique index scattered on apart (n shifting);
        create or replace function ordered(int, int) returns int language sql as 'select btint4cmp($2, $1)';
        insert into apart values (100);
        update pg_index set indisunique = true, indnullsnotdistinct = true where indrelid = 't'::regclass",
    );
    for index in ["scaled", "nulls", "scattered"] {
        assert!(
            server.try_script("postgres", format!("reindex index {index}").as_bytes()).is_err()
        );
    }
    let twins = server.sql("set enable_indexscan = off; set enable_bitmapscan = off; select ctid from apart where n = 100");
    server.stop();
    for index in ["scaled", "nulls"] {
        assert_found(
            server.data(),
            &format!("--indexes -t {index}"),
            "row (0,1) has the same as row (0,2)",
        );
    }
    let twins = twins.replace('\n', " has the same as row ");
    assert_found(server.data(), "--indexes -t apart --pool-size 1MB", &twins);
}

#[test]
fn a_table_larger_than_memory_is_compared_in_stretches() {
    let mut server = Server::new(&Postgres::newest());
    server.sql(&format!(
        "create table t as select n * 7919 % 200003 n from generate_series(1, 200000) n; create unique index i on t (n);
        delete from t where n % 40000 = 0; vacuum t; {}",
        behind_the_back_of("i", "insert into t select -generate_series(1, 300)")
    ));
    let mut lacking: Vec<_> = server.sql("set enable_indexscan = off; set enable_bitmapscan = off; select ctid from t where n < 0").lines().map(String::from).collect();
    server.stop();
    let found = findings(server.data(), "--indexes -t t --pool-size 1MB");
    let rows =
        found.iter().map(|finding| finding["message"].as_str().unwrap().split(' ').nth(6).unwrap());
    let mut rows: Vec<_> = rows.collect();
    rows.sort_unstable();
    lacking.sort();
    assert_eq!(rows, lacking);
}

#[test]
fn an_index_from_another_time_than_its_table_is_found() {
    let mut server = Server::new(&Postgres::newest());
    server.sql("create table t (n int primary key); insert into t select generate_series(1, 3000); checkpoint");
    let index = server.file_of("t_pkey");
    let old = std::fs::read(&index).unwrap();
    server.sql("create extension amcheck; delete from t where n = 5 or n > 1000; vacuum t");
    server.stop();
    std::fs::write(&index, old).unwrap();
    assert_found(server.data(), "--indexes -t t", "(0,5)");
    assert_found(server.data(), "--indexes -t t", "past the end of the table");
    server.start();
    assert!(
        server
            .try_script("postgres", b"set enable_seqscan = off; select xmin from t where n = 2500")
            .is_err()
    );
}

fn an_unfinished_index_is_no_damage(postgres: &Postgres) {
    let mut server = Server::new(postgres);
    server.sql(
        "create table t as select least(n, 29999) n from generate_series(1, 30000) n;
        create function checked(n int) returns int immutable language sql as 'select n'; create index whole on t (checked(n));
        create or replace function checked(n int) returns int immutable language sql as 'select n / (n - 29999)'",
    );
    for failing in [
        "create unique index concurrently doubled on t (n)",
        "set maintenance_work_mem = '1MB'; create unique index concurrently spilled on t (n)",
        "create index concurrently hashed on t using hash (checked(n))",
        "create index concurrently inverted on t using gin ((array[checked(n)]))",
        "reindex index concurrently whole",
    ] {
        assert!(server.try_script("postgres", failing.as_bytes()).is_err());
    }
    let invalid = server.sql(
        "select txid_current(); select indexrelid::regclass from pg_index where not indisvalid",
    );
    assert_eq!(invalid.lines().count(), 6);
    let check = |server: &Server| {
        assert_sound(server.data(), "--checksums-only");
        let not_checked = assert_sound(server.data(), "--indexes -t t")["not_checked"].to_string();
        for index in invalid.lines().skip(1) {
            assert!(not_checked.contains(&format!(
                "index public.{index} in database postgres, which is not valid"
            )));
        }
    };
    server.crash();
    check(&server);
    server.start();
    server.stop();
    check(&server);
}
on_every_version!(an_unfinished_index_is_no_damage);

fn no_moment_of_a_random_history_is_accused(postgres: &Postgres) {
    for seed in seeds(0..1).map(|seed| seed * 100 + 50 + u64::from(postgres.version)) {
        println!("seed {seed}");
        let mut server = logging_server(postgres, &[]);
        let backup = server.base_backup("");
        replay::run_every_kind_of_record(&server);
        let mut history = History::begin(&server, seed);
        history.run(150);
        let midway = server.sql(&postgres.renamed("select pg_current_wal_flush_lsn()"));
        history.run(150);
        server.crash();
        let wal = format!("--indexes -d postgres --wal-dir {}", wal_of(&server).display());
        assert_sound(backup.data(), &format!("{wal} --until-lsn {midway}"));
        assert_sound(server.data(), "--indexes -d postgres");
        server.start();
        server.stop();
        assert_sound(server.data(), "--indexes -d postgres");
    }
}
on_old_versions_too!(no_moment_of_a_random_history_is_accused);

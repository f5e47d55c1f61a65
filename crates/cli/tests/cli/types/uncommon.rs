//! The types that are known by their output functions.

use crate::*;

const BUILT_IN: &str = r#"
create schema "Odd schema"; create table "Odd schema"."select" (); create table pg_class (); create role "Odd""Role"; create role "Caps";
create function twin(int) returns int language sql as 'select 1'; create function twin(text[]) returns int language sql as 'select 1';
create function lower(text) returns int language sql as 'select 1'; create function "Odd schema".only_one() returns int language sql as 'select 1';
create operator "Odd schema".## (procedure = twin, rightarg = int); create type int4 as enum ();
create table classes as select oid::regclass as v from pg_class union all values (0), (4000000000::oid);
create table functions as select oid::regproc as v, oid::regprocedure as w from pg_proc union all select 0, 0;
create table operators as select oid::regoper as v, oid::regoperator as w from pg_operator union all select 0, 0;
create table types as select oid::regtype as v, array[oid::regtype, 0] as list from pg_type;
create table schemas as select oid::regnamespace as v from pg_namespace;
create table roles as select oid::regrole as v, makeaclitem(oid, 10, 'UPDATE', true) as w, makeaclitem(0, oid, 'USAGE', false) as x from pg_roles;
create table searches as select oid::regconfig as v, (select min(oid::int)::regdictionary from pg_ts_dict) as w from pg_ts_config;
create table queries as select unnest(array['', 'a', '!a & (b | c:*AB)', '(a <-> b) <2> (c <-> !!d)', $$'it''s' | 'x\\y'$$]::tsquery[]) as v, '10:20:12,15'::txid_snapshot as w;
create type hstore;
create function h_in(cstring) returns hstore as 'textin' language internal strict immutable;
create function h_out(hstore) returns cstring as 'textout' language internal strict immutable;
create type hstore (input = h_in, output = h_out, like = text);
create type day;
create function day_in(cstring) returns day as 'date_in' language internal strict immutable;
create function day_out(day) returns cstring as 'date_out' language internal strict immutable;
create type day (input = day_in, output = day_out, like = date);
create table aliases as select 'plain text'::hstore as v, '2001-02-03'::day as w;
select current_setting('server_version_num')::int >= 120000 as from12, current_setting('server_version_num')::int >= 130000 as from13 \gset
\if :from12
create table paths as select unnest(array[
    '$', 'strict $.a[*].*.**.**{2}.**{1 to last}.**{last}[0, 2 to last - 1]', '-$.a + 2 * (3 - $x) / -(4 % $."b c")', '1 - (2 - $) - 3', '($ + 1).abs()',
    '$ ? (@ > 1 && (@ < 2 || !(@ == null)) && (exists(@.a)) is unknown)', '$ ? (@ like_regex "a" flag "is" || @ + 1 like_regex "b" || @ starts with "c")',
    '(1.5).type()', '$.a == true', '"x".size().keyvalue()']::jsonpath[]) as v;
\endif
\if :from13
create collation "C" from "POSIX"; create table collations as select oid::regcollation as v from pg_collation;
\endif"#;

fn references_and_aliases_have_the_servers_text(postgres: &Postgres) {
    let mut server = Server::new(postgres);
    server.sql(BUILT_IN);
    let theirs = server.bytes("postgres", "copy (table pg_catalog.pg_type) to stdout");
    Judgement::stop_and_check(&mut server);
    assert_same(
        &pgsluice(server.data(), "export -t pg_catalog.pg_type --format copy").bytes(),
        &theirs,
        "pg_type",
    );
}
on_old_versions_too!(references_and_aliases_have_the_servers_text);

#[test]
fn extensions_types_have_their_text_and_load_again() {
    let Some(postgres) = Postgres::with_postgis() else { return };
    let mut server = Server::new(&postgres);
    server.sql(dump::EXTENSIONS_TYPES);
    server.sql("create extension ltree; create table trees as select unnest('{\"\",a,top.of.the_longest_tree}'::ltree[])");
    let tables = ["shapes", "routes", "vectors", "trees"]
        .map(|table| (table, server.bytes("postgres", format!("copy {table} to stdout"))));
    let binary =
        server.sql("select encode(st_asbinary(level), 'hex') from shapes where level is not null");
    server.stop();
    for (table, theirs) in tables {
        assert_same(
            &pgsluice(server.data(), &format!("export --format copy -t {table}")).bytes(),
            &theirs,
            table,
        );
        assert_same(
            &sql::query(server.data(), "--format copy", &format!("table {table}")).bytes(),
            &theirs,
            table,
        );
    }

    let file = server.scratch().join("shapes.parquet");
    pgsluice_with(server.data(), "export -t shapes -o", &[&file])
        .ends(1, &["several SRIDs", "--as-text g"]);
    pgsluice_with(server.data(), "export -t shapes --as-text g -o", &[&file])
        .ends(0, &["SRID 900001"]);
    let read = "import sys, json, pyarrow.parquet as pq; file = pq.ParquetFile(sys.argv[1])
print(json.loads(file.metadata.metadata[b'geo'])['columns']['place']['edges'], file.read()['level'].drop_null()[0].as_py().hex(), end='')";
    let read = pgsluice_testkit::run(pgsluice_testkit::python().args(["-c", read]).arg(&file));
    assert_eq!(String::from_utf8(read).unwrap(), format!("spherical {binary}"));

    let script =
        pgsluice(server.data(), "export --format sql -T spatial_ref_sys -T shapes").bytes();
    server.start();
    server.sql("create database target");
    server.bytes("target", script);
    let all = "table routes; table vectors; table trees";
    assert_eq!(server.bytes("target", all), server.bytes("postgres", all));
}

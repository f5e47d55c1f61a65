mod uncommon;

use crate::*;

pub fn server_with_every_type(postgres: &Postgres) -> Server {
    let server = Server::new(postgres);
    server.sql_as_far_as_known(include_str!("data/types.sql"));
    if !postgres.is_old() && server.sql("select to_regclass('t_vector')").is_empty() {
        pgsluice_testkit::not_tested("pgvector, which this server lacks");
    }
    server
}

fn every_type_has_the_servers_text(postgres: &Postgres) {
    let mut server = server_with_every_type(postgres);
    if postgres.version >= 12 {
        Judgement::stop_and_check(&mut server);
        return;
    }
    // Such a server rounds its floats, and we give them in full, as it would after an upgrade.
    server.stop();
    Judgement::of(&server.upgraded_to(&Postgres::newest()), "postgres").check(server.data(), "");
}

fn large_values_come_back_whole(postgres: &Postgres) {
    let mut server = Server::new(postgres);
    server.sql(include_str!("data/toast.sql"));
    if postgres.version >= 17 {
        assert_ne!(
            server.sql("select count(*) from large where pg_column_compression(squeezed) = 'lz4'"),
            "0"
        );
    }
    Judgement::stop_and_check(&mut server).check(server.data(), "--pool-size 128kB -j 3");
}

fn our_catalog_layouts_are_the_servers(postgres: &Postgres) {
    let server = Server::new(postgres);
    let version = std::fs::read_to_string(server.data().join("PG_VERSION")).unwrap();
    let version = pgsluice_format::Version::parse(&version).unwrap();
    let types = server.sql("select upper(typname), oid, typarray from pg_type");
    for (name, oid, array) in pgsluice_format::type_oid::ALL {
        let is_later = postgres.is_old() && !types.contains(&format!("|{oid}|"));
        assert!(
            is_later || types.lines().any(|line| line == format!("{name}|{oid}|{array}")),
            "{name}"
        );
        if let Some(ours) = pgsluice_format::type_oid::storage(*oid).filter(|_| !is_later) {
            let theirs =
                server.sql(&format!("select typlen, typalign from pg_type where oid = {oid}"));
            let (len, align) = theirs.split_once('|').unwrap();
            assert_eq!(
                Ok(ours),
                pgsluice_format::tuple::Storage::from_catalog(
                    len.parse().unwrap(),
                    align.as_bytes()[0]
                ),
                "{name}"
            );
        }
    }
    for catalog in pgsluice_format::catalog::ALL.iter().filter(|it| version.has_catalog(it.name)) {
        let query = format!(
            "select attname, attlen, attalign from pg_attribute where attrelid = {} and attnum > 0 order by attnum",
            catalog.oid
        );
        let theirs = server.sql(&query);
        let mut theirs = theirs.lines().map(|line| line.split('|').collect::<Vec<_>>());
        for ours in catalog.columns(version) {
            let column = theirs.next().unwrap();
            let storage = pgsluice_format::tuple::Storage::from_catalog(
                column[1].parse().unwrap(),
                column[2].as_bytes()[0],
            );
            assert_eq!(ours, (column[0], storage.unwrap()), "{}", catalog.name);
        }
    }
}

on_old_versions_too!(
    every_type_has_the_servers_text,
    large_values_come_back_whole,
    our_catalog_layouts_are_the_servers
);

#[test]
fn an_unknown_type_stops_its_table_until_it_is_taken_raw() {
    let server = stopped(
        "create extension isn; create table known as select 1 as n, 1259::regclass as class;
         create table odd as select 7 as n, '0000000000000'::ean13 as code, array['0000000000000'::ean13] as codes",
    );
    let hint = "--raw-type ean13";
    pgsluice(server.data(), "export -t odd")
        .ends(2, &["public.odd", "column code", "type ean13", hint]);
    assert_eq!(
        pgsluice(server.data(), &format!("export -t odd {hint}")).text(),
        "n,code,codes\n7,\\x0000000000000000,\"{\"\"\\\\x0000000000000000\"\"}\"\n"
    );
    let known = pgsluice(server.data(), "export -t known --raw-type regclass").text();
    assert_eq!(known, "n,class\n1,\\xeb040000\n");

    let folder = scratch_folder();
    pgsluice_with(server.data(), "export -o", &[folder.path()])
        .ends(1, &[hint, "1 table failed: public.odd"]);
    assert_eq!(names_in(folder.path()), ["public.known.csv"]);
}

#[test]
fn a_cast_to_json_is_named_wherever_the_server_would_apply_it() {
    let mut server = Server::new(&Postgres::newest());
    server.sql(
        "create extension hstore; create extension citext;
         create type mood as enum ('ok'); create type plain as enum ('ok');
         create domain moody as mood; create domain own as plain; create type pair as (a int, b moody[]);
         create type moods as range (subtype = mood); create type span as range (subtype = int);
         create type whole as (a int);
         select format($$create function j(%1$s) returns json return '7'::json; $$, t),
                format('create cast (%1$s as json) with function j(%1$s)', t)
         from unnest('{mood,span,whole,own,citext}'::text[]) t \\gexec
         alter extension hstore drop cast (hstore as json);
         drop cast (hstore as json); create cast (hstore as json) with function hstore_to_json_loose(hstore);
         create table t_enum as select 'ok'::mood v; create table t_array as select '{ok}'::mood[] v;
         create table t_domain as select 'ok'::moody v; create table t_pair as select '(1,{ok})'::pair v;
         create table t_span as select '[1,2)'::span v; create table t_citext as select 'a'::citext v;
         create table t_hstore as select 'a=>1'::hstore v; create table t_plain as select 'ok'::own v;
         create table t_moods as select '[ok,ok]'::moods v; create table t_whole as select '(1)'::whole v",
    );
    let judgement = Judgement::of(&server, "postgres");
    server.stop();
    let mut differing = Vec::new();
    for table in "enum array domain pair span citext hstore plain moods whole".split(' ') {
        let theirs = judgement.file(&format!("public.t_{table}.jsonl"));
        let mut runs =
            vec![pgsluice(server.data(), &format!("export --format jsonl -t t_{table}"))];
        if cfg!(feature = "sql") {
            let query = format!("select v from t_{table}");
            runs.push(pgsluice_with(server.data(), "query --format jsonl -c", &[query]));
        }
        for ran in runs {
            let is_named = ran.stderr.contains("v differs from row_to_json");
            assert_eq!(is_named, ran.bytes() != theirs, "{table}");
            differing.extend(is_named.then_some(table));
        }
    }
    differing.dedup();
    assert_eq!(differing.join(" "), "enum array domain pair span citext hstore");
}

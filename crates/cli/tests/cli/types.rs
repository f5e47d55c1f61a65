use crate::*;

pub fn server_with_every_type(postgres: &Postgres) -> Server {
    let server = Server::new(postgres);
    server.sql(include_str!("data/types.sql"));
    if server.sql("select to_regclass('t_vector')").is_empty() {
        pgsluice_testkit::not_tested("pgvector, which this server lacks");
    }
    server
}

fn every_type_has_the_servers_text(postgres: &Postgres) {
    Judgement::stop_and_check(&mut server_with_every_type(postgres));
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
    let (server, version) = (
        Server::new(postgres),
        pgsluice_format::Version::parse(&postgres.version.to_string()).unwrap(),
    );
    for catalog in pgsluice_format::catalog::ALL {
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

on_every_version!(
    every_type_has_the_servers_text,
    large_values_come_back_whole,
    our_catalog_layouts_are_the_servers
);

#[test]
fn an_unknown_type_stops_its_table_until_it_is_taken_raw() {
    let server = stopped(
        "create table known as select 1 as n;
         create table odd as select 7 as n, 1259::regclass as class, array[1247::regclass] as classes",
    );
    let hint = "--raw-type regclass";
    pgsluice(server.data(), "export -t odd")
        .ends(2, &["public.odd", "column class", "type regclass", hint]);
    assert_eq!(
        pgsluice(server.data(), &format!("export -t odd {hint}")).text(),
        "n,class,classes\n7,\\xeb040000,\"{\"\"\\\\xdf040000\"\"}\"\n"
    );

    let folder = scratch_folder();
    pgsluice_with(server.data(), "export -o", &[folder.path()])
        .ends(1, &[hint, "1 table failed: public.odd"]);
    assert_eq!(names_in(folder.path()), ["public.known.csv"]);
}

#[test]
fn a_type_that_only_has_an_extensions_name_is_unknown() {
    let server = stopped(
        "create type hstore;
         create function h_in(cstring) returns hstore as 'textin' language internal strict immutable;
         create function h_out(hstore) returns cstring as 'textout' language internal strict immutable;
         create type hstore (input = h_in, output = h_out, like = text);
         create table fake as select 'plain text'::hstore as v",
    );
    pgsluice(server.data(), "export -t fake").ends(2, &["--raw-type hstore"]);
}

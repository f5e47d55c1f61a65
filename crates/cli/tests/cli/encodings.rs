use crate::*;

#[test]
fn every_byte_of_every_single_byte_encoding_converts_as_on_the_server() {
    let mut server = Server::new(&Postgres::newest());
    let names = server.sql("select pg_encoding_to_char(n) from generate_series(8, 34) n");
    let mut judgements = Vec::new();
    for name in names.lines() {
        let database = name.to_lowercase();
        server.sql(&format!(
            "create database {database} template template0 encoding {name} locale 'C'"
        ));
        server.bytes(
            &database,
            format!(
                "create table known (t text, list text[], document jsonb); create schema undefined;
                 do $$ declare t text; begin for byte in 128..255 loop
                     t := convert_from(set_byte('a?z', 1, byte), '{name}');
                     begin
                         perform convert_to(t, 'UTF8');
                         insert into known values (t, array[t], jsonb_build_object(t, t));
                     exception when untranslatable_character then
                         execute format('create table undefined.byte_%s as select %L::text', byte, t);
                     end;
                 end loop; end $$"
            ),
        );
        let undefined = server
            .bytes(&database, "select count(*) from pg_tables where schemaname = 'undefined'");
        let known = server.bytes(&database, "copy known to stdout (format csv, header)");
        judgements.push((
            database,
            known,
            String::from_utf8(undefined).unwrap().trim().parse::<usize>().unwrap(),
        ));
    }
    server.stop();
    assert_eq!(judgements.len(), 27);
    for (database, known, undefined) in judgements {
        let folder = scratch_folder();
        let ran =
            pgsluice_with(server.data(), &format!("export -d {database} -o"), &[folder.path()]);
        assert_eq!(
            ran.stderr.matches("has no meaning in").count(),
            undefined,
            "{database}: {}",
            ran.stderr
        );
        assert_same(
            &std::fs::read(folder.path().join("public.known.csv")).unwrap(),
            &known,
            &database,
        );
    }
}

#[test]
fn names_are_in_the_databases_encoding_too() {
    let mut server = Server::new(&Postgres::newest());
    server.sql("create database latin template template0 encoding LATIN1 locale 'C'; create database kanji template template0 encoding EUC_JP locale 'C'");
    server.bytes(
        "latin",
        "create type größe as enum ('groß'); create table straße as select 'groß'::größe as maß",
    );
    let theirs = server.bytes("latin", "copy straße to stdout (format csv, header)");
    server.stop();
    assert_eq!(pgsluice(server.data(), "export -d latin -t straße").bytes(), theirs);
    let script = pgsluice(server.data(), "export -d latin --format sql").bytes();
    pgsluice(server.data(), "ls -d kanji").ends(2, &["database kanji", "EUC_JP"]);
    server.start();
    server.bytes("postgres", script);
    assert_eq!(server.bytes("postgres", "copy straße to stdout (format csv, header)"), theirs);
}

#[test]
fn sql_ascii_keeps_any_bytes_or_is_told_what_they_are() {
    let mut server = Server::new(&Postgres::newest());
    server.sql("create database bytes template template0 encoding SQL_ASCII locale 'C'");
    let as_is =
        |sql: &[u8]| server.bytes("bytes", [b"set client_encoding = SQL_ASCII;\n", sql].concat());
    as_is(b"create table t as select 'caf\xE9' as \"gr\xFCn\"");
    let theirs = as_is(b"copy t to stdout (format csv, header)");
    server.stop();
    assert_eq!(pgsluice(server.data(), "export -t t").bytes(), theirs);
    pgsluice(server.data(), "export -t t --format jsonl")
        .ends(1, &["row (0,1)", "not valid UTF-8", "--sql-ascii-as LATIN1"]);
    assert_eq!(
        pgsluice(server.data(), "export -t t --format jsonl --sql-ascii-as latin1").text(),
        "{\"grün\":\"café\"}\n"
    );
}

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
    server.sql("create database latin template template0 encoding LATIN1 locale 'C'");
    server.bytes(
        "latin",
        "create type größe as enum ('groß'); create table straße as select 'groß'::größe as maß",
    );
    let theirs = server.bytes("latin", "copy straße to stdout (format csv, header)");
    server.stop();
    assert_eq!(pgsluice(server.data(), "export -d latin -t straße").bytes(), theirs);
    let script = pgsluice(server.data(), "export -d latin --format sql").bytes();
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

#[test]
fn every_character_of_the_multibyte_encodings_converts_as_on_the_server() {
    let mut server = Server::new(&Postgres::newest());
    let mut judgements = Vec::new();
    for name in ["euc_jp", "euc_cn", "euc_kr", "euc_tw", "euc_jis_2004"] {
        server
            .sql(&format!("create database {name} template template0 encoding {name} locale 'C'"));
        let script = format!(
            r"create table known (code bytea, t text); create table unknown (like known);
            do $$ declare code bytea; t text; begin
                for code in select prefix || int2send((256 * a + b - 65536)::int2) from generate_series(142, 254) a, generate_series(161, 254) b,
                    unnest('{{\\x, \\x8f, \\x8ea1, \\x8ea2}}'::bytea[]) prefix where prefix = '' or a > 160
                loop
                    t := null;
                    begin
                        t := convert_from(code, '{name}');
                        continue when length(t) > 1;
                        perform convert_to(t, 'UTF8');
                        insert into known values (code, t || '.');
                    exception when untranslatable_character then insert into unknown values (code, t);
                        when character_not_in_repertoire then
                    end;
                end loop;
            end $$"
        );
        server.bytes(name, script);
        let codes = server.bytes(name, "select encode(code, 'hex') from unknown");
        judgements.push((name, [KNOWN, QUESTIONS].map(|it| server.bytes(name, it)), codes));
    }
    server.stop();
    for (name, [known, answers], unknown) in judgements {
        assert!(known.split(|byte| *byte == b'\n').count() > 7000, "{name}");
        assert_same(
            &pgsluice(server.data(), &format!("export -d {name} -t known --format copy")).bytes(),
            &known,
            name,
        );
        assert_same(
            &sql::query(server.data(), &format!("-d {name}"), QUESTIONS).bytes(),
            &answers,
            name,
        );
        let encoding = pgsluice_values::Encoding::named(name).unwrap();
        for code in String::from_utf8(unknown).unwrap().lines() {
            let bytes = u32::from_str_radix(code, 16).unwrap().to_be_bytes();
            assert!(
                encoding.convert(&bytes[4 - code.len() / 2..], &mut Vec::new()).is_err(),
                "{name} {code}"
            );
        }
    }
}

const KNOWN: &str = "copy known to stdout";
const QUESTIONS: &str = "select t, length(t), octet_length(t), repeat(t, 40)::name, t ~ '^[ -人]' from known where t in ('一.', '山.', '人.', '水.') order by t";

#[test]
fn text_that_cannot_be_converted_lists_and_comes_out_as_it_is() {
    let mut server = Server::new(&Postgres::newest());
    server.sql("create database mule template template0 encoding MULE_INTERNAL locale 'C'");
    let as_is = |server: &Server, sql: &[u8]| {
        let file = server.scratch().join("script");
        std::fs::write(&file, sql).unwrap();
        pgsluice_testkit::run(
            server.psql("mule").env_remove("PGCLIENTENCODING").arg("-f").arg(file),
        )
    };
    let theirs =
        as_is(&server, b"create table t as select 'caf\x81\xE9' as word; copy t to stdout");
    server.stop();
    assert!(pgsluice(server.data(), "ls").text().contains("public.t"));
    pgsluice(server.data(), "export -t t").ends(1, &["MULE_INTERNAL", "--keep-encoding"]);
    assert_eq!(
        pgsluice(server.data(), "export -t t --format copy --keep-encoding").bytes(),
        theirs
    );
    let dump = pgsluice(server.data(), "dump --keep-encoding").bytes();
    server.start();
    assert_eq!(
        as_is(&server, &[b"drop table t;\n", &dump[..], b"copy public.t to stdout"].concat()),
        theirs
    );
}

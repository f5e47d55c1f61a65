//! Each refusal is one message with the cause and the way out, and the right exit status.

use std::fs;

use pgsluice_testkit::copy_folder;

use crate::*;

fn sample_copy() -> (tempfile::TempDir, PathBuf) {
    let folder = scratch_folder();
    let copy = folder.path().join("18/docker");
    fs::create_dir(folder.path().join("18")).unwrap();
    copy_folder(&sample(), &copy);
    (folder, copy)
}

#[test]
fn a_wrong_path_is_told_from_a_near_miss() {
    let (folder, copy) = sample_copy();
    let suggestion = format!("did you mean -D {}?", copy.display());
    pgsluice(Path::new("/no/such/place"), "info")
        .ends(2, &["/no/such/place does not exist", "give -D the data directory"]);
    pgsluice(&copy.join("PG_VERSION"), "info").ends(2, &["is not a folder"]);
    pgsluice(folder.path(), "info").ends(2, &["is not a PostgreSQL data directory", &suggestion]);
    pgsluice(&copy.join("base"), "info").ends(2, &[&suggestion]);
    Ran::of(Command::new(env!("CARGO_BIN_EXE_pgsluice")).arg("info").env_remove("PGDATA"))
        .ends(2, &["name it with -D"]);
}

#[test]
fn another_version_and_a_damaged_control_file_are_told_apart() {
    let (_folder, copy) = sample_copy();
    for (version, cause) in [
        ("9.5\n", "only versions 9.6 to 18"),
        ("19\n", "\"19\""),
        ("17\n", "not from a standard build of PostgreSQL 17"),
    ] {
        fs::write(copy.join("PG_VERSION"), version).unwrap();
        pgsluice(&copy, "info").ends(2, &[cause]);
    }
    fs::write(copy.join("PG_VERSION"), "18\r\n").unwrap();
    patch(&copy.join("global/pg_control"), |bytes| bytes[40] ^= 1);
    pgsluice(&copy, "info").ends(1, &["pg_control", "checksum"]);
    patch(&copy.join("global/pg_control"), |bytes| bytes.truncate(100));
    pgsluice(&copy, "info").ends(1, &["pg_control", "cut short"]);
}

#[test]
fn a_wrong_name_gets_the_nearest_right_ones() {
    pgsluice(&sample(), "export -t ordres")
        .ends(2, &["no table matches ordres", "did you mean public.orders?"]);
    pgsluice(&sample(), "export -t orders -t zzz*")
        .ends(2, &["no table matches zzz*", "pgsluice ls"]);
    pgsluice(&sample(), "export -d shpo -t orders").ends(2, &["no database \"shpo\"", "shop"]);
    pgsluice(&sample(), "export").ends(2, &["2 tables", "-o"]);
    pgsluice(&sample(), "export -t orders --pool-size 64").ends(2, &["units"]);
    pgsluice(&sample(), "export -t orders --pool-size 1kB").ends(2, &["from 128kB"]);
    pgsluice(&sample(), "export -t orders --as-text note").ends(2, &["parquet and arrow"]);
}

#[test]
fn several_databases_are_listed_and_the_environment_picks_one() {
    let server = stopped("create database one; create database two");
    pgsluice(server.data(), "ls").ends(2, &["several databases", "-d: one, two"]);
    assert_eq!(
        Ran::of(command(server.data(), "ls --json").env("PGDATABASE", "two")).json()["database"],
        "two"
    );
}

#[test]
fn damage_names_the_table_the_file_and_the_block() {
    let mut server = Server::new(&Postgres::newest());
    server.sql(
        "create table good as select 1 as n;
         create table bad as select generate_series(1, 2000) as n;
         create table wide as select string_agg(md5(n::text), '') as t from generate_series(1, 2000) n",
    );
    let (file, toast) = (
        server.file_of("bad"),
        server.file_of(
            &server.sql("select reltoastrelid::regclass from pg_class where relname = 'wide'"),
        ),
    );
    server.stop();
    patch(&file, |bytes| bytes[3 * 8192 + 5000] ^= 0x10);
    patch(&toast, |bytes| bytes[8192..2 * 8192].fill(0));
    let place = format!("table public.bad: block 3 in {}: the checksum is", file.display());
    let ran = pgsluice(server.data(), "export -t bad").ends(1, &[&place, "hint: "]);
    assert_eq!(ran.stderr.lines().count(), 2);
    pgsluice(server.data(), "export -t wide").ends(1, &["public.wide: row (0,1)", "TOAST value"]);

    let folder = scratch_folder();
    pgsluice_with(server.data(), "export -o", &[folder.path()])
        .ends(1, &["2 tables failed: public.bad, public.wide"]);
    assert_eq!(names_in(folder.path()), ["public.good.csv"]);

    fs::remove_file(server.data().join("pg_xact/0000")).unwrap();
    pgsluice(server.data(), "export -t good").ends(1, &["pg_xact/0000 is missing"]);
}

//! WAL that is missing, damaged or still being written, and pages that are torn or too new.

use std::fs;
use std::io::Read;
use std::process::Stdio;

use pgsluice_testkit::run;

use crate::replay::{logging_server, segments_in, wal_of};
use crate::*;

const FILL: &str = "select 'insert into t select n, md5(n::text) from generate_series(1, 1000) n' from generate_series(1, 40) \\gexec";

type Damage = fn(&Path);

fn filled() -> Server {
    let server = logging_server(&Postgres::newest(), &[]);
    server.sql(&format!(
        "create table t (n int, t text); insert into t values (0, 'first'); checkpoint; {FILL}"
    ));
    server
}

fn rows(source: &Path) -> usize {
    pgsluice(source, "export -t t --format copy").text().lines().count()
}

fn current_segment(server: &Server) -> (String, usize) {
    let place = server.sql("select * from pg_walfile_name_offset(pg_current_wal_flush_lsn())");
    place.split_once('|').map(|(name, offset)| (name.to_owned(), offset.parse().unwrap())).unwrap()
}

#[test]
fn a_hole_in_the_wal_is_never_taken_for_its_end() {
    let mut server = filled();
    server.sql("select pg_switch_wal(); select 'insert into t select n, md5(n::text) from generate_series(1, 1000) n' from generate_series(1, 5) \\gexec");
    let ((last, end), table) = (current_segment(&server), server.file_of("t"));
    server.crash();
    assert_eq!(rows(server.data()), 45_001);
    let names = names_in(&wal_of(&server));
    let middle = &names[names.iter().position(|name| *name == last).unwrap() - 2];
    let damaged = |name: &str, damage: &dyn Fn(&Path)| {
        let copy = server.copy();
        damage(&wal_of(&copy).join(name));
        copy
    };
    let damages: [(&str, Damage, &str); 5] = [
        (middle, |file| fs::remove_file(file).unwrap(), "is missing"),
        (middle, |file| patch(file, |bytes| bytes[500_000] ^= 1), "goes on"),
        (middle, |file| patch(file, |bytes| bytes.fill(0)), "goes on"),
        (&last, |file| patch(file, |bytes| bytes[9000..20_000].fill(0)), "commits later"),
        (&last, |file| patch(file, |bytes| bytes.truncate(100_000)), "cut off"),
    ];
    for (name, damage, phrase) in damages {
        let copy = damaged(name, &damage);
        let ran = pgsluice(copy.data(), "export -t t").ends(1, &[name, "--wal-dir"]);
        assert!(
            ran.stdout.is_empty() && ran.stderr.contains(phrase)
                || ran.stderr.contains("commits later"),
            "{}",
            ran.stderr
        );
        let info = pgsluice(copy.data(), "info --json").ends(1, &[name]);
        assert_eq!(
            serde_json::from_slice::<serde_json::Value>(&info.stdout).unwrap()["wal_suffices"],
            false
        );
        // The longest copy of a segment wins.
        let mended =
            pgsluice_with(copy.data(), "export -t t --format copy --wal-dir", &[wal_of(&server)]);
        assert_eq!(mended.text().lines().count(), 45_001);
    }

    let mut torn = damaged(&last, &|file| patch(file, |bytes| bytes[end - 20..].fill(0)));
    let ours = rows(torn.data());
    torn.start();
    assert_eq!(ours.to_string(), torn.sql("select count(*) from t"));

    patch(&table, |bytes| bytes[4096..8192].fill(0xAA));
    assert_eq!(rows(server.data()), 45_001);
}

#[test]
fn a_record_whose_end_was_lost_and_overwritten_is_passed_over() {
    let mut server = filled();
    server.sql("select pg_logical_emit_message(true, 'long', repeat('x', 1500000))");
    let (last, _) = current_segment(&server);
    server.crash();
    fs::remove_file(wal_of(&server).join(last)).unwrap();
    let before = server.copy();
    server.start();
    server.sql("insert into t values (1, 'after')");
    server.crash();
    assert_eq!(rows(before.data()), 40_001);
    let across =
        pgsluice_with(before.data(), "export -t t --format copy --wal-dir", &[wal_of(&server)]);
    assert_eq!(across.text().lines().count(), 40_002);
}

#[test]
fn a_running_server_is_refused_and_its_copy_is_read_unless_it_is_inconsistent() {
    let server = filled();
    let paste = format!("pg_basebackup -h {} -p 5432", server.scratch().display());
    pgsluice(server.data(), "export -t t").ends(2, &["is running", &paste]);
    assert_eq!(pgsluice(server.data(), "info --json").json()["running"], true);
    let copy = server.copy();
    assert!(copy.data().join("postmaster.pid").exists());
    assert_eq!(rows(copy.data()), 40_001);

    server.sql(&format!("{FILL}\ncheckpoint"));
    let table = server.file_of("t");
    fs::copy(&table, copy.data().join(table.strip_prefix(server.data()).unwrap())).unwrap();
    pgsluice(copy.data(), "export -t t").ends(1, &["after the WAL ends", "inconsistent"]);
}

#[test]
fn a_server_that_starts_during_a_read_fails_it() {
    let mut server = filled();
    server.crash();
    let mut export = command(server.data(), "export -t t")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    export.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    server.start();
    let output = export.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("changed while it was being read"));
}

#[test]
fn a_link_to_the_originals_wal_and_another_clusters_wal_are_refused() {
    let mut server = filled();
    server.crash();
    let elsewhere = server.scratch().join("wal");
    fs::rename(wal_of(&server), &elsewhere).unwrap();
    std::os::unix::fs::symlink(&elsewhere, wal_of(&server)).unwrap();
    assert_eq!(rows(server.data()), 40_001);
    let copy = server.copy();
    pgsluice(copy.data(), "export -t t")
        .ends(2, &["pg_wal is a link", &format!("--wal-dir {}", elsewhere.display())]);
    pgsluice_with(copy.data(), "export -t t --wal-dir", &[&elsewhere]).ends(0, &[]);
    pgsluice_with(&sample(), "export -t orders --wal-dir", &[&elsewhere])
        .ends(2, &["WAL of another cluster"]);
    pgsluice_with(server.data(), "export -t t --temp-dir", &[server.data()])
        .ends(2, &["never written", "--temp-dir"]);
}

#[test]
fn a_record_of_an_unknown_kind_stops_replay() {
    let mut server = filled();
    server.sql("select pg_switch_wal(); select pg_logical_emit_message(true, 'a', 'b')");
    let (last, _) = current_segment(&server);
    server.crash();
    patch(&wal_of(&server).join(&last), |bytes| {
        let record = &mut bytes[40..];
        let len = u32::from_le_bytes(record[..4].try_into().unwrap()) as usize;
        record[17] = 200;
        let crc = crc32c::crc32c_append(crc32c::crc32c(&record[24..len]), &record[..20]);
        record[20..24].copy_from_slice(&crc.to_le_bytes());
    });
    pgsluice(server.data(), "export -t t").ends(2, &["resource manager, 200", &last]);
}

#[test]
fn a_backup_without_the_end_of_its_wal_is_refused() {
    let server = filled();
    let backup = server.base_backup("");
    assert_eq!(pgsluice(backup.data(), "info --json").json()["wal_suffices"], true);
    run(Command::new("rm").args(segments_in(&wal_of(&backup))));
    pgsluice(backup.data(), "export -t t").ends(1, &["is missing", "--wal-dir"]);
}

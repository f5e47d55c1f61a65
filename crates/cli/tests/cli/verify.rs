//! `verify`, beside `pg_checksums` and `pg_verifybackup`.

mod future_rows;
mod indexes;
mod zeros;

use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use pgsluice_testkit::{give_to_server, run, try_run};

use crate::replay::{logging_server, segments_in, wal_of};
use crate::*;

pub const TABLES: &str = "
    create table plain (n int primary key, t text not null) with (autovacuum_enabled = false);
    insert into plain select n, 'row ' || n from generate_series(1, 3000) n;
    create table wide (n int not null, t text not null);
    alter table wide alter t set storage external;
    insert into wide select n, repeat(md5(n::text), 300) from generate_series(1, 20) n;";

pub fn toast_file(server: &Server, is_index: bool) -> PathBuf {
    let name = server.sql("select reltoastrelid::regclass from pg_class where relname = 'wide'");
    server.file_of(&(name + if is_index { "_index" } else { "" }))
}

fn findings(source: &Path, options: &str) -> Vec<serde_json::Value> {
    let ran = pgsluice(source, &format!("verify --json {options}")).ends(1, &[]);
    serde_json::from_slice::<serde_json::Value>(&ran.stdout).unwrap()["findings"]
        .as_array()
        .unwrap()
        .clone()
}

#[track_caller]
fn assert_found(source: &Path, options: &str, phrase: &str) {
    let found = findings(source, options);
    assert!(
        found.iter().any(|finding| finding.to_string().contains(phrase)),
        "{phrase} is not in {found:#?}"
    );
}

/// Returns the report.
#[track_caller]
pub fn assert_sound(source: &Path, options: &str) -> serde_json::Value {
    let ran = pgsluice(source, &format!("verify --json {options}"));
    assert_eq!(ran.status, Some(0), "{}{}", ran.stderr, String::from_utf8_lossy(&ran.stdout));
    ran.json()
}

fn a_sound_cluster_has_no_finding(postgres: &Postgres) {
    let mut server = Server::new(postgres);
    server.sql(&format!(
        "{TABLES} create index on plain using hash (t); create unlogged table fleeting as select 1 n; create sequence s;
        delete from plain where n between 500 and 2500; vacuum plain; update plain set t = 'new' where n % 7 = 0"
    ));
    server.crash();
    assert_eq!(pgsluice(server.data(), "verify --json").json()["findings"], serde_json::json!([]));
    server.start();
    server.stop();
    let report = pgsluice(server.data(), "verify --json").json();
    let theirs =
        String::from_utf8(run(postgres.command("pg_checksums").arg(server.data()))).unwrap();
    let scanned = theirs.lines().find_map(|line| line.strip_prefix("Blocks scanned:")).unwrap();
    assert_eq!(report["pages"].to_string(), scanned.trim());
    assert!(report["not_checked"].to_string().contains("neither heaps nor B-trees (1)"));
}
on_every_version!(a_sound_cluster_has_no_finding);

#[test]
fn a_bad_page_is_one_finding_with_its_whole_place() {
    let mut server = Server::new(&Postgres::newest());
    server.sql(TABLES);
    let file = server.file_of("plain");
    server.stop();
    patch(&file, |bytes| bytes[3 * 8192 + 5000] ^= 1);
    assert!(try_run(server.postgres.command("pg_checksums").arg(server.data())).is_err());
    for options in ["", "--checksums-only", "-t plain"] {
        let [finding] = &findings(server.data(), options)[..] else {
            panic!("{:#?}", findings(server.data(), options))
        };
        let place = ["database", "relation", "file", "block"].map(|field| finding[field].clone());
        assert_eq!(
            serde_json::json!(place),
            serde_json::json!(["postgres", "public.plain", file, 3])
        );
    }
    pgsluice(server.data(), "verify -t wide").ends(0, &[]);
}

#[test]
fn without_checksums_the_structure_gives_damage_away() {
    let mut server = Server::init(&Postgres::newest(), false, &[]);
    server.start();
    server.sql(TABLES);
    let [heap, tree] = ["plain", "plain_pkey"].map(|name| server.file_of(name));
    let toast = toast_file(&server, false);
    server.stop();
    assert!(pgsluice(server.data(), "verify").text().contains("Not checked: page checksums"));
    type Change = fn(&mut Vec<u8>);
    let changes: [(&Path, Change, &str); 5] = [
        (&heap, |bytes| bytes[8192 + 24 + 4..][..4].fill(0xFE), "(1,2)"),
        (&heap, |bytes| bytes.truncate(8192 + 100), "middle of a page"),
        (&tree, |bytes| bytes[3 * 8192 - 16] = 5, "does not link back"),
        (&tree, |bytes| bytes.truncate(4 * 8192), "public.plain_pkey"),
        (&toast, |bytes| bytes[8192..2 * 8192].fill(0), "column t: TOAST value"),
    ];
    for (file, change, phrase) in changes {
        let before = std::fs::read(file).unwrap();
        patch(file, change);
        assert_found(server.data(), "-d postgres", phrase);
        std::fs::write(file, before).unwrap();
    }
    std::fs::remove_file(&tree).unwrap();
    assert_found(server.data(), "--checksums-only", "is missing");
}

#[test]
fn a_torn_page_that_replay_repairs_is_no_finding() {
    let mut server = logging_server(&Postgres::newest(), &[]);
    server.sql(&format!("{TABLES} checkpoint; update plain set t = 'new' where n = 1"));
    let file = server.file_of("plain");
    server.crash();
    patch(&file, |bytes| bytes[4096..8192].fill(7));
    assert!(
        pgsluice(server.data(), "verify -d postgres").text().contains("its last commit was at")
    );
    patch(&file, |bytes| bytes[5 * 8192 + 4096..6 * 8192].fill(7));
    assert_found(server.data(), "-d postgres", "block 5");
}

#[test]
fn any_missing_or_changed_part_of_a_backup_is_found() {
    let server = logging_server(&Postgres::newest(), &[]);
    server.sql(TABLES);
    for algorithm in ["crc32c", "sha384"] {
        let backup = server.base_backup(&format!("--manifest-checksums={algorithm}"));
        assert!(
            pgsluice(backup.data(), "verify --json").json()["manifest_files"].as_u64().unwrap()
                > 900
        );
        patch(&backup.data().join("pg_hba.conf"), |bytes| bytes[0] ^= 1);
        std::fs::remove_file(backup.data().join("pg_ident.conf")).unwrap();
        assert!(try_run(server.postgres.command("pg_verifybackup").arg(backup.data())).is_err());
        assert_eq!(findings(backup.data(), "").len(), 2);
        patch(&backup.data().join("backup_manifest"), |bytes| bytes.insert(1, b' '));
        assert_found(backup.data(), "", "its own checksum");
        segments_in(&backup.data().join("pg_wal"))
            .iter()
            .for_each(|segment| std::fs::remove_file(segment).unwrap());
        assert_found(backup.data(), "--checksums-only", "0000000100");
    }
}

#[test]
fn a_compressed_backup_is_checked_as_it_streams_by() {
    let mut server = logging_server(&Postgres::newest(), &[]);
    server.sql(TABLES);
    let (file, sound) = (server.file_of("plain"), server.base_backup("-Ft -z"));
    assert!(
        pgsluice(sound.data(), "verify --json").json()["manifest_files"].as_u64().unwrap() > 900
    );
    server.stop();
    patch(&file, |bytes| bytes[3 * 8192 + 5000] ^= 1);
    server.start();
    assert_found(
        server.base_backup("-Ft -z --no-verify-checksums").data(),
        "--checksums-only",
        "block 3",
    );
    patch(&sound.data().join("base.tar.gz"), |bytes| bytes.truncate(bytes.len() / 2));
    assert_found(sound.data(), "", "base.tar.gz");
}

fn is_refused_by_pg_verifybackup(backup: &Server) -> bool {
    try_run(backup.postgres.command("pg_verifybackup").arg("-n").arg(backup.data())).is_err()
}

#[test]
fn encoded_paths_of_a_manifest_are_checked() {
    let server = logging_server(&Postgres::newest(), &[]);
    let foreign = OsStr::from_bytes(b"caf\xE9.conf");
    std::fs::write(server.data().join(foreign), "text").unwrap();
    give_to_server(&server.data().join(foreign));
    for options in ["", "--manifest-force-encode"] {
        let backup = server.base_backup(options);
        let manifest = std::fs::read_to_string(backup.data().join("backup_manifest")).unwrap();
        let report = assert_sound(backup.data(), "");
        // All but postgresql.auto.conf.
        assert_eq!(report["manifest_files"], manifest.matches("Path\":").count() - 1);
        assert!(!report["not_checked"].to_string().contains("does not name"));
        for name in [OsStr::new("pg_hba.conf"), foreign] {
            patch(&backup.data().join(name), |bytes| bytes[0] ^= 1);
            assert!(is_refused_by_pg_verifybackup(&backup));
            assert_found(backup.data(), "", &format!("{} does not match", name.display()));
            patch(&backup.data().join(name), |bytes| bytes[0] ^= 1);
        }
    }
    assert_sound(server.base_backup("-Ft -z --manifest-force-encode").data(), "");
}

#[test]
fn what_pg_verifybackup_refuses_is_not_passed_over() {
    let server = logging_server(&Postgres::newest(), &[]);
    let backup = server.base_backup("--manifest-checksums=none");
    let path = |name: &str| backup.data().join(name);
    std::fs::write(path("notes.txt"), "").unwrap();
    assert!(is_refused_by_pg_verifybackup(&backup));
    assert!(assert_sound(backup.data(), "")["not_checked"].to_string().contains("notes.txt"));
    std::fs::rename(path("notes.txt"), path("base/1/99999")).unwrap();
    assert_found(backup.data(), "", "base/1/99999 is not in backup_manifest");
    std::fs::remove_file(path("base/1/99999")).unwrap();

    let manifest = std::fs::read_to_string(path("backup_manifest")).unwrap();
    let body = &manifest[..manifest.find("\"Manifest-Checksum").unwrap()];
    for (old, new, phrase) in [
        ("Version\": 2", "Version\": 3", "its version is 3"),
        ("Identifier\": 7", "Identifier\": 6", "it is of the cluster 6"),
        ("\"pg_hba.conf", "\"pg_ident.conf", "pg_ident.conf twice"),
        ("\"Path\": \"pg_hba.conf\",", "", "either a Path or an Encoded-Path"),
        ("\"Path\": \"pg_hba.conf", "\"Encoded-Path\": \"7g", "not hexadecimal"),
        ("pg_hba.conf\",", "pg_hba.conf\", \"Checksum-Algorithm\": \"MD5\",", "MD5"),
    ] {
        let changed = body.replacen(old, new, 1);
        std::fs::write(path("backup_manifest"), &changed).unwrap();
        let sum = run(Command::new("sha256sum").arg(path("backup_manifest")));
        let signed =
            format!("{changed}\"Manifest-Checksum\": \"{}\"}}\n", sum[..64].escape_ascii());
        std::fs::write(path("backup_manifest"), signed).unwrap();
        assert!(is_refused_by_pg_verifybackup(&backup), "{phrase}");
        assert_found(backup.data(), "", phrase);
    }

    let mut unlabelled = server.base_backup("");
    std::fs::remove_file(unlabelled.data().join("backup_label")).unwrap();
    assert!(is_refused_by_pg_verifybackup(&unlabelled));
    assert_found(unlabelled.data(), "", "backup_label is in backup_manifest, and is missing");
    unlabelled.start();
    unlabelled.stop();
    assert_sound(unlabelled.data(), "");
}

#[test]
fn an_archive_that_is_of_no_use_or_too_old_is_a_finding() {
    let server = logging_server(&Postgres::newest(), &[]);
    server.sql("create table t (n int); select pg_switch_wal(); insert into t values (0); select pg_switch_wal()");
    let (backup, archive) = (server.base_backup(""), scratch_folder());
    let with_archive = format!("--checksums-only --wal-dir {}", archive.path().display());
    assert_found(backup.data(), &with_archive, "holds no WAL segment");
    let oldest = &segments_in(&wal_of(&server))[0];
    std::fs::copy(oldest, archive.path().join(oldest.file_name().unwrap())).unwrap();
    assert_found(backup.data(), &with_archive, "holds no WAL segment");

    server.sql("insert into t values (1); select pg_switch_wal()");
    let finished = crate::backups::copy_segments(&server);
    run(Command::new("cp").args(segments_in(finished.path())).arg(archive.path()));
    let report = assert_sound(backup.data(), &format!("{with_archive} --max-age 1h"));
    let last_commit = report["recoverable"]["last_commit_time"].as_str().unwrap();
    assert_eq!(server.sql(&format!("select now() - '{last_commit}' between '0' and '1h'")), "t");
    std::thread::sleep(Duration::from_millis(1100));
    assert_found(backup.data(), &format!("{with_archive} --max-age 1s"), last_commit);
}

#[test]
fn a_stopped_cluster_is_as_old_as_its_last_checkpoint() {
    let server = stopped("");
    let control = run(server.postgres.command("pg_controldata").arg(server.data()));
    let control = String::from_utf8(control).unwrap();
    let line = control.lines().find(|line| line.starts_with("Time of latest checkpoint")).unwrap();
    let clock = line.split(' ').rfind(|word| word.contains(':')).unwrap();
    assert_sound(server.data(), "--checksums-only --max-age 2d");
    assert_found(server.data(), "--checksums-only --max-age 1ms", clock);
}

#[test]
fn json_is_written_even_if_the_check_cannot_be_made() {
    let (empty, running) = (scratch_folder(), Server::new(&Postgres::newest()));
    for (source, options) in [
        (empty.path(), ""),
        (&empty.path().join("absent"), ""),
        (running.data(), ""),
        (&sample(), "-d absent"),
        (&sample(), "--wal-dir /absent"),
        (&sample(), "--temp-dir /absent"),
    ] {
        let ran = pgsluice(source, &format!("verify --json {options}")).ends(2, &[]);
        let report: serde_json::Value = serde_json::from_slice(&ran.stdout).unwrap();
        assert_eq!(report["is_sound"], false);
        assert!(ran.stderr.contains(report["error"]["message"].as_str().unwrap()));
    }
    assert!(assert_sound(&sample(), "-d shop -t orders")["error"].is_null());
}

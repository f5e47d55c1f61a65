//! Which WAL belongs to the files, when several servers have written some.

use std::fs;

use pgsluice_testkit::run;

use crate::backups::{copy_segments, recovered};
use crate::replay::{logging_server, segments_in, wal_of};
use crate::*;

const ROWS: &str = "copy t to stdout";

fn export(source: &Server, wal_dirs: &[&Path], more: &str) -> Ran {
    let dirs = wal_dirs.iter().flat_map(|dir| [Path::new("--wal-dir"), dir]);
    let words = format!("export -t t --format copy {more}");
    pgsluice_with(source.data(), &words, &dirs.collect::<Vec<_>>())
}

/// A primary, a backup, and a trial restore of it that was promoted after two rows.
fn forked() -> (Server, Server, Server) {
    let primary = logging_server(&Postgres::newest(), &[]);
    primary.sql("create table t as select 1 as n");
    let backup = primary.base_backup("");
    primary.sql("insert into t values (2)");
    let xid = primary.sql("insert into t values (3) returning xmin");
    primary.sql("select pg_switch_wal(); insert into t values (4); select pg_switch_wal(); insert into t values (5); select pg_switch_wal()");
    let target = format!("recovery_target_xid = {xid}\nrecovery_target_inclusive = off");
    let trial = recovered(&backup, &wal_of(&primary), &target);
    (primary, backup, trial)
}

#[test]
fn a_timeline_of_which_there_is_only_the_history_is_not_followed() {
    let (mut primary, backup, trial) = forked();
    let (archive, history) = (copy_segments(&primary), wal_of(&trial).join("00000002.history"));
    run(Command::new("cp").arg("-a").arg(&history).arg(archive.path()));
    let theirs = recovered(&backup, archive.path(), "").bytes("postgres", ROWS);
    assert_eq!(theirs, primary.bytes("postgres", ROWS));
    assert_eq!(export(&backup, &[archive.path()], "").ends(0, &["not followed"]).stdout, theirs);
    let named = export(&backup, &[archive.path()], "--timeline 2").ends(0, &["has no WAL here"]);
    assert_eq!(named.stdout, trial.bytes("postgres", ROWS));

    trial.sql("insert into t values (30); select pg_switch_wal()");
    let both = export(&backup, &[archive.path(), &wal_of(&trial)], "").ends(0, &["--timeline 1"]);
    assert_eq!(both.stdout, trial.bytes("postgres", ROWS));

    // Crash recovery follows no history, even one that has segments.
    primary.crash();
    let mut foreign = segments_in(&wal_of(&trial));
    foreign.retain(|path| path.file_name().unwrap().to_str().unwrap().starts_with("00000002"));
    run(Command::new("cp").arg("-a").args(foreign).arg(history).arg(wal_of(&primary)));
    let ours = export(&primary, &[], "").bytes();
    primary.start();
    assert_eq!(ours, primary.bytes("postgres", ROWS));
}

#[test]
fn segments_whose_history_is_missing_are_not_passed_over() {
    let (primary, backup, trial) = forked();
    trial.sql("insert into t values (30); select pg_switch_wal()");
    let (old, new) = (copy_segments(&primary), copy_segments(&trial));
    let dirs = [old.path(), new.path()];
    export(&backup, &dirs, "").ends(1, &["00000002.history is missing", "--timeline 1"]);
    assert_eq!(export(&backup, &dirs, "--timeline 1").bytes(), primary.bytes("postgres", ROWS));
}

#[test]
fn a_segment_that_was_recycled_at_a_promotion_is_not_taken_for_the_new_timelines() {
    let primary = logging_server(&Postgres::newest(), &[]);
    primary.sql("create table t as select 1 as n; create table filler (t text)");
    let mut promoted = primary.base_backup("");
    let xid = primary.sql("insert into t values (2) returning xmin");
    primary.sql("select pg_switch_wal(); insert into t values (-1); insert into filler select md5(n::text) from generate_series(1, 3000) n");
    let last = primary.sql("select pg_walfile_name(pg_current_wal_flush_lsn())");
    let mut unreplayed = segments_in(&wal_of(&primary));
    unreplayed.retain(|path| path.file_name().unwrap().to_str().unwrap() <= last.as_str());
    run(Command::new("rm").args(segments_in(&wal_of(&promoted))));
    run(Command::new("cp").arg("-a").args(&unreplayed).arg(wal_of(&promoted)));
    let settings = format!(
        "restore_command = 'false'\nrecovery_target_action = promote\nrecovery_target_xid = {xid}"
    );
    fs::write(promoted.data().join("postgresql.auto.conf"), settings).unwrap();
    fs::write(promoted.data().join("recovery.signal"), "").unwrap();
    promoted.start();
    promoted.wait_for("select not pg_is_in_recovery()");
    promoted.sql("checkpoint; insert into t values (3)");
    let recycled = fs::read(wal_of(&promoted).join(last.replacen("00000001", "00000002", 1)));
    assert!(recycled.unwrap() == fs::read(unreplayed.last().unwrap()).unwrap());

    let snapshot = promoted.copy();
    assert_eq!(export(&snapshot, &[], "").bytes(), promoted.bytes("postgres", ROWS));
    promoted.sql("select pg_switch_wal(); insert into t values (4)");
    assert_eq!(
        export(&snapshot, &[&wal_of(&promoted)], "").bytes(),
        promoted.bytes("postgres", ROWS)
    );
}

#[test]
fn a_copy_that_was_started_is_not_mixed_with_the_originals_wal() {
    let mut original = logging_server(&Postgres::newest(), &[]);
    original.sql("create table t as select 1 as n");
    original.stop();
    let mut copy = original.copy();
    copy.start();
    copy.sql("insert into t values (-1)");
    copy.crash();
    original.start();
    original.sql("insert into t select generate_series(2, 100)");
    export(&copy, &[&wal_of(&original)], "").ends(2, &["hold different records", "two servers"]);
}

#[test]
fn an_archive_that_was_kept_across_pg_upgrade_serves_both_clusters() {
    let postgres = Postgres::newest();
    let mut old = logging_server(&postgres, &[]);
    old.sql("create table t as select 1 as n");
    let old_backup = old.base_backup("");
    old.sql("insert into t values (2); select pg_switch_wal()");
    let (old_rows, archive) = (old.bytes("postgres", ROWS), copy_segments(&old));
    old.stop();
    let mut new = Server::init(&postgres, true, &["--wal-segsize=1"]);
    let bin = Path::new(postgres.command("pg_ctl").get_program()).parent().unwrap().to_owned();
    let mut upgrade = postgres.command("pg_upgrade");
    upgrade.current_dir(new.scratch()).arg("-b").arg(&bin).arg("-B").arg(&bin);
    run(upgrade.args(["-o", "-c fsync=off", "-d"]).arg(old.data()).arg("-D").arg(new.data()));
    new.settings = old.settings.clone();
    new.start();
    let new_backup = new.base_backup("");
    new.sql("insert into t values (3); select pg_switch_wal()");
    run(Command::new("cp")
        .arg("-a")
        .args(segments_in(copy_segments(&new).path()))
        .arg(archive.path()));

    assert_eq!(export(&new_backup, &[archive.path()], "").bytes(), new.bytes("postgres", ROWS));
    assert_eq!(
        export(&old_backup, &[archive.path()], "").ends(0, &["pg_upgrade"]).stdout,
        old_rows
    );
    pgsluice_with(new_backup.data(), "wal --wal-dir", &[archive.path()]).ends(0, &[]);
    pgsluice_with(new_backup.data(), "verify --wal-dir", &[archive.path()]).ends(0, &[]);
}

#[test]
fn commits_on_a_timeline_that_is_not_followed_are_pointed_out() {
    let (primary, backup, second) = forked();
    let xid = second.sql("insert into t values (20) returning xmin");
    second.sql("select pg_switch_wal()");
    let archive = copy_segments(&second);
    run(Command::new("cp")
        .arg("-a")
        .arg(wal_of(&second).join("00000002.history"))
        .arg(archive.path()));
    let third = recovered(
        &backup,
        archive.path(),
        "recovery_target = immediate\nrecovery_target_timeline = current",
    );
    let dirs = [&*wal_of(&second), &wal_of(&third)];
    let ran = export(&backup, &dirs, "").ends(0, &["timeline 3 is followed", "--timeline 2"]);
    assert_eq!(ran.stdout, third.bytes("postgres", ROWS));
    export(&backup, &dirs, &format!("--before-xid {xid}"))
        .ends(2, &["not in the WAL", "--timeline 2"]);

    // The parent's own commit lies in the segment of the fork.
    let short = copy_segments(&primary);
    segments_in(short.path()).iter().rev().take(2).for_each(|path| fs::remove_file(path).unwrap());
    export(&backup, &[short.path(), &wal_of(&second)], "").ends(0, &["--timeline 1"]);
}

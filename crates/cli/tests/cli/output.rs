//! Output files appear whole or not at all.

use std::fs;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::*;

/// A small first table, and one that is small on disk and takes long to write.
const ENDLESS: &str =
    "create table a as select 1; create table endless as select repeat('x', 20000) as t;
    insert into endless select t from endless, generate_series(1, 200000)";

#[test]
fn a_file_is_replaced_only_by_force_and_older_ones_are_named() {
    let folder = scratch_folder();
    let file = folder.path().join("orders.JSONL");
    pgsluice_with(&sample(), "export -t orders -o", &[&file])
        .ends(0, &["wrote 990 rows of 1 table"]);
    assert!(fs::read(&file).unwrap().starts_with(b"{\"id\":1,"));
    pgsluice_with(&sample(), "export -t products -o", &[&file])
        .ends(2, &["already exists", "--force"]);
    pgsluice_with(&sample(), "export -t products --force --format copy -o", &[&file]).ends(0, &[]);
    assert!(fs::read(&file).unwrap().starts_with(b"1\t"));

    pgsluice_with(&sample(), "export -t products -o", &[folder.path()])
        .ends(0, &["not from this export", "orders.JSONL"]);
    pgsluice_with(&sample(), "export -o", &[folder.path()])
        .ends(2, &["public.products.csv already exists"]);
    assert_eq!(names_in(folder.path()), ["orders.JSONL", "public.products.csv"]);
    pgsluice_with(&sample(), "export -o", &[&file]).ends(2, &["need a folder"]);
    pgsluice_with(&sample(), "export -t orders -o", &[folder.path().join("no/such.csv")])
        .ends(2, &["make the folder"]);
}

#[test]
fn no_name_escapes_the_folder_or_meets_another() {
    let long = ".".repeat(62);
    let names = [
        r#"".."."../up""#,
        r#""a.b".c"#,
        r#"a."b.c""#,
        "a.\"new\nline\"",
        r#"a."q""uote""#,
        r#"a."b%2Ec""#,
    ];
    let long_names = ["1", "2"].map(|last| format!(r#""{long}"."{long}{last}""#));
    let tables: String = names
        .into_iter()
        .chain(long_names.iter().map(String::as_str))
        .map(|name| format!("create table {name} as select 1;"))
        .collect();
    let mut server = stopped(&format!(
        r#"create schema ".."; create schema "a.b"; create schema a; create schema "{long}"; {tables}"#
    ));
    let outer = scratch_folder();
    pgsluice_with(server.data(), "export -o", &[outer.path().join("new/inner")])
        .ends(0, &["8 tables"]);
    let written = names_in(&outer.path().join("new/inner"));
    assert_eq!((written.len(), names_in(&outer.path().join("new"))), (8, vec!["inner".to_owned()]));
    assert!(
        written.contains(&"%2E%2E.%2E%2E%2Fup.csv".to_owned())
            && written.contains(&"a.new%0Aline.csv".to_owned())
    );
    assert_eq!(pgsluice_with(server.data(), "export -t", &[names[0]]).text(), "?column?\n1\n");

    let script = pgsluice(server.data(), "export --format sql").bytes();
    server.start();
    server.sql("create database target");
    server.bytes("target", script);
    assert_eq!(
        server.bytes("target", names.map(|name| format!("table {name};")).concat()),
        b"1\n".repeat(6)
    );
}

#[test]
fn nothing_is_written_inside_the_source() {
    let server = stopped("create table t as select 1");
    std::os::unix::fs::symlink(server.data().join("base"), server.scratch().join("link")).unwrap();
    let before = names_in(server.data());
    for path in ["data/t.csv", "data/new/", "link/t.csv", "missing/../data/new/"] {
        pgsluice_with(server.data(), "export -t t -o", &[server.scratch().join(path)])
            .ends(2, &["never written to"]);
    }
    assert_eq!(names_in(server.data()), before);
}

#[test]
fn a_full_disk_a_signal_and_a_closed_pipe_leave_nothing() {
    let (server, folder) = (stopped(ENDLESS), scratch_folder());
    pgsluice(server.data(), "export -t a -o /dev/full").ends(2, &["No space left", "make room"]);
    for format in ["csv", "sql"].into_iter().chain(cfg!(feature = "arrow").then_some("arrow")) {
        let mut limited = Command::new("sh");
        limited.args([
            "-c",
            r#"ulimit -f 1000; exec "$@""#,
            "sh",
            env!("CARGO_BIN_EXE_pgsluice"),
            "export",
            "-dpostgres",
            "--format",
            format,
        ]);
        Ran::of(limited.arg("-D").arg(server.data()).arg("-o").arg(folder.path().join("out")))
            .ends(2, &["cannot write the output"]);
        assert_eq!(names_in(folder.path()), [""; 0]);
    }

    let mut child = command(server.data(), "export -o").arg(folder.path()).spawn().unwrap();
    while names_in(folder.path()).len() < 2 {
        assert!(child.try_wait().unwrap().is_none());
    }
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(15));
    assert_eq!(names_in(folder.path()), [""; 0]);

    let mut child = command(server.data(), "export -t endless -j 4")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

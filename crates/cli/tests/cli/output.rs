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

fn unpacked(file: &Path) -> Vec<u8> {
    match file.extension().unwrap().to_str() {
        Some("gz") => pgsluice_testkit::run(Command::new("gzip").arg("-dc").arg(file)),
        _ => zstd::decode_all(fs::File::open(file).unwrap()).unwrap(),
    }
}

#[test]
fn the_name_or_the_option_compresses_the_output() {
    let mut server = Server::new(&Postgres::newest());
    server.sql("create table t as select n, md5(n::text) from generate_series(1, 50000) n");
    let (judgement, folder) = (Judgement::of(&server, "postgres"), scratch_folder());
    server.stop();
    let export = |words: &str, name: &str| {
        pgsluice_with(server.data(), &format!("export {words} -o"), &[folder.path().join(name)])
    };
    for (name, format) in [("t.csv.gz", "csv"), ("t.JSONL.zst", "jsonl"), ("t.gz", "csv")] {
        assert!(!export("-t t", name).ends(0, &[]).stderr.contains("warning"));
        let theirs = judgement.file(&format!("public.t.{format}"));
        assert_same(&unpacked(&folder.path().join(name)), &theirs, name);
    }
    let csv = judgement.file("public.t.csv");
    export("--compression gzip", "all").ends(0, &[]);
    export("--compression zstd", "all").ends(0, &["not from this export", "public.t.csv.gz"]);
    for name in ["all/public.t.csv.gz", "all/public.t.csv.zst"] {
        assert_same(&unpacked(&folder.path().join(name)), &csv, name);
    }
    let piped = pgsluice(server.data(), "export -t t --compression zstd").bytes();
    assert_same(&zstd::decode_all(&piped[..]).unwrap(), &csv, "standard output");
    export("-t t --compression zstd", "u.csv.gz").ends(2, &["says gzip"]);
    export("-t t --compression snappy", "u.csv").ends(2, &["snappy is for parquet"]);
    pgsluice(server.data(), "export -t t --compression gzip -o /dev/full").ends(2, &["No space"]);

    export("", "all.sql.gz").ends(0, &[]);
    server.start();
    server.sql("create database target");
    server.bytes("target", unpacked(&folder.path().join("all.sql.gz")));
    assert_same(&server.bytes("target", "copy t to stdout csv header"), &csv, "the loaded table");
}

#[test]
fn a_name_that_promises_something_else_is_warned_of() {
    let folder = scratch_folder();
    for (options, name, warning) in [
        ("", "a.json", Some("--format jsonl")),
        ("", "a.tsv.gz", Some("--format copy")),
        ("", "a.xlsx", Some("gets csv, though the extension .xlsx is not known")),
        ("--format csv", "a.csv.xz", Some("only .gz and .zst compress")),
        ("--format copy", "a.csv", Some("gets copy, though its extension means csv")),
        ("--compression gzip", "b.csv", Some("does not end in .gz")),
        ("--format jsonl", "b.json", None),
        ("", "plain", None),
        ("", "folder.v2/", None),
    ] {
        let words = format!("export -t orders {options} -o");
        let ran = pgsluice_with(&sample(), &words, &[folder.path().join(name)]);
        let ran = ran.ends(0, warning.as_slice());
        assert_eq!(ran.stderr.contains("warning"), warning.is_some(), "{}", ran.stderr);
    }
}

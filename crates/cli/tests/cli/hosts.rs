//! Machines that allow less.

mod limits;
pub mod signals;

use std::collections::BTreeMap;

use pgsluice_testkit::{copy_folder, run, unprivileged};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::*;

/// As Docker's default profile does. The filter binds one thread of ours and its children.
fn without_io_uring(words: &str) -> Ran {
    const IO_URING_SETUP: i64 = 425;
    const EPERM: u32 = 1;
    let architecture = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(
        BTreeMap::from([(IO_URING_SETUP, Vec::new())]),
        SeccompAction::Allow,
        SeccompAction::Errno(EPERM),
        architecture,
    );
    let program: BpfProgram = filter.unwrap().try_into().unwrap();
    std::thread::scope(|scope| {
        scope
            .spawn(|| seccompiler::apply_filter(&program).map(|()| pgsluice(&sample(), words)))
            .join()
    })
    .unwrap()
    .unwrap()
}

#[test]
fn blocked_io_uring_falls_back_unless_it_was_asked_for() {
    let ran = without_io_uring("export -t orders --stats").ends(0, &["io method:  worker"]);
    assert_eq!(ran.stdout, std::fs::read(sample().join("../orders.csv")).unwrap());
    without_io_uring("export -t orders --io-method io_uring")
        .ends(2, &["io_uring is not available", "worker"]);
}

/// The binary, where an ordinary user can reach it, under the shell's `limits`.
pub fn ordinary_command(folder: &Path, limits: &str, source: &Path, words: &str) -> Command {
    let binary = folder.join("pgsluice");
    if !binary.exists() {
        copy_folder(Path::new(env!("CARGO_BIN_EXE_pgsluice")), &binary);
    }
    let mut shell = unprivileged(Command::new("sh"));
    shell.env_remove("PGDATABASE").args(["-c", &format!(r#"{limits} exec "$@""#), "sh"]);
    shell.arg(binary).args(words.split_whitespace()).arg("-D").arg(source);
    shell
}

pub fn as_ordinary_user(folder: &Path, limits: &str, source: &Path, words: &str) -> Ran {
    Ran::of(&mut ordinary_command(folder, limits, source, words))
}

#[test]
fn an_ordinary_user_with_few_descriptors_reads_a_read_only_source() {
    let mut server = Server::new(&Postgres::newest());
    server.sql("create table parted (n int) partition by list (n);
        select format('create table p%s partition of parted for values in (%1$s); insert into parted values (%1$s)', n) from generate_series(1, 200) n \\gexec");
    let theirs = server.bytes("postgres", "copy (table parted) to stdout");
    server.stop();
    if pgsluice_testkit::is_root() {
        run(Command::new("chown").args(["-R", "0:0"]).arg(server.data()));
    }
    let chmod = |mode: &str| run(Command::new("chmod").args(["-R", mode]).arg(server.data()));
    let export = || {
        as_ordinary_user(
            server.scratch(),
            "ulimit -n 64; ulimit -l 8192;",
            server.data(),
            "export -t parted --format copy",
        )
    };
    chmod("a=rX");
    let ran = export();
    run(Command::new("chmod").arg("0").arg(server.data().join("global/pg_control")));
    let refused = export();
    chmod("u=rwX");
    assert_eq!(ran.bytes(), theirs);
    refused.ends(2, &["Permission denied", "the files belong to", "sudo -u"]);
}

#[test]
fn no_command_changes_anything_under_the_source() {
    let mut server = replay::logging_server(&Postgres::newest(), &[]);
    server.sql(verify::TABLES);
    server.crash();
    let state =
        || run(Command::new("find").arg(server.data()).args(["-printf", "%p %s %T@ %C@\n"]));
    let (before, beside, inside) = (state(), server.scratch().display(), server.data().display());
    for words in [
        "info",
        "ls",
        "verify",
        "wal",
        "prewarm",
        "cache status",
        "cache evict --all",
        "export --salvage --format sql",
        "query -c select(1)",
        &format!("cache save -o {beside}/hot.set"),
    ] {
        pgsluice(server.data(), &format!("{words} --stats")).ends(0, &["peak resident"]);
    }
    for words in [
        format!("export -t plain -o {inside}/x.csv"),
        format!("cache save -o {inside}/x"),
        format!("verify --temp-dir {inside}/base"),
    ] {
        pgsluice(server.data(), &words).ends(2, &["inside"]);
    }
    assert_eq!(state(), before);
}

#[test]
fn a_file_that_shrinks_during_a_scan_is_an_error() {
    use std::io::Read;
    let mut server = Server::new(&Postgres::newest());
    server.sql(
        "create table long as select n, repeat('x', 1000) as t from generate_series(1, 100000) n",
    );
    let file = server.file_of("long");
    server.stop();
    let piped = std::process::Stdio::piped;
    let mut export = command(server.data(), "export -t long --pool-size 1MB -j1")
        .stdout(piped())
        .stderr(piped())
        .spawn()
        .unwrap();
    export.stdout.as_mut().unwrap().read_exact(&mut [0; 1000]).unwrap();
    std::fs::File::options().write(true).open(&file).unwrap().set_len(8192).unwrap();
    let output = export.wait_with_output().unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8(output.stderr).unwrap().contains(file.to_str().unwrap()));
}

#[test]
fn scratch_space_that_runs_out_is_an_error_with_a_way_out() {
    let server = Server::new(&Postgres::newest());
    let backup = server.base_backup("-Ft -z");
    let ran = as_ordinary_user(server.scratch(), "ulimit -f 64;", backup.data(), "ls");
    assert!(ran.ends(2, &["ulimit -f", "--temp-dir"]).stdout.is_empty());
}

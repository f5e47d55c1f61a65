//! WAL archives and tar files, in the forms that people's tools leave them.

use std::fs;
use std::io::Write;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pgsluice_testkit::run;

use crate::backups::{copy_segments, shell};
use crate::replay::{logging_server, segments_in, wal_of};
use crate::*;

const ROWS: &str = "copy t to stdout";
const EXPORT: &str = "export -t t --format copy";

fn compressed(extension: &str, bytes: &[u8]) -> Vec<u8> {
    match extension {
        "xz" => liblzma::encode_all(bytes, 0).unwrap(),
        "zst" => zstd::encode_all(bytes, 1).unwrap(),
        "bz2" => {
            let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
            encoder.write_all(bytes).unwrap();
            encoder.finish().unwrap()
        }
        "gz" => {
            let mut encoder =
                flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(bytes).unwrap();
            encoder.finish().unwrap()
        }
        _ => {
            let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
            encoder.write_all(bytes).unwrap();
            encoder.finish().unwrap()
        }
    }
}

fn with_archive(backup: &Server, archive: &Path) -> Ran {
    pgsluice_with(backup.data(), &format!("{EXPORT} --wal-dir"), &[archive])
}

#[test]
fn a_compressed_partial_segment_is_read_to_its_last_record() {
    let server = logging_server(&Postgres::newest(), &[]);
    server.sql("create table t (n int)");
    let methods = if server.postgres.version >= 17 { &["gzip", "lz4"][..] } else { &["1"] };
    for method in methods {
        let archive = scratch_folder();
        let mut receiver = server.client("pg_receivewal");
        receiver.args(["--synchronous", "--compress", method, "-D"]).arg(archive.path());
        let mut receiver = receiver.stderr(Stdio::null()).spawn().unwrap();
        server.wait_for("select count(*) = 1 from pg_stat_replication where state = 'streaming'");
        let backup = server.base_backup("");
        server.sql("select 'insert into t select generate_series(1, 50)' from generate_series(1, 5) \\gexec");
        server.wait_for(
            "select bool_and(flush_lsn = pg_current_wal_flush_lsn()) from pg_stat_replication",
        );
        let theirs = server.bytes("postgres", ROWS);
        assert_same(&with_archive(&backup, archive.path()).bytes(), &theirs, "while it runs");
        run(Command::new("kill").args(["-INT", &receiver.id().to_string()]));
        receiver.wait().unwrap();
        assert_same(&with_archive(&backup, archive.path()).bytes(), &theirs, method);
        server.wait_for("select count(*) = 0 from pg_stat_replication");
    }
}

#[test]
fn segments_are_found_under_any_name_and_an_unknown_form_is_an_error() {
    let server = logging_server(&Postgres::newest(), &[]);
    server.sql("create table t (n int)");
    let backup = server.base_backup("");
    server.sql("select 'insert into t values (' || n || ')', 'select pg_switch_wal()' from generate_series(1, 8) n \\gexec");
    let (plain, archive) = (copy_segments(&server), scratch_folder());
    let sha1 = "-da39a3ee5e6b4b0d3255bfef95601890afd80709";
    let forms = [
        ("", "", "xz"),
        ("a/b/", "", "bz2"),
        ("17-1/", sha1, "gz"),
        ("main_", "", "zst"),
        ("", "", "lz4"),
    ];
    let mut last = PathBuf::new();
    for (segment, (before, after, extension)) in
        segments_in(plain.path()).iter().zip(forms.iter().cycle())
    {
        let name = segment.file_name().unwrap().to_str().unwrap();
        last = archive.path().join(format!("{before}{name}{after}.{extension}"));
        fs::create_dir_all(last.parent().unwrap()).unwrap();
        fs::write(&last, compressed(extension, &fs::read(segment).unwrap())).unwrap();
        fs::write(archive.path().join(format!("{name}.sha256")), "a checksum").unwrap();
    }
    let theirs = server.bytes("postgres", ROWS);
    assert_eq!(with_archive(&backup, archive.path()).bytes(), theirs);

    fs::remove_file(archive.path().join(names_in(plain.path()).pop().unwrap() + ".sha256"))
        .unwrap();
    let (name, whole) = (last.file_name().unwrap().to_str().unwrap(), fs::read(&last).unwrap());
    fs::write(&last, b"age-encryption.org/v1\n".repeat(100)).unwrap();
    with_archive(&backup, archive.path()).ends(1, &[name, "encrypted"]);
    fs::write(&last, &whole[..30]).unwrap();
    with_archive(&backup, archive.path()).ends(1, &[name, "cut off"]);
    fs::remove_file(&last).unwrap();
    std::os::unix::fs::symlink("/nowhere", &last).unwrap();
    with_archive(&backup, archive.path()).ends(2, &[name, "/nowhere"]);
    fs::remove_file(&last).unwrap();
    shell(plain.path(), &format!("tar czf {}/more.tgz .", archive.path().display()));
    with_archive(&backup, archive.path()).ends(0, &["more.tgz", "not searched"]);
    assert_eq!(with_archive(&backup, &archive.path().join("more.tgz")).bytes(), theirs);
}

#[test]
fn the_end_of_a_busy_servers_wal_is_no_hole() {
    let server = logging_server(&Postgres::newest(), &[]);
    server.sql("create table t (n int); create table busy (t text)");
    let (backup, is_done) = (server.base_backup(""), AtomicBool::new(false));
    let failures: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                server.sql("select 'insert into busy select md5(n::text) from generate_series(1, 40) n' from generate_series(1, 300) \\gexec");
            }
        });
        let runs: Vec<_> = (0..15).map(|_| with_archive(&backup, &wal_of(&server))).collect();
        is_done.store(true, Relaxed);
        runs.into_iter().filter(|ran| ran.status != Some(0)).map(|ran| ran.stderr).collect()
    });
    assert_eq!(failures, [""; 0]);
}

#[test]
fn every_form_of_tar_gives_the_same_rows_or_is_refused() {
    let mut server = Server::init(&Postgres::newest(), true, &[]);
    server.settings.push("wal_init_zero=off".into());
    server.start();
    server.sql(
        "create table t as select n, repeat('x', 100) from generate_series(1, 20000) n; checkpoint;
        select pg_switch_wal(); insert into t select generate_series(1, 100)",
    );
    let theirs = server.bytes("postgres", ROWS);
    server.crash();
    let folder = scratch_folder();
    let tar = |options: &str| {
        shell(
            folder.path(),
            &format!("tar cf made.tar {options} -C {} data", server.scratch().display()),
        );
        fs::read(folder.path().join("made.tar")).unwrap()
    };
    let export = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes).unwrap();
        pgsluice(&folder.path().join(name), EXPORT)
    };
    for version in ["0.0", "0.1", "1.0"] {
        let bytes = tar(&format!("--sparse --format=pax --sparse-version={version}"));
        assert!(bytes.windows(11).any(|window| window == b"GNU.sparse."));
        assert_same(&export("sparse.tar", &bytes).bytes(), &theirs, version);
        assert_same(
            &export("sparse.tar.zst", &compressed("zst", &bytes)).bytes(),
            &theirs,
            version,
        );
    }
    pgsluice(&folder.path().join("sparse.tar.zst"), "verify").ends(0, &[]);
    let plain = tar("--sparse --format=gnu");
    for extension in ["gz", "zst", "lz4", "xz", "bz2"] {
        let halves = plain.chunks(plain.len().div_ceil(2)).map(|half| compressed(extension, half));
        let padded = halves.chain([vec![0; 5000]]).collect::<Vec<_>>().concat();
        assert_same(
            &export(&format!("padded.tar.{extension}"), &padded).bytes(),
            &theirs,
            extension,
        );
    }
    export("joined.tar", &plain.repeat(2)).ends(1, &["more follows its end mark"]);
    assert_same(&export("full.tar", &tar("-g level0")).bytes(), &theirs, "a full dump");
    export("incremental.tar", &tar("-g level0")).ends(2, &["incremental tar"]);
}

#[test]
fn an_archive_whose_last_segments_are_zeros_is_doubted() {
    let server = logging_server(&Postgres::newest(), &[]);
    server.sql("create table t (n int)");
    let backup = server.base_backup("");
    server.sql("insert into t values (1); select pg_switch_wal(); insert into t values (2); select pg_switch_wal()");
    let archive = copy_segments(&server);
    let verify = || pgsluice_with(backup.data(), "verify --wal-dir", &[archive.path()]);
    verify().ends(0, &[]);
    let last = segments_in(archive.path()).pop().unwrap();
    for kept in [50, 0] {
        patch(&last, |bytes| bytes[kept..].fill(0));
        with_archive(&backup, archive.path())
            .ends(0, &[last.to_str().unwrap(), "commits are lost"]);
        verify().ends(1, &[]);
    }
}

#[test]
fn wal_and_tablespaces_beside_the_data_directory_in_a_tar_can_be_named() {
    let mut server = logging_server(&Postgres::newest(), &[]);
    let far = server.scratch().join("far");
    fs::create_dir(&far).unwrap();
    pgsluice_testkit::give_to_server(&far);
    server.sql(&format!(
        "create tablespace far location '{}'; create table t tablespace far as select 1 as n; checkpoint; insert into t values (2)",
        far.display()
    ));
    let theirs = server.bytes("postgres", ROWS);
    server.crash();
    shell(
        server.scratch(),
        "mv data/pg_wal wal; ln -s $PWD/wal data/pg_wal; tar cf all.tar data wal far",
    );
    let all = server.scratch().join("all.tar");
    for (source, wal) in [(all.clone(), all.clone()), (all.join("data"), all.join("wal"))] {
        let words =
            format!("{EXPORT} --wal-dir {} --tablespace far={}/far", wal.display(), all.display());
        assert_eq!(pgsluice(&source, &words).bytes(), theirs);
    }
}

#[test]
fn a_compressed_tar_is_read_once_if_pg_class_comes_before_the_table() {
    let mut server = Server::new(&Postgres::newest());
    server.sql(
        "create table t (n int, long text); alter table t alter long set storage external;
        insert into t select n, repeat('x', case when n % 100 = 0 then 9000 else 9 end) from generate_series(1, 20000) n",
    );
    let rows = server.bytes("postgres", "copy t to stdout");
    server.stop();
    let passes = |order: &str| {
        let sorted = format!(
            "find . -type f | sort | awk '{{print ($0 ~ /1259$/ ? {order} : 1), $0}}' | sort -sn | cut -c3-"
        );
        crate::backups::shell(
            server.data(),
            &format!("{sorted} | tar -c -T - | gzip -1 > ../all.tgz"),
        );
        let tar = server.scratch().join("all.tgz");
        let cluster =
            pgsluice::Cluster::open(&tar, pgsluice::OpenOptions::new().expect_table("public.T"))
                .unwrap();
        assert_eq!(pgsluice(&tar, "export -d postgres -t t --format copy").bytes(), rows);
        // A second pass would meet these zeros.
        patch(&tar, |bytes| bytes.fill(0));
        let export = pgsluice::export::Export::new(&cluster.database("postgres").unwrap());
        let written = export.table("t").to_writer(std::io::sink());
        if written.is_ok_and(|summary| summary.is_complete()) { 1 } else { 2 }
    };
    assert_eq!(["0", "2"].map(passes), [1, 2]);
}

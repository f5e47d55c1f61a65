//! Clusters that have lost what no row needs.

use std::fs;

use pgsluice_testkit::{run, seeds};

use crate::verify::TABLES;
use crate::*;

const MORE: &str = "create schema sales; create table sales.lists as select array[n] as list, n::numeric as price from generate_series(1, 99) n;
    alter default privileges grant select on tables to public; create table empty (t text); update plain set t = 'new' where n < 100; delete from plain where n > 2900";

/// With its rows, and its database's folder.
fn small_cluster(postgres: &Postgres, script: &str) -> (Server, Judgement, PathBuf) {
    let mut server = Server::new(postgres);
    server.sql(&format!("{TABLES} {MORE}; {script}"));
    let folder =
        server.file_of("plain").parent().unwrap().strip_prefix(server.data()).unwrap().to_owned();
    let judgement = Judgement::stop_and_check(&mut server);
    (server, judgement, folder)
}

/// The rows of all tables, whatever they are called now, and what was said.
fn salvage(source: &Path, options: &str) -> (Vec<Vec<u8>>, String) {
    let out = scratch_folder();
    let ran = pgsluice_with(
        source,
        &format!("export --salvage --format copy {options} -o"),
        &[out.path()],
    );
    assert!(ran.status.is_some_and(|status| status <= 2), "{}", ran.stderr);
    assert!(
        !ran.stderr.contains("--salvage") && !ran.stderr.contains("panicked"),
        "{}",
        ran.stderr
    );
    (rows_in(out.path()), ran.stderr)
}

fn rows_in(folder: &Path) -> Vec<Vec<u8>> {
    let names = names_in(folder).into_iter().filter(|name| name.ends_with(".copy"));
    let mut rows = Vec::from_iter(names.map(|name| fs::read(folder.join(name)).unwrap()));
    rows.sort();
    rows
}

#[test]
fn without_any_one_file_all_rows_come_out_or_it_is_named() {
    let (server, judgement, folder) = small_cluster(&Postgres::newest(), "");
    let (data, theirs) = (server.data(), rows_in(judgement.folder()));
    let mut files = vec![data.join("PG_VERSION")];
    for folder in [Path::new("global"), Path::new("pg_xact"), &folder].map(|it| data.join(it)) {
        files.extend(names_in(&folder).iter().map(|name| folder.join(name)));
    }
    let (mut rng, mut costly) = (fastrand::Rng::with_seed(seeds(0..1).start), Vec::new());
    for file in files {
        let bytes = fs::read(&file).unwrap();
        if rng.bool() { fs::remove_file(&file) } else { fs::write(&file, vec![0; bytes.len()]) }
            .unwrap();
        let (ours, said) = salvage(data, "");
        if ours != theirs {
            let name = file.strip_prefix(data).unwrap().to_str().unwrap();
            assert!(
                said.contains(name) && (said.contains("hint:") || said.contains("salvage:")),
                "{name}: {said}"
            );
            costly.push(name.to_owned());
        }
        fs::write(&file, bytes).unwrap();
    }
    // The tables' own, one TOAST table, `pg_class` and `pg_attribute`.
    assert!(costly.len() <= 7, "{costly:?}");
}

fn what_no_row_needs_may_be_lost(postgres: &Postgres) {
    let (server, judgement, folder) = small_cluster(
        postgres,
        "vacuum full pg_class; vacuum full pg_attribute; vacuum full pg_database",
    );
    let (folder, theirs) = (folder.display(), rows_in(judgement.folder()));
    let losses = [
        (
            format!("rm {folder}/pg_filenode.map; : > global/pg_filenode.map"),
            "known by their names and contents",
        ),
        (": > PG_VERSION".into(), "that is assumed"),
        ("find . -type f -empty -delete".into(), "lost its empty files"),
        ("rm -r global PG_VERSION".into(), "a standard build is assumed"),
        (format!("mv {folder} .kept; rm -r *; mv .kept/* ."), "one database"),
        (format!("yes | head -c 8192 > {folder}/2615"), "goes by that number"),
        ("head -c 262144 /dev/zero > pg_xact/0000".into(), "begins with zeros"),
    ];
    for (loss, phrase) in losses {
        let copy = server.copy();
        run(Command::new("sh").args(["-ec", &postgres.renamed(&loss)]).current_dir(copy.data()));
        let (ours, said) = salvage(copy.data(), "");
        assert!(ours == theirs && said.contains(phrase), "{loss}: {said}");
        let dump = pgsluice(copy.data(), "dump --salvage").ends(1, &[]).stdout;
        let target = Server::new(&Postgres::newest());
        target.bytes("postgres", dump);
        assert!(rows_in(Judgement::of(&target, "postgres").folder()) == theirs, "{loss}");
    }
}

#[test]
fn what_no_row_needs_may_be_lost_in_the_oldest_and_the_newest() {
    [9, 18]
        .into_iter()
        .filter_map(Postgres::of_version)
        .for_each(|it| what_no_row_needs_may_be_lost(&it));
}

#[test]
fn counters_that_pg_resetwal_guessed_cost_no_row() {
    let (server, judgement, folder) = small_cluster(&Postgres::newest(), "");
    fs::write(server.data().join("global/pg_control"), "").unwrap();
    run(server.postgres.command("pg_resetwal").arg("-f").arg(server.data()));
    let (ours, said) =
        salvage(server.data(), &format!("-d {}", folder.file_name().unwrap().display()));
    assert!(ours == rows_in(judgement.folder()) && said.contains("lies in the future"), "{said}");
}

#[test]
fn another_catalog_version_is_tried() {
    let (server, judgement, _) = small_cluster(&Postgres::newest(), "");
    patch(&server.data().join("global/pg_control"), |bytes| {
        let end = (200..400)
            .find(|end| bytes[*end..][..4] == crc32c::crc32c(&bytes[..*end]).to_le_bytes())
            .unwrap();
        bytes[12] -= 1;
        let crc = crc32c::crc32c(&bytes[..end]);
        bytes[end..][..4].copy_from_slice(&crc.to_le_bytes());
    });
    pgsluice(server.data(), "ls").ends(2, &["catalog version", "--salvage"]);
    let (ours, said) = salvage(server.data(), "");
    assert!(ours == rows_in(judgement.folder()) && said.contains("catalog version"), "{said}");
}

#[test]
fn replay_reaches_the_segments_after_a_lost_one() {
    let mut server = Server::init(&Postgres::newest(), false, &[]);
    server.start();
    server.sql("create table t as select 1 as n");
    let file = server.file_of("t");
    server.stop();
    // Three segments of holes, with the one page in the first and in the last.
    fs::copy(&file, file.with_extension("2")).unwrap();
    for segment in [file.clone(), file.with_extension("1")] {
        fs::File::options()
            .create(true)
            .append(true)
            .open(&segment)
            .unwrap()
            .set_len(1 << 30)
            .unwrap();
    }
    ["1", "2"].iter().for_each(|it| pgsluice_testkit::give_to_server(&file.with_extension(it)));
    server.start();
    server.sql("update t set n = 2 where ctid = '(262144,1)'");
    let theirs = server.bytes(
        "postgres",
        "copy (select * from t where ctid in ('(0,1)', '(262144,2)')) to stdout",
    );
    server.crash();
    fs::remove_file(file.with_extension("1")).unwrap();
    let ours =
        pgsluice(server.data(), "export -t t --format copy --salvage").ends(1, &[".1 is missing"]);
    assert_eq!((&ours.stdout, theirs.len()), (&theirs, 4));
}

#[test]
fn zeros_in_the_commit_log_are_a_loss_only_from_the_start_of_a_file() {
    let mut server = Server::new(&Postgres::newest());
    let use_up = |until: u32| {
        format!("do $$ begin while txid_current() < {until} loop commit; end loop; end $$")
    };
    server
        .sql(&format!("create table t as select generate_series(1, 600) as n; {}", use_up(32_700)));
    let mut session = server.session("postgres");
    session.run("begin; do $$ begin for i in 1..500 loop begin delete from t where n = i; exception when others then end; end loop; end $$");
    server.sql("checkpoint");
    server.crash();
    drop(session);
    server.start();
    let judgement = Judgement::stop_and_check(&mut server);
    assert_eq!(salvage(server.data(), "").0, rows_in(judgement.folder()));

    server.start();
    server.sql(&format!("table t; {}; insert into t values (0)", use_up(65_550)));
    let judgement = Judgement::stop_and_check(&mut server);
    patch(&server.data().join("pg_xact/0000"), |bytes| bytes.fill(0));
    assert_eq!(salvage(server.data(), "").0, rows_in(judgement.folder()));
    server.start();
    assert_eq!(server.sql("select count(*) from t where n = 0"), "0");
    server.stop();
    assert_eq!(salvage(server.data(), "").0, rows_in(judgement.folder()));
}

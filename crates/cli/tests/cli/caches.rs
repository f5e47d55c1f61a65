//! `prewarm` and `cache`, judged by the kernel through `fincore`.

use std::fs;

use pgsluice_testkit::{is_root, run};
use serde_json::Value;

use crate::hosts::as_ordinary_user;
use crate::*;

const TABLES: &str = "
    create table big (n int, body varchar(450)) with (fillfactor = 10);
    insert into big select n, repeat('x', 450) from generate_series(1, 4000) n;
    create index big_n on big (n);
    create table parted (n int, body text) partition by range (n);
    create table low partition of parted for values from (0) to (50);
    create table high partition of parted for values from (50) to (200);
    alter table parted alter body set storage external;
    insert into parted select n, repeat('y', 9000) from generate_series(1, 100) n;
    vacuum;";
const BIG_BYTES: u64 = 4000 * 8192;

fn cached(file: &Path) -> u64 {
    let printed =
        run(Command::new("fincore").args(["--bytes", "--noheadings", "--output=RES"]).arg(file));
    String::from_utf8(printed).unwrap().trim().parse().unwrap()
}

fn evict_all(source: &Path) {
    run(Command::new("sync").arg("-f").arg(source));
    pgsluice(source, "cache evict --all").ends(0, &[]);
}

fn with_tables() -> (Server, PathBuf) {
    let server = Server::new(&Postgres::newest());
    server.sql(TABLES);
    server.sql("checkpoint");
    let big = server.file_of("big");
    (server, big)
}

#[test]
fn every_mode_loads_exactly_what_is_named_beside_a_running_server() {
    let (server, big) = with_tables();
    let toast = server.sql("select reltoastrelid::regclass from pg_class where relname = 'high'");
    let others = ["big_n", "high", &toast].map(|name| server.file_of(name));
    let source = server.data();
    for mode in [
        "read",
        "read --io-method sync",
        "read --io-method worker",
        "prefetch",
        "prefetch --request-size 1GB",
        "prefetch --request-size 8kB",
    ] {
        evict_all(source);
        assert_eq!(cached(&big), 0);
        let done =
            pgsluice(source, &format!("prewarm -t big --fork main --json --mode {mode}")).json();
        assert_eq!(
            (cached(&big), &done["resident_bytes"]),
            (BIG_BYTES, &BIG_BYTES.into()),
            "{mode}"
        );
        assert_eq!(others.each_ref().map(|file| cached(file)), [0; 3]);
        evict_all(source);
        pgsluice(source, &format!("prewarm -t big --blocks 100..1099 --mode {mode}")).ends(0, &[]);
        assert_eq!(cached(&big), 1000 * 8192, "{mode}");
    }
    pgsluice(source, "prewarm -d postgres -t big -t parted --indexes").ends(0, &[]);
    others.iter().for_each(|file| assert_eq!(cached(file), file.metadata().unwrap().len()));

    evict_all(source);
    let bypassed = pgsluice(source, "prewarm -t big --fork main --os-cache bypass --json").json();
    assert_eq!((cached(&big), &bypassed["loaded_blocks"]), (0, &4000.into()));
    pgsluice(source, "prewarm -t big --budget 8MB").ends(0, &["stopped after 8 MB"]);
    assert!((8 << 20..BIG_BYTES).contains(&cached(&big)));
    pgsluice(source, "prewarm").ends(0, &[]);
    assert_eq!(cached(&big), BIG_BYTES);

    pgsluice(source, "prewarm -t big --blocks 9..8").ends(2, &["lies before the first"]);
    pgsluice(source, "prewarm -t big --blocks 0..4000").ends(2, &["past the end", "0..3999"]);
    pgsluice(source, "prewarm -t parted --blocks 0..1").ends(2, &["one relation"]);
    pgsluice(source, "cache evict").ends(2, &["--all"]);
    server.sql("create table newest as select 1");
    pgsluice(source, "prewarm -t newest").ends(2, &["no relation matches", "CHECKPOINT"]);
    let path = server.sql("select pg_relation_filepath('newest')");
    assert!(pgsluice(source, "cache status").text().contains(&path));
}

#[test]
fn a_rate_limit_holds_the_job_back_and_a_signal_ends_it() {
    let (server, big) = with_tables();
    evict_all(server.data());
    let mut slow = command(server.data(), "prewarm -t big --blocks 0..3999 --rate-limit 160kB")
        .spawn()
        .unwrap();
    while cached(&big) == 0 {
        assert!(slow.try_wait().unwrap().is_none());
    }
    run(Command::new("kill").args(["-TERM", &slow.id().to_string()]));
    assert_eq!(slow.wait().unwrap().code(), None);
    assert!(cached(&big) < BIG_BYTES / 2);
}

#[test]
fn status_gives_the_kernels_counts_for_each_range() {
    let (mut server, big) = with_tables();
    server.crash();
    evict_all(server.data());
    pgsluice(server.data(), "prewarm -t big --blocks 1000..1499").ends(0, &[]);
    let status =
        pgsluice(server.data(), "cache status -t big --fork main --range 1000 --json").json();
    let ranges = status["relations"].as_array().unwrap();
    let share =
        |range: &Value| range["cached"].as_f64().unwrap() / range["pages"].as_f64().unwrap();
    assert_eq!(ranges.iter().map(share).collect::<Vec<_>>(), [0.0, 0.5, 0.0, 0.0]);
    assert_eq!(
        (&ranges[1]["relation"], &ranges[1]["first_block"]),
        (&"public.big".into(), &1000.into())
    );
    let shown = pgsluice(server.data(), "cache status -d postgres").text();
    assert!(
        shown.contains("········████····················") && shown.contains("(system catalogs)"),
        "{shown}"
    );
    pgsluice(server.data(), "cache evict -t big").ends(0, &[]);
    assert_eq!(cached(&big), 0);
}

#[test]
fn an_ordinary_user_is_never_told_a_false_residency() {
    let (mut server, big) = with_tables();
    server.stop();
    evict_all(server.data());
    let as_user =
        |words: &str| as_ordinary_user(server.scratch(), "ulimit -n 64;", server.data(), words);
    assert_eq!(as_user("prewarm -t big --fork main --json").json()["resident_bytes"], BIG_BYTES);
    if !is_root() {
        return pgsluice_testkit::not_tested("files of another owner, which only root can make");
    }
    run(Command::new("chown").args(["-R", "0:0"]).arg(server.data()));
    run(Command::new("chmod").args(["-R", "go=rX"]).arg(server.data()));
    evict_all(server.data());
    let ran = as_user("cache status -t big --fork main --json");
    let cached_pages =
        &serde_json::from_slice::<Value>(&ran.stdout).unwrap()["relations"][0]["cached"];
    // From Linux 6.5 to 6.13, cachestat tells anyone.
    if *cached_pages != 0 {
        assert!(cached_pages.is_null());
        ran.ends(1, &["will not tell", "sudo -u root"]);
        let hot = server.scratch().join("hot");
        as_user(&format!("cache save -o {}", hot.display())).ends(2, &["will not tell"]);
        assert!(!hot.exists());
    }
    as_user("prewarm -t big --mode prefetch --request-size 64MB").ends(0, &[]);
    assert_eq!(cached(&big), BIG_BYTES);
}

#[test]
fn a_relation_that_has_moved_since_the_checkpoint_is_not_taken_for_empty() {
    let (server, _) = with_tables();
    server.sql("create table empty (n int); select pg_sleep(1.1); checkpoint");
    for (change, name) in
        [("vacuum full big", "big"), ("reindex index big_n", "big_n"), ("truncate low", "parted")]
    {
        server.sql(change);
        for words in ["prewarm", "cache status", "cache evict"] {
            pgsluice(server.data(), &format!("{words} -t {name}")).ends(1, &["CHECKPOINT"]);
        }
        pgsluice(server.data(), "prewarm -t empty").ends(0, &[]);
        server.sql("checkpoint");
        pgsluice(server.data(), &format!("prewarm -t {name}")).ends(0, &[]);
    }
    let done = pgsluice(server.data(), "prewarm -t big --fork main --json").json();
    assert_eq!(
        done["loaded_blocks"].to_string(),
        server.sql("select pg_relation_size('big') / 8192")
    );
}

#[test]
fn root_saves_the_hot_set_of_a_read_only_mount() {
    if !is_root()
        || pgsluice_testkit::try_run(Command::new("unshare").args(["-m", "true"])).is_err()
    {
        return pgsluice_testkit::not_tested("a read-only mount, which only root can make");
    }
    let (mut server, big) = with_tables();
    server.stop();
    evict_all(server.data());
    pgsluice(server.data(), "prewarm -t big --blocks 100..1099").ends(0, &[]);
    let script = r#"mount --bind -o ro "$1" "$1" && ! test -w "$1" && exec "$0" cache save -t big --json -D "$1" -o "$2""#;
    let mut save = Command::new("unshare");
    save.args(["-m", "sh", "-c", script, env!("CARGO_BIN_EXE_pgsluice")]).env_remove("PGDATABASE");
    let saved = Ran::of(save.arg(server.data()).arg(server.scratch().join("hot"))).json();
    assert_eq!(saved["blocks"], cached(&big) / 8192);
    assert!((1..BIG_BYTES).contains(&cached(&big)));
}

#[test]
fn a_hot_set_restores_on_a_replica_and_skips_what_has_gone() {
    let (mut server, big) = with_tables();
    server.stop();
    let (source, hot) = (server.data(), server.scratch().join("hot"));
    evict_all(source);
    for words in [
        "-t big --blocks 7",
        "-t big --blocks 900..1099",
        "-t big --blocks 3990..",
        "-t high --blocks 0",
    ] {
        pgsluice(source, &format!("prewarm {words}")).ends(0, &[]);
    }
    assert_eq!(
        pgsluice_with(source, "cache save -t big -t high --json -o", &[&hot]).json()["blocks"],
        212
    );

    let mut replica = server.copy();
    replica.start();
    replica.sql("drop table high; delete from big where n > 1000; vacuum big; checkpoint");
    replica.stop();
    evict_all(replica.data());
    let done = pgsluice_with(replica.data(), "prewarm --json --from", &[&hot]).json();
    assert_eq!(
        ["loaded_blocks", "skipped_blocks", "skipped_forks"].map(|key| done[key].as_u64().unwrap()),
        [101, 111, 1]
    );
    assert_eq!(cached(&replica.data().join(big.strip_prefix(source).unwrap())), 101 * 8192);

    pgsluice_with(&sample(), "prewarm --from", &[&hot]).ends(2, &["another cluster"]);
    pgsluice_with(source, "cache save -o", &[source.join("hot")]).ends(2, &["never written"]);
    pgsluice_with(source, "cache save -o", &[server.scratch().join("log")])
        .ends(2, &["not a hot set", "--force"]);
    pgsluice_with(source, "prewarm --from", &[server.scratch().join("log")])
        .ends(2, &["neither a hot set"]);
    patch(&hot, |bytes| bytes.truncate(40));
    pgsluice_with(source, "prewarm --from", &[&hot]).ends(2, &["cut short"]);
    pgsluice_with(source, "cache save -o", &[&hot]).ends(0, &[]);
}

fn postgresqls_own_list_is_read(postgres: &Postgres) {
    let mut server = Server::new(postgres);
    server.sql(&format!("{TABLES} create extension pg_prewarm"));
    server.stop();
    server.start();
    let big = server.file_of("big");
    let count = server.sql(
        "select from pg_prewarm('big', 'buffer', 'main', 20, 319); select autoprewarm_dump_now()",
    );
    let (list, copy) = (server.data().join("autoprewarm.blocks"), server.scratch().join("list"));
    let text = fs::read_to_string(&list).unwrap();
    let from = |text: &str| {
        fs::write(&copy, text).unwrap();
        evict_all(server.data());
        pgsluice_with(server.data(), "prewarm --json --from", &[&copy])
    };
    for text in [
        text.clone(),
        format!("\u{feff}{}", text.replace('\n', "\r\n\r\n")),
        text.trim_end().into(),
    ] {
        assert_eq!(from(&text).json()["loaded_blocks"].to_string(), count.trim());
        assert_eq!(cached(&big), 300 * 8192);
    }
    from(&text[..text.len() / 2]).ends(2, &["cut short"]);
}

on_every_version!(postgresqls_own_list_is_read);

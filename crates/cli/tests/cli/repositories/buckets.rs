//! Object storage, served by a real S3 server.

use std::fs;
use std::time::Duration;

use pgsluice_testkit::{Relay, S3, run, seeds};

use super::pgbackrest::{BLOCKS, ENCRYPTED, chain};
use super::*;
use crate::backups::{copy_segments, recovered};

fn is_listing(request: &str) -> bool {
    request.contains("list-type=2")
}

#[test]
fn a_repository_is_read_through_a_bad_network_and_then_from_the_cache() {
    let options = [&BLOCKS[..], &ENCRYPTED, &["compress-type=lz4"]].concat();
    let Some((s3, chain)) = S3::start(false).zip(chain(&Postgres::newest(), &options)) else {
        return;
    };
    s3.upload(&chain.tool.repository, "pg");
    let (source, judgement) = (PathBuf::from(S3::url("pg")), chain.judge(&[]));
    let check = |relay: &Relay, words: &str| {
        judgement.check_with(&source, |it| {
            s3.aim(it, relay.port)
                .env("PGBACKREST_REPO1_CIPHER_PASS", "open sesame")
                .args(words.split_whitespace())
        })
    };
    for seed in seeds(0..2) {
        let relay = Relay::to(s3.port, Duration::from_millis(3));
        relay.misbehave(seed);
        let said = check(&relay, "");
        assert!(!said.contains("retry") && !said.contains("http"), "{said}");
        assert!(relay.take_requests().iter().all(|request| request.starts_with("GET ")));
    }
    let (relay, cache) = (Relay::to(s3.port, Duration::ZERO), scratch_folder());
    let cached = format!("--cache-dir {}", cache.path().display());
    let said = check(&relay, &format!("{cached} --stats"));
    assert!(said.contains(&format!("requests:   {}, ", relay.take_requests().len())), "{said}");
    check(&relay, &cached);
    assert_eq!(relay.take_requests().iter().find(|request| !is_listing(request)), None);
    let in_cache = |script: &str| run(Command::new("sh").args(["-c", script]).current_dir(&cache));
    assert_eq!(in_cache("! grep -rl -e pg_catalog -e backrest ."), b"");
    in_cache("for file in */*/*; do printf damage | dd of=$file conv=notrunc status=none; done");
    check(&relay, &format!("{cached} --cache-size 300kB"));
    let sizes = String::from_utf8(in_cache("find . -type f -printf '%s\\n'")).unwrap();
    assert!(
        (1..=300 << 10).contains(&sizes.lines().map(|it| it.parse::<u64>().unwrap()).sum::<u64>())
    );

    let export = || {
        let mut export = command(&source, "export -d postgres -t orders");
        Ran::of(
            s3.aim(&mut export, relay.port).env("PGBACKREST_CONFIG", chain.tool.settings_file()),
        )
    };
    relay.refuse("F/bundle/1", 403, "InvalidObjectState");
    export().ends(2, &["F/bundle/1", "cold storage class"]);
    relay.refuse("F/bundle/1", 404, "NoSuchKey");
    export().ends(1, &["F/bundle/1 is missing, or has expired"]);
    relay.refuse("F/bundle/1", 412, "PreconditionFailed");
    export().ends(2, &["F/bundle/1", "changed while it was being read"]);
}

#[test]
fn plain_files_tars_and_wal_are_read_in_a_bucket() {
    let Some(s3) = S3::start(false) else { return };
    let server = crate::replay::logging_server(&Postgres::newest(), &[]);
    server.sql(&format!("create tablespace far location ''; {TABLES}"));
    // More files than one listing gives.
    server.sql("select format('create view v%s as select 1; create sequence s%1$s', n) from generate_series(1, 800) n \\gexec");
    let [plain, tar, packed] =
        ["", "-Ft", "-Ft --compress=gzip"].map(|options| server.base_backup(options));
    change(&server, 1);
    server.sql("select pg_switch_wal()");
    let wal = copy_segments(&server);
    let judgement = Judgement::of(&recovered(&plain, wal.path(), ""), "postgres");
    for (folder, path) in [
        (plain.data(), "a b/plain"),
        (tar.data(), "tar"),
        (packed.data(), "packed"),
        (wal.path(), "wal"),
    ] {
        s3.upload(folder, path);
    }
    let relay = Relay::to(s3.port, Duration::from_millis(1));
    for path in ["a b/plain/", "tar", "packed/base.tar.gz"] {
        let source = PathBuf::from(S3::url(path));
        judgement
            .check_with(&source, |it| s3.aim(it, relay.port).args(["--wal-dir", &S3::url("wal")]));
    }
    let fetches =
        relay.take_requests().into_iter().filter(|request| request.contains("packed/base.tar.gz "));
    assert!(
        fetches.count() as u64
            <= 1 + packed.data().join("base.tar.gz").metadata().unwrap().len().div_ceil(4 << 20)
    );
    let plain = PathBuf::from(S3::url("a b/plain"));
    Ran::of(s3.aim(&mut command(&plain, "verify"), s3.port)).ends(0, &[]);
    Ran::of(s3.aim(&mut command(&plain, "prewarm -t orders"), s3.port)).ends(2, &["bucket"]);
}

#[test]
fn keys_are_found_where_each_tool_keeps_them_and_are_never_shown() {
    let Some(s3) = S3::start(false) else { return };
    s3.upload(&sample(), "sample");
    let (home, endpoint) = (scratch_folder(), s3.endpoint(s3.port));
    let info = |url: &str, variables: &[(&str, &str)]| {
        let mut info = command(url.as_ref(), "info");
        s3.aim(&mut info, s3.port)
            .env_remove("AWS_ACCESS_KEY_ID")
            .env_remove("AWS_SECRET_ACCESS_KEY");
        let ran = Ran::of(info.env("HOME", home.path()).envs(variables.iter().copied()));
        assert!(!ran.stderr.contains("dummy"), "{}", ran.stderr);
        ran
    };
    let (url, key, secret) = (&S3::url("sample"), S3::KEY, S3::SECRET);
    info(url, &[]).ends(2, &["no keys", "AWS_EC2_METADATA_DISABLED"]);
    let keys = [("AWS_ACCESS_KEY_ID", key), ("AWS_SECRET_ACCESS_KEY", secret)];
    info(url, &[keys[0], (keys[1].0, "dummy-wrong")])
        .ends(2, &["SignatureDoesNotMatch", "check the keys"]);
    info(&S3::url("nothing"), &keys).ends(2, &["does not exist"]);
    info("s3://no-bucket/pg", &keys).ends(2, &["the bucket of s3://no-bucket/pg does not exist"]);
    info("s3://dummy:dummy@backups/pg", &keys).ends(2, &["keys go in the environment"]);
    info("ftp://backups/pg", &keys).ends(2, &["s3://, gs:// or az://"]);
    info(url, &[keys[0], keys[1], ("AWS_ENDPOINT_URL", "http://dummy:dummy@127.0.0.1:1")])
        .ends(2, &["endpoint"]);
    info(url, &[("PGBACKREST_REPO1_S3_KEY", key), ("PGBACKREST_REPO1_S3_KEY_SECRET", secret)])
        .ends(0, &[]);

    let conf = home.path().join("pgbackrest.conf");
    let text = format!(
        "[global]\r\nrepo1-s3-bucket=other\r\nrepo1-s3-key=dummy\r\nrepo2-s3-bucket=backups\r\nrepo2-s3-key={key}\r\nrepo2-s3-key-secret={secret}\r\n"
    );
    fs::write(&conf, text).unwrap();
    info(url, &[("PGBACKREST_CONFIG", conf.to_str().unwrap())]).ends(0, &[]);
    fs::create_dir(home.path().join(".aws")).unwrap();
    let text = format!("[rescue]\naws_access_key_id = {key}\naws_secret_access_key = {secret}\n");
    fs::write(home.path().join(".aws/credentials"), text).unwrap();
    info(url, &[("AWS_PROFILE", "rescue")]).ends(0, &[]);
    info(url, &[("AWS_PROFILE", "other")]).ends(2, &["\"other\" is missing"]);
    let walg = serde_json::json!({"WALG_S3_PREFIX": url, keys[0].0: key, keys[1].0: secret, "AWS_ENDPOINT": endpoint});
    fs::write(home.path().join(".walg.json"), walg.to_string()).unwrap();
    info(url, &[]).ends(0, &[]);
}

use std::collections::BTreeSet;
use std::fs;

use pgsluice_testkit::PgBackRest;

use super::*;
use crate::backups::shell;

/// Small super blocks and blocks reach every branch of a map.
pub const BLOCKS: [&str; 5] = [
    "repo1-bundle=y",
    "repo1-block=y",
    "repo1-block-size-super=32KiB",
    "repo1-block-size-super-full=64KiB",
    "repo1-block-size-map=1MiB=16KiB",
];
pub const ENCRYPTED: [&str; 2] = ["repo1-cipher-type=aes-256-cbc", "repo1-cipher-pass=open sesame"];

pub struct Chain {
    pub server: Server,
    pub tool: PgBackRest,
    /// A time and then a transaction, between the differential set and the incremental one.
    pub middle: (String, String),
    pub orders: String,
}

/// A full, a differential and an incremental set, and changes after them.
pub fn chain(postgres: &Postgres, options: &[&str]) -> Option<Chain> {
    let (tool, mut server) = (PgBackRest::new(None, options)?, new_cluster(postgres));
    tool.adopt(&mut server);
    fill(&server);
    tool.run(&server, &["backup", "--type=full"]);
    change(&server, 1);
    tool.run(&server, &["backup", "--type=diff"]);
    change(&server, 2);
    let time = now(&server);
    let xid =
        server.sql("begin; delete from idle where id < 9; select pg_current_xact_id(); commit");
    tool.run(&server, &["backup", "--type=incr"]);
    change(&server, 3);
    archive(&server);
    let orders = server.sql("select pg_relation_filepath('orders')");
    Some(Chain { server, tool, middle: (time, xid), orders })
}

impl Chain {
    pub fn judge(&self, options: &[&str]) -> Judgement {
        let action =
            options.iter().any(|it| it.starts_with("--type")).then_some("--target-action=promote");
        judge(self.tool.restore(&self.server, &[options, action.as_slice()].concat()))
    }

    /// `verify` compares every file with the checksum that pgBackRest took of it.
    fn check_newest(&self, words: &str) {
        self.judge(&[]).check_with(&self.tool.repository, |it| it.args(words.split_whitespace()));
        let verified = pgsluice(&self.tool.repository, &format!("verify --json {words}")).json();
        assert!(verified["manifest_files"].as_u64().unwrap() > 900, "{verified}");
    }
}

#[test]
fn whole_files_are_read_in_each_compression() {
    let oldest = Postgres::of_version(14).unwrap_or_else(Postgres::newest);
    for options in [&["compress-type=lz4"][..], &["compress-type=bz2", "repo1-bundle=y"]] {
        chain(&oldest, options).inspect(|chain| chain.check_newest(""));
    }
}

#[test]
fn blocks_are_read_in_raw_gzip() {
    chain(&Postgres::newest(), &[&BLOCKS[..], &["compress-type=gz"]].concat())
        .inspect(|it| it.check_newest(""));
}

#[test]
fn the_newest_set_that_reaches_the_target_is_read() {
    let options = [&BLOCKS[..], &ENCRYPTED, &["compress-type=zst"]].concat();
    let Some(chain) = chain(&Postgres::newest(), &options) else { return };
    let (source, file) = (&*chain.tool.repository, chain.server.scratch().join("passphrase"));
    let key = format!("--cipher-pass-file {}", file.display());
    pgsluice(source, "ls").ends(2, &["no passphrase was given", "--cipher-pass-file"]);
    fs::write(&file, "open barley\n").unwrap();
    assert!(
        !pgsluice(source, &format!("ls {key}"))
            .ends(2, &["does not open it"])
            .stderr
            .contains("barley")
    );
    Ran::of(command(source, "ls").env("PGBACKREST_REPO1_CIPHER_PASS", "open sesame")).ends(0, &[]);
    Ran::of(command(source, "ls").env("PGBACKREST_CONFIG", chain.tool.settings_file()))
        .ends(0, &[]);
    fs::write(&file, "\u{feff}open sesame\r\n").unwrap();
    chain.check_newest(&key);

    let (labels, (time, xid)) = (labels(source, &key), &chain.middle);
    let check = |theirs: &[&str], ours: &[&str], set: usize| {
        let said = chain.judge(theirs).check_with(source, |it| it.args(key.split(' ')).args(ours));
        assert!(said.contains(&format!("reading pgBackRest's backup {}\n", labels[set])), "{said}");
    };
    let set = |index: usize| format!("--set={}", labels[index]);
    check(&[&set(1), "--type=time", "--target", time], &["--until-time", time], 1);
    check(
        &[&set(1), "--type=xid", "--target-exclusive", "--target", xid],
        &["--before-xid", xid],
        1,
    );
    check(&["--type=immediate"], &["--until-consistent"], 2);
    check(&[&set(0), "--type=immediate"], &["--until-consistent", "--backup", &labels[0]], 0);
    let commits = crate::backups::commits(source, &format!("{key} -d postgres -t idle"));
    assert_eq!(commits.last().unwrap()["xid"].to_string(), *xid);
    pgsluice(source, &format!("ls {key} --until-time 2001-01-01T00:00Z"))
        .ends(2, &["before the files are consistent"]);
    pgsluice(source, &format!("ls {key} --backup nonesuch")).ends(2, &[&labels[2]]);
    pgsluice(source, &format!("ls {key} --stanza other")).ends(2, &["\"other\"", "main"]);
    pgsluice(&source.join("backup/main").join(&labels[0]), "ls")
        .ends(2, &["is a part of", "--backup"]);

    let listing = pgsluice(source, &format!("backups --json {key}")).json();
    let kinds: Vec<_> =
        listing["backups"].as_array().unwrap().iter().map(|it| &it["kind"]).collect();
    assert_eq!(kinds, ["full", "differential", "incremental"]);
    assert_eq!(listing["backups"][2]["depends_on"], *labels[1]);
    let last_commit = &pgsluice(source, &format!("info --json {key}")).json()["last_commit_time"];
    assert_eq!((&listing["spans"][0]["end_time"], listing["spans"].get(1)), (last_commit, None));
    let end = format!("--until-time {}", last_commit.as_str().unwrap());
    chain.judge(&[]).check_with(source, |it| it.args(key.split(' ').chain(end.split(' '))));
    pgsluice(source, &format!("ls {key} --backup {} --before-xid {xid}", labels[2]))
        .ends(2, &["leave out --backup"]);
    pgsluice(source, &format!("export {key} -d postgres -t made_1"))
        .ends(2, &["hint: add --before-xid"]);
    pgsluice(&source.join("backup"), "ls").ends(2, &["is a part of"]);
    let mut found = BTreeSet::new();
    crate::interface::fields("", &listing, &mut found);
    let released = "tool:string backups.label:string backups.start_time:string backups.end_time:string
        backups.size_bytes:number backups.stored_bytes:number backups.timeline:number backups.end_lsn:string
        backups.flaw spans.first_backup:string spans.start_time:string spans.end_lsn:string spans.timeline:number";
    released.split_whitespace().for_each(|field| assert!(found.contains(field), "{field}"));
}

#[test]
fn damage_is_named_and_a_set_that_cannot_serve_is_passed_over() {
    let Some(chain) = chain(&Postgres::newest(), &["compress-type=none"]) else { return };
    chain.check_newest("");
    let (source, judgement) = (&*chain.tool.repository, chain.judge(&[]));
    let (labels, sets) = (labels(source, ""), source.join("backup/main"));
    pgsluice(source, &format!("export -d postgres -t idle -o {}/out", source.display()))
        .ends(2, &["never written"]);

    shell(
        source,
        "cd archive/main/*/0* && : > 000000010000000000000F00-0000000000000000000000000000000000000000.pgbackrest.tmp",
    );
    fs::create_dir(sets.join("20990101-000000F")).unwrap();
    fs::write(sets.join("backup.info"), "[backrest]\n").unwrap();
    assert!(pgsluice(source, "backups").text().contains("20990101-000000F is unfinished"));
    pgsluice(source, "ls --backup 20990101-000000F").ends(2, &["unfinished"]);
    assert!(judgement.check_with(source, |it| it).contains(&labels[2]));

    let object = sets.join(&labels[2]).join("pg_data").join(&chain.orders);
    patch(&object, |bytes| bytes[20_000] ^= 1);
    pgsluice(source, "export -d postgres -t orders").ends(1, &["does not match its checksum"]);
    pgsluice(source, "export -d postgres -t idle").ends(0, &[]);
    fs::remove_file(&object).unwrap();
    let report = String::from_utf8(pgsluice(source, "verify").ends(1, &[]).stdout).unwrap();
    let names_both =
        |line: &str| line.contains("public.orders") && line.contains(object.to_str().unwrap());
    assert!(report.lines().any(names_both), "{report}");
    judgement.check_with(source, |it| it.args(["--backup", &labels[1]]));

    // The archive now ends before the newest set does.
    let end = pgsluice(source, "backups --json").json()["backups"][3]["end_lsn"]
        .as_str()
        .unwrap()
        .to_owned();
    let last = chain.server.sql(&format!("select pg_walfile_name('{end}')"));
    let remove =
        format!("for f in archive/main/*/0*/*; do expr \"${{f##*/}}\" '<' {last} || rm $f; done");
    shell(source, &remove);
    pgsluice(source, "ls")
        .ends(0, &[&format!("{} is passed over", labels[2]), &format!("backup {}\n", labels[1])]);
    pgsluice(source, "verify --checksums-only").ends(1, &[]);
    assert!(pgsluice(source, "backups").text().contains("lacks WAL"));
}

#[test]
fn after_a_restore_the_set_on_the_new_timeline_is_read() {
    let Some(mut chain) = chain(&Postgres::newest(), &["compress-type=zst", "repo1-bundle=y"])
    else {
        return;
    };
    let (old, source) = (chain.judge(&[]), chain.tool.repository.clone());
    let labels = labels(&source, "");
    chain.server.stop();
    let (set, time) = (format!("--set={}", labels[1]), &chain.middle.0);
    let options = [&set, "--type=time", "--target", time, "--target-action=promote"];
    let mut restored = chain.tool.restore(&chain.server, &options);
    restored.start();
    restored.wait_for("select not pg_is_in_recovery()");
    restored.stop();
    fs::write(restored.data().join("pg_wal/archive_status/00000002.history.ready"), "").unwrap();
    chain.tool.adopt(&mut restored);
    change(&restored, 4);
    archive(&restored);
    let said = chain.judge(&[&set]).check_with(&source, |it| it);
    assert!(
        said.contains("timeline 2 had branched off")
            && said.contains(&format!("backup {}\n", labels[1])),
        "{said}"
    );
    assert!(old.check_with(&source, |it| it.arg("--timeline=1")).contains(&labels[2]));
    chain.tool.run(&restored, &["backup", "--type=full"]);
    assert!(!chain.judge(&[]).check_with(&source, |it| it).contains("passed over"));
}

#[test]
fn a_set_with_its_own_wal_needs_no_archive_and_an_upgrade_is_told() {
    let Some(mut chain) =
        chain(&Postgres::newest(), &["compress-type=lz4", "repo1-bundle=y", "archive-copy=y"])
    else {
        return;
    };
    let (source, at_end) = (&*chain.tool.repository, chain.judge(&["--type=immediate"]));
    chain.server.stop();
    let mut successor = new_cluster(&chain.server.postgres);
    successor.start();
    chain.tool.run(&successor, &["stanza-upgrade"]);
    pgsluice(source, "ls").ends(0, &["before the stanza's upgrade"]);
    shell(source, "rm -r archive/main/*/0*");
    assert!(!at_end.check_with(source, |it| it.arg("--until-consistent")).contains("passed over"));
    assert!(!pgsluice(source, "backups").text().contains("lacks WAL"));
}

#[test]
fn an_offline_set_is_trusted_only_if_its_cluster_was_shut_down() {
    let Some(tool) = PgBackRest::new(None, &["compress-type=lz4", "repo1-bundle=y"]) else {
        return;
    };
    let mut server = new_cluster(&Postgres::newest());
    tool.adopt(&mut server);
    server.sql("create table t as select 1 as n");
    server.stop();
    tool.run(&server, &["backup", "--no-online", "--type=full"]);
    let export =
        |words: &str| pgsluice(&tool.repository, &format!("export -t t --format copy {words}"));
    assert_eq!(export("").text(), "1\n");
    server.start();
    server.sql("insert into t values (2)");
    tool.run(&server, &["backup", "--no-online", "--force", "--type=full"]);
    export("").ends(2, &["had not been shut down", "--backup"]);
    assert_eq!(export(&format!("--backup {}", labels(&tool.repository, "")[1])).text(), "1\n2\n");
}

#[test]
fn the_manuals_recipes_get_a_table_and_undo_a_delete() {
    let Some(Chain { server, tool, middle, .. }) = chain(&Postgres::newest(), &BLOCKS) else {
        return;
    };
    let moment = Moment::of(&server);
    server.sql("delete from orders where id % 2 = 0");
    archive(&server);
    let places =
        [("/var/lib/pgbackrest", tool.repository.to_str().unwrap()), ("--stanza main", "")];
    moment.check_recipe("pgBackRest", &places, &server);

    // It lies before the newest set.
    let script =
        pgsluice(&tool.repository, &format!("undo -d postgres --xid {}", middle.1)).bytes();
    server.bytes("postgres", script);
    assert_eq!(server.sql("select count(*) from idle"), "2999");
}

use std::fs;

use pgsluice_testkit::{not_tested, run};

use super::*;
use crate::backups::shell;

#[test]
fn a_chain_is_read_as_pg_combinebackup_joins_it() {
    let Some(postgres) = Some(Postgres::newest()).filter(|it| it.version >= 17) else {
        return not_tested("incremental backups, which need PostgreSQL 17");
    };
    let mut server = new_cluster(&postgres);
    server.start();
    let (far, all) = (fill(&server), scratch_folder());
    let place = |form: &str, round: u32| all.path().join(format!("{form}/{round}"));
    for round in 0..3 {
        (1..=round).take(1).for_each(|_| change(&server, round));
        for form in ["plain", "tar"] {
            let mut backup = server.client("pg_basebackup");
            backup
                .args(["--checkpoint=fast", "--no-sync", "--format", form, "-D"])
                .arg(place(form, round));
            let prior = round.checked_sub(1).map(|it| place(form, it).join("backup_manifest"));
            backup.args(prior.map(|path| format!("--incremental={}", path.display())));
            run(match form {
                "tar" => backup.arg("--compress=lz4"),
                _ => backup.arg(format!("-T{}={}", far.display(), place("far", round).display())),
            });
        }
    }
    let joined = Server::in_scratch(&postgres);
    let mut combine = postgres.command("pg_combinebackup");
    combine
        .args((0..3).map(|round| place("plain", round)))
        .args(["--no-sync", "-o"])
        .arg(joined.data());
    run(combine.arg(format!("-T{}={}/far", place("far", 2).display(), joined.scratch().display())));
    let judgement = judge(joined);

    let [plain, tar] = ["plain", "tar"].map(|form| all.path().join(form).display().to_string());
    let own = format!("--tablespace far={}", place("far", 2).display());
    pgsluice(&place("plain", 2), &format!("verify --prior {plain} {own}"))
        .ends(2, &["of the earlier backup", "--tablespace"]);
    let [first, second] = [0, 1].map(|round| place("far", round).display().to_string());
    fs::rename(&first, format!("{first}.moved")).unwrap();
    let moved = format!("{own} --tablespace {first}={first}.moved --tablespace {second}={second}");
    for (form, words) in [
        ("plain", format!("--prior {plain}/1 --prior {plain}/0 {moved}")),
        ("tar", format!("--prior {tar}")),
    ] {
        judgement.check(&place(form, 2), &words);
        pgsluice(&place(form, 2), &format!("verify {words}")).ends(0, &[]);
    }
    let places = [("/backups/friday", &*format!("{tar}/2")), ("/backups ", &format!("{tar} "))];
    Moment::of(&server).check_recipe("pg_basebackup --incremental", &places, &server);
    pgsluice(&place("plain", 2), "ls").ends(2, &["is an incremental backup", "--prior"]);
    let gap = format!("ls --prior {plain}/1 --prior {tar}");
    pgsluice(&place("plain", 2), &gap).ends(2, &[&format!("{plain}/1 is an incremental backup")]);

    let idle = server.sql("select pg_relation_filepath('idle')");
    let export = |table: &str| {
        pgsluice(&place("plain", 2), &format!("export -d postgres -t {table} --prior {plain}"))
    };
    shell(&place("plain", 0), &format!("truncate -s -8192 {idle}"));
    export("idle").ends(1, &[&format!("{plain}/0/{idle} has "), "its backup_manifest says"]);
    fs::remove_file(place("plain", 0).join(&idle)).unwrap();
    export("idle").ends(1, &[&format!("{plain}/0/{idle} is missing")]);
    export("orders").ends(0, &[]);
    let orders = server.sql("select pg_relation_filenode('orders')");
    patch(&place("plain", 1).join(format!("base/5/INCREMENTAL.{orders}")), |bytes| bytes[4] += 1);
    export("orders").ends(1, &["its header does not fit"]);
}

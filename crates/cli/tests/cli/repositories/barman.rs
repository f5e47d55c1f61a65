use std::fs;

use pgsluice_testkit::{S3, barman, run};

use super::*;
use crate::backups::{copy_segments, shell};

/// Makes what a tool has put in place a server that recovers all the WAL in `wal`.
fn recover(restored: Server, wal: &Path) -> Judgement {
    let settings = format!("restore_command = 'cp {}/%f %p'\n", wal.display());
    fs::write(restored.data().join("postgresql.auto.conf"), settings).unwrap();
    fs::write(restored.data().join("recovery.signal"), "").unwrap();
    shell(restored.scratch(), "chown -R --reference=. . && chmod 700 data");
    judge(restored)
}

fn keeping_wal() -> Server {
    let mut server = new_cluster(&Postgres::newest());
    server.settings.push("wal_keep_size=1GB".into());
    server
}

#[test]
fn a_servers_folder_is_read_with_its_incremental_backups() {
    let (mut server, home) = (keeping_wal(), scratch_folder());
    let (folder, settings) = (home.path().join("shop"), home.path().join("barman.conf"));
    shell(home.path(), "mkdir -p shop/incoming && chown -R --reference=. .");
    let push = format!("archive_command='cp %p {}/incoming/%f'", folder.display());
    server.settings.extend(["archive_mode=on".into(), push]);
    server.start();
    fill(&server);
    let user = String::from_utf8(run(Command::new("id").arg("-un"))).unwrap();
    let (top, socket, bin) =
        (home.path().display(), server.scratch().display(), server.postgres.bin().display());
    let text = format!(
        "[barman]\nbarman_user={user}barman_home={top}\nlog_file={top}/log\ncompression=gzip\n[shop]\n\
        conninfo=host={socket} user=postgres\nstreaming_conninfo=host={socket} user=postgres\n\
        backup_method=postgres\narchiver=on\nimmediate_checkpoint=on\npath_prefix={bin}\n"
    );
    fs::write(&settings, text).unwrap();
    let tool =
        |words: &str| drop(run(barman("barman").arg("-c").arg(&settings).args(words.split(' '))));
    archive(&server);
    tool("archive-wal shop");
    tool("backup shop --wait --name nightly");
    change(&server, 1);
    tool(if server.postgres.version >= 17 {
        "backup shop --wait --incremental last"
    } else {
        "backup shop --wait"
    });
    // These stay in `incoming`.
    let moment = Moment::of(&server);
    change(&server, 2);
    archive(&server);

    let restored = Server::in_scratch(&server.postgres);
    let (data, scratch) = (restored.data().display(), restored.scratch().display());
    tool(&format!(
        "restore shop last {data} --tablespace far:{scratch}/far --staging-path {top}/staging --staging-location local"
    ));
    let judgement = recover(restored, copy_segments(&server).path());
    let labels = labels(&folder, "");
    assert!(
        judgement.check_with(&folder, |it| it).contains(&format!("Barman's backup {}", labels[1]))
    );
    judgement.check_with(home.path(), |it| it.args(["--backup", "nightly", "--stanza", "shop"]));
    pgsluice(&folder, "verify").ends(0, &[]);
    // What Barman is compressing may be gone at any moment, as this is.
    let newest = names_in(&folder.join("wals")).into_iter().rfind(|name| name.len() == 16).unwrap();
    let last = names_in(&folder.join("wals").join(&newest)).pop().unwrap();
    shell(&folder, &format!("ln -s gone wals/{newest}/{}.compressed", &last[..24]));
    shell(&folder, &format!("rm base/{}/data/backup_manifest", labels[0]));
    tool(&format!("generate-manifest shop {}", labels[0]));
    pgsluice(&folder, &format!("verify --backup {}", labels[0])).ends(0, &[]);
    moment.check_recipe("Barman", &[("/var/lib/barman/main", folder.to_str().unwrap())], &server);

    shell(&folder, &format!("sed -i s/^status=.*/status=STARTED/ meta/{}-backup.info", labels[1]));
    assert!(judgement.check_with(&folder, |it| it).contains(&labels[0]));
    shell(&folder, "sed -i s/^encryption=.*/encryption=gpg/ meta/*");
    pgsluice(&folder, &format!("ls --backup {}", labels[0])).ends(2, &["encrypted with gpg"]);
}

#[test]
fn what_barman_cloud_wrote_is_read() {
    let (Some(s3), mut server) = (S3::start(false), keeping_wal()) else { return };
    server.start();
    fill(&server);
    let tool = |name: &str| {
        let mut command = barman(&format!("barman-cloud-{name}"));
        s3.aim(&mut command, s3.port).args([
            "--endpoint-url",
            &s3.endpoint(s3.port),
            &S3::url("cloud"),
            "shop",
        ]);
        command
    };
    let host = server.scratch();
    run(tool("backup")
        .args([
            "--snappy",
            "--immediate-checkpoint",
            "--max-archive-size=2MB",
            "-U",
            "postgres",
            "-h",
        ])
        .arg(host));
    change(&server, 1);
    server.sql("select pg_switch_wal()");
    let wal = copy_segments(&server);
    for (segment, option) in
        names_in(wal.path()).iter().rev().zip(["--gzip", "--snappy", "--bzip2", "--xz", "--gzip"])
    {
        run(tool("wal-archive").arg(wal.path().join(segment)).arg(option));
    }
    let restored = Server::in_scratch(&server.postgres);
    let far = format!("--tablespace=far:{}/far", restored.scratch().display());
    run(tool("restore").arg("latest").arg(restored.data()).arg(far));
    let source = PathBuf::from(S3::url("cloud"));
    recover(restored, wal.path()).check_with(&source, |it| s3.aim(it, s3.port));
    Ran::of(s3.aim(&mut command(&source, "verify"), s3.port)).ends(0, &[]);
    run(s3.rclone(s3.port).args(["delete", "--include", "data.tar*", &S3::remote("cloud")]));
    Ran::of(s3.aim(&mut command(&source, "ls"), s3.port)).ends(1, &["data.tar is missing"]);
}

//! No option that was typed is passed over.

use crate::*;

#[test]
fn shared_options_count_at_every_level() {
    let mut server = Server::new(&Postgres::newest());
    server.sql("create table t as select 1 as n");
    let (backup, empty) = (server.base_backup(""), scratch_folder());
    server.sql("insert into t values (2)");
    let rows = server.bytes("postgres", "copy t to stdout");
    server.stop();
    let (wal, empty) = (server.data().join("pg_wal"), empty.path().to_owned());
    for [first, second] in [[&wal, &empty], [&empty, &wal]] {
        let mut command = command(backup.data(), "--wal-dir");
        command.arg(first).args(["export", "-tt", "--format=copy", "--wal-dir"]).arg(second);
        assert_eq!(Ran::of(&mut command).bytes(), rows);
    }
    for words in [
        "--tablespace none=/ cache status --tablespace other=/",
        "cache --tablespace none=/ status --tablespace other=/",
    ] {
        pgsluice(&sample(), words).ends(2, &["name or OID none"]);
    }
    assert!(pgsluice(&sample(), "cache --json status").json().is_object());
}

#[test]
fn an_option_with_two_values_is_refused() {
    for (words, cause) in [
        ("info -D /other", "--pgdata is given twice"),
        ("--before-xid 7 ls --before-xid 8", "--before-xid is given twice, as 7 and as 8"),
        ("cache --io-method sync status --io-method auto", "--io-method is given twice"),
        ("--before-xid 7 ls --until-lsn 0/1", "one point only"),
        ("ls --tablespace a=/b --tablespace a=/c", "two places for a"),
    ] {
        pgsluice(&sample(), words).ends(2, &[cause]);
    }
    pgsluice(&sample(), "-j 1 --stats ls -j 1 --stats").ends(0, &[]);
    Ran::of(command(&sample(), "ls").env("PGDATA", "/no/such/place")).ends(0, &[]);
}

#[test]
fn an_option_of_no_use_is_named() {
    for words in ["prewarm --wal-dir /", "--before-xid 7 cache status", "verify --salvage"] {
        pgsluice(&sample(), words).ends(2, &["this command does not take --"]);
    }
    let folder = scratch_folder();
    let save = format!("cache save -o {}", folder.path().join("hot.gz").display());
    let query = ("query -x --format csv -c select(1)", "--expanded has no effect");
    let cases = [
        ("completions bash --json", "--json has no effect"),
        ("cache status -j 2", "--threads has no effect"),
        ("ls --sql-ascii-as LATIN1", "--sql-ascii-as has no effect"),
        ("export -t orders --force", "--force has no effect"),
        ("export -t orders --raw-type text", "--raw-type text has no effect"),
        (&save, "not compressed"),
    ];
    for (words, warning) in cases.into_iter().chain(cfg!(feature = "sql").then_some(query)) {
        pgsluice(&sample(), words).ends(0, &[warning]);
    }
}

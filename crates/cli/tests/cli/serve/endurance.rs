//! What one client meets must not outlast it, nor reach the others.

use std::fs::{Permissions, set_permissions};

use rustix::process::Signal;

use super::*;
use crate::hosts::signals::{LongReplay, ended_by, eventually, scratch_file_of};

#[test]
fn a_cancel_stops_a_replay_and_the_next_query_does_it_again() {
    let replay = LongReplay::new();
    let begin = |served: &Served| {
        let mut psql = served.psql();
        let psql = psql.args(["-c", LongReplay::QUERY]).stderr(Stdio::piped()).spawn().unwrap();
        (psql, scratch_file_of(&served.child, replay.scratch.path()))
    };
    let served = Served::start(&replay.server, &replay.options);
    let (mut psql, scratch) = begin(&served);
    ended_by(&mut psql, Signal::INT);
    let said = std::io::read_to_string(psql.stderr.take().unwrap()).unwrap();
    assert!(said.contains("canceling statement"), "{said}");
    replay.assert_cut_short(&scratch);
    assert_eq!(served.sql(LongReplay::QUERY).trim(), replay.answer);

    for signal in [Signal::TERM, Signal::HUP] {
        let mut served = Served::start(&replay.server, &replay.options);
        let (mut psql, scratch) = begin(&served);
        assert!(ended_by(&mut served.child, signal).success());
        replay.assert_cut_short(&scratch);
        assert!(!psql.wait().unwrap().success());
        assert!(!served.folder.join(format!(".s.PGSQL.{}", served.port)).exists());
    }
}

#[test]
fn an_error_goes_when_its_cause_does() {
    let mut server = Server::new(&Postgres::newest());
    server
        .sql("create table t (n int primary key); insert into t select generate_series(1, 100000)");
    let [class, index, table] = ["pg_class", "pg_index", "t"].map(|name| server.file_of(name));
    server.sql("checkpoint; insert into t select generate_series(100001, 200000)");
    server.crash();
    let (mut judge, mut clean) = (server.copy(), server.copy());
    judge.start();
    let sql = "select sum(n) from t where n > 5";
    let sort = "select md5(n::text) from t order by 1 offset 199990";
    // Nothing reads its rows, so they have no hint bits.
    clean.start();
    clean.stop();

    let scratch = scratch_folder();
    let in_clean = |file: &Path| clean.data().join(file.strip_prefix(server.data()).unwrap());
    for (source, path, sql) in [
        (&clean, in_clean(&class), sql),
        (&clean, in_clean(&index), sql),
        (&clean, in_clean(&table), sql),
        (&clean, clean.data().join("pg_xact/0000"), sql),
        (&clean, scratch.path().to_owned(), sort),
        (&server, table, sql),
        (&server, scratch.path().to_owned(), sql),
    ] {
        let options = format!(
            "--pool-size 2MB --memory-limit 4MB -j2 --temp-dir {}",
            scratch.path().display()
        );
        let before = path.metadata().unwrap().permissions();
        set_permissions(&path, Permissions::from_mode(0o000)).unwrap();
        let served = Served::start_as_ordinary_user(source, "", &options);
        let refused = try_run(served.psql().args(["-c", sql])).expect_err(path.to_str().unwrap());
        assert!(refused.to_lowercase().contains("permission denied"), "{refused}");
        set_permissions(&path, before).unwrap();
        assert_eq!(served.sql(sql).trim(), judge.sql(sql), "{}", path.display());
    }
}

#[test]
fn fifty_clients_sort_on_a_bounded_number_of_threads() {
    let mut server = Server::new(&Postgres::newest());
    server.sql("create table t as select n, md5(n::text) from generate_series(1, 100000) n");
    let sql = "select n from t order by md5 offset 99990";
    let theirs = server.sql(sql);
    server.crash();
    let served = Served::start_as_ordinary_user(&server, "ulimit -d 3400000;", "-j2");
    let mut most = 0;
    std::thread::scope(|scope| {
        let clients = [(); 50].map(|()| scope.spawn(|| assert_eq!(served.sql(sql).trim(), theirs)));
        eventually("the last answer", || {
            let threads = std::fs::read_dir(format!("/proc/{}/task", served.child.id())).unwrap();
            let names = threads.flatten().flat_map(|it| std::fs::read(it.path().join("comm")));
            most = most.max(names.filter(|name| name.starts_with(b"tokio")).count());
            clients.iter().all(|client| client.is_finished()).then_some(())
        });
    });
    assert!((2..=26).contains(&most), "{most} threads");
}

#[test]
fn a_deep_statement_is_answered_or_refused_and_the_server_lives() {
    let mut server = Server::new(&Postgres::newest());
    server.sql("create table t as select n from generate_series(1, 100000) n");
    let chain = |count: usize, select: &str| {
        let links = (1..=count).map(|n| format!(", a{n} as ({select} from a{})", n - 1));
        format!(
            "with a0 as (select n from t){} select sum(n) from a{count}",
            links.collect::<String>()
        )
    };
    let deep = [
        format!("select sum(n{}) from t", "::bigint::int".repeat(490)),
        chain(40, "select distinct n"),
    ];
    let theirs = deep.each_ref().map(|sql| server.sql(sql));
    server.stop();
    let served = Served::start(&server, "-j2");
    let mut session = Session::new(served.psql());
    for link in ["+1", "::int", " notnull"] {
        let refused = session.try_run(&format!("select 1{}", link.repeat(99_000))).unwrap_err();
        assert!(refused.contains("too complex"), "{refused}");
    }
    assert_eq!(deep.map(|sql| session.run(&sql)), theirs);
}

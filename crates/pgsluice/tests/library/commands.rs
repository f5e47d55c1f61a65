//! What the binary's commands do, through the library alone.

use std::ops::ControlFlow;

use pgsluice::history::History;

use crate::*;

#[test]
fn info_relations_and_commits_are_the_servers() {
    let server = Server::new(&Postgres::newest());
    server.sql("create table t (n int primary key)");
    let xid = server.sql("insert into t values (1), (2) returning xmin");
    let twins = Twins::of(server);
    let cluster = twins.cluster(64);
    let identifier = twins.server.sql("select system_identifier from pg_control_system()");
    assert_eq!(cluster.info().unwrap().system_identifier.to_string(), identifier);
    assert!(
        cluster.contains(twins.copy.data().join("new")) && !cluster.contains(twins.server.data())
    );

    let relations = cluster.default_database().unwrap().relations(false).unwrap();
    let lines = relations
        .iter()
        .map(|it| format!("{}|{}|{}", it.name, it.oid, it.files.as_ref().unwrap()[0].1));
    let theirs =
        "select relname, oid, pg_relation_size(oid) from pg_class where oid >= 16384 order by 1";
    assert_eq!(lines.collect::<Vec<_>>().join("\n"), twins.server.sql(theirs));

    let mut inserts = Vec::new();
    let history = History::open(twins.copy.data(), OpenOptions::new()).unwrap().table("t");
    let visit = |commit: history::Commit| {
        inserts.extend(commit.tables.iter().map(|table| (commit.xid.to_string(), table.inserted)));
        Ok(ControlFlow::Continue(()))
    };
    assert!(history.for_each(visit).unwrap().faults.is_empty());
    assert_eq!(inserts.pop(), Some((xid.lines().next().unwrap().to_owned(), 2)));
}

#[test]
#[cfg(feature = "sql")]
fn a_connection_gives_the_servers_rows_and_codes() {
    use pgsluice::sql::{Command, Connection, Resources};
    let twins =
        Twins::new("create table t as select n, n / 8.0 as part from generate_series(1, 20000) n");
    let mut sql =
        Connection::open(&twins.cluster(64), "postgres", Resources::new().threads(2)).unwrap();
    let select = "select n, part, nullif(n % 2, 0) from t order by n desc";
    let commands =
        Command::split(&format!("set enable_seqscan = on; {select}; select 1 / (n - n) from t"))
            .unwrap();
    assert!(sql.run(&commands[0]).unwrap().is_none());
    let mut rows = sql.run(&commands[1]).unwrap().unwrap();
    assert_eq!(sql.run(&commands[2]).unwrap_err().sqlstate(), "22012");
    drop(sql);
    let line = |row: Vec<Option<String>>| {
        row.into_iter().map(Option::unwrap_or_default).collect::<Vec<_>>().join("|")
    };
    let ours: Vec<_> = std::iter::from_fn(|| rows.next_row().unwrap()).map(line).collect();
    assert!(ours.join("\n") == twins.server.sql(select));
}

use crate::*;

fn info_agrees_with_pg_controldata(postgres: &Postgres) {
    let mut server = Server::new(postgres);
    let databases =
        server.sql("create database shop; select datname, oid from pg_database order by 1");
    server.stop();
    let theirs = String::from_utf8(pgsluice_testkit::run(
        postgres.command("pg_controldata").arg(server.data()),
    ))
    .unwrap();
    let field =
        |label: &str| theirs.lines().find_map(|line| line.strip_prefix(label)).unwrap().trim();
    let info = pgsluice(server.data(), "info --json").json();
    assert_eq!(info["version"], postgres.version);
    assert_eq!(info["state"], field("Database cluster state:"));
    assert_eq!(info["system_identifier"], field("Database system identifier:"));
    assert_eq!(info["checkpoint_lsn"], field("Latest checkpoint location:"));
    assert_eq!(format!("0:{}", info["next_xid"]), field("Latest checkpoint's NextXID:"));
    assert_eq!((&info["checksums"], &info["needs_replay"]), (&true.into(), &false.into()));
    let ours = info["databases"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| format!("{}|{}", entry["name"].as_str().unwrap(), entry["oid"]));
    assert_eq!(ours.collect::<Vec<_>>().join("\n"), databases);
    assert!(pgsluice(server.data(), "info").text().contains(field("Latest checkpoint location:")));
}

on_old_versions_too!(info_agrees_with_pg_controldata);

#[test]
fn ls_gives_the_servers_sizes_and_paths() {
    let mut server = Server::new(&Postgres::newest());
    server.sql(
        "create table t (id serial primary key, t text); insert into t select from generate_series(1, 5000);
         create unlogged table \"Escape \x1b[31m\" (); create view v as select 1; vacuum",
    );
    let theirs = server.sql(
        "select oid, pg_relation_filepath(oid), (select sum(pg_relation_size(oid, fork)) from unnest('{main,fsm,vm,init}'::text[]) fork)
         from pg_class where oid >= 16384 order by 1",
    );
    server.stop();
    let mut relations =
        pgsluice(server.data(), "ls --json").json()["relations"].as_array().unwrap().clone();
    relations.sort_by_key(|entry| entry["oid"].as_u64());
    let ours = relations.iter().map(|entry| {
        format!(
            "{}|{}|{}",
            entry["oid"],
            entry["files"][0].as_str().unwrap_or(""),
            entry["size_bytes"]
        )
    });
    assert_eq!(ours.collect::<Vec<_>>().join("\n"), theirs);
    let text = pgsluice(server.data(), "ls").text();
    assert!(
        text.contains("index of public.t")
            && text.contains("unlogged table")
            && !text.contains('\x1b'),
        "{text}"
    );
    assert!(pgsluice(server.data(), "ls --system").text().contains("pg_catalog.pg_class"));
}

#[test]
fn the_sample_exports_as_its_server_did() {
    let ran = pgsluice(&sample(), "export -d shop -t orders --stats")
        .ends(0, &["hits", "joins", "read size", "distance", "waited"]);
    assert_same(&ran.stdout, &std::fs::read(sample().join("../orders.csv")).unwrap(), "the sample");
    pgsluice(&sample(), "export --format sql").ends(0, &[]);
    pgsluice(&sample(), "ls").ends(0, &[]);
}

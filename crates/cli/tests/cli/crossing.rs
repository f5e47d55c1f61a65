//! Every type in every construct, and an application's queries, on `serve` and on a real server.

mod generator;

use pgsluice_testkit::{Answer, Client, seeds};

use crate::serve::Served;
use crate::*;

fn answers(mut client: Client, statements: &[String]) -> Vec<Answer> {
    assert_eq!(client.query("set TimeZone = 'America/New_York'").error, None);
    let answer_to = |sql: &String| {
        let mut answer = client.query(sql);
        if !generator::is_ordered(sql) {
            answer.rows.sort();
        }
        answer
    };
    statements.iter().map(answer_to).collect()
}

/// `agree` takes our answer, then the server's.
fn compare(mut server: Server, statements: &[String], agree: fn(&Answer, &Answer) -> bool) {
    let theirs = answers(server.connect("postgres"), statements);
    let errors = theirs.iter().filter(|answer| answer.error.is_some()).count();
    assert!(errors < statements.len() / 5, "the server rejects {errors} statements");
    server.stop();
    let served = Served::start(&server, "-j2");
    let ours = answers(served.connect(), statements);
    let differences: Vec<_> = statements
        .iter()
        .zip(ours.iter().zip(&theirs))
        .filter(|(_, (ours, theirs))| !agree(ours, theirs))
        .map(|(sql, (ours, theirs))| format!("{sql}\n{}", ours.difference(theirs)))
        .collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn every_type_in_every_construct_gives_postgresqls_answer() {
    let server = Server::new(&Postgres::newest());
    server.sql(&generator::setup());
    let statements: Vec<_> = seeds(0..1).flat_map(generator::statements).collect();
    compare(server, &statements, |ours, theirs| match &theirs.error {
        // The server cannot plan some of them.
        Some((code, _)) if ["0A000", "XX000"].contains(&code.as_str()) => true,
        // Which of two errors comes first is left open.
        Some(_) => ours.error.is_some(),
        None => ours == theirs,
    });
}

fn an_applications_queries_give_postgresqls_answers(postgres: &Postgres) {
    let server = Server::new(postgres);
    server.sql(include_str!("data/sql/application_setup.sql"));
    let lines = include_str!("data/sql/application.sql").lines();
    let statements: Vec<_> =
        lines.filter(|line| !line.starts_with("--")).map(String::from).collect();
    compare(server, &statements, Answer::agrees_with);
}

on_every_version!(an_applications_queries_give_postgresqls_answers);

#[test]
fn a_libc_collation_orders_text_and_its_index_serves_equality() {
    let has_locale = || {
        String::from_utf8(pgsluice_testkit::run(Command::new("locale").arg("-a")))
            .unwrap()
            .contains("en_US.utf8")
    };
    if !has_locale() {
        pgsluice_testkit::apt_install(&["locales-all"]).unwrap();
    }
    let mut server =
        Server::init(&Postgres::newest(), true, &["--locale=en_US.UTF-8", "-E", "UTF8"]);
    server.start();
    server.sql(
        "create table people as select n, (array['ann', 'Bob', 'éva', '_zed', 'Ann '])[1 + n % 5] || n / 2 as name
         from generate_series(1, 30000) n;
         alter table people add code char(12);
         update people set code = name;
         create index on people (name);
         create index on people (code desc);
         vacuum full analyze people",
    );
    let lookup = "select n from people where name in ('ann5', 'éva1001', 'Bob3', '_zed14999', 'Ann 7', 'ANN5') order by n";
    let answers = [
        lookup,
        "select n from people where code = 'Ann 7' or code = 'éva1001 ' order by n",
        "select count(*), min(name), max(name) from people where name >= 'B' and name < 'f'",
        "select md5(string_agg(name, '' order by name)) from people",
        "select name from people order by name desc limit 5",
    ]
    .map(|sql| (server.sql(sql), sql));
    server.stop();
    for (theirs, sql) in answers {
        assert_eq!(crate::sql::query(server.data(), "", sql).text().trim(), theirs, "{sql}");
    }
    assert!(
        crate::sql::query(server.data(), "", &format!("explain {lookup}"))
            .text()
            .contains("people_name_idx")
    );
}

#[test]
fn another_encoding_orders_keys_its_way_and_volatile_functions_run_for_each_row() {
    let mut server = Server::init(&Postgres::newest(), true, &["--no-locale", "-E", "LATIN1"]);
    server.start();
    server.sql(
        r#"create table t as select n, '[{"é": 1, "zz": {"ab": "ü", "ß": null}}]'::jsonb as doc, array['é'] as words from generate_series(1, 50) n;
           create function token() returns text language sql as 'select max(md5(random()::text)) from generate_series(1, 2)'"#,
    );
    let sql = "select doc, doc -> 0 -> 'é', words, count(distinct token()) from t group by 1, 2, 3";
    let theirs = server.sql(sql);
    server.stop();
    assert_eq!(crate::sql::query(server.data(), "", sql).text().trim(), theirs);
}

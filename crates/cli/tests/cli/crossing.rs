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

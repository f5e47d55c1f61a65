//! Seeded filters and joins. What a scan drops by itself must never change an answer.

use fastrand::Rng;
use pgsluice_testkit::seeds;

use crate::sql::query;
use crate::*;

const QUERIES_PER_SEED: usize = 150;
const VALUES: [(&str, &[&str]); 10] = [
    ("small", &["-40", "-1", "0", "7", "32767", "40000"]),
    ("key", &["0", "33", "1500", "2999"]),
    ("big", &["-5000000000", "0", "50000000000", "9223372036854775807"]),
    ("day", &["'-infinity'", "'1999-12-31'", "'2000-01-01'", "'infinity'"]),
    ("at", &["'1999-12-31 23:00+00'", "'2000-01-01 05:00+02'"]),
    ("code", &["'a'", "'ab  '", "'abcd'", "''", "'é'"]),
    ("word", &["'a'", "'a '", "''", "'é'"]),
    ("price", &["0", "-0.1", "1000.5"]),
    ("far", &["0", "3"]),
    ("late", &["5", "8"]),
];
const TOTALS: [&str; 5] = [
    "count(*)",
    "sum(f.price), count(f.price), min(f.day), max(f.at)",
    "sum(length(f.note)), sum(length(f.code)), sum(length(f.word))",
    "sum(f.far), sum(f.later), sum(f.spare23), sum(f.big)",
    "sum(f.late), sum(f.id)",
];

fn pick<T: Copy>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())]
}

fn condition(random: &mut Rng) -> String {
    let (column, values) = pick(random, &VALUES);
    let [a, b] = [(); 2].map(|()| pick(random, values));
    let is_text = ["code", "word"].contains(&column);
    match random.u8(..if is_text { 4 } else { 8 }) {
        0 => format!("f.{column} = {a}"),
        1 => format!("f.{column} in ({a}, {b})"),
        2 => format!("f.{column} is {}null", pick(random, &["", "not "])),
        3 => "true".into(),
        4 => format!("f.{column} between {a} and {b}"),
        _ => format!("f.{column} {} {a}", pick(random, &["<", "<=", ">", ">="])),
    }
}

fn statement(random: &mut Rng) -> String {
    let (totals, test) = (pick(random, &TOTALS), [(); 2].map(|()| condition(random)).join(" and "));
    let few =
        pick(random, &["id < 0", "id % 400 = 1", "id between 95 and 110", "small = 7", "id > 0"]);
    let things = format!("(select * from things where {few}) t");
    let (ours, theirs) = pick(
        random,
        &[
            ("key", "key"),
            ("id", "key"),
            ("big", "big"),
            ("small", "small"),
            ("small", "big"),
            ("key", "small"),
        ],
    );
    let (on, join) =
        (format!("f.{ours} = t.{theirs}"), pick(random, &["", "left", "right", "full"]));
    let not = pick(random, &["", "not"]);
    match random.u8(..10) {
        0 | 1 => format!("select {totals} from facts f where {test}"),
        2 | 3 => format!(
            "select {totals}, count(t.id) from {things} {join} join (select * from facts f where {test}) f on {on}"
        ),
        4 => format!(
            "select {totals} from facts f where {test} and {not} exists (select 1 from {things} where {on})"
        ),
        5 => format!(
            "select count(*) from {things} where {not} exists (select 1 from facts f where {on} and {test})"
        ),
        6 => format!(
            "select count(*) from {things} where t.{theirs} {not} in (select f.{ours} from facts f where {test})"
        ),
        7 => format!(
            "select sum(n), count(*) from {things} {join} join (select {ours}, count(*) as n from facts f where {test} group by 1) f on {on}"
        ),
        8 => format!(
            "select {totals} from {things} join (select * from facts f where {test} order by id limit 500) f on {on}"
        ),
        _ => format!(
            "select {totals}, count(u.id) from {things} join (facts f {join} join things u on u.id = f.id) on {on} where {test}"
        ),
    }
}

#[test]
fn filters_and_joins_give_postgresqls_answers() {
    let mut server = Server::new(&Postgres::newest());
    server.sql(include_str!("data/sql/random.sql"));
    let scripts = seeds(0..2).map(|seed| {
        let mut random = Rng::with_seed(seed);
        let statements: Vec<_> = (0..QUERIES_PER_SEED).map(|_| statement(&mut random)).collect();
        (seed, server.sql(&statements.join(";\n")), statements)
    });
    let scripts: Vec<_> = scripts.collect();
    server.stop();
    for (seed, theirs, statements) in scripts {
        let ours =
            query(server.data(), &format!("-j{}", 1 + seed % 2), &statements.join(";\n")).text();
        for ((ours, theirs), sql) in ours.lines().zip(theirs.lines()).zip(&statements) {
            assert_eq!(ours, theirs, "seed {seed}: {sql}");
        }
        assert_eq!(ours.lines().count(), QUERIES_PER_SEED);
    }
    let look_up =
        "explain analyze select sum(price) from things t join facts f using (key) where t.id = 9";
    let plan = query(server.data(), "", look_up).text();
    assert!(plan.contains("using facts_key_idx"), "{plan}");
}

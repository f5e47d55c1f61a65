//! Sessions, the wire protocol and scripts, beside a real server and psql.

use pgsluice_testkit::{Client, run, try_run};

use crate::serve::Served;
use crate::*;

const LAST_COLUMN: &str = "the_end";

/// A running server, and `serve` on a copy of its cluster, which the last keeps.
fn both() -> (Server, Served, Server) {
    let mut server = Server::new(&Postgres::newest());
    let mut judge = server.base_backup("");
    server.stop();
    judge.start();
    (judge, Served::start(&server, ""), server)
}

fn unescaped(text: &str) -> Vec<u8> {
    let text = text.replace("\\r\\n", "\r\n");
    let mut pieces = text.split("\\x");
    let mut bytes = pieces.next().unwrap().as_bytes().to_vec();
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16).unwrap());
        bytes.extend(piece[2..].bytes());
    }
    bytes
}

/// The notation is described in the file of dialogues.
fn send(client: &mut Client, line: &str) {
    let ended = |text: &str| [unescaped(text), vec![0]].concat();
    let Some(line) = line.strip_prefix('>') else { return client.send(b"Q", &ended(line)) };
    let (kind, fields) = line.split_once(' ').unwrap_or((line, ""));
    let fields: Vec<_> = fields.split('|').collect();
    let body = match (kind, &fields[..]) {
        ("P", [name, sql]) => [ended(name), ended(sql), vec![0; 2]].concat(),
        ("B", [portal, statement, values @ ..]) => {
            let mut body =
                [ended(portal), ended(statement), vec![0, 0, 0, values.len() as u8]].concat();
            for value in values.iter().map(|value| unescaped(value)) {
                body.extend((value.len() as u32).to_be_bytes());
                body.extend(value);
            }
            [body, vec![0; 2]].concat()
        }
        ("E", [portal, rows]) => {
            [ended(portal), rows.parse::<u32>().unwrap().to_be_bytes().to_vec()].concat()
        }
        ("D" | "C", [name]) => ended(name),
        ("S", _) => Vec::new(),
        _ => panic!("{line} is no message"),
    };
    client.send(kind.as_bytes(), &body);
}

/// Every message but notices and reports of settings. Of an error, its SQLSTATE and its position.
fn play(mut client: Client, dialogue: &str) -> Vec<String> {
    let last = format!("rollback; select 0 as {LAST_COLUMN}");
    let lines = dialogue.lines().filter(|line| !line.starts_with('#'));
    lines.chain([">S", last.as_str()]).for_each(|line| send(&mut client, line));
    let mut heard = Vec::<String>::new();
    loop {
        let (kind, mut body) = client.receive();
        match kind {
            b'T' if body[2..].starts_with(LAST_COLUMN.as_bytes()) => return heard,
            b'N' | b'S' => continue,
            b'E' => {
                // A server describes the rows before it looks for the first.
                heard.pop_if(|last| last.starts_with('T'));
                let fields = body.split(|byte| *byte == 0);
                let kept: Vec<_> = fields.filter(|it| matches!(it, [b'C' | b'P', ..])).collect();
                body = kept.join(&b' ');
            }
            _ => {}
        }
        heard.push(format!("{} {}", char::from(kind), body.escape_ascii()));
    }
}

#[test]
fn each_dialogue_gets_the_messages_that_a_server_sends() {
    let (judge, served, _copy) = both();
    let mut differences = Vec::new();
    for dialogue in include_str!("data/dialogues.txt").split("\n\n") {
        let ours = play(Client::connect(&served.socket(), "postgres"), dialogue);
        let theirs = play(judge.connect("postgres"), dialogue);
        if ours != theirs {
            differences.push(format!("{dialogue}\n  ours: {ours:?}\ntheirs: {theirs:?}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
}

#[test]
fn startup_settings_are_applied_or_refused() {
    let (judge, served, _copy) = both();
    let sql = "set TimeZone = 'America/Lima'; reset all;
        select timestamptz '2020-01-02 03:04Z', current_setting('search_path'),
            current_setting('statement_timeout')";
    let options = "-c TimeZone=Asia/Tokyo -cDateStyle=German -c search_path=a,\\ b \
        --statement-timeout=5min";
    let answer = |mut psql: Command, name: &str, value: &str| {
        try_run(psql.env("PGOPTIONS", options).env(name, value).args(["-qAt", "-c", sql]))
    };
    for (name, value) in [("PGTZ", "Europe/Rome"), ("PGCLIENTENCODING", "utf-8")] {
        let [ours, theirs] =
            [served.psql(), judge.psql("postgres")].map(|psql| answer(psql, name, value).unwrap());
        assert_same(&ours, &theirs, name);
    }
    for (name, value, phrase) in [
        ("PGTZ", "Nowhere", "invalid value for parameter"),
        ("PGCLIENTENCODING", "LATIN1", "UTF8 alone"),
        ("PGOPTIONS", "-c nothing=1", "unrecognized configuration parameter"),
    ] {
        let refusal = answer(served.psql(), name, value).unwrap_err();
        assert!(refusal.contains(phrase), "{refusal}");
    }
}

#[test]
fn a_script_gives_what_psql_gives() {
    let mut server = Server::new(&Postgres::newest());
    let (script, rows) = (server.scratch().join("script.sql"), server.scratch().join("rows.csv"));
    let lines = [
        r"\set count 5",
        r"\set word 'it''s' ', too'",
        r"\echo :count :word :'word' :unknown",
        r#"select :count as n, :'word' as :"word", ':count' as quoted, :given::int as given;"#,
        "select length('a",
        "b;') as with_cr_lf;",
    ];
    std::fs::write(&script, lines.join("\r\n")).unwrap();
    let words = format!("--csv -t -v given=7 -f {}", script.display());
    let theirs = run(server.psql("postgres").args(words.split(' ')));
    server.stop();
    let ours = pgsluice(server.data(), &format!("query {words}")).bytes();
    assert_same(&ours, &theirs, "the output");

    let echoed = pgsluice_with(server.data(), &format!("query {words} -o"), &[&rows]).bytes();
    assert_eq!(echoed.iter().filter(|byte| **byte == b'\n').count(), 1);
    assert_same(&[echoed, std::fs::read(rows).unwrap()].concat(), &theirs, "the output of -o");
}

#[test]
fn an_error_names_the_line_of_its_script() {
    let folder = scratch_folder();
    let script = folder.path().join("report.sql");
    for (text, phrase) in [
        (&b"select 'a\n;';\n\\echo hi\n/* c\n*/ select 1,\n  nope;"[..], "report.sql:6: column"),
        (&b"select 1;\n\n-- c\nselect 1,\n 1 / 0"[..], "report.sql:4: division by zero"),
        (&b"select '\xff';"[..], "UTF-8"),
    ] {
        std::fs::write(&script, text).unwrap();
        pgsluice_with(&sample(), "query -f", &[&script]).ends(2, &[phrase]);
    }
}

fn query(sql: &str) -> Ran {
    pgsluice_with(&sample(), "query -At -c", &[sql])
}

/// A planner that grew exponentially would never end these.
#[test]
fn large_statements_are_planned() {
    let nested = (0..200).fold("n".to_owned(), |inner, _| format!("coalesce({inner}, 0)"));
    let ors: Vec<_> = (0..900).map(|number| format!("n = {number}")).collect();
    for (list, expected) in [
        (["n"; 200].join("+"), "200".to_owned()),
        (nested, "1".to_owned()),
        (ors.join(" or "), "t".to_owned()),
        (["n + 1"; 1500].join(","), ["2"; 1500].join("|")),
        (format!("length('{}')", "a;\n".repeat(5000)), "15000".to_owned()),
    ] {
        let sql = format!("select {list} from generate_series(1, 1) n");
        assert_eq!(query(&sql).text().trim_end(), expected);
    }
}

#[test]
fn a_value_over_a_gigabyte_is_an_error() {
    for call in ["array_repeat(1, 2000000000)", "array_resize(array[1], 2000000000, 0)"] {
        query(&format!("select {call}")).ends(2, &["1 GB"]);
    }
    query("select repeat('ab', 1000000000)").ends(2, &["too large"]);
}

#[test]
fn datafusion_keeps_its_functions_and_its_grammar() {
    let numbers = "(values (1), (2), (2), (7), (9)) v(n)";
    let functions = query(&format!(
        "select median(n), approx_distinct(n), nvl(null, 1), array_has(array[1, 2], 2),
            date_format(date '2020-01-02', '%Y/%m') from {numbers}"
    ));
    assert_eq!(functions.stderr, "");
    assert_eq!(functions.text(), "2|4|1|t|2020/01\n");
    for (sql, expected) in [
        (format!("select n, count(*) from {numbers} where n = 2 group by all"), "2|2\n"),
        (format!("select n from {numbers} qualify row_number() over (order by n desc) = 1"), "9\n"),
    ] {
        assert_eq!(query(&sql).ends(0, &["DataFusion's dialect"]).text(), expected);
    }
}

#[test]
fn two_distinct_counts_and_not_in_need_little_memory() {
    let mut server = Server::new(&Postgres::newest());
    server.sql("create table many as select n, md5(n::text) t from generate_series(1, 30000) n");
    let sql = "select count(distinct t), count(distinct n) from many;
        select count(*) from many where t not in (select md5((2 * n)::text) from many)";
    let theirs = server.bytes("postgres", sql);
    server.stop();
    let ours = pgsluice_with(server.data(), "query -At -j2 --memory-limit 4MB -c", &[sql]).bytes();
    assert_same(&ours, &theirs, "the counts");
}

//! Limits on a process's memory, threads and files.

use super::*;

const TABLE: &str = "create table t as select n, md5(n::text) from generate_series(1, 200000) n";

/// Needs replay, which uses threads and memory of its own. Also returns the table as `COPY` gives it.
fn crashed() -> (Server, Vec<u8>) {
    let mut server = Server::new(&Postgres::newest());
    server.sql(TABLE);
    let theirs = server.bytes("postgres", "copy t to stdout");
    server.crash();
    std::fs::write(server.scratch().join("sort.sql"), "select * from t order by n").unwrap();
    (server, theirs)
}

fn under(limit: &str, server: &Server, words: &str) -> Ran {
    let limits = format!(r#"set -- prlimit {limit} "$@"; cd {};"#, server.scratch().display());
    as_ordinary_user(server.scratch(), &limits, server.data(), words)
}

#[test]
fn the_defaults_fit_within_ulimit_v_and_d() {
    let (server, theirs) = crashed();
    for limit in ["--as=4096000000", "--as=2000000000", "--data=700000000"] {
        under(limit, &server, "info").ends(0, &[]);
        for words in ["export -t t", "query -f sort.sql"] {
            let ours = under(limit, &server, &format!("{words} --format copy -j2")).bytes();
            assert_same(&ours, &theirs, limit);
        }
    }
}

#[test]
fn with_no_thread_to_be_had_all_but_sql_works_on() {
    let (server, theirs) = crashed();
    let alone = |words: &str| under("--nproc=1", &server, &format!("{words} -j4"));
    for method in ["auto", "worker"] {
        let words = format!("export -t t --format copy --io-method {method} --os-cache bypass");
        assert_same(&alone(&words).bytes(), &theirs, method);
    }
    alone("export -t t --format copy -o t.copy").ends(0, &[]);
    assert_same(&std::fs::read(server.scratch().join("t.copy")).unwrap(), &theirs, "the file");
    for words in ["export -t t -o t.parquet", "verify", "wal", "prewarm", "cache save -o hot"] {
        alone(words).ends(0, &[]);
    }
    for words in ["query -f sort.sql", "serve --socket-dir .", "serve --autoprewarm pool.set"] {
        alone(words).ends(2, &["cannot start", "ulimit -u"]);
    }
}

/// The limit counts all of a user's processes, so this needs a user who has none.
#[test]
fn with_few_threads_sql_answers_or_says_why_not() {
    use std::os::unix::process::CommandExt;
    const UNUSED_ID: u32 = 54321;
    if !pgsluice_testkit::is_root() {
        return pgsluice_testkit::not_tested("an exact limit on threads, which needs another user");
    }
    let (server, theirs) = crashed();
    run(Command::new("chmod").args(["-R", "a+rX"]).arg(server.scratch()));
    let answers = (2..=8).filter(|threads| {
        let limits = format!(r#"set -- prlimit --nproc={threads} "$@";"#);
        let words = format!("query -j2 --format copy -f {}/sort.sql", server.scratch().display());
        let mut query = ordinary_command(server.scratch(), &limits, server.data(), &words);
        let ran = Ran::of(query.uid(UNUSED_ID));
        let is_answered = ran.status == Some(0);
        if is_answered {
            assert_same(&ran.stdout, &theirs, &limits);
        } else {
            ran.ends(2, &["cannot start a thread", "ulimit -u"]);
        }
        is_answered
    });
    assert!((1..7).contains(&answers.count()));
}

#[test]
fn a_limit_on_the_size_of_files_is_an_error_wherever_one_is_written() {
    let (server, _) = crashed();
    for words in ["export -t t", "query -f sort.sql"] {
        let limits = format!("cd {}; ulimit -f 64; exec > out;", server.scratch().display());
        as_ordinary_user(server.scratch(), &limits, server.data(), words)
            .ends(2, &["cannot write the output", "ulimit -f"]);
    }
    under("--fsize=65536", &server, "export -t t --pool-size 1MB")
        .ends(1, &["scratch", "ulimit -f"]);
    under("--fsize=8", &server, "cache save -o hot").ends(2, &["cannot write hot"]);
    assert!(!names_in(server.scratch()).iter().any(|name| name.starts_with(".pgsluice")));
}
